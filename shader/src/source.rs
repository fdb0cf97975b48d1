//! What a user hands to the compiler.

use std::{fmt, path::Path, sync::Arc};

use crate::ir::{self, Stage};

/// The language of a [`ShaderSource`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Vulkan GLSL, whose text is for one stage.
    Glsl(Stage),
    /// WGSL, whose text may hold entry points of several stages.
    Wgsl,
    /// A SPIR-V module for Vulkan, which may hold entry points of several stages.
    Spirv,
}

impl Dialect {
    /// The dialect that a file name implies: `.wgsl`, `.spv`, or one of `.vert`, `.tesc`, `.tese`, `.geom`,
    /// `.frag` and `.comp`, which `.glsl` may follow.
    pub fn from_path(path: &Path) -> Option<Self> {
        Some(match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "vert" => Self::Glsl(Stage::Vertex),
            "tesc" => Self::Glsl(Stage::TessellationControl),
            "tese" => Self::Glsl(Stage::TessellationEvaluation),
            "geom" => Self::Glsl(Stage::Geometry),
            "frag" => Self::Glsl(Stage::Fragment),
            "comp" => Self::Glsl(Stage::Compute),
            "wgsl" => Self::Wgsl,
            "spv" => Self::Spirv,
            "glsl" => return Self::from_path(path.file_stem()?.as_ref()),
            _ => return None,
        })
    }
}

/// An `#include` line, as a resolver sees it.
#[derive(Clone, Copy, Debug)]
pub struct IncludeRequest<'a> {
    /// What stands between the quotes or the angle brackets.
    pub path: &'a str,
    /// The name of the source that holds the line.
    pub includer: &'a str,
}

/// The file that an `#include` names.
#[derive(Clone, Debug)]
pub struct Include {
    /// The name that messages show, and the `includer` of its own includes.
    pub name: String,
    /// Its text.
    pub text: String,
}

/// Finds the file that an `#include` names, or says why it cannot.
pub type IncludeResolver = Arc<dyn Fn(IncludeRequest<'_>) -> Result<Include, String> + Send + Sync>;

/// The text or the binary of a shader, and how to read it.
#[derive(Clone)]
pub struct ShaderSource {
    /// Its language.
    pub dialect: Dialect,
    /// The name that messages show.
    pub name: String,
    /// Its text. For SPIR-V it is empty, or the assembly that the binary was made from.
    pub text: Arc<str>,
    /// The bytes of a SPIR-V module.
    pub binary: Arc<[u8]>,
    /// Whether SPIR-V's subpass inputs are 2D arrays, read at the layer or view that is being drawn.
    /// Otherwise they are plain 2D textures, as in GLSL.
    pub layered_subpass_inputs: bool,
    /// SPIR-V: sets [`Modes::keeps_missing_alpha`](crate::ir::Modes::keeps_missing_alpha), and accepts what only
    /// the Vulkan driver runs: `MinLod`, 64-bit images, stencil export, and cube-array comparisons with gradients.
    pub for_driver: bool,
    /// The number of the text's first line.
    pub first_line: u32,
    /// GLSL macros and their bodies, defined before the first line.
    pub defines: Vec<(String, String)>,
    /// What serves GLSL's `#include`. Without one, an `#include` is an error.
    pub include_resolver: Option<IncludeResolver>,
}

impl ShaderSource {
    /// GLSL or WGSL text. A byte order mark is dropped.
    pub fn new(dialect: Dialect, text: impl AsRef<str>) -> Self {
        Self {
            dialect,
            name: "shader".into(),
            text: text.as_ref().trim_start_matches('\u{feff}').into(),
            binary: Arc::default(),
            layered_subpass_inputs: false,
            for_driver: false,
            first_line: 1,
            defines: Vec::new(),
            include_resolver: None,
        }
    }

    /// GLSL for one stage.
    pub fn glsl(stage: Stage, text: impl AsRef<str>) -> Self {
        Self::new(Dialect::Glsl(stage), text)
    }

    /// WGSL.
    pub fn wgsl(text: impl AsRef<str>) -> Self {
        Self::new(Dialect::Wgsl, text)
    }

    /// A SPIR-V module, as a `.spv` file has it. It may be in either byte order.
    pub fn spirv(binary: impl AsRef<[u8]>) -> Self {
        Self {
            binary: binary.as_ref().into(),
            ..Self::new(Dialect::Spirv, "")
        }
    }

    /// A SPIR-V module, as its words.
    pub fn spirv_words(words: &[u32]) -> Self {
        let bytes = words.iter().flat_map(|word| word.to_le_bytes());
        Self::spirv(bytes.collect::<Vec<_>>())
    }

    /// Gives the assembly that SPIR-V was made from, so that messages name its lines.
    #[must_use]
    pub fn assembly(mut self, text: &str) -> Self {
        self.text = text.into();
        self
    }

    /// Sets the name that messages show, usually the file's path.
    #[must_use]
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Sets the number of the first line, for a shader that is embedded in a larger file.
    #[must_use]
    pub fn first_line(mut self, line: u32) -> Self {
        self.first_line = line;
        self
    }

    /// Defines a GLSL macro.
    #[must_use]
    pub fn define(mut self, name: impl Into<String>, body: impl ToString) -> Self {
        self.defines.push((name.into(), body.to_string()));
        self
    }

    /// Serves GLSL's `#include` with this function.
    #[must_use]
    pub fn include_resolver(
        mut self,
        resolver: impl Fn(IncludeRequest<'_>) -> Result<Include, String> + Send + Sync + 'static,
    ) -> Self {
        self.include_resolver = Some(Arc::new(resolver));
        self
    }

    /// Serves GLSL's `#include` from the file system, relative to the including source's name.
    #[must_use]
    pub fn include_files(self) -> Self {
        self.include_resolver(|request| {
            let path = Path::new(request.includer).with_file_name(request.path);
            let name = path.display().to_string();
            match std::fs::read(&path) {
                Ok(bytes) => Ok(Include {
                    name,
                    text: String::from_utf8_lossy(&bytes).into(),
                }),
                Err(error) => Err(format!("{name}: {error}")),
            }
        })
    }

    /// The text as the first of a module's sources.
    pub(crate) fn root(&self) -> ir::Source {
        ir::Source {
            name: self.name.clone(),
            text: self.text.clone(),
            first_line: self.first_line,
        }
    }
}

impl fmt::Debug for ShaderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShaderSource")
            .field("dialect", &self.dialect)
            .field("name", &self.name)
            .field("defines", &self.defines)
            .finish_non_exhaustive()
    }
}
