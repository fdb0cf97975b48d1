//! How a graphics pipeline reads vertices, makes primitives, and tests depth and stencil.

use ash::vk;
use isogfx_api::{
    Compare, Cull, DepthStencilState, Format, FrontFace, PolygonMode, PrimitiveState, StencilFace,
    StencilOp, StencilState, Topology, VertexAttribute, VertexBufferLayout, VertexStep,
};

use crate::convert::{self, conversions};
use crate::ffi::{Given, fields};
use crate::format;

conversions! {
    fn step(vk::VertexInputRate) -> VertexStep {
        VERTEX => Vertex,
        INSTANCE => Instance,
    }
    pub(super) fn topology(vk::PrimitiveTopology) -> Topology {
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
    fn polygon_mode(vk::PolygonMode) -> PolygonMode {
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

pub(super) fn primitive(
    topology: Topology,
    info: &vk::PipelineRasterizationStateCreateInfo,
) -> PrimitiveState {
    PrimitiveState {
        topology,
        front_face: front_face(info.front_face),
        cull: cull(info.cull_mode),
        polygon_mode: polygon_mode(info.polygon_mode),
        depth_clamp: info.depth_clamp_enable != vk::FALSE,
    }
}

/// The tests, with the stencil's masks at their widest. Each draw sets its own masks, and its bias.
pub(super) fn depth_stencil(
    format: Format,
    info: &vk::PipelineDepthStencilStateCreateInfo,
) -> DepthStencilState {
    let mut state = DepthStencilState::read_only(format, Compare::Always);
    if info.depth_test_enable != vk::FALSE {
        state.depth_compare = convert::compare(info.depth_compare_op);
        state.depth_write = info.depth_write_enable != vk::FALSE;
    }
    if info.stencil_test_enable != vk::FALSE {
        state.stencil = StencilState {
            back: stencil_face(&info.back),
            ..StencilState::both(stencil_face(&info.front))
        };
    }
    state
}

fn stencil_face(face: &vk::StencilOpState) -> StencilFace {
    StencilFace {
        compare: convert::compare(face.compare_op),
        fail: stencil_op(face.fail_op),
        depth_fail: stencil_op(face.depth_fail_op),
        pass: stencil_op(face.pass_op),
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
