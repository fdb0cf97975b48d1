//! Gives each instruction a span: the user's line if debug information names one, and else the
//! instruction's own line in a listing of the module.

use std::{fmt::Write, ops::Range};

use rustc_hash::FxHashMap;

use super::binary::Instruction;
use crate::ir::{Source, Span};
use crate::spirv::{Id, limits::MAX_MISSING_LINES};

/// glslang puts lines of its own before the user's text, and ends them with this one.
const END_OF_PREAMBLE: &str = "\n#line 1\n";

/// The listing of a module, and the span of each instruction in it. It is the assembly that the
/// module came from, if `source` has that, and else has one opcode on each line.
pub fn listing(mut source: Source, instructions: &[Instruction]) -> (Source, Vec<Span>) {
    let mut spans = opcodes_in(&source.text);
    if spans.len() != instructions.len() {
        let mut text = String::with_capacity(16 * instructions.len());
        let mut first_lines = FxHashMap::default();
        let mut add_line = |instruction: &Instruction| {
            let start = text.len();
            // Copying an earlier line is much faster than formatting.
            match first_lines.get(&instruction.op) {
                Some(line) => text.extend_from_within(Range::clone(line)),
                None => {
                    _ = writeln!(text, "Op{:?}", instruction.op);
                    first_lines.insert(instruction.op, start..text.len());
                }
            }
            span(0, start, text.len() - 1)
        };
        spans = instructions.iter().map(&mut add_line).collect();
        source.text = text.into();
    }
    (source, spans)
}

fn span(source: usize, start: usize, end: usize) -> Span {
    Span {
        source: source as u32,
        start: start as u32,
        end: end as u32,
    }
}

/// Where assembly has an opcode, outside its strings and comments.
fn opcodes_in(assembly: &str) -> Vec<Span> {
    let (mut spans, mut at) = (Vec::new(), 0);
    let bytes = assembly.as_bytes();
    let run = |from: usize, ends: fn(&u8) -> bool| {
        let length = bytes[from..].iter().position(ends);
        length.map_or(bytes.len(), |length| from + length)
    };
    while let Some(&byte) = bytes.get(at) {
        at = match byte {
            b';' => run(at, |&byte| byte == b'\n'),
            b'"' => {
                let mut end = at + 1;
                while bytes.get(end).is_some_and(|&byte| byte != b'"') {
                    end += 1 + usize::from(bytes[end] == b'\\');
                }
                end + 1
            }
            _ if byte.is_ascii_whitespace() => at + 1,
            _ => {
                let end = run(at, |&byte| byte.is_ascii_whitespace() || byte == b';');
                if let [b'O', b'p', b'A'..=b'Z', ..] = bytes[at..end]
                    && !bytes[at..end].starts_with(b"OpenCL")
                {
                    spans.push(span(0, at, end));
                }
                end
            }
        };
    }
    spans
}

/// The user's files, and which of their lines each instruction comes from.
#[derive(Default)]
pub struct Lines {
    /// The name and the text of each file.
    files: Vec<(String, Vec<u8>)>,
    /// The position of the file that an `OpString` or a `DebugSource` names.
    positions: FxHashMap<Id, usize>,
    /// The file that more text belongs to.
    last_text: Option<usize>,
    /// A file and a line. It outlasts its block, since compilers do not repeat it in each.
    current: Option<(usize, u32)>,
    /// The position of an instruction, its file and its line.
    marks: Vec<(usize, usize, u32)>,
}

impl Lines {
    /// The position of the file whose name has this id. It is added if it is new.
    pub fn file(&mut self, id: Id, name: impl FnOnce() -> String) -> usize {
        *self.positions.entry(id).or_insert_with(|| {
            self.files.push((name(), Vec::new()));
            self.files.len() - 1
        })
    }

    /// Lets another id name a file.
    pub fn alias(&mut self, id: Id, file: usize) {
        self.positions.insert(id, file);
    }

    pub fn set_text(&mut self, file: usize, text: Vec<u8>) {
        self.files[file].1 = text;
        self.last_text = Some(file);
    }

    pub fn continue_text(&mut self, text: &[u8]) {
        if let Some(file) = self.last_text {
            self.files[file].1.extend(text);
        }
    }

    /// Sets where the next instructions come from. Line 0 stands for no line of the user's.
    pub fn go_to(&mut self, file: usize, line: u32) {
        if line > 0 {
            self.current = Some((file, line));
        }
    }

    pub fn forget(&mut self) {
        self.current = None;
    }

    /// Notes that the instruction at a position comes from the current line.
    pub fn mark(&mut self, position: usize) {
        let mark = self.current.map(|(file, line)| (position, file, line));
        self.marks.extend(mark);
    }

    /// Appends the files to `sources`, and moves the spans of marked instructions there. Blank
    /// lines stand for text that the module does not hold.
    pub fn finish(self, sources: &mut Vec<Source>, spans: &mut [Span]) {
        let first = sources.len();
        let mut files: Vec<_> = (self.files.iter().zip(first..))
            .map(|((_, bytes), source)| Text::new(source, bytes))
            .collect();
        let mut spare_lines = MAX_MISSING_LINES;
        for (position, file, line) in self.marks {
            if let Some(span) = files[file].line(line as usize, &mut spare_lines) {
                spans[position] = span;
            }
        }
        let named = self.files.into_iter().zip(files);
        sources.extend(named.map(|((name, _), file)| Source {
            name,
            text: file.text.into(),
            first_line: 1,
        }));
    }
}

/// One of the user's files.
struct Text {
    source: usize,
    /// It is empty or ends with a newline.
    text: String,
    /// Each line without the blanks around it.
    lines: Vec<Span>,
}

impl Text {
    fn new(source: usize, bytes: &[u8]) -> Self {
        let whole = String::from_utf8_lossy(bytes);
        let own = match whole.split_once(END_OF_PREAMBLE) {
            Some((preamble, own)) if preamble.starts_with("// OpModuleProcessed") => own,
            _ => &whole,
        };
        let mut file = Self {
            source,
            text: String::new(),
            lines: Vec::new(),
        };
        own.lines().for_each(|line| file.push(line));
        file
    }

    fn push(&mut self, line: &str) {
        let start = self.text.len() + line.len() - line.trim_start().len();
        // A line that has code is never empty, even if the module lacks its text.
        let code = span(self.source, start, start + line.trim().len().max(1));
        self.lines.push(code);
        self.text.push_str(line);
        self.text.push('\n');
    }

    fn line(&mut self, number: usize, spare_lines: &mut usize) -> Option<Span> {
        let missing = number.saturating_sub(self.lines.len());
        *spare_lines = spare_lines.checked_sub(missing)?;
        (0..missing).for_each(|_| self.push(""));
        Some(self.lines[number - 1])
    }
}
