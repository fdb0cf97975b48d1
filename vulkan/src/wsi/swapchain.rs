//! `VkSwapchainKHR`.
//!
//! Images are acquired in the order in which they were presented, whatever the timing, so a program
//! sees the same indices on every run. Semaphores need nothing: they are binary, and the queue is in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use ash::vk;
use isogfx_api::Format;
use parking_lot::Mutex;

use super::surface::{Surface, Window};
use crate::device::Device;
use crate::engine::{Engine, lost};
use crate::error::{Result, ensure};
use crate::ffi::{
    Allocator, Given, Listing, Object, Out, Output, Owned, Ref, entry_points, fields, give, list,
};
use crate::queue::{FOREVER, Queue};
use crate::resource::{Image, Memory};
use crate::sync::Fence;

/// A `VkSwapchainKHR`.
pub struct Swapchain {
    images: Vec<(Owned<Image>, Memory)>,
    size: vk::Extent2D,
    presenter: Arc<Presenter>,
    rotation: Mutex<Rotation>,
    /// Whether a newer swapchain has taken its place.
    is_retired: AtomicBool,
}

impl Object for Swapchain {
    type Handle = vk::SwapchainKHR;
}

#[derive(Default)]
struct Rotation {
    /// The images that the application does not hold, each with the number of the present that frees it.
    returned: VecDeque<(u32, u64)>,
    /// How many presents were queued.
    queued: u64,
}

/// The part of a swapchain that works on the queue's thread.
struct Presenter {
    window: Option<Arc<dyn Window>>,
    is_opaque: bool,
    /// Room for one picture.
    pixels: Mutex<Vec<u32>>,
    /// How many presents have ended.
    ended: AtomicU64,
}

impl Presenter {
    fn present(&self, engine: &Engine, image: &Image) -> Result {
        if let Some(window) = &self.window {
            let ([width, height, _], mut pixels) = (image.desc.size, self.pixels.lock());
            pixels.resize(width as usize * height as usize, 0);
            let (whole, bytes) = (
                image.desc.level_region(0),
                bytemuck::cast_slice_mut(&mut pixels),
            );
            let read = engine.backend.read_texture(image.texture(), &whole, bytes);
            read.map_err(lost)?;
            to_argb(&mut pixels, image.desc.format, self.is_opaque);
            // If the window is gone, the application hears of it when it next acquires or presents.
            _ = window.show(&mut pixels, width);
        }
        self.ended.fetch_add(1, Release);
        Ok(())
    }

    fn wait_for(&self, queue: &Queue, present: u64, timeout: u64) -> Result {
        queue.wait_until(timeout, || self.ended.load(Acquire) >= present)
    }
}

/// Turns texels of a surface's format into `0xAARRGGBB`.
fn to_argb(texels: &mut [u32], format: Format, is_opaque: bool) {
    let alpha = if is_opaque { 0xff00_0000 } else { 0 };
    let is_red_first = matches!(format, Format::Rgba8Unorm | Format::Rgba8UnormSrgb);
    for texel in texels {
        *texel = alpha
            | match is_red_first {
                true => u32::from_be(*texel).rotate_right(8),
                false => u32::from_le(*texel),
            };
    }
}

impl Swapchain {
    fn new(device: &Device, info: &Given<vk::SwapchainCreateInfoKHR>) -> Result<Self> {
        let window = info.target().window.clone();
        if let Some(window) = &window {
            // It fails if the window is gone.
            _ = window.size()?;
            ensure(
                window.is_supported(),
                vk::Result::ERROR_INITIALIZATION_FAILED,
            )?;
        }
        let mut swapchain = Self {
            images: Vec::new(),
            size: info.image_extent,
            presenter: Arc::new(Presenter {
                window,
                is_opaque: info.composite_alpha == vk::CompositeAlphaFlagsKHR::OPAQUE,
                pixels: Mutex::default(),
                ended: AtomicU64::new(0),
            }),
            rotation: Mutex::default(),
            is_retired: AtomicBool::new(false),
        };
        let made = (0..info.min_image_count).try_for_each(|_| swapchain.add_image(device, info));
        made.inspect_err(|_| swapchain.free(device))?;
        Ok(swapchain)
    }

