//! What a fragment program knows of its lanes: their pixels, their coverage and their primitives.

use isogfx_lanes::{Builder, CHUNK_LANES, Memory, Op, Pattern, Sharing, Value};

use super::parameters::Parameter;
use crate::raster::primitive::Primitive;
use crate::raster::scan::{BLOCK_WIDTH, CHUNK_QUADS};

/// What the chunks of a fragment program are made of. All give the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// Four quads from anywhere in the tile, each of any primitive.
    Quads,
    /// One block. A batch has only one primitive, so what it takes from that is computed once, and
    /// no two of its chunks overlap.
    Blocks,
    /// Sixteen pixels from anywhere in the tile. Each computes what it needs of its quad's other pixels.
    Pixels,
}

impl Packing {
    /// How its lanes lie in a target whose texels have so many words.
    pub fn pattern(self, texel_words: u32) -> Pattern {
        match self {
            Self::Quads => Pattern::Pairs(texel_words as u16),
            Self::Blocks => Pattern::Rows(texel_words as u16),
            Self::Pixels => Pattern::Any,
        }
    }

    /// How many quads, blocks or pixels make a chunk.
    #[inline(always)]
    pub fn per_chunk(self) -> usize {
        match self {
            Self::Quads => CHUNK_QUADS,
            Self::Blocks => 1,
            Self::Pixels => CHUNK_LANES,
        }
    }
}

/// The memories through which a fragment program reads a tile.
#[derive(Clone, Copy, Debug)]
pub struct FragmentMemories {
    pub parameters: Memory,
    pub blocks: Memory,
    pub primitives: Memory,
    pub records: Memory,
}

/// The pixel and the coverage of each lane.
#[derive(Clone, Copy)]
pub struct FragmentLanes {
    pub memories: FragmentMemories,
    pub packing: Packing,
    pub samples: usize,
    /// From the corner of the tile.
    pub pixel: [Value; 2],
    /// The word address of the lane's primitive.
    primitive: Value,
    /// The sample that is shaded, where that is done for each.
    pub sample: Value,
    /// The halves of the block's coverage, and the lane's bit in them for the first sample.
    coverage: [Value; 2],
    bit: Value,
}

impl FragmentLanes {
    pub fn load(b: &mut Builder, packing: Packing, samples: usize) -> Self {
        let memories = FragmentMemories {
            parameters: b.memory(Sharing::Constant),
            blocks: b.memory(Sharing::Batch),
            primitives: b.memory(Sharing::Batch),
            records: b.memory(Sharing::Batch),
        };
        // Each quad, block or pixel is four words. These bits of a lane's number tell its pixel there.
        let pixel_bits = match packing {
            Packing::Quads => 0b1001,
            Packing::Blocks => 0b1111,
            Packing::Pixels => 0,
        };
        let first_lane = b.with(Op::And, Value::LANE, !(CHUNK_LANES as u32 - 1));
        let (words, primitive) = match packing {
            Packing::Quads => {
                let quad = b.with(Op::And, Value::LANE, 0b1111 & !pixel_bits);
                let word = b.with(Op::Shl, quad, 1);
                let address = b.or(first_lane, word);
                (b.load_quads(memories.blocks, address, 4), None)
            }
            Packing::Blocks => {
                let address = b.with(Op::ShrU, first_lane, 2);
                b.promise(memories.blocks, Pattern::Chunks);
                (
                    b.load_words(memories.blocks, address, 4),
                    Some(b.load_at(memories.blocks, 0)),
                )
            }
            Packing::Pixels => {
                let address = b.with(Op::Shl, Value::LANE, 2);
                b.promise(memories.blocks, Pattern::Rows(4));
                b.promise(memories.primitives, Pattern::Scattered);
                b.promise(memories.records, Pattern::Scattered);
                (b.load_words(memories.blocks, address, 4), None)
            }
        };
        let [x, y, sample] = [0, 1, 2].map(|byte| bit_field(b, words[1], 8 * byte, 8));
        let own = b.with(Op::And, Value::LANE, pixel_bits);
        let (across, down) = (
            b.with(Op::And, own, BLOCK_WIDTH as u32 - 1),
            b.with(Op::ShrU, own, BLOCK_WIDTH.ilog2()),
        );
        let pixel = match packing {
            Packing::Pixels => b.emulate_quads([x, y]),
            _ => [b.or(x, across), b.or(y, down)],
        };
        let bit = if packing == Packing::Blocks {
            own
        } else {
            let (column, row) = (
                b.with(Op::And, pixel[0], BLOCK_WIDTH as u32 - 1),
                b.with(Op::And, pixel[1], 1),
            );
            let before = b.with(Op::IMul, row, BLOCK_WIDTH as u32);
            b.or(before, column)
        };
        let primitive = b.with(Op::IMul, primitive.unwrap_or(words[0]), Primitive::WORDS);
        Self {
            memories,
            packing,
            samples,
            pixel,
            primitive,
            sample,
            coverage: [words[2], words[3]],
            bit,
        }
    }

