//! The WGSL front end: naga parses, validates and applies overrides, and this translates its IR.
//!
//! Our IR has no pointers, so a function is translated once for each set of variables that its
//! callers point it at, and reaches those directly. See [`Reference`](function::Reference).

mod expression;
mod function;
mod globals;
mod image;
mod interface;
mod limits;
mod math;
mod statement;
#[cfg(test)]
mod tests;
mod types;

use naga::{
    back::pipeline_constants::{PipelineConstantError, process_overrides},
    valid::{Capabilities, ModuleInfo, ValidationError, ValidationFlags, Validator},
};

use crate::{
    Diagnostic, Diagnostics, ShaderSource,
    builder::fold,
    ir::{self, Span, Stage},
    specialization::Specializer,
};

/// What naga lets a shader use. A device's own features are checked later, by reflection.
const CAPABILITIES: Capabilities = Capabilities::IMMEDIATES
    .union(Capabilities::FLOAT64)
    .union(Capabilities::SHADER_FLOAT16)
    .union(Capabilities::SHADER_INT16)
    .union(Capabilities::SHADER_INT64)
    .union(Capabilities::SHADER_INT64_ATOMIC_ALL_OPS)
    .union(Capabilities::SHADER_INT64_ATOMIC_MIN_MAX)
    .union(Capabilities::SHADER_FLOAT32_ATOMIC)
    .union(Capabilities::PRIMITIVE_INDEX)
    .union(Capabilities::CLIP_DISTANCES)
    .union(Capabilities::EARLY_DEPTH_TEST)
    .union(Capabilities::LINEAR_INTERPOLATION)
    .union(Capabilities::MULTISAMPLED_SHADING)
    .union(Capabilities::DUAL_SOURCE_BLENDING)
    .union(Capabilities::CUBE_ARRAY_TEXTURES)
    .union(Capabilities::STORAGE_TEXTURE_16BIT_NORM_FORMATS)
    .union(Capabilities::TEXTURE_ATOMIC)
    .union(Capabilities::TEXTURE_EXTERNAL)
    .union(Capabilities::SUBGROUP)
    .union(Capabilities::SUBGROUP_BARRIER)
    .union(Capabilities::DEBUG_PRINTF)
    .union(Capabilities::TEXTURE_AND_SAMPLER_BINDING_ARRAY)
    .union(Capabilities::TEXTURE_AND_SAMPLER_BINDING_ARRAY_NON_UNIFORM_INDEXING)
    .union(Capabilities::BUFFER_BINDING_ARRAY)
    .union(Capabilities::BUFFER_BINDING_ARRAY_NON_UNIFORM_INDEXING)
    .union(Capabilities::STORAGE_TEXTURE_BINDING_ARRAY)
    .union(Capabilities::STORAGE_TEXTURE_BINDING_ARRAY_NON_UNIFORM_INDEXING)
    .union(Capabilities::STORAGE_BUFFER_BINDING_ARRAY)
    .union(Capabilities::STORAGE_BUFFER_BINDING_ARRAY_NON_UNIFORM_INDEXING);

/// A valid shader whose overrides are still open.
pub(crate) struct Unit {
    source: ir::Source,
    module: Box<naga::Module>,
    info: ModuleInfo,
}

impl Unit {
    pub(crate) fn entry_points(&self) -> impl Iterator<Item = (&str, Stage)> {
        let entry_points = self.module.entry_points.iter();
        entry_points.map(|entry| (entry.name.as_str(), stage(entry.stage)))
    }

    pub(crate) fn has_overrides_without_defaults(&self) -> bool {
        self.module
            .overrides
            .iter()
            .any(|(_, constant)| constant.init.is_none())
    }

    /// The values that `specializer` has for the overrides, under the keys that naga wants.
    fn overrides(
        &self,
        specializer: &mut Specializer<'_>,
    ) -> Result<naga::back::PipelineConstants, Diagnostic> {
        let mut values = naga::back::PipelineConstants::default();
        for (handle, constant) in self.module.overrides.iter() {
            let span = span(self.module.overrides.get_span(handle));
            let (Some(name), Some(scalar)) = (
                &constant.name,
                self.module.types[constant.ty].inner.scalar(),
            ) else {
                continue;
            };
            let scalar = types::scalar(scalar);
            let bits = specializer.declare(constant.id.map(u32::from), Some(name), scalar);
            if let Some(bits) = bits.map_err(|message| Diagnostic::new(span, message))? {
                let value = match scalar.is_float() {
                    true => fold::to_float(scalar, bits),
                    false => fold::to_integer(scalar, bits) as f64,
                };
                values.insert(
                    constant
                        .id
                        .map_or_else(|| name.clone(), |id| id.to_string()),
                    value,
                );
            }
        }
        Ok(values)
    }
}

