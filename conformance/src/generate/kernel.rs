//! A second opinion on compute shaders. Both back ends share one front end, whose mistakes they
//! would agree on.

use isogfx_compare::Tolerance;
use isogfx_shader::{Reflection, Shader, ShaderFeatures, Specialization, ir::Stage};

use super::Verdict;
use crate::{
    Contents, Script, Status,
    script::{Action, DescriptorKind, Work},
};

/// Runs GLSL without isogfx's front end.
pub trait Reference: Sync {
    /// Its name in messages.
    fn name(&self) -> &str;

    /// Whether it can run a shader that needs these features.
    fn supports(&self, features: ShaderFeatures) -> bool;

    /// Runs a kernel, and leaves the results in its buffers.
    ///
    /// # Errors
    ///
    /// Why it could not.
    fn run(&self, kernel: &mut Kernel) -> Result<(), String>;
}

/// One dispatch of a generated compute shader, which stays inside the buffers that it is given.
#[derive(Debug)]
#[non_exhaustive]
pub struct Kernel {
    /// The shader.
    pub glsl: String,
    /// Every buffer that it declares, and maybe more.
    pub buffers: Vec<KernelBuffer>,
    /// Its push constants.
    pub push_constants: Vec<u8>,
    /// The number of workgroups.
    pub groups: [u32; 3],
}

/// A buffer of a [`Kernel`].
#[derive(Debug)]
pub struct KernelBuffer {
    name: String,
    /// The index of its bind group.
    pub group: u32,
    /// Its number in that group.
    pub binding: u32,
    /// Whether it is a uniform buffer, and not a storage buffer.
    pub uniform: bool,
    /// Where the bound range starts.
    pub offset: u64,
    /// All of its contents.
    pub bytes: Vec<u8>,
}

impl Kernel {
    /// The kernel that a script is, if it is one, and the features that it needs.
    fn of(script: &Script) -> Option<(Self, ShaderFeatures)> {
        let ([shader], [pipeline], [command]) = (
            &script.shaders[..],
            &script.pipelines[..],
            &script.commands[..],
        ) else {
            return None;
        };
        let Action::Run {
            work: Work::Dispatch(groups),
            ..
        } = command.action
        else {
            return None;
        };
        let buffers = pipeline.descriptors.iter().map(|descriptor| {
            let is_plain = matches!(
                descriptor.kind,
                DescriptorKind::Uniform | DescriptorKind::Storage
            );
            let range = descriptor.buffers.first().filter(|_| is_plain)?;
            Some(KernelBuffer {
                name: script.buffers[range.buffer].name.clone(),
                group: descriptor.set,
                binding: descriptor.binding,
                uniform: descriptor.kind == DescriptorKind::Uniform,
                offset: range.offset,
                bytes: script.buffers[range.buffer].initial_bytes(),
            })
        });
        let kernel = Self {
            glsl: shader.source.text.to_string(),
            buffers: buffers.collect::<Option<_>>()?,
            push_constants: pipeline
                .push_constants
                .map(|id| script.buffers[id].initial_bytes())
                .unwrap_or_default(),
            groups,
        };
        let module = Shader::parse(&shader.source)
            .ok()?
            .module(Stage::Compute, None, &Specialization::new())
            .ok()?;
        Some((kernel, Reflection::of(&module).features))
    }
}

/// Fails the verdict where the reference's results are not `ours`, those of `soft`. The script then gets an `EXPECT`
/// of the first word that differs, so that it fails without the reference too.
pub(super) fn consult(
    reference: &dyn Reference,
    script: &Script,
    ours: &[Contents],
    verdict: &mut Verdict,
) {
    let Some((mut kernel, _)) =
        Kernel::of(script).filter(|(_, features)| reference.supports(*features))
    else {
        return;
    };
    let name = reference.name();
    if let Err(error) = reference.run(&mut kernel) {
        return verdict
            .outcome
            .add(Status::Error, format!("with {name}, {error}"));
    }
    verdict.has_reference = true;
    let (back_ends_differ, expectations) =
        (verdict.outcome.status == Status::Fail, verdict.script.len());
    for theirs in kernel.buffers {
        let Some(ours) = ours.iter().find(|ours| ours.name == theirs.name) else {
            continue;
        };
        let comparison = ours
            .layout
            .compare(&ours.bytes, &theirs.bytes, &Tolerance::EXACT);
        if let Some(first) = comparison.first.first() {
            verdict.outcome.add(
                Status::Fail,
                format!("`{}`: {}", ours.name, comparison.describe(["soft", name])),
            );
            if let isogfx_compare::Place::Element { byte, .. } = first.place {
                verdict.script += &format!(
                    "# As {name} has it.\nEXPECT {} IDX {byte} EQ {}\n",
                    ours.name, first.values[1]
                );
            }
        }
    }
    if back_ends_differ && verdict.script.len() == expectations {
        verdict
            .outcome
            .add(Status::Fail, format!("{name} agrees with soft"));
    }
}
