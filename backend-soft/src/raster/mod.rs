//! The tiled rasterizer.
//!
//! Work flows one way, and each stage has its folder:
//!
//! 1. `pass` turns commands into `draw`s, and groups those into scenes so that memory stays bounded.
//! 2. In parallel by packet: `vertex` assembles primitives and shades their vertices, tessellation
//!    and geometry `stages` may follow, and `setup` clips the `primitive`s, puts them on the screen
//!    and bins them by tile.
//! 3. In parallel by `tile`: `scan` turns primitives into blocks of samples and tests their depth,
//!    and the `fragment` programs shade what can be seen and blend it into the targets.
//!
//! A chunk of a fragment program is four quads from any primitives. Where a draw is large enough to
//! pay for compiling again, large primitives go block by block and tiny ones pixel by pixel.
//!
//! A tile takes its primitives in the order of the draws, and no two threads share a pixel, so no
//! result depends on the threads. Rust code uses only operations that round exactly, so none
//! depends on the SIMD level.

mod draw;
mod fragment;
mod pass;
mod pipeline;
mod primitive;
mod scan;
mod setup;
mod stages;
#[cfg(test)]
mod tests;
mod tile;
mod vertex;

use isogfx_api::Result;
use isogfx_api::backend::{Command, Prefetcher, RenderPass};
use parking_lot::Mutex;

pub use pipeline::RenderPipeline;

use crate::bindings::Binder;
use crate::engine::Engine;
use crate::repaint::Repainter;
use pass::{PassState, SceneBuilder};
use setup::Packet;
use tile::Targets;

/// What a device keeps from one render pass to the next.
#[derive(Default)]
pub struct Rasterizer {
    packets: Vec<Mutex<Packet>>,
}

impl Rasterizer {
    /// Runs a render pass.
    pub fn run(
        &mut self,
        engine: &Engine,
        pass: &RenderPass,
        commands: &[Command],
        binder: Binder<'_>,
        repainter: &mut Repainter,
    ) -> Result<()> {
        let targets = Targets::new(pass, repainter);
        let mut prefetcher = Prefetcher::new(commands, binder.objects);
        let mut state = PassState::new(pass, &targets, binder, engine);
        let mut scenes = SceneBuilder::new(engine, targets, &mut self.packets);
        for (at, command) in commands.iter().enumerate() {
            prefetcher.reach(at);
            state.apply(command, &mut scenes)?;
        }
        scenes.finish()
    }
}
