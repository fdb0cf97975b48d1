//! Primitive assembly: a draw is cut into segments, and each segment finds its vertices and primitives.

use std::ops::Range;

use isogfx_api::Topology;
use isogfx_lanes::Words;

use super::order::VertexOrder;

/// The most primitives in a segment. It bounds the memory of a segment, however large the draw.
const MOST_PRIMITIVES: u64 = 4096;
/// A segment is at least this large where it can be, so that its batches are full.
const FEWEST_PRIMITIVES: u64 = 256;
/// Between those sizes, a draw is cut into this many segments. It does not depend on the number of
/// threads, since it decides how often a shared vertex is shaded.
const SEGMENTS_PER_DRAW: u64 = 64;
/// Entries in the table that finds repeated indices.
const CACHE_SIZE: usize = 1 << 13;

/// An index buffer.
#[derive(Clone, Copy)]
pub struct Indices<'a> {
    pub words: Words<'a>,
    /// Bytes in an index.
    pub size: u32,
    /// Indices from the start of `words` to that of the bound range.
    pub first: u32,
    /// What is added to each index.
    pub base_vertex: i32,
}

impl Indices<'_> {
    #[inline(always)]
    fn get(&self, element: u32) -> u32 {
        let at = self.first.wrapping_add(element);
        match self.size {
            4 => self.words.load(at),
            2 => self.words.load(at / 2) >> (at % 2 * 16) & 0xffff,
            _ => self.words.load(at / 4) >> (at % 4 * 8) & 0xff,
        }
    }

    /// Adds the indices of some elements to a list.
    fn read(self, elements: Range<u32>, list: &mut Vec<u32>) {
        // Each size gets a loop of its own.
        match self.size {
            4 => list.extend(elements.map(move |at| Self { size: 4, ..self }.get(at))),
            2 => list.extend(elements.map(move |at| Self { size: 2, ..self }.get(at))),
            _ => list.extend(elements.map(move |at| self.get(at))),
        }
    }

    /// The index that starts a new strip.
    fn restart(&self) -> u32 {
        u32::MAX >> (32 - 8 * self.size)
    }

    /// Whether one of some elements, or one in the same word, is that index.
    fn may_restart(&self, elements: Range<u32>) -> bool {
        let word =
            |element: u32| (u64::from(self.first) + u64::from(element)) * u64::from(self.size) / 4;
        // Adding one to an index clears its top bit only if it had every bit set.
        let lowest_bits = u32::MAX / self.restart();
        let carries = (word(elements.start)..word(elements.end) + 1).fold(0, |any, address| {
            let word = self.words.load(address as u32);
            any | word & !word.wrapping_add(lowest_bits)
        });
        carries & lowest_bits << (8 * self.size - 1) != 0
    }
}

/// What a draw command asks for.
#[derive(Clone)]
pub struct Stream<'a> {
    pub order: VertexOrder,
    /// Positions in `indices`, or else the vertices themselves.
    pub elements: Range<u32>,
    pub instances: Range<u32>,
    pub indices: Option<Indices<'a>>,
}

/// A part of a draw: whole instances, or a part of one.
#[derive(Clone, Debug)]
pub struct Segment {
    /// In a strip, these overlap those of the segment before.
    pub elements: Range<u32>,
    pub instances: Range<u32>,
    /// How many primitives of the instance come before these.
    pub first_primitive: u32,
    /// How many elements of the same strip come before these.
    pub strip_position: u32,
}

impl<'a> Stream<'a> {
    /// The most primitives that these elements make.
    pub fn primitives_in(&self, elements: &Range<u32>) -> u32 {
        let (size, step) = self.order.topology.size_and_step();
        (elements.end - elements.start)
            .checked_sub(size)
            .map_or(0, |spare| spare / step + 1)
    }

    /// Whether the draw has no primitive.
    pub fn is_empty(&self) -> bool {
        self.instances.is_empty() || self.primitives_in(&self.elements) == 0
    }

