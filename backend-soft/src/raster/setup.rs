//! Set-up: shaded vertices and a list of primitives, from any stage, become a binned packet.

use isogfx_api::{Cull, DepthBias, Format, FrontFace, PolygonMode, PrimitiveState};
use isogfx_shader::ir::Interpolation;
use smallvec::SmallVec;

use super::bins::{Bins, TileSpan};
use super::clip::{Corner, Frustum, MAX_POINT_SIZE, ScreenVertex, is_rejected};
use super::primitive::{DepthPlane, Outline, Primitive, Rect, SUBPIXELS, cross, pixel_bounds};
use super::vertex_layout::{Shape, VertexLayout};

/// A primitive before clipping.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assembled {
    /// The numbers of its vertices, the provoking one first. A line uses two, and a point one.
    pub corners: [u32; 3],
    /// `gl_PrimitiveID`.
    pub id: u32,
}

/// Consecutive primitives of a pass, ready for the tiles. One thread makes it.
#[derive(Default)]
pub struct Packet {
    pub primitives: Vec<Primitive>,
    /// The records that fragment programs interpolate.
    pub records: Vec<u32>,
    pub bins: Bins,
}

/// How the primitives of one draw are set up.
pub struct Rules<'a> {
    /// The position of the draw in its wave.
    pub draw: u32,
    pub layout: &'a VertexLayout,
    pub shape: Shape,
    pub state: PrimitiveState,
    pub bias: Option<(DepthBias, Format)>,
    pub samples: usize,
    pub frustum: Frustum,
    pub scissor: Rect,
}

/// Fills packets, and keeps its memory from one to the next.
#[derive(Default)]
pub struct PacketWriter {
    packet: Packet,
    spans: Vec<TileSpan>,
    positions: Vec<u32>,
    screen: Vec<ScreenVertex>,
    /// Where the records of the latest vertices start.
    first_record: usize,
}

impl PacketWriter {
    /// Starts a packet, in the memory of an old one.
    pub fn begin(&mut self, packet: Packet) {
        self.packet = packet;
        self.packet.primitives.clear();
        self.packet.records.clear();
        self.spans.clear();
    }

    /// Makes room for `count` vertices, and gives the words of their positions and of their records.
    pub fn add_vertices(&mut self, layout: &VertexLayout, count: usize) -> [&mut [u32]; 2] {
        self.first_record = self.packet.records.len();
        self.packet
            .records
            .resize(self.first_record + count * layout.record_words(), 0);
        self.positions.resize(count * layout.position_words(), 0);
        [
            &mut self.positions,
            &mut self.packet.records[self.first_record..],
        ]
    }

    /// Clips and sets up primitives between the latest vertices.
    pub fn add_primitives(&mut self, rules: &Rules<'_>, primitives: &[Assembled]) {
        let before = self.packet.primitives.len();
        self.project(rules);
        let mut setup = Setup {
            rules,
            record_words: rules.layout.record_words() as u32,
            first_record: self.first_record as u32,
            positions: bytemuck::cast_slice(&self.positions),
            packet: &mut self.packet,
            spans: &mut self.spans,
        };
        let screen = &self.screen[..];
        if rules.shape == Shape::Triangle && rules.state.polygon_mode == PolygonMode::Fill {
            for primitive in primitives {
                let [a, b, c] = primitive.corners;
                let corners = [
                    setup.vertex(screen, a),
                    setup.vertex(screen, b),
                    setup.vertex(screen, c),
                ];
                match corners.iter().all(|corner| corner.screen.outcode == 0) {
                    true => setup.triangle(corners, primitive.id),
                    false => setup.any(screen, primitive),
                }
            }
        } else {
            primitives
                .iter()
                .for_each(|primitive| setup.any(screen, primitive));
        }
        if self.packet.primitives.len() == before {
            self.packet.records.truncate(self.first_record);
        }
    }

    /// Bins the packet into a grid of tiles.
    pub fn finish(&mut self, tiles: [usize; 2]) -> Packet {
        self.packet.bins.fill(&self.spans, tiles);
        std::mem::take(&mut self.packet)
    }

