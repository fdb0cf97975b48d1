//! The GLSL front end.

mod builtins;

use crate::{Diagnostic, Diagnostics, ShaderSource, ir, specialization::Specializer};

pub(crate) struct Unit(ir::Source);

pub(crate) fn parse(source: &ShaderSource, _stage: ir::Stage) -> Result<Unit, Diagnostics> {
    Ok(Unit(source.root()))
}

pub(crate) fn check(unit: &Unit, _: &mut Specializer<'_>) -> Result<ir::Module, Diagnostics> {
    let error = Diagnostic::general("GLSL is not supported yet");
    Err(Diagnostics::new(vec![error], vec![unit.0.clone()]))
}
