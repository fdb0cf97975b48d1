//! The GLSL of the kernels.

use std::sync::Arc;

use isogfx_api::Result;
use isogfx_shader::ir::{Module, Stage};
use isogfx_shader::stages::{Junction, embed};
use isogfx_shader::{Include, Shader, ShaderSource, Specialization};

use crate::gpu::internal;

const INCLUDES: [(&str, &str); 3] = [
    ("common.glsl", include_str!("kernels/common.glsl")),
    ("allocate.glsl", include_str!("kernels/allocate.glsl")),
    ("link.glsl", include_str!("kernels/link.glsl")),
];

/// A kernel's text, and what it is specialized with.
pub struct Source {
    stage: Stage,
    text: &'static str,
    header: String,
    /// An include that is written for the pipeline.
    generated: Option<(&'static str, String)>,
}

impl Source {
    pub fn new(stage: Stage, text: &'static str) -> Self {
        Self {
            stage,
            text,
            header: "#version 450\n#extension GL_GOOGLE_include_directive : require\n".to_owned(),
            generated: None,
        }
    }

    pub fn compute(text: &'static str) -> Self {
        Self::new(Stage::Compute, text)
    }

    pub fn define(mut self, name: &str, value: impl Into<u32>) -> Self {
        self.header += &format!("#define {name} {}u\n", value.into());
        self
    }

    pub fn include(mut self, name: &'static str, text: String) -> Self {
        self.generated = Some((name, text));
        self
    }

    /// The kernel, if it has no stage inside it.
    pub fn compile(self) -> Result<Arc<Module>> {
        let stage = self.stage;
        Shader::parse(&self.finish())
            .and_then(|shader| shader.module(stage, None, &Specialization::new()))
            .map_err(internal)
    }

    /// The kernel with a stage inside it, which lies between two junctions.
    pub fn around(
        self,
        guest: &Module,
        inputs: &Junction,
        outputs: &Junction,
    ) -> Result<Arc<Module>> {
        let record = &outputs.vertex;
        let host = self
            .define("INPUT_WORDS", inputs.vertex.size())
            .define("OUTPUT_WORDS", record.size())
            .define(
                "CLEARED_WORDS",
                record.size() * u32::from(record.has_gaps()),
            )
            .define("PATCH_WORDS", inputs.patch.size() + outputs.patch.size());
        embed(guest, &host.finish(), inputs, outputs)
            .map(Arc::new)
            .map_err(internal)
    }

    fn finish(self) -> ShaderSource {
        let source = ShaderSource::glsl(self.stage, self.header + self.text);
        let generated = self.generated;
        source.include_resolver(move |request| {
            let generated = generated.iter().map(|(name, text)| (*name, text.as_str()));
            let mut known = INCLUDES.into_iter().chain(generated);
            let (name, text) =
                (known.find(|(name, _)| *name == request.path)).ok_or("no kernel has this part")?;
            Ok(Include {
                name: name.to_owned(),
                text: text.to_owned(),
            })
        })
    }
}
