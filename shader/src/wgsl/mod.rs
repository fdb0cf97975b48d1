//! The front end for WGSL.
//!
//! [`syntax`] turns text into a tree, once. [`check`] walks that tree, enforcing the language's
//! rules and writing the IR as it goes: first through the whole shader, with its overrides open, and
//! then through what one entry point needs, with their values. The builder folds constant
//! expressions, so no constant depends on the platform's maths library.

mod check;
mod extensions;
mod limits;
mod numeric;
mod syntax;
mod types;
mod varying;

use crate::errors::Fault;
use crate::ir::{self, Span, Stage};
use crate::limits::MAX_SOURCE_BYTES;
use crate::specialization::Specializer;
use crate::{Diagnostic, Diagnostics, ShaderSource};
use syntax::tree::{DeclarationKind, Keyword, Tree};

type Result<T = (), E = Fault> = std::result::Result<T, E>;

/// A valid shader whose overrides are still open.
pub(crate) struct Unit {
    source: ir::Source,
    tree: Tree,
    survey: check::Survey,
}

impl Unit {
    pub(crate) fn entry_points(&self) -> impl Iterator<Item = (&str, Stage)> {
        let entry_points = self.survey.entry_points.iter();
        entry_points.map(|entry| (text_of(&self.source.text, entry.name), entry.stage))
    }

    pub(crate) fn has_overrides_without_defaults(&self) -> bool {
        self.tree.declarations.iter().any(|declaration| {
            matches!(&declaration.kind, DeclarationKind::Variable(variable)
                if variable.keyword == Keyword::Override && variable.initializer.is_none())
        })
    }
}

/// Parses and checks a shader, and declares its overrides.
pub(crate) fn parse(
    shader: &ShaderSource,
    specializer: &mut Specializer<'_>,
) -> Result<Unit, Diagnostics> {
    let source = shader.root();
    if let Some((name, _)) = shader.defines.first() {
        let error =
            Diagnostic::general(format!("WGSL has no macros, so `{name}` cannot be defined"));
        let error = error.note("declare an `override` instead");
        return Err(Diagnostics::new(vec![error], vec![source]));
    }
    if source.text.len() > MAX_SOURCE_BYTES {
        let message = format!("the text is longer than the limit of {MAX_SOURCE_BYTES} bytes");
        return Err(Diagnostics::new(
            vec![Diagnostic::general(message)],
            vec![source],
        ));
    }
    let tree = syntax::parse(&source)?;
    let survey = check::survey(&source, &tree, specializer)?;
    Ok(Unit {
        source,
        tree,
        survey,
    })
}

/// The IR of the entry point at this position.
pub(crate) fn translate(
    unit: &Unit,
    index: usize,
    specializer: &mut Specializer<'_>,
) -> Result<ir::Module, Diagnostics> {
    check::translate(&unit.source, &unit.tree, &unit.survey, index, specializer)
}

fn text_of(text: &str, span: Span) -> &str {
    &text[span.start as usize..span.end as usize]
}
