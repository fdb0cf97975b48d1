//! The state of a draw that fragment programs read as they run.

use isogfx_api::MAX_COLOR_TARGETS;

use super::setting::TargetPitches;

/// Where a value of the draw lies in the parameters of its fragment programs.
#[derive(Clone, Copy)]
pub enum Parameter {
    DepthRange = 0,
    BlendConstant = 2,
    /// The pixel at the corner of the tile.
    Origin = 6,
    ViewIndex = 8,
    /// The mask of [`TargetPitches::have_whole_blocks`].
    WholeBlocks = 9,
    /// The two [`TargetPitches`] of each location.
    Pitches = 10,
}

/// The parameters of a draw into the tile at `origin`.
pub fn parameters(
    pitches: &TargetPitches,
    origin: [i32; 2],
    depth_range: [f32; 2],
    blend_constant: [f32; 4],
    view: u32,
) -> [u32; Parameter::Pitches as usize + 2 * MAX_COLOR_TARGETS] {
    let mut words = [0; _];
    let mut set = |at: Parameter, values: &[u32]| {
        words[at as usize..][..values.len()].copy_from_slice(values)
    };
    set(Parameter::Pitches, pitches.texels.as_flattened());
    set(
        Parameter::WholeBlocks,
        &[u32::from(pitches.have_whole_blocks).wrapping_neg()],
    );
    set(Parameter::ViewIndex, &[view]);
    set(Parameter::Origin, &origin.map(i32::cast_unsigned));
    set(Parameter::DepthRange, &depth_range.map(f32::to_bits));
    set(Parameter::BlendConstant, &blend_constant.map(f32::to_bits));
    words
}
