//! Tests that accesses are in bounds, and shows them to the race detector.

use isogfx_api::FindingKind;
use isogfx_lanes::{Op, Sharing, Value};
use isogfx_shader::ir::{
    self, AtomicTarget, FunctionId, Module, Place, Space, StatementKind, Step, Texel, Type,
    ValueId, Variable,
};
use rustc_hash::FxHashSet;

use crate::check::{Access, AccessKind, Extent, Number, Scope, Subject};
use crate::lower::buffer::{are_adjacent_words, leaves};
use crate::lower::variables::Home;
use crate::lower::words::{self, Words};
use crate::lower::{Lowering, Port};
use crate::sample::{Image, Location, Position};

/// What a statement does with a place or a texel.
#[derive(Clone, Copy)]
pub(super) enum Act {
    /// Reads it as this value.
    Read(ValueId),
    /// Stores this value.
    Write(ValueId),
    /// Updates it with an operand, the first value, and gives the second.
    Atomic(ir::AtomicOp, ValueId, ValueId),
}

/// GLSL has no atomic load, so a loop of compare-and-swaps starts from a plain read. This finds the
/// reads that such an atomic on the same member or image follows, with no barrier between.
pub(super) fn guesses(module: &Module) -> FxHashSet<(FunctionId, ValueId)> {
    let mut guesses = FxHashSet::default();
    for (function_id, function) in (0..).map(FunctionId).zip(&module.functions) {
        let of_place = |place: &Place| {
            Some((
                place.root,
                place
                    .path
                    .first()
                    .copied()
                    .filter(|step| matches!(step, Step::Constant(_))),
            ))
        };
        let of_texel = |texel: &Texel| match function.value(texel.image).op {
            ir::Op::Resource(global, _) => Some((Variable::Global(global), None)),
            _ => None,
        };
        let mut reads = Vec::new();
        for statement in function.statements() {
            match statement.kind {
                StatementKind::Barrier(barrier) if barrier.waits_for_workgroup() => reads.clear(),
                StatementKind::Let(id) => match &function.value(id).op {
                    ir::Op::Load(place) => reads.push((of_place(place), id)),
                    ir::Op::Fetch(texel) => reads.push((of_texel(texel), id)),
                    ir::Op::Atomic(target, ir::AtomicOp::CompareExchange(_), ..) => {
                        let swapped = match target {
                            AtomicTarget::Place(place) => of_place(place),
                            AtomicTarget::Texel(texel) => of_texel(texel),
                        };
                        guesses.extend(
                            reads
                                .extract_if(.., |(read, _)| *read == swapped)
                                .map(|(_, id)| (function_id, id)),
                        );
                    }
                    _ => {}
                },
                _ => {}
            }
        }
    }
    guesses
}

