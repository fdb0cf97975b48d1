//! Back ends and sets of flags, from their names.

use std::str::FromStr;

use crate::{
    Backend, BufferUsage, Error, Features, FormatCapabilities, Result, Stages, TextureUsage,
};

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|known| known.name() == name);
        found.ok_or_else(|| Error::UnknownName {
            what: "back end",
            name: name.to_owned(),
            valid: Self::ALL.map(Self::name).join(", "),
        })
    }
}

macro_rules! flags_from_text {
    ($($flags:ident $what:literal),+) => {$(
        impl FromStr for $flags {
            type Err = Error;

            /// Parses names separated by commas, bars or spaces.
            fn from_str(text: &str) -> Result<Self> {
                let names = text.split([',', '|', ' ']).filter(|name| !name.is_empty());
                names
                    .map(|name| {
                        Self::from_name(&name.to_uppercase().replace('-', "_")).ok_or_else(|| {
                            Error::UnknownName {
                                what: $what,
                                name: name.to_owned(),
                                valid: Self::all().to_string(),
                            }
                        })
                    })
                    .collect()
            }
        }
    )+};
}

flags_from_text!(
    Stages "stage",
    BufferUsage "buffer usage",
    Features "feature",
    FormatCapabilities "format capability",
    TextureUsage "texture usage"
);
