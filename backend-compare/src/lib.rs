//! The `compare` device: a back end that forwards to `soft` and to a GPU, and compares what each
//! pass and copy wrote.
//!
//! After each step the GPU gets `soft`'s result, so that rounding does not pile up, and the program
//! reads `soft`'s. Depth is the exception: each side keeps its own, since a later pass may test it
//! for equality.

mod objects;
mod open;
mod outputs;
mod verify;
mod writer;

use std::sync::{
    Arc, Mutex, PoisonError,
    atomic::{AtomicBool, Ordering},
};

use isogfx_api::{
    Backend, BufferUsage, Coverage, DeviceInfo, Error, Finding, ObjectName, PresentMode, QueryKind,
    Region, Result, SamplerDesc, SurfaceDesc, TextureDesc, Window,
    backend::{
        self, Checker, CommandList, ComputePipelineDesc, Device, GroupEntry, Handle, Pitch,
        RenderPipelineDesc, Step, ViewDesc,
    },
};
use isogfx_compare::Tolerance;
use objects::{Details, GPU, Pair, SOFT, side_of};
pub use open::open;
use writer::Writer;

/// Two back ends that run the same work, and an error at the first step where they differ.
pub struct CompareDevice {
    sides: [Box<dyn Device>; 2],
    tolerance: Tolerance,
    info: DeviceInfo,
    /// The last submission to both sides, which get one for each step.
    serial: Mutex<u64>,
    depended_on_order: AtomicBool,
}

impl CompareDevice {
    /// Joins two back ends. `soft` must have all the features and limits of `gpu`.
    pub fn new(soft: Box<dyn Device>, gpu: Box<dyn Device>, tolerance: Tolerance) -> Self {
        let name = format!("{} and {}", soft.info().name, gpu.info().name);
        let info = DeviceInfo {
            backend: Backend::Compare,
            name,
            offered_features: soft.info().offered_features & gpu.info().offered_features,
            ..gpu.info().clone()
        };
        Self {
            sides: [soft, gpu],
            tolerance,
            info,
            serial: Mutex::new(0),
            depended_on_order: AtomicBool::new(false),
        }
    }

    fn soft_checker(&self) -> &dyn Checker {
        self.sides[SOFT].checker().expect("soft has a checker")
    }

    fn on_both<T>(&self, mut call: impl FnMut(&dyn Device, usize) -> Result<T>) -> Result<[T; 2]> {
        Ok([
            call(&*self.sides[SOFT], SOFT)?,
            call(&*self.sides[GPU], GPU)?,
        ])
    }

    fn create(
        &self,
        details: Details,
        create: impl FnMut(&dyn Device, usize) -> Result<Handle>,
    ) -> Result<Handle> {
        Ok(Handle::new(Pair {
            sides: self.on_both(create)?,
            details,
        }))
    }

    /// Runs one list on each side, `soft` first: it stops a shader that would hang the GPU.
    fn run(&self, lists: &[CommandList; 2]) -> Result<()> {
        let mut serial = self.serial.lock().unwrap_or_else(PoisonError::into_inner);
        *serial += 1;
        self.on_both(|device, side| device.submit(*serial, &lists[side]))?;
        self.on_both(|device, _| device.wait(*serial)).map(drop)
    }
}

