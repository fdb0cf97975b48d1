//! From the user's bind groups to wgpu's.
//!
//! A program has a list of needs for each group: the resources that its shaders use, and how. A
//! [`Group`] answers each need with a [`Bound`](crate::lower::Bound): the little that code and
//! layouts depend on. The two together decide a [`Layout`], which picks the program's variant and
//! shapes the wgpu group.

mod group;
mod layout;
mod native;
mod need;
mod needs;

pub use group::{Binding, Group};
pub use layout::Layout;
pub use needs::{NeedsByGroup, NeedsCache, Places, gather_needs};

/// The group after the user's, for the buffers of emulated stages.
pub const INTERNAL_GROUP: usize = isogfx_api::MAX_BIND_GROUPS;
/// The number of groups that a wgpu pipeline may have.
pub const GROUPS: usize = INTERNAL_GROUP + 1;
