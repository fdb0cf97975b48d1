//! Pointers whose variable is known, and the loads and stores through any pointer.

use std::{rc::Rc, sync::Arc};

use smallvec::SmallVec;
use spirv::{MemoryAccess, StorageClass};

use super::types::{self, Declared};
use super::{Item, Translator};
use crate::glsl::Spelled;
use crate::ir::{
    Binary, Global, GlobalId, Layout, LocalId, Member, Op, Place, Scalar, Space, StatementKind,
    Step, Struct, Type, ValueId, Variable,
};
use crate::spirv::{Id, Result, ensure, unit::Operands};

/// A variable or a part of one, as the module sees it.
#[derive(Clone)]
pub struct Pointer {
    pub root: Root,
    pub class: StorageClass,
    pub path: SmallVec<[Step; 4]>,
    /// The type of what it points to.
    pub ty: Type,
}

/// Where the path of a [`Pointer`] starts.
#[derive(Clone)]
pub enum Root {
    Variable(Variable),
    /// Arrays of resources with these lengths, which the IR has as one array.
    Resources(GlobalId, Rc<[u32]>),
    /// A built-in variable or a block of them, and its type.
    BuiltIn(Id, Rc<Declared>),
    /// A variable pointer, and the type of what that points to.
    Encoded(ValueId, Type),
    /// A physical pointer.
    Address(Address),
}

/// Where the path of a physical pointer starts.
#[derive(Clone)]
pub struct Address {
    pub value: ValueId,
    pub pointee: Rc<Declared>,
    /// The type of the whole pointer, with its path, whose decoration gives its stride.
    pub pointer_type: Id,
}

impl Pointer {
    pub fn new(root: Root, class: StorageClass, ty: Type) -> Self {
        Self {
            root,
            class,
            path: SmallVec::new(),
            ty,
        }
    }

    pub fn local(local: LocalId, ty: Type) -> Self {
        Self::new(
            Root::Variable(Variable::Local(local)),
            StorageClass::Function,
            ty,
        )
    }

    pub fn encoded(value: ValueId, class: StorageClass, ty: Type) -> Self {
        Self::new(Root::Encoded(value, ty.clone()), class, ty)
    }

    pub fn physical(value: ValueId, pointer_type: Id, pointee: &Rc<Declared>) -> Self {
        let address = Address {
            value,
            pointee: pointee.clone(),
            pointer_type,
        };
        let class = StorageClass::PhysicalStorageBuffer;
        Self::new(Root::Address(address), class, pointee.ir.clone())
    }

    /// Goes down one step, which the type must have.
    pub fn push(&mut self, step: Step) {
        self.ty = self.ty.part(step.typical_index());
        self.path.push(step);
    }

    pub fn part(&self, step: Step) -> Self {
        let mut part = self.clone();
        part.push(step);
        part
    }
}

