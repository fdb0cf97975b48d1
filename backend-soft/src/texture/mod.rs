//! Textures and their views.
//!
//! A texel takes whole words, so that two stores never share one. Rows, samples, layers and levels
//! follow each other in that order: each sample is a picture of its own.
//!
//! The host may map a linear texture, so its texels are *packed* with no gaps, and found by their bytes.

mod compressed;
mod rows;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32};

use isogfx_api::backend::{ExtraTexture, TextureLayout, ViewDesc};
use isogfx_api::{Aspect, Format, Numeric, Result, TextureDesc};
use isogfx_lanes::OUT_OF_RANGE;

use crate::storage::{LINE_WORDS, Storage};
use crate::texel::Codec;

/// One kind of data that a texture has for each texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plane {
    /// Colour or depth. Compressed colour is decoded into it.
    Main,
    /// Stencil.
    Stencil,
    /// Compressed blocks as they were written, which copies and uncompressed views see.
    Blocks,
    /// Compressed colour, decoded as signed if the format is not, and the other way round.
    OtherSign,
}

impl Plane {
    /// How its texels are stored in a texture, or seen through a view, of a format.
    pub fn codec(self, format: Format) -> Codec {
        match self {
            Self::Stencil => Codec::STENCIL,
            _ => Codec::of(format),
        }
    }
}

/// Where the levels of a plane are.
///
/// Level `n` starts at `limit - (span >> n)`, so that lanes find their levels without a table. The
/// gaps that this leaves are never touched.
#[derive(Clone, Copy, Debug, Default)]
pub struct Levels {
    /// The address that the levels approach.
    pub limit: u32,
    /// The distance to the limit from the first level.
    pub span: u32,
}

/// One level of one plane. Of [`Plane::Blocks`], it counts blocks as texels.
#[derive(Clone, Copy, Debug)]
pub struct LevelLayout {
    /// Its first word.
    pub offset: u32,
    /// Texels in a row.
    pub width: u32,
    /// Rows in a picture.
    pub height: u32,
    /// Layers, or slices of a volume.
    pub layers: u32,
    /// Pictures in a layer.
    pub samples: u32,
    /// Words in a texel.
    pub texel_words: u32,
    /// Bytes from one texel to the next: those of its words, unless it is packed.
    pub texel_bytes: u32,
}

impl LevelLayout {
    /// The shape of a level, at address zero.
    fn of(desc: &TextureDesc, extra: ExtraTexture, plane: Plane, level: u32) -> Self {
        let info = desc.format.info();
        let ([across, down], texel_words) = match plane {
            Plane::Main | Plane::OtherSign => ([1; 2], Codec::of(desc.format).words()),
            Plane::Stencil => ([1; 2], 1),
            Plane::Blocks => (desc.format.block_size(), info.block_bytes / 4),
        };
        let [width, height, layers] = desc.level_size(level);
        Self {
            offset: 0,
            width: width.div_ceil(across),
            height: height.div_ceil(down),
            layers,
            samples: desc.samples,
            texel_words,
            texel_bytes: if extra.is_linear {
                info.block_bytes
            } else {
                4 * texel_words
            },
        }
    }

    /// Whether texels share words.
    pub fn is_packed(&self) -> bool {
        !self.texel_bytes.is_multiple_of(4)
    }

    /// The first byte of a texel.
    pub fn byte(&self, x: u32, y: u32, picture: u32) -> usize {
        let texel = (picture * self.height + y) * self.width + x;
        4 * self.offset as usize + texel as usize * self.texel_bytes as usize
    }

    /// The first word of a texel that is not packed. Picture `layer * samples + sample` holds a sample of a layer.
    pub fn address(&self, x: u32, y: u32, picture: u32) -> u32 {
        self.offset + ((picture * self.height + y) * self.width + x) * self.texel_words
    }

    fn word_count(&self) -> u64 {
        let factors = [
            self.width,
            self.height,
            self.layers,
            self.samples,
            self.texel_bytes,
        ];
        factors.map(u64::from).iter().product::<u64>().div_ceil(4)
    }
}

/// A texture.
pub struct Texture {
    /// What it is made of.
    pub desc: TextureDesc,
    /// Its words.
    pub storage: Arc<Storage>,
    extra: ExtraTexture,
    /// By [`Plane`].
    planes: [Levels; 4],
    /// Whether its words are gone or are another resource's, though a bind group may still hold it.
    pub is_released: AtomicBool,
}

impl Texture {
    /// A texture of zeros.
    pub fn new(label: &str, desc: &TextureDesc) -> Result<Self> {
        let extra = ExtraTexture::default();
        let (planes, words) = arrange(desc, extra);
        Ok(Self {
            desc: *desc,
            extra,
            storage: Storage::zeroed(label, words)?.into(),
            planes,
            is_released: false.into(),
        })
    }

