//! An open wgpu device, whose errors are values.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use isogfx_api::{Error, Result};
use wgpu::wgc::resource::ParentDevice;
use wgpu::{ErrorFilter, wgc};

use crate::driver::{self, Target};

thread_local! {
    /// wgpu reports an error on the thread of the call that made it, before that call returns.
    static FAULT: RefCell<Option<wgpu::Error>> = const { RefCell::new(None) };
}

/// The number of a submission to the queue.
pub type Submission = u64;

pub struct Gpu {
    /// `None` if the device is another program's, whose error handler and callbacks must stay.
    pub instance: Option<wgpu::Instance>,
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub features: wgpu::Features,
    pub target: Target,
    #[cfg(feature = "check-portability")]
    pub checks_portability: bool,
    /// wgpu's own `poll` panics when the device is lost, and the one below it does not.
    core: (Arc<wgc::device::Device>, Arc<wgc::device::queue::Queue>),
    lost: Arc<OnceLock<String>>,
}

pub fn internal(message: impl ToString) -> Error {
    Error::Internal {
        message: message.to_string(),
    }
}

impl Gpu {
    /// Takes a device that isogfx has opened.
    pub fn own(instance: wgpu::Instance, device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        let gpu = Self {
            instance: Some(instance),
            ..Self::shared(device, queue)?
        };
        gpu.device.on_uncaptured_error(Arc::new(|error| {
            // Later errors follow from the first. One from a thread that is ending has no caller.
            let _ = FAULT.try_with(|fault| fault.replace(fault.take().or(Some(error))));
        }));
        let lost = Arc::clone(&gpu.lost);
        gpu.device
            .set_device_lost_callback(move |_, message| drop(lost.set(message)));
        Ok(gpu)
    }

    /// Takes a device that the rest of the program goes on using.
    pub fn shared(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        let refuse = |reason: &str| Error::NoDevice {
            reason: reason.to_owned(),
        };
        let is_native = |core: &Arc<wgc::device::Device>| {
            matches!(
                core.backend(),
                wgpu::Backend::Vulkan | wgpu::Backend::Metal | wgpu::Backend::Dx12
            )
        };
        let core = (device.as_core().filter(is_native).zip(queue.as_core()))
            .ok_or_else(|| refuse("the wgpu device is not on Vulkan, Metal or DirectX 12"))?;
        core.1
            .same_device(&core.0)
            .map_err(|_| refuse("the wgpu queue is that of another device"))?;
        let adapter = wgpu::Adapter::from_core(Arc::clone(core.0.adapter()));
        let (mut target, checks_portability) = (
            Target::of_device(&adapter, &device),
            driver::checks_portability()?,
        );
        if checks_portability {
            target = target.cautious();
        }
        let gpu = Self {
            instance: None,
            adapter,
            features: device.features(),
            device,
            queue,
            target,
            #[cfg(feature = "check-portability")]
            checks_portability,
            core,
            lost: Arc::default(),
        };
        gpu.check_alive()?;
        Ok(gpu)
    }

    /// Whether one of wgpu's objects was made by this device.
    pub fn owns(&self, object: &impl ParentDevice) -> bool {
        object.same_device(&self.core.0).is_ok()
    }

    /// Runs `calls`, and gives their result and the first error that wgpu raises meanwhile.
    fn catch<T>(&self, calls: impl FnOnce() -> T) -> (T, Option<wgpu::Error>) {
        if self.instance.is_some() {
            return (calls(), FAULT.take());
        }
        // Scopes leave the owner's handler alone, but each takes a lock twice.
        let kinds = [
            ErrorFilter::Validation,
            ErrorFilter::Internal,
            ErrorFilter::OutOfMemory,
        ];
        let scopes = kinds.map(|kind| self.device.push_error_scope(kind));
        let result = calls();
        let faults = scopes
            .into_iter()
            .rev()
            .map(|scope| pollster::block_on(scope.pop()));
        (result, faults.fold(None, Option::or))
    }

    /// Makes calls to wgpu for the sake of `what`, and gives the first error that they raise.
    pub fn checked<T>(&self, what: &str, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check_alive()?;
        let (result, fault) = self.catch(calls);
        self.check_alive()?;
        match fault {
            None => result,
            Some(wgpu::Error::OutOfMemory { .. }) => Err(Error::OutOfMemory {
                what: what.to_owned(),
            }),
            Some(error) => Err(internal(format_args!(
                "{what}: {}",
                error.to_string().trim_end()
            ))),
        }
    }

    /// As [`checked`](Self::checked), where wgpu can only refuse for a limit or a format that the
    /// adapter lacks.
    pub fn if_supported<T>(&self, what: &str, calls: impl FnOnce() -> T) -> Result<T> {
        self.checked(what, || Ok(calls()))
            .map_err(|error| match error {
                Error::Internal { message } => Error::Unsupported { what: message },
                other => other,
            })
    }

    fn check_alive(&self) -> Result<()> {
        let reason = match self.lost.get() {
            Some(reason) => reason.clone(),
            None if self.core.0.is_valid() => return Ok(()),
            None => "the wgpu device was lost or destroyed".to_owned(),
        };
        Err(Error::DeviceLost { reason })
    }

    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device
            .create_command_encoder(&wgpu::CommandEncoderDescriptor::default())
    }

    /// Submits the queue's writes, and then what `encoder` holds.
    pub fn submit(&self, encoder: Option<wgpu::CommandEncoder>) -> Result<Submission> {
        let submission = self.checked("a submission", || {
            let commands = encoder.and_then(|encoder| encoder.finish().as_core());
            Ok(self.core.1.submit(commands.as_slice()))
        })?;
        submission.ok_or_else(|| internal("the queue took no submission"))
    }

    /// Whether a submission is done, after waiting for it at most `timeout`.
    pub fn wait(&self, submission: Submission, timeout: Option<Duration>) -> Result<bool> {
        let outcome = self.core.0.poll(wgpu::wgt::PollType::Wait {
            submission_index: Some(submission),
            timeout,
        });
        self.check_alive()?;
        match outcome.map_err(|error| (error.to_poll_error(), error)) {
            Ok(_) => Ok(true),
            Err((Some(wgpu::PollError::Timeout), _)) => Ok(false),
            Err((Some(_), error)) => Err(internal(error)),
            Err((None, error)) => Err(Error::DeviceLost {
                reason: self.lost.get_or_init(|| error.to_string()).clone(),
            }),
        }
    }

    pub fn buffer(
        &self,
        label: &str,
        size: u64,
        usage: wgpu::BufferUsages,
    ) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: false,
        };
        self.if_supported(label, || self.device.create_buffer(&descriptor))
    }

    /// Zeroes ranges of buffers, after all that was submitted or written before.
    pub fn zero<'b>(
        &self,
        ranges: impl IntoIterator<Item = (&'b wgpu::Buffer, Range<u64>)>,
    ) -> Result<()> {
        let mut encoder = self.encoder();
        for (buffer, bytes) in ranges {
            encoder.clear_buffer(buffer, bytes.start, Some(bytes.end - bytes.start));
        }
        self.submit(Some(encoder)).map(drop)
    }

    pub fn format_flags(&self, format: wgpu::TextureFormat) -> wgpu::TextureFormatFeatureFlags {
        match self
            .features
            .contains(wgpu::Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
        {
            true => self.adapter.get_texture_format_features(format).flags,
            false => format.guaranteed_format_features(self.features).flags,
        }
    }
}
