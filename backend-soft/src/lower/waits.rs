//! Barriers, and what a loop reads from other invocations, by which the lane program tells when it
//! waits.

use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use isogfx_lanes::Batch;
use isogfx_shader::ir::{self, Barrier, Step, ValueId, Variable};

use super::{Lowering, OBSERVED};

impl Lowering<'_> {
    /// One thread runs a workgroup, and its subgroups stay in lock-step. So only other workgroups
    /// could see its accesses out of order, on a CPU that orders memory weakly.
    pub(super) fn barrier(&mut self, barrier: Barrier) {
        if barrier.orders_across_workgroups() {
            let routine = |_: &mut Batch<'_, '_>| fence(Ordering::AcqRel);
            self.b.call(Arc::new(routine), &[], 0);
        }
        if barrier.waits_for_workgroup() {
            self.b.barrier();
        }
        self.watch_barrier(barrier);
    }

    /// Adds a value that was just defined to [`OBSERVED`], if it is an atomic or coherent read. Its
    /// indices count too, since a loop that walks through equal words is not waiting.
    pub(super) fn note_read(&mut self, id: ValueId) {
        let (function, module) = (self.frame.function, self.module);
        let op = &function.value(id).op;
        let is_coherent =
            |variable| matches!(variable, Variable::Global(id) if module.global(id).coherent);
        let (counts, texel) = match op {
            ir::Op::Load(place) => (is_coherent(place.root), None),
            ir::Op::Fetch(texel) => (
                self.image_variable(texel).is_some_and(is_coherent),
                Some(texel),
            ),
            // Using an unheeded result would keep the batches from running in parallel.
            ir::Op::Atomic(target, ..) => (
                self.survey.is_heeded(self.frame.id, id),
                match target {
                    ir::AtomicTarget::Texel(texel) => Some(texel),
                    ir::AtomicTarget::Place(_) => None,
                },
            ),
            _ => return,
        };
        if !counts {
            return;
        }
        let steps = op.place().into_iter().flat_map(|place| &place.path);
        let indices = steps.filter_map(|step| match *step {
            Step::Dynamic(index) => Some(index),
            Step::Constant(_) => None,
        });
        for part in indices
            .chain(texel.map(|texel| texel.coordinate))
            .chain([id])
        {
            for word in self.value(part) {
                self.variables[OBSERVED] = self.b.iadd(self.variables[OBSERVED], word);
            }
        }
    }
}