impl Device for CompareDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn create_buffer(&self, label: &str, size: u64, usage: BufferUsage) -> Result<Handle> {
        let details = Details::Buffer(ObjectName::new("buffer", label));
        self.create(details, |device, _| {
            device.create_buffer(label, size, usage)
        })
    }

    fn create_texture(&self, label: &str, desc: &TextureDesc) -> Result<Handle> {
        let details = Details::Texture(ObjectName::new("texture", label), *desc);
        self.create(details, |device, _| device.create_texture(label, desc))
    }

    fn create_view(&self, texture: &Handle, desc: &ViewDesc) -> Result<Handle> {
        let details = Details::View(texture.clone(), desc.clone());
        self.create(details, |device, side| {
            device.create_view(side_of(texture, side), desc)
        })
    }

    fn create_sampler(&self, label: &str, desc: &SamplerDesc) -> Result<Handle> {
        self.create(Details::None, |device, _| {
            device.create_sampler(label, desc)
        })
    }

    fn create_bind_group(&self, label: &str, entries: &[GroupEntry]) -> Result<Handle> {
        self.create(Details::Group(entries.to_vec()), |device, side| {
            device.create_bind_group(label, &objects::entries_for(entries, side))
        })
    }

    fn create_render_pipeline(&self, desc: &RenderPipelineDesc) -> Result<Handle> {
        let writer = Writer::of(desc.before_rasterizer().chain(&desc.fragment));
        self.create(Details::Pipeline(writer), |device, _| {
            device.create_render_pipeline(desc)
        })
    }

    fn create_compute_pipeline(&self, desc: &ComputePipelineDesc) -> Result<Handle> {
        let writer = Writer::of([&desc.shader].into_iter());
        self.create(Details::Pipeline(writer), |device, _| {
            device.create_compute_pipeline(desc)
        })
    }

    fn create_query_set(&self, label: &str, kind: QueryKind, count: u32) -> Result<Handle> {
        let details = Details::Queries(ObjectName::new("query set", label), kind);
        self.create(details, |device, _| {
            device.create_query_set(label, kind, count)
        })
    }

    fn create_surface(
        &self,
        window: Arc<dyn Window>,
        desc: &SurfaceDesc,
    ) -> Result<Box<dyn backend::Surface>> {
        Ok(Box::new(Surface(
            self.sides[GPU].create_surface(window, desc)?,
        )))
    }

    fn release_buffer(&self, buffer: &Handle) {
        for side in [SOFT, GPU] {
            self.sides[side].release_buffer(side_of(buffer, side));
        }
    }

    fn release_texture(&self, texture: &Handle) {
        for side in [SOFT, GPU] {
            self.sides[side].release_texture(side_of(texture, side));
        }
    }

    fn write_buffer(&self, buffer: &Handle, offset: u64, data: &[u8]) -> Result<()> {
        self.on_both(|device, side| device.write_buffer(side_of(buffer, side), offset, data))
            .map(drop)
    }

    fn read_buffer(&self, buffer: &Handle, offset: u64, into: &mut [u8]) -> Result<()> {
        self.sides[SOFT].read_buffer(side_of(buffer, SOFT), offset, into)
    }

    fn write_texture(
        &self,
        texture: &Handle,
        region: &Region,
        data: &[u8],
        pitch: Pitch,
    ) -> Result<()> {
        self.on_both(|device, side| {
            device.write_texture(side_of(texture, side), region, data, pitch)
        })
        .map(drop)
    }

    fn read_texture(&self, texture: &Handle, region: &Region, into: &mut [u8]) -> Result<()> {
        self.sides[SOFT].read_texture(side_of(texture, SOFT), region, into)
    }

    fn read_queries(&self, set: &Handle, first: u32, into: &mut [u64]) -> Result<()> {
        self.sides[GPU].read_queries(side_of(set, GPU), first, into)?;
        let Details::Queries(name, QueryKind::Occlusion) = Pair::details(set) else {
            return Ok(());
        };
        let mut soft = vec![0; into.len()];
        self.sides[SOFT].read_queries(side_of(set, SOFT), first, &mut soft)?;
        let mut passed = (first..).zip(
            soft.iter()
                .zip(&*into)
                .map(|(&soft, &gpu)| (soft != 0, gpu != 0)),
        );
        match passed.find(|(_, (soft, gpu))| soft != gpu) {
            Some((index, (soft, gpu))) => Err(Error::BackendsDiffer {
                place: "in their occlusion queries".into(),
                resource: name.clone(),
                difference: format!(
                    "query {index} is {} on soft and {} on wgpu",
                    u8::from(soft),
                    u8::from(gpu)
                ),
            }),
            None => Ok(()),
        }
    }

    fn submit(&self, _serial: u64, list: &CommandList) -> Result<()> {
        let mut lists = [SOFT, GPU].map(|side| objects::list_for(list, side));
        if !list.writes.list.is_empty() {
            self.run(&lists)?;
        }
        // Each step is a submission of its own, in which a debug group would not be balanced.
        let steps = list
            .steps
            .iter()
            .filter(|step| !matches!(step, Step::Debug(_)));
        for (index, step) in steps.enumerate() {
            for side in [SOFT, GPU] {
                lists[side].writes.clear();
                lists[side].steps = vec![objects::step_for(step, side)];
            }
            // What a failed step half wrote is brought in step too.
            let ran = self.run(&lists);
            let written = outputs::of(step, list);
            let verified = self.verify(&written, &|| describe(step, index, list.frame));
            ran.and(verified)?;
        }
        Ok(())
    }

    fn checker(&self) -> Option<&dyn Checker> {
        Some(self)
    }
}

impl Checker for CompareDevice {
    fn take_findings(&self) -> Vec<Finding> {
        self.soft_checker().take_findings()
    }

    fn take_printed(&self) -> Vec<String> {
        self.soft_checker().take_printed()
    }

    fn take_order_dependence(&self) -> bool {
        self.depended_on_order.swap(false, Ordering::Relaxed)
    }

    fn coverage(&self) -> Coverage {
        self.soft_checker().coverage()
    }
}

fn describe(step: &Step, index: usize, frame: Option<u64>) -> String {
    let what = match step {
        Step::Render(pass) => format!("render pass {:?}", pass.label),
        Step::Compute(pass) => format!("compute pass {:?}", pass.label),
        _ => "a copy".into(),
    };
    match frame {
        Some(frame) => format!("after {what}, step {index} of frame {frame}"),
        None => format!("after {what}, step {index} of a submission outside frames"),
    }
}

struct Surface(Box<dyn backend::Surface>);

impl backend::Surface for Surface {
    fn present_mode(&self) -> PresentMode {
        self.0.present_mode()
    }

    fn present(&mut self, texture: &Handle, size: [u32; 2]) -> Result<()> {
        self.0.present(side_of(texture, GPU), size)
    }
}
