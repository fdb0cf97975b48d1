//! Functions and their calls.
//!
//! The IR has no pointers, so a function is translated once for each set of variables that its
//! callers point it at, and reaches those directly. A local variable whose address is passed becomes
//! a private global; without recursion, that is the same thing.

use rustc_hash::FxHashMap;

use super::attributes::CONNECTING;
use super::expressions::Returned;
use super::operands::{Operand, Reference, Value};
use super::statements::{Behaviour, Enclosing};
use super::{Checker, Declared, EntryPoint, Symbol};
use crate::Diagnostic;
use crate::builder::Builder;
use crate::errors::{Fault, fault};
use crate::ir::{
    self, FunctionId, GlobalId, Modes, Scalar, Space, Span, Stage, Step, Type, Variable,
};
use crate::scopes::Name;
use crate::wgsl::Result;
use crate::wgsl::limits::MAX_INSTANCES;
use crate::wgsl::syntax::tree::{self, Attribute, DeclarationKind};
use crate::wgsl::types::{AddressSpace, Field, Holds, Ty};

/// What a function's header says.
pub struct Signature {
    pub parameters: Vec<Field>,
    pub result: Option<Field>,
    must_use: bool,
    /// The stage and the settings of an entry point.
    pub entry: Option<(Stage, Modes)>,
}

/// The function being checked.
#[derive(Default)]
pub struct Body {
    /// `None` outside any function.
    pub declaration: Option<usize>,
    pub result: Option<Ty>,
    /// Whether its header has an error, so that what it must return is not known.
    pub has_faulty_header: bool,
    /// Where an entry point's result goes: to one output, or to one for each member.
    pub outputs: Option<Vec<(ir::Place, Type)>>,
    pub enclosing: Enclosing,
}

/// A function, and what its pointer and handle parameters refer to.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Instance {
    declaration: usize,
    /// For each such parameter, its global and the steps into that. A step that is `None` is known
    /// only at run time, and is passed as a `u32`.
    targets: Vec<(GlobalId, Vec<Option<u32>>)>,
}

