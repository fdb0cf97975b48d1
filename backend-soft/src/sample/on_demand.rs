//! Lookups in an array that holds too many kinds of image and sampler to have code for each.
//!
//! The shader calls a routine instead. That runs a small program for each pair of kinds among the lanes, and builds
//! that program when a lane first needs it. The results are those that the shader's own code would give.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use isogfx_lanes::{
    Batch, Builder, CHUNK_LANES, Chunk, Chunks, Host, Level, Machine, Memories, Memory,
    MemoryArray, Op, Program, Routine, Sharing, Value,
};
use smallvec::SmallVec;

use super::{Descriptor, Image, Lod, Lookup, Sampler};

/// The position of each of the routine's first arguments. The operands of the lookup follow.
mod argument {
    /// The number of the pair of kinds, or one past them all.
    pub const PAIR: usize = 0;
    /// The image's index in its array.
    pub const INDEX: usize = 1;
    pub const IMAGE_DESCRIPTOR: usize = 2;
    pub const SAMPLER_DESCRIPTOR: usize = 3;
    /// Those that tell which resources a lane reads.
    pub const OF_RESOURCES: [usize; 3] = [INDEX, IMAGE_DESCRIPTOR, SAMPLER_DESCRIPTOR];
}

/// What a lookup may read. The images differ only in their state, and so do the samplers.
pub struct Choices {
    /// The array that the images are in, and each lane's index there.
    pub element: (MemoryArray, Value),
    /// Each image, and the lanes that read it.
    pub images: Vec<(Value, Image)>,
    /// Each sampler, and the lanes that read with it.
    pub samplers: Vec<(Value, Sampler)>,
    /// Whether each image goes with the sampler at its own position, and not with any.
    pub are_combined: bool,
}

impl Choices {
    /// How many pairs of an image and a sampler there are.
    pub fn pair_count(&self) -> usize {
        match self.are_combined {
            true => self.images.len(),
            false => self.images.len() * self.samplers.len(),
        }
    }

    /// A filtered read or a gather, which gives zeros in a lane that has no pair. There must be a pair.
    pub fn sample(self, b: &mut Builder, lookup: &Lookup<'_>) -> [Value; 4] {
        let (image, sampler) = self.pair(0);
        let resources = [
            self.element.1,
            image.descriptor.start,
            sampler.descriptor.start,
        ];
        let mut arguments = [&[self.number_of_pair(b)], &resources[..]].concat();
        let (mut coordinate, mut constants) = (Vec::new(), Vec::new());
        let without_coordinate = map_operands(lookup, &mut coordinate, |operand| {
            match b.constant(operand) {
                Some(bits) => constants.push((operand, bits)),
                None => arguments.push(operand),
            }
            operand
        });
        if let Lod::Implicit { .. } = lookup.lod {
            // The routine compares lanes within quads. This makes the shader keep whole quads, dead lanes and all.
            arguments.extend(
                lookup
                    .coordinate
                    .iter()
                    .map(|&value| b.shuffle(value, Value::LANE)),
            );
        }
        let routine = Arc::new(OnDemand {
            programs: (0..self.pair_count()).map(|_| Default::default()).collect(),
            choices: self,
            lookup: without_coordinate,
            coordinate,
            arguments: arguments.clone(),
            constants,
        });
        let results = b.call(routine, &arguments, 4);
        std::array::from_fn(|component| results[component])
    }

    fn pair(&self, number: usize) -> (Image, Sampler) {
        let image = number % self.images.len();
        let sampler = if self.are_combined {
            image
        } else {
            number / self.images.len()
        };
        (self.images[image].1, self.samplers[sampler].1)
    }

    fn number_of_pair(&self, b: &mut Builder) -> Value {
        fn position<T>(b: &mut Builder, among: &[(Value, T)], scale: usize, none: Value) -> Value {
            among
                .iter()
                .enumerate()
                .fold(none, |found, (position, &(lanes, _))| {
                    let own = b.uint((position * scale) as u32);
                    b.select(lanes, own, found)
                })
        }
        let none = b.uint(self.pair_count() as u32);
        let image = position(b, &self.images, 1, none);
        if self.are_combined {
            return image;
        }
        let sampler = position(b, &self.samplers, self.images.len(), none);
        b.iadd(image, sampler)
    }
}

