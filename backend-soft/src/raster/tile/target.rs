//! The attachments of a pass, a tile at a time.
//!
//! Programs write colours straight into their textures. Depth and stencil are copied into the
//! block order of a [`DepthTile`] when a draw first needs them, and back if one changed them.

use isogfx_api::backend::{ColorAttachment, Handle, RenderPass};
use isogfx_api::{Format, MAX_COLOR_TARGETS, Numeric, Store};
use rustc_hash::FxHashMap;

use super::attachment::Attachment;
use super::resolve::Resolver;
use super::schedule::Slice;
use crate::lane::{Level, Words};
use crate::parallel::with_machine;
use crate::raster::primitive::{Rect, TILE};
use crate::raster::scan::{BLOCKS, BlockWords, DepthTile, Tests};
use crate::texel::Codec;
use crate::texture::{Plane, View};

/// The attachments of a pass. Tiles lie in their first layer, and [`Targets::layer`] gives the others.
pub struct Targets<'a> {
    pub size: [u32; 2],
    pub samples: u32,
    layers: u32,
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
        let format_of = |view: &Handle| view.get::<View>().desc.format;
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
            let store = if color.discard {
                Store::Discard
            } else {
                Store::Keep
            };
            Attachment::new(color.view.get(), Plane::Main, clear, store)
                .skip_layers(color.slice.unwrap_or(0))
        };
        let resolve = |color: &'a ColorAttachment| {
            let view = color.resolve.as_ref()?;
            Some((
                Attachment::new(view.get(), Plane::Main, None, Store::Keep),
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
                    .then(|| Attachment::new(view, Plane::Main, depth, target.depth_store)),
                format
                    .info()
                    .stencil
                    .then(|| Attachment::new(view, Plane::Stencil, stencil, target.stencil_store)),
            ]
        });
        Self {
            size: pass.size,
            samples: pass.samples,
            layers: pass.layers,
            colors: pass.colors.each_ref().map(|it| it.as_ref().map(color)),
            resolves: pass
                .colors
                .each_ref()
                .map(|it| it.as_ref().and_then(resolve)),
            tested,
        }
    }

    /// One layer of the attachments.
    pub fn layer(&self, layer: u32) -> Self {
        let skip = |attachment: Attachment<'a>| attachment.skip_layers(layer);
        Self {
            layers: 1,
            colors: self.colors.map(|color| color.map(skip)),
            resolves: self
                .resolves
                .map(|it| it.map(|(resolved, resolver)| (skip(resolved), resolver))),
            tested: self.tested.map(|plane| plane.map(skip)),
            ..*self
        }
    }

    /// The number of columns and of rows of tiles in a layer.
    pub fn grid(&self) -> [usize; 2] {
        self.size.map(|pixels| pixels.div_ceil(TILE) as usize)
    }

    /// The tiles of all layers as one grid, with each layer below the one before.
    pub fn stacked_grid(&self) -> [usize; 2] {
        let [columns, rows] = self.grid();
        [columns, rows * self.layers as usize]
    }

    /// For a slice of the stacked grid: its tile in its layer, that layer, and its pixels.
    pub fn locate(&self, slice: &Slice) -> ([usize; 2], u32, Rect) {
        let ([column, row], [_, rows]) = (slice.tile, self.grid());
        let tile = [column, row % rows];
        let [left, top] = tile.map(|tiles| tiles as u32 * TILE);
        let pixels = Rect::new(left, top + slice.rows.start, TILE, slice.rows.len() as u32);
        let whole = Rect::new(0, 0, self.size[0], self.size[1]);
        (tile, (row / rows) as u32, pixels.intersect(whole))
    }

    /// The words of the colour target at a location.
    pub fn color(&self, location: usize) -> Words<'a> {
        self.colors[location]
            .map(|attachment| attachment.words().into())
            .unwrap_or_default()
    }

    pub fn clear_colors(&self, tile: Rect) {
        for attachment in self.colors.iter().flatten() {
            if let Some(texel) = attachment.clear {
                attachment.fill(tile, texel);
            }
        }
    }

    /// Starts to load a tile's colours, but for those that were just cleared if the pass `starts` here.
    pub fn prefetch_colors(&self, tile: Rect, starts: bool) {
        for attachment in self
            .colors
            .iter()
            .flatten()
            .filter(|attachment| !starts || attachment.clear.is_none())
        {
            attachment.prefetch(tile);
        }
    }

    /// Ends the pass in a tile: resolves its colours, and then zeroes those that are discarded.
    pub fn finish_colors(&self, tile: Rect) {
        for (location, resolve) in self.resolves.iter().enumerate() {
            if let Some((resolved, resolver)) = resolve {
                let words = [self.color(location), resolved.words().into()];
                with_machine(|machine| resolver.resolve(machine, words, self.size, tile));
            }
        }
        for attachment in self.colors.iter().flatten() {
            if attachment.store == Store::Discard {
                attachment.fill(tile, [0; 4]);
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
    /// The texel that this scene starts by clearing it to.
    clear: Option<[u32; 4]>,
    loaded: bool,
    changed: bool,
}

impl<'a> Resident<'a> {
    /// No plane is loaded at first. Only if the pass `starts` here do its clears apply.
    pub fn new(targets: &Targets<'a>, tile: Rect, starts: bool) -> Self {
        let plane = |attachment: Attachment<'a>| ResidentPlane {
            attachment,
            clear: attachment.clear.filter(|_| starts),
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
            let count = BLOCKS * plane.attachment.samples();
            match plane.clear {
                Some([word, ..]) => blocks[..count].fill(BlockWords([word; 16])),
                None => plane.attachment.load_blocks(self.tile, blocks),
            }
        }
    }

    /// Stores what was cleared or changed. If the pass `ends` here, it zeroes what is discarded.
    pub fn write_back(self, tile: &mut DepthTile, ends: bool) {
        for (plane, blocks) in self
            .planes
            .into_iter()
            .zip([&mut *tile.depth, &mut *tile.stencil])
        {
            let Some(plane) = plane else { continue };
            if ends && plane.attachment.store == Store::Discard {
                plane.attachment.fill(self.tile, [0; 4]);
            } else if plane.changed {
                plane.attachment.store_blocks(self.tile, blocks);
            } else if let Some(texel) = plane.clear {
                plane.attachment.fill(self.tile, texel);
            }
        }
    }
}
