//! Makes one texel of four samples.

use std::ops::Range;

use isogfx_api::Numeric;
use isogfx_api::backend::ResolveMode;

use super::painter::{Painter, Window};
use crate::lane::{Builder, Level, Op, Value};
use crate::texel::Codec;

/// Resolves textures of one format in one way.
pub struct Resolver(Painter);

impl Resolver {
    pub(super) fn new(codec: Codec, mode: ResolveMode, level: Level) -> Self {
        Self(Painter::new(level, |b, cursor| {
            let [start, pitch, picture_words] = [0, 1, 2].map(|at| b.load_at(cursor.settings, at));
            let first = cursor.address(b, [start, pitch], codec.words());
            let load = |b: &mut Builder, sample: u32| {
                let skipped = b.with(Op::IMul, picture_words, sample);
                let address = b.iadd(first, skipped);
                b.load_words(cursor.source, address, codec.words() as usize)
            };
            let Some(join) = joining(codec.numeric(), mode) else {
                return load(b, 0);
            };
            let samples = [0, 1, 2, 3].map(|sample| {
                let words = load(b, sample);
                codec.decode(b, &words)
            });
            let texel = [0, 1, 2, 3].map(|channel| {
                let [p, q, r, s]: [Value; 4] = samples.map(|sample| match mode {
                    // Quarters first: the sum cannot overflow, and four equal samples give their value.
                    ResolveMode::Mean => b.with_float(Op::FMul, sample[channel], 0.25),
                    _ => sample[channel],
                });
                let halves = [b.op(join, &[p, q]), b.op(join, &[r, s])];
                b.op(join, &halves)
            });
            codec.encode(b, texel)
        }))
    }

    /// Resolves some rows of a rectangle that is `width` texels wide. `from` shows the first sample.
    pub fn resolve(&self, from: Window<'_>, to: Window<'_>, width: u32, rows: Range<u32>) {
        let [start, pitch] = from.start_and_pitch();
        let settings = [start, pitch, pitch * from.layout.height];
        self.0.paint((from.words, &settings), to, width, rows);
    }
}

/// The operation that joins two samples, unless only the first counts.
fn joining(numeric: Numeric, mode: ResolveMode) -> Option<Op> {
    use Numeric::{Sint, Uint};
    Some(match (mode, numeric) {
        (ResolveMode::First, _) | (ResolveMode::Mean, Uint | Sint) => return None,
        (ResolveMode::Mean, _) => Op::FAdd,
        (ResolveMode::Min, Uint) => Op::UMin,
        (ResolveMode::Min, Sint) => Op::IMin,
        (ResolveMode::Min, _) => Op::FMin,
        (ResolveMode::Max, Uint) => Op::UMax,
        (ResolveMode::Max, Sint) => Op::IMax,
        (ResolveMode::Max, _) => Op::FMax,
    })
}
