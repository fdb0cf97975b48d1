//! Gives a depth texture its contents by drawing them, since most depth formats take no bytes.

use isogfx_api::{
    Compare, DepthStencilState, DepthStencilTarget, Format, RenderPipelineDesc, Resource, Result,
    SamplerDesc, Stage, Texture, TextureDesc, TextureUsage,
};

const COVER: &str = "#version 450
void main() { gl_Position = vec4(ivec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1); }";

const COPY_DEPTH: &str = "#version 450
layout(binding = 0) uniform sampler2D depths;
void main() { gl_FragDepth = texelFetch(depths, ivec2(gl_FragCoord.xy), 0).r; }";

pub(super) fn draw_depths(texture: &Texture, level: u32, layer: u32, depths: &[f32]) -> Result<()> {
    let (device, label) = (texture.device(), "initial depths");
    let [width, height, _] = texture.desc().level_size(level);
    let source = TextureDesc::d2(width, height, Format::R32Float, TextureUsage::SAMPLED);
    let source = device.create_texture_with(label, source, depths)?;
    let sampler = device.create_sampler(label, SamplerDesc::NEAREST)?;

    let cover = device.create_glsl(label, Stage::Vertex, COVER)?;
    let copy = device.create_glsl(label, Stage::Fragment, COPY_DEPTH)?;
    let always = DepthStencilState::new(texture.desc().format, Compare::Always);
    let desc = RenderPipelineDesc::new(&cover, &copy).with_depth_stencil(always);
    let pipeline = device.create_render_pipeline(label, &desc)?;
    let entries = [(0, Resource::Texture(&source, &sampler))];
    let group = device.create_bind_group(label, &pipeline.bind_group_layout(0)?, &entries)?;

    let view = texture.layer_view(level, layer)?;
    let mut encoder = device.encoder();
    let mut pass = encoder.render_pass(label, DepthStencilTarget::load(&view))?;
    pass.set_pipeline(&pipeline)?;
    pass.set_bind_group(0, &group, &[])?;
    pass.draw(0..3, 0..1)?;
    pass.end();
    encoder.submit()
}
