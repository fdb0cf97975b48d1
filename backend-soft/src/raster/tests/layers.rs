//! A layered pass must look as if each layer had a pass of its own.

use isogfx_api::*;

use super::*;

const LAYERS: u32 = 5;

/// The layer is the last of a vertex's values.
const VERTEX: &str = "#version 450
    #extension GL_ARB_shader_viewport_layer_array : require
    layout(location = 0) in vec4 position;
    layout(location = 1) in vec4 given;
    layout(location = 0) out vec4 value;
    void main() { gl_Position = position; gl_Layer = int(given.w); value = given; }";

/// Blends triangles that pass a depth test into a target of so many layers, and reads them all.
fn render(device: &Device, layers: u32, triangles: &[[Vertex; 3]]) -> Result<Vec<[f32; 4]>> {
    let texture = |format, usage| {
        let size = [SIZE[0] as u32, SIZE[1] as u32, layers];
        let usage = TextureUsage::RENDER_TARGET | usage;
        device.create_texture(
            "layers",
            TextureDesc::new(Dimension::D2Array, size, format, usage),
        )
    };
    let color = texture(Format::Rgba32Float, TextureUsage::COPY_SRC)?;
    let depth = texture(Format::Depth32Float, TextureUsage::empty())?;
    let mut desc = pipeline(
        device,
        "smooth",
        "void main() { color = vec4(value.xyz, 0.5); }",
    )
    .with_target(ColorTargetState {
        blend: Some(Blend::ALPHA),
        ..color.format().into()
    })
    .with_depth_stencil(DepthStencilState::new(depth.format(), Compare::Less));
    desc.vertex = (&device.create_glsl("test.vert", Stage::Vertex, VERTEX)?).into();
    let targets = RenderPassDesc::new([ColorTarget::clear(&color, [0.25; 4])])
        .with_depth_stencil(DepthStencilTarget::clear(&depth, 0.9));
    let mut encoder = device.encoder();
    let mut pass = encoder.render_pass("test", targets)?;
    pass.set_pipeline(&device.create_render_pipeline("test", &desc)?)?;
    pass.set_vertex_buffer(0, &vertex_buffer(device, triangles.as_flattened()))?;
    pass.draw(0..3 * triangles.len() as u32, 0..1)?;
    pass.end();
    encoder.submit()?;
    color.read()
}

#[test]
fn each_layer_gets_its_own_primitives_in_order_at_any_thread_count() -> Result<()> {
    let mut random = Random(5);
    let triangles: Vec<[Vertex; 3]> = (0..1500)
        .map(|number| {
            // The first packets keep to one layer. Later ones mix all, and some that are not there.
            let layer = if number < 600 {
                3
            } else {
                2 + random.within(3)
            };
            let centre = SIZE.map(|size| size as i32 / 2 + random.within(size as i32 / 2));
            let mut corners = [(); 3].map(|()| {
                let [x, y] = centre.map(|at| (at + random.within(12)) as f32);
                // Some cross the near or the far plane.
                let z = 0.5 + random.within(60) as f32 / 100.0;
                [at_pixel(x, y, z), [x, y, z, random.within(3) as f32]]
            });
            // Only the provoking vertex counts.
            corners[0][1][3] = layer as f32;
            corners
        })
        .collect();
    let (alone, mut expected) = (device(Level::best(), 1), Vec::new());
    for layer in 0..LAYERS {
        let mut own = triangles.clone();
        own.retain(|corners| corners[0][1][3] == layer as f32);
        own.iter_mut().for_each(|corners| corners[0][1][3] = 0.0);
        let picture = render(&alone, 1, &own)?;
        assert!(picture.iter().filter(|&&pixel| pixel != [0.25; 4]).count() > 1000);
        expected.extend(picture);
    }
    for threads in [1, 5] {
        let layered = render(&device(Level::best(), threads), LAYERS, &triangles)?;
        assert!(layered == expected, "{threads} threads");
    }
    Ok(())
}
