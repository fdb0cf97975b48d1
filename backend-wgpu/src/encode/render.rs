//! Render passes. A whole pass is one scope.

use isogfx_api::backend::{
    BufferRange, ColorAttachment, Command, DepthStencilAttachment, ObjectId, Prefetcher, RenderPass,
};
use isogfx_api::{MAX_COLOR_TARGETS, Result};

use super::Encoder;
use super::binder::Binder;
use super::cut::cut;
use crate::binding::INTERNAL_GROUP;
use crate::convert;
use crate::gpu::Gpu;
use crate::pipeline::Pipeline;
use crate::query::QuerySet;
use crate::resource::View;
use crate::stages::Draws;

impl<'l> Encoder<'l> {
    pub(super) fn render(&mut self, pass: &'l RenderPass) -> Result<()> {
        let commands = &self.list.commands[pass.commands.clone()];
        let objects = &self.list.objects;
        let (mut has_stages, mut writes) = (false, false);
        for command in commands {
            if let Command::SetPipeline(pipeline) = command {
                let pipeline = Pipeline::of(objects, *pipeline);
                has_stages |= pipeline.chain.is_some();
                writes |= pipeline.program.writes;
            }
        }
        if !has_stages {
            return self.render_segment(pass, commands, None, writes);
        }
        for segment in cut(pass, commands, objects, self.scratch.capacity()) {
            let staged = self.run_stages(&segment)?;
            self.render_segment(&segment.pass, &segment.commands, staged.as_ref(), writes)?;
        }
        Ok(())
    }

    /// `writes` tells that a pipeline may write buffers.
    fn render_segment(
        &mut self,
        pass: &RenderPass,
        commands: &[Command],
        staged: Option<&Draws>,
        writes: bool,
    ) -> Result<()> {
        let gpu = self.gpu;
        self.scope.clear();
        if writes {
            self.survey(commands, staged)?;
        }
        self.scope.enter(gpu, self.raw)?;
        let mut raw = begin(gpu, self.raw, pass)?;
        self.draw(&mut raw, commands, staged)?;
        drop(raw);
        self.scope.leave(gpu, self.raw)
    }

    fn binder<'a>(&self, staged: Option<&'a Draws>) -> Binder<'a>
    where
        'l: 'a,
    {
        let mut binder = Binder::new(self.gpu, self.list);
        if let Some(staged) = staged {
            binder.set_group(INTERNAL_GROUP, &staged.memory.group, &[]);
        }
        binder
    }

    fn survey(&mut self, commands: &[Command], staged: Option<&Draws>) -> Result<()> {
        let (objects, mut binder) = (&self.list.objects, self.binder(staged));
        for command in commands {
            match command {
                Command::SetVertexBuffer { range, .. } | Command::SetIndexBuffer { range, .. } => {
                    self.scope.add_read(
                        objects[range.buffer].shared(),
                        range.offset..range.offset + range.size,
                    );
                }
                Command::Draw { .. } | Command::DrawIndexed { .. } => binder.survey(self.scope)?,
                Command::DrawIndirect { buffer, offset, .. }
                | Command::DrawIndexedIndirect { buffer, offset, .. } => {
                    let size = if matches!(command, Command::DrawIndirect { .. }) {
                        16
                    } else {
                        20
                    };
                    self.scope
                        .add_read(objects[*buffer].shared(), *offset..offset + size);
                    binder.survey(self.scope)?;
                }
                _ => binder.record(command),
            }
        }
        Ok(())
    }

    fn draw(
        &self,
        raw: &mut wgpu::RenderPass<'_>,
        commands: &[Command],
        staged: Option<&Draws>,
    ) -> Result<()> {
        let (gpu, scope, mut binder) = (self.gpu, &*self.scope, self.binder(staged));
        let objects = &self.list.objects;
        let slice = |range: &BufferRange<ObjectId>| {
            scope
                .source(gpu, &objects[range.buffer])
                .map(|buffer| buffer.slice(range.offset..range.offset + range.size))
        };
        let (mut index_buffer, mut index_format) = (None, None);
        let mut staged = staged
            .iter()
            .flat_map(|all| all.list.iter().map(|draw| (draw, &all.memory)));
        let mut empty_viewport = false;
        raw.set_blend_constant(wgpu::Color::TRANSPARENT);
        let (mut prefetcher, mut has_stages) = (Prefetcher::new(commands, objects), false);
        for (at, command) in commands.iter().enumerate() {
            if has_stages
                && command.is_draw()
                && let Some((draw, memory)) = staged.next()
            {
                binder.flush(raw, scope, None)?;
                if !empty_viewport {
                    draw.draw(raw, memory);
                }
                if let Some((range, format)) = index_buffer.zip(index_format) {
                    raw.set_index_buffer(slice(range)?, convert::index_format(format));
                }
                continue;
            }
            match command {
                Command::SetPipeline(pipeline) => {
                    let pipeline = Pipeline::of(objects, *pipeline);
                    has_stages = pipeline.chain.is_some();
                    binder.set_program(&pipeline.program);
                }
                Command::SetBindGroup { .. } => {
                    prefetcher.reach(at);
                    binder.record(command);
                }
                Command::SetOffsets { index, offsets } => {
                    binder.move_group(raw, *index as usize, offsets.clone())
                }
                Command::SetVertexBuffer { slot, range } => {
                    prefetcher.reach(at);
                    raw.set_vertex_buffer(*slot, slice(range)?)
                }
                Command::SetIndexBuffer { range, format } => {
                    (index_buffer, index_format) = (Some(range), Some(*format));
                    raw.set_index_buffer(slice(range)?, convert::index_format(*format));
                }
                Command::SetViewport(area) => {
                    let [least, greatest] = binder.set_depths(area.min_depth, area.max_depth);
                    // wgpu lets an empty one through, which Vulkan forbids.
                    empty_viewport = area.width == 0.0 || area.height == 0.0;
                    if !empty_viewport {
                        raw.set_viewport(area.x, area.y, area.width, area.height, least, greatest);
                    }
                }
                _ if empty_viewport && command.is_draw() => {}
                Command::SetScissor(area) => {
                    raw.set_scissor_rect(area.x, area.y, area.width, area.height)
                }
                Command::SetBlendConstant(color) => {
                    raw.set_blend_constant(convert::color(color.map(f64::from)))
                }
                &Command::SetStencilReference(reference) => {
                    raw.set_stencil_reference(reference.into())
                }
                Command::Draw {
                    vertices,
                    instances,
                } => {
                    binder.flush(raw, scope, None)?;
                    raw.draw(vertices.clone(), instances.clone());
                }
                Command::DrawIndexed {
                    indices,
                    base_vertex,
                    instances,
                } => {
                    binder.flush(raw, scope, index_format)?;
                    raw.draw_indexed(indices.clone(), *base_vertex, instances.clone());
                }
                Command::DrawIndirect { buffer, offset, .. } => {
                    binder.flush(raw, scope, None)?;
                    raw.draw_indirect(scope.source(gpu, &objects[*buffer])?, *offset);
                }
                Command::DrawIndexedIndirect { buffer, offset, .. } => {
                    binder.flush(raw, scope, index_format)?;
                    raw.draw_indexed_indirect(scope.source(gpu, &objects[*buffer])?, *offset);
                }
                &Command::BeginOcclusionQuery(index) => raw.begin_occlusion_query(index),
                Command::EndOcclusionQuery => raw.end_occlusion_query(),
                _ => binder.record(command),
            }
        }
        Ok(())
    }
}

