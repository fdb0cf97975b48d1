//! What a module needs from its pipeline.

mod features;
mod handles;
pub(crate) mod interface;

pub use features::ShaderFeatures;
pub use interface::InterfaceSlot;

use crate::{
    external,
    ir::{
        Access, AtomicTarget, Binding, BuiltIn, Global, GlobalId, ImageType, Layout, Link, Module,
        Op, Sampling, Space, Stage, StatementKind, Type,
    },
};

/// The facts about a [`Module`] that a pipeline is checked against and built from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reflection {
    /// The resources that it uses, sorted by binding. Several may share one binding.
    pub resources: Vec<Resource>,
    /// Whether it stores, or updates atomically, through a device address.
    pub writes_addressed: bool,
    /// The bytes of push constants that it reads, counted from offset 0.
    pub push_constant_size: u32,
    /// Its declared inputs that have a location.
    pub inputs: Vec<InterfaceSlot>,
    /// Its declared outputs that have a location.
    pub outputs: Vec<InterfaceSlot>,
    /// The built-in inputs that it uses.
    pub built_in_inputs: Vec<BuiltIn>,
    /// The built-in outputs that it uses.
    pub built_in_outputs: Vec<BuiltIn>,
    /// The bytes of shared memory that it uses, without padding.
    pub shared_memory_size: u64,
    /// Whether it is a fragment shader that runs for each sample.
    pub per_sample: bool,
    /// The optional features that it needs.
    pub features: ShaderFeatures,
}

/// A buffer, image or sampler that a module uses.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    /// Its variable.
    pub global: GlobalId,
    /// Its name in the source.
    pub name: String,
    /// Where it is bound.
    pub binding: Binding,
    /// What it is.
    pub kind: ResourceKind,
    /// Whether the code stores to it or updates it atomically.
    pub written: bool,
    /// Whether it is one of the three parts of an [external texture](crate::external).
    pub external: bool,
}

/// What a [`Resource`] is.
#[derive(Clone, Debug, PartialEq)]
pub enum ResourceKind {
    /// A uniform block.
    UniformBuffer {
        /// The end of its last member.
        min_size: u64,
    },
    /// A buffer block.
    StorageBuffer {
        /// The end of its last member, where a run-time array has no elements.
        min_size: u64,
        /// What the declaration allows.
        access: Access,
    },
    /// A texture, a storage image or a texel buffer.
    Image(ImageUse),
    /// A sampler that is apart from its texture.
    Sampler {
        /// Whether the code compares depths with it, or else declares it for that.
        comparison: bool,
    },
}

/// An image and what a module does with it.
#[derive(Clone, Debug, PartialEq)]
pub struct ImageUse {
    /// Its type.
    pub ty: ImageType,
    /// What the declaration allows.
    pub access: Access,
    /// A storage image's declared format, as its language names it.
    pub format: Option<&'static str>,
    /// Whether it is read through a sampler, and not only by texel.
    pub sampled: bool,
    /// Whether it is sampled with a depth comparison.
    pub compared: bool,
    /// Whether its texels are updated atomically.
    pub atomic: bool,
    /// The separate samplers that it is sampled with.
    pub samplers: Vec<GlobalId>,
}

impl Reflection {
    /// Examines a module.
    pub fn of(module: &Module) -> Self {
        let mut reflection = Self {
            inputs: interface::slots(module, false),
            outputs: interface::slots(module, true),
            ..Self::default()
        };
        for (index, global) in module.globals.iter().enumerate() {
            if global.used {
                reflection.add(module, GlobalId(index as u32), global);
            }
        }
        reflection
            .resources
            .sort_by_key(|resource| resource.binding);
        for global in written_globals(module) {
            if let Some(resource) = reflection.resource_mut(global) {
                resource.written = true;
            }
            reflection.writes_addressed |=
                matches!(module.global(global).space, Space::Addressed(_));
        }
        handles::record_uses(module, &mut reflection);
        reflection.per_sample = module.stage == Stage::Fragment && reflection.reads_samples();
        reflection.features = features::needed(module, &reflection);
        reflection
    }

    /// Whether it writes any buffer or image.
    pub fn writes(&self) -> bool {
        self.writes_addressed || self.resources.iter().any(|resource| resource.written)
    }

    /// The resource of this global, if the module uses it.
    pub fn resource(&self, global: GlobalId) -> Option<&Resource> {
        self.resources
            .iter()
            .find(|resource| resource.global == global)
    }

    fn resource_mut(&mut self, global: GlobalId) -> Option<&mut Resource> {
        self.resources
            .iter_mut()
            .find(|resource| resource.global == global)
    }

