//! What a script does, after its declarations.

use isogfx_compare::Number;

use super::{BufferId, PipelineId};

/// One step of a script.
#[derive(Clone, Debug)]
pub(crate) struct Command {
    pub line: u32,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Run {
        pipeline: PipelineId,
        timed: bool,
        work: Work,
    },
    SetClearValue(PipelineId, ClearValue),
    Clear(PipelineId),
    Copy {
        from: BufferId,
        to: BufferId,
    },
    Expect(BufferId, Expectation),
    Repeat(u32, Vec<Command>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ClearValue {
    Colour([u8; 4]),
    Depth(f32),
    Stencil(u8),
}

/// What a `RUN` runs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Work {
    Dispatch([u32; 3]),
    /// A rectangle in pixels: one strip, or a grid of this many columns and rows.
    Rectangle {
        position: [f32; 2],
        size: [f32; 2],
        cells: Option<[u32; 2]>,
    },
    Arrays(DrawArrays),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct DrawArrays {
    pub topology: Topology,
    pub indexed: bool,
    /// The first vertex, or the base vertex of an indexed draw.
    pub start: u32,
    pub count: u32,
    pub first_instance: u32,
    pub instances: u32,
}

/// How vertices make primitives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Topology {
    Native(isogfx_api::Topology),
    TriangleFan,
    PatchList,
}

/// What an `EXPECT` wants of a buffer.
#[derive(Clone, Debug)]
pub(crate) enum Expectation {
    /// The values from a byte offset on, padding left out.
    Values {
        offset: usize,
        comparator: Comparator,
        values: Vec<Number>,
    },
    Colour(ColourProbe),
    /// To be like another buffer.
    Like(BufferId, Likeness),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Comparator {
    Equal,
    Within(Margin),
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// A script's `TOLERANCE`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Margin {
    Absolute(f64),
    Percent(f64),
}

/// A rectangle of one colour.
#[derive(Clone, Debug)]
pub(crate) struct ColourProbe {
    pub position: [u32; 2],
    pub size: [u32; 2],
    /// Three or four channels.
    pub colour: Vec<u8>,
    pub margins: [Margin; 4],
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Likeness {
    SameBytes,
    /// The most root mean square error.
    Rmse(f64),
    /// The most earth mover's distance between the histograms of a channel.
    HistogramDistance(f64),
}
