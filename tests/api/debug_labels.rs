//! Debug groups and markers, which change no result.

use isogfx::*;

use crate::support::*;

tests![
    labelled_work_gives_the_same_results,
    a_group_is_closed_where_it_was_opened,
];

/// Each encoder, pass and bundle also leaves a group open.
fn labelled_work_gives_the_same_results(rig: &Rig) -> Result<()> {
    let (increment, count) = (rig.compute(INCREMENT)?, rig.buffer("count", &[0_u32])?);
    let group = rig.group_for(
        &increment.bind_group_layout(0)?,
        &[Resource::buffer(&count)],
    )?;
    let (target, painter) = (
        rig.texture("target", [8, 8], RGBA8)?,
        rig.pipeline(&rig.painter()?.with_target(RGBA8))?,
    );
    let bundle = rig.create_render_bundle("bundle", painter.target_formats(), |draws| {
        draws.push_debug_group("décor");
        draws.insert_debug_marker("a \0 in a label");
        rig.paint(draws, &painter, &everything(0.0), WHITE)
    })?;

    let mut frame = rig.begin_frame()?;
    frame.push_debug_group("frame");
    frame.push_debug_group("simulation");
    let mut pass = frame.compute_pass("count");
    pass.push_debug_group("first");
    dispatch(&mut pass, &increment, &group)?;
    pass.pop_debug_group()?;
    pass.push_debug_group("second");
    pass.insert_debug_marker("");
    pass.dispatch(1, 1, 1)?;
    pass.end();
    frame.pop_debug_group()?;
    frame.insert_debug_marker("between passes");
    let mut pass = frame.render_pass("paint", ColorTarget::load(&target))?;
    pass.push_debug_group("scene");
    pass.run_bundle(&bundle)?;
    pass.end();
    frame.end()?;
    assert_eq!(count.read::<u32>(..)?, [2]);
    assert_eq!(target.read::<u8>()?, [255; 256]);
    Ok(())
}

fn a_group_is_closed_where_it_was_opened(rig: &Rig) -> Result<()> {
    let (target, mut encoder) = (rig.texture("target", [1, 1], RGBA8)?, rig.encoder());
    breaks!(
        encoder.pop_debug_group(),
        DebugGroupNotOpen,
        "encoder",
        "push one"
    );
    encoder.push_debug_group("outside");
    breaks!(
        encoder.compute_pass("inner").pop_debug_group(),
        DebugGroupNotOpen,
        "inner"
    );
    breaks!(
        encoder
            .render_pass("inner", ColorTarget::load(&target))?
            .pop_debug_group(),
        DebugGroupNotOpen,
        "inner"
    );
    encoder.pop_debug_group()?;
    encoder.submit()
}
