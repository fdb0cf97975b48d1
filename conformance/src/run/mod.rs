//! Runs a [`Script`] through the public API.

mod bindings;
mod depth_stencil;
mod depth_upload;
mod expect;
mod formats;
mod geometry;
mod memory;
mod passes;
mod pipelines;
mod vertices;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    time::{Duration, Instant},
};

use isogfx_api::{Backend, Device, DeviceOptions, Encoder, Error, Limits};
use isogfx_compare::Layout;

use self::{memory::Memory, passes::ClearValues, pipelines::Pipelines};
use crate::{
    Contents, Outcome, Script, ScriptError, Status,
    script::{Action, BufferId, Command, Expectation},
};

/// How many failed `EXPECT`s a message shows.
const SHOWN_FAILURES: usize = 8;

/// What a device for scripts is opened with: all that its back end offers, so that one device
/// serves every script. A script that needs more is skipped.
pub fn device_options(backend: Backend) -> DeviceOptions {
    DeviceOptions::from(backend).with_all_offered()
}

/// What is read back at the end of a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// Only what its `EXPECT`s look at.
    Nothing,
    /// Every buffer and image, into [`Outcome::resources`].
    Resources,
}

/// Reads, parses and runs the script at `path`.
pub fn run_file(path: &Path, device: &Device, keep: Keep) -> Outcome {
    let started = Instant::now();
    let mut outcome = match Script::load(path) {
        Ok(script) => run_script(&script, device, keep),
        Err(error) => {
            let mut outcome = Outcome::default();
            outcome.add_error(&error);
            outcome
        }
    };
    (outcome.file, outcome.elapsed) = (path.to_owned(), started.elapsed());
    outcome
}

/// Runs a script to its end, past any failed `EXPECT`.
pub(crate) fn run_script(script: &Script, device: &Device, keep: Keep) -> Outcome {
    let mut runner = Runner {
        device,
        script,
        memory: Memory::new(device, script),
        pipelines: Pipelines::default(),
        clear_values: vec![ClearValues::INITIAL; script.pipelines.len()],
        failures: 0,
        outcome: Outcome::default(),
    };
    // A bug that one script meets must not cost a suite the results of all the others.
    let result = catch_unwind(AssertUnwindSafe(|| runner.run(keep)));
    let Runner {
        mut outcome,
        failures,
        ..
    } = runner;
    if failures > SHOWN_FAILURES {
        outcome.add(
            Status::Fail,
            format!("and {} more", failures - SHOWN_FAILURES),
        );
    }
    match result {
        Ok(Ok(())) => {}
        Ok(Err(error)) => outcome.add_error(&error),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text
                .or(panic.downcast_ref::<&str>().copied())
                .unwrap_or_default();
            outcome.add(
                Status::Error,
                format!("internal error, which is a bug in isogfx: {text}"),
            );
        }
    }
    for difference in device.take_differences() {
        let status = if difference.is_unstable {
            Status::Pass
        } else {
            Status::Fail
        };
        outcome.add(status, &difference);
        outcome.differences.push(difference);
    }
    outcome.printed = device.take_printed();
    for finding in device.take_findings() {
        outcome.add(Status::Fail, &finding);
        outcome.findings.push(finding);
    }
    outcome
}

/// Why a command cannot run, before it is known at which line.
enum Fault {
    Invalid(String),
    /// The device lacks this.
    Lacks(String),
    Api(Error),
}

type Result<T, E = Fault> = std::result::Result<T, E>;

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Api(error)
    }
}

impl Fault {
    fn at(self, line: u32) -> ScriptError {
        match self {
            Self::Invalid(message) => ScriptError::invalid(line, message),
            Self::Lacks(what) => ScriptError::unsupported(line, what),
            Self::Api(Error::Shader(diagnostics)) => ScriptError {
                line: None,
                ..ScriptError::invalid(line, diagnostics.to_string())
            },
            Self::Api(Error::MissingFeature { what, features, .. }) => {
                ScriptError::unsupported(line, format_args!("the feature {features}, for {what}"))
            }
            // Whoever runs a script sets the limit on the command line.
            Self::Api(Error::ShaderTimeout { at, limit }) => ScriptError::invalid(
                line,
                format!(
                    "the loop at {at} was stopped after {limit:?}; if it does end, raise `--time-limit`"
                ),
            ),
            Self::Api(error) => ScriptError {
                is_unsupported: is_this_devices_lack(&error),
                ..ScriptError::invalid(line, error.to_string())
            },
        }
    }
}

