//! Runs a lone shader of any stage, which is what makes a back end compile it.

use std::sync::Arc;

use isogfx::*;
use isogfx_shader::ir::{Module, Primitive, Scalar};
use isogfx_shader::{InterfaceSlot, Reflection};

use crate::resources::{bind_groups, format_for};

/// One dispatch, or one draw between made-up stages that cover the target, with blank resources.
pub fn run_once(
    device: &Device,
    source: &ShaderSource,
    (name, module): &(String, Arc<Module>),
) -> Result<()> {
    let shader = device.create_shader(source)?.entry_point(name);
    let reflection = Reflection::of(module);
    let mut encoder = device.encoder();
    if module.stage == Stage::Compute {
        let pipeline = device.create_compute_pipeline("lone", &ComputePipelineDesc::new(shader))?;
        let layouts =
            (0..pipeline.bind_group_count()).map(|index| pipeline.bind_group_layout(index));
        let mut pass = encoder.compute_pass("lone");
        pass.set_pipeline(&pipeline)?;
        for (group, index) in bind_groups(device, &reflection, layouts)?.iter().zip(0..) {
            pass.set_bind_group(index, group, &[])?;
        }
        pass.dispatch(1, 1, 1)?;
    } else {
        draw(
            &mut encoder,
            &pipeline_around(device, shader, module, &reflection)?,
            &reflection,
        )?;
    }
    encoder.submit()?;
    device.wait()
}

fn draw(encoder: &mut Encoder, desc: &RenderPipelineDesc, reflection: &Reflection) -> Result<()> {
    let device = encoder.device().clone();
    let pipeline = device.create_render_pipeline("lone", desc)?;
    let layouts = (0..pipeline.bind_group_count()).map(|index| pipeline.bind_group_layout(index));
    let target = |format| {
        device.create_texture(
            "target",
            TextureDesc::d2(4, 4, format, TextureUsage::RENDER_TARGET),
        )
    };
    let colors = desc
        .state
        .targets
        .iter()
        .flatten()
        .map(|color| target(color.format));
    let (colors, depth) = (
        colors.collect::<Result<Vec<_>>>()?,
        target(Format::Depth32Float)?,
    );
    let mut targets =
        RenderPassDesc::new([]).with_depth_stencil(DepthStencilTarget::clear(&depth, 1.0));
    for (slot, color) in targets.colors.iter_mut().zip(&colors) {
        *slot = Some(ColorTarget::load(color));
    }
    let mut pass = encoder.render_pass("lone", targets)?;
    pass.set_pipeline(&pipeline)?;
    pass.set_vertex_buffer(
        0,
        &device.create_buffer("vertices", 256, BufferUsage::VERTEX)?,
    )?;
    for (group, index) in bind_groups(&device, reflection, layouts)?.iter().zip(0..) {
        pass.set_bind_group(index, group, &[])?;
    }
    pass.draw(0..6, 0..1)
}

fn pipeline_around(
    device: &Device,
    shader: ShaderStage,
    module: &Module,
    reflection: &Reflection,
) -> Result<RenderPipelineDesc> {
    let make = |stage, declarations: String, body: &str| {
        let text = format!("#version 450\n{declarations}\nvoid main() {{ {body} }}");
        device
            .create_glsl("neighbour", stage, &text)
            .map(|shader| shader.entry_point("main"))
    };
    let outputs_for = |arrays| declarations(&reflection.inputs, arrays);
    let cover = "gl_Position = vec4(gl_VertexIndex % 3 == 1 ? 3 : -1, gl_VertexIndex % 3 == 2 ? 3 : -1, 0, 1);";
    let mut desc = RenderPipelineDesc::without_fragment(match module.stage {
        Stage::Vertex => shader.clone(),
        Stage::TessellationEvaluation => make(Stage::Vertex, String::new(), cover)?,
        _ => make(Stage::Vertex, outputs_for(""), cover)?,
    });
    desc.state.depth_stencil = Some(DepthStencilState::new(
        Format::Depth32Float,
        Compare::Always,
    ));
    match module.stage {
        Stage::Vertex => {
            let attribute = |input: &InterfaceSlot| VertexAttribute {
                location: input.slot.location,
                format: format_for(input.scalar),
                offset: 0,
            };
            let attributes = reflection
                .inputs
                .iter()
                .filter(|input| input.slot.component == 0)
                .map(attribute)
                .collect();
            desc.state.vertex_buffers.push(VertexBufferLayout {
                stride: 4,
                step: VertexStep::Vertex,
                attributes,
            });
        }
        Stage::TessellationControl => {
            let evaluation = make(
                Stage::TessellationEvaluation,
                "layout(triangles) in;".into(),
                "",
            )?;
            desc.tessellation = Some([shader, evaluation]);
        }
        Stage::TessellationEvaluation => {
            let declarations = outputs_for("[]") + "layout(vertices = 4) out;";
            let levels =
                "gl_TessLevelOuter = float[](2, 2, 2, 2); gl_TessLevelInner = float[](2, 2);";
            desc.tessellation = Some([
                make(Stage::TessellationControl, declarations, levels)?,
                shader,
            ]);
        }
        Stage::Geometry => desc.geometry = Some(shader),
        Stage::Fragment | Stage::Compute => {
            let last = reflection
                .outputs
                .iter()
                .map(|output| output.slot.location)
                .max();
            for location in 0..last.map_or(0, |last| last + 1) {
                let output = reflection
                    .outputs
                    .iter()
                    .find(|output| output.slot.location == location);
                desc = desc.with_target(format_for(
                    output.map_or(Scalar::F32, |output| output.scalar),
                ));
            }
            desc.fragment = Some(shader);
        }
    }
    let topology = match module.modes.input_primitive {
        _ if desc.tessellation.is_some() => Topology::PatchList(3),
        Some(Primitive::Points) => Topology::PointList,
        Some(Primitive::Lines) => Topology::LineList,
        Some(Primitive::LinesAdjacency) => Topology::LineListAdjacency,
        Some(Primitive::TrianglesAdjacency) => Topology::TriangleListAdjacency,
        _ => Topology::TriangleList,
    };
    Ok(desc.with_topology(topology))
}

/// GLSL that declares an output for each of these inputs.
fn declarations(inputs: &[InterfaceSlot], arrays: &str) -> String {
    let declare = |InterfaceSlot {
                       slot,
                       scalar,
                       width,
                       patch,
                       ..
                   }: &InterfaceSlot| {
        let prefix = format!("{scalar:?}").to_lowercase();
        let ty = match width {
            1 => {
                prefix
                    .replace('i', "int")
                    .replace('u', "uint")
                    .replace('f', "float")
                    + "_t"
            }
            _ => format!("{prefix}vec{width}"),
        };
        let (location, component) = (slot.location, slot.component);
        let (rate, arrays) = if *patch { ("patch", "") } else { ("", arrays) };
        let start = if component > 0 {
            format!(", component = {component}")
        } else {
            String::new()
        };
        format!(
            "layout(location = {location}{start}) {rate} out {ty} at{location}_{component}{arrays};\n"
        )
    };
    let extension = "#extension GL_EXT_shader_explicit_arithmetic_types : require\n".to_owned();
    std::iter::once(extension)
        .chain(inputs.iter().map(declare))
        .collect()
}
