//! Packets: what set-up hands to the tiles.

use super::bins::{Bins, TileSpan};
use super::clip::ScreenVertex;
use crate::raster::primitive::Primitive;

/// Consecutive primitives of a pass, ready for the tiles. One thread makes it.
#[derive(Default)]
pub struct Packet {
    pub primitives: Vec<Primitive>,
    /// The records that fragment programs interpolate, and then spare room.
    pub records: Vec<u32>,
    pub bins: Bins,
}

impl Packet {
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
    /// Takes words for records, with any contents, and gives the address of the first.
    pub fn reserve(&mut self, words: usize) -> usize {
        self.used += words;
        if self.packet.records.len() < self.used {
            self.packet.records.resize(self.used, 0);
        }
        self.used - words
    }
}

/// A vertex on the screen, and the address of its record.
#[derive(Clone, Copy)]
pub struct Vertex {
    pub screen: ScreenVertex,
    pub record: u32,
}
