//! Variables and their parts: choosing, reading and writing them.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{Checker, Name, Result};
use crate::glsl::directives::Extensions;
use crate::glsl::types::{self, Spelled};
use crate::glsl::{Fault, fault};
use crate::ir::{Access, Binary, Place, Scalar, Span, Step, Type, ValueId, Variable};

/// The implied length of an array of resources that is indexed by a variable.
pub const UNBOUNDED: u32 = u32::MAX;

/// The components that a swizzle picks.
pub type Swizzle = SmallVec<[u8; 4]>;

/// The kind of a variable, which decides what may be done with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Ordinary,
    /// `const`, but not known at compile time.
    Constant,
    Input,
    Output,
    Uniform,
    Buffer,
    Shared,
}

/// Which declaration something comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin<'a> {
    pub class: Class,
    /// The variable or block, where it is declared.
    pub variable: Name<'a>,
    /// The name of the block's member, or else that of the variable again.
    pub member: &'a str,
}

impl<'a> Origin<'a> {
    pub fn new(class: Class, variable: Name<'a>) -> Self {
        Self {
            class,
            variable,
            member: variable.text,
        }
    }
}

/// Where a [`Reference`] starts.
#[derive(Clone)]
pub enum Root<'a> {
    Variable(Variable),
    /// A parameter of an opaque type.
    Handle(ValueId),
    /// An `in` or `out` block, each member of which is a variable of its own in the IR.
    Members(Rc<[Reference<'a>]>),
}

/// What a member of a `uniform` or `buffer` block adds to its type.
#[derive(Clone, Copy)]
pub struct BlockMember<'a> {
    pub name: &'a str,
    pub access: Access,
    pub runtime_sized: bool,
}

/// A variable, or a part of one, that is not read or written yet.
#[derive(Clone)]
pub struct Reference<'a> {
    pub root: Root<'a>,
    pub path: Vec<Step>,
    /// The type at the end of `path`. An array that is declared without a length has none here.
    pub ty: Type,
    /// Two or more components of that vector, or else empty.
    pub swizzle: Swizzle,
    /// Whether any swizzle on the way named a component twice.
    pub repeats_component: bool,
    pub origin: Origin<'a>,
    /// What its memory qualifiers allow.
    pub access: Access,
    /// Set for a `uniform` or `buffer` block, or an array of them.
    pub block: Option<Rc<[BlockMember<'a>]>>,
    /// Whether `ty` is an array over the vertices of a primitive.
    pub per_vertex: bool,
    /// Whether `ty` is an array that runs to the end of its buffer.
    pub runtime_sized: bool,
}

impl<'a> Reference<'a> {
    pub fn new(root: Root<'a>, ty: Type, origin: Origin<'a>) -> Self {
        Self {
            root,
            path: Vec::new(),
            ty,
            swizzle: Swizzle::new(),
            repeats_component: false,
            origin,
            access: Access::READ_WRITE,
            block: None,
            per_vertex: false,
            runtime_sized: false,
        }
    }

    /// The type of its value.
    pub fn value_type(&self) -> Type {
        match self.ty {
            Type::Vector(scalar, _) if !self.swizzle.is_empty() => {
                Type::Vector(scalar, self.swizzle.len() as u8)
            }
            _ => self.ty.clone(),
        }
    }

    /// Its place, without the swizzle. A block is no value, and has none.
    pub fn place(&self, span: Span) -> Result<Place> {
        match self.root {
            Root::Variable(root) if self.block.is_none() => Ok(Place {
                root,
                path: self.path.clone(),
            }),
            _ => fault!(
                span,
                "the block `{}` can only be used through its members",
                self.origin.member
            ),
        }
    }

    /// Whether it is a block or a handle, or an array of them. The IR gives those one index.
    fn is_resource(&self) -> bool {
        self.block.is_some()
            || matches!(
                types::innermost(&self.ty),
                Type::Image(_) | Type::Sampler { .. }
            )
    }

    /// Goes on to a member of a structure or block.
    pub fn select_member(&mut self, index: u32) {
        if let Root::Members(members) = &self.root {
            let path = std::mem::take(&mut self.path);
            *self = Self {
                path,
                ..members[index as usize].clone()
            };
            return;
        }
        if let Some(block) = self.block.take() {
            let member = block[index as usize];
            (self.origin.member, self.access, self.runtime_sized) =
                (member.name, member.access, member.runtime_sized);
        }
        self.path.push(Step::Constant(index));
        self.ty = self.ty.part(index);
    }

    /// Goes on to some components of a vector.
    pub fn select_components(&mut self, mut picked: Swizzle) {
        self.repeats_component |= (1..picked.len()).any(|i| picked[..i].contains(&picked[i]));
        if !self.swizzle.is_empty() {
            picked
                .iter_mut()
                .for_each(|index| *index = self.swizzle[usize::from(*index)]);
        }
        if let [only] = picked[..] {
            self.path.push(Step::Constant(only.into()));
            self.ty = self.ty.part(0);
            picked.clear();
        }
        self.swizzle = picked;
    }
}

