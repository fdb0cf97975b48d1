//! The device: makes objects, and runs each submission before it returns.

use std::num::NonZeroUsize;
use std::ptr::NonNull;
use std::sync::Arc;

use isogfx_api::backend::{
    self, BufferRange, CommandList, ComputePipelineDesc, ExtraSampling, ExtraTexture, GroupEntry,
    Handle, Pitch, RenderPipelineDesc, TextureLayout, ViewDesc,
};
use isogfx_api::{
    Backend, BufferUsage, Coverage, DeviceInfo, DeviceOptions, Error, Features, Finding, Limits,
    QueryKind, Region, Result, SamplerDesc, Suppression, TextureDesc, Variation,
};
use isogfx_lanes::Level;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::bindings::{AddressSpace, BindGroup};
use crate::check::Checker;
use crate::compute::ComputePipeline;
use crate::engine::{Engine, check_limit};
use crate::execute::Executor;
use crate::parallel::Pool;
use crate::query::QuerySet;
use crate::raster::RenderPipeline;
use crate::sample::SamplerObject;
use crate::storage::Storage;
use crate::texture::{Texture, View};
use crate::transfer::Transfers;

/// More threads than this are taken for a mistake.
const MAX_THREADS: usize = 1024;

/// Opens a device. `ISOGFX_THREADS` gives the threads unless the options do, and `ISOGFX_SIMD` the
/// SIMD level.
pub fn open(options: &DeviceOptions) -> Result<isogfx_api::Device> {
    isogfx_api::Device::from_backend(open_on(engine(options)?, options)?, options)
}

/// As [`open`], but gives the back end itself, with no validation in front of it.
///
/// # Safety
///
/// It trusts its caller, so every call must keep the rules of [`backend`]. Those of
/// [`isogfx_api::Device::from_backend`] do.
pub unsafe fn open_raw(options: &DeviceOptions) -> Result<Box<dyn backend::Device>> {
    open_on(engine(options)?, options)
}

/// Opens a device with these threads and this SIMD level.
pub fn open_on(engine: Engine, options: &DeviceOptions) -> Result<Box<dyn backend::Device>> {
    let offered = [offered(&engine)];
    let info = options.grant(&offered[options.adapter.find(&offered)?])?;
    Ok(Box::new(Device::new(engine, info)))
}

/// All that a device can have.
pub fn adapter() -> DeviceInfo {
    let options = DeviceOptions::default();
    // A bad setting is reported when a device is opened.
    let unset = |_| Engine {
        pool: Pool::shared(None),
        level: Level::best(),
        checker: Arc::default(),
        time_limit: options.shader_time_limit,
        variation: None,
    };
    offered(&engine(&options).unwrap_or_else(unset))
}

fn offered(engine: &Engine) -> DeviceInfo {
    let threads = engine.pool.threads();
    DeviceInfo {
        backend: Backend::Soft,
        offered_features: Features::all(),
        name: "isogfx soft".into(),
        driver: format!(
            "{}, {threads} thread{}",
            engine.level.name,
            if threads == 1 { "" } else { "s" }
        ),
        hardware: false,
        features: Features::all(),
        limits: Limits::HIGHEST,
    }
}

fn engine(options: &DeviceOptions) -> Result<Engine> {
    let threads = match options.threads {
        Some(threads) => Some(threads),
        None => setting("ISOGFX_THREADS", |text| {
            let parsed = text.parse::<NonZeroUsize>();
            parsed
                .map(usize::from)
                .map_err(|_| format!("`{text}` is not a number of threads, from 1 up"))
        })?,
    };
    check_limit(
        "the device's options",
        "threads",
        threads.unwrap_or(0) as u64,
        MAX_THREADS as u64,
    )?;
    Ok(Engine {
        pool: Pool::shared(threads),
        checker: checker(options)?,
        level: setting("ISOGFX_SIMD", Level::named)?.unwrap_or_else(Level::best),
        time_limit: options.shader_time_limit,
        variation: None,
    })
}

fn checker(options: &DeviceOptions) -> Result<Arc<Checker>> {
    let mut options = options.clone();
    let more = setting("ISOGFX_SUPPRESS", Suppression::parse_list)?;
    options.suppress.extend(more.into_iter().flatten());
    let memory_limit = setting("ISOGFX_CHECK_MEMORY", |text| {
        let mebibytes = text.parse::<NonZeroUsize>();
        mebibytes
            .map(|count| count.get().saturating_mul(1 << 20))
            .map_err(|_| format!("`{text}` is not a number of MiB, from 1 up"))
    })?;
    Ok(Checker::new(&options, memory_limit))
}

/// The value of an environment variable, unless it is unset or empty.
fn setting<T>(name: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<Option<T>> {
    let text = std::env::var_os(name).filter(|text| !text.is_empty());
    let parsed = text
        .map(|text| parse(text.to_string_lossy().trim()))
        .transpose();
    parsed.map_err(|fault| Error::NoDevice {
        reason: format!("{name}: {fault}"),
    })
}

struct Device {
    info: DeviceInfo,
    engine: Engine,
    executor: Arc<Mutex<Executor>>,
    addresses: AddressSpace,
}

impl Device {
    fn new(engine: Engine, info: DeviceInfo) -> Self {
        let addresses = AddressSpace::default();
        Self {
            executor: Arc::new(Mutex::new(Executor::new(
                &engine,
                &info.limits,
                addresses.clone(),
            ))),
            addresses,
            info,
            engine,
        }
    }

    fn transfers(&self) -> MappedMutexGuard<'_, Transfers> {
        MutexGuard::map(self.executor.lock(), |executor| &mut executor.transfers)
    }
}

impl backend::Device for Device {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn create_buffer(&self, label: &str, size: u64, _: BufferUsage) -> Result<Handle> {
        Storage::zeroed(label, size.div_ceil(4)).map(Handle::new)
    }

