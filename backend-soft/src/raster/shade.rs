//! Runs fragment programs over the blocks of a tile.

use fearless_simd::{dispatch, f32x16, i32x16, prelude::*};
use isogfx_api::Result;

use super::coverage::{BLOCK_WIDTH, BLOCKS, Block, Coverage};
use super::depth::{BlockDepths, DepthTile, TileCentres};
use super::draw::Draw;
use super::program::{Feed, FragmentProgram, FragmentStage, LateResults, Timing, parameters};
use super::quads::{FIRST_QUAD, Packer, is_whole};
use super::setup::Packet;
use super::tile::{Run, Scene, Tile};
use crate::lane::{
    BATCH_CHUNKS, CHUNK_LANES, Host, Machine, Memories, Memory, Session, TimedOut, Words,
};

/// A primitive with this many blocks in a tile is large: its whole blocks get batches of their own.
const LARGE_BLOCKS: usize = 12;

/// Room after the last block, so that programs can load it as part of a whole vector.
const SPARE_BLOCKS: usize = 8;

/// What one thread needs to shade fragments.
#[derive(Default)]
pub struct Shader {
    packer: Packer,
    /// For quads, and for whole blocks.
    workspaces: [Workspace; 2],
    /// The whole blocks of a large primitive, and then spare room.
    whole: Vec<Block>,
}

#[derive(Default)]
struct Workspace {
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
        let count: usize = runs.iter().map(|run| run.blocks.len()).sum();
        let chunks = if stage.per_sample {
            BATCH_CHUNKS
        } else {
            count.min(BATCH_CHUNKS)
        };
        let origin = tile.origin();
        let parameters = parameters(
            scene.targets.size,
            origin,
            draw.tests.depth_range,
            draw.blend_constant,
        );
        let job = Job {
            scene,
            draw,
            origin,
            chunks,
        };
        let [for_quads, for_blocks] = &mut self.workspaces;
        let memories = job.bind(stage, &parameters);
        let mut quads = job.start(stage, &memories, for_quads);
        let block_stage = (count >= LARGE_BLOCKS)
            .then(|| draw.block_stage(count, scene.engine))
            .flatten();
        let memories = block_stage.map(|stage| (stage, job.bind(stage, &parameters)));
        let mut blocks = memories
            .as_ref()
            .map(|(stage, memories)| job.start(stage, memories, for_blocks));

        let shaded = runs.iter().try_for_each(|run| {
            let (packet, list) = (
                scene.packets[run.packet],
                &mut tile.blocks[run.blocks.clone()],
            );
            let mut shade_as_quads =
                |list: &[Block], depth: &mut DepthTile, host: &mut Host<'_>| {
                    let list = self.packer.pack(list, stage.is_opaque, stage.per_sample);
                    quads.run(packet, list, list.len(), depth, host)
                };
            let Some(blocks) = &mut blocks else {
                return shade_as_quads(list, &mut tile.depth, host);
            };
            // Blocks that are left for the quads' program gather at the start of the list.
            let (mut left, mut next) = (0, 0);
            while let Some(&Block { primitive, .. }) = list.get(next) {
                if list
                    .get(next + LARGE_BLOCKS - 1)
                    .is_none_or(|later| later.primitive != primitive)
                {
                    list[left] = list[next];
                    (left, next) = (left + 1, next + 1);
                    continue;
                }
                let end = next + list[next..].partition_point(|block| block.primitive == primitive);
                let (earlier, mut whole) = (left, 0);
                self.whole.resize(BLOCKS + SPARE_BLOCKS, Block::default());
                for index in next..end {
                    let block = list[index];
                    (self.whole[whole], list[left]) = (block, block);
                    let is_whole = usize::from(is_whole(&block));
                    (whole, left) = (whole + is_whole, left + 1 - is_whole);
                }
                next = end;
                if earlier > 0 && whole > 0 && !stage.is_opaque {
                    shade_as_quads(&list[..std::mem::take(&mut left)], &mut tile.depth, host)?;
                }
                blocks.run(packet, &mut self.whole, whole, &mut tile.depth, host)?;
            }
            shade_as_quads(&list[..left], &mut tile.depth, host)
        });
        shaded.map_err(|stop| scene.engine.timeout(module, stop))
    }
}

/// One draw in one tile.
struct Job<'a> {
    scene: &'a Scene<'a>,
    draw: &'a Draw<'a>,
    origin: [i32; 2],
    /// The most chunks in a batch.
    chunks: usize,
}

impl<'a> Job<'a> {
    /// The memories of the stage's shader, and of the program that comes after late tests.
    #[inline(always)]
    fn bind(&self, stage: &FragmentStage, parameters: &'a [u32]) -> [Memories<'a>; 2] {
        let bind = |program: &FragmentProgram, memories: &mut Memories<'a>| {
            memories.bind(program.memories.parameters, parameters);
            for &(location, memory) in &program.targets {
                memories.bind(memory, self.scene.targets.color(location));
            }
        };
        let mut memories: [Memories<'a>; 2] = Default::default();
        bind(&stage.shader, &mut memories[0]);
        stage
            .resources
            .bind(&self.draw.bindings.bound, &mut memories[0]);
        if let Timing::Late(late) = &stage.timing {
            bind(&late.writer, &mut memories[1]);
        }
        memories
    }

