//! AmberScript, the format of Khronos' shader tests, with WGSL as one more shader format.
//!
//! Parsing resolves every name and sizes every buffer, so that running is only a matter of
//! following ids.

mod buffer;
mod command;
mod lexer;
mod parse;
mod pipeline;
mod spirv;

use std::{fmt, io, path::Path};

pub(crate) use buffer::*;
pub(crate) use command::*;
use isogfx_api::Features;
use isogfx_shader::{ShaderSource, ir::Stage};
pub(crate) use pipeline::*;

pub(crate) type BufferId = usize;
pub(crate) type ShaderId = usize;
pub(crate) type PipelineId = usize;

/// A parsed script.
#[derive(Clone, Debug, Default)]
pub struct Script {
    /// What each `DEVICE_FEATURE` asks for.
    pub(crate) requirements: Vec<Requirement>,
    pub(crate) shaders: Vec<DeclaredShader>,
    pub(crate) buffers: Vec<Buffer>,
    pub(crate) pipelines: Vec<Pipeline>,
    pub(crate) commands: Vec<Command>,
}

#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    pub line: u32,
    pub name: String,
    pub features: Features,
}

#[derive(Clone, Debug)]
pub(crate) struct DeclaredShader {
    pub line: u32,
    /// `None` for a `multi` shader, whose stage each `ATTACH` gives.
    pub stage: Option<Stage>,
    pub source: ShaderSource,
}

impl Script {
    /// Reads and parses the script at `path`.
    pub fn load(path: &Path) -> Result<Self, ScriptError> {
        let text = read_text(path).map_err(|error| ScriptError {
            line: None,
            ..ScriptError::invalid(0, error.to_string())
        })?;
        Self::parse(&text, path)
    }

    /// Parses a script. Messages name `path`, and the files that it loads are beside that.
    pub fn parse(text: &str, path: &Path) -> Result<Self, ScriptError> {
        parse::parse(text, path)
    }

    /// For each buffer, whether a pipeline that may write it also binds an image, or a buffer that
    /// an earlier pipeline computed from one.
    pub(crate) fn buffers_from_images(&self) -> Vec<bool> {
        let mut from_images = vec![false; self.buffers.len()];
        for pipeline in &self.pipelines {
            let bound = || {
                let descriptors = pipeline.descriptors.iter();
                descriptors
                    .flat_map(|it| it.buffers.iter().map(move |range| (it.kind, range.buffer)))
            };
            if bound().any(|(_, id)| from_images[id] || self.buffers[id].image.is_some()) {
                for (kind, id) in bound().filter(|&(_, id)| self.buffers[id].image.is_none()) {
                    from_images[id] |= matches!(
                        kind,
                        DescriptorKind::Storage | DescriptorKind::StorageTexels
                    );
                }
            }
        }
        from_images
    }
}

/// The text of a UTF-8 file, without a byte order mark and with each line ended by `\n`.
/// Other bytes become U+FFFD, which does no harm in a comment and is an error in code.
fn read_text(path: &Path) -> io::Result<String> {
    let bytes = std::fs::read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n"))
}

/// Why a script cannot be parsed or run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScriptError {
    /// The line at fault, unless the file cannot be read.
    pub line: Option<u32>,
    /// What is wrong.
    pub message: String,
    /// Whether the script is valid, and needs something that the device lacks.
    pub is_unsupported: bool,
}

impl ScriptError {
    pub(crate) fn invalid(line: u32, message: impl Into<String>) -> Self {
        Self {
            line: Some(line),
            message: message.into(),
            is_unsupported: false,
        }
    }

    pub(crate) fn unsupported(line: u32, what: impl fmt::Display) -> Self {
        Self {
            is_unsupported: true,
            ..Self::invalid(line, format!("the device lacks {what}"))
        }
    }
}

impl fmt::Display for ScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for ScriptError {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_buffers_downstream_of_an_image_inherit_its_error() {
        let bind = |name, role, binding| {
            format!("BIND BUFFER {name} AS {role} DESCRIPTOR_SET 0 BINDING {binding}")
        };
        let pipeline = |name, first: String, second: String| {
            format!("PIPELINE compute {name}\nATTACH s\n{first}\n{second}\nEND\n")
        };
        let mut text =
            "#!amber\nSHADER compute s GLSL\nEND\nIMAGE image FORMAT R8_UNORM DIM_1D WIDTH 1\n"
                .to_owned();
        for name in ["settings", "apart", "sums", "total"] {
            text += &format!("BUFFER {name} DATA_TYPE float SIZE 1 FILL 0\n");
        }
        text += &pipeline(
            "a",
            bind("image", "storage_image", 0),
            bind("sums", "storage", 1),
        );
        text += &pipeline("b", bind("sums", "uniform", 0), bind("total", "storage", 1));
        text += &pipeline(
            "c",
            bind("image", "storage_image", 0),
            bind("settings", "uniform", 1),
        );
        text += &pipeline(
            "d",
            bind("settings", "uniform", 0),
            bind("apart", "storage", 1),
        );
        let script = Script::parse(&text, "a.amber".as_ref()).unwrap();
        assert_eq!(
            script.buffers_from_images(),
            [false, false, false, true, true]
        );
    }
}
