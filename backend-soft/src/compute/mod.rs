//! Dispatches. A workgroup runs in lock-step within one batch, so its barriers cost nothing, and
//! small workgroups share a batch. A batch in which some lanes wait for others splits, and one that
//! waits as a whole is parked. Invocations that know nothing of each other may run in any layout, or in strips.

mod lanes;
mod memories;
mod parked;

use std::ops::Range;
use std::sync::Arc;

use isogfx_api::backend::ComputePipelineDesc;
use isogfx_api::{Result, Variation};
use isogfx_lanes::{
    Builder, CHUNK_LANES, Host, Instant, Memories, Memory, Program, ROW_LANES, Session, Strides,
    TimedOut,
};
use isogfx_shader::ir::Module;
use parking_lot::Mutex;

use crate::bindings::{Bound, Interface, Key, Resources};
use crate::engine::{Engine, Variants, check_limit};
use crate::lower;
use crate::parallel::{Queue, with_machine};
use crate::vary::shuffled_workgroup;
use lanes::{BatchShape, Workgroups, parameter};
use memories::BatchMemories;
use parked::Parked;

/// The most invocations in one dispatch. A wild argument could take hours, and only loops are timed.
const MAX_INVOCATIONS: u64 = 1 << 36;
/// A small dispatch is cut into this many batches for each thread, since threads differ in speed.
const BATCHES_PER_THREAD: u64 = 4;
/// The most batches that a thread takes at once.
const MAX_STRETCH: usize = 64;
/// Without a loop, fewer lanes than this are done before another thread could wake.
const MIN_PARALLEL_LANES: u64 = 16_384;

/// A compute pipeline.
pub struct ComputePipeline {
    module: Arc<Module>,
    interface: Interface,
    variants: Variants<Key, ComputeVariant>,
    /// For dispatches whose [`Strides`] conflict.
    in_strips: Variants<Key, ComputeVariant>,
}

/// The program for one kind of bound resources.
struct ComputeVariant {
    program: Program,
    shape: BatchShape,
    strides: Strides,
    resources: Resources,
    parameters: Memory,
    shared: Vec<(Memory, usize)>,
}

impl ComputePipeline {
    /// The pipeline. Its program is built at the first dispatch, when formats are known.
    pub fn new(desc: &ComputePipelineDesc) -> Self {
        let module = desc.shader.clone();
        Self {
            interface: Interface::new(&module, &desc.layout, &[&module]),
            module,
            variants: Variants::default(),
            in_strips: Variants::default(),
        }
    }

    /// Runs so many workgroups along each axis, whose ids start at `base`.
    pub fn dispatch(
        &self,
        engine: &Engine,
        bound: &Bound<'_>,
        base: [u32; 3],
        count: [u32; 3],
    ) -> Result<()> {
        let build = |key: &Key| self.build(engine, key, self.shape(engine, 0));
        let mut variant = self.variants.get(self.interface.key(bound), build)?;
        let mut memories = Memories::default();
        variant.resources.bind(bound, &mut memories);
        if variant.suits_strips(&memories, count) {
            // It declares the same memories.
            let build = |key: &Key| self.build(engine, key, variant.shape.strips());
            variant = self.in_strips.get(self.interface.key(bound), build)?;
        }
        let (program, shape) = (&variant.program, variant.shape);

        let groups: u64 = count.map(u64::from).iter().product();
        check_limit(
            "a dispatch on soft",
            "invocations",
            groups * u64::from(shape.invocations),
            MAX_INVOCATIONS,
        )?;
        let is_brief = !program.has_loops() && groups * u64::from(shape.pitch) < MIN_PARALLEL_LANES;
        // With no loop and no shared variable, most of the time goes to the checker, in turn.
        let only_waits = engine.checker.finds_faults
            && program.is_order_dependent()
            && !program.has_loops()
            && variant.shared.is_empty();
        let threads = if is_brief || only_waits {
            1
        } else {
            engine.pool.threads()
        };
        engine
            .checker
            .note_order_dependence(program.has_ordered_atomics());
        // How workgroups share batches decides the order of atomics and waits, and nothing else.
        let shuffle = engine.variation.filter(|_| program.has_ordered_atomics());
        let per_batch = match shuffle {
            Some(_) => 1,
            None => variant.groups_per_batch(groups, threads),
        };
        let dispatch = Dispatch {
            variant: &variant,
            engine,
            base,
            count,
            groups,
            per_batch,
            shuffle,
            parked: Mutex::default(),
        };

        let ran = engine
            .pool
            .run(groups.div_ceil(per_batch) as usize, threads, |queue| {
                with_machine(|machine| {
                    let chunks = shape.chunks(per_batch as usize);
                    dispatch.work(&mut machine.start(program, &memories, chunks), queue)
                })
            });
        engine.checker.end_work();
        ran.map_err(|timed_out| engine.timeout(&self.module, timed_out))
    }