    fn project(&mut self, rules: &Rules<'_>) {
        let (layout, frustum) = (rules.layout, rules.frustum);
        let positions: &[f32] = bytemuck::cast_slice(&self.positions);
        let records =
            self.packet.records[self.first_record..].chunks_exact_mut(layout.record_words());
        self.screen.clear();
        let vertices = positions.chunks_exact(layout.position_words()).zip(records);
        self.screen.extend(vertices.map(|(words, record)| {
            let (position, distances) = (VertexLayout::position(words), layout.distances(words));
            let (mut screen, reciprocal) = frustum.project(position);
            if screen.outcode != 0 || !distances.is_empty() {
                screen.outcode |= frustum.outcode(position, distances);
            }
            VertexLayout::place(record, screen.at, reciprocal);
            screen
        }));
    }
}

/// A vertex on the screen, and the address of its record.
#[derive(Clone, Copy)]
struct Vertex {
    screen: ScreenVertex,
    record: u32,
}

/// What the lines or points that stand for a primitive have from it.
#[derive(Clone, Copy)]
struct Source {
    provoking: u32,
    identity: u32,
    bias: f32,
}

struct Setup<'a> {
    rules: &'a Rules<'a>,
    record_words: u32,
    first_record: u32,
    positions: &'a [f32],
    packet: &'a mut Packet,
    spans: &'a mut Vec<TileSpan>,
}

impl<'a> Setup<'a> {
    #[inline(always)]
    fn vertex(&self, screen: &[ScreenVertex], number: u32) -> Vertex {
        Vertex {
            screen: screen[number as usize],
            record: self.first_record + number * self.record_words,
        }
    }