/// The functions that are translated, or will be.
#[derive(Default)]
pub struct Instances {
    /// By [`FunctionId`].
    list: Vec<Instance>,
    ids: FxHashMap<Instance, FunctionId>,
    /// The globals that stand for local variables, by the names of those.
    hoisted: FxHashMap<Span, GlobalId>,
}

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn signature(
        &mut self,
        function: &'a tree::Function,
        attributes: &'a [Attribute],
    ) -> Result<Declared> {
        let (allowed, what): (&[_], _) = match function.stage {
            None => (&["must_use"], "a function that is no entry point"),
            Some(Stage::Vertex) => (&["vertex", "must_use"], "a vertex shader"),
            Some(Stage::Fragment) => (
                &["fragment", "must_use", "early_depth_test"],
                "a fragment shader",
            ),
            Some(_) => (&["compute", "workgroup_size"], "a compute shader"),
        };
        let attributes = self.attributes(attributes, &[allowed], what)?;
        let must_use = attributes.get("must_use");
        if let (Some(attribute), None) = (must_use, &function.result) {
            return fault!(
                attribute.name,
                "`@must_use` needs a function that returns a value"
            );
        }
        let mut fields = Vec::new();
        for field in function.parameters.iter().chain(&function.result) {
            let outcome = self.field(field, field.name == function.name, function.stage.is_some());
            fields.push(self.errors.keep(outcome));
        }
        let mut parameters: Vec<_> = fields
            .into_iter()
            .collect::<Option<_>>()
            .ok_or(Fault::CONSEQUENCE)?;
        let mut signature = Signature {
            result: function.result.as_ref().and_then(|_| parameters.pop()),
            parameters,
            must_use: must_use.is_some(),
            entry: None,
        };
        if let Some(stage) = function.stage {
            let outcome = self.check_interface(stage, self.name(function.name), &signature);
            self.errors.keep(outcome);
            let modes = self.modes(stage, function.name, attributes);
            signature.entry = Some((stage, self.errors.keep(modes).unwrap_or_default()));
        }
        Ok(Declared::Function(signature.into()))
    }

    fn field(
        &mut self,
        field: &'a tree::Field,
        is_result: bool,
        in_entry_point: bool,
    ) -> Result<Field> {
        let attributes = match in_entry_point {
            true => self.attributes(&field.attributes, &[CONNECTING], "an input or an output")?,
            false => {
                self.attributes(&field.attributes, &[], "a function that is no entry point")?
            }
        };
        let ty = self.type_of(&field.ty)?;
        let is_passable = !is_result && !in_entry_point && ty.facts().holds == Holds::OPAQUE;
        if !ty.is_constructible() && !is_passable {
            let verb = if is_result { "return" } else { "take" };
            let error =
                Diagnostic::new(field.ty.name, format!("this function cannot {verb} `{ty}`"));
            let is_in_memory =
                !is_result && !in_entry_point && !ty.facts().holds.contains(Holds::OPAQUE);
            return Err(match is_in_memory {
                true => error.note("pass a pointer to it instead"),
                false => error,
            }
            .into());
        }
        Ok(Field {
            name: field.name,
            ty,
            connection: self.connection(attributes)?,
        })
    }

    /// Checks the body of the declaration at this position, if it is a function.
    pub(super) fn survey_body(&mut self, declaration: usize) {
        if let DeclarationKind::Function(function) = &self.tree.declarations[declaration].kind {
            let (name, targets) = (function.name, Vec::new());
            let entry = function.stage.map(|stage| EntryPoint {
                name,
                stage,
                declaration,
            });
            self.found.entry_points.extend(entry);
            let instance = Instance {
                declaration,
                targets,
            };
            if self.function(&instance).is_none() {
                self.body_under_faulty_header(declaration, function);
            }
        }
    }

    /// Finds the errors in a body that do not depend on its parameters or its result.
    fn body_under_faulty_header(&mut self, declaration: usize, function: &'a tree::Function) {
        self.builder = Builder::default();
        self.body = Body {
            declaration: Some(declaration),
            has_faulty_header: true,
            ..Body::default()
        };
        self.scopes.open();
        for parameter in &function.parameters {
            let outcome = self
                .scopes
                .insert(self.name(parameter.name), Symbol::Faulty);
            self.errors.keep(outcome);
        }
        self.statements(&function.body);
        self.scopes.close();
        self.work += std::mem::take(&mut self.builder).value_count();
    }

    /// An entry point and all that it calls, and its settings.
    pub(super) fn translate_functions(&mut self, declaration: usize) -> (Vec<ir::Function>, Modes) {
        let targets = Vec::new();
        self.instances.list.push(Instance {
            declaration,
            targets,
        });
        let mut functions = Vec::new();
        while let Some(instance) = self.instances.list.get(functions.len()).cloned() {
            let outcome = self.spend(1);
            if self.errors.keep(outcome).is_none() {
                break;
            }
            let mut function = self.function(&instance).unwrap_or_default();
            ir::spill::spill_escaping_values(&mut function);
            functions.push(function);
        }
        let modes = match self.declared.get(&declaration) {
            Some(Declared::Function(signature)) => signature.entry.clone(),
            _ => None,
        };
        (functions, modes.map(|(_, modes)| modes).unwrap_or_default())
    }

    /// `None` if the function's header has an error.
    fn function(&mut self, instance: &Instance) -> Option<ir::Function> {
        let (DeclarationKind::Function(function), Declared::Function(signature)) = (
            &self.tree.declarations[instance.declaration].kind,
            self.declared.get(&instance.declaration)?.clone(),
        ) else {
            return None;
        };
        let name = self.name(function.name);
        let result = signature.result.as_ref().map(|result| result.ty.clone());
        let results = result
            .iter()
            .filter(|_| signature.entry.is_none())
            .map(Ty::ir);
        self.builder = Builder::new(name.text, results.collect());
        self.body = Body {
            declaration: Some(instance.declaration),
            result,
            ..Body::default()
        };
        let arguments = match &signature.entry {
            Some((stage, modes)) => self.enter(*stage, modes, &signature),
            None => self.receive(&signature, instance),
        };
        self.scopes.open();
        for (parameter, argument) in signature.parameters.iter().zip(arguments) {
            let outcome = self
                .scopes
                .insert(self.name(parameter.name), Symbol::Local(argument));
            self.errors.keep(outcome);
        }
        let behaviour = self.statements(&function.body);
        self.scopes.close();
        if behaviour.contains(Behaviour::NEXT) && signature.result.is_some() {
            self.errors.keep::<()>(fault!(
                name.span,
                "{name} can reach its end without a `return`"
            ));
        }
        self.work += self.builder.value_count();
        Some(std::mem::take(&mut self.builder).finish())
    }

    /// What each parameter stands for. The survey has no targets, and any will do for it.
    fn receive(&mut self, signature: &Signature, instance: &Instance) -> Vec<Operand> {
        let mut targets = instance.targets.iter();
        let receive = |Field { name, ty, .. }: &Field| {
            if ty.is_constructible() {
                let id = self.at(*name).parameter(ty.ir());
                return Operand::Value(Value::runtime(id, ty.clone(), *name));
            }
            let (global, steps) = targets
                .next()
                .map_or((GlobalId(0), &[][..]), |it| (it.0, &it.1[..]));
            let mut whole = Reference::new(
                Variable::Global(global),
                ty.clone(),
                AddressSpace::Handle,
                *name,
            );
            for step in steps {
                let passed = || Step::Dynamic(self.at(*name).parameter(Type::U32));
                whole
                    .place
                    .path
                    .push(step.map_or_else(passed, Step::Constant));
            }
            match *ty {
                Ty::Pointer(ref target, space, access) => Operand::Pointer(Reference {
                    ty: Ty::clone(target),
                    space,
                    access,
                    ..whole
                }),
                _ => Operand::Reference(whole),
            }
        };
        signature.parameters.iter().map(receive).collect()
    }

    pub(super) fn call_function(
        &mut self,
        name: Name<'a>,
        declaration: usize,
        signature: &Signature,
        arguments: Vec<Operand>,
        span: Span,
    ) -> Result<Returned> {
        if signature.entry.is_some() {
            return fault!(
                name.span,
                "{name} is an entry point, so it cannot be called"
            );
        }
        let wanted = signature.parameters.len();
        if arguments.len() != wanted {
            return fault!(
                span,
                "{name} takes {wanted} arguments, not {}",
                arguments.len()
            );
        }
        let (mut targets, mut values) = (Vec::new(), Vec::new());
        for (argument, parameter) in arguments.into_iter().zip(&signature.parameters) {
            let target = match self.operand_as(argument, &parameter.ty)? {
                Operand::Value(value) => {
                    values.push(value.id);
                    continue;
                }
                Operand::Reference(target) | Operand::Pointer(target) => target,
            };
            let Some(global) = target.place.global() else {
                self.found.passed.insert(target.variable);
                continue;
            };
            let steps = target.place.path.iter().map(|step| match *step {
                Step::Constant(index) => Some(index),
                Step::Dynamic(index) => {
                    values.push(self.at(span).convert(index, Scalar::U32));
                    None
                }
            });
            targets.push((global, steps.collect()));
        }
        let function = self.function_id(
            Instance {
                declaration,
                targets,
            },
            span,
        )?;
        let result = signature.result.as_ref().map(|result| &result.ty);
        let id = self
            .at(span)
            .call(function, values, result.map(Ty::ir).as_slice())
            .pop();
        Ok(
            match id
                .zip(result)
                .map(|(id, ty)| Value::runtime(id, ty.clone(), span))
            {
                Some(value) if signature.must_use => Returned::MustUse(value),
                Some(value) => Returned::Optional(value),
                None => Returned::Nothing,
            },
        )
    }

    fn function_id(&mut self, instance: Instance, span: Span) -> Result<FunctionId> {
        let Instances { list, ids, .. } = &mut self.instances;
        let next = FunctionId(list.len() as u32);
        if self.survey.is_none() {
            return Ok(next);
        }
        if let Some(&known) = ids.get(&instance) {
            return Ok(known);
        }
        if list.len() == MAX_INSTANCES {
            let message =
                format!("the shader needs more than the limit of {MAX_INSTANCES} functions");
            let note = "a function counts once for each set of variables that it is pointed at";
            return Err(Diagnostic::new(span, message).note(note).into());
        }
        list.push(instance.clone());
        ids.insert(instance, next);
        Ok(next)
    }

    /// What holds a variable of the function.
    pub(super) fn local(&mut self, name: Name<'_>, ty: Type) -> Variable {
        if !self
            .survey
            .is_some_and(|survey| survey.passed.contains(&name.span))
        {
            return Variable::Local(self.builder.local(name.text, ty));
        }
        let known = self.instances.hoisted.get(&name.span).copied();
        let global = known.unwrap_or_else(|| self.add_global(name, ty, Space::Private));
        self.instances.hoisted.insert(name.span, global);
        Variable::Global(global)
    }
}
