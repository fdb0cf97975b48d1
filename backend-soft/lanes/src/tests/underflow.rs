//! Products at the edge of underflow, where x86 and ARM flush differently, and sums that only a fused
//! multiply-add gets right.

use super::*;

/// Its product with [`ABOVE_SMALLEST`] is just below the smallest normal float, and rounds up to it.
const BELOW_ONE: f32 = 1.0 - f32::EPSILON;
const ABOVE_SMALLEST: f32 = f32::MIN_POSITIVE * (1.0 + f32::EPSILON);

/// The value that `build` makes of the first words of the input, in each lane and at each level.
fn assert_everywhere(
    input: &[u32],
    expected: [u32; 2],
    build: impl Fn(&mut Builder, [Value; 3]) -> Value,
) {
    let width = input.len() / 3;
    let rows = input
        .chunks(width)
        .flat_map(|row| row.iter().cycle().take(LANES));
    let rows: Vec<_> = rows.copied().collect();
    for level in Level::available() {
        let output = run(level, &rows, |b, input, _| {
            let args = [0, 1, 2].map(|row| input_row(b, input, row));
            vec![build(b, args)]
        });
        assert_eq!(
            output[SHARED_WORDS..],
            expected.repeat(LANES / 2),
            "at {}",
            level.name
        );
    }
}

#[test]
fn a_product_that_rounds_up_to_the_smallest_float_is_kept() {
    let input = [-BELOW_ONE, ABOVE_SMALLEST, 0.0].map(f32::to_bits);
    for (op, sign) in [
        (Op::FMul, SIGN),
        (Op::Fma, SIGN),
        (Op::Fms, SIGN),
        (Op::Fnma, 0),
    ] {
        let expected = f32::MIN_POSITIVE.to_bits() | sign;
        assert_everywhere(&input, [expected; 2], |b, args| apply(b, op, args));
    }
    let lower = [1.0 - f32::EPSILON / 2.0, f32::MIN_POSITIVE, 0.0].map(f32::to_bits);
    assert_everywhere(&lower, [0; 2], |b, args| apply(b, Op::FMul, args));
}

#[test]
fn a_double_that_rounds_up_to_the_smallest_is_kept() {
    let factors = [
        1.0 - f64::EPSILON,
        f64::MIN_POSITIVE * (1.0 + f64::EPSILON),
        0.0,
    ];
    for op in [Op::DMul, Op::DFma] {
        let expected = bytemuck::cast(f64::MIN_POSITIVE);
        assert_everywhere(bytemuck::cast_slice(&factors), expected, |b, args| {
            apply(b, op, args)
        });
    }
    let wide = [f64::from(f32::MIN_POSITIVE) * (1.0 - 1e-9); 3];
    let expected = [f32::MIN_POSITIVE.to_bits(), 0];
    assert_everywhere(bytemuck::cast_slice(&wide), expected, |b, args| {
        apply(b, Op::DNarrow, args)
    });
}

/// On ARM such a product runs twice, which nothing around it may show.
#[test]
fn values_around_an_underflow_are_updated_once() {
    let input = [BELOW_ONE, ABOVE_SMALLEST, 0.0].map(f32::to_bits);
    let input: Vec<_> = input.iter().flat_map(|&word| [word; LANES]).collect();
    for sums in [1, 5, 20, 90] {
        let build = |b: &mut Builder, input, shared| {
            let [x, y] = [0, 1].map(|row| input_row(b, input, row));
            let mut initial = vec![Value::ZERO, x];
            initial.extend((0..sums).map(|sum| b.with(Op::IAdd, Value::LANE, sum)));
            let last = b.repeat(&initial, |b, now| {
                let count = b.with(Op::IAdd, now[0], 1);
                let mut next = vec![count, b.fmax(now[1], x)];
                for (index, &sum) in now[2..].iter().enumerate() {
                    let factor = b.fmin(now[1], sum);
                    let factor = b.fmax(factor, now[1]);
                    let product = b.fmul(factor, y);
                    next.push(b.iadd(sum, product));
                    if index == 2 {
                        let old = b.load(shared, Value::LANE);
                        let new = b.iadd(old, product);
                        b.store(shared, Value::LANE, &[new]);
                    }
                }
                (next, b.with(Op::ILt, count, 3))
            });
            last[2..].to_vec()
        };
        let added = 3 * f32::MIN_POSITIVE.to_bits();
        let sum_rows =
            (0..sums).flat_map(|sum| (0..LANES as u32).map(move |lane| lane + sum + added));
        let expected: Vec<_> = sum_rows.collect();
        for level in Level::available() {
            let output = run(level, &input, build);
            assert_eq!(
                output[SHARED_WORDS..],
                expected,
                "{sums} sums at {}",
                level.name
            );
            assert_eq!(output[..LANES], [if sums > 2 { added } else { 0 }; LANES]);
        }
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    /// Factors with few bits make sums that lie just beside a tie.
    #[test]
    fn a_multiply_add_is_rounded_once(a in 1..1u32 << 13, b in 1..1u32 << 13, c in any::<u32>()) {
        let (a, b, c) = (a as f32, -(b as f32), f32::from_bits(c));
        prop_assume!(c.is_normal());
        let result = Op::Fma.evaluate([a, b, c].map(f32::to_bits));
        prop_assert_eq!(result, libm::fmaf(a, b, c).to_bits());
    }
}
