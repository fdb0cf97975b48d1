//! Shaders, and what each stage of a pipeline is made from.

use std::sync::Arc;

use isogfx_shader::{
    Reflection, ResourceKind, ShaderFeatures,
    ir::{self, ImageClass, Module, Space, Type},
};

use crate::{
    BindGroupLayout, ConstantKey, ConstantValue, Device, Features, ObjectName, Result,
    ShaderSource, Specialization, Stage,
    error::{check_limit, ensure},
    object::{Core, object},
};

/// GLSL, WGSL or SPIR-V that was found free of errors.
#[derive(Clone)]
pub struct Shader {
    core: Arc<Core>,
    parsed: Arc<isogfx_shader::Shader>,
}
object!(Shader, core);

impl Device {
    /// Compiles a shader. Its label is the source's name.
    pub fn create_shader(&self, source: &ShaderSource) -> Result<Shader> {
        self.check_alive()?;
        let parsed = Arc::new(isogfx_shader::Shader::parse(source)?);
        Ok(Shader {
            core: Arc::new(Core::new(self, ObjectName::new("shader", &source.name))),
            parsed,
        })
    }

    /// Compiles Vulkan GLSL for one stage.
    pub fn create_glsl(&self, label: &str, stage: Stage, text: &str) -> Result<Shader> {
        self.create_shader(&ShaderSource::glsl(stage, text).name(label))
    }

    /// Compiles WGSL.
    pub fn create_wgsl(&self, label: &str, text: &str) -> Result<Shader> {
        self.create_shader(&ShaderSource::wgsl(text).name(label))
    }

    /// Compiles a SPIR-V module, from the bytes of a `.spv` file.
    pub fn create_spirv(&self, label: &str, binary: &[u8]) -> Result<Shader> {
        self.create_shader(&ShaderSource::spirv(binary).name(label))
    }
}

impl Shader {
    /// The name and stage of each entry point. GLSL has one, `main`.
    pub fn entry_points(&self) -> impl Iterator<Item = (&str, Stage)> {
        self.parsed.entry_points()
    }

    /// Whether it has a specialization constant or an override with this id or name.
    pub fn has_constant(&self, key: &ConstantKey) -> bool {
        self.parsed.declares(key)
    }

    /// The stage of a pipeline that runs the entry point `name`.
    pub fn entry_point(&self, name: &str) -> ShaderStage {
        ShaderStage {
            entry_point: Some(name.into()),
            ..self.into()
        }
    }
}

/// One stage of a pipeline. A `&Shader` converts to its only entry point of that stage.
#[derive(Clone, Debug)]
pub struct ShaderStage {
    /// The shader.
    pub shader: Shader,
    /// The entry point, if the shader has several of this stage.
    pub entry_point: Option<String>,
    /// Values for specialization constants or overrides. A name that the shader lacks is an error.
    /// So is an id that every stage of the pipeline lacks: one set of ids can serve them all.
    pub constants: Specialization,
}

impl From<&Shader> for ShaderStage {
    fn from(shader: &Shader) -> Self {
        Self {
            shader: shader.clone(),
            entry_point: None,
            constants: Specialization::new(),
        }
    }
}

/// A specialized stage that fits the device's features and limits.
pub(super) struct Compiled {
    pub module: Arc<Module>,
    pub reflection: Reflection,
}

impl Compiled {
    pub fn uses(&self, feature: ShaderFeatures) -> bool {
        self.reflection.features.contains(feature)
    }
}

impl ShaderStage {
    /// The same with a value for one constant, by id or by name.
    #[must_use]
    pub fn with_constant(
        mut self,
        key: impl Into<ConstantKey>,
        value: impl Into<ConstantValue>,
    ) -> Self {
        self.constants.set(key, value);
        self
    }

    pub(super) fn compile(
        &self,
        device: &Device,
        stage: Stage,
        layouts: Option<&[BindGroupLayout]>,
    ) -> Result<Compiled> {
        let (name, parsed) = (self.shader.name(), &self.shader.parsed);
        self.shader.core.check(device)?;
        let mut module = parsed.module(stage, self.entry_point.as_deref(), &self.constants)?;
        size_binding_arrays(name, &mut module, layouts.unwrap_or_default())?;
        let reflection = Reflection::of(&module);
        device.require(
            device_features(reflection.features),
            format_args!("the {stage} {name}"),
        )?;
        check_resource_counts(device, name, &reflection)?;
        check_limit!(
            device,
            max_push_constant_size,
            reflection.push_constant_size,
            "the push constants of {name}"
        );
        Ok(Compiled { module, reflection })
    }
}

/// Checks that the constants that the stages of a pipeline set exist.
pub(super) fn check_constants(stages: &[&ShaderStage]) -> Result<()> {
    for stage in stages {
        for key in stage.constants.keys() {
            let exists = match key {
                ConstantKey::Name(_) => stage.shader.has_constant(key),
                ConstantKey::Id(_) => stages.iter().any(|any| any.shader.has_constant(key)),
            };
            ensure!(
                exists,
                stage.shader.name(),
                UnknownConstant,
                "it has no constant {key}"
            );
        }
    }
    Ok(())
}

