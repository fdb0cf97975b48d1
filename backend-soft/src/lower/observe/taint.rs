//! Follows values that are unwritten, undefined or NaN, from where they arise to where they matter.
//!
//! Each word of a value or variable is followed by a taint: zero, or the [`Origin`]s that it has.
//! Copies and arithmetic pass it on. It becomes a finding only when the shader relies on the word:
//! in a condition, in an index, or in what it stores for others to see. Most taints are a constant
//! zero, and fold away.

use isogfx_api::FindingKind;
use isogfx_lanes::{Op, Value};
use isogfx_shader::ir::{
    self, AtomicOp, AtomicTarget, Binary, Language, Level, Module, Place, Scalar, Space,
    StatementKind, Step, Subgroup, Type, ValueId, Variable,
};

use super::uses;
use crate::check::{Origin, Subject, merge_taints, taint_nan};
use crate::lower::Lowering;
use crate::lower::variables::{Home, Spread};
use crate::lower::words::{self, Words};

/// The bit of a taint which says that the word is unwritten, and that the next load is its origin.
/// A variable that can start so holds its taints with this bit flipped, so that clearing it is enough.
const UNWRITTEN: u32 = 1 << 31;

/// Whether a shader can have any taint but a NaN's.
pub(super) fn can_arise(module: &Module) -> bool {
    let arises = |function: &ir::Function, kind: &StatementKind| match kind {
        StatementKind::Declare(_) => true,
        StatementKind::Let(id) => matches!(function.value(*id).op, ir::Op::Binary(Binary::Pow, ..)),
        _ => false,
    };
    module.language != Language::Wgsl
        && (uses(module, &Space::Shared)
            || uses(module, &Space::Private)
            || module
                .functions
                .iter()
                .any(|it| it.missing_result.is_some())
            || module.any_statement(arises))
}