    fn add_image(&mut self, device: &Device, info: &vk::SwapchainCreateInfoKHR) -> Result {
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(info.image_format)
            .extent(info.image_extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(info.image_usage);
        let image = Image::new(device, &info);
        let memory = Memory::allocate(device, image.requirements().size)?;
        let bound = image.bind(device, &memory.buffer, 0);
        let index = self.images.len() as u32;
        self.rotation.get_mut().returned.push_back((index, 0));
        self.images.push((Owned::new(image), memory));
        bound
    }

    /// Waits for its presents, since the application may close the window next, and frees its memory.
    fn free(&self, device: &Device) {
        let last = self.rotation.lock().queued;
        _ = self.presenter.wait_for(&device.queue, last, FOREVER);
        for (_, memory) in &self.images {
            memory.free(device);
        }
    }

    /// Whether the window has the images' size. If not, they can still be shown in its top left corner.
    fn fits_window(&self) -> Result<bool> {
        match &self.presenter.window {
            Some(window) => Ok(window.size()? == self.size),
            None => Ok(true),
        }
    }

    fn acquire(
        &self,
        queue: &Queue,
        timeout: u64,
        fence: Option<Ref<Fence>>,
        out: Out<u32>,
    ) -> Result {
        queue.check()?;
        let fits = self.fits_window()?;
        ensure(
            !self.is_retired.load(Relaxed),
            vk::Result::ERROR_OUT_OF_DATE_KHR,
        )?;
        let too_early = |code| match (code, timeout) {
            (vk::Result::TIMEOUT, 0) => vk::Result::NOT_READY,
            _ => code,
        };
        // No other call may use the swapchain meanwhile, so waiting would return no image to it.
        let mut rotation = self.rotation.lock();
        let next = rotation.returned.front().copied();
        let (index, present) = next.ok_or(too_early(vk::Result::TIMEOUT))?;
        let freed = self.presenter.wait_for(queue, present, timeout);
        freed.map_err(too_early)?;
        rotation.returned.pop_front();
        out.write(index);
        if let Some(fence) = fence {
            fence.signal();
            queue.notify();
        }
        ensure(fits, vk::Result::SUBOPTIMAL_KHR)
    }

    fn present(&self, queue: &Queue, index: u32) -> Result {
        let fits = self.fits_window();
        let (presenter, image) = (
            self.presenter.clone(),
            self.images[index as usize].0.clone(),
        );
        queue.push(move |scheduler| presenter.present(&scheduler.engine, &image))?;
        let mut rotation = self.rotation.lock();
        let present = rotation.queued + 1;
        rotation.queued = present;
        rotation.returned.push_back((index, present));
        ensure(fits?, vk::Result::SUBOPTIMAL_KHR)
    }
}

/// Of the results of several presents, the one that the call gives.
fn gravest(results: impl Iterator<Item = Result>) -> Result {
    let rank = |code: &vk::Result| match *code {
        vk::Result::ERROR_DEVICE_LOST => 2,
        vk::Result::SUBOPTIMAL_KHR => 0,
        _ => 1,
    };
    let gravest = results.filter_map(Result::err).max_by_key(rank);
    gravest.map_or(Ok(()), Err)
}

fields! {
    vk::SwapchainCreateInfoKHR<'_> {
        target: Ref<Surface> = surface;
        predecessor: Option<Ref<Swapchain>> = old_swapchain;
    }
    vk::AcquireNextImageInfoKHR<'_> {
        source: Ref<Swapchain> = swapchain;
        to_signal: Option<Ref<Fence>> = fence;
    }
    vk::PresentInfoKHR<'_> {
        chains: &[Ref<Swapchain>] = p_swapchains[swapchain_count];
        indices: &[u32] = p_image_indices[swapchain_count];
    }
    vk::BindImageMemoryInfo<'_> {
        image: Ref<Image> = image;
        unsafe memory: Ref<Memory> = memory;
    }
    vk::BindImageMemorySwapchainInfoKHR<'_> {
        owner: Ref<Swapchain> = swapchain;
    }
}

