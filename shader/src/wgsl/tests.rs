//! What WGSL translates to. Values are tested by running shaders, in the scripts of `tests/`.

use std::sync::Arc;

use crate::{
    Diagnostics, Reflection, ResourceKind, Shader, ShaderFeatures, ShaderSource, Specialization,
    check_link, external,
    ir::{Module, Stage, StatementKind},
};

fn module(
    text: &str,
    stage: Stage,
    constants: &Specialization,
) -> Result<Arc<Module>, Diagnostics> {
    Shader::parse(&ShaderSource::wgsl(text).name("test.wgsl").first_line(10))?
        .module(stage, None, constants)
}

fn reflect(text: &str, stage: Stage) -> Reflection {
    Reflection::of(&module(text, stage, &Specialization::new()).unwrap())
}

#[test]
fn errors_show_their_file_line_and_source() {
    for (body, wanted) in [
        ("let a = missing;", "missing"),
        ("var a = 1u; let b = a + 1.0f;", "a + 1.0f"),
    ] {
        let text = format!("@compute @workgroup_size(1)\nfn main() {{\n{body}\n}}");
        let message = module(&text, Stage::Compute, &Specialization::new())
            .unwrap_err()
            .to_string();
        assert!(
            message.contains("test.wgsl:12") && message.contains(wanted),
            "{message}"
        );
    }
}

#[test]
fn overrides_are_set_by_name_or_id_and_must_fit() {
    let text = "@id(7) override width: u32 = 2; override height: u32;
        var<workgroup> tile: array<f32, width * height>;
        @compute @workgroup_size(width, height) fn main() { tile[0] = 1.0; }";
    let constants = Specialization::new().with("height", 3);
    let sized = module(text, Stage::Compute, &constants.clone().with(7, 8)).unwrap();
    assert_eq!(sized.modes.workgroup_size, [8, 3, 1]);
    assert_eq!(Reflection::of(&sized).shared_memory_size, 96);
    let negative = module(text, Stage::Compute, &constants.with("width", -1)).unwrap_err();
    assert!(
        negative.to_string().contains("-1 does not fit"),
        "{negative}"
    );
    let missing = module(text, Stage::Compute, &Specialization::new()).unwrap_err();
    assert!(missing.to_string().contains("height"), "{missing}");
}

#[test]
fn an_entry_point_needs_a_name_only_among_several() {
    let text =
        "@compute @workgroup_size(1) fn first() {} @compute @workgroup_size(2) fn second() {}";
    let (shader, constants) = (
        Shader::parse(&ShaderSource::wgsl(text)).unwrap(),
        Specialization::new(),
    );
    let second = shader
        .module(Stage::Compute, Some("second"), &constants)
        .unwrap();
    assert_eq!(second.modes.workgroup_size, [2, 1, 1]);
    assert!(Arc::ptr_eq(
        &second,
        &shader
            .module(Stage::Compute, Some("second"), &constants)
            .unwrap()
    ));
    let message = shader
        .module(Stage::Compute, None, &constants)
        .unwrap_err()
        .to_string();
    assert!(
        message.contains("several") && message.contains("`first`"),
        "{message}"
    );
}

#[test]
fn reflection_pairs_textures_with_samplers_through_calls() {
    let reflection = reflect(
        "@group(0) @binding(0) var colour: texture_2d<f32>;
        @group(0) @binding(1) var unused: sampler;
        @group(0) @binding(2) var linear: sampler;
        @group(1) @binding(0) var<uniform> scale: mat3x3f;
        fn read(t: texture_2d<f32>, s: sampler, at: vec2f) -> vec4f { return textureSample(t, s, at); }
        @fragment fn main(@location(0) at: vec2f) -> @location(0) vec4f { return read(colour, linear, at) * scale[0].x; }",
        Stage::Fragment,
    );
    let [texture, sampler, buffer] = &reflection.resources[..] else {
        panic!("{:?}", reflection.resources);
    };
    assert!(
        matches!(&texture.kind, ResourceKind::Image(image) if image.samplers == [sampler.global])
    );
    assert_eq!(buffer.kind, ResourceKind::UniformBuffer { min_size: 44 });
    assert_eq!(reflection.features, ShaderFeatures::empty());
}

#[test]
fn an_external_texture_is_three_plain_resources() {
    let reflection = reflect(
        "@group(0) @binding(3) var frame: texture_external;
        @fragment fn main() -> @location(0) vec4f { return textureLoad(frame, vec2(1, 2)); }",
        Stage::Fragment,
    );
    let found: Vec<_> = reflection
        .resources
        .iter()
        .map(|part| (part.binding.binding, part.external))
        .collect();
    assert_eq!(
        found,
        [0, external::CHROMA_BINDING, external::PARAMETERS_BINDING].map(|part| (3 + part, true))
    );
}

#[test]
fn a_for_loop_keeps_its_test() {
    let text = "@compute @workgroup_size(1) fn main() { for (var i = 0; i < 4; i++) {} }";
    let module = module(text, Stage::Compute, &Specialization::new()).unwrap();
    assert!(module.function(module.entry).statements().any(|statement| {
        matches!(&statement.kind, StatementKind::Loop(repeat) if repeat.test.is_some())
    }));
}

#[test]
fn stages_that_disagree_on_a_location_do_not_link() {
    let text = "struct Out { @builtin(position) at: vec4f, @location(0) narrow: vec2f, @location(1) id: f32 }
        @vertex fn vertex() -> Out { return Out(); }
        @fragment fn fragment(@location(0) wide: vec3f, @location(1) @interpolate(flat) id: u32, @location(2) lost: f32) {}";
    let [vertex, fragment] = [Stage::Vertex, Stage::Fragment]
        .map(|stage| module(text, stage, &Specialization::new()).unwrap());
    let message = check_link(&vertex, &fragment).unwrap_err().to_string();
    for wanted in [
        "only 2 of its 3 components",
        "f32 components, not u32",
        "`lost` at location 2",
    ] {
        assert!(message.contains(wanted), "{message}");
    }
}

#[test]
fn deep_shaders_compile_or_meet_a_limit() {
    let compile = |declarations: String, body: String| {
        let text =
            format!("{declarations} @compute @workgroup_size(1) fn main() {{ var a = 1; {body} }}");
        module(&text, Stage::Compute, &Specialization::new())
            .map(drop)
            .map_err(|error| error.errors()[0].message.clone())
    };
    let sum = |terms| compile(String::new(), format!("a = a{};", " + a".repeat(terms)));
    let branches = |count| {
        compile(
            String::new(),
            format!("if a == 0 {{}}{}", " else if a == 1 { a++; }".repeat(count)),
        )
    };
    let structures = |count| {
        let chain = (0..count).map(|index| format!("struct S{index} {{ inner: S{} }}", index + 1));
        compile(
            format!("{} alias S{count} = f32;", chain.collect::<String>()),
            "var s: S0;".into(),
        )
    };
    let list = compile(
        format!(
            "const list = array({});",
            "-1.0 - 2.0 - 3.0, /* --- */".repeat(2000)
        ),
        String::new(),
    );
    assert_eq!(
        [sum(8000), branches(250), structures(32), list],
        [const { Ok(()) }; 4]
    );
    for refused in [
        sum(9000),
        branches(300),
        branches(100_000),
        structures(33),
        structures(5000),
    ] {
        assert!(
            refused
                .as_ref()
                .is_err_and(|message| message.contains("limit")),
            "{refused:?}"
        );
    }
}
