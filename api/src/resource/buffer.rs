//! Buffers and ranges of them.

use std::{
    fmt,
    ops::{Bound, RangeBounds},
    sync::{Arc, OnceLock, Weak},
};

use bytemuck::{NoUninit, Pod};

use super::{element_count, read_target};
use crate::{
    BufferUsage, Device, Features, Memory, ObjectName, Readback, Result,
    backend::{self, BufferRange, Handle},
    error::{check_limit, ensure},
    object::{Core, object},
    queue::{Contents, HostCopy, Storage, Upload},
};

/// Bytes that shaders, draws and copies use.
#[derive(Clone)]
pub struct Buffer(Arc<Inner>);
object!(Buffer, 0.core);

/// What a draw reads comes first.
#[repr(C)]
struct Inner {
    size: u64,
    usage: BufferUsage,
    core: Core,
    handle: Handle,
    upload: Option<Arc<Upload>>,
    /// Its address, once that was asked for, and what keeps it valid.
    address: OnceLock<(u64, Handle)>,
}

impl Device {
    /// Makes a buffer of `size` zeros in device memory.
    pub fn create_buffer(&self, label: &str, size: u64, usage: BufferUsage) -> Result<Buffer> {
        self.create_buffer_in(label, size, usage, Memory::Device)
    }

    /// Makes a buffer in device memory that holds `data`.
    pub fn create_buffer_with<T: NoUninit>(
        &self,
        label: &str,
        data: &[T],
        usage: BufferUsage,
    ) -> Result<Buffer> {
        let buffer = self.create_buffer(label, size_of_val(data) as u64, usage)?;
        buffer.write(0, data)?;
        Ok(buffer)
    }

    /// Makes a buffer of `size` zeros in either kind of memory.
    pub fn create_buffer_in(
        &self,
        label: &str,
        size: u64,
        usage: BufferUsage,
        memory: Memory,
    ) -> Result<Buffer> {
        self.buffer_from(label, size, usage, memory, |backend| {
            backend.create_buffer(label, size, usage)
        })
    }

    /// Checks a description, and then wraps the back end's buffer that `make` gives.
    pub(crate) fn buffer_from(
        &self,
        label: &str,
        size: u64,
        usage: BufferUsage,
        memory: Memory,
        make: impl FnOnce(&dyn backend::Device) -> Result<Handle>,
    ) -> Result<Buffer> {
        let name = ObjectName::new("buffer", label);
        ensure!(
            size > 0,
            name,
            EmptySize,
            "its size is 0; give it 1 byte or more"
        );
        ensure!(
            !usage.is_empty(),
            name,
            EmptyUsage,
            "it has no usage; give it some of: {}",
            BufferUsage::all()
        );
        check_limit!(self, max_buffer_size, size, "the size of {name}");
        let handle = self.call(make)?;
        let upload = match memory {
            Memory::Device => None,
            Memory::Upload => Some(Arc::new(Upload::new(
                &name,
                self.registry()
                    .register(&name, Contents::of(handle.clone())),
                size as usize,
                usage,
            )?)),
        };
        let host_copy = upload
            .as_ref()
            .map(|upload| Arc::downgrade(upload) as Weak<dyn HostCopy>);
        let contents = Contents {
            storage: Some(Storage::Buffer(handle.clone(), host_copy)),
            ..Contents::of(handle.clone())
        };
        Ok(Buffer(Arc::new(Inner {
            core: Core::with_contents(self, name, contents),
            handle,
            size,
            usage,
            upload,
            address: OnceLock::new(),
        })))
    }
}

impl Buffer {
    /// Its size in bytes.
    #[inline]
    pub fn size(&self) -> u64 {
        self.0.size
    }

    /// What it may be used for.
    #[inline]
    pub fn usage(&self) -> BufferUsage {
        self.0.usage
    }

    /// Where it lives.
    pub fn memory(&self) -> Memory {
        if self.0.upload.is_some() {
            Memory::Upload
        } else {
            Memory::Device
        }
    }

    /// The address of its first byte, which a shader can follow: with `GL_EXT_buffer_reference` in GLSL, or as a
    /// `PhysicalStorageBuffer` pointer in SPIR-V. It needs [`Features::BUFFER_ADDRESSES`] and the usage storage.
    ///
    /// A program that asks for its addresses in the same order gets the same ones on every run. An address
    /// does not keep its buffer alive, so hold the buffer until the work that uses it has been submitted. Outside
    /// a live buffer, a shader reads zeros and stores nothing.
    pub fn address(&self) -> Result<u64> {
        let (device, whole) = (self.device(), self.slice(..));
        device.require(
            Features::BUFFER_ADDRESSES,
            format_args!("the address of {}", self.name()),
        )?;
        whole.check(device, BufferUsage::STORAGE, "an address")?;
        if let Some(&(address, _)) = self.0.address.get() {
            return Ok(address);
        }
        let new = device.call(|backend| backend.create_address(whole.range()))?;
        Ok(self.0.address.get_or_init(|| new).0)
    }

