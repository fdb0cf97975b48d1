//! ASTC's sequences of integers, whose ranges need not be powers of two.

/// The values from 0 to `(radix << bits) - 1`. Each is a digit in `radix`, above some bits.
#[derive(Clone, Copy)]
pub struct Range {
    radix: u32,
    bits: u32,
}

/// The lowest `count` bits from `lowest` on.
pub fn field(bits: u128, lowest: u32, count: u32) -> u32 {
    (bits.unbounded_shr(lowest) & ((1 << count) - 1)) as u32
}

impl Range {
    /// How many values each range has, in the order in which blocks count them.
    pub const SIZES: [u32; 21] = [
        2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 160, 192, 256,
    ];

    pub fn of(size: u32) -> Self {
        let bits = size.trailing_zeros();
        Self {
            radix: size >> bits,
            bits,
        }
    }

    /// The bits that a sequence of `count` values takes.
    pub fn length(self, count: u32) -> u32 {
        let digits = match self.radix {
            3 => (8 * count).div_ceil(5),
            5 => (7 * count).div_ceil(3),
            _ => 0,
        };
        digits + count * self.bits
    }

    /// The digit and the bits of each value of a sequence that starts at the lowest bit.
    pub fn read(self, sequence: u128, count: u32) -> impl Iterator<Item = (u32, u32)> {
        // The digits of a group share some bits, a few of which follow each value.
        let shares: &[u32] = match self.radix {
            3 => &[2, 2, 1, 2, 1],
            5 => &[3, 2, 2],
            _ => &[0],
        };
        let mut rest = sequence & ((1 << self.length(count)) - 1);
        let group = move || {
            let (mut lows, mut shared, mut shift) = ([0; 5], 0, 0);
            for (low, &share) in lows.iter_mut().zip(shares) {
                *low = field(rest, 0, self.bits);
                shared |= field(rest, self.bits, share) << shift;
                (rest, shift) = (rest >> (self.bits + share), shift + share);
            }
            let digits = if self.radix == 3 {
                trits(shared)
            } else {
                quints(shared)
            };
            digits.into_iter().zip(lows).take(shares.len())
        };
        std::iter::repeat_with(group).flatten().take(count as usize)
    }

    /// A value as a channel of an endpoint, from 0 to 255.
    pub fn channel(self, (digit, low): (u32, u32)) -> u32 {
        let x = low >> 1;
        let (step, start) = match (self.radix, self.bits) {
            (1, _) => return repeated(low, self.bits, 8),
            (3, 1) => (204, 0),
            (3, 2) => (93, x * 0x116),
            (3, 3) => (44, x * 0x85),
            (3, 4) => (22, x * 0x41),
            (3, 5) => (11, x << 5 | x >> 2),
            (3, _) => (5, x << 4 | x >> 4),
            (_, 1) => (113, 0),
            (_, 2) => (54, x * 0x10c),
            (_, 3) => (26, x << 7 | x << 1 | x >> 1),
            (_, 4) => (13, x << 6 | x >> 1),
            _ => (6, x << 5 | x >> 3),
        };
        mirrored(digit * step + start, low, 8)
    }

    /// A value as a weight, from 0 to 64.
    pub fn weight(self, (digit, low): (u32, u32)) -> u32 {
        let (x, scaled) = (low >> 1, |step, start| {
            mirrored(digit * step + start, low, 6)
        });
        let weight = match (self.radix, self.bits) {
            (1, _) => repeated(low, self.bits, 6),
            (_, 0) => return digit * 64 / (self.radix - 1),
            (3, 1) => scaled(50, 0),
            (3, 2) => scaled(23, x * 0x45),
            (3, _) => scaled(11, x * 0x21),
            (_, 1) => scaled(28, 0),
            _ => scaled(13, x * 0x42),
        };
        weight + u32::from(weight > 32)
    }
}

/// The `bits` of a value, over and over until they fill `width`.
fn repeated(value: u32, bits: u32, width: u32) -> u32 {
    let copies = width.div_ceil(bits);
    (0..copies).fold(0, |all, _| all << bits | value) >> (copies * bits - width)
}

/// A quarter of `distance` from the lower end of `width` bits, or from the upper end if `low` is odd.
fn mirrored(distance: u32, low: u32, width: u32) -> u32 {
    distance >> 2 ^ ((low & 1) * ((1 << width) - 1))
}

/// The five digits in base 3 that 8 bits hold.
fn trits(packed: u32) -> [u32; 5] {
    let (rest, fourth, fifth) = match (packed >> 2 & 7, packed >> 5 & 3) {
        (7, _) => (packed >> 5 << 2 | packed & 3, 2, 2),
        (_, 3) => (packed & 31, packed >> 7, 2),
        (_, fourth) => (packed & 31, fourth, packed >> 7),
    };
    match (rest & 3, rest >> 2 & 3) {
        (3, first) => [first.min(2), rest >> 4, 2, fourth, fifth],
        (first, 3) => [first, 2, 2, fourth, fifth],
        (first, second) => [first, second, rest >> 4, fourth, fifth],
    }
}

/// The three digits in base 5 that 7 bits hold, and two zeros.
fn quints(packed: u32) -> [u32; 5] {
    let (rest, third) = match (packed >> 1 & 3, packed >> 5) {
        (3, 0) => return [4, 4, if packed & 1 == 1 { 4 } else { packed >> 3 }, 0, 0],
        (3, top) => (packed & 0b11001 | (top ^ 3) << 1, 4),
        (_, third) => (packed & 31, third),
    };
    match rest & 7 {
        5 => [rest >> 3, 4, third, 0, 0],
        first => [first, rest >> 3, third, 0, 0],
    }
}
