//! Variables, constants and overrides at module scope.

use super::attributes::Attributes;
use super::operands::{Phase, Reference, Value};
use super::structures::uniform_misfit;
use super::{Checker, Declared, Evaluation};
use crate::errors::fault;
use crate::ir::{self, Access, Binding, Space};
use crate::scopes::Name;
use crate::wgsl::Result;
use crate::wgsl::syntax::tree::{Attribute, Expression, Keyword, Variable};
use crate::wgsl::types::{AddressSpace, Holds, Leaf, Length, Ty};
use crate::{Diagnostic, external};

/// The type of an external texture's [`external::parameters`].
pub fn external_parameters() -> Ty {
    Ty::Array(Ty::Numbers(Leaf::F32, 4).into(), Length::Fixed(4))
}

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn global(
        &mut self,
        variable: &'a Variable,
        attributes: &'a [Attribute],
    ) -> Result<Declared> {
        match variable.keyword {
            Keyword::Var => self.global_variable(variable, attributes),
            Keyword::Override => self.pipeline_constant(variable, attributes),
            Keyword::Const | Keyword::Let => {
                let value = self.constant(variable)?;
                let constant = self.builder.constant_of(value.id).cloned();
                Ok(Declared::Constant(value.ty, Phase::Const, constant))
            }
        }
    }

    /// The value of a `const`, in a function too.
    pub(super) fn constant(&mut self, variable: &'a Variable) -> Result<Value> {
        let ty = self.written_type(variable)?;
        let initializer = variable
            .initializer
            .as_ref()
            .expect("the parser demands one");
        let value = self.early(initializer, Phase::Const, &"the value of a `const`")?;
        match ty {
            Some(ty) => self.convert(value, &ty),
            None => Ok(value),
        }
    }

    pub(super) fn written_type(&mut self, variable: &'a Variable) -> Result<Option<Ty>> {
        variable.ty.as_ref().map(|ty| self.type_of(ty)).transpose()
    }

    /// The concrete type of a `var` or an `override`, and its initializer, which `evaluate` checks.
    pub(super) fn type_and_initializer(
        &mut self,
        variable: &'a Variable,
        evaluate: impl FnOnce(&mut Self, &'a Expression) -> Result<Value>,
    ) -> Result<(Ty, Option<Value>)> {
        let ty = self.written_type(variable)?;
        let value = match (
            variable.initializer.as_ref().map(|it| evaluate(self, it)),
            ty,
        ) {
            (Some(value), Some(ty)) => self.convert(value?, &ty)?,
            (Some(value), None) => self.concrete(value?)?,
            (None, Some(ty)) => return Ok((ty, None)),
            (None, None) => {
                return fault!(
                    variable.name,
                    "{} needs a type or an initializer",
                    self.name(variable.name)
                );
            }
        };
        Ok((value.ty.clone(), Some(value)))
    }

    fn early_initializer(&mut self, initializer: &'a Expression) -> Result<Value> {
        self.early(
            initializer,
            Phase::Override,
            &"an initializer at module scope",
        )
    }

    fn pipeline_constant(
        &mut self,
        variable: &'a Variable,
        attributes: &'a [Attribute],
    ) -> Result<Declared> {
        let name = self.name(variable.name);
        let attributes = self.attributes(attributes, &[&["id"]], "an override")?;
        let id = self.number(attributes, "id", u16::MAX.into())?;
        if let Some(id) = id.filter(|&id| !self.override_ids.insert(id)) {
            return fault!(name.span, "another override has `@id({id})`");
        }
        // A default that the pipeline replaces is not evaluated, and the survey has checked it.
        let is_replaced = self.specializer.sets(id, name.text);
        let (ty, default) =
            self.type_and_initializer(variable, |this, default| match is_replaced {
                true => this.evaluating(Evaluation::Skipped, |this| this.value(default)),
                false => this.early_initializer(default),
            })?;
        let Ty::Numbers(leaf, 1) = ty else {
            return fault!(name.span, "an override must be a scalar, not `{ty}`");
        };
        let bits = self.specializer.declare(id, Some(name.text), leaf.scalar());
        let value = match (
            bits.map_err(|message| Diagnostic::new(name.span, message))?,
            default,
        ) {
            _ if self.survey.is_none() => return Ok(Declared::Constant(ty, Phase::Override, None)),
            (Some(bits), _) => {
                let id = self.builder.bits(ty.ir(), bits);
                self.finite(Value::new(id, ty, Phase::Override, name.span))?
            }
            (None, Some(default)) => default,
            (None, None) => {
                return fault!(
                    name.span,
                    "the override {name} has no default, so the pipeline must give it a value"
                );
            }
        };
        let constant = self.builder.constant_of(value.id).cloned();
        Ok(Declared::Constant(value.ty, Phase::Override, constant))
    }

    fn global_variable(
        &mut self,
        variable: &'a Variable,
        attributes: &'a [Attribute],
    ) -> Result<Declared> {
        let name = self.name(variable.name);
        let (space, access) = match &variable.template[..] {
            [] => (AddressSpace::Handle, Access::READ),
            [space, access @ ..] if access.len() < 2 => {
                self.address_space(space, access.first())?
            }
            _ => {
                return fault!(
                    name.span,
                    "`var` takes an address space and an access mode, no more"
                );
            }
        };
        let of_memory: &[_] = if space == AddressSpace::Storage {
            &["coherent", "volatile"]
        } else {
            &[]
        };
        let attributes = self.attributes(
            attributes,
            &[&["group", "binding"], of_memory],
            "this variable",
        )?;
        let (ty, initializer) = self.type_and_initializer(variable, Self::early_initializer)?;
        let (one, count) = match &ty {
            Ty::BindingArray(element, count) => (&**element, Some(*count)),
            _ => (&ty, None),
        };
        self.spend(one.facts().members.into())?;
        self.check_storable(name, one, space)?;
        let binding = self.binding(name, attributes, space, count)?;
        let ir_space = match (space, binding, one) {
            (AddressSpace::Uniform, Some(binding), _) => Space::Uniform(binding, one.layout()),
            (AddressSpace::Storage, Some(binding), _) => {
                Space::Storage(binding, one.layout(), access)
            }
            (_, Some(binding), Ty::Texture(texture)) => Space::Handle {
                binding,
                access: texture.access,
                format: texture.format,
            },
            (_, Some(binding), _) => Space::Handle {
                binding,
                access,
                format: None,
            },
            (AddressSpace::Workgroup, ..) => Space::Shared,
            (AddressSpace::Immediate, ..) => Space::PushConstant(one.layout()),
            _ => Space::Private,
        };
        let id = self.add_global(name, ty.ir(), ir_space);
        self.globals[id.index()].coherent = of_memory.iter().any(|it| attributes.get(it).is_some());
        if let (Ty::Texture(texture), Some(binding)) = (&ty, binding)
            && texture.external
        {
            self.add_external_parts(name, &ty, binding);
        }
        if let Some(value) = initializer {
            if space != AddressSpace::Private {
                return fault!(
                    value.span,
                    "only a `private` variable can have an initializer here"
                );
            }
            let constant = self.builder.constant_of(value.id).cloned();
            self.initializers
                .extend(constant.map(|constant| (id, constant, name.span)));
        }
        let whole = Reference::new(ir::Variable::Global(id), ty, space, name.span);
        Ok(Declared::Variable(Reference { access, ..whole }))
    }

    /// Fails unless an address space can hold this type at module scope.
    fn check_storable(&self, name: Name<'_>, ty: &Ty, space: AddressSpace) -> Result {
        let barred = match space {
            AddressSpace::Handle if matches!(ty, Ty::Texture(_) | Ty::Sampler { .. }) => {
                return Ok(());
            }
            AddressSpace::Handle => {
                return fault!(
                    name.span,
                    "{name} needs an address space, such as `var<private>`"
                );
            }
            AddressSpace::Function => {
                return fault!(
                    name.span,
                    "`function` memory is only for variables in functions"
                );
            }
            AddressSpace::Private => Holds::NO_VALUE,
            AddressSpace::Workgroup => Holds::OPAQUE | Holds::RUNTIME_ARRAY,
            AddressSpace::Uniform => Holds::NO_VALUE | Holds::BOOL,
            AddressSpace::Immediate => Holds::NO_VALUE | Holds::BOOL | Holds::ARRAY,
            AddressSpace::Storage => Holds::OPAQUE | Holds::OVERRIDE_ARRAY | Holds::BOOL,
        };
        if let Some(what) = (ty.facts().holds & barred).describe() {
            return fault!(
                name.span,
                "`{}` memory cannot hold {what}, so it cannot hold `{ty}`",
                space.name()
            );
        }
        let is_strict = space == AddressSpace::Uniform
            && !self.tree.directives.has("uniform_buffer_standard_layout");
        match uniform_misfit(ty).filter(|_| is_strict) {
            Some(misfit) => {
                let error = Diagnostic::new(
                    name.span,
                    format!("{name} cannot be a uniform buffer: {misfit}"),
                );
                Err(error
                    .note("`requires uniform_buffer_standard_layout;` allows it")
                    .into())
            }
            None => Ok(()),
        }
    }

    /// Where a variable is bound, if it is a resource.
    fn binding(
        &mut self,
        name: Name<'_>,
        attributes: Attributes<'a>,
        space: AddressSpace,
        count: Option<u32>,
    ) -> Result<Option<Binding>> {
        let group = self.number(attributes, "group", u32::MAX)?;
        let binding = self.number(attributes, "binding", u32::MAX)?;
        let is_resource = matches!(
            space,
            AddressSpace::Uniform | AddressSpace::Storage | AddressSpace::Handle
        );
        match (is_resource, group, binding, count) {
            (true, Some(group), Some(binding), count) => Ok(Some(Binding {
                group,
                binding,
                count,
            })),
            (true, ..) => fault!(name.span, "{name} needs `@group` and `@binding`"),
            (false, None, None, None) => Ok(None),
            (false, ..) => fault!(name.span, "`{}` memory has no bindings", space.name()),
        }
    }

    /// Adds an external texture's chroma plane and its parameters, as the next two globals.
    fn add_external_parts(&mut self, name: Name<'_>, ty: &Ty, luma: Binding) {
        let at = |offset: u32| Binding {
            binding: luma.binding.saturating_add(offset),
            ..luma
        };
        let plane = Space::Handle {
            binding: at(external::CHROMA_BINDING),
            access: Access::READ,
            format: None,
        };
        self.add_global(name, ty.ir(), plane);
        let parameters = external_parameters();
        let block = Space::Uniform(at(external::PARAMETERS_BINDING), parameters.layout());
        self.add_global(name, parameters.ir(), block);
    }
}
