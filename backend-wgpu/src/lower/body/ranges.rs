//! Upper bounds of integers, by which most indices need no check.
//!
//! A bound is on the bits read as `u32`, so one below 2^31 also tells that an `i32` is not negative.

use isogfx_api::Limits;
use isogfx_shader::ir::{
    Binary, BuiltIn, Function, LocalId, Module, Op, Place, Scalar, Space, StatementKind, Step,
    Type, ValueId, Variable,
};

/// The highest value of each component. A scalar has its own in all four.
type Highest = [u32; 4];

const ANY: Highest = [u32::MAX; 4];
const NOT_NEGATIVE: u32 = i32::MAX.cast_unsigned();

/// What is known of a function's values, up to the statement that was noted last.
pub struct Ranges<'f> {
    module: &'f Module,
    function: &'f Function,
    values: Vec<Highest>,
    /// For each local, how many statements store to it, and the bound if that is only one.
    locals: Vec<(u32, Highest)>,
    /// The counters of the loops around the statement.
    pub counters: Vec<(LocalId, u32)>,
}

fn is_word(ty: &Type) -> bool {
    matches!(ty.scalar(), Some(Scalar::I32 | Scalar::U32))
}

impl<'f> Ranges<'f> {
    pub fn new(module: &'f Module, function: &'f Function) -> Self {
        let mut locals = vec![(0, ANY); function.locals.len()];
        for statement in function.statements() {
            if let StatementKind::Store(
                Place {
                    root: Variable::Local(local),
                    ..
                },
                _,
            ) = statement.kind
            {
                locals[local.index()].0 += 1;
            }
        }
        Self {
            module,
            function,
            values: vec![ANY; function.values.len()],
            locals,
            counters: Vec::new(),
        }
    }

    pub fn highest(&self, id: ValueId) -> Highest {
        let value = self.function.value(id);
        match (&value.op, value.ty.width()) {
            (Op::Constant(constant), Some(1)) if is_word(&value.ty) => [constant.bits() as u32; 4],
            (Op::Constant(constant), Some(width)) if is_word(&value.ty) => {
                [0, 1, 2, 3].map(|at| constant.part(at.min(u32::from(width) - 1)).bits() as u32)
            }
            _ => self.values[id.index()],
        }
    }

    pub fn note(&mut self, statement: &StatementKind) {
        match *statement {
            StatementKind::Let(id) if is_word(&self.function.value(id).ty) => {
                self.values[id.index()] = self.compute(id)
            }
            // Where the store has not run, the local is zero, which is within any bound.
            StatementKind::Store(
                Place {
                    root: Variable::Local(local),
                    ref path,
                },
                value,
            ) if path.is_empty() && self.locals[local.index()].0 == 1 => {
                self.locals[local.index()].1 = self.highest(value);
            }
            _ => {}
        }
    }

    fn compute(&self, id: ValueId) -> Highest {
        let value = self.function.value(id);
        let is_vector = |id| self.function.value(id).ty.width().is_some();
        let pairs = |a, b, combine: &dyn Fn(u32, u32) -> u32| {
            let (a, b) = (self.highest(a), self.highest(b));
            [0, 1, 2, 3].map(|at| combine(a[at], b[at]))
        };
        match value.op {
            Op::Load(ref place) => self.load(place),
            Op::Compose(ref parts) => {
                [0, 1, 2, 3].map(|at| parts.get(at).map_or(0, |&part| self.highest(part)[0]))
            }
            Op::Extract(vector, at) if is_vector(vector) => [self.highest(vector)[at as usize]; 4],
            Op::Index(vector, _) if is_vector(vector) => {
                [self.highest(vector).into_iter().fold(0, u32::max); 4]
            }
            Op::Convert(word) | Op::Bitcast(word) if is_word(&self.function.value(word).ty) => {
                self.highest(word)
            }
            Op::Select(_, a, b) => pairs(a, b, &u32::max),
            Op::Binary(op, a, b) => {
                let signed = value.ty.scalar() == Some(Scalar::I32);
                let exact = matches!(self.function.value(b).op, Op::Constant(_));
                pairs(a, b, &|a, b| {
                    combine(op, a, b, signed, exact).unwrap_or(u32::MAX)
                })
            }
            _ => ANY,
        }
    }

