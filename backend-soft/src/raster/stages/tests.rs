//! The tessellator keeps Vulkan's rules, for every domain and spacing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use isogfx_lanes::{Builder, Host, Level, Memories, Memory, Op, Sharing, Value};
use isogfx_shader::ir::{Primitive, Spacing};
use isogfx_shader::stages::Tessellator;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use super::kernel::Kernel;
use super::tessellator::{Question, ask};
use crate::engine::Engine;
use crate::parallel::Pool;
use crate::seeded;

/// Coordinates are whole multiples of its reciprocal.
const ONE: i64 = 1 << 23;
const SPACINGS: [Spacing; 3] = [
    Spacing::Equal,
    Spacing::FractionalEven,
    Spacing::FractionalOdd,
];

/// Four outer levels, and two inner ones.
type Levels = [f32; 6];

/// A program that answers all three questions for each number.
struct Oracle {
    tessellator: Tessellator,
    kernel: Kernel,
    levels: Memory,
    answers: Memory,
}

struct Patch {
    points: Vec<[i64; 3]>,
    primitives: Vec<[usize; 3]>,
}

impl Oracle {
    fn new(domain: Primitive, spacing: Spacing, clockwise: bool, point_mode: bool) -> Self {
        let tessellator = Tessellator {
            domain,
            spacing,
            clockwise,
            point_mode,
            patch_vertices: 1,
        };
        let engine = Engine {
            pool: Pool::shared(Some(1)),
            level: Level::best(),
            time_limit: Duration::MAX,
            checker: Default::default(),
            variation: None,
        };
        let mut b = Builder::new();
        let (levels, answers) = (b.memory(Sharing::Constant), b.memory(Sharing::PerLane));
        let built = Kernel::new(b, &engine, |b, first| {
            let number = b.iadd(first, Value::LANE);
            let questions = [
                Question::Counts,
                Question::Vertex(number),
                Question::Primitive(number),
            ];
            let words = questions.map(|it| ask(b, tessellator, (levels, Value::ZERO), it).unwrap());
            let address = b.with(Op::IMul, number, 9);
            b.store(answers, address, words.as_flattened());
            Ok(())
        });
        Self {
            tessellator,
            kernel: built.unwrap().0,
            levels,
            answers,
        }
    }

    fn answers(&self, levels: Levels, count: u32) -> Vec<[[u32; 3]; 3]> {
        let (levels, mut answers) = (levels.map(f32::to_bits), vec![[[0; 3]; 3]; count as usize]);
        let mut memories = Memories::default();
        memories.bind(self.levels, &levels[..]);
        memories.bind(self.answers, answers.as_flattened_mut().as_flattened_mut());
        let mut host = Host::new(Duration::MAX);
        assert!(self.kernel.run(&memories, 0..count, &mut host).is_ok());
        drop(memories);
        answers
    }

    fn tessellate(&self, levels: Levels) -> Patch {
        let [vertices, primitives, _] = self.answers(levels, 1)[0][0];
        assert!(vertices <= Tessellator::MAX_VERTICES && primitives <= Tessellator::MAX_PRIMITIVES);
        let answers = self.answers(levels, vertices.max(primitives));
        let fixed = |bits| {
            let scaled = f32::from_bits(bits) * ONE as f32;
            assert!(scaled.fract() == 0.0 && (0.0..=ONE as f32).contains(&scaled));
            scaled as i64
        };
        let corners = |it: &[[u32; 3]; 3]| it[2].map(|corner| corner as usize);
        Patch {
            points: answers[..vertices as usize]
                .iter()
                .map(|it| it[1].map(fixed))
                .collect(),
            primitives: answers[..primitives as usize].iter().map(corners).collect(),
        }
    }

    /// The clamped level and the number of segments, in the specification's words.
    fn round(&self, level: f32) -> (f32, usize) {
        let (lowest, highest, step) = match self.tessellator.spacing {
            Spacing::Equal => (1, 64, 1),
            Spacing::FractionalEven => (2, 64, 2),
            Spacing::FractionalOdd => (1, 63, 2),
        };
        let clamped = level.max(lowest as f32).min(highest as f32);
        let mut counts = (lowest..=highest).step_by(step);
        (
            clamped,
            counts.find(|&count| count as f32 >= clamped).unwrap(),
        )
    }

