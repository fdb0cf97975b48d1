//! Fragment programs: inputs, the shader, and what becomes of its outputs.

use isogfx_api::backend::RenderPipelineDesc;
use isogfx_api::{RenderState, Result};
use isogfx_lanes::{
    BATCH_CHUNKS, Builder, CHUNK_LANES, Grouping, Level, Memory, Op, Pattern, Program, Sharing,
    Value,
};
use isogfx_shader::ir::{BuiltIn, Module, StatementKind};
use isogfx_shader::{Reflection, ShaderFeatures};

use super::blend::{Colors, Target, write_targets};
use super::inputs::FragmentInputs;
use super::lanes::{FragmentLanes, FragmentMemories, Packing};
use super::setting::Setting;
use crate::bindings::Resources;
use crate::engine::Engine;
use crate::lower::{self, Outputs, Port};
use crate::raster::vertex::{Shape, Varyings};
use crate::vary::Leeway;

/// The size, as a builder counts it, below which a program is light.
const LIGHT_SIZE: usize = 900;

/// A program whose lanes are the pixels of a tile.
pub struct FragmentProgram {
    pub program: Program,
    pub memories: FragmentMemories,
    /// The location and the memory of each colour target that it writes.
    pub targets: Vec<(usize, Memory)>,
}

/// When the depth and stencil tests take place.
pub enum Timing {
    /// Before the shader, whose program then also writes the targets.
    Early,
    /// After it, since it has a say in them or must run whatever they say.
    Late(Box<LateResults>),
}

/// How a shader's results wait for the tests: a few words for each lane, chunk after chunk.
pub struct LateResults {
    /// Where the shader's program stores them.
    pub stored: Memory,
    /// How many there are. The first has a bit for each sample that is kept.
    pub words: usize,
    /// Whether the second is a depth.
    pub has_depth: bool,
    /// Whether the next is a stencil reference.
    pub has_reference: bool,
    /// The program that writes the targets, and where it loads the results.
    pub writer: FragmentProgram,
    pub loaded: Memory,
}

/// What a fragment stage is compiled to shade.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fragments {
    /// Those of any primitives.
    Any(Packing),
    /// The blocks of a [solid](super::is_solid) triangle, whose inputs are the same for a whole batch.
    Solid,
}

/// The compiled fragment shader of a pipeline.
pub struct FragmentStage {
    pub shader: FragmentProgram,
    pub resources: Resources,
    pub packing: Packing,
    pub timing: Timing,
    pub per_sample: bool,
    /// Whether its shader costs less than packing quads and loading their primitives does.
    pub is_light: bool,
    /// Roughly the operations that each lane takes.
    pub cost: u32,
    /// Whether it must run even for fragments that end up hidden.
    pub has_side_effects: bool,
    /// Whether its results could depend on which fragments share a chunk or a batch.
    pub batching_shows: bool,
    /// Whether all that it does is give every sample that passes the tests a new colour in every
    /// target of the pass.
    pub is_opaque: bool,
}

