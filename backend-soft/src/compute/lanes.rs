//! Which invocation each lane of a batch is.

use isogfx_lanes::{
    BATCH_LANES, Builder, CHUNK_LANES, Grouping, Memory, Op, ROW_LANES, Sharing, Strides, Value,
};
use isogfx_shader::ir::{self, BuiltIn, Module};

use crate::lower::{Port, Stage};

/// The memory that describes a batch: these words, then for each axis the id of each workgroup.
pub mod parameter {
    /// How many workgroups it has.
    pub const GROUPS: u32 = 0;
    /// The size of the dispatch along each axis.
    pub const GROUP_COUNT: u32 = 1;
    /// The first lane of the strip that runs.
    pub const STRIP: u32 = 4;
    /// Where the ids along an axis start.
    pub const fn ids(axis: u32) -> u32 {
        5 + axis * super::BATCH_LANES
    }
    /// With room for a vector load at the last id.
    pub const WORDS: usize = ids(3) as usize + super::CHUNK_LANES;

    /// The words before any batch of a dispatch of `count` workgroups.
    pub fn of_dispatch(count: [u32; 3]) -> [u32; WORDS] {
        let mut words = [0; WORDS];
        words[GROUP_COUNT as usize..][..3].copy_from_slice(&count);
        words
    }
}

/// A smaller workgroup is too little work for a batch of its own.
const MIN_LONE_INVOCATIONS: u32 = 32;

/// How workgroups lie in a batch.
#[derive(Clone, Copy)]
pub struct BatchShape {
    pub size: [u32; 3],
    pub invocations: u32,
    /// Lanes from one workgroup to the next.
    pub pitch: u32,
    /// The most workgroups in a batch.
    pub capacity: u32,
    /// How many workgroups lie side by side, with their rows in turn. Rows of fewer than eight lanes
    /// would reach memory lane by lane.
    pub abreast: u32,
    /// The axes by which invocations and workgroups are counted, fastest first.
    pub axes: [usize; 3],
    /// Whether a batch runs as *strips* of [`ROW_LANES`] lanes, each to its end before the next.
    pub in_strips: bool,
}

impl BatchShape {
    /// The shape of a shader whose neighbouring lanes lie along the `fastest` axis. Where it is `checked`,
    /// a workgroup's lanes are consecutive.
    pub fn of(module: &Module, fastest: usize, checked: bool) -> Self {
        let size = module.modes.workgroup_size;
        let invocations: u32 = size.iter().product();
        let pitch = if uses_subgroups(module) {
            invocations.next_multiple_of(CHUNK_LANES as u32)
        } else {
            invocations
        };
        let capacity = match invocations >= MIN_LONE_INVOCATIONS && works_together(module) {
            true => 1,
            false => (BATCH_LANES / pitch).max(1),
        };
        let width = size[fastest];
        let is_narrow = width.is_power_of_two() && width < ROW_LANES.min(invocations);
        let abreast = if is_narrow && !checked && !minds_its_lanes(module) {
            (ROW_LANES / width).min(1 << capacity.ilog2())
        } else {
            1
        };
        Self {
            size,
            invocations,
            pitch,
            capacity: capacity / abreast * abreast,
            abreast,
            axes: [[0, 1, 2], [1, 0, 2], [2, 0, 1]][fastest],
            in_strips: false,
        }
    }

    /// The same workgroups, run in strips.
    pub fn strips(self) -> Self {
        Self {
            abreast: 1,
            in_strips: true,
            ..self
        }
    }

    /// Which lanes of a shader's batches belong together.
    pub fn grouping(self, module: &Module) -> Grouping {
        let workgroup = self.pitch as usize;
        let has_subgroup_barrier =
            module.has_barrier(|it| it.waits_for == Some(ir::Scope::Subgroup));
        let indivisible = match (uses_subgroups(module), has_subgroup_barrier) {
            (false, false) => 1,
            _ if workgroup.is_multiple_of(CHUNK_LANES) => CHUNK_LANES,
            _ => workgroup,
        };
        Grouping {
            workgroup,
            indivisible,
            released: workgroup,
        }
    }

