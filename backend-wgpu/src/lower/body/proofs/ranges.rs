//! No integer that a shader computes is above the bound that is given for it.

use isogfx_shader::evaluate;
use isogfx_shader::ir::{
    Block, BuiltIn, Function, Module, Op, Place, Scalar, StatementKind, Step, ValueId, Variable,
};
use proptest::prelude::*;
use proptest::sample::select;

use super::{compile, config, word};
use crate::lower::body::ranges::Ranges;

/// Runs the scalars and vectors of one invocation, and holds each against its bound.
struct Run<'m> {
    module: &'m Module,
    function: &'m Function,
    ranges: Ranges<'m>,
    /// The buffer's `n` and `u`.
    inputs: [u32; 2],
    invocation: [u32; 3],
    values: Vec<Vec<u64>>,
    locals: Vec<Vec<u64>>,
}

impl Run<'_> {
    fn get(&self, id: ValueId) -> Vec<u64> {
        let value = self.function.value(id);
        match (&value.op, value.ty.width().expect("a scalar or vector")) {
            (Op::Constant(constant), 1) => vec![constant.bits()],
            (Op::Constant(constant), width) => (0..width.into())
                .map(|at| constant.part(at).bits())
                .collect(),
            _ => self.values[id.index()].clone(),
        }
    }

    fn scalar(&self, id: ValueId) -> Scalar {
        self.function
            .value(id)
            .ty
            .scalar()
            .expect("a scalar or vector")
    }

    fn position(&self, step: Step) -> usize {
        match step {
            Step::Constant(at) => at as usize,
            Step::Dynamic(index) => self.get(index)[0] as usize,
        }
    }

    fn part(&self, whole: &[u64], step: Step) -> Vec<u64> {
        vec![whole.get(self.position(step)).copied().unwrap_or(0)]
    }

    fn load(&self, place: &Place) -> Vec<u64> {
        let [x, y, z] = self.invocation.map(u64::from);
        let whole = match place.root {
            Variable::Local(local) => self.locals[local.index()].clone(),
            Variable::Global(id) => match self.module.global(id).built_in() {
                Some(BuiltIn::LocalInvocationId) => vec![x, y, z],
                Some(BuiltIn::LocalInvocationIndex) => vec![8 * y + x],
                _ => self.inputs.map(u64::from).into(),
            },
        };
        place
            .path
            .iter()
            .fold(whole, |whole, &step| self.part(&whole, step))
    }

    fn compute(&self, id: ValueId) -> Vec<u64> {
        let each = |of, map: &dyn Fn(usize, u64) -> u64| {
            self.get(of)
                .into_iter()
                .enumerate()
                .map(|(at, bits)| map(at, bits))
                .collect()
        };
        match self.function.value(id).op {
            Op::Load(ref place) => self.load(place),
            Op::Compose(ref parts) => parts.iter().flat_map(|&part| self.get(part)).collect(),
            Op::Extract(vector, at) => self.part(&self.get(vector), Step::Constant(at)),
            Op::Index(vector, index) => self.part(&self.get(vector), Step::Dynamic(index)),
            Op::Bitcast(value) => self.get(value),
            Op::Convert(a) => each(a, &|_, bits| {
                evaluate::convert(self.scalar(a), self.scalar(id), bits)
            }),
            Op::Unary(op, a) => each(a, &|_, bits| evaluate::unary(op, self.scalar(a), bits)),
            Op::Binary(op, a, b) => each(a, &|at, bits| {
                evaluate::binary(op, self.scalar(a), bits, self.get(b)[at])
            }),
            Op::Select(condition, accept, reject) => each(accept, &|at, bits| {
                let chosen = self.get(condition);
                if chosen[at % chosen.len()] != 0 {
                    bits
                } else {
                    self.get(reject)[at]
                }
            }),
            ref other => unreachable!("no generated shader has {other:?}"),
        }
    }

    /// The lowering notes every statement once and in order, whether or not it will run.
    fn block(&mut self, block: &Block, runs: bool) -> Result<(), TestCaseError> {
        for statement in block {
            self.ranges.note(&statement.kind);
            match statement.kind {
                StatementKind::If(condition, ref accept, ref reject) => {
                    let holds = runs && self.get(condition)[0] != 0;
                    self.block(accept, holds)?;
                    self.block(reject, runs && !holds)?;
                }
                _ if !runs => {}
                StatementKind::Let(id) => {
                    let (value, bounds) = (self.compute(id), self.ranges.highest(id));
                    let within = value
                        .iter()
                        .zip(bounds)
                        .all(|(&bits, bound)| bits <= bound.into());
                    prop_assert!(within, "{value:?} is above {bounds:?}");
                    self.values[id.index()] = value;
                }
                StatementKind::Store(
                    Place {
                        root: Variable::Local(local),
                        ref path,
                    },
                    value,
                ) => {
                    let (value, first) = (
                        self.get(value),
                        path.first().map_or(0, |&step| self.position(step)),
                    );
                    let parts = self.locals[local.index()].iter_mut().skip(first);
                    parts.zip(value).for_each(|(part, bits)| *part = bits);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// A GLSL expression of type `uint`, which may read the variables `a` and `v`.
fn expression() -> impl Strategy<Value = String> {
    let inputs = [
        "u",
        "uint(n)",
        "a",
        "v.y",
        "v[u & 3u]",
        "gl_LocalInvocationIndex",
        "gl_LocalInvocationID.y",
        "gl_LocalInvocationID[u % 3u]",
    ];
    let leaf = prop_oneof![
        select(inputs.to_vec()).prop_map(String::from),
        word().prop_map(|it| format!("{it}u"))
    ];
    leaf.prop_recursive(4, 16, 2, |inner| {
        let operator = select(vec!["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"]);
        (
            inner.clone(),
            inner,
            operator,
            select(vec!["min", "max"]),
            0..9,
        )
            .prop_map(|(a, b, op, function, shape)| match shape {
                0..=2 => format!("({a} {op} {b})"),
                3 | 4 => format!("uint(int({a}) {op} int({b}))"),
                5 => format!("{function}({a}, {b})"),
                6 => format!("uint({function}(int({a}), int({b})))"),
                7 => format!("(n < 0 ? {a} : {b})"),
                _ => format!("(uvec2({a}, 7u) {op} uvec2(3u, {b}))[u & 1u]"),
            })
    })
}

/// Statements that store to `a` and `v` never, once, more often, in part, or only sometimes.
fn body() -> impl Strategy<Value = String> {
    let statement = (expression(), 0..5).prop_map(|(value, shape)| match shape {
        0 => format!("a = {value};"),
        1 => format!("if (n > 2) a = {value};"),
        2 => format!("v = uvec3(1u, {value}, 9u);"),
        3 => format!("v[n & 1] = {value};"),
        _ => format!("{{ uint unused = {value}; }}"),
    });
    proptest::collection::vec(statement, 1..5)
        .prop_map(|all| format!("uint a; uvec3 v; {} u = a + v.x + v[n];", all.concat()))
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn no_value_is_above_its_bound(
        body in body(),
        runs in proptest::collection::vec(([word(), word()], [0..8_u32, 0..3_u32, 0..1_u32]), 8),
    ) {
        let module = &compile(&body);
        let function = module.function(module.entry);
        for (inputs, invocation) in runs {
            let zeros = |width: Option<u8>| vec![0; width.unwrap_or(1).into()];
            let mut run = Run {
                module,
                function,
                ranges: Ranges::new(module, function),
                inputs,
                invocation,
                values: vec![Vec::new(); function.values.len()],
                locals: function.locals.iter().map(|local| zeros(local.ty.width())).collect(),
            };
            run.block(&function.body, true)?;
        }
    }
}
