//! Translates each shader for Vulkan, Metal and DirectX 12, whichever of them it runs on.
//!
//! `ISOGFX_CHECK_PORTABILITY=1` asks for this, so that one machine tests all three.

use std::io::Write;
use std::process::{Command, Stdio};

use naga::back::{hlsl, msl, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use crate::driver::Target;
use crate::gpu::internal;
use crate::lower::{Request, lower};

type Outcome = Result<(), Box<dyn std::error::Error>>;
type Writer = fn(&naga::Module, &ModuleInfo) -> Outcome;

const CLAMP: BoundsCheckPolicies = BoundsCheckPolicies {
    index: BoundsCheckPolicy::Restrict,
    buffer: BoundsCheckPolicy::Restrict,
    image_load: BoundsCheckPolicy::Restrict,
    binding_array: BoundsCheckPolicy::Unchecked,
};

/// Rules of Vulkan that naga breaks for any WGSL too: it gives arrays in shared memory a stride,
/// declares the sample mask as a scalar, and reads `bgra8unorm` images without the capability.
const NAGAS_OWN_FAULTS: [&str; 3] = [
    "StorageImageReadWithoutFormat is required",
    "VUID-StandaloneSpirv-None-10684",
    "VUID-SampleMask-SampleMask-04359",
];

pub fn check(request: &Request<'_>) -> isogfx_api::Result<()> {
    let plain = Target {
        early_depth_tests: true,
        coherent_buffers: true,
        vertex_subgroups: true,
        ..Target::default()
    };
    let languages: [(_, _, _, Writer); 3] = [
        (
            "SPIR-V",
            request.target,
            spv::supported_capabilities(),
            spirv,
        ),
        (
            "MSL",
            Target {
                point_sizes: true,
                subgroup_barriers: true,
                ..plain
            },
            msl::supported_capabilities(),
            metal,
        ),
        (
            "HLSL",
            Target {
                robust_access: true,
                ..plain
            },
            hlsl::supported_capabilities() - Capabilities::FLOAT64,
            direct3d,
        ),
    ];
    for (language, target, capabilities, write) in languages {
        let module = lower(&Request { target, ..*request })?;
        let validate =
            |capabilities| Validator::new(ValidationFlags::all(), capabilities).validate(&module);
        let info = validate(Capabilities::all())
            .map_err(|error| internal(format_args!("for {language}: {error:?}")))?;
        // No adapter of that language offers the feature that such a shader needs.
        if validate(capabilities).is_ok() {
            write(&module, &info)
                .map_err(|error| internal(format_args!("as {language}: {error}")))?;
        }
    }
    Ok(())
}

fn spirv(module: &naga::Module, info: &ModuleInfo) -> Outcome {
    let options = spv::Options {
        lang_version: (1, 3),
        bounds_check_policies: CLAMP,
        force_loop_bounding: false,
        ..Default::default()
    };
    let words = spv::write_vec(module, info, &options, None)?;
    let mut command = Command::new("spirv-val");
    command
        .args(["--target-env", "vulkan1.1", "-"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped());
    let mut validator = command
        .spawn()
        .map_err(|error| format!("spirv-val cannot be run: {error}"))?;
    validator
        .stdin
        .take()
        .ok_or("spirv-val takes no input")?
        .write_all(bytemuck::cast_slice(&words))?;
    let verdict = validator.wait_with_output()?;
    let complaint = String::from_utf8_lossy(&verdict.stderr);
    if verdict.status.success() || NAGAS_OWN_FAULTS.iter().any(|rule| complaint.contains(rule)) {
        Ok(())
    } else {
        Err(complaint.into())
    }
}

fn metal(module: &naga::Module, info: &ModuleInfo) -> Outcome {
    let options = msl::Options {
        lang_version: (3, 1),
        bounds_check_policies: CLAMP,
        force_loop_bounding: false,
        ..Default::default()
    };
    let pipeline = msl::PipelineOptions {
        allow_and_force_point_size: true,
        ..Default::default()
    };
    let (_, translation) = msl::write_string(module, info, &options, &pipeline)?;
    Ok(translation
        .entry_point_names
        .into_iter()
        .try_for_each(|name| name.map(drop))?)
}

fn direct3d(module: &naga::Module, info: &ModuleInfo) -> Outcome {
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_6,
        immediates_target: Some(hlsl::BindTarget::default()),
        force_loop_bounding: false,
        ..Default::default()
    };
    let pipeline = hlsl::PipelineOptions::default();
    let reflection =
        hlsl::Writer::new(String::new(), &options, &pipeline).write(module, info, None)?;
    Ok(reflection
        .entry_point_names
        .into_iter()
        .try_for_each(|name| name.map(drop))?)
}
