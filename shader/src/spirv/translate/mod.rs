//! Makes the IR of one entry point.
//!
//! Only what the entry point reaches is translated. Every IR value has the type that the module
//! declares for it, so an instruction that reads an integer with the other sign converts it first.
//! Pointers and handles exist only here, as a variable and a path, until an access makes a place
//! or a resource of them.

mod addresses;
mod arithmetic;
mod atomics;
mod built_in_functions;
mod built_in_variables;
mod calls;
mod composites;
mod constants;
mod flow;
mod images;
mod instructions;
mod modes;
mod pointers;
mod resources;
mod subgroups;
mod switches;
mod types;
mod variable_pointers;
mod varyings;

use std::{collections::BTreeSet, rc::Rc};

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op, StorageClass};

use super::unit::{Decorations, FunctionCode, Operands, Unit};
use super::{Id, Result, ensure, limits::MAX_WORK, tidy};
use crate::builder::Builder;
use crate::glsl::{Spelled, limits::MAX_VALUES};
use crate::ir::{
    self, Constant, Function, FunctionId, Global, GlobalId, Language, LocalId, Module, Stage, Type,
    ValueId, Variable,
};
use crate::{Diagnostics, specialization::Specializer};
use built_in_functions::Overloads;
use flow::Construct;
use pointers::Pointer;
use resources::Initializer;
use types::{Declared, Kind};

/// The module of the entry point at this position.
pub(crate) fn translate(
    unit: &Unit,
    entry_point: usize,
    specializer: &mut Specializer<'_>,
) -> std::result::Result<Module, Diagnostics> {
    let mut pointed_into = BTreeSet::new();
    loop {
        let mut translator = Translator::new(unit, entry_point, pointed_into.clone());
        let module = translator.module(specializer);
        let module = module.map_err(|message| unit.error(translator.position, &message))?;
        // An access through a variable pointer must know all the variables that it may reach. The
        // first pass finds them.
        if translator.pointed_into == pointed_into {
            return Ok(module);
        }
        pointed_into = translator.pointed_into;
    }
}

struct Translator<'u> {
    unit: &'u Unit,
    entry_point: usize,
    stage: Stage,
    /// The instruction at hand.
    position: usize,
    /// How much of [`MAX_WORK`] is used.
    work: u64,
    /// The values of the functions that are complete.
    finished_values: u64,
    declarations: FxHashMap<Id, Declaration>,
    /// The constants among them that are an `OpUndef`.
    undefined: FxHashSet<Id>,
    overloads: Overloads,

    globals: Vec<Global>,
    /// The variable that each of the globals comes from, or 0.
    origins: Vec<Id>,
    /// The global variables that have been mentioned.
    variables: FxHashMap<Id, Pointer>,
    initializers: Vec<(Pointer, Initializer)>,
    /// The global of each built-in input or output.
    built_ins: FxHashMap<(spirv::BuiltIn, StorageClass), GlobalId>,
    /// The components in use at each location of the inputs, or of one blend source of the outputs.
    occupied: FxHashMap<(StorageClass, u8, u32), u8>,
    subpass_inputs: FxHashSet<GlobalId>,
    zeroed_shared: Vec<GlobalId>,
    /// For a storage block that ends in a vector, a global that has its components as an array.
    tails: FxHashMap<GlobalId, GlobalId>,
    /// The global for each type that a physical pointer points to, and whether that is an array, which may
    /// have the id of a pointer type.
    addressed: FxHashMap<(Id, bool), GlobalId>,
    /// The variables that a variable pointer may point into.
    pointed_into: BTreeSet<Id>,

    /// The function of each id that is called and not inlined.
    instances: FxHashMap<Id, FunctionId>,
    functions: Vec<Function>,
    /// The functions that are yet to be translated.
    pending: Vec<(FunctionId, &'u FunctionCode)>,

    b: Builder,
    body: Body,
    frame: Frame,
}

/// What an id outside all functions stands for.
#[derive(Clone)]
enum Declaration {
    Type(Rc<Declared>),
    Constant(Rc<Declared>, Constant),
    /// A global variable, by the position of its instruction.
    Variable(usize),
}

/// What an id in a function stands for.
#[derive(Clone)]
enum Item {
    Value(ValueId),
    /// A phi, which is a local that each use reads.
    Phi(LocalId, Rc<Declared>),
    /// A pointer, or the handle that it points to.
    Pointer(Pointer),
    /// An image and a sampler.
    SampledImage(Box<[Pointer; 2]>),
    /// An image, a coordinate and a sample.
    TexelPointer(Box<Pointer>, [ValueId; 2]),
}

