//! Lowers the IR to naga's, and writes out as shader code whatever naga and wgpu lack.
//!
//! The code depends on a little of what is bound, such as a texel buffer's format. So a pipeline
//! first states its needs, and is lowered once for each layout that its groups turn out to have.
//!
//! Inputs and outputs are private variables here, which only [`entry`] connects to the rasterizer.
//! So a stage that wgpu lacks can run as a compute shader: its IR is rewritten to load and store
//! those variables from storage buffers in [`INTERNAL_GROUP`](crate::binding::INTERNAL_GROUP).

mod arithmetic;
mod atomic;
mod body;
mod code;
mod draw_inputs;
mod entry;
mod fence;
mod globals;
mod layout;
mod placement;
mod texels;
mod types;
mod usage;
mod varyings;
mod words;
mod zeroing;

use std::cell::{Cell, OnceCell, RefCell};

use isogfx_api::{Error, Result};
use isogfx_shader::ir::{FunctionId, GlobalId, Module, Scalar, Space, Stage, Type};
use naga::{GlobalVariable, Handle};
use rustc_hash::FxHashMap;

pub use draw_inputs::{DrawInput, writes_layer};
pub use globals::{block_size, has_wide_atomics, run_time_array};
pub use placement::{Bound, Part, Placement};
pub use texels::MIRROR_HEADER_BYTES;
pub use types::held_as;
pub use usage::{Usage, Use};
pub use varyings::{Channel, cull_distance_count, link};

use crate::driver::Target;
use body::Copies;
use code::{Code, SharedModule, Val};
use fence::Ordering;
use globals::Declared;
use usage::Handles;

/// The name of every entry point.
pub const ENTRY_POINT: &str = "main";

/// What a render pipeline's shaders are connected to.
#[derive(Clone, Copy, Default)]
pub struct Raster<'a> {
    /// The location and component type of each vertex attribute.
    pub attributes: &'a [(u32, naga::Scalar)],
    /// The location of the attribute that brings each input which wgpu lacks.
    pub draw_inputs: &'a [(u32, DrawInput)],
    pub channels: &'a [Channel],
    /// The location and component type of each colour target.
    pub targets: &'a [(u32, naga::Scalar)],
    pub dual_source: bool,
    /// The depths that a fragment may write, if there is a depth target.
    pub depths: Option<[f32; 2]>,
    pub points: bool,
    /// Whether the depths of the viewport fall. wgpu's cannot, so the shader mirrors z.
    pub reversed_depth: bool,
    pub samples: u32,
}

/// One shader to lower.
pub struct Request<'a> {
    pub module: &'a Module,
    pub usage: &'a Usage,
    pub target: Target,
    pub raster: Raster<'a>,
    /// Where each element of each resource is bound.
    pub placement: &'a dyn Fn(GlobalId, u32) -> Option<Placement<'a>>,
}

/// What the functions of a shader share while it is lowered.
struct Lowering<'a> {
    module: &'a Module,
    usage: &'a Usage,
    target: Target,
    raster: Raster<'a>,
    output: SharedModule,
    /// For each global, its declaration or those of its elements. An unused one has none.
    globals: Vec<Vec<Declared>>,
    copies: FxHashMap<GlobalId, Copies>,
    /// Whether the fragment was discarded, in a shader that goes on after that.
    demoted: Option<Handle<GlobalVariable>>,
    /// The column and the row of the fragment in its quad, if a derivative needs them.
    pixel_parity: Option<Handle<GlobalVariable>>,
    /// Whether it was discarded for good, where the driver lets it go on all the same.
    terminated: Option<Handle<GlobalVariable>>,
    /// Whether `terminated` is acted on only at the end of the entry point.
    kills_last: bool,
    /// Whether a loop is left once `terminated` is set.
    loops_until_terminated: Cell<bool>,
    /// How the buffers that the shader writes keep to its fences.
    ordering: Ordering,
    instances: RefCell<FxHashMap<(FunctionId, Handles), Handle<naga::Function>>>,
    /// Whether each shared array has one more element than it declares.
    has_spares: bool,
    refusal: OnceCell<&'static str>,
}

