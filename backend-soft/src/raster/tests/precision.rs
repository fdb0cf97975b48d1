//! Interpolation and depth against a model in `f64`, where `f32` is prone to lose digits.

use glam::{DVec2, DVec3, DVec4};
use isogfx_api::*;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use super::*;
use crate::raster::primitive::SUBPIXELS;
use crate::seeded;

/// How many roundings a result may be off by.
const ROUNDINGS: f64 = 8.0;
/// How far snapping the corners of a clipped primitive may move its values, in pixels.
const SNAPPING: f64 = 1.0 / SUBPIXELS as f64;
/// The value of one varying at every vertex.
const CONSTANT: f32 = 0.1;
/// Where the shader interpolates besides, in pixels from the centre.
const OFFSET: DVec2 = DVec2::new(0.25, -0.125);

const VERTEX: &str = "#version 450
    layout(location = 0) in vec4 position;
    layout(location = 1) in vec4 given;
    layout(location = 0) out vec2 corrected;
    layout(location = 1) noperspective out vec2 linear;
    layout(location = 2) flat out float provoking;
    void main() {
        gl_Position = position;
        gl_ClipDistance[0] = given.z;
        corrected = linear = given.xy;
        provoking = given.x;
    }";

const FRAGMENT: &str = "#version 450
    layout(location = 0) in vec2 corrected;
    layout(location = 1) noperspective in vec2 linear;
    layout(location = 2) flat in float provoking;
    layout(location = 0) out vec4 varying_values;
    layout(location = 1) out vec4 other_values;
    void main() {
        float moved = interpolateAtOffset(corrected, vec2(0.25, -0.125)).x;
        varying_values = vec4(corrected.x, linear.x, moved, dFdxFine(corrected.x));
        bool exact = corrected.y == 0.1 && linear.y == 0.1;
        other_values = vec4(gl_FragCoord.zw, provoking, exact ? 1.0 : -1.0);
    }";

#[derive(Clone, Copy, Debug)]
struct Corner {
    /// The position in clip space, before it is rounded to `f32`.
    position: DVec4,
    value: f32,
    clip_distance: f32,
}

impl Corner {
    /// A corner on a sub-pixel, so that snapping leaves it where it is.
    fn on_screen(subpixels: [i32; 2], depth: f32, w: f32, value: f32) -> Self {
        let pixels = DVec2::from(subpixels.map(f64::from)) / f64::from(SUBPIXELS);
        Self {
            position: normalized(pixels).extend(depth.into()).extend(1.0) * f64::from(w),
            value,
            clip_distance: 1.0,
        }
    }

    fn vertex(&self) -> Vertex {
        [
            self.position.as_vec4().to_array(),
            [self.value, CONSTANT, self.clip_distance, 0.0],
        ]
    }

    /// The x, y and w of the position.
    fn projective(&self) -> DVec3 {
        self.position.truncate().with_z(self.position.w)
    }

    fn pixel(&self) -> DVec2 {
        (self.projective().truncate() / self.position.w + 1.0) / 2.0 * size()
    }
}

fn size() -> DVec2 {
    DVec2::from(SIZE.map(|pixels| pixels as f64))
}

fn normalized(pixels: DVec2) -> DVec2 {
    2.0 * pixels / size() - 1.0
}

/// The sum of a quantity over the corners by their weights, and the sum of the terms' magnitudes.
#[derive(Clone, Copy, Debug)]
struct Sum {
    value: f64,
    magnitude: f64,
}