    /// The indices, if one of them may start a new strip.
    fn restartable(&self) -> Option<Indices<'a>> {
        self.indices.filter(|_| self.order.restarts)
    }

    /// `gl_VertexIndex` of an element.
    fn vertex(&self, element: u32) -> u32 {
        self.indices.map_or(element, |indices| {
            indices
                .get(element)
                .wrapping_add_signed(indices.base_vertex)
        })
    }

    /// The segments of the draw, in order.
    #[inline]
    pub fn segments(&self) -> impl Iterator<Item = Segment> {
        let (size, step) = self.order.topology.size_and_step();
        let per_instance = self.primitives_in(&self.elements);
        let total = u64::from(per_instance) * self.instances.len() as u64;
        let per_segment =
            (total / SEGMENTS_PER_DRAW).clamp(FEWEST_PRIMITIVES, MOST_PRIMITIVES) as u32;
        let (mut instance, mut first) = (self.instances.start, 0u32);
        let mut strips = StripCounter::default();
        std::iter::from_fn(move || {
            if total == 0 || instance == self.instances.end {
                return None;
            }
            let (start, restartable) = (self.elements.start, self.restartable());
            let (first_primitive, strip_position) = match &restartable {
                Some(indices) => strips.advance(indices, start, first * step, (size, step)),
                None => (first, first * step),
            };
            let end = first.saturating_add(per_segment).min(per_instance);
            // After a restart, a primitive may start anywhere before the next segment does.
            let slack = if restartable.is_some() { step - 1 } else { 0 };
            let past_last = (start + (end - 1) * step + size).saturating_add(slack);
            let instances = (per_segment / per_instance).clamp(1, self.instances.end - instance);
            let segment = Segment {
                elements: start + first * step..past_last.min(self.elements.end),
                instances: instance..instance + instances,
                first_primitive,
                strip_position,
            };
            first = end;
            if end == per_instance {
                (instance, first, strips) = (instance + instances, 0, StripCounter::default());
            }
            Some(segment)
        })
    }
}

/// Follows the restarts of an indexed strip from one segment to the next.
#[derive(Default)]
struct StripCounter {
    elements: u32,
    primitives: u32,
    strip_position: u32,
}

impl StripCounter {
    /// The primitives that start in the first `elements`, and the length of the last strip there.
    fn advance(
        &mut self,
        indices: &Indices<'_>,
        start: u32,
        elements: u32,
        (size, step): (u32, u32),
    ) -> (u32, u32) {
        let restarts = |element: u32| indices.get(start + element) == indices.restart();
        // One thread does this for a whole draw, and most draws that may restart never do.
        if !indices.may_restart(start + self.elements..start + elements + size - 1) {
            let position = self.strip_position + elements - self.elements;
            self.primitives += position.div_ceil(step) - self.strip_position.div_ceil(step);
            (self.elements, self.strip_position) = (elements, position);
        }
        for element in self.elements..elements {
            let whole = !(element..element + size).any(restarts);
            self.primitives += u32::from(whole && self.strip_position.is_multiple_of(step));
            self.strip_position = if restarts(element) {
                0
            } else {
                self.strip_position + 1
            };
        }
        self.elements = elements;
        (self.primitives, self.strip_position)
    }
}

/// A primitive before clipping.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Assembled {
    /// The numbers of its vertices, the provoking one first. A line uses two, and a point one.
    pub corners: [u32; 3],
    /// `gl_PrimitiveID`.
    pub id: u32,
}

/// The vertices that a segment shades and the primitives that it makes of them.
#[derive(Default)]
pub struct Assembly {
    /// `gl_VertexIndex` of each vertex: those of the first instance, then those of the next.
    pub vertex_indices: Vec<u32>,
    /// `gl_InstanceIndex` of each vertex.
    pub instance_indices: Vec<u32>,
    pub primitives: Vec<Assembled>,
    /// For each element, its position in `vertex_indices`, or [`RESTART`].
    slots: Vec<u32>,
    /// For each index modulo the size, the last such index and its position plus `earlier`.
    cache: Vec<[u32; 2]>,
    /// One more than the vertices of earlier segments, whose entries thus need no clearing.
    earlier: u32,
}

const RESTART: u32 = u32::MAX;

impl Assembly {
    /// Replaces the contents with the vertices and primitives of a segment.
    pub fn assemble(&mut self, stream: &Stream<'_>, segment: &Segment) {
        self.find_vertices(stream, segment.elements.clone());
        let hub = self.add_hub(stream, segment);
        self.find_primitives(stream.order, hub, segment);
        let (vertices, primitives) = (self.repeat_vertices(segment), self.primitives.len());
        let instances = segment.instances.len();
        self.primitives
            .resize(primitives * instances, Assembled::default());
        for primitive in primitives..primitives * instances {
            let Assembled { corners, id } = self.primitives[primitive - primitives];
            self.primitives[primitive] = Assembled {
                corners: corners.map(|corner| corner + vertices as u32),
                id,
            };
        }
    }

