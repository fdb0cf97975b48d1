//! Turns a shader into part of a lane program, in one pass that inlines every call.
//!
//! A value is the list of its 32-bit words, as [`Port`] describes them. A variable is such a list
//! too, replaced at each store and merged where paths meet; only a large or freely indexed one is
//! kept in memory, which `survey` and `counters` decide. `control`, `switch` and `loops` turn jumps
//! into masks, `place` and `prefix` find variables, and `buffer`, `arithmetic`, `image` and `subgroup`
//! do what their names say. `observe` adds what the checker needs, and `varied` the errors of a
//! variation.

mod arithmetic;
mod bits;
mod buffer;
mod control;
mod counters;
mod image;
mod integer;
mod loops;
mod observe;
mod place;
mod prefix;
mod stage;
mod subgroup;
mod survey;
mod switch;
mod value;
mod variables;
mod varied;
mod waits;
mod wide;
mod words;

use std::sync::Arc;

use isogfx_api::{Result, Variation};
use isogfx_lanes::{Builder, Memory, Value};
use isogfx_shader::ir::{Function, FunctionId, Module, Span, Type, ValueId, Variable};
use isogfx_shader::without_array_copies;
use rustc_hash::{FxHashMap, FxHashSet};

pub use stage::{Outputs, Point, Port, Stage};

use crate::bindings::{Candidate, Resources};
use crate::check::Checker;
use crate::engine::check_limit;
use control::Jump;
use observe::Observer;
use survey::Survey;
use variables::Home;
use words::Words;

/// The most values that a shader may come to once it is inlined and split into words.
const MAX_PROGRAM_SIZE: usize = 4 << 20;
/// The deepest that blocks and calls may nest, together. It keeps the stack within 2 MB.
const MAX_NESTING: usize = 256;
/// The most that one lane keeps in memory.
const MAX_SCRATCH_BYTES: usize = 1 << 20;

/// Appends a shader's entry point to a program, for the lanes that are live there.
pub fn shader(
    builder: &mut Builder,
    module: &Module,
    resources: &Resources,
    checker: &Arc<Checker>,
    variation: Option<Variation>,
    stage: &mut dyn Stage,
) -> Result<Outputs> {
    let simpler = without_array_copies(module);
    let module = simpler.as_ref().unwrap_or(module);
    let survey = Survey::of(module);
    let covered = stage.covered(builder);
    let mut lowering = Lowering {
        b: builder,
        module,
        resources,
        stage,
        survey: &survey,
        variables: vec![Value::ZERO; OBSERVED + 1],
        globals: Vec::new(),
        scratch: FxHashMap::default(),
        scratch_bytes: 0,
        frame: Frame::new(module, module.entry, 0),
        covered,
        products: FxHashSet::default(),
        span: Span::default(),
        nesting: 0,
        observer: None,
        has_taints: false,
        has_known_bits: false,
        variation,
        unvaried_products: FxHashMap::default(),
    };
    lowering.attach(checker);
    lowering.declare_globals();
    let (flow, _) = lowering.call(module.entry, Vec::new())?;
    let discarded = lowering
        .b
        .or(flow.taken(Jump::Terminate), lowering.variables[DEMOTED]);
    let kept = lowering.b.not(discarded);
    lowering.when(kept, Lowering::rely_on_outputs);
    Ok(Outputs {
        ports: lowering.outputs(),
        kept,
    })
}

/// The position in [`Lowering::variables`] of the mask of the lanes that were demoted to helpers.
const DEMOTED: usize = 0;
/// The position there of a checksum of the atomic and coherent reads in this turn of the innermost loop.
const OBSERVED: usize = 1;

struct Lowering<'a> {
    b: &'a mut Builder,
    module: &'a Module,
    resources: &'a Resources,
    stage: &'a mut dyn Stage,
    survey: &'a Survey,
    /// What each word of each variable in registers holds now: globals, then each open call's own.
    variables: Vec<Value>,
    globals: Vec<Home>,
    /// The memory of each private variable that has one.
    scratch: FxHashMap<(FunctionId, Variable), Memory>,
    scratch_bytes: usize,
    frame: Frame<'a>,
    covered: Value,
    /// The products that may be fused into a sum.
    products: FxHashSet<Value>,
    /// The source of what is being lowered.
    span: Span,
    nesting: usize,
    /// Present while the checker is to see what is lowered.
    observer: Option<Observer>,
    /// Whether the words of each value and variable are followed by as many taints.
    has_taints: bool,
    /// Whether those are followed by as many masks of the bits that are sound all the same.
    has_known_bits: bool,
    variation: Option<Variation>,
    /// Under a variation, what each product was before it got its error.
    unvaried_products: FxHashMap<Value, Value>,
}

/// One inlined call.
struct Frame<'a> {
    id: FunctionId,
    function: &'a Function,
    arguments: Vec<Words>,
    values: Vec<Words>,
    locals: Vec<Home>,
    /// Where its results start in [`Lowering::variables`].
    results: usize,
}

impl<'a> Frame<'a> {
    fn new(module: &'a Module, id: FunctionId, results: usize) -> Self {
        let function = module.function(id);
        let values = vec![Words::new(); function.values.len()];
        Self {
            id,
            function,
            arguments: Vec::new(),
            values,
            locals: Vec::new(),
            results,
        }
    }
}

impl<'a> Lowering<'a> {
    fn ty(&self, id: ValueId) -> &'a Type {
        &self.frame.function.value(id).ty
    }

    /// The lanes that cover a sample and have not been demoted.
    fn not_helpers(&mut self) -> Value {
        self.b.and_not(self.covered, self.variables[DEMOTED])
    }

    /// Builds a side effect on memory that others can see, which helper invocations must not have.
    fn with_effect<T>(&mut self, effect: impl FnOnce(&mut Self) -> T) -> T {
        let allowed = self.not_helpers();
        self.when(allowed, effect)
    }

    fn when<T>(&mut self, condition: Value, body: impl FnOnce(&mut Self) -> T) -> T {
        self.b.begin_region(condition);
        let result = body(self);
        self.b.end_region(condition);
        result
    }

    /// Runs `body` for the resource that each lane names. A lane that names none gets `size` zeros.
    fn for_candidates(
        &mut self,
        candidates: &[Candidate],
        size: usize,
        mut body: impl FnMut(&mut Self, &Candidate) -> Words,
    ) -> Words {
        let mut result = Words::from_elem(Value::ZERO, size);
        for candidate in candidates {
            let words = self.when(candidate.lanes, |it| body(it, candidate));
            words::merge(self.b, candidate.lanes, &words, &mut result);
        }
        result
    }

    fn check_limits(&self) -> Result<()> {
        let limits = [
            (
                "shader size after inlining",
                self.b.size(),
                MAX_PROGRAM_SIZE,
            ),
            ("nesting of blocks and calls", self.nesting, MAX_NESTING),
            (
                "bytes of large variables in all functions",
                self.scratch_bytes,
                MAX_SCRATCH_BYTES,
            ),
        ];
        let what = format_args!("the {} shader", self.module.stage);
        limits.into_iter().try_for_each(|(limit, value, most)| {
            check_limit(what, limit, value as u64, most as u64)
        })
    }
}