    /// A texture of the words of a buffer, from its byte `offset` on.
    pub fn placed(
        desc: &TextureDesc,
        extra: ExtraTexture,
        buffer: Arc<Storage>,
        offset: u64,
    ) -> Self {
        let ((planes, words), first) = (arrange(desc, extra), offset as usize / 4);
        Self {
            extra,
            desc: *desc,
            storage: Storage::part(buffer, first..first + words as usize).into(),
            planes,
            is_released: false.into(),
        }
    }

    /// How a texture lies in a buffer, unless programs could not address it.
    pub fn layout_in_buffer(desc: &TextureDesc, extra: ExtraTexture) -> Option<TextureLayout> {
        let ([Levels { limit, span }, ..], words) = arrange(desc, extra);
        let is_packed = LevelLayout::of(desc, extra, Plane::Main, 0).is_packed();
        let levels = 0..if extra.is_linear { desc.levels } else { 0 };
        let addresses = if is_packed { 4 * words } else { words };
        (addresses < OUT_OF_RANGE.into()).then(|| TextureLayout {
            size: 4 * words,
            alignment: 4 * LINE_WORDS as u64,
            levels: levels
                .map(|level| 4 * u64::from(limit - (span >> level)))
                .collect(),
        })
    }

    /// All its words.
    pub fn words(&self) -> &[AtomicU32] {
        self.storage.words()
    }

    /// One level of a plane that it has.
    pub fn level_layout(&self, plane: Plane, level: u32) -> LevelLayout {
        let Levels { limit, span } = self.planes[plane as usize];
        LevelLayout {
            offset: limit.wrapping_sub(span >> level),
            ..LevelLayout::of(&self.desc, self.extra, plane, level)
        }
    }
}

/// Where the levels of each plane are, and the words that all take.
fn arrange(desc: &TextureDesc, extra: ExtraTexture) -> ([Levels; 4], u64) {
    let mut planes = [Levels::default(); 4];
    let (mut end, mut last_row) = (0, 0);
    let other_sign = extra.has_both_signs.then_some(Plane::OtherSign);
    for plane in planes_of(desc.format, Aspect::All).chain(other_sign) {
        let words = |level| LevelLayout::of(desc, extra, plane, level).word_count();
        let span = (0..desc.levels)
            .map(|level| words(level) << (level + 1))
            .max()
            .unwrap_or(0);
        // The callers refuse whatever does not fit.
        planes[plane as usize] = Levels {
            limit: (end + span) as u32,
            span: span as u32,
        };
        let last = desc.levels - 1;
        end += span - (span >> last) + words(last);
        let layout = LevelLayout::of(desc, extra, plane, last);
        last_row = layout.width * layout.texel_words;
    }
    // A filter loads the row and the texels after its own, though they may have no weight. Past the end that
    // would be slow, and in a texture of one row every lookup would go there.
    let padding = if extra.is_linear {
        0
    } else {
        u64::from(last_row) + LINE_WORDS as u64
    };
    (planes, end + padding)
}

/// The planes that hold an aspect of a format. Shaders read the first, and the CPU sees the last.
fn planes_of(format: Format, aspect: Aspect) -> impl Iterator<Item = Plane> {
    let planes = [
        (
            Plane::Main,
            format != Format::Stencil8 && aspect != Aspect::Stencil,
        ),
        (
            Plane::Stencil,
            format.info().stencil && aspect != Aspect::Depth,
        ),
        (Plane::Blocks, format.is_compressed()),
    ];
    planes
        .into_iter()
        .filter_map(|(plane, present)| present.then_some(plane))
}

/// Whether a compressed format has negative values.
fn is_signed(format: Format) -> bool {
    matches!(format.info().numeric, Numeric::Snorm | Numeric::Float)
}

/// Some levels and layers of a texture.
#[derive(Clone)]
pub struct View {
    /// The texture.
    pub texture: Arc<Texture>,
    /// Which part of it, and in which format.
    pub desc: ViewDesc,
}

impl View {
    /// A view of a texture.
    pub fn new(texture: Arc<Texture>, desc: &ViewDesc) -> Self {
        Self {
            texture,
            desc: desc.clone(),
        }
    }

    /// How the texels that shaders read through it are stored.
    pub fn codec(&self) -> Codec {
        self.plane().codec(self.desc.format)
    }

    /// Its first level.
    pub fn layout(&self) -> LevelLayout {
        self.texture
            .level_layout(self.plane(), self.desc.levels.start)
    }

    /// Where those texels' levels are, from the view's first.
    pub fn levels(&self) -> Levels {
        let Levels { limit, span } = self.texture.planes[self.plane() as usize];
        Levels {
            limit,
            span: span >> self.desc.levels.start,
        }
    }

    /// The plane that shaders read through it.
    pub fn plane(&self) -> Plane {
        if self.texture.desc.format.is_compressed() && !self.desc.format.is_compressed() {
            return Plane::Blocks;
        }
        if self.texture.extra.has_both_signs
            && is_signed(self.texture.desc.format) != is_signed(self.desc.format)
        {
            return Plane::OtherSign;
        }
        planes_of(self.texture.desc.format, self.desc.aspect)
            .next()
            .unwrap_or(Plane::Main)
    }
}
