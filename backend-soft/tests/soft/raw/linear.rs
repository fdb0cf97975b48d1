//! Linear textures whose texels share words.

use isogfx_api::SamplerDesc;
use isogfx_api::backend::{BlitFilter, ClearValue, ExtraSampling};

use super::sampling::look_up;
use super::*;

/// A linear texture of 3x2 texels whose bytes count up from 1, and its buffer.
fn counting(raw: &Raw, format: Format) -> (Image, Handle) {
    let extra = ExtraTexture {
        is_linear: true,
        ..ExtraTexture::default()
    };
    let (image, buffer) = raw.placed(flat([3, 2], format), extra);
    let bytes = Vec::from_iter(1..=format.row_bytes(6) as u8);
    raw.device.write_buffer(&buffer, 0, &bytes).unwrap();
    (image, buffer)
}

fn bytes<const N: usize>(raw: &Raw, buffer: &Handle) -> [u8; N] {
    let mut bytes = [0; N];
    raw.device.read_buffer(buffer, 0, &mut bytes).unwrap();
    bytes
}

#[test]
fn shaders_filter_and_fetch_the_bytes_that_the_host_wrote() {
    let raw = &mut Raw::new();
    let lookups = "texelFetch(source, ivec2(1, 1), 0).r, texelFetch(source, ivec2(3, 0), 0).r,
        textureLod(source, vec2(2.0 / 3.0, 0.5), 0.0).r, textureLod(source, vec2(1), 0.0).r";
    for (format, step) in [
        (Format::R8Unorm, 1.0),
        (Format::Rg8Unorm, 2.0),
        (Format::Rgb8Unorm, 3.0),
    ] {
        let (image, _) = counting(raw, format);
        let view = raw.view(&image, &image.view_desc());
        let sampler = (SamplerDesc::LINEAR, ExtraSampling::default());
        assert_eq!(
            look_up(raw, &view, sampler, "sampler2D", lookups).map(|it| (it * 255.0).round()),
            [1.0 + 4.0 * step, 0.0, 1.0 + 3.0 * step, 1.0 + 5.0 * step],
            "{format}"
        );
    }
}

#[test]
fn transfers_and_stores_leave_the_neighbours_in_a_word_alone() {
    let raw = &mut Raw::new();
    let (format, texel) = (Format::Rgb8Uint, |image: &Image, x, y| {
        image.part([x, y, 0], [1; 3])
    });
    let (image, buffer) = counting(raw, format);
    let other = raw.filled(flat([2, 1], format), &[70u8, 71, 72, 0, 0, 0]);
    raw.run(Step::CopyTexture {
        from: texel(&image, 2, 1),
        to: texel(&other, 1, 0),
    });
    raw.run(Step::CopyTexture {
        from: texel(&other, 0, 0),
        to: texel(&image, 1, 0),
    });
    raw.run_extra(ExtraStep::ClearTexture {
        to: texel(&image, 2, 0),
        format,
        value: ClearValue::Color([80.0, 81.0, 82.0, 83.0]),
    });
    raw.run_extra(ExtraStep::Blit {
        from: texel(&other, 1, 0),
        to: texel(&image, 0, 1),
        flip: [false; 3],
        filter: BlitFilter::Nearest,
    });
    let storing = "layout(binding = 0) uniform writeonly uimage2D image;
        void main() { imageStore(image, ivec2(gl_FragCoord.x * 2.0, 1), uvec4(90, 91, 92, 93)); }";
    let mut desc = pipeline(COVER, storing, Format::R32Uint);
    desc.layout.groups = vec![[STORED].into()];
    let source = raw.set_source(Resource::View(raw.view(&image, &image.view_desc())));
    raw.picture::<u32>([2, 1], &desc, &[source, TRIANGLE]);
    assert_eq!(
        bytes(raw, &buffer),
        [
            1, 2, 3, 70, 71, 72, 80, 81, 82, 16, 17, 18, 90, 91, 92, 16, 17, 18
        ]
    );
}
