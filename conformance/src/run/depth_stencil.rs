//! Vulkan's depth and stencil state in the API's terms.

use isogfx_api::{Compare, DepthStencilState, Format, StencilOp, StencilState};

use crate::script::{FixedState, StencilSide};

impl StencilSide {
    fn ops(self) -> [StencilOp; 3] {
        [self.face.fail, self.face.depth_fail, self.face.pass]
    }

    fn reads(self) -> bool {
        !matches!(self.face.compare, Compare::Always | Compare::Never)
    }

    fn writes(self) -> bool {
        self.ops() != [StencilOp::Keep; 3]
    }

    fn uses_reference(self) -> bool {
        self.reads() || self.ops().contains(&StencilOp::Replace)
    }
}

/// The state for a target of `format`, and the stencil reference.
///
/// The API has one reference and one pair of masks for both faces. `None` if the faces use
/// different ones.
pub(super) fn depth_stencil(state: &FixedState, format: Format) -> Option<(DepthStencilState, u8)> {
    let [front, back] = state.stencil;
    let shared =
        |value: fn(StencilSide) -> u8, is_used: fn(StencilSide) -> bool| match is_used(front) {
            true => (!is_used(back) || value(front) == value(back)).then_some(value(front)),
            false => Some(value(back)),
        };
    let (mut stencil, mut reference) = (StencilState::default(), 0);
    if state.stencil_test && format.info().stencil {
        reference = shared(|side| side.reference, StencilSide::uses_reference)?;
        stencil = StencilState {
            front: front.face,
            back: back.face,
            read_mask: shared(|side| side.read_mask, StencilSide::reads)?,
            write_mask: shared(|side| side.write_mask, StencilSide::writes)?,
        };
    }
    let state = DepthStencilState {
        format,
        depth_compare: if state.depth_test && format.info().depth {
            state.depth_compare
        } else {
            Compare::Always
        },
        depth_write: state.depth_test && state.depth_write,
        stencil,
        bias: state.depth_bias,
    };
    Some((state, reference))
}
