//! The race detector against a model that compares every pair of accesses.

use std::collections::BTreeMap;

use isogfx_api::{BufferUsage, DeviceOptions, FindingKind, Resource};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{dispatch, open};

const SIZE: u32 = 64;
const GROUPS: u32 = 2;
/// The elements that each workgroup has to itself.
const ELEMENTS: u32 = 1024;
/// The line of the first step.
const FIRST_LINE: usize = 6;

/// One line of a shader.
#[derive(Clone, Debug)]
enum Step {
    Barrier,
    /// Every `nth` invocation goes to `index * stride + offset`, so many `times`.
    Access {
        writes: bool,
        nth: u32,
        stride: u32,
        offset: u32,
        times: u32,
    },
}

fn step() -> impl Strategy<Value = Step> {
    // Few strides and offsets, so that many steps meet their own words. 300 times is more than is put off.
    let parts = (
        any::<bool>(),
        select(&[1, 1, 3, SIZE][..]),
        select(&[1, 1, 1, 1, 2, 5, 300, 0][..]),
        select(&[0, 0, 0, 1, 64, 512][..]),
        select(&[1, 1, 1, 300][..]),
    );
    let access = parts.prop_map(|(writes, nth, stride, offset, times)| Step::Access {
        writes,
        nth,
        stride,
        offset,
        times,
    });
    prop_oneof![1 => Just(Step::Barrier), 2 => access]
}

/// The line of the first access that races with one before it.
fn first_race(steps: &[Step]) -> Option<usize> {
    let mut earlier = BTreeMap::<u32, Vec<(u32, bool)>>::new();
    let position = steps.iter().position(|step| {
        let &Step::Access {
            writes,
            nth,
            stride,
            offset,
            ..
        } = step
        else {
            earlier.clear();
            return false;
        };
        (0..SIZE).step_by(nth as usize).any(|own| {
            let all = earlier
                .entry((own * stride + offset) % ELEMENTS)
                .or_default();
            all.push((own, writes));
            all.iter()
                .any(|&(other, wrote)| other != own && (wrote || writes))
        })
    });
    position.map(|position| FIRST_LINE + position)
}

/// A shader that takes the steps through elements of so many words. No two invocations store the same.
fn shader(steps: &[Step], words: u32, is_shared: bool) -> String {
    let ty = ["uint", "uvec2", "uvec3", "uvec4"][words as usize - 1];
    let memory = match is_shared {
        true => "tile[0u".to_owned(),
        false => format!("data[gl_WorkGroupID.x * {ELEMENTS}u"),
    };
    let lines = steps.iter().zip(1..).map(|(step, number)| {
        let &Step::Access {
            writes,
            nth,
            stride,
            offset,
            times,
        } = step
        else {
            return "memoryBarrierBuffer(); barrier();\n".to_owned();
        };
        let element = format!("{memory} + (i * {stride}u + {offset}u) % {ELEMENTS}u]");
        let action = match writes {
            true => format!("{element} = {ty}(i + {SIZE}u * {number}u)"),
            false => format!("sum += {element}"),
        };
        format!("if (i % {nth}u == 0u) for (uint k = 0u; k < {times}u; k++) {action};\n")
    });
    format!(
        "#version 450
        layout(local_size_x = {SIZE}) in;
        layout(binding = 0) buffer Data {{ {ty} sums[{SIZE} * {GROUPS}], data[]; }};
        shared {ty} tile[{ELEMENTS}];
        void main() {{ uint i = gl_LocalInvocationIndex; {ty} sum = {ty}(0);
        {}sums[gl_GlobalInvocationID.x] = sum; }}",
        lines.collect::<String>()
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 400,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_first_race_is_found_on_its_line_and_none_before_it(
        steps in prop::collection::vec(step(), 1..8),
        words in 1..=4u32,
        is_shared: bool,
    ) {
        let device = open(DeviceOptions { check: true, ..DeviceOptions::default() });
        let bytes = 16 * GROUPS * (SIZE + ELEMENTS);
        let buffer = device.create_buffer("data", bytes.into(), BufferUsage::STORAGE).unwrap();
        dispatch(&device, &shader(&steps, words, is_shared), &[Resource::buffer(&buffer)], GROUPS);
        let races = device.take_findings().into_iter().filter(|it| it.kind == FindingKind::DataRace);
        let later_lines = races.filter_map(|it| it.lines.iter().map(|it| it.line as usize).max());
        prop_assert_eq!(later_lines.min(), first_race(&steps));
    }
}
