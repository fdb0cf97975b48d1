//! Whether two runs of one script agree.

use std::{
    collections::{BTreeSet, HashSet},
    io,
    path::Path,
};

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

    /// Whether each `EXPECT` on these lines fails under some variation.
    fn break_all(self, script: &Path, mut lines: BTreeSet<u32>) -> bool {
        let mut runs = Variation::all().map_while(|it| self.varied(script, it));
        runs.any(|run| {
            lines.retain(|line| !run.unmet.contains_key(line));
            lines.is_empty()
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
                .map(|((left, _), _)| &left.name)
                .collect();
            let expects_too_much = (soft.status, wgpu.status) == (Status::Pass, Status::Fail)
                && wgpu.unmet.values().all(|name| excused.contains(name))
                && reruns.break_all(script, wgpu.unmet.keys().copied().collect());
            if expects_too_much {
                wgpu.status = Status::Pass;
                both.add(
                    Status::Pass,
                    format!(
                        "on wgpu, an unstable EXPECT does not hold: {}",
                        wgpu.message
                    ),
                );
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

        if soft.status != Status::Pass && soft.message == wgpu.message {
            both.add(soft.status, &soft.message);
            return both;
        }
        for (outcome, side) in [&soft, &wgpu].into_iter().zip(SIDES) {
            if outcome.status != Status::Pass {
                both.add(outcome.status, format!("on {side}, {}", outcome.message));
            }
        }
        both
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

#[cfg(test)]
mod tests {
    use crate::Script;

    #[test]
    fn only_buffers_downstream_of_an_image_inherit_its_error() {
        let bind = |name, role, binding| {
            format!("BIND BUFFER {name} AS {role} DESCRIPTOR_SET 0 BINDING {binding}")
        };
        let pipeline = |name, first: String, second: String| {
            format!("PIPELINE compute {name}\nATTACH s\n{first}\n{second}\nEND\n")
        };
        let mut text =
            "#!amber\nSHADER compute s GLSL\nEND\nIMAGE image FORMAT R8_UNORM DIM_1D WIDTH 1\n"
                .to_owned();
        for name in ["settings", "apart", "sums", "total"] {
            text += &format!("BUFFER {name} DATA_TYPE float SIZE 1 FILL 0\n");
        }
        text += &pipeline(
            "a",
            bind("image", "storage_image", 0),
            bind("sums", "storage", 1),
        );
        text += &pipeline("b", bind("sums", "uniform", 0), bind("total", "storage", 1));
        text += &pipeline(
            "c",
            bind("image", "storage_image", 0),
            bind("settings", "uniform", 1),
        );
        text += &pipeline(
            "d",
            bind("settings", "uniform", 0),
            bind("apart", "storage", 1),
        );
        let script = Script::parse(&text, "a.amber".as_ref()).unwrap();
        assert_eq!(
            script.buffers_from_images(),
            [false, false, false, true, true]
        );
    }
}
