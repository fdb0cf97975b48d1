//! Whether two runs of one script agree.

use std::{collections::HashSet, io, path::Path};

use isogfx_api::{Device, Variation};
use isogfx_compare::{Comparison, Dispute, Ordered, SIDES, Tolerance, settle};

use crate::{
    Compared, Contents, Outcome, Picture, Status,
    run::{Keep, run_file},
};

/// Which images of a comparison keep their pictures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeepPictures {
    /// No image.
    Never,
    /// The images that differ or are unstable.
    OfDifferences,
    /// Every image.
    Always,
}

/// What it takes to tell which values of a script are unstable.
#[derive(Clone, Copy)]
pub struct Reruns<'a> {
    /// A `soft` device.
    pub soft: &'a Device,
    /// Opens a `compare` device that keeps [all differences](isogfx_api::DeviceOptions::all_differences).
    pub open_compare: &'a dyn Fn() -> isogfx_api::Result<Device>,
}

impl Reruns<'_> {
    fn varied(self, script: &Path, variation: Variation) -> Option<Outcome> {
        let device = self.soft.varied(variation).ok()?;
        Some(run_file(script, &device, Keep::Resources)).filter(|it| it.resources.is_some())
    }

    /// Whether a run fails only in `EXPECT`s of unstable buffers, each of which some variation fails too.
    fn fails_only_by_chance(self, failed: &Outcome, unstable: &HashSet<&str>) -> bool {
        let mut unmet = failed.unmet.clone();
        let mut runs = Variation::all().map_while(|it| self.varied(&failed.file, it));
        failed.status == Status::Fail
            && unmet.values().all(|name| unstable.contains(&**name))
            && runs.any(|run| {
                unmet.retain(|line, _| !run.unmet.contains_key(line));
                unmet.is_empty()
            })
    }

    /// The first wrong result of each buffer and image when every pass starts from equal inputs. At
    /// the end of the script, all that is computed from unstable values is unstable, and hides those.
    fn check_each_pass(self, script: &Path) -> Outcome {
        let passes = match (self.open_compare)() {
            Ok(device) => run_file(script, &device, Keep::Nothing),
            Err(error) => Outcome::new(script, Status::Error, error.to_string()),
        };
        if passes.status == Status::Error {
            return passes;
        }
        let (mut faults, mut named) = (Outcome::default(), HashSet::new());
        for difference in passes.differences {
            if !difference.is_unstable && named.insert(difference.resource.clone()) {
                faults.add(Status::Fail, difference);
            }
        }
        faults
    }
}

impl Outcome {
    /// Joins a script's outcomes on `soft` and on `wgpu`, both with their resources. It passes if
    /// both do, and every buffer and image is within the tolerance. With `reruns`, what is only
    /// unstable passes too.
    pub fn of_both(
        [soft, mut wgpu]: [Self; 2],
        tolerance: &Tolerance,
        keep: KeepPictures,
        reruns: Option<Reruns<'_>>,
    ) -> Self {
        let script = &*soft.file;
        let mut both = Self::new(script, Status::Pass, "");
        both.elapsed = soft.elapsed + wgpu.elapsed;
        let resources = wgpu.resources.take();
        let pairs = || {
            soft.resources
                .iter()
                .flatten()
                .zip(resources.iter().flatten())
        };
        let mut disputes: Vec<_> = pairs()
            .map(|(left, right)| {
                let tolerance = tolerance.of_buffer(left.is_from_images);
                Dispute::new(
                    &left.layout,
                    [&left.bytes, &right.bytes],
                    &tolerance,
                    Ordered::Unknown,
                )
            })
            .collect();

        let mut faults = Self::default();
        if let Some(reruns) = reruns {
            let order_matters = settle(&mut disputes, |variation| {
                let resources = reruns.varied(script, variation)?.resources?;
                Some(resources.into_iter().map(|it| it.bytes).collect())
            });
            let excused: HashSet<_> = (pairs().zip(&disputes))
                .filter(|(_, dispute)| !dispute.comparison().excused.is_empty())
                .map(|((left, _), _)| &*left.name)
                .collect();
            if soft.status == Status::Pass && reruns.fails_only_by_chance(&wgpu, &excused) {
                wgpu.status = Status::Pass;
                let note = format!(
                    "on wgpu, an unstable EXPECT does not hold: {}",
                    wgpu.message
                );
                both.add(Status::Pass, note);
            }
            if order_matters || !excused.is_empty() {
                faults = reruns.check_each_pass(script);
            }
            // The passes know which results the order rearranges, and no variation takes every order.
            if order_matters && faults.status == Status::Pass {
                let open = disputes.iter_mut().filter(|it| it.is_open());
                open.for_each(|dispute| dispute.concede(|_| true));
            }
        }
        for ((left, right), dispute) in pairs().zip(&disputes) {
            both.add_comparison([left, right], dispute.comparison(), keep);
        }
        if faults.status != Status::Pass {
            both.add(faults.status, faults.message);
        }
        both.add_failures([&soft, &wgpu]);
        both
    }

    /// Adds why the script did not pass on each side, but only once if both say the same.
    fn add_failures(&mut self, [soft, wgpu]: [&Self; 2]) {
        if soft.status != Status::Pass && soft.message == wgpu.message {
            return self.add(soft.status, &soft.message);
        }
        for (outcome, side) in [soft, wgpu].into_iter().zip(SIDES) {
            if outcome.status != Status::Pass {
                self.add(outcome.status, format!("on {side}, {}", outcome.message));
            }
        }
    }

    fn add_comparison(
        &mut self,
        sides: [&Contents; 2],
        comparison: Comparison,
        keep: KeepPictures,
    ) {
        let name = sides[0].name.clone();
        let is_notable = !comparison.agrees() || !comparison.excused.is_empty();
        if is_notable {
            let status = if comparison.agrees() {
                Status::Pass
            } else {
                Status::Fail
            };
            self.add(status, format!("`{name}`: {}", comparison.describe(SIDES)));
        }
        let pictures = match (keep, is_notable) {
            (KeepPictures::Never, _) | (KeepPictures::OfDifferences, false) => Vec::new(),
            _ => pictures(sides, &comparison).unwrap_or_default(),
        };
        self.comparisons.push(Compared {
            name,
            comparison,
            pictures,
        });
    }

    /// Whether it passes only because some values are unstable.
    pub(crate) fn is_excused(&self) -> bool {
        self.status == Status::Pass && !self.message.is_empty()
    }
}

/// PNG files of both images and their difference, made opaque so that every colour shows.
fn pictures([left, right]: [&Contents; 2], comparison: &Comparison) -> io::Result<Vec<Vec<u8>>> {
    let difference = Picture::difference(&left.layout, &left.bytes, comparison);
    let pictures = [left.picture(), right.picture(), difference]
        .into_iter()
        .flatten();
    let encode = |mut picture: Picture| {
        picture
            .rgba
            .iter_mut()
            .skip(3)
            .step_by(4)
            .for_each(|alpha| *alpha = 255);
        picture.encode()
    };
    pictures.map(encode).collect()
}
