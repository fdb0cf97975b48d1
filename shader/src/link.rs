//! Whether one stage's outputs fit the next stage's inputs.

use crate::{
    Diagnostic, Diagnostics, InterfaceSlot,
    ir::{Module, Span},
    reflect::interface,
};

/// Checks that `earlier` has an output, of the same component type, for each component of each
/// input that `later` uses.
///
/// # Errors
///
/// Every input that lacks one.
pub fn check_link(earlier: &Module, later: &Module) -> Result<(), Diagnostics> {
    let outputs = interface::slots(earlier, true);
    let mut errors = Vec::new();
    let mut reported = Vec::new();
    for input in interface::slots(later, false) {
        if !input.used || reported.contains(&input.global) {
            continue;
        }
        let Some((problem, output)) = mismatch(&input, &outputs) else {
            continue;
        };
        let message = format!(
            "the {} shader reads `{}` at location {}, but the {} shader {problem}",
            later.stage, input.name, input.slot.location, earlier.stage,
        );
        let mut error = Diagnostic::new(later.global(input.global).span, message);
        if let Some(output) = output {
            let span = earlier.global(output.global).span;
            let source = span.source + later.sources.len() as u32;
            error = error.label(Span { source, ..span }, "the output is declared here");
        }
        errors.push(error);
        reported.push(input.global);
    }
    if errors.is_empty() {
        return Ok(());
    }
    let sources = [&later.sources[..], &earlier.sources[..]].concat();
    Err(Diagnostics::new(errors, sources))
}

/// What the earlier stage does wrong for this input, and the output at fault.
fn mismatch<'a>(
    input: &InterfaceSlot,
    outputs: &'a [InterfaceSlot],
) -> Option<(String, Option<&'a InterfaceSlot>)> {
    let mut previous: Option<&InterfaceSlot> = None;
    for component in input.components() {
        let covering = || {
            outputs
                .iter()
                .filter(|output| output.components().contains(&component))
        };
        let output = covering().find(|output| output.patch == input.patch);
        let Some(output) = output.or_else(|| covering().next()) else {
            let problem = match previous {
                Some(output) => format!(
                    "writes only {} of its {} components",
                    output.width, input.width
                ),
                None => "has no output there".into(),
            };
            return Some((problem, previous));
        };
        if output.patch != input.patch {
            let rate = if output.patch { "patch" } else { "vertex" };
            return Some((format!("writes it for each {rate}"), Some(output)));
        }
        if output.scalar != input.scalar {
            let problem = format!(
                "writes {:?} components, not {:?}",
                output.scalar, input.scalar
            );
            return Some((problem.to_lowercase(), Some(output)));
        }
        previous = Some(output);
    }
    None
}
