//! Tests of the driver through `ash`, for what wgpu does not reach. They need no loader.

#![cfg(target_pointer_width = "64")]
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each block is a call of Vulkan that keeps its rules"
)]

mod bindless;
mod descriptors;
mod draws;
mod failures;
mod harness;
mod images;
mod modes;
mod objects;
mod offers;
mod passes;
mod queries;
mod rendering;
mod sync;
mod transfers;
