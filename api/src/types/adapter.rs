//! Back ends, and what a device of one has.

use std::fmt;

use super::{Features, Limits};

/// Where a device's work runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Backend {
    /// What `ISOGFX_BACKEND` names, else a hardware GPU where there is one, else `Soft`.
    #[default]
    Auto,
    /// On the CPU, with the same bits everywhere.
    Soft,
    /// On a GPU or a software driver, through wgpu.
    Wgpu,
    /// On both, stopping at the first pass whose output differs.
    Compare,
}

impl Backend {
    pub(crate) const ALL: [Self; 4] = [Self::Auto, Self::Soft, Self::Wgpu, Self::Compare];

    /// Its name, as `ISOGFX_BACKEND` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Soft => "soft",
            Self::Wgpu => "wgpu",
            Self::Compare => "compare",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What a device has or, in a list of what can be opened, all that it offers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceInfo {
    /// Where its work runs. Never `Auto`.
    pub backend: Backend,
    /// The adapter's name.
    pub name: String,
    /// The driver and its version or, for `soft`, the SIMD level and the threads.
    pub driver: String,
    /// Whether it is a hardware GPU.
    pub hardware: bool,
    /// Its optional features.
    pub features: Features,
    /// The optional features that a device on its adapter can ask for.
    pub offered_features: Features,
    /// Its limits.
    pub limits: Limits,
}
