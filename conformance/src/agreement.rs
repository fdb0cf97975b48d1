//! Whether two runs of one script agree.

use std::io;

use isogfx_compare::{SIDES, Tolerance};

use crate::{Compared, Contents, Outcome, Picture, Status};

/// Which images of a comparison keep their pictures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeepPictures {
    /// No image.
    Never,
    /// The images that differ.
    OfDifferences,
    /// Every image.
    Always,
}

impl Outcome {
    /// Joins a script's outcomes on `soft` and on `wgpu`, both with their resources. It passes if
    /// both do, and every buffer and image is within the tolerance.
    pub fn of_both([soft, wgpu]: [Self; 2], tolerance: &Tolerance, keep: KeepPictures) -> Self {
        let mut both = Self::new(&soft.file, Status::Pass, "");
        both.elapsed = soft.elapsed + wgpu.elapsed;
        let pairs = soft
            .resources
            .iter()
            .flatten()
            .zip(wgpu.resources.iter().flatten());
        for (left, right) in pairs {
            let (name, comparison) = (left.name.clone(), left.compare(right, tolerance));
            if !comparison.agrees() {
                both.add(
                    Status::Fail,
                    format!("`{name}`: {}", comparison.describe(SIDES)),
                );
            }
            let pictures = match (keep, comparison.agrees()) {
                (KeepPictures::Never, _) | (KeepPictures::OfDifferences, true) => Vec::new(),
                _ => pictures([left, right], tolerance).unwrap_or_default(),
            };
            both.comparisons.push(Compared {
                name,
                comparison,
                pictures,
            });
        }
        if both.status == Status::Fail && soft.depends_on_atomic_order {
            both.add(
                Status::Fail,
                "a shader's result depends on the order of its atomics, which a GPU does not fix",
            );
        }
        if soft.status != Status::Pass && soft.message == wgpu.message {
            both.add(soft.status, &soft.message);
            return both;
        }
        for (outcome, side) in [soft, wgpu].iter().zip(SIDES) {
            if outcome.status != Status::Pass {
                both.add(outcome.status, format!("on {side}, {}", outcome.message));
            }
        }
        both
    }
}

/// PNG files of both images and their difference, made opaque so that every colour shows.
fn pictures([left, right]: [&Contents; 2], tolerance: &Tolerance) -> io::Result<Vec<Vec<u8>>> {
    let difference = Picture::difference(&left.layout, [&left.bytes, &right.bytes], tolerance);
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
