//! The vertex and index buffers of a draw.

use std::ops::Range;

use isogfx_api::{
    Buffer, BufferUsage, Format, FormatCapabilities as Can, IndexFormat, Topology, VertexAttribute,
    VertexBufferLayout, VertexStep,
};

use super::{Fault, Result, Runner, formats, geometry, memory::Access};
use crate::script::{self, BufferId, DrawArrays, Pipeline, VertexData};

/// The most vertices of a fan, whose triangles are listed on the host.
const MAX_FAN_VERTICES: u32 = 1 << 24;

/// What one draw reads, and how much of it.
pub(super) struct Input {
    pub topology: Topology,
    pub layouts: Vec<VertexBufferLayout>,
    /// The buffer of each layout, and where its first element starts.
    pub buffers: Vec<(Buffer, u64)>,
    /// The indices and the base vertex.
    pub indices: Option<(Buffer, IndexFormat, i32)>,
    /// The vertices, or the indices if there are any.
    pub range: Range<u32>,
    pub instances: Range<u32>,
}

impl Runner<'_> {
    pub(super) fn rectangle_input(
        &self,
        vertices: &[[f32; 2]],
        topology: Topology,
    ) -> Result<Input> {
        let buffer = self
            .device
            .create_buffer_with("rectangle", vertices, BufferUsage::VERTEX)?;
        Ok(Input {
            topology,
            layouts: vec![VertexBufferLayout::packed(
                VertexStep::Vertex,
                0,
                &[Format::Rg32Float],
            )],
            buffers: vec![(buffer, 0)],
            indices: None,
            range: 0..vertices.len() as u32,
            instances: 0..1,
        })
    }

    pub(super) fn arrays_input(&mut self, pipeline: &Pipeline, draw: DrawArrays) -> Result<Input> {
        let span = |start: u32, count| match start.checked_add(count) {
            Some(end) => Ok(start..end),
            None => Err(Fault::Invalid(format!(
                "{count} from {start} on passes 32 bits"
            ))),
        };
        let mut input = Input {
            topology: match draw.topology {
                script::Topology::Native(topology) => topology,
                script::Topology::TriangleFan => Topology::TriangleList,
                script::Topology::PatchList => Topology::PatchList(pipeline.state.patch_points),
            },
            layouts: Vec::new(),
            buffers: Vec::new(),
            indices: None,
            range: span(if draw.indexed { 0 } else { draw.start }, draw.count)?,
            instances: span(draw.first_instance, draw.instances)?,
        };
        for data in &pipeline.vertex_data {
            self.add_attribute(&mut input, data)?;
        }

        let given = pipeline.indices.filter(|_| draw.indexed);
        // A fan's indices count from its first vertex, which `gl_BaseVertex` must give.
        let base_vertex = draw.start as i32;
        let is_fan = draw.topology == script::Topology::TriangleFan;
        let list = match (
            given,
            given.map(|id| self.script.buffers[id].element.values[0].bits),
        ) {
            (None, _) if !is_fan => return Ok(input),
            // Vulkan restarts a strip only on request, which a script cannot make.
            (Some(id), Some(bits @ (16 | 32)))
                if !is_fan && (bits == 32 || !input.topology.is_strip()) =>
            {
                self.memory.prepare(&[(id, Access::ReadBuffer)])?;
                let format = if bits == 16 {
                    IndexFormat::U16
                } else {
                    IndexFormat::U32
                };
                input.indices = Some((self.memory.buffer(id)?, format, base_vertex));
                return Ok(input);
            }
            (Some(id), _) => self.read_indices(id, draw.count)?,
            (None, _) if draw.count > MAX_FAN_VERTICES => {
                return Err(Fault::Lacks(format!(
                    "fans of over {MAX_FAN_VERTICES} vertices"
                )));
            }
            (None, _) => (0..draw.count).collect(),
        };
        let mut list = if is_fan {
            geometry::fan_as_list(&list)
        } else {
            list
        };
        input.range = 0..list.len() as u32;
        // A buffer cannot be empty.
        list.push(0);
        let buffer = self
            .device
            .create_buffer_with("indices", &list, BufferUsage::INDEX)?;
        input.indices = Some((buffer, IndexFormat::U32, base_vertex));
        Ok(input)
    }

    fn read_indices(&mut self, id: BufferId, count: u32) -> Result<Vec<u32>> {
        let script::Buffer { name, element, .. } = &self.script.buffers[id];
        let [bytes] = self.memory.bytes([id])?;
        let field = element.values[0];
        let indices = bytes.chunks_exact(field.bits / 8).take(count as usize);
        if indices.len() < count as usize {
            return Err(Fault::Invalid(format!(
                "`{name}` has fewer than {count} indices"
            )));
        }
        Ok(indices.map(|index| field.load_bits(index) as u32).collect())
    }

    fn add_attribute(&mut self, input: &mut Input, data: &VertexData) -> Result<()> {
        let (element, location) = (&data.element, data.location);
        let fits = |format: &Format| {
            (data.stride | data.offset).is_multiple_of(4)
                && format.info().block_bytes <= data.stride
        };
        let (buffer, format, stride, offset) = match formats::twin(element, Can::VERTEX)
            .filter(fits)
        {
            Some(format) => {
                self.memory.prepare(&[(data.buffer, Access::ReadBuffer)])?;
                (
                    self.memory.buffer(data.buffer)?,
                    format,
                    data.stride,
                    data.offset,
                )
            }
            None => {
                let format = formats::widened(element)
                    .ok_or_else(|| formats::lacking(element, format_args!("vertex data")))?;
                let [bytes] = self.memory.bytes([data.buffer])?;
                let bytes = bytes.get(data.offset as usize..).unwrap_or_default();
                let wide = formats::convert(bytes, data.stride as usize, element, &format.into());
                let name = &self.script.buffers[data.buffer].name;
                let buffer = self
                    .device
                    .create_buffer_with(name, &wide, BufferUsage::VERTEX)?;
                (buffer, format, format.info().block_bytes, 0)
            }
        };

        // Attributes that lie in the same elements share a slot, of which there are few.
        let within = offset % stride;
        let within = if within + format.info().block_bytes <= stride {
            within
        } else {
            0
        };
        let start = u64::from(offset - within);
        let attribute = VertexAttribute {
            location,
            format,
            offset: within,
        };
        let mut slots = input.layouts.iter_mut().zip(&input.buffers);
        let shared = slots.find(|(layout, slot)| {
            (layout.stride, layout.step, &slot.0, slot.1) == (stride, data.step, &buffer, start)
        });
        match shared {
            Some((layout, _)) => layout.attributes.push(attribute),
            None => {
                input.layouts.push(VertexBufferLayout {
                    stride,
                    step: data.step,
                    attributes: vec![attribute],
                });
                input.buffers.push((buffer, start));
            }
        }
        Ok(())
    }
}
