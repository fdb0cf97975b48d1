//! One plane of a texture that a pass draws into, a tile at a time.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use isogfx_api::Store;

use crate::raster::primitive::{Rect, TILE};
use crate::raster::scan::{BLOCK_WIDTH, BLOCKS_ACROSS, BlockWords};
use crate::repaint::Picture;
use crate::storage;
use crate::texture::{LevelLayout, Plane, View};

/// One level of one plane, with all its samples, from some layer on. Tiles lie in that first layer.
#[derive(Clone, Copy)]
pub struct Attachment<'a> {
    words: &'a [AtomicU32],
    /// Where the first layer is in `words`.
    layout: LevelLayout,
    /// The words of the texel that the pass starts by clearing it to.
    pub clear: Option<[u32; 4]>,
    pub store: Store,
}

impl<'a> Attachment<'a> {
    /// A plane of a view, from the view's first layer on.
    pub fn new(view: &'a View, plane: Plane, clear: Option<[u32; 4]>, store: Store) -> Self {
        let whole = Self {
            words: view.texture.words(),
            layout: view.texture.level_layout(plane, view.desc.levels.start),
            clear,
            store,
        };
        whole.skip_layers(view.desc.layers.start)
    }

    /// The same plane, from a later layer or slice on.
    pub fn skip_layers(mut self, layers: u32) -> Self {
        self.layout.offset = self.layout.address(0, 0, layers * self.layout.samples);
        self
    }

    /// The words of the first layer.
    pub fn words(&self) -> &'a [AtomicU32] {
        let end = self.layout.address(0, 0, self.layout.samples);
        &self.words[self.layout.offset as usize..end as usize]
    }

    /// Texels from one row to the next, and from one sample to the next.
    pub fn pitches(&self) -> [u32; 2] {
        [self.layout.width, self.layout.width * self.layout.height]
    }

    /// The first layer, from the corner of a rectangle on.
    pub fn picture(&self, rect: Rect) -> Picture<'a> {
        Picture {
            words: self.words,
            layout: self.layout,
            origin: [rect.left as u32, rect.top as u32, 0],
        }
    }

    pub fn samples(&self) -> usize {
        self.layout.samples as usize
    }

    /// Calls `visit` with the sample, the row in the tile and the words of each row of a tile.
    #[inline(always)]
    fn for_each_row(&self, tile: Rect, mut visit: impl FnMut(usize, usize, &[AtomicU32])) {
        let length = tile.width() * self.layout.texel_words as usize;
        for sample in 0..self.layout.samples {
            for (row, y) in (tile.top..tile.bottom).enumerate() {
                let start = self.layout.address(tile.left as u32, y as u32, sample) as usize;
                visit(sample as usize, row, &self.words[start..][..length]);
            }
        }
    }

    /// As [`for_each_row`](Self::for_each_row), to write the rows.
    #[inline(always)]
    fn for_each_row_mut(&self, tile: Rect, mut visit: impl FnMut(usize, usize, &mut [u32])) {
        assert_ne!(self.store, Store::ReadOnly, "shaders may be reading it");
        self.for_each_row(tile, |sample, row, words| {
            // SAFETY: only the thread that draws a tile touches its texels. Slices do not overlap,
            // and a shader that has a target bound reads only its own pixel, on this thread and at another time.
            visit(sample, row, unsafe { storage::exclusive(words) })
        });
    }

    /// Starts to load a tile into the cache.
    pub fn prefetch(&self, tile: Rect) {
        self.for_each_row(tile, |_, _, words| {
            (0..words.len())
                .step_by(storage::LINE_WORDS)
                .for_each(|word| storage::prefetch(words, word));
        });
    }

    /// Sets every sample of a tile to the words of a texel.
    pub fn fill(&self, tile: Rect, texel: [u32; 4]) {
        let texel = &texel[..self.layout.texel_words as usize];
        let mut pattern = [0; 4 * TILE as usize];
        pattern
            .iter_mut()
            .zip(texel.iter().cycle())
            .for_each(|(word, &value)| *word = value);
        self.for_each_row_mut(tile, |_, _, words| {
            words.copy_from_slice(&pattern[..words.len()])
        });
    }

    /// Copies a tile of one-word texels into block order.
    pub fn load_blocks(&self, tile: Rect, blocks: &mut [BlockWords]) {
        self.for_each_row(tile, |sample, row, words| {
            // SAFETY: only the thread that draws a tile writes its texels, and that is this one.
            let words = unsafe { storage::unchanging(words) };
            self.for_each_block(sample, row, words.len(), |texels, block, lanes| {
                blocks[block].0[lanes].copy_from_slice(&words[texels])
            });
        });
    }

    /// Copies back what [`load_blocks`](Self::load_blocks) copies.
    pub fn store_blocks(&self, tile: Rect, blocks: &[BlockWords]) {
        self.for_each_row_mut(tile, |sample, row, words| {
            self.for_each_block(sample, row, words.len(), |texels, block, lanes| {
                words[texels].copy_from_slice(&blocks[block].0[lanes])
            });
        });
    }

    /// Calls `copy` for each block that a row of `width` texels crosses, with the row's texels in
    /// that block, the block's position, and the lanes that hold the texels.
    #[inline(always)]
    fn for_each_block(
        &self,
        sample: usize,
        row: usize,
        width: usize,
        mut copy: impl FnMut(Range<usize>, usize, Range<usize>),
    ) {
        let lane = row % 2 * BLOCK_WIDTH;
        let block = |column: usize| (row / 2 * BLOCKS_ACROSS + column) * self.samples() + sample;
        let (whole, rest) = (width / BLOCK_WIDTH, width % BLOCK_WIDTH);
        // Whole blocks go apart, so that their copies have a fixed length.
        for column in 0..whole {
            let first = column * BLOCK_WIDTH;
            copy(
                first..first + BLOCK_WIDTH,
                block(column),
                lane..lane + BLOCK_WIDTH,
            );
        }
        if rest > 0 {
            copy(width - rest..width, block(whole), lane..lane + rest);
        }
    }
}
