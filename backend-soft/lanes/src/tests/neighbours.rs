//! Emulated quads must give what real ones do.

use super::*;

/// The column and the row of each lane, with its chunks side by side.
fn place(b: &mut Builder) -> [Value; 2] {
    let [in_row, chunks] = [7, !15].map(|bits| b.with(Op::And, Value::LANE, bits));
    let (before, rows) = (
        b.with(Op::ShrU, chunks, 1),
        b.with(Op::ShrU, Value::LANE, 3),
    );
    [b.or(before, in_row), b.with(Op::And, rows, 1)]
}

/// Neighbours of loads, of values from a branch, and of other neighbours.
fn neighbours(b: &mut Builder, input: Memory, [x, y]: [Value; 2]) -> Vec<Value> {
    let row = b.with(Op::IMul, y, 50);
    let address = b.iadd(row, x);
    let words = b.load_words(input, address, 2);
    let is_less = b.ult(words[0], words[1]);
    let [chosen] = b.branch(is_less, |b| [b.load(input, x)], |b| [b.imul(words[1], y)]);
    let across = [b.quad_left(chosen), b.quad_right(words[1])];
    let sum = b.iadd(across[0], words[0]);
    let inner = b.when(is_less, |b| b.quad_bottom(sum));
    vec![across[0], across[1], b.quad_top(sum), b.and(inner, is_less)]
}

#[test]
fn a_lane_computes_what_its_neighbours_would() {
    let input = Vec::from_iter((1..100u32).map(|at| at.wrapping_mul(at << 20 | 0x9e37_79b1)));
    for level in Level::available() {
        let [real, emulated] = [false, true].map(|emulates| {
            run(level, &input, |b, input, _| {
                let place = place(b);
                let place = if emulates {
                    b.emulate_quads(place)
                } else {
                    place
                };
                neighbours(b, input, place)
            })
        });
        assert_eq!(real, emulated, "{}", level.name);
    }
}

#[test]
fn only_a_neighbour_that_cannot_be_computed_is_read() {
    for (sharing, crosses) in [(Sharing::Constant, false), (Sharing::Device, true)] {
        let mut b = Builder::new();
        let [input, output] = [sharing, Sharing::PerLane].map(|it| b.memory(it));
        let place = place(&mut b);
        let place = b.emulate_quads(place);
        let values = neighbours(&mut b, input, place);
        let address = b.with(Op::Shl, Value::LANE, 2);
        b.store(output, address, &values);
        assert_eq!(b.finish(Level::best()).crosses_lanes(), crosses);
    }
}
