//! Declarations, and among them those of constants and of local, private and shared variables.

use glsl_lang::ast::{self, DeclarationData, InitializerData, TypeSpecifierNonArrayData};

use super::buffer_references::is_reference;
use super::expressions::Operand;
use super::qualifiers::{INTERPOLATION, Qualifiers, STORAGE};
use super::references::{Class, Origin, Reference, Root};
use super::scope::Symbol;
use super::{Checker, Name, Result};
use crate::Diagnostic;
use crate::glsl::directives::Extensions;
use crate::glsl::types::{self, Spelled};
use crate::glsl::{Fault, fault};
use crate::ir::{
    Barrier, Constant, Scalar, Space, Span, Stage, StatementKind, Type, ValueId, Variable,
};

/// One name in a declaration, with its brackets and its initializer.
type Declarator<'a> = (
    Name<'a>,
    Option<&'a ast::ArraySpecifier>,
    Option<&'a ast::Initializer>,
);

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn declaration(&mut self, declaration: &'a ast::Declaration) -> Result {
        let span = self.span(declaration);
        match &declaration.content {
            DeclarationData::InitDeclaratorList(list) => self.declarator_list(list),
            DeclarationData::Precision(_, ty) => self.default_precision(ty),
            DeclarationData::FunctionPrototype(prototype)
                if self.body.is_none() || !self.directives.es =>
            {
                self.declare_function(prototype).map(drop)
            }
            DeclarationData::Block(block) if self.body.is_none() => self.block(block),
            DeclarationData::TypeOnly(qualifiers) if self.body.is_none() => {
                self.defaults(qualifiers)
            }
            _ => fault!(span, "this can only be declared outside functions"),
        }
    }

    fn declarator_list(&mut self, list: &'a ast::InitDeclaratorList) -> Result {
        let head = &list.head.content;
        let first = head.name.iter().map(|name| {
            (
                self.name(name),
                head.array_specifier.as_ref(),
                head.initializer.as_ref(),
            )
        });
        let rest = list.tail.iter().map(|next| {
            (
                self.name(&next.ident.content.ident),
                next.ident.array_spec.as_ref(),
                next.initializer.as_ref(),
            )
        });
        let declarators: Vec<Declarator<'a>> = first.chain(rest).collect();
        let (mut qualifiers, specifier) = (
            self.qualifiers(head.ty.qualifier.as_ref()),
            &head.ty.content.ty,
        );
        if let (None, Ok(taken), TypeSpecifierNonArrayData::TypeName(name)) =
            (&head.name, &mut qualifiers, &specifier.ty.content)
            && self.take_buffer_reference(taken)?
        {
            let (text, span) = (&name.content.0, self.span(name));
            return self.announce_referent(qualifiers?, Name { text, span });
        }
        if head.name.is_none()
            && let Some(variable) = self.variable_in_place_of_type(specifier)
        {
            return self.requalify(qualifiers?, variable, &declarators);
        }
        if declarators.is_empty() && specifier.array_specifier.is_some() {
            return fault!(self.span(specifier), "this array needs a name");
        }
        let common =
            qualifiers.and_then(|qualifiers| Ok((qualifiers, self.type_specifier(specifier)?)));
        let common = self.errors.keep(common);
        for (name, brackets, initializer) in declarators {
            let outcome =
                common
                    .clone()
                    .ok_or(Fault::CONSEQUENCE)
                    .and_then(|(mut qualifiers, base)| {
                        if is_input_attachment(specifier) {
                            self.take_attachment_index(&mut qualifiers, name)?;
                        }
                        let ty = self.arrayed(base, brackets)?;
                        self.declare_variable(name, ty, qualifiers, initializer)
                    });
            if self.errors.keep(outcome).is_none() {
                self.declare_faulty(name);
            }
        }
        Ok(())
    }

    /// The `x` of `precise x;`, which parses as a type.
    fn variable_in_place_of_type(&self, specifier: &'a ast::TypeSpecifier) -> Option<Name<'a>> {
        let TypeSpecifierNonArrayData::TypeName(name) = &specifier.ty.content else {
            return None;
        };
        let name = Name {
            text: &name.content.0,
            span: self.span(name),
        };
        let is_type = matches!(self.scopes.get(name.text), Some(Symbol::Struct(_)))
            || types::is_keyword(name.text, self.directives);
        (!is_type && specifier.array_specifier.is_none()).then_some(name)
    }

    /// `invariant a, b;` or `precise a, b;`
    fn requalify(
        &mut self,
        mut qualifiers: Qualifiers<'a>,
        first: Name<'a>,
        rest: &[Declarator<'a>],
    ) -> Result {
        qualifiers.take("precise");
        let invariant = self.body.is_none() && qualifiers.take("invariant");
        qualifiers.finish(if self.body.is_some() {
            "a declared variable, inside a function"
        } else {
            "a variable that is already declared"
        })?;
        for &(name, brackets, initializer) in std::iter::once(&(first, None, None)).chain(rest) {
            if brackets.is_some() || initializer.is_some() {
                return fault!(name.span, "{name} needs a type to be declared");
            }
            let used_before = self.is_used(name);
            match self.variable(name)? {
                Operand::Reference(variable) if invariant => {
                    self.make_invariant(&variable, used_before, name)?
                }
                _ if invariant => {
                    return fault!(name.span, "only an output can be `invariant`");
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn declare_variable(
        &mut self,
        name: Name<'a>,
        ty: Type,
        mut qualifiers: Qualifiers<'a>,
        initializer: Option<&'a ast::Initializer>,
    ) -> Result {
        self.take_precision(&mut qualifiers, &ty, name.span)?;
        if is_reference(types::innermost(&ty)) {
            qualifiers.take("restrict");
        }
        let storage = self
            .body
            .is_none()
            .then(|| qualifiers.take_one(STORAGE))
            .flatten();
        let class = match storage {
            Some(word) => storage_class(word.text, name.span)?,
            None if qualifiers.take("const") => Class::Constant,
            None => Class::Ordinary,
        };

        if let (Some(storage), Some(initializer)) = (storage, initializer)
            && !(class == Class::Shared && is_null(initializer))
        {
            return fault!(
                self.span(initializer),
                "a variable that is {storage} cannot have an initializer"
            );
        }
        if class != Class::Uniform && types::is_opaque(&ty) {
            return fault!(
                name.span,
                "`{}` can only be a `uniform` or a parameter",
                Spelled(&ty)
            );
        }
        if name.text.starts_with("gl_") && self.body.is_none() {
            return self.redeclare_built_in(name, &ty, class, qualifiers);
        }
        if self.lacks_length(name, &ty, class) {
            let Some(initializer) = initializer else {
                return self.give_length(name, &ty);
            };
            let value = self.variable_initializer(&ty, initializer)?;
            self.give_length(name, &self.builder.ty(value).clone())?;
            let target = self
                .variable(name)
                .and_then(|target| self.writable(target, name.span))?;
            return self.write(&target, value, name.span);
        }
        match class {
            Class::Input | Class::Output => self.declare_varying(name, ty, class, qualifiers),
            Class::Uniform => self.declare_handle(name, ty, qualifiers),
            Class::Constant => self.declare_constant(name, &ty, qualifiers, initializer),
            Class::Shared if self.stage != Stage::Compute => {
                fault!(name.span, "only a compute shader has `shared` variables")
            }
            _ => {
                let coherent = class == Class::Shared && qualifiers.take_coherent();
                if class != Class::Shared && self.body.is_none() {
                    // glslang ignores it here, and shaders that share text between stages rely on that.
                    qualifiers.take_one(INTERPOLATION);
                }
                qualifiers.finish(if self.body.is_some() {
                    "a local variable"
                } else {
                    "this variable"
                })?;
                let value =
                    initializer.map(|initializer| self.variable_initializer(&ty, initializer));
                let value = value.and_then(|value| self.errors.keep(value));
                if initializer.is_some() && value.is_none() && !types::is_sized(&ty) {
                    return Err(Fault::CONSEQUENCE);
                }
                self.add_variable(name, ty, class, coherent, value)
            }
        }
    }

    fn variable_initializer(
        &mut self,
        ty: &Type,
        initializer: &'a ast::Initializer,
    ) -> Result<ValueId> {
        let (value, constant) = self.maybe_constant(|this| this.initializer(ty, initializer))?;
        if constant.is_none() && self.body.is_none() && self.directives.es {
            let what = "in GLSL ES, a global initializer that is not constant";
            self.directives.require(
                Extensions::NON_CONSTANT_GLOBALS,
                what,
                self.span(initializer),
            )?;
        }
        Ok(value)
    }

    fn add_variable(
        &mut self,
        name: Name<'a>,
        ty: Type,
        class: Class,
        coherent: bool,
        value: Option<ValueId>,
    ) -> Result {
        let ty = value.map_or(ty, |value| self.builder.ty(value).clone());
        if self.directives.es && !types::is_sized(&ty) {
            return fault!(name.span, "the array {name} needs a length");
        }
        let origin = Origin::new(class, name);
        let stored = self.with_implied_length(&ty, origin)?;
        let variable = match (&self.body, class) {
            (Some(_), _) => Variable::Local(self.builder.local(name.text, stored)),
            (None, Class::Shared) => {
                let global = self.add_global(name, stored, Space::Shared);
                self.globals[global.index()].coherent = coherent;
                Variable::Global(global)
            }
            (None, _) => Variable::Global(self.add_global(name, stored, Space::Private)),
        };
        match (value, variable) {
            (Some(value), _) => {
                let builder = self.at(name.span);
                builder.store(variable.into(), value);
                if class == Class::Shared {
                    // Every invocation stores the zeros, and none may go on before all have.
                    builder.statement(StatementKind::Barrier(Barrier::WORKGROUP));
                }
            }
            (None, Variable::Local(local)) => {
                self.at(name.span).statement(StatementKind::Declare(local))
            }
            (None, Variable::Global(_)) => {}
        }
        self.declare(
            name,
            Symbol::Variable(Box::new(Reference::new(
                Root::Variable(variable),
                ty,
                origin,
            ))),
        )
    }

    /// Whether this scope has declared the same array before, without a length.
    pub(super) fn lacks_length(&mut self, name: Name<'a>, ty: &Type, class: Class) -> bool {
        matches!(self.scopes.innermost(name.text), Some(Symbol::Variable(old))
            if old.origin.class == class
                && old.origin.member == old.origin.variable.text
                && !types::is_sized(&old.ty)
                && types::fills(&old.ty, ty))
    }

    /// Carries out `float a[4];` after `float a[];`.
    pub(super) fn give_length(&mut self, name: Name<'a>, ty: &Type) -> Result {
        let (Some(Symbol::Variable(old)), Some(length)) =
            (self.scopes.innermost(name.text), ty.part_count())
        else {
            return Ok(());
        };
        old.ty = ty.clone();
        if old.per_vertex {
            self.interface
                .claim_vertices(old.origin.class, length..=length, name.span);
        } else if self.lengths.insert(old.origin, length) > Some(length) {
            return fault!(
                name.span,
                "{name} is already indexed past the length {length}"
            );
        }
        Ok(())
    }

    fn declare_constant(
        &mut self,
        name: Name<'a>,
        ty: &Type,
        mut qualifiers: Qualifiers<'a>,
        initializer: Option<&'a ast::Initializer>,
    ) -> Result {
        let id = if self.body.is_none() {
            qualifiers.take_value_at("constant_id")?
        } else {
            None
        };
        qualifiers.finish("this constant")?;
        let Some(initializer) = initializer else {
            return fault!(name.span, "the constant {name} needs an initializer");
        };
        let before = self.uses.specialized;
        let (value, constant) = self.maybe_constant(|this| this.initializer(ty, initializer))?;
        let ty = self.builder.ty(value).clone();
        let mut constant = match constant {
            Some(constant) => constant,
            None if self.body.is_some() && !self.directives.es => {
                return self.add_variable(name, ty, Class::Constant, false, Some(value));
            }
            None => {
                return fault!(
                    self.span(initializer),
                    "the constant {name} must be initialized with a constant expression"
                );
            }
        };
        if let Some((id, span)) = id {
            let Type::Scalar(scalar) = ty else {
                return fault!(span, "only a scalar can be a specialization constant");
            };
            if !self.constant_ids.insert(id) {
                return fault!(span, "the `constant_id` {id} is already in use");
            }
            constant = self
                .specialize(id, Some(name.text), scalar, span)?
                .map_or(constant, Constant::Scalar);
        }
        let specialized = id.is_some() || self.uses.specialized != before;
        self.declare(
            name,
            Symbol::Constant {
                ty,
                value: constant,
                specialized,
            },
        )
    }

    /// Declares a specialization constant, and gives the bits that the user set for it.
    pub(super) fn specialize(
        &mut self,
        id: u32,
        name: Option<&str>,
        scalar: Scalar,
        span: Span,
    ) -> Result<Option<u64>> {
        self.specializer
            .declare(Some(id), name, scalar)
            .map_err(|message| Diagnostic::new(span, message).into())
    }
}

/// Whether it is `{}`, the one initializer that a `shared` variable may have.
fn is_null(initializer: &ast::Initializer) -> bool {
    matches!(&initializer.content, InitializerData::List(list) if list.is_empty())
}

fn is_input_attachment(specifier: &ast::TypeSpecifier) -> bool {
    match &specifier.ty.content {
        TypeSpecifierNonArrayData::TypeName(name) => name.content.0.contains("subpassInput"),
        _ => false,
    }
}

/// The class that a storage qualifier gives the global variable at `span`.
fn storage_class(qualifier: &str, span: Span) -> Result<Class> {
    match qualifier {
        "in" => Ok(Class::Input),
        "out" => Ok(Class::Output),
        "uniform" => Ok(Class::Uniform),
        "shared" => Ok(Class::Shared),
        "buffer" => fault!(span, "a `buffer` variable must be a member of a block"),
        _ => fault!(span, "`inout` can only be used on a parameter"),
    }
}
