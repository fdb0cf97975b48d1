//! Built-in inputs that wgpu lacks.
//!
//! The vertex shader gets each pair of them as an attribute whose buffer has a stride of 0. Unlike
//! push constants and groups, a vertex buffer is nearly always to spare, and it can be the very
//! buffer that holds an indirect draw's arguments.

use isogfx_shader::ir::{BuiltIn, Module, Space};

use crate::driver::Target;

/// Two words that are the same throughout a draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DrawInput {
    /// `gl_Layer` and `gl_ViewIndex`, of the layer that wgpu's pass draws into.
    Layer,
    /// `gl_DrawID`, and a word that is not used.
    Index,
    /// `gl_BaseVertex` and `gl_BaseInstance`.
    Bases,
}

impl DrawInput {
    /// The pair that holds a built-in, and its position there.
    pub(super) fn of(built_in: BuiltIn) -> Option<(Self, u32)> {
        Some(match built_in {
            BuiltIn::Layer => (Self::Layer, 0),
            BuiltIn::ViewIndex => (Self::Layer, 1),
            BuiltIn::DrawIndex => (Self::Index, 0),
            BuiltIn::BaseVertex => (Self::Bases, 0),
            BuiltIn::BaseInstance => (Self::Bases, 1),
            _ => return None,
        })
    }

    /// Those that the shaders of a program need. One that writes `gl_Layer` compares it with the pass's.
    pub fn needed<'m>(modules: impl Iterator<Item = &'m Module>, target: Target) -> Vec<Self> {
        let used = modules
            .flat_map(|module| &module.globals)
            .filter(|global| global.used);
        let pairs: Vec<_> = used
            .filter_map(|global| Some(Self::of(global.built_in()?)?.0))
            .collect();
        [Self::Layer, Self::Index, Self::Bases]
            .into_iter()
            .filter(|input| {
                pairs.contains(input) && (*input == Self::Layer || !target.draw_parameters)
            })
            .collect()
    }
}

/// Whether a shader chooses the layer of its primitives.
pub fn writes_layer(module: &Module) -> bool {
    let mut outputs = module
        .globals
        .iter()
        .filter(|global| global.used && matches!(global.space, Space::Output(_)));
    outputs.any(|global| global.built_in() == Some(BuiltIn::Layer))
}
