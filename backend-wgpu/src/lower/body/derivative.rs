//! Derivatives. As on `soft`, one that is not asked to be fine is that of the quad's first row or column.
//!
//! A driver may give a fine derivative for a coarse one, as lavapipe does, so only fine ones are used.

use naga::{DerivativeAxis, DerivativeControl};

use super::Body;
use crate::lower::code::Val;

impl<'c> Body<'c> {
    pub(super) fn derivative(&self, value: Val<'c>, vertical: bool, fine: bool) -> Val<'c> {
        let (along, across) = match vertical {
            true => (DerivativeAxis::Y, DerivativeAxis::X),
            false => (DerivativeAxis::X, DerivativeAxis::Y),
        };
        let own = value.derivative(along, DerivativeControl::Fine);
        let Some(parity) = self.shader.pixel_parity.filter(|_| !fine) else {
            return own;
        };
        // Zero minus the first line's negation is exactly its derivative, in both lines.
        let is_first = self
            .code
            .global(parity)
            .load()
            .at(u32::from(!vertical))
            .eq(0);
        let marked = is_first.select(-own, own.like(0));
        marked.derivative(across, DerivativeControl::Fine)
    }
}
