//! Plain arguments of passes.

/// The rectangle and depth range that clip space is mapped to. Row 0 is at the top.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    /// The left edge, in pixels.
    pub x: f32,
    /// The top edge, in pixels.
    pub y: f32,
    /// The width, which is not negative.
    pub width: f32,
    /// The height, which is not negative.
    pub height: f32,
    /// The depth that z = 0 gets.
    pub min_depth: f32,
    /// The depth that z = 1 gets, which is below `min_depth` in a reversed range.
    pub max_depth: f32,
}

impl Viewport {
    /// A rectangle with the depths 0 to 1.
    pub fn new(x: f32, y: f32, width: f32, height: f32) -> Self {
        Self {
            x,
            y,
            width,
            height,
            min_depth: 0.0,
            max_depth: 1.0,
        }
    }
}

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rect {
    /// The first column.
    pub x: u32,
    /// The first row.
    pub y: u32,
    /// The number of columns.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
}

/// What a render pass does with the depth, or with the stencil, of its target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Store {
    /// It keeps what the pass leaves.
    #[default]
    Keep,
    /// It reads as zero after the pass, which saves a tiled GPU from writing it out.
    Discard,
    /// The pass only tests it, and so may sample it too.
    ReadOnly,
}

/// What a query set measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum QueryKind {
    /// When earlier work finished, in nanoseconds from an arbitrary start.
    Timestamp,
    /// Whether any sample passed the depth and stencil tests: 1 or 0.
    Occlusion,
}
