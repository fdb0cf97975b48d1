//! How a graphics pipeline reads vertices, makes primitives, and tests depth and stencil.

use ash::vk;
use isogfx_api::backend::RenderPipelineDesc;
use isogfx_api::{
    ColorMask, Cull, DepthStencilState, FrontFace, MAX_COLOR_TARGETS, PolygonMode, StencilFace,
    StencilOp, StencilState, Topology, VertexAttribute, VertexBufferLayout, VertexStep,
};

use super::blend;
use super::dynamic::{Modes, StencilOps};
use crate::convert::{self, conversions};
use crate::ffi::{Given, fields};
use crate::format;
use crate::render_pass::Locations;

conversions! {
    fn step(vk::VertexInputRate) -> VertexStep {
        VERTEX => Vertex,
        INSTANCE => Instance,
    }
    fn topology(vk::PrimitiveTopology) -> Topology {
        POINT_LIST => PointList,
        LINE_LIST => LineList,
        LINE_STRIP => LineStrip,
        TRIANGLE_LIST => TriangleList,
        TRIANGLE_STRIP | TRIANGLE_FAN => TriangleStrip,
        LINE_LIST_WITH_ADJACENCY => LineListAdjacency,
        LINE_STRIP_WITH_ADJACENCY => LineStripAdjacency,
        TRIANGLE_LIST_WITH_ADJACENCY => TriangleListAdjacency,
        TRIANGLE_STRIP_WITH_ADJACENCY => TriangleStripAdjacency,
    }
    fn front_face(vk::FrontFace) -> FrontFace {
        COUNTER_CLOCKWISE => CounterClockwise,
        CLOCKWISE => Clockwise,
    }
    fn cull(vk::CullModeFlags) -> Cull {
        NONE | FRONT_AND_BACK => None,
        FRONT => Front,
        BACK => Back,
    }
    pub(super) fn polygon_mode(vk::PolygonMode) -> PolygonMode {
        FILL => Fill,
        LINE => Line,
        POINT => Point,
    }
    fn stencil_op(vk::StencilOp) -> StencilOp {
        KEEP => Keep,
        ZERO => Zero,
        REPLACE => Replace,
        INCREMENT_AND_CLAMP => IncrementClamp,
        DECREMENT_AND_CLAMP => DecrementClamp,
        INVERT => Invert,
        INCREMENT_AND_WRAP => IncrementWrap,
        DECREMENT_AND_WRAP => DecrementWrap,
    }
}

/// The layout of each vertex buffer, by binding.
pub(super) fn vertex_buffers(
    info: &Given<vk::PipelineVertexInputStateCreateInfo>,
) -> Vec<VertexBufferLayout> {
    let count = info.bindings().iter().map(|it| it.binding + 1).max();
    let mut buffers = vec![VertexBufferLayout::default(); count.unwrap_or(0) as usize];
    for binding in info.bindings() {
        let buffer = &mut buffers[binding.binding as usize];
        (buffer.stride, buffer.step) = (binding.stride, step(binding.input_rate));
    }
    for attribute in info.attributes() {
        let attributes = &mut buffers[attribute.binding as usize].attributes;
        attributes.push(VertexAttribute {
            location: attribute.location,
            format: format::of_texels(attribute.format),
            offset: attribute.offset,
        });
    }
    buffers
}

/// A pipeline with these modes.
pub(super) fn with_modes(
    base: &RenderPipelineDesc,
    modes: &Modes,
    locations: Locations,
) -> RenderPipelineDesc {
    let mut desc = base.clone();
    let (state, extra) = (&mut desc.state, &mut desc.extra);
    for (buffer, stride) in state.vertex_buffers.iter_mut().zip(modes.strides) {
        buffer.stride = stride;
    }
    state.primitive.topology = match desc.tessellation {
        Some(_) => Topology::PatchList(modes.patch_size),
        None => topology(modes.topology),
    };
    state.primitive.front_face = front_face(modes.front_face);
    state.primitive.cull = cull(modes.cull);
    extra.primitive_restart = Some(modes.restarts);
    extra.fan = modes.topology == vk::PrimitiveTopology::TRIANGLE_FAN;
    extra.cull_both = modes.cull == vk::CullModeFlags::FRONT_AND_BACK;
    extra.discard = modes.discards;
    extra.logic_op = extra.logic_op.map(|_| blend::logic_op(modes.logic_op));
    let unwritten = (0..MAX_COLOR_TARGETS).filter(|color| modes.unwritten_colors >> color & 1 != 0);
    for location in unwritten.filter_map(|color| locations.of(color)) {
        if let Some(Some(target)) = state.targets.get_mut(location) {
            target.write_mask = ColorMask::empty();
        }
    }
    if let Some(tests) = &mut state.depth_stencil {
        add_tests(tests, modes);
    }
    desc.fragment = desc.fragment.filter(|_| !modes.discards);
    desc
}

/// Turns tests on, with the stencil's masks at their widest. Each draw sets its own masks, and its bias.
fn add_tests(tests: &mut DepthStencilState, modes: &Modes) {
    if modes.tests_depth {
        tests.depth_compare = convert::compare(modes.depth_compare);
        tests.depth_write = modes.writes_depth;
    }
    if modes.tests_stencil {
        let [front, back] = modes.stencil_ops.map(stencil_face);
        tests.stencil = StencilState {
            back,
            ..StencilState::both(front)
        };
    }
}

fn stencil_face(ops: StencilOps) -> StencilFace {
    StencilFace {
        compare: convert::compare(ops.compare),
        fail: stencil_op(ops.fail),
        depth_fail: stencil_op(ops.depth_fail),
        pass: stencil_op(ops.pass),
    }
}

fields! {
    vk::PipelineVertexInputStateCreateInfo<'_> {
        bindings: &[Given<vk::VertexInputBindingDescription>] =
            p_vertex_binding_descriptions[vertex_binding_description_count];
        attributes: &[Given<vk::VertexInputAttributeDescription>] =
            p_vertex_attribute_descriptions[vertex_attribute_description_count];
    }
}
