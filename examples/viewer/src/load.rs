//! Reads glTF. Animations, skins, cameras and lights are left out.

use std::collections::HashMap;
use std::path::Path;

use gltf::image::Format;
use gltf::material::AlphaMode;
use gltf::mesh::Mode;
use gltf::texture::{MagFilter, MinFilter, WrappingMode};
use isogfx::glam::{Mat4, Vec2, Vec3, Vec4};
use isogfx::{AddressMode, Filter, SamplerDesc};

use crate::Result;
use crate::scene::{Alpha, Factors, Image, MAPS, Map, Material, Mesh, Object, Scene, Vertex};

impl Scene {
    /// The default scene of a `.glb` or `.gltf` file.
    pub fn load(path: &Path) -> Result<Self> {
        Self::import(path).map_err(|error| format!("{}: {error}", path.display()).into())
    }

    fn import(path: &Path) -> Result<Self> {
        let (document, buffers, images) = gltf::import(path)?;
        let mut scene = Self {
            images: images.iter().map(image).collect(),
            ..Self::default()
        };
        let root = document
            .default_scene()
            .or(document.scenes().next())
            .ok_or("it has no scene")?;

        let mut loaded = HashMap::new();
        let mut visited = vec![false; document.nodes().len()];
        let mut pending: Vec<_> = root.nodes().map(|node| (node, Mat4::IDENTITY)).collect();
        while let Some((node, parent)) = pending.pop() {
            if std::mem::replace(&mut visited[node.index()], true) {
                return Err(format!("node {} has more than one parent", node.index()).into());
            }
            let transform = parent * Mat4::from_cols_array_2d(&node.transform().matrix());
            pending.extend(node.children().map(|child| (child, transform)));
            let Some(parts) = node.mesh() else { continue };
            for primitive in parts.primitives() {
                let index = *loaded
                    .entry((parts.index(), primitive.index()))
                    .or_insert(scene.meshes.len());
                if index == scene.meshes.len() {
                    scene.meshes.push(mesh(&primitive, &buffers)?);
                    scene.materials.push(material(&primitive.material()));
                }
                scene.objects.push(Object {
                    mesh: index,
                    material: index,
                    transform,
                });
            }
        }
        if scene.objects.is_empty() {
            Err("it has no mesh".into())
        } else {
            Ok(scene)
        }
    }
}

fn mesh(primitive: &gltf::Primitive<'_>, buffers: &[gltf::buffer::Data]) -> Result<Mesh> {
    let reader = primitive.reader(|buffer| Some(&buffers[buffer.index()]));
    let mut normals = reader.read_normals().into_iter().flatten();
    let mut uvs = coordinate_sets(&primitive.material()).map(|set| {
        reader
            .read_tex_coords(set)
            .into_iter()
            .flat_map(|it| it.into_f32())
    });
    let mut colors = reader
        .read_colors(0)
        .into_iter()
        .flat_map(|it| it.into_rgba_f32());
    let vertex = |position: [f32; 3]| Vertex {
        color: colors.next().map_or(Vec4::ONE, Vec4::from),
        position: position.into(),
        normal: normals.next().map_or(Vec3::ZERO, Vec3::from),
        uvs: uvs
            .each_mut()
            .map(|set| set.next().map_or(Vec2::ZERO, Vec2::from)),
    };
    let vertices: Vec<_> = reader
        .read_positions()
        .ok_or("a mesh has no positions")?
        .map(vertex)
        .collect();
    let order: Vec<u32> = match reader.read_indices() {
        Some(indices) => indices.into_u32().collect(),
        None => (0..vertices.len() as u32).collect(),
    };
    let triples = order.windows(3);
    let indices = match primitive.mode() {
        Mode::Triangles => order,
        Mode::TriangleStrip => triples
            .enumerate()
            .flat_map(|(n, it)| [it[0], it[1 + n % 2], it[2 - n % 2]])
            .collect(),
        Mode::TriangleFan => triples.flat_map(|it| [order[0], it[1], it[2]]).collect(),
        other => {
            return Err(format!("a mesh is made of {other:?}; the viewer draws triangles").into());
        }
    };
    Ok(Mesh { vertices, indices })
}

