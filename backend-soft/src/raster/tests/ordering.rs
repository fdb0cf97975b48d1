//! Hiding, packing, late tests and scenes must look as if each sample were drawn in turn.

use isogfx_api::*;

use super::*;
use crate::raster::primitive::{SUBPIXELS, sample_positions};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shader {
    Plain,
    PerSample,
    Discards,
    DiscardsAfterTests,
    MasksSamples,
    WritesDepth,
    Counts,
}

impl Shader {
    fn text(self) -> String {
        let discard = "if (int(gl_FragCoord.x + gl_FragCoord.y) % 3 == 0) discard;";
        let (head, body) = match self {
            Self::Plain => ("", ""),
            Self::PerSample => ("", "if (gl_SampleID == 1) color.r = 0.0;"),
            Self::Discards => ("", discard),
            Self::DiscardsAfterTests => ("layout(early_fragment_tests) in;", discard),
            Self::MasksSamples => ("", "gl_SampleMask[0] = int(gl_FragCoord.x);"),
            Self::WritesDepth => ("", "gl_FragDepth = float(int(gl_FragCoord.x) & 7) / 8.0;"),
            Self::Counts => (
                "layout(binding = 0) buffer Count { uint count; };",
                "atomicAdd(count, 1u);",
            ),
        };
        format!("{head} void main() {{ color = value; {body} }}")
    }
}

#[derive(Clone, Copy, Debug)]
struct Triangle {
    corners: [[i32; 2]; 3],
    depth: f32,
    /// Multiples of four, so that they resolve with no rounding.
    color: [u8; 4],
}

#[derive(Debug)]
struct Draw {
    shader: Shader,
    color: ColorTargetState,
    tests: DepthStencilState,
    reference: u8,
    scissor: Rect,
    triangles: Vec<Triangle>,
}

fn random_draw(random: &mut Random) -> Draw {
    use {self::Shader::*, Compare::*, StencilOp::*};
    let compares = [
        Less,
        Less,
        LessEqual,
        Always,
        Always,
        Greater,
        GreaterEqual,
        Equal,
        NotEqual,
        Never,
    ];
    let ops = [
        Keep,
        Keep,
        Zero,
        Replace,
        Invert,
        IncrementClamp,
        DecrementClamp,
        IncrementWrap,
        DecrementWrap,
    ];
    let [front, back] = [(); 2].map(|()| StencilFace {
        compare: random.pick(&compares),
        fail: random.pick(&ops),
        depth_fail: random.pick(&ops),
        pass: random.pick(&ops),
    });
    let (read_mask, write_mask) = (random.pick(&[0xff, 3]), random.pick(&[0xff, 0xff, 6, 0]));
    let stencil = StencilState {
        front,
        back,
        read_mask,
        write_mask,
    };
    let (reach, count) = random.pick(&[(1, 3000), (4, 600), (20, 100), (150, 5)]);
    let triangle = |_| {
        let centre = SIZE.map(|size| size as i32 * 4 + random.within(size as i32 * 4));
        Triangle {
            corners: [(); 3]
                .map(|()| centre.map(|at| (at + random.within(reach * 8)) * SUBPIXELS / 8)),
            depth: (4 + random.within(4)) as f32 / 8.0,
            color: [(); 4].map(|()| random.pick(&[0, 4, 8, 20])),
        }
    };
    let triangles = (0..count).map(triangle).collect();
    let whole = Rect {
        x: 0,
        y: 0,
        width: SIZE[0] as u32,
        height: SIZE[1] as u32,
    };
    Draw {
        shader: random.pick(&[
            Plain,
            Plain,
            Plain,
            PerSample,
            Discards,
            DiscardsAfterTests,
            MasksSamples,
            WritesDepth,
            Counts,
        ]),
        color: ColorTargetState {
            format: Format::Rgba16Float,
            blend: random.pick(&[None, None, Some(Blend::ADD)]),
            write_mask: ColorMask::from_bits_retain(random.pick(&[15, 15, 15, 5, 0])),
        },
        tests: DepthStencilState {
            depth_write: random.pick(&[true, true, false]),
            stencil: random.pick(&[stencil, StencilState::default()]),
            ..DepthStencilState::new(Format::Depth32FloatStencil8, random.pick(&compares))
        },
        reference: random.pick(&[0, 1, 2, 255]),
        scissor: random.pick(&[
            whole,
            whole,
            Rect {
                x: 13,
                y: 5,
                width: 101,
                height: 62,
            },
        ]),
        triangles,
    }
}

