//! Runs fragment programs over the blocks of a tile.

use fearless_simd::{dispatch, f32x16, i32x16, prelude::*};
use isogfx_api::Result;
use isogfx_lanes::{CHUNK_LANES, Host, Machine, Memories, Memory, Session, TimedOut, Words};

use super::choice::{LARGE_BLOCKS, Work, is_solid_in};
use super::scene::Scene;
use super::state::{Run, Tile};
use crate::raster::draw::Draw;
use crate::raster::fragment::{
    FragmentProgram, FragmentStage, LateResults, Packing, Timing, parameters,
};
use crate::raster::scan::{
    BLOCK_WIDTH, BLOCKS, Block, BlockDepths, Coverage, DepthTile, FIRST_QUAD, Packer, Tests,
    TileCentres, is_whole, live_pixels,
};
use crate::raster::setup::Packet;

/// What one thread needs to shade fragments.
#[derive(Default)]
pub struct FragmentRunner {
    packer: Packer,
    /// For what is packed, for blocks as they are, and for those of solid triangles.
    scratch: [Scratch; 3],
    /// Room for the whole blocks of a large primitive.
    whole: Vec<Block>,
}

#[derive(Default)]
struct Scratch {
    /// For the shader's program, and for the one that writes the targets after late tests.
    machines: [Machine; 2],
    results: Vec<u32>,
}

impl FragmentRunner {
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
        let (origin, count) = (tile.origin(), runs.iter().map(|run| run.blocks.len()).sum());
        let parameters = parameters(
            &scene.targets.pitches,
            origin,
            draw.tests.depth_range,
            draw.blend_constant,
            draw.bindings.parameters.view,
        );
        let tile_draw = TileDraw {
            scene,
            draw,
            origin,
            blocks: count,
        };
        let work = Work {
            scene,
            draw,
            runs,
            blocks: &tile.blocks,
            count,
        };
        let stage = work.for_pixels(stage).unwrap_or(stage);
        let [for_packed, for_blocks, for_solids] = &mut self.scratch;
        let memories = tile_draw.bind(stage, &parameters);
        let mut packed_stage = tile_draw.start(stage, &memories, for_packed);
        let (block_memories, solid_memories, mut running, mut running_solids);
        let (mut blocks, mut solids) = (None, None);
        if let Some(stage) = work.for_blocks() {
            block_memories = tile_draw.bind(stage, &parameters);
            running = tile_draw.start(stage, &block_memories, for_blocks);
            blocks = Some(&mut running);
            self.whole.resize(BLOCKS + 1, Block::default());
            if let Some(stage) = work.for_solids() {
                solid_memories = tile_draw.bind(stage, &parameters);
                running_solids = tile_draw.start(stage, &solid_memories, for_solids);
                solids = Some(&mut running_solids);
            }
        }
        for run in runs {
            let mut batches = Batches {
                packet: scene.packets[run.packet],
                depth: &mut tile.depth,
                host,
            };
            let list = &mut tile.blocks[run.blocks.clone()];
            let mut pack_and_run = |list: &[Block], batches: &mut Batches<'_, '_>| {
                let packed = match stage.packing {
                    Packing::Pixels => {
                        let packer = &mut self.packer;
                        dispatch!(scene.engine.level.simd, _ => packer.pack_pixels(list, stage.is_opaque))
                    }
                    _ => self.packer.pack(list, stage.is_opaque, stage.per_sample),
                };
                packed_stage.run(packed, batches)
            };
            let left = match &mut blocks {
                Some(blocks) => blocks.run_large(
                    solids.as_deref_mut(),
                    list,
                    &mut self.whole,
                    &mut pack_and_run,
                    &mut batches,
                ),
                None => Ok(list.len()),
            };
            let shaded = left.and_then(|left| pack_and_run(&list[..left], &mut batches));
            shaded.map_err(|stop| scene.engine.timeout(module, stop))?;
        }
        Ok(())
    }
}

/// One draw in one tile.
struct TileDraw<'a> {
    scene: &'a Scene<'a>,
    draw: &'a Draw<'a>,
    origin: [i32; 2],
    blocks: usize,
}

