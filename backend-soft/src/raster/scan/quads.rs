//! From a tile's covered blocks to full chunks of lanes: hidden samples go, and gaps are closed.

use isogfx_lanes::CHUNK_LANES;

use super::coverage::{BLOCK_WIDTH, BLOCKS, Block, Coverage};

/// The quads in a chunk, and in a block.
pub const CHUNK_QUADS: usize = BLOCK_WIDTH / 2;
/// The samples of a block's first quad.
pub const FIRST_QUAD: Coverage = 0x0303_0303_0303_0303;

/// Four lanes of a fragment program: a copy of their block, with the `x` of their own corner.
pub type Quad = Block;

/// One bit for each sample of a tile.
pub struct SampleSet([Coverage; BLOCKS]);

impl Default for SampleSet {
    fn default() -> Self {
        Self([0; BLOCKS])
    }
}

impl SampleSet {
    /// Takes the samples of this set from `blocks`, the last of them first. If they are `opaque`,
    /// theirs join the set, and so hide those before them. The blocks that have any left move to
    /// the end, and the result is the position of the first.
    pub fn hide(&mut self, blocks: &mut [Block], opaque: bool) -> usize {
        let joining = if opaque { Coverage::MAX } else { 0 };
        let mut first = blocks.len();
        for index in (0..blocks.len()).rev() {
            let block = blocks[index];
            let hidden = &mut self.0[usize::from(block.place.position)];
            let coverage = block.coverage & !*hidden;
            *hidden |= coverage & joining;
            blocks[first - 1] = Block { coverage, ..block };
            first -= usize::from(coverage != 0);
        }
        first
    }
}

/// One bit for each pixel of a block that has any sample.
#[inline(always)]
pub fn live_pixels(coverage: Coverage) -> u16 {
    let halves = coverage | coverage >> 32;
    (halves | halves >> 16) as u16
}

/// One bit for each quad of a block that has any sample, two bits apart.
#[inline(always)]
pub fn live_quads(coverage: Coverage) -> u8 {
    let pixels = live_pixels(coverage);
    let columns = (pixels | pixels >> 8) as u8;
    (columns | columns >> 1) & ALL_QUADS
}

const ALL_QUADS: u8 = 0x55;

/// Whether each of its quads has a sample, so that it fills a chunk as it is.
#[inline(always)]
pub fn is_whole(block: &Block) -> bool {
    live_quads(block.coverage) == ALL_QUADS
}

/// For each result of [`live_quads`], how many there are and the column at which each starts.
static COLUMNS: [(u8, [u8; CHUNK_QUADS]); ALL_QUADS as usize + 1] = {
    let mut table = [(0, [0; CHUNK_QUADS]); _];
    let mut cell = 0;
    while cell < table.len() * CHUNK_QUADS {
        let (live, column) = (cell / CHUNK_QUADS, cell % CHUNK_QUADS * 2);
        let (count, columns) = &mut table[live];
        columns[*count as usize] = column as u8;
        *count += (live >> column & 1) as u8;
        cell += 1;
    }
    table
};

/// Packs blocks into chunks of quads or of pixels.
///
/// Blocks that share no sample may be shaded in any order. So they are taken in *groups*, each as
/// long as it has no overlap. In a group, a whole block keeps a chunk to itself, whose texels are
/// then neighbours in memory, and the quads of the other blocks are packed together.
#[derive(Default)]
pub struct Packer {
    /// Finished chunks from the start, and the group's loose quads from the middle.
    packed: Vec<Block>,
    group: SampleSet,
}

impl Packer {
    /// The quads of `blocks`, in whole chunks. No two lanes of a chunk have the same sample, which
    /// takes no care if the blocks are known to be `disjoint`.
    pub fn pack(&mut self, mut blocks: &[Block], disjoint: bool, per_sample: bool) -> &mut [Quad] {
        let middle = blocks.len() * CHUNK_QUADS * if per_sample { 4 } else { 1 };
        if self.packed.len() < 2 * middle {
            self.packed.resize(2 * middle, Quad::default());
        }
        let mut finished = 0;
        while !blocks.is_empty() {
            let group = self.take_group(&mut blocks, disjoint);
            let (quads, mut ends) = (&mut self.packed[..], [finished, middle]);
            if per_sample {
                for (mut block, sample) in group
                    .iter()
                    .flat_map(|&block| (0..4).map(move |sample| (block, sample)))
                {
                    block.place.sample = sample;
                    block.coverage &= 0xffff << (16 * sample);
                    ends = push(quads, block, ends);
                }
            } else {
                ends = group
                    .iter()
                    .fold(ends, |ends, &block| push(quads, block, ends));
            }
            quads.copy_within(middle..ends[1], ends[0]);
            finished = fill_up(quads, ends[0] + ends[1] - middle, CHUNK_QUADS);
        }
        &mut self.packed[..finished]
    }

