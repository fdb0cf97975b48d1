//! Primitives, and the ways of drawing them.

use isogfx::*;

use crate::support::*;

tests![
    glsl_has_y_down_and_the_top_left_rule,
    points_cover_one_pixel,
    lines_and_line_strips_leave_out_their_last_pixel,
    strips_restart_with_either_index_format,
    indices_have_a_range_an_offset_and_a_base_vertex,
    instances_step_their_own_buffers,
    indirect_draws_read_their_arguments,
    faces_are_culled_by_their_winding,
    the_viewport_maps_and_the_scissor_cuts,
    varyings_are_perspective_correct,
    a_draw_needs_its_state_and_stays_in_its_buffers,
    the_viewport_and_the_scissor_are_checked,
    a_range_that_fitted_is_checked_against_the_next_buffer_and_pipeline,
];

fn picture(rig: &Rig, primitive: PrimitiveState, vertices: &[[f32; 2]]) -> Result<Vec<String>> {
    let pipeline = rig.pipeline(&rig.painter()?.with_target(RGBA8).with_primitive(primitive))?;
    rig.picture(|pass| {
        rig.paint(
            pass,
            &pipeline,
            &vertices
                .iter()
                .map(|&[x, y]| [x, y, 0.0])
                .collect::<Vec<_>>(),
            WHITE,
        )
    })
}

fn topology(topology: Topology) -> PrimitiveState {
    PrimitiveState {
        topology,
        ..Default::default()
    }
}

/// Sets a pipeline of points, and 64 vertices: one for each pixel, row by row.
pub fn set_points(rig: &Rig, pass: &mut Draws<'_>, kind: Topology) -> Result<()> {
    let centres: Vec<_> = (0..64_u8)
        .map(|index| [f32::from(index % 8) + 0.5, f32::from(index / 8) + 0.5, 0.0])
        .collect();
    pass.set_pipeline(&rig.pipeline(&rig.painter()?.with_target(RGBA8).with_topology(kind))?)?;
    pass.set_push_constants(0, &WHITE)?;
    pass.set_vertex_buffer(0, &rig.buffer("centres", &centres)?)
}

pub fn pixels(indices: &[u32]) -> Vec<String> {
    picture_of(|x, y| indices.contains(&(8 * y + x)))
}

fn glsl_has_y_down_and_the_top_left_rule(rig: &Rig) -> Result<()> {
    // Every edge runs through the centres of pixels.
    let drawn = picture(
        rig,
        PrimitiveState::default(),
        &[[0.5, 1.5], [4.5, 1.5], [0.5, 5.5]],
    )?;
    assert_eq!(drawn, picture_of(|x, y| y >= 1 && x + y < 5));
    Ok(())
}

fn points_cover_one_pixel(rig: &Rig) -> Result<()> {
    assert_eq!(
        picture(
            rig,
            topology(Topology::PointList),
            &[[0.5, 0.5], [7.25, 2.75], [9.0, 1.5]]
        )?,
        pixels(&[0, 23])
    );
    Ok(())
}

fn lines_and_line_strips_leave_out_their_last_pixel(rig: &Rig) -> Result<()> {
    // These ends lie just before centres, where rectangles and diamonds light the same pixels.
    let list = picture(
        rig,
        topology(Topology::LineList),
        &[[1.25, 1.5], [5.25, 1.5], [6.5, 6.75], [6.5, 3.75]],
    )?;
    assert_eq!(list, pixels(&[9, 10, 11, 12, 54, 46, 38]));
    let strip = picture(
        rig,
        topology(Topology::LineStrip),
        &[[0.4, 0.4], [3.4, 3.4], [6.4, 3.4]],
    )?;
    assert_eq!(strip, pixels(&[0, 9, 18, 27, 28, 29]));
    Ok(())
}

