//! Follows values that are unwritten, undefined or NaN, from where they arise to where they matter.
//!
//! Each word of a value or variable is followed by a taint: zero, or the [`Origin`]s that it has.
//! Copies and arithmetic pass it on. It becomes a finding only when the shader relies on the word:
//! in a condition, in an index, or in what it stores for others to see. Most taints are a constant
//! zero, and fold away.

use isogfx_api::FindingKind;
use isogfx_lanes::{Op, Value};
use isogfx_shader::ir::{
    self, AtomicOp, AtomicTarget, Binary, Place, Scalar, Space, Step, Type, ValueId, Variable,
};

use super::{Timing, typical_part};
use crate::check::{Origin, Subject, merge_taints, taint_nan};
use crate::lower::Lowering;
use crate::lower::variables::{Home, Spread};
use crate::lower::words::{self, Words};

/// The bit of a taint which says that the word is unwritten, and that the next load is its origin.
/// A variable that can start so holds its taints with this bit flipped, so that clearing it is enough.
const UNWRITTEN: u32 = 1 << 31;

/// One of the lists that follow the words of a value or variable, each as long as they are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Plane {
    Taints = 1,
    /// See [`known_bits`](super::known_bits). Most shaders do without.
    KnownBits,
}

impl Lowering<'_> {
    /// How many words a variable of this type takes, with its taints.
    pub(in crate::lower) fn held_words(&self, ty: &Type) -> usize {
        words::count(ty) * (1 + usize::from(self.has_taints) + usize::from(self.has_known_bits))
    }

    /// The words of a value, and then its taints.
    pub(in crate::lower) fn held(&mut self, id: ValueId) -> Words {
        let mut words = self.value_and_taints(id);
        if self.has_taints {
            words.resize(self.held_words(self.ty(id)), Value::ZERO);
        }
        words
    }

    pub(super) fn taints(&mut self, id: ValueId) -> Words {
        self.plane(id, Plane::Taints)
    }

    pub(super) fn plane(&mut self, id: ValueId, plane: Plane) -> Words {
        let (held, size) = (self.value_and_taints(id), words::count(self.ty(id)));
        let words = held.get(plane as usize * size..(plane as usize + 1) * size);
        words.map_or_else(|| Words::from_elem(Value::ZERO, size), Words::from_slice)
    }

    /// Relies on a value now, or gives one taint for all of it.
    pub(super) fn depend_on(&mut self, id: ValueId, timing: Timing) -> Value {
        if timing == Timing::Now {
            self.rely_on(id);
            return Value::ZERO;
        }
        let taints = self.taints(id);
        merge_taints(self.b, &taints)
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
        if !self.has_taints {
            return;
        }
        let mut taints = Words::new();
        for (global, home) in self.module.globals.iter().zip(&self.globals) {
            if let (Space::Output(_), Home::Registers(range)) = (&global.space, home) {
                let size = words::count(&global.ty);
                taints.extend_from_slice(&self.variables[range.start + size..][..size]);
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
        self.in_failing_lanes(fails, |it, probe| {
            probe.report_origins(it.b, &taints);
            Value::ZERO
        });
    }

    /// Comes after a value is computed, and appends its taints.
    #[inline(never)]
    pub(in crate::lower) fn add_taints(&mut self, id: ValueId) {
        let ir::Value { op, ty, .. } = self.frame.function.value(id);
        let mut taints = self.inherited_taints(id);
        let known_bits = self.known_bits(id, &mut taints);
        let (own, size) = (self.own_taints(id), taints.len());
        for (word, taint) in taints.iter_mut().enumerate().filter(|_| !own.is_empty()) {
            *taint = merge_taints(self.b, &[*taint, own[word * own.len() / size]]);
        }
        // The bits of a NaN may be stored as they are.
        if self.observer().traces_nans
            && (ty.scalar().is_some_and(Scalar::is_float) || !matches!(op, ir::Op::Bitcast(_)))
        {
            self.trace_nans(id, &mut taints);
        }
        self.frame.values[id.index()].extend(taints);
        if self.has_known_bits {
            self.frame.values[id.index()].extend(known_bits);
        }
    }

    /// The taints that a value has from its operands or its variable.
    fn inherited_taints(&mut self, id: ValueId) -> Words {
        let ir::Value {
            op, ty, synthetic, ..
        } = self.frame.function.value(id);
        let size = words::count(ty);
        match *op {
            ir::Op::Load(ref place) => self.load_taints(place, ty, *synthetic),
            ir::Op::Compose(ref parts) => {
                parts.iter().flat_map(|&part| self.taints(part)).collect()
            }
            ir::Op::Extract(whole, part) => {
                self.part_of_plane(whole, Plane::Taints, Step::Constant(part), size)
            }
            ir::Op::Index(whole, index) => {
                self.part_of_plane(whole, Plane::Taints, Step::Dynamic(index), size)
            }
            ir::Op::Select(condition, accept, reject) => {
                let chosen = self.chosen_of_plane([condition, accept, reject], Plane::Taints, size);
                let pairs = self
                    .by_component(&[condition], size)
                    .into_iter()
                    .zip(chosen);
                pairs
                    .map(|pair| merge_taints(self.b, &<[_; 2]>::from(pair)))
                    .collect()
            }
            ir::Op::Convert(a) | ir::Op::Bitcast(a) | ir::Op::Unary(_, a) => {
                self.by_component(&[a], size)
            }
            ir::Op::Binary(_, a, b) => self.by_component(&[a, b], size),
            ir::Op::Fma(a, b, c) => self.by_component(&[a, b, c], size),
            ir::Op::Derivative { value, .. } => self.derivative_taints(value),
            ir::Op::Subgroup(operation) => self.subgroup_taints(operation, size),
            ir::Op::Sample(_)
            | ir::Op::QueryLod(_)
            | ir::Op::Query(..)
            | ir::Op::Interpolate(..) => Words::from_elem(self.taint_of_operands(id), size),
            ir::Op::Atomic(AtomicTarget::Place(ref place), op, ..) => {
                self.atomic_taints(place, op, ty)
            }
            _ => Words::from_elem(Value::ZERO, size),
        }
    }

    /// The taints of what may go wrong as a value is computed: none, one, or one for each component.
    fn own_taints(&mut self, id: ValueId) -> Words {
        let ir::Value {
            op, ty, synthetic, ..
        } = self.frame.function.value(id);
        let site = (self.frame.id, id);
        if let Some(awaited) = self
            .observer
            .as_mut()
            .and_then(|it| it.awaited.remove(&site))
        {
            return awaited;
        }
        let taint = match *op {
            ir::Op::Load(ref place)
            | ir::Op::Atomic(AtomicTarget::Place(ref place), AtomicOp::Load, ..) => {
                self.check_place(place, ty, Timing::OnUse)
            }
            ir::Op::Interpolate(ref place, _) => self.check_indices(place, Timing::OnUse),
            ir::Op::Sample(ref sample) => self.level_taint(sample, false),
            ir::Op::QueryLod(ref sample) => self.level_taint(sample, true),
            _ if *synthetic => return Words::new(),
            ir::Op::Fetch(ref texel) => self.check_texel(texel, Timing::OnUse),
            ir::Op::Index(whole, index) => {
                let subject = self.subject(None);
                self.check_index(index, self.ty(whole), Timing::OnUse, subject)
            }
            _ => return self.check_defined(op, ty),
        };
        Words::from_slice(&[taint])
    }

    /// One taint for all that a value is computed from.
    fn taint_of_operands(&mut self, id: ValueId) -> Value {
        let operands = self.frame.function.operands(&ir::StatementKind::Let(id));
        let taints: Words = operands
            .into_iter()
            .flat_map(|it| self.taints(it))
            .collect();
        merge_taints(self.b, &taints)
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

    /// A plane of a direct part of a composite, which has `size` words.
    pub(super) fn part_of_plane(
        &mut self,
        whole: ValueId,
        plane: Plane,
        step: Step,
        size: usize,
    ) -> Words {
        let words = self.plane(whole, plane);
        if words.iter().all(|&word| word == Value::ZERO) {
            return Words::from_elem(Value::ZERO, size);
        }
        let choices = self.choices(self.ty(whole).clone(), &[step]);
        self.pick(&choices, size, |_, word| words[word])
    }

    /// A plane of what a condition selects from two values of `size` words.
    pub(super) fn chosen_of_plane(
        &mut self,
        [condition, accept, reject]: [ValueId; 3],
        plane: Plane,
        size: usize,
    ) -> Words {
        let (masks, accepted, rejected) = (
            self.value(condition),
            self.plane(accept, plane),
            self.plane(reject, plane),
        );
        let choose = |word: usize| {
            self.b.select(
                masks[word * masks.len() / size],
                accepted[word],
                rejected[word],
            )
        };
        (0..size).map(choose).collect()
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
        let Some(home) = self.plane_home(place, Plane::Taints) else {
            return Words::from_elem(Value::ZERO, words::count(ty));
        };
        let stored = self.load_from(home, place, ty);
        if !self.starts_unwritten(place.root) {
            return stored;
        }
        let is_written = |&stored: &Value| self.b.constant(stored) == Some(UNWRITTEN);
        if stored.iter().all(is_written) {
            return Words::from_elem(Value::ZERO, stored.len());
        }
        // An index out of range reads a zero too, but is a finding of its own.
        let in_range = self.is_in_range(place);
        let message = match self.subject(Some(place)).variable {
            Some(_) => "it is read before anything is written to it",
            None => "a value that was never defined is used",
        };
        let origin = self.origin(FindingKind::Uninitialized, Some(place), message);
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
        match self.plane_home(place, Plane::Taints) {
            Some(home) => {
                let mut taints = self.taints(value);
                if let Some(condition) = self.observer().choices.condition(place) {
                    let of_condition = self.depend_on(condition, Timing::OnUse);
                    taints
                        .iter_mut()
                        .for_each(|it| *it = merge_taints(self.b, &[*it, of_condition]));
                }
                self.put_taints(home, place, self.ty(value), taints);
            }
            None => self.rely_on(value),
        }
        if let Some(home) = self.plane_home(place, Plane::KnownBits) {
            let known_bits = self.plane(value, Plane::KnownBits);
            self.store_in(home, place, self.ty(value), &known_bits);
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

    /// An atomic that computes with what was there relies on it.
    fn atomic_taints(&mut self, place: &Place, op: AtomicOp, ty: &Type) -> Words {
        if op == AtomicOp::Load {
            return self.load_taints(place, ty, false);
        }
        let (before, clean) = (
            self.load_taints(place, ty, false),
            Words::from_elem(Value::ZERO, words::count(ty)),
        );
        if let Some(home) = self.plane_home(place, Plane::Taints) {
            self.put_taints(home, place, ty, clean.clone());
        }
        if matches!(op, AtomicOp::Exchange | AtomicOp::Store) {
            return before;
        }
        self.report_taints(before);
        clean
    }

    /// Where a plane of a place's variable is, if it has that.
    pub(super) fn plane_home(&mut self, place: &Place, plane: Plane) -> Option<Home> {
        let is_kept = match plane {
            Plane::Taints => self.has_taints,
            Plane::KnownBits => self.has_known_bits,
        };
        let size = plane as usize * words::count(&self.root_type(place));
        match is_kept.then(|| self.home(place.root).clone())? {
            Home::Registers(range) => Some(Home::Registers(range.start + size..range.end)),
            Home::Memory(spread) => {
                let address = self
                    .b
                    .with(Op::IAdd, spread.address, size as u32 * spread.stride);
                Some(Home::Memory(Spread { address, ..spread }))
            }
            Home::Prefix(_) | Home::Stage(_) | Home::Elsewhere => None,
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
            ty = ty.part(typical_part(step));
        }
        all
    }

    pub(super) fn origin(
        &mut self,
        kind: FindingKind,
        place: Option<&Place>,
        message: &'static str,
    ) -> Value {
        let taint = self.observer().probe.taint(Origin {
            kind,
            subject: self.subject(place),
            message,
        });
        self.b.uint(taint)
    }
}