/// Whether another device could do the work.
fn is_this_devices_lack(error: &Error) -> bool {
    match *error {
        Error::LimitExceeded { limit, value, .. } => Limits::HIGHEST
            .iter()
            .any(|(name, highest)| name == limit && value <= highest),
        _ => matches!(error, Error::Unsupported { .. }),
    }
}

struct Runner<'a> {
    device: &'a Device,
    script: &'a Script,
    memory: Memory<'a>,
    pipelines: Pipelines<'a>,
    clear_values: Vec<ClearValues>,
    failures: usize,
    outcome: Outcome,
}

impl Runner<'_> {
    fn run(&mut self, keep: Keep) -> Result<(), ScriptError> {
        let script = self.script;
        for needed in &script.requirements {
            if !self.device.features().contains(needed.features) {
                let what = format_args!("the feature {} ({})", needed.features, needed.name);
                return Err(ScriptError::unsupported(needed.line, what));
            }
        }
        self.compile_shaders()?;
        self.run_commands(&script.commands, 0)?;
        let last_line = script.commands.last().map_or(1, |command| command.line);
        self.device
            .wait()
            .map_err(|error| Fault::from(error).at(last_line))?;

        if keep == Keep::Resources {
            let (mut resources, from_images) = (Vec::new(), script.buffers_from_images());
            for (id, buffer) in script.buffers.iter().enumerate() {
                let bytes = self
                    .memory
                    .take(id)
                    .map_err(|fault| fault.at(buffer.line))?;
                let extent = buffer.image.map(|shape| shape.size);
                let layout = Layout {
                    element: buffer.element.clone(),
                    extent,
                };
                resources.extend(bytes.map(|bytes| Contents {
                    name: buffer.name.clone(),
                    layout,
                    bytes,
                    is_from_images: from_images[id],
                }));
            }
            self.outcome.resources = Some(resources);
        }
        Ok(())
    }

    /// Runs commands whose time counts towards this turn.
    fn run_commands(&mut self, commands: &[Command], turn: usize) -> Result<(), ScriptError> {
        for command in commands {
            let done = match command.action {
                Action::Repeat(turns, ref body) => {
                    (0..turns as usize).try_for_each(|turn| self.run_commands(body, turn))?;
                    continue;
                }
                Action::Run {
                    pipeline,
                    timed,
                    work,
                } => self
                    .record_work(pipeline, work)
                    .and_then(|encoder| self.submit(encoder, timed.then_some(turn))),
                Action::Clear(pipeline) => self
                    .record_clear(pipeline)
                    .and_then(|encoder| self.submit(encoder, None)),
                Action::SetClearValue(pipeline, value) => {
                    self.clear_values[pipeline].set(value);
                    continue;
                }
                Action::Copy { from, to } => self.memory.copy(from, to),
                Action::Expect(buffer, ref expectation) => {
                    self.expect(buffer, expectation, command.line)
                }
            };
            done.map_err(|fault| fault.at(command.line))?;
        }
        Ok(())
    }

    fn submit(&mut self, encoder: Encoder, timed_turn: Option<usize>) -> Result<()> {
        let Some(turn) = timed_turn else {
            return Ok(encoder.submit()?);
        };
        // An empty submission lands any upload that a back end has put off.
        self.device.encoder().submit()?;
        self.device.wait()?;
        let started = Instant::now();
        encoder.submit()?;
        self.device.wait()?;
        let turns = &mut self.outcome.turns;
        turns.resize(turns.len().max(turn + 1), Duration::ZERO);
        turns[turn] += started.elapsed();
        Ok(())
    }

    fn expect(&mut self, id: BufferId, expectation: &Expectation, line: u32) -> Result<()> {
        let buffers = &self.script.buffers;
        let verdict = match *expectation {
            Expectation::Values {
                offset,
                comparator,
                ref values,
            } => expect::values(
                &buffers[id],
                self.memory.bytes([id])?[0],
                offset,
                comparator,
                values,
            ),
            // Depth and stencil have none of the channels that a probe looks at.
            Expectation::Colour(_)
                if buffers[id].element.colour[0].is_none() && buffers[id].image.is_some() =>
            {
                Ok(())
            }
            Expectation::Colour(ref probe) => {
                expect::colour(&buffers[id], self.memory.bytes([id])?[0], probe)
            }
            Expectation::Like(other, likeness) => expect::like(
                [&buffers[id], &buffers[other]],
                self.memory.bytes([id, other])?,
                likeness,
            ),
        };
        if let Err(message) = verdict {
            self.failures += 1;
            self.outcome.unmet.insert(line, buffers[id].name.clone());
            if self.failures <= SHOWN_FAILURES {
                self.outcome
                    .add(Status::Fail, format!("line {line}: {message}"));
            }
        }
        Ok(())
    }
}