impl Lowering<'_> {
    /// How many words a variable of this type takes, with its taints.
    pub(in crate::lower) fn held_words(&self, ty: &Type) -> usize {
        words::count(ty) * (1 + usize::from(self.has_taints))
    }

    /// The words of a value, and then its taints.
    pub(in crate::lower) fn held(&mut self, id: ValueId) -> Words {
        let mut words = self.value_and_taints(id);
        if self.has_taints {
            words.resize(self.held_words(self.ty(id)), Value::ZERO);
        }
        words
    }

    fn taints(&mut self, id: ValueId) -> Words {
        self.held(id)[words::count(self.ty(id))..].into()
    }

    /// Reports the origin of each taint of a value.
    pub(in crate::lower) fn rely_on(&mut self, id: ValueId) {
        if self.has_taints && self.observer.is_some() {
            let taints = self.taints(id);
            self.report_taints(taints);
        }
    }

    /// Reports the origin of each taint of the outputs.
    pub(in crate::lower) fn rely_on_outputs(&mut self) {
        let mut taints = Words::new();
        for (global, home) in self.module.globals.iter().zip(&self.globals) {
            if let (Space::Output(_), Home::Registers(range)) = (&global.space, home) {
                taints
                    .extend_from_slice(&self.variables[range.clone()][words::count(&global.ty)..]);
            }
        }
        self.report_taints(taints);
    }

    fn report_taints(&mut self, mut taints: Words) {
        taints.retain(|taint| *taint != Value::ZERO);
        taints.sort_unstable();
        taints.dedup();
        let any = taints
            .iter()
            .fold(Value::ZERO, |any, &taint| self.b.or(any, taint));
        let is_clean = self.b.ieq(any, Value::ZERO);
        let fails = self.b.not(is_clean);
        self.in_failing_lanes(fails, |it, probe| probe.report_origins(it.b, &taints));
    }

    /// Comes after a value is computed, and appends its taints.
    #[inline(never)]
    pub(in crate::lower) fn add_taints(&mut self, id: ValueId) {
        let ir::Value {
            op, ty, synthetic, ..
        } = self.frame.function.value(id);
        let size = words::count(ty);
        let mut taints = match *op {
            ir::Op::Load(ref place) => self.load_taints(place, ty, *synthetic),
            ir::Op::Compose(ref parts) => {
                parts.iter().flat_map(|&part| self.taints(part)).collect()
            }
            ir::Op::Extract(whole, part) => self.part_taints(whole, Step::Constant(part), size),
            ir::Op::Index(whole, index) => self.part_taints(whole, Step::Dynamic(index), size),
            ir::Op::Select(condition, accept, reject) => {
                let (masks, accepted, rejected) = (
                    self.value(condition),
                    self.taints(accept),
                    self.taints(reject),
                );
                let mut taints = self.by_component(&[condition], size);
                for (word, taint) in taints.iter_mut().enumerate() {
                    let chosen = self.b.select(
                        masks[word * masks.len() / size],
                        accepted[word],
                        rejected[word],
                    );
                    *taint = merge_taints(self.b, &[*taint, chosen]);
                }
                taints
            }
            ir::Op::Convert(a)
            | ir::Op::Bitcast(a)
            | ir::Op::Unary(_, a)
            | ir::Op::Derivative { value: a, .. } => self.by_component(&[a], size),
            ir::Op::Subgroup(Subgroup::Ballot(a) | Subgroup::Combine(_, _, a)) => {
                self.by_component(&[a], size)
            }
            ir::Op::Binary(Binary::Pow, base, exponent) if !synthetic => {
                self.power_taints(base, exponent, size)
            }
            ir::Op::Binary(_, a, b) => self.by_component(&[a, b], size),
            ir::Op::Fma(a, b, c) => self.by_component(&[a, b, c], size),
            ir::Op::Sample(ref sample) => {
                let levels = match sample.level {
                    Level::Implicit => [None; 2],
                    Level::Bias(level) | Level::Explicit(level) => [Some(level), None],
                    Level::Gradient(along_x, along_y) => [Some(along_x), Some(along_y)],
                };
                let operands = [
                    Some(sample.coordinate),
                    sample.layer,
                    sample.offset,
                    sample.compare,
                ]
                .into_iter()
                .chain(levels);
                let taints: Words = operands
                    .flatten()
                    .flat_map(|operand| self.taints(operand))
                    .collect();
                Words::from_elem(merge_taints(self.b, &taints), size)
            }
            ir::Op::Atomic(AtomicTarget::Place(ref place), op, ..) => {
                self.atomic_taints(place, op, ty)
            }
            _ => Words::from_elem(Value::ZERO, size),
        };
        // The bits of a NaN may be stored as they are.
        if self.observer().traces_nans
            && (ty.scalar().is_some_and(Scalar::is_float) || !matches!(op, ir::Op::Bitcast(_)))
        {
            self.trace_nans(id, &mut taints);
        }
        self.frame.values[id.index()].extend(taints);
    }

    /// For each of `size` words of a result, the merged taints of the operands' words for it.
    fn by_component(&mut self, operands: &[ValueId], size: usize) -> Words {
        let operands: Vec<_> = operands
            .iter()
            .map(|&operand| self.taints(operand))
            .collect();
        let of_word = |word: usize| {
            let share = |taints: &Words| {
                Words::from_slice(
                    &taints[word * taints.len() / size..((word + 1) * taints.len()).div_ceil(size)],
                )
            };
            let taints: Words = operands.iter().flat_map(share).collect();
            merge_taints(self.b, &taints)
        };
        (0..size).map(of_word).collect()
    }

    fn part_taints(&mut self, whole: ValueId, step: Step, size: usize) -> Words {
        let taints = self.taints(whole);
        if taints.iter().all(|&taint| taint == Value::ZERO) {
            return Words::from_elem(Value::ZERO, size);
        }
        let choices = self.choices(self.ty(whole).clone(), &[step]);
        self.pick(&choices, size, |_, word| taints[word])
    }

    /// Some GPUs give NaN for a negative base, and others multiply. Shaders often compute such a
    /// power and then choose something else, so it is a taint and not yet a finding.
    fn power_taints(&mut self, base: ValueId, exponent: ValueId, size: usize) -> Words {
        let mut taints = self.by_component(&[base, exponent], size);
        if self.checks_glsl() {
            let origin = self.origin(
                FindingKind::UndefinedOperation,
                None,
                "the result of `pow` with a negative base is used",
            );
            for (taint, base) in taints.iter_mut().zip(self.value(base)) {
                let is_negative = self.b.flt(base, Value::ZERO);
                let own = self.b.and(is_negative, origin);
                *taint = merge_taints(self.b, &[*taint, own]);
            }
        }
        taints
    }

    /// Comes at the start of a call, and taints its result until a `return` replaces that.
    #[inline(never)]
    pub(in crate::lower) fn taint_missing_result(&mut self) {
        let function = self.frame.function;
        if let Some(missing) = function.missing_result
            && self.observer.is_some()
            && self.checks_glsl()
        {
            let taint = self.observer().probe.taint(Origin {
                kind: FindingKind::Uninitialized,
                subject: Subject {
                    variable: Some(function.name.clone()),
                    ..self.subject(None)
                },
                message: "it ends without a `return`, and its result is used",
            });
            let (taint, size) = (self.b.uint(taint), words::count(self.ty(missing)));
            self.variables[self.frame.results + size..][..size].fill(taint);
        }
    }

    /// Gives a new NaN this origin, and drops the taint of one that is gone.
    fn trace_nans(&mut self, id: ValueId, taints: &mut [Value]) {
        let Some(scalar) = self.ty(id).scalar() else {
            return;
        };
        let (words, width) = (self.value(id), words::per_scalar(scalar));
        for (component, taints) in words.chunks(width).zip(taints.chunks_mut(width)) {
            let (is_nan, origin) = match scalar {
                Scalar::F16 | Scalar::F32 | Scalar::F64 => (
                    self.binary(Binary::NotEqual, scalar, component, component, false)[0],
                    self.origin(
                        FindingKind::Nan,
                        None,
                        "a NaN that reaches an output first appears here",
                    ),
                ),
                _ => (Value::ZERO, Value::ZERO),
            };
            taints.fill(taint_nan(self.b, taints[0], is_nan, origin));
        }
    }

    /// A load that only passes an argument in or out leaves the blame to the next.
    fn load_taints(&mut self, place: &Place, ty: &Type, only_passes: bool) -> Words {
        let Some(home) = self.taint_home(place) else {
            return Words::from_elem(Value::ZERO, words::count(ty));
        };
        let stored = self.load_from(home, place, ty);
        if !self.starts_unwritten(place.root) {
            return stored;
        }
        // An index out of range reads a zero too, but is a finding of its own.
        let in_range = self.is_in_range(place);
        let origin = self.origin(
            FindingKind::Uninitialized,
            Some(place),
            "it is read before anything is written to it",
        );
        let origin = self
            .b
            .with(Op::Or, origin, if only_passes { UNWRITTEN } else { 0 });
        let origin = self.b.and(in_range, origin);
        let decode = |stored| {
            let (is_unwritten, taint) = (
                self.b.with(Op::ULe, stored, UNWRITTEN - 1),
                self.b.with(Op::Xor, stored, UNWRITTEN),
            );
            self.b.select(is_unwritten, origin, taint)
        };
        stored.into_iter().map(decode).collect()
    }

    /// Comes before a store.
    pub(super) fn store_taints(&mut self, place: &Place, value: ValueId) {
        match self.taint_home(place) {
            Some(home) => {
                let taints = self.taints(value);
                self.put_taints(home, place, self.ty(value), taints);
            }
            None => self.rely_on(value),
        }
    }

    fn put_taints(&mut self, home: Home, place: &Place, ty: &Type, mut taints: Words) {
        if self.starts_unwritten(place.root) {
            taints
                .iter_mut()
                .for_each(|taint| *taint = self.b.with(Op::Xor, *taint, UNWRITTEN));
        }
        self.store_in(home, place, ty, &taints);
    }

    /// Any atomic but an exchange relies on what was there.
    fn atomic_taints(&mut self, place: &Place, op: AtomicOp, ty: &Type) -> Words {
        let (before, clean) = (
            self.load_taints(place, ty, false),
            Words::from_elem(Value::ZERO, words::count(ty)),
        );
        if let Some(home) = self.taint_home(place) {
            self.put_taints(home, place, ty, clean.clone());
        }
        if matches!(op, AtomicOp::Exchange | AtomicOp::Store) {
            return before;
        }
        self.report_taints(before);
        clean
    }

    /// Where the taints of a place's variable are, if it has any.
    fn taint_home(&mut self, place: &Place) -> Option<Home> {
        let size = words::count(&self.root_type(place));
        match self.has_taints.then(|| self.home(place.root).clone())? {
            Home::Registers(range) => Some(Home::Registers(range.start + size..range.end)),
            Home::Memory(spread) => {
                let address = self
                    .b
                    .with(Op::IAdd, spread.address, size as u32 * spread.stride);
                Some(Home::Memory(Spread { address, ..spread }))
            }
            Home::Stage(_) | Home::Elsewhere => None,
        }
    }

    fn starts_unwritten(&self, variable: Variable) -> bool {
        self.checks_glsl()
            && match variable {
                Variable::Local(id) => self.survey.may_be_unset(self.frame.id, id),
                Variable::Global(id) => {
                    matches!(self.module.global(id).space, Space::Shared | Space::Private)
                        && !self.module.modes.zeroed_shared.contains(&id)
                }
            }
    }

    fn is_in_range(&mut self, place: &Place) -> Value {
        let (mut ty, mut all) = (self.root_type(place), Value::ALL);
        for &step in &place.path {
            let index = self.index_of(step);
            let in_range = self.in_range(index, ty.part_count().unwrap_or(0));
            all = self.b.and(all, in_range);
            ty = ty.part(if let Step::Constant(part) = step {
                part
            } else {
                0
            });
        }
        all
    }

    fn origin(&mut self, kind: FindingKind, place: Option<&Place>, message: &'static str) -> Value {
        let taint = self.observer().probe.taint(Origin {
            kind,
            subject: self.subject(place),
            message,
        });
        self.b.uint(taint)
    }
}
