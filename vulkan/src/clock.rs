//! `VK_EXT_calibrated_timestamps`: the time of the device beside that of the host.

use ash::vk::{self, TimeDomainKHR as Domain};

use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Listing, Out, Ref, Slots, entry_points, list};
use crate::physical_device::PhysicalDevice;

const DOMAINS: &[Domain] = &[
    Domain::DEVICE,
    #[cfg(unix)]
    Domain::CLOCK_MONOTONIC,
    #[cfg(target_os = "linux")]
    Domain::CLOCK_MONOTONIC_RAW,
];

/// The nanoseconds of one of the system's clocks.
#[cfg(unix)]
fn read(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call only writes to `time`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn now(device: &Device, domain: Domain) -> u64 {
    match domain {
        #[cfg(unix)]
        Domain::CLOCK_MONOTONIC => read(libc::CLOCK_MONOTONIC),
        #[cfg(target_os = "linux")]
        Domain::CLOCK_MONOTONIC_RAW => read(libc::CLOCK_MONOTONIC_RAW),
        _ => device.queue.engine.timestamp(),
    }
}

entry_points!(
    #[extension(ext::calibrated_timestamps)]
    fn vkGetPhysicalDeviceCalibrateableTimeDomainsEXT(
        _device: Ref<PhysicalDevice>,
        count: &mut u32,
        #[len(*count)] out: Listing<Domain>,
    ) -> Result {
        list(count, out, DOMAINS.iter().copied())
    }

    #[extension(ext::calibrated_timestamps)]
    fn vkGetCalibratedTimestampsEXT(
        device: Ref<Device>,
        count: u32,
        #[len(count)] infos: &[vk::CalibratedTimestampInfoKHR],
        #[len(count)] times: Slots<u64>,
        deviation: Out<u64>,
    ) -> Result {
        let start = now(&device, Domain::DEVICE);
        for (time, info) in times.iter_mut().zip(infos) {
            time.write(now(&device, info.time_domain));
        }
        deviation.write(now(&device, Domain::DEVICE) - start + 1);
        Ok(())
    }
);
