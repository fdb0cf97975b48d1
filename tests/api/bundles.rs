//! Render bundles.

use isogfx::*;

use crate::{
    drawing::{pixels, set_points},
    support::*,
};

tests![
    a_bundle_runs_in_many_passes_under_their_scissors,
    a_bundle_keeps_its_own_offsets_and_push_constants,
    a_bundle_starts_with_nothing_set_and_leaves_nothing_set,
    a_bundle_must_match_the_targets,
    a_destroyed_object_is_found_through_a_bundle,
    offsets_move_between_draws_and_across_pipelines,
];

pub const TARGETS: TargetFormats = TargetFormats {
    colors: [Some(RGBA8), None, None, None, None, None, None, None],
    depth_stencil: None,
    samples: 1,
};

fn a_bundle_runs_in_many_passes_under_their_scissors(rig: &Rig) -> Result<()> {
    let bundle = rig.create_render_bundle("row", &TARGETS, |draws| {
        set_points(rig, draws, Topology::PointList)?;
        draws.draw(8..12, 0..1)
    })?;
    assert_eq!(
        rig.picture(|pass| pass.run_bundle(&bundle))?,
        pixels(&[8, 9, 10, 11])
    );
    let cut = rig.picture(|pass| {
        pass.set_scissor(Rect {
            x: 2,
            y: 0,
            width: 6,
            height: 8,
        })?;
        pass.run_bundle(&bundle)
    })?;
    assert_eq!(cut, pixels(&[10, 11]));
    Ok(())
}

/// A pipeline that lights the pixel whose index is a uniform plus a push constant, and a group
/// whose uniform is 1 or, at the dynamic offset 256, 2.
fn lighter(rig: &Rig) -> Result<(RenderPipeline, BindGroup, Buffer)> {
    let fragment = "layout(binding = 0) uniform U { int index; };
        layout(push_constant) uniform P { int more; };
        layout(location = 0) out vec4 color;
        void main() { if (int(gl_FragCoord.x) + 8 * int(gl_FragCoord.y) != index + more) discard; color = vec4(1); }";
    let layout = rig.layout(&[LayoutEntry::new(0, BindingKind::UniformBuffer).dynamic()])?;
    let indices = rig.buffer("indices", &[[1; 64], [2; 64]])?;
    let pipeline = rig.pipeline(
        &rig.shaders(COVER, fragment)?
            .with_layout(&layout)
            .with_target(RGBA8),
    )?;
    Ok((
        pipeline,
        rig.group_for(&layout, &[Resource::buffer(indices.slice(..4))])?,
        indices,
    ))
}

fn light(
    draws: &mut Draws<'_>,
    pipeline: &RenderPipeline,
    group: &BindGroup,
    offset: u32,
) -> Result<()> {
    draws.set_pipeline(pipeline)?;
    draws.set_bind_group(0, group, &[offset])?;
    draws.draw(0..3, 0..1)
}

fn a_bundle_keeps_its_own_offsets_and_push_constants(rig: &Rig) -> Result<()> {
    let (pipeline, group, _) = lighter(rig)?;
    let bundle = rig.create_render_bundle("bundle", &TARGETS, |draws| {
        light(draws, &pipeline, &group, 256)?;
        draws.set_push_constants(0, &[20])?;
        light(draws, &pipeline, &group, 256)
    })?;
    let drawn = rig.picture(|pass| {
        pass.set_push_constants(0, &[10])?;
        light(pass, &pipeline, &group, 0)?;
        pass.run_bundle(&bundle)?;
        light(pass, &pipeline, &group, 0)
    })?;
    assert_eq!(drawn, pixels(&[11, 2, 22, 1]));
    Ok(())
}

fn a_bundle_starts_with_nothing_set_and_leaves_nothing_set(rig: &Rig) -> Result<()> {
    let (pipeline, group, _) = lighter(rig)?;
    let without_group = |draws: &mut Draws<'_>| {
        draws.set_pipeline(&pipeline)?;
        draws.draw(0..3, 0..1)
    };
    refused!(
        rig.create_render_bundle("sky", &TARGETS, without_group),
        NotSet,
        "render bundle \"sky\"",
        "bind group 0"
    );
    let bundle = rig.create_render_bundle("bundle", &TARGETS, |draws| {
        light(draws, &pipeline, &group, 0)
    })?;
    rig.picture(|pass| {
        light(pass, &pipeline, &group, 0)?;
        pass.run_bundle(&bundle)?;
        refused!(pass.draw(0..3, 0..1), NotSet, "pipeline");
        refused!(without_group(pass), NotSet, "bind group 0");
        Ok(())
    })
    .map(drop)
}

fn a_bundle_must_match_the_targets(rig: &Rig) -> Result<()> {
    let bundle = rig.create_render_bundle(
        "smooth",
        &TargetFormats {
            samples: 4,
            ..TARGETS
        },
        |_| Ok(()),
    )?;
    breaks!(
        rig.picture(|pass| pass.run_bundle(&bundle)),
        TargetMismatch,
        "smooth",
        "samples: 4",
        "samples: 1"
    );
    Ok(())
}

fn a_destroyed_object_is_found_through_a_bundle(rig: &Rig) -> Result<()> {
    let (pipeline, group, indices) = lighter(rig)?;
    let (vertices, arguments) = (
        rig.buffer("vertices", &[0_u32])?,
        rig.buffer("arguments", &[0_u32; 4])?,
    );
    let bundle = rig.create_render_bundle("bundle", &TARGETS, |draws| {
        light(draws, &pipeline, &group, 0)?;
        draws.set_vertex_buffer(0, &vertices)?;
        draws.draw_indirect(&arguments, 0)
    })?;
    for buffer in [arguments, vertices, indices] {
        buffer.destroy();
        refused!(
            rig.picture(|pass| pass.run_bundle(&bundle)),
            Destroyed,
            buffer.label()
        );
    }
    Ok(())
}

fn offsets_move_between_draws_and_across_pipelines(rig: &Rig) -> Result<()> {
    let ((first, group, _), (second, other, indices)) = (lighter(rig)?, lighter(rig)?);
    indices.write(256, &[3])?;
    let record = |draws: &mut Draws<'_>, start: i32| {
        let steps = [
            (&first, &group, 0),
            (&first, &group, 256),
            (&second, &group, 0),
            (&second, &other, 256),
        ];
        for (more, (pipeline, group, offset)) in (start..).step_by(4).zip(steps) {
            draws.set_push_constants(0, &[more])?;
            light(draws, pipeline, group, offset)?;
        }
        // They also move under a pipeline that has no use for the group.
        set_points(rig, draws, Topology::PointList)?;
        draws.set_bind_group(0, &other, &[0])?;
        draws.draw(0..1, 0..1)?;
        draws.set_pipeline(&second)?;
        draws.set_push_constants(0, &[start + 16])?;
        draws.draw(0..3, 0..1)
    };
    let bundle = rig.create_render_bundle("bundle", &TARGETS, |draws| record(draws, 32))?;
    let drawn = rig.picture(|pass| {
        record(pass, 0)?;
        pass.run_bundle(&bundle)
    })?;
    assert_eq!(drawn, pixels(&[0, 1, 6, 9, 15, 17, 33, 38, 41, 47, 49]));
    Ok(())
}