    /// The chunks that so many workgroups take.
    pub fn chunks(self, groups: usize) -> usize {
        (groups.next_multiple_of(self.abreast as usize) * self.pitch as usize).div_ceil(CHUNK_LANES)
    }
}

/// Whether the loops of a workgroup are likely to follow its id, or what it shares. Alone in a batch
/// it has those as uniform values. The order of atomics in buffers must stay that of full batches.
fn works_together(module: &Module) -> bool {
    let is_in_buffer = |op: &ir::Op| match op {
        ir::Op::Atomic(..) => !op.place().is_some_and(
            |place| matches!(place.root, ir::Variable::Global(id) if is_shared(module.global(id))),
        ),
        _ => false,
    };
    (module.uses_built_in(BuiltIn::WorkGroupId) || module.globals.iter().any(is_shared))
        && module.any_statement(|_, kind| matches!(kind, ir::StatementKind::Loop(_)))
        && !module.any_op(is_in_buffer)
        && !module.globals.iter().any(|global| global.coherent)
}

fn is_shared(global: &ir::Global) -> bool {
    global.used && global.space == ir::Space::Shared
}

/// Whether its results or its speed could suffer if a workgroup's lanes were not consecutive.
fn minds_its_lanes(module: &Module) -> bool {
    module.globals.iter().any(is_shared)
        || module.uses_built_in(BuiltIn::LocalInvocationIndex)
        || module.uses_built_in(BuiltIn::SubgroupId)
        || uses_subgroups(module)
        || module.any_op(|op| matches!(op, ir::Op::Atomic(..)))
        || module.has_barrier(|barrier| !barrier.is_fence())
        || module.prints()
}

/// Whether a subgroup must not span two workgroups.
fn uses_subgroups(module: &Module) -> bool {
    module.uses_built_in(BuiltIn::SubgroupInvocationId)
        || module.any_op(|op| matches!(op, ir::Op::Subgroup(_)))
}

/// Tells each lane which invocation it is.
pub struct Workgroups {
    shape: BatchShape,
    pub parameters: Memory,
    /// The memories of shared variables, each with the words that one workgroup has in it.
    pub shared: Vec<(Memory, usize)>,
}

impl Workgroups {
    pub fn new(b: &mut Builder, shape: BatchShape) -> Self {
        Self {
            shape,
            parameters: b.memory(Sharing::Batch),
            shared: Vec::new(),
        }
    }

    /// The lanes that have an invocation.
    pub fn live(&self, b: &mut Builder) -> Value {
        let most = if self.shape.in_strips {
            ROW_LANES - 1
        } else {
            u32::MAX
        };
        let (is_in_strip, is_in_group) = (b.with(Op::ULe, Value::LANE, most), self.is_in_group(b));
        b.and(is_in_strip, is_in_group)
    }

    fn is_in_group(&self, b: &mut Builder) -> Value {
        let BatchShape {
            invocations,
            pitch,
            abreast,
            ..
        } = self.shape;
        if (invocations as usize).is_multiple_of(CHUNK_LANES) && abreast == 1 {
            return Value::ALL;
        }
        let (index, end) = if pitch != invocations {
            (self.local_index(b), b.uint(invocations))
        } else if self.shape.capacity > 1 {
            (self.slot(b), b.load_at(self.parameters, parameter::GROUPS))
        } else {
            (self.position(b), b.uint(invocations))
        };
        b.ilt(index, end)
    }

    /// For each axis, the values that count along it.
    pub fn counters(&self, b: &mut Builder) -> [[Value; 2]; 3] {
        [0, 1, 2].map(|axis| [self.local_id(b, axis), self.global_id(b, axis)])
    }

