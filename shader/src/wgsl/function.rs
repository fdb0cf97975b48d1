//! One function in translation, and how pointers and handles are passed between functions.

use std::ops::Range;

use naga::{Expression, Handle, TypeInner, valid::FunctionInfo};

use super::{globals::Translator, span};
use crate::{
    Diagnostic,
    builder::Builder,
    ir::{self, GlobalId, Op, Place, Scalar, Space, Step, Type, ValueId, Variable},
};

pub(super) type Expr = Handle<Expression>;
pub(super) type Outcome<T = ()> = Result<T, Diagnostic>;

/// What an expression stands for.
#[derive(Clone)]
pub(super) enum Meaning {
    Value(ValueId),
    Reference(Reference),
}

/// A pointer, or an image or sampler handle: the place that it names, and the type of that.
///
/// One that is passed to a function always starts at a global, since a local variable whose
/// address is passed becomes a private global; without recursion, that is the same thing.
#[derive(Clone)]
pub(super) struct Reference {
    pub(super) place: Place,
    pub(super) ty: Type,
}

impl Reference {
    pub(super) fn part(mut self, step: Step) -> Self {
        self.ty = self.ty.part(if let Step::Constant(index) = step {
            index
        } else {
            0
        });
        self.place.path.push(step);
        self
    }
}

/// A function, and what its pointer and handle parameters refer to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Instance {
    /// `None` for the entry point.
    function: Option<Handle<naga::Function>>,
    /// For each such parameter, its global and the steps into that. A step that is `None` is known
    /// only at run time, and is passed as a `u32`.
    targets: Vec<(GlobalId, Vec<Option<u32>>)>,
}

impl Instance {
    pub(super) const ENTRY: Self = Self {
        function: None,
        targets: Vec::new(),
    };
}

/// The part of a loop that is translated but not yet emitted, whose values WGSL still lets the
/// rest of the loop see, and our IR does not.
pub(super) struct ClosedScope {
    pub(super) values: Range<ValueId>,
    /// Its values that were used later, and the variables that must carry them there.
    pub(super) carried: Vec<(ValueId, Place)>,
}

pub(super) struct Body<'t, 'a> {
    pub(super) shared: &'t mut Translator<'a>,
    pub(super) function: &'a naga::Function,
    info: &'a FunctionInfo,
    pub(super) builder: Builder,
    pub(super) arguments: Vec<Meaning>,
    pub(super) locals: Vec<Reference>,
    pub(super) meanings: Vec<Option<Meaning>>,
    pub(super) closed: Vec<ClosedScope>,
    /// How many blocks are open.
    pub(super) depth: u32,
    /// Where the entry point's result goes: one output, or one for each member.
    pub(super) outputs: Option<Vec<Reference>>,
}

impl<'t, 'a> Body<'t, 'a> {
    pub(super) fn translate(
        shared: &'t mut Translator<'a>,
        instance: &Instance,
    ) -> Outcome<ir::Function> {
        let (module, info) = (shared.module, shared.info);
        let (function, info) = match instance.function {
            Some(handle) => (&module.functions[handle], &info[handle]),
            None => (
                &module.entry_points[shared.entry].function,
                info.get_entry_point(shared.entry),
            ),
        };
        let results = instance.function.and(function.result.as_ref());
        let results = results.map(|result| shared.types[result.ty].clone());
        let mut body = Self {
            shared,
            function,
            info,
            builder: Builder::new(
                function.name.clone().unwrap_or_default(),
                results.into_iter().collect(),
            ),
            arguments: Vec::new(),
            locals: Vec::new(),
            meanings: vec![None; function.expressions.len()],
            closed: Vec::new(),
            depth: 0,
            outputs: None,
        };
        match instance.function {
            Some(_) => body.receive_arguments(instance),
            None => body.enter()?,
        }
        body.declare_locals(instance)?;
        body.statements(function.body.span_iter())?;
        Ok(body.builder.finish())
    }

