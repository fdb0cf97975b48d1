//! The codecs, on every format.

#![allow(clippy::disallowed_methods, reason = "the checks have a margin")]

use super::*;

fn decode(format: Format, words: [u32; 4]) -> [u32; 4] {
    let mut b = Builder::new();
    let words = words.map(|word| b.uint(word));
    let components = Codec::of(format).decode(&mut b, &words);
    components.map(|value| b.constant(value).expect("it folds"))
}

fn decode_word(format: Format, word: u32) -> [f32; 4] {
    decode(format, [word, 0, 0, 0]).map(f32::from_bits)
}

fn encode_word(format: Format, color: [f32; 4]) -> u32 {
    Codec::of(format).encode_constant(color.map(f32::to_bits))[0]
}

#[test]
fn normalized_channels_are_the_nearest_float() {
    for value in 0..256u32 {
        let signed = (f32::from(value as i8) / 127.0).max(-1.0);
        assert_eq!(
            decode_word(Format::Rgba8Unorm, value * 0x0101_0101),
            [value as f32 / 255.0; 4]
        );
        assert_eq!(
            decode_word(Format::Rgba8Snorm, value * 0x0101_0101),
            [signed; 4]
        );
    }
    for value in 0..1024u32 {
        let wide = value as f32 / 1023.0;
        let word = (value * 0x0010_0401) | (value << 30);
        assert_eq!(
            decode_word(Format::Rgb10a2Unorm, word),
            [wide, wide, wide, (value % 4) as f32 / 3.0]
        );
    }
    for value in 0..65536u32 {
        let (unsigned, signed) = (
            value as f32 / 65535.0,
            (f32::from(value as i16) / 32767.0).max(-1.0),
        );
        assert_eq!(
            decode_word(Format::Rg16Unorm, value * 0x1_0001),
            [unsigned, unsigned, 0.0, 1.0]
        );
        assert_eq!(decode_word(Format::R16Snorm, value)[0], signed);
    }
}

#[test]
fn every_format_keeps_what_it_decoded() {
    for codec in Format::ALL
        .iter()
        .chain(isogfx_api::backend::EXTRA_FORMATS)
        .map(|&format| Codec::of(format))
        .filter(|codec| !matches!(codec.numeric(), Numeric::Uscaled | Numeric::Sscaled))
    {
        let format = codec.format();
        for seed in 0..512u32 {
            let words = [1, 3, 5, 7].map(|odd| (seed * odd).wrapping_mul(0x9e37_79b1));
            let first = decode(format, words);
            let second = decode(format, codec.encode_constant(first));
            let is_nan = |bits| !codec.is_integer() && f32::from_bits(bits).is_nan();
            let same = |(first, second)| first == second || is_nan(first) && is_nan(second);
            assert!(
                first.into_iter().zip(second).all(same),
                "{format}: {words:x?}"
            );
        }
    }
}

#[test]
fn srgb_follows_the_curve() {
    let linear = |encoded: f64| match encoded / 255.0 {
        x @ ..0.04045 => x / 12.92,
        x => ((x + 0.055) / 1.055).powf(2.4),
    };
    for byte in 0..256 {
        let exact = linear(byte.into());
        let decoded = decode_word(Format::Rgba8UnormSrgb, byte)[0];
        assert!((f64::from(decoded) - exact).abs() <= exact * 4e-5, "{byte}");
        for nudge in [-0.498, 0.498] {
            let color = [linear(f64::from(byte) + nudge) as f32, 0.0, 0.0, 0.0];
            assert_eq!(encode_word(Format::Rgba8UnormSrgb, color), byte);
        }
    }
    assert_eq!(
        decode_word(Format::Bgra8UnormSrgb, 0x33ff_0000),
        [1.0, 0.0, 0.0, 0.2]
    );
}

#[test]
fn stores_round_and_saturate() {
    let wild = [f32::NAN, -7.0, 0.5, f32::INFINITY];
    assert_eq!(encode_word(Format::Rgba8Unorm, wild), 0xff80_0000);
    assert_eq!(encode_word(Format::Rgba8Snorm, wild), 0x7f40_8100);
    assert_eq!(encode_word(Format::Rgba8UnormSrgb, wild), 0xffbc_0000);
    assert_eq!(
        encode_word(Format::Rg16Float, [-f32::NAN, 1e9, 0.0, 0.0]),
        0x7c00_7e00
    );
    let small = encode_word(Format::Rg11b10Ufloat, [1e9, -1.0, 1.02, 0.0]);
    assert_eq!(
        decode_word(Format::Rg11b10Ufloat, small),
        [65024.0, 0.0, 1.03125, 1.0]
    );
    let integers = [300, -300, -1, 5].map(i32::cast_unsigned);
    assert_eq!(
        Codec::of(Format::Rgba8Sint).encode_constant(integers)[0],
        0x05ff_807f
    );
    assert_eq!(
        Codec::of(Format::Rgba8Uint).encode_constant(integers)[0],
        0x05ff_ffff
    );
}

#[test]
fn a_shared_exponent_scales_every_mantissa() {
    let word = 16 << 27 | 256 | 128 << 9 | 1 << 18;
    assert_eq!(
        decode_word(Format::Rgb9e5Ufloat, word),
        [1.0, 0.5, 1.0 / 256.0, 1.0]
    );
}

#[test]
fn scaled_channels_are_whole_floats() {
    assert_eq!(
        decode_word(Format::Bgr8Sscaled, 0x007f_0280),
        [127.0, 2.0, -128.0, 1.0]
    );
}