/// What the batches of one run share.
struct Batches<'a, 'host> {
    packet: &'a Packet,
    depth: &'a mut DepthTile,
    host: &'a mut Host<'host>,
}

/// Packs blocks into chunks, and shades those.
type PackAndRun<'a> = dyn FnMut(&[Block], &mut Batches<'_, '_>) -> Result<(), TimedOut> + 'a;

impl<'a> TileDraw<'a> {
    /// The memories of the stage's shader, and of the program that comes after late tests.
    #[inline(always)]
    fn bind(&self, stage: &FragmentStage, parameters: &'a [u32]) -> [Memories<'a>; 2] {
        let bind = |program: &FragmentProgram, memories: &mut Memories<'a>| {
            memories.bind(program.memories.parameters, parameters);
            for &(location, memory) in &program.targets {
                memories.bind(memory, self.scene.targets.color(location));
            }
        };
        let mut memories = [Memories::default(), Memories::default()];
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
        scratch: &'a mut Scratch,
    ) -> Running<'a> {
        let chunks = stage
            .batch_chunks()
            .min(self.blocks * if stage.per_sample { 4 } else { 1 });
        let Scratch {
            machines: [first, second],
            results,
        } = scratch;
        let late = match &stage.timing {
            Timing::Early => None,
            Timing::Late(late) => {
                results.resize(results.len().max(chunks * CHUNK_LANES * late.words), 0);
                Some((
                    &**late,
                    second.start(&late.writer.program, &memories[1], chunks),
                ))
            }
        };
        let shader = first.start(&stage.shader.program, &memories[0], chunks);
        Running {
            tile_draw: self,
            stage,
            chunks,
            shader,
            late,
            results,
        }
    }
}

/// The programs of a stage, ready for batches of up to `chunks` chunks.
struct Running<'a> {
    tile_draw: &'a TileDraw<'a>,
    stage: &'a FragmentStage,
    chunks: usize,
    shader: Session<'a>,
    late: Option<(&'a LateResults, Session<'a>)>,
    results: &'a mut [u32],
}

impl Running<'_> {
    /// Shades the blocks of large primitives, or the whole ones among them. The others gather at the
    /// start of `list`, and the result is their number. Where their order matters, they are first
    /// given to `pack_and_run`.
    fn run_large(
        &mut self,
        mut solids: Option<&mut Self>,
        list: &mut [Block],
        whole: &mut [Block],
        pack_and_run: &mut PackAndRun<'_>,
        batches: &mut Batches<'_, '_>,
    ) -> Result<usize, TimedOut> {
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
            let own =
                next..next + list[next..].partition_point(|block| block.primitive == primitive);
            let (earlier, is_dense, mut count) = (left, self.is_dense(&list[own.clone()]), 0);
            next = own.end;
            for index in if is_dense { 0..0 } else { own.clone() } {
                let block = list[index];
                (whole[count], list[left]) = (block, block);
                let is_whole = usize::from(is_whole(&block));
                (count, left) = (count + is_whole, left + 1 - is_whole);
            }
            if !is_dense && count < LARGE_BLOCKS / 2 {
                list[left..][..count].copy_from_slice(&whole[..count]);
                left += count;
                continue;
            }
            if earlier > 0 && !self.stage.is_opaque {
                pack_and_run(&list[..std::mem::take(&mut left)], batches)?;
            }
            let running = match &mut solids {
                Some(solids) if is_solid_in(self.tile_draw.draw, batches.packet, primitive) => {
                    &mut **solids
                }
                _ => &mut *self,
            };
            running.run(
                if is_dense {
                    &mut list[own]
                } else {
                    &mut whole[..count]
                },
                batches,
            )?;
        }
        Ok(left)
    }

    /// Whether the idle lanes of these blocks cost less than it would to pack their quads.
    fn is_dense(&self, blocks: &[Block]) -> bool {
        let enough = if self.stage.is_light {
            CHUNK_LANES / 2
        } else {
            CHUNK_LANES - 1
        };
        let pixels = blocks
            .iter()
            .map(|block| live_pixels(block.coverage).count_ones() as usize);
        dispatch!(self.tile_draw.scene.engine.level.simd, _ => pixels.sum::<usize>())
            >= enough * blocks.len()
    }

    /// Shades whole chunks, which are packed as the stage needs.
    fn run(&mut self, list: &mut [Block], batches: &mut Batches<'_, '_>) -> Result<(), TimedOut> {
        let (tile_draw, packing, packet) = (self.tile_draw, self.stage.packing, batches.packet);
        let mut run = |session: &mut Session<'_>,
                       program: &FragmentProgram,
                       batch: &[Block],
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
            session.run(batch.len() / packing.per_chunk(), &memories, batches.host)
        };
        for batch in list.chunks_mut(self.chunks * packing.per_chunk()) {
            let Some((late, writer)) = &mut self.late else {
                run(&mut self.shader, &self.stage.shader, batch, None)?;
                continue;
            };
            run(
                &mut self.shader,
                &self.stage.shader,
                batch,
                Some((late.stored, (&mut *self.results).into())),
            )?;
            let shaded = LateBatch {
                tile_draw,
                packing,
                late,
                packet,
                results: self.results,
            };
            let tests = tile_draw.draw.tests;
            let passed = dispatch!(tile_draw.scene.engine.level.simd, simd => match tile_draw.scene.targets.samples {
                1 => tests.specialized(#[inline(always)] |tests| shaded.test::<_, 1>(simd, tests, batches.depth, batch)),
                _ => shaded.test::<_, 4>(simd, tests, batches.depth, batch),
            });
            if passed {
                tile_draw.draw.count_samples(batch);
                run(
                    writer,
                    &late.writer,
                    batch,
                    Some((late.loaded, (&*self.results).into())),
                )?;
            }
        }
        Ok(())
    }
}

