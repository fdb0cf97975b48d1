//! `GL_EXT_buffer_reference`: blocks that are reached through a device address.
//!
//! A reference is a structure whose one member has no name, and holds the address. So it can be stored, passed and
//! laid out like any value. Its block is a global of the IR, in which a place starts with the address.

use super::blocks::BlockDeclaration;
use super::qualifiers::Qualifiers;
use super::references::{Class, Origin, Reference, Root};
use super::scope::Symbol;
use super::type_specifiers::struct_of;
use super::{Checker, Name, Result};
use crate::glsl::directives::Extensions;
use crate::glsl::fault;
use crate::glsl::types::Spelled;
use crate::ir::{Binary, Global, GlobalId, Scalar, Span, Step, Type, ValueId, Variable};

const UVEC2: Type = Type::Vector(Scalar::U32, 2);
/// The `buffer_reference_align` of a block that states none.
const DEFAULT_ALIGNMENT: u32 = 16;
const ONLY_BUFFERS: &str = "only a `buffer` block can be a `buffer_reference`";

/// The block that references of one type lead to.
pub struct Referent<'a> {
    /// The block, with no address in its path yet.
    block: Reference<'a>,
    /// The bytes from one block to the next, unless it ends in an array without a length.
    stride: Option<u64>,
}

pub fn is_reference(ty: &Type) -> bool {
    matches!(ty, Type::Struct(ty) if ty.members[0].name.is_empty())
}

impl<'a> Checker<'a, '_, '_> {
    /// Takes `layout(buffer_reference)`, and gives whether it was there.
    pub(super) fn take_buffer_reference(&self, qualifiers: &mut Qualifiers<'a>) -> Result<bool> {
        let Some(item) = qualifiers.take_choice(&["buffer_reference"])? else {
            return Ok(false);
        };
        self.directives
            .require(Extensions::BUFFER_REFERENCE, &item.to_string(), item.span)?;
        Ok(true)
    }

    /// The type of the references to a block, which is declared here unless that was done in advance.
    pub(super) fn declare_reference_type(&mut self, name: Name<'a>) -> Result<Type> {
        if let Some(Symbol::Struct(ty)) = self.scopes.innermost(name.text)
            && is_reference(ty)
        {
            return Ok(ty.clone());
        }
        let ty = struct_of(name, [("", Type::U64)].into_iter())?;
        self.declare(name, Symbol::Struct(ty.clone()))?;
        Ok(ty)
    }

    /// `layout(buffer_reference) buffer Name;`, after the first qualifier is taken. The definition has the
    /// qualifiers that count.
    pub(super) fn announce_referent(
        &mut self,
        mut qualifiers: Qualifiers<'a>,
        name: Name<'a>,
    ) -> Result {
        if self.body.is_some() || !qualifiers.take("buffer") {
            return fault!(name.span, "{ONLY_BUFFERS}");
        }
        self.declare_reference_type(name).map(drop)
    }

    /// `layout(buffer_reference) buffer Name { ... };`
    pub(super) fn define_referent(&mut self, mut block: BlockDeclaration<'a>) -> Result {
        let name = block.name;
        if block.class != Class::Buffer {
            return fault!(name.span, "{ONLY_BUFFERS}");
        }
        let ty = self.declare_reference_type(name)?;
        let alignment = match block.qualifiers.take_value_at("buffer_reference_align")? {
            Some((alignment, span)) if !alignment.is_power_of_two() => {
                return fault!(span, "`buffer_reference_align` must be a power of 2");
            }
            given => given.map_or(DEFAULT_ALIGNMENT, |(alignment, _)| alignment),
        };
        if let Some(instance) = block.instance {
            return fault!(
                instance.span,
                "a `buffer_reference` block has no instance: declare {instance} as a variable of its type"
            );
        }
        let packed = self.pack_members(&mut block, false)?;
        block.qualifiers.finish("a `buffer_reference` block")?;
        let is_sized = !packed.members.iter().any(|member| member.runtime_sized);
        let root = Root::Variable(Variable::Global(GlobalId(self.globals.len() as u32)));
        self.globals.push(Global {
            coherent: packed.coherent,
            ..Global::addressed(name.text, packed.ty, packed.layout, name.span)
        });
        let referent = Referent {
            stride: is_sized.then(|| packed.size.next_multiple_of(alignment.into())),
            block: Reference {
                block: Some(packed.members.into()),
                ..Reference::new(root, block.ty()?, Origin::new(Class::Buffer, name))
            },
        };
        self.referents.insert(ty, referent);
        Ok(())
    }

