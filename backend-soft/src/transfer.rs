//! Writes, reads, copies and clears of buffers and textures. Large ones use every thread.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use isogfx_api::backend::{BufferRange, BufferTexels, Pitch};
use isogfx_api::{Format, Region};
use parking_lot::Mutex;

use crate::parallel::Pool;
use crate::storage::{self, Storage};
use crate::texture::{Plane, Texture};

/// A thread takes this many bytes at a time: a large page, so that no two threads fault one in.
const TASK_BYTES: usize = 2 << 20;

/// The right to treat a device's memory as plain bytes.
///
/// A device has one, behind the lock that its submissions take too. So while a method runs, nothing
/// else touches the bytes that it uses: a caller that has mapped a buffer keeps off them.
pub struct Transfers(Arc<Pool>);

/// The bytes of words that a transfer reads or writes. The host may be using the others.
#[allow(
    clippy::mut_from_ref,
    reason = "atomic words may be written through a shared borrow"
)]
fn plain(words: &[AtomicU32], bytes: Range<usize>) -> &mut [u8] {
    // SAFETY: only the methods of `Transfers` call this, each once for any byte: the two sides of a
    // copy never overlap, and neither do the rows of a region.
    unsafe { storage::exclusive_bytes(words, bytes) }
}

/// The same, of a buffer.
#[allow(clippy::mut_from_ref, reason = "as for `plain`")]
fn bytes_of(buffer: &Storage, bytes: Range<usize>) -> &mut [u8] {
    plain(buffer.words(), bytes)
}

/// The rows of a region, and the bytes from one of their texels to the next.
fn rows_of<'a>(
    texture: &'a Texture,
    plane: Plane,
    region: &Region,
) -> (impl Iterator<Item = &'a mut [u8]> + use<'a>, u32) {
    let words = texture.words();
    let rows = texture.rows(plane, region).map(|row| plain(words, row));
    (rows, texture.level_layout(plane, region.level).texel_bytes)
}

fn range(offset: u64, size: usize) -> Range<usize> {
    offset as usize..offset as usize + size
}

impl Transfers {
    /// Transfers that spread large copies over `pool`.
    pub fn new(pool: Arc<Pool>) -> Self {
        Self(pool)
    }

    /// Frees the memory of a buffer or a texture.
    pub fn release(&mut self, storage: &Storage) {
        // SAFETY: words are borrowed only during transfers and submissions, and neither is running.
        unsafe { storage.release() };
    }

    /// Writes any number of bytes at any offset.
    pub fn write_buffer(&mut self, buffer: &Storage, offset: u64, data: &[u8]) {
        self.copy(data, bytes_of(buffer, range(offset, data.len())));
    }

    /// Reads any number of bytes at any offset.
    pub fn read_buffer(&mut self, buffer: &Storage, offset: u64, into: &mut [u8]) {
        storage::ask_for_huge_pages(into);
        self.copy(bytes_of(buffer, range(offset, into.len())), into);
    }

    /// Copies bytes to a buffer from its byte `offset` on. The two ranges must not overlap.
    pub fn copy_buffer(&mut self, from: &BufferRange, to: &Storage, offset: u64) {
        let bytes = bytes_of(from.buffer.get(), range(from.offset, from.size as usize));
        self.write_buffer(to, offset, bytes);
    }

    /// Gives words one value.
    pub fn fill_buffer(&mut self, words: &[AtomicU32], word: u32) {
        self.spread(
            plain(words, 0..size_of_val(words)).chunks_mut(TASK_BYTES),
            size_of_val(words),
            TASK_BYTES,
            |bytes| match word {
                // The system clears memory faster than a loop does.
                0 => bytes.fill(0),
                _ => bytes.as_chunks_mut().0.fill(word.to_le_bytes()),
            },
        );
    }

    /// Writes texels, or blocks, whose rows lie in `data` as `pitch` says.
    pub fn write_texture(&mut self, texture: &Texture, region: &Region, data: &[u8], pitch: Pitch) {
        let (plane, format) = texture.packing(region);
        let [image_step, row_step, height] = steps(texture, region, pitch);
        let (rows, stored) = rows_of(texture, plane, region);
        let images = data.chunks(image_step);
        let rows = rows.zip(images.flat_map(|image| image.chunks(row_step).take(height)));
        let row_bytes = format.row_bytes(region.size[0]) as usize;
        self.spread(rows, data.len(), row_bytes, |(to, from)| match format {
            Format::Depth24Plus => convert(from, to, depth_from_24_bits),
            _ => copy_row(&from[..row_bytes], to, [format.info().block_bytes, stored]),
        });
        if plane == Plane::Blocks {
            texture.decompress(region);
        }
    }

    /// Reads what [`write_texture`](Self::write_texture) writes.
    pub fn read_texture(
        &mut self,
        texture: &Texture,
        region: &Region,
        into: &mut [u8],
        pitch: Pitch,
    ) {
        storage::ask_for_huge_pages(into);
        let ((plane, format), total) = (texture.packing(region), into.len());
        let [image_step, row_step, height] = steps(texture, region, pitch);
        let (rows, stored) = rows_of(texture, plane, region);
        let images = into.chunks_mut(image_step);
        let rows = rows.zip(images.flat_map(|image| image.chunks_mut(row_step).take(height)));
        let row_bytes = format.row_bytes(region.size[0]) as usize;
        self.spread(rows, total, row_bytes, |(from, to)| match format {
            Format::Depth24Plus => convert(from, to, depth_to_24_bits),
            _ => copy_row(
                from,
                &mut to[..row_bytes],
                [stored, format.info().block_bytes],
            ),
        });
    }

