//! The lane programs of the fragment stage: interpolation, the shader and blending.

mod blend;
mod inputs;
mod interpolate;
mod lanes;
mod parameters;
mod stage;

pub use lanes::Packing;
pub use parameters::parameters;
pub use stage::{FragmentProgram, FragmentStage, LateResults, Timing, has_side_effects};