    pub(super) fn naga_type(&self, expr: Expr) -> &'a TypeInner {
        self.info[expr].ty.inner_with(&self.shared.module.types)
    }

    /// The type of an expression that gives a structure.
    pub(super) fn struct_type(&self, expr: Expr) -> Type {
        self.shared.types[self.info[expr]
            .ty
            .handle()
            .expect("a structure is a declared type")]
        .clone()
    }

    pub(super) fn global(&self, id: GlobalId) -> Reference {
        Reference {
            place: Variable::Global(id).into(),
            ty: self.shared.globals[id.index()].ty.clone(),
        }
    }

    fn receive_arguments(&mut self, instance: &Instance) {
        let mut targets = instance.targets.iter();
        for argument in &self.function.arguments {
            let by_reference = matches!(
                self.shared.module.types[argument.ty].inner,
                TypeInner::Pointer { .. }
                    | TypeInner::Image { .. }
                    | TypeInner::Sampler { .. }
                    | TypeInner::BindingArray { .. }
            );
            let meaning = match by_reference.then(|| targets.next()).flatten() {
                Some((global, steps)) => {
                    Meaning::Reference(steps.iter().fold(self.global(*global), |whole, step| {
                        whole.part(step.map_or_else(
                            || Step::Dynamic(self.builder.parameter(Type::U32)),
                            Step::Constant,
                        ))
                    }))
                }
                None => Meaning::Value(
                    self.builder
                        .parameter(self.shared.types[argument.ty].clone()),
                ),
            };
            self.arguments.push(meaning);
        }
    }

    pub(super) fn call(
        &mut self,
        callee: Handle<naga::Function>,
        arguments: &[Expr],
    ) -> Outcome<Option<ValueId>> {
        let (mut targets, mut values) = (Vec::new(), Vec::new());
        for &argument in arguments {
            match self.meaning(argument)? {
                Meaning::Value(value) => values.push(value),
                Meaning::Reference(reference) => {
                    let steps = reference.place.path.iter().map(|step| match *step {
                        Step::Constant(index) => Some(index),
                        Step::Dynamic(index) => {
                            values.push(self.builder.convert(index, Scalar::U32));
                            None
                        }
                    });
                    targets.push((root(&reference), steps.collect()));
                }
            }
        }
        let instance = Instance {
            function: Some(callee),
            targets,
        };
        let function = self.shared.function_id(instance, self.builder.span)?;
        let result = self.shared.module.functions[callee].result.as_ref();
        let result = result.map(|result| self.shared.types[result.ty].clone());
        Ok(self.builder.call(function, values, result.as_slice()).pop())
    }

    fn declare_locals(&mut self, instance: &Instance) -> Outcome {
        let passed = passed_locals(self.function);
        for (handle, local) in self.function.local_variables.iter() {
            self.builder.span = span(self.function.local_variables.get_span(handle));
            let (name, ty) = (
                local.name.as_deref().unwrap_or_default(),
                self.shared.types[local.ty].clone(),
            );
            let key = (instance.function, handle);
            let variable = if !passed[handle.index()] {
                Variable::Local(self.builder.local(name, ty.clone()))
            } else if let Some(&global) = self.shared.hoisted.get(&key) {
                Variable::Global(global)
            } else {
                let global =
                    self.shared
                        .add_global(name, ty.clone(), Space::Private, self.builder.span);
                self.shared.hoisted.insert(key, global);
                Variable::Global(global)
            };
            let initial = match local.init {
                Some(init) => self.value(init)?,
                None => self.builder.zero(ty.clone()),
            };
            self.builder.store(variable.into(), initial);
            self.locals.push(Reference {
                place: variable.into(),
                ty,
            });
        }
        Ok(())
    }

    /// What an expression stands for, made usable at this point.
    pub(super) fn meaning(&mut self, expr: Expr) -> Outcome<Meaning> {
        let meaning = match self.meanings[expr.index()].clone() {
            Some(known) => known,
            None => self.evaluate(expr)?,
        };
        Ok(match meaning {
            Meaning::Value(value) => Meaning::Value(self.carry(value)),
            Meaning::Reference(mut reference) => {
                for step in &mut reference.place.path {
                    if let Step::Dynamic(index) = step {
                        *index = self.carry(*index);
                    }
                }
                Meaning::Reference(reference)
            }
        })
    }

    /// A value of a closed scope, by way of a variable; any other as it is.
    fn carry(&mut self, value: ValueId) -> ValueId {
        let scope = self
            .closed
            .iter_mut()
            .find(|scope| scope.values.contains(&value));
        let Some(scope) = scope.filter(|_| self.builder.constant_of(value).is_none()) else {
            return value;
        };
        let ty = self.builder.ty(value).clone();
        let place = self.builder.temporary(ty.clone());
        scope.carried.push((value, place.clone()));
        self.builder.load(place, ty)
    }

    /// The value of an expression, which for an image or sampler is its handle.
    pub(super) fn value(&mut self, expr: Expr) -> Outcome<ValueId> {
        Ok(match self.meaning(expr)? {
            Meaning::Value(value) => value,
            Meaning::Reference(reference) => self.handle(reference),
        })
    }

    pub(super) fn values(
        &mut self,
        exprs: impl IntoIterator<Item = Expr>,
    ) -> Outcome<Vec<ValueId>> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    /// The value of an expression that may be absent, with this component type.
    pub(super) fn value_as(
        &mut self,
        expr: Option<Expr>,
        scalar: Scalar,
    ) -> Outcome<Option<ValueId>> {
        let value = expr.map(|expr| self.value(expr)).transpose()?;
        Ok(value.map(|value| self.builder.convert(value, scalar)))
    }

    pub(super) fn reference(&mut self, expr: Expr) -> Outcome<Reference> {
        match self.meaning(expr)? {
            Meaning::Reference(reference) => Ok(reference),
            Meaning::Value(_) => unreachable!("naga has checked that this is a pointer or handle"),
        }
    }

    pub(super) fn handle(&mut self, reference: Reference) -> ValueId {
        let index = reference.place.path.first().map(|step| match *step {
            Step::Constant(index) => self.builder.uint(index),
            Step::Dynamic(index) => index,
        });
        self.builder
            .emit(Op::Resource(root(&reference), index), reference.ty)
    }
}

