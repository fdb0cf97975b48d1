//! Window system integration: surfaces, with a window or without, and their swapchains.
//!
//! Presenting is a job of the queue, which copies an image to the window. A window system is a module
//! that implements [`surface::Window`].

mod surface;
mod swapchain;
#[cfg(target_os = "linux")]
mod x11;

use crate::ffi::EntryPoint;

pub static TABLES: &[&[EntryPoint]] = &[
    surface::ENTRY_POINTS,
    swapchain::ENTRY_POINTS,
    #[cfg(target_os = "linux")]
    x11::ENTRY_POINTS,
];