    fn reads_samples(&self) -> bool {
        let per_sample = |input: &InterfaceSlot| input.slot.sampling == Sampling::Sample;
        self.inputs
            .iter()
            .any(|input| input.used && per_sample(input))
            || self.built_in_inputs.contains(&BuiltIn::SampleId)
            || self.built_in_inputs.contains(&BuiltIn::SamplePosition)
    }

    fn add(&mut self, module: &Module, id: GlobalId, global: &Global) {
        let one = |binding: &Binding| match binding.count {
            Some(_) => global.ty.part(0),
            None => global.ty.clone(),
        };
        let (binding, kind) = match &global.space {
            Space::Private | Space::Addressed(_) => return,
            Space::Shared => {
                let size = packed_size(&global.ty);
                self.shared_memory_size = self.shared_memory_size.saturating_add(size);
                return;
            }
            Space::Input(varying) | Space::Output(varying) => {
                match (&global.space, &varying.link) {
                    (_, Link::Slots(_)) => {}
                    (Space::Input(_), Link::BuiltIn(input)) => self.built_in_inputs.push(*input),
                    (_, Link::BuiltIn(output)) => self.built_in_outputs.push(*output),
                }
                return;
            }
            Space::PushConstant(layout) => {
                let size = extent(&global.ty, layout).try_into().unwrap_or(u32::MAX);
                self.push_constant_size = self.push_constant_size.max(size);
                return;
            }
            Space::Uniform(binding, layout) => {
                let min_size = extent(&one(binding), layout);
                (*binding, ResourceKind::UniformBuffer { min_size })
            }
            Space::Storage(binding, layout, access) => {
                let (min_size, access) = (extent(&one(binding), layout), *access);
                (*binding, ResourceKind::StorageBuffer { min_size, access })
            }
            Space::Handle {
                binding,
                access,
                format,
            } => (*binding, handle_kind(&one(binding), *access, *format)),
        };
        self.resources.push(Resource {
            global: id,
            name: global.name.clone(),
            binding,
            kind,
            written: false,
            external: is_external(module, binding),
        });
    }
}

fn handle_kind(ty: &Type, access: Access, format: Option<&'static str>) -> ResourceKind {
    match *ty {
        Type::Image(ty) => ResourceKind::Image(ImageUse {
            ty,
            access,
            format,
            sampled: false,
            compared: false,
            atomic: false,
            samplers: Vec::new(),
        }),
        _ => ResourceKind::Sampler {
            comparison: matches!(ty, Type::Sampler { comparison: true }),
        },
    }
}

fn is_external(module: &Module, binding: Binding) -> bool {
    let parameters = Binding {
        binding: binding.binding % external::CHROMA_BINDING + external::PARAMETERS_BINDING,
        ..binding
    };
    let mut globals = module.globals.iter();
    globals.any(|global| {
        global.used && matches!(global.space, Space::Uniform(at, _) if at == parameters)
    })
}

fn written_globals(module: &Module) -> impl Iterator<Item = GlobalId> {
    module.functions.iter().flat_map(|function| {
        function.statements().filter_map(|statement| {
            let place = match &statement.kind {
                StatementKind::Store(place, _) => place,
                StatementKind::Let(value) => match &function.value(*value).op {
                    Op::Atomic(AtomicTarget::Place(place), ..) => place,
                    _ => return None,
                },
                _ => return None,
            };
            place.global()
        })
    })
}

/// One past the last byte that a type occupies.
fn extent(ty: &Type, layout: &Layout) -> u64 {
    let end_of = |index: u32| {
        let (offset, part) = layout.part(index);
        u64::from(offset) + extent(&ty.part(index), part)
    };
    match (ty, ty.part_count()) {
        (Type::Scalar(scalar), _) => scalar.size().into(),
        (Type::Struct(_), Some(count)) => (0..count).map(end_of).max().unwrap_or(0),
        (_, Some(count @ 1..)) => end_of(count - 1),
        _ => 0,
    }
}

/// The bytes that a type's scalars take when laid end to end.
fn packed_size(ty: &Type) -> u64 {
    match (ty, ty.part_count()) {
        (Type::Scalar(scalar), _) => scalar.size().into(),
        (Type::Struct(ty), _) => {
            let sizes = ty.members.iter().map(|member| packed_size(&member.ty));
            sizes.fold(0, u64::saturating_add)
        }
        (_, Some(count)) => packed_size(&ty.part(0)).saturating_mul(count.into()),
        _ => 0,
    }
}