/// A batch that has been shaded but not yet tested.
struct LateBatch<'a> {
    tile_draw: &'a TileDraw<'a>,
    packing: Packing,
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
        tests: Tests,
        tile: &mut DepthTile,
        batch: &mut [Block],
    ) -> bool {
        let (centres, mut passed) = (TileCentres::new(simd, self.tile_draw.origin), 0);
        let width = BLOCK_WIDTH / self.packing.per_chunk();
        let own_samples = if self.packing == Packing::Quads {
            FIRST_QUAD
        } else {
            Coverage::MAX
        };
        let results = self.results.chunks_exact(self.late.words * CHUNK_LANES);
        for (parts, results) in batch
            .chunks_exact_mut(self.packing.per_chunk())
            .zip(results)
        {
            let (kept_bits, written) = results.split_at(CHUNK_LANES);
            let kept_bits = i32x16::from_slice(simd, bytemuck::cast_slice(kept_bits));
            let mut kept: Coverage = 0;
            for sample in 0..SAMPLES {
                kept |= (kept_bits & 1 << sample).simd_ne(0).to_bitmask() << (16 * sample);
            }
            // With a copy on each side, a result can be loaded with any lane in any column.
            let mut written = written.as_chunks::<CHUNK_LANES>().0.iter();
            let mut next_if =
                |is_there: bool| is_there.then(|| written.next().map(|&it| [it; 3]))?;
            let (depths, references) = (
                next_if(self.late.has_depth),
                next_if(self.late.has_reference),
            );
            // The lanes of each quad or block go back to their own columns.
            for (lane, part) in (0..).step_by(width).zip(parts) {
                let column = usize::from(part.place.x) % BLOCK_WIDTH;
                let primitive = &self.packet.primitives[part.primitive as usize];
                let mut block =
                    BlockDepths::<S, SAMPLES>::new(&centres, primitive, part.place.position);
                let moved = CHUNK_LANES + lane - column..2 * CHUNK_LANES + lane - column;
                if let Some(depths) = &depths {
                    let moved = bytemuck::cast_slice(&depths.as_flattened()[moved.clone()]);
                    block.depths = [f32x16::from_slice(simd, moved); SAMPLES];
                }
                if let Some(references) = &references {
                    let moved = bytemuck::cast_slice(&references.as_flattened()[moved]);
                    block.references = Some(i32x16::from_slice(simd, moved));
                }
                part.coverage =
                    tests.apply(simd, tile, block, (kept >> lane & own_samples) << column);
                passed |= part.coverage;
            }
        }
        passed != 0
    }
}
