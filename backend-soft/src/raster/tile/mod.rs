//! Draws a scene tile by tile, from its bins to the attachments.

mod attachment;
mod choice;
mod scene;
mod schedule;
mod shade;
mod state;
mod target;
mod worker;

pub use scene::Scene;
pub use schedule::Schedule;
pub use target::Targets;
pub use worker::TileWorker;