    fn position_words(&self, number: u32) -> &'a [f32] {
        let words = self.rules.layout.position_words();
        &self.positions[number as usize * words..][..words]
    }

    /// Sets up a primitive of any shape, wherever it lies.
    #[inline(never)]
    fn any(&mut self, screen: &[ScreenVertex], primitive: &Assembled) {
        let (rules, id) = (self.rules, primitive.id);
        let numbers = &primitive.corners[..rules.shape as usize];
        let outcodes = numbers
            .iter()
            .map(|&number| screen[number as usize].outcode);
        if is_rejected(outcodes.clone()) {
            return;
        }
        let given = primitive.corners.map(|number| self.vertex(screen, number));
        let clipped;
        let vertices = match outcodes.clone().all(|outcode| outcode == 0) {
            true => &given[..numbers.len()],
            false => {
                clipped = self.clip(numbers, given.map(|vertex| vertex.record));
                &clipped[..]
            }
        };
        let source = Source {
            provoking: given[0].record,
            identity: id & !Primitive::BACK_FACING,
            bias: 0.0,
        };
        match (rules.shape, vertices) {
            (Shape::Point, &[centre]) => self.point(centre, numbers[0], source),
            (Shape::Line, &[start, end]) => self.line(start, end, source),
            (Shape::Triangle, &[first, _, _, ..])
                if rules.state.polygon_mode == PolygonMode::Fill =>
            {
                for pair in vertices[1..].windows(2) {
                    self.triangle([first, pair[0], pair[1]], id);
                }
            }
            (Shape::Triangle, &[_, _, _, ..]) => {
                let Some(source) = self.face(vertices, source) else {
                    return;
                };
                if rules.state.polygon_mode == PolygonMode::Line {
                    for (&start, &end) in vertices.iter().zip(vertices.iter().cycle().skip(1)) {
                        self.line(start, end, source);
                    }
                } else {
                    for (&corner, &number) in given.iter().zip(numbers) {
                        if corner.screen.outcode == 0 {
                            self.point(corner, number, source);
                        }
                    }
                }
            }
            _ => {}
        }
    }

    /// The vertices of what clipping leaves of a primitive, each with a new record.
    fn clip(&mut self, numbers: &[u32], records: [u32; 3]) -> SmallVec<[Vertex; 8]> {
        let Rules {
            layout, frustum, ..
        } = self.rules;
        let vertices: SmallVec<[_; 3]> = (numbers.iter())
            .map(|&number| self.position_words(number))
            .map(|words| (VertexLayout::position(words), layout.clip_distances(words)))
            .collect();
        let add_vertex = |corner: &Corner| {
            let (screen, reciprocal) = frustum.project_corner(corner)?;
            let words = &mut self.packet.records;
            let record = words.len();
            words.resize(record + layout.record_words(), 0);
            VertexLayout::place(&mut words[record..], screen.at, reciprocal);
            for (word, interpolation) in layout.interpolations() {
                let terms = vertices.iter().zip(records).zip(corner.weights);
                let terms =
                    terms
                        .filter(|(_, weight)| *weight != 0.0)
                        .map(|((vertex, from), weight)| {
                            let value =
                                weight * f64::from(f32::from_bits(words[from as usize + word]));
                            match interpolation {
                                Interpolation::Linear => {
                                    value * f64::from(vertex.0[3]) / corner.position[3]
                                }
                                _ => value,
                            }
                        });
                words[record + word] = match interpolation {
                    Interpolation::Flat => words[records[0] as usize + word],
                    _ => (terms.sum::<f64>() as f32).to_bits(),
                };
            }
            Some(Vertex {
                screen,
                record: record as u32,
            })
        };
        frustum
            .clip(&vertices)
            .iter()
            .filter_map(add_vertex)
            .collect()
    }

    /// Whether a triangle with this signed area faces away, or `None` if it is culled.
    #[inline(always)]
    fn facing(&self, area: i64) -> Option<u32> {
        let state = &self.rules.state;
        let back = (area > 0) == (state.front_face == FrontFace::CounterClockwise);
        let culled = (state.cull == Cull::Back) & back | (state.cull == Cull::Front) & !back;
        (!culled).then_some(u32::from(back) * Primitive::BACK_FACING)
    }

    #[inline(always)]
    fn triangle(&mut self, vertices: [Vertex; 3], id: u32) {
        let [a, b, c] = vertices.map(|vertex| vertex.screen.at);
        let least = [a[0].min(b[0]).min(c[0]), a[1].min(b[1]).min(c[1])];
        let most = [a[0].max(b[0]).max(c[0]), a[1].max(b[1]).max(c[1])];
        let bounds = pixel_bounds(least, most, self.rules.samples).intersect(self.rules.scissor);
        let area = cross(a, b, c);
        let Some(facing) = self
            .facing(area)
            .filter(|_| (area != 0) & !bounds.is_empty())
        else {
            return;
        };
        let outline = Outline::triangle([a, b, c]);
        let screen = vertices.map(|vertex| vertex.screen);
        let slopes = depth_slopes(screen, area);
        let primitive = Primitive {
            vertices: vertices.map(|vertex| vertex.record),
            identity: id & !Primitive::BACK_FACING | facing,
            depth: depth_plane(screen[0], slopes, &outline, self.depth_bias(screen, slopes)),
            draw: self.rules.draw,
            outline,
        };
        self.packet.primitives.push(primitive);
        self.spans.push(TileSpan::of(bounds));
    }

    /// The facing and the depth bias of a polygon that is not filled, unless it is culled.
    fn face(&self, polygon: &[Vertex], source: Source) -> Option<Source> {
        let fan = polygon[1..]
            .windows(2)
            .map(|pair| [polygon[0], pair[0], pair[1]].map(|it| it.screen));
        let with_area = |[a, b, c]: [ScreenVertex; 3]| ([a, b, c], cross(a.at, b.at, c.at));
        let (largest, area) = fan.map(with_area).max_by_key(|(_, area)| area.abs())?;
        let slopes = if area == 0 {
            [0.0; 2]
        } else {
            depth_slopes(largest, area)
        };
        let identity = source.identity | self.facing(area)?;
        Some(Source {
            identity,
            bias: self.depth_bias(largest, slopes),
            ..source
        })
    }

    #[inline(always)]
    fn depth_bias(&self, corners: [ScreenVertex; 3], slopes: [f64; 2]) -> f32 {
        let Some((bias, format)) = &self.rules.bias else {
            return 0.0;
        };
        let step = match format {
            Format::Depth16Unorm => 1.0 / 65535.0,
            Format::Depth24Plus | Format::Depth24PlusStencil8 => 1.0 / 16_777_215.0,
            _ => {
                let deepest = corners
                    .iter()
                    .fold(0.0, |most, corner| corner.depth.abs().max(most));
                f64::from(f32::from_bits(deepest.to_bits() & 0x7f80_0000) * f32::EPSILON)
            }
        };
        let steepest = slopes[0].abs().max(slopes[1].abs()) * f64::from(SUBPIXELS);
        let sum = (f64::from(bias.constant) * step + f64::from(bias.slope_scale) * steepest) as f32;
        match bias.clamp {
            _ if sum.is_nan() => 0.0,
            clamp if clamp > 0.0 => sum.min(clamp),
            clamp if clamp < 0.0 => sum.max(clamp),
            _ => sum,
        }
    }

    /// A line is a rectangle one pixel wide, as on GPUs with strict lines.
    fn line(&mut self, start: Vertex, end: Vertex, source: Source) {
        let [x, y] = [0, 1].map(|axis| f64::from(end.screen.at[axis] - start.screen.at[axis]));
        let squared_length = x * x + y * y;
        if squared_length == 0.0 {
            return;
        }
        let half_width = f64::from(SUBPIXELS / 2) / squared_length.sqrt();
        let offset = [-y, x].map(|side| (side * half_width + 0.5f64.copysign(side)) as i32);
        let outline = Outline::parallelogram(start.screen.at, end.screen.at, offset);
        let rise = (f64::from(end.screen.depth) - f64::from(start.screen.depth)) / squared_length;
        let depth = depth_plane(start.screen, [x * rise, y * rise], &outline, source.bias);
        self.push([start.record, end.record], outline, depth, source);
    }

    fn point(&mut self, centre: Vertex, number: u32, source: Source) {
        let size = self.rules.layout.point_size(self.position_words(number));
        let size = if size > 1.0 {
            size.min(MAX_POINT_SIZE)
        } else {
            1.0
        };
        let outline = Outline::square(
            centre.screen.at,
            (size * (SUBPIXELS / 2) as f32 + 0.5) as i32,
        );
        let depth = depth_plane(centre.screen, [0.0; 2], &outline, source.bias);
        self.push([centre.record; 2], outline, depth, source);
    }

    fn push(
        &mut self,
        [start, end]: [u32; 2],
        outline: Outline,
        depth: DepthPlane,
        source: Source,
    ) {
        let bounds = outline
            .bounds(self.rules.samples)
            .intersect(self.rules.scissor);
        if !bounds.is_empty() {
            let (vertices, identity) = ([start, end, source.provoking], source.identity);
            self.packet.primitives.push(Primitive {
                vertices,
                identity,
                depth,
                draw: self.rules.draw,
                outline,
            });
            self.spans.push(TileSpan::of(bounds));
        }
    }
}

/// The change of depth for each sub-pixel across and down. `area` is that of [`cross`].
#[inline(always)]
fn depth_slopes([a, b, c]: [ScreenVertex; 3], area: i64) -> [f64; 2] {
    let edge = |to: ScreenVertex| {
        let [x, y] = [0, 1].map(|axis| f64::from(to.at[axis] - a.at[axis]));
        (x, y, f64::from(to.depth) - f64::from(a.depth))
    };
    let ((x1, y1, z1), (x2, y2, z2)) = (edge(b), edge(c));
    let scale = 1.0 / area as f64;
    [(z1 * y2 - z2 * y1) * scale, (z2 * x1 - z1 * x2) * scale]
}

#[inline(always)]
fn depth_plane(
    through: ScreenVertex,
    slopes: [f64; 2],
    outline: &Outline,
    bias: f32,
) -> DepthPlane {
    let rise = |axis: usize| slopes[axis] * f64::from(outline.top[axis] - through.at[axis]);
    DepthPlane {
        at_top: (f64::from(through.depth) + rise(0) + rise(1)) as f32 + bias,
        slopes: slopes.map(|slope| slope as f32),
    }
}
