//! The shader's own functions: their declarations, their bodies, and the entry point.

use std::rc::Rc;

use glsl_lang::ast::{self, FunctionParameterDeclarationData, TypeSpecifierNonArrayData};
use rustc_hash::FxHashMap;

use super::conversions::Direction;
use super::references::{Class, Origin, Reference, Root};
use super::scope::{Symbol, check_unreserved};
use super::{Checker, Name, Result};
use crate::Diagnostic;
use crate::builder::Builder;
use crate::glsl::limits::{MAX_OVERLOADS, MAX_PARAMETERS};
use crate::glsl::types::{self, Spelled};
use crate::glsl::{Fault, builtins, fault};
use crate::ir::{
    Access, Function, FunctionId, GlobalId, ImageClass, Place, Span, StatementKind, Step, Type,
    ValueId, Variable,
};

/// A function's signature.
pub struct Prototype<'a> {
    pub id: FunctionId,
    pub name: Name<'a>,
    pub parameters: Vec<DeclaredParameter<'a>>,
    pub result: Option<Type>,
}

pub struct DeclaredParameter<'a> {
    /// Its text is empty if it has none.
    pub name: Name<'a>,
    pub ty: Type,
    pub direction: Direction,
    /// What the function may do with a storage image.
    pub access: Access,
    constant: bool,
}

impl DeclaredParameter<'_> {
    /// The IR cannot pass an array of handles. The function is compiled once for each array that
    /// it is given, and only an index into that travels.
    pub fn is_handle_array(&self) -> bool {
        matches!(self.ty, Type::Array(..)) && types::is_opaque(&self.ty)
    }
}

impl Prototype<'_> {
    /// What the IR function returns: the result, then the `out` and `inout` parameters.
    pub fn results(&self) -> Vec<Type> {
        let outputs = self
            .parameters
            .iter()
            .filter(|parameter| parameter.direction != Direction::In);
        self.result
            .iter()
            .chain(outputs.map(|parameter| &parameter.ty))
            .cloned()
            .collect()
    }
}

/// All the functions so far.
#[derive(Default)]
pub struct Functions<'a> {
    /// The IR, by id. One that has no body yet is empty.
    pub finished: Vec<Function>,
    pub by_name: FxHashMap<&'a str, Vec<Rc<Prototype<'a>>>>,
    definitions: FxHashMap<FunctionId, (Rc<Prototype<'a>>, &'a ast::FunctionDefinition)>,
    /// The calls that each function makes. `None` makes those in global initializers.
    calls: FxHashMap<Option<FunctionId>, Vec<Call<'a>>>,
    /// The copies of functions for particular arrays of handles.
    copies: FxHashMap<(FunctionId, Vec<GlobalId>), FunctionId>,
}

struct Call<'a> {
    callee: Rc<Prototype<'a>>,
    /// The id of the callee's copy for `arrays`, or else its own.
    target: FunctionId,
    arrays: Vec<GlobalId>,
    span: Span,
}

/// The function whose body is being checked.
pub struct Body<'a> {
    id: FunctionId,
    pub prototype: Rc<Prototype<'a>>,
    /// The variables of the `out` and `inout` parameters.
    outputs: Vec<(Place, Type)>,
    pub has_return: bool,
}

impl Functions<'_> {
    fn reserve(&mut self) -> FunctionId {
        self.finished.push(Function::default());
        FunctionId(self.finished.len() as u32 - 1)
    }
}

fn is_void(specifier: &ast::TypeSpecifier) -> bool {
    matches!(specifier.ty.content, TypeSpecifierNonArrayData::Void)
        && specifier.array_specifier.is_none()
}

