//! Refuses a shader that exceeds the device. Vulkan leaves that to the application, but the back end trusts
//! these limits, and no shader may reach outside its resources.

use std::fmt::Display;

use ash::vk;
use isogfx_api::backend::MAX_GROUPS;
use isogfx_api::{Limits, MAX_COLOR_TARGETS, MAX_PATCH_VERTICES};
use isogfx_shader::ir::{Module, Stage};
use isogfx_shader::{InterfaceSlot, Reflection};

use crate::error::{Result, tell};
use crate::physical_device::limits::MAX_SET_DESCRIPTORS;

/// Tells the user what is wrong with a shader, and gives the error for its pipeline.
fn refuse(module: &Module, problem: impl Display) -> Result {
    let (stage, name) = (module.stage, &module.sources[0].name);
    tell(format_args!("the {stage} shader `{name}` {problem}"));
    Err(vk::Result::ERROR_UNKNOWN)
}

pub(super) fn check(module: &Module) -> Result {
    let reflection = Reflection::of(module);
    for (what, amount, most) in demands(module, &reflection) {
        if amount > most.into() {
            return refuse(
                module,
                format!("has {amount} {what}, but the limit is {most}"),
            );
        }
    }
    Ok(())
}

/// Each thing that is limited, how many a shader has, and the limit.
fn demands(module: &Module, reflection: &Reflection) -> [(&'static str, u64, u32); 8] {
    let limits = Limits::HIGHEST;
    let sides = module.modes.workgroup_size.map(u64::from);
    let invocations = sides.into_iter().fold(1, u64::saturating_mul);
    let bindings = || reflection.resources.iter().map(|it| it.binding);
    let sets = bindings().map(|it| u64::from(it.group) + 1).max();
    let longest_array = bindings().filter_map(|it| it.count).max();
    let locations = |slots: &[InterfaceSlot]| {
        let used = slots.iter().filter(|slot| slot.used);
        let end = used.map(|slot| slot.components().end).max();
        end.unwrap_or(0).div_ceil(4)
    };
    let (most_inputs, most_outputs) = match module.stage {
        Stage::Vertex => (limits.max_vertex_attributes, limits.max_varying_locations),
        Stage::Fragment => (limits.max_varying_locations, MAX_COLOR_TARGETS as u32),
        // Those of a patch have locations beside those of its vertices.
        Stage::TessellationControl | Stage::TessellationEvaluation => (
            2 * limits.max_varying_locations,
            2 * limits.max_varying_locations,
        ),
        _ => (limits.max_varying_locations, limits.max_varying_locations),
    };
    let patch = module
        .modes
        .output_vertices
        .filter(|_| module.stage != Stage::Geometry);
    let (shared, pushed) = (reflection.shared_memory_size, reflection.push_constant_size);
    [
        ("invocations", invocations, limits.max_workgroup_invocations),
        ("bytes of shared memory", shared, limits.max_shared_memory),
        (
            "bytes of push constants",
            pushed.into(),
            limits.max_push_constant_size,
        ),
        ("descriptor sets", sets.unwrap_or(0), MAX_GROUPS as u32),
        (
            "descriptors in an array",
            longest_array.unwrap_or(0).into(),
            MAX_SET_DESCRIPTORS,
        ),
        (
            "input locations",
            locations(&reflection.inputs),
            most_inputs,
        ),
        (
            "output locations",
            locations(&reflection.outputs),
            most_outputs,
        ),
        (
            "vertices in a patch",
            patch.unwrap_or(0).into(),
            MAX_PATCH_VERTICES,
        ),
    ]
}
