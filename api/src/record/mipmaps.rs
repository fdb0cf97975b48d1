//! Mip generation, as render passes that draw each level from the one before.

use std::sync::Arc;

use isogfx_shader::{Shader, ir::Module};

use crate::{
    BindingKind, Device, Dimension, Encoder, Format, FormatCapabilities as Can, LayoutEntry,
    MAX_COLOR_TARGETS, RenderState, Result, SamplerDesc, ShaderSource, Specialization, Stage,
    Texture,
    backend::{self, ColorAttachment, Command, GroupEntry, Handle, ObjectId, PipelineLayout, Step},
    error::ensure,
    queue::Contents,
    resource::MIP_GENERATION,
};

const LABEL: &str = "mip generation";
const SOURCE: LayoutEntry = LayoutEntry::new(0, BindingKind::Texture);

/// One triangle that covers the target. Its instance index is the bits of the coordinate of a volume's
/// slice, since a shared wgpu device may lack push constants.
const VERTEX: &str = "#version 450
layout(location = 0) out vec2 uv;
layout(location = 1) flat out float w;
void main() {
    uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0;
    w = intBitsToFloat(gl_InstanceIndex);
    gl_Position = vec4(uv * 2.0 - 1.0, 0.0, 1.0);
}";

const FRAGMENT: &str = "#version 450
layout(binding = 0) uniform SAMPLER source;
layout(location = 0) in vec2 uv;
layout(location = 1) flat in float w;
layout(location = 0) out vec4 color;
void main() { color = textureLod(source, COORDINATE(vec3(uv, w)), 0.0); }";

impl Device {
    /// The pipeline that draws a mip level of this format and shape.
    fn mip_pipeline(&self, format: Format, dimension: Dimension) -> Result<Handle> {
        let mut pipelines = self.0.mip_pipelines.lock();
        if let Some(pipeline) = pipelines.get(&(format, dimension)) {
            return Ok(pipeline.clone());
        }
        let (sampler, coordinate) = match dimension {
            Dimension::D1 => ("sampler1D", "float"),
            Dimension::D3 => ("sampler3D", "vec3"),
            _ => ("sampler2D", "vec2"),
        };
        let compile = |stage, text| -> Result<Arc<Module>> {
            let source = ShaderSource::glsl(stage, text).name(LABEL);
            let source = source
                .define("SAMPLER", sampler)
                .define("COORDINATE", coordinate);
            Ok(Shader::parse(&source)?.module(stage, None, &Specialization::new())?)
        };
        let desc = backend::RenderPipelineDesc {
            label: LABEL.into(),
            vertex: compile(Stage::Vertex, VERTEX)?,
            tessellation: None,
            geometry: None,
            fragment: Some(compile(Stage::Fragment, FRAGMENT)?),
            layout: PipelineLayout {
                groups: vec![[SOURCE].into()],
                push_constant_size: 0,
            },
            state: RenderState {
                targets: vec![Some(format.into())],
                ..RenderState::default()
            },
            extra: backend::ExtraState::default(),
        };
        let pipeline = self.call(|backend| backend.create_render_pipeline(&desc))?;
        pipelines.insert((format, dimension), pipeline.clone());
        Ok(pipeline)
    }
}

impl Encoder {
    /// Fills each mip level after the first by filtering the one before, in linear light if the
    /// format is sRGB. It needs a colour format that can be filtered and drawn into. Only an
    /// imported texture needs any usage: sampled and render-target.
    pub fn generate_mipmaps(&mut self, texture: &Texture) -> Result<()> {
        let (device, desc) = (self.device.clone(), texture.desc());
        texture.core().check(&device)?;
        ensure!(
            desc.format.is_color(),
            texture.name(),
            MipmapFormat,
            "mip levels of depth or stencil cannot be generated"
        );
        desc.format.require(
            Can::FILTER | Can::RENDER,
            format_args!("{LABEL} for {}", texture.name()),
        )?;
        let missing = MIP_GENERATION - texture.texture.raw_usage;
        if desc.levels > 1 && !missing.is_empty() {
            return Err(texture.name().missing_usage(missing, LABEL));
        }
        let sampler = device.call(|backend| backend.create_sampler(LABEL, &SamplerDesc::LINEAR))?;
        for layer in 0..desc.layers() {
            let mut source = texture.layer_view(0, layer)?;
            for level in 1..desc.levels {
                let target = texture.layer_view(level, layer)?;
                let dimension = target.desc.dimension;
                let pipeline = device.mip_pipeline(desc.format, dimension)?;
                let resource = backend::Resource::Combined {
                    view: source.handle,
                    sampler: sampler.clone(),
                };
                let entry = GroupEntry {
                    layout: SOURCE,
                    resources: vec![resource],
                };
                let group = device.call(|backend| backend.create_bind_group(LABEL, &[entry]))?;
                // The recording owns them once their registrations are dropped.
                let ids = [pipeline, group].map(|handle| {
                    let registration = device
                        .registry()
                        .register(texture.name(), Contents::of(handle));
                    device
                        .registry()
                        .track(&mut self.recording.tracker, registration.id())
                });
                let volume = dimension == Dimension::D3;
                let slices = if volume { desc.level_size(level)[2] } else { 1 };
                for slice in 0..slices {
                    let attachment = ColorAttachment {
                        view: target.handle.clone(),
                        slice: volume.then_some(slice),
                        clear: Some([0.0; 4]),
                        resolve: None,
                        discard: false,
                    };
                    self.draw_level(
                        ids,
                        attachment,
                        target.size(),
                        (slice as f32 + 0.5) / slices as f32,
                    );
                }
                source = target;
            }
        }
        Ok(())
    }

    fn draw_level(
        &mut self,
        [pipeline, group]: [ObjectId; 2],
        target: ColorAttachment,
        size: [u32; 2],
        w: f32,
    ) {
        let list = &mut self.recording.list;
        let first = list.commands.len();
        list.commands.extend([
            Command::SetPipeline(pipeline),
            Command::SetBindGroup {
                index: 0,
                group,
                offsets: 0..0,
            },
            Command::Draw {
                vertices: 0..3,
                instances: w.to_bits()..w.to_bits() + 1,
            },
        ]);
        let mut colors = [const { None }; MAX_COLOR_TARGETS];
        colors[0] = Some(target);
        list.steps.push(Step::Render(backend::RenderPass {
            label: LABEL.into(),
            size,
            area: None,
            samples: 1,
            layers: 1,
            view_mask: 0,
            colors,
            depth_stencil: None,
            occlusion_queries: None,
            commands: first..list.commands.len(),
        }));
    }
}
