//! The state of draws, and the draws themselves.

use ash::vk::StencilFaceFlags as Faces;
use isogfx_api::IndexFormat;
use isogfx_api::backend::{Command, ExtraCommand, MAX_VERTEX_SLOTS, StencilValues};

use super::bindings::Bindings;
use super::list::List;
use crate::command::{Draw, IndirectDraws, StateChange};
use crate::engine::{Engine, lost};
use crate::error::Result;
use crate::pipeline::DrawState;
use crate::resource::Buffer;

/// All that the commands so far have set for draws.
#[derive(Default)]
pub struct Graphics<'a> {
    pub bindings: Bindings<'a>,
    dynamic: DrawState,
    vertex_buffers: [Option<(&'a Buffer, u64)>; MAX_VERTEX_SLOTS],
    index_buffer: Option<(&'a Buffer, u64, IndexFormat)>,
    /// A bit for each vertex buffer that was ever bound.
    bound_slots: u32,
    seen: Seen,
}

/// What the current pass has been given.
#[derive(Default)]
struct Seen {
    /// A bit for each vertex buffer.
    slots: u32,
    index_buffer: bool,
    dynamic: bool,
    state: Option<DrawState>,
    draw_index: u32,
}

impl<'a> Graphics<'a> {
    pub fn bind_vertex_buffer(&mut self, slot: u32, buffer: Option<&'a Buffer>, offset: u64) {
        let bound = &mut self.vertex_buffers[slot as usize];
        // The back end cannot unset a slot, so a null buffer is none of the bytes of the one before.
        *bound = match buffer {
            Some(buffer) => Some((buffer, offset)),
            None => bound.map(|(earlier, _)| (earlier, u64::MAX)),
        };
        self.bound_slots |= 1 << slot;
        self.seen.slots &= !(1 << slot);
    }

    pub fn bind_index_buffer(&mut self, buffer: &'a Buffer, offset: u64, format: IndexFormat) {
        self.index_buffer = Some((buffer, offset, format));
        self.seen.index_buffer = false;
    }

    pub fn change_state(&mut self, change: StateChange) {
        let set = |values: &mut [u8; 2], faces: Faces, value| {
            for (place, face) in values.iter_mut().zip([Faces::FRONT, Faces::BACK]) {
                if faces.contains(face) {
                    *place = value;
                }
            }
        };
        let state = &mut self.dynamic;
        match change {
            StateChange::Viewport(viewport) => state.viewport = viewport,
            StateChange::Scissor(scissor) => state.scissor = scissor,
            StateChange::DepthBias(bias) => state.depth_bias = bias,
            StateChange::DepthBounds(bounds) => state.depth_bounds = bounds,
            StateChange::LineWidth(width) => state.line_width = width,
            StateChange::BlendConstants(constants) => state.blend_constants = constants,
            StateChange::StencilCompareMask(faces, mask) => {
                set(&mut state.stencil_compare_masks, faces, mask);
            }
            StateChange::StencilWriteMask(faces, mask) => {
                set(&mut state.stencil_write_masks, faces, mask);
            }
            StateChange::StencilReference(faces, reference) => {
                set(&mut state.stencil_references, faces, reference);
            }
        }
        self.seen.dynamic = false;
    }

    /// Takes note that a pass has ended.
    pub fn forget_pass(&mut self) {
        self.bindings.forget_pass();
        self.seen = Seen::default();
    }

    /// Adds a draw that has this position in its multi-draw.
    #[inline]
    pub fn draw(&mut self, draw: Draw, draw_index: u32, list: &mut List<'_>) -> Result {
        let elements = draw.first..draw.first.saturating_add(draw.count);
        let instances =
            draw.first_instance..draw.first_instance.saturating_add(draw.instance_count);
        if elements.is_empty() || instances.is_empty() {
            return Ok(());
        }
        let is_new_pipeline = self.bindings.flush(list)?;
        if is_new_pipeline || !self.seen.dynamic {
            self.flush_state(is_new_pipeline, list);
        }
        self.flush_buffers(draw.base_vertex.is_some(), list);
        if std::mem::replace(&mut self.seen.draw_index, draw_index) != draw_index {
            list.push(Command::Extra(ExtraCommand::SetDrawIndex(draw_index)));
        }
        list.push(match draw.base_vertex {
            Some(base_vertex) => Command::DrawIndexed {
                indices: elements,
                base_vertex,
                instances,
            },
            None => Command::Draw {
                vertices: elements,
                instances,
            },
        });
        Ok(())
    }

    fn flush_state(&mut self, is_new_pipeline: bool, list: &mut List<'_>) {
        let state = self.bindings.pipeline().fixed.complete(&self.dynamic);
        self.seen.dynamic = true;
        let seen = self.seen.state.replace(state);
        if seen.is_none_or(|seen| seen.viewport != state.viewport) {
            list.push(Command::SetViewport(state.viewport));
        }
        if seen.is_none_or(|seen| seen.scissor != state.scissor) {
            list.push(Command::SetScissor(state.scissor));
        }
        if seen.is_none_or(|seen| seen.blend_constants != state.blend_constants) {
            list.push(Command::SetBlendConstant(state.blend_constants));
        }
        if seen.map_or(1.0, |seen| seen.line_width) != state.line_width {
            list.push(Command::Extra(ExtraCommand::SetLineWidth(state.line_width)));
        }
        // A new pipeline brings its own stencil masks, no bias and no bounds.
        let seen = seen.filter(|_| !is_new_pipeline);
        if seen.map_or(DrawState::ALL_DEPTHS, |seen| seen.depth_bounds) != state.depth_bounds {
            list.push(Command::Extra(ExtraCommand::SetDepthBounds(
                state.depth_bounds,
            )));
        }
        if seen.is_none_or(|seen| stencil(&seen) != stencil(&state)) {
            list.push(Command::Extra(ExtraCommand::SetStencil(stencil(&state))));
        }
        if seen.map_or([0.0; 3], |seen| seen.depth_bias) != state.depth_bias {
            let [constant, slope_scale, clamp] = state.depth_bias;
            list.push(Command::Extra(ExtraCommand::SetDepthBias {
                constant,
                slope_scale,
                clamp,
            }));
        }
    }

    #[inline]
    fn flush_buffers(&mut self, is_indexed: bool, list: &mut List<'_>) {
        for slot in super::set_bits(self.bound_slots & !self.seen.slots) {
            if let Some((buffer, offset)) = self.vertex_buffers[slot as usize] {
                let range = list.name_range(buffer.rest(offset));
                list.push(Command::SetVertexBuffer { slot, range });
            }
        }
        self.seen.slots = self.bound_slots;
        if is_indexed && !std::mem::replace(&mut self.seen.index_buffer, true) {
            let (buffer, offset, format) = self.index_buffer.expect("an index buffer is bound");
            let range = list.name_range(buffer.rest(offset));
            list.push(Command::SetIndexBuffer { range, format });
        }
    }
}

fn stencil(state: &DrawState) -> [StencilValues; 2] {
    [0, 1].map(|face| StencilValues {
        reference: state.stencil_references[face],
        read_mask: state.stencil_compare_masks[face],
        write_mask: state.stencil_write_masks[face],
    })
}

/// Reads the arguments of indirect draws. No draw of their own pass can have written them.
pub fn read_draws(draws: &IndirectDraws, engine: &Engine) -> Result<Vec<Draw>> {
    let read = |buffer: &Buffer, offset, words: &mut [u32]| {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(words);
        let range = buffer.range(offset, bytes.len() as u64);
        let bytes = &mut bytes[..range.size as usize];
        let backend = &engine.backend;
        backend
            .read_buffer(&range.buffer, range.offset, bytes)
            .map_err(lost)
    };
    let mut count = [draws.count];
    if let Some((counter, offset)) = &draws.counter {
        read(counter, *offset, &mut count)?;
    }
    let draw = |index: u32| {
        let (mut words, size) = ([0; 5], if draws.is_indexed { 5 } else { 4 });
        let offset = draws.offset + u64::from(index) * u64::from(draws.stride);
        read(&draws.buffer, offset, &mut words[..size])?;
        Ok(Draw {
            count: words[0],
            instance_count: words[1],
            first: words[2],
            base_vertex: draws.is_indexed.then_some(words[3].cast_signed()),
            first_instance: words[size - 1],
        })
    };
    (0..count[0].min(draws.count)).map(draw).collect()
}
