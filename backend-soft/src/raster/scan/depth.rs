//! The depth and stencil tests, on one block at a time.

use fearless_simd::{f32x16, i32x16, mask32x16, prelude::*};
use isogfx_api::backend::StencilValues;
use isogfx_api::{Compare, DepthStencilState, Numeric, StencilFace, StencilOp, Store};

use super::coverage::{BLOCK_WIDTH, BLOCKS, Coverage, PLACES};
use crate::raster::primitive::{Primitive, SUBPIXELS, sample_positions};

/// One sample of each pixel of a block.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct BlockWords(pub [u32; 16]);

/// A tile's depth and stencil values: for each block in turn, each of its samples.
#[derive(bytemuck::Zeroable)]
pub struct DepthTile {
    pub depth: [BlockWords; BLOCKS * 4],
    pub stencil: [BlockWords; BLOCKS * 4],
}

impl Default for Box<DepthTile> {
    fn default() -> Self {
        bytemuck::zeroed_box()
    }
}

/// Any of the eight comparisons of two numbers below 2^30, as one test of their difference.
#[derive(Clone, Copy, Debug)]
struct Comparison {
    /// Moves the differences that pass to the bottom of the range of `i32`.
    bias: i32,
    limit: i32,
}

impl Comparison {
    fn new(compare: Compare) -> Self {
        const FAR: u32 = 1 << 30;
        let (lowest, count) = match compare {
            Compare::Never => (0, 0),
            Compare::Less => (-(FAR as i32), FAR),
            Compare::LessEqual => (-(FAR as i32), FAR + 1),
            Compare::Equal => (0, 1),
            Compare::GreaterEqual => (0, FAR),
            Compare::Greater => (1, FAR),
            Compare::NotEqual => (1, u32::MAX),
            Compare::Always => (i32::MIN + 1, u32::MAX),
        };
        Self {
            bias: i32::MIN.wrapping_sub(lowest),
            limit: i32::MIN.wrapping_add_unsigned(count),
        }
    }

    #[inline(always)]
    fn passes<S: Simd>(self, new: i32x16<S>, stored: i32x16<S>) -> mask32x16<S> {
        (new + self.bias - stored).simd_lt(self.limit)
    }
}

#[derive(Clone, Copy, Debug)]
struct DepthTest {
    comparison: Comparison,
    writes: bool,
    /// Whether what fails now would also fail after any writes of the same draw.
    monotonic: bool,
}

#[derive(Clone, Copy, Debug)]
struct StencilTest {
    /// For front faces, then for back faces.
    faces: [(Comparison, StencilFace); 2],
    /// Whether it stores anything where the write masks allow.
    changes: bool,
}

/// The tests of a draw. Those that could change nothing are left out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tests {
    depth: Option<DepthTest>,
    stencil: Option<StencilTest>,
    /// The least and the most of the stored depths that let a sample pass, as they are stored.
    depth_bounds: Option<[i32; 2]>,
    unorm16: bool,
    /// The least and the most depth, to which every fragment is clamped.
    pub depth_range: [f32; 2],
    /// For front faces, then for back faces.
    pub stencil_values: [StencilValues; 2],
}

impl Tests {
    pub fn new(state: &DepthStencilState) -> Self {
        let (compare, stencil) = (state.depth_compare, state.stencil);
        let faces = [stencil.front, stencil.back];
        let changes_stencil = faces
            .iter()
            .any(|face| [face.fail, face.depth_fail, face.pass] != [StencilOp::Keep; 3]);
        Self {
            depth: (compare != Compare::Always || state.depth_write).then(|| DepthTest {
                comparison: Comparison::new(compare),
                writes: state.depth_write,
                monotonic: compare != Compare::NotEqual,
            }),
            stencil: (faces != [StencilFace::IGNORE; 2]).then(|| StencilTest {
                faces: faces.map(|face| (Comparison::new(face.compare), face)),
                changes: changes_stencil,
            }),
            unorm16: state.format.info().numeric == Numeric::Unorm,
            stencil_values: [StencilValues {
                reference: 0,
                read_mask: stencil.read_mask,
                write_mask: stencil.write_mask,
            }; 2],
            ..Self::default()
        }
    }

    /// As much of these tests as a pass allows, given what it does with its depth and its stencil, if it has them.
    pub fn within(self, [depth, stencil]: [Option<Store>; 2]) -> Self {
        Self {
            depth: self.depth.zip(depth).map(|(test, store)| DepthTest {
                writes: test.writes && store != Store::ReadOnly,
                ..test
            }),
            stencil: self.stencil.zip(stencil).map(|(test, store)| StencilTest {
                changes: test.changes && store != Store::ReadOnly,
                ..test
            }),
            ..self
        }
    }

