//! Several viewports, and the near and far planes.

use isogfx_api::backend::ExtraCommand;
use isogfx_api::{Rect, Viewport};

use super::*;

const DEPTH: &str =
    "layout(location = 0) out float result; void main() { result = gl_FragCoord.z; }";

/// Viewport `n` has the pixels `n` and `n + 1` of a row, and the depth `n / 4`.
fn three_viewports() -> Vec<Command> {
    let set = |index: u8| {
        let viewport = Viewport {
            min_depth: f32::from(index) / 4.0,
            max_depth: f32::from(index) / 4.0,
            ..Viewport::new(index.into(), 0.0, 2.0, 1.0)
        };
        Command::Extra(ExtraCommand::SetViewportAt(index, viewport))
    };
    (0..3).map(set).collect()
}

#[test]
fn primitives_keep_their_order_across_the_viewports_that_they_pick() {
    let vertex = "#extension GL_ARB_shader_viewport_layer_array : require
        void main() {
            int corner = gl_VertexIndex % 3;
            gl_Position = vec4(vec2(corner & 1, corner >> 1) * 4.0 - 1.0, 0.5, 1.0);
            gl_ViewportIndex = int[](1, 2, 0, 1, 9)[gl_VertexIndex / 3];
        }";
    let fragment = "layout(location = 0) out ivec2 result;
        void main() { result = ivec2(gl_PrimitiveID, gl_ViewportIndex); }";
    let desc = pipeline(vertex, fragment, Format::Rg32Sint);
    let commands = [three_viewports(), vec![draw(0..15)]].concat();
    assert_eq!(
        Raw::new().picture::<[i32; 2]>([4, 1], &desc, &commands),
        [[2, 0], [3, 1], [3, 1], [1, 2]]
    );
}

#[test]
fn a_geometry_shader_reaches_the_depths_and_the_scissor_of_each_viewport() {
    let geometry = "layout(triangles, invocations = 3) in;
        layout(triangle_strip, max_vertices = 3) out;
        void main() {
            for (int corner = 0; corner < 3; corner++) {
                gl_Position = gl_in[corner].gl_Position;
                gl_ViewportIndex = gl_InvocationID;
                EmitVertex();
            }
        }";
    let mut desc = pipeline(COVER, DEPTH, Format::R32Float);
    desc.geometry = Some(module(Stage::Geometry, geometry));
    let last = Rect {
        x: 3,
        y: 0,
        width: 1,
        height: 1,
    };
    let scissor = Command::Extra(ExtraCommand::SetScissorAt(2, last));
    let commands = [three_viewports(), vec![scissor, TRIANGLE]].concat();
    assert_eq!(
        Raw::new().picture::<f32>([4, 1], &desc, &commands),
        [0.0, 0.25, 0.25, 0.5]
    );
}

#[test]
fn depth_is_clipped_apart_from_its_clamp_and_may_start_at_minus_one() {
    // At the centres of the four pixels, z is -1.5, -0.5, 0.5 and 1.5.
    let vertex = COVER.replace("1.0);", "1.0); gl_Position.z = 2.0 * gl_Position.x;");
    let fragment = DEPTH.replace("gl_FragCoord.z", "1.0 + gl_FragCoord.z");
    let (raw, mut desc) = (
        &mut Raw::new(),
        pipeline(&vertex, &fragment, Format::R32Float),
    );
    for (clamps, clips, from_minus_one, expected) in [
        (true, Some(true), false, [0.0, 0.0, 1.5, 0.0]),
        (false, Some(false), false, [1.0, 1.0, 1.5, 2.0]),
        (false, None, true, [0.0, 1.25, 1.75, 0.0]),
    ] {
        desc.state.primitive.depth_clamp = clamps;
        (desc.extra.clips_depth, desc.extra.depth_from_minus_one) = (clips, from_minus_one);
        assert_eq!(raw.picture::<f32>([4, 1], &desc, &[TRIANGLE]), expected);
    }
}
