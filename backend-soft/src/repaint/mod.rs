//! Clears, blits and resolves: the transfers that compute texels. Each is a lane program.

mod blit;
mod painter;
mod resolve;

use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use isogfx_api::backend::{BlitFilter, ClearValue, ResolveMode, Swizzle, TextureRegion, ViewDesc};
use isogfx_api::{Aspect, Dimension, Format};
use isogfx_lanes::Level;
use rustc_hash::FxHashMap;

pub use painter::Picture;
pub use resolve::Resolver;

use crate::engine::Engine;
use crate::parallel::Pool;
use crate::texel::Codec;
use crate::texture::{Plane, Texture, View};
use blit::BlitKind;
use painter::Painter;

/// A thread takes rows of about this many texels at a time.
const TASK_TEXELS: u32 = 1 << 16;

/// Runs those transfers, and keeps their programs.
pub struct Repainter {
    pool: Arc<Pool>,
    level: Level,
    /// By the bytes that a texel takes.
    clears: FxHashMap<u32, Painter>,
    blits: FxHashMap<BlitKind, Painter>,
    resolvers: FxHashMap<(Codec, ResolveMode), Resolver>,
}

impl Repainter {
    pub fn new(engine: &Engine) -> Self {
        Self {
            pool: engine.pool.clone(),
            level: engine.level,
            clears: FxHashMap::default(),
            blits: FxHashMap::default(),
            resolvers: FxHashMap::default(),
        }
    }

    /// A resolver, which is compiled if it is new.
    pub fn resolver(&mut self, codec: Codec, mode: ResolveMode) -> &Resolver {
        let compile = || Resolver::new(codec, mode, self.level);
        self.resolvers.entry((codec, mode)).or_insert_with(compile)
    }

    /// A resolver that [`resolver`](Self::resolver) has given before.
    pub fn known_resolver(&self, codec: Codec, mode: ResolveMode) -> &Resolver {
        &self.resolvers[&(codec, mode)]
    }

    /// Sets every sample of a box to a value in `format`.
    pub fn clear(&mut self, to: &TextureRegion, format: Format, value: ClearValue) {
        let (color, stencil) = match value {
            ClearValue::Color(color) => (Some(color), None),
            ClearValue::DepthStencil(depth, stencil) => (
                depth.map(|depth| [depth.abs().into(); 4]),
                stencil.map(|stencil| [stencil.into(); 4]),
            ),
        };
        let texture = to.texture.get::<Texture>();
        for plane in texture.copied_planes(&to.region) {
            let codec = plane.codec(format);
            let value = if plane == Plane::Stencil {
                stencil
            } else {
                color
            };
            let Some(texel) = value.map(|value| codec.encode_clear(value)) else {
                continue;
            };
            let layout = texture.level_layout(plane, to.region.level);
            let painter = &*self.clears.entry(layout.texel_bytes).or_insert_with(|| {
                Painter::new(
                    self.level,
                    layout.is_packed().then_some(codec),
                    |b, cursor| {
                        (0..codec.words())
                            .map(|at| b.load_at(cursor.settings, at))
                            .collect()
                    },
                )
            });
            let [width, height, layers] = to.region.size;
            let pictures = layers * texture.desc.samples;
            spread(&self.pool, [width, height, pictures], |picture, rows| {
                painter.paint((&[], &texel), picture_of(to, plane, picture), width, rows);
            });
            if plane == Plane::Blocks {
                texture.decompress_blocks(&to.region);
            }
        }
    }

    /// Stretches one box over another.
    pub fn blit(
        &mut self,
        from: &TextureRegion,
        to: &TextureRegion,
        flip: [bool; 3],
        filter: BlitFilter,
    ) {
        let target = to.texture.get::<Texture>();
        for plane in target.copied_planes(&to.region) {
            let source = whole_level(from, plane);
            let is_packed = target.level_layout(plane, to.region.level).is_packed();
            let kind = BlitKind::new(&source, filter, plane.codec(target.desc.format), is_packed);
            let painter = &*self
                .blits
                .entry(kind)
                .or_insert_with(|| kind.compile(self.level));
            spread(&self.pool, to.region.size, |slice, rows| {
                let settings = blit::settings(&source, [&from.region, &to.region], flip, slice);
                let inputs = (source.texture.words(), &settings[..]);
                painter.paint(
                    inputs,
                    picture_of(to, plane, slice),
                    to.region.size[0],
                    rows,
                );
            });
        }
    }

    /// Makes one texel of the samples of each texel of a box.
    pub fn resolve(&mut self, from: &TextureRegion, to: &TextureRegion, mode: ResolveMode) {
        let (source, pool) = (from.texture.get::<Texture>(), self.pool.clone());
        for plane in source.copied_planes(&from.region) {
            let resolver = self.resolver(plane.codec(source.desc.format), mode);
            spread(&pool, to.region.size, |layer, rows| {
                let samples = picture_of(from, plane, layer * source.desc.samples);
                resolver.resolve(
                    samples,
                    picture_of(to, plane, layer),
                    to.region.size[0],
                    rows,
                );
            });
        }
    }
}

/// One of the pictures of a box.
fn picture_of(part: &TextureRegion, plane: Plane, picture: u32) -> Picture<'_> {
    let (texture, [x, y, layer]) = (part.texture.get::<Texture>(), part.region.origin);
    Picture {
        words: texture.words(),
        layout: texture.level_layout(plane, part.region.level),
        origin: [x, y, layer * texture.desc.samples + picture],
    }
}

/// The view of one plane of the level that a box lies in.
fn whole_level(part: &TextureRegion, plane: Plane) -> View {
    let (texture, level) = (part.texture.shared::<Texture>(), part.region.level);
    let desc = ViewDesc {
        dimension: match texture.desc.dimension {
            Dimension::D3 => Dimension::D3,
            _ => Dimension::D2Array,
        },
        levels: level..level + 1,
        layers: 0..texture.desc.layers(),
        aspect: if plane == Plane::Stencil {
            Aspect::Stencil
        } else {
            Aspect::All
        },
        format: texture.desc.format,
        swizzle: Swizzle::IDENTITY,
    };
    View::new(texture, &desc)
}

/// Calls `paint` with each picture of a box and each run of its rows, on many threads if the box is large.
fn spread(
    pool: &Pool,
    [width, height, pictures]: [u32; 3],
    paint: impl Fn(u32, Range<u32>) + Sync,
) {
    let rows = TASK_TEXELS.div_ceil(width);
    let runs = height.div_ceil(rows);
    let texels = width as usize * height as usize * pictures as usize;
    let Ok(()) = pool.run::<Infallible>(
        (runs * pictures) as usize,
        texels / TASK_TEXELS as usize,
        |queue| {
            while let Some(task) = queue.take() {
                let top = task as u32 % runs * rows;
                paint(task as u32 / runs, top..height.min(top + rows));
            }
            Ok(())
        },
    );
}
