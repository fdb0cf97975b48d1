//! From a coordinate to the texels that it touches along one axis.

use isogfx_api::AddressMode;
use isogfx_lanes::{Builder, Op, Value};

use super::{WEIGHT_BITS, WEIGHT_STEPS, Weight};
use crate::math::{clamp, clamp_between};

/// Beyond any texture, in texels or in steps, but an integer with room for an offset.
const FAR: f32 = (1 << 30) as f32;

/// A coordinate, with what is needed to find its texels.
#[derive(Clone, Copy)]
pub struct Axis {
    /// From 0 to 1 across the texture, unless it `counts_texels`.
    pub coordinate: Value,
    /// The number of texels.
    pub size: Value,
    /// Texels to add.
    pub offset: Value,
    /// What lies beyond the edges.
    pub mode: AddressMode,
    /// Whether what lies before the first texel is the mirror image of what lies after it.
    pub mirrors_once: bool,
    /// Whether the coordinate is unnormalized. The mode then clamps.
    pub counts_texels: bool,
}

/// One texel along an axis.
#[derive(Clone, Copy)]
pub struct Tap {
    /// The texel's index.
    pub index: Value,
    /// The lanes in which the border takes the texel's place.
    pub outside: Value,
}

impl Tap {
    /// The only texel along an axis that the image does not have.
    pub const FIRST: Self = Self::at(Value::ZERO);

    /// A texel that the border never replaces.
    pub const fn at(index: Value) -> Self {
        Self {
            index,
            outside: Value::ZERO,
        }
    }
}

/// The two texels around a coordinate.
#[derive(Clone, Copy)]
pub struct Pair {
    /// The one before it, and the one after.
    pub taps: [Tap; 2],
    /// The weight of the second.
    pub weight: Weight,
    /// Where the second must be loaded, and is not the first's successor in memory.
    pub apart: Value,
}

impl Axis {
    /// The texel that holds the coordinate.
    pub fn nearest(self, b: &mut Builder) -> Tap {
        let (coordinate, size) = (self.reduced(b), b.itof(self.size));
        let texels = if self.counts_texels {
            coordinate
        } else {
            b.fmul(coordinate, size)
        };
        if self.only_clamps() && self.offset == Value::ZERO {
            let last = b.with_float(Op::FSub, size, 1.0);
            let clamped = clamp_between(b, texels, Value::ZERO, last);
            return Tap::at(b.ftoi(clamped));
        }
        let bounded = self.bounded(b, texels);
        let whole = b.floor(bounded);
        let index = b.ftoi(whole);
        let index = b.iadd(index, self.offset);
        self.wrap(b, index)
    }

    /// The two texels to blend. One that has no weight may be any texel, or none.
    pub fn linear(self, b: &mut Builder) -> Pair {
        if self.mode == AddressMode::Mirror && self.offset == Value::ZERO {
            let (forward, period) = (self.reduced(b), b.float(2.0));
            let backward = b.fsub(period, forward);
            return Self {
                coordinate: b.fmin(forward, backward),
                mode: AddressMode::ClampToEdge,
                ..self
            }
            .linear(b);
        }
        if !self.only_clamps() {
            return self.footprint(b);
        }
        // Clamping the position, and not each texel, keeps the two next to each other.
        let steps = self.steps(b);
        let size_steps = self.size_steps(b);
        let last = b.with_float(Op::FSub, size_steps, WEIGHT_STEPS);
        let clamped = clamp_between(b, steps, Value::ZERO, last);
        let (first, weight) = Weight::split(b, clamped);
        let second = b.with(Op::IAdd, first, 1);
        Pair {
            taps: [first, second].map(Tap::at),
            weight,
            apart: Value::ZERO,
        }
    }

    /// The two texels around the coordinate, whatever their weights.
    pub fn footprint(self, b: &mut Builder) -> Pair {
        let (index, weight) = self.unwrapped(b);
        let first = self.wrap(b, index);
        let successor = b.with(Op::IAdd, first.index, 1);
        if self.mode == AddressMode::Repeat {
            let apart = b.ieq(successor, self.size);
            let second = Tap::at(b.and_not(successor, apart));
            return Pair {
                taps: [first, second],
                weight,
                apart,
            };
        }
        let next = b.with(Op::IAdd, index, 1);
        let second = self.wrap(b, next);
        let follows = b.ieq(second.index, successor);
        let together = b.or(follows, second.outside);
        Pair {
            taps: [first, second],
            weight,
            apart: b.not(together),
        }
    }

