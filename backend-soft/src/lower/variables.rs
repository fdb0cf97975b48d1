//! Where each variable is kept.

use std::ops::Range;

use isogfx_lanes::{CHUNK_LANES, Memory, Op, Value};
use isogfx_shader::ir::{
    self, Constant, FunctionId, GlobalId, Link, LocalId, Place, Slot, Space, Type, ValueId,
    Variable, Varying,
};

use super::survey::{MAX_REGISTER_WORDS, is_private};
use super::{Lowering, Port, words};

/// More words than this are cleared by a loop.
const MAX_UNROLLED_CLEAR: usize = 64;
/// A larger variable is not cleared at all, but kept as a [`Prefix`].
const MAX_CLEARED_WORDS: usize = 128;
/// The same, for one that is cleared on each turn of a loop.
const MAX_OFTEN_CLEARED_WORDS: usize = 16;

/// Where the words of a variable are kept.
#[derive(Clone, Debug)]
pub(super) enum Home {
    /// These words of [`Lowering::variables`].
    Registers(Range<usize>),
    Memory(Spread),
    Prefix(Prefix),
    /// With the stage: an input, or an output that a patch shares. One port for each word of a
    /// vertex.
    Stage(Vec<Port>),
    /// In a buffer, or nowhere.
    Elsewhere,
}

/// A variable in memory of which only the first words are good.
#[derive(Clone, Copy, Debug)]
pub(super) struct Prefix {
    pub spread: Spread,
    /// The word of [`Lowering::variables`] that has the distance from its address to their end.
    pub end: usize,
}

/// Words in a memory, each `stride` after the one before.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spread {
    pub memory: Memory,
    pub address: Value,
    pub stride: u32,
    /// Whether they are all that the memory has, so that its bounds are theirs.
    pub is_whole: bool,
}

