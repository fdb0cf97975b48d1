//! What is asked of a device when it opens, and what it then has.

use std::{fmt, str::FromStr, time::Duration};

use super::{Features, Limits};
use crate::{Error, Result};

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
    const ALL: [Self; 4] = [Self::Auto, Self::Soft, Self::Wgpu, Self::Compare];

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

/// Which of the adapters that `adapters()` lists a device opens on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum AdapterChoice {
    /// The best one of the back end.
    #[default]
    Best,
    /// The first whose name contains this, in any case.
    Named(String),
    /// The one at this position, which tells adapters of one name apart.
    Index(usize),
}

impl AdapterChoice {
    /// The position of the chosen one among `adapters`, which come best first.
    pub fn find(&self, adapters: &[DeviceInfo]) -> Result<usize> {
        let is_chosen = |(index, adapter): (usize, &DeviceInfo)| match self {
            Self::Best => true,
            Self::Named(part) => adapter.name.to_lowercase().contains(&part.to_lowercase()),
            Self::Index(wanted) => index == *wanted,
        };
        adapters
            .iter()
            .enumerate()
            .position(is_chosen)
            .ok_or_else(|| {
                let wanted = match self {
                    Self::Best => String::new(),
                    Self::Named(part) => format!(" with `{part}` in its name"),
                    Self::Index(index) => format!(" at position {index}"),
                };
                let names: Vec<_> = adapters.iter().map(|adapter| &adapter.name).collect();
                Error::NoDevice {
                    reason: format!("there is no adapter{wanted} among {names:?}"),
                }
            })
    }
}

/// What is asked of a device when it opens.
#[derive(Clone, Debug, PartialEq)]
pub struct DeviceOptions {
    /// Where its work runs.
    pub backend: Backend,
    /// The adapter. With [`Backend::Auto`], a chosen adapter decides the back end too.
    pub adapter: AdapterChoice,
    /// Features that it must have.
    pub features: Features,
    /// Features that it gets if the back end offers them.
    pub optional_features: Features,
    /// Limits that it must have.
    pub limits: Limits,
    /// Whether it gets the highest limits that the back end offers.
    pub highest_limits: bool,
    /// How many frames may be in flight at once.
    pub frames_in_flight: u32,
    /// `soft`: the number of threads. By default `ISOGFX_THREADS`, else one for each core.
    pub threads: Option<usize>,
    /// `soft`: whether the checker looks for faults in shaders.
    pub check: bool,
    /// `soft`: whether the checker also tells where a NaN that reaches an output was made.
    pub trace_nans: bool,
    /// `soft`: whether the lines that shaders run are counted.
    pub coverage: bool,
    /// `soft`: how long one invocation of a shader may run before it is stopped with an error.
    pub shader_time_limit: Duration,
}

impl Default for DeviceOptions {
    fn default() -> Self {
        Self {
            backend: Backend::Auto,
            adapter: AdapterChoice::Best,
            features: Features::empty(),
            optional_features: Features::empty(),
            limits: Limits::DEFAULT,
            highest_limits: false,
            frames_in_flight: 2,
            threads: None,
            check: false,
            trace_nans: false,
            coverage: false,
            shader_time_limit: Duration::from_secs(10),
        }
    }
}

impl From<Backend> for DeviceOptions {
    fn from(backend: Backend) -> Self {
        Self {
            backend,
            ..Self::default()
        }
    }
}

impl DeviceOptions {
    /// The same with every feature and the highest limits that the back end offers.
    #[must_use]
    pub fn with_all_offered(self) -> Self {
        Self {
            optional_features: Features::all(),
            highest_limits: true,
            ..self
        }
    }

    /// What a device opened with these options has, given all that its back end offers.
    pub fn grant(&self, offered: &DeviceInfo) -> Result<DeviceInfo> {
        let missing = self.features - offered.features;
        if !missing.is_empty() {
            return Err(Error::FeatureUnavailable {
                device: offered.name.clone(),
                features: missing,
            });
        }
        let highest = offered.limits.min(&Limits::HIGHEST);
        self.limits.check_within(&highest)?;
        Ok(DeviceInfo {
            features: self.features | (self.optional_features & offered.features),
            limits: if self.highest_limits {
                highest
            } else {
                self.limits
            },
            ..offered.clone()
        })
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
    /// Its limits.
    pub limits: Limits,
}
