//! Translates the statements and values of one function.

mod barrier;
mod counting;
mod cube;
mod derivative;
mod filter;
mod image;
mod interpolate;
mod memory;
#[cfg(test)]
mod proofs;
mod ranges;
mod sample;
mod subgroup;

use std::cell::{Cell, RefCell};

use isogfx_shader::ir::{
    AtomicTarget, Binary, BuiltIn, Case, Function, FunctionId, GlobalId, LocalId, Loop, Op, Scalar,
    Statement, StatementKind, Step, Type, ValueId,
};
use naga::{Expression, SwitchCase, SwitchValue};

use super::Lowering;
use super::arithmetic::{
    binary, binary_with_nans, bitcast, convert, convert_with_nans, nonzero_divisor, rounded, unary,
};
use super::code::{Code, Val};
use super::globals::Declared;
use super::types::tuple_type;
use super::usage::{Handles, is_zero, origin};
use counting::Counting;
pub use interpolate::{Copies, sample_position};
use ranges::Ranges;

/// One value in so many is kept in a variable, so that no expression nests without limit.
const VALUES_PER_VARIABLE: u32 = 64;

/// The translation of a function, for one choice of the resources that it is passed.
///
/// naga cannot pass every kind of handle. So each choice gets a copy of the function that names
/// the globals, and the value of a handle is only its index in an array of resources.
pub struct Body<'c> {
    pub code: &'c Code,
    pub shader: &'c Lowering<'c>,
    pub function: &'c Function,
    handles: &'c Handles,
    arguments: Vec<Val<'c>>,
    locals: Vec<Val<'c>>,
    values: RefCell<Vec<Option<Val<'c>>>>,
    ranges: RefCell<Ranges<'c>>,
    loop_depth: Cell<u32>,
}

/// Translates a function, and first the functions that it calls.
pub fn translate(shader: &Lowering<'_>, function: &Function, handles: &Handles) -> naga::Function {
    let code = &Code::new(&shader.output, &function.name);
    let body = Body {
        code,
        shader,
        function,
        handles,
        arguments: function
            .parameters
            .iter()
            .map(|ty| code.argument(code.value_type(ty), None))
            .collect(),
        locals: function
            .locals
            .iter()
            .map(|local| code.variable(code.value_type(&local.ty)))
            .collect(),
        values: RefCell::new(vec![None; function.values.len()]),
        ranges: RefCell::new(Ranges::new(shader.module, function)),
        loop_depth: Cell::new(0),
    };
    body.statements(&function.body);
    let result = body.result_type();
    if !matches!(
        function.body.last(),
        Some(Statement {
            kind: StatementKind::Return(_),
            ..
        })
    ) {
        code.push(naga::Statement::Return {
            value: result.map(|ty| code.zero(ty).handle),
        });
    }
    code.finish(result.map(|ty| naga::FunctionResult { ty, binding: None }))
}

