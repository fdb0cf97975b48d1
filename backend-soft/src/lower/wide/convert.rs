//! Between doubles and integers.

use isogfx_lanes::{Builder, Op, SIGN, Value};
use isogfx_shader::evaluate;
use isogfx_shader::ir::Scalar;

use super::{Wide, less, negated_where, on_doubles, select};

/// The power of two at which a double's last bit counts 1.
const UNITS: f64 = (1u64 << 52) as f64;
const WORD: f64 = (1u64 << 32) as f64;

pub(super) fn constant(b: &mut Builder, value: f64) -> Wide {
    [0, 32].map(|shift| b.uint((value.to_bits() >> shift) as u32))
}

fn with(b: &mut Builder, op: Op, x: Wide, value: f64) -> Wide {
    let value = constant(b, value);
    on_doubles(b, op, &[x, value])
}

/// The double nearest to a 64-bit integer.
pub(in crate::lower) fn to_double(b: &mut Builder, [low, high]: Wide, signed: bool) -> Wide {
    // Each word becomes the last bits of a power of two, and only the final sum rounds.
    let bias = if signed { SIGN } else { 0 };
    let low = [low, constant(b, UNITS)[1]];
    let high = [b.with(Op::Xor, high, bias), constant(b, UNITS * WORD)[1]];
    let high = with(b, Op::DSub, high, (UNITS + f64::from(bias)) * WORD + UNITS);
    on_doubles(b, Op::DAdd, &[high, low])
}

/// The low word of a whole number below 2^52.
pub(super) fn low_word(b: &mut Builder, whole: Wide) -> Value {
    with(b, Op::DAdd, whole, UNITS)[0]
}

/// A double from 0 to below 2^64, rounded down.
pub(super) fn to_unsigned(b: &mut Builder, x: Wide) -> Wide {
    let (whole, words) = (
        on_doubles(b, Op::DFloor, &[x]),
        with(b, Op::DMul, x, 1.0 / WORD),
    );
    let (high, step) = (on_doubles(b, Op::DFloor, &[words]), constant(b, -WORD));
    let low = on_doubles(b, Op::DFma, &[high, step, whole]);
    [low, high].map(|word| low_word(b, word))
}

/// A double toward zero, among the integers of the type `to`. A NaN gives the lowest.
pub(in crate::lower) fn to_integer(b: &mut Builder, x: Wide, to: Scalar) -> Wide {
    let [lowest, highest] = [f64::NEG_INFINITY, f64::INFINITY].map(|end| {
        let integer = evaluate::convert(Scalar::F64, to, end.to_bits());
        constant(
            b,
            f64::from_bits(evaluate::convert(to, Scalar::F64, integer)),
        )
    });
    let is_above = less(b, Scalar::F64, lowest, x);
    let x = select(b, is_above, x, lowest);
    let is_below = less(b, Scalar::F64, x, highest);
    let [low, high] = select(b, is_below, x, highest);
    let (size, negative) = (b.with(Op::And, high, !SIGN), b.with(Op::ShrS, high, 31));
    let size = to_unsigned(b, [low, size]);
    negated_where(b, negative, size)
}

#[cfg(test)]
pub(super) mod tests {
    use std::time::Duration;

    use proptest::prelude::*;

    use super::*;
    use crate::seeded;
    use isogfx_lanes::{CHUNK_LANES, Host, Level, Machine, Memories, Sharing};

    /// The most pairs of operands that [`results`] takes.
    pub const LANES: usize = 5 * CHUNK_LANES;

    /// Numbers of every length, many of them next to a power of two.
    pub fn integer() -> impl Strategy<Value = u64> {
        let near_power = (0..=64u32, -2..3i64)
            .prop_map(|(bit, step)| 1u64.unbounded_shl(bit).wrapping_add_signed(step));
        let any_length = (any::<u64>(), 0..64u32).prop_map(|(bits, shift)| bits >> shift);
        (prop_oneof![near_power, any_length], any::<bool>())
            .prop_map(|(size, negative)| if negative { size.wrapping_neg() } else { size })
    }

    /// What `build` makes of each pair of operands.
    pub fn results(
        operands: &[(u64, u64)],
        build: impl Fn(&mut Builder, Wide, Wide) -> Wide,
    ) -> Vec<u64> {
        let mut b = Builder::new();
        let [from, to] = [Sharing::Constant, Sharing::PerLane].map(|it| b.memory(it));
        let [source, target] = [4, 2].map(|words| b.with(Op::IMul, Value::LANE, words));
        let words = b.load_words(from, source, 4);
        let result = build(&mut b, [words[0], words[1]], [words[2], words[3]]);
        b.store(to, target, &result);
        let program = b.finish(Level::best());

        let input: Vec<u64> = operands.iter().flat_map(|&(x, y)| [x, y]).collect();
        let mut output = vec![0u64; operands.len()];
        let memories = [
            (from, bytemuck::cast_slice::<_, u32>(&input).into()),
            (to, bytemuck::cast_slice_mut::<_, u32>(&mut output).into()),
        ];
        let chunks = LANES / CHUNK_LANES;
        Machine::default()
            .start(&program, &Memories::default(), chunks)
            .run(chunks, &memories, &mut Host::new(Duration::MAX))
            .unwrap();
        output
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn conversions_match_their_definition(integers in prop::collection::vec(integer(), LANES)) {
            let edges = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, -1e-310, -0.99, 1e300];
            let scaled = integers.iter().zip([1.0, 2.0, 0.25].iter().cycle()).map(|(&x, scale)| x.cast_signed() as f64 * scale);
            let doubles = edges.into_iter().chain(scaled).map(f64::to_bits);
            let operands: Vec<_> = integers.iter().copied().zip(doubles).collect();
            for from in [Scalar::U64, Scalar::I64] {
                let expected: Vec<_> = integers.iter().map(|&x| evaluate::convert(from, Scalar::F64, x)).collect();
                prop_assert_eq!(results(&operands, |b, x, _| to_double(b, x, from.is_signed())), expected);
            }
            for to in [Scalar::U64, Scalar::I64, Scalar::U32, Scalar::I32, Scalar::I16, Scalar::U8] {
                let kept = u64::MAX >> (64 - 8 * to.size());
                let converted = results(&operands, |b, _, y| to_integer(b, y, to));
                for (&(_, y), bits) in operands.iter().zip(converted) {
                    prop_assert_eq!(bits & kept, evaluate::convert(Scalar::F64, to, y));
                }
            }
        }
    }
}
