//! Begins the wgpu pass that draws into one layer of a pass's targets.

use isogfx_api::backend::{ColorAttachment, DepthStencilAttachment, RenderPass};
use isogfx_api::{MAX_COLOR_TARGETS, Result, Store};

use crate::convert;
use crate::gpu::Gpu;
use crate::query::QuerySet;
use crate::resource::View;

pub fn begin(
    gpu: &Gpu,
    encoder: &mut wgpu::CommandEncoder,
    pass: &RenderPass,
    layer: u32,
) -> Result<wgpu::RenderPass<'static>> {
    let mut colors = [const { None }; MAX_COLOR_TARGETS];
    for (native, color) in colors.iter_mut().zip(&pass.colors) {
        *native = color
            .as_ref()
            .map(|color| color_attachment(gpu, color, layer))
            .transpose()?;
    }
    let count = colors
        .iter()
        .rposition(Option::is_some)
        .map_or(0, |last| last + 1);
    let depth_stencil = pass.depth_stencil.as_ref();
    let descriptor = wgpu::RenderPassDescriptor {
        label: Some(&pass.label),
        color_attachments: &colors[..count],
        depth_stencil_attachment: depth_stencil
            .map(|target| depth_stencil_attachment(gpu, target, layer))
            .transpose()?,
        occlusion_query_set: pass
            .occlusion_queries
            .as_ref()
            .map(|set| &set.get::<QuerySet>().raw),
        ..Default::default()
    };
    Ok(encoder.begin_render_pass(&descriptor).forget_lifetime())
}

/// wgpu zeroes what was discarded before its next use.
fn operations<T>(clear: Option<T>, discard: bool) -> wgpu::Operations<T> {
    wgpu::Operations {
        load: clear.map_or(wgpu::LoadOp::Load, wgpu::LoadOp::Clear),
        store: if discard {
            wgpu::StoreOp::Discard
        } else {
            wgpu::StoreOp::Store
        },
    }
}

/// wgpu takes an aspect without operations as read-only.
fn aspect_operations<T>(
    exists: bool,
    clear: Option<T>,
    store: Store,
) -> Option<wgpu::Operations<T>> {
    (exists && store != Store::ReadOnly).then(|| operations(clear, store == Store::Discard))
}

fn color_attachment<'a>(
    gpu: &Gpu,
    color: &'a ColorAttachment,
    layer: u32,
) -> Result<wgpu::RenderPassColorAttachment<'a>> {
    let resolve = color.resolve.as_ref();
    Ok(wgpu::RenderPassColorAttachment {
        view: color.view.get::<View>().attachment(gpu, layer)?,
        depth_slice: color.slice.map(|first| first + layer),
        resolve_target: resolve
            .map(|view| view.get::<View>().attachment(gpu, layer))
            .transpose()?,
        ops: operations(color.clear.map(convert::color), color.discard),
    })
}

fn depth_stencil_attachment<'a>(
    gpu: &Gpu,
    target: &'a DepthStencilAttachment,
    layer: u32,
) -> Result<wgpu::RenderPassDepthStencilAttachment<'a>> {
    let view = target.view.get::<View>();
    let format = view.texture.desc.format.info();
    Ok(wgpu::RenderPassDepthStencilAttachment {
        view: view.attachment(gpu, layer)?,
        depth_ops: aspect_operations(format.depth, target.clear_depth, target.depth_store),
        stencil_ops: aspect_operations(
            format.stencil,
            target.clear_stencil.map(u32::from),
            target.stencil_store,
        ),
    })
}
