//! Descriptor sets, their layouts and pools, and the ways to update them.

mod layout;
mod pool;
mod set;
mod template;
mod update;

pub use layout::SetLayout;
pub use set::DescriptorSet;

use crate::ffi::EntryPoint;

pub static TABLES: &[&[EntryPoint]] = &[
    layout::ENTRY_POINTS,
    pool::ENTRY_POINTS,
    template::ENTRY_POINTS,
    update::ENTRY_POINTS,
];