/// A lookup with each operand replaced. Its coordinate goes to `coordinate`.
fn map_operands(
    lookup: &Lookup<'_>,
    coordinate: &mut Vec<Value>,
    mut replace: impl FnMut(Value) -> Value,
) -> Lookup<'static> {
    coordinate.extend(lookup.coordinate.iter().map(|&value| replace(value)));
    Lookup {
        coordinate: &[],
        layer: lookup.layer.map(&mut replace),
        lod: match lookup.lod {
            Lod::Implicit { bias } => Lod::Implicit {
                bias: replace(bias),
            },
            Lod::Explicit(level) => Lod::Explicit(replace(level)),
            Lod::Gradient(x, y) => Lod::Gradient(x.map(&mut replace), y.map(&mut replace)),
        },
        min_lod: lookup.min_lod.map(&mut replace),
        offset: lookup.offset.map(|offset| offset.map(&mut replace)),
        compare: lookup.compare.map(&mut replace),
        gather: lookup.gather,
    }
}

/// The routine of one lookup in a shader. The values and memories that it holds are the shader's.
struct OnDemand {
    choices: Choices,
    lookup: Lookup<'static>,
    coordinate: Vec<Value>,
    arguments: Vec<Value>,
    /// The operands that are constants, and so no arguments.
    constants: Vec<(Value, u32)>,
    /// For each pair: a program for any lanes, and a faster one for lanes that all read the same resources.
    programs: Vec<[OnceLock<Box<PairProgram>>; 2]>,
}

/// The lookup for one pair of kinds. Its arguments and its results lie chunk by chunk.
struct PairProgram {
    program: Program,
    arguments: Memory,
    results: Memory,
    images: MemoryArray,
    descriptors: [Memory; 2],
}

/// What a thread keeps from one call to the next. The shader's own machine is in use meanwhile.
#[derive(Default)]
struct Workspace {
    machine: Machine,
    arguments: Vec<Chunk>,
    results: Vec<Chunk>,
}

/// Some lanes of a chunk.
type Part = (usize, Chunks);

impl OnDemand {
    fn build(&self, pair: usize, is_uniform: bool, level: Level) -> PairProgram {
        let mut b = Builder::new();
        let [arguments, of_image, of_sampler] = [(); 3].map(|()| b.memory(Sharing::Constant));
        let (results, images) = (
            b.memory(Sharing::PerLane),
            b.memory_array(Sharing::Constant),
        );
        let at = |b: &mut Builder, first: Value, position: usize| {
            b.with(Op::IAdd, first, (position * CHUNK_LANES) as u32)
        };
        let own_arguments = b.scratch_address(self.arguments.len() as u32);
        let first = if is_uniform {
            Value::ZERO
        } else {
            own_arguments
        };
        let [index, image_start, sampler_start] = argument::OF_RESOURCES.map(|position| {
            let address = at(&mut b, first, position);
            b.load(arguments, address)
        });

        let (lookup, mut coordinate) = (
            Lookup {
                coordinate: &self.coordinate,
                ..self.lookup
            },
            Vec::new(),
        );
        let lookup = map_operands(&lookup, &mut coordinate, |operand| {
            if let Some(&(_, bits)) = self.constants.iter().find(|(it, _)| *it == operand) {
                return b.uint(bits);
            }
            let position = self.arguments.iter().rposition(|&it| it == operand);
            let address = at(
                &mut b,
                own_arguments,
                position.expect("each operand is passed"),
            );
            b.load(arguments, address)
        });
        let (mut image, mut sampler) = self.choices.pair(pair);
        image.memory = b.element(images, index);
        image.descriptor = Descriptor {
            memory: of_image,
            start: image_start,
        };
        sampler.descriptor = Descriptor {
            memory: of_sampler,
            start: sampler_start,
        };
        let texel = image.sample(
            &mut b,
            &sampler,
            &Lookup {
                coordinate: &coordinate,
                ..lookup
            },
        );

        let own_results = b.scratch_address(4);
        for (position, component) in texel.into_iter().enumerate() {
            let (address, component) = (
                at(&mut b, own_results, position),
                b.canonical_nan(component),
            );
            b.store(results, address, &[component]);
        }
        PairProgram {
            program: b.finish(level),
            arguments,
            results,
            images,
            descriptors: [of_image, of_sampler],
        }
    }

