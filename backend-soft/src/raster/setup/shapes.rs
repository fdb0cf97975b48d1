//! Sends each point, line and triangle the way that its shape and its outcodes need.

use fearless_simd::dispatch;
use isogfx_api::{Cull, FrontFace, PolygonMode};
use isogfx_shader::ir::Interpolation;
use smallvec::SmallVec;

use super::bins::tile_span;
use super::bresenham::BresenhamLine;
use super::clip::{Corner, ScreenVertex, drawn_width, is_rejected};
use super::packet::OpenPacket;
use super::state::SetupState;
use super::triangles::Triangles;
use super::vertex::{Vertex, eye_distance};
use crate::raster::primitive::{DepthPlane, Outline, Primitive, SUBPIXELS, cross};
use crate::raster::vertex::{Assembled, Shape, VertexLayout};

/// What the lines or points that stand for a primitive have from it.
#[derive(Clone, Copy)]
struct Inherited {
    provoking: u32,
    id: u32,
    back_facing: bool,
    bias: f32,
}

impl Inherited {
    fn of(provoking: Vertex, id: u32) -> Self {
        Self {
            provoking: provoking.record,
            id,
            back_facing: false,
            bias: 0.0,
        }
    }
}

/// Sets up primitives between some projected vertices.
pub struct Setup<'a> {
    pub state: &'a SetupState<'a>,
    pub positions: &'a [f32],
    pub vertices: &'a [Vertex],
    pub triangles: &'a mut Triangles,
    pub output: &'a mut OpenPacket,
}

impl<'a> Setup<'a> {
    /// Sets up each primitive in the layer that its provoking vertex picks, if there is one.
    pub fn add_by_layer(&mut self, primitives: &[Assembled]) {
        let layer_of = |it: &Assembled| self.state.layout.layer(self.position_words(it.corners[0]));
        let mut sorted: Vec<_> = primitives
            .iter()
            .map(|it| (layer_of(it), *it))
            .filter(|&(layer, _)| layer < self.state.layers)
            .collect();
        // Only the order within a layer shows, and long runs fill the lanes of set-up.
        sorted.sort_by_key(|&(layer, _)| layer);
        let mut run = Vec::new();
        for same in sorted.chunk_by(|one, next| one.0 == next.0) {
            run.clear();
            run.extend(same.iter().map(|&(_, primitive)| primitive));
            self.add(&run, same[0].0);
        }
    }

    /// Sets up primitives in one layer.
    pub fn add(&mut self, primitives: &[Assembled], layer: u32) {
        match (self.state.shape, self.state.primitive.polygon_mode) {
            (Shape::Triangle, PolygonMode::Fill) => {
                self.each(primitives, |setup, corners, primitive| {
                    setup.triangle(corners, primitive.id)
                });
                self.flush_triangles();
            }
            (Shape::Triangle, _) => primitives.iter().for_each(|primitive| self.any(primitive)),
            (Shape::Line, _) => self.each(primitives, |setup, [start, end], primitive| {
                setup.line(start, end, Inherited::of(start, primitive.id));
            }),
            (Shape::Point, _) => self.each(primitives, |setup, [centre], primitive| {
                setup.point(
                    centre,
                    primitive.corners[0],
                    Inherited::of(centre, primitive.id),
                );
            }),
        }
        self.output.assign_layer(layer);
    }

    #[inline(always)]
    fn vertex(&self, number: u32) -> Vertex {
        self.vertices[number as usize]
    }