/// The state of the IR function that is being built.
#[derive(Default)]
struct Body {
    /// The value of each of the module's constants that it has mentioned.
    constants: FxHashMap<Id, Item>,
    /// The local of each variable and phi. All the inlined calls of a function share them.
    locals: FxHashMap<Id, (LocalId, Type)>,
    /// The constructs around the instruction at hand, the innermost last.
    constructs: Vec<Construct>,
    /// The branches around it that skip the rest of a construct.
    early_ends: usize,
    result: Option<Type>,
    /// The copies of what its pointer parameters point to, which it returns.
    outputs: Vec<(LocalId, Type)>,
}

/// The state of one run through a function of the module, which may be inlined.
#[derive(Default)]
struct Frame {
    items: FxHashMap<Id, Item>,
    /// Whether each block has been translated.
    visited: Vec<bool>,
}

impl<'u> Translator<'u> {
    fn new(unit: &'u Unit, entry_point: usize, pointed_into: BTreeSet<Id>) -> Self {
        Self {
            unit,
            entry_point,
            stage: unit.entry_points[entry_point].stage,
            position: 0,
            work: 0,
            finished_values: 0,
            declarations: FxHashMap::default(),
            undefined: FxHashSet::default(),
            overloads: Overloads::default(),
            globals: Vec::new(),
            origins: Vec::new(),
            variables: FxHashMap::default(),
            initializers: Vec::new(),
            built_ins: FxHashMap::default(),
            occupied: FxHashMap::default(),
            subpass_inputs: FxHashSet::default(),
            zeroed_shared: Vec::new(),
            tails: FxHashMap::default(),
            addressed: FxHashMap::default(),
            pointed_into,
            instances: FxHashMap::default(),
            functions: Vec::new(),
            pending: Vec::new(),
            b: Builder::default(),
            body: Body::default(),
            frame: Frame::default(),
        }
    }

    fn module(&mut self, specializer: &mut Specializer<'_>) -> Result<Module> {
        let (unit, entry_point) = (self.unit, &self.unit.entry_points[self.entry_point]);
        for &position in &unit.declarations {
            let (op, operands) = self.visit(position);
            self.declare(op, operands, specializer)?;
        }
        let mut modes = self.modes()?;
        self.visit(entry_point.position);
        for &id in &entry_point.interface {
            // An output that nothing writes still meets the next stage's input.
            if let Some(&Declaration::Variable(position)) = self.declarations.get(&id)
                && let Some(class) = unit.instruction(position).1.nth(2)
                && [StorageClass::Input as u32, StorageClass::Output as u32].contains(&class)
            {
                self.item(id)?;
            }
        }
        let entry = self.entry(entry_point.function)?;
        while let Some((id, code)) = self.pending.pop() {
            self.functions[id.index()] = self.function(code)?;
        }
        self.initialize_globals(entry)?;
        modes.keeps_missing_alpha = self.unit.for_driver;
        modes.zeroed_shared = std::mem::take(&mut self.zeroed_shared);
        let mut module = Module {
            language: Language::Spirv,
            stage: self.stage,
            modes,
            globals: std::mem::take(&mut self.globals),
            functions: std::mem::take(&mut self.functions),
            entry,
            sources: unit.sources.clone(),
        };
        tidy::tidy(&mut module);
        Ok(module)
    }

    /// Makes an instruction the one at hand.
    fn visit(&mut self, position: usize) -> (Op, Operands<'u>) {
        self.position = position;
        self.b.span = self.unit.spans[position];
        self.unit.instruction(position)
    }

    fn declare(&mut self, op: Op, operands: Operands<'_>, values: &mut Specializer<'_>) -> Result {
        let mut rest = operands;
        let (id, declaration) = match op {
            Op::Variable => (rest.words::<2>()?[1], Declaration::Variable(self.position)),
            _ if types::declares_type(op) => {
                let id = rest.word()?;
                let declared = self.declare_type(id, op, rest)?;
                (id, Declaration::Type(declared.into()))
            }
            _ => self.declare_constant(op, operands, values)?,
        };
        let earlier = self.declarations.insert(id, declaration);
        let was_announced = |earlier| matches!(earlier, Declaration::Type(ty) if matches!(ty.kind, Kind::ForwardPointer));
        ensure!(
            earlier.is_none_or(|it| op == Op::TypePointer && was_announced(it)),
            "%{id} is defined twice"
        );
        Ok(())
    }

    /// Counts work before it is done.
    fn spend(&mut self, amount: u64) -> Result {
        self.work = self.work.saturating_add(amount);
        ensure!(
            self.work <= MAX_WORK,
            "the entry point has more than {MAX_WORK} scalar operations"
        );
        ensure!(
            self.finished_values + self.b.value_count() <= MAX_VALUES,
            "the entry point has more than {MAX_VALUES} operations"
        );
        Ok(())
    }

    fn ty(&self, id: Id) -> Result<Rc<Declared>> {
        match self.declarations.get(&id) {
            Some(Declaration::Type(ty)) => Ok(ty.clone()),
            _ => Err(format!("%{id} is no type")),
        }
    }