impl Lowering<'_> {
    pub(super) fn declare_globals(&mut self) {
        let module = self.module;
        let is_shared = |global: &&ir::Global| global.used && global.space == Space::Shared;
        let shared_words: usize = module
            .globals
            .iter()
            .filter(is_shared)
            .map(|it| self.held_words(&it.ty))
            .sum();
        // The checker watches all shared variables as one memory.
        let mut watched = (shared_words > 0 && self.observer.is_some())
            .then(|| self.stage.shared_memory(self.b, shared_words as u32));

        for (index, global) in module.globals.iter().enumerate() {
            let variable = Variable::Global(GlobalId(index as u32));
            let home = match (&global.space, &mut watched) {
                _ if !global.used => Home::Elsewhere,
                (Space::Private, _) => {
                    let home = self.allocate(module.entry, variable, &global.ty);
                    self.clear(&home, &global.ty);
                    home
                }
                (Space::Shared, Some((memory, next))) => {
                    let after = self
                        .b
                        .with(Op::IAdd, *next, self.held_words(&global.ty) as u32);
                    Home::Memory(Spread {
                        memory: *memory,
                        address: std::mem::replace(next, after),
                        stride: 1,
                        is_whole: false,
                    })
                }
                (Space::Shared, None) => {
                    let words = words::count(&global.ty) as u32;
                    let (memory, address) = self.stage.shared_memory(self.b, words);
                    Home::Memory(Spread {
                        memory,
                        address,
                        stride: 1,
                        is_whole: address == Value::ZERO,
                    })
                }
                (Space::Output(_), _) if module.stage != ir::Stage::TessellationControl => {
                    self.allocate_registers(&global.ty)
                }
                (Space::Input(varying) | Space::Output(varying), _) => {
                    Home::Stage(ports(varying, &global.ty))
                }
                _ => Home::Elsewhere,
            };
            self.globals.push(home);
        }
    }

    pub(super) fn declare_locals(&mut self, id: FunctionId) {
        for (index, local) in self.frame.function.locals.iter().enumerate() {
            let local_id = LocalId(index as u32);
            let home = self.allocate(id, Variable::Local(local_id), &local.ty);
            if self.survey.may_read_before_writing(id, local_id) {
                self.clear(&home, &local.ty);
            }
            self.frame.locals.push(home);
        }
    }

    fn allocate(&mut self, function: FunctionId, variable: Variable, ty: &Type) -> Home {
        let count = words::count(ty);
        if count <= MAX_REGISTER_WORDS && !self.survey.is_indexed(function, variable) {
            return self.allocate_registers(ty);
        }
        let words = self.held_words(ty) as u32;
        // No function calls itself, so all its calls can use one memory.
        let memory = *self.scratch.entry((function, variable)).or_insert_with(|| {
            self.scratch_bytes += 4 * count;
            self.b.scratch(words)
        });
        let spread = Spread {
            memory,
            address: self.b.begin_variable(memory, words),
            stride: CHUNK_LANES as u32,
            is_whole: false,
        };
        let most = match self.survey.is_cleared_often(function, variable) {
            true => MAX_OFTEN_CLEARED_WORDS,
            false => MAX_CLEARED_WORDS,
        };
        if count <= most || self.has_taints {
            return Home::Memory(spread);
        }
        self.variables.push(Value::ZERO);
        let end = self.variables.len() - 1;
        Home::Prefix(Prefix { spread, end })
    }

    pub(super) fn allocate_registers(&mut self, ty: &Type) -> Home {
        let first = self.variables.len();
        self.variables
            .resize(first + self.held_words(ty), Value::ZERO);
        Home::Registers(first..self.variables.len())
    }

    pub(super) fn home(&self, variable: Variable) -> &Home {
        match variable {
            Variable::Local(id) => &self.frame.locals[id.index()],
            Variable::Global(id) => &self.globals[id.index()],
        }
    }

    /// Makes a private variable zero.
    pub(super) fn clear(&mut self, home: &Home, ty: &Type) {
        let count = self.held_words(ty);
        match *home {
            Home::Registers(ref range) => self.variables[range.clone()].fill(Value::ZERO),
            Home::Memory(spread) if count <= MAX_UNROLLED_CLEAR => {
                self.store_spread(spread, &vec![Value::ZERO; count]);
            }
            Home::Memory(spread) => {
                let end = self.b.uint(count as u32 * spread.stride);
                self.clear_between(spread, Value::ZERO, end);
            }
            Home::Prefix(prefix) => self.variables[prefix.end] = Value::ZERO,
            Home::Stage(_) | Home::Elsewhere => {}
        }
    }

    /// Clears the words from one distance after an address up to a greater one.
    pub(super) fn clear_between(&mut self, spread: Spread, start: Value, end: Value) {
        self.b.repeat(&[start], |b, offset| {
            let address = b.iadd(spread.address, offset[0]);
            b.store(spread.memory, address, &[Value::ZERO]);
            let next = b.with(Op::IAdd, offset[0], spread.stride);
            (vec![next], b.ilt(next, end))
        });
    }

    /// Clears a private variable in place of a store, if that is all that the store does.
    pub(super) fn store_by_clearing(&mut self, place: &Place, value: ValueId) -> bool {
        let (value, home) = (self.frame.function.value(value), self.home(place.root));
        // Clearing also makes a variable unwritten. Only a store that stands for a `Declare` may.
        let declares = value.synthetic && matches!(place.root, Variable::Global(_));
        let clears = value.op == ir::Op::Constant(Constant::Zero)
            && place.path.is_empty()
            && is_private(self.module, place.root)
            && (declares || !self.has_taints);
        if clears {
            self.clear(&home.clone(), &value.ty);
        }
        clears
    }

    /// What the outputs hold now.
    pub(super) fn outputs(&self) -> Vec<(Port, Value)> {
        let mut outputs = Vec::new();
        for (global, home) in self.module.globals.iter().zip(&self.globals) {
            if let (Space::Output(varying), Home::Registers(range)) = (&global.space, home) {
                let values = self.variables[range.clone()].iter().copied();
                outputs.extend(ports(varying, &global.ty).into_iter().zip(values));
            }
        }
        outputs
    }
}

/// The port of each word of an input or output, for one vertex.
fn ports(varying: &Varying, ty: &Type) -> Vec<Port> {
    let ty = if varying.per_vertex {
        ty.part(0)
    } else {
        ty.clone()
    };
    match &varying.link {
        Link::BuiltIn(builtin) => (0..words::count(&ty) as u32)
            .map(|word| Port::BuiltIn(*builtin, word))
            .collect(),
        Link::Slots(slots) => {
            let mut ports = Vec::new();
            add_slot_ports(&ty, &mut slots.iter(), &mut ports);
            ports
        }
    }
}

fn add_slot_ports(ty: &Type, slots: &mut std::slice::Iter<'_, Slot>, ports: &mut Vec<Port>) {
    if ty.width().is_none() {
        for part in 0..ty.part_count().unwrap_or(0) {
            add_slot_ports(&ty.part(part), slots, ports);
        }
    } else if let Some(&slot) = slots.next() {
        ports.extend((0..words::count(ty) as u8).map(|word| {
            let component = slot.component + word;
            Port::Slot(Slot {
                location: slot.location + u32::from(component / 4),
                component: component % 4,
                ..slot
            })
        }));
    }
}