/// The `texCoord` of each map.
fn coordinate_sets(material: &gltf::Material<'_>) -> [u32; MAPS] {
    let pbr = material.pbr_metallic_roughness();
    [
        pbr.base_color_texture().map(|it| it.tex_coord()),
        pbr.metallic_roughness_texture().map(|it| it.tex_coord()),
        material.normal_texture().map(|it| it.tex_coord()),
        material.occlusion_texture().map(|it| it.tex_coord()),
        material.emissive_texture().map(|it| it.tex_coord()),
    ]
    .map(Option::unwrap_or_default)
}

fn material(source: &gltf::Material<'_>) -> Material {
    let (pbr, normal, occlusion) = (
        source.pbr_metallic_roughness(),
        source.normal_texture(),
        source.occlusion_texture(),
    );
    Material {
        factors: Factors {
            base_color: pbr.base_color_factor().into(),
            emissive: source.emissive_factor().into(),
            alpha_cutoff: source.alpha_cutoff().unwrap_or(0.5),
            metallic: pbr.metallic_factor(),
            roughness: pbr.roughness_factor(),
            normal_scale: normal.as_ref().map_or(0.0, |it| it.scale()),
            occlusion_strength: occlusion.as_ref().map_or(0.0, |it| it.strength()),
        },
        base_color: pbr.base_color_texture().and_then(|it| map(&it.texture())),
        metallic_roughness: pbr
            .metallic_roughness_texture()
            .and_then(|it| map(&it.texture())),
        normal: normal.and_then(|it| map(&it.texture())),
        occlusion: occlusion.and_then(|it| map(&it.texture())),
        emissive: source.emissive_texture().and_then(|it| map(&it.texture())),
        alpha: match source.alpha_mode() {
            AlphaMode::Opaque => Alpha::Opaque,
            AlphaMode::Mask => Alpha::Mask,
            AlphaMode::Blend => Alpha::Blend,
        },
        double_sided: source.double_sided(),
    }
}

fn map(texture: &gltf::Texture<'_>) -> Map {
    let source = texture.sampler();
    let address = |mode| match mode {
        WrappingMode::ClampToEdge => AddressMode::ClampToEdge,
        WrappingMode::MirroredRepeat => AddressMode::Mirror,
        WrappingMode::Repeat => AddressMode::Repeat,
    };
    let (min_filter, mip_filter) = match source.min_filter() {
        Some(MinFilter::Nearest) => (Filter::Nearest, None),
        Some(MinFilter::Linear) => (Filter::Linear, None),
        Some(MinFilter::NearestMipmapNearest) => (Filter::Nearest, Some(Filter::Nearest)),
        Some(MinFilter::LinearMipmapNearest) => (Filter::Linear, Some(Filter::Nearest)),
        Some(MinFilter::NearestMipmapLinear) => (Filter::Nearest, Some(Filter::Linear)),
        Some(MinFilter::LinearMipmapLinear) | None => (Filter::Linear, Some(Filter::Linear)),
    };
    let sampler = SamplerDesc {
        mag_filter: match source.mag_filter() {
            Some(MagFilter::Nearest) => Filter::Nearest,
            Some(MagFilter::Linear) | None => Filter::Linear,
        },
        min_filter,
        mip_filter: mip_filter.unwrap_or(Filter::Nearest),
        // A limit of 0 would also keep to the first level, but would always choose `mag_filter`.
        max_lod: mip_filter.map_or(0.25, |_| SamplerDesc::LINEAR.max_lod),
        address: [source.wrap_s(), source.wrap_t(), source.wrap_t()].map(address),
        ..SamplerDesc::LINEAR
    };
    Some((texture.source().index(), sampler))
}

/// The decoders of PNG and JPEG give grey or colour, with or without alpha, in 8 or 16 bits.
fn image(source: &gltf::image::Data) -> Image {
    let bytes: Vec<u8> = match source.format {
        Format::R8 | Format::R8G8 | Format::R8G8B8 | Format::R8G8B8A8 => source.pixels.clone(),
        _ => source
            .pixels
            .as_chunks()
            .0
            .iter()
            .map(|&wide| (u16::from_ne_bytes(wide) >> 8) as u8)
            .collect(),
    };
    let channels = bytes.len() / (source.width * source.height) as usize;
    let texel = |channels: &[u8]| match *channels {
        [red, green, blue, ref alpha @ ..] => {
            [red, green, blue, alpha.first().copied().unwrap_or(255)]
        }
        _ => [
            channels[0],
            channels[0],
            channels[0],
            channels.get(1).copied().unwrap_or(255),
        ],
    };
    Image {
        size: [source.width, source.height],
        texels: bytes.chunks(channels).map(texel).collect(),
    }
}
