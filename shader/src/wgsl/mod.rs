//! The WGSL front end.

use crate::{Diagnostic, Diagnostics, ShaderSource, ir, specialization::Specializer};

pub(crate) enum Unit {}

impl Unit {
    pub(crate) fn entry_points(&self) -> impl Iterator<Item = (&str, ir::Stage)> {
        std::iter::empty()
    }
}

pub(crate) fn parse(source: &ShaderSource, _: &mut Specializer<'_>) -> Result<Unit, Diagnostics> {
    let error = Diagnostic::general("WGSL is not supported yet");
    Err(Diagnostics::new(vec![error], vec![source.root()]))
}

pub(crate) fn translate(
    unit: &Unit,
    _: usize,
    _: &mut Specializer<'_>,
) -> Result<ir::Module, Diagnostics> {
    match *unit {}
}