    /// The pixels of `blocks`, as [`Packer::pack`] gives their quads.
    #[inline(always)]
    pub fn pack_pixels(&mut self, mut blocks: &[Block], disjoint: bool) -> &mut [Block] {
        /// So many pixels are written whether or not they exist, which saves most blocks a branch.
        const AT_ONCE: usize = 4;
        let mut end = 0;
        while !blocks.is_empty() {
            for block in self.take_group(&mut blocks, disjoint) {
                if self.packed.len() < end + 2 * CHUNK_LANES {
                    self.packed
                        .resize(2 * (end + CHUNK_LANES), Block::default());
                }
                let mut live = live_pixels(block.coverage);
                let room = &mut self.packed[end..][..CHUNK_LANES];
                end += live.count_ones() as usize;
                for room in room.as_chunks_mut::<AT_ONCE>().0 {
                    for pixel in room {
                        let place = block.place.of_pixel(live.trailing_zeros());
                        *pixel = Block { place, ..*block };
                        live &= live.wrapping_sub(1);
                    }
                    if live == 0 {
                        break;
                    }
                }
            }
            end = fill_up(&mut self.packed, end, CHUNK_LANES);
        }
        &mut self.packed[..end]
    }

    /// Takes as many blocks from the start as share no sample.
    fn take_group<'a>(&mut self, blocks: &mut &'a [Block], disjoint: bool) -> &'a [Block] {
        if disjoint {
            return std::mem::take(blocks);
        }
        let overlaps = |block: &Block| {
            let taken = &mut self.group.0[usize::from(block.place.position)];
            std::mem::replace(taken, *taken | block.coverage) & block.coverage != 0
        };
        let length = blocks.iter().position(overlaps).unwrap_or(blocks.len());
        let group;
        (group, *blocks) = blocks.split_at(length);
        group
            .iter()
            .for_each(|block| self.group.0[usize::from(block.place.position)] = 0);
        group
    }
}

/// Fills the last chunk of the quads or pixels before `end`, and gives its own end. The filling repeats a
/// real one, so that its lanes compute nothing wild.
#[inline(always)]
fn fill_up(packed: &mut [Block], end: usize, per_chunk: usize) -> usize {
    let filled = end.next_multiple_of(per_chunk);
    for filling in end..filled {
        packed[filling] = Block {
            coverage: 0,
            ..packed[end - 1]
        };
    }
    filled
}

/// Adds the quads of a block at the end of the finished ones or of the loose ones, and gives the new
/// ends. Which quads are empty cannot be predicted, so nothing here branches on it.
#[inline(always)]
fn push(quads: &mut [Quad], block: Block, [finished, loose]: [usize; 2]) -> [usize; 2] {
    let live = live_quads(block.coverage);
    let (count, columns) = &COLUMNS[usize::from(live)];
    let start = std::hint::select_unpredictable(live == ALL_QUADS, finished, loose);
    for (quad, &column) in quads[start..start + CHUNK_QUADS].iter_mut().zip(columns) {
        let place = block.place.of_pixel(column.into());
        *quad = Quad { place, ..block };
    }
    let count = usize::from(*count);
    [
        finished + count / CHUNK_QUADS * CHUNK_QUADS,
        loose + count % CHUNK_QUADS,
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::raster::scan::coverage::BlockPlace;

    fn block(primitive: u32, position: u8, coverage: Coverage) -> Block {
        Block {
            primitive,
            place: BlockPlace::of(position),
            coverage,
        }
    }

    #[test]
    fn overlapping_quads_get_chunks_of_their_own_in_order() {
        let blocks = [
            block(0, 0, 0x0001),
            block(1, 0, 0x0042),
            block(2, 0, 0xffff),
        ];
        let mut packer = Packer::default();
        let quads = packer.pack(&blocks, false, false).iter();
        let seen: Vec<_> = quads
            .map(|quad| (quad.primitive, quad.place.x, quad.coverage != 0))
            .collect();
        assert_eq!(
            seen[..4],
            [(0, 0, true), (1, 0, true), (1, 6, true), (1, 6, false)]
        );
        assert_eq!(seen[4..], [0, 2, 4, 6].map(|x| (2, x, true)));
    }

    #[test]
    fn only_opaque_blocks_hide_earlier_ones() {
        let mut blocks = [
            block(0, 7, 0xff),
            block(1, 7, 0x03),
            block(2, 7, 0x0f),
            block(3, 7, 0x3c),
        ];
        let mut hidden = SampleSet::default();
        assert_eq!(hidden.hide(&mut blocks[3..], false), 0);
        assert_eq!(hidden.hide(&mut blocks[..3], true), 1);
        assert_eq!(
            blocks[1..],
            [block(0, 7, 0xf0), block(2, 7, 0x0f), block(3, 7, 0x3c)]
        );
    }
}
