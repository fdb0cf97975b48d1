//! Scan conversion and the depth and stencil tests: primitives become blocks of samples to shade.

mod coverage;
mod depth;
mod quads;

pub use coverage::{BLOCK_WIDTH, BLOCKS, BLOCKS_ACROSS, Block, Coverage, Strips, stamp_blocks};
pub use depth::{BlockDepths, BlockWords, DepthTile, Tests, TileCentres};
pub use quads::{CHUNK_QUADS, FIRST_QUAD, Packer, SampleSet, is_whole, live_pixels, live_quads};