    /// Leaves the results of one pair's lanes in the workspace.
    fn run_pair(&self, batch: &Batch<'_, '_>, pair: usize, parts: &[Part], space: &mut Workspace) {
        let resources =
            |chunk, lane: usize| argument::OF_RESOURCES.map(|at| batch.argument(at, chunk)[lane]);
        let first = resources(parts[0].0, parts[0].1.0.trailing_zeros() as usize);
        let is_uniform = (parts.iter())
            .all(|&(chunk, mut lanes)| lanes.all(|lane| resources(chunk, lane) == first));
        space.arguments.clear();
        for &(chunk, _) in parts {
            (space.arguments).extend((0..self.arguments.len()).map(|at| batch.argument(at, chunk)));
        }
        if is_uniform {
            for (position, value) in argument::OF_RESOURCES.into_iter().zip(first) {
                space.arguments[position][0] = value;
            }
        }
        space.results.resize(4 * parts.len(), Chunk::default());

        let build = || self.build(pair, is_uniform, batch.level()).into();
        let code = self.programs[pair][usize::from(is_uniform)].get_or_init(build);
        let ((image, sampler), mut memories) = (self.choices.pair(pair), Memories::default());
        memories.bind(code.arguments, space.arguments.as_flattened());
        memories.bind(code.results, space.results.as_flattened_mut());
        memories.bind_array(code.images, batch.elements(self.choices.element.0));
        for (memory, descriptor) in code
            .descriptors
            .into_iter()
            .zip([image.descriptor, sampler.descriptor])
        {
            memories.bind(memory, batch.memory(descriptor.memory));
        }
        let mut session = space.machine.start(&code.program, &memories, parts.len());
        let ran = session.run(parts.len(), &[], &mut Host::new(Duration::MAX));
        ran.expect("it has no time limit");
    }
}

impl Routine for OnDemand {
    fn run(&self, batch: &mut Batch<'_, '_>) {
        thread_local!(static WORKSPACE: RefCell<Workspace> = RefCell::default());

        let mut left: SmallVec<[Part; 16]> =
            batch.chunks().map(|it| (it, batch.lanes(it))).collect();
        for (&(chunk, _), component) in left
            .iter()
            .flat_map(|part| [0, 1, 2, 3].map(|it| (part, it)))
        {
            batch.set_result(component, chunk, Chunk::default());
        }
        while let Some(&(chunk, lanes)) = left.iter().find(|(_, lanes)| lanes.0 != 0) {
            let pair = batch.argument(argument::PAIR, chunk)[lanes.0.trailing_zeros() as usize];
            let take = |(chunk, lanes): &mut Part| {
                let taken = lanes.0 & batch.lanes_with(argument::PAIR, *chunk, pair).0;
                lanes.0 &= !taken;
                (taken != 0).then_some((*chunk, Chunks(taken)))
            };
            let parts: SmallVec<[Part; 16]> = left.iter_mut().filter_map(take).collect();
            if pair as usize >= self.programs.len() {
                continue;
            }
            WORKSPACE.with_borrow_mut(|space| {
                self.run_pair(batch, pair as usize, &parts, space);
                for (&(chunk, lanes), texel) in parts.iter().zip(space.results.chunks(4)) {
                    for (component, words) in texel.iter().enumerate() {
                        batch.set_result_in(component, (chunk, lanes), words);
                    }
                }
            });
        }
    }
}