    fn position_words(&self, number: u32) -> &'a [f32] {
        let words = self.state.layout.position_words();
        &self.positions[number as usize * words..][..words]
    }

    /// Sets up primitives of `N` vertices, by `unclipped` where none lies outside any plane.
    #[inline(always)]
    fn each<const N: usize>(
        &mut self,
        primitives: &[Assembled],
        unclipped: impl Fn(&mut Self, [Vertex; N], &Assembled),
    ) {
        for primitive in primitives {
            let corners: [_; N] =
                std::array::from_fn(|corner| self.vertex(primitive.corners[corner]));
            let outcodes = corners.iter().map(|corner| corner.outcode);
            if outcodes.clone().fold(0, |any, outcode| any | outcode) == 0 {
                unclipped(self, corners, primitive);
            } else if !is_rejected(outcodes) {
                self.any(primitive);
            }
        }
    }

    #[inline(always)]
    fn triangle(&mut self, corners: [Vertex; 3], id: u32) {
        let [first, second, third] = &corners;
        if first.is_much_farther_than(second) | first.is_much_farther_than(third) {
            self.triangle_from_nearest(corners, id);
        } else if self.triangles.push(corners, id) {
            self.flush_triangles();
        }
    }

    /// Turns a triangle until the corner nearest the eye is first, and gives that the flat values.
    #[cold]
    #[inline(never)]
    fn triangle_from_nearest(&mut self, mut corners: [Vertex; 3], id: u32) {
        let (layout, provoking) = (self.state.layout, corners[0].record as usize);
        let turns = if corners[1].eye_distance <= corners[2].eye_distance {
            1
        } else {
            2
        };
        corners.rotate_left(turns);
        let mut flat = layout
            .interpolations()
            .filter(|&(_, how)| how == Interpolation::Flat)
            .peekable();
        if flat.peek().is_some() {
            // Other triangles may share the corner's own record.
            let (own, copy) = (
                corners[0].record as usize,
                self.output.reserve(layout.record_words()),
            );
            let words = &mut self.output.packet.records;
            words.copy_within(own..own + layout.record_words(), copy);
            flat.for_each(|(word, _)| words[copy + word] = words[provoking + word]);
            corners[0].record = copy as u32;
        }
        if self.triangles.push(corners, id) {
            self.flush_triangles();
        }
    }

    #[inline(never)]
    fn flush_triangles(&mut self) {
        if !self.triangles.is_empty() {
            dispatch!(self.state.level, simd => self.triangles.set_up(simd, self.state, self.output));
        }
    }

    /// Sets up a primitive of any shape, wherever it lies.
    #[inline(never)]
    fn any(&mut self, primitive: &Assembled) {
        let (state, id) = (self.state, primitive.id);
        let numbers = &primitive.corners[..state.shape as usize];
        let given = primitive.corners.map(|number| self.vertex(number));
        let mut outcodes = given[..numbers.len()].iter().map(|vertex| vertex.outcode);
        if is_rejected(outcodes.clone()) {
            return;
        }
        let clipped;
        let vertices = match outcodes.all(|outcode| outcode == 0) {
            true => &given[..numbers.len()],
            false => {
                clipped = self.clip(numbers, given);
                &clipped[..]
            }
        };
        let inherited = Inherited::of(given[0], id);
        match (state.shape, vertices) {
            (Shape::Point, &[centre]) => self.point(centre, numbers[0], inherited),
            (Shape::Line, &[start, end]) => self.line(start, end, inherited),
            (Shape::Triangle, &[first, _, _, ..])
                if state.primitive.polygon_mode == PolygonMode::Fill =>
            {
                for pair in vertices[1..].windows(2) {
                    self.triangle([first, pair[0], pair[1]], id);
                }
            }
            (Shape::Triangle, &[_, _, _, ..]) => {
                let Some(inherited) = self.face(vertices, inherited) else {
                    return;
                };
                if state.primitive.polygon_mode == PolygonMode::Line {
                    for (&start, &end) in vertices.iter().zip(vertices.iter().cycle().skip(1)) {
                        self.line(start, end, inherited);
                    }
                } else {
                    for (&corner, &number) in given.iter().zip(numbers) {
                        if corner.outcode == 0 {
                            self.point(corner, number, inherited);
                        }
                    }
                }
            }
            _ => {}
        }
    }

    /// The vertices of what clipping leaves of a primitive, each with a new record.
    fn clip(&mut self, numbers: &[u32], given: [Vertex; 3]) -> SmallVec<[Vertex; 8]> {
        let SetupState {
            layout, frustum, ..
        } = self.state;
        let records = given.map(|vertex| vertex.record as usize);
        let vertices: SmallVec<[_; 3]> = (numbers.iter())
            .map(|&number| self.position_words(number))
            .map(|words| (VertexLayout::position(words), layout.clip_distances(words)))
            .collect();
        let add_vertex = |corner: &Corner| {
            let mut screen = frustum.project_corner(corner)?;
            // A vertex that clipping left alone must stay where its unclipped neighbours have it.
            if let Some(whole) = corner.vertex()
                && given[whole].outcode == 0
            {
                screen = given[whole].screen;
            }
            let record = self.output.reserve(layout.record_words());
            let words = &mut self.output.packet.records;
            VertexLayout::place(&mut words[record..], screen.at, screen.reciprocal_w);
            let on_screen: [f64; 3] = std::array::from_fn(|vertex| {
                let w = vertices
                    .get(vertex)
                    .map_or(0.0, |(position, _)| position[3]);
                corner.weights[vertex] * f64::from(w) / corner.position[3]
            });
            for (word, interpolation) in layout.interpolations() {
                let values = records.map(|record| words[record + word]);
                let values = &values[..numbers.len()];
                words[record + word] = match interpolation {
                    Interpolation::Flat => values[0],
                    Interpolation::Linear => weighted_sum(values, on_screen),
                    Interpolation::Perspective => weighted_sum(values, corner.weights),
                };
            }
            Some(Vertex {
                screen,
                outcode: 0,
                record: record as u32,
                eye_distance: eye_distance(corner.position.map(|value| value as f32)),
            })
        };
        let outside = given[..numbers.len()]
            .iter()
            .fold(0, |any, vertex| any | vertex.outcode);
        frustum
            .clip(&vertices, outside)
            .iter()
            .filter_map(add_vertex)
            .collect()
    }

    /// The facing and the depth bias of a polygon that is not filled, unless it is culled.
    fn face(&self, polygon: &[Vertex], inherited: Inherited) -> Option<Inherited> {
        let fan = polygon[1..]
            .windows(2)
            .map(|pair| [polygon[0], pair[0], pair[1]].map(|it| it.screen));
        let with_area =
            |corners: [ScreenVertex; 3]| (corners, cross(corners.map(|corner| corner.at)));
        let (largest, area) = fan
            .map(with_area)
            .max_by(|one, other| one.1.abs().total_cmp(&other.1.abs()))?;
        // The plane's normal is made of the areas of its shadows along each axis.
        let slopes = [0, 1].map(|axis| {
            let mut shadow = largest;
            shadow
                .iter_mut()
                .for_each(|corner| corner.at[axis] = corner.depth);
            if area == 0.0 {
                0.0
            } else {
                (with_area(shadow).1 / area) as f32
            }
        });
        let primitive = self.state.primitive;
        let back_facing = (area > 0.0) == (primitive.front_face == FrontFace::CounterClockwise);
        let bias = self
            .state
            .depth_bias(largest.map(|corner| corner.depth), slopes);
        let culled = if back_facing { Cull::Back } else { Cull::Front };
        (primitive.cull != culled).then_some(Inherited {
            back_facing,
            bias,
            ..inherited
        })
    }

    /// A line is a rectangle, as on GPUs with strict lines, unless it is Bresenham's.
    #[inline(always)]
    fn line(&mut self, start: Vertex, end: Vertex, inherited: Inherited) {
        let (along, squared_length) = extent(start, end);
        if squared_length == 0.0 {
            return;
        }
        if self.state.bresenham_lines {
            return self.bresenham_line(start, end, inherited);
        }
        let half_width =
            f64::from(self.state.line_width * (SUBPIXELS / 2) as f32) / squared_length.sqrt();
        let offset = [-along[1], along[0]]
            .map(|side| (side * half_width + 0.5f64.copysign(side)) as i32 as f32);
        let outline = Outline::parallelogram(start.screen.at, end.screen.at, offset);
        self.push_line(start, end, outline, inherited);
    }

    #[inline(never)]
    fn bresenham_line(&mut self, start: Vertex, end: Vertex, inherited: Inherited) {
        let line = BresenhamLine::new(start.screen.at, end.screen.at, self.state.line_width);
        if self.state.samples == 1 {
            return self.push_line(start, end, line.around_centres(), inherited);
        }
        for outline in line.whole_pixels(self.state.scissor) {
            self.push_line(start, end, outline, inherited);
        }
    }

    /// Adds a shape whose depth and inputs vary along a line.
    #[inline(always)]
    fn push_line(&mut self, start: Vertex, end: Vertex, outline: Outline, inherited: Inherited) {
        let ((from, to), (along, squared_length)) =
            ((start.screen, end.screen), extent(start, end));
        let rise = (f64::from(to.depth) - f64::from(from.depth)) / squared_length;
        // The outline's top corner is beside the upper end, and its bottom corner beside the lower.
        let at_end = to.anchor_cost() < from.anchor_cost();
        let beside = if at_end { to } else { from };
        let anchor = if at_end == (along[1] < 0.0) {
            Outline::TOP
        } else {
            Outline::BOTTOM
        };
        let corner = outline.corner(anchor as usize);
        let [across, down] =
            [0, 1].map(|axis| along[axis] * f64::from(corner[axis] - beside.at[axis]));
        let depth = DepthPlane {
            at_anchor: (f64::from(beside.depth) + (across + down) * rise) as f32 + inherited.bias,
            slopes: along.map(|length| (length * rise) as f32),
        };
        let ends = if start.is_much_farther_than(&end) {
            [end, start]
        } else {
            [start, end]
        };
        self.push(
            ends.map(|end| end.record),
            outline,
            (depth, anchor),
            inherited,
        );
    }

    #[inline(always)]
    fn point(&mut self, centre: Vertex, number: u32, inherited: Inherited) {
        let size = drawn_width(self.state.layout.point_size(self.position_words(number)));
        let outline = Outline::square(
            centre.screen.at,
            (size * (SUBPIXELS / 2) as f32 + 0.5) as i32 as f32,
        );
        let depth = DepthPlane {
            at_anchor: centre.screen.depth + inherited.bias,
            slopes: [0.0; 2],
        };
        self.push(
            [centre.record; 2],
            outline,
            (depth, Outline::TOP),
            inherited,
        );
    }

    #[inline(always)]
    fn push(
        &mut self,
        [start, end]: [u32; 2],
        outline: Outline,
        (depth, anchor): (DepthPlane, u32),
        inherited: Inherited,
    ) {
        let bounds = outline
            .bounds(self.state.samples)
            .intersect(self.state.scissor);
        if !bounds.is_empty() {
            self.output.spans.push(tile_span(bounds));
            self.output.packet.primitives.push(Primitive {
                vertices: [start, end, inherited.provoking],
                identity: Primitive::identity(inherited.id, inherited.back_facing),
                depth,
                tags: self.state.draw << Primitive::DRAW_SHIFT | anchor,
                outline,
            });
        }
    }
}

/// The sub-pixels from one vertex to another, and the square of their distance.
#[inline(always)]
fn extent(start: Vertex, end: Vertex) -> ([f64; 2], f64) {
    let along = [0, 1].map(|axis| f64::from(end.screen.at[axis] - start.screen.at[axis]));
    (along, along[0] * along[0] + along[1] * along[1])
}

/// The bits of a weighted sum of floats, whose weights come to one. It is exact if they are all alike.
fn weighted_sum(values: &[u32], weights: [f64; 3]) -> u32 {
    if values.iter().all(|&value| value == values[0]) {
        return values[0];
    }
    // A vertex of no weight is left out, so that an infinity there makes no NaN.
    let terms = values
        .iter()
        .zip(weights)
        .filter(|&(_, weight)| weight != 0.0);
    let sum: f64 = terms
        .map(|(&value, weight)| weight * f64::from(f32::from_bits(value)))
        .sum();
    (sum as f32).to_bits()
}
