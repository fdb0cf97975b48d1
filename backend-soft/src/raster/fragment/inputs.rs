//! The inputs of a fragment shader: built-ins, and varyings at the points that it asks for.

use isogfx_lanes::{Builder, Op, Value};
use isogfx_shader::ir::{BuiltIn, Interpolation, Sampling, Slot};

use super::interpolate::Interpolator;
use super::lanes::FragmentLanes;
use super::parameters::Parameter;
use crate::lower::{Point, Port, Stage};
use crate::raster::primitive::{Primitive, SUBPIXELS, sample_positions};
use crate::raster::vertex::{Shape, Varyings};

/// Gives a fragment shader its inputs, and notes what it reads.
pub struct FragmentInputs {
    pub lanes: FragmentLanes,
    pub shape: Shape,
    /// Whether each primitive [is solid](super::is_solid).
    pub is_solid: bool,
    pub per_sample: bool,
    /// Whether inputs with no qualifier are taken at the sample too.
    pub all_at_sample: bool,
    pub varyings: Varyings,
}

impl FragmentInputs {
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

    /// Interpolates at a point of each lane's pixel.
    fn at(&self, in_pixel: [Value; 2]) -> Interpolator<'_> {
        Interpolator {
            lanes: &self.lanes,
            shape: self.shape,
            in_pixel,
        }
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
            _ => self
                .at(in_pixel)
                .word(b, word, how == Interpolation::Perspective),
        }
    }

    /// The x or the y of each corner of the outline.
    fn outline(&self, b: &mut Builder, axis: usize) -> [Value; 4] {
        self.lanes
            .primitive_words(b, Primitive::OUTLINE_WORD + 4 * axis as u32)
    }

    /// Sub-pixels from a corner of the outline to the invocation's own point, along an axis.
    fn past_corner(&self, b: &mut Builder, axis: usize, corner: Value) -> Value {
        let own = self.own_position(b);
        let at = self.lanes.distance(b, axis, own[axis], Value::ZERO);
        let scale = b.float(SUBPIXELS as f32);
        b.fms(at, scale, corner)
    }

    /// The depth that the tests see, by the steps that they take.
    fn depth(&self, b: &mut Builder) -> Value {
        let [at_anchor, slopes @ .., tags] = self.lanes.primitive_words(b, Primitive::DEPTH_WORD);
        let anchor = b.with(Op::And, tags, (1 << Primitive::ANCHOR_BITS) - 1);
        let [across, down] = [0, 1].map(|axis| {
            let [top, others @ ..] = self.outline(b, axis);
            let corner = (1..).zip(others).fold(top, |picked, (number, corner)| {
                let is_anchor = b.with(Op::IEq, anchor, number);
                b.select(is_anchor, corner, picked)
            });
            let distance = self.past_corner(b, axis, corner);
            b.fmul(distance, slopes[axis])
        });
        let rise = b.fadd(across, down);
        let depth = b.fadd(rise, at_anchor);
        let [least, most] = [0, 1].map(|end| self.lanes.parameter(b, Parameter::DepthRange, end));
        let raised = b.fmax(depth, least);
        b.fmin(raised, most)
    }

    fn built_in(&mut self, b: &mut Builder, built_in: BuiltIn, index: u32) -> Value {
        let (own, axis) = (self.own_position(b), index as usize);
        let identity = self.lanes.primitive_words(b, 0)[3];
        match (built_in, index) {
            (BuiltIn::FragCoord, 0 | 1) => self.lanes.distance(b, axis, own[axis], Value::ZERO),
            (BuiltIn::FragCoord, 2) => self.depth(b),
            (BuiltIn::FragCoord, _) => self.at(own).reciprocal_w(b),
            (BuiltIn::FrontFacing, _) => b.with(Op::ULe, identity, !Primitive::BACK_FACING),
            (BuiltIn::PrimitiveId, _) => b.with(Op::And, identity, !Primitive::BACK_FACING),
            (BuiltIn::SampleId, _) if self.per_sample => self.lanes.sample,
            (BuiltIn::SamplePosition, _) => own[axis],
            (BuiltIn::SampleMask, 0) => self.lanes.sample_mask(b),
            (BuiltIn::PointCoord, _) if self.shape == Shape::Point => {
                let [least, _, most, _] = self.outline(b, axis);
                let (distance, side) = (self.past_corner(b, axis, least), b.fsub(most, least));
                b.fdiv(distance, side)
            }
            (BuiltIn::ClipDistance | BuiltIn::CullDistance, _) => self.varying(
                b,
                Port::BuiltIn(built_in, index),
                Interpolation::Perspective,
                own,
            ),
            (BuiltIn::ViewIndex, _) => self.lanes.parameter(b, Parameter::ViewIndex, 0),
            (BuiltIn::Layer | BuiltIn::ViewportIndex, _) => {
                self.varying(b, Port::BuiltIn(built_in, index), Interpolation::Flat, own)
            }
            _ => Value::ZERO,
        }
    }
}

impl Stage for FragmentInputs {
    fn input(&mut self, b: &mut Builder, port: Port, _: Option<Value>) -> Value {
        match port {
            Port::BuiltIn(built_in, index) => self.built_in(b, built_in, index),
            Port::Slot(slot) if self.is_solid && slot.interpolation != Interpolation::Flat => {
                let word = self.varyings.word_of(port, slot.interpolation);
                let value = self.lanes.vertex_word(b, 0, word);
                // It must count as computed, like an interpolated value: that decides which NaNs are made canonical.
                b.with_float(Op::FAdd, value, -0.0)
            }
            Port::Slot(slot) => {
                let in_pixel = match slot.sampling {
                    Sampling::Center if !self.all_at_sample => [b.float(0.5); 2],
                    Sampling::Centroid => self.centroid(b),
                    Sampling::Center | Sampling::Sample => self.own_position(b),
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
