//! ETC2 and EAC blocks, as the Khronos Data Format Specification defines them.

use std::array::from_fn;

use super::{SIDE, Square};

/// The small and the large step from the base colour of half a block.
const STEPS: [[i32; 2]; 8] = [
    [2, 8],
    [5, 17],
    [9, 29],
    [13, 42],
    [18, 60],
    [24, 80],
    [33, 106],
    [47, 183],
];

/// The steps from a base colour in the T and H modes.
const DISTANCES: [i32; 8] = [3, 6, 11, 16, 23, 32, 41, 64];

/// An EAC table has the negatives of these steps, and then each step less one.
const CHANNEL_STEPS: [[i32; 4]; 16] = [
    [3, 6, 9, 15],
    [3, 7, 10, 13],
    [2, 5, 8, 13],
    [2, 4, 6, 13],
    [3, 6, 8, 12],
    [3, 7, 9, 11],
    [4, 7, 8, 11],
    [3, 5, 8, 11],
    [2, 6, 8, 10],
    [2, 5, 8, 10],
    [2, 4, 8, 10],
    [2, 5, 7, 10],
    [3, 4, 7, 10],
    [1, 2, 3, 10],
    [4, 6, 8, 9],
    [3, 5, 7, 9],
];

type Color = [i32; 3];

/// The 64 bits of a block. The first byte is the highest.
#[derive(Clone, Copy)]
struct Bits(u64);

impl Bits {
    fn of(block: &[u8]) -> Self {
        Self(
            block
                .iter()
                .fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        )
    }

    fn field(self, lowest: usize, count: usize) -> i32 {
        (self.0 >> lowest & ((1 << count) - 1)) as i32
    }

    /// A channel whose bits lie in several fields, the highest first. It is widened to a byte.
    fn channel(self, fields: &[(usize, usize)]) -> i32 {
        let join = |(value, bits), &(lowest, count)| {
            (value << count | self.field(lowest, count), bits + count)
        };
        let (value, bits) = fields.iter().fold((0, 0), join);
        widen(value, bits)
    }

    /// Which of four colours a texel has.
    fn index(self, x: usize, y: usize) -> usize {
        let at = x * SIDE + y;
        (self.field(16 + at, 1) << 1 | self.field(at, 1)) as usize
    }
}

/// A value of 4 to 8 bits as a byte.
fn widen(value: i32, bits: usize) -> i32 {
    value << (8 - bits) | value >> (2 * bits - 8)
}

fn shifted(color: Color, step: i32) -> Color {
    color.map(|channel| channel + step)
}

fn square<T>(texel: impl Fn(usize, usize) -> T) -> Square<T> {
    from_fn(|at| texel(at % SIDE, at / SIDE))
}

fn opaque(color: Color) -> u64 {
    let [red, green, blue] = color.map(|channel| channel.clamp(0, 255) as u8);
    u32::from_le_bytes([red, green, blue, 255]).into()
}

/// The RGBA bytes of a colour block. If it has `punchthrough` alpha, its texels may be transparent black.
pub fn color(block: &[u8], punchthrough: bool) -> Square<u64> {
    let bits = Bits::of(block);
    let flag = bits.field(33, 1) == 1;
    let has_holes = punchthrough && !flag;
    let base: Color = from_fn(|channel| bits.field(59 - 8 * channel, 5));
    let other: Color = from_fn(|channel| base[channel] + (bits.field(56 - 8 * channel, 3) ^ 4) - 4);
    // A second base colour that is out of range picks one of the modes that ETC1 lacks.
    let palettes = match other.iter().position(|channel| !(0..32).contains(channel)) {
        _ if !punchthrough && !flag => {
            let bases =
                [60, 56].map(|red| from_fn(|channel| bits.channel(&[(red - 8 * channel, 4)])));
            halves(bits, bases, false)
        }
        None => halves(
            bits,
            [base, other].map(|it| it.map(|channel| widen(channel, 5))),
            has_holes,
        ),
        Some(0) => [t_mode(bits); 2],
        Some(1) => [h_mode(bits); 2],
        Some(_) => return planar(bits),
    };
    let is_flipped = bits.field(32, 1) == 1;
    square(|x, y| match bits.index(x, y) {
        2 if has_holes => 0,
        index => opaque(palettes[if is_flipped { y } else { x } / 2][index]),
    })
}