    /// These tests between two depths, which may rise or fall. Neither is negative, not even zero.
    pub fn between(self, [near, far]: [f32; 2]) -> Self {
        Self {
            depth_range: [near.min(far), near.max(far)],
            ..self
        }
    }

    /// Adds the depth bounds test.
    pub fn set_depth_bounds(&mut self, bounds: [f32; 2]) {
        self.depth_bounds = Some(bounds.map(|bound| match self.unorm16 {
            true => (bound * 65535.0).round_ties_even() as i32,
            false => bound.abs().to_bits().cast_signed(),
        }));
    }

    pub fn reads_depth(&self) -> bool {
        self.depth.is_some() || self.depth_bounds.is_some()
    }

    pub fn reads_stencil(&self) -> bool {
        self.stencil.is_some()
    }

    pub fn writes_depth(&self) -> bool {
        self.depth.is_some_and(|test| test.writes)
    }

    pub fn writes_stencil(&self) -> bool {
        let [front, back] = self.stencil_values;
        self.stencil.is_some_and(|test| test.changes) && front.write_mask | back.write_mask != 0
    }

    pub fn are_off(&self) -> bool {
        !self.reads_depth() && !self.reads_stencil()
    }

    /// Tests that write nothing, and fail only fragments on which these would have no effect.
    pub fn preview(&self) -> Self {
        let harmless = !self.writes_stencil();
        let depth = self.depth.filter(|test| harmless && test.monotonic);
        Self {
            depth: depth.map(|test| DepthTest {
                writes: false,
                ..test
            }),
            stencil: self.stencil.filter(|_| harmless),
            depth_bounds: self.depth_bounds.filter(|_| !self.writes_depth()),
            ..*self
        }
    }

    /// Calls `run` with these tests. Where they are a depth test alone, as in most draws, the compiler
    /// knows that in a copy of `run`, whose loops then have half the instructions.
    #[inline(always)]
    pub fn specialized<T>(self, mut run: impl FnMut(Self) -> T) -> T {
        let (Some(test), None, None) = (self.depth, self.stencil, self.depth_bounds) else {
            return run(self);
        };
        let alone = |writes| Self {
            depth: Some(DepthTest { writes, ..test }),
            stencil: None,
            depth_bounds: None,
            ..self
        };
        match test.writes {
            true => run(alone(true)),
            false => run(alone(false)),
        }
    }

    /// Tests and updates the covered samples of a block, and gives those that pass.
    #[inline(always)]
    pub fn apply<S: Simd, const SAMPLES: usize>(
        &self,
        simd: S,
        tile: &mut DepthTile,
        block: BlockDepths<S, SAMPLES>,
        coverage: Coverage,
    ) -> Coverage {
        let (mut survivors, face) = (0, usize::from(block.back_facing));
        for sample in 0..SAMPLES {
            let slot = usize::from(block.position) * SAMPLES + sample;
            let mut covered = mask32x16::from_bitmask(simd, coverage >> (16 * sample));
            if let Some([least, most]) = self.depth_bounds {
                let stored = load(simd, &tile.depth[slot]);
                covered &= stored.simd_ge(least) & stored.simd_le(most);
            }
            let mut passed = covered;
            if let Some(test) = &self.stencil {
                let values = self.stencil_values[face];
                let (stored, mask) = (load(simd, &tile.stencil[slot]), i32::from(values.read_mask));
                passed &= test.faces[face]
                    .0
                    .passes(block.reference(simd, values) & mask, stored & mask);
            }
            let stencil_passed = passed;
            if let Some(test) = &self.depth {
                let stored = load(simd, &tile.depth[slot]);
                let new = self.quantize(block.depths[sample]);
                passed &= test.comparison.passes(new, stored);
                if test.writes {
                    store(passed.select(new, stored), &mut tile.depth[slot]);
                }
            }
            if let Some(test) = self.stencil.as_ref().filter(|test| test.changes) {
                let (values, face) = (self.stencil_values[face], &test.faces[face].1);
                let stored = load(simd, &tile.stencil[slot]);
                let mut new = stored;
                // Most passes keep the value in two of the three cases.
                if face.fail != StencilOp::Keep {
                    let changed = operate(simd, face.fail, block.reference(simd, values), stored);
                    new = (covered & !stencil_passed).select(changed, new);
                }
                if face.depth_fail != StencilOp::Keep {
                    let changed =
                        operate(simd, face.depth_fail, block.reference(simd, values), stored);
                    new = (stencil_passed & !passed).select(changed, new);
                }
                new = passed.select(
                    operate(simd, face.pass, block.reference(simd, values), stored),
                    new,
                );
                store(
                    stored ^ ((new ^ stored) & i32::from(values.write_mask)),
                    &mut tile.stencil[slot],
                );
            }
            survivors |= passed.to_bitmask() << (16 * sample);
        }
        survivors
    }

