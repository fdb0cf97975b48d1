//! What all four kinds of block share: their names, their members and their instances.

use glsl_lang::ast;

use super::qualifiers::{Qualifiers, STORAGE};
use super::references::{Class, Reference};
use super::scope::{Symbol, check_unreserved};
use super::type_specifiers::{Field, struct_of};
use super::{Checker, Name, Result};
use crate::glsl::{fault, types};
use crate::ir::Type;

/// A block as it is written.
pub struct BlockDeclaration<'a> {
    pub class: Class,
    pub name: Name<'a>,
    pub qualifiers: Qualifiers<'a>,
    pub fields: Vec<Field<'a>>,
    pub instance: Option<Name<'a>>,
    /// The instance's arrays, around an element that stands for the block.
    pub shape: Type,
}

impl BlockDeclaration<'_> {
    /// The type of its instance.
    pub fn ty(&self) -> Result<Type> {
        let members = self
            .fields
            .iter()
            .map(|field| (field.name.text, field.ty.clone()));
        Ok(types::arrayed_like(
            &self.shape,
            struct_of(self.name, members)?,
        ))
    }
}

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn block(&mut self, written: &'a ast::Block) -> Result {
        self.declare_block(written).inspect_err(|_| {
            let members = written.fields.iter().flat_map(|line| &line.identifiers);
            for declarator in written
                .identifier
                .iter()
                .chain(members.filter(|_| written.identifier.is_none()))
            {
                self.declare_faulty(self.name(&declarator.content.ident));
            }
        })
    }

    fn declare_block(&mut self, written: &'a ast::Block) -> Result {
        let mut block = self.block_declaration(written)?;
        let name = block.name;
        if !self.resources.block_names.insert((block.class, name.text)) {
            return fault!(name.span, "there is already a block {name} of this kind");
        }
        if name.text == "gl_PerVertex" {
            return self.redeclare_per_vertex(block);
        }
        block
            .fields
            .iter()
            .try_for_each(|field| check_unreserved(field.name))?;
        if self.take_buffer_reference(&mut block.qualifiers)? {
            return self.define_referent(block);
        }
        self.declare(name, Symbol::Block)?;
        let reference = match block.class {
            Class::Input | Class::Output => self.varying_block(&mut block),
            _ => self.memory_block(&mut block),
        }?;
        block.instance.map_or(Ok(()), check_unreserved)?;
        self.declare_instance(&block, reference)
    }

    fn block_declaration(&mut self, written: &'a ast::Block) -> Result<BlockDeclaration<'a>> {
        let name = self.name(&written.name);
        let mut qualifiers = self.qualifiers(Some(&written.qualifier))?;
        self.take_precision(&mut qualifiers, &Type::I32, name.span)?;
        let storage = qualifiers.take_one(STORAGE).map_or("", |word| word.text);
        let class = match storage {
            "in" => Class::Input,
            "out" => Class::Output,
            "uniform" => Class::Uniform,
            "buffer" => Class::Buffer,
            _ => {
                return fault!(
                    name.span,
                    "a block must be `in`, `out`, `uniform` or `buffer`"
                );
            }
        };
        let mut fields = self.fields(name, &written.fields)?;
        for field in &mut fields {
            field.qualifiers.take(storage);
            if types::is_opaque(&field.ty) {
                return fault!(
                    field.name.span,
                    "a block cannot hold a `{}`",
                    types::Spelled(&field.ty)
                );
            }
        }
        let instance = written.identifier.as_ref();
        let shape = self.arrayed(
            Type::BOOL,
            instance.and_then(|instance| instance.array_spec.as_ref()),
        )?;
        let instance = instance.map(|instance| self.name(&instance.content.ident));
        Ok(BlockDeclaration {
            class,
            name,
            qualifiers,
            fields,
            instance,
            shape,
        })
    }

    /// Declares the block's instance or, if it has none, each of its members.
    pub(super) fn declare_instance(
        &mut self,
        block: &BlockDeclaration<'a>,
        reference: Reference<'a>,
    ) -> Result {
        if let Some(instance) = block.instance {
            return self
                .scopes
                .insert(instance, Symbol::Variable(Box::new(reference)));
        }
        for (field, index) in block.fields.iter().zip(0..) {
            let mut member = Box::new(reference.clone());
            member.select_member(index);
            self.scopes.insert(field.name, Symbol::Variable(member))?;
        }
        Ok(())
    }
}
