//! The back end, as the API sees it.

use std::collections::VecDeque;
use std::sync::Arc;

use isogfx_api::backend::{
    self, CommandList, ComputePipelineDesc, GroupEntry, Handle, PendingRead, Pitch,
    RenderPipelineDesc, Step, ViewDesc,
};
use isogfx_api::{
    BufferUsage, DeviceInfo, QueryKind, Region, Result, SamplerDesc, SurfaceDesc, TextureDesc,
    Window,
};
use parking_lot::Mutex;

use crate::binding::Group;
use crate::encode::{Constants, Encoder, Scope};
use crate::gpu::{Gpu, Submission};
use crate::memo::Memo;
use crate::pipeline::Pipeline;
use crate::program::Compiler;
use crate::query::{QueryKernels, QuerySet};
use crate::resource::{Buffer, Pool, Sampler, Texture, View};
use crate::stages::{Overflows, Scratch, SharedKernels};
use crate::surface::Surface;
use crate::transfer::{self, BufferRead, Writer};

/// Writes between frames wait in staging memory for the next submission, up to this many bytes.
const MAX_STAGED_BYTES: usize = 1 << 20;
/// What a staged write costs beyond its data.
const BYTES_PER_STAGED_WRITE: usize = 1 << 10;

/// A loop that submits and never waits is held to this far ahead of the GPU.
const MAX_SUBMISSIONS_AHEAD: u64 = 256;

pub struct Device {
    info: DeviceInfo,
    gpu: Arc<Gpu>,
    pool: Pool,
    compiler: Compiler,
    kernels: Memo<SharedKernels>,
    query_kernels: Arc<QueryKernels>,
    recording: Mutex<Recording>,
    /// The API's serial and wgpu's number of each submission that is not known to be done.
    in_flight: Mutex<VecDeque<(u64, Submission)>>,
    overflows: Arc<Mutex<Overflows>>,
}

#[derive(Default)]
struct Recording {
    writer: Writer,
    scope: Scope,
    scratch: Scratch,
    constants: Constants,
    staged_bytes: usize,
    /// The last submission that was made only to empty the staging memory.
    flush: Option<Submission>,
}

impl Recording {
    /// Submits the writes of `list`, and then `steps`.
    fn submit(&mut self, gpu: &Gpu, list: &CommandList, steps: &[Step]) -> Result<Submission> {
        let encoded = gpu.checked("a submission", || {
            let mut raw = gpu.encoder();
            self.writer.write_all(gpu, &mut raw, list)?;
            let mut encoder = Encoder {
                gpu,
                list,
                raw: &mut raw,
                scope: &mut self.scope,
                scratch: &mut self.scratch,
                constants: &mut self.constants,
            };
            let outcome = steps.iter().try_for_each(|step| encoder.step(step));
            self.constants.flush(gpu);
            outcome.map(|()| raw)
        });
        self.scope.clear();
        let submission = gpu.submit(Some(encoded?))?;
        self.staged_bytes = 0;
        Ok(submission)
    }
}

impl Device {
    pub fn new(info: DeviceInfo, gpu: Gpu) -> Self {
        let (gpu, limits) = (Arc::new(gpu), &info.limits);
        let scratch = Scratch::new(limits.max_storage_binding_size.min(limits.max_buffer_size));
        Self {
            info,
            pool: Pool::default(),
            kernels: Memo::default(),
            query_kernels: Arc::default(),
            compiler: Compiler::new(Arc::clone(&gpu)),
            gpu,
            recording: Mutex::new(Recording {
                scratch,
                ..Recording::default()
            }),
            overflows: Arc::default(),
            in_flight: Mutex::default(),
        }
    }

    /// Runs a write, and submits it if it has commands or if much has been staged.
    fn stage(
        &self,
        bytes: usize,
        write: impl FnOnce(&mut Writer) -> Result<Option<wgpu::CommandEncoder>>,
    ) -> Result<()> {
        let recording = &mut *self.recording.lock();
        let commands = self
            .gpu
            .checked("a write by the CPU", || write(&mut recording.writer))?;
        recording.staged_bytes += bytes + BYTES_PER_STAGED_WRITE;
        if commands.is_some() || recording.staged_bytes > MAX_STAGED_BYTES {
            recording.staged_bytes = 0;
            // A loop of writes must not get further and further ahead of the GPU.
            if let Some(previous) = recording.flush.replace(self.gpu.submit(commands)?) {
                self.gpu.wait(previous, None)?;
            }
        }
        Ok(())
    }

    /// The overflows that a wait for this submission must report.
    fn overflows(&self, serial: u64) -> Overflows {
        self.overflows.lock().take_through(serial)
    }

