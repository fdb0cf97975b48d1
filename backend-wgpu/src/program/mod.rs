//! Shaders that wgpu can run together, and their wgpu pipeline for each set of layouts.

mod render;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;

use isogfx_api::backend::{ComputePipelineDesc, PipelineLayout, RenderPipelineDesc};
use isogfx_api::{IndexFormat, RenderState, Result};
use isogfx_shader::ir::{BuiltIn, Function, FunctionId, Module, Stage};
use parking_lot::Mutex;

use crate::binding::{GROUPS, Layout, NeedsByGroup, NeedsCache, Places, gather_needs};
use crate::driver;
use crate::gpu::Gpu;
use crate::lower::{self, DrawInput, ENTRY_POINT, Raster, Usage, Use};
use crate::memo::Memo;

/// What a device's programs share.
pub struct Compiler {
    gpu: Arc<Gpu>,
    needs: NeedsCache,
}

impl Compiler {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        Self {
            gpu,
            needs: NeedsCache::default(),
        }
    }
}

/// A compute shader, or a vertex and a fragment shader with their fixed-function state.
pub struct Program {
    label: String,
    pub needs: NeedsByGroup,
    /// Whether a shader writes a buffer, or an image through one.
    pub writes: bool,
    /// The bytes of push constants, in whole `vec4`s.
    pub immediate_size: u32,
    /// The inputs that wgpu lacks. Each takes a vertex buffer slot, after the user's.
    pub draw_inputs: Vec<DrawInput>,
    /// Whether it chooses the layer of each primitive.
    pub writes_layer: bool,
    /// The compute shader, or the vertex shader and then any fragment shader.
    shaders: Vec<ProgramStage>,
    render: Option<RenderState>,
    writes_depth: bool,
    variants: Memo<Variant>,
    /// The variants for other depth ranges than the full one, with the last used at the back.
    ranged: Mutex<VecDeque<Variant>>,
}

struct ProgramStage {
    module: Arc<Module>,
    usage: Usage,
    places: Places,
}

/// The layout of each group that a pipeline needs.
pub type Layouts<'a> = [Option<&'a Layout>; GROUPS];

/// What a draw builds into a variant, besides the layouts.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct DrawState {
    /// The format of an indexed draw, by which a strip restarts.
    pub indices: Option<IndexFormat>,
    /// Whether the viewport's depths fall.
    pub reversed_depth: bool,
    /// The viewport's least and greatest depth, to which Vulkan does not clamp a depth that a shader writes.
    pub depth_range: Option<[f32; 2]>,
}

const FULL_DEPTH_RANGE: [f32; 2] = [0.0, 1.0];
/// A program may give every frame a new depth range, so a pipeline keeps only this many.
const MAX_RANGED_VARIANTS: usize = 16;

struct Variant {
    /// The addresses of the layouts, which the pipeline's needs keep alive.
    layouts: [usize; GROUPS],
    draw: DrawState,
    raw: Raw,
}

#[derive(Clone, PartialEq)]
pub enum Raw {
    Render(wgpu::RenderPipeline),
    Compute(wgpu::ComputePipeline),
}

impl Program {
    pub fn compute(compiler: &Compiler, desc: &ComputePipelineDesc) -> Result<Self> {
        Self::new(
            compiler,
            &desc.label,
            vec![Arc::clone(&desc.shader)],
            &desc.layout,
            None,
        )
    }

    /// `desc` has neither tessellation, nor a geometry shader, nor adjacency.
    pub fn render(compiler: &Compiler, desc: &RenderPipelineDesc) -> Result<Self> {
        // wgpu names colour targets only beside a fragment shader, which also culls by distance.
        let needs_fragment =
            !desc.state.targets.is_empty() || lower::cull_distance_count(&desc.vertex) > 0;
        let fragment = desc
            .fragment
            .clone()
            .or_else(|| needs_fragment.then(|| empty_fragment_shader(&desc.vertex)));
        let modules = std::iter::once(Arc::clone(&desc.vertex))
            .chain(fragment)
            .collect();
        Self::new(
            compiler,
            &desc.label,
            modules,
            &desc.layout,
            Some(desc.state.clone()),
        )
    }

    fn new(
        compiler: &Compiler,
        label: &str,
        modules: Vec<Arc<Module>>,
        layout: &PipelineLayout,
        render: Option<RenderState>,
    ) -> Result<Self> {
        let usages: Vec<_> = modules.iter().map(|module| Usage::of(module)).collect();
        let shaders: Vec<_> = modules.iter().map(Arc::as_ref).zip(&usages).collect();
        let (needs, places) = gather_needs(&compiler.gpu, &compiler.needs, &shaders, layout)?;
        let writes_depth = modules
            .iter()
            .any(|module| module.uses_built_in(BuiltIn::FragDepth));
        let draw_inputs = DrawInput::needed(modules.iter().map(Arc::as_ref), compiler.gpu.target);
        let writes_layer = lower::writes_layer(&modules[0]);
        let shaders = modules.into_iter().zip(usages).zip(places);
        let program = Self {
            label: label.to_owned(),
            writes: needs
                .iter()
                .flatten()
                .flat_map(|needs| &needs.list)
                .any(|need| need.uses.contains(Use::WRITE)),
            needs,
            immediate_size: layout.push_constant_size.next_multiple_of(16),
            shaders: shaders
                .map(|((module, usage), places)| ProgramStage {
                    module,
                    usage,
                    places,
                })
                .collect(),
            draw_inputs,
            writes_layer,
            render,
            writes_depth,
            variants: Memo::default(),
            ranged: Mutex::default(),
        };
        program.build_likely_variant(&compiler.gpu)?;
        Ok(program)
    }

