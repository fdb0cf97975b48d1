//! The one table of texture, texel-buffer and vertex formats.

use super::Numeric::{
    Float, SharedExponent, Sint, Snorm, Srgb, Sscaled, Ufloat, Uint, Unorm, Uscaled,
};
use super::{Channel, Features, FormatCapabilities as Can, FormatInfo, Numeric};

macro_rules! formats {
    ($($variant:ident $name:literal $row:expr;)* @extra $($extra:ident $extra_name:literal $extra_row:expr;)*) => {
        /// The format of a texture, a texel buffer or a vertex attribute.
        ///
        /// `Depth24Plus` has at least 24 bits, and no bytes that a copy could see.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Format {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
            $(#[doc(hidden)] $extra,)*
        }

        impl Format {
            /// Every format.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
            pub(crate) const EXTRA: &[Self] = &[$(Self::$extra,)*];

            /// Its row of the format table.
            pub const fn info(self) -> &'static FormatInfo {
                const TABLE: &[FormatInfo] = &[
                    $(FormatInfo { name: $name, ..$row },)*
                    $(FormatInfo { name: $extra_name, ..$extra_row },)*
                ];
                &TABLE[self as usize]
            }
        }
    };
}

formats! {
    R8Unorm "r8unorm" row(Unorm, R8, COLOR).glsl("r8");
    R8Snorm "r8snorm" row(Snorm, R8, COLOR).glsl("r8_snorm");
    R8Uint "r8uint" row(Uint, R8, INTEGER).glsl("r8ui");
    R8Sint "r8sint" row(Sint, R8, INTEGER).glsl("r8i");
    Rg8Unorm "rg8unorm" row(Unorm, RG8, COLOR).glsl("rg8");
    Rg8Snorm "rg8snorm" row(Snorm, RG8, COLOR).glsl("rg8_snorm");
    Rg8Uint "rg8uint" row(Uint, RG8, INTEGER).glsl("rg8ui");
    Rg8Sint "rg8sint" row(Sint, RG8, INTEGER).glsl("rg8i");
    Rgba8Unorm "rgba8unorm" row(Unorm, RGBA8, COLOR).glsl("rgba8");
    Rgba8Snorm "rgba8snorm" row(Snorm, RGBA8, COLOR).glsl("rgba8_snorm");
    Rgba8Uint "rgba8uint" row(Uint, RGBA8, INTEGER).glsl("rgba8ui");
    Rgba8Sint "rgba8sint" row(Sint, RGBA8, INTEGER).glsl("rgba8i");
    R16Unorm "r16unorm" row(Unorm, R16, COLOR).glsl("r16").needs(Features::NORM16_FORMATS);
    R16Snorm "r16snorm" row(Snorm, R16, COLOR).glsl("r16_snorm").needs(Features::NORM16_FORMATS);
    R16Uint "r16uint" row(Uint, R16, INTEGER).glsl("r16ui");
    R16Sint "r16sint" row(Sint, R16, INTEGER).glsl("r16i");
    R16Float "r16float" row(Float, R16, COLOR).glsl("r16f");
    Rg16Unorm "rg16unorm" row(Unorm, RG16, COLOR).glsl("rg16").needs(Features::NORM16_FORMATS);
    Rg16Snorm "rg16snorm" row(Snorm, RG16, COLOR).glsl("rg16_snorm").needs(Features::NORM16_FORMATS);
    Rg16Uint "rg16uint" row(Uint, RG16, INTEGER).glsl("rg16ui");
    Rg16Sint "rg16sint" row(Sint, RG16, INTEGER).glsl("rg16i");
    Rg16Float "rg16float" row(Float, RG16, COLOR).glsl("rg16f");
    Rgba16Unorm "rgba16unorm" row(Unorm, RGBA16, COLOR).glsl("rgba16").needs(Features::NORM16_FORMATS);
    Rgba16Snorm "rgba16snorm" row(Snorm, RGBA16, COLOR).glsl("rgba16_snorm").needs(Features::NORM16_FORMATS);
    Rgba16Uint "rgba16uint" row(Uint, RGBA16, INTEGER).glsl("rgba16ui");
    Rgba16Sint "rgba16sint" row(Sint, RGBA16, INTEGER).glsl("rgba16i");
    Rgba16Float "rgba16float" row(Float, RGBA16, COLOR).glsl("rgba16f");
    R32Uint "r32uint" row(Uint, R32, INTEGER32).glsl("r32ui");
    R32Sint "r32sint" row(Sint, R32, INTEGER32).glsl("r32i");
    R32Float "r32float" row(Float, R32, FLOAT32.union(Can::MULTISAMPLE)).glsl("r32f");
    Rg32Uint "rg32uint" row(Uint, RG32, INTEGER32).glsl("rg32ui");
    Rg32Sint "rg32sint" row(Sint, RG32, INTEGER32).glsl("rg32i");
    Rg32Float "rg32float" row(Float, RG32, FLOAT32).glsl("rg32f");
    Rgb32Uint "rgb32uint" row(Uint, RGB32, Can::VERTEX.union(Can::UNIFORM_TEXEL));
    Rgb32Sint "rgb32sint" row(Sint, RGB32, Can::VERTEX.union(Can::UNIFORM_TEXEL));
    Rgb32Float "rgb32float" row(Float, RGB32, Can::VERTEX.union(Can::UNIFORM_TEXEL));
    Rgba32Uint "rgba32uint" row(Uint, RGBA32, INTEGER32).glsl("rgba32ui");
    Rgba32Sint "rgba32sint" row(Sint, RGBA32, INTEGER32).glsl("rgba32i");
    Rgba32Float "rgba32float" row(Float, RGBA32, FLOAT32).glsl("rgba32f");
    Rgba8UnormSrgb "rgba8unorm-srgb" row(Srgb, RGBA8, TARGET);
    Bgra8Unorm "bgra8unorm" row(Unorm, BGRA8, COLOR).glsl("rgba8");
    Bgra8UnormSrgb "bgra8unorm-srgb" row(Srgb, BGRA8, TARGET);
    Rgb10a2Unorm "rgb10a2unorm" row(Unorm, RGB10A2, COLOR).glsl("rgb10_a2");
    Rgb10a2Uint "rgb10a2uint" row(Uint, RGB10A2, INTEGER.difference(Can::VERTEX)).glsl("rgb10_a2ui");
    Rg11b10Ufloat "rg11b10ufloat" row(Ufloat, RG11B10, COLOR.difference(Can::VERTEX)).glsl("r11f_g11f_b10f");
    Rgb9e5Ufloat "rgb9e5ufloat" row(SharedExponent, RGB9, FILTERED);
    Stencil8 "stencil8" row(Uint, R8, DEPTH.difference(Can::FILTER)).stencil(1);
    Depth16Unorm "depth16unorm" row(Unorm, R16, DEPTH).depth();
    Depth24Plus "depth24plus" row(Float, R32, DEPTH).depth();
    Depth24PlusStencil8 "depth24plus-stencil8" row(Float, R32, DEPTH).depth().stencil(5);
    Depth32Float "depth32float" row(Float, R32, DEPTH).depth();
    Depth32FloatStencil8 "depth32float-stencil8" row(Float, R32, DEPTH).depth().stencil(5);
    Bc1RgbaUnorm "bc1-rgba-unorm" compressed(Unorm, 8);
    Bc1RgbaUnormSrgb "bc1-rgba-unorm-srgb" compressed(Srgb, 8);
    Bc2RgbaUnorm "bc2-rgba-unorm" compressed(Unorm, 16);
    Bc2RgbaUnormSrgb "bc2-rgba-unorm-srgb" compressed(Srgb, 16);
    Bc3RgbaUnorm "bc3-rgba-unorm" compressed(Unorm, 16);
    Bc3RgbaUnormSrgb "bc3-rgba-unorm-srgb" compressed(Srgb, 16);
    Bc4RUnorm "bc4-r-unorm" compressed(Unorm, 8);
    Bc4RSnorm "bc4-r-snorm" compressed(Snorm, 8);
    Bc5RgUnorm "bc5-rg-unorm" compressed(Unorm, 16);
    Bc5RgSnorm "bc5-rg-snorm" compressed(Snorm, 16);
    Bc6hRgbUfloat "bc6h-rgb-ufloat" compressed(Ufloat, 16);
    Bc6hRgbFloat "bc6h-rgb-float" compressed(Float, 16);
    Bc7RgbaUnorm "bc7-rgba-unorm" compressed(Unorm, 16);
    Bc7RgbaUnormSrgb "bc7-rgba-unorm-srgb" compressed(Srgb, 16);

    // Vulkan's other formats. A name that gives each channel's width starts at the highest bit.
    @extra
    R8UnormSrgb "r8unorm-srgb" row(Srgb, R8, Can::empty());
    Rg8UnormSrgb "rg8unorm-srgb" row(Srgb, RG8, Can::empty());
    Rgb8Unorm "rgb8unorm" row(Unorm, RGB8, Can::empty());
    Rgb8Snorm "rgb8snorm" row(Snorm, RGB8, Can::empty());
    Rgb8Uint "rgb8uint" row(Uint, RGB8, Can::empty());
    Rgb8Sint "rgb8sint" row(Sint, RGB8, Can::empty());
    Bgra8Snorm "bgra8snorm" row(Snorm, BGRA8, Can::empty());
    Bgra8Uint "bgra8uint" row(Uint, BGRA8, Can::empty());
    Bgra8Sint "bgra8sint" row(Sint, BGRA8, Can::empty());
    Rgb16Unorm "rgb16unorm" row(Unorm, RGB16, Can::empty());
    Rgb16Snorm "rgb16snorm" row(Snorm, RGB16, Can::empty());
    Rgb16Uint "rgb16uint" row(Uint, RGB16, Can::empty());
    Rgb16Sint "rgb16sint" row(Sint, RGB16, Can::empty());
    Rgb16Float "rgb16float" row(Float, RGB16, Can::empty());
    Rgb10a2Snorm "rgb10a2snorm" row(Snorm, RGB10A2, Can::empty());
    Rgb10a2Sint "rgb10a2sint" row(Sint, RGB10A2, Can::empty());
    Bgr10a2Unorm "bgr10a2unorm" row(Unorm, BGR10A2, Can::empty());
    Bgr10a2Snorm "bgr10a2snorm" row(Snorm, BGR10A2, Can::empty());
    Bgr10a2Uint "bgr10a2uint" row(Uint, BGR10A2, Can::empty());
    Bgr10a2Sint "bgr10a2sint" row(Sint, BGR10A2, Can::empty());
    R4g4Unorm "r4g4unorm" row(Unorm, &[at(4, 4), at(0, 4)], Can::empty());
    R5g6b5Unorm "r5g6b5unorm" row(Unorm, &[at(11, 5), at(5, 6), at(0, 5)], Can::empty());
    B5g6r5Unorm "b5g6r5unorm" row(Unorm, &[at(0, 5), at(5, 6), at(11, 5)], Can::empty());
    R5g5b5a1Unorm "r5g5b5a1unorm" row(Unorm, &[at(11, 5), at(6, 5), at(1, 5), at(0, 1)], Can::empty());
    B5g5r5a1Unorm "b5g5r5a1unorm" row(Unorm, &[at(1, 5), at(6, 5), at(11, 5), at(0, 1)], Can::empty());
    A1r5g5b5Unorm "a1r5g5b5unorm" row(Unorm, &[at(10, 5), at(5, 5), at(0, 5), at(15, 1)], Can::empty());
    A1b5g5r5Unorm "a1b5g5r5unorm" row(Unorm, &[at(0, 5), at(5, 5), at(10, 5), at(15, 1)], Can::empty());
    R4g4b4a4Unorm "r4g4b4a4unorm" row(Unorm, &[at(12, 4), at(8, 4), at(4, 4), at(0, 4)], Can::empty());
    B4g4r4a4Unorm "b4g4r4a4unorm" row(Unorm, &[at(4, 4), at(8, 4), at(12, 4), at(0, 4)], Can::empty());
    A4r4g4b4Unorm "a4r4g4b4unorm" row(Unorm, &[at(8, 4), at(4, 4), at(0, 4), at(12, 4)], Can::empty());
    A4b4g4r4Unorm "a4b4g4r4unorm" row(Unorm, &[at(0, 4), at(4, 4), at(8, 4), at(12, 4)], Can::empty());
    Rgb8UnormSrgb "rgb8unorm-srgb" row(Srgb, RGB8, Can::empty());
    Bgr8Unorm "bgr8unorm" row(Unorm, BGR8, Can::empty());
    Bgr8Snorm "bgr8snorm" row(Snorm, BGR8, Can::empty());
    Bgr8Uint "bgr8uint" row(Uint, BGR8, Can::empty());
    Bgr8Sint "bgr8sint" row(Sint, BGR8, Can::empty());
    Bgr8UnormSrgb "bgr8unorm-srgb" row(Srgb, BGR8, Can::empty());
    R8Uscaled "r8uscaled" row(Uscaled, R8, Can::empty());
    R8Sscaled "r8sscaled" row(Sscaled, R8, Can::empty());
    Rg8Uscaled "rg8uscaled" row(Uscaled, RG8, Can::empty());
    Rg8Sscaled "rg8sscaled" row(Sscaled, RG8, Can::empty());
    Rgb8Uscaled "rgb8uscaled" row(Uscaled, RGB8, Can::empty());
    Rgb8Sscaled "rgb8sscaled" row(Sscaled, RGB8, Can::empty());
    Bgr8Uscaled "bgr8uscaled" row(Uscaled, BGR8, Can::empty());
    Bgr8Sscaled "bgr8sscaled" row(Sscaled, BGR8, Can::empty());
    Rgba8Uscaled "rgba8uscaled" row(Uscaled, RGBA8, Can::empty());
    Rgba8Sscaled "rgba8sscaled" row(Sscaled, RGBA8, Can::empty());
    Bgra8Uscaled "bgra8uscaled" row(Uscaled, BGRA8, Can::empty());
    Bgra8Sscaled "bgra8sscaled" row(Sscaled, BGRA8, Can::empty());
    R16Uscaled "r16uscaled" row(Uscaled, R16, Can::empty());
    R16Sscaled "r16sscaled" row(Sscaled, R16, Can::empty());
    Rg16Uscaled "rg16uscaled" row(Uscaled, RG16, Can::empty());
    Rg16Sscaled "rg16sscaled" row(Sscaled, RG16, Can::empty());
    Rgb16Uscaled "rgb16uscaled" row(Uscaled, RGB16, Can::empty());
    Rgb16Sscaled "rgb16sscaled" row(Sscaled, RGB16, Can::empty());
    Rgba16Uscaled "rgba16uscaled" row(Uscaled, RGBA16, Can::empty());
    Rgba16Sscaled "rgba16sscaled" row(Sscaled, RGBA16, Can::empty());
    Rgb10a2Uscaled "rgb10a2uscaled" row(Uscaled, RGB10A2, Can::empty());
    Rgb10a2Sscaled "rgb10a2sscaled" row(Sscaled, RGB10A2, Can::empty());
    Bgr10a2Uscaled "bgr10a2uscaled" row(Uscaled, BGR10A2, Can::empty());
    Bgr10a2Sscaled "bgr10a2sscaled" row(Sscaled, BGR10A2, Can::empty());
    Depth16UnormStencil8 "depth16unorm-stencil8" row(Unorm, R16, Can::empty()).depth().stencil(3);
    Bc1RgbUnorm "bc1-rgb-unorm" compressed(Unorm, 8).unoffered();
    Bc1RgbUnormSrgb "bc1-rgb-unorm-srgb" compressed(Srgb, 8).unoffered();
    Etc2Rgb8Unorm "etc2-rgb8unorm" compressed(Unorm, 8).unoffered();
    Etc2Rgb8UnormSrgb "etc2-rgb8unorm-srgb" compressed(Srgb, 8).unoffered();
    Etc2Rgb8a1Unorm "etc2-rgb8a1unorm" compressed(Unorm, 8).unoffered();
    Etc2Rgb8a1UnormSrgb "etc2-rgb8a1unorm-srgb" compressed(Srgb, 8).unoffered();
    Etc2Rgba8Unorm "etc2-rgba8unorm" compressed(Unorm, 16).unoffered();
    Etc2Rgba8UnormSrgb "etc2-rgba8unorm-srgb" compressed(Srgb, 16).unoffered();
    EacR11Unorm "eac-r11unorm" compressed(Unorm, 8).unoffered();
    EacR11Snorm "eac-r11snorm" compressed(Snorm, 8).unoffered();
    EacRg11Unorm "eac-rg11unorm" compressed(Unorm, 16).unoffered();
    EacRg11Snorm "eac-rg11snorm" compressed(Snorm, 16).unoffered();
    Astc4x4Unorm "astc-4x4-unorm" astc(Unorm, 4, 4);
    Astc4x4UnormSrgb "astc-4x4-unorm-srgb" astc(Srgb, 4, 4);
    Astc5x4Unorm "astc-5x4-unorm" astc(Unorm, 5, 4);
    Astc5x4UnormSrgb "astc-5x4-unorm-srgb" astc(Srgb, 5, 4);
    Astc5x5Unorm "astc-5x5-unorm" astc(Unorm, 5, 5);
    Astc5x5UnormSrgb "astc-5x5-unorm-srgb" astc(Srgb, 5, 5);
    Astc6x5Unorm "astc-6x5-unorm" astc(Unorm, 6, 5);
    Astc6x5UnormSrgb "astc-6x5-unorm-srgb" astc(Srgb, 6, 5);
    Astc6x6Unorm "astc-6x6-unorm" astc(Unorm, 6, 6);
    Astc6x6UnormSrgb "astc-6x6-unorm-srgb" astc(Srgb, 6, 6);
    Astc8x5Unorm "astc-8x5-unorm" astc(Unorm, 8, 5);
    Astc8x5UnormSrgb "astc-8x5-unorm-srgb" astc(Srgb, 8, 5);
    Astc8x6Unorm "astc-8x6-unorm" astc(Unorm, 8, 6);
    Astc8x6UnormSrgb "astc-8x6-unorm-srgb" astc(Srgb, 8, 6);
    Astc8x8Unorm "astc-8x8-unorm" astc(Unorm, 8, 8);
    Astc8x8UnormSrgb "astc-8x8-unorm-srgb" astc(Srgb, 8, 8);
    Astc10x5Unorm "astc-10x5-unorm" astc(Unorm, 10, 5);
    Astc10x5UnormSrgb "astc-10x5-unorm-srgb" astc(Srgb, 10, 5);
    Astc10x6Unorm "astc-10x6-unorm" astc(Unorm, 10, 6);
    Astc10x6UnormSrgb "astc-10x6-unorm-srgb" astc(Srgb, 10, 6);
    Astc10x8Unorm "astc-10x8-unorm" astc(Unorm, 10, 8);
    Astc10x8UnormSrgb "astc-10x8-unorm-srgb" astc(Srgb, 10, 8);
    Astc10x10Unorm "astc-10x10-unorm" astc(Unorm, 10, 10);
    Astc10x10UnormSrgb "astc-10x10-unorm-srgb" astc(Srgb, 10, 10);
    Astc12x10Unorm "astc-12x10-unorm" astc(Unorm, 12, 10);
    Astc12x10UnormSrgb "astc-12x10-unorm-srgb" astc(Srgb, 12, 10);
    Astc12x12Unorm "astc-12x12-unorm" astc(Unorm, 12, 12);
    Astc12x12UnormSrgb "astc-12x12-unorm-srgb" astc(Srgb, 12, 12);
}

