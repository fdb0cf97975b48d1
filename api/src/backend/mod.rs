//! The contract between this crate and a back end.
//!
//! A back end never validates. Whatever reaches it is in range, alive, its own and within the
//! features and limits that it granted; empty draws, dispatches, copies and writes are left out.
//! Only what lies in buffers is unchecked: indices, vertices and indirect arguments.
//!
//! A back end's memory safety may rest on all this. So its crate hands it out in safe code only behind
//! a [`Device`](crate::Device), and nothing in this crate gives a back end or a handle back.
//!
//! Mip generation, render bundles, upload memory and external textures are made of plainer things
//! before they get here.
//!
//! The Vulkan driver calls the raw device of `soft`, which takes more than this crate ever sends: the
//! items whose names start with `Extra`, and what the paragraphs headed *Extra* allow. No other back end
//! is given those.

mod command;
mod extra;
mod interner;
mod object;
mod part;
mod prefetch;
mod table;

use std::{any::Any, fmt, ptr::NonNull, sync::Arc};

pub use command::*;
pub use extra::*;
pub use interner::Interner;
pub use object::*;
pub use part::*;
pub use prefetch::Prefetcher;
pub use table::{ObjectId, Objects};

use crate::{
    BufferUsage, Coverage, DeviceInfo, Difference, Error, Finding, PresentMode, QueryKind, Region,
    Result, SamplerDesc, SurfaceDesc, TextureDesc, Variation, Window,
};

/// A back end's own object. Dropping the last clone frees it.
#[derive(Clone)]
pub struct Handle(Arc<dyn Any + Send + Sync>);

impl Handle {
    /// Wraps an object.
    pub fn new(object: impl Any + Send + Sync) -> Self {
        Self(Arc::new(object))
    }

    /// The object.
    ///
    /// # Panics
    ///
    /// If it is not a `T`. A back end only gets its own handles back, each in the place of its kind.
    pub fn get<T: Any>(&self) -> &T {
        self.0.downcast_ref().expect("a handle of the right kind")
    }

    /// The object, to be changed, if this is its only handle and it is a `T`.
    pub fn get_mut<T: Any>(&mut self) -> Option<&mut T> {
        Arc::get_mut(&mut self.0)?.downcast_mut()
    }

    /// The object, shared. It panics as [`get`](Self::get) does.
    pub fn shared<T: Any + Send + Sync>(&self) -> Arc<T> {
        self.0
            .clone()
            .downcast()
            .expect("a handle of the right kind")
    }
}

impl PartialEq for Handle {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Handle({:p})", Arc::as_ptr(&self.0))
    }
}

/// *Extra:* how a texture lies in a buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextureLayout {
    /// The bytes that it takes.
    pub size: u64,
    /// What its offset must be a multiple of.
    pub alignment: u64,
    /// The first byte of each level, if it is linear.
    pub levels: Vec<u64>,
}

/// An open device of a back end.
///
/// The `create_` methods and `wait` may be called from any thread at any time. The
/// writes, the reads, `submit` and the releases are called one at a time, and take effect in the order
/// of the calls.
pub trait Device: Send + Sync {
    /// What it was granted by [`DeviceOptions::grant`](crate::DeviceOptions::grant).
    fn info(&self) -> &DeviceInfo;

    /// Makes a buffer of zeros, of any size from 1 byte. Whatever its usage, it can be written and
    /// read by the methods below.
    fn create_buffer(&self, label: &str, size: u64, usage: BufferUsage) -> Result<Handle>;

    /// Makes a texture of zeros. Whatever its usage, it can be written and read by the methods
    /// below, if it has one sample and its format allows. Unlike in WebGPU, a 1D texture may have
    /// layers, mip levels, any uncompressed format and every usage.
    fn create_texture(&self, label: &str, desc: &TextureDesc) -> Result<Handle>;

    /// *Extra:* the first byte of a buffer, at a multiple of 64. It is valid until the buffer is
    /// released or dropped.
    ///
    /// While a call runs, the caller may touch any bytes that the call does not use. A copy of texels
    /// uses its whole span, with the gaps between rows.
    fn map_buffer(&self, _buffer: &Handle) -> Option<NonNull<u8>> {
        None
    }

    /// Gives a device address to the start of a range, which is a multiple of 4. Shaders that are submitted
    /// while the handle lasts reach that range from it, and nothing else.
    fn create_address(&self, _range: BufferRange) -> Result<(u64, Handle)> {
        Err(Error::Unsupported {
            what: "buffer addresses".into(),
        })
    }

