//! Cuts the draws of a pass into scenes, and draws each when it is full.
//!
//! A scene has two parallel phases. First each packet is assembled, shaded, set up and binned; then
//! each tile is drawn. How a pass is cut into scenes and packets depends on its draws alone.

use std::cell::Cell;
use std::ops::Range;

use isogfx_api::Result;
use isogfx_api::backend::{MAX_VIEWPORTS, Statistic};
use isogfx_lanes::Host;
use parking_lot::Mutex;

use crate::engine::Engine;
use crate::parallel::lend;
use crate::raster::draw::Draw;
use crate::raster::pipeline::PreRaster;
use crate::raster::primitive::Primitive;
use crate::raster::setup::{Packet, PacketWriter, SetupState};
use crate::raster::stages::StageInput;
use crate::raster::tile::{Scene, Schedule, Targets, TileWorker};
use crate::raster::vertex::{Assembly, Segment};

/// A scene ends when its primitives and vertices may take this many words.
const SCENE_WORDS: usize = 8 << 20;
/// Small jobs share a packet until they come to this many words.
const PACKET_WORDS: usize = 6 << 10;
/// A large scene has about this many packets. Every tile looks at each, and no batch spans two.
const SCENE_PACKETS: usize = 128;
/// A scene also ends at this many draws, so that their state stays in cache.
const SCENE_DRAWS: usize = 4096;
const _: () = assert!(SCENE_DRAWS + MAX_VIEWPORTS <= (u32::MAX >> Primitive::DRAW_SHIFT) as usize);
/// What a job costs however small it is, as a number of words.
const JOB_WORDS: usize = 128;

/// What a packet makes primitives of.
enum Job {
    Vertices(Segment),
    LastStage(StageInput),
}

/// The draws of a pass that wait to be drawn.
pub struct SceneBuilder<'a> {
    engine: &'a Engine,
    targets: Targets<'a>,
    /// The memory of packets, which outlives the pass.
    packets: &'a mut Vec<Mutex<Packet>>,
    draws: Vec<Draw<'a>>,
    /// Each job, and the positions of its draw: one for each viewport.
    jobs: Vec<(Range<usize>, Job)>,
    /// The words of each job and of all those before it.
    ends: Vec<usize>,
    /// The jobs of each packet.
    groups: Vec<Range<usize>>,
    is_first: bool,
}

impl<'a> SceneBuilder<'a> {
    pub fn new(
        engine: &'a Engine,
        targets: Targets<'a>,
        packets: &'a mut Vec<Mutex<Packet>>,
    ) -> Self {
        let (draws, jobs, ends, groups) = Default::default();
        Self {
            engine,
            targets,
            packets,
            draws,
            jobs,
            ends,
            groups,
            is_first: true,
        }
    }

