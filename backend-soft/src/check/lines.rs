//! Gives every line of a module's sources one small number.

use isogfx_api::SourceLine;
use isogfx_shader::ir::{Module, Source, Span};

/// A line of a module, counted through all its sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Line(pub(super) u32);

/// The lines of a module.
pub(super) struct Lines {
    sources: Vec<Source>,
    /// The source and the first byte of each line.
    starts: Vec<(u32, u32)>,
}

impl Lines {
    pub fn of(module: &Module) -> Self {
        let mut starts = Vec::new();
        for (index, source) in (0..).zip(&module.sources) {
            starts.push((index, 0));
            starts.extend(
                source
                    .text
                    .match_indices('\n')
                    .map(|(end, _)| (index, end as u32 + 1)),
            );
        }
        Self {
            sources: module.sources.clone(),
            starts,
        }
    }

    /// The line on which a span starts.
    pub fn find(&self, span: Span) -> Line {
        let after = self
            .starts
            .partition_point(|&start| start <= (span.source, span.start));
        Line(after as u32 - 1)
    }

    /// The source of a line, and its number there.
    pub fn locate(&self, line: Line) -> (&Source, u32) {
        let index = self.starts[line.0 as usize].0;
        let first = self.starts.partition_point(|&(source, _)| source < index) as u32;
        let source = &self.sources[index as usize];
        (source, source.first_line + line.0 - first)
    }

    /// A line as users know it.
    pub fn name(&self, line: Line) -> SourceLine {
        let (source, line) = self.locate(line);
        SourceLine {
            file: source.name.clone(),
            line,
        }
    }
}
