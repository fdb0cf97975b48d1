//! Several draws from one buffer, and what a vertex shader is told of its draw.

use isogfx::*;

use crate::support::*;

tests![
    direct_draws_tell_their_first_vertex_and_instance,
    a_multi_draw_numbers_its_draws,
    an_indexed_multi_draw_numbers_its_draws,
    a_multi_draw_feeds_a_geometry_shader[GEOMETRY],
    a_multi_draw_stays_within_its_buffer,
];

/// Makes a point of each vertex, in the column that its attribute gives.
const POINTS: &str = "#version 460
    layout(location = 0) in int column;
    layout(location = 0) flat out ivec4 told;
    void main() {
        gl_Position = vec4((float(column) + 0.5) / 2.0 - 1.0, 0.0, 0.0, 1.0);
        gl_PointSize = 1.0;
        told = ivec4(gl_DrawID, gl_BaseVertex, gl_BaseInstance, gl_InstanceIndex);
    }";

const TOLD: &str = "layout(location = 0) flat in ivec4 told;
    layout(location = 0) out ivec4 color;
    void main() { color = told; }";

const NOT_DRAWN: [i32; 4] = [-1; 4];

/// For each of four vertices: its draw's number, base vertex and base instance, and its last instance.
fn told(
    rig: &Rig,
    geometry: Option<&Shader>,
    record: impl Fn(&mut Draws<'_>) -> Result<()>,
) -> Result<Vec<[i32; 4]>> {
    let target = rig.texture("target", [4, 1], Format::Rgba32Sint)?;
    let mut desc = RenderPipelineDesc::new(
        &rig.create_glsl("points", Stage::Vertex, POINTS)?,
        &rig.glsl(Stage::Fragment, TOLD)?,
    )
    .with_vertex_buffer(VertexStep::Vertex, &[Format::R32Sint])
    .with_topology(Topology::PointList)
    .with_target(target.format());
    desc.geometry = geometry.map(Into::into);
    let pipeline = rig.pipeline(&desc)?;
    let record = |draws: &mut Draws<'_>| {
        draws.set_pipeline(&pipeline)?;
        draws.set_vertex_buffer(0, &rig.buffer("columns", &[0, 1, 2, 3])?)?;
        draws.set_index_buffer(&rig.buffer("indices", &[0_u32, 2])?, IndexFormat::U32)?;
        record(draws)
    };
    let cleared = ColorTarget::clear(&target, [-1.0; 4]);
    rig.in_render_pass(cleared, |pass| record(pass))?;
    let told = target.read()?;
    let bundle = rig.create_render_bundle("bundle", pipeline.target_formats(), record)?;
    rig.in_render_pass(cleared, |pass| pass.run_bundle(&bundle))?;
    assert_eq!(target.read::<[i32; 4]>()?, told, "in a bundle");
    Ok(told)
}

fn direct_draws_tell_their_first_vertex_and_instance(rig: &Rig) -> Result<()> {
    let told = told(rig, None, |draws| {
        draws.draw(2..4, 5..7)?;
        draws.draw_indexed(1..2, -1, 3..4)
    })?;
    assert_eq!(told, [NOT_DRAWN, [0, -1, 3, 3], [0, 2, 5, 6], [0, 2, 5, 6]]);
    Ok(())
}

/// The first is skipped by the offset, the third is empty, and the fourth is past the vertices.
const ARGUMENTS: [[u32; 4]; 6] = [
    [1, 1, 1, 0],
    [1, 1, 0, 0],
    [0, 1, 1, 0],
    [9, 1, 1, 0],
    [2, 2, 2, 4],
    [1, 1, 1, 0],
];
const DRAWN: [[i32; 4]; 4] = [[0; 4], NOT_DRAWN, [3, 2, 4, 5], [3, 2, 4, 5]];

fn a_multi_draw_numbers_its_draws(rig: &Rig) -> Result<()> {
    let arguments = rig.buffer("arguments", &ARGUMENTS)?;
    assert_eq!(
        told(rig, None, |draws| draws
            .multi_draw_indirect(&arguments, 16, 4))?,
        DRAWN
    );
    let then_one = told(rig, None, |draws| {
        draws.multi_draw_indirect(&arguments, 16, 4)?;
        draws.draw(1..2, 0..1)
    })?;
    assert_eq!(then_one[1], [0, 1, 0, 0]);
    Ok(())
}

fn an_indexed_multi_draw_numbers_its_draws(rig: &Rig) -> Result<()> {
    // The second is past the indices.
    let arguments = rig.buffer(
        "arguments",
        &[[1, 1, 0, 3, 7], [3, 1, 0, 0, 0], [1, 2, 1, -1, 0]],
    )?;
    let told = told(rig, None, |draws| {
        draws.multi_draw_indexed_indirect(&arguments, 0, 3)
    })?;
    assert_eq!(told, [NOT_DRAWN, [2, -1, 0, 1], NOT_DRAWN, [0, 3, 7, 7]]);
    Ok(())
}

fn a_multi_draw_feeds_a_geometry_shader(rig: &Rig) -> Result<()> {
    let geometry = rig.glsl(
        Stage::Geometry,
        "layout(points) in;
        layout(points, max_vertices = 1) out;
        layout(location = 0) flat in ivec4 given[];
        layout(location = 0) flat out ivec4 told;
        void main() { gl_Position = gl_in[0].gl_Position; gl_PointSize = 1.0; told = given[0]; EmitVertex(); }",
    )?;
    let arguments = rig.buffer("arguments", &ARGUMENTS)?;
    assert_eq!(
        told(rig, Some(&geometry), |draws| draws
            .multi_draw_indirect(&arguments, 16, 4))?,
        DRAWN
    );
    Ok(())
}

fn a_multi_draw_stays_within_its_buffer(rig: &Rig) -> Result<()> {
    let arguments = rig.buffer("arguments", &ARGUMENTS)?;
    let told = told(rig, None, |draws| {
        refused!(
            draws.multi_draw_indirect(&arguments, 16, 6),
            OutOfBounds,
            "arguments",
            "16..112"
        );
        refused!(
            draws.multi_draw_indexed_indirect(&arguments, 0, 5),
            OutOfBounds,
            "0..100"
        );
        breaks!(
            draws.multi_draw_indirect(&arguments, 0, MAX_MULTI_DRAWS + 1),
            MultiDrawCount,
            "at most"
        );
        draws.multi_draw_indirect(&arguments, 0, 0)
    })?;
    assert_eq!(told, [NOT_DRAWN; 4]);
    Ok(())
}