impl<'a> Checker<'a, '_, '_> {
    /// Goes on to an element, a column or a component. `index` is a 32-bit integer.
    pub(super) fn select_element(
        &mut self,
        reference: &mut Reference<'a>,
        mut index: ValueId,
        span: Span,
    ) -> Result {
        if let Type::Array(_, None) = reference.ty {
            self.imply_length(reference, index, span)?;
        }
        let length = reference.ty.part_count();
        let is_resource = reference.is_resource();
        let builder = self.at(span);
        if !reference.swizzle.is_empty() {
            let picked = reference
                .swizzle
                .drain(..)
                .map(|component| builder.uint(component.into()));
            let picked: Vec<_> = picked.collect();
            let picked = builder.vector(&picked);
            index = builder.index(picked, index);
        } else if is_resource && let Some(outer) = reference.path.pop() {
            let (outer, length) = (
                self.builder.step_index(outer),
                self.builder.uint(length.unwrap_or(1)),
            );
            let first = self.builder.binary(Binary::Multiply, outer, length);
            let index = self.builder.convert(index, Scalar::U32);
            let flat = self.builder.binary(Binary::Add, first, index);
            let count = match reference.root {
                Root::Variable(Variable::Global(global)) => self
                    .globals
                    .get(global.index())
                    .and_then(|global| global.ty.part_count()),
                _ => None,
            };
            reference.path.push(self.step(flat, count));
            reference.ty = reference.ty.part(0);
            return Ok(());
        }
        reference.path.push(self.step(index, length));
        reference.ty = reference.ty.part(0);
        (reference.per_vertex, reference.runtime_sized) = (false, false);
        Ok(())
    }

    fn step(&self, index: ValueId, length: Option<u32>) -> Step {
        let known = self
            .builder
            .integer_of(index)
            .and_then(|index| u32::try_from(index).ok());
        match known {
            Some(index) if length.is_none_or(|length| index < length) => Step::Constant(index),
            _ => Step::Dynamic(index),
        }
    }

    /// Notes what an index tells about an array that has no length.
    fn imply_length(&mut self, array: &Reference<'a>, index: ValueId, span: Span) -> Result {
        let name = array.origin.member;
        let length = match self.builder.integer_of(index) {
            _ if array.runtime_sized => return Ok(()),
            Some(index) => index.clamp(0, i32::MAX.into()) as u32 + 1,
            None if array.is_resource() => {
                let what = format!("a variable index into `{name}`, which has no length,");
                self.directives
                    .require(Extensions::NONUNIFORM, &what, span)?;
                UNBOUNDED
            }
            None if array.per_vertex => {
                return fault!(
                    span,
                    "declare the primitive's layout before indexing `{name}` with a variable"
                );
            }
            None => {
                return fault!(
                    span,
                    "declare `{name}` with a length before indexing it with a variable"
                );
            }
        };
        if array.per_vertex {
            self.interface
                .claim_vertices(array.origin.class, length..=u32::MAX, span);
        } else {
            let implied = self.lengths.entry(array.origin).or_default();
            *implied = length.max(*implied);
        }
        Ok(())
    }

    /// What a reference holds now, or the handle that it names.
    pub(super) fn read(&mut self, reference: &Reference<'a>, span: Span) -> Result<ValueId> {
        let (ty, name) = (reference.ty.clone(), reference.origin.member);
        self.at(span);
        match (&reference.root, &ty) {
            (&Root::Handle(handle), _) => return Ok(handle),
            (&Root::Variable(Variable::Global(global)), Type::Image(_) | Type::Sampler { .. }) => {
                return Ok(self.builder.handle(global, &reference.path, ty));
            }
            _ => {}
        }
        let place = reference.place(span)?;
        if reference.is_resource() {
            return fault!(
                span,
                "`{name}` is an array of `{}`: choose one element",
                Spelled(types::innermost(&ty))
            );
        }
        if !reference.access.read {
            return fault!(span, "`{name}` is `writeonly`, and cannot be read");
        }
        check_sized(reference, span)?;
        if reference.swizzle.is_empty() {
            return Ok(self.builder.load(place, ty));
        }
        // Component by component, so that the others do not count as read.
        let components = reference
            .swizzle
            .iter()
            .map(|&index| self.builder.load(component(&place, index), ty.part(0)));
        let components: SmallVec<[_; 4]> = components.collect();
        Ok(self.builder.vector(&components))
    }

    /// Fails unless the reference may be assigned to.
    pub(super) fn check_writable(&self, reference: &Reference<'a>, span: Span) -> Result {
        let name = reference.origin.member;

        let reason = match reference.origin.class {
            Class::Constant => "is `const`",
            Class::Input => "is an input",
            Class::Uniform => "is a uniform",
            _ if reference.is_resource() && reference.block.is_none() => "has an opaque type",
            _ if !reference.access.write => "is `readonly`",
            _ if reference.repeats_component => "has a component twice in this swizzle",
            _ => {
                check_sized(reference, span)?;
                return self.check_own_vertex(&reference.place(span)?, span);
            }
        };
        fault!(span, "`{name}` {reason}, and cannot be written")
    }

    /// Stores a value of the reference's type, after [`check_writable`](Self::check_writable).
    pub(super) fn write(
        &mut self,
        reference: &Reference<'a>,
        value: ValueId,
        span: Span,
    ) -> Result {
        let place = reference.place(span)?;
        let builder = self.at(span);
        for (&index, position) in reference.swizzle.iter().zip(0..) {
            let part = builder.extract(value, position);
            builder.store(component(&place, index), part);
        }
        if reference.swizzle.is_empty() {
            builder.store(place, value);
        }
        Ok(())
    }
}

fn check_sized(reference: &Reference<'_>, span: Span) -> std::result::Result<(), Fault> {
    if let Type::Array(_, None) = reference.ty {
        return fault!(
            span,
            "`{}` has no length, so it cannot be used as a whole",
            reference.origin.member
        );
    }
    Ok(())
}

fn component(vector: &Place, index: u8) -> Place {
    let mut place = vector.clone();
    place.path.push(Step::Constant(index.into()));
    place
}
