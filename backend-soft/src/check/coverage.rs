//! Counts how often each line runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use isogfx_api::Coverage;
use isogfx_lanes::{Batch, Builder};
use isogfx_shader::ir::{Function, Module, Source, Statement};

use super::lines::Lines;
use super::{Checker, Line, Probe};

impl Checker {
    /// Lists the lines of a shader as not run, so that they show even if it never runs.
    pub fn add_shader(&self, module: &Module) {
        if !self.counts_lines {
            return;
        }
        let lines = Lines::of(module);
        for statement in module
            .functions
            .iter()
            .flat_map(Function::statements)
            .filter(|it| is_written(it))
        {
            self.counter(lines.locate(lines.find(statement.span)));
        }
    }

    /// How often each line has run.
    pub fn coverage(&self) -> Coverage {
        let mut coverage = Coverage::default();
        for (source, lines) in self.counts.lock().iter() {
            let counts = lines
                .iter()
                .map(|(&line, count)| (line, count.load(Relaxed)));
            coverage.add(source, counts);
        }
        coverage
    }

    fn counter(&self, (source, line): (&Source, u32)) -> Arc<AtomicU64> {
        let mut counts = self.counts.lock();
        let lines = counts.entry(source.clone()).or_default();
        lines.entry(line).or_default().clone()
    }
}

impl Probe {
    /// The line that a statement counts for, if lines are counted.
    pub fn counted_line(&self, statement: &Statement) -> Option<Line> {
        (self.checker().counts_lines && is_written(statement)).then(|| self.line(statement.span))
    }

    /// Counts a line once for each live lane.
    pub fn count(&self, b: &mut Builder, line: Line) {
        let counter = self.checker().counter(self.reporter.lines.locate(line));
        let count = move |batch: &mut Batch<'_, '_>| {
            let lanes = batch
                .chunks()
                .map(|chunk| u64::from(batch.lanes(chunk).0.count_ones()));
            counter.fetch_add(lanes.sum(), Relaxed);
        };
        b.call(Arc::new(count), &[], 0);
    }
}

/// Whether a statement comes from some text, and was not made up by a front end.
fn is_written(statement: &Statement) -> bool {
    statement.span.start < statement.span.end
}
