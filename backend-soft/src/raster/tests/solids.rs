//! A triangle whose vertices agree is shaded by a program of its own, which must give the same bits.

use isogfx_api::{ColorTarget, Device, Format, RenderPassDesc, Result};
use isogfx_lanes::Level;

use super::{Vertex, at_pixel, device, pipeline, target, vertex_buffer};

/// The bits of the last of several frames. A shader that looks at its subgroup runs only on quads.
fn render(device: &Device, vertices: &[Vertex], on_quads: bool) -> Result<Vec<u32>> {
    let width = if on_quads {
        "float(gl_SubgroupSize)"
    } else {
        "16.0"
    };
    let fragment = format!(
        "void main() {{
            float merged = gl_FragCoord.x < 9.0 ? value.y : uintBitsToFloat(0xffc12345u);
            color = vec4(value.x, merged, dFdx(value.x) + value.z, {width} * gl_FragCoord.x);
        }}"
    );
    let desc = pipeline(device, "", &fragment).with_target(Format::Rgba32Float);
    let pipeline = device.create_render_pipeline("test", &desc)?;
    let (target, buffer) = (
        target(device, Format::Rgba32Float, 1),
        vertex_buffer(device, vertices),
    );
    for _ in 0..2 {
        let mut encoder = device.encoder();
        let desc = RenderPassDesc::new([ColorTarget::clear(&target, [0.0; 4])]);
        let mut pass = encoder.render_pass("test", desc)?;
        pass.set_pipeline(&pipeline)?;
        pass.set_vertex_buffer(0, &buffer)?;
        pass.draw(0..vertices.len() as u32, 0..1)?;
        pass.end();
        encoder.submit()?;
    }
    target.read()
}

#[test]
fn a_triangle_whose_vertices_agree_gets_the_bits_that_interpolation_gives() -> Result<()> {
    let device = device(Level::best(), 1);
    let triangle = |points: [[f32; 2]; 3], values: [f32; 3], ws: [f32; 3]| {
        [0, 1, 2].map(|at| {
            let position = at_pixel(points[at][0], points[at][1], 0.5).map(|it| it * ws[at]);
            [position, [values[at], 0.25, 0.0, 0.0]]
        })
    };
    let solid = triangle([[0.0, 0.0], [139.0, 0.0], [0.0, 71.0]], [0.7; 3], [1.0; 3]);
    let agreed = [
        0.3,
        0.0,
        -0.0,
        1e-40,
        1.5e-38,
        f32::MAX,
        f32::INFINITY,
        f32::NAN,
    ]
    .map(|it| [it; 3]);
    for values in agreed.into_iter().chain([[0.3, 0.3, 0.4]]) {
        for ws in [[1.0; 3], [3.0; 3], [1e-37; 3], [1.0, 1e4, 1e-3]] {
            let other = triangle([[130.0, 5.0], [135.0, 70.0], [3.0, 66.0]], values, ws);
            let vertices = [solid, other].concat();
            let found = render(&device, &vertices, false)?;
            assert!(found.contains(&0.7f32.to_bits()));
            assert!(
                found == render(&device, &vertices, true)?,
                "{values:?} at {ws:?}"
            );
        }
    }
    Ok(())
}