    /// What an operand stands for here.
    fn item(&mut self, id: Id) -> Result<Item> {
        match (self.frame.items.get(&id)).or_else(|| self.body.constants.get(&id)) {
            Some(Item::Phi(local, ty)) => {
                let value = (self.b).load(Variable::Local(*local).into(), ty.ir.clone());
                Ok(Item::of(value, ty))
            }
            Some(item) => Ok(item.clone()),
            None => self.global_item(id),
        }
    }

    fn global_item(&mut self, id: Id) -> Result<Item> {
        match self.declarations.get(&id) {
            Some(Declaration::Constant(ty, _)) if self.undefined.contains(&id) => {
                let ty = ty.clone();
                Ok(Item::of(self.undefined_value(&ty)?, &ty))
            }
            Some(Declaration::Constant(ty, constant)) => {
                let item = Item::of(self.b.constant(ty.data()?.clone(), constant.clone()), ty);
                self.body.constants.insert(id, item.clone());
                Ok(item)
            }
            Some(&Declaration::Variable(position)) => {
                self.global_variable(id, position).map(Item::Pointer)
            }
            _ => Err(format!("%{id} is no value that is defined here")),
        }
    }

    fn value(&mut self, id: Id) -> Result<ValueId> {
        let item = self.item(id)?;
        self.value_of(item)
    }

    fn value_of(&mut self, item: Item) -> Result<ValueId> {
        match item {
            Item::Value(value) => Ok(value),
            Item::Pointer(pointer) => self.encode(&pointer),
            _ => Err("an image is given where a value is needed".into()),
        }
    }

    /// The value of an operand that must have this type.
    fn value_as(&mut self, id: Id, ty: &Type) -> Result<ValueId> {
        let value = self.value(id)?;
        self.check_type(value, ty)?;
        Ok(value)
    }

    fn check_type(&self, value: ValueId, expected: &Type) -> Result {
        let found = self.b.ty(value);
        ensure!(
            found == expected,
            "expected `{}`, found `{}`",
            Spelled(expected),
            Spelled(found)
        );
        Ok(())
    }

    /// The number that an integer constant is.
    fn integer(&self, id: Id) -> Result<u64> {
        match self.declarations.get(&id) {
            Some(Declaration::Constant(ty, constant)) if types::is_integer(&ty.ir) => {
                Ok(constant.bits())
            }
            _ => Err(format!("%{id} is no integer constant")),
        }
    }

    fn define(&mut self, id: Id, item: Item) -> Result {
        let earlier = self.frame.items.insert(id, item);
        ensure!(earlier.is_none(), "%{id} is defined twice");
        Ok(())
    }

    fn add_global(&mut self, origin: Id, name: String, ty: Type, space: ir::Space) -> GlobalId {
        self.origins.push(origin);
        self.globals.push(Global {
            coherent: self.is_coherent(origin),
            ..Global::new(name, ty, space, self.b.span)
        });
        GlobalId(self.globals.len() as u32 - 1)
    }

    /// Whether a variable, or a member of its block, is declared coherent.
    fn is_coherent(&self, variable: Id) -> bool {
        let Some(&Declaration::Variable(position)) = self.declarations.get(&variable) else {
            return false;
        };
        let declaration = self.variable_declaration(self.unit.instruction(position).1);
        says_coherent(self.unit.decorations.of(variable))
            || declaration.is_ok_and(|it| self.has_coherent_member(it.ty.innermost()))
    }

    fn has_coherent_member(&self, block: &Declared) -> bool {
        let Kind::Struct(members) = &block.kind else {
            return false;
        };
        (0..members.len() as u32)
            .any(|index| says_coherent(self.unit.decorations.of_member(block.id, index)))
    }

    /// Whether the result with this id must be rounded as written. As in GLSL, an invariant output
    /// asks that of the whole shader.
    fn is_precise(&self, id: Id) -> bool {
        let decorations = &self.unit.decorations;
        decorations.anywhere.has(Decoration::Invariant)
            || decorations.anywhere.has(Decoration::NoContraction)
                && decorations.of(id).has(Decoration::NoContraction)
    }
}

fn says_coherent(decorations: &Decorations) -> bool {
    decorations.has(Decoration::Coherent) || decorations.has(Decoration::Volatile)
}

impl Item {
    /// A value of a declared type, which may be that of a pointer.
    fn of(value: ValueId, ty: &Declared) -> Self {
        match &ty.kind {
            Kind::Pointer(StorageClass::PhysicalStorageBuffer, pointee) => {
                Self::Pointer(Pointer::physical(value, ty.id, pointee))
            }
            Kind::Pointer(class, pointee) => {
                Self::Pointer(Pointer::encoded(value, *class, pointee.ir.clone()))
            }
            _ => Self::Value(value),
        }
    }
}
