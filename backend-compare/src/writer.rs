//! The bindings that a pipeline's shaders write, and their types.

use std::sync::Arc;

use isogfx_shader::{
    Reflection, ResourceKind,
    ir::{Binding, Layout, Module, Space, Type},
};

/// What a pipeline's shaders write.
pub struct Writer {
    pub bindings: Vec<(Binding, Option<Arc<Block>>)>,
    /// Whether a shader reads a texture through a sampler.
    pub samples: bool,
}

/// A storage block as a shader declares it.
pub struct Block {
    pub name: String,
    pub ty: Type,
    pub layout: Layout,
}

impl Writer {
    pub fn of<'a>(modules: impl Iterator<Item = &'a Arc<Module>>) -> Self {
        let mut writer = Self {
            bindings: Vec::new(),
            samples: false,
        };
        for module in modules {
            let reflection = Reflection::of(module);
            let sampled =
                |kind: &ResourceKind| matches!(kind, ResourceKind::Image(image) if image.sampled);
            writer.samples |= reflection
                .resources
                .iter()
                .any(|resource| sampled(&resource.kind));
            for resource in reflection
                .resources
                .into_iter()
                .filter(|resource| resource.written)
            {
                let global = module.global(resource.global);
                let block = match &global.space {
                    Space::Storage(_, layout, _) => Some(Arc::new(Block {
                        name: resource.name,
                        ty: global.element_type(),
                        layout: layout.clone(),
                    })),
                    _ => None,
                };
                writer.bindings.push((resource.binding, block));
            }
        }
        writer
    }
}
