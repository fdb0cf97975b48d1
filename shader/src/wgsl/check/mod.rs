//! Checks a syntax tree against WGSL's rules and writes its IR, in one pass.
//!
//! One [`Checker`] holds the state, and each file adds the methods for one part of the language.
//! A method that fails gives up its expression or declaration; the statement around it records the
//! fault and goes on, so that all of a shader's errors come at once.
//!
//! [`survey`] checks the whole shader, drops the IR, and keeps what it learns. With that,
//! [`translate`] goes through just what one entry point needs.

mod attributes;
mod built_in_calls;
mod constants;
mod constructors;
mod entry_points;
mod expressions;
mod functions;
mod globals;
mod loops;
mod numeric_calls;
mod operands;
mod operators;
mod statements;
mod structures;
mod subgroups;
mod textures;
mod type_specifiers;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::limits::MAX_WORK;
use super::syntax::tree::{DeclarationKind, Tree};
use super::types::Ty;
use super::{Result, text_of};
use crate::builder::Builder;
use crate::call_graph::{dependencies_first, recursion};
use crate::errors::{Errors, Fault};
use crate::ir::{
    self, Block, Constant, FunctionId, Global, GlobalId, Source, Space, Span, Stage, Type,
};
use crate::scopes::{Name, Scopes};
use crate::specialization::Specializer;
use crate::{Diagnostic, Diagnostics};
use operands::{Operand, Phase, Reference};

/// What a check of the whole shader learns. A declaration goes by its position in the tree.
#[derive(Default)]
pub struct Survey {
    pub entry_points: Vec<EntryPoint>,
    /// For each declaration, the others that it names, and where.
    needs: Vec<Vec<(usize, Span)>>,
    /// The names of the local variables whose address is passed to a function.
    passed: FxHashSet<Span>,
}

#[derive(Clone, Copy)]
pub struct EntryPoint {
    pub name: Span,
    pub stage: Stage,
    declaration: usize,
}

impl Survey {
    /// The declarations that the roots need, each after those that it needs itself.
    fn reached(
        &self,
        roots: impl IntoIterator<Item = usize>,
        cycle: impl FnMut(usize, Span),
    ) -> Vec<usize> {
        let edges = |index: usize| self.needs[index].iter().copied();
        dependencies_first(self.needs.len(), roots, edges, cycle)
    }
}

/// Checks a whole shader, as far as that takes no value of an override.
pub fn survey(
    source: &Source,
    tree: &Tree,
    specializer: &mut Specializer<'_>,
) -> Result<Survey, Diagnostics> {
    let mut checker = Checker::new(source, tree, None, specializer);
    let all = 0..tree.declarations.len();
    all.clone().for_each(|index| checker.announce(index));
    for declaration in &tree.declarations {
        let needs = declaration.mentions.iter().filter_map(|&span| {
            match checker.scopes.get(text_of(&source.text, span))? {
                Symbol::Declaration(index) => Some((*index, span)),
                _ => None,
            }
        });
        checker.found.needs.push(needs.collect());
    }
    for index in checker.order() {
        checker.declare(index);
    }
    all.for_each(|index| checker.survey_body(index));
    checker.order();
    for entry in checker.found.entry_points.clone() {
        let outcome = checker.check_reach(entry);
        checker.errors.keep(outcome);
    }
    let survey = std::mem::take(&mut checker.found);
    checker.finish(source).map(|()| survey)
}

/// The IR of the entry point at this position, with the functions in any order.
pub fn translate(
    source: &Source,
    tree: &Tree,
    survey: &Survey,
    index: usize,
    specializer: &mut Specializer<'_>,
) -> Result<ir::Module, Diagnostics> {
    let entry = survey.entry_points[index];
    let mut checker = Checker::new(source, tree, Some(survey), specializer);
    // Variables keep the order of the source, in which back ends lay out workgroup memory.
    let mut needed = survey.reached([entry.declaration], |_, _| ());
    needed.sort_unstable();
    for index in survey.reached(needed, |_, _| ()) {
        checker.announce(index);
        checker.declare(index);
    }
    let (functions, modes) = checker.translate_functions(entry.declaration);
    let module = ir::Module {
        language: ir::Language::Wgsl,
        stage: entry.stage,
        modes,
        globals: std::mem::take(&mut checker.globals),
        functions,
        entry: FunctionId(0),
        sources: vec![source.clone()],
    };
    checker.finish(source).map(|()| module)
}

/// Whether the expression being checked is evaluated at compile time.
#[derive(Clone, Copy, PartialEq)]
enum Evaluation {
    /// As far as it can be.
    Optional,
    Required,
    /// No: it follows a constant `&&` or `||` that settles the result. Only its types count.
    Skipped,
}

/// What a name stands for.
#[derive(Clone)]
enum Symbol {
    /// The declaration at module scope with this position.
    Declaration(usize),
    Local(Operand),
    /// Its declaration has an error, so its uses are not checked.
    Faulty,
}

/// What a declaration at module scope has declared.
#[derive(Clone)]
enum Declared {
    /// A `const` or an `override`. During the survey, an override has no value.
    Constant(Ty, Phase, Option<Constant>),
    Variable(Reference),
    Type(Ty),
    Function(Rc<functions::Signature>),
}

