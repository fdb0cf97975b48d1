//! Objects that are dropped or destroyed while recorded work still names them.

use isogfx::*;

use crate::support::*;

tests![
    a_pass_outlives_all_that_it_set,
    a_bundle_outlives_its_objects_and_a_pass_its_bundle,
    an_object_waits_for_every_open_encoder_that_used_it,
    writes_land_in_buffers_that_were_dropped,
    staged_writes_do_not_depend_on_the_frames_encoder,
    errors_name_objects_that_were_dropped,
    a_dropped_group_does_not_excuse_the_next_ones_texture,
    a_draw_is_a_use_of_all_that_is_bound,
    a_dispatch_is_a_use_of_all_that_is_bound,
    a_draw_finds_a_destroyed_buffer_through_a_dropped_group,
];

/// Makes objects that would take the places of any that were given up too early.
fn successors(rig: &Rig) -> Result<Vec<BindGroup>> {
    let group = |_| {
        let buffer = rig.create_buffer_with("successor", &[u32::MAX; 4], BufferUsage::UNIFORM)?;
        rig.group_of(BindingKind::UniformBuffer, Resource::buffer(&buffer))
    };
    (0..8).map(group).collect()
}

/// Paints the left half, with objects that are gone on return.
fn paint_left_half(rig: &Rig, draws: &mut Draws<'_>) -> Result<()> {
    let fragment = "layout(binding = 0) uniform Paint { vec4 paint; };
        layout(location = 0) out vec4 color;
        void main() { color = paint; }";
    let mut desc = rig.painter()?.with_target(RGBA8);
    desc.fragment = Some((&rig.glsl(Stage::Fragment, fragment)?).into());
    let pipeline = rig.pipeline(&desc)?;
    let paint = rig.create_buffer_with("paint", &WHITE, BufferUsage::UNIFORM)?;
    let group = rig.group_for(&pipeline.bind_group_layout(0)?, &[Resource::buffer(&paint)])?;
    draws.set_pipeline(&pipeline)?;
    draws.set_bind_group(0, &group, &[])?;
    draws.set_vertex_buffer(
        0,
        &rig.buffer("corners", &rectangle([0.0; 2], [4.0, 8.0], 0.0))?,
    )?;
    draws.set_index_buffer(
        &rig.buffer("indices", &[0_u32, 1, 2, 3, 4, 5])?,
        IndexFormat::U32,
    )?;
    draws.draw_indexed_indirect(&rig.buffer("arguments", &[6_u32, 1, 0, 0, 0])?, 0)
}

fn a_pass_outlives_all_that_it_set(rig: &Rig) -> Result<()> {
    let mut kept = Vec::new();
    let picture = rig.picture(|pass| {
        paint_left_half(rig, pass)?;
        pass.set_pipeline(&rig.pipeline(&rig.painter()?.with_target(RGBA8))?)?;
        kept = successors(rig)?;
        Ok(())
    })?;
    assert_eq!(picture, picture_of(|x, _| x < 4));
    Ok(())
}

fn a_bundle_outlives_its_objects_and_a_pass_its_bundle(rig: &Rig) -> Result<()> {
    let targets = *rig
        .pipeline(&rig.painter()?.with_target(RGBA8))?
        .target_formats();
    let bundle = rig.create_render_bundle("half", &targets, |draws| paint_left_half(rig, draws))?;
    let mut kept = successors(rig)?;
    let picture = rig.picture(|pass| {
        pass.run_bundle(&bundle)?;
        drop(bundle);
        kept.extend(successors(rig)?);
        Ok(())
    })?;
    assert_eq!(picture, picture_of(|x, _| x < 4));
    Ok(())
}

