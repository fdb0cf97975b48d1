//! What Metal and DirectX 12 get for the shaders that they would otherwise run wrongly.

use isogfx_api::{Error, Result};
use isogfx_shader::ir::{GlobalId, Space, Stage};
use isogfx_shader::{Shader, ShaderSource, Specialization};
use wgpu::{Backend, BindingType, BufferBindingType};

use super::translate;
use crate::driver::Target;
use crate::lower::{Bound, Part, Placement, Raster, Request, Usage};

/// A shader whose resources are storage buffers or `rgba8` images, and what it is lowered for.
struct Case {
    stage: Stage,
    source: ShaderSource,
    bound: Bound,
    raster: Raster<'static>,
}

impl Case {
    fn new(stage: Stage, source: ShaderSource) -> Self {
        Self {
            stage,
            source,
            bound: Bound::default(),
            raster: Raster::default(),
        }
    }

    /// `main` has the body, and sees `uint words[]`, `float x`, `float y` and `int n`.
    fn glsl(stage: Stage, declarations: &str, body: &str) -> Self {
        let text = format!(
            "#version 450
            #extension GL_KHR_shader_subgroup_basic : enable
            layout(binding = 0) buffer B {{ float x, y; int n; uint words[]; }};
            {declarations}
            void main() {{ {body} }}"
        );
        Self::new(stage, ShaderSource::glsl(stage, text))
    }

    fn translate(&self, backend: Backend) -> Result<String> {
        let shader = Shader::parse(&self.source).unwrap();
        let module = &shader
            .module(self.stage, None, &Specialization::new())
            .unwrap();
        let placement = |id: GlobalId, element| {
            let ty = match module.global(id).space {
                Space::Handle { .. } => BindingType::StorageTexture {
                    access: wgpu::StorageTextureAccess::ReadWrite,
                    format: wgpu::TextureFormat::Rgba8Unorm,
                    view_dimension: wgpu::TextureViewDimension::D2,
                },
                _ => BindingType::Buffer {
                    ty: BufferBindingType::Storage { read_only: false },
                    has_dynamic_offset: false,
                    min_binding_size: None,
                },
            };
            let at = naga::ResourceBinding {
                group: 0,
                binding: id.0,
            };
            (element == 0).then(|| Placement {
                bound: &self.bound,
                slots: vec![(Part::Main, at, ty)],
            })
        };
        let request = Request {
            module,
            usage: &Usage::of(module),
            target: Target::default(),
            raster: self.raster,
            placement: &placement,
        };
        translate(&request, backend)
    }

    fn hlsl(&self) -> String {
        self.translate(Backend::Dx12).unwrap()
    }

    fn msl(&self) -> String {
        self.translate(Backend::Metal).unwrap()
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

#[track_caller]
fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "`{part}` is in:\n{text}");
}

#[test]
fn a_storage_barrier_orders_writes_that_are_never_read() {
    let with = |barrier| {
        let text = format!(
            "@group(0) @binding(0) var<storage, read_write> o: array<u32>;
            @compute @workgroup_size(256) fn main(@builtin(local_invocation_index) i: u32) {{
                o[i] = 1u; {barrier}(); o[255u - i] = 2u;
            }}"
        );
        Case::new(Stage::Compute, ShaderSource::wgsl(text))
    };
    assert_has(
        &with("storageBarrier").hlsl(),
        "DeviceMemoryBarrierWithGroupSync",
    );
    assert_has(&with("storageBarrier").msl(), "mem_device");
    assert_lacks(&with("workgroupBarrier").msl(), "mem_device");
}

#[test]
fn a_barrier_orders_what_the_fence_before_it_names() {
    let case = Case::glsl(
        Stage::Compute,
        "",
        "words[0] = 1u; memoryBarrierBuffer(); barrier(); words[0] = 2u;",
    );
    assert_has(&case.msl(), "mem_device");
}

const PUBLISH: &str = "words[1] = 7u; memoryBarrierBuffer(); atomicAdd(n, 1);";

#[test]
fn a_fence_on_directx_does_not_wait() {
    let text = Case::glsl(Stage::Compute, "", PUBLISH).hlsl();
    assert_has(&text, "DeviceMemoryBarrier();");
    assert_lacks(&text, "WithGroupSync");
}

#[test]
fn without_a_fence_instruction_a_store_gives_a_result_to_wait_for() {
    let in_fragment = Case::glsl(Stage::Fragment, "", PUBLISH);
    assert_has(&in_fragment.hlsl(), "InterlockedExchange");
    for text in [
        in_fragment.msl(),
        Case::glsl(Stage::Compute, "", PUBLISH).msl(),
    ] {
        assert_has(&text, "atomic_exchange_explicit");
        assert_lacks(&text, "threadgroup_barrier");
    }
    let unfenced = Case::glsl(
        Stage::Fragment,
        "",
        &PUBLISH.replace("memoryBarrierBuffer();", ""),
    );
    assert_lacks(&unfenced.hlsl(), "InterlockedExchange");
}

#[test]
fn a_fence_that_cannot_order_an_image_is_refused() {
    let case = Case::glsl(
        Stage::Fragment,
        "layout(binding = 1, rgba8) uniform image2D picture;",
        "imageStore(picture, ivec2(0), imageLoad(picture, ivec2(1))); memoryBarrier(); atomicAdd(n, 1);",
    );
    assert!(
        matches!(case.translate(Backend::Dx12), Err(Error::Unsupported { what }) if what.contains("fence"))
    );
}

