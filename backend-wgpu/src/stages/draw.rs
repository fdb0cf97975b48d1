//! What the kernels are told of each draw of a pass.

use bytemuck::{Pod, Zeroable};
use isogfx_api::backend::{BufferRange, Command, Handle, Objects};
use isogfx_api::{
    BUFFER_OFFSET_ALIGNMENT, BufferUsage, IndexFormat, MAX_VERTEX_BUFFERS, Result, VertexStep,
};

use super::binding;
use super::chain::{Chain, DispatchSize, Sizes};

use super::scratch::{Scratch, ScratchBuffer, group_of};
use super::slice::Origin;
use crate::binding::Group;
use crate::command::{IndirectDraws, is_indexed};

use crate::gpu::Gpu;

use crate::resource::Buffer;

/// The bytes that each draw has for its parameters and state, and again for its arguments.
const SLOT_BYTES: u64 = BUFFER_OFFSET_ALIGNMENT;
/// The bytes from the indirect arguments of one dispatch to those of the next.
const DISPATCH_BYTES: u64 = 16;

/// The start of the block `Draw` in `kernels/common.glsl`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Parameters {
    elements: u32,
    instances: u32,
    first_element: u32,
    base_vertex: i32,
    first_instance: u32,
    /// Where the GPU finds the fields above instead, or all ones.
    indirect_arguments: u32,
    /// `gl_PrimitiveID` of the first primitive.
    first_primitive: u32,
    draw_index: u32,
    view_index: u32,
    bases: [u32; 2],
    /// Zero in a draw without indices.
    index_bytes: u32,
    first_index: u32,
    index_count: u32,
    /// How many vertices and instances all the vertex buffers hold.
    vertex_limit: u32,
    instance_limit: u32,
    buffer_starts: [u32; MAX_VERTEX_BUFFERS],
    buffer_elements: [u32; MAX_VERTEX_BUFFERS],
    primitive_size: u32,
    primitive_step: u32,
    restarts: u32,
    sizes: Sizes,
}

/// A draw whose bindings wait for the pass's own buffers.
pub struct Described {
    parameters: Parameters,
    buffers: Vec<(u32, BufferRange)>,
}

