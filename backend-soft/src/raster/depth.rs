//! The depth and stencil tests, on one block at a time.

use fearless_simd::{f32x16, i32x16, mask32x16, prelude::*};
use isogfx_api::{Compare, DepthStencilState, Format, StencilFace, StencilOp};

use super::coverage::{BLOCK_WIDTH, BLOCKS, Coverage, block_corner};
use super::primitive::{Primitive, SUBPIXELS, sample_positions};

/// One sample of each pixel of a block.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct BlockWords(pub [u32; 16]);

/// A tile's depth and stencil values: for each block in turn, each of its samples.
pub struct DepthTile {
    pub depth: Vec<BlockWords>,
    pub stencil: Vec<BlockWords>,
}

impl Default for DepthTile {
    fn default() -> Self {
        let plane = || vec![BlockWords::default(); BLOCKS * 4];
        Self {
            depth: plane(),
            stencil: plane(),
        }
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
    unorm16: bool,
}

#[derive(Clone, Copy, Debug)]
struct StencilTest {
    /// For front faces, then for back faces.
    faces: [(Comparison, StencilFace); 2],
    read_mask: i32,
    write_mask: i32,
}

/// The tests of a draw. Those that could change nothing are left out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tests {
    depth: Option<DepthTest>,
    stencil: Option<StencilTest>,
    /// The viewport's depths, to which every fragment is clamped.
    depth_range: [f32; 2],
    stencil_reference: u8,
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
                unorm16: state.format == Format::Depth16Unorm,
            }),
            stencil: (faces != [StencilFace::IGNORE; 2]).then(|| StencilTest {
                faces: faces.map(|face| (Comparison::new(face.compare), face)),
                read_mask: stencil.read_mask.into(),
                write_mask: if changes_stencil {
                    stencil.write_mask.into()
                } else {
                    0
                },
            }),
            ..Self::default()
        }
    }

    /// The same with the state that commands set. Neither depth is negative, not even zero.
    pub fn for_draw(self, depth_range: [f32; 2], stencil_reference: u8) -> Self {
        Self {
            depth_range,
            stencil_reference,
            ..self
        }
    }

    pub fn reads_depth(&self) -> bool {
        self.depth.is_some()
    }

    pub fn reads_stencil(&self) -> bool {
        self.stencil.is_some()
    }

    pub fn writes_depth(&self) -> bool {
        self.depth.is_some_and(|test| test.writes)
    }

    pub fn writes_stencil(&self) -> bool {
        self.stencil.is_some_and(|test| test.write_mask != 0)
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
            ..*self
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
        let mut survivors = 0;
        for sample in 0..SAMPLES {
            let slot = usize::from(block.position) * SAMPLES + sample;
            let covered = mask32x16::from_bitmask(simd, coverage >> (16 * sample));
            let mut passed = covered;
            if let Some(test) = &self.stencil {
                let (stored, mask) = (load(simd, &tile.stencil[slot]), test.read_mask);
                let reference = i32x16::splat(simd, i32::from(self.stencil_reference) & mask);
                passed &= test.faces[usize::from(block.back_facing)]
                    .0
                    .passes(reference, stored & mask);
            }
            let stencil_passed = passed;
            if let Some(test) = &self.depth {
                let stored = load(simd, &tile.depth[slot]);
                let new = self.quantize(block.depths[sample], test.unorm16);
                passed &= test.comparison.passes(new, stored);
                if test.writes {
                    store(passed.select(new, stored), &mut tile.depth[slot]);
                }
            }
            if let Some(test) = self.stencil.as_ref().filter(|test| test.write_mask != 0) {
                let face = &test.faces[usize::from(block.back_facing)].1;
                let stored = load(simd, &tile.stencil[slot]);
                let mut new = covered.select(self.operate(simd, face.fail, stored), stored);
                new = stencil_passed.select(self.operate(simd, face.depth_fail, stored), new);
                new = passed.select(self.operate(simd, face.pass, stored), new);
                store(
                    stored ^ ((new ^ stored) & test.write_mask),
                    &mut tile.stencil[slot],
                );
            }
            survivors |= passed.to_bitmask() << (16 * sample);
        }
        survivors
    }

    /// Depths as they are stored. The bits of floats that are not negative order as integers do.
    #[inline(always)]
    fn quantize<S: Simd>(&self, depths: f32x16<S>, unorm16: bool) -> i32x16<S> {
        const ROUNDER: f32 = (1 << 23) as f32;
        let [least, most] = self.depth_range.map(|depth| depth.to_bits() as i32);
        let clamped = depths.bitcast::<i32x16<S>>().max(least).min(most);
        match unorm16 {
            true => {
                (clamped.bitcast::<f32x16<S>>() * 65535.0 + ROUNDER).bitcast::<i32x16<S>>() & 0xffff
            }
            false => clamped,
        }
    }

    #[inline(always)]
    fn operate<S: Simd>(&self, simd: S, op: StencilOp, stored: i32x16<S>) -> i32x16<S> {
        match op {
            StencilOp::Keep => stored,
            StencilOp::Zero => i32x16::splat(simd, 0),
            StencilOp::Replace => i32x16::splat(simd, self.stencil_reference.into()),
            StencilOp::Invert => !stored,
            StencilOp::IncrementClamp => (stored + 1).min(255),
            StencilOp::DecrementClamp => (stored - 1).max(0),
            StencilOp::IncrementWrap => stored + 1,
            StencilOp::DecrementWrap => stored - 1,
        }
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
}