#[test]
fn on_metal_only_a_barrier_for_the_workgroup_waits_for_it() {
    for barrier in ["subgroupBarrier", "memoryBarrierShared"] {
        let body = format!("if (n > 0) {{ atomicAdd(flag, 1u); {barrier}(); }}");
        let text = Case::glsl(Stage::Compute, "shared uint flag;", &body).msl();
        let shader_itself = &text[..text.find("kernel void").unwrap()];
        assert_has(shader_itself, "simdgroup_barrier");
        assert_lacks(shader_itself, "threadgroup_barrier");
    }
}

#[test]
fn a_coherent_buffer_stays_so() {
    let with = |qualifier| {
        Case::glsl(
            Stage::Compute,
            &format!("layout(binding = 1) {qualifier} buffer C {{ int flag; }};"),
            "flag = n;",
        )
    };
    assert_eq!(
        with("coherent").hlsl().matches("globallycoherent").count(),
        1
    );
    assert_lacks(&with("").hlsl(), "globallycoherent");
}

#[test]
fn a_discarded_fragment_leaves_its_loops() {
    for (declarations, body) in [
        ("", "for (int i = 0; ; i++) if (i > n) discard;"),
        ("void stop() { discard; }", "while (x < 1.0) stop();"),
        (
            "",
            "if (n < 0) discard; for (int i = 0; i != n; i++) x += 1.0;",
        ),
    ] {
        let case = Case::glsl(Stage::Fragment, declarations, body);
        for text in [case.hlsl(), case.msl()] {
            let lines: Vec<_> = text.lines().map(str::trim).collect();
            let is_discard =
                |line: &&str| line.ends_with("discard;") || line.contains("discard_fragment");
            let discard = lines.iter().position(is_discard).unwrap();
            assert!(
                lines[..discard]
                    .iter()
                    .any(|line| line.starts_with("while")),
                "{text}"
            );
            assert!(
                !lines[discard..]
                    .iter()
                    .any(|line| line.starts_with("while")),
                "{text}"
            );
            // The line before its `if` loads the flag.
            let (_, flag) = lines[discard - 2]
                .trim_end_matches(';')
                .split_once(" = ")
                .expect(&text);
            assert!(text.contains(&format!("{flag} = true;")), "{text}");
            // naga writes the test that ends a loop at its top, under `loop_init`.
            let after_top = &text[text.find("if (!loop_init").unwrap()..];
            let test = &after_top[..after_top.find("break;").unwrap()];
            assert!(
                test.split(|it: char| !it.is_alphanumeric() && it != '_')
                    .any(|word| word == flag),
                "{text}"
            );
        }
    }
}

#[test]
fn fxc_gets_no_store_by_an_index_that_it_refuses() {
    for (declarations, body) in [
        ("", "vec4 v = vec4(0); v[n] = x; y = v.y;"),
        ("mat3 m;", "m[n][n + 1] = x; m[n] = vec3(y); y = m[1].y;"),
        ("shared vec2 v;", "v[n] = x; y = v.y;"),
        (
            "struct S { float list[4]; };",
            "S s; s.list[n] = x; y = s.list[1];",
        ),
    ] {
        let text = Case::glsl(Stage::Compute, declarations, body).hlsl();
        let targets = text
            .lines()
            .filter_map(|line| Some(line.split_once(" = ")?.0));
        // naga clamps each index that varies. An array that is a variable of its own may have one.
        for target in targets.filter(|target| target.contains("[min(")) {
            assert!(
                declarations.starts_with("struct") && !target.contains('.'),
                "{target} in:\n{text}"
            );
        }
    }
}

#[test]
fn nans_are_found_by_their_bits() {
    let infinity = f32::INFINITY.to_bits().to_string();
    for body in [
        "x = min(x, y);",
        "x = clamp(x, 0.0, y);",
        "n = int(x);",
        "words[0] = uint(x);",
        "n = int(x != x);",
    ] {
        let case = Case::glsl(Stage::Compute, "", body);
        assert_has(&case.msl(), &infinity);
        assert_has(&case.hlsl(), &infinity);
    }
    assert_lacks(
        &Case::glsl(Stage::Compute, "", "x = x * y + float(n);").msl(),
        &infinity,
    );
}

#[test]
fn a_precise_product_cannot_be_fused() {
    let bound = (u32::MAX - 1).to_string();
    let with = |qualifier| {
        Case::glsl(
            Stage::Compute,
            "",
            &format!("{qualifier} float sum = x * y + x; y = sum;"),
        )
    };
    assert_eq!(with("precise").hlsl().matches(&bound).count(), 2);
    assert_eq!(with("precise").msl().matches(&bound).count(), 2);
    assert_lacks(&with("").msl(), &bound);
}

#[test]
fn on_directx_a_dynamic_storage_binding_has_the_size_of_its_range() {
    let mut case = Case::glsl(Stage::Compute, "", "words[n] = uint(words.length());");
    assert_has(&case.hlsl(), "NagaBufferLength");
    case.bound.size = Some(1236);
    assert_lacks(&case.hlsl(), "NagaBufferLength");
    assert_has(&case.hlsl(), "1236u");
}

#[test]
fn on_directx_a_point_size_is_one_or_refused() {
    let with = |size| {
        let mut case = Case::glsl(
            Stage::Vertex,
            "",
            &format!("gl_Position = vec4(1); gl_PointSize = {size};"),
        );
        case.raster.points = true;
        case
    };
    assert_has(&with("1.0").hlsl(), "SV_Position");
    assert_has(&with("4.0").msl(), "point_size");
    assert!(
        matches!(with("4.0").translate(Backend::Dx12), Err(Error::Unsupported { what }) if what.contains("gl_PointSize"))
    );
}