impl FragmentStage {
    /// Compiles a fragment shader, and tells what it reads. There is no stage if running it could
    /// make no difference.
    pub fn new(
        module: &Module,
        declare: impl FnOnce(&mut Builder) -> Resources,
        desc: &RenderPipelineDesc,
        (fragments, shape): (Fragments, Shape),
        setting: Setting,
        engine: &Engine,
    ) -> Result<Option<(Self, Varyings)>> {
        let (reflection, state) = (Reflection::of(module), &desc.state);
        let samples = state.multisample.samples as usize;
        let per_sample = (reflection.per_sample || desc.extra.sample_shading) && samples > 1;
        let has_side_effects = has_side_effects(module, &reflection);

        let packing = match fragments {
            Fragments::Any(packing) => packing,
            Fragments::Solid => Packing::Blocks,
        };
        let b = &mut Builder::new();
        let resources = declare(b);
        let lanes = FragmentLanes::load(b, packing, samples);
        let mut inputs = FragmentInputs {
            lanes,
            shape,
            is_solid: fragments == Fragments::Solid,
            per_sample,
            all_at_sample: desc.extra.sample_shading,
            varyings: Varyings::default(),
        };
        let outputs = invocations(b, module, &resources, &mut inputs, engine)?;
        let leeway = Leeway::of(engine.variation);
        let targets = written_targets(b, desc, setting, &reflection, &outputs, leeway);
        let spared = spared_samples(b, state, &outputs, leeway);
        let kills = spared.iter().any(|&spared| spared != Value::ALL);
        let keeps: Vec<_> = (spared.iter().enumerate())
            .map(|(sample, &spared)| {
                let covered = lanes.covers(b, sample);
                b.and(covered, spared)
            })
            .collect();

        let forced_early = module.modes.early_fragment_tests;
        let depth =
            output(&outputs, Port::BuiltIn(BuiltIn::FragDepth, 0)).filter(|_| setting.tests_depth);
        let reference = output(&outputs, Port::BuiltIn(BuiltIn::FragStencilRef, 0));
        let late = !forced_early
            && (kills && setting.tests_leave_traces
                || depth.or(reference).is_some()
                || has_side_effects && setting.has_tests);
        if !late && !has_side_effects && targets.is_empty() {
            return Ok(None);
        }
        let is_opaque = !kills
            && !has_side_effects
            && !late
            && targets.len() == setting.locations.count_ones() as usize
            && targets.iter().all(|(target, _)| target.is_replaced());

        let (timing, written) = if late {
            (
                Timing::Late(Box::new(LateResults::new(
                    b,
                    packing,
                    &keeps,
                    [depth, reference],
                    targets,
                    engine.level,
                ))),
                Vec::new(),
            )
        } else {
            let overlap = !is_opaque;
            (
                Timing::Early,
                write_targets(b, &lanes, &targets, &keeps, overlap),
            )
        };
        let is_light = b.size() < LIGHT_SIZE && !has_loops(module);
        let program = std::mem::take(b).finish(engine.level);
        let cost = program.cost();
        let shader = FragmentProgram {
            program,
            memories: lanes.memories,
            targets: written,
        };
        let stage = Self {
            shader,
            resources,
            packing,
            timing,
            per_sample,
            is_light,
            cost,
            has_side_effects,
            batching_shows: has_side_effects
                || reflection.features.contains(ShaderFeatures::SUBGROUPS),
            is_opaque,
        };
        Ok(Some((stage, inputs.varyings)))
    }

    /// How many chunks a batch should have.
    pub fn batch_chunks(&self) -> usize {
        if self.batching_shows {
            BATCH_CHUNKS
        } else {
            self.shader.program.batch_chunks()
        }
    }
}

impl LateResults {
    /// Builds the stores of the results, and the program that takes up the colours.
    fn new(
        b: &mut Builder,
        packing: Packing,
        keeps: &[Value],
        [depth, reference]: [Option<Value>; 2],
        mut targets: Vec<(Target, Colors)>,
        level: Level,
    ) -> Self {
        let kept = (0..).zip(keeps).fold(Value::ZERO, |bits, (sample, &keep)| {
            let bit = b.with(Op::And, keep, 1 << sample);
            b.or(bits, bit)
        });
        let mut results = vec![kept];
        results.extend(depth.map(|depth| b.fmax(depth, Value::ZERO)));
        results.extend(reference);
        let first_color = results.len();
        for (target, colors) in &targets {
            for &channel in colors.as_flattened() {
                if b.constant(channel).is_none() {
                    results.push(if target.state.blend.is_some() {
                        b.canonical_nan(channel)
                    } else {
                        channel
                    });
                }
            }
        }
        let address = |b: &mut Builder, word: usize| {
            let chunk = b.with(Op::And, Value::LANE, !(CHUNK_LANES as u32 - 1));
            let earlier = b.with(Op::IMul, chunk, results.len() as u32 - 1);
            let first = b.iadd(earlier, Value::LANE);
            b.with(Op::IAdd, first, (word * CHUNK_LANES) as u32)
        };
        let stored = b.memory(Sharing::PerLane);
        b.promise(stored, Pattern::Rows(1));
        for (word, &result) in results.iter().enumerate() {
            let address = address(b, word);
            b.store(stored, address, &[result]);
        }

        let mut writer = Builder::new();
        let (lanes, loaded) = (
            FragmentLanes::load(&mut writer, packing, keeps.len()),
            writer.memory(Sharing::Batch),
        );
        writer.promise(loaded, Pattern::Rows(1));
        let mut words = first_color..;
        for channel in targets
            .iter_mut()
            .flat_map(|(_, colors)| colors.as_flattened_mut())
        {
            *channel = match b.constant(*channel) {
                Some(bits) => writer.uint(bits),
                None => {
                    let address = address(&mut writer, words.start);
                    words.start += 1;
                    writer.load(loaded, address)
                }
            };
        }
        let keeps: Vec<_> = (0..keeps.len())
            .map(|sample| lanes.covers(&mut writer, sample))
            .collect();
        let targets = write_targets(&mut writer, &lanes, &targets, &keeps, true);
        let writer = FragmentProgram {
            program: writer.finish(level),
            memories: lanes.memories,
            targets,
        };
        Self {
            stored,
            words: results.len(),
            has_depth: depth.is_some(),
            has_reference: reference.is_some(),
            writer,
            loaded,
        }
    }
}

