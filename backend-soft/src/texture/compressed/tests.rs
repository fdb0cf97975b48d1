//! ETC2, EAC and ASTC blocks. Mixed colours are those that the `texture2ddecoder` package gives for ETC2, and
//! Arm's `astcenc` for ASTC.

use isogfx_api::backend::EXTRA_FORMATS;
use proptest::prelude::*;

use super::*;

/// The texels on the diagonal of a block. The block's first byte is the highest of the first half.
fn diagonal(format: Format, halves: [u64; 2]) -> Vec<u64> {
    let (mut texels, block) = (Vec::new(), halves.map(u64::to_be_bytes));
    decode(
        format,
        is_signed(format),
        bytemuck::cast_ref(&block),
        |x, y, texel| {
            texels.extend((x == y).then_some(texel));
        },
    );
    texels
}

#[test]
fn each_mode_of_etc2_has_its_colours() {
    #[rustfmt::skip]
    let modes = [
        ("individual", 0x4164_d839_9f76_7c45, [0xffee_7755, 0xffd8_613f, 0xff1e_0000, 0xff67_2300]),
        ("differential", 0xb0c1_1fde_cb91_ce37, [0xff00_5c4b, 0xff82_ffff, 0xffc7_ffff, 0xff00_1700]),
        ("T", 0xf300_1cee_8400_8020, [0xff00_00bb, 0xffff_f53a, 0xffee_cc11, 0xffc5_a300]),
        ("H", 0xa6eb_8c9e_8400_8020, [0xffff_ec64, 0xffdf_ac24, 0xff53_b931, 0xff13_7900]),
        ("planar", 0xd721_0dff_076c_e2ef, [0xffae_a1ae, 0xffb4_58be, 0xffba_0ecf, 0xffc0_00df]),
    ];
    for (mode, block, expected) in modes {
        assert_eq!(
            diagonal(Format::Etc2Rgb8Unorm, [block, 0]),
            expected,
            "{mode}"
        );
    }
}

#[test]
fn etc2_has_holes_of_transparent_black_or_a_block_of_alpha() {
    assert_eq!(
        diagonal(Format::Etc2Rgb8a1Unorm, [0xb0c1_1fdc_8400_8020, 0]),
        [0xff18_c6b5, 0xff82_ffff, 0, 0xff00_1700]
    );
    assert_eq!(
        diagonal(
            Format::Etc2Rgba8Unorm,
            [0x8035_1234_abcd_5678, 0x4164_d839_9f76_7c45]
        ),
        [0x77ee_7755, 0x65d8_613f, 0x651e_0000, 0x7767_2300]
    );
}

#[test]
fn eac_keeps_eleven_bits() {
    // The first texel's step is -3, times 8 in the second block.
    let blocks = [0x9000 << 48, 0x0010 << 48];
    assert_eq!(
        diagonal(Format::EacRg11Unorm, blocks)[0],
        1153 << 5 | 1153 >> 6
    );
    let [red, green] =
        [-(899 << 5 | 899 >> 5), -(24 << 5)].map(|it: i16| u64::from(it.cast_unsigned()));
    assert_eq!(diagonal(Format::EacRg11Snorm, blocks)[0], green << 16 | red);
}

#[test]
fn an_astc_block_of_one_colour_fills_its_footprint_and_a_reserved_one_is_magenta() {
    let blocks = [0xfcfd_ffff_ffff_ffff, 0x1111_2222_3333_4444];
    assert_eq!(
        diagonal(Format::Astc10x6UnormSrgb, blocks),
        [0x4433_2211; 6]
    );
    assert_eq!(
        diagonal(Format::Astc5x4Unorm, [0; 2]),
        [0x3c00_3c00_0000_3c00; 4]
    );
}

#[test]
fn astc_blocks_have_up_to_four_partitions_and_two_planes() {
    use Format::*;
    #[rustfmt::skip]
    let blocks = [
        (Astc4x4UnormSrgb, [0x2e07_ff90_91f8_04be, 0x3a3a_962e_e766_55a5], [0xff21_59b0, 0xff29_5ea9, 0xff2c_60b0, 0xff3b_689c]),
        (Astc5x4UnormSrgb, [0x8ecb_08f1_cd50_c742, 0x0003_011e_7626_3536], [0xff30_6f5c, 0xff22_5042, 0xff15_3129, 0xff16_332a]),
        (Astc6x5UnormSrgb, [0x5e75_4b70_cd4c_fa84, 0x5c87_4920_ca55_f94e], [0xff25_c9b7, 0xff6e_86a8, 0xff65_7b98, 0xff67_7d83]),
        (Astc8x5UnormSrgb, [0xeff9_36a8_50d2_57e1, 0xc449_97b2_7cf1_817a], [0x4948_4848, 0x558e_8e8e, 0x62af_afaf, 0x453f_3f3f]),
    ];
    for (format, block, expected) in blocks {
        assert_eq!(diagonal(format, block)[..4], expected, "{format}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        cases: 2000,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_bytes_give_each_texel_once(block: [u8; 16]) {
        for &format in EXTRA_FORMATS.iter().filter(|it| it.is_compressed()) {
            let ([width, height], mut count) = (format.block_size(), 0);
            decode(format, is_signed(format), &block, |x, y, _| count += u32::from(x < width && y < height));
            prop_assert_eq!(count, width * height);
        }
    }
}
