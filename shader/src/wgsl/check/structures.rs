//! Structures, and where their members lie in memory.

use rustc_hash::FxHashMap;

use super::Checker;
use super::attributes::CONNECTING;
use super::type_specifiers::check_size;
use crate::errors::{Fault, fault};
use crate::ir::{self, Span};
use crate::wgsl::Result;
use crate::wgsl::syntax::tree;
use crate::wgsl::types::{Facts, Field, Holds, Struct, Ty};

/// In a uniform buffer, arrays and structures are aligned to this many bytes.
const UNIFORM_ALIGNMENT: u64 = 16;

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn structure(&mut self, span: Span, fields: &'a [tree::Field]) -> Result<Ty> {
        let name = self.name(span);
        if fields.is_empty() {
            return fault!(span, "{name} needs at least one member");
        }
        let (mut members, mut positions) = (Vec::new(), FxHashMap::default());
        let mut facts = Facts {
            alignment: 1,
            ..Facts::default()
        };
        for (field, position) in fields.iter().zip(0..) {
            let member = self.name(field.name);
            let outcome = match positions.insert(member.text.to_owned(), position) {
                Some(_) => fault!(field.name, "{name} already has a member {member}"),
                None => self.add_member(field, position as usize + 1 == fields.len(), &mut facts),
            };
            members.extend(self.errors.keep(outcome));
        }
        if members.len() < fields.len() {
            return Err(Fault::CONSEQUENCE);
        }
        facts.size = facts.stride();
        check_size(facts, span)?;
        let ir_members = members.iter().map(|(_, member)| ir::Member {
            name: self.name(member.name).text.into(),
            ty: member.ty.ir(),
        });
        let ir = ir::Struct {
            name: name.text.into(),
            span,
            members: ir_members.collect(),
        };
        let layout = members
            .iter()
            .map(|(offset, member)| (*offset, member.ty.layout()));
        let structure = Struct {
            ir: ir.into(),
            positions,
            layout: ir::Layout::Struct(layout.collect()),
            uniform_misfit: self.uniform_misfit_among(&members),
            facts,
            members: members.into_iter().map(|(_, member)| member).collect(),
        };
        Ok(Ty::Struct(structure.into()))
    }

    /// Places a member behind those that `whole` covers, and gives it with its offset.
    fn add_member(
        &mut self,
        field: &'a tree::Field,
        is_last: bool,
        whole: &mut Facts,
    ) -> Result<(u32, Field)> {
        let attributes = self.attributes(
            &field.attributes,
            &[CONNECTING, &["align", "size"]],
            "a member",
        )?;
        let (name, ty) = (self.name(field.name), self.type_of(&field.ty)?);
        let own = ty.facts();
        let is_unsized = own.holds.contains(Holds::RUNTIME_ARRAY);
        if own.holds.intersects(Holds::OPAQUE | Holds::OVERRIDE_ARRAY)
            || is_unsized && matches!(ty, Ty::Struct(_))
        {
            return fault!(field.ty.name, "a structure cannot hold `{ty}`");
        }
        if is_unsized && !is_last {
            return fault!(
                name.span,
                "only the last member can be an array without a length"
            );
        }
        let alignment = self
            .number(attributes, "align", u32::MAX)?
            .map_or(own.alignment, u64::from);
        if !alignment.is_power_of_two() || alignment < own.alignment {
            return fault!(
                name.span,
                "the `@align` of {name} must be a power of two, and at least {}",
                own.alignment
            );
        }
        let size = match self.number(attributes, "size", u32::MAX)?.map(u64::from) {
            Some(_) if is_unsized => {
                return fault!(name.span, "an array without a length cannot have a `@size`");
            }
            Some(size) if size < own.size => {
                return fault!(
                    name.span,
                    "the `@size` of {name} must be at least {}",
                    own.size
                );
            }
            size => size.unwrap_or(own.size),
        };
        let offset = whole.size.next_multiple_of(alignment);
        *whole = Facts {
            size: offset + size,
            alignment: whole.alignment.max(alignment),
            depth: whole.depth.max(own.depth + 1),
            members: whole.members.saturating_add(own.members + 1),
            holds: whole.holds | own.holds,
        };
        let connection = self.connection(attributes)?;
        Ok((
            offset as u32,
            Field {
                name: name.span,
                ty,
                connection,
            },
        ))
    }

    fn uniform_misfit_among(&self, members: &[(u32, Field)]) -> Option<String> {
        let mut free_from = 0;
        members.iter().find_map(|(offset, member)| {
            let (name, offset) = (self.name(member.name), u64::from(*offset));
            let is_aggregate = matches!(member.ty, Ty::Struct(_) | Ty::Array(..));
            if offset < free_from || is_aggregate && offset % UNIFORM_ALIGNMENT != 0 {
                return Some(format!(
                    "{name} is at offset {offset}, and needs `@align({UNIFORM_ALIGNMENT})`"
                ));
            }
            if is_aggregate {
                free_from = offset + member.ty.facts().size.next_multiple_of(UNIFORM_ALIGNMENT);
            }
            uniform_misfit(&member.ty)
        })
    }
}

/// Why a type breaks the stricter rules for the layout of uniform buffers, if it does.
pub fn uniform_misfit(ty: &Ty) -> Option<String> {
    match ty {
        Ty::Struct(ty) => ty.uniform_misfit.clone(),
        Ty::Array(element, _) => match element.facts().stride() {
            stride if stride % UNIFORM_ALIGNMENT == 0 => uniform_misfit(element),
            stride => Some(format!(
                "the elements of `{ty}` are {stride} bytes apart, not a multiple of {UNIFORM_ALIGNMENT}"
            )),
        },
        _ => None,
    }
}
