//! Turns a shader into part of a lane program.

mod stage;

pub use stage::{Outputs, Point, Port, Stage};
