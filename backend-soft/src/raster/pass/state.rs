//! The commands of a render pass become draws, each with all the state that it needs.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use isogfx_api::backend::{
    BufferRange, Command, ExtraCommand, Handle, MAX_VERTEX_SLOTS, ObjectId, RenderPass, Statistic,
};
use isogfx_api::{Result, Store, VertexStep, Viewport};
use smallvec::{SmallVec, smallvec};

use super::pane::Pane;
use super::scene_builder::SceneBuilder;
use crate::bindings::Binder;
use crate::engine::{Engine, check_limit};
use crate::query::{QuerySet, Statistics};
use crate::raster::draw::Draw;
use crate::raster::fragment::{Setting, TargetPitches};
use crate::raster::pipeline::{RenderPipeline, RenderVariant};
use crate::raster::primitive::{Rect, set_bits};
use crate::raster::scan::Tests;
use crate::raster::setup::{Bias, drawn_width};
use crate::raster::tile::Targets;
use crate::raster::vertex::{Bindings, DrawParameters, Indices, Misalignments, Stream};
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
    area: Rect,
    layers: u32,
    pitches: TargetPitches,
    /// What becomes of the depth and of the stencil, if the pass has them.
    tested: [Option<Store>; 2],
    engine: &'a Engine,
    binder: Binder<'a>,
    pipeline: Option<&'a RenderPipeline>,
    /// The programs of the last draw, until something that they may depend on changes.
    variant: Option<Arc<RenderVariant>>,
    vertex_buffers: [Option<&'a BufferRange<ObjectId>>; MAX_VERTEX_SLOTS],
    misalignments: Misalignments,
    /// With the bytes in an index.
    index_buffer: Option<(&'a BufferRange<ObjectId>, u64)>,
    /// By `gl_ViewportIndex`.
    panes: SmallVec<[Pane; 1]>,
    blend_constant: [f32; 4],
    tests: Tests,
    bias: Option<Bias>,
    line_width: f32,
    /// `gl_DrawID` of direct draws.
    draw_index: u32,
    query: Option<&'a AtomicU64>,
    statistics: Statistics<'a>,
}

impl<'a> PassState<'a> {
    pub fn new(
        pass: &'a RenderPass,
        targets: &Targets<'_>,
        binder: Binder<'a>,
        engine: &'a Engine,
    ) -> Self {
        let [width, height] = pass.size;
        Self {
            pass,
            area: targets.area,
            layers: targets.layers,
            pitches: targets.pitches,
            tested: targets.tested_stores(),
            engine,
            binder,
            pipeline: None,
            variant: None,
            vertex_buffers: [None; MAX_VERTEX_SLOTS],
            misalignments: Misalignments::default(),
            index_buffer: None,
            panes: smallvec![Pane {
                viewport: Viewport::new(0.0, 0.0, width as f32, height as f32),
                scissor: targets.area,
            }],
            blend_constant: [0.0; 4],
            tests: Tests::default(),
            bias: None,
            line_width: 1.0,
            draw_index: 0,
            query: None,
            statistics: Statistics::default(),
        }
    }

    /// Takes in a command, and adds its draws to `scenes`.
    pub fn apply(&mut self, command: &'a Command, scenes: &mut SceneBuilder<'a>) -> Result<()> {
        let objects = self.binder.objects;
        match *command {
            Command::SetPipeline(pipeline) => self.set_pipeline(objects[pipeline].get()),
            Command::SetBindGroup { .. } | Command::SetOffsets { .. } => {
                self.binder.apply(command);
                self.variant = None;
            }
            Command::SetPushConstants(_) => self.binder.apply(command),
            Command::SetVertexBuffer { slot, ref range } => {
                self.vertex_buffers[slot as usize] = Some(range);
                let misalignments = self.misalignments.with(slot, range.offset);
                if misalignments != self.misalignments {
                    (self.misalignments, self.variant) = (misalignments, None);
                }
            }
            Command::SetIndexBuffer { ref range, format } => {
                self.index_buffer = Some((range, format.size()))
            }
            Command::Debug(ref text) => label::log(text, self.binder.labels),
            Command::SetViewport(viewport) => self.pane(0).viewport = viewport,
            Command::SetScissor(rect) => self.set_scissor(0, rect),
            Command::SetBlendConstant(color) => self.blend_constant = color,
            Command::SetStencilReference(reference) => self.set_stencil_references([reference; 2]),
            Command::BeginOcclusionQuery(index) => {
                (self.query, self.variant) = (Some(self.queries().set(index, 0)), None);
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
                    draw_index: self.draw_index,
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
                    draw_index: self.draw_index,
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
            Command::Extra(command) => self.apply_extra(command),
            Command::Dispatch(_)
            | Command::DispatchFrom { .. }
            | Command::DispatchIndirect { .. } => {
                unreachable!("a render pass has no dispatch")
            }
        }
        Ok(())
    }

    fn queries(&self) -> &'a QuerySet {
        let set = self.pass.occlusion_queries.as_ref();
        set.expect("a pass that counts has a set").get()
    }

    fn set_pipeline(&mut self, pipeline: &'a RenderPipeline) {
        let references = self.tests.stencil_values.map(|values| values.reference);
        (self.pipeline, self.variant) = (Some(pipeline), None);
        (self.tests, self.bias) = (pipeline.tests.within(self.tested), pipeline.bias);
        self.set_stencil_references(references);
    }

    fn pane(&mut self, index: u8) -> &mut Pane {
        let index = usize::from(index);
        if self.panes.len() <= index {
            self.panes.resize(index + 1, self.panes[0]);
        }
        &mut self.panes[index]
    }

    fn set_scissor(&mut self, index: u8, rect: isogfx_api::Rect) {
        let rect = Rect::new(rect.x, rect.y, rect.width, rect.height);
        self.pane(index).scissor = rect.intersect(self.area);
    }

    fn set_stencil_references(&mut self, references: [u8; 2]) {
        for (values, reference) in self.tests.stencil_values.iter_mut().zip(references) {
            values.reference = reference;
        }
    }

    fn apply_extra(&mut self, command: ExtraCommand) {
        match command {
            ExtraCommand::SetDrawIndex(index) => self.draw_index = index,
            ExtraCommand::SetStencil(values) => {
                (self.tests.stencil_values, self.variant) = (values, None)
            }
            ExtraCommand::SetDepthBias {
                constant,
                slope_scale,
                clamp,
            } => {
                let state = self.pipeline.and_then(|it| it.desc.state.depth_stencil);
                let bias = state.map(|state| Bias {
                    constant,
                    slope_scale,
                    clamp,
                    format: state.format,
                });
                self.bias = bias.and_then(Bias::if_any);
            }
            ExtraCommand::SetDepthBounds(bounds) => {
                if self.tested[0].is_some() {
                    self.tests.set_depth_bounds(bounds);
                    self.variant = None;
                }
            }
            ExtraCommand::SetLineWidth(width) => self.line_width = drawn_width(width),
            ExtraCommand::SetViewportAt(index, viewport) => self.pane(index).viewport = viewport,
            ExtraCommand::SetScissorAt(index, rect) => self.set_scissor(index, rect),
            ExtraCommand::CountStatistics(first) => {
                let statistics = first.map(|first| self.queries().statistics(first));
                self.statistics = statistics.unwrap_or_default();
            }
            ExtraCommand::UseByteIndices => {
                self.index_buffer = self.index_buffer.map(|(range, _)| (range, 1));
            }
        }
    }

    /// Whether an indirect draw passes the checks that a direct one gets when it is recorded.
    fn stays_within_buffers(&self, arguments: &Arguments) -> bool {
        let Arguments {
            elements,
            instances,
            base_vertex,
            ..
        } = arguments;
        let has_indices = |(range, size): (&BufferRange<ObjectId>, u64)| {
            u64::from(elements.end) * size <= range.size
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
            let draw = self.draw_of_view(arguments, view as u32)?;
            scenes.add(draw, |draw| self.in_further_viewports(draw))?;
        }
        Ok(())
    }

    /// A draw once more for each viewport after the first.
    #[cold]
    fn in_further_viewports(&self, draw: &Draw<'a>) -> Vec<Draw<'a>> {
        let through = |pane: &Pane| Draw {
            frustum: pane.frustum(draw.pipeline, self.engine.variation),
            scissor: pane.pixels(draw.pipeline),
            tests: draw.tests.between(pane.depth_range(draw.pipeline)),
            ..draw.clone()
        };
        self.panes[1..].iter().map(through).collect()
    }

    #[inline(always)]
    fn draw_of_view(&mut self, arguments: &Arguments, view: u32) -> Result<Draw<'a>> {
        /// The most vertices in one draw, over all its instances.
        const MAX_VERTICES: u64 = 1 << 31;
        let (elements, instances) = (arguments.elements.clone(), arguments.instances.clone());
        let vertices = elements.len() as u64 * instances.len() as u64;
        check_limit("a draw on soft", "vertices", vertices, MAX_VERTICES)?;
        self.statistics
            .add(Statistic::InputVertices, vertices as usize);
        let pipeline = self.pipeline.expect("a draw has a pipeline");
        let variant = match &self.variant {
            Some(variant) => variant,
            None => self.variant.insert(pipeline.variant(
                &self.binder.bound,
                self.misalignments,
                Setting::new(&self.pitches, &self.tests, self.query.is_some()),
                self.engine,
            )?),
        };
        let indices =
            arguments
                .base_vertex
                .zip(self.index_buffer)
                .map(|(base_vertex, (range, size))| Indices {
                    words: buffer::words(self.binder.objects.range(range)).into(),
                    size: size as u32,
                    first: (range.offset % 4 / size) as u32,
                    base_vertex,
                });
        let pane = &self.panes[0];
        Ok(Draw {
            pipeline,
            variant: variant.clone(),
            bindings: Bindings {
                bound: self.binder.bound,
                vertex_buffers: self.vertex_buffers,
                objects: self.binder.objects,
                statistics: self.statistics,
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
                order: pipeline.order,
                elements,
                instances,
                indices,
            },
            frustum: pane.frustum(pipeline, self.engine.variation),
            scissor: pane.pixels(pipeline),
            tests: self.tests.between(pane.depth_range(pipeline)),
            bias: self.bias,
            line_width: self.line_width,
            blend_constant: self.blend_constant,
            level: self.engine.level.simd,
            query: self.query,
            layers: self.layers,
        })
    }
}
