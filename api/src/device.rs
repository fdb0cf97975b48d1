//! The device. Its `create_` methods stand beside the objects that they make.

use std::{fmt, sync::Arc};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::{
    Backend, Coverage, DeviceInfo, DeviceOptions, Difference, Dimension, Error, Features, Finding,
    Format, Limits, ObjectName, Result, Stages, Variation,
    backend::{self, Handle, Interner},
    error::ensure,
    queue::{Queue, QueueGuard, Registry},
    tracking::{Recording, Shape, Signature},
};

/// The most frames that may be in flight.
const MAX_FRAMES_IN_FLIGHT: u32 = 16;

/// An open back end, which makes every other object. Clones are the same device.
#[derive(Clone)]
pub struct Device(pub(crate) Arc<Shared>);

/// Nothing here holds an object, since each object holds its device.
pub(crate) struct Shared {
    pub spare_recordings: Mutex<Vec<Recording>>,
    /// The pipelines that mip generation has needed so far.
    pub mip_pipelines: Mutex<FxHashMap<(Format, Dimension), Handle>>,
    pub shapes: Interner<Shape, Shape>,
    pub signatures: Interner<Signature, Signature>,
    info: DeviceInfo,
    frames_in_flight: u32,
    queue: Queue,
}

impl Device {
    /// Puts the API on a back end that was opened with `options`. Programs call `isogfx::open`.
    pub fn from_backend(
        backend: Box<dyn backend::Device>,
        options: &DeviceOptions,
    ) -> Result<Self> {
        let info = backend.info().clone();
        let frames = options.frames_in_flight;
        ensure!(
            (1..=MAX_FRAMES_IN_FLIGHT).contains(&frames),
            ObjectName::new("device", &info.name),
            FramesInFlight,
            "{frames} frames in flight; ask for 1 to {MAX_FRAMES_IN_FLIGHT}"
        );
        Ok(Self(Arc::new(Shared {
            spare_recordings: Mutex::default(),
            mip_pipelines: Mutex::default(),
            shapes: Interner::default(),
            signatures: Interner::default(),
            info,
            frames_in_flight: frames,
            queue: Queue::new(backend, frames),
        })))
    }

    /// What it is and what it has.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// The adapter's name.
    pub fn name(&self) -> &str {
        &self.info().name
    }

    /// Where its work runs.
    pub fn backend(&self) -> Backend {
        self.info().backend
    }

    /// The optional features that it was opened with.
    pub fn features(&self) -> Features {
        self.info().features
    }

    /// The limits that it was opened with.
    pub fn limits(&self) -> &Limits {
        &self.info().limits
    }

    /// The shader stages that it runs.
    pub fn stages(&self) -> Stages {
        let mut stages = Stages::VERTEX | Stages::FRAGMENT | Stages::COMPUTE;
        stages.set(
            Stages::GEOMETRY,
            self.features().contains(Features::GEOMETRY),
        );
        stages.set(
            Stages::TESSELLATION_CONTROL | Stages::TESSELLATION_EVALUATION,
            self.features().contains(Features::TESSELLATION),
        );
        stages
    }

    /// How many frames may be in flight, and so how many slots there are.
    pub fn frames_in_flight(&self) -> u32 {
        self.0.frames_in_flight
    }

    /// Waits until all submitted work is done.
    pub fn wait(&self) -> Result<()> {
        self.check_alive()?;
        let last = self.lock_queue().last_serial();
        self.wait_for(last)
    }

    /// Whether it has been neither lost nor destroyed.
    #[inline]
    pub fn is_alive(&self) -> bool {
        self.queue().connection.is_alive()
    }

    /// Loses the device on purpose: every later call on it or its objects is [`Error::DeviceLost`].
    pub fn destroy(&self) {
        self.queue().connection.lose("it was destroyed");
    }

    /// What the checker has found since the last call. It needs [`DeviceOptions::check`].
    pub fn take_findings(&self) -> Vec<Finding> {
        self.ask_checker(|checker| checker.take_findings())
    }

    /// On `soft`, the text of each `debugPrintfEXT` run since the last call, in a fixed order.
    pub fn take_printed(&self) -> Vec<String> {
        self.ask_checker(|checker| checker.take_printed())
    }

    /// On `soft`, whether a shader ran since the last call whose result depends on the order of
    /// its atomics on buffers or images. `soft` fixes that order, and a GPU does not.
    pub fn take_order_dependence(&self) -> bool {
        self.ask_checker(|checker| checker.take_order_dependence())
    }

    /// On `compare`, the unstable results since the last call, and with
    /// [`DeviceOptions::all_differences`] the wrong ones too, in order.
    pub fn take_differences(&self) -> Vec<Difference> {
        self.queue().connection.backend().take_differences()
    }

    /// On `soft`, opens another device like it, which does what a right GPU might do otherwise. Its
    /// checker is off.
    pub fn varied(&self, variation: Variation) -> Result<Self> {
        let options = DeviceOptions {
            frames_in_flight: self.frames_in_flight(),
            ..DeviceOptions::default()
        };
        Self::from_backend(self.call(|it| it.sibling(Some(variation)))?, &options)
    }

    /// The lines that shaders have run. It needs [`DeviceOptions::coverage`].
    pub fn coverage(&self) -> Coverage {
        self.ask_checker(|checker| checker.coverage())
    }

    fn ask_checker<T: Default>(&self, ask: impl FnOnce(&dyn backend::Checker) -> T) -> T {
        self.queue()
            .connection
            .backend()
            .checker()
            .map(ask)
            .unwrap_or_default()
    }

    #[inline]
    pub(crate) fn queue(&self) -> &Queue {
        &self.0.queue
    }

    pub(crate) fn lock_queue(&self) -> QueueGuard<'_> {
        self.queue().lock()
    }

    #[inline]
    pub(crate) fn registry(&self) -> &Arc<Registry> {
        &self.queue().registry
    }

    /// Waits for a submission, without holding up other threads.
    pub(crate) fn wait_for(&self, serial: u64) -> Result<()> {
        if serial > 0 {
            self.call(|backend| backend.wait(serial))?;
        }
        Ok(())
    }

    /// Calls the back end unless the device is lost.
    pub(crate) fn call<T>(
        &self,
        call: impl FnOnce(&dyn backend::Device) -> Result<T>,
    ) -> Result<T> {
        self.queue().connection.call(call)
    }

    pub(crate) fn check_alive(&self) -> Result<()> {
        self.queue().connection.check_alive()
    }

    pub(crate) fn require(&self, features: Features, what: impl fmt::Display) -> Result<()> {
        let features = features - self.features();
        if features.is_empty() {
            return Ok(());
        }
        Err(Error::MissingFeature {
            what: what.to_string(),
            features,
            offered: self.info().offered_features.contains(features),
        })
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} device {:?}", self.backend(), self.name())
    }
}
