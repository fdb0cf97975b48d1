//! A device with the swapchain extensions, and the few commands that the tests need.

use std::ffi::CStr;

use ash::prelude::VkResult;
use ash::{khr, vk};

use crate::harness::{GENERAL, Gpu, Image, PATIENCE, entry};

pub const BGRA: vk::Format = vk::Format::B8G8R8A8_UNORM;
pub const IMAGES: u32 = 3;

pub struct Rig {
    pub gpu: Gpu,
    pub surfaces: khr::surface::Instance,
    pub swapchains: khr::swapchain::Device,
}

pub fn size(width: u32, height: u32) -> vk::Extent2D {
    vk::Extent2D { width, height }
}

/// Texels that all differ, as do the first three bytes of most.
pub fn pattern(size: vk::Extent2D) -> Vec<[u8; 4]> {
    let texel = |index: u32| index.wrapping_mul(0x9e37_79b1).to_le_bytes();
    (0..size.width * size.height).map(texel).collect()
}

impl Rig {
    /// `kind` is the extension of one kind of surface.
    pub fn new(kind: &CStr) -> Self {
        let of_instance = [
            khr::surface::NAME,
            khr::get_surface_capabilities2::NAME,
            kind,
        ];
        let gpu = Gpu::open_with(&of_instance, &[khr::swapchain::NAME]);
        Self {
            surfaces: khr::surface::Instance::new(&entry(), &gpu.instance),
            swapchains: khr::swapchain::Device::new(&gpu.instance, &gpu),
            gpu,
        }
    }

    pub fn formats(&self, surface: vk::SurfaceKHR) -> Vec<vk::Format> {
        let surfaces = &self.surfaces;
        let formats =
            unsafe { surfaces.get_physical_device_surface_formats(self.gpu.physical, surface) };
        formats.unwrap().iter().map(|it| it.format).collect()
    }

    pub fn supports(&self, surface: vk::SurfaceKHR) -> bool {
        let surfaces = &self.surfaces;
        unsafe { surfaces.get_physical_device_surface_support(self.gpu.physical, 0, surface) }
            .unwrap()
    }

    pub fn capabilities(&self, surface: vk::SurfaceKHR) -> VkResult<vk::SurfaceCapabilitiesKHR> {
        let surfaces = &self.surfaces;
        unsafe { surfaces.get_physical_device_surface_capabilities(self.gpu.physical, surface) }
    }

    pub fn swapchain(&self, info: vk::SwapchainCreateInfoKHR) -> VkResult<Swapchain<'_>> {
        let handle = unsafe { self.swapchains.create_swapchain(&info, None) }?;
        let images = unsafe { self.swapchains.get_swapchain_images(handle) }?;
        let vk::Extent2D { width, height } = info.image_extent;
        let image = |handle| Image {
            handle,
            view: vk::ImageView::null(),
            info: Image::describe(info.image_format, [width, height]).usage(info.image_usage),
        };
        Ok(Swapchain {
            rig: self,
            handle,
            images: images.into_iter().map(image).collect(),
            size: info.image_extent,
        })
    }

    pub fn present(&self, info: &vk::PresentInfoKHR) -> VkResult<bool> {
        unsafe {
            self.swapchains
                .queue_present(*self.gpu.queue.lock().unwrap(), info)
        }
    }

    pub fn wait_idle(&self) {
        unsafe { self.gpu.device_wait_idle() }.unwrap();
    }

    pub fn read(&self, image: &Image) -> Vec<[u8; 4]> {
        self.gpu.texels(image, vk::ImageAspectFlags::COLOR)
    }
}

/// Describes a swapchain of [`IMAGES`] images in [`BGRA`].
pub fn describe(
    surface: vk::SurfaceKHR,
    size: vk::Extent2D,
) -> vk::SwapchainCreateInfoKHR<'static> {
    vk::SwapchainCreateInfoKHR::default()
        .surface(surface)
        .min_image_count(IMAGES)
        .image_format(BGRA)
        .image_extent(size)
        .image_array_layers(1)
        .image_usage(vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST)
        .pre_transform(vk::SurfaceTransformFlagsKHR::IDENTITY)
        .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
        .present_mode(vk::PresentModeKHR::FIFO)
}

pub struct Swapchain<'a> {
    rig: &'a Rig,
    pub handle: vk::SwapchainKHR,
    pub images: Vec<Image>,
    pub size: vk::Extent2D,
}

impl Swapchain<'_> {
    /// Gives an index, and whether the swapchain is suboptimal. Its fence is signaled just if it succeeds.
    pub fn acquire(&self, timeout: u64) -> VkResult<(u32, bool)> {
        let Rig {
            gpu, swapchains, ..
        } = self.rig;
        let fence = gpu.fence();
        let acquired = unsafe {
            swapchains.acquire_next_image(self.handle, timeout, vk::Semaphore::null(), fence)
        };
        assert_eq!(unsafe { gpu.get_fence_status(fence) }, Ok(acquired.is_ok()));
        acquired
    }

    /// Gives whether the swapchain is suboptimal.
    pub fn present(&self, index: u32) -> VkResult<bool> {
        let (swapchains, indices) = ([self.handle], [index]);
        let info = vk::PresentInfoKHR::default()
            .swapchains(&swapchains)
            .image_indices(&indices);
        self.rig.present(&info)
    }

    /// Acquires an image, and fills it with the [`pattern`].
    pub fn draw(&self) -> u32 {
        let (gpu, (index, _)) = (&self.rig.gpu, self.acquire(PATIENCE).unwrap());
        let (image, from) = (self.images[index as usize], gpu.buffer(&pattern(self.size)));
        let copy = [image.whole_copy(vk::ImageAspectFlags::COLOR)];
        gpu.run(|it| unsafe {
            gpu.cmd_copy_buffer_to_image(it, from.handle, image.handle, GENERAL, &copy)
        });
        index
    }
}

impl Drop for Swapchain<'_> {
    fn drop(&mut self) {
        unsafe { self.rig.swapchains.destroy_swapchain(self.handle, None) };
    }
}