/// The global of a handle, or of a pointer that is passed to a function.
pub(super) fn root(reference: &Reference) -> GlobalId {
    match reference.place.root {
        Variable::Global(global) => global,
        Variable::Local(_) => unreachable!("a local whose address is passed has been hoisted"),
    }
}

/// For each local variable, whether a pointer into it is an argument of a call.
fn passed_locals(function: &naga::Function) -> Vec<bool> {
    let mut passed = vec![false; function.local_variables.len()];
    let mut statements: Vec<_> = function.body.iter().collect();
    while let Some(statement) = statements.pop() {
        use naga::Statement::{Block, Call, If, Loop, Switch};
        match statement {
            Block(block) => statements.extend(block),
            If {
                accept: first,
                reject: second,
                ..
            }
            | Loop {
                body: first,
                continuing: second,
                ..
            } => {
                statements.extend(first.iter().chain(second));
            }
            Switch { cases, .. } => statements.extend(cases.iter().flat_map(|case| &case.body)),
            Call { arguments, .. } => {
                for mut pointer in arguments.iter().copied() {
                    while let Expression::Access { base, .. }
                    | Expression::AccessIndex { base, .. } = function.expressions[pointer]
                    {
                        pointer = base;
                    }
                    if let Expression::LocalVariable(local) = function.expressions[pointer] {
                        passed[local.index()] = true;
                    }
                }
            }
            _ => {}
        }
    }
    passed
}
