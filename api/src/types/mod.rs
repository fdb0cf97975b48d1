//! Plain data that users write and back ends read.

mod adapter;
mod binding;
mod buffer;
mod capabilities;
mod coverage;
mod format;
mod pass;
mod render_state;
mod report;
mod sampler;
mod suppression;
mod surface;
mod texture;
mod variation;

pub use adapter::*;
pub use binding::*;
pub use buffer::*;
pub use capabilities::*;
pub use coverage::*;
pub use format::*;
pub use pass::*;
pub use render_state::*;
pub use report::*;
pub use sampler::*;
pub use suppression::Suppression;
pub use surface::*;
pub use texture::*;
pub use variation::*;

/// Gives a set of flags the text form that users read: `copy-src, storage`.
macro_rules! flags_as_text {
    ($flags:ident) => {
        impl std::fmt::Display for $flags {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                if self.is_empty() {
                    return f.write_str("none");
                }
                let names = self.iter_names().map(|(name, _)| name.to_lowercase());
                f.write_str(&names.collect::<Vec<_>>().join(", ").replace('_', "-"))
            }
        }
    };
}
use flags_as_text;
