//! Packets: what set-up hands to the tiles.

use std::ops::Range;

use super::bins::{Bins, TileSpan};
use crate::raster::primitive::Primitive;

/// Consecutive primitives of a pass, ready for the tiles. One thread makes it.
#[derive(Default)]
pub struct Packet {
    pub primitives: Vec<Primitive>,
    /// The records that fragment programs interpolate, and then spare room.
    pub records: Vec<u32>,
    /// Whether the primitives of a draw may lie apart, as they do when they pick their viewports.
    pub(super) draws_alternate: bool,
    pub(super) bins: Bins,
    /// The layer of each primitive, and a range that holds them all.
    pub(super) layers: Vec<u16>,
    pub(super) layer_range: Range<u32>,
}

impl Packet {
    /// Adds the primitives of one tile of one layer to `found`, in order.
    #[inline(always)]
    pub fn find(&self, tile: [usize; 2], layer: u32, found: &mut Vec<u32>) {
        if !self.layer_range.contains(&layer) {
            return;
        }
        let is_mixed = self.layer_range.len() > 1;
        self.bins.find(
            tile,
            #[inline(always)]
            |primitive| {
                if !is_mixed || u32::from(self.layers[primitive as usize]) == layer {
                    found.push(primitive);
                }
            },
        );
    }

    /// The draw of the first of some primitives, and how many in a row have it.
    #[inline(always)]
    pub fn first_draw(&self, primitives: &[u32]) -> Option<(usize, usize)> {
        let draw_of = |&primitive: &u32| self.primitives[primitive as usize].draw();
        let draw = draw_of(primitives.first()?);
        let count = if self.draws_alternate {
            primitives
                .iter()
                .take_while(|it| draw_of(it) == draw)
                .count()
        } else if draw_of(primitives.last()?) == draw {
            primitives.len()
        } else {
            primitives.partition_point(|it| draw_of(it) == draw)
        };
        Some((draw, count))
    }

    /// Adds about how many primitives each tile has, row by row and layer by layer.
    pub fn add_loads(&self, loads: &mut [f32]) {
        let layers = loads
            .chunks_mut(self.bins.tiles())
            .skip(self.layer_range.start as usize);
        for loads in layers.take(self.layer_range.len()) {
            self.bins
                .add_loads(loads, 1.0 / self.layer_range.len() as f32);
        }
    }

    /// How many words it holds on to.
    pub fn capacity_words(&self) -> usize {
        self.primitives.capacity() * Primitive::WORDS as usize + self.records.capacity()
    }
}

/// A packet as it is filled.
#[derive(Default)]
pub struct OpenPacket {
    pub packet: Packet,
    /// The tiles of each primitive.
    pub spans: Vec<TileSpan>,
    /// How many words of the records are in use.
    pub used: usize,
}

impl OpenPacket {
    /// Puts the primitives that were added since the last call into a layer.
    pub fn assign_layer(&mut self, layer: u32) {
        let Packet {
            primitives,
            layers,
            layer_range,
            ..
        } = &mut self.packet;
        if layers.len() < primitives.len() {
            *layer_range = match layers.is_empty() {
                true => layer..layer + 1,
                false => layer_range.start.min(layer)..layer_range.end.max(layer + 1),
            };
            layers.resize(primitives.len(), layer as u16);
        }
    }

    /// Takes words for records, with any contents, and gives the address of the first.
    pub fn reserve(&mut self, words: usize) -> usize {
        self.used += words;
        if self.packet.records.len() < self.used {
            self.packet.records.resize(self.used, 0);
        }
        self.used - words
    }
}
