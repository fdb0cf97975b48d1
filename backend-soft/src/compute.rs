//! Dispatches. A workgroup runs in lock-step within one batch, so its barriers cost nothing, and
//! small workgroups share a batch.

use std::ops::Range;
use std::sync::Arc;

use isogfx_api::Result;
use isogfx_api::backend::ComputePipelineDesc;
use isogfx_shader::ir::{self, BuiltIn, Module, StatementKind};

use crate::bindings::{Bound, Interface, Key, Resources};
use crate::engine::{Engine, Variants, check_work};
use crate::lane::{
    BATCH_LANES, Builder, CHUNK_LANES, Host, Memories, Memory, Op, Program, Session, Sharing,
    TimedOut, Value,
};
use crate::lower::{self, Port, Stage};
use crate::parallel::{Queue, with_machine};

/// The most invocations in one dispatch.
const MAX_INVOCATIONS: u64 = 1 << 36;
/// A small dispatch is cut into this many batches for each thread, since threads differ in speed.
const BATCHES_PER_THREAD: u64 = 4;
/// The most batches that a thread takes at once.
const MAX_STRETCH: usize = 64;
/// Without a loop, fewer lanes than this are done before another thread could wake.
const MIN_PARALLEL_LANES: u64 = 16_384;

/// The memory that describes a batch: these words, then for each axis the id of each workgroup.
mod parameter {
    /// How many lanes have a workgroup.
    pub const LANES: u32 = 0;
    /// The size of the dispatch along each axis.
    pub const GROUP_COUNT: u32 = 1;
    /// Where the ids along an axis start.
    pub const fn ids(axis: u32) -> u32 {
        4 + axis * super::BATCH_LANES
    }
    /// With room for a vector load at the last id.
    pub const WORDS: usize = ids(3) as usize + super::CHUNK_LANES;
}

/// A compute pipeline.
pub struct Pipeline {
    module: Arc<Module>,
    interface: Interface,
    shape: Shape,
    variants: Variants<Key, Variant>,
}

/// How workgroups lie in a batch.
#[derive(Clone, Copy)]
struct Shape {
    size: [u32; 3],
    invocations: u32,
    /// Lanes from one workgroup to the next.
    pitch: u32,
    /// The most workgroups in a batch.
    capacity: u32,
}

/// The program for one kind of bound resources.
struct Variant {
    program: Program,
    resources: Resources,
    parameters: Memory,
    shared: Memory,
    shared_words: usize,
}

impl Pipeline {
    /// The pipeline. Its program is built at the first dispatch, when formats are known.
    pub fn new(desc: &ComputePipelineDesc) -> Self {
        let module = desc.shader.clone();
        let size = module.modes.workgroup_size;
        let invocations: u32 = size.iter().product();
        let pitch = if uses_subgroups(&module) {
            invocations.next_multiple_of(CHUNK_LANES as u32)
        } else {
            invocations
        };
        Self {
            interface: Interface::new(&module, &desc.layout, &[&module]),
            module,
            shape: Shape {
                size,
                invocations,
                pitch,
                capacity: (BATCH_LANES / pitch).max(1),
            },
            variants: Variants::default(),
        }
    }

    /// Runs so many workgroups along each axis.
    pub fn dispatch(&self, engine: &Engine, bound: &Bound<'_>, count: [u32; 3]) -> Result<()> {
        let variant = self
            .variants
            .get(self.interface.key(bound), |key| self.build(engine, key))?;
        let program = &variant.program;
        let mut memories = Memories::default();
        variant.resources.bind(bound, &mut memories);

        let groups: u64 = count.map(u64::from).iter().product();
        check_work(
            "a dispatch on soft",
            "invocations",
            groups * u64::from(self.shape.invocations),
            MAX_INVOCATIONS,
        )?;
        let is_brief =
            !program.has_loops() && groups * u64::from(self.shape.pitch) < MIN_PARALLEL_LANES;
        // With no loop and no shared variable, most of the time goes to the checker, in turn.
        let only_waits = engine.checker.finds_faults
            && program.is_order_dependent()
            && !program.has_loops()
            && variant.shared_words == 0;
        let threads = if is_brief || only_waits {
            1
        } else {
            engine.pool.threads()
        };
        engine
            .checker
            .note_order_dependence(program.has_ordered_atomics());
        // How workgroups share batches decides the order of atomics, and nothing else.
        let share = if program.is_order_dependent() || threads == 1 {
            groups
        } else {
            groups.div_ceil(threads as u64 * BATCHES_PER_THREAD)
        };
        let fewest = (CHUNK_LANES as u32).div_ceil(self.shape.pitch);
        let per_batch = share
            .max(fewest.into())
            .min(groups)
            .clamp(1, self.shape.capacity.into());
        let dispatch = Dispatch {
            variant: &variant,
            engine,
            shape: self.shape,
            count,
            groups,
            per_batch,
        };

        let ran = engine
            .pool
            .run(groups.div_ceil(per_batch) as usize, threads, |queue| {
                with_machine(|machine| {
                    let chunks =
                        (per_batch as usize * self.shape.pitch as usize).div_ceil(CHUNK_LANES);
                    dispatch.work(&mut machine.start(program, &memories, chunks), queue)
                })
            });
        engine.checker.end_work();
        ran.map_err(|timed_out| engine.timeout(&self.module, timed_out))
    }