    /// Depths as they are stored. The bits of floats that are not negative order as integers do.
    #[inline(always)]
    fn quantize<S: Simd>(&self, depths: f32x16<S>) -> i32x16<S> {
        const ROUNDER: f32 = (1 << 23) as f32;
        let [least, most] = self.depth_range.map(|depth| depth.to_bits() as i32);
        let clamped = depths.bitcast::<i32x16<S>>().max(least).min(most);
        match self.unorm16 {
            true => {
                (clamped.bitcast::<f32x16<S>>() * 65535.0 + ROUNDER).bitcast::<i32x16<S>>() & 0xffff
            }
            false => clamped,
        }
    }
}

#[inline(always)]
fn operate<S: Simd>(simd: S, op: StencilOp, reference: i32x16<S>, stored: i32x16<S>) -> i32x16<S> {
    match op {
        StencilOp::Keep => stored,
        StencilOp::Zero => i32x16::splat(simd, 0),
        StencilOp::Replace => reference,
        StencilOp::Invert => !stored,
        StencilOp::IncrementClamp => (stored + 1).min(255),
        StencilOp::DecrementClamp => (stored - 1).max(0),
        StencilOp::IncrementWrap => stored + 1,
        StencilOp::DecrementWrap => stored - 1,
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, words: &BlockWords) -> i32x16<S> {
    i32x16::load_array_ref(simd, bytemuck::cast_ref(&words.0))
}

#[inline(always)]
fn store<S: Simd>(values: i32x16<S>, words: &mut BlockWords) {
    values.store_array(bytemuck::cast_mut(&mut words.0));
}

/// What the tests need to know of a primitive in one block.
#[derive(Clone, Copy)]
pub struct BlockDepths<S: Simd, const SAMPLES: usize> {
    pub position: u8,
    pub back_facing: bool,
    pub depths: [f32x16<S>; SAMPLES],
    /// The stencil references, if the shader gives them.
    pub references: Option<i32x16<S>>,
}

impl<S: Simd, const SAMPLES: usize> BlockDepths<S, SAMPLES> {
    /// `gl_FragCoord.z` takes the same steps, so that it has the same bits.
    #[inline(always)]
    pub fn new(centres: &TileCentres<S>, primitive: &Primitive, position: u8) -> Self {
        let (corner, anchor, plane) = (
            BLOCK_SUBPIXELS[usize::from(position)],
            primitive.anchor(),
            primitive.depth,
        );
        let (x, y) = (
            centres.0[0] + corner[0] - anchor[0],
            centres.0[1] + corner[1] - anchor[1],
        );
        let mut depths = [x; SAMPLES];
        for (depths, sample) in depths.iter_mut().zip(sample_positions(SAMPLES)) {
            let [across, down] = sample.map(|at| (at - SUBPIXELS / 2) as f32);
            let (x, y) = if SAMPLES == 1 {
                (x, y)
            } else {
                (x + across, y + down)
            };
            *depths = x * plane.slopes[0] + y * plane.slopes[1] + plane.at_anchor;
        }
        Self {
            position,
            back_facing: primitive.is_back_facing(),
            depths,
            references: None,
        }
    }

    #[inline(always)]
    fn reference(&self, simd: S, values: StencilValues) -> i32x16<S> {
        self.references
            .unwrap_or(i32x16::splat(simd, values.reference.into()))
    }
}

/// The centres of the pixels of a tile's first block, in sub-pixels.
pub struct TileCentres<S: Simd>([f32x16<S>; 2]);

impl<S: Simd> TileCentres<S> {
    #[inline(always)]
    pub fn new(simd: S, origin: [i32; 2]) -> Self {
        let centre = |pixel: usize| (pixel as i32 * SUBPIXELS + SUBPIXELS / 2) as f32;
        Self([
            f32x16::from_fn(simd, |lane| centre(lane % BLOCK_WIDTH))
                + (origin[0] * SUBPIXELS) as f32,
            f32x16::from_fn(simd, |lane| centre(lane / BLOCK_WIDTH))
                + (origin[1] * SUBPIXELS) as f32,
        ])
    }
}

/// The corner of each block, in sub-pixels from that of its tile.
static BLOCK_SUBPIXELS: [[f32; 2]; BLOCKS] = {
    let (mut corners, mut position) = ([[0.0; 2]; BLOCKS], 0);
    while position < BLOCKS {
        let place = PLACES[position];
        corners[position] = [
            (place.x as i32 * SUBPIXELS) as f32,
            (place.y as i32 * SUBPIXELS) as f32,
        ];
        position += 1;
    }
    corners
};
