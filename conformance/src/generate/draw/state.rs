//! The fixed-function state of one draw.

use isogfx_api::{FormatCapabilities as Can, Numeric};

use super::{Layers, Targets};
use crate::generate::{gene::Dice, sampling::COMPARE_OPS};

const STENCIL_OPS: &str = "keep zero replace invert increment_and_clamp decrement_and_clamp \
    increment_and_wrap decrement_and_wrap";

const BLEND_FACTORS: &str = "zero one src_color one_minus_src_color dst_color one_minus_dst_color \
    src_alpha one_minus_src_alpha dst_alpha one_minus_dst_alpha constant_color one_minus_constant_color";

/// One setting for each part. With none, a draw just replaces the colour.
pub(super) fn settings(dice: &mut Dice<'_>, targets: Targets, layers: Layers) -> String {
    let parts = std::iter::from_fn(|| dice.next_part());
    parts
        .map(|mut part| format!("  {}\n", setting(&mut part, targets, layers)))
        .collect()
}

fn setting(dice: &mut Dice<'_>, targets: Targets, layers: Layers) -> String {
    let (side, format) = (targets.side, targets.colour.info());
    let has = |aspect: &str| {
        targets
            .depth_stencil
            .is_some_and(|format| format.contains(aspect))
    };
    // Vulkan lets a driver draw into signed normalized formats without blending them.
    let blends = targets.colour.supports(Can::BLEND) && format.numeric != Numeric::Snorm;
    let is_coarse = format.numeric == Numeric::Srgb
        || format.channels.iter().any(|channel| channel.bits % 8 != 0);
    match dice.range(0..=11) {
        0..=2 if has("S8") => stencil(dice),
        0..=4 if has("D") => format!(
            "DEPTH\n    TEST on\n    WRITE {}\n    COMPARE_OP {}\n  END",
            dice.word("on on off"),
            dice.word(COMPARE_OPS)
        ),
        0..=7 if blends => blend(dice, is_coarse || layers != Layers::One),
        8 => format!("COLOR_MASK {}", dice.word("R GB RGB A RA")),
        9 => {
            let [x, y, width, height] = [(); 4].map(|()| dice.range(1..=side / 2));
            format!("SCISSOR {x} {y} SIZE {} {height}", width.max(side / 2))
        }
        10 if layers != Layers::Crowd => {
            format!("VIEWPORT 0.0 0.0 SIZE {side}.0 {side}.0 MIN_DEPTH 0.25 MAX_DEPTH 0.75")
        }
        _ => format!(
            "CULL {}\n  FRONT_FACE {}",
            dice.word("none front back"),
            dice.word("clockwise counter_clockwise")
        ),
    }
}

fn stencil(dice: &mut Dice<'_>) -> String {
    // The two faces share their masks and their reference.
    let [read, write] = [(); 2].map(|()| dice.word("255 255 1 14"));
    let reference = dice.word("0 1 2 255");
    let faces = ["front", "back"].map(|face| {
        let [fail, depth_fail, pass] = [(); 3].map(|()| dice.word(STENCIL_OPS));
        format!(
            "STENCIL {face}\n    TEST on\n    COMPARE_OP {}\n    FAIL_OP {fail}\n    DEPTH_FAIL_OP {depth_fail}\n    \
             PASS_OP {pass}\n    COMPARE_MASK {read}\n    WRITE_MASK {write}\n    REFERENCE {reference}\n  END",
            dice.word(COMPARE_OPS)
        )
    });
    faces.join("\n  ")
}

/// With `is_damped`, each layer at least halves the error of those below it. Roundings would
/// otherwise pile up past any tolerance, where a draw has several layers or the format's steps large.
fn blend(dice: &mut Dice<'_>, is_damped: bool) -> String {
    let [red, green, blue, alpha] =
        [(); 4].map(|()| dice.fraction(0..=if is_damped { 2 } else { 4 }, 4));
    let components = ["COLOR", "ALPHA"].map(|component| {
        let op = dice.word(if is_damped { "add add min max" } else { "add add add subtract reverse_subtract min max" });
        let (source, target) = match op {
            "min" | "max" => ("one", "one"),
            _ if is_damped => ("one_minus_constant_color", "constant_color"),
_ if dice.one_in(12) => ("src_alpha_saturate", dice.word(BLEND_FACTORS)),
            _ => (dice.word(BLEND_FACTORS), dice.word(BLEND_FACTORS)),
        };
        format!("    {component}_OP {op}\n    SRC_{component}_FACTOR {source}\n    DST_{component}_FACTOR {target}\n")
    });
    format!(
        "BLEND\n{}    CONSTANT {red:?} {green:?} {blue:?} {alpha:?}\n  END",
        components.concat()
    )
}
