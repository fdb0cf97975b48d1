//! What the programs of all the stages have in common.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use isogfx_api::Result;
use isogfx_lanes::{
    BATCH_LANES, Builder, CHUNK_LANES, Host, Memories, Memory, Program, Sharing, TimedOut, Value,
};
use isogfx_shader::ir::{BuiltIn, Module};

use crate::bindings::{Interface, Key, Resources};
use crate::engine::Engine;
use crate::lower::{self, Port, Stage};
use crate::parallel::{lend, with_machine};
use crate::raster::vertex::{Assembled, Assembly, Bindings, DrawParameters};

/// One of a pipeline's shaders, and what its program is specialized on.
pub struct BoundShader<'a> {
    pub module: &'a Arc<Module>,
    pub interface: &'a Interface,
    pub key: &'a Key,
}

/// A program whose lanes take consecutive items.
pub struct Kernel {
    pub program: Program,
    /// The batch's first item, and how many it has.
    batch: Memory,
}

impl Kernel {
    /// `body` gets the first item of the batch, and is built for the lanes that have one.
    pub fn new<T>(
        mut b: Builder,
        engine: &Engine,
        body: impl FnOnce(&mut Builder, Value) -> Result<T>,
    ) -> Result<(Self, T)> {
        let batch = b.memory(Sharing::Batch);
        let [first, count] = [0, 1].map(|word| b.load_at(batch, word));
        let live = b.ilt(Value::LANE, count);
        let built = b.when(live, |b| body(b, first))?;
        let program = b.finish(engine.level);
        Ok((Self { program, batch }, built))
    }

    /// Runs items, in as many batches as they fill.
    pub fn run(
        &self,
        memories: &Memories<'_>,
        items: Range<u32>,
        host: &mut Host<'_>,
    ) -> Result<(), TimedOut> {
        let chunks = |lanes: u32| (lanes as usize).div_ceil(CHUNK_LANES);
        with_machine(|machine| {
            let most = BATCH_LANES.min(items.len() as u32).max(1);
            let mut session = machine.start(&self.program, memories, chunks(most));
            items
                .clone()
                .step_by(BATCH_LANES as usize)
                .try_for_each(|first| {
                    let batch = [first, BATCH_LANES.min(items.end - first)];
                    session.run(chunks(batch[1]), &[(self.batch, batch[..].into())], host)
                })
        })
    }
}

/// A kernel that runs one of the pipeline's shaders.
pub struct ShaderKernel {
    kernel: Kernel,
    module: Arc<Module>,
    resources: Resources,
    /// The memory of the [`DrawParameters`].
    parameters: Memory,
}

/// What is the same for all the invocations in a batch of a [`ShaderKernel`].
pub struct Batch {
    /// The number of the first lane's item.
    pub first: Value,
    /// `gl_ViewIndex`.
    pub view: Value,
}

/// Appends the shader to its kernel, and gives its outputs.
pub type Lower<'a> = dyn Fn(&mut Builder, &mut dyn Stage) -> Result<Vec<(Port, Value)>> + 'a;

impl ShaderKernel {
    /// As [`Kernel::new`].
    pub fn new<T>(
        mut b: Builder,
        shader: &BoundShader<'_>,
        engine: &Engine,
        body: impl FnOnce(&mut Builder, Batch, &Lower<'_>) -> Result<T>,
    ) -> Result<(Self, T)> {
        let module = shader.module.clone();
        let resources = Resources::declare(&mut b, shader.interface, shader.key);
        let lower = |b: &mut Builder, stage: &mut dyn Stage| {
            Ok(lower::shader(
                b,
                &module,
                &resources,
                &engine.checker,
                engine.variation,
                stage,
            )?
            .ports)
        };
        let parameters = b.memory(Sharing::Constant);
        let view = DrawParameters::load(&mut b, parameters, BuiltIn::ViewIndex);
        let (kernel, built) =
            Kernel::new(b, engine, |b, first| body(b, Batch { first, view }, &lower))?;
        let kernel = Self {
            kernel,
            module,
            resources,
            parameters,
        };
        Ok((kernel, built))
    }

    pub fn is_order_dependent(&self) -> bool {
        self.kernel.program.is_order_dependent()
    }

    /// The shader's resources, to which a stage adds its own memories.
    pub fn memories<'a>(&self, bindings: &'a Bindings<'_>) -> Memories<'a> {
        let mut memories = Memories::default();
        self.resources.bind(&bindings.bound, &mut memories);
        memories.bind(self.parameters, bindings.parameters.words());
        memories
    }

    /// As [`Kernel::run`].
    pub fn run(
        &self,
        engine: &Engine,
        memories: &Memories<'_>,
        items: Range<u32>,
        host: &mut Host<'_>,
    ) -> Result<()> {
        (self.kernel.run(memories, items, host)).map_err(|stop| engine.timeout(&self.module, stop))
    }
}

/// The lists that a thread fills and empties within one job.
#[derive(Default)]
pub struct Workspace {
    pub assembly: Assembly,
    pub primitives: Vec<Assembled>,
    pub words: [Vec<u32>; 4],
}

impl Workspace {
    /// Lends this thread's.
    pub fn with<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        thread_local!(static WORKSPACE: Cell<Workspace> = Cell::default());
        lend(&WORKSPACE, work)
    }
}
