//! Keeps naga's recursion from overflowing the caller's stack.
//!
//! naga recurses once for each operator of a run, each `else if`, and each declaration that needs
//! the next. So the text is measured first, and naga runs on a thread with a stack to match.

use crate::{Diagnostic, limits::MAX_SOURCE_BYTES};

/// The greatest [`height`].
const MAX_HEIGHT: usize = 8192;
/// Blocks inside one another, where each `else if` is inside the one before.
pub(super) const MAX_NESTING: u32 = 256;
/// Functions of one entry point, counting each way that pointers are passed to one.
pub(super) const MAX_INSTANCES: usize = 20_000;

/// What one level of recursion may take in a debug build.
const STACK_PER_LEVEL: usize = 64 << 10;
const STACK_BASE: usize = 4 << 20;

/// Runs `work` with enough stack for naga to go through `text`.
pub(super) fn with_stack_for<T: Send>(
    text: &str,
    work: impl FnOnce() -> Result<T, Diagnostic> + Send,
) -> Result<T, Diagnostic> {
    if text.len() > MAX_SOURCE_BYTES {
        return Err(Diagnostic::general(format!(
            "the text is longer than the limit of {MAX_SOURCE_BYTES} bytes"
        )));
    }
    let height = height(text);
    if height > MAX_HEIGHT {
        let message = format!(
            "the shader passes the limit of {MAX_HEIGHT} operators, brackets and declarations in one chain"
        );
        return Err(Diagnostic::general(message).note("split its longest expression with `let`"));
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BASE + height * STACK_PER_LEVEL);
        let thread = thread.spawn_scoped(scope, work);
        let thread = thread.map_err(|error| {
            Diagnostic::general(format!("cannot start a thread to compile on: {error}"))
        })?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// The text between one pair of brackets, read so far.
#[derive(Clone, Copy, Default)]
struct Group {
    /// The operators and groups since the last comma or semicolon.
    run: usize,
    /// The height of the tallest of those groups.
    inner: usize,
    /// The height of the tallest run before that.
    earlier: usize,
}

impl Group {
    fn height(self) -> usize {
        self.earlier.max(self.run + self.inner)
    }

    fn add_inner(&mut self, inner: Self) {
        self.run += 1;
        self.inner = self.inner.max(inner.height());
    }
}

/// At least the height of the syntax tree. The top level counts as one run, since declarations may
/// depend on one another.
fn height(text: &str) -> usize {
    let (mut outer, mut group) = (Vec::new(), Group::default());
    for byte in code(text) {
        match byte {
            b'(' | b'[' | b'{' => outer.push(std::mem::take(&mut group)),
            b')' | b']' | b'}' => {
                let inner = std::mem::replace(&mut group, outer.pop().unwrap_or_default());
                group.add_inner(inner);
            }
            b',' | b';' if !outer.is_empty() => {
                group = Group {
                    earlier: group.height(),
                    ..Group::default()
                }
            }
            b';' | b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'!' | b'~' | b'<'
            | b'.' => group.run += 1,
            _ => {}
        }
    }
    // Brackets that are never closed.
    outer.iter().map(|open| open.height() + 1).sum::<usize>() + group.height()
}

/// The bytes that are in no comment.
fn code(text: &str) -> impl Iterator<Item = u8> {
    let (mut rest, mut open_comments) = (text, 0);
    std::iter::from_fn(move || {
        loop {
            match rest.as_bytes() {
                [b'/', b'*', ..] => (rest, open_comments) = (&rest[2..], open_comments + 1),
                [b'*', b'/', ..] if open_comments > 0 => {
                    (rest, open_comments) = (&rest[2..], open_comments - 1)
                }
                [b'/', b'/', ..] if open_comments == 0 => {
                    rest = &rest[rest
                        .find(['\n', '\x0b', '\x0c', '\r', '\u{85}', '\u{2028}', '\u{2029}'])?..];
                }
                bytes => {
                    let byte = *bytes.first()?;
                    rest = &rest[rest.ceil_char_boundary(1)..];
                    if open_comments == 0 {
                        return Some(byte);
                    }
                }
            }
        }
    })
}
