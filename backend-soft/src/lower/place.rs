//! Loads, stores and atomics on places.

use isogfx_lanes::{AtomicOp, Memory, Op, Value};
use isogfx_shader::ir::{
    self, BuiltIn, InterpolationPoint, Place, Scalar, Space, Step, Type, Variable,
};

use super::variables::{Home, Spread};
use super::words::{self, Words};
use super::{Lowering, Point, Port, survey};

/// How far beyond its ends, in the unit of its stride, an array can be indexed at no extra cost.
const MARGIN: u32 = 1 << 22;

/// The offset of a place in its variable, in words, for the lanes where a mask is set.
type Choice = (Value, usize);

impl Lowering<'_> {
    pub(super) fn load(&mut self, place: &Place, ty: &Type) -> Words {
        self.load_from(self.home(place.root).clone(), place, ty)
    }

    pub(super) fn load_from(&mut self, home: Home, place: &Place, ty: &Type) -> Words {
        let size = words::count(ty);
        match home {
            Home::Registers(range) => {
                let choices = self.choices(self.root_type(place), &place.path);
                self.pick(&choices, size, |it, word| it.variables[range.start + word])
            }
            Home::Memory(spread) => {
                let spread = self.locate(spread, place);
                self.load_spread(spread, size)
            }
            Home::Prefix(prefix) => self.load_from_prefix(prefix, place, size),
            Home::Stage(ports) => {
                let mut loaded = Words::new();
                let vertices = self.vertices(place);
                for (vertex, choices) in &vertices {
                    let read =
                        |it: &mut Self, word: usize| it.read_port(place.root, ports[word], *vertex);
                    loaded.extend(self.pick(choices, size / vertices.len(), read));
                }
                loaded
            }
            Home::Elsewhere => self.load_from_buffer(place, ty),
        }
    }

    pub(super) fn store(&mut self, place: &Place, ty: &Type, value: &[Value]) {
        self.store_in(self.home(place.root).clone(), place, ty, value);
    }

    pub(super) fn store_in(&mut self, home: Home, place: &Place, ty: &Type, value: &[Value]) {
        match home {
            Home::Registers(range) => {
                // What is fused must not depend on how well the indices could be foreseen.
                let is_array = self.survey.is_counted(self.frame.id, place.root);
                let unfused = |&word| match is_array && self.products.contains(&word) {
                    true => self.b.copy(word),
                    false => word,
                };
                let value: &Words = &value.iter().map(unfused).collect();
                for (chosen, offset) in self.choices(self.root_type(place), &place.path) {
                    words::merge(
                        self.b,
                        chosen,
                        value,
                        &mut self.variables[range.start + offset..],
                    );
                }
            }
            Home::Memory(spread) => {
                let spread = self.locate(spread, place);
                let value = self.with_fixed_nans(ty, value);
                self.store_spread(spread, &value);
            }
            Home::Prefix(prefix) => {
                let value = self.with_fixed_nans(ty, value);
                self.store_in_prefix(prefix, place, &value);
            }
            Home::Stage(ports) => {
                let value = self.with_fixed_nans(ty, value);
                let vertices = self.vertices(place);
                for ((vertex, choices), value) in vertices
                    .iter()
                    .zip(value.chunks(value.len() / vertices.len()))
                {
                    for &(chosen, offset) in choices {
                        self.when(chosen, |it| {
                            it.write_ports(&ports[offset..], *vertex, value)
                        });
                    }
                }
            }
            Home::Elsewhere => self.store_in_buffer(place, ty, value),
        }
    }

    pub(super) fn atomic_on_place(&mut self, place: &Place, update: Update) -> Words {
        match *self.home(place.root) {
            Home::Memory(spread) => {
                let Spread {
                    memory, address, ..
                } = self.locate(spread, place);
                update.apply(self, memory, address)
            }
            _ => self.atomic_in_buffer(place, update),
        }
    }

    pub(super) fn update(&mut self, op: ir::AtomicOp, operand: ir::ValueId) -> Update {
        let scalar = self.scalar_of(operand);
        let by_type = |float, signed, unsigned| {
            AtomicOp::Apply(match scalar {
                Scalar::F32 => float,
                Scalar::I32 | Scalar::I64 => signed,
                _ => unsigned,
            })
        };
        let mut extra = Words::from_elem(Value::ZERO, words::per_scalar(scalar));
        let op = match op {
            ir::AtomicOp::Add => by_type(Op::FAdd, Op::IAdd, Op::IAdd),
            ir::AtomicOp::Min => by_type(Op::FMin, Op::IMin, Op::UMin),
            ir::AtomicOp::Max => by_type(Op::FMax, Op::IMax, Op::UMax),
            ir::AtomicOp::And => AtomicOp::Apply(Op::And),
            ir::AtomicOp::Or | ir::AtomicOp::Load => AtomicOp::Apply(Op::Or),
            ir::AtomicOp::Xor => AtomicOp::Apply(Op::Xor),
            ir::AtomicOp::Exchange | ir::AtomicOp::Store => AtomicOp::Exchange,
            ir::AtomicOp::CompareExchange(expected) => {
                extra = self.value(expected);
                AtomicOp::CompareExchange
            }
        };
        let words = self.value(operand);
        Update {
            op,
            operand: self.with_fixed_nans(&Type::Scalar(scalar), &words),
            extra,
        }
    }

    pub(super) fn interpolate(
        &mut self,
        place: &Place,
        point: InterpolationPoint,
        ty: &Type,
    ) -> Words {
        let Home::Stage(ports) = self.home(place.root).clone() else {
            return self.load(place, ty);
        };
        let point = match point {
            InterpolationPoint::Centroid => Point::Centroid,
            InterpolationPoint::Sample(sample) => Point::Sample(self.word(sample)),
            InterpolationPoint::Offset(offset) => {
                let offset = self.value(offset);
                Point::Offset([offset[0], offset[1]])
            }
        };
        let choices = self.choices(self.root_type(place), &place.path);
        self.pick(&choices, words::count(ty), |it, word| match ports[word] {
            Port::Slot(slot) => it.stage.interpolate(it.b, slot, point),
            builtin => it.read_port(place.root, builtin, None),
        })
    }

    pub(super) fn root_type(&self, place: &Place) -> Type {
        survey::root_type(self.module, self.frame.function, place).clone()
    }

    /// The number of the part that a step takes.
    pub(super) fn index_of(&mut self, step: Step) -> Value {
        match step {
            Step::Constant(part) => self.b.uint(part),
            Step::Dynamic(index) => self.word(index),
        }
    }

    /// The mask of the lanes whose index into `count` parts is in range.
    pub(super) fn in_range(&mut self, index: Value, count: u32) -> Value {
        let count = self.b.uint(count);
        self.b.ult(index, count)
    }

    /// Every offset that a path can lead to. A lane that is out of range has none.
    pub(super) fn choices(&mut self, mut ty: Type, path: &[Step]) -> Vec<Choice> {
        let mut choices = vec![(Value::ALL, 0)];
        for &step in path {
            let index = self.index_of(step);
            let count = ty.part_count().unwrap_or(0);
            let parts = match self.b.constant(index) {
                Some(part) => part..count.min(part.saturating_add(1)),
                None => 0..count,
            };
            let mut next = Vec::new();
            for part in parts.clone() {
                let chosen = self.b.with(Op::IEq, index, part);
                let offset = words::offset_of(&ty, part);
                next.extend(
                    choices
                        .iter()
                        .map(|&(mask, start)| (self.b.and(mask, chosen), start + offset)),
                );
            }
            (choices, ty) = (next, ty.part(parts.start));
        }
        choices
    }

    /// The `size` words at each lane's choice, or zeros.
    pub(super) fn pick(
        &mut self,
        choices: &[Choice],
        size: usize,
        mut read: impl FnMut(&mut Self, usize) -> Value,
    ) -> Words {
        let mut picked = Words::from_elem(Value::ZERO, size);
        for &(chosen, offset) in choices {
            let words: Words = (offset..offset + size)
                .map(|word| read(self, word))
                .collect();
            words::merge(self.b, chosen, &words, &mut picked);
        }
        picked
    }

    /// Narrows a variable in memory to a place in it.
    pub(super) fn locate(&mut self, spread: Spread, place: &Place) -> Spread {
        let mut ty = self.root_type(place);
        let (mut address, mut fixed, mut inside) = (spread.address, 0, Value::ALL);
        for (depth, &step) in place.path.iter().enumerate() {
            let (mut index, count) = (self.index_of(step), ty.part_count().unwrap_or(0));
            let part = self.b.constant(index).filter(|&part| part < count);
            if let Some(part) = part {
                fixed += words::offset_of(&ty, part) as u32 * spread.stride;
            } else {
                let stride = words::offset_of(&ty, 1) as u32 * spread.stride;
                let in_range = self.in_range(index, count);
                if spread.is_whole && depth == 0 && in_range != Value::ALL {
                    index = self.near_bounds(index, count, stride);
                } else {
                    inside = self.b.and(inside, in_range);
                }
                let offset = self.b.with(Op::IMul, index, stride);
                address = self.b.iadd(address, offset);
            }
            ty = ty.part(part.unwrap_or(0));
        }
        let address = self.b.guarded(address, inside);
        Spread {
            address: self.b.with(Op::IAdd, address, fixed),
            is_whole: false,
            ..spread
        }
    }

    /// An index that equals this one if that is below `count`, and is otherwise so little out of
    /// range that its multiples of `stride` do not wrap into it. It may be negative.
    ///
    /// Indices that differ by a constant come out as one value plus constants, so their accesses
    /// share their arithmetic and the look at their addresses.
    pub(super) fn near_bounds(&mut self, index: Value, count: u32, stride: u32) -> Value {
        let margin = MARGIN / stride.max(1);
        let (base, offset) = self.b.split_offset(index);
        if (offset as i32).unsigned_abs() > margin {
            return self.b.with(Op::UMin, index, count);
        }
        let raised = self.b.with(Op::IAdd, base, margin);
        let limited = self.b.with(Op::UMin, raised, count + 2 * margin);
        self.b.with(Op::IAdd, limited, offset.wrapping_sub(margin))
    }

    pub(super) fn load_spread(
        &mut self,
        Spread {
            memory,
            address,
            stride,
            ..
        }: Spread,
        size: usize,
    ) -> Words {
        if stride == 1 {
            return self.b.load_words(memory, address, size);
        }
        // A dead lane's own memory may hold what an earlier batch left, which no other lane may see.
        let shown = match self.survey.reads_other_lanes {
            true => self.b.mask(),
            false => Value::ALL,
        };
        let load = |word| {
            let address = self.b.with(Op::IAdd, address, word * stride);
            let loaded = self.b.load(memory, address);
            self.b.and(loaded, shown)
        };
        (0..size as u32).map(load).collect()
    }

    pub(super) fn store_spread(
        &mut self,
        Spread {
            memory,
            address,
            stride,
            ..
        }: Spread,
        value: &[Value],
    ) {
        if stride == 1 {
            return self.b.store(memory, address, value);
        }
        for (word, &value) in (0..).zip(value) {
            let address = self.b.with(Op::IAdd, address, word * stride);
            self.b.store(memory, address, &[value]);
        }
    }

    /// For each vertex that a place in an input or output covers, the choices in that vertex.
    pub(super) fn vertices(&mut self, place: &Place) -> Vec<(Option<Value>, Vec<Choice>)> {
        let ty = self.root_type(place);
        let per_vertex = matches!(place.root, Variable::Global(id)
            if matches!(&self.module.global(id).space, Space::Input(it) | Space::Output(it) if it.per_vertex));
        match (per_vertex, place.path.split_first()) {
            (false, _) => vec![(None, self.choices(ty, &place.path))],
            (true, Some((&vertex, rest))) => {
                vec![(Some(self.index_of(vertex)), self.choices(ty.part(0), rest))]
            }
            (true, None) => {
                let whole = |vertex| (Some(self.b.uint(vertex)), vec![(Value::ALL, 0)]);
                (0..ty.part_count().unwrap_or(1)).map(whole).collect()
            }
        }
    }

    fn read_port(&mut self, variable: Variable, port: Port, vertex: Option<Value>) -> Value {
        if matches!(variable, Variable::Global(id) if matches!(self.module.global(id).space, Space::Output(_)))
        {
            let (memory, address) = self.stage.patch_output(self.b, port, vertex);
            return self.b.load(memory, address);
        }
        match port {
            Port::BuiltIn(BuiltIn::HelperInvocation, _) => {
                let real = self.not_helpers();
                self.b.not(real)
            }
            Port::BuiltIn(BuiltIn::SubgroupSize, _) => {
                self.b.uint(isogfx_lanes::CHUNK_LANES as u32)
            }
            Port::BuiltIn(BuiltIn::SubgroupInvocationId, _) => self.subgroup_id(),
            _ => {
                let input = self.stage.input(self.b, port, vertex);
                self.vary_input(port, input)
            }
        }
    }

    fn write_ports(&mut self, ports: &[Port], vertex: Option<Value>, value: &[Value]) {
        for (&port, &word) in ports.iter().zip(value) {
            let (memory, address) = self.stage.patch_output(self.b, port, vertex);
            self.b.store(memory, address, &[word]);
        }
    }
}

/// An atomic that lacks only its address.
pub(super) struct Update {
    pub op: AtomicOp,
    pub operand: Words,
    extra: Words,
}

impl Update {
    pub fn apply(&self, lowering: &mut Lowering<'_>, memory: Memory, address: Value) -> Words {
        let old = lowering.with_effect(|it| {
            it.in_any_order(|it| {
                it.b.atomic_words(memory, address, self.op, &self.operand, &self.extra)
            })
        });
        // A helper invocation gets zero, not what the register held before.
        let allowed = lowering.not_helpers();
        old.iter()
            .map(|&word| lowering.b.and(allowed, word))
            .collect()
    }
}
