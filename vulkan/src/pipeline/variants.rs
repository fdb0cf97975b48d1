//! The pipelines of the back end that stand for one of Vulkan's: one for each choice of [`Modes`] that
//! its draws make.

use isogfx_api::Result;
use isogfx_api::backend::{self, Handle, RenderPipelineDesc};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::dynamic::{FixedModes, Modes};
use super::state;
use crate::render_pass::Locations;

pub(super) struct Variants {
    /// All but the modes.
    base: RenderPipelineDesc,
    fixed: FixedModes,
    locations: Locations,
    /// The only one, if no mode is dynamic.
    only: Option<Handle>,
    made: Mutex<FxHashMap<Modes, Handle>>,
}

impl Variants {
    pub fn new(base: RenderPipelineDesc, fixed: FixedModes, locations: Locations) -> Self {
        Self {
            base,
            fixed,
            locations,
            only: None,
            made: Mutex::default(),
        }
    }

    /// Makes the only one now, given that no mode is dynamic.
    pub fn settle(&mut self, backend: &dyn backend::Device) -> Result<()> {
        self.only = Some(self.get(&Modes::default(), backend)?);
        Ok(())
    }

    /// The one for a draw, given what its command buffer has set.
    pub fn get(&self, dynamic: &Modes, backend: &dyn backend::Device) -> Result<Handle> {
        if let Some(only) = &self.only {
            return Ok(only.clone());
        }
        let modes = self.without_unused(self.fixed.complete(dynamic));
        let mut made = self.made.lock();
        if let Some(handle) = made.get(&modes) {
            return Ok(handle.clone());
        }
        let handle = backend.create_render_pipeline(&state::with_modes(
            &self.base,
            &modes,
            self.locations,
        ))?;
        made.insert(modes, handle.clone());
        Ok(handle)
    }

    /// Resets the modes that have no effect, so that no shader is compiled again for their sake.
    fn without_unused(&self, mut modes: Modes) -> Modes {
        let (base, unused) = (&self.base, Modes::default());
        for (slot, stride) in modes.strides.iter_mut().enumerate() {
            let buffer = base.state.vertex_buffers.get(slot);
            if buffer.is_none_or(|buffer| buffer.attributes.is_empty()) {
                *stride = 0;
            }
        }
        if !modes.tests_depth {
            (modes.writes_depth, modes.depth_compare) = (false, unused.depth_compare);
        }
        if !modes.tests_stencil {
            modes.stencil_ops = unused.stencil_ops;
        }
        if base.tessellation.is_none() {
            modes.patch_size = unused.patch_size;
        }
        if base.extra.logic_op.is_none() {
            modes.logic_op = unused.logic_op;
        }
        modes
    }
}