    /// *Extra:* how a texture would lie in a buffer, unless it is too large for any.
    fn texture_layout(&self, _desc: &TextureDesc, _extra: ExtraTexture) -> Option<TextureLayout> {
        None
    }

    /// *Extra:* makes a texture of the bytes of a buffer from `offset` on, as they are. They must hold
    /// its [`texture_layout`](Self::texture_layout).
    ///
    /// It may share them with anything, but what one step writes as a target or by a transfer, that step
    /// must not also reach through another object. Once the buffer is released, groups may still hold the
    /// texture's views, which read as zeros.
    fn place_texture(
        &self,
        _label: &str,
        _desc: &TextureDesc,
        _extra: ExtraTexture,
        _buffer: &Handle,
        _offset: u64,
    ) -> Result<Handle> {
        Err(Error::Unsupported {
            what: "textures in a buffer".into(),
        })
    }

    /// Makes a view, which keeps its texture alive.
    fn create_view(&self, texture: &Handle, desc: &ViewDesc) -> Result<Handle>;

    /// Makes a sampler.
    fn create_sampler(&self, label: &str, desc: &SamplerDesc) -> Result<Handle>;

    /// Makes a sampler with more settings. It may be anisotropic with any filters.
    fn create_extra_sampler(&self, _desc: &SamplerDesc, _extra: &ExtraSampling) -> Result<Handle> {
        Err(Error::Unsupported {
            what: "Vulkan's samplers".into(),
        })
    }

    /// Makes a bind group, with one entry for each binding of its layout, sorted by binding.
    fn create_bind_group(&self, label: &str, entries: &[GroupEntry]) -> Result<Handle>;

    /// *Extra:* brings a group up to date with its entries, in a time that follows the number of changes. Each is
    /// the position of an entry and of a resource in it. It gives whether it did so, which needs the only handle.
    fn update_bind_group(
        &self,
        _group: &mut Handle,
        _entries: &[GroupEntry],
        _changed: &[(usize, usize)],
    ) -> bool {
        false
    }

    /// Makes a render pipeline.
    fn create_render_pipeline(&self, desc: &RenderPipelineDesc) -> Result<Handle>;

    /// Makes a compute pipeline.
    fn create_compute_pipeline(&self, desc: &ComputePipelineDesc) -> Result<Handle>;

    /// Makes `count` queries, which read as zero until they are written.
    fn create_query_set(&self, label: &str, kind: QueryKind, count: u32) -> Result<Handle>;

    /// Connects to a window.
    fn create_surface(
        &self,
        _window: Arc<dyn Window>,
        _desc: &SurfaceDesc,
    ) -> Result<Box<dyn Surface>> {
        Err(Error::Unsupported {
            what: "windows, without the `window` feature of the crate".into(),
        })
    }

    /// Frees the memory of a destroyed buffer, which groups may still hold, once the submissions
    /// so far are done with it. No later one uses it.
    fn release_buffer(&self, buffer: &Handle);

    /// As [`release_buffer`](Self::release_buffer), for a texture.
    fn release_texture(&self, texture: &Handle);

    /// Writes any number of bytes at any offset.
    fn write_buffer(&self, buffer: &Handle, offset: u64, data: &[u8]) -> Result<()>;

    /// Waits for earlier work, and reads any number of bytes at any offset.
    fn read_buffer(&self, buffer: &Handle, offset: u64, into: &mut [u8]) -> Result<()>;

    /// Starts such a read without waiting. The default suits a back end whose `submit` returns
    /// when the work is done.
    fn start_read(
        &self,
        buffer: &Handle,
        offset: u64,
        size: usize,
    ) -> Result<Box<dyn PendingRead>> {
        let mut bytes = room_for_read(size)?;
        self.read_buffer(buffer, offset, &mut bytes)?;
        Ok(Box::new(bytes))
    }

    /// Writes texels, which `data` spans exactly, in the format of the region's aspect.
    ///
    /// As in WebGPU, copies and the CPU see one aspect of a depth and stencil texture at a time,
    /// always a whole level of a layer; they never see `Depth24Plus`, and never write
    /// `Depth32Float`.
    ///
    /// *Extra:* they see any box of any aspect, and `Depth24Plus` as 24 normalized bits in a word.
    fn write_texture(
        &self,
        texture: &Handle,
        region: &Region,
        data: &[u8],
        pitch: Pitch,
    ) -> Result<()>;