/// What Vulkan's formulas give at a point: the corrected value, the linear one, depth and `1 / w`.
fn model(corners: &[Corner], pixel: DVec2) -> [Sum; 4] {
    // The weight of each corner on the screen, divided by its w. For a triangle it takes no division
    // by w, and so holds through the eye plane.
    let weights: Vec<f64> = match corners {
        [start, end] => {
            let along = end.pixel() - start.pixel();
            let weights = [
                (end.pixel() - pixel).dot(along),
                (pixel - start.pixel()).dot(along),
            ];
            (weights.iter().zip(corners))
                .map(|(weight, it)| weight / along.length_squared() / it.position.w)
                .collect()
        }
        _ => {
            let at = |corner: usize| corners[corner % 3].projective();
            let (point, volume) = (normalized(pixel).extend(1.0), at(0).dot(at(1).cross(at(2))));
            (0..3)
                .map(|corner| point.dot(at(corner + 1).cross(at(corner + 2))) / volume)
                .collect()
        }
    };
    let sum = |of: &dyn Fn(&Corner) -> f64| {
        let terms = || {
            weights
                .iter()
                .zip(corners)
                .map(|(weight, it)| weight * of(it))
        };
        Sum {
            value: terms().sum(),
            magnitude: terms().map(f64::abs).sum(),
        }
    };
    let reciprocal_w = sum(&|_| 1.0);
    // Past an edge weights cancel, and the quotient is only as good as its divisor.
    let condition = reciprocal_w.magnitude / reciprocal_w.value.abs();
    [
        {
            let Sum { value, magnitude } = sum(&|it| f64::from(it.value) / reciprocal_w.value);
            Sum {
                value,
                magnitude: magnitude * condition,
            }
        },
        sum(&|it| f64::from(it.value) * it.position.w),
        sum(&|it| it.position.z),
        reciprocal_w,
    ]
}

/// A device with pipelines for lines and for triangles.
struct Rig {
    device: Device,
    pipelines: [RenderPipeline; 2],
    targets: [Texture; 2],
}

impl Rig {
    fn new() -> Self {
        let device = device(Level::best(), 1);
        let [vertex, fragment] = [(Stage::Vertex, VERTEX), (Stage::Fragment, FRAGMENT)]
            .map(|(stage, text)| device.create_glsl("test", stage, text).unwrap());
        let pipelines = [Topology::LineList, Topology::TriangleList].map(|topology| {
            let desc = RenderPipelineDesc::new(&vertex, &fragment)
                .with_vertex_buffer(VertexStep::Vertex, &[Format::Rgba32Float; 2])
                .with_target(Format::Rgba32Float)
                .with_target(Format::Rgba32Float)
                .with_primitive(PrimitiveState {
                    topology,
                    ..Default::default()
                });
            device.create_render_pipeline("test", &desc).unwrap()
        });
        let targets = [(); 2].map(|()| target(&device, Format::Rgba32Float, 1));
        Self {
            device,
            pipelines,
            targets,
        }
    }

    /// The centre of each pixel of a line or a triangle, and the shader's two outputs there.
    fn draw(&self, corners: &[Corner]) -> Result<Vec<(DVec2, [[f32; 4]; 2])>> {
        let vertices: Vec<_> = corners.iter().map(Corner::vertex).collect();
        let targets = self
            .targets
            .each_ref()
            .map(|it| ColorTarget::clear(it, [0.0; 4]));
        let mut encoder = self.device.encoder();
        let mut pass = encoder.render_pass("test", RenderPassDesc::new(targets))?;
        pass.set_pipeline(&self.pipelines[corners.len() - 2])?;
        pass.set_vertex_buffer(0, &vertex_buffer(&self.device, &vertices))?;
        pass.draw(0..corners.len() as u32, 0..1)?;
        pass.end();
        encoder.submit()?;
        let (first, second): (Vec<[f32; 4]>, Vec<[f32; 4]>) =
            (self.targets[0].read()?, self.targets[1].read()?);
        let centre = |at: usize| DVec2::new((at % SIZE[0]) as f64, (at / SIZE[0]) as f64) + 0.5;
        let drawn = (0..first.len()).filter(|&at| second[at][3] != 0.0);
        Ok(drawn
            .map(|at| (centre(at), [first[at], second[at]]))
            .collect())
    }

    /// Draws with each corner first, and tells how many pixels it checked. Values may be those of a
    /// point up to `shift` pixels away.
    fn check(&self, corners: &[Corner], shift: f64) -> usize {
        let (mut corners, mut checked) = (corners.to_vec(), 0);
        for _ in 0..corners.len() {
            // A sample of the pixels keeps the test quick.
            let drawn = self.draw(&corners).unwrap();
            for &(pixel, outputs) in drawn.iter().step_by(drawn.len() / 200 + 1) {
                check_pixel(&corners, shift, pixel, outputs);
                checked += 1;
            }
            corners.rotate_left(1);
        }
        checked
    }
}

