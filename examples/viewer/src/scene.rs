//! What is drawn, apart from any device.

use isogfx::SamplerDesc;
use isogfx::glam::{Mat4, Vec2, Vec3, Vec4};

/// The number of a material's maps: base colour, metallic-roughness, normal, occlusion, emissive.
pub const MAPS: usize = 5;

/// Meshes with materials, placed in the world. y is up.
#[derive(Default)]
pub struct Scene {
    pub(crate) meshes: Vec<Mesh>,
    pub(crate) materials: Vec<Material>,
    pub(crate) images: Vec<Image>,
    pub(crate) objects: Vec<Object>,
}

#[derive(Clone, Copy, bytemuck::NoUninit)]
#[repr(C)]
pub struct Vertex {
    pub color: Vec4,
    pub position: Vec3,
    /// Zero for a flat face.
    pub normal: Vec3,
    /// The texture coordinates of each of the material's maps.
    pub uvs: [Vec2; MAPS],
}

/// A list of triangles.
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
}

/// Rows of RGBA texels.
pub struct Image {
    pub size: [u32; 2],
    pub texels: Vec<[u8; 4]>,
}

/// One of the scene's images, and how it is sampled.
pub type Map = Option<(usize, SamplerDesc)>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Alpha {
    Opaque,
    Mask,
    Blend,
}

/// glTF's metallic-roughness model.
#[derive(Clone, Copy)]
pub struct Material {
    pub factors: Factors,
    pub base_color: Map,
    pub metallic_roughness: Map,
    pub normal: Map,
    pub occlusion: Map,
    pub emissive: Map,
    pub alpha: Alpha,
    pub double_sided: bool,
}

/// The `Material` block of the shaders.
#[derive(Clone, Copy, bytemuck::NoUninit)]
#[repr(C)]
pub struct Factors {
    pub base_color: Vec4,
    pub emissive: Vec3,
    pub alpha_cutoff: f32,
    pub metallic: f32,
    pub roughness: f32,
    pub normal_scale: f32,
    pub occlusion_strength: f32,
}

impl Material {
    /// An opaque material with no maps.
    pub fn plain(color: Vec3, metallic: f32, roughness: f32) -> Self {
        Self {
            factors: Factors {
                base_color: color.extend(1.0),
                emissive: Vec3::ZERO,
                alpha_cutoff: 0.5,
                metallic,
                roughness,
                normal_scale: 0.0,
                occlusion_strength: 0.0,
            },
            base_color: None,
            metallic_roughness: None,
            normal: None,
            occlusion: None,
            emissive: None,
            alpha: Alpha::Opaque,
            double_sided: false,
        }
    }
}

/// A mesh and a material, by their positions in the scene's lists.
pub struct Object {
    pub mesh: usize,
    pub material: usize,
    pub transform: Mat4,
}

impl Scene {
    /// The lowest and the highest corner of a box around everything.
    pub(crate) fn bounds(&self) -> (Vec3, Vec3) {
        let corners = self.objects.iter().flat_map(|object| {
            let vertices = self.meshes[object.mesh].vertices.iter();
            vertices.map(|vertex| object.transform.transform_point3(vertex.position))
        });
        corners.fold((Vec3::INFINITY, Vec3::NEG_INFINITY), |(low, high), it| {
            (low.min(it), high.max(it))
        })
    }

    /// Places a new mesh with a new material.
    pub(crate) fn add(&mut self, mesh: Mesh, material: Material, transform: Mat4) {
        self.objects.push(Object {
            mesh: self.meshes.len(),
            material: self.materials.len(),
            transform,
        });
        self.meshes.push(mesh);
        self.materials.push(material);
    }
}
