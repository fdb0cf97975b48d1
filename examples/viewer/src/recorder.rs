//! Records the draws of a scene into render bundles, with a pipeline for each style of material.

use std::collections::HashMap;

use isogfx::glam::Mat4;
use isogfx::*;

use crate::materials;
use crate::scene::{Alpha, MAPS, Object, Scene};

pub const SAMPLES: u32 = 4;
pub const DEPTH: Format = Format::Depth32Float;
const VERTEX: [Format; 3 + MAPS] = [
    Format::Rgba32Float,
    Format::Rgb32Float,
    Format::Rgb32Float,
    Format::Rg32Float,
    Format::Rg32Float,
    Format::Rg32Float,
    Format::Rg32Float,
    Format::Rg32Float,
];

#[derive(Clone, Copy)]
pub enum Pass<'a> {
    /// With the sun's projection.
    Shadow(Mat4),
    /// With the group of the view.
    Main(&'a BindGroup),
}

/// What a pipeline is made for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Style {
    is_shadow: bool,
    alpha: Alpha,
    double_sided: bool,
    mirrored: bool,
}

/// Records the scene's draws into bundles.
pub struct Recorder<'a> {
    device: &'a Device,
    scene: &'a Scene,
    format: Format,
    pub view_layout: BindGroupLayout,
    material_layout: BindGroupLayout,
    materials: Vec<BindGroup>,
    /// The vertices and the indices of each mesh.
    meshes: Vec<[Buffer; 2]>,
    pipelines: HashMap<Style, RenderPipeline>,
}

impl<'a> Recorder<'a> {
    pub fn new(device: &'a Device, scene: &'a Scene, format: Format) -> Result<Self> {
        let entries = [
            LayoutEntry::new(0, BindingKind::UniformBuffer),
            LayoutEntry::new(1, BindingKind::Texture),
        ];
        let material_layout = materials::layout(device)?;
        let meshes = scene.meshes.iter().map(|mesh| {
            let vertices =
                device.create_buffer_with("vertices", &mesh.vertices, BufferUsage::VERTEX)?;
            Ok([
                vertices,
                device.create_buffer_with("indices", &mesh.indices, BufferUsage::INDEX)?,
            ])
        });
        Ok(Self {
            device,
            scene,
            format,
            view_layout: device.create_bind_group_layout("view", &entries)?,
            materials: materials::groups(device, &material_layout, scene)?,
            material_layout,
            meshes: meshes.collect::<Result<_>>()?,
            pipelines: HashMap::new(),
        })
    }

    pub fn bundle(&mut self, pass: Pass<'_>) -> Result<RenderBundle> {
        let scene = self.scene;
        let mut objects: Vec<_> = scene.objects.iter().collect();
        objects.sort_by_key(|object| scene.materials[object.material].alpha == Alpha::Blend);
        let pipelines = objects
            .iter()
            .map(|object| self.pipeline(object, pass))
            .collect::<Result<Vec<_>>>()?;

        self.device
            .create_render_bundle("scene", pipelines[0].target_formats(), |draws| {
                match pass {
                    Pass::Shadow(to_shadow) => {
                        draws.set_push_constants(size_of::<Mat4>() as u32, &[to_shadow])?
                    }
                    Pass::Main(view) => draws.set_bind_group(1, view, &[])?,
                }
                for (object, pipeline) in objects.iter().zip(&pipelines) {
                    let [vertices, indices] = &self.meshes[object.mesh];
                    draws.set_pipeline(pipeline)?;
                    draws.set_bind_group(0, &self.materials[object.material], &[])?;
                    draws.set_push_constants(0, &[object.transform])?;
                    draws.set_vertex_buffer(0, vertices)?;
                    draws.set_index_buffer(indices, IndexFormat::U32)?;
                    draws.draw_indexed(
                        0..scene.meshes[object.mesh].indices.len() as u32,
                        0,
                        0..1,
                    )?;
                }
                Ok(())
            })
    }

    fn pipeline(&mut self, object: &Object, pass: Pass<'_>) -> Result<RenderPipeline> {
        let material = &self.scene.materials[object.material];
        let style = Style {
            is_shadow: matches!(pass, Pass::Shadow(_)),
            alpha: material.alpha,
            double_sided: material.double_sided,
            mirrored: object.transform.determinant() < 0.0,
        };
        if let Some(known) = self.pipelines.get(&style) {
            return Ok(known.clone());
        }
        let pipeline = self
            .device
            .create_render_pipeline("scene", &self.describe(style)?)?;
        self.pipelines.insert(style, pipeline.clone());
        Ok(pipeline)
    }

    fn describe(&self, style: Style) -> Result<RenderPipelineDesc> {
        let [vertex, fragment] = shaders(self.device, style.is_shadow)?;
        let is_cut_out =
            style.alpha == Alpha::Mask || style.is_shadow && style.alpha == Alpha::Blend;
        let blends = style.alpha == Alpha::Blend && !style.is_shadow;
        let primitive = PrimitiveState {
            front_face: if style.mirrored {
                FrontFace::Clockwise
            } else {
                FrontFace::CounterClockwise
            },
            cull: if style.double_sided {
                Cull::None
            } else {
                Cull::Back
            },
            ..PrimitiveState::default()
        };
        let desc = RenderPipelineDesc::new(
            &vertex,
            ShaderStage::from(&fragment)
                .with_constant("IS_CUT_OUT", is_cut_out)
                .with_constant("IS_BLENDED", blends),
        )
        .with_layout(&self.material_layout)
        .with_vertex_buffer(VertexStep::Vertex, &VERTEX)
        .with_primitive(primitive)
        .with_depth_stencil(DepthStencilState {
            depth_write: !blends,
            ..DepthStencilState::new(DEPTH, Compare::Less)
        });
        if style.is_shadow {
            return Ok(desc);
        }
        let target = ColorTargetState {
            blend: blends.then_some(Blend::ALPHA),
            ..self.format.into()
        };
        Ok(desc
            .with_layout(&self.view_layout)
            .with_target(target)
            .with_samples(SAMPLES))
    }
}

/// The vertex and the fragment shader of a pass.
fn shaders(device: &Device, is_shadow: bool) -> Result<[Shader; 2]> {
    const HEADERS: &str = concat!(
        "#version 450\n",
        include_str!("shaders/material.glsl"),
        include_str!("shaders/view.glsl")
    );
    let (name, vertex, fragment) = match is_shadow {
        true => (
            "shadow",
            include_str!("shaders/shadow.vert"),
            include_str!("shaders/shadow.frag"),
        ),
        false => (
            "scene",
            include_str!("shaders/scene.vert"),
            include_str!("shaders/scene.frag"),
        ),
    };
    let compile =
        |stage, text| device.create_glsl(name, stage, &format!("{HEADERS}#line 1\n{text}"));
    Ok([
        compile(Stage::Vertex, vertex)?,
        compile(Stage::Fragment, fragment)?,
    ])
}
