//! The lane programs of the fragment stage: interpolation, the shader and blending.

mod blend;
mod inputs;
mod interpolate;
mod lanes;
mod parameters;
mod setting;
mod stage;

pub use interpolate::is_solid;
pub use lanes::Packing;
pub use parameters::parameters;
pub use setting::{Setting, TargetPitches};
pub use stage::{FragmentProgram, FragmentStage, Fragments, LateResults, Timing, has_side_effects};
