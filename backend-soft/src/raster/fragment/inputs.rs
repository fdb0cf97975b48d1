//! What a fragment program knows of its lanes: their pixels, their coverage and their inputs.
//!
//! Inputs are interpolated straight from the vertices' records. That takes as many loads as plane
//! equations would, and set-up does nothing for the primitives that end up hidden.

use isogfx_shader::ir::{BuiltIn, Interpolation, Sampling, Slot};

use super::parameters::Parameter;
use crate::lane::{Builder, CHUNK_LANES, Memory, Op, Pattern, Sharing, Value};
use crate::lower::{Point, Port, Stage};
use crate::raster::primitive::{Primitive, SUBPIXELS, sample_positions};
use crate::raster::scan::{BLOCK_WIDTH, CHUNK_QUADS};
use crate::raster::vertex::{Shape, Varyings};

/// What the chunks of a fragment program are made of. All give the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// Four quads from anywhere in the tile, each of any primitive.
    Quads,
    /// One block. A batch has only one primitive, so what it takes from that is computed once, and
    /// no two of its chunks overlap.
    Blocks,
    /// Sixteen pixels from anywhere in the tile, for a shader that needs no helpers.
    Pixels,
}

impl Packing {
    /// How its lanes lie in a target whose texels have so many words.
    pub fn pattern(self, texel_words: u32) -> Pattern {
        match self {
            Self::Quads => Pattern::Pairs(texel_words as u16),
            Self::Blocks => Pattern::Rows(texel_words as u16),
            Self::Pixels => Pattern::Any,
        }
    }

    /// How many quads, blocks or pixels make a chunk.
    #[inline(always)]
    pub fn per_chunk(self) -> usize {
        match self {
            Self::Quads => CHUNK_QUADS,
            Self::Blocks => 1,
            Self::Pixels => CHUNK_LANES,
        }
    }
}

/// The memories through which a fragment program reads a tile.
#[derive(Clone, Copy, Debug)]
pub struct FragmentMemories {
    pub parameters: Memory,
    pub blocks: Memory,
    pub primitives: Memory,
    pub records: Memory,
}

/// The pixel and the coverage of each lane.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub memories: FragmentMemories,
    pub packing: Packing,
    pub samples: usize,
    /// From the corner of the tile.
    pub pixel: [Value; 2],
    /// The word address of the lane's primitive.
    primitive: Value,
    /// The sample that is shaded, where that is done for each.
    sample: Value,
    /// The halves of the block's coverage, and the lane's bit in them for the first sample.
    coverage: [Value; 2],
    bit: Value,
}

impl Lanes {
    pub fn load(b: &mut Builder, packing: Packing, samples: usize) -> Self {
        let memories = FragmentMemories {
            parameters: b.memory(Sharing::Constant),
            blocks: b.memory(Sharing::Batch),
            primitives: b.memory(Sharing::Batch),
            records: b.memory(Sharing::Batch),
        };
        // Each quad, block or pixel is four words. These bits of a lane's number tell its pixel there.
        let pixel_bits = match packing {
            Packing::Quads => 0b1001,
            Packing::Blocks => 0b1111,
            Packing::Pixels => 0,
        };
        let first_lane = b.with(Op::And, Value::LANE, !(CHUNK_LANES as u32 - 1));
        let (words, primitive) = match packing {
            Packing::Quads => {
                let quad = b.with(Op::And, Value::LANE, 0b1111 & !pixel_bits);
                let word = b.with(Op::Shl, quad, 1);
                let address = b.or(first_lane, word);
                (b.load_quads(memories.blocks, address, 4), None)
            }
            Packing::Blocks => {
                let address = b.with(Op::ShrU, first_lane, 2);
                b.promise(memories.blocks, Pattern::Chunks);
                (
                    b.load_words(memories.blocks, address, 4),
                    Some(b.load_at(memories.blocks, 0)),
                )
            }
            Packing::Pixels => {
                let address = b.with(Op::Shl, Value::LANE, 2);
                b.promise(memories.blocks, Pattern::Rows(4));
                (b.load_words(memories.blocks, address, 4), None)
            }
        };
        let [x, y, sample] = [0, 1, 2].map(|byte| bit_field(b, words[1], 8 * byte, 8));
        let own = b.with(Op::And, Value::LANE, pixel_bits);
        let (across, down) = (
            b.with(Op::And, own, BLOCK_WIDTH as u32 - 1),
            b.with(Op::ShrU, own, BLOCK_WIDTH.ilog2()),
        );
        let pixel = [b.or(x, across), b.or(y, down)];
        let bit = if packing == Packing::Blocks {
            own
        } else {
            let (column, row) = (
                b.with(Op::And, pixel[0], BLOCK_WIDTH as u32 - 1),
                b.with(Op::And, pixel[1], 1),
            );
            let before = b.with(Op::IMul, row, BLOCK_WIDTH as u32);
            b.or(before, column)
        };
        let primitive = b.with(Op::IMul, primitive.unwrap_or(words[0]), Primitive::WORDS);
        Self {
            memories,
            packing,
            samples,
            pixel,
            primitive,
            sample,
            coverage: [words[2], words[3]],
            bit,
        }
    }