    /// A range of its bytes, which is checked where it is used.
    #[inline]
    pub fn slice(&self, bytes: impl RangeBounds<u64>) -> BufferSlice<'_> {
        let start = match bytes.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match bytes.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.size(),
        };
        BufferSlice {
            buffer: self,
            start,
            end,
        }
    }

    /// Writes `data` at any byte offset. Its [`Memory`] decides when the write lands.
    pub fn write<T: NoUninit>(&self, offset: u64, data: &[T]) -> Result<()> {
        self.write_bytes(offset, bytemuck::cast_slice(data))
    }

    fn write_bytes(&self, offset: u64, data: &[u8]) -> Result<()> {
        self.core().check_alive()?;
        self.name()
            .check_span("bytes", offset, data.len() as u64, self.size())?;
        if data.is_empty() {
            return Ok(());
        }
        if let Some(upload) = &self.0.upload {
            upload.write(
                offset as usize,
                data,
                &self.device().queue().changed_uploads,
            );
            return Ok(());
        }
        let mut queue = self.device().lock_queue();
        // Only under the queue's lock can no other thread release the memory.
        self.core().check_alive()?;
        queue.write_buffer((self.core().id(), &self.0.handle), offset, data)
    }

    /// Waits for earlier work, and reads a range of bytes as elements: `buffer.read::<f32>(..)`.
    /// It needs copy-src, and is an error during a frame.
    pub fn read<T: Pod>(&self, bytes: impl RangeBounds<u64>) -> Result<Vec<T>> {
        let mut queue = self.device().lock_queue();
        let slice = self.slice(bytes);
        slice.check(self.device(), BufferUsage::COPY_SRC, "a read")?;
        queue.check_between_frames(format_args!("read {} without `read_async`", self.name()))?;
        let mut elements = read_target(self.name(), slice.size())?;
        if !elements.is_empty() {
            queue.flush()?;
            let into = bytemuck::cast_slice_mut(&mut elements);
            self.device()
                .call(|backend| backend.read_buffer(&self.0.handle, slice.start, into))?;
        }
        Ok(elements)
    }

    /// As [`read`](Self::read), without waiting. In a frame, it reads what that frame leaves.
    pub fn read_async<T: Pod>(&self, bytes: impl RangeBounds<u64>) -> Result<Readback<T>> {
        let mut queue = self.device().lock_queue();
        let slice = self.slice(bytes);
        slice.check(self.device(), BufferUsage::COPY_SRC, "a read")?;
        element_count(self.name(), slice.size(), size_of::<T>())?;
        queue.read_later(&self.0.handle, slice.start, slice.size() as usize)
    }

    pub(crate) fn handle(&self) -> &Handle {
        &self.0.handle
    }
}

/// A range of a buffer's bytes. A `&Buffer` converts to the whole of it.
#[derive(Clone, Copy, Debug)]
pub struct BufferSlice<'a> {
    pub(crate) buffer: &'a Buffer,
    pub(crate) start: u64,
    end: u64,
}

impl<'a> From<&'a Buffer> for BufferSlice<'a> {
    #[inline]
    fn from(buffer: &'a Buffer) -> Self {
        buffer.slice(..)
    }
}

impl<'a> BufferSlice<'a> {
    /// The same as rows of texels that start `bytes_per_row` apart.
    pub fn rows(self, bytes_per_row: u64) -> BufferRows<'a> {
        BufferRows {
            slice: self,
            bytes_per_row: Some(bytes_per_row),
            rows_per_image: None,
        }
    }

    #[inline]
    pub(crate) fn check(
        &self,
        device: &Device,
        usage: BufferUsage,
        purpose: impl fmt::Display,
    ) -> Result<()> {
        let buffer = self.buffer;
        buffer.core().check(device)?;
        if !buffer.usage().contains(usage) {
            return Err(buffer.name().missing_usage(usage, purpose));
        }
        buffer
            .name()
            .check_range("bytes", self.start..self.end, buffer.size())
    }

    /// The number of bytes, once it is checked.
    #[inline]
    pub(crate) fn size(&self) -> u64 {
        self.end - self.start
    }

    pub(crate) fn range(&self) -> BufferRange {
        BufferRange {
            buffer: self.buffer.handle().clone(),
            offset: self.start,
            size: self.size(),
        }
    }
}

/// Texels in a buffer, for a copy. A `&Buffer` or a [`BufferSlice`] converts to tightly packed rows.
#[derive(Clone, Copy, Debug)]
pub struct BufferRows<'a> {
    pub(crate) slice: BufferSlice<'a>,
    pub(crate) bytes_per_row: Option<u64>,
    pub(crate) rows_per_image: Option<u32>,
}

impl BufferRows<'_> {
    /// The same with layers, or slices, that start `rows` rows apart.
    #[must_use]
    pub fn per_image(self, rows: u32) -> Self {
        Self {
            rows_per_image: Some(rows),
            ..self
        }
    }
}

impl<'a, T: Into<BufferSlice<'a>>> From<T> for BufferRows<'a> {
    fn from(slice: T) -> Self {
        Self {
            slice: slice.into(),
            bytes_per_row: None,
            rows_per_image: None,
        }
    }
}