impl Lowering<'_> {
    /// Observes an access to a place of type `ty`.
    pub(super) fn observe_place(&mut self, place: &Place, ty: &Type, act: Act) {
        self.check_indices(place);
        let (Variable::Global(id), true) = (place.root, self.observer().finds_faults) else {
            return;
        };
        let stored = match act {
            Act::Write(value) => {
                let words = self.value(value);
                self.with_fixed_nans(ty, &words)
            }
            _ => Words::new(),
        };
        let subject = self.subject(Some(place));
        match (&self.module.global(id).space, self.home(place.root)) {
            (Space::Shared, &Home::Memory(spread)) => {
                let (memory, address) = (spread.memory, self.locate(spread, place).address);
                self.watch(
                    act,
                    Extent {
                        memory,
                        address,
                        byte: None,
                        words: words::count(ty),
                    },
                    &stored,
                    subject,
                );
            }
            (Space::Output(_), Home::Stage(ports)) => {
                self.observe_patch_output(place, &ports.clone(), words::count(ty), act, &stored);
            }
            (Space::Uniform(..) | Space::Storage(..) | Space::Addressed(_), _) => {
                self.in_buffer(place, 0, |it, memory, bytes, address| {
                    let leaves = leaves(ty, address);
                    let (last_word, is_beyond) = it.last_word(ty, address, bytes);
                    let fails = it.b.and(address.inside, is_beyond);
                    it.report_buffer_end(place, fails, last_word, bytes);
                    let mut rest = &stored[..];
                    for run in leaves.chunk_by(are_adjacent_words) {
                        let (address, shift) = it.word_address(address, run[0].0);
                        let byte = (run[0].1.size() < 4).then(|| it.b.with(Op::ShrU, shift, 3));
                        let words = run
                            .iter()
                            .map(|&(_, scalar)| words::per_scalar(scalar))
                            .sum();
                        let stored = rest.split_off(..words).unwrap_or_default();
                        it.watch(
                            act,
                            Extent {
                                memory,
                                address,
                                byte,
                                words,
                            },
                            stored,
                            subject.clone(),
                        );
                    }
                    Words::new()
                });
            }
            _ => {}
        }
    }

    /// Watches each of the `size` words of an output that the invocations of a patch share.
    fn observe_patch_output(
        &mut self,
        place: &Place,
        ports: &[Port],
        size: usize,
        act: Act,
        stored: &[Value],
    ) {
        let (vertices, subject) = (self.vertices(place), self.subject(Some(place)));
        let per_vertex = size / vertices.len();
        for word in 0..size {
            let (vertex, choices) = &vertices[word / per_vertex];
            let stored = stored.get(word..=word).unwrap_or_default();
            for &(chosen, offset) in choices {
                let port = ports[offset + word % per_vertex];
                let (memory, address) = self.stage.patch_output(self.b, port, *vertex);
                let extent = Extent {
                    memory,
                    address,
                    byte: None,
                    words: 1,
                };
                self.when(chosen, |it| it.watch(act, extent, stored, subject.clone()));
            }
        }
    }

    pub(super) fn observe_texel(&mut self, texel: &Texel, act: Act) {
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
        let root = self.image_variable(texel);
        let (subject, position) = (
            self.subject(root.map(Place::from).as_ref()),
            self.position(texel),
        );
        self.with_image(texel.image, 0, |it, image, _| {
            let (
                Location {
                    memory,
                    address,
                    inside,
                },
                codec,
            ) = (image.locate(it.b, &position), image.state.codec);
            it.check_texel(image, &position, inside, subject.clone());
            let stored = match act {
                Act::Write(value) => {
                    let components = it.padded(value);
                    codec.encode(it.b, components)
                }
                _ => Words::new(),
            };
            // A packed texel is known by its first byte.
            let is_packed = image.state.is_packed;
            let extent = Extent {
                memory,
                address: it.b.with(Op::ShrU, address, if is_packed { 2 } else { 0 }),
                byte: is_packed.then(|| it.b.with(Op::And, address, 3)),
                words: if is_packed { 1 } else { codec.words() as usize },
            };
            let stored = &stored[..stored.len().min(extent.words)];
            it.watch(act, extent, stored, subject.clone());
            Words::new()
        });
    }

    fn watch(&mut self, act: Act, extent: Extent, stored: &[Value], subject: Subject) {
        let scope = match self.b.sharing(extent.memory) {
            Sharing::Workgroup => Scope::Workgroup,
            Sharing::Device => Scope::Device,
            _ => return,
        };
        let mut access = Access {
            kind: AccessKind::Write,
            scope,
            extent,
            values: stored.to_vec(),
            update: None,
            acquires: false,
        };
        match act {
            Act::Write(_) => {}
            Act::Read(id) if self.observer().guesses.contains(&(self.frame.id, id)) => {
                access.kind = AccessKind::Peek
            }
            Act::Read(_) => access.kind = AccessKind::Read,
            Act::Atomic(op, operand, result) => {
                access.kind = AccessKind::Atomic;
                if matches!(
                    op,
                    ir::AtomicOp::Min | ir::AtomicOp::Max | ir::AtomicOp::And | ir::AtomicOp::Or
                ) {
                    let update = self.update(op, operand);
                    (access.update, access.values) = (Some(update.op), update.operand.to_vec());
                }
                // Shaders put a fence before `barrier` by habit, so within a workgroup only a lock
                // counts as handing over.
                let may_lock = matches!(
                    op,
                    ir::AtomicOp::Exchange | ir::AtomicOp::CompareExchange(_)
                );
                let observer = self.observer();
                access.acquires = self.survey.is_heeded(self.frame.id, result)
                    && (observer.has_fence && may_lock
                        || observer.has_device_fence && scope == Scope::Device);
            }
        }
        let probe = self.probe();
        self.with_effect(|it| probe.access(it.b, access, subject));
    }

    /// Tests each index into an array, a matrix or a vector whose length is in its type.
    pub(super) fn check_indices(&mut self, place: &Place) {
        let mut ty = self.root_type(place);
        if let (Variable::Global(id), Some(vertices)) = (place.root, self.stage.patch_vertices())
            && matches!(&self.module.global(id).space, Space::Input(it) if it.per_vertex)
        {
            ty = Type::Array(ty.part(0).into(), Some(vertices));
            if let Some(&step @ Step::Constant(vertex)) = place.path.first()
                && vertex >= vertices
                && self.observer().finds_faults
            {
                let (subject, length) = (
                    self.subject(Some(&place.root.into())),
                    self.b.uint(vertices),
                );
                self.report_index(Value::ALL, subject, step, length);
            }
        }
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

    /// Reports the lanes in which the last word of an access is past the bytes that are bound.
    fn report_buffer_end(&mut self, place: &Place, fails: Value, last_word: Value, bytes: Value) {
        if let (Variable::Global(id), Some(&Step::Dynamic(pointer))) =
            (place.root, place.path.first())
            && let Space::Addressed(_) = self.module.global(id).space
        {
            let numbers = [&self.value(pointer)[..], &[last_word, bytes]].concat();
            let subject = self.subject(Some(place));
            return self.report(
                fails,
                FindingKind::OutOfBounds,
                subject,
                &numbers,
                describe_stray_address,
            );
        }
        let (mut array, mut ty) = (Place::from(place.root), self.root_type(place));
        for &step in &place.path {
            // An array at the root is one of buffers.
            if ty.part_count().is_none() && !array.path.is_empty() {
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

/// Tells of an access through an address, from its two words, the last word that it reaches and the size of its buffer.
fn describe_stray_address([low, high, last_word, bytes, ..]: [u32; 6]) -> String {
    let address = u64::from(high) << 32 | u64::from(low);
    match (bytes, (i64::from(last_word.cast_signed()) + 1) * 4) {
        _ if address == 0 => "the address is null".into(),
        (0, _) => format!("the address {address:#x} is in no buffer, or in one that was destroyed"),
        (_, ..=0) => {
            format!("from the address {address:#x}, it reaches before the start of its buffer")
        }
        (_, end) => {
            format!("from the address {address:#x}, it takes {end} bytes of a buffer of {bytes}")
        }
    }
}
