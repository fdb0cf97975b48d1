//! The attachments of a pass, a tile at a time.
//!
//! Programs write colours straight into their textures. Depth and stencil are copied into the
//! block order of a [`DepthTile`] when a draw first needs them, and back if one changed them.

use isogfx_api::backend::{ColorAttachment, Handle, RenderPass, ResolveMode};
use isogfx_api::{MAX_COLOR_TARGETS, Store};
use isogfx_lanes::Words;

use super::attachment::Attachment;
use super::schedule::Slice;
use crate::raster::fragment::TargetPitches;
use crate::raster::primitive::{Rect, TILE};
use crate::raster::scan::{BLOCKS, BlockWords, DepthTile, Tests};
use crate::repaint::{Repainter, Resolver};
use crate::texel::Codec;
use crate::texture::{Plane, View};

/// The attachments of a pass. Tiles lie in their first layer, and [`Targets::layer`] gives the others.
pub struct Targets<'a> {
    size: [u32; 2],
    /// The only pixels that the pass changes.
    pub area: Rect,
    pub samples: u32,
    pub layers: u32,
    view_mask: u32,
    pub pitches: TargetPitches,
    colors: [Option<Attachment<'a>>; MAX_COLOR_TARGETS],
    resolves: [Option<(Attachment<'a>, &'a Resolver)>; MAX_COLOR_TARGETS],
    /// Depth, then stencil.
    tested: [Option<Attachment<'a>>; 2],
}

impl<'a> Targets<'a> {
    /// The attachments of `pass`. Any resolver that they need is added to `repainter`.
    pub fn new(pass: &'a RenderPass, repainter: &'a mut Repainter) -> Self {
        let codec_of = |view: &Handle| view.get::<View>().codec();
        let colors = pass.colors.iter().flatten();
        for view in colors.filter_map(|color| color.resolve.as_ref()) {
            repainter.resolver(codec_of(view), ResolveMode::Mean);
        }
        let repainter = &*repainter;
        let color = |color: &'a ColorAttachment| {
            let clear = color
                .clear
                .map(|clear| codec_of(&color.view).encode_clear(clear));
            let store = if color.discard {
                Store::Discard
            } else {
                Store::Keep
            };
            let view = color.view.get::<View>();
            Attachment::new(view, view.plane(), clear, store).skip_layers(color.slice.unwrap_or(0))
        };
        let resolve = |color: &'a ColorAttachment| {
            let view = color.resolve.as_ref()?;
            Some((
                Attachment::new(view.get(), Plane::Main, None, Store::Keep),
                repainter.known_resolver(codec_of(view), ResolveMode::Mean),
            ))
        };
        let tested = pass.depth_stencil.as_ref().map_or([None; 2], |target| {
            let (view, format) = (target.view.get(), target.view.get::<View>().desc.format);
            let depth = target
                .clear_depth
                .map(|depth| Codec::of(format).encode_clear([depth.abs().into(); 4]));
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
        let colors = pass.colors.each_ref().map(|it| it.as_ref().map(color));
        let whole = Rect::new(0, 0, pass.size[0], pass.size[1]);
        let area = pass
            .area
            .map(|it| Rect::new(it.x, it.y, it.width, it.height));
        Self {
            size: pass.size,
            area: area.unwrap_or(whole).intersect(whole),
            samples: pass.samples,
            layers: pass.layers.max(u32::BITS - pass.view_mask.leading_zeros()),
            view_mask: pass.view_mask,
            pitches: TargetPitches::new(colors.map(|color| color.map(|it| it.pitches()))),
            colors,
            resolves: pass
                .colors
                .each_ref()
                .map(|it| it.as_ref().and_then(resolve)),
            tested,
        }
    }

    /// What becomes of the depth and of the stencil, if there are any.
    pub fn tested_stores(&self) -> [Option<Store>; 2] {
        self.tested.map(|plane| plane.map(|it| it.store))
    }

    /// Whether the pass touches a layer.
    pub fn has_view(&self, layer: u32) -> bool {
        self.view_mask == 0 || self.view_mask >> layer & 1 == 1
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
        for pair in self.colors.iter().zip(&self.resolves) {
            if let (Some(samples), Some((resolved, resolver))) = pair {
                let (width, rows) = (tile.width() as u32, 0..(tile.bottom - tile.top) as u32);
                resolver.resolve(samples.picture(tile), resolved.picture(tile), width, rows);
            }
        }
        for attachment in self.colors.iter().flatten() {
            if attachment.store == Store::Discard {
                attachment.fill(tile, [0; 4]);
            }
        }
    }
}

/// Which of a tile's depth and stencil planes are in its [`DepthTile`].
pub struct Resident<'a> {
    tile: Rect,
    /// The part of it that is in the pass's area.
    inside: Rect,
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
    pub fn new(targets: &Targets<'a>, [tile, inside]: [Rect; 2], starts: bool) -> Self {
        let plane = |attachment: Attachment<'a>| {
            let mut clear = attachment.clear.filter(|_| starts);
            // A clear of a part cannot wait, since the rest has to be loaded.
            if let Some(texel) = clear.take_if(|_| inside != tile) {
                attachment.fill(inside, texel);
            }
            ResidentPlane {
                attachment,
                clear,
                loaded: false,
                changed: false,
            }
        };
        Self {
            tile,
            inside,
            planes: targets.tested.map(|attachment| attachment.map(plane)),
        }
    }

    /// Loads what these tests need.
    pub fn prepare(&mut self, tests: &Tests, tile: &mut DepthTile) {
        let uses = [
            (tests.reads_depth(), tests.writes_depth(), &mut tile.depth),
            (
                tests.reads_stencil(),
                tests.writes_stencil(),
                &mut tile.stencil,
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
            .zip([&mut tile.depth, &mut tile.stencil])
        {
            let Some(plane) = plane else { continue };
            if ends && plane.attachment.store == Store::Discard {
                plane.attachment.fill(self.inside, [0; 4]);
            } else if plane.changed {
                plane.attachment.store_blocks(self.tile, blocks);
            } else if let Some(texel) = plane.clear {
                plane.attachment.fill(self.tile, texel);
            }
        }
    }
}