/// All that the draws leave behind.
#[derive(Debug, PartialEq)]
struct Outcome {
    pixels: Vec<[f32; 4]>,
    invocations: u32,
    /// Whether the last draw of each pass had a sample that passed.
    visible: Vec<bool>,
}

#[derive(Clone, Copy)]
struct Sample {
    color: [f32; 4],
    depth: f32,
    stencil: u8,
}

fn holds(compare: Compare, new: f32, stored: f32) -> bool {
    use Compare::*;
    match compare {
        Never => false,
        Less => new < stored,
        Equal => new == stored,
        LessEqual => new <= stored,
        Greater => new > stored,
        NotEqual => new != stored,
        GreaterEqual => new >= stored,
        Always => true,
    }
}

impl Draw {
    fn test(&self, sample: &mut Sample, depth: f32, back_facing: bool) -> bool {
        let StencilState {
            front,
            back,
            read_mask,
            write_mask,
        } = self.tests.stencil;
        let (face, stored) = (if back_facing { back } else { front }, sample.stencil);
        let stencil_passed = holds(
            face.compare,
            (self.reference & read_mask).into(),
            (stored & read_mask).into(),
        );
        let passed = stencil_passed && holds(self.tests.depth_compare, depth, sample.depth);
        let new = match [face.fail, face.depth_fail, face.pass]
            [usize::from(stencil_passed) + usize::from(passed)]
        {
            StencilOp::Keep => stored,
            StencilOp::Zero => 0,
            StencilOp::Replace => self.reference,
            StencilOp::Invert => !stored,
            StencilOp::IncrementClamp => stored.saturating_add(1),
            StencilOp::DecrementClamp => stored.saturating_sub(1),
            StencilOp::IncrementWrap => stored.wrapping_add(1),
            StencilOp::DecrementWrap => stored.wrapping_sub(1),
        };
        sample.stencil = (new & write_mask) | (stored & !write_mask);
        if passed && self.tests.depth_write {
            sample.depth = depth;
        }
        passed
    }

    /// Draws one covered sample, and tells whether it passed the tests.
    fn draw_sample(
        &self,
        triangle: &Triangle,
        [x, y, number]: [usize; 3],
        sample: &mut Sample,
    ) -> bool {
        let killed = match self.shader {
            Shader::Discards | Shader::DiscardsAfterTests => (x + y + 1) % 3 == 0,
            Shader::MasksSamples => x >> number & 1 == 0,
            _ => false,
        };
        let depth = if self.shader == Shader::WritesDepth {
            (x % 8) as f32 / 8.0
        } else {
            triangle.depth
        };
        let [a, b, c] = triangle.corners;
        let tested = !killed || self.shader == Shader::DiscardsAfterTests;
        let passed = tested && self.test(sample, depth, cross(a, b, c) > 0);
        for channel in (0..4)
            .filter(|channel| passed && !killed && self.color.write_mask.bits() >> channel & 1 == 1)
        {
            let blank = self.shader == Shader::PerSample && (number, channel) == (1, 0);
            let new = if blank {
                0.0
            } else {
                triangle.color[channel].into()
            };
            sample.color[channel] = new + self.color.blend.map_or(0.0, |_| sample.color[channel]);
        }
        passed
    }
}