impl<'c> Body<'c> {
    pub fn value(&self, id: ValueId) -> Val<'c> {
        if let Some(known) = self.values.borrow()[id.index()] {
            return known;
        }
        let value = self.function.value(id);
        let defined = match &value.op {
            Op::Constant(constant) => self.code.hoist(|| self.code.constant(constant, &value.ty)),
            Op::Parameter(position) => self.arguments[*position as usize],
            _ => self.code.hoist(|| self.zero(&value.ty)),
        };
        self.define(id, defined);
        defined
    }

    fn define(&self, id: ValueId, value: Val<'c>) {
        self.values.borrow_mut()[id.index()] = Some(value);
    }

    pub fn local(&self, id: LocalId) -> Val<'c> {
        self.locals[id.index()]
    }

    pub fn zero(&self, ty: &Type) -> Val<'c> {
        self.code.zero(self.code.value_type(ty))
    }

    fn scalar_of(&self, id: ValueId) -> Scalar {
        self.function.value(id).ty.scalar().unwrap_or(Scalar::U32)
    }

    /// Whether a value is made of floats that the driver's compiler would never take for NaNs.
    fn hides_nans(&self, id: ValueId) -> bool {
        !self.shader.target.keeps_nans && self.scalar_of(id).is_float()
    }

    /// Whether the invocation may still write to memory, unless it always may.
    pub fn is_live(&self) -> Option<Val<'c>> {
        let flags = self
            .shader
            .demoted
            .into_iter()
            .chain(self.shader.terminated);
        flags
            .map(|flag| !self.code.global(flag).load())
            .reduce(|a, b| a & b)
    }

    /// Runs `access` on what a handle refers to. Its value, if any, has the type `result`.
    pub fn with_handle(
        &self,
        handle: ValueId,
        result: Option<&Type>,
        access: &dyn Fn(&'c Declared) -> Option<Val<'c>>,
    ) -> Option<Val<'c>> {
        let global = origin(self.function, self.handles, handle)?;
        self.with_element(global, Some(self.value(handle)), result, access)
    }

    /// Runs `access` on a global, or on one of an array of resources. Those are bound one by one,
    /// since wgpu's own arrays cannot share a group with uniform buffers or dynamic offsets.
    pub fn with_element(
        &self,
        global: GlobalId,
        index: Option<Val<'c>>,
        result: Option<&Type>,
        access: &dyn Fn(&'c Declared) -> Option<Val<'c>>,
    ) -> Option<Val<'c>> {
        let elements = &self.shader.globals[global.index()];
        let is_array = self
            .shader
            .module
            .global(global)
            .binding()
            .is_some_and(|at| at.count.is_some());
        let Some(index) = index.filter(|_| is_array) else {
            return access(elements.first()?);
        };
        if let Some(known) = index.known() {
            return access(elements.get(known as usize)?);
        }
        let variable = result.map(|ty| self.zero(ty).spill());
        let case = |(number, element)| {
            let store = || {
                variable
                    .zip(access(element))
                    .map(|(variable, value)| variable.store(value))
            };
            SwitchCase {
                value: SwitchValue::U32(number),
                body: self.code.block(store).0,
                fall_through: false,
            }
        };
        self.push_switch(index, (0..).zip(elements).map(case).collect());
        variable.map(Val::load)
    }

    fn result_type(&self) -> Option<naga::Handle<naga::Type>> {
        match &self.function.results[..] {
            [] => None,
            [only] => Some(self.code.value_type(only)),
            several => Some(tuple_type(&mut self.code.module(), several.iter()).handle),
        }
    }

    fn statements(&self, block: &[Statement]) {
        for (position, statement) in block.iter().enumerate() {
            self.ranges.borrow_mut().note(&statement.kind);
            self.statement(&statement.kind, &block[..position]);
        }
    }

    fn statement(&self, statement: &StatementKind, before: &[Statement]) {
        let code = self.code;
        match statement {
            StatementKind::Let(id) => self.evaluate(*id),
            StatementKind::Declare(local) if self.loop_depth.get() > 0 => {
                self.local(*local)
                    .store(self.zero(&self.function.locals[local.index()].ty));
            }
            StatementKind::Declare(_) | StatementKind::Print(..) | StatementKind::Check(..) => {}
            StatementKind::Store(place, value) => self.store(place, self.value(*value)),
            StatementKind::StoreTexel(texel, value) => self.store_texel(texel, self.value(*value)),
            StatementKind::Call {
                function,
                arguments,
                results,
            } => self.call(*function, arguments, results),
            StatementKind::If(condition, accept, reject) => {
                code.branch(
                    self.value(*condition),
                    || self.statements(accept),
                    || self.statements(reject),
                );
            }
            StatementKind::Switch(selector, cases) => self.switch(*selector, cases),
            StatementKind::Loop(repeat) => self.repeat(repeat, before),
            StatementKind::Break => code.push(naga::Statement::Break),
            StatementKind::Continue => code.push(naga::Statement::Continue),
            StatementKind::Return(values) => {
                let values: Vec<_> = values.iter().map(|&id| self.value(id)).collect();
                let value = self.result_type().map(|ty| match values[..] {
                    [only] => only.handle,
                    _ => code.compose(ty, &values).handle,
                });
                code.push(naga::Statement::Return { value });
            }
            // naga's `Kill` may end the invocation, whose neighbours could still need it.
            StatementKind::Demote if let Some(flag) = self.shader.demoted => {
                let globals = self.shader.usage.used(self.shader.module);
                let helper = globals
                    .filter(|(_, global, _)| global.built_in() == Some(BuiltIn::HelperInvocation));
                for variable in helper
                    .filter_map(|(id, ..)| self.shader.variable_of(id))
                    .chain([flag])
                {
                    code.global(variable).store(code.bool(true));
                }
            }
            StatementKind::Terminate | StatementKind::Demote => {
                self.shader.terminate(code, code.bool(true));
            }
            StatementKind::Barrier(barrier) => self.barrier(*barrier),
            StatementKind::EmitVertex | StatementKind::EndPrimitive => {
                self.shader.refuse("the geometry stage")
            }
        }
    }

    /// Computes a value, and rounds it as written if it is precise.
    fn evaluate(&self, id: ValueId) {
        let value = self.function.value(id);
        let mut computed = self.compute(id, &value.op, &value.ty);
        let rounds = matches!(
            value.op,
            Op::Fma(..)
                | Op::Binary(
                    Binary::Add | Binary::Subtract | Binary::Multiply | Binary::Divide,
                    ..
                )
        );
        if value.precise && rounds && self.scalar_of(id).is_float() {
            computed = rounded(computed, self.scalar_of(id));
        }
        if id.0 % VALUES_PER_VARIABLE == VALUES_PER_VARIABLE - 1
            && matches!(value.op, Op::Binary(..))
        {
            computed.bake();
        }
        self.define(id, computed);
    }

    /// naga's functions have one result, so several come as a structure.
    fn call(&self, callee: FunctionId, arguments: &[ValueId], results: &[ValueId]) {
        let handles = arguments
            .iter()
            .map(|&id| origin(self.function, self.handles, id));
        let function = self.shader.instance(callee, handles.collect());
        let arguments = arguments.iter().map(|&id| self.value(id).handle).collect();
        let result =
            (!results.is_empty()).then(|| self.code.result(Expression::CallResult(function)));
        self.code.push(naga::Statement::Call {
            function,
            arguments,
            result: result.map(|all| all.handle),
        });
        match (results, result) {
            (_, None) => {}
            (&[only], Some(value)) => self.define(only, value),
            (_, Some(all)) => {
                for (index, &id) in (0..).zip(results) {
                    self.define(id, all.at(index));
                }
            }
        }
    }

    fn switch(&self, selector: ValueId, cases: &[Case]) {
        let selector = self.value(selector).cast(naga::Scalar::U32);
        let translate = |(position, case): (usize, &Case)| {
            let (body, breaks) = match case.body.split_last() {
                Some((last, body)) if last.kind == StatementKind::Break => (body, true),
                _ => (&case.body[..], false),
            };
            let leaves = matches!(
                body.last().map(|last| &last.kind),
                Some(StatementKind::Return(_) | StatementKind::Continue)
            );
            SwitchCase {
                value: case.value.map_or(SwitchValue::Default, SwitchValue::U32),
                body: self.code.block(|| self.statements(body)).0,
                fall_through: !breaks && !leaves && position + 1 < cases.len(),
            }
        };
        self.push_switch(selector, cases.iter().enumerate().map(translate).collect());
    }

    fn push_switch(&self, selector: Val<'c>, mut cases: Vec<SwitchCase>) {
        if cases.iter().all(|case| case.value != SwitchValue::Default) {
            cases.push(SwitchCase {
                value: SwitchValue::Default,
                body: naga::Block::new(),
                fall_through: false,
            });
        }
        // naga's SPIR-V writer miscounts empty cases when it finds where a later one falls to.
        if cases
            .iter()
            .any(|case| case.fall_through && !case.body.is_empty())
        {
            for case in cases.iter_mut().filter(|case| case.body.is_empty()) {
                case.body.push(
                    naga::Statement::Block(naga::Block::new()),
                    naga::Span::UNDEFINED,
                );
            }
        }
        self.code.push(naga::Statement::Switch {
            selector: selector.handle,
            cases,
        });
    }

    fn repeat(&self, repeat: &Loop, before: &[Statement]) {
        let code = self.code;
        let fails = |before_first_turn| {
            let test = repeat
                .test
                .as_ref()
                .filter(|test| test.before_first_turn == before_first_turn)?;
            self.statements(&test.block);
            Some(!self.value(test.condition))
        };
        // A driver may assume anything of code that loops for ever, so a loop that might is given
        // an end after 2^64 turns.
        let counting = Counting::of(self.function, repeat, before);
        let once = repeat
            .test
            .as_ref()
            .is_some_and(|test| is_zero(self.function, test.condition));
        let may_not_end = counting.is_none() && !once && !self.shader.target.keeps_endless_loops;
        let turns = may_not_end.then(|| code.u32(0).splat(2).spill());
        self.loop_depth.update(|depth| depth + 1);
        let (body, ()) = code.block(|| {
            if let Some(fails) = fails(true) {
                code.break_if(fails);
            }
            let counter = counting.as_ref().and_then(Counting::highest_in_body);
            self.ranges.borrow_mut().counters.extend(counter);
            self.statements(&repeat.body);
            self.ranges
                .borrow_mut()
                .counters
                .pop_if(|_| counter.is_some());
        });
        let (continuing, done) = code.block(|| {
            self.statements(&repeat.continuing);
            let exhausted = turns.map(|turns| {
                let low = turns.load().at(0) + 1;
                let high = turns.load().at(1) + low.eq(0).convert(naga::Scalar::U32);
                turns.store(code.vector([low, high]));
                high.eq(u32::MAX)
            });
            // A short loop stays as it is, since FXC must unroll one that takes derivatives.
            let is_long = !once && !counting.as_ref().is_some_and(Counting::is_short);
            let terminated = self.shader.terminated.filter(|_| is_long);
            if terminated.is_some() {
                self.shader.loops_until_terminated.set(true);
            }
            fails(false)
                .into_iter()
                .chain(exhausted)
                .chain(terminated.map(|flag| code.global(flag).load()))
                .reduce(|a, b| a | b)
        });
        self.loop_depth.update(|depth| depth - 1);
        code.push(naga::Statement::Loop {
            body,
            continuing,
            break_if: done.map(|done| done.handle),
        });
    }

    fn compute(&self, id: ValueId, op: &Op, ty: &Type) -> Val<'c> {
        let (code, scalar) = (self.code, self.scalar_of(id));
        match *op {
            Op::Constant(_) | Op::Parameter(_) | Op::CallResult => self.value(id),
            Op::Resource(_, index) => index.map_or(code.u32(0), |index| {
                self.value(index).cast(naga::Scalar::U32)
            }),
            Op::Load(ref place) => self.load(place, ty),
            Op::ArrayLength(ref place) => self.array_length(place),
            Op::Compose(ref parts) => code.build(ty, |index| self.value(parts[index as usize])),
            Op::Extract(composite, index) => self.value(composite).at(index),
            Op::Index(composite, index) => {
                let count = self.function.value(composite).ty.part_count().unwrap_or(0);
                let (index, in_range) = self.checked_index(Step::Dynamic(index), count);
                self.value(composite).index(index).or_zero(in_range)
            }
            Op::Convert(value) if self.hides_nans(value) && scalar.is_integer() => {
                convert_with_nans(self.value(value), self.scalar_of(value), scalar)
            }
            Op::Convert(value) => convert(self.value(value), self.scalar_of(value), scalar),
            Op::Bitcast(value) => bitcast(
                self.value(value),
                self.scalar_of(value),
                scalar,
                ty.width().unwrap_or(1),
            ),
            Op::Unary(op, value) => unary(op, self.value(value), scalar),
            Op::Binary(op, left, right) if self.hides_nans(left) => binary_with_nans(
                op,
                self.value(left),
                self.value(right),
                self.scalar_of(left),
            ),
            Op::Binary(op, left, right) => {
                let right = match (op, &self.function.value(right).op) {
                    (Binary::Divide | Binary::Remainder, Op::Constant(divisor))
                        if scalar.is_integer() =>
                    {
                        code.constant(&nonzero_divisor(divisor, ty), ty)
                    }
                    _ => self.value(right),
                };
                binary(op, self.value(left), right, self.scalar_of(left))
            }
            Op::Fma(a, b, c) => self
                .value(a)
                .math(naga::MathFunction::Fma, &[self.value(b), self.value(c)]),
            Op::Select(condition, accept, reject) => self
                .value(condition)
                .select(self.value(accept), self.value(reject)),
            Op::Derivative {
                value,
                vertical,
                fine,
            } => self.derivative(self.value(value), vertical, fine == Some(true)),
            Op::Interpolate(ref place, point) => self.interpolate(place, point, ty),
            Op::Sample(ref sample) => self.sample(sample, ty),
            Op::QueryLod(ref sample) => self.query_lod(sample, ty),
            Op::Fetch(ref texel) => self.fetch(texel, ty),
            Op::Query(image, query) => self.query(image, query, ty),
            Op::Atomic(AtomicTarget::Place(ref place), op, value, _) => {
                self.update_place(place, op, self.value(value), ty)
            }
            Op::Atomic(AtomicTarget::Texel(ref texel), op, value, _) => {
                self.update_texel(texel, op, self.value(value), ty)
            }
            Op::Subgroup(op) => self.subgroup(op, ty),
        }
    }
}