    /// Most pipelines only ever have this variant, so their cost and their errors come at creation.
    fn build_likely_variant(&self, gpu: &Gpu) -> Result<()> {
        let mut layouts = Layouts::default();
        for (layout, needs) in layouts.iter_mut().zip(&self.needs) {
            let Some(needs) = needs else { continue };
            let Some(bounds) = needs.likely_bounds(gpu) else {
                return Ok(());
            };
            *layout = Some(needs.layout(gpu, &bounds)?);
        }
        self.variant(gpu, &layouts, DrawState::default()).map(drop)
    }

    /// The vertex buffer slot of each of [`draw_inputs`](Self::draw_inputs).
    pub fn draw_input_slots(&self) -> impl Iterator<Item = (u32, DrawInput)> {
        let first = self
            .render
            .as_ref()
            .map_or(0, |state| state.vertex_buffers.len() as u32);
        (first..).zip(self.draw_inputs.iter().copied())
    }

    pub fn variant(
        &self,
        gpu: &Gpu,
        layouts: &Layouts<'_>,
        draw: DrawState,
    ) -> Result<Cow<'_, Raw>> {
        let key =
            layouts.map(|layout| layout.map_or(0, |layout| std::ptr::from_ref(layout).addr()));
        let is_strip = self
            .render
            .as_ref()
            .is_some_and(|state| state.primitive.topology.is_strip());
        let draw = DrawState {
            indices: draw.indices.filter(|_| is_strip),
            reversed_depth: draw.reversed_depth,
            depth_range: draw
                .depth_range
                .filter(|&range| self.writes_depth && range != FULL_DEPTH_RANGE),
        };
        let matches = |variant: &Variant| variant.layouts == key && variant.draw == draw;
        let make = || {
            self.build(gpu, layouts, draw).map(|raw| Variant {
                layouts: key,
                draw,
                raw,
            })
        };
        if draw.depth_range.is_none() {
            return Ok(Cow::Borrowed(
                &self.variants.get_or_make(matches, make)?.raw,
            ));
        }
        let mut ranged = self.ranged.lock();
        let known = ranged.iter().position(matches);
        let variant = known
            .and_then(|at| ranged.remove(at))
            .map_or_else(make, Ok)?;
        if ranged.len() == MAX_RANGED_VARIANTS {
            ranged.pop_front();
        }
        let raw = variant.raw.clone();
        ranged.push_back(variant);
        Ok(Cow::Owned(raw))
    }

    fn build(&self, gpu: &Gpu, layouts: &Layouts<'_>, draw: DrawState) -> Result<Raw> {
        let count = layouts
            .iter()
            .rposition(Option::is_some)
            .map_or(0, |last| last + 1);
        let descriptor = wgpu::PipelineLayoutDescriptor {
            label: Some(&self.label),
            bind_group_layouts: &layouts.map(|layout| layout.map(|layout| &layout.raw))[..count],
            immediate_size: self.immediate_size,
        };
        let layout = gpu.if_supported(&self.label, || {
            gpu.device.create_pipeline_layout(&descriptor)
        })?;
        if let Some(state) = &self.render {
            return self
                .build_render(gpu, state, (layouts, &layout), draw)
                .map(Raw::Render);
        }
        let descriptor = wgpu::ComputePipelineDescriptor {
            label: Some(&self.label),
            layout: Some(&layout),
            module: &self.module(gpu, &self.shaders[0], layouts, Raster::default())?,
            entry_point: Some(ENTRY_POINT),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: gpu.target.zeroes_shared_memory,
                ..Default::default()
            },
            cache: None,
        };
        gpu.if_supported(&self.label, || {
            Raw::Compute(gpu.device.create_compute_pipeline(&descriptor))
        })
    }

    fn module(
        &self,
        gpu: &Gpu,
        shader: &ProgramStage,
        layouts: &Layouts<'_>,
        raster: Raster<'_>,
    ) -> Result<wgpu::ShaderModule> {
        let placement = |global, element| {
            let &(group, need) = shader.places.get(&(global, element))?;
            Some(layouts[group]?.placement(group, need))
        };
        let request = lower::Request {
            module: &shader.module,
            usage: &shader.usage,
            target: gpu.target,
            raster,
            placement: &placement,
        };
        #[cfg(feature = "check-portability")]
        if gpu.checks_portability {
            crate::portability::check(&request)?;
        }
        let lowered = lower::lower(&request)?;
        gpu.checked(&self.label, || {
            Ok(driver::shader_module(&gpu.device, &self.label, lowered))
        })
    }
}

fn empty_fragment_shader(vertex: &Module) -> Arc<Module> {
    Arc::new(Module {
        language: vertex.language,
        stage: Stage::Fragment,
        modes: Default::default(),
        globals: Vec::new(),
        functions: vec![Function::default()],
        entry: FunctionId(0),
        sources: Vec::new(),
    })
}
