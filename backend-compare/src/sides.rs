//! The two back ends, and the siblings of `soft` that do a step again.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use isogfx_api::{
    Result, Variation,
    backend::{Checker, Command, CommandList, Device, Step},
};
use parking_lot::Mutex;

use super::{
    objects::{self, Details, GPU, Pair, PipelineDesc, SOFT},
    plane::Plane,
};

/// The most vectors that are kept for later reads.
const MAX_SPARE: usize = 16;

pub struct Sides {
    pub devices: [Box<dyn Device>; 2],
    /// The last submission to each side, which gets one for each step.
    serials: [AtomicU64; 2],
    siblings: Mutex<HashMap<Option<Variation>, Arc<dyn Device>>>,
    /// The memory of earlier reads. Fresh pages would cost more than the copy into them.
    spare: Mutex<Vec<Vec<u8>>>,
}

impl Sides {
    pub fn new(devices: [Box<dyn Device>; 2]) -> Self {
        Self {
            devices,
            serials: Default::default(),
            siblings: Mutex::default(),
            spare: Mutex::default(),
        }
    }

    pub fn checker(&self) -> &dyn Checker {
        self.devices[SOFT].checker().expect("soft has a checker")
    }

    pub fn on_both<T>(
        &self,
        mut call: impl FnMut(&dyn Device, usize) -> Result<T>,
    ) -> Result<[T; 2]> {
        Ok([
            call(&*self.devices[SOFT], SOFT)?,
            call(&*self.devices[GPU], GPU)?,
        ])
    }

    pub fn read(&self, plane: &Plane, side: usize) -> Result<Vec<u8>> {
        let room = self.spare.lock().pop().unwrap_or_default();
        plane.read(&*self.devices[side], side, room)
    }

    pub fn write(&self, plane: &Plane, side: usize, bytes: &[u8]) -> Result<()> {
        plane.write(&*self.devices[side], side, bytes)
    }

    /// Takes back what [`read`](Self::read) gave.
    pub fn recycle(&self, reads: impl IntoIterator<Item = Vec<u8>>) {
        let mut spare = self.spare.lock();
        let room = MAX_SPARE.saturating_sub(spare.len());
        spare.extend(reads.into_iter().take(room));
    }

    /// Runs a list of one side's own objects to its end.
    pub fn run(&self, side: usize, list: &CommandList) -> Result<()> {
        self.run_on(&*self.devices[side], side, list)
    }

    fn run_on(&self, device: &dyn Device, side: usize, list: &CommandList) -> Result<()> {
        let serial = self.serials[side].fetch_add(1, Ordering::Relaxed) + 1;
        device.submit(serial, list)?;
        device.wait(serial)
    }

    /// Runs a step of a list on `soft`'s objects again. The checker sees nothing of that, and no
    /// query counts it.
    pub fn rerun(
        &self,
        step: &Step,
        list: &CommandList,
        variation: Option<Variation>,
    ) -> Result<()> {
        let sibling = self.sibling(variation)?;
        let mut own = objects::list_for(list, SOFT);
        own.writes.clear();
        own.steps.push(objects::step_for(step, SOFT));
        for command in &list.commands[objects::commands_of(step)] {
            if let Command::SetPipeline(id) = *command
                && let Details::Pipeline(pipeline) = Pair::details(&list.objects[id])
            {
                let mut of_siblings = pipeline.of_siblings.lock();
                let handle = match (of_siblings.get(&variation), &pipeline.desc) {
                    (Some(known), _) => known.clone(),
                    (None, PipelineDesc::Render(desc)) => sibling.create_render_pipeline(desc)?,
                    (None, PipelineDesc::Compute(desc)) => sibling.create_compute_pipeline(desc)?,
                };
                of_siblings.insert(variation, handle.clone());
                own.objects.replace(id, Some(handle));
            }
        }
        if let (Step::Render(pass), [Step::Render(own)]) = (step, &mut own.steps[..])
            && let Some(&Details::Queries(_, kind, count)) =
                pass.occlusion_queries.as_ref().map(Pair::details)
        {
            own.occlusion_queries = Some(sibling.create_query_set("", kind, count)?);
        }
        self.run_on(&*sibling, SOFT, &own)
    }

    fn sibling(&self, variation: Option<Variation>) -> Result<Arc<dyn Device>> {
        let mut siblings = self.siblings.lock();
        if let Some(sibling) = siblings.get(&variation) {
            return Ok(sibling.clone());
        }
        let sibling: Arc<dyn Device> = self.devices[SOFT].sibling(variation)?.into();
        siblings.insert(variation, sibling.clone());
        Ok(sibling)
    }
}
