//! `DEVICE_FEATURE`: Vulkan's names for what a device must have.

use isogfx_api::Features;

use super::Parser;
use crate::script::{Requirement, lexer::Result};

impl Parser<'_> {
    pub(super) fn parse_feature(&mut self) -> Result<()> {
        let name = self.lexer.word("a feature's name")?;
        let features = features_for(name)
            .ok_or_else(|| self.lexer.unsupported(format_args!("the feature {name}")))?;
        let line = self.lexer.line();
        self.script.requirements.push(Requirement {
            line,
            name: name.to_owned(),
            features,
        });
        Ok(())
    }
}

/// The optional features that give a Vulkan feature. `None` if no device has it.
fn features_for(name: &str) -> Option<Features> {
    let (group, member) = name.split_once('.').unwrap_or(("", name));
    Some(match (group, member) {
        ("SubgroupSupportedOperations" | "SubgroupSupportedStages", _) => Features::SUBGROUPS,
        ("Storage8BitFeatures", _) | (_, "shaderInt8" | "shaderInt16") => Features::SMALL_INTEGERS,
        // The shader's types decide between halves and small integers.
        ("Storage16BitFeatures", _) => Features::empty(),
        // The front end resolves every pointer.
        ("VariablePointerFeatures", _) => Features::empty(),
        (_, "geometryShader") => Features::GEOMETRY,
        (_, "tessellationShader") => Features::TESSELLATION,
        (_, "shaderFloat64") => Features::F64,
        (_, "shaderFloat16") => Features::F16,
        (_, "shaderInt64") => Features::I64,
        (_, "shaderClipDistance") => Features::CLIP_DISTANCES,
        (_, "shaderCullDistance") => Features::CULL_DISTANCES,
        (_, "vertexPipelineStoresAndAtomics") => Features::VERTEX_STORES,
        (_, "fillModeNonSolid") => Features::WIREFRAME,
        (_, "shaderBufferInt64Atomics" | "shaderSharedInt64Atomics") => Features::I64_ATOMICS,
        (_, "multiview") => Features::MULTIVIEW,
        (_, "shaderStorageImageMultisample") => Features::MULTISAMPLED_STORAGE,
        (_, "bufferDeviceAddress") => Features::BUFFER_ADDRESSES,
        (_, "depthClamp") => Features::DEPTH_CLAMP,
        (_, "dualSrcBlend") => Features::DUAL_SOURCE_BLENDING,
        (_, "textureCompressionBC") => Features::BC_FORMATS,
        (_, "runtimeDescriptorArray") => Features::BINDING_ARRAYS,
        _ if member.ends_with("ArrayDynamicIndexing")
            || member.ends_with("ArrayNonUniformIndexing") =>
        {
            Features::BINDING_ARRAYS
        }
        _ => ALWAYS_THERE.contains(&member).then(Features::empty)?,
    })
}

/// Vulkan's optional features that every device has, as far as a script can tell.
const ALWAYS_THERE: &[&str] = &[
    "depthBiasClamp",
    "depthBounds",
    "drawIndirectFirstInstance",
    "fragmentStoresAndAtomics",
    "fullDrawIndexUint32",
    "imageCubeArray",
    "independentBlend",
    "indexTypeUint8",
    "logicOp",
    "multiDrawIndirect",
    "robustBufferAccess",
    "sampleRateShading",
    "samplerAnisotropy",
    "shaderDrawParameters",
    "shaderImageGatherExtended",
    "shaderIntegerDotProduct",
    "shaderOutputLayer",
    "shaderStorageImageExtendedFormats",
    "shaderStorageImageReadWithoutFormat",
    "shaderStorageImageWriteWithoutFormat",
    "shaderTessellationAndGeometryPointSize",
    "shaderZeroInitializeWorkgroupMemory",
    "vulkanMemoryModel",
    "vulkanMemoryModelDeviceScope",
    "wideLines",
];