/// Builds the shader itself, and gives its outputs.
fn invocations(
    b: &mut Builder,
    module: &Module,
    resources: &Resources,
    inputs: &mut FragmentInputs,
    engine: &Engine,
) -> Result<Outputs> {
    let needs_helpers = module.reads_other_invocations();
    // A helper that nothing needs must not keep a loop going.
    let running = if has_loops(module) && !needs_helpers {
        inputs.lanes.covered(b)
    } else {
        Value::ALL
    };
    b.allow_waits(Grouping::ordered_chunks(if needs_helpers {
        CHUNK_LANES
    } else {
        1
    }));
    let outputs = b.when(running, |b| {
        lower::shader(
            b,
            module,
            resources,
            &engine.checker,
            engine.variation,
            inputs,
        )
    })?;
    // Fragments that waited for each other still reach the targets in order.
    b.barrier();
    Ok(outputs)
}

fn output(outputs: &Outputs, wanted: Port) -> Option<Value> {
    outputs
        .ports
        .iter()
        .find(|(port, _)| *port == wanted)
        .map(|&(_, value)| value)
}

/// The colours at a location. What the shader leaves out is zero, or one for alpha.
fn colors(b: &mut Builder, outputs: &Outputs, location: usize, integer: bool) -> Colors {
    let one = if integer { b.uint(1) } else { b.float(1.0) };
    let mut colors = [[Value::ZERO, Value::ZERO, Value::ZERO, one]; 2];
    for &(port, value) in &outputs.ports {
        if let Port::Slot(slot) = port
            && slot.location as usize == location
        {
            colors[usize::from(slot.blend_source)][usize::from(slot.component)] = value;
        }
    }
    colors
}

fn written_targets(
    b: &mut Builder,
    desc: &RenderPipelineDesc,
    setting: Setting,
    reflection: &Reflection,
    outputs: &Outputs,
    leeway: Option<Leeway>,
) -> Vec<(Target, Colors)> {
    let has_output = |&location: &usize| {
        let mut declared = reflection.outputs.iter();
        declared.any(|output| output.slot.location as usize == location)
    };
    let written = (0..desc.state.targets.len())
        .filter(has_output)
        .filter_map(|location| {
            let target = Target::of(desc, location, setting, leeway)?;
            let is_integer = target.state.format.scalar().is_integer();
            let mut colors = colors(b, outputs, location, is_integer);
            if desc.extra.alpha_to_one && location == 0 && !is_integer {
                colors[0][3] = b.float(1.0);
            }
            Some((target, target.prepare(b, colors)))
        });
    written.collect()
}

/// For each sample, the lanes that neither discard it nor mask it out.
fn spared_samples(
    b: &mut Builder,
    state: &RenderState,
    outputs: &Outputs,
    leeway: Option<Leeway>,
) -> Vec<Value> {
    let midway = 0.5 + leeway.map_or(0.0, Leeway::alpha_to_coverage_error);
    let samples = state.multisample.samples;
    let spared = (0..samples).map(|sample| {
        let mut spared = outputs.kept;
        if let Some(mask) = output(outputs, Port::BuiltIn(BuiltIn::SampleMask, 0)) {
            let bit = b.with(Op::And, mask, 1 << sample);
            let set = b.ilt(Value::ZERO, bit);
            spared = b.and(spared, set);
        }
        if state.multisample.alpha_to_coverage {
            let alpha = colors(b, outputs, 0, false)[0][3];
            let threshold = b.float((sample as f32 + midway) / samples as f32);
            let solid = b.fle(threshold, alpha);
            spared = b.and(spared, solid);
        }
        spared
    });
    spared.collect()
}

fn has_loops(module: &Module) -> bool {
    module.any_statement(|_, kind| matches!(kind, StatementKind::Loop(_)))
}

/// Whether a shader does more than give outputs.
pub fn has_side_effects(module: &Module, reflection: &Reflection) -> bool {
    reflection.writes() || module.prints()
}
