//! The `compare` device: a back end that forwards to `soft` and to a GPU, and compares what each
//! pass and copy wrote.
//!
//! After each step the GPU gets `soft`'s result, so that rounding does not pile up, and the program
//! reads `soft`'s. Depth is the exception: each side keeps its own, since a later pass may test it
//! for equality. A pass whose outputs differ runs again on variations of `soft`, which tell what is
//! only unstable.
//!
//! | Module | Does |
//! |---|---|
//! | `objects`, `sides` | pairs each object; holds the back ends |
//! | `writer`, `block`, `tickets` | learns from a pipeline's shaders what they write |
//! | `outputs`, `plane` | finds what a step wrote, and reads it |
//! | `verify`, `reading`, `snapshot`, `drift` | compares that, and reruns the step where it differs |
//! | `record` | keeps the differences until the program takes them |

mod block;
mod drift;
mod objects;
mod open;
mod outputs;
mod plane;
mod reading;
mod record;
mod sides;
mod snapshot;
mod tickets;
mod verify;
mod writer;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use isogfx_api::{
    Backend, BufferUsage, Coverage, DeviceInfo, Difference, Finding, ObjectName, PresentMode,
    QueryKind, Region, Result, SamplerDesc, SurfaceDesc, TextureDesc, Window,
    backend::{
        self, Checker, CommandList, ComputePipelineDesc, Device, GroupEntry, Handle, Pitch,
        RenderPipelineDesc, Step, ViewDesc,
    },
};
use isogfx_compare::Tolerance;
use objects::{Details, Drift, GPU, Pair, PipelineDesc, SOFT, side_of};
pub use open::open;
use record::Record;
use sides::Sides;
use verify::Verifier;

/// Two back ends that run the same work, and an error at the first step where they differ.
pub struct CompareDevice {
    sides: Sides,
    tolerance: Tolerance,
    info: DeviceInfo,
    record: Record,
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
            sides: Sides::new([soft, gpu]),
            tolerance,
            info,
            record: Record::default(),
            depended_on_order: AtomicBool::new(false),
        }
    }

    /// Makes it keep each difference for [`Device::take_differences`], and go on.
    #[must_use]
    pub fn collecting(mut self, collects: bool) -> Self {
        self.record.collects = collects;
        self
    }

    fn create(
        &self,
        details: Details,
        create: impl FnMut(&dyn Device, usize) -> Result<Handle>,
    ) -> Result<Handle> {
        Ok(Handle::new(Pair {
            sides: self.sides.on_both(create)?,
            details,
        }))
    }

    /// Runs one list on each side, `soft` first: it stops a shader that would hang the GPU.
    fn run(&self, lists: &[CommandList; 2]) -> Result<()> {
        let run = |_: &dyn Device, side| self.sides.run(side, &lists[side]);
        self.sides.on_both(run).map(drop)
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
        let details = Details::Texture(ObjectName::new("texture", label), *desc, Drift::default());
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
        self.create(
            PipelineDesc::Render(Box::new(desc.clone())).into(),
            |device, _| device.create_render_pipeline(desc),
        )
    }

    fn create_compute_pipeline(&self, desc: &ComputePipelineDesc) -> Result<Handle> {
        self.create(PipelineDesc::Compute(desc.clone()).into(), |device, _| {
            device.create_compute_pipeline(desc)
        })
    }

    fn create_query_set(&self, label: &str, kind: QueryKind, count: u32) -> Result<Handle> {
        let details = Details::Queries(ObjectName::new("query set", label), kind, count);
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
            self.sides.devices[GPU].create_surface(window, desc)?,
        )))
    }

    fn release_buffer(&self, buffer: &Handle) {
        for side in [SOFT, GPU] {
            self.sides.devices[side].release_buffer(side_of(buffer, side));
        }
    }

    fn release_texture(&self, texture: &Handle) {
        for side in [SOFT, GPU] {
            self.sides.devices[side].release_texture(side_of(texture, side));
        }
    }

    fn write_buffer(&self, buffer: &Handle, offset: u64, data: &[u8]) -> Result<()> {
        self.sides
            .on_both(|device, side| device.write_buffer(side_of(buffer, side), offset, data))
            .map(drop)
    }

    fn read_buffer(&self, buffer: &Handle, offset: u64, into: &mut [u8]) -> Result<()> {
        self.sides.devices[SOFT].read_buffer(side_of(buffer, SOFT), offset, into)
    }

    fn write_texture(
        &self,
        texture: &Handle,
        region: &Region,
        data: &[u8],
        pitch: Pitch,
    ) -> Result<()> {
        self.sides
            .on_both(|device, side| {
                device.write_texture(side_of(texture, side), region, data, pitch)
            })
            .map(drop)
    }

    fn read_texture(&self, texture: &Handle, region: &Region, into: &mut [u8]) -> Result<()> {
        self.sides.devices[SOFT].read_texture(side_of(texture, SOFT), region, into)
    }

    fn read_queries(&self, set: &Handle, first: u32, into: &mut [u64]) -> Result<()> {
        self.sides.devices[GPU].read_queries(side_of(set, GPU), first, into)?;
        let Details::Queries(name, QueryKind::Occlusion, _) = Pair::details(set) else {
            return Ok(());
        };
        let mut soft = vec![0; into.len()];
        self.sides.devices[SOFT].read_queries(side_of(set, SOFT), first, &mut soft)?;
        let mut passed = (first..).zip(
            soft.iter()
                .zip(&*into)
                .map(|(&soft, &gpu)| (soft != 0, gpu != 0)),
        );
        let difference = passed.find(|(_, (soft, gpu))| soft != gpu);
        self.record
            .add(difference.map(|(index, (soft, gpu))| Difference {
                place: "in their occlusion queries".into(),
                resource: name.clone(),
                description: format!(
                    "query {index} is {} on soft and {} on wgpu",
                    u8::from(soft),
                    u8::from(gpu)
                ),
                is_unstable: false,
            }))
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
            let verifier = Verifier {
                sides: &self.sides,
                tolerance: &self.tolerance,
                step,
                list,
                place: &|| describe(step, index, list.frame),
            };
            let differences = verifier.verify(|| self.run(&lists));
            let is_ordered = self.sides.checker().take_order_dependence();
            self.depended_on_order
                .fetch_or(is_ordered, Ordering::Relaxed);
            self.record
                .add(differences?.into_iter().map(|mut difference| {
                    if is_ordered && !difference.is_unstable {
                        difference.description +=
                            "; other orders of its atomics do not explain that";
                    }
                    difference
                }))?;
        }
        Ok(())
    }

    fn take_differences(&self) -> Vec<Difference> {
        self.record.take()
    }

    fn checker(&self) -> Option<&dyn Checker> {
        Some(self)
    }
}

impl Checker for CompareDevice {
    fn take_findings(&self) -> Vec<Finding> {
        self.sides.checker().take_findings()
    }

    fn take_printed(&self) -> Vec<String> {
        self.sides.checker().take_printed()
    }

    fn take_order_dependence(&self) -> bool {
        self.depended_on_order.swap(false, Ordering::Relaxed)
    }

    fn coverage(&self) -> Coverage {
        self.sides.checker().coverage()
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
