//! The bindings that a pipeline's shaders write, and their types.

use std::sync::Arc;

use isogfx_compare::Ordered;
use isogfx_shader::{
    Reflection, ResourceKind,
    ir::{Binding, Module, Space},
};

use super::{
    block::{Block, member_count},
    tickets::Tickets,
};

/// What a pipeline's shaders write.
pub struct Writer {
    pub bindings: Vec<Written>,
    /// Whether a shader reads a texture through a sampler.
    pub samples: bool,
}

/// A binding that a shader writes.
pub struct Written {
    pub binding: Binding,
    /// Its type, unless it is an image or a texel buffer.
    pub block: Option<Arc<Block>>,
    /// What the order of atomics can do to it, if it is no block.
    pub ordered: Ordered,
}

impl Writer {
    pub fn of<'a>(modules: impl Iterator<Item = &'a Arc<Module>>) -> Self {
        let mut writer = Self {
            bindings: Vec::new(),
            samples: false,
        };
        for module in modules {
            let (reflection, tickets) = (Reflection::of(module), Tickets::of(module));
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
                        ordered: (0..member_count(&global.element_type()))
                            .map(|member| tickets.ordered(Some((resource.global, member))))
                            .collect(),
                    })),
                    _ => None,
                };
                writer.bindings.push(Written {
                    binding: resource.binding,
                    ordered: tickets.ordered(None),
                    block,
                });
            }
        }
        writer
    }
}