    /// Adds a draw, and draws as many scenes as that fills. `further` gives the same draw in the other
    /// viewports, if its primitives may pick one.
    #[inline(always)]
    pub fn add(
        &mut self,
        draw: Draw<'a>,
        further: impl FnOnce(&Draw<'a>) -> Vec<Draw<'a>>,
    ) -> Result<()> {
        // A draw is large, so it goes straight to its place.
        let first = self.draws.len();
        self.draws.push(draw);
        let draw = &self.draws[first];
        if draw.stream.is_empty() {
            self.draws.pop();
            return Ok(());
        }
        if draw.variant.pre_raster.layout().has_viewport {
            let further = further(draw);
            self.draws.extend(further);
        }
        self.add_jobs(self.draws.len() - first)
    }

    /// Adds the jobs of the latest draw, which is there once for each of its `viewports`.
    fn add_jobs(&mut self, viewports: usize) -> Result<()> {
        let draw = &self.draws[self.draws.len() - viewports];
        let (stream, variant) = (draw.stream.clone(), draw.variant.clone());
        // With scenes to itself, a draw that writes memory races with no other.
        let alone = draw.pipeline.has_side_effects;
        if alone {
            self.flush(viewports)?;
        }
        match &variant.pre_raster {
            PreRaster::Vertex(stage) => {
                let vertex_words = stage.layout.record_words();
                for segment in stream.segments() {
                    let primitives = stream.primitives_in(&segment.elements) as usize;
                    // Indices are taken to name each vertex twice, so a scene may need up to twice its words.
                    let vertices =
                        segment.elements.len() / if stream.indices.is_some() { 2 } else { 1 };
                    let words = primitives * Primitive::WORDS as usize + vertices * vertex_words;
                    let words = segment.instances.len() * words;
                    self.add_job(Job::Vertices(segment), viewports, words)?;
                }
            }
            PreRaster::Stages(stages) => {
                let bindings = self.draws[self.draws.len() - 1].bindings;
                stages.begin(self.engine, &bindings, &stream, &mut |input, words| {
                    self.add_job(Job::LastStage(input), viewports, words)
                })?;
            }
        }
        if alone {
            self.flush(0)?;
            self.engine.checker.end_work();
        }
        Ok(())
    }

    fn add_job(&mut self, job: Job, viewports: usize, words: usize) -> Result<()> {
        if self.words() >= SCENE_WORDS || self.draws.len() > SCENE_DRAWS {
            self.flush(viewports)?;
        }
        let end = self.draws.len();
        self.jobs.push((end - viewports..end, job));
        self.ends.push(self.words() + JOB_WORDS + words);
        Ok(())
    }

    /// The draws of the scene, less one that has yet to add its first job.
    fn draws_with_jobs(&self) -> &[Draw<'a>] {
        &self.draws[..self.jobs.last().map_or(0, |(positions, _)| positions.end)]
    }

    fn words(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Shares the jobs out among packets.
    fn group_jobs(&mut self) {
        let enough = (self.words() / SCENE_PACKETS).max(PACKET_WORDS);
        let (mut first, mut before) = (0, 0);
        self.groups.clear();
        for (job, &end) in self.ends.iter().enumerate() {
            if end - before >= enough || job + 1 == self.ends.len() {
                self.groups.push(first..job + 1);
                (first, before) = (job + 1, end);
            }
        }
    }

    /// Draws what is left, and ends the pass.
    pub fn finish(mut self) -> Result<()> {
        self.run(true)
    }

    /// Draws the scene, and starts the next with its last `kept` draws.
    fn flush(&mut self, kept: usize) -> Result<()> {
        if !self.jobs.is_empty() {
            self.run(false)?;
        }
        self.draws.drain(..self.draws.len() - kept);
        self.jobs.clear();
        self.ends.clear();
        Ok(())
    }

    fn run(&mut self, is_last: bool) -> Result<()> {
        self.group_jobs();
        if self.packets.len() < self.groups.len() {
            self.packets.resize_with(self.groups.len(), Mutex::default);
        }
        // A packet keeps the largest memory that it ever had, and any of them may have had much.
        let kept: usize = self
            .packets
            .iter_mut()
            .map(|packet| packet.get_mut().capacity_words())
            .sum();
        if kept > 4 * SCENE_WORDS {
            self.packets.fill_with(Mutex::default);
        }
        self.make_packets()?;
        let is_first = std::mem::take(&mut self.is_first);
        let filled = self.packets[..self.groups.len()].iter().map(Mutex::lock);
        let filled = Vec::from_iter(filled);
        let packets: Vec<&Packet> = (filled.iter().map(|packet| &**packet))
            .filter(|packet| !packet.primitives.is_empty())
            .collect();
        let scene = Scene {
            engine: self.engine,
            targets: &self.targets,
            draws: self.draws_with_jobs(),
            packets: &packets,
            is_first,
            is_last,
        };
        draw_tiles(&scene)
    }

    fn make_packets(&self) -> Result<()> {
        thread_local!(static WORKER: Cell<PacketWorker> = Cell::default());
        let ordered = self
            .draws_with_jobs()
            .iter()
            .any(|draw| draw.variant.pre_raster.is_order_dependent());
        self.engine.checker.note_order_dependence(ordered);
        self.engine
            .pool
            .run(self.groups.len(), usize::MAX, |queue| {
                lend(&WORKER, |worker| {
                    while let Some(index) = queue.take() {
                        let mut packet = self.packets[index].lock();
                        let mut host = Host::queued(queue, index, self.engine.time_limit);
                        worker.writer.begin(std::mem::take(&mut packet));
                        self.run_jobs(index, worker, &mut host)?;
                        if ordered {
                            queue.end_turn(index);
                        }
                        *packet = worker
                            .writer
                            .finish(self.engine.level.simd, self.targets.grid());
                    }
                    Ok(())
                })
            })
    }

    /// Runs the jobs of one packet.
    fn run_jobs(
        &self,
        packet: usize,
        worker: &mut PacketWorker,
        host: &mut Host<'_>,
    ) -> Result<()> {
        for (positions, job) in &self.jobs[self.groups[packet].clone()] {
            let state = |at: usize| self.draws[at].setup_state(at as u32);
            let further: Vec<_>;
            let mut first = state(positions.start);
            if positions.len() > 1 {
                further = positions.clone().skip(1).map(state).collect();
                first.further_viewports = &further;
            }
            worker.run(self.engine, &self.draws[positions.start], &first, job, host)?;
        }
        Ok(())
    }
}

fn schedule(scene: &Scene<'_>) -> Schedule {
    let (grid, threads) = (scene.targets.stacked_grid(), scene.engine.pool.threads());
    let mut stages = scene
        .draws
        .iter()
        .filter_map(|draw| draw.variant.fragment.as_ref());
    if stages.clone().any(|stage| stage.batching_shows) {
        return Schedule::fixed(grid);
    }
    let mut loads = vec![0.0; grid[0] * grid[1]];
    scene
        .packets
        .iter()
        .for_each(|packet| packet.add_loads(&mut loads));
    Schedule::balanced(grid, threads, &loads, stages.all(|stage| stage.is_light))
}

fn draw_tiles(scene: &Scene<'_>) -> Result<()> {
    thread_local!(static WORKER: Cell<Option<Box<TileWorker>>> = const { Cell::new(None) });
    let mut fragments = scene
        .draws
        .iter()
        .filter_map(|draw| draw.variant.fragment.as_ref());
    let ordered = fragments
        .clone()
        .any(|stage| stage.shader.program.is_order_dependent());
    scene
        .engine
        .checker
        .note_order_dependence(fragments.any(|stage| stage.shader.program.has_ordered_atomics()));
    let schedule = schedule(scene);
    scene
        .engine
        .pool
        .run(schedule.count(), schedule.threads, |queue| {
            lend(&WORKER, |worker| {
                let worker = worker.get_or_insert_default();
                while let Some(task) = queue.take() {
                    let mut host = Host::queued(queue, task, scene.engine.time_limit);
                    schedule
                        .get(task)
                        .try_for_each(|slice| worker.draw(scene, &slice, &mut host))?;
                    if ordered {
                        queue.end_turn(task);
                    }
                }
                Ok(())
            })
        })
}

/// What one thread needs to make packets.
#[derive(Default)]
struct PacketWorker {
    assembly: Assembly,
    writer: PacketWriter,
}

impl PacketWorker {
    /// Takes a job to primitives in the packet.
    fn run(
        &mut self,
        engine: &Engine,
        draw: &Draw<'_>,
        state: &SetupState<'_>,
        job: &Job,
        host: &mut Host<'_>,
    ) -> Result<()> {
        let Self { assembly, writer } = self;
        match (&draw.variant.pre_raster, job) {
            (PreRaster::Vertex(stage), Job::Vertices(segment)) => {
                assembly.assemble(&draw.stream, segment);
                state
                    .statistics
                    .add(Statistic::InputPrimitives, assembly.primitives.len());
                let room = writer.add_vertices(&stage.layout, assembly.vertex_indices.len());
                (stage.shade(&draw.bindings, assembly, room, host))
                    .map_err(|stop| engine.timeout(&draw.pipeline.desc.vertex, stop))?;
                writer.add_primitives(state, &assembly.primitives);
                Ok(())
            }
            (PreRaster::Stages(stages), Job::LastStage(input)) => {
                stages.finish(engine, &draw.bindings, input, (writer, state), host)
            }
            _ => unreachable!("a job is of its draw's kind"),
        }
    }
}
