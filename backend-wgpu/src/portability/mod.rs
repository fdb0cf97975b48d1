//! Translates each shader for Vulkan, Metal and DirectX 12, whichever of them it runs on.
//!
//! `ISOGFX_CHECK_PORTABILITY=1` asks for this, so that one machine tests all three.

#[cfg(test)]
mod tests;

use std::io::Write;
use std::process::{Command, Stdio};

use isogfx_api::Error;
use naga::back::{hlsl, msl, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use wgpu::{Backend, Features};

use crate::driver::Target;
use crate::gpu::internal;
use crate::lower::{Request, lower};

type Outcome = Result<String, Box<dyn std::error::Error>>;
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

#[cfg_attr(
    not(feature = "check-portability"),
    expect(dead_code, reason = "only the tests are built")
)]
pub fn check(request: &Request<'_>) -> isogfx_api::Result<()> {
    for backend in [Backend::Vulkan, Backend::Metal, Backend::Dx12] {
        match translate(request, backend) {
            // The adapters of that language refuse the shader, or lack a feature that it needs.
            Ok(_) | Err(Error::Unsupported { .. }) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// The MSL or HLSL that an adapter with every feature gets. SPIR-V is only validated, and has no text.
fn translate(request: &Request<'_>, backend: Backend) -> isogfx_api::Result<String> {
    let (target, capabilities, write): (_, _, Writer) = match backend {
        Backend::Metal => (
            Target::of_backend(backend, Features::all()),
            msl::supported_capabilities(),
            metal,
        ),
        Backend::Dx12 => (
            Target::of_backend(backend, Features::all() - Features::SUBGROUP_BARRIER),
            hlsl::supported_capabilities() - Capabilities::FLOAT64,
            direct3d,
        ),
        _ => (request.target, spv::supported_capabilities(), spirv),
    };
    let module = lower(&Request { target, ..*request })?;
    let validate =
        |capabilities| Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    let info = validate(Capabilities::all())
        .map_err(|error| internal(format_args!("for {backend}: {error:?}")))?;
    validate(capabilities).map_err(|error| Error::Unsupported {
        what: error.to_string(),
    })?;
    write(&module, &info).map_err(|error| internal(format_args!("for {backend}: {error}")))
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
        Ok(String::new())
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
    let (text, translation) = msl::write_string(module, info, &options, &pipeline)?;
    translation
        .entry_point_names
        .into_iter()
        .try_for_each(|name| name.map(drop))?;
    Ok(text)
}

fn direct3d(module: &naga::Module, info: &ModuleInfo) -> Outcome {
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_6,
        immediates_target: Some(hlsl::BindTarget::default()),
        force_loop_bounding: false,
        ..Default::default()
    };
    let pipeline = hlsl::PipelineOptions::default();
    let mut text = String::new();
    let reflection = hlsl::Writer::new(&mut text, &options, &pipeline).write(module, info, None)?;
    reflection
        .entry_point_names
        .into_iter()
        .try_for_each(|name| name.map(drop))?;
    Ok(text)
}