    /// Checks the sorted points along an edge with this level.
    fn check_edge(&self, along: &[i64], level: f32) {
        let (clamped, count) = self.round(level);
        assert_eq!(along.len(), count + 1);
        assert!(
            along
                .iter()
                .zip(along.iter().rev())
                .all(|(a, b)| a + b == ONE),
            "symmetric"
        );
        let mut lengths: Vec<_> = along.windows(2).map(|pair| pair[1] - pair[0]).collect();
        lengths.sort_unstable();
        let is_whole = self.tessellator.spacing == Spacing::Equal || clamped == count as f32;
        let (short, long) = lengths.split_at(if is_whole { 0 } else { 2 });
        assert!(
            long[long.len() - 1] - long[0] <= 4,
            "all but two segments are equal"
        );
        assert!(short.first() == short.last());
    }

    /// Twice the area of a triangle, which is negative if it winds the wrong way.
    fn area(&self, [p, q, r]: [[i64; 3]; 3]) -> i64 {
        let area = (q[0] - p[0]) * (r[1] - p[1]) - (r[0] - p[0]) * (q[1] - p[1]);
        if self.tessellator.clockwise {
            area
        } else {
            -area
        }
    }

    /// Checks a triangle or a quad, and that its triangles cover it exactly once.
    fn check_surface(&self, levels: Levels) {
        let Patch { points, primitives } = self.tessellate(levels);
        let is_quad = self.tessellator.domain == Primitive::Quads;
        let borders: &[(usize, i64)] = match is_quad {
            true => &[(0, 0), (1, 0), (0, ONE), (1, ONE)],
            false => &[(0, 0), (1, 0), (2, 0)],
        };
        let outer = &levels[..borders.len()];
        if !outer.iter().all(|&level| level > 0.0) {
            return assert!(points.is_empty() && primitives.is_empty());
        }
        let inner = [levels[4], levels[4 + usize::from(is_quad)]];
        let is_odd = self.tessellator.spacing == Spacing::FractionalOdd;
        if is_odd && inner.iter().any(|&level| self.round(level).1 == 1) {
            // The inside lies on the border, so some triangles have no area.
            let areas = primitives
                .iter()
                .map(|it| self.area(it.map(|corner| points[corner])));
            assert!(areas.clone().all(|area| area >= 0));
            return assert_eq!(areas.sum::<i64>(), ONE * ONE * (1 + i64::from(is_quad)));
        }
        assert_eq!(points.iter().collect::<BTreeSet<_>>().len(), points.len());
        assert!(
            points
                .iter()
                .all(|&[u, v, w]| if is_quad { w == 0 } else { u + v + w == ONE })
        );
        for (&(axis, at), &level) in borders.iter().zip(outer) {
            let on_border = points.iter().filter(|point| point[axis] == at);
            let along: BTreeSet<_> = on_border
                .map(|point| point[usize::from(axis == 0)])
                .collect();
            self.check_edge(&Vec::from_iter(along), level);
        }

        let border: usize = outer.iter().map(|&level| self.round(level).1).sum();
        let is_whole = border == borders.len() && inner.iter().all(|&it| self.round(it).1 == 1);
        let [m, n] = inner.map(|level| self.round(level.max(1.001)).1);
        let inside = match (is_whole, is_quad) {
            (true, _) => 0,
            (_, true) => (m - 1) * (n - 1),
            (_, false) => (m % 2..m).step_by(2).map(|side| (3 * side).max(1)).sum(),
        };
        assert_eq!(points.len(), border + inside);

        let (mut edges, mut total) = (BTreeMap::new(), 0);
        for &[a, b, c] in &primitives {
            let [p, q, r] = [a, b, c].map(|corner| points[corner]);
            let area = self.area([p, q, r]);
            assert!(area > 0, "{p:?} {q:?} {r:?} winds the wrong way");
            total += area;
            for edge in [(a, b), (b, c), (c, a)] {
                assert!(edges.insert(edge, ()).is_none(), "triangles overlap");
            }
        }
        assert_eq!(total, ONE * ONE * (1 + i64::from(is_quad)));
        let open: Vec<_> = edges
            .keys()
            .filter(|&&(a, b)| !edges.contains_key(&(b, a)))
            .collect();
        assert_eq!(open.len(), border);
        for &(a, b) in open {
            assert!(
                borders
                    .iter()
                    .any(|&(axis, at)| points[a][axis] == at && points[b][axis] == at)
            );
        }
    }