fn model(passes: &[Vec<Draw>], samples: usize) -> Outcome {
    let mut stored = vec![
        Sample {
            color: [0.0; 4],
            depth: 0.75,
            stencil: 1
        };
        SIZE[0] * SIZE[1] * samples
    ];
    let (mut invocations, mut visible) = (0, vec![false; passes.len()]);
    for (pass, draw) in passes
        .iter()
        .enumerate()
        .flat_map(|(pass, draws)| draws.iter().map(move |it| (pass, it)))
    {
        visible[pass] = false;
        for triangle in &draw.triangles {
            let range = |axis: usize, first: u32, count: u32| {
                let pixels = triangle
                    .corners
                    .map(|corner| (corner[axis] / SUBPIXELS).max(0) as usize);
                let (least, most) = (
                    pixels.into_iter().min().unwrap(),
                    pixels.into_iter().max().unwrap(),
                );
                least.max(first as usize)..(most + 1).min((first + count) as usize)
            };
            let Rect {
                x,
                y,
                width,
                height,
            } = draw.scissor;
            for (x, y) in range(1, y, height).flat_map(|y| range(0, x, width).map(move |x| (x, y)))
            {
                let mut covered = false;
                for (number, [across, down]) in sample_positions(samples).iter().enumerate() {
                    if contains(
                        triangle.corners,
                        [x as i32 * SUBPIXELS + across, y as i32 * SUBPIXELS + down],
                    ) {
                        let sample = &mut stored[(y * SIZE[0] + x) * samples + number];
                        visible[pass] |= draw.draw_sample(triangle, [x, y, number], sample);
                        covered = true;
                    }
                }
                invocations += u32::from(covered && draw.shader == Shader::Counts);
            }
        }
    }
    let mean = |pixel: &[Sample]| {
        [0, 1, 2, 3].map(|at| pixel.iter().map(|it| it.color[at]).sum::<f32>() / samples as f32)
    };
    Outcome {
        pixels: stored.chunks(samples).map(mean).collect(),
        invocations,
        visible,
    }
}

fn render(device: &Device, passes: &[Vec<Draw>], samples: u32) -> Result<Outcome> {
    let [color, resolved] =
        [samples, 1].map(|samples| target(device, Format::Rgba16Float, samples));
    let depth = target(device, Format::Depth32FloatStencil8, samples);
    let count = device.create_buffer("count", 4, BufferUsage::STORAGE | BufferUsage::COPY_SRC)?;
    let queries = device.create_query_set("visible", QueryKind::Occlusion, passes.len() as u32)?;
    let mut encoder = device.encoder();
    for (number, draws) in (0..).zip(passes) {
        let clears = number == 0;
        let color = ColorTarget {
            resolve: (samples > 1).then_some(&resolved),
            ..ColorTarget::load(&color)
        };
        let depth = DepthStencilTarget {
            view: &depth,
            clear_depth: clears.then_some(0.75),
            clear_stencil: clears.then_some(1),
        };
        let desc = RenderPassDesc {
            occlusion_queries: Some(&queries),
            ..RenderPassDesc::new([color])
        };
        let mut pass = encoder.render_pass("pass", desc.with_depth_stencil(depth))?;
        for (position, draw) in draws.iter().enumerate() {
            let desc = pipeline(device, "flat", &draw.shader.text()).with_target(draw.color);
            let pipeline = device.create_render_pipeline(
                "draw",
                &desc.with_depth_stencil(draw.tests).with_samples(samples),
            )?;
            pass.set_pipeline(&pipeline)?;
            if draw.shader == Shader::Counts {
                let layout = pipeline.bind_group_layout(0)?;
                pass.set_bind_group(
                    0,
                    &device.create_bind_group(
                        "count",
                        &layout,
                        &[(0, Resource::buffer(&count))],
                    )?,
                    &[],
                )?;
            }
            let vertices = draw.triangles.iter().flat_map(|triangle| {
                let pixels = triangle
                    .corners
                    .map(|corner| corner.map(|at| at as f32 / SUBPIXELS as f32));
                pixels.map(|[x, y]| {
                    [
                        at_pixel(x, y, triangle.depth),
                        triangle.color.map(f32::from),
                    ]
                })
            });
            pass.set_vertex_buffer(0, &vertex_buffer(device, &vertices.collect::<Vec<_>>()))?;
            pass.set_scissor(draw.scissor)?;
            pass.set_stencil_reference(draw.reference);
            if position + 1 == draws.len() {
                pass.begin_occlusion_query(number)?;
            }
            pass.draw(0..3 * draw.triangles.len() as u32, 0..1)?;
        }
        pass.end_occlusion_query()?;
    }
    encoder.submit()?;
    let texels = if samples > 1 { resolved } else { color }.read::<[u16; 4]>()?;
    Ok(Outcome {
        pixels: texels
            .iter()
            .map(|texel| texel.map(|bits| half::f16::from_bits(bits).to_f32()))
            .collect(),
        invocations: count.read(..)?[0],
        visible: queries.read()?.iter().map(|&count| count != 0).collect(),
    })
}

