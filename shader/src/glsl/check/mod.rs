//! Checks a syntax tree against GLSL's rules and writes its IR, in one pass.
//!
//! One [`Checker`] holds the state, and each file adds the methods for one part of the language.
//! A method that fails gives up its expression or declaration; the statement around it records the
//! [`Fault`] and goes on, so that all of a shader's errors come at once.

mod blocks;
mod buffer_references;
mod built_in_calls;
mod built_in_values;
mod built_in_variables;
mod calls;
mod constructors;
mod conversions;
mod expressions;
mod functions;
mod locations;
mod modes;
mod operators;
mod qualifiers;
mod references;
mod resources;
mod scope;
mod statements;
mod type_specifiers;
mod variables;
mod varyings;

use glsl_lang::ast::{self, ExternalDeclarationData, Node, NodeContent};
use rustc_hash::{FxHashMap, FxHashSet};

use super::directives::Directives;
use super::limits::{MAX_NESTING, MAX_VALUES};
use super::{Errors, Fault, Unit, fault};
use crate::builder::Builder;
use crate::ir::{self, Block, Global, GlobalId, Module, Space, Span, Stage, Type};
use crate::scopes::{Name, Scopes};
use crate::specialization::Specializer;
use crate::{Diagnostic, Diagnostics};
use references::Origin;

pub(crate) use built_in_variables::{MAX_DISTANCES, built_in_type, has_built_in};
pub(crate) use modes::{MAX_GEOMETRY_INVOCATIONS, MAX_GEOMETRY_VERTICES, MAX_PATCH_VERTICES};
pub(crate) use resources::{STORAGE_FORMATS, format_scalar};

type Result<T = ()> = std::result::Result<T, Fault>;

/// The lengths of the arrays that are declared without one, as their uses imply them.
type ImpliedLengths<'a> = FxHashMap<Origin<'a>, u32>;

/// Checks a shader and gives its IR, with the functions in any order.
pub(crate) fn check(
    unit: &Unit,
    specializer: &mut Specializer<'_>,
) -> std::result::Result<Module, Diagnostics> {
    let (module, lengths) = Checker::new(unit, specializer, ImpliedLengths::default()).run()?;
    if lengths.values().all(|&length| length == 1) {
        return Ok(module);
    }
    // Offsets and locations depend on those lengths, which are known only at the end.
    Ok(Checker::new(unit, specializer, lengths).run()?.0)
}

struct Checker<'a, 's, 'v> {
    unit: &'a Unit,
    directives: &'a Directives,
    stage: Stage,
    specializer: &'s mut Specializer<'v>,
    errors: Errors,
    scopes: Scopes<'a, scope::Symbol<'a>>,
    /// The function being written. Outside any, it takes the initializers of global variables.
    builder: Builder,
    /// The function being checked, if any.
    body: Option<functions::Body<'a>>,
    enclosing: statements::Enclosing,
    functions: functions::Functions<'a>,
    globals: Vec<Global>,
    interface: varyings::Interface,
    resources: resources::Resources<'a>,
    /// The block of each type of buffer reference that is defined.
    referents: FxHashMap<Type, buffer_references::Referent<'a>>,
    modes: modes::DeclaredModes,
    lengths: ImpliedLengths<'a>,
    uses: Uses,
    /// The `constant_id`s so far.
    constant_ids: FxHashSet<u32>,
    /// Whether any array has a length that specialization can change.
    specialized_lengths: bool,
    /// Whether anything is `precise` or `invariant`. Then no operation in the shader is fused,
    /// which is simpler than tracing what feeds it and keeps the same promise.
    precise: bool,
    /// Whether a `precision` statement has covered `float`.
    float_precision: bool,
    nesting: u32,
    /// The values of the functions that are finished.
    finished_values: u64,
}

/// Running counts, which tell what an expression depended on when compared before and after it.
#[derive(Clone, Copy, Default)]
struct Uses {
    /// Of variables, calls and all else that is barred from a constant expression.
    variables: u32,
    /// Of specialization constants.
    specialized: u32,
}

