//! A lane program that gives each texel of a rectangle a value.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

use isogfx_lanes::{
    Builder, CHUNK_LANES, Host, Level, MAX_CHUNKS, Memories, Memory, Op, Program, Sharing, Value,
};

use crate::parallel::with_machine;
use crate::texel::{Codec, Parts};
use crate::texture::LevelLayout;

/// Texels in each row of a batch.
const BATCH_WIDTH: u32 = 64;
const ROW_CHUNKS: usize = BATCH_WIDTH as usize / CHUNK_LANES;
const BATCH_ROWS: u32 = (MAX_CHUNKS / ROW_CHUNKS / 4) as u32;

/// One picture of a level, from some texel on.
#[derive(Clone, Copy)]
pub struct Picture<'a> {
    /// All the words of the texture.
    pub words: &'a [AtomicU32],
    pub layout: LevelLayout,
    /// The column, the row and the picture.
    pub origin: [u32; 3],
}

impl Picture<'_> {
    /// The address of its first texel, and from there to that of the next row. They count bytes if its texels
    /// are packed, and else words.
    pub(super) fn start_and_pitch(&self) -> [u32; 2] {
        let ([x, y, picture], layout) = (self.origin, &self.layout);
        let unit = if layout.is_packed() { 1 } else { 4 };
        [
            (layout.byte(x, y, picture) / unit) as u32,
            layout.width * layout.texel_bytes / unit as u32,
        ]
    }
}

/// What the program of a [`Painter`] knows.
pub(super) struct Cursor {
    /// The words that are read.
    pub source: Memory,
    /// The painter's own numbers.
    pub settings: Memory,
    /// From the corner of the rectangle to that of the batch, and from there to the lane's texel.
    steps: [[Value; 2]; 2],
}

impl Cursor {
    /// The lane's column, or row, in the rectangle.
    pub fn position(&self, b: &mut Builder, axis: usize) -> Value {
        b.iadd(self.steps[0][axis], self.steps[1][axis])
    }

    /// The address of the lane's texel in a picture with this [`Picture::start_and_pitch`].
    pub fn address(&self, b: &mut Builder, [start, pitch]: [Value; 2], texel_step: u32) -> Value {
        self.steps.iter().fold(start, |address, &[x, y]| {
            let (above, before) = (b.imul(y, pitch), b.with(Op::IMul, x, texel_step));
            let skipped = b.iadd(above, before);
            b.iadd(address, skipped)
        })
    }
}

/// A compiled way to paint.
pub(super) struct Painter {
    program: Program,
    /// The batch's corner, the rectangle's width, and the target's [`Picture::start_and_pitch`].
    batch: Memory,
    source: Memory,
    settings: Memory,
    target: Memory,
}

impl Painter {
    /// `texel` builds the words of the lane's texel, and must not loop. `packed` is the codec of a target whose
    /// texels share words.
    pub fn new(
        level: Level,
        packed: Option<Codec>,
        texel: impl FnOnce(&mut Builder, &Cursor) -> Parts,
    ) -> Self {
        let mut b = Builder::new();
        let [batch, source, settings, target] = [
            Sharing::Batch,
            Sharing::Constant,
            Sharing::Constant,
            Sharing::PerLane,
        ]
        .map(|sharing| b.memory(sharing));
        let [left, top, width, start, pitch] = [0, 1, 2, 3, 4].map(|at| b.load_at(batch, at));
        let x = b.with(Op::And, Value::LANE, BATCH_WIDTH - 1);
        let y = b.with(Op::ShrU, Value::LANE, BATCH_WIDTH.ilog2());
        let cursor = Cursor {
            source,
            settings,
            steps: [[left, top], [x, y]],
        };
        let columns = b.isub(width, left);
        let inside = b.ilt(x, columns);
        b.when(inside, |b| {
            let words = texel(b, &cursor);
            let texel_step = packed.map_or(words.len() as u32, Codec::bytes);
            let address = cursor.address(b, [start, pitch], texel_step);
            match packed {
                Some(codec) => codec.store_packed(b, target, address, &words),
                None => b.store(target, address, &words),
            }
        });
        Self {
            program: b.finish(level),
            batch,
            source,
            settings,
            target,
        }
    }

    /// Paints some rows of a rectangle that is `width` texels wide.
    pub fn paint(
        &self,
        (source, settings): (&[AtomicU32], &[u32]),
        target: Picture<'_>,
        width: u32,
        rows: std::ops::Range<u32>,
    ) {
        let mut memories = Memories::default();
        memories.bind(self.source, source);
        memories.bind(self.settings, settings);
        memories.bind(self.target, target.words);
        let [start, pitch] = target.start_and_pitch();
        with_machine(|machine| {
            let chunks = |top: u32| (rows.end - top).min(BATCH_ROWS) as usize * ROW_CHUNKS;
            let mut session = machine.start(&self.program, &memories, chunks(rows.start));
            for top in rows.clone().step_by(BATCH_ROWS as usize) {
                for left in (0..width).step_by(BATCH_WIDTH as usize) {
                    let batch = [left, top, width, start, pitch];
                    let mut host = Host::new(Duration::MAX);
                    let ran =
                        session.run(chunks(top), &[(self.batch, batch[..].into())], &mut host);
                    debug_assert!(ran.is_ok(), "the program has no loops");
                }
            }
        });
    }
}