    /// Replaces the vertices with those of a segment. It lists every vertex of each primitive, in the
    /// order of `gl_in`, and the primitive's id.
    pub fn assemble_whole(
        &mut self,
        stream: &Stream<'_>,
        segment: &Segment,
        corners: &mut Vec<u32>,
        ids: &mut Vec<u32>,
    ) {
        let order = stream.order;
        let (size, step) = order.topology.size_and_step();
        // Such a triangle reaches into the one before it and the one after it.
        let reach = 2 * u32::from(order.topology == Topology::TriangleStripAdjacency);
        let lead = reach.min(segment.elements.start - stream.elements.start);
        let end = segment.elements.end.saturating_add(reach);
        self.find_vertices(
            stream,
            segment.elements.start - lead..end.min(stream.elements.end),
        );
        let mut hub = self.add_hub(stream, segment);
        let (slots, size) = (&self.slots, size as usize);
        let is_whole = |at: Range<usize>| slots.get(at).is_some_and(|it| !it.contains(&RESTART));
        let mut position = segment.strip_position;
        for at in (lead as usize..).take((segment.elements.len() + 1).saturating_sub(size)) {
            if position == 0 {
                hub = slots[at];
            }
            if position.is_multiple_of(step) && is_whole(at..at + size) {
                let odd = position / step % 2 == 1;
                let pick = |offset: isize| slots[at.wrapping_add_signed(offset)];
                match order.topology {
                    Topology::TriangleStrip => {
                        let first = if order.is_fan { hub } else { slots[at] };
                        let own = [first, slots[at + 1], slots[at + 2]];
                        corners.extend(order.shaded_triangle(odd).map(|pick| own[pick]));
                    }
                    Topology::TriangleStripAdjacency => {
                        let previous = if position == 0 { 1 } else { -2 };
                        let next = if is_whole(at + 6..at + 8) { 6 } else { 5 };
                        corners.extend(order.shaded_with_adjacency(odd, previous, next).map(pick));
                    }
                    _ => corners.extend(&slots[at..at + size]),
                }
                ids.push(segment.first_primitive + ids.len() as u32);
            }
            position = if slots[at] == RESTART {
                0
            } else {
                position + 1
            };
        }
        let (vertices, primitives) = (self.repeat_vertices(segment) as u32, ids.len());
        for primitive in 0..primitives * (segment.instances.len() - 1) {
            ids.push(ids[primitive]);
            (primitive * size..(primitive + 1) * size)
                .for_each(|at| corners.push(corners[at] + vertices));
        }
    }

    /// Adds the hub of a fan that began before the segment, and gives its position. It means nothing
    /// if there is no such fan.
    fn add_hub(&mut self, stream: &Stream<'_>, segment: &Segment) -> u32 {
        let position = self.vertex_indices.len() as u32;
        if stream.order.is_fan && segment.strip_position > 0 {
            self.vertex_indices
                .push(stream.vertex(segment.elements.start - segment.strip_position));
        }
        position
    }

    /// Adds the vertices of the segment's other instances, and gives the number in each.
    fn repeat_vertices(&mut self, segment: &Segment) -> usize {
        let (vertices, instances) = (self.vertex_indices.len(), segment.instances.len());
        self.vertex_indices.resize(vertices * instances, 0);
        self.instance_indices.clear();
        self.instance_indices
            .resize(vertices * instances, segment.instances.start);
        // Each instance is the one before it, moved along.
        for vertex in vertices..vertices * instances {
            self.vertex_indices[vertex] = self.vertex_indices[vertex - vertices];
            self.instance_indices[vertex] = self.instance_indices[vertex - vertices] + 1;
        }
        vertices
    }

    fn find_vertices(&mut self, stream: &Stream<'_>, elements: Range<u32>) {
        self.vertex_indices.clear();
        self.slots.clear();
        let Some(indices) = &stream.indices else {
            self.vertex_indices.extend(elements.clone());
            self.slots.extend(0..elements.len() as u32);
            return;
        };
        let restart = stream.restartable().map(|indices| indices.restart());
        if self.cache.is_empty() || self.earlier > u32::MAX / 2 {
            (self.cache, self.earlier) = (vec![[0; 2]; CACHE_SIZE], 1);
        }
        indices.read(elements, &mut self.slots);
        self.vertex_indices.resize(self.slots.len(), 0);
        let (seen, cache) = (&mut self.vertex_indices[..], &mut self.cache[..CACHE_SIZE]);
        let (earlier, base_vertex, mut count) = (self.earlier, indices.base_vertex, 0);
        for slot in &mut self.slots {
            let index = *slot;
            if Some(index) == restart {
                *slot = RESTART;
                continue;
            }
            // The vertex is written whether or not it is new, which saves a branch.
            seen[count as usize] = index.wrapping_add_signed(base_vertex);
            let entry = &mut cache[index as usize % CACHE_SIZE];
            let is_known = (entry[0] == index) & (entry[1] >= earlier);
            let number = std::hint::select_unpredictable(is_known, entry[1], earlier + count);
            *entry = [index, number];
            count += u32::from(!is_known);
            *slot = number - earlier;
        }
        self.earlier += count;
        self.vertex_indices.truncate(count as usize);
    }