    fn shape(&self, engine: &Engine, fastest: usize) -> BatchShape {
        BatchShape::of(&self.module, fastest, engine.checker.finds_faults)
    }

    fn build(&self, engine: &Engine, key: &Key, shape: BatchShape) -> Result<ComputeVariant> {
        let mut b = Builder::new();
        let resources = Resources::declare(&mut b, &self.interface, key);
        b.allow_waits(shape.grouping(&self.module));
        let mut stage = Workgroups::new(&mut b, shape);
        let (live, counters) = (stage.live(&mut b), stage.counters(&mut b));
        b.when(live, |b| {
            lower::shader(
                b,
                &self.module,
                &resources,
                &engine.checker,
                engine.variation,
                &mut stage,
            )
        })?;
        if let Some(axis) = stage.better_axis(&b, &self.module, &counters) {
            return self.build(engine, key, self.shape(engine, axis));
        }
        Ok(ComputeVariant {
            strides: stage.strides(&b, &self.module, &counters),
            program: b.finish(engine.level),
            shape,
            resources,
            parameters: stage.parameters,
            shared: stage.shared,
        })
    }
}

impl ComputeVariant {
    /// Whether a dispatch of `count` workgroups may run in strips, and is faster so.
    fn suits_strips(&self, memories: &Memories<'_>, count: [u32; 3]) -> bool {
        let program = &self.program;
        if self.strides.is_empty() || program.is_order_dependent() || program.has_waits() {
            return false;
        }
        let (parameters, mut memories) = (parameter::of_dispatch(count), memories.reborrow());
        memories.bind(self.parameters, &parameters[..]);
        self.strides.conflict(&memories)
    }

    fn groups_per_batch(&self, groups: u64, threads: usize) -> u64 {
        let program = &self.program;
        let share = if program.is_order_dependent() || program.has_waits() || threads == 1 {
            groups
        } else {
            groups.div_ceil(threads as u64 * BATCHES_PER_THREAD)
        };
        let fewest = (CHUNK_LANES as u32).div_ceil(self.shape.pitch);
        share
            .max(fewest.into())
            .min(groups)
            .next_multiple_of(self.shape.abreast.into())
            .clamp(1, self.shape.capacity.into())
    }
}

struct Dispatch<'a> {
    variant: &'a ComputeVariant,
    engine: &'a Engine,
    base: [u32; 3],
    count: [u32; 3],
    groups: u64,
    per_batch: u64,
    /// The variation that reorders the batches, which then have one workgroup each.
    shuffle: Option<Variation>,
    parked: Mutex<Parked>,
}

