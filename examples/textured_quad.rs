//! Draws a textured quad, and saves it as `textured_quad.png`, which needs the `png` feature.

use isogfx::{glam::Mat4, *};

const VERTEX: &str = "#version 450
layout(binding = 0) uniform Camera { mat4 transform; };
layout(location = 0) in vec2 corner;
layout(location = 0) out vec2 uv;
void main() { uv = corner; gl_Position = transform * vec4(corner - 0.5, 0.0, 1.0); }";

const FRAGMENT: &str = "#version 450
layout(binding = 1) uniform sampler2D image;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
void main() { color = texture(image, uv); }";

const FORMAT: Format = Format::Rgba8UnormSrgb;
const TEXELS: &[u8] = b"\xe0\x30\x30\xff\x30\xc0\x50\xff\x30\x60\xe0\xff\xf0\xd0\x40\xff";
const CORNERS: [f32; 12] = [0., 0., 1., 0., 0., 1., 1., 0., 1., 1., 0., 1.];

/// Gives a 256x256 picture.
pub fn render(device: &Device) -> Result<Texture> {
    let layout = device.create_bind_group_layout(
        "quad",
        &[
            LayoutEntry::new(0, BindingKind::UniformBuffer),
            LayoutEntry::new(1, BindingKind::Texture).visible_to(Stages::FRAGMENT),
        ],
    )?;
    let vertex = device.create_glsl("quad.vert", Stage::Vertex, VERTEX)?;
    let fragment = device.create_glsl("quad.frag", Stage::Fragment, FRAGMENT)?;
    let desc = RenderPipelineDesc::new(&vertex, &fragment)
        .with_layout(&layout)
        .with_vertex_buffer(VertexStep::Vertex, &[Format::Rg32Float])
        .with_target(FORMAT);
    let pipeline = device.create_render_pipeline("quad", &desc)?;

    let transform = [Mat4::from_rotation_z(0.3)];
    let camera = device.create_buffer_with("camera", &transform, BufferUsage::UNIFORM)?;
    let corners = device.create_buffer_with("corners", &CORNERS, BufferUsage::VERTEX)?;
    let desc = TextureDesc::d2(2, 2, FORMAT, TextureUsage::SAMPLED);
    let image = device.create_texture_with("image", desc, TEXELS)?;
    let sampler = device.create_sampler("nearest", SamplerDesc::NEAREST)?;
    let (camera, image) = (
        Resource::buffer(&camera),
        Resource::Texture(&image, &sampler),
    );
    let group = device.create_bind_group("quad", &layout, &[(0, camera), (1, image)])?;
    let usage = TextureUsage::RENDER_TARGET | TextureUsage::COPY_SRC;
    let target = device.create_texture("target", TextureDesc::d2(256, 256, FORMAT, usage))?;

    let mut frame = device.begin_frame()?;
    let mut pass = frame.render_pass("quad", ColorTarget::clear(&target, [0., 0., 0., 1.]))?;
    pass.set_pipeline(&pipeline)?;
    pass.set_bind_group(0, &group, &[])?;
    pass.set_vertex_buffer(0, &corners)?;
    pass.draw(0..6, 0..1)?;
    pass.end();
    frame.end()?;
    Ok(target)
}

fn main() -> Result<()> {
    save_png(&render(&open(Backend::Auto)?)?, "textured_quad.png")
}
