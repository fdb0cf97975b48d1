//! Shows accesses and barriers to the race detector.

use isogfx_lanes::{Op, Sharing, Value};
use isogfx_shader::ir::{self, AtomicOp, Barrier, Place, Space, Texel, Type, ValueId, Variable};

use super::{Observer, is_in_buffer};
use crate::check::{Access, AccessKind, Class, Extent, Link, Subject};
use crate::lower::buffer::{are_adjacent_words, leaves};
use crate::lower::variables::Home;
use crate::lower::words::{self, Words};
use crate::lower::{Lowering, Port, bits};

/// What a statement does with a place or a texel.
#[derive(Clone, Copy)]
pub(super) enum Act {
    /// Stores this value.
    Write(ValueId),
    /// Computes this value, which is a read or an atomic.
    Let(ValueId),
}

impl Lowering<'_> {
    /// Comes before the lanes wait at a barrier.
    pub(super) fn watch_arrival(&mut self, barrier: Barrier) {
        if self.observer().watches_races && barrier.waits_for_workgroup() {
            self.probe().arrive(self.b);
        }
    }

    /// Comes after they have passed it.
    pub(in crate::lower) fn watch_barrier(&mut self, barrier: Barrier) {
        if self.observer.as_ref().is_some_and(|it| it.watches_races) {
            // A read of coherent memory cannot be stale, and none starts before a barrier has ended.
            let acquires_all =
                barrier.waits_for_workgroup() && self.module.globals.iter().any(|it| it.coherent);
            let subject = self.subject(None);
            self.probe().pass(self.b, barrier, acquires_all, subject);
        }
    }

    /// Watches an access to a place of type `ty`.
    pub(super) fn watch_place(&mut self, place: &Place, ty: &Type, act: Act) {
        let (Variable::Global(id), true) = (place.root, self.observer().watches_races) else {
            return;
        };
        let (subject, space) = (self.subject(Some(place)), &self.module.global(id).space);
        let stored = match self.stored(act) {
            Some(value) => {
                let words = self.value(value);
                self.with_fixed_nans(ty, &words)
            }
            None => Words::new(),
        };
        match (space, self.home(place.root)) {
            (Space::Shared, &Home::Memory(spread)) => {
                let Observer {
                    hazards,
                    hands_over,
                    ..
                } = self.observer();
                if let (Act::Let(id), true, false) = (act, stored.is_empty(), *hands_over)
                    && !hazards.is_contested((self.frame.id, id))
                {
                    return;
                }
                let extent = Extent {
                    memory: spread.memory,
                    class: Class::Shared,
                    address: self.locate(spread, place).address,
                    part: None,
                    words: words::count(ty),
                };
                self.watch(act, extent, &stored, subject);
            }
            (Space::Output(_), Home::Stage(ports)) => {
                self.watch_patch_output(place, &ports.clone(), words::count(ty), act, &stored);
            }
            _ if is_in_buffer(space) => self.watch_buffer(place, ty, act, &stored, &subject),
            _ => {}
        }
    }

    fn watch_buffer(
        &mut self,
        place: &Place,
        ty: &Type,
        act: Act,
        stored: &[Value],
        subject: &Subject,
    ) {
        self.in_buffer(place, 0, |it, memory, _, address| {
            let mut rest = stored;
            for run in leaves(ty, address).chunk_by(are_adjacent_words) {
                let ((address, shift), size) =
                    (it.word_address(address, run[0].0), run[0].1.size());
                let (mut encoded, mut words) = (Words::new(), 0);
                for &(_, scalar) in run {
                    words += words::per_scalar(scalar);
                    if let Some(held) = rest.split_off(..words::per_scalar(scalar)) {
                        encoded.extend(bits::encode(it.b, scalar, held));
                    }
                }
                let extent = Extent {
                    memory,
                    class: Class::Buffer,
                    address,
                    part: (size < 4).then(|| (it.b.with(Op::ShrU, shift, 3), size)),
                    words,
                };
                it.watch(act, extent, &encoded, subject.clone());
            }
            Words::new()
        });
    }

    /// Watches each of the `size` words of an output that the invocations of a patch share.
    fn watch_patch_output(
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
                    class: Class::Shared,
                    address,
                    part: None,
                    words: 1,
                };
                self.when(chosen, |it| it.watch(act, extent, stored, subject.clone()));
            }
        }
    }

    pub(super) fn watch_texel(&mut self, texel: &Texel, act: Act) {
        if !self.observer().watches_races {
            return;
        }
        let (subject, position) = (self.texel_subject(texel), self.position(texel));
        self.with_image(texel.image, 0, |it, image, _| {
            let (location, codec) = (image.locate(it.b, &position), image.state.codec);
            let stored = match act {
                Act::Write(value) => {
                    let components = it.padded(value);
                    codec.encode(it.b, components)
                }
                Act::Let(_) => Words::new(),
            };
            let mut extent = Extent {
                memory: location.memory,
                class: Class::Image,
                address: location.address,
                part: None,
                words: codec.words() as usize,
            };
            // A packed texel is known by its first byte.
            if image.state.is_packed {
                let byte = it.b.with(Op::And, location.address, 3);
                let word = it.b.with(Op::ShrU, location.address, 2);
                extent.address = it.b.guarded(word, location.inside);
                (extent.part, extent.words) = (Some((byte, codec.bytes().min(4))), 1);
            }
            it.watch(
                act,
                extent,
                &stored[..stored.len().min(extent.words)],
                subject.clone(),
            );
            Words::new()
        });
    }

    /// The value that replaces what is there.
    fn stored(&self, act: Act) -> Option<ValueId> {
        match act {
            Act::Write(value) => Some(value),
            Act::Let(id) => match self.frame.function.value(id).op {
                ir::Op::Atomic(_, AtomicOp::Store | AtomicOp::Exchange, value, _) => Some(value),
                _ => None,
            },
        }
    }

    fn watch(&mut self, act: Act, extent: Extent, stored: &[Value], subject: Subject) {
        if !matches!(
            self.b.sharing(extent.memory),
            Sharing::Workgroup | Sharing::Device
        ) {
            return;
        }
        let mut access = Access {
            kind: AccessKind::Write,
            extent,
            values: stored.to_vec(),
            update: None,
        };
        let mut link = None;
        if let Act::Let(id) = act {
            let site = (self.frame.id, id);
            access.kind =
                self.observer()
                    .hazards
                    .kind(self.module, self.survey, site, extent.class);
            if let ir::Op::Atomic(_, op, operand, _) = self.frame.function.value(id).op {
                if matches!(
                    op,
                    AtomicOp::Min | AtomicOp::Max | AtomicOp::And | AtomicOp::Or
                ) {
                    let update = self.update(op, operand);
                    (access.update, access.values) = (Some(update.op), update.operand.to_vec());
                }
                link = self.observer().hands_over.then(|| Link {
                    reads: self.survey.is_heeded(self.frame.id, id),
                    writes: !matches!(access.kind, AccessKind::Peek | AccessKind::NarrowPeek)
                        && op != AtomicOp::Load,
                    restarts: op == AtomicOp::Store,
                });
            }
        }
        let probe = self.probe();
        self.with_effect(|it| {
            probe.access(it.b, access, subject);
            link.inspect(|&link| probe.follow(it.b, extent, link));
        });
    }
}