fn check_pixel(corners: &[Corner], shift: f64, pixel: DVec2, outputs: [[f32; 4]; 2]) {
    let [
        [corrected, linear, moved, derivative],
        [depth, reciprocal_w, provoking, exact],
    ] = outputs;
    assert_eq!([provoking, exact], [corners[0].value, 1.0], "at {pixel}");

    // Sums start from a value at a corner near the eye, and depth from that at the farthest.
    let eye_distance = |it: &Corner| it.projective().abs().max_element();
    let nearest = corners.iter().map(eye_distance).fold(f64::MAX, f64::min);
    let near = corners
        .iter()
        .filter(|it| eye_distance(it) <= 4.0 * nearest);
    let base = near.map(|it| f64::from(it.value.abs())).fold(0.0, f64::max);
    // The least and the most that a result may be, unless the horizon is within reach.
    let bounds = |quantity: usize, pixel: DVec2| {
        let shifts = [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]];
        let mut bounds = [f64::MAX, f64::MIN];
        for sums in shifts.map(|by| model(corners, pixel + DVec2::from(by) * shift)) {
            let Sum { value, magnitude } = sums[quantity];
            let start = [base, base, depth_scale(corners, pixel), 0.0][quantity];
            let spread = if quantity == 0 {
                sums[3].magnitude / sums[3].value.abs()
            } else {
                1.0
            };
            let error =
                ROUNDINGS * f64::from(f32::EPSILON) / 2.0 * (magnitude + start * spread * spread);
            bounds = [bounds[0].min(value - error), bounds[1].max(value + error)];
            if quantity == 0 && sums[3].value <= 0.0 {
                return [f64::NEG_INFINITY, f64::INFINITY];
            }
        }
        bounds
    };
    let left = pixel.with_x((pixel.x / 2.0).floor() * 2.0 + 0.5);
    let (before, after) = (bounds(0, left), bounds(0, left + DVec2::X));
    let results = [
        ("the corrected value", corrected, bounds(0, pixel)),
        ("the linear value", linear, bounds(1, pixel)),
        (
            "the depth",
            depth,
            bounds(2, pixel).map(|depth| depth.clamp(0.0, 1.0)),
        ),
        ("1 / w", reciprocal_w, bounds(3, pixel)),
        ("the value at an offset", moved, bounds(0, pixel + OFFSET)),
        (
            "the derivative",
            derivative,
            [after[0] - before[1], after[1] - before[0]],
        ),
    ];
    for (name, found, [least, most]) in results {
        assert!(
            least.is_infinite() || (least..=most).contains(&found.into()),
            "{name} at {pixel} is {found:e}, outside {least:e} to {most:e}"
        );
    }
}

/// The size of the terms of the depth's plane equation at a point, from the farthest corners.
fn depth_scale(corners: &[Corner], pixel: DVec2) -> f64 {
    let depth = |pixel| model(corners, pixel)[2].value;
    let slopes = DVec2::new(depth(pixel + DVec2::X), depth(pixel + DVec2::Y)) - depth(pixel);
    let farthest = corners.iter().map(|it| it.position.w).fold(0.0, f64::max);
    let anchors = corners
        .iter()
        .filter(|it| it.position.w >= 0.999 * farthest);
    // The corners of a line's outline lie half a pixel to its sides.
    let beside = if corners.len() == 2 { 0.5 } else { 0.0 };
    anchors
        .map(|it| ((pixel - it.pixel()).abs() + beside).dot(slopes.abs()))
        .fold(0.0, f64::max)
}

/// Magnitudes that are spread evenly over these powers of ten.
fn magnitude(powers: std::ops::Range<f32>) -> impl Strategy<Value = f32> {
    powers.prop_map(|power| 10f32.powf(power))
}

/// A corner within `reach` pixels of the target. Its value grows with its distance, as a position does.
fn corner_on_screen(reach: i32) -> impl Strategy<Value = Corner> {
    let subpixels = SIZE.map(|size| -reach * SUBPIXELS..(size as i32 + reach) * SUBPIXELS);
    (subpixels, magnitude(-1.0..9.0), -1f32..1.0, any::<bool>()).prop_map(
        |(at, w, value, centred)| {
            // Edges through the centres of pixels give weights of exactly zero.
            let at = at.map(|at| {
                if centred {
                    at & !(SUBPIXELS - 1) | (SUBPIXELS / 2)
                } else {
                    at
                }
            });
            Corner::on_screen(at, 0.05 / w, w, value * w)
        },
    )
}

