//! The program that resolves four samples into one texel.

use isogfx_api::Format;

use crate::lane::{
    Builder, CHUNK_LANES, Host, Level, MAX_CHUNKS, Machine, Memories, Memory, Op, Program, Sharing,
    Value, Words,
};
use crate::raster::primitive::{Rect, TILE};
use crate::texel::Codec;

/// Rows of a tile in one batch.
const BATCH_ROWS: usize = MAX_CHUNKS * CHUNK_LANES / TILE as usize / 4;

/// Resolves targets of one format.
#[derive(Debug)]
pub struct Resolver {
    program: Program,
    /// The batch's first texel and its width, then the pitches of rows and of samples.
    parameters: Memory,
    samples: Memory,
    resolved: Memory,
}

impl Resolver {
    pub fn new(format: Format, level: Level) -> Self {
        let (mut b, codec) = (Builder::new(), Codec::of(format));
        let parameters = b.memory(Sharing::Batch);
        let (samples, resolved) = (b.memory(Sharing::Constant), b.memory(Sharing::PerLane));
        let [first, width, row_pitch, sample_pitch] =
            [0, 1, 2, 3].map(|at| b.load_at(parameters, at));
        let (x, y) = (
            b.with(Op::And, Value::LANE, TILE - 1),
            b.with(Op::ShrU, Value::LANE, TILE.ilog2()),
        );
        let (row, column) = (b.imul(y, row_pitch), b.iadd(first, x));
        let texel = b.iadd(row, column);
        let inside = b.ilt(x, width);
        b.when(inside, |b| {
            let texels = [0, 1, 2, 3].map(|sample| {
                let plane = b.with(Op::IMul, sample_pitch, sample);
                let texel = b.iadd(texel, plane);
                let address = b.with(Op::IMul, texel, codec.words());
                let words = b.load_words(samples, address, codec.words() as usize);
                codec.decode(b, &words)
            });
            let mean = [0, 1, 2, 3].map(|channel| {
                // Quarters first: the sum cannot overflow, and four equal samples give their value.
                let [p, q, r, s] = texels.map(|texel| b.with_float(Op::FMul, texel[channel], 0.25));
                let (left, right) = (b.fadd(p, q), b.fadd(r, s));
                b.fadd(left, right)
            });
            let (address, words) = (
                b.with(Op::IMul, texel, codec.words()),
                codec.encode(b, mean),
            );
            b.store(resolved, address, &words);
        });
        Self {
            program: b.finish(level),
            parameters,
            samples,
            resolved,
        }
    }

    /// Resolves one tile of targets that are `size` texels large.
    pub fn resolve(
        &self,
        machine: &mut Machine,
        [from, to]: [Words<'_>; 2],
        size: [u32; 2],
        tile: Rect,
    ) {
        const ROW_CHUNKS: usize = TILE as usize / CHUNK_LANES;
        let mut memories = Memories::default();
        memories.bind(self.samples, from);
        memories.bind(self.resolved, to);
        let mut session = machine.start(&self.program, &memories, BATCH_ROWS * ROW_CHUNKS);
        for top in (tile.top..tile.bottom).step_by(BATCH_ROWS) {
            let first = top as u32 * size[0] + tile.left as u32;
            let parameters = [first, tile.width() as u32, size[0], size[0] * size[1]];
            let chunks = ((tile.bottom - top) as usize).min(BATCH_ROWS) * ROW_CHUNKS;
            let mut host = Host::new(std::time::Duration::MAX);
            let ran = session.run(
                chunks,
                &[(self.parameters, parameters[..].into())],
                &mut host,
            );
            debug_assert!(ran.is_ok(), "the program has no loops");
        }
    }
}
