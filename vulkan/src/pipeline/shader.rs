//! `VkShaderModule`, and the stages of pipelines.

use std::sync::{Arc, OnceLock};

use ash::vk;
use isogfx_shader::ir::{Module, Stage};
use isogfx_shader::{ConstantValue, Diagnostics, Shader, ShaderSource, Specialization};
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::limits;
use crate::convert::conversions;
use crate::device::Device;
use crate::error::{Result, code_of};
use crate::ffi::{Allocator, Given, Object, Out, Owned, Ref, Text, entry_points, fields, give};

/// A `VkShaderModule`. It is parsed for its first pipeline, since that takes a large stack.
pub struct ShaderModule {
    code: Vec<u8>,
    /// What the application calls it, or nothing.
    name: Mutex<String>,
    parsed: OnceLock<std::result::Result<Shader, Diagnostics>>,
}

impl Object for ShaderModule {
    type Handle = vk::ShaderModule;
}

impl ShaderModule {
    fn new(info: &Given<vk::ShaderModuleCreateInfo>) -> Self {
        // SAFETY: the code has that many bytes.
        let code: &[u8] = unsafe { crate::ffi::slice(info.p_code.cast(), info.code_size) };
        Self {
            code: code.to_vec(),
            name: Mutex::default(),
            parsed: OnceLock::new(),
        }
    }

    /// Names it for messages, which prefer the name of its source if it has one. A module with neither is
    /// named by its hash. Its first pipeline fixes the name.
    pub fn rename(&self, name: String) {
        *self.name.lock() = name;
    }

    fn parse(&self) -> std::result::Result<&Shader, Diagnostics> {
        let parsed = self.parsed.get_or_init(|| {
            let mut name = self.name.lock().clone();
            if name.is_empty() {
                name = format!("spirv-{:08x}", xxh3_64(&self.code) as u32);
            }
            let mut source = ShaderSource::spirv(&self.code).name(name);
            source.layered_subpass_inputs = true;
            source.for_driver = true;
            Shader::parse(&source)
        });
        parsed.as_ref().map_err(Clone::clone)
    }
}

conversions! {
    fn stage(vk::ShaderStageFlags) -> Stage {
        VERTEX => Vertex,
        TESSELLATION_CONTROL => TessellationControl,
        TESSELLATION_EVALUATION => TessellationEvaluation,
        GEOMETRY => Geometry,
        FRAGMENT => Fragment,
        COMPUTE => Compute,
    }
}

/// The IR of a stage, with its constants.
pub(super) fn compile(info: &Given<vk::PipelineShaderStageCreateInfo>) -> Result<Arc<Module>> {
    let mut constants = Specialization::new();
    if let Some(given) = info.constants() {
        for entry in given.entries() {
            let bytes = &given.bytes()[entry.offset as usize..][..entry.size];
            constants.set(entry.constant_id, ConstantValue::from_bytes(bytes));
        }
    }
    // A stage may bring its code in place of a module.
    let inline = || Some(Owned::new(ShaderModule::new(info.next()?)));
    let module = info.module().map(Ref::retain).or_else(inline);
    let (module, name) = (module.expect("a stage has code"), info.name());
    let name = name.get().to_string_lossy();
    let compiled = module
        .parse()
        .and_then(|shader| shader.module(stage(info.stage), Some(&name), &constants))
        .map_err(|diagnostics| code_of(diagnostics.into()))?;
    limits::check(&compiled)?;
    Ok(compiled)
}

fields! {
    vk::PipelineShaderStageCreateInfo<'_> {
        module: Option<Ref<ShaderModule>> = module;
        name: Text = p_name;
        constants: Option<&Given<vk::SpecializationInfo>> = p_specialization_info;
    }
    vk::SpecializationInfo<'_> {
        entries: &[Given<vk::SpecializationMapEntry>] = p_map_entries[map_entry_count];
        bytes: &[u8] = p_data[data_size];
    }
}

entry_points!(
    fn vkCreateShaderModule(
        _device: Ref<Device>,
        info: &Given<vk::ShaderModuleCreateInfo>,
        _allocator: Allocator,
        out: Out<Owned<ShaderModule>>,
    ) -> Result {
        give(out, ShaderModule::new(info))
    }

    fn vkDestroyShaderModule(
        _device: Ref<Device>,
        _module: Option<Owned<ShaderModule>>,
        _allocator: Allocator,
    ) {
    }
);
