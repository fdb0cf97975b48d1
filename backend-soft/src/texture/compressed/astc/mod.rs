//! 2D ASTC blocks of low dynamic range, as the Khronos Data Format Specification defines them.
//!
//! A block has up to four partitions, each with two `endpoints`, and a grid of weights that is stretched over
//! its texels. Both are stored as a `sequence`: the endpoints from the front, and the weights from the back.

mod endpoints;
mod sequence;

use endpoints::{endpoints, value_count};
use sequence::{Range, field};

/// What a block or a partition that breaks the rules is decoded to, in 16 bits.
const MAGENTA: [u32; 4] = [0xffff, 0, 0xffff, 0xffff];
const MOST_WEIGHTS: usize = 64;
const MOST_ENDPOINT_VALUES: u32 = 18;

/// Calls `put` with the column, the row and the bits of each texel: four bytes if sRGB, else four halves.
pub fn decode(block: &[u8; 16], size: [u32; 2], is_srgb: bool, mut put: impl FnMut(u32, u32, u64)) {
    let bits = u128::from_le_bytes(*block);
    let block = Block::read(bits, size, is_srgb);
    let plain = constant_color(bits).unwrap_or(MAGENTA);
    for (x, y) in (0..size[1]).flat_map(|y| (0..size[0]).map(move |x| (x, y))) {
        let color = block.as_ref().map_or(plain, |block| block.texel([x, y]));
        let join = |texel: u64, &channel: &u32| match is_srgb {
            true => texel << 8 | u64::from(channel >> 8),
            false => texel << 16 | u64::from(half(channel)),
        };
        put(x, y, color.iter().rev().fold(0, join));
    }
}

/// The half for a channel of 16 bits. It counts 65536ths and is cut short, but all ones are 1.
fn half(channel: u32) -> u32 {
    match channel {
        0xffff => 0x3c00,
        0..4 => channel << 8,
        _ => ((channel as f32).to_bits() >> 13) - ((127 + 16 - 15) << 10),
    }
}

/// The colour of a valid block that has only one.
fn constant_color(bits: u128) -> Option<[u32; 4]> {
    let [left, right, top, bottom] = [12, 25, 38, 51].map(|lowest| field(bits, lowest, 13));
    let has_extent = left & right & top & bottom != 0x1fff;
    let is_valid = field(bits, 0, 10) == 0x1fc && (!has_extent || left < right && top < bottom);
    is_valid.then(|| [64, 80, 96, 112].map(|lowest| field(bits, lowest, 16)))
}

/// The shape of the weights of a block.
struct Grid {
    size: [u32; 2],
    planes: u32,
    range: Range,
}

impl Grid {
    /// That of the first 11 bits of a block, unless they are reserved or stand for one colour.
    fn read(mode: u32) -> Option<Self> {
        let (a, b, mut flags) = (mode >> 5 & 3, mode >> 7 & 3, mode >> 9);
        let size = match (mode & 3, mode >> 2 & 3, b) {
            (0, 0, _) => return None,
            (0, _, 0) => [12, a + 2],
            (0, _, 1) => [a + 2, 12],
            (0, _, 2) => [a + 6, std::mem::take(&mut flags) + 6],
            (0, _, _) => *[[6, 10], [10, 6]].get(a as usize)?,
            (_, 0, _) => [b + 4, a + 2],
            (_, 1, _) => [b + 8, a + 2],
            (_, 2, _) => [a + 2, b + 8],
            (_, _, 0 | 1) => [a + 2, b + 6],
            _ => [b, a + 2],
        };
        let upper = if mode & 3 == 0 {
            mode >> 2 & 3
        } else {
            mode & 3
        };
        let range = (upper << 1 | mode >> 4 & 1) - 2 + 6 * (flags & 1);
        Some(Self {
            size,
            planes: 1 + (flags >> 1),
            range: Range::of(Range::SIZES[range as usize]),
        })
    }
}

/// A valid block that has weights.
struct Block {
    size: [u32; 2],
    grid: Grid,
    /// Row by row, with the planes of each point together.
    weights: [u32; MOST_WEIGHTS],
    /// The channel that takes the second plane, if there is one.
    second_channel: Option<usize>,
    /// For each partition, its two ends in 16 bits.
    ends: [[[u32; 4]; 2]; 4],
    partitions: Partitions,
}

