//! What built-in functions and variables become, and what they need.

use isogfx_shader::ir::{Barrier, BuiltIn, Memory, Scope, Stage, StatementKind};
use isogfx_shader::{Reflection, ShaderFeatures, ShaderSource};

use crate::{assert_refused, compile, shader};

/// The scopes and the memory are those that glslang writes into SPIR-V.
#[test]
fn each_barrier_keeps_its_kind() {
    use Scope::{Device, Subgroup, Workgroup};
    let cases = [
        ("barrier", Barrier::control(Workgroup, Memory::WORKGROUP)),
        ("memoryBarrier", Barrier::fence(Device, Memory::all())),
        (
            "memoryBarrierBuffer",
            Barrier::fence(Device, Memory::BUFFERS),
        ),
        ("memoryBarrierImage", Barrier::fence(Device, Memory::IMAGES)),
        (
            "memoryBarrierShared",
            Barrier::fence(Device, Memory::WORKGROUP),
        ),
        (
            "groupMemoryBarrier",
            Barrier::fence(Workgroup, Memory::all()),
        ),
        ("subgroupBarrier", Barrier::control(Subgroup, Memory::all())),
        (
            "subgroupMemoryBarrierBuffer",
            Barrier::fence(Subgroup, Memory::BUFFERS),
        ),
    ];
    for (name, barrier) in cases {
        let text = format!(
            "#extension GL_KHR_shader_subgroup_basic : require\nvoid main() {{ {name}(); }}"
        );
        let module = compile(&shader(Stage::Compute, &text)).unwrap();
        let first = &module.function(module.entry).body[0];
        assert_eq!(first.kind, StatementKind::Barrier(barrier), "{name}");
    }
}

#[test]
fn draw_and_view_variables_need_their_extension_and_show_in_reflection() {
    let cases = [
        (
            "gl_Position.x = gl_DrawID",
            "GL_ARB_shader_draw_parameters",
            ShaderFeatures::DRAW_PARAMETERS,
        ),
        (
            "gl_Position.x = gl_BaseInstanceARB",
            "GL_ARB_shader_draw_parameters",
            ShaderFeatures::DRAW_PARAMETERS,
        ),
        (
            "gl_Position.x = gl_ViewIndex",
            "GL_EXT_multiview",
            ShaderFeatures::VIEW_INDEX,
        ),
        (
            "gl_Layer = 1",
            "GL_ARB_shader_viewport_layer_array",
            ShaderFeatures::LAYER_OUTPUT,
        ),
        (
            "gl_ViewportIndex = 1",
            "GL_ARB_shader_viewport_layer_array",
            ShaderFeatures::VIEWPORT_INDEX,
        ),
    ];
    for (statement, extension, features) in cases {
        let text =
            format!("out gl_PerVertex {{ vec4 gl_Position; }}; void main() {{ {statement}; }}");
        assert_refused(&shader(Stage::Vertex, &text), extension);
        let text = format!("#extension {extension} : require\n{text}");
        let module = compile(&shader(Stage::Vertex, &text)).unwrap();
        assert_eq!(Reflection::of(&module).features, features, "{statement}");
    }
}

#[test]
fn both_spellings_of_a_draw_parameter_are_one_variable() {
    let text = "#version 460\n#extension GL_ARB_shader_draw_parameters : require\n\
                void main() { gl_Position.x = gl_BaseVertex + gl_BaseVertexARB; }";
    let module = compile(&ShaderSource::glsl(Stage::Vertex, text)).unwrap();
    assert_eq!(
        Reflection::of(&module).built_in_inputs,
        [BuiltIn::BaseVertex]
    );
}

#[test]
fn only_attributes_that_are_hints_are_dropped() {
    let with = |attributes| {
        let text = format!(
            "#extension GL_EXT_control_flow_attributes : require\nconst int N = 2;\n\
             void main() {{ [[{attributes}]] for (int i = 0; i < 4; i++); }}"
        );
        shader(Stage::Compute, &text)
    };
    compile(&with("unroll, dependency_length(N)")).unwrap();
    assert_refused(
        &with("unroll, maximally_reconverges"),
        "`maximally_reconverges` is not supported",
    );
}
