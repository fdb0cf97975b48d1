//! Turns the commands of a render pass into draws, and those into scenes.

mod scene_builder;
mod state;
mod window;

pub use scene_builder::SceneBuilder;
pub use state::PassState;