impl<'a> Checker<'a, '_, '_> {
    /// Declares a function, or checks it against its earlier declaration.
    pub(super) fn declare_function(
        &mut self,
        written: &'a ast::FunctionPrototype,
    ) -> Result<Rc<Prototype<'a>>> {
        let name = self.name(&written.name);
        let (result, parameters) = self
            .signature(written, name)
            .inspect_err(|_| self.declare_faulty(name))?;
        if !matches!(self.scopes.innermost(name.text), Some(Symbol::Faulty)) {
            self.declare(name, Symbol::Function)?;
        }
        if name.text == "main" && (result.is_some() || !parameters.is_empty()) {
            return fault!(name.span, "the entry point must be `void main()`");
        }
        if self.directives.es && builtins::exists(name.text) {
            return fault!(
                name.span,
                "GLSL ES does not allow the built-in function {name} to be overloaded"
            );
        }
        let overloads = self
            .functions
            .by_name
            .get(name.text)
            .map_or(&[][..], Vec::as_slice);
        let types_match = |old: &&Rc<Prototype<'_>>| {
            old.parameters
                .iter()
                .map(|p| &p.ty)
                .eq(parameters.iter().map(|p| &p.ty))
        };
        if let Some(old) = overloads.iter().find(types_match) {
            let same = |(a, b): (&DeclaredParameter<'_>, &DeclaredParameter<'_>)| {
                (a.direction, a.constant) == (b.direction, b.constant)
            };
            let difference = match () {
                _ if old.result != result => "another result type",
                _ if !old.parameters.iter().zip(&parameters).all(same) => {
                    "other qualifiers on its parameters"
                }
                _ => {
                    return Ok(Rc::new(Prototype {
                        id: old.id,
                        name,
                        parameters,
                        result,
                    }));
                }
            };
            let error = Diagnostic::new(
                name.span,
                format!("{name} is already declared with {difference}"),
            );
            return Err(error.label(old.name.span, "first declared here").into());
        }
        if overloads.len() == MAX_OVERLOADS {
            return fault!(name.span, "{name} has more than {MAX_OVERLOADS} overloads");
        }
        let prototype = Rc::new(Prototype {
            id: self.functions.reserve(),
            name,
            parameters,
            result,
        });
        self.functions
            .by_name
            .entry(name.text)
            .or_default()
            .push(prototype.clone());
        Ok(prototype)
    }

    fn signature(
        &mut self,
        written: &'a ast::FunctionPrototype,
        name: Name<'a>,
    ) -> Result<(Option<Type>, Vec<DeclaredParameter<'a>>)> {
        let mut qualifiers = self.qualifiers(written.ty.qualifier.as_ref())?;
        let specifier = &written.ty.content.ty;
        let result = (!is_void(specifier))
            .then(|| self.type_specifier(specifier))
            .transpose()?;
        match &result {
            Some(ty) => self.take_precision(&mut qualifiers, ty, name.span)?,
            None => _ = qualifiers.take("precise"),
        }
        qualifiers.finish("a function's result")?;
        match &result {
            Some(ty) if types::is_opaque(ty) => {
                return fault!(name.span, "a function cannot return `{}`", Spelled(ty));
            }
            Some(ty) if !types::is_sized(ty) => {
                return fault!(name.span, "the array that {name} returns needs a length");
            }
            _ => {}
        }
        let parameters = match &written.parameters[..] {
            [only] if matches!(&only.content, FunctionParameterDeclarationData::Unnamed(None, ty) if is_void(ty)) => {
                &[]
            }
            all if all.len() > MAX_PARAMETERS => {
                return fault!(
                    name.span,
                    "{name} has more than {MAX_PARAMETERS} parameters"
                );
            }
            all => all,
        };
        Ok((
            result,
            parameters
                .iter()
                .map(|parameter| self.parameter(parameter))
                .collect::<Result<_>>()?,
        ))
    }

    fn parameter(
        &mut self,
        written: &'a ast::FunctionParameterDeclaration,
    ) -> Result<DeclaredParameter<'a>> {
        let span = self.span(written);
        let (qualifiers, specifier, declarator) = match &written.content {
            FunctionParameterDeclarationData::Named(qualifiers, named) => {
                (qualifiers, &named.ty, Some(&named.ident))
            }
            FunctionParameterDeclarationData::Unnamed(qualifiers, ty) => (qualifiers, ty, None),
        };

        let name = declarator.map_or(Name { text: "", span }, |declarator| {
            self.name(&declarator.content.ident)
        });
        check_unreserved(name)?;
        let mut qualifiers = self.qualifiers(qualifiers.as_ref())?;
        let ty = self.type_specifier(specifier)?;
        let ty = self.arrayed(
            ty,
            declarator.and_then(|declarator| declarator.array_spec.as_ref()),
        )?;
        self.take_precision(&mut qualifiers, &ty, span)?;
        let direction = match qualifiers
            .take_one(&["in", "out", "inout"])
            .map(|word| word.text)
        {
            Some("out") => Direction::Out,
            Some("inout") => Direction::InOut,
            _ => Direction::In,
        };
        let constant = direction == Direction::In && qualifiers.take("const");
        let (element, access) = (types::innermost(&ty), qualifiers.take_access());
        let access = match element {
            Type::Image(image) if image.class == ImageClass::Storage => access,
            _ => Access::READ_WRITE,
        };
        self.errors
            .keep(qualifiers.finish(if direction == Direction::In {
                "a parameter"
            } else {
                "an `out` or `inout` parameter"
            }));
        match element {
            _ if !types::is_sized(&ty) => fault!(span, "an array parameter needs a length"),
            _ if types::is_opaque(element) && direction != Direction::In => {
                fault!(
                    span,
                    "`{}` cannot be an `out` or `inout` parameter",
                    Spelled(&ty)
                )
            }
            Type::Struct(_) if types::is_opaque(element) => fault!(
                span,
                "Vulkan has no structures that hold textures or samplers"
            ),
            _ => Ok(DeclaredParameter {
                name,
                ty,
                direction,
                access,
                constant,
            }),
        }
    }

    pub(super) fn define_function(&mut self, definition: &'a ast::FunctionDefinition) -> Result {
        let prototype = self.declare_function(&definition.prototype)?;
        let (id, name) = (prototype.id, prototype.name);
        if let Some((first, _)) = self
            .functions
            .definitions
            .insert(id, (prototype.clone(), definition))
        {
            let error = Diagnostic::new(name.span, format!("{name} already has a body"));
            return Err(error.label(first.name.span, "first defined here").into());
        }
        self.function_body(id, prototype, definition, &[])
    }

    /// Checks a body and writes it as the function `id`. `arrays` are what its arrays of handles
    /// stand for; without them the function is only checked, and nothing calls it.
    fn function_body(
        &mut self,
        id: FunctionId,
        prototype: Rc<Prototype<'a>>,
        definition: &'a ast::FunctionDefinition,
        arrays: &[GlobalId],
    ) -> Result {
        let name = prototype.name;
        let outer = std::mem::replace(
            &mut self.builder,
            Builder::new(name.text, prototype.results()),
        );
        self.scopes.open();
        let (mut outputs, mut arrays) = (Vec::new(), arrays.iter());
        for parameter in &prototype.parameters {
            let array = parameter
                .is_handle_array()
                .then(|| arrays.next().copied().unwrap_or(GlobalId(u32::MAX)));
            let reference = self.receive(parameter, array);
            if parameter.direction != Direction::In {
                outputs.extend(
                    reference
                        .place(name.span)
                        .ok()
                        .map(|place| (place, parameter.ty.clone())),
                );
            }
            if !parameter.name.text.is_empty() {
                let outcome = self.declare(parameter.name, Symbol::Variable(Box::new(reference)));
                self.errors.keep(outcome);
            }
        }
        let result = prototype.result.clone();
        self.body = Some(Body {
            id,
            prototype,
            outputs,
            has_return: false,
        });
        self.statements(&definition.statement.statement_list);
        let whole = self.span(&definition.statement);
        let end = Span {
            start: whole.end.saturating_sub(1),
            ..whole
        };
        let missing = result.clone().map(|ty| self.builder.zero(ty));
        let may_run_off = !self.builder.has_jumped();
        if may_run_off
            && self
                .body
                .as_ref()
                .is_some_and(|body| !body.outputs.is_empty())
        {
            self.leave(missing, end);
        }
        self.scopes.close();
        self.finished_values += self.builder.value_count();
        self.functions.finished[id.index()] = Function {
            missing_result: missing.filter(|_| may_run_off),
            ..std::mem::replace(&mut self.builder, outer).finish()
        };
        match (self.body.take(), result) {
            (Some(body), Some(ty)) if !body.has_return => fault!(
                name.span,
                "{name} must return `{}`, but has no `return`",
                Spelled(&ty)
            ),
            _ => Ok(()),
        }
    }

    /// Sets up a parameter at the start of its function.
    fn receive(
        &mut self,
        parameter: &DeclaredParameter<'a>,
        array: Option<GlobalId>,
    ) -> Reference<'a> {
        let DeclaredParameter {
            name,
            ref ty,
            direction,
            access,
            constant,
        } = *parameter;
        let builder = self.at(name.span);
        let mut path = Vec::new();
        let root = if let Some(array) = array {
            path.push(Step::Dynamic(builder.parameter(Type::U32)));
            Root::Variable(Variable::Global(array))
        } else if types::is_opaque(ty) {
            Root::Handle(builder.parameter(ty.clone()))
        } else {
            let local = builder.local(name.text, ty.clone());
            if direction == Direction::Out {
                builder.statement(StatementKind::Declare(local));
            } else {
                let value = builder.parameter(ty.clone());
                builder.store(Variable::Local(local).into(), value);
            }
            Root::Variable(Variable::Local(local))
        };
        let class = if constant {
            Class::Constant
        } else {
            Class::Ordinary
        };
        Reference {
            path,
            access,
            ..Reference::new(root, ty.clone(), Origin::new(class, name))
        }
    }

    pub(super) fn return_statement(
        &mut self,
        written: Option<&'a ast::Expr>,
        span: Span,
    ) -> Result {
        let body = self.body.as_mut().ok_or(Fault::CONSEQUENCE)?;
        body.has_return = true;
        let prototype = body.prototype.clone();
        let value = match (written, &prototype.result) {
            (None, None) => None,
            (Some(_), None) => {
                return fault!(
                    span,
                    "{} is `void`, and cannot return a value",
                    prototype.name
                );
            }
            (None, Some(ty)) => {
                return fault!(span, "{} must return `{}`", prototype.name, Spelled(ty));
            }
            (Some(written), Some(ty)) => {
                let value = self.value(written)?;
                Some(self.coerce(value, ty, self.span(written))?)
            }
        };
        self.leave(value, span);
        Ok(())
    }

    /// Returns the result, and copies the parameters out.
    fn leave(&mut self, result: Option<ValueId>, span: Span) {
        let outputs = self
            .body
            .iter()
            .flat_map(|body| body.outputs.iter().cloned());
        // The copy is not a read that the user wrote: an `out` parameter may be left unwritten.
        (self.builder.span, self.builder.synthetic) = (span, true);
        let values = result
            .into_iter()
            .chain(outputs.map(|(place, ty)| self.builder.load(place, ty)))
            .collect();
        self.builder.synthetic = false;
        self.builder.statement(StatementKind::Return(values));
    }

    /// Notes a call that passes these arrays of handles, and gives the function to call.
    pub(super) fn call_target(
        &mut self,
        callee: &Rc<Prototype<'a>>,
        arrays: Vec<GlobalId>,
        span: Span,
    ) -> FunctionId {
        let functions = &mut self.functions;
        let mut target = callee.id;
        if !arrays.is_empty() {
            let key = (callee.id, arrays.clone());
            target = functions
                .copies
                .get(&key)
                .copied()
                .unwrap_or_else(|| functions.reserve());
            functions.copies.insert(key, target);
        }
        let calls = functions
            .calls
            .entry(self.body.as_ref().map(|body| body.id))
            .or_default();
        calls.push(Call {
            callee: callee.clone(),
            target,
            arrays,
            span,
        });
        target
    }

    /// Checks that all that `main` reaches has a body, writes the copies that it needs, and gives
    /// the entry point.
    pub(super) fn finish_functions(&mut self) -> Result<FunctionId> {
        let main = self
            .functions
            .by_name
            .get("main")
            .and_then(|overloads| overloads.first())
            .cloned();
        let Some(main) = main.filter(|main| self.functions.definitions.contains_key(&main.id))
        else {
            return match self.scopes.get("main") {
                Some(_) if !self.errors.is_empty() => Err(Fault::CONSEQUENCE),
                _ => Err(Diagnostic::general("the shader has no `void main()`").into()),
            };
        };
        let mut callers = vec![None, Some(main.id)];
        while let Some(caller) = callers.pop().filter(|_| self.errors.is_empty()) {
            for Call {
                callee,
                target,
                arrays,
                span,
            } in self.functions.calls.remove(&caller).unwrap_or_default()
            {
                let Some((prototype, definition)) =
                    self.functions.definitions.get(&callee.id).cloned()
                else {
                    return fault!(span, "{} is declared, but has no body", callee.name);
                };
                if self.functions.finished[target.index()].name.is_empty() {
                    self.function_body(target, prototype, definition, &arrays)?;
                }
                callers.push(Some(target));
            }
        }
        let mut start = std::mem::take(&mut self.builder).finish();
        if start.body.is_empty() {
            return Ok(main.id);
        }
        let kind = StatementKind::Call {
            function: main.id,
            arguments: Vec::new(),
            results: Vec::new(),
        };
        start.body.push(crate::ir::Statement {
            kind,
            span: main.name.span,
        });
        let id = self.functions.reserve();
        self.functions.finished[id.index()] = start;
        Ok(id)
    }
}
