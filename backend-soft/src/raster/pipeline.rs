//! Render pipelines, and their programs for each kind of bound resources.

use std::sync::Arc;

use isogfx_api::backend::RenderPipelineDesc;
use isogfx_api::{Error, Result};
use isogfx_shader::Reflection;
use isogfx_shader::ir::{Function, Module, StatementKind};

use super::depth::Tests;
use super::program::{FragmentStage, VertexStage};
use super::vertex_layout::Shape;
use crate::bindings::{Bound, Interface, Key, Resources};
use crate::engine::{Engine, Variants};

/// A render pipeline. It is compiled at its first draw, when its textures are known.
pub struct Pipeline {
    pub(super) desc: RenderPipelineDesc,
    pub(super) tests: Tests,
    /// Whether any of its shaders does more than give outputs.
    pub(super) has_side_effects: bool,
    vertex: Interface,
    fragment: Option<Interface>,
    variants: Variants<VariantKey, Variant>,
}

/// All that a pipeline's programs depend on beside the pipeline.
#[derive(PartialEq, Eq, Hash)]
struct VariantKey {
    vertex: Key,
    fragment: Option<Key>,
    /// Whether an occlusion query is open.
    counted: bool,
}

/// The programs of a pipeline.
pub(super) struct Variant {
    pub vertex: VertexStage,
    pub fragment: Option<FragmentStage>,
}

impl Pipeline {
    pub fn new(desc: &RenderPipelineDesc) -> Result<Self> {
        if desc.geometry.is_some() || desc.tessellation.is_some() {
            return Err(Error::Unsupported {
                what: "geometry and tessellation shaders".into(),
            });
        }
        let modules: Vec<&Module> = [Some(&*desc.vertex), desc.fragment.as_deref()]
            .into_iter()
            .flatten()
            .collect();
        let interface = |module: &Module| Interface::new(module, &desc.layout, &modules);
        Ok(Self {
            tests: desc
                .state
                .depth_stencil
                .as_ref()
                .map(Tests::new)
                .unwrap_or_default(),
            has_side_effects: modules
                .iter()
                .any(|module| has_side_effects(module, &Reflection::of(module))),
            vertex: interface(&desc.vertex),
            fragment: desc.fragment.as_deref().map(interface),
            variants: Variants::default(),
            desc: desc.clone(),
        })
    }

    /// The kind of primitive that reaches set-up.
    pub(super) fn shape(&self) -> Shape {
        Shape::of(self.desc.state.primitive.topology)
    }

    /// The programs for what is bound.
    pub(super) fn variant(
        &self,
        bound: &Bound<'_>,
        counted: bool,
        engine: &Engine,
    ) -> Result<Arc<Variant>> {
        let fragment = self.fragment.as_ref().map(|interface| interface.key(bound));
        let key = VariantKey {
            vertex: self.vertex.key(bound),
            fragment,
            counted,
        };
        self.variants.get(key, |key| self.compile(key, engine))
    }

    /// The fragment shader goes first, since what it reads is all that the vertices keep.
    fn compile(&self, key: &VariantKey, engine: &Engine) -> Result<Variant> {
        let state = &self.desc.state;
        let shape = self.shape().drawn_as(state.primitive.polygon_mode);
        let fragment = match (&self.desc.fragment, &self.fragment, &key.fragment) {
            (Some(module), Some(interface), Some(bindings)) => {
                let declare = |b: &mut _| Resources::declare(b, interface, bindings);
                FragmentStage::new(module, declare, state, shape, key.counted, engine)?
            }
            _ => None,
        };
        let (fragment, varyings) = fragment.unzip();
        let declare = |b: &mut _| Resources::declare(b, &self.vertex, &key.vertex);
        let wanted = (varyings.unwrap_or_default(), shape);
        let vertex = VertexStage::new(
            &self.desc.vertex,
            declare,
            &state.vertex_buffers,
            wanted,
            engine,
        )?;
        Ok(Variant { vertex, fragment })
    }
}

/// Whether a shader does more than give outputs.
pub(super) fn has_side_effects(module: &Module, reflection: &Reflection) -> bool {
    let mut statements = module.functions.iter().flat_map(Function::statements);
    reflection.resources.iter().any(|resource| resource.written)
        || statements.any(|statement| matches!(statement.kind, StatementKind::Print(..)))
}