    pub fn parameter(&self, b: &mut Builder, parameter: Parameter, index: u32) -> Value {
        b.load_at(self.memories.parameters, parameter as u32 + index)
    }

    /// The mask of the lanes that have this sample.
    pub fn covers(&self, b: &mut Builder, sample: usize) -> Value {
        self.any_of(b, self.coverage[sample / 2], 1 << (sample % 2 * 16))
    }

    /// The mask of the lanes that have any sample.
    pub fn covered(&self, b: &mut Builder) -> Value {
        if self.samples == 1 {
            return self.covers(b, 0);
        }
        let halves = b.or(self.coverage[0], self.coverage[1]);
        self.any_of(b, halves, 0x1_0001)
    }

    /// Whether `half` has any of `bits`, once they are moved to the lane's pixel of the block.
    fn any_of(&self, b: &mut Builder, half: Value, bits: u32) -> Value {
        let own = b.shr_u(half, self.bit);
        let set = b.with(Op::And, own, bits);
        b.ilt(Value::ZERO, set)
    }

    /// One bit for each sample that the lane has.
    pub fn sample_mask(&self, b: &mut Builder) -> Value {
        (0..self.samples).fold(Value::ZERO, |mask, sample| {
            let covered = self.covers(b, sample);
            let bit = b.with(Op::And, covered, 1 << sample);
            b.or(mask, bit)
        })
    }

    /// Four words at an address that depends only on the primitive.
    fn load_four(
        &self,
        b: &mut Builder,
        memory: Memory,
        address: Value,
        offset: u32,
    ) -> [Value; 4] {
        let address = b.with(Op::IAdd, address, offset);
        let words = match self.packing {
            Packing::Pixels => b.load_words(memory, address, 4),
            _ => b.load_quads(memory, address, 4),
        };
        std::array::from_fn(|word| words[word])
    }

    fn primitive_words(&self, b: &mut Builder, first: u32) -> [Value; 4] {
        self.load_four(b, self.memories.primitives, self.primitive, first)
    }

    /// A word of the record of one of the primitive's vertices.
    fn vertex_word(&self, b: &mut Builder, vertex: usize, word: u32) -> Value {
        let record = self.primitive_words(b, 0)[vertex];
        self.load_four(b, self.memories.records, record, word & !3)[word as usize % 4]
    }

    /// How much more a word is at this vertex than at the first.
    fn vertex_difference(&self, b: &mut Builder, vertex: usize, word: u32) -> Value {
        let [first, other] = [0, vertex].map(|vertex| self.vertex_word(b, vertex, word));
        b.fsub(other, first)
    }
}

fn bit_field(b: &mut Builder, word: Value, shift: u32, bits: u32) -> Value {
    let shifted = b.with(Op::ShrU, word, shift);
    b.with(Op::And, shifted, (1 << bits) - 1)
}

/// The word of a record that holds `1 / w`. Before it are x and y.
const RECIPROCAL_W: u32 = 2;

/// Gives a fragment shader its inputs, and notes what it reads.
pub struct Inputs {
    pub lanes: Lanes,
    pub shape: Shape,
    pub per_sample: bool,
    pub varyings: Varyings,
}

impl Inputs {
    /// Where a sample lies in its pixel, from 0 to 1.
    fn sample_position(&self, b: &mut Builder, sample: Value) -> [Value; 2] {
        [0, 1].map(|axis| {
            let positions = sample_positions(self.lanes.samples);
            if let [only] = positions {
                return b.float(only[axis] as f32 / SUBPIXELS as f32);
            }
            let packed = b.uint(u32::from_le_bytes(std::array::from_fn(|at| {
                positions[at][axis] as u8
            })));
            let shift = b.with(Op::Shl, sample, 3);
            let shifted = b.shr_u(packed, shift);
            let subpixels = b.with(Op::And, shifted, 0xff);
            let subpixels = b.itof(subpixels);
            b.with_float(Op::FMul, subpixels, 1.0 / SUBPIXELS as f32)
        })
    }

