//! Textures and their views.
//!
//! A texel takes whole words, so that two stores never share one. Rows, samples, layers and levels
//! follow each other in that order: each sample is a picture of its own.

mod compressed;
mod rows;

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use isogfx_api::backend::{Pitch, TextureLayout, ViewDesc};
use isogfx_api::{Aspect, Format, Result, TextureDesc};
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
}

impl Plane {
    /// How its texels are stored in a texture, or seen through a view, of a format.
    pub fn codec(self, format: Format) -> Codec {
        match self {
            Self::Stencil => Codec::STENCIL,
            Self::Main | Self::Blocks => Codec::of(format),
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
}

impl LevelLayout {
    /// The shape of a level, at address zero.
    fn of(desc: &TextureDesc, plane: Plane, level: u32) -> Self {
        let info = desc.format.info();
        let (side, texel_words) = match plane {
            Plane::Main => (1, Codec::of(desc.format).words()),
            Plane::Stencil => (1, 1),
            Plane::Blocks => (info.block_side, info.block_bytes / 4),
        };
        let [width, height, layers] = desc.level_size(level);
        Self {
            offset: 0,
            width: width.div_ceil(side),
            height: height.div_ceil(side),
            layers,
            samples: desc.samples,
            texel_words,
        }
    }

    /// The first word of a texel. Picture `layer * samples + sample` holds a sample of a layer.
    pub fn address(&self, x: u32, y: u32, picture: u32) -> u32 {
        self.offset + ((picture * self.height + y) * self.width + x) * self.texel_words
    }

    fn word_count(&self) -> u64 {
        [
            self.width,
            self.height,
            self.layers,
            self.samples,
            self.texel_words,
        ]
        .map(u64::from)
        .iter()
        .product()
    }
}

/// A texture.
pub struct Texture {
    /// What it is made of.
    pub desc: TextureDesc,
    /// Its words.
    pub storage: Storage,
    /// By [`Plane`].
    planes: [Levels; 3],
}

impl Texture {
    /// A texture of zeros.
    pub fn new(label: &str, desc: &TextureDesc) -> Result<Self> {
        let (planes, words) = arrange(desc);
        Ok(Self {
            desc: *desc,
            storage: Storage::zeroed(label, words)?,
            planes,
        })
    }

    /// A texture of the words of a buffer, from its byte `offset` on.
    pub fn placed(desc: &TextureDesc, buffer: Arc<Storage>, offset: u64) -> Self {
        let ((planes, words), first) = (arrange(desc), offset as usize / 4);
        Self {
            desc: *desc,
            storage: Storage::part(buffer, first..first + words as usize),
            planes,
        }
    }

    /// How a texture lies in a buffer, unless programs could not address it.
    pub fn layout_in_buffer(desc: &TextureDesc) -> Option<TextureLayout> {
        let (format, words) = (desc.format, arrange(desc).1);
        let is_linear = desc.samples == 1
            && !format.is_compressed()
            && format.aspect(Aspect::Depth).is_none()
            && format.info().block_bytes.is_multiple_of(4);
        (words < OUT_OF_RANGE.into()).then(|| TextureLayout {
            size: 4 * words,
            alignment: 4 * LINE_WORDS as u64,
            linear: is_linear.then(|| Pitch::packed(format, desc.size)),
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
            ..LevelLayout::of(&self.desc, plane, level)
        }
    }
}

/// Where the levels of each plane are, and the words that all take.
fn arrange(desc: &TextureDesc) -> ([Levels; 3], u64) {
    let mut planes = [Levels::default(); 3];
    let mut end = 0;
    for plane in planes_of(desc.format, Aspect::All) {
        let words = |level| LevelLayout::of(desc, plane, level).word_count();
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
    }
    (planes, end)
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
        planes_of(self.texture.desc.format, self.desc.aspect)
            .next()
            .unwrap_or(Plane::Main)
    }
}