/// Gives each array of resources that the shader left unsized the size that the layouts give it.
fn size_binding_arrays(
    name: &ObjectName,
    module: &mut Arc<Module>,
    layouts: &[BindGroupLayout],
) -> Result<()> {
    for index in 0..module.globals.len() {
        let global = &module.globals[index];
        let Some(at) = global
            .binding()
            .filter(|at| at.count == Some(0) && global.used)
        else {
            continue;
        };
        let entries = layouts
            .get(at.group as usize)
            .map(BindGroupLayout::entries)
            .unwrap_or_default();
        let count = entries
            .iter()
            .find(|entry| entry.binding == at.binding)
            .and_then(|entry| entry.count);
        ensure!(
            count.is_some(),
            name,
            UnsizedArray,
            "`{}` (group {}, binding {}) has no size; give the pipeline a layout with an array there",
            global.name,
            at.group,
            at.binding
        );
        let global = &mut Arc::make_mut(module).globals[index];
        global.ty = Type::Array(Arc::new(global.ty.part(0)), count);
        if let Space::Uniform(at, _) | Space::Storage(at, ..) | Space::Handle { binding: at, .. } =
            &mut global.space
        {
            at.count = count;
        }
    }
    Ok(())
}

fn device_features(needed: ShaderFeatures) -> Features {
    let pairs = [
        (ShaderFeatures::F64, Features::F64),
        (ShaderFeatures::F16, Features::F16),
        (ShaderFeatures::INT64, Features::I64),
        (
            ShaderFeatures::INT16 | ShaderFeatures::INT8,
            Features::SMALL_INTEGERS,
        ),
        (ShaderFeatures::SUBGROUPS, Features::SUBGROUPS),
        (ShaderFeatures::BINDING_ARRAYS, Features::BINDING_ARRAYS),
        (ShaderFeatures::CLIP_DISTANCES, Features::CLIP_DISTANCES),
        (ShaderFeatures::CULL_DISTANCES, Features::CULL_DISTANCES),
        (ShaderFeatures::PRIMITIVE_ID, Features::PRIMITIVE_ID),
        (ShaderFeatures::VERTEX_STORES, Features::VERTEX_STORES),
        (
            ShaderFeatures::DUAL_SOURCE_BLENDING,
            Features::DUAL_SOURCE_BLENDING,
        ),
        (ShaderFeatures::GEOMETRY, Features::GEOMETRY),
        (ShaderFeatures::TESSELLATION, Features::TESSELLATION),
        (ShaderFeatures::FLOAT_ATOMICS, Features::FLOAT_ATOMICS),
        (ShaderFeatures::INT64_ATOMICS, Features::I64_ATOMICS),
        (ShaderFeatures::VIEW_INDEX, Features::MULTIVIEW),
        (ShaderFeatures::BUFFER_ADDRESSES, Features::BUFFER_ADDRESSES),
    ];
    let needed = pairs
        .into_iter()
        .filter(|(uses, _)| needed.intersects(*uses));
    needed.map(|(_, feature)| feature).collect()
}

fn check_resource_counts(
    device: &Device,
    name: &ObjectName,
    reflection: &Reflection,
) -> Result<()> {
    let [
        mut uniforms,
        mut buffers,
        mut textures,
        mut samplers,
        mut images,
    ] = [0_u32; 5];
    let mut previous = None;
    for resource in reflection
        .resources
        .iter()
        .filter(|resource| resource.binding.count.is_none())
    {
        if previous.replace(resource.binding) == Some(resource.binding) {
            continue;
        }
        match &resource.kind {
            ResourceKind::UniformBuffer { .. } => uniforms += 1,
            ResourceKind::StorageBuffer { .. } => buffers += 1,
            ResourceKind::Sampler { .. } => samplers += 1,
            ResourceKind::Image(image) if image.ty.dimension == ir::Dimension::Buffer => {
                buffers += 1
            }
            ResourceKind::Image(image) if image.ty.class == ImageClass::Storage => images += 1,
            ResourceKind::Image(image) => {
                textures += 1;
                samplers += u32::from(image.ty.class == ImageClass::Combined);
            }
        }
    }
    check_limit!(
        device,
        max_uniform_buffers,
        uniforms,
        "the uniform buffers of {name}"
    );
    check_limit!(
        device,
        max_storage_buffers,
        buffers,
        "the storage and texel buffers of {name}"
    );
    check_limit!(
        device,
        max_sampled_textures,
        textures,
        "the sampled textures of {name}"
    );
    check_limit!(device, max_samplers, samplers, "the samplers of {name}");
    check_limit!(
        device,
        max_storage_textures,
        images,
        "the storage textures of {name}"
    );
    Ok(())
}