    /// An axis along which the shader that `b` has lowered would reach memory in far fewer pieces than
    /// along `x`, which many take for a matrix's row.
    pub fn better_axis(
        &self,
        b: &Builder,
        module: &Module,
        counters: &[[Value; 2]; 3],
    ) -> Option<usize> {
        let BatchShape { size, axes, .. } = self.shape;
        // Workgroups that hand data over expect those with lower ids to have run.
        if axes[0] != 0 || minds_its_lanes(module) || module.globals.iter().any(|it| it.coherent) {
            return None;
        }
        let others = (1..3).filter(|&axis| size[axis] >= size[0].min(ROW_LANES));
        let spreads = others.map(|axis| (b.spread(&counters[axis]), axis));
        // A shader may well ignore an axis.
        let (spread, axis) = spreads.filter(|&(spread, _)| spread > 0).min()?;
        (2 * spread < b.spread(&counters[0])).then_some(axis)
    }

    /// What decides whether strips are faster. It is empty for a shader that cannot run so, or already does.
    pub fn strides(&self, b: &Builder, module: &Module, counters: &[[Value; 2]; 3]) -> Strides {
        // Where a strip ends within a workgroup must not depend on the workgroups before it.
        let pitch = self.shape.pitch;
        let fits = pitch.is_multiple_of(ROW_LANES) || ROW_LANES.is_multiple_of(pitch);
        match fits && !self.shape.in_strips && !minds_its_lanes(module) {
            true => b.strides(&counters[self.shape.axes[0]]),
            false => Strides::default(),
        }
    }

    /// The lane's number as it would be in a whole batch in which no workgroups lay abreast.
    fn position(&self, b: &mut Builder) -> Value {
        let BatchShape { pitch, abreast, .. } = self.shape;
        let width = self.shape.size[self.shape.axes[0]];
        if self.shape.in_strips {
            let first = b.load_at(self.parameters, parameter::STRIP);
            return b.iadd(first, Value::LANE);
        }
        if abreast == 1 {
            return Value::LANE;
        }
        let (mut rest, mut position) = (Value::LANE, Value::ZERO);
        for (count, step) in [
            (width, 1),
            (abreast, pitch),
            (pitch / width, width),
            (u32::MAX, abreast * pitch),
        ] {
            let count = b.uint(count);
            let digit = b.remainder(rest, count);
            let term = b.with(Op::IMul, digit, step);
            (rest, position) = (b.divide(rest, count), b.iadd(position, term));
        }
        position
    }

    /// The position of the lane's workgroup in the batch.
    fn slot(&self, b: &mut Builder) -> Value {
        if self.shape.capacity == 1 {
            return Value::ZERO;
        }
        let (position, pitch) = (self.position(b), b.uint(self.shape.pitch));
        b.divide(position, pitch)
    }

    fn local_index(&self, b: &mut Builder) -> Value {
        let (position, pitch) = (self.position(b), b.uint(self.shape.pitch));
        b.remainder(position, pitch)
    }

    fn local_id(&self, b: &mut Builder, axis: u32) -> Value {
        let (BatchShape { size, axes, .. }, axis) = (self.shape, axis as usize);
        let before = axes.into_iter().take_while(|&other| other != axis);
        let (index, step, size) = (
            self.local_index(b),
            b.uint(before.map(|other| size[other]).product()),
            b.uint(size[axis]),
        );
        let steps = b.divide(index, step);
        b.remainder(steps, size)
    }

    fn global_id(&self, b: &mut Builder, axis: u32) -> Value {
        let (group, local) = (self.group_id(b, axis), self.local_id(b, axis));
        let first = b.with(Op::IMul, group, self.shape.size[axis as usize]);
        b.iadd(first, local)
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
            BuiltIn::GlobalInvocationId => self.global_id(b, axis),
            BuiltIn::NumSubgroups => b.uint(self.shape.invocations.div_ceil(CHUNK_LANES as u32)),
            BuiltIn::SubgroupId => {
                let index = self.local_index(b);
                b.with(Op::ShrU, index, CHUNK_LANES.ilog2())
            }
            _ => unreachable!("{builtin:?} in a compute shader"),
        }
    }

    fn shared_memory(&mut self, b: &mut Builder, words: u32) -> (Memory, Value) {
        let (memory, slot) = (b.memory(Sharing::Workgroup), self.slot(b));
        b.promise_privacy(memory);
        self.shared.push((memory, words as usize));
        (memory, b.with(Op::IMul, slot, words))
    }
}
