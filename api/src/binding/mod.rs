//! Bind groups and their layouts.

mod external;
mod group;
mod layout;
mod resource;
mod signature;

pub use external::{ColorSpace, YuvMatrix};
pub use group::BindGroup;
pub use layout::BindGroupLayout;
pub(crate) use resource::Bound;
pub use resource::Resource;
pub(crate) use signature::{Shape, Signature};