    pub fn parameter(&self, b: &mut Builder, parameter: Parameter, index: u32) -> Value {
        b.load_at(self.memories.parameters, parameter as u32 + index)
    }

    /// The mask of the lanes that have this sample.
    pub fn covers(&self, b: &mut Builder, sample: usize) -> Value {
        self.any_of(b, self.coverage[sample / 2], 1 << (sample % 2 * 16))
    }

    /// The mask of the lanes that have any sample.
    pub fn covered(&self, b: &mut Builder) -> Value {
        if self.samples == 1 {
            return self.covers(b, 0);
        }
        let halves = b.or(self.coverage[0], self.coverage[1]);
        self.any_of(b, halves, 0x1_0001)
    }

    /// Whether `half` has any of `bits`, once they are moved to the lane's pixel of the block.
    fn any_of(&self, b: &mut Builder, half: Value, bits: u32) -> Value {
        let own = b.shr_u(half, self.bit);
        let set = b.with(Op::And, own, bits);
        b.ilt(Value::ZERO, set)
    }

    /// One bit for each sample that the lane has.
    pub fn sample_mask(&self, b: &mut Builder) -> Value {
        (0..self.samples).fold(Value::ZERO, |mask, sample| {
            let covered = self.covers(b, sample);
            let bit = b.with(Op::And, covered, 1 << sample);
            b.or(mask, bit)
        })
    }

    /// Four words at an address that depends only on the primitive.
    fn load_four(
        &self,
        b: &mut Builder,
        memory: Memory,
        address: Value,
        offset: u32,
    ) -> [Value; 4] {
        let address = b.with(Op::IAdd, address, offset);
        let words = match self.packing {
            Packing::Pixels => b.load_words(memory, address, 4),
            _ => b.load_quads(memory, address, 4),
        };
        std::array::from_fn(|word| words[word])
    }

    pub fn primitive_words(&self, b: &mut Builder, first: u32) -> [Value; 4] {
        self.load_four(b, self.memories.primitives, self.primitive, first)
    }

    /// A word of the record of one of the primitive's vertices.
    pub fn vertex_word(&self, b: &mut Builder, vertex: usize, word: u32) -> Value {
        let record = self.primitive_words(b, 0)[vertex];
        self.load_four(b, self.memories.records, record, word & !3)[word as usize % 4]
    }

    /// How far a point of the lane's pixel is from `from`, in pixels along an axis. What is the
    /// same for a whole primitive is summed first.
    pub fn distance(&self, b: &mut Builder, axis: usize, in_pixel: Value, from: Value) -> Value {
        let origin = self.parameter(b, Parameter::Origin, axis as u32);
        let (origin, in_tile) = (b.itof(origin), b.itof(self.pixel[axis]));
        // Only the last sum may round, or the result would depend on where the tile starts.
        let to_origin = b.fsub(origin, from);
        if b.constant(in_pixel) == Some(0.5f32.to_bits()) {
            let to_first = b.fadd(to_origin, in_pixel);
            return b.fadd(in_tile, to_first);
        }
        let to_pixel = b.fadd(in_tile, to_origin);
        b.fadd(to_pixel, in_pixel)
    }
}

fn bit_field(b: &mut Builder, word: Value, shift: u32, bits: u32) -> Value {
    let shifted = b.with(Op::ShrU, word, shift);
    b.with(Op::And, shifted, (1 << bits) - 1)
}