fn strips_restart_with_either_index_format(rig: &Rig) -> Result<()> {
    let indices = [0, 2, 16, 18, u32::MAX, 36, 39, 52, 55];
    let buffers = [
        (rig.buffer("long", &indices)?, IndexFormat::U32),
        (
            rig.buffer("short", &indices.map(|index| index as u16))?,
            IndexFormat::U16,
        ),
    ];
    for (buffer, format) in buffers {
        let drawn = rig.picture(|pass| {
            set_points(rig, pass, Topology::TriangleStrip)?;
            pass.set_index_buffer(&buffer, format)?;
            pass.draw_indexed(0..9, 0, 0..1)
        })?;
        assert_eq!(
            drawn,
            pixels(&[0, 1, 8, 9, 36, 37, 38, 44, 45, 46]),
            "{format:?}"
        );
    }
    Ok(())
}

fn indices_have_a_range_an_offset_and_a_base_vertex(rig: &Rig) -> Result<()> {
    let drawn = rig.picture(|pass| {
        set_points(rig, pass, Topology::PointList)?;
        pass.set_index_buffer(
            rig.buffer("indices", &[1_u16, 2, 10, 20, 30])?.slice(2..),
            IndexFormat::U16,
        )?;
        pass.draw_indexed(1..3, 5, 0..1)?;
        pass.draw_indexed(3..4, -27, 0..1)?;
        pass.draw(62..64, 0..1)
    })?;
    assert_eq!(drawn, pixels(&[15, 25, 3, 62, 63]));
    Ok(())
}

/// Sets a pipeline of points whose column is the vertex's index and whose row is the instance's
/// attribute, plus its index.
fn set_instances(rig: &Rig, pass: &mut Draws<'_>) -> Result<()> {
    let vertex = "layout(location = 0) in int row;
        void main() {
            gl_Position = vec4((vec2(gl_VertexIndex, row + gl_InstanceIndex) + 0.5) / 4.0 - 1.0, 0.0, 1.0);
            gl_PointSize = 1.0;
        }";
    let desc = rig
        .shaders(vertex, PAINT)?
        .with_vertex_buffer(VertexStep::Instance, &[Format::R32Sint]);
    pass.set_pipeline(&rig.pipeline(&desc.with_target(RGBA8).with_topology(Topology::PointList))?)?;
    pass.set_push_constants(0, &WHITE)?;
    pass.set_vertex_buffer(0, rig.buffer("rows", &[9, 0, 2, 5])?.slice(4..))
}

fn instances_step_their_own_buffers(rig: &Rig) -> Result<()> {
    let drawn = rig.picture(|pass| {
        set_instances(rig, pass)?;
        refused!(
            pass.draw(0..1, 2..4),
            OutOfBounds,
            "rows",
            "instances 2..4",
            "its 3"
        );
        pass.draw(2..4, 1..3)
    })?;
    assert_eq!(drawn, picture_of(|x, y| matches!((x, y), (2 | 3, 3 | 7))));
    Ok(())
}

fn indirect_draws_read_their_arguments(rig: &Rig) -> Result<()> {
    let arguments = rig.buffer("arguments", &[9, 2, 2, 2, 1, 1, 1, 1, -1, 0])?;
    let drawn = rig.picture(|pass| {
        set_instances(rig, pass)?;
        pass.draw_indirect(&arguments, 4)?;
        pass.set_index_buffer(&rig.buffer("indices", &[1_u16, 7])?, IndexFormat::U16)?;
        pass.draw_indexed_indirect(&arguments, 20)
    })?;
    assert_eq!(
        drawn,
        picture_of(|x, y| matches!((x, y), (2 | 3, 3 | 7) | (6, 0)))
    );
    Ok(())
}