    /// The point of the pixel that the invocation stands for.
    fn own_position(&self, b: &mut Builder) -> [Value; 2] {
        match self.per_sample {
            true => self.sample_position(b, self.lanes.sample),
            false => [b.float(0.5); 2],
        }
    }

    /// The centre if the whole pixel is covered, else its first covered sample.
    fn centroid(&self, b: &mut Builder) -> [Value; 2] {
        let own = self.own_position(b);
        if self.per_sample || self.lanes.samples == 1 {
            return own;
        }
        let (mut point, mut whole) = (own, Value::ALL);
        for sample in (0..self.lanes.samples).rev() {
            let (covered, number) = (self.lanes.covers(b, sample), b.uint(sample as u32));
            let position = self.sample_position(b, number);
            point = [0, 1].map(|axis| b.select(covered, position[axis], point[axis]));
            whole = b.and(whole, covered);
        }
        [0, 1].map(|axis| b.select(whole, own[axis], point[axis]))
    }

    /// How far a point of the lane's pixel is from `from`, in pixels along an axis. What is the
    /// same for a whole primitive is summed first.
    fn distance(&self, b: &mut Builder, axis: usize, in_pixel: Value, from: Value) -> Value {
        let origin = self.lanes.parameter(b, Parameter::Origin, axis as u32);
        let (origin, in_tile) = (b.itof(origin), b.itof(self.lanes.pixel[axis]));
        // Only the last sum may round, or the result would depend on where the tile starts.
        let to_origin = b.fsub(origin, from);
        if b.constant(in_pixel) == Some(0.5f32.to_bits()) {
            let to_first = b.fadd(to_origin, in_pixel);
            return b.fadd(in_tile, to_first);
        }
        let to_pixel = b.fadd(in_tile, to_origin);
        b.fadd(to_pixel, in_pixel)
    }

    /// The screen-space weight of each vertex but the first, and what they are to be divided by.
    fn screen_weights(&self, b: &mut Builder, in_pixel: [Value; 2]) -> (Vec<Value>, Value) {
        let lanes = &self.lanes;
        let point = [0, 1].map(|axis| {
            let first = lanes.vertex_word(b, 0, axis);
            self.distance(b, axis as usize, in_pixel[axis as usize], first)
        });
        let mut edge = |vertex| [0, 1].map(|axis| lanes.vertex_difference(b, vertex, axis));
        match self.shape {
            Shape::Point => (Vec::new(), b.float(1.0)),
            Shape::Line => {
                let along = edge(1);
                (vec![dot(b, point, along)], dot(b, along, along))
            }
            Shape::Triangle => {
                let (first, second) = (edge(1), edge(2));
                (
                    vec![cross(b, point, second), cross(b, first, point)],
                    cross(b, first, second),
                )
            }
        }
    }

    /// The weight of each vertex but the first.
    fn weights(&self, b: &mut Builder, in_pixel: [Value; 2], perspective: bool) -> Vec<Value> {
        let (mut weights, mut total) = self.screen_weights(b, in_pixel);
        if perspective {
            let first = self.lanes.vertex_word(b, 0, RECIPROCAL_W);
            total = b.fmul(total, first);
            for (vertex, weight) in (1..).zip(&mut weights) {
                let more = self.lanes.vertex_difference(b, vertex, RECIPROCAL_W);
                total = b.fma(*weight, more, total);
                let own = self.lanes.vertex_word(b, vertex, RECIPROCAL_W);
                *weight = b.fmul(*weight, own);
            }
        }
        let one = b.float(1.0);
        let scale = b.fdiv(one, total);
        weights
            .iter()
            .map(|&weight| b.fmul(weight, scale))
            .collect()
    }

    /// Built on differences, so that a word that is the same at every vertex stays exact.
    fn blend_word(
        &self,
        b: &mut Builder,
        word: u32,
        in_pixel: [Value; 2],
        perspective: bool,
    ) -> Value {
        let first = self.lanes.vertex_word(b, 0, word);
        (1..)
            .zip(self.weights(b, in_pixel, perspective))
            .fold(first, |sum, (vertex, weight)| {
                let more = self.lanes.vertex_difference(b, vertex, word);
                b.fma(weight, more, sum)
            })
    }

    fn varying(
        &mut self,
        b: &mut Builder,
        port: Port,
        how: Interpolation,
        in_pixel: [Value; 2],
    ) -> Value {
        let word = self.varyings.word_of(port, how);
        match (how, self.shape) {
            (Interpolation::Flat, Shape::Triangle) => self.lanes.vertex_word(b, 0, word),
            (Interpolation::Flat, _) => self.lanes.vertex_word(b, 2, word),
            _ => self.blend_word(b, word, in_pixel, how == Interpolation::Perspective),
        }
    }

