//! Buffers and images.

use ash::vk::{self, ImageAspectFlags as Aspects};

use super::Gpu;

/// The layout of every image.
pub const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// A buffer, with its memory.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub handle: vk::Buffer,
    pub memory: vk::DeviceMemory,
    size: u64,
}

/// A 2D image, with a view of all its layers.
#[derive(Clone, Copy)]
pub struct Image {
    pub handle: vk::Image,
    pub view: vk::ImageView,
    pub info: vk::ImageCreateInfo<'static>,
}

impl Image {
    /// A sampled attachment with one level, layer and sample.
    pub fn describe(format: vk::Format, [width, height]: [u32; 2]) -> vk::ImageCreateInfo<'static> {
        use vk::ImageUsageFlags as Usage;
        let attachment = match aspects(format) {
            Aspects::COLOR => Usage::COLOR_ATTACHMENT,
            _ => Usage::DEPTH_STENCIL_ATTACHMENT,
        };
        let read = Usage::SAMPLED | Usage::INPUT_ATTACHMENT | Usage::TRANSFER_SRC;
        vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(vk::Extent2D { width, height }.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(attachment | read | Usage::TRANSFER_DST)
    }

    pub fn range(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(aspects(self.info.format))
            .level_count(vk::REMAINING_MIP_LEVELS)
            .layer_count(vk::REMAINING_ARRAY_LAYERS)
    }

    /// A copy of the first level of every layer, tightly packed.
    pub fn whole_copy(&self, aspect: Aspects) -> vk::BufferImageCopy {
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(aspect)
            .layer_count(self.info.array_layers);
        vk::BufferImageCopy::default()
            .image_subresource(layers)
            .image_extent(self.info.extent)
    }
}

fn aspects(format: vk::Format) -> Aspects {
    match format {
        vk::Format::D32_SFLOAT => Aspects::DEPTH,
        vk::Format::D32_SFLOAT_S8_UINT => Aspects::DEPTH | Aspects::STENCIL,
        _ => Aspects::COLOR,
    }
}

impl Gpu {
    pub fn memory(&self, size: u64) -> vk::DeviceMemory {
        let info = vk::MemoryAllocateInfo::default().allocation_size(size);
        let memory = unsafe { self.allocate_memory(&info, None) };
        self.own(memory, ash::Device::free_memory)
    }

    /// A buffer of every usage, in some memory.
    pub fn buffer_in(&self, memory: vk::DeviceMemory, offset: u64, size: u64) -> vk::Buffer {
        let info = vk::BufferCreateInfo::default()
            .size(size)
            .usage(vk::BufferUsageFlags::from_raw(0x1ff));
        let buffer = unsafe { self.create_buffer(&info, None) };
        let buffer = self.own(buffer, ash::Device::destroy_buffer);
        unsafe { self.bind_buffer_memory(buffer, memory, offset) }.unwrap();
        buffer
    }

    /// A buffer with these contents. It starts its memory.
    pub fn buffer<T: bytemuck::Pod>(&self, contents: &[T]) -> Buffer {
        let size = size_of_val(contents) as u64;
        let memory = self.memory(size.next_multiple_of(256));
        let buffer = Buffer {
            handle: self.buffer_in(memory, 0, size),
            memory,
            size,
        };
        self.write(buffer, contents);
        buffer
    }

    /// Lends the first bytes of some memory.
    pub fn map<T: bytemuck::Pod, R>(
        &self,
        memory: vk::DeviceMemory,
        size: u64,
        with: impl FnOnce(&mut [T]) -> R,
    ) -> R {
        unsafe {
            let start = self.map_memory(memory, 0, size, Default::default());
            let bytes = std::slice::from_raw_parts_mut(start.unwrap().cast::<u8>(), size as usize);
            let result = with(bytemuck::cast_slice_mut(bytes));
            self.unmap_memory(memory);
            result
        }
    }

    pub fn write<T: bytemuck::Pod>(&self, buffer: Buffer, contents: &[T]) {
        self.map(buffer.memory, buffer.size, |it| {
            it.copy_from_slice(contents)
        });
    }

    pub fn read<T: bytemuck::Pod>(&self, buffer: Buffer) -> Vec<T> {
        self.map(buffer.memory, buffer.size, |it| it.to_vec())
    }

    /// An image in the general layout, and its memory.
    pub fn image_and_memory(
        &self,
        info: vk::ImageCreateInfo<'static>,
    ) -> (Image, vk::DeviceMemory) {
        unsafe {
            let handle = self.own(self.create_image(&info, None), ash::Device::destroy_image);
            let memory = self.memory(self.get_image_memory_requirements(handle).size);
            self.bind_image_memory(handle, memory, 0).unwrap();
            let mut image = Image {
                handle,
                view: vk::ImageView::null(),
                info,
            };
            image.view = self.view(&image, info.format, Default::default());
            let barriers = [vk::ImageMemoryBarrier::default()
                .image(handle)
                .new_layout(GENERAL)
                .subresource_range(image.range())];
            let (all, flags) = (vk::PipelineStageFlags::ALL_COMMANDS, Default::default());
            self.run(|it| self.cmd_pipeline_barrier(it, all, all, flags, &[], &[], &barriers));
            (image, memory)
        }
    }

    pub fn image(&self, info: vk::ImageCreateInfo<'static>) -> Image {
        self.image_and_memory(info).0
    }

    /// A colour image with these texels.
    pub fn image_of<T: bytemuck::Pod>(
        &self,
        info: vk::ImageCreateInfo<'static>,
        texels: &[T],
    ) -> Image {
        let (image, from) = (self.image(info), self.buffer(texels).handle);
        let copy = [image.whole_copy(Aspects::COLOR)];
        self.run(|it| unsafe {
            self.cmd_copy_buffer_to_image(it, from, image.handle, GENERAL, &copy);
        });
        image
    }

    pub fn view(
        &self,
        image: &Image,
        format: vk::Format,
        swizzle: vk::ComponentMapping,
    ) -> vk::ImageView {
        let info = vk::ImageViewCreateInfo::default()
            .image(image.handle)
            .view_type(match image.info.array_layers {
                1 => vk::ImageViewType::TYPE_2D,
                _ => vk::ImageViewType::TYPE_2D_ARRAY,
            })
            .format(format)
            .components(swizzle)
            .subresource_range(image.range());
        let view = unsafe { self.create_image_view(&info, None) };
        self.own(view, ash::Device::destroy_image_view)
    }

    /// The texels of one aspect of the first level, each of which is a `T`.
    pub fn texels<T: bytemuck::Pod>(&self, image: &Image, aspect: Aspects) -> Vec<T> {
        let count = image.info.extent.width * image.info.extent.height * image.info.array_layers;
        let to = self.buffer(&vec![T::zeroed(); count as usize]);
        let copy = [image.whole_copy(aspect)];
        self.run(|it| unsafe {
            self.cmd_copy_image_to_buffer(it, image.handle, GENERAL, to.handle, &copy);
        });
        self.read(to)
    }

    /// The texels of an image of one float each.
    pub fn floats(&self, image: &Image) -> Vec<f32> {
        self.texels(image, Aspects::COLOR)
    }
}
