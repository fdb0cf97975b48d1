//! Tests that accesses are in bounds. Each test gives the taint of what is read, as
//! [`Lowering::report`] does.

use isogfx_api::FindingKind;
use isogfx_lanes::Value;
use isogfx_shader::ir::{self, GlobalId, Place, Space, Step, Texel, Type, ValueId, Variable};

use super::{Timing, is_in_buffer, typical_part};
use crate::check::{Number, Subject, merge_taints};
use crate::lower::Lowering;
use crate::lower::words::{self, Words};
use crate::sample::{Image, Position};

impl Lowering<'_> {
    /// Tests an access to a place of type `ty`.
    pub(super) fn check_place(&mut self, place: &Place, ty: &Type, timing: Timing) -> Value {
        let of_indices = self.check_indices(place, timing);
        let is_in_buffer = matches!(place.root, Variable::Global(id) if is_in_buffer(&self.module.global(id).space));
        if !is_in_buffer || !self.observer().finds_faults {
            return of_indices;
        }
        let of_end = self.in_buffer(place, 1, |it, _, bytes, address| {
            let (last_word, is_beyond) = it.last_word(ty, address, bytes);
            let fails = it.b.and(address.inside, is_beyond);
            Words::from_slice(&[it.report_buffer_end(place, (fails, timing), last_word, bytes)])
        });
        merge_taints(self.b, &[of_indices, of_end[0]])
    }

    pub(super) fn check_texel(&mut self, texel: &Texel, timing: Timing) -> Value {
        let indices = [
            Some(texel.coordinate),
            texel.layer,
            texel.level,
            texel.sample,
        ];
        let mut taints: Words = (indices.into_iter().flatten())
            .map(|index| self.depend_on(index, timing))
            .collect();
        if self.observer().finds_faults {
            let (subject, position) = (self.texel_subject(texel), self.position(texel));
            taints.extend(self.with_image(texel.image, 1, |it, image, _| {
                let inside = image.locate(it.b, &position).inside;
                let outside = it.b.not(inside);
                let taint = it.when(outside, |it| {
                    it.report_position(image, &position, timing, subject.clone())
                });
                Words::from_slice(&[it.b.and(outside, taint)])
            }));
        }
        merge_taints(self.b, &taints)
    }

    /// Tests each index into an array, a matrix or a vector whose length is in its type.
    pub(super) fn check_indices(&mut self, place: &Place, timing: Timing) -> Value {
        let (mut ty, mut taints) = (self.root_type(place), Words::new());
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
                taints.push(self.report_index((Value::ALL, timing), subject, step, length));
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
                    taints.push(self.check_index(index, &ty, timing, subject));
                    ty.part(0)
                }
            };
        }
        merge_taints(self.b, &taints)
    }

    pub(super) fn check_index(
        &mut self,
        index: ValueId,
        whole: &Type,
        timing: Timing,
        subject: Subject,
    ) -> Value {
        let of_index = self.depend_on(index, timing);
        let (Some(count), true) = (whole.part_count(), self.observer().finds_faults) else {
            return of_index;
        };
        let (word, count) = (self.word(index), self.b.uint(count));
        let fits = self.b.ult(word, count);
        let fails = self.b.not(fits);
        let own = self.report_index((fails, timing), subject, Step::Dynamic(index), count);
        merge_taints(self.b, &[of_index, own])
    }

    /// Tests that an index into an array of images or samplers names a descriptor that was written.
    pub(super) fn check_element_is_bound(&mut self, id: GlobalId, element: ValueId) {
        let (global, index) = (self.module.global(id), self.word(element));
        let (Some(binding), true) = (global.binding(), self.observer().finds_faults) else {
            return;
        };
        // An index outside a declared length has its own finding.
        let mut fails = global
            .ty
            .part_count()
            .map_or(Value::ALL, |count| self.in_range(index, count));
        for candidate in self.resources.candidates(self.b, binding, index) {
            if candidate.has_image_or_sampler() {
                fails = self.b.and_not(fails, candidate.lanes);
            }
        }
        let subject = self.subject(Some(&Variable::Global(id).into()));
        self.report(
            (fails, Timing::Now),
            FindingKind::OutOfBounds,
            subject,
            &[index],
            |[index, ..]| format!("nothing is bound at index {index}"),
        );
    }

    /// Reports the lanes in which the last word of an access is past the bytes that are bound.
    fn report_buffer_end(
        &mut self,
        place: &Place,
        fails: (Value, Timing),
        last_word: Value,
        bytes: Value,
    ) -> Value {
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
            ty = ty.part(typical_part(step));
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
        )
    }

    fn report_index(
        &mut self,
        fails: (Value, Timing),
        subject: Subject,
        step: Step,
        length: Value,
    ) -> Value {
        let scalar = match step {
            Step::Dynamic(index) => self.scalar_of(index),
            Step::Constant(_) => ir::Scalar::U32,
        };
        let numbers = [self.index_of(step), length];
        self.report(
            fails,
            FindingKind::OutOfBounds,
            subject,
            &numbers,
            move |[index, length, ..]| {
                let index = Number::read(scalar, &mut [index].into_iter());
                format!("index {index} is outside its length of {length}")
            },
        )
    }

    /// Reports, in every live lane, the first part of a position that is out of range.
    fn report_position(
        &mut self,
        image: &Image,
        position: &Position,
        timing: Timing,
        subject: Subject,
    ) -> Value {
        let bounds = image.bounds(self.b, position);
        let mut numbers = [Value::ZERO; 3];
        for (part, &(index, count)) in bounds.iter().enumerate().rev() {
            let (fails, found) = (
                self.b.ule(count, index),
                [self.b.uint(part as u32), index, count],
            );
            words::merge(self.b, fails, &found, &mut numbers);
        }
        self.report(
            (Value::ALL, timing),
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
        )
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
