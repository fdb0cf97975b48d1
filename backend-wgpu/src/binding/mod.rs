//! From the user's bind groups to wgpu's.
//!
//! A pipeline has [`Needs`] of each group: the resources that its shaders use, and how. A [`Group`]
//! answers each need with a [`Bound`]: the little that code and layouts depend on. The two together
//! decide a [`Layout`], which picks the pipeline's variant and shapes the wgpu group.

mod group;
mod layout;
mod native;
mod need;

pub use group::{Binding, Group};
pub use layout::{Bound, Layout, Part, Placement};
pub use native::{GroupKey, NativeGroup};
pub use need::{Need, Needs, NeedsByGroup, Places, gather_needs};

/// The group after the user's, for the buffers of emulated stages.
pub const INTERNAL_GROUP: usize = isogfx_api::MAX_BIND_GROUPS;
/// The number of groups that a wgpu pipeline may have.
pub const GROUPS: usize = INTERNAL_GROUP + 1;
