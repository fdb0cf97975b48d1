//! Finds what a module does with each global, which decides how that is declared and bound.

use isogfx_shader::ir::{
    AtomicTarget, BuiltIn, Constant, Dimension, Function, FunctionId, Global, GlobalId,
    InterpolationPoint, Level, Memory, Module, Op, Sample, Scalar, StatementKind, Step, Type,
    ValueId,
};
use rustc_hash::FxHashSet;

use super::layout::MemberPath;

bitflags::bitflags! {
    /// What is done with a global.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Use: u16 {
        /// Loaded, or fetched by texel.
        const READ = 1;
        const WRITE = 1 << 1;
        const ATOMIC = 1 << 2;
        /// Asked for its size.
        const QUERY = 1 << 3;
        /// Filtered by the hardware.
        const FILTER = 1 << 4;
        /// Filtered by the hardware, with a comparison.
        const COMPARE = 1 << 5;
        /// Gathered from as integers, which needs a sampler that does not filter.
        const GATHER_INTEGERS = 1 << 6;
        /// Sampled in a way that naga lacks, by code that depends on the sampler's state.
        const EMULATE = 1 << 7;
        /// Sampled at a level that may be fractional.
        const LEVEL = 1 << 8;
        /// An input that is interpolated at the centroid.
        const AT_CENTROID = 1 << 9;
        /// An input that is interpolated at a sample or an offset.
        const AT_OFFSET = 1 << 10;
    }
}

/// For each parameter of a function, the global that it stands for if it is a handle.
pub type Handles = Vec<Option<GlobalId>>;

/// What a whole module does.
#[derive(Debug)]
pub struct Usage {
    globals: Vec<Use>,
    atomics: FxHashSet<(GlobalId, MemberPath)>,
    /// Whether a fragment looks at its neighbours.
    pub derivatives: bool,
    /// Whether it takes a derivative that is not asked to be fine.
    pub coarse_derivatives: bool,
    pub demotes: bool,
    pub terminates: bool,
    /// The memory that its fences order.
    pub fenced: Memory,
    /// Whether it may give a point another size than 1.
    pub sizes_points: bool,
}

/// The global that a value is a handle to.
pub fn origin(function: &Function, handles: &Handles, value: ValueId) -> Option<GlobalId> {
    match function.value(value).op {
        Op::Resource(global, _) => Some(global),
        Op::Parameter(position) => handles[position as usize],
        _ => None,
    }
}

/// Whether a value is the constant zero.
pub fn is_zero(function: &Function, value: ValueId) -> bool {
    matches!(
        function.value(value).op,
        Op::Constant(Constant::Zero | Constant::Scalar(0))
    )
}

/// How a sample is taken.
pub fn sampling_method(function: &Function, sample: &Sample) -> Use {
    let Type::Image(image) = function.value(sample.image).ty else {
        return Use::empty();
    };
    let level_zero = match sample.level {
        _ if sample.gather.is_some() => true,
        Level::Explicit(level) => is_zero(function, level),
        _ => false,
    };
    match sample.level {
        // Only a cube has no border, whose colour wgpu gives as floats.
        _ if image.scalar != Scalar::F32
            && sample.gather.is_some()
            && image.dimension == Dimension::Cube =>
        {
            Use::GATHER_INTEGERS
        }
        _ if image.scalar != Scalar::F32 || image.dimension == Dimension::Buffer => Use::EMULATE,
        Level::Implicit if sample.compare.is_some() => Use::COMPARE,
        _ if sample.compare.is_some() && level_zero => Use::COMPARE,
        _ if sample.compare.is_some() => Use::EMULATE,
        Level::Explicit(_) if !level_zero => Use::FILTER | Use::LEVEL,
        _ => Use::FILTER,
    }
}

impl Usage {
    pub fn of(module: &Module) -> Self {
        let mut usage = Self {
            globals: vec![Use::empty(); module.globals.len()],
            atomics: FxHashSet::default(),
            derivatives: false,
            coarse_derivatives: false,
            demotes: false,
            terminates: false,
            fenced: Memory::empty(),
            sizes_points: false,
        };
        let mut seen = FxHashSet::default();
        let mut pending = vec![(module.entry, Handles::new())];
        while let Some(instance) = pending.pop() {
            if seen.insert(instance.clone()) {
                usage.scan(
                    module,
                    module.function(instance.0),
                    &instance.1,
                    &mut pending,
                );
            }
        }
        usage
    }

    pub fn of_global(&self, id: GlobalId) -> Use {
        self.globals[id.index()]
    }