struct Checker<'a, 's, 'v> {
    text: &'a str,
    tree: &'a Tree,
    /// The finished survey, or `None` while it runs.
    survey: Option<&'a Survey>,
    /// What the running survey has found so far.
    found: Survey,
    specializer: &'s mut Specializer<'v>,
    errors: Errors,
    scopes: Scopes<'a, Symbol>,
    /// The declarations that are checked and free of errors.
    declared: FxHashMap<usize, Declared>,
    /// The function being written. Outside any, it only folds constants.
    builder: Builder,
    body: functions::Body,
    evaluation: Evaluation,
    instances: functions::Instances,
    /// For each function, an operation of its own that each stage lacks.
    barred: FxHashMap<(usize, Stage), Name<'a>>,
    globals: Vec<Global>,
    /// The private variables that have an initializer, its value and its place.
    initializers: Vec<(GlobalId, Constant, Span)>,
    /// The built-in inputs and outputs among `globals`, and whether each is an output.
    built_ins: FxHashMap<(ir::BuiltIn, bool), GlobalId>,
    override_ids: FxHashSet<u32>,
    /// What counts toward [`MAX_WORK`], apart from the values in `builder`.
    work: u64,
}

impl<'a, 's, 'v> Checker<'a, 's, 'v> {
    fn new(
        source: &'a Source,
        tree: &'a Tree,
        survey: Option<&'a Survey>,
        specializer: &'s mut Specializer<'v>,
    ) -> Self {
        Self {
            text: &source.text,
            tree,
            survey,
            found: Survey::default(),
            specializer,
            errors: Errors::default(),
            scopes: Scopes::new(),
            declared: FxHashMap::default(),
            builder: Builder::default(),
            body: functions::Body::default(),
            evaluation: Evaluation::Optional,
            instances: functions::Instances::default(),
            barred: FxHashMap::default(),
            globals: Vec::new(),
            initializers: Vec::new(),
            built_ins: FxHashMap::default(),
            override_ids: FxHashSet::default(),
            work: 0,
        }
    }

    fn finish(self, source: &Source) -> Result<(), Diagnostics> {
        if self.errors.is_empty() {
            return Ok(());
        }
        let unsupported = &self.tree.directives.unsupported;
        Err(self
            .errors
            .in_source_order()
            .finish(unsupported, std::slice::from_ref(source)))
    }
}

impl<'a> Checker<'a, '_, '_> {
    /// Puts a declaration's name in scope.
    fn announce(&mut self, index: usize) {
        if let Some(name) = self.tree.declarations[index].name() {
            let outcome = self
                .scopes
                .insert(self.name(name), Symbol::Declaration(index));
            self.errors.keep(outcome);
        }
    }

    /// All declarations, each after those that it is known to need. A cycle is an error.
    fn order(&mut self) -> Vec<usize> {
        let (declarations, text, errors) = (&self.tree.declarations, self.text, &mut self.errors);
        self.found.reached(0..declarations.len(), |index, span| {
            let name = text_of(text, span);
            let error = match declarations[index].kind {
                DeclarationKind::Function(_) => recursion(name, span),
                _ => Diagnostic::new(
                    span,
                    format!("the declaration of `{name}` depends on itself"),
                ),
            };
            errors.keep::<()>(Err(error.into()));
        })
    }

    /// Checks a declaration, apart from a function's body.
    fn declare(&mut self, index: usize) {
        let declaration = &self.tree.declarations[index];
        let attributes = &declaration.attributes;
        let outcome = match &declaration.kind {
            DeclarationKind::Variable(variable) => self.global(variable, attributes),
            DeclarationKind::Alias(_, ty) => self.type_of(ty).map(Declared::Type),
            DeclarationKind::Struct(name, fields) => {
                self.structure(*name, fields).map(Declared::Type)
            }
            DeclarationKind::Function(function) => self.signature(function, attributes),
            DeclarationKind::Assertion(condition) => {
                let outcome = self.assertion(condition);
                self.errors.keep(outcome);
                return;
            }
        };
        if let Some(declared) = self.errors.keep(outcome) {
            self.declared.insert(index, declared);
        }
    }

    /// What a name at module scope has declared. `span` is where it is used.
    fn declaration(&mut self, index: usize, span: Span) -> Result<Declared> {
        if let (None, Some(function)) = (self.survey, self.body.declaration) {
            self.found.needs[function].push((index, span));
        }
        self.declared.get(&index).cloned().ok_or(Fault::CONSEQUENCE)
    }

    fn name(&self, span: Span) -> Name<'a> {
        let text = text_of(self.text, span);
        Name { text, span }
    }

    /// The error for a name that means nothing. `what` is what was wanted.
    fn undeclared(&self, what: &str, name: Name<'_>) -> Fault {
        match self.errors.is_full() {
            true => Fault::CONSEQUENCE,
            false => self.scopes.undeclared(what, name),
        }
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

    /// Counts work toward the limit.
    fn spend(&mut self, work: u64) -> Result {
        self.work = self.work.saturating_add(work);
        if self.work.saturating_add(self.builder.value_count()) > MAX_WORK {
            let message = format!("the shader has more than the limit of {MAX_WORK} operations");
            return Err(Diagnostic::general(message).into());
        }
        Ok(())
    }

    /// Runs `work` with its statements going to a block of their own.
    fn in_block<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Block) {
        let outer = self.builder.begin_block();
        (work(self), self.builder.end_block(outer))
    }
}