/// The buffers that the commands of a pass have set so far.
#[derive(Default)]
pub struct Inputs<'l> {
    pub vertices: [Option<BufferRange<&'l Handle>>; MAX_VERTEX_BUFFERS],
    pub indices: Option<(BufferRange<&'l Handle>, IndexFormat)>,
}

/// The draws of one pass that have tessellation or geometry stages.
pub struct Draws {
    pub memory: ScratchBuffer,
    pub list: Vec<StagedDraw>,
}

/// One such draw.
pub struct StagedDraw {
    /// What its kernels are bound to, beside the user's groups.
    pub group: Group,
    arguments: Handle,
    offset: u64,
}

impl StagedDraw {
    /// Where the workgroups of one of its kernels are counted, unless the kernel has only one.
    pub fn indirect_dispatch(&self, size: DispatchSize) -> Option<(&Handle, u64)> {
        let offset = self.offset + size as u64 * DISPATCH_BYTES;
        (size != DispatchSize::One).then_some((&self.arguments, offset))
    }

    /// Draws what the kernels have left in `memory`. This changes the index buffer.
    pub fn draw(&self, pass: &mut wgpu::RenderPass<'_>, memory: &ScratchBuffer) {
        let indices = memory.buffer.get::<Buffer>().raw().slice(..);
        pass.set_index_buffer(indices, wgpu::IndexFormat::Uint32);
        // Its arguments follow those of the last dispatch.
        let offset = self.offset + (DispatchSize::Emit as u64 + 1) * DISPATCH_BYTES;
        pass.draw_indexed_indirect(self.arguments.get::<Buffer>().raw(), offset);
    }
}

impl Draws {
    /// Gives memory to the draws of one wgpu pass, which together need at most `words`.
    pub fn new(
        gpu: &Gpu,
        scratch: &mut Scratch,
        label: &str,
        draws: Vec<Described>,
        words: u64,
    ) -> Result<Self> {
        let size = SLOT_BYTES * draws.len() as u64;
        let buffer = |size| Buffer::new(gpu, label, size, BufferUsage::INDIRECT).map(Handle::new);
        let (states, arguments, allocator) = (buffer(size)?, buffer(size)?, buffer(8)?);
        let memory = scratch.reserve(gpu, words, label, &allocator)?;
        let mut bytes = vec![0; size as usize];
        let slots = (0..).step_by(SLOT_BYTES as usize).zip(draws);
        let list = slots.map(|(offset, mut draw): (u64, Described)| {
            bytes[offset as usize..][..size_of::<Parameters>()]
                .copy_from_slice(bytemuck::bytes_of(&draw.parameters));
            let range = |buffer: &Handle, offset, size| BufferRange {
                buffer: buffer.clone(),
                offset,
                size,
            };
            draw.buffers.extend([
                (binding::SCRATCH, range(&memory.buffer, 0, memory.size)),
                (binding::DRAW, range(&states, offset, SLOT_BYTES)),
                (binding::ALLOCATOR, range(&allocator, 0, 8)),
                (binding::ARGUMENTS, range(&arguments, offset, SLOT_BYTES)),
            ]);
            for optional in [binding::INDICES, binding::INDIRECT] {
                if draw.buffers.iter().all(|(binding, _)| *binding != optional) {
                    draw.buffers
                        .push((optional, range(&memory.placeholder, 0, 4)));
                }
            }
            StagedDraw {
                group: group_of(draw.buffers),
                arguments: arguments.clone(),
                offset,
            }
        });
        let list = list.collect();
        (gpu.queue).write_buffer(states.get::<Buffer>().raw(), 0, &bytes);
        Ok(Self { memory, list })
    }
}

/// Binds a range from the aligned offset below it, and gives the bytes that this adds before it.
fn bind(buffers: &mut Vec<(u32, BufferRange)>, binding: u32, range: BufferRange<&Handle>) -> u64 {
    let lead = range.offset % BUFFER_OFFSET_ALIGNMENT;
    let aligned = BufferRange {
        buffer: range.buffer.clone(),
        offset: range.offset - lead,
        size: (lead + range.size).max(1).next_multiple_of(4),
    };
    buffers.push((binding, aligned));
    lead
}

impl Inputs<'_> {
    /// Describes a command if it is a draw.
    pub fn describe(
        &self,
        chain: &Chain,
        command: &Command,
        origin: Origin,
        view_index: u32,
        objects: &Objects,
    ) -> Option<Described> {
        let (primitive_size, primitive_step) = chain.topology.size_and_step();
        let mut buffers = Vec::new();
        let mut it = Parameters {
            indirect_arguments: u32::MAX,
            first_primitive: origin.first_primitive,
            draw_index: origin.draw_index,
            view_index,
            bases: origin.bases,
            primitive_size,
            primitive_step,
            sizes: chain.sizes,
            ..Parameters::default()
        };
        match command {
            Command::Draw {
                vertices: elements,
                instances,
            }
            | Command::DrawIndexed {
                indices: elements,
                instances,
                ..
            } => {
                (it.first_element, it.elements) = (elements.start, elements.len() as u32);
                (it.first_instance, it.instances) = (instances.start, instances.len() as u32);
            }
            _ => {
                let range = objects.range(&IndirectDraws::of(command)?.range());
                it.indirect_arguments = bind(&mut buffers, binding::INDIRECT, range) as u32 / 4;
            }
        }
        if let Command::DrawIndexed { base_vertex, .. } = *command {
            it.base_vertex = base_vertex;
        }
        if let Some((range, format)) = self.indices.filter(|_| is_indexed(command)) {
            it.index_bytes = format.size() as u32;
            it.first_index = (bind(&mut buffers, binding::INDICES, range) / format.size()) as u32;
            it.index_count = (range.size / format.size()) as u32;
            it.restarts = chain.topology.is_strip().into();
        }
        self.add_vertex_buffers(chain, &mut it, &mut buffers);
        Some(Described {
            parameters: it,
            buffers,
        })
    }

    fn add_vertex_buffers(
        &self,
        chain: &Chain,
        it: &mut Parameters,
        buffers: &mut Vec<(u32, BufferRange)>,
    ) {
        (it.vertex_limit, it.instance_limit) = (u32::MAX, u32::MAX);
        for (slot, (layout, range)) in chain.vertex_buffers.iter().zip(self.vertices).enumerate() {
            let Some(range) = range.filter(|_| !layout.attributes.is_empty()) else {
                continue;
            };
            let elements = u32::try_from(layout.elements_in(range.size)).unwrap_or(u32::MAX);
            it.buffer_elements[slot] = elements;
            it.buffer_starts[slot] =
                bind(buffers, binding::VERTICES + slot as u32, range) as u32 / 4;
            let limit = match layout.step {
                VertexStep::Vertex => &mut it.vertex_limit,
                VertexStep::Instance => &mut it.instance_limit,
            };
            *limit = elements.min(*limit);
        }
    }
}
