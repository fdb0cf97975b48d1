//! What `soft` can tell about the shaders that it ran.

use std::fmt;

/// A line of shader text.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceLine {
    /// The name of the source.
    pub file: String,
    /// The line's number, from 1.
    pub line: u32,
}

impl SourceLine {
    /// The line on which `span` of `module` starts.
    pub fn of(module: &isogfx_shader::ir::Module, span: isogfx_shader::ir::Span) -> Self {
        let source = &module.sources[span.source as usize];
        Self {
            file: source.name.clone(),
            line: source.line_of(span.start),
        }
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A kind of fault that the checker finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FindingKind {
    /// An access outside a buffer, an array, an image or a texel buffer.
    OutOfBounds,
    /// Two unordered accesses to one place, of which at least one writes.
    DataRace,
    /// A read of a variable that nothing wrote.
    Uninitialized,
    /// A barrier that only part of a workgroup reaches.
    DivergentBarrier,
    /// An operation whose result the language leaves undefined.
    UndefinedOperation,
    /// The making of a NaN that reaches an output.
    Nan,
    /// A derivative, or a choice of mip level, in only a part of a quad.
    DivergentDerivative,
    /// No fault, but the place from which the checker had no memory left to look for races.
    Unchecked,
}

impl FindingKind {
    /// Each kind, and its name in messages.
    const NAMES: [(Self, &str); 8] = [
        (Self::OutOfBounds, "out-of-bounds"),
        (Self::DataRace, "data-race"),
        (Self::Uninitialized, "uninitialized"),
        (Self::DivergentBarrier, "divergent-barrier"),
        (Self::UndefinedOperation, "undefined-operation"),
        (Self::Nan, "nan"),
        (Self::DivergentDerivative, "divergent-derivative"),
        (Self::Unchecked, "unchecked"),
    ];
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize].1)
    }
}

impl std::str::FromStr for FindingKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::NAMES.into_iter().find(|&(_, name)| name == text);
        found.map(|(kind, _)| kind).ok_or_else(|| {
            let names = Self::NAMES.map(|(_, name)| name).join(", ");
            format!("`{text}` is no kind of finding; the kinds are {names}")
        })
    }
}

/// One run of a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(
    missing_docs,
    reason = "the fields are the built-in variables of the same names"
)]
pub enum Invocation {
    /// Of a vertex shader.
    Vertex { vertex: u32, instance: u32 },
    /// Of a tessellation or geometry shader.
    Primitive { primitive: u32, invocation: u32 },
    /// Of a fragment shader.
    Pixel { x: u32, y: u32 },
    /// Of a compute shader.
    Compute {
        workgroup: [u32; 3],
        local: [u32; 3],
    },
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vertex { vertex, instance } => {
                write!(f, "vertex {vertex} of instance {instance}")
            }
            Self::Primitive {
                primitive,
                invocation,
            } => {
                write!(f, "invocation {invocation} of primitive {primitive}")
            }
            Self::Pixel { x, y } => write!(f, "pixel ({x}, {y})"),
            Self::Compute { workgroup, local } => {
                write!(f, "invocation {local:?} of workgroup {workgroup:?}")
            }
        }
    }
}

/// A fault in a shader, reported once for each place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    /// Where it is: one line, or the two of a race.
    pub lines: Vec<SourceLine>,
    /// What kind it is.
    pub kind: FindingKind,
    /// The variable or block that it is about, if any.
    pub variable: Option<String>,
    /// That variable's group and binding, if it is a resource.
    pub binding: Option<(u32, u32)>,
    /// The first invocation that showed it.
    pub invocation: Invocation,
    /// What happened, with the numbers: `index 9 is past the 8 elements`.
    pub message: String,
    /// A hash of the source text that its lines are in. It tells apart shaders that have the same name.
    pub source_hash: u64,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.lines.iter().map(ToString::to_string).collect();
        write!(f, "{}: {}: ", lines.join(" and "), self.kind)?;
        if let Some(variable) = &self.variable {
            write!(f, "`{variable}`")?;
            if let Some((group, binding)) = self.binding {
                write!(f, " (group {group}, binding {binding})")?;
            }
            f.write_str(": ")?;
        }
        write!(f, "{}, in {}", self.message, self.invocation)
    }
}