/// The colours of each half of a block.
fn halves(bits: Bits, bases: [Color; 2], has_holes: bool) -> [[Color; 4]; 2] {
    from_fn(|half| {
        let [small, large] = STEPS[bits.field(37 - 3 * half, 3) as usize];
        let small = if has_holes { 0 } else { small };
        [small, large, -small, -large].map(|step| shifted(bases[half], step))
    })
}

fn t_mode(bits: Bits) -> [Color; 4] {
    let first = [&[(59, 2), (56, 2)][..], &[(52, 4)], &[(48, 4)]].map(|it| bits.channel(it));
    let second = [44, 40, 36].map(|lowest| bits.channel(&[(lowest, 4)]));
    let step = DISTANCES[(bits.field(34, 2) << 1 | bits.field(32, 1)) as usize];
    [first, shifted(second, step), second, shifted(second, -step)]
}

fn h_mode(bits: Bits) -> [Color; 4] {
    let first =
        [&[(59, 4)][..], &[(56, 3), (52, 1)], &[(51, 1), (47, 3)]].map(|it| bits.channel(it));
    let second = [43, 39, 35].map(|lowest| bits.channel(&[(lowest, 4)]));
    let index = bits.field(34, 1) << 2 | bits.field(32, 1) << 1 | i32::from(first >= second);
    let step = DISTANCES[index as usize];
    [
        (first, step),
        (first, -step),
        (second, step),
        (second, -step),
    ]
    .map(|(base, step)| shifted(base, step))
}

/// A gradient, given by its colours at the corner, four texels to the right and four texels down.
fn planar(bits: Bits) -> Square<u64> {
    let corner = [
        &[(57, 6)][..],
        &[(56, 1), (49, 6)],
        &[(48, 1), (43, 2), (39, 3)],
    ];
    let right = [&[(34, 5), (32, 1)][..], &[(25, 7)], &[(19, 6)]];
    let down = [&[(13, 6)][..], &[(6, 7)], &[(0, 6)]];
    let [corner, right, down] = [corner, right, down].map(|color| color.map(|it| bits.channel(it)));
    square(|x, y| {
        opaque(from_fn(|channel| {
            let start = corner[channel];
            let rise = x as i32 * (right[channel] - start) + y as i32 * (down[channel] - start);
            start + ((rise + 2) >> 2)
        }))
    })
}

/// The multiplier of an EAC block, and the step of each texel.
fn channel_steps(bits: Bits) -> (i32, Square<i32>) {
    let table = CHANNEL_STEPS[bits.field(48, 4) as usize];
    let step = |x, y| match bits.field(45 - 3 * (x * SIDE + y), 3) as usize {
        index @ ..4 => -table[index],
        index => table[index - 4] - 1,
    };
    (bits.field(52, 4), square(step))
}

/// The RGBA bytes of a colour block and the EAC block of its alpha.
pub fn color_with_alpha(block: &[u8], alpha: &[u8]) -> Square<u64> {
    let (colors, (multiplier, steps)) = (color(block, false), channel_steps(Bits::of(alpha)));
    from_fn(|at| {
        let alpha = (i32::from(alpha[0]) + multiplier * steps[at]).clamp(0, 255);
        colors[at] & 0xff_ffff | (alpha as u64) << 24
    })
}

/// An EAC block of 11 bits, widened to 16.
pub fn channel(block: &[u8], is_signed: bool) -> Square<u16> {
    let (multiplier, steps) = channel_steps(Bits::of(block));
    steps
        .map(|step| step * (8 * multiplier).max(1))
        .map(|step| {
            if is_signed {
                let value =
                    (8 * i32::from(block[0].cast_signed()).max(-127) + step).clamp(-1023, 1023);
                (value.signum() * (value.abs() << 5 | value.abs() >> 5)) as u16
            } else {
                let value = (8 * i32::from(block[0]) + 4 + step).clamp(0, 2047);
                (value << 5 | value >> 6) as u16
            }
        })
}