const FILTERED: Can = Can::TEXTURE.union(Can::FILTER);
const DEPTH: Can = FILTERED.union(Can::RENDER).union(Can::MULTISAMPLE);
const TARGET: Can = DEPTH.union(Can::BLEND).union(Can::RESOLVE);
const INTEGER32: Can = Can::TEXTURE
    .union(Can::RENDER)
    .union(Can::STORAGE)
    .union(Can::VERTEX)
    .union(Can::UNIFORM_TEXEL)
    .union(Can::STORAGE_TEXEL);
const INTEGER: Can = INTEGER32.union(Can::MULTISAMPLE);
const FLOAT32: Can = INTEGER32.union(Can::FILTER).union(Can::BLEND);
const COLOR: Can = INTEGER.union(TARGET);

const R8: &[Channel] = &[at(0, 8)];
const RG8: &[Channel] = &[at(0, 8), at(8, 8)];
const RGB8: &[Channel] = &[at(0, 8), at(8, 8), at(16, 8)];
const RGBA8: &[Channel] = &[at(0, 8), at(8, 8), at(16, 8), at(24, 8)];
const R16: &[Channel] = &[at(0, 16)];
const RG16: &[Channel] = &[at(0, 16), at(16, 16)];
const RGB16: &[Channel] = &[at(0, 16), at(16, 16), at(32, 16)];
const RGBA16: &[Channel] = &[at(0, 16), at(16, 16), at(32, 16), at(48, 16)];
const R32: &[Channel] = &[at(0, 32)];
const RG32: &[Channel] = &[at(0, 32), at(32, 32)];
const RGB32: &[Channel] = &[at(0, 32), at(32, 32), at(64, 32)];
const RGBA32: &[Channel] = &[at(0, 32), at(32, 32), at(64, 32), at(96, 32)];
const BGR8: &[Channel] = &[at(16, 8), at(8, 8), at(0, 8)];
const BGRA8: &[Channel] = &[at(16, 8), at(8, 8), at(0, 8), at(24, 8)];
const RGB10A2: &[Channel] = &[at(0, 10), at(10, 10), at(20, 10), at(30, 2)];
const BGR10A2: &[Channel] = &[at(20, 10), at(10, 10), at(0, 10), at(30, 2)];
const RG11B10: &[Channel] = &[at(0, 11), at(11, 11), at(22, 10)];
const RGB9: &[Channel] = &[at(0, 9), at(9, 9), at(18, 9)];

