//! The copies into and out of calls.
//!
//! No function calls itself, so a local can as well be a private global. The callee then gets an
//! instance that names that global, and needs no parameter for it.

use rustc_hash::FxHashSet;

use super::accesses::{Accesses, Effects, Storage, is_fixed, redirect, retain};
use super::is_large;
use crate::ir::edit::for_each_block;
use crate::ir::{
    Constant, Function, FunctionId, Global, GlobalId, LocalId, Module, Op, Place, Space, Statement,
    StatementKind, Value, ValueId, Variable,
};

/// The most functions that are added to a module.
const MAX_INSTANCES: usize = 256;

/// A function, and the place that it has instead of one of its parameters.
#[derive(Clone, PartialEq)]
struct Binding {
    callee: FunctionId,
    parameter: usize,
    place: Place,
    /// For an `inout` parameter, its position among the results and the local that holds it.
    output: Option<(usize, Variable)>,
}

/// A call that needs no copy of an argument.
struct Sharing {
    at: usize,
    binding: Binding,
    /// The store of the result that goes with the argument.
    copy_out: Option<usize>,
}

#[derive(Default)]
pub(super) struct Instances {
    made: Vec<(Binding, FunctionId)>,
    /// Those that no finished function calls yet.
    uncalled: FxHashSet<FunctionId>,
}

impl Instances {
    /// Frees each call in a function from one copied argument, or prepares a local for that. Gives
    /// whether it changed anything.
    pub fn share_arguments(
        &mut self,
        module: &mut Module,
        id: FunctionId,
        effects: &mut Vec<Effects>,
    ) -> bool {
        let accesses = Accesses::of(module, module.function(id), effects);
        let sharings: Vec<_> = (0..accesses.sites.len())
            .filter_map(|at| accesses.sharing(at, effects))
            .take(MAX_INSTANCES.saturating_sub(self.made.len()))
            .collect();
        let mut locals: Vec<_> = (sharings.iter())
            .filter_map(|sharing| match sharing.binding.place.root {
                Variable::Local(local) => Some(local),
                Variable::Global(_) => None,
            })
            .collect();
        if !locals.is_empty() {
            locals.sort_unstable();
            locals.dedup();
            locals.into_iter().for_each(|it| promote(module, id, it));
            return true;
        }

        let instance = |it: &Sharing| self.instance(module, &it.binding, effects);
        let instances: Vec<_> = sharings.iter().map(instance).collect();
        let copies_out: FxHashSet<_> = sharings.iter().filter_map(|it| it.copy_out).collect();
        retain(&mut module.functions[id.index()], |_, at, kind| {
            if let Ok(index) = sharings.binary_search_by_key(&at, |sharing| sharing.at)
                && let StatementKind::Call {
                    function,
                    arguments,
                    results,
                } = kind
            {
                let binding = &sharings[index].binding;
                *function = instances[index];
                arguments.remove(binding.parameter);
                binding.output.map(|(result, _)| results.remove(result));
            }
            !copies_out.contains(&at)
        });
        !sharings.is_empty()
    }

    /// The instances that a function calls, unless they were given before.
    pub fn first_called_by(&mut self, caller: &Function) -> Vec<FunctionId> {
        let callees = caller.statements().filter_map(|it| match it.kind {
            StatementKind::Call { function, .. } => self.uncalled.take(&function),
            _ => None,
        });
        callees.collect()
    }

    fn instance(
        &mut self,
        module: &mut Module,
        binding: &Binding,
        effects: &mut Vec<Effects>,
    ) -> FunctionId {
        if let Some((_, id)) = self.made.iter().find(|(made, _)| made == binding) {
            return *id;
        }
        let mut own_effects = effects[binding.callee.index()].clone();
        let storage = Storage::of(module, binding.place.root);
        *own_effects.0.entry(storage).or_default() |= binding.output.is_some();
        effects.push(own_effects);

        let id = FunctionId(module.functions.len() as u32);
        let function = module.function(binding.callee).clone();
        module.functions.push(bind(function, binding));
        self.made.push((binding.clone(), id));
        self.uncalled.insert(id);
        id
    }
}

