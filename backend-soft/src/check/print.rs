//! Collects what `debugPrintfEXT` prints, in an order that no thread changes.

use isogfx_lanes::{Builder, Value};
use isogfx_shader::ir::{Scalar, Stage};

use super::format::{Number, expand};
use super::probe::each_lane;
use super::{InvocationWords, Line, Probe};

/// The most bytes that are kept until they are taken, so that a program which never asks for them
/// does not run out of memory.
const MAX_BYTES: usize = 64 << 20;

/// What shaders have printed.
#[derive(Default)]
pub(super) struct Printed {
    done: Vec<String>,
    /// The text of the current draw or dispatch, in the order that lanes ran.
    current: Vec<(Stage, InvocationWords, String)>,
    bytes: usize,
    dropped: u64,
}

impl Printed {
    /// Puts each invocation's lines together.
    pub fn end_work(&mut self) {
        self.current
            .sort_by_key(|&(stage, invocation, _)| (stage, invocation));
        self.done
            .extend(self.current.drain(..).map(|(.., text)| text));
    }

    pub fn take(&mut self) -> Vec<String> {
        self.end_work();
        let Self {
            mut done, dropped, ..
        } = std::mem::take(self);
        if dropped > 0 {
            done.push(format!(
                "({dropped} more lines were dropped after the first {} MiB)",
                MAX_BYTES >> 20
            ));
        }
        done
    }

    fn add(&mut self, stage: Stage, invocation: InvocationWords, text: impl FnOnce() -> String) {
        if self.bytes >= MAX_BYTES {
            self.dropped += 1;
            return;
        }
        let text = text();
        self.bytes += text.len() + size_of::<String>();
        self.current.push((stage, invocation, text));
    }
}

impl Probe {
    /// Prints from each live lane. Each argument has a type of component and so many of them, whose
    /// words follow each other in `words`.
    pub fn print(
        &self,
        b: &mut Builder,
        (line, format): (Line, &str),
        arguments: Vec<(Scalar, u8)>,
        words: &[Value],
    ) {
        let (format, count) = (format.to_owned(), words.len());
        let start = match self.checker().prints_lines {
            true => format!("{}: ", self.reporter.lines.name(line)),
            false => String::new(),
        };
        b.take_turns();
        self.call(b, words, move |reporter, batch| {
            batch.host.take_turn();
            let mut printed = reporter.checker.printed.lock();
            each_lane(batch, count, |_, invocation, words| {
                printed.add(reporter.stage, invocation, || {
                    let mut words = words.iter().copied();
                    let read = |&(scalar, width): &(Scalar, u8)| {
                        (0..width)
                            .map(|_| Number::read(scalar, &mut words))
                            .collect()
                    };
                    start.clone() + &expand(&format, arguments.iter().map(read))
                });
            });
        });
    }
}
