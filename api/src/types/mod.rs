//! Plain data that users write and back ends read.

mod binding;
mod buffer;
mod capabilities;
mod coverage;
mod format;
mod format_table;
mod options;
mod pass;
mod render_state;
mod report;
mod sampler;
mod surface;
mod texture;

pub use binding::*;
pub use buffer::*;
pub use capabilities::*;
pub use coverage::*;
pub use format::*;
pub use format_table::*;
pub use options::*;
pub use pass::*;
pub use render_state::*;
pub use report::*;
pub use sampler::*;
pub use surface::*;
pub use texture::*;

/// Gives a set of flags the text form that users write and read: `copy-src, storage`.
macro_rules! flags_as_text {
    ($flags:ident, $what:literal) => {
        impl std::fmt::Display for $flags {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                if self.is_empty() {
                    return f.write_str("none");
                }
                let names = self.iter_names().map(|(name, _)| name.to_lowercase());
                f.write_str(&names.collect::<Vec<_>>().join(", ").replace('_', "-"))
            }
        }

        impl std::str::FromStr for $flags {
            type Err = crate::Error;

            /// Parses names separated by commas, bars or spaces.
            fn from_str(text: &str) -> crate::Result<Self> {
                let names = text.split([',', '|', ' ']).filter(|name| !name.is_empty());
                names
                    .map(|name| {
                        Self::from_name(&name.to_uppercase().replace('-', "_")).ok_or_else(|| {
                            crate::Error::UnknownName {
                                what: $what,
                                name: name.to_owned(),
                                valid: Self::all().to_string(),
                            }
                        })
                    })
                    .collect()
            }
        }
    };
}
use flags_as_text;
