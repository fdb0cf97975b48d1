//! What is asked of a device when it opens.

use std::time::Duration;

use crate::{Backend, DeviceInfo, Error, Features, Limits, Result, Suppression};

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
    /// `soft`: the findings to leave out, besides those that `ISOGFX_SUPPRESS` lists.
    pub suppress: Vec<Suppression>,
    /// `soft`: whether the checker also tells where a NaN that reaches an output was made.
    pub trace_nans: bool,
    /// `soft`: whether the lines that shaders run are counted.
    pub coverage: bool,
    /// `soft`: whether each text that a shader prints starts with the line that printed it.
    pub print_lines: bool,
    /// `soft`: how long one invocation of a shader may run before it is stopped with an error.
    pub shader_time_limit: Duration,
    /// `compare`: whether a difference is kept for [`Device::take_differences`](crate::Device::take_differences),
    /// and the work goes on. Otherwise the first is an error. `ISOGFX_ALL_DIFFERENCES=1` sets it too.
    pub all_differences: bool,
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
            suppress: Vec::new(),
            trace_nans: false,
            coverage: false,
            print_lines: false,
            shader_time_limit: Duration::from_secs(10),
            all_differences: false,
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

impl Limits {
    /// Refuses the first limit that is above what `offered` has.
    fn check_within(&self, offered: &Self) -> Result<()> {
        let mut pairs = self.iter().zip(offered.iter());
        match pairs.find(|((_, asked), (_, most))| asked > most) {
            Some(((limit, value), (_, most))) => Err(Error::LimitExceeded {
                what: "the device's options".into(),
                limit,
                value,
                most,
            }),
            None => Ok(()),
        }
    }
}
