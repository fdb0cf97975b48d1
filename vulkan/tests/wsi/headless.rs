//! What holds for every swapchain, on a surface with no window.

use ash::{ext, khr, vk};
use libtest_mimic::Trial;

use crate::harness::{PATIENCE, entry};
use crate::rig::{BGRA, IMAGES, Rig, describe, pattern, size};

const SIZE: vk::Extent2D = vk::Extent2D {
    width: 33,
    height: 7,
};

pub fn trials() -> Vec<Trial> {
    let tests = crate::named![
        a_surface_takes_any_size,
        every_format_has_every_usage,
        images_come_back_in_the_order_of_their_presents,
        an_image_keeps_its_contents,
        acquiring_waits_for_the_present,
        a_retired_swapchain_is_out_of_date,
        an_image_can_share_the_memory_of_a_swapchain,
        the_device_presents_as_a_group_of_one,
        a_swapchain_gives_its_memory_back,
    ];
    let trial = |(name, test): (_, fn(_))| {
        crate::trial(format!("headless::{name}"), move || test(Headless::new()))
    };
    tests.map(trial).into()
}

struct Headless {
    rig: Rig,
    surface: vk::SurfaceKHR,
}

impl Headless {
    fn new() -> Self {
        let rig = Rig::new(ext::headless_surface::NAME);
        let headless = ext::headless_surface::Instance::new(&entry(), &rig.gpu.instance);
        let surface = unsafe { headless.create_headless_surface(&Default::default(), None) };
        Self {
            surface: surface.unwrap(),
            rig,
        }
    }
}

impl Drop for Headless {
    fn drop(&mut self) {
        unsafe { self.rig.surfaces.destroy_surface(self.surface, None) };
    }
}

fn a_surface_takes_any_size(Headless { ref rig, surface }: Headless) {
    assert!(rig.supports(surface));
    let capabilities = rig.capabilities(surface).unwrap();
    assert_eq!(capabilities.current_extent, size(u32::MAX, u32::MAX));
    let widest = size(capabilities.max_image_extent.width, 1);
    for size in [capabilities.min_image_extent, widest] {
        let swapchain = rig.swapchain(describe(surface, size)).unwrap();
        assert_eq!(swapchain.present(swapchain.draw()), Ok(false));
    }

    let second = khr::get_surface_capabilities2::Instance::new(&entry(), &rig.gpu.instance);
    let info = vk::PhysicalDeviceSurfaceInfo2KHR::default().surface(surface);
    let mut chained = vk::SurfaceCapabilities2KHR::default();
    unsafe {
        second.get_physical_device_surface_capabilities2(rig.gpu.physical, &info, &mut chained)
    }
    .unwrap();
    let chained = chained.surface_capabilities;
    assert_eq!(format!("{chained:?}"), format!("{capabilities:?}"));
}

fn every_format_has_every_usage(Headless { ref rig, surface }: Headless) {
    let usage = rig.capabilities(surface).unwrap().supported_usage_flags;
    let formats = rig.formats(surface);
    assert!(formats.contains(&BGRA));
    for format in formats {
        // As on GPUs, an sRGB image is stored to through a view of its twin.
        let is_srgb = format!("{format:?}").ends_with("SRGB");
        let usage = if is_srgb {
            usage & !vk::ImageUsageFlags::STORAGE
        } else {
            usage
        };
        let properties = unsafe {
            rig.gpu
                .instance
                .get_physical_device_image_format_properties(
                    rig.gpu.physical,
                    format,
                    vk::ImageType::TYPE_2D,
                    vk::ImageTiling::OPTIMAL,
                    usage,
                    vk::ImageCreateFlags::empty(),
                )
        };
        assert!(properties.is_ok(), "{format:?}");
    }
}

fn images_come_back_in_the_order_of_their_presents(Headless { ref rig, surface }: Headless) {
    let swapchain = rig.swapchain(describe(surface, SIZE)).unwrap();
    let acquire_all = || [(); IMAGES as usize].map(|()| swapchain.acquire(PATIENCE).unwrap().0);
    assert_eq!(acquire_all(), [0, 1, 2]);
    assert_eq!(swapchain.acquire(0), Err(vk::Result::NOT_READY));
    assert_eq!(swapchain.acquire(1), Err(vk::Result::TIMEOUT));
    for order in [[2, 0, 1], [1, 0, 2]] {
        assert_eq!(order.map(|index| swapchain.present(index)), [Ok(false); 3]);
        assert_eq!(acquire_all(), order);
    }
}

fn an_image_keeps_its_contents(Headless { ref rig, surface }: Headless) {
    let swapchain = rig.swapchain(describe(surface, SIZE)).unwrap();
    swapchain.present(swapchain.draw()).unwrap();
    let blank = vec![[0; 4]; pattern(SIZE).len()];
    for expected in [&blank, &blank, &pattern(SIZE)] {
        let (index, _) = swapchain.acquire(PATIENCE).unwrap();
        assert_eq!(rig.read(&swapchain.images[index as usize]), *expected);
        swapchain.present(index).unwrap();
    }
}