/// A primitive's depth plane, made ready for the blocks of one tile.
///
/// `gl_FragCoord.z` takes the same steps, so that it has the same bits.
pub struct TilePlane<S: Simd, const SAMPLES: usize> {
    /// Sub-pixels from the top corner to the pixel centres of the tile's first block.
    distances: [f32x16<S>; 2],
    slopes: [f32; 2],
    /// For each sample, the depth where the pixel's centre is at the top corner.
    at_top: [f32; SAMPLES],
    back_facing: bool,
}

impl<S: Simd, const SAMPLES: usize> TilePlane<S, SAMPLES> {
    #[inline(always)]
    pub fn new(simd: S, primitive: &Primitive, origin: [i32; 2]) -> Self {
        let (slopes, top) = (primitive.depth.slopes, primitive.outline.top);
        let centre = |axis: usize| (origin[axis] * SUBPIXELS + SUBPIXELS / 2 - top[axis]) as f32;
        let subpixels = |pixels: usize| (pixels as i32 * SUBPIXELS) as f32;
        Self {
            distances: [
                f32x16::from_fn(simd, |lane| subpixels(lane % BLOCK_WIDTH)) + centre(0),
                f32x16::from_fn(simd, |lane| subpixels(lane / BLOCK_WIDTH)) + centre(1),
            ],
            slopes,
            at_top: std::array::from_fn(|sample| {
                let [x, y] =
                    sample_positions(SAMPLES)[sample].map(|at| (at - SUBPIXELS / 2) as f32);
                match SAMPLES {
                    1 => primitive.depth.at_top,
                    _ => primitive.depth.at_top + (x * slopes[0] + y * slopes[1]),
                }
            }),
            back_facing: primitive.is_back_facing(),
        }
    }

    #[inline(always)]
    pub fn block(&self, position: u8) -> BlockDepths<S, SAMPLES> {
        let [x, y] = BLOCK_SUBPIXELS[usize::from(position)];
        let rise =
            (self.distances[0] + x) * self.slopes[0] + (self.distances[1] + y) * self.slopes[1];
        let mut depths = [rise; SAMPLES];
        for (depths, at_top) in depths.iter_mut().zip(self.at_top) {
            *depths += at_top;
        }
        BlockDepths {
            position,
            back_facing: self.back_facing,
            depths,
        }
    }
}

/// The corner of each block, in sub-pixels from that of its tile.
static BLOCK_SUBPIXELS: [[f32; 2]; BLOCKS] = {
    let mut corners = [[0.0; 2]; BLOCKS];
    let mut position = 0;
    while position < BLOCKS {
        let [x, y] = block_corner(position as u8);
        corners[position] = [(x as i32 * SUBPIXELS) as f32, (y as i32 * SUBPIXELS) as f32];
        position += 1;
    }
    corners
};
