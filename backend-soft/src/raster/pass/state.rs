//! The commands of a render pass become draws, each with all the state that it needs.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use isogfx_api::backend::{BufferRange, Command, Handle, ObjectId, RenderPass};
use isogfx_api::{IndexFormat, MAX_VERTEX_BUFFERS, Result, VertexStep, Viewport};

use super::scene_builder::SceneBuilder;
use crate::bindings::Binder;
use crate::engine::{Engine, check_limit};
use crate::query::QuerySet;
use crate::raster::draw::Draw;
use crate::raster::pipeline::{Pipeline, Variant};
use crate::raster::primitive::{Rect, set_bits};
use crate::raster::setup::Frustum;
use crate::raster::vertex::{Bindings, DrawParameters, Indices, Stream};
use crate::{buffer, label};

/// The arguments of one draw.
struct Arguments {
    /// Positions in the index buffer, or else the vertices themselves.
    elements: Range<u32>,
    instances: Range<u32>,
    /// What is added to each index. A draw is indexed if it has this.
    base_vertex: Option<i32>,
    /// Its position in its multi-draw.
    draw_index: u32,
}

impl Arguments {
    /// The arguments at `draw_index` among those that start at `offset`, unless they draw nothing or a
    /// range overflows.
    fn read(buffer: &Handle, offset: u64, indexed: bool, draw_index: u32) -> Option<Self> {
        let at = |words: u64| offset + 4 * words * u64::from(draw_index);
        let ([count, instances, first, first_instance], base_vertex) = if indexed {
            let [count, instances, first, base, first_instance] = buffer::arguments(buffer, at(5));
            ([count, instances, first, first_instance], Some(base as i32))
        } else {
            (buffer::arguments(buffer, at(4)), None)
        };
        let range =
            |first: u32, count| Some(first..first.checked_add(count).filter(|_| count > 0)?);
        Some(Self {
            elements: range(first, count)?,
            instances: range(first_instance, instances)?,
            base_vertex,
            draw_index,
        })
    }
}