impl Translator<'_> {
    pub(super) fn pointer(&mut self, id: Id) -> Result<Pointer> {
        match self.item(id)? {
            Item::Pointer(pointer) => Ok(pointer),
            _ => Err(format!("%{id} is no pointer")),
        }
    }

    /// An `OpVariable` in a function.
    pub(super) fn local_variable(&mut self, operands: Operands<'_>) -> Result {
        let variable = self.variable_declaration(operands)?;
        let (id, ty) = (variable.id, variable.ty.data()?);
        let local = self.local_of(id, ty, |it| it.unit.label(id))?;
        let pointer = Pointer::local(local, ty.clone());
        match variable.initializer {
            Some(initializer) => {
                let value = self.value_as(initializer, ty)?;
                self.store(&pointer, value)?;
            }
            None => self.b.statement(StatementKind::Declare(local)),
        }
        self.define(id, Item::Pointer(pointer))
    }

    /// The local that holds a variable or a phi.
    pub(super) fn local_of(
        &mut self,
        id: Id,
        ty: &Type,
        name: impl FnOnce(&Self) -> String,
    ) -> Result<LocalId> {
        if let Some((local, earlier)) = self.body.locals.get(&id) {
            ensure!(earlier == ty, "%{id} is defined twice");
            return Ok(*local);
        }
        let local = self.b.local(name(self), ty.clone());
        self.body.locals.insert(id, (local, ty.clone()));
        Ok(local)
    }

    /// Follows the indices of an access chain.
    pub(super) fn chain(&mut self, mut pointer: Pointer, indices: Operands<'_>) -> Result<Pointer> {
        for index in indices {
            let index = self.index(index)?;
            let step = self.step(&pointer.ty, index)?;
            pointer.push(step);
        }
        Ok(pointer)
    }

    /// An integer operand as an `i32` or a `u32`.
    pub(super) fn index(&mut self, id: Id) -> Result<ValueId> {
        let index = self.value(id)?;
        ensure!(
            types::is_integer(self.b.ty(index)),
            "the index %{id} is no integer"
        );
        Ok(match self.b.scalar(index).is_signed() {
            true => self.b.convert(index, Scalar::I32),
            false => self.b.convert(index, Scalar::U32),
        })
    }

    pub(super) fn step(&self, whole: &Type, index: ValueId) -> Result<Step> {
        let known = self
            .b
            .integer_of(index)
            .and_then(|it| u32::try_from(it).ok());
        match (whole, known) {
            (Type::Scalar(_) | Type::Image(_) | Type::Sampler { .. }, _) => {
                Err("there are too many indices".into())
            }
            (_, Some(known)) if whole.part_count().is_none_or(|count| known < count) => {
                Ok(Step::Constant(known))
            }
            (Type::Struct(_), _) => Err("the structure has no such member".into()),
            _ => Ok(Step::Dynamic(index)),
        }
    }

    /// The place of a pointer whose variable is known, unless it covers several of the IR's.
    pub(super) fn try_place(&mut self, pointer: &Pointer) -> Result<Option<Place>> {
        Ok(match &pointer.root {
            &Root::Variable(root) => {
                let path = pointer.path.to_vec();
                Some(self.past_last_vector(Place { root, path }))
            }
            Root::Resources(_, lengths) if pointer.path.len() < lengths.len() => None,
            Root::Resources(global, lengths) => {
                let mut path = pointer.path[lengths.len() - 1..].to_vec();
                if lengths.len() > 1 {
                    let mut flat = self.b.uint(0);
                    for (&length, &step) in lengths.iter().zip(&pointer.path) {
                        let index = self.b.step_index(step);
                        flat = self.scaled_sum(flat, length.into(), index);
                    }
                    path[0] = self.step(&self.globals[global.index()].ty, flat)?;
                }
                let root = Variable::Global(*global);
                Some(Place { root, path })
            }
            Root::BuiltIn(variable, ty) => self.built_in_place(*variable, ty, pointer)?,
            Root::Address(address) => Some(self.addressed_place(address, &pointer.path)?),
            Root::Encoded(..) => None,
        })
    }

    /// On GPUs, an index past a vector that ends a storage block goes on through the buffer, and
    /// Khronos' tests rely on that. So such a place is in an array, in a block at the same binding.
    fn past_last_vector(&mut self, place: Place) -> Place {
        let (Variable::Global(id), &[Step::Constant(member), index @ Step::Dynamic(_)]) =
            (place.root, &place.path[..])
        else {
            return place;
        };
        let block = &self.globals[id.index()];
        let (Space::Storage(binding, layout, access), Type::Struct(structure)) =
            (&block.space, &block.ty)
        else {
            return place;
        };
        let [
            Member {
                name,
                ty: Type::Vector(scalar, _),
            },
        ] = &structure.members[member as usize..]
        else {
            return place;
        };
        let tail = self
            .tails
            .get(&id)
            .copied()
            .unwrap_or(GlobalId(self.globals.len() as u32));
        if self.tails.insert(id, tail).is_none() {
            let (name, ty) = (
                name.clone(),
                Type::Array(Type::Scalar(*scalar).into(), None),
            );
            let (offset, components) = layout.part(member);
            let array = Global {
                ty: Type::Struct(Arc::new(Struct {
                    members: vec![Member { name, ty }],
                    ..(**structure).clone()
                })),
                space: Space::Storage(
                    *binding,
                    Layout::Struct([(offset, components.clone())].into()),
                    *access,
                ),
                ..block.clone()
            };
            self.globals.push(array);
            self.origins.push(0);
        }
        Place {
            root: Variable::Global(tail),
            path: vec![Step::Constant(0), index],
        }
    }

    /// An `OpLoad` of a value. Under Vulkan's memory model, it tells if its variable is coherent.
    pub(super) fn load_instruction(
        &mut self,
        ty: &Type,
        mut operands: Operands<'_>,
    ) -> Result<ValueId> {
        let pointer = self.pointer(operands.word()?)?;
        ensure!(pointer.ty == *ty, "the pointer is not to `{}`", Spelled(ty));
        let access = MemoryAccess::from_bits_truncate(operands.next().unwrap_or(0));
        let global = match &pointer.root {
            &Root::Variable(Variable::Global(id)) | &Root::Resources(id, _) => Some(id),
            Root::Address(address) => Some(self.addressed_global(address)?),
            _ => None,
        };
        if access.intersects(MemoryAccess::VOLATILE | MemoryAccess::MAKE_POINTER_VISIBLE)
            && let Some(id) = global
        {
            self.globals[id.index()].coherent = true;
        }
        self.load(&pointer)
    }

    /// `index * scale + rest`, of `u32`.
    pub(super) fn scaled_sum(&mut self, index: ValueId, scale: u64, rest: ValueId) -> ValueId {
        let scale = self.b.uint(scale as u32);
        let product = self.b.binary(Binary::Multiply, index, scale);
        self.b.binary(Binary::Add, product, rest)
    }

    pub(super) fn place(&mut self, pointer: &Pointer) -> Result<Place> {
        let place = self.try_place(pointer)?;
        place.ok_or_else(|| "the pointer must be into one known variable".into())
    }

    /// The space of a place's variable, unless that is a local.
    pub(super) fn space_of(&self, place: &Place) -> Option<&Space> {
        Some(&self.globals[place.global()?.index()].space)
    }

    /// The type that the IR has at a pointer's place. A built-in's integers have GLSL's sign.
    fn stored_type(&self, pointer: &Pointer, place: &Place) -> Type {
        match (&pointer.root, place.root) {
            (Root::BuiltIn(..), Variable::Global(id)) => {
                let whole = self.globals[id.index()].ty.clone();
                place
                    .path
                    .iter()
                    .fold(whole, |ty, step| ty.part(step.typical_index()))
            }
            _ => pointer.ty.clone(),
        }
    }

    /// The place to load or store, unless the access goes part by part. An empty structure has no
    /// room in a buffer, so an access must leave it out.
    fn place_of_access(&mut self, pointer: &Pointer) -> Result<Option<Place>> {
        match types::holds_empty_struct(&pointer.ty) {
            true => Ok(None),
            false => self.try_place(pointer),
        }
    }

    /// Reads through a pointer to a type that a value can have.
    pub(super) fn load(&mut self, pointer: &Pointer) -> Result<ValueId> {
        self.read_through(pointer, &|it, pointer| {
            if types::is_empty_struct(&pointer.ty) {
                return Ok(it.b.zero(pointer.ty.clone()));
            }
            let Some(place) = it.place_of_access(pointer)? else {
                let parts = it.parts_of(pointer)?;
                let parts: Vec<_> = parts
                    .iter()
                    .map(|part| it.load(part))
                    .collect::<Result<_>>()?;
                return Ok(it.b.compose(pointer.ty.clone(), &parts));
            };
            let stored = it.stored_type(pointer, &place);
            let value = it.b.load(place, stored);
            Ok(it.reshape(value, &pointer.ty))
        })
    }

    pub(super) fn store(&mut self, pointer: &Pointer, value: ValueId) -> Result {
        self.check_type(value, &pointer.ty)?;
        self.spend(pointer.ty.scalar_count())?;
        let is_variable = matches!(pointer.root, Root::Encoded(..));
        self.for_each_target(pointer, &|it, pointer| {
            if types::is_empty_struct(&pointer.ty) {
                return Ok(());
            }
            let Some(place) = it.place_of_access(pointer)? else {
                let mut pairs = it.parts_of(pointer)?.into_iter().zip(it.b.parts(value));
                return pairs.try_for_each(|(part, value)| it.store(&part, value));
            };
            if !it.is_writable(&place) {
                // Not every variable that a variable pointer could name is one that it does name.
                ensure!(is_variable, "the variable cannot be written");
                return Ok(());
            }
            let value = it.reshape(value, &it.stored_type(pointer, &place));
            it.b.store(place, value);
            Ok(())
        })
    }

    pub(super) fn is_writable(&self, place: &Place) -> bool {
        match self.space_of(place) {
            None
            | Some(Space::Private | Space::Shared | Space::Output(_) | Space::Addressed(_)) => true,
            Some(Space::Storage(.., access)) => access.write,
            Some(_) => false,
        }
    }

    /// The parts of what a pointer without one place points to.
    fn parts_of(&self, pointer: &Pointer) -> Result<Vec<Pointer>> {
        ensure!(
            !matches!(&pointer.root, Root::Resources(_, lengths) if pointer.path.len() < lengths.len()),
            "an array of resources cannot be accessed as a whole"
        );
        let parts = 0..pointer.ty.part_count().unwrap_or(0);
        Ok(parts
            .map(|index| pointer.part(Step::Constant(index)))
            .collect())
    }

    /// An `OpCopyMemory`.
    pub(super) fn copy_memory(&mut self, mut operands: Operands<'_>) -> Result {
        let target = self.pointer(operands.word()?)?;
        let source = self.pointer(operands.word()?)?;
        ensure!(is_data(&source.ty), "what it copies has no size");
        self.spend(source.ty.scalar_count())?;
        let value = self.load(&source)?;
        self.store(&target, value)
    }

    /// An `OpArrayLength`.
    pub(super) fn array_length(&mut self, mut operands: Operands<'_>) -> Result<ValueId> {
        let mut pointer = self.pointer(operands.word()?)?;
        let member = self.b.uint(operands.word()?);
        pointer.push(self.step(&pointer.ty, member)?);
        ensure!(
            matches!(pointer.ty, Type::Array(_, None)),
            "the member is no array without a length"
        );
        self.read_through_as(&pointer, &Type::U32, &|it, pointer| {
            let place = it.place(pointer)?;
            Ok(it.b.emit(Op::ArrayLength(place), Type::U32))
        })
    }
}

/// Whether a value can have this type.
fn is_data(ty: &Type) -> bool {
    match ty {
        Type::Array(element, length) => length.is_some() && is_data(element),
        Type::Struct(ty) => ty.members.iter().all(|member| is_data(&member.ty)),
        _ => ty.scalar().is_some(),
    }
}
