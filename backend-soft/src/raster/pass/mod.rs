//! Turns the commands of a render pass into draws, and those into scenes.

mod pane;
mod scene_builder;
mod state;

pub use scene_builder::SceneBuilder;
pub use state::PassState;