    fn load(&self, place: &Place) -> Highest {
        let whole = match place.root {
            Variable::Local(local) => {
                match self.counters.iter().rfind(|(counter, _)| *counter == local) {
                    Some(&(_, highest)) => [highest; 4],
                    None => self.locals[local.index()].1,
                }
            }
            Variable::Global(id) => {
                let (global, [x, y, z]) =
                    (self.module.global(id), self.module.modes.workgroup_size);
                let below = |groups: u32| {
                    [x, y, z, 1].map(|size| size.saturating_mul(groups).wrapping_sub(1))
                };
                match global
                    .built_in()
                    .filter(|_| matches!(global.space, Space::Input(_)))
                {
                    Some(BuiltIn::LocalInvocationId) => below(1),
                    Some(BuiltIn::LocalInvocationIndex) => [(x * y * z).wrapping_sub(1); 4],
                    Some(BuiltIn::GlobalInvocationId) => below(Limits::HIGHEST.max_workgroups),
                    Some(BuiltIn::WorkGroupId) => [Limits::HIGHEST.max_workgroups; 4],
                    _ => ANY,
                }
            }
        };
        match place.path[..] {
            [] => whole,
            [Step::Constant(at @ ..4)] => [whole[at as usize]; 4],
            [Step::Dynamic(_)] => [whole.into_iter().fold(0, u32::max); 4],
            _ => ANY,
        }
    }
}

/// The bound of `a op b`, from those of `a` and `b`. `exact` tells that `b` is its bound.
fn combine(op: Binary, a: u32, b: u32, signed: bool, exact: bool) -> Option<u32> {
    let plain = |bound| !signed || bound <= NOT_NEGATIVE;
    match op {
        Binary::Add => a.checked_add(b),
        Binary::Multiply => a.checked_mul(b),
        Binary::And => Some(a.min(b)),
        Binary::Or | Binary::Xor => Some(u32::MAX.unbounded_shr(a.max(b).leading_zeros())),
        Binary::ShiftLeft => a.checked_mul(1_u32.checked_shl(b)?),
        Binary::ShiftRight if plain(a) => Some(if exact { a >> (b % 32) } else { a }),
        Binary::Max if plain(a) != plain(b) => Some(NOT_NEGATIVE),
        _ if !plain(a) || !plain(b) => None,
        Binary::Divide => Some(if exact { a / b.max(1) } else { a }),
        Binary::Remainder => Some(a.min(b.saturating_sub(1))),
        Binary::Min => Some(a.min(b)),
        Binary::Max => Some(a.max(b)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_result_is_above_its_bound() {
        let edges = [
            0,
            1,
            2,
            7,
            31,
            32,
            33,
            255,
            1 << 16,
            NOT_NEGATIVE,
            1 << 31,
            u32::MAX - 1,
            u32::MAX,
        ];
        let bounded = || {
            edges.into_iter().flat_map(|bound| {
                edges
                    .into_iter()
                    .filter(move |&value| value <= bound)
                    .map(move |value| (value, bound))
            })
        };
        for ((a, a_bound), (b, b_bound), signed) in
            bounded().flat_map(|a| bounded().flat_map(move |b| [(a, b, false), (a, b, true)]))
        {
            let widen = |bits: u32| {
                if signed {
                    i128::from(bits.cast_signed())
                } else {
                    i128::from(bits)
                }
            };
            let (x, y) = (widen(a), widen(b));
            let results = [
                (Binary::Add, x + y),
                (Binary::Multiply, x * y),
                (Binary::And, x & y),
                (Binary::Or, x | y),
                (Binary::Xor, x ^ y),
                (Binary::ShiftLeft, x << (b % 32)),
                (Binary::ShiftRight, x >> (b % 32)),
                (Binary::Divide, x.checked_div(y).unwrap_or(x)),
                (Binary::Remainder, x.checked_rem(y).unwrap_or(0)),
                (Binary::Min, x.min(y)),
                (Binary::Max, x.max(y)),
            ];
            for (op, result) in results {
                let bound = combine(op, a_bound, b_bound, signed, b == b_bound).unwrap_or(u32::MAX);
                assert!(result as u32 <= bound, "{x} {op:?} {y} is above {bound}");
            }
        }
    }
}
