//! Objects, validation and back-end traits of isogfx.
