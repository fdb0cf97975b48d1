//! Gives every line of a module's sources one small number.

use std::hash::BuildHasher;

use isogfx_api::SourceLine;
use isogfx_shader::ir::{Language, Module, Source, Span};
use rustc_hash::FxBuildHasher;

/// A line of a module, counted through all its sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Line(pub(super) u32);

/// The lines of a module.
pub(super) struct Lines {
    sources: Vec<Source>,
    /// A hash of the text of each source.
    hashes: Vec<u64>,
    /// The source and the first byte of each line.
    starts: Vec<(u32, u32)>,
    is_spirv: bool,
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
        // For a file that SPIR-V only names, each module has its own number of blank lines.
        let hash = |source: &Source| FxBuildHasher.hash_one(source.text.trim_end());
        Self {
            sources: module.sources.clone(),
            hashes: module.sources.iter().map(hash).collect(),
            starts,
            is_spirv: module.language == Language::Spirv,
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

    /// A hash of the text of a line's source.
    pub fn source_hash(&self, line: Line) -> u64 {
        self.hashes[self.starts[line.0 as usize].0 as usize]
    }

    /// The opcode of a line that stands for an instruction of SPIR-V, which names no line of its source.
    pub fn opcode(&self, line: Line) -> Option<&str> {
        let (source, start) = self.starts[line.0 as usize];
        let text = self.sources[source as usize].text[start as usize..]
            .lines()
            .next()?;
        let is_opcode = text.starts_with("Op") && text.bytes().all(|it| it.is_ascii_alphanumeric());
        (self.is_spirv && source == 0 && is_opcode).then_some(text)
    }

    /// Says in a message where something happens.
    pub fn phrase(&self, line: Line) -> String {
        let (_, number) = self.locate(line);
        match self.opcode(line) {
            Some(opcode) => format!("at instruction {number} ({opcode})"),
            None => format!("on line {number}"),
        }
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