    fn referent(&self, reference: ValueId, span: Span) -> Result<&Referent<'a>> {
        match self.referents.get(self.builder.ty(reference)) {
            Some(referent) => Ok(referent),
            None => fault!(
                span,
                "the block `{}` must be defined before this",
                self.spelled(reference)
            ),
        }
    }

    /// The block that a reference leads to.
    pub(super) fn dereference(&mut self, reference: ValueId, span: Span) -> Result<Reference<'a>> {
        let mut block = self.referent(reference, span)?.block.clone();
        block
            .path
            .push(Step::Dynamic(self.at(span).extract(reference, 0)));
        self.uses.variables += 1;
        Ok(block)
    }

    /// A constructor whose type or whose one argument is a reference.
    pub(super) fn convert_reference(
        &mut self,
        to: &Type,
        value: ValueId,
        span: Span,
    ) -> Result<ValueId> {
        let from = self.builder.ty(value).clone();
        for ty in [&from, to] {
            if *ty == UVEC2 {
                let what = "a conversion between a reference and `uvec2`";
                self.directives
                    .require(Extensions::BUFFER_REFERENCE_UVEC2, what, span)?;
            } else if *ty != Type::U64 && !is_reference(ty) {
                return fault!(
                    span,
                    "a reference converts to and from `uint64_t`, `uvec2` and other references, not `{}`",
                    Spelled(ty)
                );
            }
        }
        let builder = self.at(span);
        let address = match from {
            Type::U64 => value,
            UVEC2 => builder.bitcast(value, Scalar::U64),
            _ => builder.extract(value, 0),
        };
        Ok(match *to {
            Type::U64 => address,
            UVEC2 => builder.bitcast(address, Scalar::U32),
            _ => builder.compose(to.clone(), &[address]),
        })
    }

    /// The sum or difference of a reference and an integer, or the difference of two references. It gives `None`
    /// for any other operation.
    pub(super) fn reference_arithmetic(
        &mut self,
        op: Binary,
        mut operands: [ValueId; 2],
        span: Span,
    ) -> Result<Option<ValueId>> {
        if op == Binary::Add && is_reference(self.builder.ty(operands[1])) {
            operands.reverse();
        }
        let [reference, other] = operands;
        let [ty, other_type] = operands.map(|value| self.builder.ty(value).clone());
        let is_count = matches!(other_type, Type::Scalar(scalar) if scalar.is_integer());
        let fits = op == Binary::Add && is_count
            || op == Binary::Subtract && (is_count || other_type == ty);
        if !(is_reference(&ty) && fits) {
            return Ok(None);
        }
        let what = "arithmetic on a reference";
        self.directives
            .require(Extensions::BUFFER_REFERENCE_ARITHMETIC, what, span)?;
        let Some(stride) = self.referent(reference, span)?.stride else {
            return fault!(
                span,
                "`{}` ends in an array without a length, so it has no size to count by",
                Spelled(&ty)
            );
        };
        let builder = self.at(span);
        let address = builder.extract(reference, 0);
        if !is_count {
            let from = builder.extract(other, 0);
            return Ok(Some(builder.address_distance(from, address, stride)));
        }
        let step = if op == Binary::Add {
            stride
        } else {
            stride.wrapping_neg()
        };
        let address = builder.advance_address(address, other, step);
        Ok(Some(builder.compose(ty, &[address])))
    }
}