    /// The x or the y of each corner of the outline.
    fn outline(&self, b: &mut Builder, axis: usize) -> [Value; 4] {
        self.lanes
            .primitive_words(b, Primitive::OUTLINE_WORD + 4 * axis as u32)
    }

    /// Sub-pixels from the outline's top corner to the invocation's own point, along an axis.
    fn below_top(&self, b: &mut Builder, axis: usize) -> Value {
        let own = self.own_position(b);
        let (at, scale, top) = (
            self.distance(b, axis, own[axis], Value::ZERO),
            b.float(SUBPIXELS as f32),
            self.outline(b, axis)[0],
        );
        b.fms(at, scale, top)
    }

    /// The depth that the tests see, by the steps that they take.
    fn depth(&self, b: &mut Builder) -> Value {
        let [at_top, slopes @ .., _] = self.lanes.primitive_words(b, Primitive::DEPTH_WORD);
        let [across, down] = [0, 1].map(|axis| {
            let distance = self.below_top(b, axis);
            b.fmul(distance, slopes[axis])
        });
        let rise = b.fadd(across, down);
        let depth = b.fadd(rise, at_top);
        let [least, most] = [0, 1].map(|end| self.lanes.parameter(b, Parameter::DepthRange, end));
        let raised = b.fmax(depth, least);
        b.fmin(raised, most)
    }

    fn built_in(&mut self, b: &mut Builder, built_in: BuiltIn, index: u32) -> Value {
        let (own, axis) = (self.own_position(b), index as usize);
        let identity = self.lanes.primitive_words(b, 0)[3];
        match (built_in, index) {
            (BuiltIn::FragCoord, 0 | 1) => self.distance(b, axis, own[axis], Value::ZERO),
            (BuiltIn::FragCoord, 2) => self.depth(b),
            (BuiltIn::FragCoord, _) => self.blend_word(b, RECIPROCAL_W, own, false),
            (BuiltIn::FrontFacing, _) => b.with(Op::ULe, identity, !Primitive::BACK_FACING),
            (BuiltIn::PrimitiveId, _) => b.with(Op::And, identity, !Primitive::BACK_FACING),
            (BuiltIn::SampleId, _) if self.per_sample => self.lanes.sample,
            (BuiltIn::SamplePosition, _) => own[axis],
            (BuiltIn::SampleMask, 0) => self.lanes.sample_mask(b),
            (BuiltIn::PointCoord, _) if self.shape == Shape::Point => {
                let [least, _, most, _] = self.outline(b, axis);
                let (distance, side) = (self.below_top(b, axis), b.fsub(most, least));
                b.fdiv(distance, side)
            }
            (BuiltIn::ClipDistance | BuiltIn::CullDistance, _) => self.varying(
                b,
                Port::BuiltIn(built_in, index),
                Interpolation::Perspective,
                own,
            ),
            (BuiltIn::ViewIndex, _) => self.lanes.parameter(b, Parameter::ViewIndex, 0),
            (BuiltIn::Layer, _) => {
                self.varying(b, Port::BuiltIn(built_in, index), Interpolation::Flat, own)
            }
            _ => Value::ZERO,
        }
    }
}

impl Stage for Inputs {
    fn input(&mut self, b: &mut Builder, port: Port, _: Option<Value>) -> Value {
        match port {
            Port::BuiltIn(built_in, index) => self.built_in(b, built_in, index),
            Port::Slot(slot) => {
                let in_pixel = match slot.sampling {
                    Sampling::Center => [b.float(0.5); 2],
                    Sampling::Centroid => self.centroid(b),
                    Sampling::Sample => self.own_position(b),
                };
                self.varying(b, port, slot.interpolation, in_pixel)
            }
        }
    }

    fn covered(&mut self, b: &mut Builder) -> Value {
        self.lanes.covered(b)
    }

    fn interpolate(&mut self, b: &mut Builder, slot: Slot, point: Point) -> Value {
        let in_pixel = match point {
            Point::Centroid => self.centroid(b),
            Point::Sample(sample) => self.sample_position(b, sample),
            Point::Offset(offset) => {
                offset.map(|from_centre| b.with_float(Op::FAdd, from_centre, 0.5))
            }
        };
        self.varying(b, Port::Slot(slot), slot.interpolation, in_pixel)
    }
}

fn dot(b: &mut Builder, left: [Value; 2], right: [Value; 2]) -> Value {
    let first = b.fmul(left[0], right[0]);
    b.fma(left[1], right[1], first)
}

fn cross(b: &mut Builder, left: [Value; 2], right: [Value; 2]) -> Value {
    let second = b.fmul(left[1], right[0]);
    b.fms(left[0], right[1], second)
}