    fn check_isolines(&self, levels: Levels) {
        let Patch { points, primitives } = self.tessellate(levels);
        if !(levels[0] > 0.0 && levels[1] > 0.0) {
            return assert!(points.is_empty() && primitives.is_empty());
        }
        let (lines, segments) = (
            levels[0].clamp(1.0, 64.0).ceil() as usize,
            self.round(levels[1]).1,
        );
        assert_eq!(
            (points.len(), primitives.len()),
            (lines * (segments + 1), lines * segments)
        );
        for (line, primitives) in primitives.chunks(segments).enumerate() {
            let v = points[primitives[0][0]][1];
            assert!((v - line as i64 * ONE / lines as i64).abs() <= 1);
            assert!(primitives.windows(2).all(|pair| pair[0][1] == pair[1][0]));
            let ends = primitives.iter().map(|it| it[1]);
            let path: Vec<_> = [primitives[0][0]]
                .into_iter()
                .chain(ends)
                .map(|it| points[it])
                .collect();
            assert!(path.iter().all(|point| point[1] == v));
            self.check_edge(
                &Vec::from_iter(path.iter().map(|point| point[0])),
                levels[1],
            );
        }
    }
}

/// Runs `check` for every whole level, and for mixed ones. Fractions are sixteenths, so that no
/// triangle is as thin as the coordinates' last bit.
fn for_levels(check: impl Fn(Levels)) {
    (0..=65).for_each(|level| check([level as f32; 6]));
    let level = prop_oneof![
        20 => (1..80).prop_map(|sixteenths| sixteenths as f32 / 16.0),
        10 => (16..1100).prop_map(|sixteenths| sixteenths as f32 / 16.0),
        10 => Just(1.0),
        1 => prop::sample::select(&[0.0, -1.0, f32::NAN, f32::INFINITY][..]),
    ];
    let mut runner = TestRunner::new(seeded(200));
    let outcome = runner.run(&prop::array::uniform6(level), |levels| {
        check(levels);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn triangles_and_quads_are_watertight_and_wind_one_way() {
    for domain in [Primitive::Triangles, Primitive::Quads] {
        for (spacing, clockwise) in SPACINGS
            .into_iter()
            .flat_map(|it| [(it, false), (it, true)])
        {
            let oracle = Oracle::new(domain, spacing, clockwise, false);
            for_levels(|levels| oracle.check_surface(levels));
        }
    }
}

#[test]
fn outer_levels_make_no_inside_of_an_inner_level_of_one() {
    for (domain, axes) in [(Primitive::Triangles, 3), (Primitive::Quads, 2)] {
        let oracle = Oracle::new(domain, Spacing::FractionalOdd, false, false);
        let points = oracle.tessellate([5.0, 1.0, 2.5, 1.0, 1.0, 1.0]).points;
        assert!(
            points
                .iter()
                .all(|point| point[..axes].iter().any(|at| at % ONE == 0))
        );
    }
}

#[test]
fn isolines_are_evenly_apart_and_unbroken() {
    for spacing in SPACINGS {
        let oracle = Oracle::new(Primitive::Isolines, spacing, false, false);
        for_levels(|levels| oracle.check_isolines(levels));
    }
}

#[test]
fn point_mode_makes_each_vertex_once() {
    for domain in [Primitive::Triangles, Primitive::Quads, Primitive::Isolines] {
        let [joined, apart] =
            [false, true].map(|points| Oracle::new(domain, Spacing::Equal, false, points));
        for_levels(|levels| {
            let Patch { points, primitives } = apart.tessellate(levels);
            assert_eq!(points, joined.tessellate(levels).points);
            assert!(
                primitives
                    .iter()
                    .map(|corners| corners[0])
                    .eq(0..points.len())
            );
        });
    }
}

#[test]
fn fractional_spacing_moves_points_smoothly() {
    for spacing in [Spacing::FractionalEven, Spacing::FractionalOdd] {
        let oracle = Oracle::new(Primitive::Isolines, spacing, false, false);
        let edge = |sixteenths: u32| {
            oracle
                .tessellate([1.0, sixteenths as f32 / 16.0, 0.0, 0.0, 0.0, 0.0])
                .points
        };
        for sixteenths in 16..64 * 16 {
            let (before, after) = (edge(sixteenths), edge(sixteenths + 1));
            let nearest = |point: &[i64; 3]| before.iter().map(|it| (it[0] - point[0]).abs()).min();
            assert!(
                after
                    .iter()
                    .all(|point| nearest(point) <= Some(ONE / i64::from(sixteenths)))
            );
        }
    }
}
