//! What a fragment program takes from its pass and from the commands before its draw.

use isogfx_api::MAX_COLOR_TARGETS;

use crate::raster::scan::{BLOCK_WIDTH, Tests};

/// How the colour targets of a pass lie in memory.
#[derive(Clone, Copy, Debug)]
pub struct TargetPitches {
    /// For each location, the texels from one row to the next, and from one sample to the next.
    pub texels: [[u32; 2]; MAX_COLOR_TARGETS],
    /// One bit for each location that has a target.
    locations: u8,
    are_alike: bool,
    /// Whether no block reaches past the edge of any target, into texels of another tile.
    pub have_whole_blocks: bool,
}

impl TargetPitches {
    pub fn new(targets: [Option<[u32; 2]>; MAX_COLOR_TARGETS]) -> Self {
        let mut present = targets.iter().flatten();
        let first = present.next();
        Self {
            texels: targets.map(Option::unwrap_or_default),
            locations: (0..)
                .zip(targets)
                .map(|(at, it)| u8::from(it.is_some()) << at)
                .sum(),
            are_alike: present.all(|other| Some(other) == first),
            have_whole_blocks: (targets.iter().flatten())
                .all(|&[row, picture]| row % BLOCK_WIDTH as u32 == 0 && picture / row % 2 == 0),
        }
    }
}

/// All that a fragment program depends on beside its pipeline and what is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    /// One bit for each location at which the pass has a target.
    pub locations: u8,
    /// Whether one address serves all those targets.
    pub shares_pitches: bool,
    pub has_tests: bool,
    pub tests_depth: bool,
    /// Whether a sample that reaches the tests may be stored or counted by them.
    pub tests_leave_traces: bool,
}

impl Setting {
    /// That of a draw with these tests. Samples are `counted` during an occlusion query.
    pub fn new(targets: &TargetPitches, tests: &Tests, counted: bool) -> Self {
        Self {
            locations: targets.locations,
            shares_pitches: targets.are_alike,
            has_tests: !tests.are_off(),
            tests_depth: tests.reads_depth(),
            tests_leave_traces: tests.writes_depth() || tests.writes_stencil() || counted,
        }
    }

    /// The location whose pitches a target uses.
    pub fn pitches_for(self, location: usize) -> u32 {
        match self.shares_pitches {
            true => self.locations.trailing_zeros(),
            false => location as u32,
        }
    }
}