impl Block {
    fn read(bits: u128, size: [u32; 2], is_srgb: bool) -> Option<Self> {
        let (grid, count) = (Grid::read(field(bits, 0, 11))?, field(bits, 11, 2) + 1);
        let weight_count = grid.size[0] * grid.size[1] * grid.planes;
        let weight_bits = grid.range.length(weight_count);
        let fits = grid.size[0] <= size[0]
            && grid.size[1] <= size[1]
            && weight_count <= MOST_WEIGHTS as u32;
        if !fits || !(24..=96).contains(&weight_bits) || (count, grid.planes) == (4, 2) {
            return None;
        }
        let mut weights = [0; MOST_WEIGHTS];
        for (weight, value) in weights
            .iter_mut()
            .zip(grid.range.read(bits.reverse_bits(), weight_count))
        {
            *weight = grid.range.weight(value);
        }

        // What has no room at the front lies just before the weights.
        let mut end = u128::BITS - weight_bits;
        let mut take = |count: u32| {
            end -= count;
            field(bits, end, count)
        };
        let (start, modes) = match (count, field(bits, 23, 2)) {
            (1, _) => (17, [field(bits, 13, 4); 4]),
            (_, 0) => (29, [field(bits, 25, 4); 4]),
            (_, class) => {
                let all = field(bits, 25, 4) | take(3 * count - 4) << 4;
                let mode =
                    |at: u32| (class - 1 + (all >> at & 1)) << 2 | all >> (count + 2 * at) & 3;
                (29, [0, 1, 2, 3].map(mode))
            }
        };
        let second_channel = (grid.planes == 2).then(|| take(2) as usize);
        let ends = read_ends(
            bits >> start,
            end.checked_sub(start)?,
            &modes[..count as usize],
            is_srgb,
        )?;
        let partitions = Partitions::new(field(bits, 13, 10), count, size);
        Some(Self {
            size,
            grid,
            weights,
            second_channel,
            ends,
            partitions,
        })
    }

    fn texel(&self, at: [u32; 2]) -> [u32; 4] {
        let [first, second] = self.ends[self.partitions.of(at)];
        let weights = [0, self.grid.planes - 1].map(|plane| self.weight(at, plane));
        std::array::from_fn(|channel| {
            let weight = weights[usize::from(self.second_channel == Some(channel))];
            (first[channel] * (64 - weight) + second[channel] * weight + 32) / 64
        })
    }

    /// The weight of a texel, between the four nearest of the grid.
    fn weight(&self, at: [u32; 2], plane: u32) -> u32 {
        let [x, y] = [0, 1].map(|axis| {
            let step = (1024 + self.size[axis] / 2) / (self.size[axis] - 1);
            (step * at[axis] * (self.grid.size[axis] - 1) + 32) >> 6
        });
        let (across, down, width) = (x % 16, y % 16, self.grid.size[0]);
        let both = (across * down + 8) / 16;
        let shares = [
            (0, 16 + both - across - down),
            (1, across - both),
            (width, down - both),
            (width + 1, both),
        ];
        let weighted = shares.map(|(step, share)| {
            let point = y / 16 * width + x / 16 + step;
            // A point past the grid has no share.
            share * self.weights[(point * self.grid.planes + plane) as usize % MOST_WEIGHTS]
        });
        (weighted.iter().sum::<u32>() + 8) / 16
    }
}

/// The ends of partitions of these modes. Their values have the finest range that fits into `room` bits.
fn read_ends(bits: u128, room: u32, modes: &[u32], is_srgb: bool) -> Option<[[[u32; 4]; 2]; 4]> {
    let count = modes.iter().copied().map(value_count).sum();
    let mut ranges = Range::SIZES
        .into_iter()
        .filter(|&size| size >= 6)
        .map(Range::of);
    let range =
        ranges.rfind(|range| count <= MOST_ENDPOINT_VALUES && range.length(count) <= room)?;
    let mut values = range
        .read(bits, count)
        .map(|value| range.channel(value) as i32);
    let mut all = [[MAGENTA; 2]; 4];
    for (ends, &mode) in all.iter_mut().zip(modes) {
        let mut own = values.by_ref().take(value_count(mode) as usize);
        if let Some(bytes) = endpoints(mode, std::array::from_fn(|_| own.next().unwrap_or(0))) {
            *ends = bytes.map(|end| end.map(|byte| byte << 8 | if is_srgb { 0x80 } else { byte }));
        }
    }
    Some(all)
}

/// A sawtooth wave over the block for each partition. A texel belongs to the one that is highest there.
struct Partitions {
    /// The step along x, the step along y and the start of each wave.
    waves: [[u32; 3]; 4],
    count: usize,
}

impl Partitions {
    fn new(seed: u32, count: u32, [width, height]: [u32; 2]) -> Self {
        let random = hash(seed + (count - 1) * 1024);
        let mut shifts = [
            if seed & 2 == 0 { 5 } else { 4 },
            if count == 3 { 6 } else { 5 },
        ];
        if seed & 1 == 0 {
            shifts.reverse();
        }
        let scale = if width * height < 31 { 2 } else { 1 };
        let wave = |wave: usize| {
            let step = |axis: usize| {
                scale * ((random >> (8 * wave + 4 * axis) & 15).pow(2) >> shifts[axis])
            };
            [step(0), step(1), random >> (14 - 4 * wave)]
        };
        Self {
            waves: std::array::from_fn(wave),
            count: count as usize,
        }
    }

    fn of(&self, [x, y]: [u32; 2]) -> usize {
        let heights = self
            .waves
            .map(|[across, down, start]| (across * x + down * y + start) % 64);
        // The first of equal waves wins.
        (0..self.count)
            .rev()
            .max_by_key(|&wave| heights[wave])
            .unwrap_or(0)
    }
}

fn hash(mut value: u32) -> u32 {
    value ^= value >> 15;
    value = value.wrapping_mul(0xeede_0891);
    value ^= value >> 5;
    value = value.wrapping_mul(0x1_0001);
    value ^= value >> 7;
    value ^= value >> 3;
    value ^= value << 6;
    value ^ value >> 17
}