/// Checks the primitives of a strategy, which must come to a fair number of pixels.
fn check_all(primitives: impl Strategy<Value = Vec<Corner>>, shift: f64) {
    let (rig, checked) = (Rig::new(), std::cell::Cell::new(0));
    let check = |corners: Vec<Corner>| {
        checked.set(checked.get() + rig.check(&corners, shift));
        Ok(())
    };
    let config = ProptestConfig {
        max_shrink_iters: 0,
        ..seeded(40)
    };
    TestRunner::new(config).run(&primitives, check).unwrap();
    assert!(checked.get() > 1000, "only {} pixels", checked.get());
}

#[test]
fn triangles_keep_their_precision_at_any_ratio_of_w() {
    check_all(prop::collection::vec(corner_on_screen(300), 3), 0.0);
}

#[test]
fn lines_keep_their_precision_at_any_ratio_of_w() {
    check_all(prop::collection::vec(corner_on_screen(30), 2), 0.0);
}

#[test]
fn long_thin_triangles_keep_their_precision() {
    let along = [-500_000..500_000, -500_000..500_000];
    let slivers =
        (along, [-200..200, -200..200], magnitude(0.0..6.0)).prop_map(|(along, across, w)| {
            let at = |step: i32, side: i32| {
                [0, 1].map(|axis| 9000 + step * along[axis] + side * across[axis])
            };
            // The depth changes along the triangle and not across it, so the slopes' numerators cancel.
            [(at(1, 0), w), (at(-1, 1), 1.0), (at(-1, -1), 1.0)]
                .map(|(at, w)| Corner::on_screen(at, 0.5 / w, w, w))
                .to_vec()
        });
    check_all(slivers, 0.0);
}

#[test]
fn clipped_triangles_are_off_by_no_more_than_their_snapping() {
    // Points around a camera whose near plane is at 0.1: behind it, far to its sides, and far ahead.
    let corner = (
        [-1f32..1.0, -1.0..1.0, -0.5..1.0],
        magnitude(0.0..6.0),
        -0.3f32..1.0,
    )
        .prop_map(|(direction, distance, clip)| {
            let [x, y, w] = direction.map(|part| part * distance);
            Corner {
                position: DVec4::from([x, y, 0.1, w].map(f64::from)),
                value: x,
                clip_distance: clip * distance,
            }
        });
    check_all(prop::collection::vec(corner, 3), SNAPPING);
}

#[test]
fn a_ground_plane_keeps_its_precision_from_the_feet_to_the_horizon() {
    let grounds = (magnitude(2.0..9.0), -1f32..1.0).prop_map(|(reach, turn)| {
        let corner = |third: f32| {
            let (sine, cosine) = (turn + third * std::f32::consts::TAU / 3.0).sin_cos();
            let [x, w] = [reach * sine, reach * cosine];
            Corner {
                position: DVec4::from([x, 1.0, 0.1, w].map(f64::from)),
                value: w,
                clip_distance: 1.0,
            }
        };
        [0.0, 1.0, 2.0].map(corner).to_vec()
    });
    check_all(grounds, SNAPPING);
}

#[test]
fn values_of_opposite_signs_near_the_largest_float_stay_finite() {
    let corners = [
        ([0, 0], f32::MAX),
        ([30_000, 0], f32::MIN),
        ([0, 18_000], 3e38),
    ]
    .map(|(at, value)| Corner::on_screen(at, 0.5, 1.0, value));
    let drawn = Rig::new().draw(&corners).unwrap();
    assert!(drawn.len() > 1000);
    for (pixel, [[corrected, linear, ..], [_, reciprocal_w, ..]]) in drawn {
        let expected = model(&corners, pixel)[0].value;
        let is_close =
            |found: f32| (f64::from(found) - expected).abs() < 1e-6 * f64::from(f32::MAX);
        assert!(is_close(corrected) && is_close(linear), "at {pixel}");
        assert_eq!(reciprocal_w, 1.0);
    }
}
