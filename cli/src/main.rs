//! The `isogfx` command.

fn main() {}