impl Accesses<'_> {
    /// How the statement, if it is a call, can do without the copy of one argument.
    fn sharing(&self, at: usize, effects: &[Effects]) -> Option<Sharing> {
        let StatementKind::Call {
            function: callee,
            arguments,
            results,
        } = self.sites[at].kind
        else {
            return None;
        };
        let share = |(parameter, &argument): (usize, &ValueId)| {
            is_large(&self.function.value(argument).ty).then_some(())?;
            let (place, _) = self.source(argument, at)?;
            let storage = Storage::of(self.module, place.root);
            let callee_writes = effects[callee.index()].0.get(&storage);
            (is_fixed(place) && callee_writes != Some(&true) && self.can_be_global(place.root))
                .then_some(())?;
            let is_unseen = callee_writes.is_none() && storage != Storage::Common;
            let output = self
                .copy_out(at, place, results)
                .and_then(|(store, result)| {
                    let callee = Accesses::of(self.module, self.module.function(*callee), effects);
                    let holder = callee.holder(parameter, result).filter(|_| is_unseen)?;
                    Some((store, (result, holder)))
                });
            Some(Sharing {
                at,
                binding: Binding {
                    callee: *callee,
                    parameter,
                    place: place.clone(),
                    output: output.map(|it| it.1),
                },
                copy_out: output.map(|it| it.0),
            })
        };
        arguments.iter().enumerate().find_map(share)
    }

    /// Whether a variable is global, or never shows what it held before its function was called.
    fn can_be_global(&self, variable: Variable) -> bool {
        let touches = self.touches(variable, 0..usize::MAX);
        match (variable, touches.first().zip(touches.last())) {
            (Variable::Local(_), Some((first, last))) => {
                self.starts_life(variable, first.at)
                    && self.sites[first.at].block.contains(&last.at)
            }
            _ => true,
        }
    }

    /// The store that follows a call and puts one of its results in a place, and that result's position.
    fn copy_out(&self, call: usize, place: &Place, results: &[ValueId]) -> Option<(usize, usize)> {
        let store = self.touches(place.root, call + 1..usize::MAX).first()?.at;
        let StatementKind::Store(target, value) = self.sites[store].kind else {
            return None;
        };
        // A later call may come to share the place in the same round, and must find the old contents.
        let is_call = |at: usize| matches!(self.sites[at].kind, StatementKind::Call { .. });
        let is_sure = target == place
            && self.uses[value.index()] == 1
            && self.sites[store].block == self.sites[call].block
            && !self.can_leave(call..store)
            && !(call + 1..store).any(is_call);
        let result = results.iter().position(|result| result == value)?;
        is_sure.then_some((store, result))
    }

    /// The local that starts as a parameter, and that each `Return` gives as one of its results.
    fn holder(&self, parameter: usize, result: usize) -> Option<Variable> {
        let is_parameter = |id| self.function.value(id).op == Op::Parameter(parameter as u32);
        let (start, holder) =
            (self.sites.iter().enumerate()).find_map(|(at, site)| match site.kind {
                StatementKind::Store(place, id) if is_parameter(*id) && site.block.start == 0 => {
                    Some((at, place))
                }
                _ => None,
            })?;
        let returns_it = |at: usize| match self.sites[at].kind {
            StatementKind::Return(values) => {
                at > start
                    && self
                        .source(values[result], at)
                        .is_some_and(|it| it.0 == holder)
            }
            StatementKind::Declare(local) => Variable::Local(*local) != holder.root,
            _ => true,
        };
        let is_holder = matches!(holder.root, Variable::Local(_))
            && holder.path.is_empty()
            && self.touches(holder.root, 0..start).is_empty()
            && matches!(self.function.body.last()?.kind, StatementKind::Return(_))
            && (0..self.sites.len()).all(returns_it);
        is_holder.then_some(holder.root)
    }
}

/// Makes a private global of a local.
fn promote(module: &mut Module, id: FunctionId, local: LocalId) {
    let is_entry = id == module.entry;
    let function = &mut module.functions[id.index()];
    let (old, declared) = (
        Variable::Local(local),
        function.locals[local.index()].clone(),
    );
    let new = Place::from(Variable::Global(GlobalId(module.globals.len() as u32)));
    let (zero, span) = (ValueId(function.values.len() as u32), Default::default());
    function.values.push(Value {
        op: Op::Constant(Constant::Zero),
        ty: declared.ty.clone(),
        span,
        precise: false,
        synthetic: true,
    });
    let global = Global::new(declared.name, declared.ty, Space::Private, span);
    module.globals.push(global);

    // A global starts as zero by itself.
    let declares = |it: &&Statement| it.kind == StatementKind::Declare(local);
    if is_entry && function.statements().filter(declares).count() == 1 {
        function.body.retain(|statement| !declares(&statement));
    }
    retain(function, |function, _, kind| {
        if *kind == StatementKind::Declare(local) {
            *kind = StatementKind::Store(new.clone(), zero);
        }
        redirect(function, kind, old, &new);
        true
    });
}

/// Makes a function load a place where it took a parameter, and update it where it gave a result.
fn bind(mut function: Function, binding: &Binding) -> Function {
    function.parameters.remove(binding.parameter);
    for (id, value) in (0..).map(ValueId).zip(&mut function.values) {
        match &mut value.op {
            Op::Parameter(position) if *position as usize > binding.parameter => *position -= 1,
            Op::Parameter(position) if *position as usize == binding.parameter => {
                (value.op, value.synthetic) = (Op::Load(binding.place.clone()), true);
                let (kind, span) = (StatementKind::Let(id), value.span);
                function.body.insert(0, Statement { kind, span });
            }
            _ => {}
        }
    }
    if let Some((result, holder)) = binding.output {
        function.results.remove(result);
        for_each_block(&mut function, &mut |function, block| {
            for Statement { kind, .. } in block {
                redirect(function, kind, holder, &binding.place);
                if let StatementKind::Return(values) = kind {
                    values.remove(result);
                }
            }
        });
    }
    function
}
