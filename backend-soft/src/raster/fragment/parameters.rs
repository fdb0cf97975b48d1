//! The state of a draw that fragment programs read as they run.

/// Where a value of the draw lies in the parameters of its fragment programs.
#[derive(Clone, Copy)]
pub enum Parameter {
    /// Texels from one row of the targets to the next, and from one sample to the next.
    Pitches = 0,
    DepthRange = 2,
    BlendConstant = 4,
    /// The pixel at the corner of the tile.
    Origin = 8,
    ViewIndex = 10,
}

/// The parameters of a draw into the tile at `origin`, of targets of this size.
pub fn parameters(
    [width, height]: [u32; 2],
    origin: [i32; 2],
    depth_range: [f32; 2],
    blend_constant: [f32; 4],
    view: u32,
) -> [u32; 11] {
    let mut words = [0; _];
    let mut set = |at: Parameter, values: &[u32]| {
        words[at as usize..][..values.len()].copy_from_slice(values)
    };
    set(Parameter::Pitches, &[width, width * height]);
    set(Parameter::ViewIndex, &[view]);
    set(Parameter::Origin, &origin.map(i32::cast_unsigned));
    set(Parameter::DepthRange, &depth_range.map(f32::to_bits));
    set(Parameter::BlendConstant, &blend_constant.map(f32::to_bits));
    words
}