/// Lowers a vertex, fragment or compute shader. Its loops need no bounding.
pub fn lower(request: &Request<'_>) -> Result<naga::Module> {
    lower_with(request, false)
}

fn lower_with(request: &Request<'_>, kills_last: bool) -> Result<naga::Module> {
    let Request {
        module,
        usage,
        target,
        raster,
        ..
    } = *request;
    let mut shader = Lowering {
        module,
        usage,
        target,
        raster,
        output: SharedModule::default(),
        globals: module.globals.iter().map(|_| Vec::new()).collect(),
        copies: FxHashMap::default(),
        demoted: None,
        pixel_parity: None,
        terminated: None,
        kills_last,
        loops_until_terminated: Cell::new(false),
        ordering: Ordering::Native,
        has_spares: target.shared_memory_with_spares > 0
            && globals::shared_bytes_with_spares(module, usage)
                <= target.shared_memory_with_spares.into(),
        instances: RefCell::default(),
        refusal: OnceCell::new(),
    };
    if usage.fences_between_atomics(module) && !(module.stage == Stage::Compute && target.fences) {
        shader.ordering = Ordering::Dependent {
            results: shader.private(&Type::U32),
            awaited: shader.private(&Type::U32),
        };
    }
    for (id, global, uses) in usage.used(module) {
        shader.globals[id.index()] = shader.declare(id, request);
        let is_input = matches!(global.space, Space::Input(_));
        if is_input && uses.intersects(Use::AT_CENTROID | Use::AT_OFFSET) {
            shader.copies.insert(id, Copies::declare(&shader, global));
        }
    }
    shader.demoted = (usage.demotes && usage.derivatives).then(|| shader.private(&Type::BOOL));
    let parity = Type::Vector(Scalar::U32, 2);
    shader.pixel_parity = usage.coarse_derivatives.then(|| shader.private(&parity));
    let kills = usage.terminates
        || raster.channels.iter().any(Channel::is_cull_flags)
        || (usage.demotes && shader.demoted.is_none());
    shader.terminated = (kills && module.stage == Stage::Fragment && !target.discard_ends)
        .then(|| shader.private(&Type::BOOL));
    let entry_point = entry::entry_point(&shader);
    if let Some(&what) = shader.refusal.get() {
        return Err(Error::Unsupported {
            what: what.to_owned(),
        });
    }
    // A compiler may take what follows a `Kill` for unreachable, and so drop the flag that ends a loop.
    if shader.loops_until_terminated.get() && !kills_last {
        return lower_with(request, true);
    }
    let mut lowered = shader.output.take();
    lowered.entry_points.push(entry_point);
    Ok(lowered)
}

impl Lowering<'_> {
    /// Makes the lowering fail, once it is over.
    fn refuse(&self, what: &'static str) {
        self.refusal.get_or_init(|| what);
    }

    /// Discards the fragment where `condition` holds. If the driver lets the invocation go on, it
    /// then writes nothing and leaves each long loop.
    fn terminate(&self, code: &Code, condition: Val<'_>) {
        code.guard(Some(condition), || {
            if let Some(flag) = self.terminated {
                code.global(flag).store(code.bool(true));
            }
            if !self.kills_last {
                code.push(naga::Statement::Kill);
            }
        });
    }

    /// The copy of a function that is for these handles.
    fn instance(&self, id: FunctionId, handles: Handles) -> Handle<naga::Function> {
        let key = (id, handles);
        if let Some(&known) = self.instances.borrow().get(&key) {
            return known;
        }
        let function = body::translate(self, self.module.function(id), &key.1);
        let handle = self
            .output
            .borrow_mut()
            .functions
            .append(function, naga::Span::UNDEFINED);
        self.instances.borrow_mut().insert(key, handle);
        handle
    }
}
