//! Fills a packet: takes in shaded vertices, projects them, and has their primitives set up.

use fearless_simd::{Level, Simd, dispatch};
use isogfx_api::backend::Statistic;

use super::packet::{OpenPacket, Packet};
use super::shapes::Setup;
use super::state::SetupState;
use super::triangles::Triangles;
use super::vertex::{Vertex, eye_distance};
use crate::raster::vertex::{Assembled, VertexLayout};

/// Fills packets, and keeps its memory from one to the next.
#[derive(Default)]
pub struct PacketWriter {
    output: OpenPacket,
    triangles: Triangles,
    /// The latest vertices, with their positions and the address of their records.
    vertices: Vec<Vertex>,
    positions: Vec<u32>,
    first_record: usize,
}

impl PacketWriter {
    /// Starts a packet, in the memory of an old one.
    pub fn begin(&mut self, packet: Packet) {
        self.output.packet = packet;
        self.output.packet.primitives.clear();
        self.output.packet.layers.clear();
        self.output.packet.draws_alternate = false;
        self.output.spans.clear();
        self.output.used = 0;
    }

    /// Makes room for `count` vertices, and gives the words of their positions and of their records.
    pub fn add_vertices(&mut self, layout: &VertexLayout, count: usize) -> [&mut [u32]; 2] {
        self.first_record = self.output.reserve(count * layout.record_words());
        self.positions.resize(count * layout.position_words(), 0);
        self.vertices.resize(count, Vertex::default());
        [
            &mut self.positions,
            &mut self.output.packet.records[self.first_record..self.output.used],
        ]
    }

    /// Clips and sets up primitives between the latest vertices.
    pub fn add_primitives(&mut self, state: &SetupState<'_>, primitives: &[Assembled]) {
        for statistic in [
            Statistic::ClippingInvocations,
            Statistic::ClippingPrimitives,
        ] {
            state.statistics.add(statistic, primitives.len());
        }
        if state.layout.has_viewport {
            self.add_by_viewport(state, primitives);
        } else {
            self.add_in_viewport(state, primitives);
        }
    }

    /// Sets up each primitive in the viewport that its provoking vertex picks, if there is one. A vertex
    /// has one place on the screen, so each primitive gets its own copies.
    #[cold]
    fn add_by_viewport(&mut self, state: &SetupState<'_>, primitives: &[Assembled]) {
        let (layout, corners) = (state.layout, state.shape as usize);
        let widths = [layout.position_words(), layout.record_words()];
        let records = &self.output.packet.records[self.first_record..self.output.used];
        let shaded = [self.positions.clone(), records.to_vec()];
        let words = |part: usize, vertex: u32| {
            &shaded[part][vertex as usize * widths[part]..][..widths[part]]
        };
        let viewport_of = |it: &Assembled| layout.viewport(words(0, it.corners[0])) as usize;
        self.output.used = self.first_record;
        self.output.packet.draws_alternate = true;
        for run in primitives.chunk_by(|one, next| viewport_of(one) == viewport_of(next)) {
            let mut states = std::iter::once(state).chain(state.further_viewports);
            let Some(state) = states.nth(viewport_of(&run[0])) else {
                continue;
            };
            let room = self.add_vertices(layout, run.len() * corners);
            for (part, room) in room.into_iter().enumerate() {
                let vertices = run.iter().flat_map(|it| &it.corners[..corners]);
                for (copy, &vertex) in room.chunks_mut(widths[part]).zip(vertices) {
                    copy.copy_from_slice(words(part, vertex));
                }
            }
            let renumber = |(at, it): (usize, &Assembled)| Assembled {
                corners: [0, 1, 2].map(|corner| (at * corners + corner % corners) as u32),
                id: it.id,
            };
            self.add_in_viewport(state, &Vec::from_iter(run.iter().enumerate().map(renumber)));
        }
    }

    fn add_in_viewport(&mut self, state: &SetupState<'_>, primitives: &[Assembled]) {
        if state.scissor.is_empty() {
            self.output.used = self.first_record;
            return;
        }
        let before = self.output.spans.len();
        dispatch!(state.level, simd => self.project(simd, state));
        let mut setup = Setup {
            state,
            positions: bytemuck::cast_slice(&self.positions),
            vertices: &self.vertices,
            triangles: &mut self.triangles,
            output: &mut self.output,
        };
        if state.layout.has_layer {
            setup.add_by_layer(primitives);
        } else {
            setup.add(primitives, state.view);
        }
        if self.output.spans.len() == before {
            self.output.used = self.first_record;
        }
    }

    /// Bins the packet into a grid of tiles.
    pub fn finish(&mut self, level: Level, tiles: [usize; 2]) -> Packet {
        let OpenPacket { packet, spans, .. } = &mut self.output;
        dispatch!(level, simd => packet.bins.fill(simd, spans, tiles));
        std::mem::take(packet)
    }

    #[inline(always)]
    fn project<S: Simd>(&mut self, simd: S, state: &SetupState<'_>) {
        let (layout, frustum) = (state.layout, state.frustum);
        let positions = bytemuck::cast_slice(&self.positions).chunks_exact(layout.position_words());
        let records =
            self.output.packet.records[self.first_record..].chunks_exact_mut(layout.record_words());
        let addresses = (self.first_record as u32..).step_by(layout.record_words());
        for (((words, record), address), vertex) in positions
            .zip(records)
            .zip(addresses)
            .zip(&mut self.vertices)
        {
            let (position, distances) = (VertexLayout::position(words), layout.distances(words));
            let (screen, mut outcode) = frustum.project(simd, position);
            VertexLayout::place(record, screen.at, screen.reciprocal_w);
            if outcode != 0 || !distances.is_empty() {
                outcode |= frustum.outcode(position, distances);
            }
            *vertex = Vertex {
                screen,
                outcode,
                record: address,
                eye_distance: eye_distance(position),
            };
        }
    }
}