    /// The two texels before the coordinate and the two after it, and the way between the inner two.
    pub fn four_around(self, b: &mut Builder) -> ([Tap; 4], Value) {
        let steps = self.steps(b);
        let steps = self.bounded(b, steps);
        // The way is not rounded to steps: the spline's negative weights would magnify that error.
        let texels = b.with_float(Op::FDiv, steps, WEIGHT_STEPS);
        let whole = b.floor(texels);
        let (index, way) = (b.ftoi(whole), b.fsub(texels, whole));
        let taps = [-1, 0, 1, 2].map(i32::cast_unsigned).map(|step| {
            let index = b.with(Op::IAdd, index, step);
            // As with an offset, the index may lie a period or more outside.
            Self {
                offset: Value::ALL,
                ..self
            }
            .wrap(b, index)
        });
        (taps, way)
    }

    /// The first of the two texels around the coordinate, which may be beyond an edge, and the
    /// weight of the second.
    pub fn unwrapped(self, b: &mut Builder) -> (Value, Weight) {
        let steps = self.steps(b);
        let steps = self.bounded(b, steps);
        Weight::split(b, steps)
    }

    /// The position in steps of weight, from the centre of the first texel.
    fn steps(self, b: &mut Builder) -> Value {
        let offset = b.with(Op::Shl, self.offset, WEIGHT_BITS);
        let origin = b.with(Op::ISub, offset, 1 << (WEIGHT_BITS - 1));
        let coordinate = self.reduced(b);
        let scale = if self.counts_texels {
            b.float(WEIGHT_STEPS)
        } else {
            self.size_steps(b)
        };
        let origin = b.itof(origin);
        b.fma(coordinate, scale, origin)
    }

    fn only_clamps(self) -> bool {
        self.mode == AddressMode::ClampToEdge && !self.mirrors_once
    }

    fn size_steps(self, b: &mut Builder) -> Value {
        let steps = b.with(Op::Shl, self.size, WEIGHT_BITS);
        b.itof(steps)
    }

    /// The coordinate, within one period if the texture repeats.
    fn reduced(self, b: &mut Builder) -> Value {
        let period = match self.mode {
            AddressMode::Repeat => {
                let whole = b.floor(self.coordinate);
                return b.fsub(self.coordinate, whole);
            }
            AddressMode::Mirror => b.float(2.0),
            AddressMode::ClampToEdge | AddressMode::ClampToBorder => return self.coordinate,
        };
        let periods = b.fdiv(self.coordinate, period);
        let whole = b.floor(periods);
        b.fnma(whole, period, self.coordinate)
    }

    /// A position that keeps its side of the texture when it becomes an integer.
    fn bounded(self, b: &mut Builder, position: Value) -> Value {
        match self.mode {
            AddressMode::Repeat | AddressMode::Mirror => position,
            AddressMode::ClampToEdge | AddressMode::ClampToBorder => clamp(b, position, -FAR, FAR),
        }
    }

    /// The texel at an index that comes from a reduced coordinate.
    fn wrap(self, b: &mut Builder, index: Value) -> Tap {
        let last = b.with(Op::ISub, self.size, 1);
        match self.mode {
            AddressMode::Repeat => Tap::at(self.within_period(b, index, last)),
            // Both ends of a period show the first texel, so an index just beyond either may take
            // the last.
            AddressMode::Mirror => {
                let last = b.iadd(last, self.size);
                let forward = self.within_period(b, index, last);
                let backward = b.isub(last, forward);
                Tap::at(b.umin(forward, backward))
            }
            AddressMode::ClampToEdge | AddressMode::ClampToBorder => {
                let mirrored = if self.mirrors_once {
                    b.not(index)
                } else {
                    Value::ZERO
                };
                let raised = b.imax(index, mirrored);
                let clamped = b.imin(raised, last);
                let outside = match self.mode {
                    AddressMode::ClampToBorder => b.ult(last, index),
                    _ => Value::ZERO,
                };
                Tap {
                    index: clamped,
                    outside,
                }
            }
        }
    }

    /// An index from 0 to `last`. With no offset, only -1 needs to be moved, and to `last`.
    fn within_period(self, b: &mut Builder, mut index: Value, last: Value) -> Value {
        if self.offset != Value::ZERO {
            let period = b.with(Op::IAdd, last, 1);
            let (dividend, divisor) = (b.itof(index), b.itof(period));
            let periods = b.fdiv(dividend, divisor);
            let whole = b.floor(periods);
            let remainder = b.fnma(whole, divisor, dividend);
            index = b.ftoi(remainder);
        }
        b.umin(index, last)
    }
}
