//! 64-bit scalars, which are a low and a high word in each lane.
//!
//! What is common here uses lane operations. For the rest these functions give `None`.

mod convert;
mod divide;

use isogfx_lanes::{Builder, Op, SIGN, Value};
use isogfx_shader::ir::{Binary, Scalar, Unary};

pub(super) use convert::{to_double, to_integer};

/// The low word and the high word.
pub(super) type Wide = [Value; 2];

pub(super) fn unary(
    b: &mut Builder,
    op: Unary,
    scalar: Scalar,
    a @ [low, high]: Wide,
) -> Option<Wide> {
    if scalar.is_integer() {
        return Some(match op {
            Unary::Not => a.map(|word| b.not(word)),
            Unary::Negate => negated_where(b, Value::ALL, a),
            _ => {
                let negative = b.with(Op::ShrS, high, 31);
                negated_where(b, negative, a)
            }
        });
    }
    Some(match op {
        Unary::Negate => [low, b.with(Op::Xor, high, SIGN)],
        Unary::Abs => [low, b.with(Op::And, high, !SIGN)],
        Unary::Floor => on_doubles(b, Op::DFloor, &[a]),
        Unary::Sqrt => on_doubles(b, Op::DSqrt, &[a]),
        Unary::Fract => {
            let whole = on_doubles(b, Op::DFloor, &[a]);
            on_doubles(b, Op::DSub, &[a, whole])
        }
        Unary::InverseSqrt => {
            let (one, root) = (
                [Value::ZERO, b.uint((1f64.to_bits() >> 32) as u32)],
                on_doubles(b, Op::DSqrt, &[a]),
            );
            on_doubles(b, Op::DDiv, &[one, root])
        }
        _ => return None,
    })
}

/// A comparison gives its mask as the low word. A shift takes its count from the low word of `y`.
pub(super) fn binary(
    b: &mut Builder,
    op: Binary,
    scalar: Scalar,
    x: Wide,
    y: Wide,
) -> Option<Wide> {
    let each_word = |b: &mut Builder, op| [0, 1].map(|word| b.op(op, &[x[word], y[word]]));
    let is_float = scalar.is_float();
    Some(match op {
        Binary::Add if is_float => on_doubles(b, Op::DAdd, &[x, y]),
        Binary::Subtract if is_float => on_doubles(b, Op::DSub, &[x, y]),
        Binary::Multiply if is_float => on_doubles(b, Op::DMul, &[x, y]),
        Binary::Divide if is_float => on_doubles(b, Op::DDiv, &[x, y]),
        Binary::Add => add(b, x, y),
        Binary::Subtract => subtract(b, x, y),
        Binary::Multiply => multiply(b, x, y),
        Binary::Divide | Binary::Remainder if !is_float => {
            divide::divide(b, x, y, scalar.is_signed())[usize::from(op == Binary::Remainder)]
        }
        Binary::And => each_word(b, Op::And),
        Binary::Or => each_word(b, Op::Or),
        Binary::Xor => each_word(b, Op::Xor),
        Binary::ShiftLeft | Binary::ShiftRight => shift(b, op, scalar, x, y[0]),
        Binary::Equal => [equal(b, scalar, x, y); 2],
        Binary::NotEqual => {
            let same = equal(b, scalar, x, y);
            [b.not(same); 2]
        }
        Binary::Less => [less(b, scalar, x, y); 2],
        Binary::LessEqual => {
            let (below, same) = (less(b, scalar, x, y), equal(b, scalar, x, y));
            [b.or(below, same); 2]
        }
        Binary::Min | Binary::Max => {
            let x_wins = if op == Binary::Min {
                less(b, scalar, x, y)
            } else {
                less(b, scalar, y, x)
            };
            let y_is_number = equal(b, scalar, y, y);
            let y_wins = b.and_not(y_is_number, x_wins);
            select(b, y_wins, y, x)
        }
        Binary::Divide | Binary::Remainder | Binary::Pow => return None,
    })
}

/// An `f32` as an `f64`.
pub(super) fn widen(b: &mut Builder, float: Value) -> Wide {
    on_doubles(b, Op::DWiden, &[[float, float]])
}

/// The `f32` nearest to an `f64`.
pub(super) fn narrow(b: &mut Builder, double: Wide) -> Value {
    on_doubles(b, Op::DNarrow, &[double])[0]
}