fn acquiring_waits_for_the_present(Headless { ref rig, surface }: Headless) {
    let swapchain = rig.swapchain(describe(surface, SIZE)).unwrap();
    let mut kind =
        vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
    let gate = unsafe { rig.gpu.create_semaphore(&info, None) };
    let gate = [rig.gpu.own(gate, ash::Device::destroy_semaphore)];
    let mut values = vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&[1]);
    let blocked = vk::SubmitInfo::default()
        .wait_semaphores(&gate)
        .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
        .push_next(&mut values);
    rig.gpu.submit(&[blocked]).unwrap();

    for _ in 0..IMAGES {
        swapchain.present(swapchain.acquire(0).unwrap().0).unwrap();
    }
    let early = [0, 1_000_000].map(|timeout| swapchain.acquire(timeout));
    let signal = vk::SemaphoreSignalInfo::default()
        .semaphore(gate[0])
        .value(1);
    unsafe { rig.gpu.signal_semaphore(&signal) }.unwrap();
    assert_eq!(early, [vk::Result::NOT_READY, vk::Result::TIMEOUT].map(Err));
    assert_eq!(swapchain.acquire(PATIENCE), Ok((0, false)));
}

fn a_retired_swapchain_is_out_of_date(Headless { ref rig, surface }: Headless) {
    let old = rig.swapchain(describe(surface, SIZE)).unwrap();
    let held = old.draw();
    let new = rig.swapchain(describe(surface, size(5, 9)).old_swapchain(old.handle));
    assert_eq!(old.acquire(0), Err(vk::Result::ERROR_OUT_OF_DATE_KHR));
    assert_eq!(old.present(held), Ok(false));
    drop(old);
    let new = new.unwrap();
    assert_eq!(new.present(new.draw()), Ok(false));
}

fn an_image_can_share_the_memory_of_a_swapchain(Headless { ref rig, surface }: Headless) {
    let swapchain = rig.swapchain(describe(surface, SIZE)).unwrap();
    swapchain.acquire(0).unwrap();
    let index = swapchain.draw();
    let mut owner = vk::ImageSwapchainCreateInfoKHR::default().swapchain(swapchain.handle);
    let mut twin = swapchain.images[index as usize];
    let made = unsafe { rig.gpu.create_image(&twin.info.push_next(&mut owner), None) };
    twin.handle = rig.gpu.own(made, ash::Device::destroy_image);
    let mut place = vk::BindImageMemorySwapchainInfoKHR::default()
        .swapchain(swapchain.handle)
        .image_index(index);
    let binding = vk::BindImageMemoryInfo::default()
        .image(twin.handle)
        .push_next(&mut place);
    unsafe { rig.gpu.bind_image_memory2(&[binding]) }.unwrap();
    assert_eq!(rig.read(&twin), pattern(SIZE));
}

fn the_device_presents_as_a_group_of_one(Headless { ref rig, surface }: Headless) {
    const LOCAL: vk::DeviceGroupPresentModeFlagsKHR = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
    let (swapchains, swapchain) = (
        &rig.swapchains,
        rig.swapchain(describe(surface, SIZE)).unwrap(),
    );
    unsafe {
        let mut group = vk::DeviceGroupPresentCapabilitiesKHR::default();
        swapchains
            .get_device_group_present_capabilities(&mut group)
            .unwrap();
        assert_eq!(
            (&group.present_mask[..2], group.modes),
            (&[1, 0][..], LOCAL)
        );
        assert_eq!(
            swapchains.get_device_group_surface_present_modes(surface),
            Ok(LOCAL)
        );
        let rectangles = khr::swapchain::Instance::new(&entry(), &rig.gpu.instance)
            .get_physical_device_present_rectangles(rig.gpu.physical, surface);
        assert_eq!(rectangles.unwrap().len(), 1);

        let fence = rig.gpu.fence();
        let info = vk::AcquireNextImageInfoKHR::default()
            .swapchain(swapchain.handle)
            .fence(fence)
            .device_mask(1);
        assert_eq!(swapchains.acquire_next_image2(&info), Ok((0, false)));
        assert_eq!(rig.gpu.get_fence_status(fence), Ok(true));
    }
}

/// The images are never touched, so they take no real memory.
fn a_swapchain_gives_its_memory_back(Headless { ref rig, surface }: Headless) {
    let memory = unsafe {
        rig.gpu
            .instance
            .get_physical_device_memory_properties(rig.gpu.physical)
    };
    let large = describe(surface, size(8192, 8192));
    let fitting = (memory.memory_heaps[0].size / (4 * 8192 * 8192)) as u32;
    let refused = rig.swapchain(large.min_image_count(fitting + 1)).err();
    assert_eq!(refused, Some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
    for _ in 0..fitting {
        assert_eq!(rig.swapchain(large.min_image_count(2)).err(), None);
    }
}