    fn create_texture(&self, label: &str, desc: &TextureDesc) -> Result<Handle> {
        Texture::new(label, desc).map(Handle::new)
    }

    fn map_buffer(&self, buffer: &Handle) -> Option<NonNull<u8>> {
        let words = buffer.get::<Storage>().words();
        (!words.is_empty()).then(|| NonNull::from(words).cast())
    }

    fn texture_layout(&self, desc: &TextureDesc, extra: ExtraTexture) -> Option<TextureLayout> {
        Texture::layout_in_buffer(desc, extra)
    }

    fn create_address(&self, range: BufferRange) -> Result<(u64, Handle)> {
        let (address, lease) = self.addresses.lease(range)?;
        Ok((address, Handle::new(lease)))
    }

    fn place_texture(
        &self,
        _: &str,
        desc: &TextureDesc,
        extra: ExtraTexture,
        buffer: &Handle,
        offset: u64,
    ) -> Result<Handle> {
        Ok(Handle::new(Texture::placed(
            desc,
            extra,
            buffer.shared(),
            offset,
        )))
    }

    fn create_view(&self, texture: &Handle, desc: &ViewDesc) -> Result<Handle> {
        Ok(Handle::new(View::new(texture.shared(), desc)))
    }

    fn create_sampler(&self, _: &str, desc: &SamplerDesc) -> Result<Handle> {
        self.create_extra_sampler(desc, &ExtraSampling::default())
    }

    fn create_extra_sampler(&self, desc: &SamplerDesc, extra: &ExtraSampling) -> Result<Handle> {
        Ok(Handle::new(SamplerObject::new(desc, extra)))
    }

    fn create_bind_group(&self, _: &str, entries: &[GroupEntry]) -> Result<Handle> {
        Ok(Handle::new(BindGroup::new(entries)))
    }

    fn update_bind_group(
        &self,
        group: &mut Handle,
        entries: &[GroupEntry],
        changed: &[(usize, usize)],
    ) -> bool {
        let group = group.get_mut::<BindGroup>();
        group.map(|it| it.update(entries, changed)).is_some()
    }

    fn create_render_pipeline(&self, desc: &RenderPipelineDesc) -> Result<Handle> {
        desc.before_rasterizer()
            .chain(&desc.fragment)
            .for_each(|module| self.engine.checker.add_shader(module));
        RenderPipeline::new(desc).map(Handle::new)
    }

    fn create_compute_pipeline(&self, desc: &ComputePipelineDesc) -> Result<Handle> {
        self.engine.checker.add_shader(&desc.shader);
        Ok(Handle::new(ComputePipeline::new(desc)))
    }

    fn create_query_set(&self, _: &str, kind: QueryKind, count: u32) -> Result<Handle> {
        Ok(Handle::new(QuerySet::new(kind, count)))
    }

    #[cfg(feature = "window")]
    fn create_surface(
        &self,
        window: Arc<dyn isogfx_api::Window>,
        desc: &isogfx_api::SurfaceDesc,
    ) -> Result<Box<dyn backend::Surface>> {
        Ok(Box::new(crate::window::Surface::new(
            window,
            desc.format,
            self.executor.clone(),
        )?))
    }

    fn release_buffer(&self, buffer: &Handle) {
        self.transfers().release(buffer.get());
    }

    fn release_texture(&self, texture: &Handle) {
        let texture = texture.get::<Texture>();
        (texture.is_released).store(true, std::sync::atomic::Ordering::Relaxed);
        self.transfers().release(&texture.storage);
    }

    fn write_buffer(&self, buffer: &Handle, offset: u64, data: &[u8]) -> Result<()> {
        self.transfers().write_buffer(buffer.get(), offset, data);
        Ok(())
    }

    fn read_buffer(&self, buffer: &Handle, offset: u64, into: &mut [u8]) -> Result<()> {
        self.transfers().read_buffer(buffer.get(), offset, into);
        Ok(())
    }

    fn write_texture(
        &self,
        texture: &Handle,
        region: &Region,
        data: &[u8],
        pitch: Pitch,
    ) -> Result<()> {
        self.transfers()
            .write_texture(texture.get(), region, data, pitch);
        Ok(())
    }

    fn read_texture(&self, texture: &Handle, region: &Region, into: &mut [u8]) -> Result<()> {
        let texture = texture.get::<Texture>();
        self.transfers()
            .read_texture(texture, region, into, texture.packed(region));
        Ok(())
    }

    fn read_queries(&self, set: &Handle, first: u32, into: &mut [u64]) -> Result<()> {
        set.get::<QuerySet>().read(first, into);
        Ok(())
    }

    fn submit(&self, _: u64, list: &CommandList) -> Result<()> {
        let ran = self.executor.lock().run(&self.engine, list);
        // An error may have cut a draw short.
        self.engine.checker.end_work();
        ran
    }

    fn sibling(&self, variation: Option<Variation>) -> Result<Box<dyn backend::Device>> {
        let engine = Engine {
            pool: self.engine.pool.clone(),
            checker: Arc::default(),
            variation,
            ..self.engine
        };
        Ok(Box::new(Self::new(engine, self.info.clone())))
    }

    fn checker(&self) -> Option<&dyn backend::Checker> {
        Some(self)
    }
}

impl backend::Checker for Device {
    fn take_findings(&self) -> Vec<Finding> {
        self.engine.checker.take_findings()
    }

    fn take_printed(&self) -> Vec<String> {
        self.engine.checker.take_printed()
    }

    fn take_order_dependence(&self) -> bool {
        self.engine.checker.take_order_dependence()
    }

    fn coverage(&self) -> Coverage {
        self.engine.checker.coverage()
    }
}