fn faces_are_culled_by_their_winding(rig: &Rig) -> Result<()> {
    // Pixel 0 winds clockwise in the picture, and pixel 4 the other way.
    let triangles = [
        [0.0, 0.0],
        [1.5, 0.0],
        [0.0, 1.5],
        [4.0, 0.0],
        [4.0, 1.5],
        [5.5, 0.0],
    ];
    for (front_face, cull, drawn) in [
        (FrontFace::CounterClockwise, Cull::None, &[0, 4][..]),
        (FrontFace::CounterClockwise, Cull::Back, &[4]),
        (FrontFace::CounterClockwise, Cull::Front, &[0]),
        (FrontFace::Clockwise, Cull::Back, &[0]),
    ] {
        let primitive = PrimitiveState {
            front_face,
            cull,
            ..Default::default()
        };
        assert_eq!(
            picture(rig, primitive, &triangles)?,
            pixels(drawn),
            "{primitive:?}"
        );
    }
    Ok(())
}

fn the_viewport_maps_and_the_scissor_cuts(rig: &Rig) -> Result<()> {
    let pipeline = rig.pipeline(&rig.painter()?.with_target(RGBA8))?;
    let drawn = rig.picture(|pass| {
        pass.set_viewport(Viewport::new(4.0, -1.0, 2.0, 4.0))?;
        rig.paint(
            pass,
            &pipeline,
            &rectangle([-8.0, 0.0], [4.0, 16.0], 0.0),
            WHITE,
        )?;
        pass.set_viewport(Viewport::new(0.0, 0.0, 0.0, 8.0))?;
        rig.paint(pass, &pipeline, &everything(0.0), WHITE)?;
        pass.set_viewport(Viewport::new(0.0, 0.0, 8.0, 8.0))?;
        for width in [0, 3] {
            pass.set_scissor(Rect {
                x: 1,
                y: 6,
                width,
                height: 1,
            })?;
            rig.paint(pass, &pipeline, &everything(0.0), WHITE)?;
        }
        Ok(())
    })?;
    assert_eq!(drawn, pixels(&[4, 12, 20, 49, 50, 51]));
    Ok(())
}

fn varyings_are_perspective_correct(rig: &Rig) -> Result<()> {
    let vertex = "layout(location = 0) out float correct;
        layout(location = 1) noperspective out float linear;
        layout(location = 2) flat out float first;
        void main() {
            vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
            correct = linear = corner.x;
            first = gl_VertexIndex + 1;
            gl_Position = vec4(corner * 4.0 - 1.0, 0.5, 1.0) * (1.0 + 2.0 * corner.x);
        }";
    let fragment = "layout(location = 0) in float correct;
        layout(location = 1) noperspective in float linear;
        layout(location = 2) flat in float first;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(correct, linear, first, gl_FragCoord.z); }";
    let target = rig.texture("target", [1, 1], Format::Rgba32Float)?;
    rig.in_render_pass(ColorTarget::load(&target), |pass| {
        pass.set_pipeline(
            &rig.pipeline(
                &rig.shaders(vertex, fragment)?
                    .with_target(Format::Rgba32Float),
            )?,
        )?;
        pass.set_viewport(Viewport {
            min_depth: 0.5,
            ..Viewport::new(0.0, 0.0, 1.0, 1.0)
        })?;
        pass.draw(0..3, 0..1)
    })?;
    // The pixel is a quarter of the way to the vertex whose w is 3: (1/4 / 3) / (3/4 + 1/4 / 3).
    assert_near(
        &target.read::<f32>()?,
        &[0.1, 0.25, 1.0, 0.75],
        1e-4,
        "varyings",
    );
    Ok(())
}