fn begin(
    gpu: &Gpu,
    encoder: &mut wgpu::CommandEncoder,
    pass: &RenderPass,
) -> Result<wgpu::RenderPass<'static>> {
    let mut colors = [const { None }; MAX_COLOR_TARGETS];
    for (native, color) in colors.iter_mut().zip(&pass.colors) {
        *native = color
            .as_ref()
            .map(|color| color_attachment(gpu, color))
            .transpose()?;
    }
    let count = colors
        .iter()
        .rposition(Option::is_some)
        .map_or(0, |last| last + 1);
    let descriptor = wgpu::RenderPassDescriptor {
        label: Some(&pass.label),
        color_attachments: &colors[..count],
        depth_stencil_attachment: pass
            .depth_stencil
            .as_ref()
            .map(|target| depth_stencil_attachment(gpu, target))
            .transpose()?,
        occlusion_query_set: pass
            .occlusion_queries
            .as_ref()
            .map(|set| &set.get::<QuerySet>().raw),
        ..Default::default()
    };
    Ok(encoder.begin_render_pass(&descriptor).forget_lifetime())
}

fn operations<T>(clear: Option<T>) -> wgpu::Operations<T> {
    wgpu::Operations {
        load: clear.map_or(wgpu::LoadOp::Load, wgpu::LoadOp::Clear),
        store: wgpu::StoreOp::Store,
    }
}

fn color_attachment<'a>(
    gpu: &Gpu,
    color: &'a ColorAttachment,
) -> Result<wgpu::RenderPassColorAttachment<'a>> {
    Ok(wgpu::RenderPassColorAttachment {
        view: color.view.get::<View>().attachment(gpu)?,
        depth_slice: color.slice,
        resolve_target: color
            .resolve
            .as_ref()
            .map(|view| view.get::<View>().attachment(gpu))
            .transpose()?,
        ops: operations(color.clear.map(convert::color)),
    })
}

fn depth_stencil_attachment<'a>(
    gpu: &Gpu,
    target: &'a DepthStencilAttachment,
) -> Result<wgpu::RenderPassDepthStencilAttachment<'a>> {
    let view = target.view.get::<View>();
    let format = view.texture.desc.format.info();
    Ok(wgpu::RenderPassDepthStencilAttachment {
        view: view.attachment(gpu)?,
        depth_ops: format.depth.then(|| operations(target.clear_depth)),
        stencil_ops: format
            .stencil
            .then(|| operations(target.clear_stencil.map(u32::from))),
    })
}
