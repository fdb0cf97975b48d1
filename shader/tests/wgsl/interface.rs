//! What WGSL translates to. Values are tested by running shaders, in the root crate's `tests/`.

use std::sync::Arc;

use isogfx_shader::{
    Diagnostics, Reflection, ResourceKind, Shader, ShaderFeatures, ShaderSource, Specialization,
    check_link, external,
    ir::{BuiltIn, Module, Stage, StatementKind},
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
fn a_format_is_only_what_stands_between_its_quotes() {
    let text = r#"enable wgpu_debug_printf;
        @compute @workgroup_size(1) fn main() { debugPrintf(( /* 1% */ "(é)" )); }"#;
    let module = module(text, Stage::Compute, &Specialization::new()).unwrap();
    assert_eq!(
        module.function(module.entry).body[0].kind,
        StatementKind::Print("(é)".into(), Vec::new())
    );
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

fn has_tested_loop(text: &str) -> bool {
    let module = module(text, Stage::Compute, &Specialization::new()).unwrap();
    module.function(module.entry).statements().any(
        |statement| matches!(&statement.kind, StatementKind::Loop(repeat) if repeat.test.is_some()),
    )
}

#[test]
fn a_for_loop_keeps_its_test() {
    let text = "@compute @workgroup_size(1) fn main() { for (var i = 0; i < 4; i++) {} }";
    assert!(has_tested_loop(text));
}

#[test]
fn a_value_that_leaves_its_block_is_loaded_on_the_line_that_uses_it() {
    let text = "@compute @workgroup_size(1) fn main(@builtin(local_invocation_index) i: u32) {
        var n = i; loop { let next = n + 1; if n > 4 { break; } continuing { n = next; } }
    }";
    let module = module(text, Stage::Compute, &Specialization::new()).unwrap();
    let mut statements = module.function(module.entry).statements();
    let continuing = statements.find_map(|statement| match &statement.kind {
        StatementKind::Loop(repeat) => Some(&repeat.continuing),
        _ => None,
    });
    // Coverage counts the line of every statement that runs.
    let first = continuing.unwrap()[0].span.start as usize;
    assert!(first >= text.find("continuing").unwrap());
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
fn an_entry_point_needs_only_the_overrides_that_it_reaches() {
    let text = "override parts: u32; override share = 12 / parts;
        var<private> total = share;
        @compute @workgroup_size(1) fn main() { total++; }
        @fragment fn paint() {}";
    let set = |parts: u32| Specialization::new().with("parts", parts);
    module(text, Stage::Fragment, &Specialization::new()).unwrap();
    module(text, Stage::Compute, &set(3)).unwrap();
    let message = module(text, Stage::Compute, &set(0))
        .unwrap_err()
        .to_string();
    assert!(
        message.contains("divides by zero") && message.contains("test.wgsl:10"),
        "{message}"
    );
    // A default that is replaced is not evaluated.
    module(text, Stage::Compute, &set(0).with("share", 1)).unwrap();
}

#[test]
fn variables_keep_the_order_of_the_source() {
    let text = "var<workgroup> first: vec4f; var<workgroup> second: f32;
        @compute @workgroup_size(1) fn main() { second = first.x; }";
    let module = module(text, Stage::Compute, &Specialization::new()).unwrap();
    let names: Vec<_> = module.globals.iter().map(|global| &global.name).collect();
    assert_eq!(names, ["first", "second"]);
}

#[test]
fn abstract_numbers_need_no_feature() {
    let text = "const THIRD = frexp(1.0 / 3); var<private> x: vec2f;
        @compute @workgroup_size(1) fn main() { x = vec2(THIRD.fract, (1 << 40) >> 39); }";
    assert_eq!(
        reflect(text, Stage::Compute).features,
        ShaderFeatures::empty()
    );
}

#[test]
fn a_loop_that_starts_with_its_test_keeps_it() {
    let text = "@compute @workgroup_size(1) fn main() {
        var i = 0; loop { let now = i; if now < 4 {} else { break; } continuing { i = now + 1; } } }";
    assert!(has_tested_loop(text));
}

#[test]
fn an_enabled_extension_that_is_lacking_is_named_once_something_fails() {
    let parse = |text| Shader::parse(&ShaderSource::wgsl(text));
    parse("enable wgpu_ray_query; fn f() {}").unwrap();
    let errors = parse("enable wgpu_ray_query; fn f() { var query: ray_query; }").unwrap_err();
    assert_eq!(errors.errors()[0].message, "ray queries are not supported");
}

#[test]
fn the_view_and_the_draw_are_built_in_inputs() {
    let text = "enable draw_index;
        @vertex fn main(@builtin(view_index) view: u32, @builtin(draw_index) draw: u32) -> @builtin(position) vec4f {
            return vec4(f32(view + draw));
        }";
    let inputs = reflect(text, Stage::Vertex).built_in_inputs;
    assert!(
        inputs.contains(&BuiltIn::ViewIndex) && inputs.contains(&BuiltIn::DrawIndex),
        "{inputs:?}"
    );
}

#[test]
fn only_a_marked_buffer_is_coherent() {
    let text = "@group(0) @binding(0) var<storage, read_write> plain: u32;
        @group(0) @binding(1) @coherent var<storage, read_write> flag: u32;
        @group(0) @binding(2) @volatile var<storage, read_write> ticket: u32;
        @compute @workgroup_size(1) fn main() { plain = flag + ticket; }";
    let module = module(text, Stage::Compute, &Specialization::new()).unwrap();
    let coherent = module.globals.iter().filter(|global| global.coherent);
    let names: Vec<_> = coherent.map(|global| global.name.as_str()).collect();
    assert_eq!(names, ["flag", "ticket"]);
}

#[test]
fn a_colour_cannot_have_64_bits() {
    let text = "enable wgpu_f64; @fragment fn main() -> @location(0) f64 { return 1; }";
    let refusal = module(text, Stage::Fragment, &Specialization::new()).unwrap_err();
    assert!(refusal.to_string().contains("cannot be `f64`"), "{refusal}");
}
