//! From a tile's covered blocks to full chunks of quads: hidden samples go, and gaps are closed.

use bytemuck::{Pod, Zeroable};

use super::coverage::{BLOCK_WIDTH, BLOCKS, BLOCKS_ACROSS, Coverage, block_corner};
use super::primitive::{Primitive, TILE};

/// The quads in a chunk, and in a block.
pub const CHUNK_QUADS: usize = BLOCK_WIDTH / 2;
/// The samples of a block's first quad.
pub const FIRST_QUAD: Coverage = 0x0303_0303_0303_0303;

/// The samples of one block that one primitive is to be shaded for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Block {
    pub coverage: Coverage,
    /// Its position in its packet.
    pub primitive: u32,
    pub position: u8,
}

/// Four lanes of a fragment program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Quad {
    /// The word address of its primitive.
    pub primitive: u32,
    /// Its x and its y in the target, and the sample if it is shaded for only one.
    pub place: u32,
    /// As if it were the first quad of its block.
    pub coverage: Coverage,
}

impl Quad {
    pub const WORDS: u32 = (size_of::<Self>() / 4) as u32;
    /// The bits of x and of y in [`Quad::place`].
    pub const COORDINATE_BITS: u32 = 15;

    /// Its block's position in the tile, and the column in the block at which it starts.
    #[inline(always)]
    pub fn block(&self) -> (u8, usize) {
        let [x, y] =
            [self.place, self.place >> Self::COORDINATE_BITS].map(|at| (at % TILE) as usize);
        (
            (y / 2 * BLOCKS_ACROSS + x / BLOCK_WIDTH) as u8,
            x % BLOCK_WIDTH,
        )
    }
}

/// One bit for each sample of a tile.
pub struct SampleSet([Coverage; BLOCKS]);

impl Default for SampleSet {
    fn default() -> Self {
        Self([0; BLOCKS])
    }
}

impl SampleSet {
    /// Takes the samples of this set from `blocks`, the last of them first. If they are `opaque`,
    /// theirs join the set, and so hide those before them.
    pub fn hide(&mut self, blocks: &mut [Block], opaque: bool) {
        let joining = if opaque { Coverage::MAX } else { 0 };
        for block in blocks.iter_mut().rev() {
            let hidden = &mut self.0[usize::from(block.position)];
            block.coverage &= !*hidden;
            *hidden |= block.coverage & joining;
        }
    }
}

/// Packs blocks into chunks.
///
/// Blocks that share no sample may be shaded in any order. So they are taken in *layers*, each as
/// long as it has no overlap. In a layer, a block with all four quads keeps a chunk to itself, whose
/// texels are then neighbours in memory, and the quads of the other blocks are packed together.
#[derive(Default)]
pub struct Packer {
    /// Finished chunks from the start, and the layer's loose quads from the middle.
    quads: Vec<Quad>,
    layer: SampleSet,
}

impl Packer {
    /// The quads of `blocks`, in whole chunks. No two lanes of a chunk have the same sample.
    pub fn pack(&mut self, blocks: &[Block], origin: [i32; 2], per_sample: bool) -> &mut [Quad] {
        let middle = blocks.len() * CHUNK_QUADS * if per_sample { 4 } else { 1 };
        if self.quads.len() <= 2 * middle {
            self.quads.resize(2 * middle + 1, Quad::default());
        }
        let origin = origin[0] as u32 | (origin[1] as u32) << Quad::COORDINATE_BITS;
        let mut ends = [0, middle];
        let mut layer_start = 0;
        for (index, block) in blocks.iter().enumerate() {
            if self.layer.0[usize::from(block.position)] & block.coverage != 0 {
                ends = self.end_layer(&blocks[layer_start..index], ends, middle);
                layer_start = index;
            }
            self.layer.0[usize::from(block.position)] |= block.coverage;
            let [x, y] = block_corner(block.position);
            let place = origin + (x | y << Quad::COORDINATE_BITS);
            let first = Quad {
                primitive: block.primitive * Primitive::WORDS,
                place,
                coverage: block.coverage,
            };
            if per_sample {
                for sample in 0..4 {
                    let place = place | sample << (2 * Quad::COORDINATE_BITS);
                    let coverage = first.coverage & 0xffff << (16 * sample);
                    ends = self.push(
                        Quad {
                            place,
                            coverage,
                            ..first
                        },
                        ends,
                    );
                }
            } else {
                ends = self.push(first, ends);
            }
        }
        let [finished, _] = self.end_layer(&blocks[layer_start..], ends, middle);
        &mut self.quads[..finished]
    }

    /// Adds the quads of a block, given as its first quad with the coverage of them all. Which of
    /// them are empty cannot be predicted, so nothing here branches on it.
    #[inline(always)]
    fn push(&mut self, block: Quad, [finished, loose]: [usize; 2]) -> [usize; 2] {
        let coverage: [_; CHUNK_QUADS] =
            std::array::from_fn(|quad| block.coverage >> (2 * quad) & FIRST_QUAD);
        let whole = coverage
            .iter()
            .fold(true, |whole, &coverage| whole & (coverage != 0));
        let start = std::hint::select_unpredictable(whole, finished, loose);
        let room = &mut self.quads[start..start + CHUNK_QUADS];
        let mut count = 0;
        for (quad, coverage) in (0..).zip(coverage) {
            room[count] = Quad {
                place: block.place + 2 * quad,
                coverage,
                ..block
            };
            count += usize::from(coverage != 0);
        }
        let whole = usize::from(whole) * CHUNK_QUADS;
        [finished + whole, loose + count - whole]
    }

    fn end_layer(
        &mut self,
        layer: &[Block],
        [finished, loose]: [usize; 2],
        middle: usize,
    ) -> [usize; 2] {
        if layer.len() < BLOCKS / 8 {
            layer
                .iter()
                .for_each(|block| self.layer.0[usize::from(block.position)] = 0);
        } else {
            self.layer.0.fill(0);
        }
        self.quads.copy_within(middle..loose, finished);
        let end = finished + loose - middle;
        // The filling repeats a real quad, so that its lanes compute nothing wild.
        for filling in end..end.next_multiple_of(CHUNK_QUADS) {
            self.quads[filling] = Quad {
                coverage: 0,
                ..self.quads[end - 1]
            };
        }
        [end.next_multiple_of(CHUNK_QUADS), middle]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(primitive: u32, position: u8, coverage: Coverage) -> Block {
        Block {
            coverage,
            primitive,
            position,
        }
    }

    #[test]
    fn overlapping_quads_get_chunks_of_their_own_in_order() {
        let blocks = [
            block(0, 0, 0x0001),
            block(1, 0, 0x0006),
            block(2, 0, 0xffff),
        ];
        let mut packer = Packer::default();
        let quads = packer.pack(&blocks, [0, 0], false);
        let seen: Vec<_> = quads
            .iter()
            .map(|quad| (quad.primitive / Primitive::WORDS, quad.coverage))
            .collect();
        assert_eq!(seen[..4], [(0, 1), (1, 2), (1, 1), (1, 0)]);
        assert_eq!(seen[4..], [(2, 0x0303); 4]);
    }

    #[test]
    fn only_opaque_blocks_hide_earlier_ones() {
        let mut blocks = [block(0, 7, 0xff), block(1, 7, 0x0f), block(2, 7, 0x3c)];
        let mut hidden = SampleSet::default();
        hidden.hide(&mut blocks[2..], false);
        hidden.hide(&mut blocks[..2], true);
        assert_eq!(blocks.map(|block| block.coverage), [0xf0, 0x0f, 0x3c]);
    }
}