    fn find_primitives(&mut self, order: VertexOrder, hub: u32, segment: &Segment) {
        self.primitives.clear();
        let ((size, step), drawn) = (order.topology.size_and_step(), order.drawn());
        let mut position = segment.strip_position;
        for strip in self.slots.split(|&slot| slot == RESTART) {
            let skipped = position.next_multiple_of(step) - position;
            let first = position.div_ceil(step);
            let before = self.primitives.len();
            let id = segment.first_primitive + before as u32;
            let windows = strip
                .get(skipped as usize..)
                .unwrap_or_default()
                .windows(size as usize);
            let numbered = (0..).zip(windows.step_by(step as usize));
            self.primitives
                .extend(numbered.map(|(number, vertices)| Assembled {
                    corners: drawn[((first + number) % 2) as usize].map(|pick| vertices[pick]),
                    id: id + number,
                }));
            if order.is_fan {
                let corner = if order.last_provokes { 1 } else { 2 };
                for primitive in &mut self.primitives[before..] {
                    primitive.corners[corner] = if position == 0 { strip[0] } else { hub };
                }
            }
            position = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The vertex indices, the instance and the id of each primitive, through all the segments.
    fn assemble_all(stream: &Stream<'_>) -> Vec<([u32; 3], u32, u32)> {
        let (mut assembly, mut all) = (Assembly::default(), Vec::new());
        for segment in stream.segments() {
            assembly.assemble(stream, &segment);
            all.extend(assembly.primitives.iter().map(|Assembled { corners, id }| {
                let vertices = corners.map(|slot| assembly.vertex_indices[slot as usize]);
                (
                    vertices,
                    assembly.instance_indices[corners[0] as usize],
                    *id,
                )
            }));
        }
        all
    }

    fn indexed(topology: Topology, words: &[u32], instances: Range<u32>) -> Stream<'_> {
        let indices = Indices {
            words: words.into(),
            size: 4,
            first: 0,
            base_vertex: 10,
        };
        Stream {
            order: topology.into(),
            elements: 0..words.len() as u32,
            instances,
            indices: Some(indices),
        }
    }

    #[test]
    fn strips_keep_their_winding_and_ids_across_restarts_and_segments() {
        let words: Vec<_> = (0..3000)
            .map(|at| if at % 37 == 5 || at == 257 { !0 } else { at })
            .collect();
        let triangles = words.split(|&index| index == !0).flat_map(|strip| {
            let turned =
                |(at, v): (usize, &[u32])| [v[0], v[1 + at % 2], v[2 - at % 2]].map(|i| i + 10);
            strip.windows(3).enumerate().map(turned)
        });
        let expected = (3..5).flat_map(|instance| {
            (0..)
                .zip(triangles.clone())
                .map(move |(id, vertices)| (vertices, instance, id))
        });
        let found = assemble_all(&indexed(Topology::TriangleStrip, &words, 3..5));
        assert_eq!(found, expected.collect::<Vec<_>>());
    }

    #[test]
    fn fans_and_lists_restart_in_any_segment() {
        let words: Vec<_> = (0..3000)
            .map(|at| if at % 701 == 5 || at == 256 { !0 } else { at })
            .collect();
        let runs = || words.split(|&index| index == !0);
        let fans: Vec<_> = runs()
            .flat_map(|fan| fan[1..].windows(2).map(|rim| [rim[0], rim[1], fan[0]]))
            .collect();
        let lists = runs()
            .flat_map(|list| list.as_chunks().0.to_vec())
            .collect();
        for (topology, triangles) in [
            (Topology::TriangleStrip, fans),
            (Topology::TriangleList, lists),
        ] {
            let mut stream = indexed(topology, &words, 0..1);
            (stream.order.is_fan, stream.order.restarts) = (topology.is_strip(), true);
            let triangles = triangles.iter().map(|it| it.map(|index| index + 10));
            let expected = (0..).zip(triangles.clone()).map(|(id, it)| (it, 0, id));
            assert_eq!(assemble_all(&stream), expected.collect::<Vec<_>>());

            let (mut assembly, mut shaded) = (Assembly::default(), Vec::new());
            for segment in stream.segments() {
                let mut slots = Vec::new();
                assembly.assemble_whole(&stream, &segment, &mut slots, &mut Vec::new());
                shaded.extend(
                    slots
                        .iter()
                        .map(|&slot| assembly.vertex_indices[slot as usize]),
                );
            }
            assert_eq!(shaded, triangles.flatten().collect::<Vec<_>>());
        }
    }

    #[test]
    fn small_instances_share_a_segment_and_each_vertex_is_shaded_once() {
        let stream = indexed(Topology::TriangleList, &[0, 1, 2, 2, 1, 3, 9], 0..100);
        let segments: Vec<_> = stream.segments().collect();
        assert_eq!(segments.len(), 1);
        let mut assembly = Assembly::default();
        assembly.assemble(&stream, &segments[0]);
        assert_eq!(assembly.vertex_indices.len(), 400);
        assert_eq!(assemble_all(&stream)[199], ([12, 11, 13], 99, 1));
    }
}
