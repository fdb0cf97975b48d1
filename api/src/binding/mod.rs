//! Bind groups and their layouts.

mod external;
mod group;
mod layout;
mod resource;

pub use external::{ColorSpace, YuvMatrix};
pub use group::BindGroup;
pub use layout::BindGroupLayout;
pub use resource::Resource;
