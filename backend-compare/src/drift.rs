//! Where the two sides have drifted apart in the targets that each keeps for itself.
//!
//! The GPU cannot be given `soft`'s depths and samples. So a pixel that differed after one pass may
//! differ after any later one that loads the same target, and no rerun of that pass would explain it.

use std::collections::BTreeSet;

use isogfx_api::backend::{Handle, RenderPass};

use super::objects::{Details, Drift, Pair};

/// The pixels in which a pass starts from different depths or samples on the two sides.
pub fn inherited_by(pass: &RenderPass) -> BTreeSet<usize> {
    let mut pixels = BTreeSet::new();
    for (drift, key, _) in own_targets(pass).filter(|(.., is_cleared)| !is_cleared) {
        pixels.extend(drift.lock().get(&key).into_iter().flatten());
    }
    pixels
}

/// Notes all the pixels in which a pass may have left different depths or samples.
pub fn leave(pass: &RenderPass, pixels: &BTreeSet<usize>) {
    for (drift, key, _) in own_targets(pass) {
        drift.lock().insert(key, pixels.clone());
    }
}

/// Each target that the sides keep for themselves, and whether the pass clears it.
fn own_targets(pass: &RenderPass) -> impl Iterator<Item = (&Drift, (u32, u32), bool)> {
    let colors = pass.colors.iter().flatten().filter(|_| pass.samples > 1);
    let colors = colors.map(|color| (&color.view, color.clear.is_some()));
    let depth = (pass.depth_stencil.iter()).map(|depth| (&depth.view, depth.clear_depth.is_some()));
    colors
        .chain(depth)
        .filter_map(|(view, is_cleared): (&Handle, _)| {
            let Details::View(texture, part) = Pair::details(view) else {
                return None;
            };
            let Details::Texture(_, _, drift) = Pair::details(texture) else {
                return None;
            };
            Some((drift, (part.levels.start, part.layers.start), is_cleared))
        })
}
