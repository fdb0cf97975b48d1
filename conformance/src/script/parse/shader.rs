//! `SHADER` and `VIRTUAL_FILE`.

use std::{collections::HashMap, io, path::Path};

use isogfx_shader::{Dialect, Include, ShaderSource, ir::Stage};

use super::Parser;
use crate::script::{DeclaredShader, lexer::Result, read_text, spirv};

pub(super) const STAGES: [(&str, Stage); 6] = [
    ("vertex", Stage::Vertex),
    ("tessellation_control", Stage::TessellationControl),
    ("tessellation_evaluation", Stage::TessellationEvaluation),
    ("geometry", Stage::Geometry),
    ("fragment", Stage::Fragment),
    ("compute", Stage::Compute),
];

const RAY_STAGES: [&str; 6] = [
    "ray_generation",
    "any_hit",
    "closest_hit",
    "miss",
    "intersection",
    "callable",
];

/// On one line, so that its coverage lands on the `SHADER` line.
const PASSTHROUGH: &str =
    "#version 450\nlayout(location = 0) in vec4 position; void main() { gl_Position = position; }";

impl<'a> Parser<'a> {
    pub(super) fn parse_virtual_file(&mut self) -> Result<()> {
        let name = self.virtual_files.fresh(&mut self.lexer)?;
        self.virtual_files.declare(name, self.lexer.text_block()?);
        Ok(())
    }

    pub(super) fn parse_shader(&mut self) -> Result<()> {
        let line = self.lexer.line();
        if RAY_STAGES.iter().any(|stage| self.lexer.eat(stage)) {
            return Err(self.lexer.unsupported("ray tracing"));
        }
        let stage = (!self.lexer.eat("multi"))
            .then(|| self.lexer.one_of(&STAGES))
            .transpose()?;
        let name = self.shader_ids.fresh(&mut self.lexer)?;
        let source = match (self.lexer.word("a shader format")?, stage) {
            ("PASSTHROUGH", Some(Stage::Vertex)) => {
                self.in_script(ShaderSource::glsl(Stage::Vertex, PASSTHROUGH), line - 1)
            }
            ("GLSL", Some(stage)) => self.parse_source(Dialect::Glsl(stage))?,
            ("WGSL", _) => self.parse_source(Dialect::Wgsl)?,
            ("SPIRV-ASM", _) => self.parse_assembly(line)?,
            ("SPIRV-HEX", _) => self.parse_hexadecimal()?,
            ("SPIRV-BIN", _) => self.parse_binary()?,
            (format @ ("HLSL" | "OPENCL-C"), _) => {
                return Err(self.lexer.unsupported(format_args!("shaders in {format}")));
            }
            (format, _) => {
                return Err(self.lexer.error(format!(
                    "`{format}` is no format for this shader: GLSL serves one stage, WGSL and \
                     SPIR-V any number, and PASSTHROUGH the vertex stage"
                )));
            }
        };
        self.shader_ids.declare(name, self.script.shaders.len());
        self.script.shaders.push(DeclaredShader {
            line,
            stage,
            source,
        });
        Ok(())
    }

    fn parse_source(&mut self, dialect: Dialect) -> Result<ShaderSource> {
        self.target_environment()?;
        self.parse_text(dialect)
    }

    fn target_environment(&mut self) -> Result<Option<&'a str>> {
        let is_given = self.lexer.eat("TARGET_ENV");
        is_given
            .then(|| self.lexer.word("a target environment"))
            .transpose()
    }

    fn parse_assembly(&mut self, line: u32) -> Result<ShaderSource> {
        let environment = self.target_environment()?;
        let text = self.parse_text(Dialect::Spirv)?;
        let binary = spirv::assemble(&text, environment, line)?.into();
        Ok(ShaderSource { binary, ..text })
    }

    fn parse_hexadecimal(&mut self) -> Result<ShaderSource> {
        let text = self.parse_source(Dialect::Spirv)?;
        let binary = spirv::decode_hexadecimal(&text)?.into();
        Ok(ShaderSource { binary, ..text })
    }

    fn parse_binary(&mut self) -> Result<ShaderSource> {
        self.target_environment()?;
        self.lexer.keyword("FILE")?;
        let (name, bytes) = self.file(|path| std::fs::read(path))?;
        Ok(ShaderSource::spirv(bytes).name(name))
    }

    /// The name of the file that comes next, and what `read` makes of it.
    fn file<T>(&mut self, read: impl FnOnce(&Path) -> io::Result<T>) -> Result<(String, T)> {
        let path = self
            .lexer
            .word("a file name")
            .map(|name| self.beside_script(name))?;
        let name = path.display().to_string();
        let contents = read(&path).map_err(|error| self.lexer.error(format!("{name}: {error}")))?;
        Ok((name, contents))
    }

    fn parse_text(&mut self, dialect: Dialect) -> Result<ShaderSource> {
        let source = if self.lexer.eat("FILE") {
            let (name, text) = self.file(read_text)?;
            ShaderSource::new(dialect, text).name(name)
        } else {
            let (text, first_line) = match self.lexer.eat("VIRTUAL_FILE") {
                true => self.virtual_files.find(&mut self.lexer)?,
                false => self.lexer.text_block()?,
            };
            self.in_script(ShaderSource::new(dialect, text), first_line)
        };
        Ok(self.with_includes(source))
    }

    /// Serves `#include` from the virtual files, and then from beside the including file.
    fn with_includes(&self, source: ShaderSource) -> ShaderSource {
        let files = self.virtual_files.declared.iter();
        let files: HashMap<_, _> = files
            .map(|(&name, &(text, _))| (name.to_owned(), text.to_owned()))
            .collect();
        let source = source.include_files();
        let Some(from_disk) = source.include_resolver.clone() else {
            return source;
        };
        source.include_resolver(move |request| {
            let sibling = Path::new(request.includer).with_file_name(request.path);
            let names = [sibling.to_str().unwrap_or_default(), request.path];
            match names.into_iter().find_map(|name| files.get_key_value(name)) {
                Some((name, text)) => Ok(Include {
                    name: name.clone(),
                    text: text.clone(),
                }),
                None => from_disk(request),
            }
        })
    }
}
