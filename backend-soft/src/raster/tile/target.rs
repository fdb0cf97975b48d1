//! The attachments of a pass, a tile at a time.
//!
//! Programs write colours straight into their textures. Depth and stencil are copied into the
//! block order of a [`DepthTile`] when a draw first needs them, and back if one changed them.

use std::sync::atomic::AtomicU32;

use isogfx_api::backend::{ColorAttachment, Handle, RenderPass};
use isogfx_api::{Format, MAX_COLOR_TARGETS, Numeric};
use rustc_hash::FxHashMap;

use super::resolve::Resolver;
use super::schedule::Slice;
use crate::lane::{Level, Words};
use crate::parallel::with_machine;
use crate::raster::primitive::{Rect, TILE};
use crate::raster::scan::{BLOCK_WIDTH, BLOCKS, BLOCKS_ACROSS, BlockWords, DepthTile, Tests};
use crate::storage;
use crate::texel::Codec;
use crate::texture::{Plane, Surface, View};

/// One layer of one level of one plane, with all its samples.
#[derive(Clone, Copy)]
struct Attachment<'a> {
    words: &'a [AtomicU32],
    /// Its addresses count from the start of `words`.
    surface: Surface,
    /// The words of the texel that the pass starts by clearing it to.
    clear: Option<[u32; 4]>,
}

impl<'a> Attachment<'a> {
    fn new(view: &'a View, plane: Plane, slice: Option<u32>, clear: Option<[u32; 4]>) -> Self {
        let surface = view.texture.surface(plane, view.desc.levels.start);
        let layer = slice.unwrap_or(view.desc.layers.start);
        let [start, end] =
            [layer, layer + 1].map(|layer| surface.address(0, 0, layer * surface.samples) as usize);
        Self {
            words: &view.texture.words()[start..end],
            surface: Surface {
                offset: 0,
                ..surface
            },
            clear,
        }
    }

    /// Calls `visit` with the sample, the row in the tile and the words of each row of a tile.
    #[inline(always)]
    fn for_each_row(&self, tile: Rect, mut visit: impl FnMut(usize, usize, &mut [u32])) {
        let length = tile.width() * self.surface.texel_words as usize;
        for sample in 0..self.surface.samples {
            for (row, y) in (tile.top..tile.bottom).enumerate() {
                let start = self.surface.address(tile.left as u32, y as u32, sample) as usize;
                // SAFETY: only the thread that draws a tile touches its texels. Slices do not overlap,
                // and a pass that binds one of its own targets is refused.
                visit(sample as usize, row, unsafe {
                    storage::exclusive(&self.words[start..][..length])
                });
            }
        }
    }

    fn clear_tile(&self, tile: Rect) {
        let Some(texel) = self.clear else { return };
        let texel = &texel[..self.surface.texel_words as usize];
        let mut pattern = [0; 4 * TILE as usize];
        pattern
            .iter_mut()
            .zip(texel.iter().cycle())
            .for_each(|(word, &clear)| *word = clear);
        self.for_each_row(tile, |_, _, words| {
            words.copy_from_slice(&pattern[..words.len()])
        });
    }

    /// Calls `copy` with the words of each row of each block: in the texture, and in `blocks`.
    #[inline(always)]
    fn pair_with_blocks(
        &self,
        tile: Rect,
        blocks: &mut [BlockWords],
        copy: impl Fn(&mut [u32], &mut [u32]),
    ) {
        let samples = self.surface.samples as usize;
        self.for_each_row(tile, |sample, row, words| {
            let blocks = &mut blocks[row / 2 * BLOCKS_ACROSS * samples + sample..];
            let half = row % 2 * BLOCK_WIDTH;
            let (whole, rest) = words.as_chunks_mut::<BLOCK_WIDTH>();
            for (column, words) in whole.iter_mut().enumerate() {
                copy(
                    words,
                    &mut blocks[column * samples].0[half..][..BLOCK_WIDTH],
                );
            }
            if !rest.is_empty() {
                copy(
                    rest,
                    &mut blocks[whole.len() * samples].0[half..][..rest.len()],
                );
            }
        });
    }
}