    fn wait_for(&self, serial: u64) -> Result<()> {
        let last = self
            .in_flight
            .lock()
            .iter()
            .take_while(|(other, _)| *other <= serial)
            .last()
            .copied();
        let Some((_, submission)) = last else {
            return Ok(());
        };
        self.gpu.wait(submission, None)?;
        self.in_flight.lock().retain(|(other, _)| *other > serial);
        Ok(())
    }
}

impl backend::Device for Device {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn create_buffer(&self, label: &str, size: u64, usage: BufferUsage) -> Result<Handle> {
        Buffer::pooled(&self.gpu, &self.pool, label, size, usage).map(Handle::new)
    }

    fn create_texture(&self, label: &str, desc: &TextureDesc) -> Result<Handle> {
        Texture::new(&self.gpu, label, *desc).map(Handle::new)
    }

    fn create_view(&self, texture: &Handle, desc: &ViewDesc) -> Result<Handle> {
        Ok(Handle::new(View::new(texture.shared(), desc.clone())))
    }

    fn create_sampler(&self, label: &str, desc: &SamplerDesc) -> Result<Handle> {
        Sampler::new(&self.gpu, label, *desc).map(Handle::new)
    }

    fn create_bind_group(&self, label: &str, entries: &[GroupEntry]) -> Result<Handle> {
        Ok(Handle::new(Group::new(label, entries.to_vec())))
    }

    fn create_render_pipeline(&self, desc: &RenderPipelineDesc) -> Result<Handle> {
        Pipeline::render(&self.compiler, &self.kernels, desc).map(Handle::new)
    }

    fn create_compute_pipeline(&self, desc: &ComputePipelineDesc) -> Result<Handle> {
        Pipeline::compute(&self.compiler, desc).map(Handle::new)
    }

    fn create_query_set(&self, label: &str, kind: QueryKind, count: u32) -> Result<Handle> {
        QuerySet::new(&self.gpu, &self.query_kernels, label, kind, count).map(Handle::new)
    }

    fn create_surface(
        &self,
        window: Arc<dyn Window>,
        desc: &SurfaceDesc,
    ) -> Result<Box<dyn backend::Surface>> {
        Ok(Box::new(Surface::new(self.gpu.clone(), window, desc)?))
    }

    fn release_buffer(&self, buffer: &Handle) {
        buffer.get::<Buffer>().release();
    }

    fn release_texture(&self, texture: &Handle) {
        texture.get::<Texture>().release();
    }

    fn write_buffer(&self, buffer: &Handle, offset: u64, data: &[u8]) -> Result<()> {
        self.stage(data.len(), |writer| {
            writer.write(&self.gpu, buffer.get(), offset, data)
        })
    }

    fn read_buffer(&self, buffer: &Handle, offset: u64, into: &mut [u8]) -> Result<()> {
        self.overflows(u64::MAX).check(&self.gpu)?;
        BufferRead::start(&self.gpu, buffer.get(), offset, into.len())?
            .finish_with(|bytes| into.copy_from_slice(bytes))
    }

    fn start_read(
        &self,
        buffer: &Handle,
        offset: u64,
        size: usize,
    ) -> Result<Box<dyn PendingRead>> {
        let read = BufferRead::start(&self.gpu, buffer.get(), offset, size)?;
        Ok(Overflows::before(&self.overflows, read))
    }

    fn write_texture(
        &self,
        texture: &Handle,
        region: &Region,
        data: &[u8],
        pitch: Pitch,
    ) -> Result<()> {
        self.stage(data.len(), |_| {
            transfer::write_texture(&self.gpu, texture.get(), region, data, pitch)?;
            Ok(None)
        })
    }

    fn read_texture(&self, texture: &Handle, region: &Region, into: &mut [u8]) -> Result<()> {
        self.overflows(u64::MAX).check(&self.gpu)?;
        transfer::read_texture(&self.gpu, texture.get(), region, into)
    }

    fn read_queries(&self, set: &Handle, first: u32, into: &mut [u64]) -> Result<()> {
        self.overflows(u64::MAX).check(&self.gpu)?;
        set.get::<QuerySet>().read(&self.gpu, first, into)
    }

    fn submit(&self, serial: u64, list: &CommandList) -> Result<()> {
        let (gpu, recording) = (&*self.gpu, &mut *self.recording.lock());
        let submitted = recording.submit(gpu, list, &list.steps);
        if submitted.is_err() {
            // Steps that the adapter refuses must not take the writes with them.
            drop(recording.submit(gpu, list, &[]));
        }
        let submission = submitted?;
        self.in_flight.lock().push_back((serial, submission));
        self.wait_for(serial.saturating_sub(MAX_SUBMISSIONS_AHEAD))?;
        self.overflows
            .lock()
            .watch(gpu, &mut recording.scratch, serial)
    }

    fn interop(&self) -> Option<&dyn backend::Interop> {
        Some(&*self.gpu)
    }

    fn wait(&self, serial: u64) -> Result<()> {
        self.wait_for(serial)?;
        self.overflows(serial).check(&self.gpu)
    }
}