    #[inline(always)]
    fn start(
        &'a self,
        stage: &'a FragmentStage,
        memories: &'a [Memories<'_>; 2],
        workspace: &'a mut Workspace,
    ) -> Running<'a> {
        let Workspace {
            machines: [first, second],
            results,
        } = workspace;
        let late = match &stage.timing {
            Timing::Early => None,
            Timing::Late(late) => {
                results.resize(BATCH_CHUNKS * CHUNK_LANES * late.words, 0);
                Some((
                    &**late,
                    second.start(&late.writer.program, &memories[1], self.chunks),
                ))
            }
        };
        let shader = first.start(&stage.shader.program, &memories[0], self.chunks);
        Running {
            job: self,
            stage,
            shader,
            late,
            results,
        }
    }
}

/// The programs of a stage, ready for batches.
struct Running<'a> {
    job: &'a Job<'a>,
    stage: &'a FragmentStage,
    shader: Session<'a>,
    late: Option<(&'a LateResults, Session<'a>)>,
    results: &'a mut [u32],
}

impl Running<'_> {
    /// Shades the first `count` of what the stage is fed, which make whole chunks.
    fn run(
        &mut self,
        packet: &Packet,
        list: &mut [Block],
        count: usize,
        depth: &mut DepthTile,
        host: &mut Host<'_>,
    ) -> Result<(), TimedOut> {
        let (job, feed) = (self.job, self.stage.feed);
        let mut run = |session: &mut Session<'_>,
                       program: &FragmentProgram,
                       (batch, length): (&[Block], usize),
                       results: Option<(Memory, Words<'_>)>| {
            let records = (program.memories.records, packet.records[..].into());
            let memories = [
                (
                    program.memories.blocks,
                    bytemuck::cast_slice::<_, u32>(batch).into(),
                ),
                (
                    program.memories.primitives,
                    bytemuck::cast_slice::<_, u32>(&packet.primitives).into(),
                ),
                records,
                results.unwrap_or(records),
            ];
            session.run(length / feed.per_chunk(), &memories, host)
        };
        for first in (0..count).step_by(BATCH_CHUNKS * feed.per_chunk()) {
            let (batch, length) = (
                &mut list[first..],
                (count - first).min(BATCH_CHUNKS * feed.per_chunk()),
            );
            let Some((late, writer)) = &mut self.late else {
                run(&mut self.shader, &self.stage.shader, (batch, length), None)?;
                continue;
            };
            run(
                &mut self.shader,
                &self.stage.shader,
                (batch, length),
                Some((late.stored, (&mut *self.results).into())),
            )?;
            let shaded = LateBatch {
                job,
                feed,
                late,
                packet,
                results: self.results,
            };
            let passed = dispatch!(job.scene.engine.level.simd, simd => match job.scene.targets.samples {
                1 => shaded.test::<_, 1>(simd, depth, &mut batch[..length]),
                _ => shaded.test::<_, 4>(simd, depth, &mut batch[..length]),
            });
            if passed {
                job.draw.report_visible();
                run(
                    writer,
                    &late.writer,
                    (batch, length),
                    Some((late.loaded, (&*self.results).into())),
                )?;
            }
        }
        Ok(())
    }
}

/// A batch that has been shaded but not yet tested.
struct LateBatch<'a> {
    job: &'a Job<'a>,
    feed: Feed,
    late: &'a LateResults,
    packet: &'a Packet,
    results: &'a [u32],
}

impl LateBatch<'_> {
    /// Leaves in the batch the samples that the shader kept and that pass the tests. Tells whether
    /// there are any.
    #[inline(always)]
    fn test<S: Simd, const SAMPLES: usize>(
        &self,
        simd: S,
        tile: &mut DepthTile,
        batch: &mut [Block],
    ) -> bool {
        let (tests, centres, mut passed) = (
            self.job.draw.tests,
            TileCentres::new(simd, self.job.origin),
            0,
        );
        let width = BLOCK_WIDTH / self.feed.per_chunk();
        let own_samples = if self.feed == Feed::Quads {
            FIRST_QUAD
        } else {
            Coverage::MAX
        };
        let results = self.results.chunks_exact(self.late.words * CHUNK_LANES);
        for (pieces, results) in batch.chunks_exact_mut(self.feed.per_chunk()).zip(results) {
            let (kept_bits, written) = results.split_at(CHUNK_LANES);
            let kept_bits = i32x16::from_slice(simd, bytemuck::cast_slice(kept_bits));
            let mut kept: Coverage = 0;
            for sample in 0..SAMPLES {
                kept |= (kept_bits & 1 << sample).simd_ne(0).to_bitmask() << (16 * sample);
            }
            // Each piece's lanes go back to their own columns of its block.
            for (lane, piece) in (0..).step_by(width).zip(pieces) {
                let column = usize::from(piece.place.x) % BLOCK_WIDTH;
                let primitive = &self.packet.primitives[piece.primitive as usize];
                let mut block =
                    BlockDepths::<S, SAMPLES>::new(&centres, primitive, piece.place.position);
                if self.late.has_depth {
                    let moved = |at: usize| {
                        f32::from_bits(written[(at + CHUNK_LANES + lane - column) % CHUNK_LANES])
                    };
                    block.depths = [f32x16::from_fn(simd, moved); SAMPLES];
                }
                piece.coverage =
                    tests.apply(simd, tile, block, (kept >> lane & own_samples) << column);
                passed |= piece.coverage;
            }
        }
        passed != 0
    }
}
