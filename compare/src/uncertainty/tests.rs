use bytemuck::cast_slice;
use isogfx_api::Format;

use super::*;

const COUNT: usize = 4096;

/// The seed of the second device.
const GPU: u32 = 1000;

/// A number from 0 to 1 that is another one for each seed.
fn random(seed: u32, index: usize) -> f32 {
    let mix = |word: u64| (word ^ word >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mix(mix(mix(u64::from(seed) << 32 | index as u64))) >> 40) as f32 / (1 << 24) as f32
}

/// Compares the floats that `program` gives for seed 0 with those for [`GPU`], once `spoil` has
/// changed them. Each variation has a seed of its own, but only one that `reorders` in those that
/// change nothing else.
fn compare(
    reorders: Option<Ordered>,
    program: impl Fn(u32, usize) -> f32,
    spoil: impl Fn(&mut [f32]),
) -> Comparison {
    let run = |seed| (0..COUNT).map(|at| program(seed, at)).collect::<Vec<_>>();
    let (soft, mut gpu) = (run(0), run(GPU));
    spoil(&mut gpu);
    let (layout, ordered) = (
        Layout::buffer(Format::R32Float.into()),
        reorders.unwrap_or(Ordered::Both),
    );
    let results = [cast_slice(&soft), cast_slice(&gpu)];
    let mut disputes = [Dispute::new(&layout, results, &Tolerance::DEFAULT, ordered)];
    settle(&mut disputes, |variation| {
        let changes = reorders.is_some() || !variation.only_reorders();
        let varied = run(if changes { variation.index() + 1 } else { 0 });
        Some(vec![cast_slice(&varied).to_vec()])
    });
    disputes[0].comparison()
}

fn half_noise(seed: u32, at: usize) -> f32 {
    if at < COUNT / 2 {
        random(seed, at)
    } else {
        0.5
    }
}

#[test]
fn results_that_agree_are_not_run_again() {
    let (layout, bytes) = (Layout::buffer(Format::R32Uint.into()), [0; 8]);
    let dispute = Dispute::new(
        &layout,
        [&bytes, &bytes],
        &Tolerance::DEFAULT,
        Ordered::Both,
    );
    assert!(!settle(&mut [dispute], |_| panic!("it was run again")));
}

#[test]
fn a_stable_value_beside_noise_keeps_its_margin() {
    let comparison = compare(None, half_noise, |gpu| gpu[COUNT / 2] += 0.0004);
    assert!(comparison.agrees() && comparison.unstable.len() > 2000);
    let comparison = compare(None, half_noise, |gpu| gpu[COUNT / 2] += 0.0006);
    assert_eq!(comparison.wrong, [COUNT / 2]);
}

#[test]
fn an_unstable_value_must_stay_in_its_spread() {
    let jitter = |seed, at| 0.01 * random(seed, at);
    assert!(compare(None, jitter, |_| {}).agrees());
    let spoil = |gpu: &mut [f32]| gpu[..64].fill(0.03);
    assert_eq!(compare(None, jitter, spoil).wrong.len(), 64);
    assert!(!compare(None, jitter, |gpu| gpu[..64].fill(f32::NAN)).agrees());
}

#[test]
fn a_value_that_flips_has_nothing_between() {
    let flips = |seed, at| random(seed, at).round();
    assert!(compare(None, flips, |gpu| gpu.fill(1.0)).agrees());
    assert_eq!(compare(None, flips, |gpu| gpu[7] = 0.5).wrong, [7]);
}

#[test]
fn rare_outcomes_pass_as_often_as_the_variations_have_them() {
    let stars = |seed, at| f32::from(half_noise(seed, at) > 0.99);
    assert!(compare(None, stars, |_| {}).agrees());
    assert!(!compare(None, stars, |gpu| gpu[..200].fill(1.0)).agrees());
    assert_eq!(compare(None, stars, |gpu| gpu[4000] = 1.0).wrong, [4000]);
}

#[test]
fn noise_must_keep_its_distribution() {
    let comparison = compare(None, random, |_| {});
    assert!(comparison.agrees() && comparison.counts().contains("most of them"));
    let halved = compare(None, random, |gpu| gpu.iter_mut().for_each(|it| *it /= 2.0));
    assert!(halved.is_skewed && !halved.agrees());
}

#[test]
fn a_list_may_have_any_order_but_no_other_entry() {
    let list = |seed, at| ((at + 37 * seed as usize) % COUNT % 1000) as f32;
    assert!(compare(Some(Ordered::Places), list, |gpu| gpu.reverse()).agrees());
    assert!(!compare(Some(Ordered::Places), list, |gpu| gpu[9] += 1.0).agrees());
    assert!(compare(Some(Ordered::Both), list, |gpu| gpu[9] += 1.0).agrees());
}

#[test]
fn a_list_must_end_where_it_does_in_every_order() {
    let list = |seed, at| match at {
        ..1000 => ((at + 37 * seed as usize) % 1000 + 1) as f32,
        _ => 0.0,
    };
    assert!(compare(Some(Ordered::Places), list, |_| {}).agrees());
    let one_late = compare(Some(Ordered::Places), list, |gpu| gpu.rotate_right(1));
    assert_eq!(one_late.wrong, [1000]);
}
