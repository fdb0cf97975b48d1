//! The README and the pages of `docs/` about the API, so that their examples run as tests.

#[doc = include_str!("../docs/devices.md")]
mod devices {}
#[doc = include_str!("../docs/buffers.md")]
mod buffers {}
#[doc = include_str!("../docs/textures.md")]
mod textures {}
#[doc = include_str!("../docs/bind-groups.md")]
mod bind_groups {}
#[doc = include_str!("../docs/frames-and-passes.md")]
mod frames_and_passes {}
#[doc = include_str!("../docs/debugging.md")]
mod debugging {}
#[doc = include_str!("../docs/features.md")]
mod features {}
#[cfg(feature = "wgpu")]
#[doc = include_str!("../docs/wgpu.md")]
mod wgpu {}
#[cfg(feature = "testing")]
#[doc = include_str!("../README.md")]
mod readme {}