fn an_object_waits_for_every_open_encoder_that_used_it(rig: &Rig) -> Result<()> {
    const ENCODERS: usize = 100;
    let (pipeline, count) = (rig.compute(INCREMENT)?, rig.buffer("count", &[0_u32])?);
    let group = rig.group_for(&pipeline.bind_group_layout(0)?, &[Resource::buffer(&count)])?;
    let mut open = Vec::new();
    for _ in 0..ENCODERS {
        let mut encoder = rig.encoder();
        dispatch(&mut encoder.compute_pass("count"), &pipeline, &group)?;
        open.push(encoder);
    }
    drop((pipeline, group));
    let mut kept = Vec::new();
    while !open.is_empty() {
        // Neither the oldest first nor the newest.
        open.remove(kept.len() * 37 % open.len()).submit()?;
        kept.push(rig.buffer("successor", &[0_u32])?);
    }
    assert_eq!(count.read::<u32>(..)?, [ENCODERS as u32]);
    Ok(())
}

fn writes_land_in_buffers_that_were_dropped(rig: &Rig) -> Result<()> {
    let (pipeline, copied) = (rig.compute(COPY_WORD)?, rig.buffer("copied", &[0_u32])?);
    let layout = pipeline.bind_group_layout(0)?;
    for (word, memory) in [(1_u32, Memory::Device), (2, Memory::Upload)] {
        let mut frame = rig.begin_frame()?;
        let buffer = rig.create_buffer_in("word", 4, BufferUsage::UNIFORM, memory)?;
        let group = rig.group_for(
            &layout,
            &[Resource::buffer(&buffer), Resource::buffer(&copied)],
        )?;
        dispatch(&mut frame.compute_pass("copy"), &pipeline, &group)?;
        buffer.write(0, &[word])?;
        drop((buffer, group));
        let _kept = successors(rig)?;
        frame.end()?;
        assert_eq!(copied.read::<u32>(..)?, [word], "{memory:?}");
    }
    Ok(())
}

fn staged_writes_do_not_depend_on_the_frames_encoder(rig: &Rig) -> Result<()> {
    let mut frame = rig.begin_frame()?;
    std::mem::replace(&mut *frame, rig.encoder()).submit()?;
    drop(rig.buffer("written", &[7_u32])?);
    let successor = rig.create_buffer("successor", 4, BufferUsage::COPY_SRC)?;
    frame.end()?;
    assert_eq!(successor.read::<u32>(..)?, [0]);
    Ok(())
}

fn errors_name_objects_that_were_dropped(rig: &Rig) -> Result<()> {
    rig.picture(|pass| {
        paint_left_half(rig, pass)?;
        let stranger = rig.layout(&[])?;
        pass.set_bind_group(0, &rig.create_bind_group("stranger", &stranger, &[])?, &[])?;
        let _kept = successors(rig)?;
        refused!(pass.draw(0..7, 0..1), OutOfBounds, "corners");
        refused!(pass.draw_indexed(0..7, 0, 0..1), OutOfBounds, "indices\"");
        breaks!(pass.draw(0..6, 0..1), GroupLayout, "stranger");
        Ok(())
    })
    .map(drop)
}

fn a_dropped_group_does_not_excuse_the_next_ones_texture(rig: &Rig) -> Result<()> {
    let (target, other) = (
        rig.texture("target", [1, 1], RGBA8)?,
        rig.texture("other", [1, 1], RGBA8)?,
    );
    let group =
        |texture: &Texture| rig.group_of(BindingKind::SampledTexture, Resource::View(texture));
    rig.in_render_pass(ColorTarget::load(&target), |pass| {
        for _ in 0..100 {
            pass.set_bind_group(0, &group(&other)?, &[])?;
            refused!(
                pass.set_bind_group(0, &group(&target)?, &[]),
                TargetIsBound,
                "target"
            );
        }
        Ok(())
    })
}

