//! `VkBufferView`.

use ash::vk;
use isogfx_api::backend::Resource;

use super::buffer::Buffer;
use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, Given, Object, Out, Owned, Ref, entry_points, fields, give};
use crate::format;

/// A `VkBufferView`.
pub struct BufferView {
    pub resource: Resource,
}

impl Object for BufferView {
    type Handle = vk::BufferView;
}

fields! {
    vk::BufferViewCreateInfo<'_> {
        buffer: Ref<Buffer> = buffer;
    }
}

entry_points!(
    fn vkCreateBufferView(
        _device: Ref<Device>,
        info: &Given<vk::BufferViewCreateInfo>,
        _allocator: Allocator,
        out: Out<Owned<BufferView>>,
    ) -> Result {
        let format = format::of_texels(info.format);
        let mut range = info.buffer().range(info.offset, info.range);
        range.size -= range.size % format.row_bytes(1);
        let resource = Resource::TexelBuffer(range, format);
        give(out, BufferView { resource })
    }

    fn vkDestroyBufferView(
        _device: Ref<Device>,
        _view: Option<Owned<BufferView>>,
        _allocator: Allocator,
    ) {
    }
);
