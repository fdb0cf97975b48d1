//! `VkPipeline`, and what pipelines are made from.

mod blend;
mod cache;
mod compute;
mod dynamic;
mod graphics;
mod layout;
mod limits;
mod shader;
mod state;

use std::sync::Arc;

use ash::vk;
use isogfx_api::backend::{self, Handle, MAX_GROUPS};
use isogfx_shader::Reflection;
use isogfx_shader::ir::Module;

pub use dynamic::{DrawState, FixedState};
pub use layout::PipelineLayout;
pub use shader::ShaderModule;

use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, EntryPoint, Given, Object, Owned, Ref, Slots, entry_points};

pub static TABLES: &[&[EntryPoint]] = &[
    ENTRY_POINTS,
    cache::ENTRY_POINTS,
    compute::ENTRY_POINTS,
    graphics::ENTRY_POINTS,
    layout::ENTRY_POINTS,
    shader::ENTRY_POINTS,
];

/// A `VkPipeline`.
pub struct Pipeline {
    pub handle: Handle,
    pub usage: Usage,
    /// What a graphics pipeline sets of the state that may be dynamic.
    pub fixed: FixedState,
    /// The samples in each pixel of a graphics pipeline.
    pub samples: u32,
}

impl Object for Pipeline {
    type Handle = vk::Pipeline;
}

/// What the shaders of a pipeline read of its layout.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// A bit for each descriptor set.
    pub sets: u32,
    /// Bytes of push constants: a multiple of 4.
    pub push_constant_size: usize,
}

impl Usage {
    fn of<'a>(modules: impl IntoIterator<Item = &'a Arc<Module>>) -> Self {
        let mut usage = Self::default();
        for reflection in modules.into_iter().map(|module| Reflection::of(module)) {
            for resource in &reflection.resources {
                usage.sets |= 1 << resource.binding.group;
            }
            let size = (reflection.push_constant_size as usize).next_multiple_of(4);
            usage.push_constant_size = size.max(usage.push_constant_size);
        }
        usage
    }

    fn backend_layout(self, layout: &PipelineLayout) -> backend::PipelineLayout {
        let mut groups = layout.sets.clone();
        // A set that a shader uses and the layout lacks is empty.
        groups.resize_with(MAX_GROUPS, Arc::default);
        backend::PipelineLayout {
            groups,
            push_constant_size: self.push_constant_size as u32,
        }
    }
}

/// Makes each pipeline that can be made, on a thread with a large stack, and gives the last error.
fn create_each<T>(
    infos: &[Given<T>],
    out: Slots<'_, Option<Owned<Pipeline>>>,
    create: impl Fn(&Given<T>) -> Result<Pipeline> + Sync,
) -> Result
where
    Given<T>: Sync,
{
    let mut places = Vec::from_iter(out.iter_mut().map(|place| place.write(None)));
    crate::thread::run("isogfx-compile", || {
        let mut result = Ok(());
        for (place, info) in places.iter_mut().zip(infos) {
            match create(info) {
                Ok(pipeline) => **place = Some(Owned::new(pipeline)),
                Err(code) => result = Err(code),
            }
        }
        result
    })?
}

entry_points!(
    fn vkDestroyPipeline(
        _device: Ref<Device>,
        _pipeline: Option<Owned<Pipeline>>,
        _allocator: Allocator,
    ) {
    }
);