/// Applies an operation on pairs of lanes, once to the doubles of the even lanes and once to those of
/// the odd ones. The builder drops the shuffles between two such operations.
pub(super) fn on_doubles(b: &mut Builder, op: Op, operands: &[Wide]) -> Wide {
    let [even, odd] = [Op::PairEven, Op::PairOdd].map(|pick| {
        let pair = |words: &Wide| {
            let pair = b.op(pick, words);
            b.operands(pair, Op::DCanonicalNan)
                .map_or(pair, |[computed, ..]| computed)
        };
        let pairs: Vec<_> = operands.iter().map(pair).collect();
        let result = b.op(op, &pairs);
        if op.makes_double_nan() {
            b.dcanonical_nan(result)
        } else {
            result
        }
    });
    [b.pair_even(even, odd), b.pair_odd(even, odd)]
}

pub(super) fn select(b: &mut Builder, mask: Value, x: Wide, y: Wide) -> Wide {
    [0, 1].map(|word| b.select(mask, x[word], y[word]))
}

pub(super) fn negated_where(b: &mut Builder, mask: Value, x: Wide) -> Wide {
    if mask == Value::ZERO {
        return x;
    }
    let flipped = x.map(|word| b.xor(word, mask));
    subtract(b, flipped, [mask; 2])
}

pub(super) fn add(b: &mut Builder, x: Wide, y: Wide) -> Wide {
    let (low, high) = (b.iadd(x[0], y[0]), b.iadd(x[1], y[1]));
    let carry = b.ult(low, y[0]);
    [low, b.isub(high, carry)]
}

pub(super) fn multiply(b: &mut Builder, x: Wide, y: Wide) -> Wide {
    let (carried, crossed) = (
        b.umul_high(x[0], y[0]),
        [b.imul(x[0], y[1]), b.imul(x[1], y[0])],
    );
    let crossed = b.iadd(crossed[0], crossed[1]);
    [b.imul(x[0], y[0]), b.iadd(carried, crossed)]
}

pub(super) fn subtract(b: &mut Builder, x: Wide, y: Wide) -> Wide {
    let (borrow, high) = (b.ult(x[0], y[0]), b.isub(x[1], y[1]));
    [b.isub(x[0], y[0]), b.iadd(high, borrow)]
}

fn equal(b: &mut Builder, scalar: Scalar, x: Wide, y: Wide) -> Value {
    if scalar.is_float() {
        return on_doubles(b, Op::DEq, &[x, y])[0];
    }
    let (low, high) = (b.ieq(x[0], y[0]), b.ieq(x[1], y[1]));
    b.and(low, high)
}

pub(super) fn less(b: &mut Builder, scalar: Scalar, x: Wide, y: Wide) -> Value {
    if scalar.is_float() {
        return on_doubles(b, Op::DLt, &[x, y])[0];
    }
    let by_high = if scalar.is_signed() {
        b.ilt(x[1], y[1])
    } else {
        b.ult(x[1], y[1])
    };
    let (tied, by_low) = (b.ieq(x[1], y[1]), b.ult(x[0], y[0]));
    b.select(tied, by_low, by_high)
}

/// Lane shifts give zero for a count above 31, which a negative one is, so unwanted terms vanish.
pub(super) fn shift(
    b: &mut Builder,
    op: Binary,
    scalar: Scalar,
    [low, high]: Wide,
    count: Value,
) -> Wide {
    let (count, word_bits) = (b.with(Op::And, count, 63), b.uint(32));
    let (rest, beyond) = (b.isub(word_bits, count), b.isub(count, word_bits));
    if op == Binary::ShiftLeft {
        let terms = [b.shl(high, count), b.shr_u(low, rest), b.shl(low, beyond)];
        return [
            b.shl(low, count),
            terms
                .into_iter()
                .fold(Value::ZERO, |all, term| b.or(all, term)),
        ];
    }
    let down = if scalar.is_signed() {
        Op::ShrS
    } else {
        Op::ShrU
    };
    let (kept, carried) = (b.shr_u(low, count), b.shl(high, rest));
    let (near, far, is_near) = (
        b.or(kept, carried),
        b.op(down, &[high, beyond]),
        b.ilt(count, word_bits),
    );
    [b.select(is_near, near, far), b.op(down, &[high, count])]
}