    /// Waits for earlier work, and reads tightly packed texels.
    fn read_texture(&self, texture: &Handle, region: &Region, into: &mut [u8]) -> Result<()>;

    /// Waits for earlier work, and reads queries from `first` on: nanoseconds, or any number but
    /// zero where a sample passed. On `soft` that is the number of samples.
    fn read_queries(&self, set: &Handle, first: u32, into: &mut [u64]) -> Result<()>;

    /// Runs the list's writes and then its steps, or queues them. `serial` counts up from 1. A
    /// submission that fails counts as done.
    fn submit(&self, serial: u64, list: &CommandList) -> Result<()>;

    /// Waits until that submission is done, and those before it. The default suits a back end whose
    /// `submit` returns when the work is done.
    fn wait(&self, _serial: u64) -> Result<()> {
        Ok(())
    }

    /// Opens another device like it, which runs shaders under a variation and has its checker off.
    /// The two can use each other's objects, but for pipelines, if they are never called at once.
    fn sibling(&self, _variation: Option<Variation>) -> Result<Box<dyn Device>> {
        Err(Error::Unsupported {
            what: "variations, which only soft has".into(),
        })
    }

    /// The differences between its back ends since the last call, if it has two.
    fn take_differences(&self) -> Vec<Difference> {
        Vec::new()
    }

    /// What watches its shaders, if anything can.
    fn checker(&self) -> Option<&dyn Checker> {
        None
    }

    /// What shares its objects with other users of the library beneath it, if anything can.
    fn interop(&self) -> Option<&dyn Interop> {
        None
    }
}

/// Passes objects of the library beneath a back end in and out. They are `Any` so that this crate need
/// not know that library, and a back end refuses those of another type or device.
///
/// The exports are called in turn with `submit`.
pub trait Interop {
    /// Wraps a buffer that has this size and usage.
    fn import_buffer(
        &self,
        label: &str,
        native: &dyn Any,
        size: u64,
        usage: BufferUsage,
    ) -> Result<Handle>;

    /// Wraps a texture that has this description.
    fn import_texture(&self, label: &str, native: &dyn Any, desc: &TextureDesc) -> Result<Handle>;

    /// The library's own device.
    fn export_device(&self) -> Result<Box<dyn Any>>;

    /// The library's own buffer.
    fn export_buffer(&self, buffer: &Handle) -> Result<Box<dyn Any>>;

    /// The library's own texture.
    fn export_texture(&self, texture: &Handle) -> Result<Box<dyn Any>>;
}

/// What a back end has seen of the shaders that it ran.
pub trait Checker {
    /// The faults found since the last call, in a fixed order.
    fn take_findings(&self) -> Vec<Finding>;

    /// One string for each `debugPrintfEXT` run since the last call, in a fixed order.
    fn take_printed(&self) -> Vec<String>;

    /// Whether a shader whose result depends on the order of its atomics ran since the last call.
    fn take_order_dependence(&self) -> bool;

    /// The lines that shaders have run since the device opened.
    fn coverage(&self) -> Coverage;
}

/// A connection to a window.
pub trait Surface: Send {
    /// The mode that it has: the one asked for if the window offers that, else the nearest.
    fn present_mode(&self) -> PresentMode;

    /// Shows a sampled 2D texture of the surface's format, whose size is the window's, once earlier
    /// work is done. The window takes its bytes as sRGB, whatever the format. It is called in turn
    /// with `submit`.
    fn present(&mut self, texture: &Handle, size: [u32; 2]) -> Result<()>;
}

/// Room for `count` elements of a [`PendingRead`], or [`Error::OutOfMemory`].
pub fn room_for_read<T: bytemuck::Zeroable>(count: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(count).map_err(|()| Error::OutOfMemory {
        what: "a non-blocking read".into(),
    })
}

/// A read of a buffer that has been started.
pub trait PendingRead: Send {
    /// Whether `finish` would return at once. It does not wait, but lets the device progress.
    fn is_ready(&self) -> bool;

    /// Waits until it is ready. Any error is kept for `finish`.
    fn wait(&self);

    /// Waits for the bytes.
    fn finish(self: Box<Self>) -> Result<Vec<u8>>;
}

impl PendingRead for Vec<u8> {
    fn is_ready(&self) -> bool {
        true
    }

    fn wait(&self) {}

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        Ok(*self)
    }
}
