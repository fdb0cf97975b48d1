//! The tiled rasterizer.
//!
//! Work flows one way, and each step has its file:
//!
//! 1. `draw` turns commands into draws, and `wave` groups those so that memory stays bounded.
//! 2. In parallel by packet: `assemble` finds vertices and primitives, a `program` shades the
//!    vertices, `clip`, `setup` and `triangles` put the primitives on the screen, and `bins` sorts
//!    them by tile. Tessellation and geometry `stages` come between the vertices and clipping.
//! 3. In parallel by `tile`, which threads take in `shares`: `coverage` scans primitives into blocks,
//!    `depth` tests them, `quads` drops what is hidden and packs the rest, and `shade` runs the
//!    fragment `program`, which blends into the `target`s.
//!
//! A chunk of a fragment program is four quads from any primitives. Where a draw is large enough to
//! pay for compiling again, large primitives go block by block and tiny ones pixel by pixel.
//!
//! A tile takes its primitives in the order of the draws, and no two threads share a pixel, so no
//! result depends on the threads. Rust code uses only operations that round exactly, so none
//! depends on the SIMD level.

mod assemble;
mod bins;
mod clip;
mod coverage;
mod depth;
mod draw;
mod pipeline;
mod primitive;
mod program;
mod quads;
mod setup;
mod shade;
mod shares;
mod stages;
mod target;
#[cfg(test)]
mod tests;
mod tile;
mod triangles;
mod vertex_layout;
mod wave;

use isogfx_api::backend::{Command, Prefetcher, RenderPass};
use isogfx_api::{Format, Result};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub use pipeline::Pipeline;

use crate::engine::Engine;
use crate::execute::Binder;
use draw::PassState;
use program::Resolver;
use setup::Packet;
use target::Targets;
use wave::Wave;

/// What a device keeps from one render pass to the next.
#[derive(Default)]
pub struct Rasterizer {
    packets: Vec<Mutex<Packet>>,
    resolvers: FxHashMap<Format, Resolver>,
}

impl Rasterizer {
    /// Runs a render pass.
    pub fn run(
        &mut self,
        engine: &Engine,
        pass: &RenderPass,
        commands: &[Command],
        binder: Binder<'_>,
    ) -> Result<()> {
        let targets = Targets::new(pass, &mut self.resolvers, engine.level);
        let mut wave = Wave::new(engine, targets, &mut self.packets);
        let mut prefetcher = Prefetcher::new(commands, binder.objects);
        let mut state = PassState::new(pass, binder, engine);
        for (at, command) in commands.iter().enumerate() {
            prefetcher.reach(at);
            if let Some(draw) = state.apply(command)? {
                wave.add(draw)?;
            }
        }
        wave.finish()
    }
}
