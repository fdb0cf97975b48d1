//! Safe code can swap what a frame, a pass or a bundle dereferences to. No work may then reach another
//! device, or targets that it was not checked against.

use std::mem::swap;

use isogfx::*;

use crate::support::*;

tests![
    swapped_passes_keep_their_own_devices_and_targets,
    a_frame_refuses_another_devices_encoder,
    a_bundle_that_was_swapped_with_a_pass_is_still_checked,
];

fn swapped_passes_keep_their_own_devices_and_targets(rig: &Rig) -> Result<()> {
    let other = rig.open(DeviceOptions::default())?;
    let (ours, theirs) = (
        rig.texture("ours", [8, 8], RGBA8)?,
        other.texture("theirs", [1, 1], Format::R32Float)?,
    );
    let pipeline = rig.pipeline(&rig.painter()?.with_target(RGBA8))?;
    let (mut our_encoder, mut their_encoder) = (rig.encoder(), other.encoder());
    let mut first = our_encoder.render_pass("ours", ColorTarget::load(&ours))?;
    let mut second = their_encoder.render_pass("theirs", ColorTarget::clear(&theirs, [0.5; 4]))?;
    swap(&mut *first, &mut *second);
    let whole = Rect {
        x: 0,
        y: 0,
        width: 8,
        height: 8,
    };
    refused!(first.set_pipeline(&pipeline), WrongDevice);
    refused!(first.set_scissor(whole), OutOfBounds, "theirs");
    second.set_scissor(whole)?;
    rig.paint(&mut second, &pipeline, &everything(0.0), WHITE)?;
    drop((first, second));
    their_encoder.submit()?;
    assert_eq!(theirs.read::<f32>()?, [0.5]);
    theirs.destroy();
    our_encoder.submit()?;
    assert_eq!(ours.read::<u8>()?, [255; 256]);
    Ok(())
}

fn a_frame_refuses_another_devices_encoder(rig: &Rig) -> Result<()> {
    let other = rig.open(DeviceOptions::default())?;
    let (ours, theirs) = (
        rig.buffer("ours", &[1_u32])?,
        other.buffer("theirs", &[2_u32])?,
    );
    let (mut our_frame, mut their_frame) = (rig.begin_frame()?, other.begin_frame()?);
    ours.write(0, &[3_u32])?;
    their_frame.clear_buffer(&theirs)?;
    swap(&mut *our_frame, &mut *their_frame);
    refused!(our_frame.end(), WrongDevice, "encoder");
    drop(their_frame);
    // Both frames are over, with their writes and without their commands.
    assert_eq!(
        (ours.read::<u32>(..)?, theirs.read::<u32>(..)?),
        (vec![3], vec![2])
    );
    Ok(())
}

fn a_bundle_that_was_swapped_with_a_pass_is_still_checked(rig: &Rig) -> Result<()> {
    let (target, elsewhere) = (
        rig.texture("target", [8, 8], RGBA8)?,
        rig.texture("elsewhere", [8, 8], RGBA8)?,
    );
    let formats = *rig
        .pipeline(&rig.painter()?.with_target(RGBA8))?
        .target_formats();
    let group = rig.group_of(BindingKind::SampledTexture, Resource::View(&target))?;
    let inner = rig.create_render_bundle("inner", &formats, |draws| {
        draws.set_bind_group(0, &group, &[])
    })?;
    let outer = rig.create_render_bundle("outer", &formats, |draws| {
        // Only a pass that borrows for ever can take the place of a bundle's draws.
        let encoder = Box::leak(Box::new(rig.encoder()));
        let mut pass = encoder.render_pass("pass", ColorTarget::load(&elsewhere))?;
        swap(draws, &mut *pass);
        refused!(
            pass.set_scissor(Rect {
                x: 0,
                y: 0,
                width: 8,
                height: 8
            }),
            OutOfBounds
        );
        refused!(pass.begin_occlusion_query(0), NotSet);
        pass.run_bundle(&inner)
    })?;
    refused!(
        rig.in_render_pass(ColorTarget::load(&target), |pass| pass.run_bundle(&outer)),
        TargetIsBound,
        "target"
    );
    target.destroy();
    refused!(
        rig.picture(|pass| pass.run_bundle(&outer)),
        Destroyed,
        "target"
    );
    Ok(())
}