fn a_draw_needs_its_state_and_stays_in_its_buffers(rig: &Rig) -> Result<()> {
    let (buffer, plain) = (
        rig.buffer("mesh", &[0_u8; 35])?,
        rig.create_buffer("plain", 32, BufferUsage::UNIFORM)?,
    );
    let drawn = rig.picture(|pass| {
        refused!(
            pass.draw(0..3, 0..1),
            NotSet,
            "render pass \"pass\"",
            "pipeline"
        );
        pass.set_pipeline(&rig.pipeline(&rig.painter()?.with_target(RGBA8))?)?;
        refused!(pass.draw(0..3, 0..1), NotSet, "vertex buffer 0");
        refused!(
            pass.set_vertex_buffer(0, &plain),
            MissingUsage,
            "plain",
            "vertex"
        );
        refused!(
            pass.set_vertex_buffer(0, buffer.slice(2..)),
            Misaligned,
            "is 2"
        );
        breaks!(
            pass.set_vertex_buffer(8, &buffer),
            VertexBufferSlot,
            "0 to 7"
        );
        pass.set_vertex_buffer(0, &buffer)?;
        refused!(
            pass.draw(0..3, 0..1),
            OutOfBounds,
            "mesh",
            "vertices 0..3",
            "its 2"
        );
        refused!(pass.draw_indexed(0..3, 0, 0..1), NotSet, "index buffer");
        refused!(
            pass.draw_indexed_indirect(&buffer, 0),
            NotSet,
            "index buffer"
        );
        refused!(
            pass.set_index_buffer(&plain, IndexFormat::U16),
            MissingUsage,
            "index"
        );
        refused!(
            pass.set_index_buffer(buffer.slice(2..), IndexFormat::U32),
            Misaligned,
            "multiple of 4"
        );
        pass.set_index_buffer(&buffer, IndexFormat::U32)?;
        refused!(
            pass.draw_indexed(6..9, 0, 0..1),
            OutOfBounds,
            "indices 6..9",
            "its 8"
        );
        refused!(pass.draw_indirect(&buffer, 20), OutOfBounds, "20..36");
        pass.draw_indexed(0..8, 0, 0..1)
    })?;
    assert_eq!(drawn, pixels(&[]));
    Ok(())
}

fn the_viewport_and_the_scissor_are_checked(rig: &Rig) -> Result<()> {
    let whole = Viewport::new(0.0, 0.0, 8.0, 8.0);
    rig.picture(|pass| {
        breaks!(
            pass.set_viewport(Viewport {
                height: -8.0,
                ..whole
            }),
            ViewportSize,
            "8x-8"
        );
        breaks!(
            pass.set_viewport(Viewport {
                x: 16375.5,
                ..whole
            }),
            ViewportSize,
            "16375.5"
        );
        breaks!(
            pass.set_viewport(Viewport {
                x: f32::NAN,
                ..whole
            }),
            ViewportSize,
            "NaN"
        );
        breaks!(
            pass.set_viewport(Viewport {
                max_depth: 2.0,
                ..whole
            }),
            ViewportDepth,
            "0 to 2"
        );
        refused!(
            pass.set_scissor(Rect {
                x: 0,
                y: 4,
                width: 8,
                height: 5
            }),
            OutOfBounds,
            "rows 4..9"
        );
        Ok(())
    })
    .map(drop)
}

fn a_range_that_fitted_is_checked_against_the_next_buffer_and_pipeline(rig: &Rig) -> Result<()> {
    let (large, small) = (
        rig.buffer("large", &[[0_f32; 3]; 6])?,
        rig.buffer("small", &[[0_f32; 3]; 3])?,
    );
    let plain = rig.painter()?.with_target(RGBA8);
    let instanced = rig
        .shaders(
            "layout(location = 0) in vec3 p; void main() { gl_Position = p.xyzz; }",
            PAINT,
        )?
        .with_vertex_buffer(VertexStep::Instance, &[Format::Rgb32Float])
        .with_target(RGBA8);
    rig.picture(|pass| {
        pass.set_pipeline(&rig.pipeline(&plain)?)?;
        pass.set_vertex_buffer(0, &large)?;
        pass.draw(0..6, 0..1)?;
        refused!(pass.draw(0..7, 0..1), OutOfBounds, "large", "0..7");
        pass.set_vertex_buffer(0, &small)?;
        pass.draw(6..6, 0..1)?;
        refused!(pass.draw(0..6, 0..1), OutOfBounds, "small", "0..6");
        pass.draw(0..3, 0..9)?;
        pass.set_pipeline(&rig.pipeline(&instanced)?)?;
        refused!(
            pass.draw(0..3, 0..9),
            OutOfBounds,
            "small",
            "instances 0..9"
        );
        pass.draw(0..3, 0..3)
    })
    .map(drop)
}
