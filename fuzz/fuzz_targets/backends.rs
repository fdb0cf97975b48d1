//! The back ends' compilers, and the code that they make.
#![no_main]

use std::{sync::LazyLock, time::Duration};

use isogfx::{Backend, Device, DeviceOptions, Error, ShaderSource};

static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
    let wgpu = cfg!(feature = "wgpu").then_some(Backend::Wgpu);
    let open = |backend| {
        let mut options = DeviceOptions::from(backend).with_all_offered();
        options.shader_time_limit = Duration::from_millis(200);
        isogfx::open(options).unwrap()
    };
    [Backend::Soft].into_iter().chain(wgpu).map(open).collect()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    for source in isogfx_fuzz::as_each_stage(text).chain([ShaderSource::wgsl(text)]) {
        for module in isogfx_fuzz::modules(&source) {
            // Only `soft` stops an endless loop, so the GPU gets what ran there.
            let outcome = DEVICES
                .iter()
                .try_for_each(|device| isogfx_fuzz::run_once(device, &source, &module));
            assert!(
                !matches!(outcome, Err(Error::Internal { .. })),
                "{outcome:?}"
            );
        }
    }
});
