//! Lets the checker see what a shader does, by adding tests and calls before its statements.
//!
//! None of it changes a value that the shader computes, and helper invocations report nothing.

mod access;
mod bounds;
mod choices;
mod crossing;
mod guesses;
mod hazards;
mod known_bits;
mod polls;
mod sources;
mod taint;
mod undefined;

use std::sync::Arc;

use isogfx_api::FindingKind;
use isogfx_lanes::Value;
use isogfx_shader::ir::{
    self, AtomicTarget, BuiltIn, FunctionId, Language, Module, Place, Space, Statement,
    StatementKind, Step, Texel, Type, ValueId, Variable,
};
use rustc_hash::FxHashMap;

use super::words::Words;
use super::{Lowering, Port};
use crate::check::{Checker, Line, Probe, Subject};
use access::Act;
use choices::Choices;
use hazards::Hazards;

/// The checker's state while one shader is lowered.
pub(super) struct Observer {
    probe: Probe,
    finds_faults: bool,
    traces_nans: bool,
    /// Whether the shader has anything that two invocations could race on, or a barrier.
    watches_races: bool,
    /// Whether it has a fence and heeds an atomic, without which none hands over other accesses.
    hands_over: bool,
    hazards: Hazards,
    choices: Choices,
    /// The taints of each component of a built-in's result that is yet to be computed.
    awaited: FxHashMap<(FunctionId, ValueId), Words>,
    /// The lines that the open blocks have counted. A line counts once, however many statements it has.
    counted: Vec<Line>,
}

/// When a fault becomes a finding.
#[derive(Clone, Copy, PartialEq)]
enum Timing {
    Now,
    /// Once the shader relies on its result.
    OnUse,
}

fn is_in_buffer(space: &Space) -> bool {
    matches!(
        space,
        Space::Uniform(..) | Space::Storage(..) | Space::Addressed(_)
    )
}

/// A part that has the type which a step leads to. All that an index may choose have one type.
fn typical_part(step: Step) -> u32 {
    match step {
        Step::Constant(part) => part,
        Step::Dynamic(_) => 0,
    }
}

fn uses(module: &Module, space: &Space) -> bool {
    module
        .globals
        .iter()
        .any(|global| global.used && global.space == *space)
}