impl Dispatch<'_> {
    /// Runs batches until none is left.
    fn work(&self, session: &mut Session<'_>, queue: &Queue<'_>) -> Result<(), TimedOut> {
        let (variant, program) = (self.variant, &self.variant.program);
        let takes_turns = program.is_order_dependent();
        let parameters = (variant.parameters, parameter::of_dispatch(self.count));
        let mut memories = BatchMemories::new(parameters, &variant.shared, self.per_batch as usize);

        while let Some(batches) = queue.take_up_to(if takes_turns { 1 } else { MAX_STRETCH }) {
            let group = batches.start as u64 * self.per_batch;
            let shuffled = |it| shuffled_workgroup(it, group, self.groups);
            let mut next_id = self.id_of(self.shuffle.map_or(group, shuffled));
            for batch in batches {
                let first = batch as u64 * self.per_batch;
                let groups = (self.groups - first).min(self.per_batch) as usize;
                let parameters = memories.parameters();
                parameters[parameter::GROUPS as usize] = groups as u32;
                self.write_ids(parameters, 0..groups, &mut next_id);
                memories.clear_shared();

                let mut host = Host::queued(queue, batch, self.engine.time_limit);
                let chunks = variant.shape.chunks(groups);
                if takes_turns && program.has_waits() {
                    let is_last = first + groups as u64 == self.groups;
                    self.run_or_park(session, (chunks, is_last), &mut memories, &mut host)?;
                } else if variant.shape.in_strips {
                    let lanes = groups as u32 * variant.shape.pitch;
                    run_in_strips(session, lanes, &mut memories, &mut host)?;
                } else {
                    session.run(chunks, &memories.bound(), &mut host)?;
                }
                if takes_turns {
                    queue.end_turn(batch);
                }
            }
        }
        Ok(())
    }

    /// Runs a batch that may wait for a later one. The last batch sees all that wait to their end.
    fn run_or_park(
        &self,
        session: &mut Session<'_>,
        (chunks, is_last): (usize, bool),
        memories: &mut BatchMemories,
        host: &mut Host<'_>,
    ) -> Result<(), TimedOut> {
        let stuck = session.run_until_stuck(chunks, &memories.bound(), host)?;
        host.take_turn();
        let mut parked = self.parked.lock();
        if let Some(stuck) = stuck {
            parked.add((stuck, memories.clone()), session, host)?;
        }
        if is_last {
            parked.finish(session, host)?;
        }
        Ok(())
    }

    /// The workgroups along each of the shape's axes, in their order.
    fn extent(&self) -> [u32; 3] {
        self.variant.shape.axes.map(|axis| self.count[axis])
    }

    /// A workgroup's place in the [`extent`](Self::extent).
    fn id_of(&self, group: u64) -> [u32; 3] {
        let [width, height, _] = self.extent().map(u64::from);
        [
            group % width,
            group / width % height,
            group / width / height,
        ]
        .map(|id| id as u32)
    }

    /// Writes the ids of the next workgroups, a row of them at a time.
    fn write_ids(&self, parameters: &mut [u32], mut slots: Range<usize>, [x, y, z]: &mut [u32; 3]) {
        let ([width, height, _], axes) = (self.extent(), self.variant.shape.axes);
        while !slots.is_empty() {
            let length = slots.len().min((width - *x) as usize);
            for (axis, (first, step)) in axes.into_iter().zip([(*x, 1), (*y, 0), (*z, 0)]) {
                let first = self.base[axis] + first;
                let ids =
                    &mut parameters[parameter::ids(axis as u32) as usize + slots.start..][..length];
                ids.iter_mut()
                    .zip(0..)
                    .for_each(|(id, index)| *id = first + index * step);
            }
            (slots.start, *x) = (slots.start + length, *x + length as u32);
            if *x == width {
                (*x, *y, *z) = if *y + 1 == height {
                    (0, 0, *z + 1)
                } else {
                    (0, *y + 1, *z)
                };
            }
        }
    }
}

/// Runs a batch of so many lanes. Its strips share its time limit.
fn run_in_strips(
    session: &mut Session<'_>,
    lanes: u32,
    memories: &mut BatchMemories,
    host: &mut Host<'_>,
) -> Result<(), TimedOut> {
    let (start, limit) = (Instant::now(), host.time_limit);
    (0..lanes)
        .step_by(ROW_LANES as usize)
        .try_for_each(|first| {
            memories.parameters()[parameter::STRIP as usize] = first;
            host.time_limit = limit.saturating_sub(start.elapsed());
            session.run(1, &memories.bound(), host)
        })
}
