//! BC blocks.

use super::{SIDE, Square};

/// A block that `decoder` turns into four bytes for each texel.
pub fn color(decoder: fn(&[u8], &mut [u8], usize), block: &[u8]) -> Square<u64> {
    let mut texels = [[0; 4]; SIDE * SIDE];
    decoder(block, texels.as_flattened_mut(), SIDE * 4);
    texels.map(|texel| u32::from_le_bytes(texel).into())
}

/// A BC6H block, as three halves for each texel.
pub fn halves(block: &[u8], is_signed: bool) -> Square<u64> {
    let mut halves = [[0; 3]; SIDE * SIDE];
    bcdec_rs::bc6h_half(block, halves.as_flattened_mut(), SIDE * 3, is_signed);
    halves
        .map(|texel| texel.map(u64::from))
        .map(|[red, green, blue]| red | green << 16 | blue << 32)
}

/// A BC4 block in 16 bits, since GPUs keep more than 8 of the values between its ends.
pub fn channel(block: &[u8], is_signed: bool) -> Square<u16> {
    let mut values = [0.0; SIDE * SIDE];
    bcdec_rs::bc4_float(block, &mut values, SIDE, is_signed);
    let one = if is_signed {
        f32::from(i16::MAX)
    } else {
        f32::from(u16::MAX)
    };
    values.map(|value| (value * one).round().max(-one) as i32 as u16)
}
