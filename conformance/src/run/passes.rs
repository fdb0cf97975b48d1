//! Records the one pass of a dispatch, a draw or a clear.

use isogfx_api::{
    ColorTarget, DepthStencilTarget, Dimension, Encoder, Format, RenderPass, RenderPassDesc,
    TextureView, Topology, ViewDesc,
};

use super::{Result, Runner, geometry, memory::Access, vertices::Input};
use crate::script::{ClearValue, Pipeline, PipelineId, Work};

/// What `CLEAR` gives a pipeline's attachments.
#[derive(Clone, Copy)]
pub(super) struct ClearValues {
    colour: [u8; 4],
    depth: f32,
    stencil: u8,
}

impl ClearValues {
    pub const INITIAL: Self = Self {
        colour: [0; 4],
        depth: 1.0,
        stencil: 0,
    };

    pub fn set(&mut self, value: ClearValue) {
        match value {
            ClearValue::Colour(colour) => self.colour = colour,
            ClearValue::Depth(depth) => self.depth = depth,
            ClearValue::Stencil(stencil) => self.stencil = stencil,
        }
    }

    fn colour_for(&self, format: Format) -> [f64; 4] {
        let scale = if format.scalar().is_float() {
            255.0
        } else {
            1.0
        };
        self.colour
            .map(|channel| (f32::from(channel) / scale).into())
    }
}

impl Runner<'_> {
    pub(super) fn record_work(&mut self, id: PipelineId, work: Work) -> Result<Encoder> {
        let pipeline = &self.script.pipelines[id];
        let input = match work {
            Work::Dispatch(groups) => return self.record_dispatch(id, groups),
            Work::Arrays(draw) => self.arrays_input(pipeline, draw)?,
            Work::Rectangle {
                position,
                size,
                cells,
            } => self.rectangle_input(
                &geometry::rectangle(position, size, cells, pipeline.size),
                if cells.is_some() {
                    Topology::TriangleList
                } else {
                    Topology::TriangleStrip
                },
            )?,
        };
        self.record_draw(id, input)
    }

    pub(super) fn record_clear(&mut self, id: PipelineId) -> Result<Encoder> {
        let mut encoder = self.device.encoder();
        self.begin_pass(
            &mut encoder,
            &self.script.pipelines[id],
            Some(self.clear_values[id]),
        )?
        .end();
        Ok(encoder)
    }

    fn record_dispatch(&mut self, id: PipelineId, [x, y, z]: [u32; 3]) -> Result<Encoder> {
        let pipeline = &self.script.pipelines[id];
        let (made, bindings) = self.compute_pipeline(id)?;
        let push_constants = self.push_constants(pipeline)?;
        self.memory.prepare(&bindings.uses)?;

        let mut encoder = self.device.encoder();
        let mut pass = encoder.compute_pass(&pipeline.name);
        pass.set_pipeline(&made)?;
        for (index, group) in (0..).zip(&bindings.groups) {
            pass.set_bind_group(index, group, &[])?;
        }
        pass.set_push_constants(0, &push_constants)?;
        pass.dispatch(x, y, z)?;
        pass.end();
        Ok(encoder)
    }

    fn record_draw(&mut self, id: PipelineId, input: Input) -> Result<Encoder> {
        let pipeline = &self.script.pipelines[id];
        let (made, bindings, stencil_reference) = self.render_pipeline(id, &input)?;
        let push_constants = self.push_constants(pipeline)?;
        self.memory.prepare(&bindings.uses)?;

        let mut encoder = self.device.encoder();
        let mut pass = self.begin_pass(&mut encoder, pipeline, None)?;
        pass.set_pipeline(&made)?;
        for (index, group) in (0..).zip(&bindings.groups) {
            pass.set_bind_group(index, group, &[])?;
        }
        pass.set_push_constants(0, &push_constants)?;
        pass.set_stencil_reference(stencil_reference);
        pass.set_blend_constant(pipeline.state.blend_constant);
        if let Some(scissor) = pipeline.state.scissor {
            pass.set_scissor(scissor)?;
        }
        if let Some(viewport) = pipeline.viewport {
            pass.set_viewport(viewport)?;
        }
        for (slot, (buffer, start)) in (0..).zip(&input.buffers) {
            pass.set_vertex_buffer(slot, buffer.slice(*start..))?;
        }
        match &input.indices {
            Some((buffer, format, base_vertex)) => {
                pass.set_index_buffer(buffer, *format)?;
                pass.draw_indexed(input.range, *base_vertex, input.instances)?;
            }
            None => pass.draw(input.range, input.instances)?,
        }
        pass.end();
        Ok(encoder)
    }

    /// The bytes of the pipeline's push constants, in whole words.
    fn push_constants(&mut self, pipeline: &Pipeline) -> Result<Vec<u8>> {
        let Some(id) = pipeline.push_constants else {
            return Ok(Vec::new());
        };
        let mut bytes = self.memory.bytes([id])?[0].to_vec();
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        Ok(bytes)
    }

    fn begin_pass<'e>(
        &mut self,
        encoder: &'e mut Encoder,
        pipeline: &Pipeline,
        clear: Option<ClearValues>,
    ) -> Result<RenderPass<'e>> {
        let mut views = Vec::new();
        for (id, level) in pipeline.targets() {
            self.memory.prepare(&[(id, Access::WriteTexture(level))])?;
            views.push(self.memory.texture(id)?.level_view(level)?);
        }
        keep_common_layers(&mut views)?;
        let (colours, others) = views.split_at(pipeline.colour.len());
        let mut others = others.iter();
        let mut desc = RenderPassDesc::new([]);
        desc.depth_stencil = pipeline
            .depth_stencil
            .and_then(|_| others.next())
            .map(|view| DepthStencilTarget {
                view,
                clear_depth: clear.map(|clear| clear.depth),
                clear_stencil: clear.map(|clear| clear.stencil),
            });
        for (target, view) in pipeline.colour.iter().zip(colours) {
            let is_multisampled = self.script.buffers[target.buffer].samples > 1;
            desc.colors[target.location as usize] = Some(ColorTarget {
                clear: clear.map(|clear| clear.colour_for(view.format())),
                resolve: is_multisampled.then(|| others.next()).flatten(),
                ..ColorTarget::load(view)
            });
        }
        Ok(encoder.render_pass(&pipeline.name, desc)?)
    }
}

/// Narrows each view to the layers that all have, as a Vulkan framebuffer does.
fn keep_common_layers(views: &mut [TextureView]) -> Result<()> {
    let layers = |view: &TextureView| view.view_desc().layers.end;
    let common = views.iter().map(layers).min().unwrap_or(1);
    for view in views.iter_mut().filter(|view| layers(view) > common) {
        *view = view.texture().view(ViewDesc {
            dimension: Dimension::D2Array,
            layers: 0..common,
            ..view.view_desc().clone()
        })?;
    }
    Ok(())
}
