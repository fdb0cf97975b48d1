//! The division of 64-bit integers.

use isogfx_lanes::{Builder, Op, Value};
use isogfx_shader::ir::{Binary, Scalar};

use super::convert::{constant, low_word, to_double, to_unsigned};
use super::{Wide, add, less, multiply, negated_where, on_doubles, shift, subtract};

/// The quotient and the remainder. A divisor of zero counts as one.
pub(super) fn divide(b: &mut Builder, x: Wide, y: Wide, signed: bool) -> [Wide; 2] {
    let negative = [x, y].map(|[_, high]| {
        if signed {
            b.with(Op::ShrS, high, 31)
        } else {
            Value::ZERO
        }
    });
    let (x, [low, high]) = (
        negated_where(b, negative[0], x),
        negated_where(b, negative[1], y),
    );
    let any = b.or(low, high);
    let is_zero = b.ieq(any, Value::ZERO);
    let y = [b.isub(low, is_zero), high];

    let known = b.constant(y[0]).zip(b.constant(y[1]));
    let [quotient, rest] = match known.map(|(low, high)| u64::from(high) << 32 | u64::from(low)) {
        Some(divisor) if divisor.is_power_of_two() => by_power_of_two(b, x, divisor),
        Some(divisor) if divisor >> 32 == 0 => by_word(b, x, divisor as u32),
        _ => through_doubles(b, x, y),
    };
    let differ = b.xor(negative[0], negative[1]);
    [
        negated_where(b, differ, quotient),
        negated_where(b, negative[0], rest),
    ]
}

fn by_power_of_two(b: &mut Builder, x: Wide, divisor: u64) -> [Wide; 2] {
    let count = b.uint(divisor.ilog2());
    let rest = [0, 1].map(|word| b.with(Op::And, x[word], ((divisor - 1) >> (32 * word)) as u32));
    [shift(b, Binary::ShiftRight, Scalar::U64, x, count), rest]
}

/// Long division in two digits. The second is by a reciprocal, after Möller and Granlund.
fn by_word(b: &mut Builder, [low, high]: Wide, divisor: u32) -> [Wide; 2] {
    let plain = b.uint(divisor);
    let (upper_digit, carried) = (b.divide(high, plain), b.remainder(high, plain));

    // The method needs the divisor's top bit set.
    let spare = divisor.leading_zeros();
    let reciprocal = b.uint((u64::MAX / u64::from(divisor << spare)) as u32);
    let (divisor, spare) = (b.uint(divisor << spare), b.uint(spare));
    let x = shift(b, Binary::ShiftLeft, Scalar::U64, [low, carried], spare);
    let product = [b.imul(x[1], reciprocal), b.umul_high(x[1], reciprocal)];
    let [fraction, whole] = add(b, product, x);

    let digit = b.with(Op::IAdd, whole, 1);
    let taken = b.imul(digit, divisor);
    let rest = b.isub(x[0], taken);
    let too_high = b.ult(fraction, rest);
    let returned = b.and(too_high, divisor);
    let (digit, rest) = (b.iadd(digit, too_high), b.iadd(rest, returned));
    let too_low = b.ule(divisor, rest);
    let excess = b.and(too_low, divisor);
    let (digit, rest) = (b.isub(digit, too_low), b.isub(rest, excess));
    [[digit, upper_digit], [b.shr_u(rest, spare), Value::ZERO]]
}

fn through_doubles(b: &mut Builder, x: Wide, y: Wide) -> [Wide; 2] {
    // The reciprocal is short by more than four roundings can add, so no estimate is too high. The
    // first leaves a quotient below 2^16, and the second one of 0 or 1.
    let (short, divisor) = (
        constant(b, 1.0 - 4.0 * f64::EPSILON),
        to_double(b, y, false),
    );
    let reciprocal = on_doubles(b, Op::DDiv, &[short, divisor]);
    let (mut quotient, mut rest) = ([Value::ZERO; 2], x);
    for is_small in [false, true] {
        let dividend = to_double(b, rest, false);
        let estimate = on_doubles(b, Op::DMul, &[dividend, reciprocal]);
        let estimate = if is_small {
            let whole = on_doubles(b, Op::DFloor, &[estimate]);
            [low_word(b, whole), Value::ZERO]
        } else {
            to_unsigned(b, estimate)
        };
        let product = multiply(b, estimate, y);
        (quotient, rest) = (add(b, quotient, estimate), subtract(b, rest, product));
    }
    let is_done = less(b, Scalar::U64, rest, y);
    let (once_more, excess) = (b.not(is_done), y.map(|word| b.and_not(word, is_done)));
    [
        subtract(b, quotient, [once_more; 2]),
        subtract(b, rest, excess),
    ]
}

#[cfg(test)]
mod tests {
    use isogfx_shader::evaluate;
    use proptest::prelude::*;

    use super::*;
    use crate::lower::wide::convert::tests::{LANES, integer, results};
    use crate::seeded;

    /// Divides by each pair's own divisor, or by a constant that they all have.
    fn check(mut operands: Vec<(u64, u64)>, constant: Option<u64>) -> Result<(), TestCaseError> {
        // A multiple of the divisor, or one less, is where an estimate could be off.
        for (step, (x, y)) in (0..2).cycle().zip(&mut operands[..LANES / 2]) {
            *x = (*x - x.checked_rem(*y).unwrap_or(0)).wrapping_sub(step);
        }
        for scalar in [Scalar::U64, Scalar::I64] {
            for (part, op) in [Binary::Divide, Binary::Remainder].into_iter().enumerate() {
                let expected: Vec<_> = operands
                    .iter()
                    .map(|&(x, y)| evaluate::binary(op, scalar, x, y))
                    .collect();
                let divided = results(&operands, |b, x, y| {
                    let y = constant
                        .map_or(y, |y| [y as u32, (y >> 32) as u32].map(|word| b.uint(word)));
                    divide(b, x, y, scalar.is_signed())[part]
                });
                prop_assert_eq!(divided, expected);
            }
        }
        Ok(())
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn division_is_exact(operands in prop::collection::vec((integer(), integer()), LANES)) {
            check(operands, None)?;
        }

        #[test]
        fn division_by_a_constant_is_exact(
            dividends in prop::collection::vec(integer(), LANES),
            divisor in prop_oneof![integer(), (any::<u32>(), 0..32u32).prop_map(|(bits, shift)| u64::from(bits >> shift))],
        ) {
            check(dividends.into_iter().map(|x| (x, divisor)).collect(), Some(divisor))?;
        }
    }
}