#[test]
fn random_passes_match_the_model_at_every_level() {
    let levels = Level::available();
    for seed in 0..4 * levels.len() {
        let (mut random, samples) = (Random(seed as u64), 1 + seed / levels.len() % 2 * 3);
        let passes = [(); 2].map(|()| Vec::from([(); 5].map(|()| random_draw(&mut random))));
        let found = render(
            &device(levels[seed % levels.len()], 1 + seed % 3),
            &passes,
            samples as u32,
        )
        .unwrap();
        let expected = model(&passes, samples);
        let wrong = found
            .pixels
            .iter()
            .zip(&expected.pixels)
            .position(|(found, expected)| found != expected);
        assert_eq!(
            wrong.map(|at| (
                at % SIZE[0],
                at / SIZE[0],
                found.pixels[at],
                expected.pixels[at]
            )),
            None,
            "seed {seed}"
        );
        assert_eq!(
            (found.invocations, found.visible),
            (expected.invocations, expected.visible),
            "seed {seed}"
        );
    }
}

#[test]
fn ordered_atomics_give_one_result_at_every_level_and_thread_count() {
    let tickets = |device: &Device| -> Result<Vec<[u32; 4]>> {
        let shader = "layout(binding = 0) buffer Next { uint next; };
            void main() { color = vec4(atomicAdd(next, 1u) + 1u); }";
        let desc = pipeline(device, "flat", shader).with_target(Format::Rgba32Float);
        let pipeline = device.create_render_pipeline("tickets", &desc)?;
        let next = device.create_buffer("next", 4, BufferUsage::STORAGE)?;
        let group = device.create_bind_group(
            "next",
            &pipeline.bind_group_layout(0)?,
            &[(0, Resource::buffer(&next))],
        )?;
        let color = target(device, Format::Rgba32Float, 1);
        let mut encoder = device.encoder();
        let mut pass = encoder.render_pass("tickets", ColorTarget::load(&color))?;
        pass.set_pipeline(&pipeline)?;
        pass.set_bind_group(0, &group, &[])?;
        let corners =
            [[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]].map(|[x, y]| [[x, y, 0.0, 1.0], [0.0; 4]]);
        pass.set_vertex_buffer(0, &vertex_buffer(device, &corners))?;
        pass.draw(0..3, 0..2)?;
        pass.end();
        encoder.submit()?;
        color.read()
    };
    let first = tickets(&device(Level::best(), 1)).unwrap();
    let distinct: std::collections::BTreeSet<_> = first.iter().collect();
    assert_eq!(distinct.len(), SIZE[0] * SIZE[1]);
    for (threads, level) in (2..).zip(Level::available()) {
        assert!(
            tickets(&device(level, threads)).unwrap() == first,
            "{} on {threads} threads",
            level.name
        );
    }
}