impl Lowering<'_> {
    /// Starts to observe the shader, if there is anything to observe.
    pub(super) fn attach(&mut self, checker: &Arc<Checker>) {
        let &Checker {
            finds_faults,
            traces_nans,
            ..
        } = &**checker;
        if !(checker.observes() || self.module.prints()) {
            return;
        }
        let invocation = self.invocation();
        let probe = Probe::new(checker, self.module, &invocation);
        let has_fence =
            (self.module).has_barrier(|it| it.is_fence() || it.orders_across_workgroups());
        let hands_over = has_fence && self.survey.heeds_an_atomic();
        let waits = self.module.has_barrier(ir::Barrier::waits_for_workgroup);
        let shares = uses(self.module, &Space::Shared)
            || self.module.stage == ir::Stage::TessellationControl;
        let watches_races = finds_faults && (waits || shares || self.resources.any_changes());
        if watches_races {
            let local_index = match self.module.stage {
                ir::Stage::Compute => self.built_in(BuiltIn::LocalInvocationIndex, 0),
                ir::Stage::TessellationControl => self.built_in(BuiltIn::InvocationId, 0),
                _ => Value::ZERO,
            };
            probe.begin_batch(self.b, local_index, hands_over);
        }
        self.has_taints = traces_nans || finds_faults;
        self.has_known_bits = finds_faults && known_bits::can_matter(self.module);
        self.observer = Some(Observer {
            probe,
            finds_faults,
            traces_nans,
            watches_races,
            hands_over,
            hazards: match watches_races {
                true => Hazards::of(self.module, self.survey),
                false => Hazards::default(),
            },
            choices: Choices::default(),
            awaited: FxHashMap::default(),
            counted: Vec::new(),
        });
    }

    /// The words that name each lane's invocation, as [`Probe::new`] takes them.
    fn invocation(&mut self) -> Vec<Value> {
        use BuiltIn::*;
        let stage = self.module.stage;
        let mut scalars =
            |built_ins: &[BuiltIn]| built_ins.iter().map(|&it| self.built_in(it, 0)).collect();
        match stage {
            ir::Stage::Vertex => scalars(&[InstanceIndex, VertexIndex]),
            ir::Stage::TessellationControl | ir::Stage::Geometry => {
                scalars(&[PrimitiveId, InvocationId])
            }
            ir::Stage::TessellationEvaluation => scalars(&[PrimitiveId]),
            ir::Stage::Fragment => [1, 0]
                .map(|axis| self.built_in(FragCoord, axis))
                .map(|it| self.b.ftoi(it))
                .into(),
            ir::Stage::Compute => [WorkGroupId, LocalInvocationId]
                .map(|id| [2, 1, 0].map(|axis| self.built_in(id, axis)))
                .concat(),
        }
    }

    fn built_in(&mut self, built_in: BuiltIn, component: u32) -> Value {
        self.stage
            .input(self.b, Port::BuiltIn(built_in, component), None)
    }

    /// Comes before a statement is lowered.
    #[inline(never)]
    pub(super) fn observe(&mut self, statement: &Statement) {
        self.count_line(statement);
        match &statement.kind {
            StatementKind::Let(id) => self.observe_value(*id),
            StatementKind::Store(place, value) => {
                self.check_place(place, self.ty(*value), Timing::Now);
                self.watch_place(place, self.ty(*value), Act::Write(*value));
                self.store_taints(place, *value);
            }
            StatementKind::StoreTexel(texel, value) => {
                self.rely_on(*value);
                self.check_texel(texel, Timing::Now);
                self.watch_texel(texel, Act::Write(*value));
            }
            StatementKind::If(condition, accept, reject) => {
                let (function, observer) = (self.frame.function, self.observer.as_mut());
                if !observer
                    .is_some_and(|it| it.choices.add(function, *condition, [accept, reject]))
                {
                    self.rely_on(*condition);
                }
            }
            StatementKind::Switch(selector, _) => self.rely_on(*selector),
            StatementKind::EmitVertex => self.rely_on_outputs(),
            StatementKind::Barrier(barrier) => self.watch_arrival(*barrier),
            StatementKind::Print(format, values) => self.print(format, values),
            StatementKind::Check(domain, operands, result) => {
                self.observe_check(*domain, operands, *result)
            }
            _ => {}
        }
    }

    /// What may be wrong with the value itself is left to [`add_taints`](Self::add_taints).
    fn observe_value(&mut self, id: ValueId) {
        let value = self.frame.function.value(id);
        self.span = value.span;
        match &value.op {
            ir::Op::Load(place) => self.watch_place(place, &value.ty, Act::Let(id)),
            ir::Op::Fetch(texel) if !value.synthetic => self.watch_texel(texel, Act::Let(id)),
            ir::Op::Atomic(target, op, operand, _) => {
                self.rely_on(*operand);
                if let ir::AtomicOp::CompareExchange(expected) = *op {
                    self.rely_on(expected);
                }
                match target {
                    AtomicTarget::Place(place) => {
                        if *op != ir::AtomicOp::Load {
                            self.check_place(place, &value.ty, Timing::Now);
                        }
                        self.watch_place(place, &value.ty, Act::Let(id));
                    }
                    AtomicTarget::Texel(texel) => {
                        self.check_texel(texel, Timing::Now);
                        self.watch_texel(texel, Act::Let(id));
                    }
                }
            }
            &ir::Op::Resource(global, Some(element)) => {
                let place = Place {
                    root: Variable::Global(global),
                    path: vec![Step::Dynamic(element)],
                };
                self.check_indices(&place, Timing::Now);
                self.check_element_is_bound(global, element);
            }
            _ => {}
        }
    }

    /// How many lines the open blocks have counted.
    pub(super) fn counted_lines(&self) -> usize {
        self.observer
            .as_ref()
            .map_or(0, |observer| observer.counted.len())
    }

    /// Lets the lines of a block that has ended count again.
    pub(super) fn forget_counted_lines(&mut self, kept: usize) {
        if let Some(observer) = &mut self.observer {
            observer.counted.truncate(kept);
        }
    }

    fn count_line(&mut self, statement: &Statement) {
        let Some(observer) = &mut self.observer else {
            return;
        };
        if let Some(line) = observer
            .probe
            .counted_line(statement)
            .filter(|line| !observer.counted.contains(line))
        {
            observer.counted.push(line);
            let probe = observer.probe.clone();
            self.with_effect(|it| probe.count(it.b, line));
        }
    }

    fn print(&mut self, format: &str, values: &[ValueId]) {
        values.iter().for_each(|&id| self.rely_on(id));
        let shape = |&id: &ValueId| (self.scalar_of(id), self.ty(id).width().unwrap_or(1));
        let (probe, arguments) = (self.probe(), values.iter().map(shape).collect());
        let words: Words = values.iter().flat_map(|&id| self.value(id)).collect();
        let line = probe.line(self.span);
        self.with_effect(|it| probe.print(it.b, (line, format), arguments, &words));
    }

    /// Reports a fault in the lanes where `fails` is set. `describe` gets the numbers of the first. If
    /// the finding is to wait for a use, this gives the taint of the result, and otherwise zero.
    fn report(
        &mut self,
        (fails, timing): (Value, Timing),
        kind: FindingKind,
        subject: Subject,
        numbers: &[Value],
        describe: impl Fn([u32; 6]) -> String + Send + Sync + 'static,
    ) -> Value {
        self.in_failing_lanes(fails, |it, probe| match timing {
            Timing::Now => {
                probe.report(it.b, kind, subject, numbers, describe);
                Value::ZERO
            }
            Timing::OnUse => probe.suspect(it.b, kind, subject, numbers, describe),
        })
    }

    /// What `report` gives in those lanes, and zero in the others.
    fn in_failing_lanes(
        &mut self,
        fails: Value,
        report: impl FnOnce(&mut Self, &Probe) -> Value,
    ) -> Value {
        let (probe, real) = (self.probe(), self.not_helpers());
        let fails = self.b.and(fails, real);
        if fails == Value::ZERO {
            return Value::ZERO;
        }
        let result = self.when(fails, |it| report(it, &probe));
        self.b.and(fails, result)
    }

    fn texel_subject(&mut self, texel: &Texel) -> Subject {
        let root = self.image_variable(texel);
        self.subject(root.map(Place::from).as_ref())
    }

    /// The current line and, if there is one, a place: its variable, and the members on the way.
    fn subject(&self, place: Option<&Place>) -> Subject {
        let mut subject = Subject {
            line: self.observer().probe.line(self.span),
            variable: None,
            binding: None,
        };
        let Some(place) = place else { return subject };
        let mut name = match place.root {
            Variable::Local(id) => self.frame.function.locals[id.index()].name.clone(),
            Variable::Global(id) => {
                let global = self.module.global(id);
                if let Some(binding) = global.binding() {
                    subject.binding = Some((binding.group, binding.binding));
                }
                global.name.clone()
            }
        };
        let mut ty = self.root_type(place);
        for &step in &place.path {
            let part = typical_part(step);
            if let Type::Struct(parent) = &ty {
                name = format!("{name}.{}", parent.members[part as usize].name);
            }
            ty = ty.part(part);
        }
        Subject {
            variable: (!name.is_empty()).then_some(name),
            ..subject
        }
    }

    /// Whether to look for unwritten variables and undefined integers, which WGSL does not have.
    fn checks_glsl(&self) -> bool {
        self.observer().finds_faults && self.module.language != Language::Wgsl
    }

    fn observer(&self) -> &Observer {
        self.observer
            .as_ref()
            .expect("hooks run only under an observer")
    }

    fn probe(&self) -> Probe {
        self.observer().probe.clone()
    }
}
