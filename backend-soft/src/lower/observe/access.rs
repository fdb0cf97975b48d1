//! Tests that accesses are in bounds, and shows them to the race detector.

use isogfx_api::FindingKind;
use isogfx_shader::ir::{
    self, Dimension, GlobalId, Place, Space, Step, Texel, Type, ValueId, Variable,
};

use crate::check::{Access, AccessKind, Number, Scope, Subject};
use crate::lane::{Op, Sharing, Value};
use crate::lower::Lowering;
use crate::lower::buffer::{are_adjacent_words, leaves};
use crate::lower::variables::Storage;
use crate::lower::words::{self, Words};
use crate::sample::{Image, Position};

impl Lowering<'_> {
    /// A load of a `ty`, or a store of `value`.
    pub(super) fn observe_place(
        &mut self,
        place: &Place,
        kind: AccessKind,
        ty: &Type,
        value: Option<ValueId>,
    ) {
        self.watch_place(place, kind, ty, value, false);
    }

    pub(super) fn observe_atomic(&mut self, place: &Place, op: ir::AtomicOp, ty: &Type) {
        // Shaders put a fence before `barrier` by habit, so among shared variables only a lock counts.
        let may_lock = matches!(
            op,
            ir::AtomicOp::Exchange | ir::AtomicOp::CompareExchange(_)
        );
        let is_shared = matches!(self.storage(place.root), Storage::Memory(_));
        self.watch_place(
            place,
            AccessKind::Atomic,
            ty,
            None,
            self.observer().has_fence && (may_lock || !is_shared),
        );
    }

    fn watch_place(
        &mut self,
        place: &Place,
        kind: AccessKind,
        ty: &Type,
        value: Option<ValueId>,
        acquires: bool,
    ) {
        self.check_indices(place);
        let (Variable::Global(id), true) = (place.root, self.observer().finds_faults) else {
            return;
        };
        let values = value.map(|id| self.value(id)).unwrap_or_default();
        let values = if value.is_some() {
            self.with_fixed_nans(ty, &values)
        } else {
            values
        };
        let subject = self.subject(Some(place));
        match (&self.module.global(id).space, self.storage(place.root)) {
            (Space::Shared, &Storage::Memory(spread)) => {
                let (memory, address) = (spread.memory, self.locate(spread, place).address);
                let access = Access {
                    kind,
                    scope: Scope::Workgroup,
                    memory,
                    address,
                    byte: None,
                    words: words::count(ty),
                    values: &values,
                    acquires,
                };
                self.watch(&access, subject);
            }
            (Space::Uniform(..) | Space::Storage(..), _) => {
                self.in_buffer(place, 0, |it, memory, bytes, address| {
                    let leaves = leaves(ty, address);
                    let last = leaves
                        .iter()
                        .map(|&(offset, scalar)| offset.saturating_add(scalar.size() - 1))
                        .max();
                    let (last_word, _) = it.word_address(address, last.unwrap_or(0));
                    it.check_buffer_end(place, address.inside, last_word, bytes);
                    let mut rest = &values[..];
                    for run in leaves.chunk_by(are_adjacent_words) {
                        let (address, shift) = it.word_address(address, run[0].0);
                        let byte = (run[0].1.size() < 4).then(|| it.b.with(Op::ShrU, shift, 3));
                        let words = run
                            .iter()
                            .map(|&(_, scalar)| words::per_scalar(scalar))
                            .sum();
                        let values = rest.split_off(..words).unwrap_or_default();
                        it.watch(
                            &Access {
                                kind,
                                scope: Scope::Device,
                                memory,
                                address,
                                byte,
                                words,
                                values,
                                acquires,
                            },
                            subject.clone(),
                        );
                    }
                    Words::new()
                });
            }
            _ => {}
        }
    }

    /// A fetch, a store of `value`, or an atomic.
    pub(super) fn observe_texel(
        &mut self,
        texel: &Texel,
        kind: AccessKind,
        value: Option<ValueId>,
    ) {
        for index in [
            Some(texel.coordinate),
            texel.layer,
            texel.level,
            texel.sample,
        ]
        .into_iter()
        .flatten()
        {
            self.rely_on(index);
        }
        if !self.observer().finds_faults {
            return;
        }
        let global = self.word(texel.image);
        let root = self
            .b
            .constant(global)
            .map(|number| Variable::Global(GlobalId(number)));
        let subject = self.subject(root.map(Place::from).as_ref());
        let (position, value) = (self.position(texel), value.map(|id| self.padded(id)));
        self.with_image(texel.image, 0, |it, image, _| {
            let (location, codec) = (image.locate(it.b, &position), image.state.codec);
            it.check_texel(image, &position, location.inside, subject.clone());
            let values = value
                .map(|texel| codec.encode(it.b, texel))
                .unwrap_or_default();
            let access = Access {
                kind,
                scope: Scope::Device,
                memory: location.memory,
                address: location.address,
                byte: (image.ty.dimension == Dimension::Buffer && codec.bytes() < 4)
                    .then_some(location.byte),
                words: codec.words() as usize,
                values: &values,
                acquires: kind == AccessKind::Atomic && it.observer().has_fence,
            };
            it.watch(&access, subject.clone());
            Words::new()
        });
    }

    fn watch(&mut self, access: &Access<'_>, subject: Subject) {
        if self.b.sharing(access.memory) != Sharing::Constant {
            let probe = self.probe();
            self.with_effect(|it| probe.access(it.b, access, subject));
        }
    }

    /// Tests each index into an array, a matrix or a vector whose length is in its type.
    pub(super) fn check_indices(&mut self, place: &Place) {
        let mut ty = self.root_type(place);
        for (depth, step) in place.path.iter().enumerate() {
            ty = match *step {
                Step::Constant(part) => ty.part(part),
                Step::Dynamic(index) => {
                    let subject = self.subject(Some(&Place {
                        root: place.root,
                        path: place.path[..depth].to_vec(),
                    }));
                    self.check_index(index, &ty, subject);
                    ty.part(0)
                }
            };
        }
    }

    pub(super) fn check_index(&mut self, index: ValueId, whole: &Type, subject: Subject) {
        self.rely_on(index);
        if let (Some(count), true) = (whole.part_count(), self.observer().finds_faults) {
            let (word, count) = (self.word(index), self.b.uint(count));
            let fits = self.b.ult(word, count);
            let fails = self.b.not(fits);
            self.report_index(fails, subject, Step::Dynamic(index), count);
        }
    }

    /// Tests the last word of an access against the bytes that are bound, in the lanes whose other
    /// indices are in range.
    fn check_buffer_end(&mut self, place: &Place, in_range: Value, last_word: Value, bytes: Value) {
        let rounded_up = self.b.with(Op::IAdd, bytes, 3);
        let words = self.b.with(Op::ShrU, rounded_up, 2);
        let beyond = self.b.ule(words, last_word);
        let fails = self.b.and(in_range, beyond);

        let (mut array, mut ty) = (Place::from(place.root), self.root_type(place));
        for &step in &place.path {
            if ty.part_count().is_none() {
                let (subject, length) = (self.subject(Some(&array)), self.array_length(&array)[0]);
                return self.report_index(fails, subject, step, length);
            }
            array.path.push(step);
            ty = ty.part(if let Step::Constant(part) = step {
                part
            } else {
                0
            });
        }
        self.report(
            fails,
            FindingKind::OutOfBounds,
            self.subject(Some(place)),
            &[last_word, bytes],
            |[last_word, bytes, ..]| {
                format!(
                    "it takes {} bytes, but only {bytes} are bound",
                    (u64::from(last_word) + 1) * 4
                )
            },
        );
    }

    fn report_index(&mut self, fails: Value, subject: Subject, step: Step, length: Value) {
        let scalar = if let Step::Dynamic(index) = step {
            self.scalar_of(index)
        } else {
            ir::Scalar::U32
        };
        let numbers = [self.index_of(step), length];
        self.report(
            fails,
            FindingKind::OutOfBounds,
            subject,
            &numbers,
            move |[index, length, ..]| {
                format!(
                    "index {} is outside its length of {length}",
                    Number::read(scalar, &mut [index].into_iter())
                )
            },
        );
    }

    /// Reports the first part of a position that is out of range.
    fn check_texel(&mut self, image: &Image, position: &Position, inside: Value, subject: Subject) {
        let outside = self.b.not(inside);
        self.when(outside, |it| {
            let bounds = image.bounds(it.b, position);
            let mut numbers = [Value::ZERO; 3];
            for (part, &(index, count)) in bounds.iter().enumerate().rev() {
                let (fails, found) = (
                    it.b.ule(count, index),
                    [it.b.uint(part as u32), index, count],
                );
                words::merge(it.b, fails, &found, &mut numbers);
            }
            it.report(
                outside,
                FindingKind::OutOfBounds,
                subject,
                &numbers,
                |[part, index, count, ..]| {
                    let (part, whole) = Image::BOUND_NAMES[part as usize];
                    format!(
                        "{part} {} is outside its {whole} of {count}",
                        index.cast_signed()
                    )
                },
            );
        });
    }
}