    fn build(&self, engine: &Engine, key: &Key) -> Result<Variant> {
        let mut b = Builder::new();
        let resources = Resources::declare(&mut b, &self.interface, key);
        let mut stage = Workgroups::new(&mut b, self.shape);
        let live = stage.live(&mut b);
        b.when(live, |b| {
            lower::shader(b, &self.module, &resources, &engine.checker, &mut stage)
        })?;
        let Workgroups {
            parameters,
            shared,
            shared_words,
            ..
        } = stage;
        Ok(Variant {
            program: b.finish(engine.level),
            resources,
            parameters,
            shared,
            shared_words: shared_words as usize,
        })
    }
}

/// Whether a subgroup must not span two workgroups.
fn uses_subgroups(module: &Module) -> bool {
    let reads_id = module.globals.iter().any(|global| {
        let id = ir::Link::BuiltIn(BuiltIn::SubgroupInvocationId);
        global.used && matches!(&global.space, ir::Space::Input(varying) if varying.link == id)
    });
    reads_id
        || module.any_statement(|function, kind| match kind {
            StatementKind::Let(id) => matches!(function.value(*id).op, ir::Op::Subgroup(_)),
            _ => false,
        })
}

struct Dispatch<'a> {
    variant: &'a Variant,
    engine: &'a Engine,
    shape: Shape,
    count: [u32; 3],
    groups: u64,
    per_batch: u64,
}

impl Dispatch<'_> {
    /// Runs batches until none is left.
    fn work(&self, session: &mut Session<'_>, queue: &Queue) -> Result<(), TimedOut> {
        let Variant {
            program,
            parameters: parameter_memory,
            shared: shared_memory,
            shared_words,
            ..
        } = self.variant;
        let takes_turns = program.is_order_dependent();
        let mut parameters = [0; parameter::WORDS];
        parameters[parameter::GROUP_COUNT as usize..][..3].copy_from_slice(&self.count);
        // With room for a vector load at the last word.
        let padding = if *shared_words == 0 {
            0
        } else {
            2 * CHUNK_LANES
        };
        let mut shared = vec![0; shared_words * self.per_batch as usize + padding];

        while let Some(batches) = queue.take_up_to(if takes_turns { 1 } else { MAX_STRETCH }) {
            let mut next_id = self.id_of(batches.start as u64 * self.per_batch);
            for batch in batches {
                let first = batch as u64 * self.per_batch;
                let groups = (self.groups - first).min(self.per_batch) as usize;
                let lanes = groups * self.shape.pitch as usize;
                parameters[parameter::LANES as usize] = lanes as u32;
                self.write_ids(&mut parameters, 0..groups, &mut next_id);
                // Clearing no words at a dangling address costs a microcode assist, about 200 ns.
                if !shared.is_empty() {
                    shared.fill(0);
                }

                let extra = [
                    (*parameter_memory, parameters[..].into()),
                    (*shared_memory, (&mut shared[..]).into()),
                ];
                let mut host = Host::queued(queue, batch, self.engine.time_limit);
                session.run(lanes.div_ceil(CHUNK_LANES), &extra, &mut host)?;
                if takes_turns {
                    queue.end_turn(batch);
                }
            }
        }
        Ok(())
    }

    fn id_of(&self, group: u64) -> [u32; 3] {
        let [width, height, _] = self.count.map(u64::from);
        [
            group % width,
            group / width % height,
            group / width / height,
        ]
        .map(|id| id as u32)
    }

    /// Writes the ids of the next workgroups, a row of them at a time.
    fn write_ids(&self, parameters: &mut [u32], mut slots: Range<usize>, [x, y, z]: &mut [u32; 3]) {
        while !slots.is_empty() {
            let length = slots.len().min((self.count[0] - *x) as usize);
            for (axis, first, step) in [(0, *x, 1), (1, *y, 0), (2, *z, 0)] {
                let ids = &mut parameters[parameter::ids(axis) as usize + slots.start..][..length];
                ids.iter_mut()
                    .zip(0..)
                    .for_each(|(id, index)| *id = first + index * step);
            }
            (slots.start, *x) = (slots.start + length, *x + length as u32);
            if *x == self.count[0] {
                (*x, *y, *z) = if *y + 1 == self.count[1] {
                    (0, 0, *z + 1)
                } else {
                    (0, *y + 1, *z)
                };
            }
        }
    }
}

