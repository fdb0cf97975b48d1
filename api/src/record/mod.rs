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
mod frame;
mod mipmaps;
mod open_pass;
mod render_pass;
mod targets;

pub use bundle::RenderBundle;
pub use compute_pass::ComputePass;
pub use draws::Draws;
pub use encoder::Encoder;
pub use frame::Frame;
pub use render_pass::RenderPass;
pub use targets::{ColorTarget, DepthStencilTarget, RenderPassDesc};
