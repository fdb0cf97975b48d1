//! Descriptor sets, their layouts and pools, and the ways to update them.

mod inline;
mod layout;
mod pool;
mod set;
mod template;
mod update;

pub use layout::SetLayout;
pub use set::DescriptorSet;
pub use template::UpdateTemplate;
pub use update::apply_write;

use crate::ffi::EntryPoint;

pub static TABLES: &[&[EntryPoint]] = &[
    layout::ENTRY_POINTS,
    pool::ENTRY_POINTS,
    template::ENTRY_POINTS,
    update::ENTRY_POINTS,
];
