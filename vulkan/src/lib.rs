//! A Vulkan 1.3 driver on `soft`, for the Khronos loader or in its place.
//!
//! Three decisions shape it.
//!
//! - **It draws nothing.** Commands are recorded as Vulkan gives them. The queue's thread turns them
//!   into the command lists of [`isogfx_api::backend`], one pass or transfer at a time.
//! - **All work runs in order, on one queue.** So barriers, image layouts and binary semaphores
//!   have nothing to do, and a command may read what those before it left in memory.
//! - **Valid usage is trusted once.** The types of `ffi` stand for what Vulkan makes the application
//!   promise about its handles and pointers. Code that is given them is safe.
//!
//! Each module imports only those above it.
//!
//! | Module | Holds |
//! |---|---|
//! | `error`, `ffi` | results; handles, structures and entry points as Rust sees them |
//! | `convert`, `format`, `extension` | Vulkan's names for the back end's things; what is offered |
//! | `system`, `thread`, `report`, `messenger`, `engine` | the operating system; the driver's threads; what it tells the user; the back end |
//! | `queue` | the order of work, and all waiting |
//! | `physical_device`, `instance`, `device` | features and limits; the objects that others belong to |
//! | `resource` | memory, buffers, images, their views, and samplers |
//! | `sync`, `query`, `clock`, `private_data` | fences, semaphores and events; query pools; the host's time beside the device's; the application's words in objects |
//! | `descriptor`, `render_pass`, `pipeline` | what commands bind |
//! | `command` | command buffers, and their recording |
//! | `execute`, `submit` | from command buffers to command lists; `vkQueueSubmit` |
//! | `wsi` | surfaces and swapchains |
//! | `debug_report`, `debug_utils` | messages, names and labels |
//! | `unoffered`, `stand_in`, `loader` | commands and symbols that only have to exist; finds entry points by name |

// Every handle is a pointer.
#![cfg(target_pointer_width = "64")]

mod clock;
mod command;
mod convert;
mod debug_report;
mod debug_utils;
mod descriptor;
mod device;
mod engine;
mod error;
mod execute;
mod extension;
mod ffi;
mod format;
mod instance;
mod loader;
mod messenger;
mod physical_device;
mod pipeline;
mod private_data;
mod query;
mod queue;
mod render_pass;
mod report;
mod resource;
mod stand_in;
mod submit;
mod sync;
mod system;
mod thread;
mod unoffered;
mod wsi;
