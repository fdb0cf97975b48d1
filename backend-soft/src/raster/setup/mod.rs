//! Set-up: shaded vertices and a list of primitives, from any stage, become a binned packet.

mod bins;
mod bresenham;
mod clip;
mod packet;
mod shapes;
mod stamps;
mod state;
mod triangles;
mod vertex;
mod writer;

pub use clip::{Frustum, drawn_width};
pub use packet::Packet;
pub use state::{Bias, SetupState};
pub use writer::PacketWriter;