impl<'a, 's, 'v> Checker<'a, 's, 'v> {
    fn new(
        unit: &'a Unit,
        specializer: &'s mut Specializer<'v>,
        lengths: ImpliedLengths<'a>,
    ) -> Self {
        Self {
            unit,
            directives: &unit.directives,
            stage: unit.directives.stage,
            specializer,
            errors: Errors::default(),
            scopes: Scopes::new(),
            builder: Builder::new("start", Vec::new()),
            body: None,
            enclosing: statements::Enclosing::default(),
            functions: functions::Functions::default(),
            globals: Vec::new(),
            interface: varyings::Interface::default(),
            resources: resources::Resources::default(),
            referents: FxHashMap::default(),
            modes: modes::DeclaredModes::default(),
            lengths,
            uses: Uses::default(),
            constant_ids: FxHashSet::default(),
            specialized_lengths: false,
            precise: unit.directives.all_invariant,
            float_precision: false,
            nesting: 0,
            finished_values: 0,
        }
    }

    fn run(mut self) -> std::result::Result<(Module, ImpliedLengths<'a>), Diagnostics> {
        for declaration in &self.unit.declarations {
            let outcome = match &declaration.content {
                ExternalDeclarationData::FunctionDefinition(function) => {
                    self.define_function(function)
                }
                ExternalDeclarationData::Declaration(declaration) => self.declaration(declaration),
                ExternalDeclarationData::Preprocessor(_) => Ok(()),
            };
            self.errors.keep(outcome);
        }
        let entry = self.finish_functions();
        let entry = self.errors.keep(entry);
        let modes = self.finish_modes();
        let modes = self.errors.keep(modes);
        self.finish_vertex_arrays();
        let (Some(entry), Some(modes), true) = (entry, modes, self.errors.is_empty()) else {
            return Err(self
                .errors
                .finish(&self.directives.unsupported, &self.unit.sources));
        };
        let mut functions = self.functions.finished;
        if self.precise {
            let values = functions
                .iter_mut()
                .flat_map(|function| &mut function.values);
            values.for_each(|value| value.precise = true);
        }
        let module = Module {
            language: ir::Language::Glsl,
            stage: self.stage,
            modes,
            globals: self.globals,
            functions,
            entry,
            sources: self.unit.sources.clone(),
        };
        Ok((module, self.lengths))
    }
}

impl<'a> Checker<'a, '_, '_> {
    fn span<T: NodeContent>(&self, node: &Node<T>) -> Span {
        self.unit.span(node)
    }

    /// The text of a name, and its place.
    fn name(&self, identifier: &'a ast::Identifier) -> Name<'a> {
        let (text, span) = (identifier.content.0.as_str(), self.span(identifier));
        Name { text, span }
    }

    /// The builder, for adding what comes from this place.
    fn at(&mut self, span: Span) -> &mut Builder {
        self.builder.span = span;
        &mut self.builder
    }

    fn add_global(&mut self, name: Name<'_>, ty: Type, space: Space) -> GlobalId {
        self.globals
            .push(Global::new(name.text, ty, space, name.span));
        GlobalId(self.globals.len() as u32 - 1)
    }

    /// Runs `work` with its statements going to a block of their own.
    fn in_block<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Block) {
        let outer = self.builder.begin_block();
        let outcome = work(self);
        (outcome, self.builder.end_block(outer))
    }

    /// Goes one level deeper, within the limits. The caller takes 1 off `nesting` afterwards.
    fn descend(&mut self, span: Span) -> Result {
        if self.nesting == MAX_NESTING {
            return fault!(
                span,
                "statements and expressions are nested more than {MAX_NESTING} deep"
            );
        }
        self.reserve_values(0)?;
        self.nesting += 1;
        Ok(())
    }

    /// Fails if this many more values would make the shader too large.
    fn reserve_values(&self, count: u64) -> Result {
        if self.finished_values + self.builder.value_count() + count > MAX_VALUES {
            return Err(Diagnostic::general(format!(
                "the shader has more than {MAX_VALUES} operations"
            ))
            .into());
        }
        Ok(())
    }
}