/// Tells each lane which invocation it is.
struct Workgroups {
    shape: Shape,
    parameters: Memory,
    shared: Memory,
    shared_words: u32,
}

impl Workgroups {
    fn new(b: &mut Builder, shape: Shape) -> Self {
        Self {
            shape,
            parameters: b.memory(Sharing::Batch),
            shared: b.memory(Sharing::Workgroup),
            shared_words: 0,
        }
    }

    fn live(&self, b: &mut Builder) -> Value {
        let Shape {
            invocations, pitch, ..
        } = self.shape;
        if (invocations as usize).is_multiple_of(CHUNK_LANES) {
            return Value::ALL;
        }
        let (index, end) = match pitch == invocations {
            true => (Value::LANE, b.load_at(self.parameters, parameter::LANES)),
            false => (self.local_index(b), b.uint(invocations)),
        };
        b.ilt(index, end)
    }

    /// The position of the lane's workgroup in the batch.
    fn slot(&self, b: &mut Builder) -> Value {
        if self.shape.capacity == 1 {
            return Value::ZERO;
        }
        let pitch = b.uint(self.shape.pitch);
        b.divide(Value::LANE, pitch)
    }

    fn local_index(&self, b: &mut Builder) -> Value {
        let pitch = b.uint(self.shape.pitch);
        b.remainder(Value::LANE, pitch)
    }

    fn local_id(&self, b: &mut Builder, axis: u32) -> Value {
        let (before, own) = self.shape.size.split_at(axis as usize);
        let (index, step, size) = (
            self.local_index(b),
            b.uint(before.iter().product()),
            b.uint(own[0]),
        );
        let steps = b.divide(index, step);
        b.remainder(steps, size)
    }

    fn group_id(&self, b: &mut Builder, axis: u32) -> Value {
        let slot = self.slot(b);
        let address = b.with(Op::IAdd, slot, parameter::ids(axis));
        b.load(self.parameters, address)
    }
}

impl Stage for Workgroups {
    fn input(&mut self, b: &mut Builder, port: Port, _: Option<Value>) -> Value {
        let Port::BuiltIn(builtin, axis) = port else {
            unreachable!("a compute shader has no inputs of its own")
        };
        match builtin {
            BuiltIn::NumWorkGroups => b.load_at(self.parameters, parameter::GROUP_COUNT + axis),
            BuiltIn::WorkGroupId => self.group_id(b, axis),
            BuiltIn::LocalInvocationId => self.local_id(b, axis),
            BuiltIn::LocalInvocationIndex => self.local_index(b),
            BuiltIn::GlobalInvocationId => {
                let (group, local) = (self.group_id(b, axis), self.local_id(b, axis));
                let first = b.with(Op::IMul, group, self.shape.size[axis as usize]);
                b.iadd(first, local)
            }
            BuiltIn::NumSubgroups => b.uint(self.shape.invocations.div_ceil(CHUNK_LANES as u32)),
            BuiltIn::SubgroupId => {
                let index = self.local_index(b);
                b.with(Op::ShrU, index, CHUNK_LANES.ilog2())
            }
            _ => unreachable!("{builtin:?} in a compute shader"),
        }
    }

    fn shared_memory(&mut self, b: &mut Builder, words: u32) -> (Memory, Value) {
        self.shared_words = words;
        let slot = self.slot(b);
        (self.shared, b.with(Op::IMul, slot, words))
    }
}