entry_points!(
    #[extension(khr::swapchain)]
    fn vkCreateSwapchainKHR(
        device: Ref<Device>,
        info: &Given<vk::SwapchainCreateInfoKHR>,
        _allocator: Allocator,
        out: Out<Owned<Swapchain>>,
    ) -> Result {
        if let Some(old) = info.predecessor() {
            old.is_retired.store(true, Relaxed);
        }
        give(out, Swapchain::new(&device, info)?)
    }

    #[extension(khr::swapchain)]
    fn vkDestroySwapchainKHR(
        device: Ref<Device>,
        swapchain: Option<Owned<Swapchain>>,
        _allocator: Allocator,
    ) {
        if let Some(swapchain) = swapchain {
            swapchain.free(&device);
        }
    }

    #[extension(khr::swapchain)]
    fn vkGetSwapchainImagesKHR(
        _device: Ref<Device>,
        swapchain: Ref<Swapchain>,
        count: &mut u32,
        #[len(*count)] out: Listing<Ref<Image>>,
    ) -> Result {
        let images = swapchain.images.iter().map(|(image, _)| image.lend());
        list(count, out, images)
    }

    /// A core command, which is here because an image may take the memory of one in a swapchain.
    #[alias(KHR, khr::bind_memory2)]
    fn vkBindImageMemory2(
        device: Ref<Device>,
        count: u32,
        #[len(count)] infos: &[Given<vk::BindImageMemoryInfo>],
    ) -> Result {
        infos.iter().try_for_each(|info| {
            let bind = |memory: &Memory, offset| info.image().bind(&device, &memory.buffer, offset);
            match info.next::<vk::BindImageMemorySwapchainInfoKHR>() {
                Some(twin) => bind(&twin.owner().images[twin.image_index as usize].1, 0),
                // SAFETY: without a swapchain, there must be memory.
                None => bind(&*unsafe { info.memory() }, info.memory_offset),
            }
        })
    }

    #[extension(khr::swapchain)]
    fn vkAcquireNextImageKHR(
        device: Ref<Device>,
        swapchain: Ref<Swapchain>,
        timeout: u64,
        _semaphore: vk::Semaphore,
        fence: Option<Ref<Fence>>,
        out: Out<u32>,
    ) -> Result {
        swapchain.acquire(&device.queue, timeout, fence, out)
    }

    #[extension(khr::swapchain)]
    fn vkAcquireNextImage2KHR(
        device: Ref<Device>,
        info: &Given<vk::AcquireNextImageInfoKHR>,
        out: Out<u32>,
    ) -> Result {
        let swapchain = info.source();
        swapchain.acquire(&device.queue, info.timeout, info.to_signal(), out)
    }

    #[extension(khr::swapchain)]
    fn vkQueuePresentKHR(queue: Ref<Queue>, info: &Given<vk::PresentInfoKHR>) -> Result {
        let presents = info.chains().iter().zip(info.indices()).enumerate();
        gravest(presents.map(|(position, (swapchain, &index))| {
            let result = swapchain.present(&queue, index);
            if !info.p_results.is_null() {
                let code = result.err().unwrap_or(vk::Result::SUCCESS);
                // SAFETY: the array has a place for each swapchain.
                unsafe { info.p_results.add(position).write(code) };
            }
            result
        }))
    }

    #[extension(khr::swapchain)]
    fn vkGetDeviceGroupPresentCapabilitiesKHR(
        _device: Ref<Device>,
        out: &mut Output<vk::DeviceGroupPresentCapabilitiesKHR>,
    ) -> Result {
        out.present_mask = std::array::from_fn(|device| u32::from(device == 0));
        out.modes = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
        Ok(())
    }

    #[extension(khr::swapchain)]
    fn vkGetDeviceGroupSurfacePresentModesKHR(
        _device: Ref<Device>,
        _surface: vk::SurfaceKHR,
        out: Out<vk::DeviceGroupPresentModeFlagsKHR>,
    ) -> Result {
        out.write(vk::DeviceGroupPresentModeFlagsKHR::LOCAL);
        Ok(())
    }
);
