//! The top level of a script, and the names that it declares.

mod bind;
mod command;
mod data;
mod features;
mod pipeline;
mod shader;
mod state;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use isogfx_api::SamplerDesc;
use isogfx_shader::ShaderSource;

use super::{
    BufferId, ColourTarget, PipelineId, Script, ShaderId, check_total_size,
    lexer::{Lexer, Result},
};

/// The colour target of graphics pipelines that bind none.
const DEFAULT_TARGET: &str = "framebuffer";

pub(super) fn parse(text: &str, path: &Path) -> Result<Script> {
    let mut parser = Parser {
        lexer: Lexer::new(text),
        path,
        script: Script::default(),
        virtual_files: Names::new("virtual file"),
        structs: Names::new("struct"),
        samplers: Names::new("sampler"),
        shader_ids: Names::new("shader"),
        buffer_ids: Names::new("buffer"),
        pipeline_ids: Names::new("pipeline"),
    };
    if !text.trim_start().starts_with("#!amber") {
        return Err(parser
            .lexer
            .error("a script is UTF-8 text that starts with `#!amber`"));
    }
    while let Some(keyword) = parser.lexer.next_word() {
        parser.parse_statement(keyword)?;
        parser.lexer.end_statement()?;
    }
    parser.add_default_targets()?;
    check_total_size(&parser.script.buffers)?;
    Ok(parser.script)
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    path: &'a Path,
    script: Script,
    virtual_files: Names<'a, (&'a str, u32)>,
    structs: Names<'a, data::Struct>,
    samplers: Names<'a, SamplerDesc>,
    shader_ids: Names<'a, ShaderId>,
    buffer_ids: Names<'a, BufferId>,
    pipeline_ids: Names<'a, PipelineId>,
}

impl Parser<'_> {
    fn parse_statement(&mut self, keyword: &str) -> Result<()> {
        let command = match keyword {
            "SHADER" => return self.parse_shader(),
            "VIRTUAL_FILE" => return self.parse_virtual_file(),
            "STRUCT" => return self.parse_struct(),
            "BUFFER" | "IMAGE" => return self.parse_buffer(keyword == "IMAGE"),
            "SAMPLER" => return self.parse_sampler(),
            "PIPELINE" => return self.parse_pipeline(),
            "DERIVE_PIPELINE" => return self.parse_derived_pipeline(),
            "DEVICE_FEATURE" => return self.parse_feature(),
            // What an extension adds to a script is itself either run or refused by name.
            "DEVICE_EXTENSION" | "INSTANCE_EXTENSION" => {
                return self.lexer.word("an extension's name").map(drop);
            }
            "DEVICE_PROPERTY" => {
                let name = self.lexer.word("a property's name")?;
                if name == "FloatControlsProperties.shaderSignedZeroInfNanPreserveFloat32" {
                    return Ok(());
                }
                return Err(self.lexer.unsupported(format_args!("the property {name}")));
            }
            "ACCELERATION_STRUCTURE" => return Err(self.lexer.unsupported("ray tracing")),
            // The device's own time limit stands in for Amber's.
            "SET" => {
                let setting = self
                    .lexer
                    .keyword("ENGINE_DATA")?
                    .keyword("fence_timeout_ms")?;
                return setting.integer().map(drop);
            }
            "REPEAT" => self.parse_repeat()?,
            _ => self.parse_command(keyword)?,
        };
        self.script.commands.push(command);
        Ok(())
    }

    /// Reads the name of a buffer.
    fn buffer(&mut self) -> Result<BufferId> {
        let lacks_target =
            |pipeline: &super::Pipeline| pipeline.is_graphics && pipeline.colour.is_empty();
        if { self.lexer }.eat(DEFAULT_TARGET) && self.script.pipelines.iter().any(lacks_target) {
            self.add_default_targets()?;
        }
        self.buffer_ids.find(&mut self.lexer)
    }

    fn add_default_targets(&mut self) -> Result<()> {
        for id in 0..self.script.pipelines.len() {
            let pipeline = &self.script.pipelines[id];
            if pipeline.is_graphics && pipeline.colour.is_empty() {
                let buffer = self.default_target()?;
                self.script.pipelines[id].colour.push(ColourTarget {
                    buffer,
                    location: 0,
                    level: 0,
                });
                self.size_targets(id)?;
            }
        }
        Ok(())
    }

    fn default_target(&mut self) -> Result<BufferId> {
        if let Some(&id) = self.buffer_ids.get(DEFAULT_TARGET) {
            return Ok(id);
        }
        let element = self.element("B8G8R8A8_UNORM", false)?;
        Ok(self.add_buffer(DEFAULT_TARGET, self.new_buffer(DEFAULT_TARGET, element)))
    }

    fn beside_script(&self, name: &str) -> PathBuf {
        self.path.with_file_name(name)
    }

    /// Names a shader's text after the script.
    fn in_script(&self, source: ShaderSource, first_line: u32) -> ShaderSource {
        source
            .name(self.path.display().to_string())
            .first_line(first_line)
    }
}

/// The declared things of one kind.
struct Names<'a, T> {
    kind: &'static str,
    declared: HashMap<&'a str, T>,
}

impl<'a, T> Names<'a, T> {
    fn new(kind: &'static str) -> Self {
        Self {
            kind,
            declared: HashMap::new(),
        }
    }

    /// Reads a name that is not yet taken.
    fn fresh(&self, lexer: &mut Lexer<'a>) -> Result<&'a str> {
        let name = lexer.word(&format!("the {}'s name", self.kind))?;
        match self.declared.contains_key(name) {
            true => Err(lexer.error(format!("there is already a {} named `{name}`", self.kind))),
            false => Ok(name),
        }
    }

    fn declare(&mut self, name: &'a str, thing: T) {
        self.declared.insert(name, thing);
    }

    fn get(&self, name: &str) -> Option<&T> {
        self.declared.get(name)
    }

    /// Reads a name and gives what it stands for.
    fn find(&self, lexer: &mut Lexer) -> Result<T>
    where
        T: Copy,
    {
        let name = lexer
            .try_word()
            .ok_or_else(|| lexer.expected(&format!("a {}", self.kind)))?;
        let found = self.get(name).copied();
        found.ok_or_else(|| lexer.error(format!("there is no {} named `{name}`", self.kind)))
    }
}
