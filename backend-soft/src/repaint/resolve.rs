//! Makes one texel of four samples.

use std::ops::Range;

use isogfx_api::Numeric;
use isogfx_api::backend::ResolveMode;
use isogfx_lanes::{Builder, Level, Op, Value};

use super::painter::{Painter, Picture};
use crate::texel::{Codec, Parts, texels_differ};

/// Resolves textures of one format in one way.
pub struct Resolver(Painter);

impl Resolver {
    pub(super) fn new(codec: Codec, mode: ResolveMode, level: Level) -> Self {
        Self(Painter::new(level, None, |b, cursor| {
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
            let samples = [0, 1, 2, 3].map(|sample| load(b, sample));
            let joined = |b: &mut Builder| joined(b, codec, (join, mode), &samples);
            if !matches!(codec.numeric(), Numeric::Unorm | Numeric::Srgb) {
                return joined(b);
            }
            // Away from edges the samples of a pixel are alike, and these numbers come back as they were.
            let differ = texels_differ(b, &samples);
            let joined = b.when(differ, joined);
            let words = (joined.into_iter().zip(&samples[0])).zip(codec.channel_masks(!0));
            let choose = |((joined, &first), used)| {
                let first = b.with(Op::And, first, used);
                b.select(differ, joined, first)
            };
            words.map(choose).collect()
        }))
    }

    /// Resolves some rows of a rectangle that is `width` texels wide. `from` shows the first sample.
    pub fn resolve(&self, from: Picture<'_>, to: Picture<'_>, width: u32, rows: Range<u32>) {
        let [start, pitch] = from.start_and_pitch();
        let settings = [start, pitch, pitch * from.layout.height];
        self.0.paint((from.words, &settings), to, width, rows);
    }
}

/// The words of the texel that four samples make.
fn joined(
    b: &mut Builder,
    codec: Codec,
    (join, mode): (Op, ResolveMode),
    samples: &[Parts; 4],
) -> Parts {
    let samples = samples.each_ref().map(|words| codec.decode(b, words));
    // The sum of four 32-bit floats could overflow, so each is scaled before it.
    let is_wide = codec.bytes() == 4 * codec.format().info().channels.len() as u32;
    let [before, after] = [is_wide, !is_wide].map(|now| now && mode == ResolveMode::Mean);
    let texel = [0, 1, 2, 3].map(|channel| {
        let [p, q, r, s] = samples.map(|sample| quarter_if(b, before, sample[channel]));
        let halves = [b.op(join, &[p, q]), b.op(join, &[r, s])];
        let joined = b.op(join, &halves);
        quarter_if(b, after, joined)
    });
    codec.encode(b, texel)
}

fn quarter_if(b: &mut Builder, wanted: bool, value: Value) -> Value {
    if wanted {
        b.with_float(Op::FMul, value, 0.25)
    } else {
        value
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