/// Parses and validates a shader, and declares its overrides.
pub(crate) fn parse(
    source: &ShaderSource,
    specializer: &mut Specializer<'_>,
) -> Result<Unit, Diagnostics> {
    let parse = || {
        if let Some((name, _)) = source.defines.first() {
            let error =
                Diagnostic::general(format!("WGSL has no macros, so `{name}` cannot be defined"));
            return Err(error.note("declare an `override` instead"));
        }
        let module = naga::front::wgsl::parse_str(&source.text).map_err(|error| {
            let notes = error.notes().map(str::to_owned).collect();
            Diagnostic {
                notes,
                ..located(error.message().into(), error.labels())
            }
        })?;
        let info = Validator::new(ValidationFlags::all(), CAPABILITIES).validate(&module);
        let unit = Unit {
            source: source.root(),
            info: info.map_err(|error| invalid(&error))?,
            module: module.into(),
        };
        unit.overrides(specializer)?;
        Ok(unit)
    };
    limits::with_stack_for(&source.text, parse)
        .map_err(|error| Diagnostics::new(vec![error], vec![source.root()]))
}

/// The IR of the entry point at this position.
pub(crate) fn translate(
    unit: &Unit,
    index: usize,
    specializer: &mut Specializer<'_>,
) -> Result<ir::Module, Diagnostics> {
    let translate = || {
        let entry = &unit.module.entry_points[index];
        let (overrides, key) = (
            unit.overrides(specializer)?,
            (entry.stage, entry.name.as_str()),
        );
        let resolved = process_overrides(&unit.module, &unit.info, Some(key), &overrides);
        let (module, info) = resolved.map_err(|error| match error {
            PipelineConstantError::ValidationError(error) => invalid(&error),
            PipelineConstantError::MissingValue(key) => Diagnostic::general(format!(
                "the override `{key}` has no default, so the pipeline must give it a value"
            )),
            error => Diagnostic::general(error.to_string()),
        })?;
        // Resolving overrides may drop the other entry points.
        let index = index.min(module.entry_points.len() - 1);
        globals::Translator::new(&module, &info, index)?.run(unit.source.clone())
    };
    limits::with_stack_for(&unit.source.text, translate)
        .map_err(|error| Diagnostics::new(vec![error], vec![unit.source.clone()]))
}

/// An error at the first of its labels.
fn located<'a>(message: String, labels: impl Iterator<Item = (naga::Span, &'a str)>) -> Diagnostic {
    let labels: Vec<_> = labels
        .map(|(at, text)| (span(at), text.to_owned()))
        .collect();
    Diagnostic {
        span: labels.first().map(|label| label.0),
        labels: labels
            .into_iter()
            .filter(|label| !label.1.is_empty())
            .collect(),
        ..Diagnostic::general(message)
    }
}

/// naga goes from the function down to the fault, and the fault is what to show first.
fn invalid(error: &naga::WithSpan<ValidationError>) -> Diagnostic {
    let outermost: &dyn std::error::Error = error.as_inner();
    let causes = std::iter::successors(Some(outermost), |error| error.source());
    let mut notes: Vec<_> = causes.map(ToString::to_string).collect();
    let innermost = error.spans().last().map(|(at, _)| (*at, ""));
    let error = located(notes.pop().unwrap_or_default(), innermost.into_iter());
    Diagnostic { notes, ..error }
}

fn unsupported(span: Span, what: &str) -> Diagnostic {
    Diagnostic::new(span, format!("{what} is not supported"))
}

fn span(span: naga::Span) -> Span {
    let range = span.to_range().unwrap_or_default();
    Span {
        source: 0,
        start: range.start as u32,
        end: range.end as u32,
    }
}

/// The other stages need capabilities that are not given.
fn stage(stage: naga::ShaderStage) -> Stage {
    match stage {
        naga::ShaderStage::Vertex => Stage::Vertex,
        naga::ShaderStage::Fragment => Stage::Fragment,
        _ => Stage::Compute,
    }
}
