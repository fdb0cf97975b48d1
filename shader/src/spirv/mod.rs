//! The front end for SPIR-V.
//!
//! [`unit`] reads the words once, and indexes their declarations, blocks and debug information.
//! [`translate`] then makes the IR of one entry point for one set of specialization constants, and
//! [`tidy`] gives that IR the scopes and the loops that the back ends expect.
//!
//! The module is not trusted, and no validator has run. Each operand is checked where it is used,
//! so whatever is accepted is well typed. A rule that the IR does not depend on is not enforced.

mod tidy;
mod translate;
mod unit;

pub(crate) use translate::translate;
pub(crate) use unit::{Unit, parse};

/// What names a type, a value, a block or a function in a module.
type Id = u32;

/// The error is a message about the instruction at hand.
type Result<T = ()> = std::result::Result<T, String>;

/// Returns a message, as `format!` takes it, unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}
use ensure;

/// What the front end refuses, so that no input can exhaust time, memory or a 2 MB stack.
/// `docs/limits.md` lists these for users.
mod limits {
    /// Bytes of a module.
    pub const MAX_MODULE_BYTES: usize = 32 << 20;
    /// Entry points of a module.
    pub const MAX_ENTRY_POINTS: usize = 1024;
    /// Lines that debug information names past the ends of the texts that it holds.
    pub const MAX_MISSING_LINES: usize = 1 << 22;
    /// Instructions of one entry point, each counted once for every scalar in its result.
    pub const MAX_WORK: u64 = 1 << 22;
    /// Selections, loops and inlined calls inside one another.
    pub const MAX_NESTING: usize = 256;
}
