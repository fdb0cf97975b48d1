//! The examples that ship in `examples/`.

#![allow(dead_code, reason = "each example has a `main`")]

#[path = "../../examples/dynamic_offsets.rs"]
mod dynamic_offsets;
#[path = "../../examples/find_a_race.rs"]
mod find_a_race;
#[path = "../../examples/frames_in_flight.rs"]
mod frames_in_flight;
#[path = "../../examples/textured_quad.rs"]
mod textured_quad;

use isogfx::Result;

use crate::support::*;

tests![
    the_quad_shows_its_four_texels,
    each_frame_sees_its_own_region,
    three_discounts_and_an_error_are_printed,
    the_race_is_found_until_it_is_mended,
];

fn the_quad_shows_its_four_texels(rig: &Rig) -> Result<()> {
    let pixels = textured_quad::render(rig)?.read::<u8>()?;
    for (x, y, color) in [
        (100, 100, [0xe0, 0x30, 0x30, 0xff]),
        (156, 100, [0x30, 0xc0, 0x50, 0xff]),
        (100, 156, [0x30, 0x60, 0xe0, 0xff]),
        (156, 156, [0xf0, 0xd0, 0x40, 0xff]),
        // The quad has turned clockwise, away from its upper right corner.
        (188, 68, [0, 0, 0, 0xff]),
    ] {
        assert_eq!(pixels[4 * (256 * y + x)..][..4], color, "({x}, {y})");
    }
    Ok(())
}

fn each_frame_sees_its_own_region(rig: &Rig) -> Result<()> {
    assert_eq!(
        frames_in_flight::run(rig)?,
        [100.0, 98.75, 95.0, 88.75, 80.0, 68.75]
    );
    Ok(())
}

fn three_discounts_and_an_error_are_printed(rig: &Rig) -> Result<()> {
    assert_eq!(
        dynamic_offsets::run(rig)?,
        "35.55, 31.60, 27.65\nbind group \"discount\": dynamic offset 0 is 100, and must be a multiple of 256"
    );
    Ok(())
}

/// The example opens `soft` itself, since only that has the checker.
fn the_race_is_found_until_it_is_mended(_: &Rig) -> Result<()> {
    let (numbers, findings) = find_a_race::run(false)?;
    assert_eq!(numbers, [8, 7, 6, 5, 4, 3, 2, 1]);
    assert_eq!(findings.len(), 1);
    assert!(
        findings[0]
            .to_string()
            .starts_with("reverse.comp:7 and reverse.comp:11: data-race: `tile`")
    );
    assert_eq!(find_a_race::run(true)?, (numbers, Vec::new()));
    Ok(())
}