const fn at(shift: u8, bits: u8) -> Channel {
    Channel { shift, bits }
}

const fn row(numeric: Numeric, channels: &'static [Channel], capabilities: Can) -> FormatInfo {
    let (mut bits, mut index) = (0, 0);
    while index < channels.len() {
        bits += channels[index].bits as u32;
        index += 1;
    }
    FormatInfo {
        name: "",
        glsl_name: None,
        block_bytes: bits.div_ceil(8),
        block_side: 1,
        block_height: 1,
        numeric,
        channels,
        depth: false,
        stencil: false,
        capabilities,
        features: Features::empty(),
    }
}

const fn compressed(numeric: Numeric, block_bytes: u32) -> FormatInfo {
    FormatInfo {
        block_bytes,
        block_side: 4,
        block_height: 4,
        features: Features::BC_FORMATS,
        ..row(numeric, &[], FILTERED)
    }
}

const fn astc(numeric: Numeric, width: u32, height: u32) -> FormatInfo {
    FormatInfo {
        block_side: width,
        block_height: height,
        ..compressed(numeric, 16).unoffered()
    }
}

impl FormatInfo {
    const fn glsl(self, name: &'static str) -> Self {
        Self {
            glsl_name: Some(name),
            ..self
        }
    }

    const fn needs(self, features: Features) -> Self {
        Self { features, ..self }
    }

    const fn unoffered(self) -> Self {
        Self {
            capabilities: Can::empty(),
            ..self
        }
    }

    const fn depth(self) -> Self {
        Self {
            depth: true,
            ..self
        }
    }

    const fn stencil(self, block_bytes: u32) -> Self {
        Self {
            stencil: true,
            block_bytes,
            ..self
        }
    }
}