/// The attachments of a pass.
pub struct Targets<'a> {
    pub size: [u32; 2],
    pub samples: u32,
    colors: [Option<Attachment<'a>>; MAX_COLOR_TARGETS],
    resolves: [Option<(Attachment<'a>, &'a Resolver)>; MAX_COLOR_TARGETS],
    /// Depth, then stencil.
    tested: [Option<Attachment<'a>>; 2],
}

impl<'a> Targets<'a> {
    /// The attachments of `pass`. Any resolver that they need is added to `resolvers`.
    pub fn new(
        pass: &'a RenderPass,
        resolvers: &'a mut FxHashMap<Format, Resolver>,
        level: Level,
    ) -> Self {
        let format_of = |view: &Handle| view.get::<View>().texture.desc.format;
        for format in pass
            .colors
            .iter()
            .flatten()
            .filter_map(|color| color.resolve.as_ref())
            .map(format_of)
        {
            resolvers
                .entry(format)
                .or_insert_with(|| Resolver::new(format, level));
        }
        let resolvers = &*resolvers;
        let color = |color: &'a ColorAttachment| {
            let clear = color
                .clear
                .map(|clear| encode(format_of(&color.view), clear));
            Attachment::new(color.view.get(), Plane::Main, color.slice, clear)
        };
        let resolve = |color: &'a ColorAttachment| {
            let view = color.resolve.as_ref()?;
            Some((
                Attachment::new(view.get(), Plane::Main, None, None),
                &resolvers[&format_of(view)],
            ))
        };
        let tested = pass.depth_stencil.as_ref().map_or([None; 2], |target| {
            let (view, format) = (target.view.get(), format_of(&target.view));
            let depth = target
                .clear_depth
                .map(|depth| encode(format, [depth.abs().into(); 4]));
            let stencil = target.clear_stencil.map(|stencil| [stencil.into(); 4]);
            [
                format
                    .info()
                    .depth
                    .then(|| Attachment::new(view, Plane::Main, None, depth)),
                format
                    .info()
                    .stencil
                    .then(|| Attachment::new(view, Plane::Stencil, None, stencil)),
            ]
        });
        Self {
            size: pass.size,
            samples: pass.samples,
            colors: pass.colors.each_ref().map(|it| it.as_ref().map(color)),
            resolves: pass
                .colors
                .each_ref()
                .map(|it| it.as_ref().and_then(resolve)),
            tested,
        }
    }

    /// The number of columns and of rows of tiles.
    pub fn grid(&self) -> [usize; 2] {
        self.size.map(|pixels| pixels.div_ceil(TILE) as usize)
    }

    /// The pixels of a slice of a tile.
    pub fn pixels(&self, slice: &Slice) -> Rect {
        let [left, top] = slice.tile.map(|tiles| tiles as u32 * TILE);
        Rect::new(left, top + slice.rows.start, TILE, slice.rows.len() as u32).intersect(Rect::new(
            0,
            0,
            self.size[0],
            self.size[1],
        ))
    }

    /// The words of the colour target at a location.
    pub fn color(&self, location: usize) -> Words<'a> {
        self.colors[location]
            .map(|attachment| attachment.words.into())
            .unwrap_or_default()
    }

    pub fn clear_colors(&self, tile: Rect) {
        self.colors
            .iter()
            .flatten()
            .for_each(|attachment| attachment.clear_tile(tile));
    }

    /// Starts to load a tile's colours, but for those that were just cleared if the pass `starts` here.
    pub fn prefetch_colors(&self, tile: Rect, starts: bool) {
        for attachment in self
            .colors
            .iter()
            .flatten()
            .filter(|attachment| !starts || attachment.clear.is_none())
        {
            attachment.for_each_row(tile, |_, _, words| {
                (0..words.len())
                    .step_by(storage::LINE_WORDS)
                    .for_each(|word| storage::prefetch(words, word));
            });
        }
    }

    pub fn resolve(&self, tile: Rect) {
        for (location, resolve) in self.resolves.iter().enumerate() {
            if let Some((resolved, resolver)) = resolve {
                let words = [self.color(location), resolved.words.into()];
                with_machine(|machine| resolver.resolve(machine, words, self.size, tile));
            }
        }
    }
}

/// The words of a texel with this colour.
fn encode(format: Format, color: [f64; 4]) -> [u32; 4] {
    let codec = Codec::of(format);
    codec.encode_constant(color.map(|channel| match codec.numeric() {
        Numeric::Uint => channel as u32,
        Numeric::Sint => channel as i32 as u32,
        _ => (channel as f32).to_bits(),
    }))
}

/// Which of a tile's depth and stencil planes are in its [`DepthTile`].
pub struct Resident<'a> {
    tile: Rect,
    planes: [Option<ResidentPlane<'a>>; 2],
}

struct ResidentPlane<'a> {
    attachment: Attachment<'a>,
    loaded: bool,
    changed: bool,
}

impl<'a> Resident<'a> {
    /// Neither is at first. Only if the pass `starts` here do its clears apply.
    pub fn new(targets: &Targets<'a>, tile: Rect, starts: bool) -> Self {
        let plane = |attachment: Attachment<'a>| ResidentPlane {
            attachment: Attachment {
                clear: attachment.clear.filter(|_| starts),
                ..attachment
            },
            loaded: false,
            changed: false,
        };
        Self {
            tile,
            planes: targets.tested.map(|attachment| attachment.map(plane)),
        }
    }

    /// Loads what these tests need.
    pub fn prepare(&mut self, tests: &Tests, tile: &mut DepthTile) {
        let uses = [
            (tests.reads_depth(), tests.writes_depth(), &mut *tile.depth),
            (
                tests.reads_stencil(),
                tests.writes_stencil(),
                &mut *tile.stencil,
            ),
        ];
        for (plane, (reads, writes, blocks)) in self.planes.iter_mut().zip(uses) {
            let Some(plane) = plane.as_mut().filter(|_| reads) else {
                continue;
            };
            plane.changed |= writes;
            if std::mem::replace(&mut plane.loaded, true) {
                continue;
            }
            let count = BLOCKS * plane.attachment.surface.samples as usize;
            match plane.attachment.clear {
                Some([word, ..]) => blocks[..count].fill(BlockWords([word; 16])),
                None => plane
                    .attachment
                    .pair_with_blocks(self.tile, blocks, |texels, block| {
                        block.copy_from_slice(texels)
                    }),
            }
        }
    }

    /// Stores what was cleared or changed.
    pub fn write_back(self, tile: &mut DepthTile) {
        for (plane, blocks) in self
            .planes
            .into_iter()
            .zip([&mut *tile.depth, &mut *tile.stencil])
        {
            match plane {
                Some(ResidentPlane {
                    attachment,
                    changed: true,
                    ..
                }) => {
                    attachment.pair_with_blocks(self.tile, blocks, |texels, block| {
                        texels.copy_from_slice(block)
                    });
                }
                Some(ResidentPlane { attachment, .. }) => attachment.clear_tile(self.tile),
                None => {}
            }
        }
    }
}
