//! Recording: frames, passes, bundles and copies become a back end's command list.
//!
//! Each call is checked before anything is recorded, so one that is refused changes nothing.

mod binder;
mod bundle;
mod compute_pass;
mod copies;
mod debug;
mod draws;
mod encoder;
mod mipmaps;
mod render_pass;
mod targets;

pub use bundle::RenderBundle;
pub use compute_pass::ComputePass;
pub use draws::Draws;
pub(crate) use encoder::Recording;
pub use encoder::{Encoder, Frame};
pub(crate) use mipmaps::MipPipelines;
pub use render_pass::RenderPass;
pub use targets::{ColorTarget, DepthStencilTarget, RenderPassDesc};