    /// The globals that are used, and how.
    pub fn used<'a>(
        &'a self,
        module: &'a Module,
    ) -> impl Iterator<Item = (GlobalId, &'a Global, Use)> {
        let all = (0..).map(GlobalId).zip(&module.globals);
        all.map(|(id, global)| (id, global, self.of_global(id)))
            .filter(|(.., uses)| !uses.is_empty())
    }

    /// Whether it does this to any buffer or image.
    pub fn uses_resource(&self, module: &Module, how: Use) -> bool {
        self.used(module)
            .any(|(_, global, uses)| global.binding().is_some() && uses.contains(how))
    }

    /// Whether a fence may order buffers or images for another invocation. Without a barrier that
    /// waits, that takes an atomic to tell the other that the fence has been passed.
    pub fn fences_between_atomics(&self, module: &Module) -> bool {
        self.fenced.intersects(Memory::BUFFERS | Memory::IMAGES)
            && self.uses_resource(module, Use::ATOMIC)
    }

    /// The scalars of a global that are updated atomically.
    pub fn atomics_in(&self, id: GlobalId) -> Vec<&[u32]> {
        self.atomics
            .iter()
            .filter(|(global, _)| *global == id)
            .map(|(_, path)| &path[..])
            .collect()
    }

    fn scan(
        &mut self,
        module: &Module,
        function: &Function,
        handles: &Handles,
        calls: &mut Vec<(FunctionId, Handles)>,
    ) {
        for statement in function.statements() {
            match &statement.kind {
                StatementKind::Let(value) => {
                    self.scan_op(module, function, handles, &function.value(*value).op)
                }
                StatementKind::Store(place, value) => {
                    self.add(place.global(), Use::WRITE);
                    let built_in = place.global().and_then(|id| module.global(id).built_in());
                    let one = Op::Constant(Constant::Scalar(1_f32.to_bits().into()));
                    self.sizes_points |=
                        built_in == Some(BuiltIn::PointSize) && function.value(*value).op != one;
                }
                StatementKind::StoreTexel(texel, _) => {
                    self.add(origin(function, handles, texel.image), Use::WRITE)
                }
                StatementKind::Call {
                    function: callee,
                    arguments,
                    ..
                } => {
                    let passed = arguments
                        .iter()
                        .map(|&argument| origin(function, handles, argument));
                    calls.push((*callee, passed.collect()));
                }
                StatementKind::Demote => self.demotes = true,
                StatementKind::Terminate => self.terminates = true,
                StatementKind::Barrier(barrier)
                    if barrier.is_fence() || barrier.orders_across_workgroups() =>
                {
                    self.fenced |= barrier.memory
                }
                _ => {}
            }
        }
    }

    fn scan_op(&mut self, module: &Module, function: &Function, handles: &Handles, op: &Op) {
        let origin = |handle| origin(function, handles, handle);
        let atomic = Use::READ | Use::WRITE | Use::ATOMIC;
        match op {
            Op::Load(place) => self.add(place.global(), Use::READ),
            Op::ArrayLength(place) => self.add(place.global(), Use::QUERY),
            Op::Interpolate(place, InterpolationPoint::Centroid) => {
                self.add(place.global(), Use::AT_CENTROID)
            }
            Op::Interpolate(place, _) => self.add(place.global(), Use::AT_OFFSET),
            Op::Atomic(AtomicTarget::Place(place), ..) => {
                self.add(place.global(), atomic);
                let members = |id| (id, members_on(&module.global(id).ty, &place.path));
                self.atomics.extend(place.global().map(members));
            }
            Op::Atomic(AtomicTarget::Texel(texel), ..) => self.add(origin(texel.image), atomic),
            Op::Fetch(texel) => self.add(origin(texel.image), Use::READ),
            Op::Query(image, _) => self.add(origin(*image), Use::QUERY),
            Op::Sample(sample) | Op::QueryLod(sample) => {
                let method = match op {
                    Op::Sample(_) => sampling_method(function, sample),
                    _ => Use::EMULATE,
                };
                self.add(origin(sample.image), method);
                self.add(sample.sampler.and_then(origin), method);
                self.derivatives |= matches!(sample.level, Level::Implicit | Level::Bias(_));
            }
            Op::Derivative { fine, .. } => {
                self.derivatives = true;
                self.coarse_derivatives |= *fine != Some(true);
            }
            Op::Subgroup(_) => self.derivatives = true,
            _ => {}
        }
    }

    fn add(&mut self, global: Option<GlobalId>, uses: Use) {
        if let Some(global) = global {
            self.globals[global.index()] |= uses;
        }
    }
}

fn members_on(ty: &Type, path: &[Step]) -> MemberPath {
    let (mut ty, mut members) = (ty.clone(), Vec::new());
    for step in path {
        let index = step.typical_index();
        if matches!(ty, Type::Struct(_)) {
            members.push(index);
        }
        ty = ty.part(index);
    }
    members
}