/// What the commands of a pass have set so far.
pub struct PassState<'a> {
    pass: &'a RenderPass,
    engine: &'a Engine,
    binder: Binder<'a>,
    pipeline: Option<&'a Pipeline>,
    /// The programs of the last draw, until something that they may depend on changes.
    variant: Option<Arc<Variant>>,
    vertex_buffers: [Option<&'a BufferRange<ObjectId>>; MAX_VERTEX_BUFFERS],
    index_buffer: Option<(&'a BufferRange<ObjectId>, IndexFormat)>,
    viewport: Viewport,
    scissor: Rect,
    blend_constant: [f32; 4],
    stencil_reference: u8,
    query: Option<&'a AtomicU64>,
}

impl<'a> PassState<'a> {
    pub fn new(pass: &'a RenderPass, binder: Binder<'a>, engine: &'a Engine) -> Self {
        let [width, height] = pass.size;
        Self {
            pass,
            engine,
            binder,
            pipeline: None,
            variant: None,
            vertex_buffers: [None; MAX_VERTEX_BUFFERS],
            index_buffer: None,
            viewport: Viewport::new(0.0, 0.0, width as f32, height as f32),
            scissor: Rect::new(0, 0, width, height),
            blend_constant: [0.0; 4],
            stencil_reference: 0,
            query: None,
        }
    }

    /// Takes in a command, and adds its draws to `scenes`.
    pub fn apply(&mut self, command: &'a Command, scenes: &mut SceneBuilder<'a>) -> Result<()> {
        let objects = self.binder.objects;
        match *command {
            Command::SetPipeline(pipeline) => {
                (self.pipeline, self.variant) = (Some(objects[pipeline].get()), None)
            }
            Command::SetBindGroup { .. } | Command::SetOffsets { .. } => {
                self.binder.apply(command);
                self.variant = None;
            }
            Command::SetPushConstants(_) => self.binder.apply(command),
            Command::SetVertexBuffer { slot, ref range } => {
                self.vertex_buffers[slot as usize] = Some(range)
            }
            Command::SetIndexBuffer { ref range, format } => {
                self.index_buffer = Some((range, format))
            }
            Command::Debug(ref text) => label::log(text, self.binder.labels),
            Command::SetViewport(viewport) => self.viewport = viewport,
            Command::SetScissor(rect) => {
                self.scissor = Rect::new(rect.x, rect.y, rect.width, rect.height)
            }
            Command::SetBlendConstant(color) => self.blend_constant = color,
            Command::SetStencilReference(reference) => self.stencil_reference = reference,
            Command::BeginOcclusionQuery(index) => {
                let set = self
                    .pass
                    .occlusion_queries
                    .as_ref()
                    .map(Handle::get::<QuerySet>);
                (self.query, self.variant) = (set.map(|set| set.set(index, 0)), None);
            }
            Command::EndOcclusionQuery => (self.query, self.variant) = (None, None),
            Command::Draw {
                ref vertices,
                ref instances,
            } => {
                let arguments = Arguments {
                    elements: vertices.clone(),
                    instances: instances.clone(),
                    base_vertex: None,
                    draw_index: 0,
                };
                self.draw(&arguments, scenes)?;
            }
            Command::DrawIndexed {
                ref indices,
                base_vertex,
                ref instances,
            } => {
                let arguments = Arguments {
                    elements: indices.clone(),
                    instances: instances.clone(),
                    base_vertex: Some(base_vertex),
                    draw_index: 0,
                };
                self.draw(&arguments, scenes)?;
            }
            Command::DrawIndirect {
                buffer,
                offset,
                count,
            }
            | Command::DrawIndexedIndirect {
                buffer,
                offset,
                count,
            } => {
                let indexed = matches!(command, Command::DrawIndexedIndirect { .. });
                let read = |index| Arguments::read(&objects[buffer], offset, indexed, index);
                for arguments in (0..count).filter_map(read) {
                    if self.stays_within_buffers(&arguments) {
                        self.draw(&arguments, scenes)?;
                    }
                }
            }
            Command::Extra(command) => {
                let what = format!("{command:?}");
                return Err(isogfx_api::Error::Unsupported { what });
            }
            Command::Dispatch(_)
            | Command::DispatchFrom { .. }
            | Command::DispatchIndirect { .. } => {
                unreachable!("a render pass has no dispatch")
            }
        }
        Ok(())
    }

    /// Whether an indirect draw passes the checks that a direct one gets when it is recorded.
    fn stays_within_buffers(&self, arguments: &Arguments) -> bool {
        let Arguments {
            elements,
            instances,
            base_vertex,
            ..
        } = arguments;
        let has_indices = |(range, format): (&BufferRange<ObjectId>, IndexFormat)| {
            u64::from(elements.end) * format.size() <= range.size
        };
        let layouts = self
            .pipeline
            .iter()
            .flat_map(|pipeline| &pipeline.desc.state.vertex_buffers);
        let has_vertices = layouts.zip(self.vertex_buffers).all(|(layout, range)| {
            let last = match layout.step {
                VertexStep::Vertex if base_vertex.is_some() => return true,
                VertexStep::Vertex => elements.end - 1,
                VertexStep::Instance => instances.end - 1,
            };
            layout.attributes.iter().all(|attribute| {
                let end = attribute.offset + attribute.format.info().block_bytes;
                u64::from(last) * u64::from(layout.stride) + u64::from(end)
                    <= range.map_or(0, |it| it.size)
            })
        });
        has_vertices && (base_vertex.is_none() || self.index_buffer.is_some_and(has_indices))
    }

    /// Adds a draw, once for each view of the pass.
    fn draw(&mut self, arguments: &Arguments, scenes: &mut SceneBuilder<'a>) -> Result<()> {
        for view in set_bits(self.pass.view_mask.max(1).into()) {
            scenes.add(self.draw_of_view(arguments, view as u32)?)?;
        }
        Ok(())
    }

    fn draw_of_view(&mut self, arguments: &Arguments, view: u32) -> Result<Draw<'a>> {
        /// The most vertices in one draw, over all its instances.
        const MAX_VERTICES: u64 = 1 << 31;
        let (elements, instances) = (arguments.elements.clone(), arguments.instances.clone());
        let vertices = elements.len() as u64 * instances.len() as u64;
        check_limit("a draw on soft", "vertices", vertices, MAX_VERTICES)?;
        let pipeline = self.pipeline.expect("a draw has a pipeline");
        let variant = match &self.variant {
            Some(variant) => variant,
            None => self.variant.insert(pipeline.variant(
                &self.binder.bound,
                self.query.is_some(),
                self.engine,
            )?),
        };
        let indices =
            arguments
                .base_vertex
                .zip(self.index_buffer)
                .map(|(base_vertex, (range, format))| Indices {
                    words: buffer::words(self.binder.objects.range(range)).into(),
                    format,
                    first: (range.offset % 4 / format.size()) as u32,
                    base_vertex,
                });
        let primitive = pipeline.desc.state.primitive;
        let Viewport {
            x,
            y,
            width,
            height,
            min_depth,
            max_depth,
        } = self.viewport;
        let depth_range = [min_depth, max_depth].map(f32::abs);
        let [left, top, right, bottom] =
            [x, y, x + width, y + height].map(|edge| (edge - 0.5).ceil() as i32);
        Ok(Draw {
            pipeline,
            variant: variant.clone(),
            bindings: Bindings {
                bound: self.binder.bound,
                vertex_buffers: self.vertex_buffers,
                objects: self.binder.objects,
                parameters: DrawParameters {
                    view,
                    base_vertex: arguments
                        .base_vertex
                        .map_or(elements.start, i32::cast_unsigned),
                    base_instance: instances.start,
                    draw_index: arguments.draw_index,
                },
            },
            stream: Stream {
                topology: primitive.topology,
                elements,
                instances,
                indices,
            },
            frustum: Frustum::new(
                [x, y, width, height],
                depth_range,
                pipeline.y_points_up(),
                !primitive.depth_clamp,
            ),
            scissor: self.scissor.intersect(Rect {
                left,
                top,
                right,
                bottom,
            }),
            tests: pipeline.tests.for_draw(depth_range, self.stencil_reference),
            blend_constant: self.blend_constant,
            level: self.engine.level.simd,
            query: self.query,
            layers: self.pass.layers,
        })
    }
}