fn a_draw_is_a_use_of_all_that_is_bound(rig: &Rig) -> Result<()> {
    for victim in [
        "vertices", "indices", "uniforms", "image", "sampler", "group", "pipeline", "target",
    ] {
        let (vertices, indices) = (
            rig.buffer("vertices", &everything(0.0))?,
            rig.buffer("indices", &[0_u32, 1, 2])?,
        );
        let (uniforms, arguments) = (
            rig.buffer("uniforms", &WHITE)?,
            rig.buffer("arguments", &[0_u32; 5])?,
        );
        let (image, target) = (
            rig.texture("image", [1, 1], RGBA8)?,
            rig.texture("target", [8, 8], RGBA8)?,
        );
        let sampler = rig.sampler(SamplerDesc::NEAREST)?;
        let layout = rig.layout(&[
            LayoutEntry::new(0, BindingKind::UniformBuffer),
            LayoutEntry::new(1, BindingKind::Texture),
        ])?;
        let group = rig.group_for(
            &layout,
            &[
                Resource::buffer(&uniforms),
                Resource::Texture(&image, &sampler),
            ],
        )?;
        let pipeline = rig.pipeline(&rig.painter()?.with_layout(&layout).with_target(RGBA8))?;
        rig.in_render_pass(ColorTarget::load(&target), |pass| {
            pass.set_pipeline(&pipeline)?;
            pass.set_bind_group(0, &group, &[])?;
            pass.set_vertex_buffer(0, &vertices)?;
            pass.set_index_buffer(&indices, IndexFormat::U32)?;
            rig.buffer("bystander", &[0_u32])?.destroy();
            pass.draw(0..3, 0..1)?;
            match victim {
                "vertices" => vertices.destroy(),
                "indices" => indices.destroy(),
                "uniforms" => uniforms.destroy(),
                "image" => image.destroy(),
                "sampler" => sampler.destroy(),
                "group" => group.destroy(),
                "pipeline" => pipeline.destroy(),
                _ => target.destroy(),
            }
            refused!(pass.draw(0..3, 0..1), Destroyed, victim);
            refused!(pass.draw_indexed(0..3, 0, 0..1), Destroyed, victim);
            refused!(pass.draw_indirect(&arguments, 0), Destroyed, victim);
            refused!(pass.draw_indexed_indirect(&arguments, 0), Destroyed, victim);
            Ok(())
        })?;
        assert_eq!(group.is_alive(), victim != "group");
    }
    Ok(())
}

fn a_dispatch_is_a_use_of_all_that_is_bound(rig: &Rig) -> Result<()> {
    let (pipeline, arguments) = (
        rig.compute(INCREMENT)?,
        rig.buffer("arguments", &[1_u32; 3])?,
    );
    let (old, new) = (rig.buffer("old", &[0_u32])?, rig.buffer("new", &[0_u32])?);
    let group = |buffer| rig.group_of(BindingKind::StorageBuffer, Resource::buffer(buffer));
    rig.in_compute_pass(|pass| {
        dispatch(pass, &pipeline, &group(&old)?)?;
        old.destroy();
        refused!(pass.dispatch(1, 1, 1), Destroyed, "old");
        refused!(pass.dispatch_indirect(&arguments, 0), Destroyed, "old");
        dispatch(pass, &pipeline, &group(&new)?)?;
        pipeline.destroy();
        refused!(pass.dispatch(1, 1, 1), Destroyed, "compute pipeline");
        Ok(())
    })?;
    assert_eq!(new.read::<u32>(..)?, [1]);
    Ok(())
}

fn a_draw_finds_a_destroyed_buffer_through_a_dropped_group(rig: &Rig) -> Result<()> {
    let picture = rig.picture(|pass| {
        paint_left_half(rig, pass)?;
        let paint = rig.buffer("second paint", &[0.0_f32; 4])?;
        pass.set_bind_group(
            0,
            &rig.group_of(BindingKind::UniformBuffer, Resource::buffer(&paint))?,
            &[],
        )?;
        paint.destroy();
        drop(paint);
        let _kept = successors(rig)?;
        refused!(pass.draw(0..6, 0..1), Destroyed, "second paint");
        Ok(())
    })?;
    assert_eq!(picture, picture_of(|x, _| x < 4));
    Ok(())
}