    /// Writes a region from a buffer.
    pub fn copy_buffer_to_texture(&mut self, from: &BufferTexels, to: &Texture, region: &Region) {
        let data = bytes_of(from.buffer.get(), span(from, to, region));
        self.write_texture(to, region, data, from.pitch);
    }

    /// Reads a region into a buffer.
    pub fn copy_texture_to_buffer(&mut self, from: &Texture, region: &Region, to: &BufferTexels) {
        let into = bytes_of(to.buffer.get(), span(to, from, region));
        self.read_texture(from, region, into, to.pitch);
    }

    /// Copies a region to another of as many texels or blocks of the same size, with all its samples.
    pub fn copy_texture(
        &mut self,
        (from, source): (&Texture, &Region),
        (to, target): (&Texture, &Region),
    ) {
        let row_bytes = from.packed(source).bytes_per_row as usize;
        for (plane, to_plane) in from.copied_planes(source).zip(to.copied_planes(target)) {
            let total = from.rows(plane, source).map(|row| row.len()).sum();
            let ((from_rows, from_bytes), (to_rows, to_bytes)) =
                (rows_of(from, plane, source), rows_of(to, to_plane, target));
            self.spread(from_rows.zip(to_rows), total, row_bytes, |(from, to)| {
                copy_row(from, to, [from_bytes, to_bytes]);
            });
            if to_plane == Plane::Blocks {
                to.decompress(target);
            }
        }
    }

    fn copy(&self, from: &[u8], to: &mut [u8]) {
        let pieces = from.chunks(TASK_BYTES).zip(to.chunks_mut(TASK_BYTES));
        self.spread(pieces, from.len(), TASK_BYTES, |(from, to)| {
            to.copy_from_slice(from)
        });
    }

    /// Does `work` for pieces of `each` bytes, which come to about `total`.
    fn spread<T: Send>(
        &self,
        pieces: impl Iterator<Item = T> + Send,
        total: usize,
        each: usize,
        work: impl Fn(T) + Sync,
    ) {
        if total < 2 * TASK_BYTES {
            return pieces.for_each(work);
        }
        let pieces = Mutex::new(pieces.fuse());
        let Ok(()) = self
            .0
            .run::<std::convert::Infallible>(total / TASK_BYTES, usize::MAX, |_| {
                let mut task = Vec::new();
                loop {
                    task.extend(pieces.lock().by_ref().take(TASK_BYTES.div_ceil(each)));
                    if task.is_empty() {
                        return Ok(());
                    }
                    task.drain(..).for_each(&work);
                }
            });
    }
}

/// The bytes of a buffer from the first texel of a region to the last.
fn span(texels: &BufferTexels, texture: &Texture, region: &Region) -> Range<usize> {
    let bytes = texels
        .pitch
        .span(texture.copied_format(region), region.size);
    texels.offset as usize..(texels.offset + bytes) as usize
}

/// The bytes from one image to the next and from one row to the next, and the rows of an image that
/// belong to the region.
fn steps(texture: &Texture, region: &Region, pitch: Pitch) -> [usize; 3] {
    let image = pitch.bytes_per_row * u64::from(pitch.rows_per_image);
    let height = texture.packed(region).rows_per_image.into();
    // A step past all memory is never taken: it follows the only image or row.
    [image, pitch.bytes_per_row, height].map(|step| usize::try_from(step).unwrap_or(usize::MAX))
}

/// Changes each word of a row on its way.
fn convert(from: &[u8], to: &mut [u8], change: impl Fn(u32) -> u32) {
    for (from, to) in from.as_chunks().0.iter().zip(to.as_chunks_mut().0) {
        *to = change(u32::from_le_bytes(*from)).to_le_bytes();
    }
}

/// The 24 bits of a depth of 1. A float keeps each of those depths apart from the others.
const DEEPEST: u32 = (1 << 24) - 1;

fn depth_from_24_bits(word: u32) -> u32 {
    ((word & DEEPEST) as f32 / DEEPEST as f32).to_bits()
}

fn depth_to_24_bits(word: u32) -> u32 {
    (f64::from(f32::from_bits(word)) * f64::from(DEEPEST) + 0.5) as u32
}

/// Copies a row, given the bytes that a texel takes on each side: its own, or those of whole words.
fn copy_row(from: &[u8], to: &mut [u8], texel_bytes: [u32; 2]) {
    match texel_bytes {
        [1, 4] => repack::<1, 4>(from, to),
        [2, 4] => repack::<2, 4>(from, to),
        [3, 4] => repack::<3, 4>(from, to),
        [6, 8] => repack::<6, 8>(from, to),
        [4, 1] => repack::<4, 1>(from, to),
        [4, 2] => repack::<4, 2>(from, to),
        [4, 3] => repack::<4, 3>(from, to),
        [8, 6] => repack::<8, 6>(from, to),
        _ => to.copy_from_slice(from),
    }
}

/// Copies texels of `FROM` bytes to texels of `TO` bytes, which are cut short or filled with zeros.
fn repack<const FROM: usize, const TO: usize>(from: &[u8], to: &mut [u8]) {
    for (from, to) in from
        .as_chunks::<FROM>()
        .0
        .iter()
        .zip(to.as_chunks_mut::<TO>().0)
    {
        *to = std::array::from_fn(|byte| if byte < FROM { from[byte] } else { 0 });
    }
}
