//! Runs fragment programs over the quads of a tile.

use fearless_simd::{dispatch, f32x16, i32x16, prelude::*};
use isogfx_api::Result;

use super::coverage::{BLOCK_WIDTH, Coverage};
use super::depth::{DepthTile, TilePlane};
use super::draw::Draw;
use super::primitive::Primitive;
use super::program::{LateResults, QuadProgram, Timing};
use super::quads::{CHUNK_QUADS, FIRST_QUAD, Packer, Quad};
use super::setup::Packet;
use super::tile::{Run, Scene, Tile};
use crate::lane::{
    BATCH_CHUNKS, CHUNK_LANES, Host, Machine, Memories, Memory, Session, TimedOut, Words,
};

/// What one thread needs to shade fragments.
#[derive(Default)]
pub struct Shader {
    packer: Packer,
    /// For the shader's program, and for the one that writes the targets after late tests.
    machines: [Machine; 2],
    results: Vec<u32>,
}

impl Shader {
    /// Shades runs of one draw.
    pub fn shade(
        &mut self,
        scene: &Scene<'_>,
        tile: &mut Tile,
        runs: &[Run],
        host: &mut Host<'_>,
    ) -> Result<()> {
        let draw = &scene.draws[runs[0].draw];
        let (Some(stage), Some(module)) = (&draw.variant.fragment, &draw.pipeline.desc.fragment)
        else {
            return Ok(());
        };
        let blocks: usize = runs.iter().map(|run| run.blocks.len()).sum();
        let chunks = if stage.per_sample {
            BATCH_CHUNKS
        } else {
            blocks.min(BATCH_CHUNKS)
        };
        let [first_machine, second_machine] = &mut self.machines;
        let mut memories = bind(&stage.shader, scene, draw);
        stage.resources.bind(&draw.bound, &mut memories);
        let mut shader = first_machine.start(&stage.shader.program, &memories, chunks);
        let writer_memories;
        let mut late = match &stage.timing {
            Timing::Early => None,
            Timing::Late(late) => {
                writer_memories = bind(&late.writer, scene, draw);
                self.results
                    .resize(BATCH_CHUNKS * CHUNK_LANES * late.words, 0);
                Some((
                    late,
                    second_machine.start(&late.writer.program, &writer_memories, chunks),
                ))
            }
        };
        let (origin, timed_out) = (tile.origin(), |stop| scene.engine.timeout(module, stop));
        for run in runs {
            let packet = scene.packets[run.packet];
            let quads =
                self.packer
                    .pack(&tile.blocks[run.blocks.clone()], origin, stage.per_sample);
            for quads in quads.chunks_mut(BATCH_CHUNKS * CHUNK_QUADS) {
                let Some((late, writer)) = &mut late else {
                    run_batch(&mut shader, &stage.shader, packet, quads, None, host)
                        .map_err(timed_out)?;
                    continue;
                };
                let results = Some((late.stored, (&mut self.results[..]).into()));
                run_batch(&mut shader, &stage.shader, packet, quads, results, host)
                    .map_err(timed_out)?;
                let batch = LateBatch {
                    draw,
                    late,
                    packet,
                    origin,
                    results: &self.results,
                };
                let passed = dispatch!(scene.engine.level.simd, simd => match scene.targets.samples {
                    1 => batch.test::<_, 1>(simd, &mut tile.depth, quads),
                    _ => batch.test::<_, 4>(simd, &mut tile.depth, quads),
                });
                if passed {
                    draw.report_visible();
                    let results = Some((late.loaded, self.results[..].into()));
                    run_batch(writer, &late.writer, packet, quads, results, host)
                        .map_err(timed_out)?;
                }
            }
        }
        Ok(())
    }
}

/// The memories that every program on quads has for a whole draw.
fn bind<'a>(program: &QuadProgram, scene: &Scene<'a>, draw: &'a Draw<'_>) -> Memories<'a> {
    let mut memories = Memories::default();
    memories.bind(program.memories.parameters, &draw.parameters[..]);
    for &(location, memory) in &program.targets {
        memories.bind(memory, scene.targets.color(location));
    }
    memories
}

fn run_batch(
    session: &mut Session<'_>,
    program: &QuadProgram,
    packet: &Packet,
    quads: &[Quad],
    results: Option<(Memory, Words<'_>)>,
    host: &mut Host<'_>,
) -> Result<(), TimedOut> {
    let records = (program.memories.records, packet.records[..].into());
    let memories = [
        (
            program.memories.quads,
            bytemuck::cast_slice::<_, u32>(quads).into(),
        ),
        (
            program.memories.primitives,
            bytemuck::cast_slice::<_, u32>(&packet.primitives).into(),
        ),
        records,
        results.unwrap_or(records),
    ];
    session.run(quads.len() / CHUNK_QUADS, &memories, host)
}

/// A batch that has been shaded but not yet tested.
struct LateBatch<'a> {
    draw: &'a Draw<'a>,
    late: &'a LateResults,
    packet: &'a Packet,
    origin: [i32; 2],
    results: &'a [u32],
}

impl LateBatch<'_> {
    /// Leaves in each quad the samples that the shader kept and that pass the tests. Tells whether
    /// there are any.
    #[inline(always)]
    fn test<S: Simd, const SAMPLES: usize>(
        &self,
        simd: S,
        tile: &mut DepthTile,
        quads: &mut [Quad],
    ) -> bool {
        let mut passed = 0;
        let results = self.results.chunks_exact(self.late.words * CHUNK_LANES);
        for (quads, results) in quads.chunks_exact_mut(CHUNK_QUADS).zip(results) {
            let (kept_bits, depths) = results.split_at(CHUNK_LANES);
            let kept_bits = i32x16::from_slice(simd, bytemuck::cast_slice(kept_bits));
            let mut kept: Coverage = 0;
            for sample in 0..SAMPLES {
                kept |= (kept_bits & 1 << sample).simd_ne(0).to_bitmask() << (16 * sample);
            }
            // Quads that come from one block are tested together. `lane` is the first of the next.
            let mut lane = 0;
            let follows = |one: &Quad, next: &Quad| {
                (one.primitive, one.block().0) == (next.primitive, next.block().0)
                    && one.block().1 < next.block().1
            };
            for quads in quads.chunk_by_mut(follows) {
                let primitive =
                    &self.packet.primitives[(quads[0].primitive / Primitive::WORDS) as usize];
                let mut block = TilePlane::<S, SAMPLES>::new(simd, primitive, self.origin)
                    .block(quads[0].block().0);
                let (mut coverage, mut written) = (0, [0u32; CHUNK_LANES]);
                for quad in &*quads {
                    let column = quad.block().1;
                    coverage |= (kept >> lane & FIRST_QUAD) << column;
                    if self.late.has_depth {
                        for row in [0, BLOCK_WIDTH] {
                            written[row + column..][..2]
                                .copy_from_slice(&depths[row + lane..][..2]);
                        }
                    }
                    lane += 2;
                }
                if self.late.has_depth {
                    block.depths = [f32x16::load_array(simd, bytemuck::cast(written)); SAMPLES];
                }
                let survivors = self.draw.tests.apply(simd, tile, block, coverage);
                passed |= survivors;
                for quad in quads {
                    quad.coverage &= survivors >> quad.block().1;
                }
            }
        }
        passed != 0
    }
}
