//! The buffers that one render pass, or one dispatch, reads and writes.
//!
//! wgpu refuses a buffer that is read-only in one place and writable in another. Where it can, the
//! reader is bound as writable too. Uniforms, vertices, indices, indirect arguments and the vertex
//! stage cannot be, so they read a snapshot that is taken just before.
//!
//! An image with atomics is copied to its mirror and back, so its other bindings use the mirror too.

use std::ops::Range;
use std::sync::Arc;

use isogfx_api::backend::Handle;
use isogfx_api::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::binding::Binding;
use crate::gpu::Gpu;
use crate::resource::{Buffer, View};

/// Its memory is kept from one use to the next.
#[derive(Default)]
pub struct Scope {
    written: FxHashSet<usize>,
    /// The bytes of each buffer that would have to be in its snapshot.
    read: FxHashMap<usize, (Arc<Buffer>, Range<u64>)>,
    mirrored: Vec<Arc<View>>,
}

impl Scope {
    pub fn clear(&mut self) {
        self.written.clear();
        self.read.clear();
        self.mirrored.clear();
    }

    pub fn add_group(&mut self, binding: &Binding, offsets: &[u32]) -> Result<()> {
        self.written
            .extend(binding.uses.written.iter().map(|buffer| buffer.id()));
        for read in &binding.uses.read {
            if let Some(bytes) = &read.snapshot {
                let shift = read
                    .dynamic_offset
                    .map_or(0, |position| u64::from(offsets[position as usize]));
                self.add_read(
                    Arc::clone(&read.buffer),
                    bytes.start + shift..bytes.end + shift,
                );
            }
        }
        for view in &binding.uses.mirrored {
            if !self.mirrors(view)? {
                self.mirrored.push(Arc::clone(view));
            }
        }
        Ok(())
    }

    pub fn has_mirrors(&self) -> bool {
        !self.mirrored.is_empty()
    }

    /// Whether the texels of a view are in a mirror. It cannot be bound if they are only a part of
    /// one, or if only some are.
    pub fn mirrors(&self, view: &View) -> Result<bool> {
        match self.mirrored.iter().find(|other| other.overlaps(view)) {
            Some(other) if other.region() != view.region() => Err(Error::Unsupported {
                what: format!(
                    "image atomics on layers {:?} of a texture whose layers {:?} are another storage \
                     image of the same dispatch or render pass; bind the same layers in both",
                    other.desc.layers, view.desc.layers
                ),
            }),
            found => Ok(found.is_some()),
        }
    }

    pub fn add_read(&mut self, buffer: Arc<Buffer>, bytes: Range<u64>) {
        let (_, all) = self
            .read
            .entry(buffer.id())
            .or_insert((buffer, bytes.clone()));
        *all = all.start.min(bytes.start)..all.end.max(bytes.end);
    }

    pub fn has_writes(&self) -> bool {
        !self.written.is_empty()
    }

    #[inline]
    pub fn writes(&self, buffer: &Buffer) -> bool {
        self.has_writes() && self.written.contains(&buffer.id())
    }

    /// What to read vertices, indices or indirect arguments from.
    #[inline]
    pub fn source<'b>(&self, gpu: &Gpu, buffer: &'b Handle) -> Result<&'b wgpu::Buffer> {
        let buffer = buffer.get::<Buffer>();
        if self.writes(buffer) {
            buffer.snapshot(gpu)
        } else {
            Ok(buffer.raw())
        }
    }

    fn snapshots(&self) -> impl Iterator<Item = &(Arc<Buffer>, Range<u64>)> {
        self.read.values().filter(|(buffer, _)| self.writes(buffer))
    }

    /// Whether [`enter`](Self::enter) or [`leave`](Self::leave) has anything to copy.
    pub fn has_copies(&self) -> bool {
        self.has_mirrors() || self.snapshots().next().is_some()
    }

    /// Takes the snapshots, and fills the mirrors of images.
    pub fn enter(&self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        for (buffer, bytes) in self.snapshots() {
            let (start, end) = (bytes.start / 4 * 4, bytes.end.next_multiple_of(4));
            encoder.copy_buffer_to_buffer(
                buffer.raw(),
                start,
                buffer.snapshot(gpu)?,
                start,
                end - start,
            );
        }
        for view in &self.mirrored {
            let (corner, size) = view.texture.locate(&view.region());
            encoder.copy_texture_to_buffer(corner, view.mirror(gpu)?, size);
        }
        Ok(())
    }

    /// Copies the mirrors back.
    pub fn leave(&self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        for view in &self.mirrored {
            let (corner, size) = view.texture.locate(&view.region());
            encoder.copy_buffer_to_texture(view.mirror(gpu)?, corner, size);
        }
        Ok(())
    }
}
