//! The state of draws, and the draws themselves.

use ash::vk;
use isogfx_api::backend::{Command, ExtraCommand, MAX_VERTEX_SLOTS, MAX_VIEWPORTS, StencilValues};
use isogfx_api::{IndexFormat, Rect, Viewport};

use super::bindings::Bindings;
use super::list::List;
use crate::command::{Draw, IndirectDraws};
use crate::engine::{Engine, lost};
use crate::error::Result;
use crate::pipeline::{Dynamic, GraphicsPipeline, ModeChange, ValueChange, Values};
use crate::resource::Buffer;

/// A buffer, with the offset and the size of what is bound.
type Span<'a> = (&'a Buffer, u64, u64);

/// All that the commands so far have set for draws.
#[derive(Default)]
pub struct Graphics<'a> {
    pub bindings: Bindings<'a>,
    pipeline: Option<&'a GraphicsPipeline>,
    dynamic: Dynamic,
    vertex_buffers: [Option<Span<'a>>; MAX_VERTEX_SLOTS],
    index_buffer: Option<(Span<'a>, vk::IndexType)>,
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
    /// Whether neither the pipeline nor a mode has changed since the last draw.
    pipeline: bool,
    /// Whether no value has.
    dynamic: bool,
    viewports: [Option<(Viewport, Rect)>; MAX_VIEWPORTS],
    values: Option<Values>,
    draw_index: u32,
}

impl<'a> Graphics<'a> {
    pub fn pipeline(&self) -> &'a GraphicsPipeline {
        self.pipeline.expect("a pipeline is bound")
    }

    pub fn bind_pipeline(&mut self, pipeline: &'a GraphicsPipeline) {
        let earlier = self.pipeline.replace(pipeline);
        self.seen.pipeline &= earlier.is_some_and(|it| std::ptr::eq(it, pipeline));
    }

    pub fn bind_vertex_buffer(&mut self, slot: u32, span: Option<Span<'a>>) {
        let bound = &mut self.vertex_buffers[slot as usize];
        // The back end cannot unset a slot, so a null buffer is none of the bytes of the one before.
        *bound = span.or(bound.map(|(earlier, ..)| (earlier, 0, 0)));
        self.bound_slots |= 1 << slot;
        self.seen.slots &= !(1 << slot);
    }

    pub fn bind_index_buffer(&mut self, span: Span<'a>, ty: vk::IndexType) {
        self.index_buffer = Some((span, ty));
        self.seen.index_buffer = false;
    }

    pub fn change_value(&mut self, change: ValueChange) {
        self.dynamic.change_value(change);
        self.seen.dynamic = false;
    }

    pub fn change_mode(&mut self, change: ModeChange) {
        self.seen.pipeline &= !self.dynamic.change_mode(change);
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
        if !(self.seen.pipeline && self.seen.dynamic) {
            self.flush_state(list)?;
        }
        self.bindings.flush(self.pipeline().usage, list)?;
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

    fn flush_state(&mut self, list: &mut List<'_>) -> Result {
        let mut is_new_pipeline = false;
        if !self.seen.pipeline {
            let handle = self.pipeline().handle(&self.dynamic, &*list.engine.backend);
            is_new_pipeline = self.bindings.flush_pipeline(&handle.map_err(lost)?, list);
        }
        (self.seen.pipeline, self.seen.dynamic) = (true, true);
        self.flush_viewports(list);
        self.flush_values(is_new_pipeline, list);
        Ok(())
    }

    fn flush_viewports(&mut self, list: &mut List<'_>) {
        for (index, (viewport, scissor)) in (0..).zip(self.pipeline().viewports(&self.dynamic)) {
            let seen = self.seen.viewports[usize::from(index)].replace((viewport, scissor));
            if seen.is_none_or(|seen| seen.0 != viewport) {
                list.push(Command::Extra(ExtraCommand::SetViewportAt(index, viewport)));
            }
            if seen.is_none_or(|seen| seen.1 != scissor) {
                list.push(Command::Extra(ExtraCommand::SetScissorAt(index, scissor)));
            }
        }
    }

    fn flush_values(&mut self, is_new_pipeline: bool, list: &mut List<'_>) {
        let values = self.pipeline().values(&self.dynamic);
        let seen = self.seen.values.replace(values);
        if seen.is_none_or(|seen| seen.blend_constants != values.blend_constants) {
            list.push(Command::SetBlendConstant(values.blend_constants));
        }
        let mut push = |command| list.push(Command::Extra(command));
        if seen.map_or(1.0, |seen| seen.line_width) != values.line_width {
            push(ExtraCommand::SetLineWidth(values.line_width));
        }
        // A new pipeline brings its own stencil masks, no bias and no bounds.
        let seen = seen.filter(|_| !is_new_pipeline);
        if seen.is_none_or(|seen| stencil(&seen) != stencil(&values)) {
            push(ExtraCommand::SetStencil(stencil(&values)));
        }
        let seen = seen.unwrap_or_default();
        if depth_bounds(&seen) != depth_bounds(&values) {
            push(ExtraCommand::SetDepthBounds(depth_bounds(&values)));
        }
        if depth_bias(&seen) != depth_bias(&values) {
            let [constant, slope_scale, clamp] = depth_bias(&values);
            push(ExtraCommand::SetDepthBias {
                constant,
                slope_scale,
                clamp,
            });
        }
    }

    #[inline]
    fn flush_buffers(&mut self, is_indexed: bool, list: &mut List<'_>) {
        for slot in super::set_bits(self.bound_slots & !self.seen.slots) {
            if let Some((buffer, offset, size)) = self.vertex_buffers[slot as usize] {
                let range = list.name_range(buffer.range(offset, size));
                list.push(Command::SetVertexBuffer { slot, range });
            }
        }
        self.seen.slots = self.bound_slots;
        if is_indexed && !std::mem::replace(&mut self.seen.index_buffer, true) {
            let ((buffer, offset, size), ty) = self.index_buffer.expect("an index buffer is bound");
            let range = list.name_range(buffer.range(offset, size));
            let format = match ty {
                vk::IndexType::UINT32 => IndexFormat::U32,
                _ => IndexFormat::U16,
            };
            list.push(Command::SetIndexBuffer { range, format });
            if ty == vk::IndexType::UINT8_EXT {
                list.push(Command::Extra(ExtraCommand::UseByteIndices));
            }
        }
    }
}

fn stencil(values: &Values) -> [StencilValues; 2] {
    [0, 1].map(|face| StencilValues {
        reference: values.stencil_references[face],
        read_mask: values.stencil_compare_masks[face],
        write_mask: values.stencil_write_masks[face],
    })
}

fn depth_bounds(values: &Values) -> [f32; 2] {
    match values.tests_depth_bounds {
        true => values.depth_bounds,
        false => [0.0, 1.0],
    }
}

fn depth_bias(values: &Values) -> [f32; 3] {
    match values.has_depth_bias {
        true => values.depth_bias,
        false => [0.0; 3],
    }
}

/// Reads the arguments of indirect draws. No draw of their own pass can have written them.
pub fn read_draws(draws: &IndirectDraws, engine: &Engine) -> Result<Vec<Draw>> {
    let [count] = match &draws.counter {
        Some((counter, offset)) => super::read(counter, *offset, engine)?,
        None => [draws.count],
    };
    let draw = |index: u32| {
        let offset = draws.offset + u64::from(index) * u64::from(draws.stride);
        let words: [u32; 5] = super::read(&draws.buffer, offset, engine)?;
        Ok(Draw {
            count: words[0],
            instance_count: words[1],
            first: words[2],
            base_vertex: draws.is_indexed.then_some(words[3].cast_signed()),
            first_instance: words[if draws.is_indexed { 4 } else { 3 }],
        })
    };
    (0..count.min(draws.count)).map(draw).collect()
}
