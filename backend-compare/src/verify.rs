//! Runs a step on both sides, compares its outputs, and brings the GPU in step.

use isogfx_api::{
    Difference, Result, Variation,
    backend::{Command, CommandList, Step},
};
use isogfx_compare::{Dispute, Ordered, Tolerance, settle};

use super::{
    block::Part,
    drift,
    objects::{self, GPU, SOFT},
    outputs::{self, Outputs},
    reading::{Reading, padded},
    sides::Sides,
    snapshot::Snapshot,
};

/// One step of a submission.
#[derive(Clone, Copy)]
pub struct Verifier<'a> {
    pub sides: &'a Sides,
    pub tolerance: &'a Tolerance,
    pub step: &'a Step,
    pub list: &'a CommandList,
    /// The words for the moment after the step.
    pub place: &'a dyn Fn() -> String,
}

impl Verifier<'_> {
    /// Gives all that differs or is unstable once `run` has run the step on both sides.
    pub fn verify(self, run: impl FnOnce() -> Result<()>) -> Result<Vec<Difference>> {
        let outputs = outputs::of(self.step, self.list);
        // Only shaders vary, so nothing else is run again.
        let before = match objects::commands_of(self.step).is_empty() {
            true => None,
            false => Some(Snapshot::take(self.sides, outputs.planes(), &outputs)?),
        };
        // What a failed step half wrote is brought in step too.
        let ran = run();
        let readings = self.read(&outputs);
        let readings = ran.and(readings)?;
        let has_two_types =
            outputs.dispatches > 1 && readings.iter().any(|it| outputs.has_two_types(it.output));
        let mut differences = match has_two_types {
            true => Vec::new(),
            false => self.judge(&readings, &outputs, before.as_ref())?,
        };
        self.sides
            .recycle(readings.into_iter().flat_map(|it| it.bytes));

        let may_hide_faults = has_two_types || differences.iter().any(|it| it.is_unstable);
        if let Some(before) = before.filter(|_| may_hide_faults && outputs.dispatches > 1) {
            before.restore()?;
            before.write_planes(GPU)?;
            differences = self.verify_each_dispatch()?;
        }
        Ok(differences)
    }

    /// Runs a compute pass again one dispatch at a time, so that an unstable dispatch hides no fault
    /// of those that read its results, and each result is read as the type that its own shader declares.
    fn verify_each_dispatch(self) -> Result<Vec<Difference>> {
        let Step::Compute(pass) = self.step else {
            return Ok(Vec::new());
        };
        let (mut list, mut pass) = (self.list.clone(), pass.clone());
        let commands = list.commands.drain(..).take(pass.commands.end);
        let commands: Vec<_> = commands.skip(pass.commands.start).collect();
        list.writes.clear();
        let (mut differences, mut dispatches) = (Vec::new(), 0..);
        for command in commands {
            if matches!(command, Command::Debug(_)) {
                continue;
            }
            let is_dispatch = outputs::is_dispatch(&command);
            list.commands.push(command);
            let Some(index) = is_dispatch.then(|| dispatches.next()).flatten() else {
                continue;
            };
            pass.commands = 0..list.commands.len();
            let step = Step::Compute(pass.clone());
            let mut on_gpu = objects::list_for(&list, GPU);
            on_gpu.steps.push(step.clone());
            let verifier = Verifier {
                step: &step,
                list: &list,
                place: &|| format!("{}, at its dispatch {index}", (self.place)()),
                ..self
            };
            differences.extend(verifier.verify(|| {
                self.sides.rerun(&step, &list, None)?;
                self.sides.run(GPU, &on_gpu)
            })?);
            list.commands.pop();
        }
        Ok(differences)
    }

    /// The outputs whose bytes differ. The GPU then has `soft`'s, but for depths.
    fn read<'o>(self, outputs: &'o Outputs) -> Result<Vec<Reading<'o>>> {
        let mut readings = Vec::new();
        for output in outputs
            .list
            .iter()
            .filter(|it| it.plane.is_readable_on_gpu())
        {
            let bytes = self
                .sides
                .on_both(|_, side| self.sides.read(&output.plane, side))?;
            if bytes[SOFT] == bytes[GPU] {
                self.sides.recycle(bytes);
                continue;
            }
            if !output.plane.is_depth() {
                self.sides.write(&output.plane, GPU, &bytes[SOFT])?;
            }
            readings.push(Reading::new(output, bytes));
        }
        Ok(readings)
    }

    fn judge(
        self,
        readings: &[Reading<'_>],
        outputs: &Outputs,
        before: Option<&Snapshot<'_>>,
    ) -> Result<Vec<Difference>> {
        let pass = match self.step {
            Step::Render(pass) => Some(pass),
            _ => None,
        };
        let mut drifted = pass.map(drift::inherited_by).unwrap_or_default();
        let parts = || {
            readings
                .iter()
                .flat_map(|it| it.parts.iter().map(move |part| (it, part)))
        };
        let bytes: Vec<_> = parts()
            .map(|(reading, part)| {
                reading
                    .bytes
                    .each_ref()
                    .map(|it| padded(it, part.range.clone()))
            })
            .collect();
        let mut disputes = Vec::new();
        for ((reading, part), [soft, gpu]) in parts().zip(&bytes) {
            let tolerance = reading.tolerance(self.tolerance, outputs.samples);
            // One dispatch may pass on to the next what it has ordered.
            let ordered = match outputs.dispatches {
                0 | 1 => part.ordered,
                _ => Ordered::Unknown,
            };
            let mut dispute = Dispute::new(&part.layout, [soft, gpu], &tolerance, ordered);
            if reading.output.is_target {
                dispute.concede(|pixel| drifted.contains(&pixel));
            }
            disputes.push(dispute);
        }
        if let Some(before) = before.filter(|_| disputes.iter().any(Dispute::is_open)) {
            self.measure(&mut disputes, readings, outputs, before)?;
        }

        let mut differences = Vec::new();
        for ((reading, part), dispute) in parts().zip(&disputes) {
            let comparison = dispute.comparison();
            if reading.output.is_target {
                drifted.extend(comparison.wrong.iter().chain(&comparison.excused));
            }
            if !comparison.agrees() || !comparison.excused.is_empty() {
                differences.push(Difference {
                    place: (self.place)(),
                    resource: reading.name(),
                    description: reading.describe(part.range.start, &comparison),
                    is_unstable: comparison.agrees(),
                });
            }
        }
        pass.inspect(|pass| drift::leave(pass, &drifted));
        Ok(differences)
    }

    /// Settles the disputes about the parts of the readings, and leaves `soft` as it was.
    fn measure(
        self,
        disputes: &mut [Dispute<'_>],
        readings: &[Reading<'_>],
        outputs: &Outputs,
        before: &Snapshot<'_>,
    ) -> Result<()> {
        // The GPU's shaders read its own depths, so the reruns read those too.
        let depths = outputs::sampled_depths(self.step, self.list);
        let after = Snapshot::take(self.sides, outputs.planes().chain(depths.clone()), outputs)?;
        let rerun = |variation: Variation| -> Result<_> {
            before.restore()?;
            self.sides.rerun(self.step, self.list, Some(variation))?;
            let mut results = Vec::new();
            for reading in readings {
                let bytes = self.sides.read(&reading.output.plane, SOFT)?;
                let part = |part: &Part| padded(&bytes, part.range.clone()).into_owned();
                results.extend(reading.parts.iter().map(part));
                self.sides.recycle([bytes]);
            }
            Ok(results)
        };
        let lent = (depths.iter())
            .try_for_each(|it| self.sides.write(it, SOFT, &self.sides.read(it, GPU)?));
        if lent.is_ok() {
            settle(disputes, |variation| rerun(variation).ok());
        }
        after.restore().and(lent)
    }
}
