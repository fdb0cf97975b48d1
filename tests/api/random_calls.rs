//! Random calls, valid and not, against a simple model of buffers and frames.

use isogfx::*;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};

use crate::support::*;

tests![random_calls_give_the_errors_and_contents_of_the_model,];

const SLOTS: usize = 3;

#[derive(Clone, Debug)]
enum Call {
    Create {
        slot: usize,
        size: usize,
        usage: BufferUsage,
        memory: Memory,
    },
    Destroy(usize),
    Write {
        slot: usize,
        offset: usize,
        data: Vec<u8>,
    },
    Read {
        slot: usize,
        start: usize,
    },
    ReadLater(usize),
    Record(Command<usize>),
    BeginFrame,
    EndFrame,
    DropFrame,
}

/// Work for the device on buffers `B`: recorded in the open frame, or else submitted at once.
#[derive(Clone, Debug)]
enum Command<B> {
    Copy {
        from: B,
        start: usize,
        size: usize,
        to: B,
        offset: usize,
    },
    Clear {
        buffer: B,
        start: usize,
        size: usize,
    },
    /// Adds 1 to the word at a dynamic offset.
    Increment { buffer: B, offset: usize },
}

impl<B: Copy> Command<B> {
    fn map<T>(&self, find: impl Fn(B) -> T) -> Command<T> {
        match *self {
            Self::Copy {
                from,
                start,
                size,
                to,
                offset,
            } => Command::Copy {
                from: find(from),
                start,
                size,
                to: find(to),
                offset,
            },
            Self::Clear {
                buffer,
                start,
                size,
            } => Command::Clear {
                buffer: find(buffer),
                start,
                size,
            },
            Self::Increment { buffer, offset } => Command::Increment {
                buffer: find(buffer),
                offset,
            },
        }
    }
}

fn call() -> impl Strategy<Value = Call> {
    let slot = || 0..SLOTS;
    let place = || prop_oneof![8 => (0..4_usize).prop_map(|word| 4 * word), 1 => 0..16_usize, 1 => 250..270_usize];
    let lacking = prop::sample::select(
        &[
            BufferUsage::COPY_SRC,
            BufferUsage::COPY_DST,
            BufferUsage::STORAGE,
            BufferUsage::STORAGE_TEXEL,
        ][..],
    );
    let read_only = Just(BufferUsage::COPY_SRC);
    let usage = prop_oneof![4 => Just(BufferUsage::all()), 2 => lacking.prop_map(|usage| !usage), 1 => read_only];
    let memory = prop_oneof![Just(Memory::Device), Just(Memory::Upload)];
    prop_oneof![
        3 => (slot(), prop_oneof![0..40_usize, 255..300_usize], usage, memory).prop_map(|(slot, size, usage, memory)| Call::Create { slot, size, usage, memory }),
        1 => slot().prop_map(Call::Destroy),
        8 => (slot(), prop_oneof![0..16_usize, 250..270_usize], prop::collection::vec(any::<u8>(), 0..12)).prop_map(|(slot, offset, data)| Call::Write { slot, offset, data }),
        2 => (slot(), place()).prop_map(|(slot, start)| Call::Read { slot, start }),
        2 => slot().prop_map(Call::ReadLater),
        5 => (slot(), place(), place(), slot(), place()).prop_map(|(from, start, size, to, offset)| Call::Record(Command::Copy { from, start, size, to, offset })),
        1 => (slot(), place(), place()).prop_map(|(buffer, start, size)| Call::Record(Command::Clear { buffer, start, size })),
        4 => (slot(), prop::sample::select(&[0, 0, 256, 256, 100][..])).prop_map(|(buffer, offset)| Call::Record(Command::Increment { buffer, offset })),
        3 => Just(Call::BeginFrame),
        2 => Just(Call::EndFrame),
        1 => Just(Call::DropFrame),
    ]
}

/// What a call gives: bytes that it read, or the variant of its error.
type Outcome = std::result::Result<Vec<u8>, &'static str>;

fn require(condition: bool, error: &'static str) -> Outcome {
    if condition {
        Ok(Vec::new())
    } else {
        Err(error)
    }
}

struct ModelBuffer {
    bytes: Vec<u8>,
    usage: BufferUsage,
    alive: bool,
}

/// Every write lands at once, and a frame's commands and reads run when it ends.
#[derive(Default)]
struct Model {
    buffers: Vec<ModelBuffer>,
    slots: [usize; SLOTS],
    frame: Option<Vec<Command<usize>>>,
    waiting_reads: Vec<usize>,
    late_reads: Vec<Vec<u8>>,
}

impl Model {
    fn check(&self, buffer: usize, usage: BufferUsage, start: usize, end: usize) -> Outcome {
        let buffer = &self.buffers[buffer];
        require(buffer.alive, "Destroyed")?;
        require(buffer.usage.contains(usage), "MissingUsage")?;
        require(start <= end && end <= buffer.bytes.len(), "OutOfBounds")
    }

    fn check_words(&self, buffer: usize, usage: BufferUsage, start: usize, size: usize) -> Outcome {
        self.check(buffer, usage, start, start + size)?;
        require(
            start.is_multiple_of(4) && size.is_multiple_of(4),
            "Misaligned",
        )
    }

    fn call(&mut self, call: &Call) -> Outcome {
        match *call {
            Call::Create {
                slot, size, usage, ..
            } => {
                require(size > 0, "EmptySize")?;
                self.slots[slot] = self.buffers.len();
                self.buffers.push(ModelBuffer {
                    bytes: vec![0; size],
                    usage,
                    alive: true,
                });
            }
            Call::Destroy(slot) => self.buffers[self.slots[slot]].alive = false,
            Call::Write {
                slot,
                offset,
                ref data,
            } => {
                self.check(
                    self.slots[slot],
                    BufferUsage::empty(),
                    offset,
                    offset + data.len(),
                )?;
                self.buffers[self.slots[slot]].bytes[offset..][..data.len()].copy_from_slice(data);
            }
            Call::Read { slot, start } => {
                let bytes = &self.buffers[self.slots[slot]].bytes;
                self.check(self.slots[slot], BufferUsage::COPY_SRC, start, bytes.len())?;
                require(self.frame.is_none(), "DuringFrame")?;
                return Ok(bytes[start..].to_vec());
            }
            Call::ReadLater(slot) => {
                self.check(self.slots[slot], BufferUsage::COPY_SRC, 0, 0)?;
                self.waiting_reads.push(self.slots[slot]);
            }
            Call::Record(ref command) => self.record(command.map(|slot| self.slots[slot]))?,
            Call::BeginFrame => {
                require(self.frame.is_none(), "DuringFrame")?;
                self.frame = Some(Vec::new());
            }
            Call::EndFrame => self
                .frame
                .take()
                .into_iter()
                .flatten()
                .for_each(|command| self.run(&command)),
            Call::DropFrame => self.frame = None,
        }
        if self.frame.is_none() {
            self.late_reads.extend(
                self.waiting_reads
                    .drain(..)
                    .map(|buffer| self.buffers[buffer].bytes.clone()),
            );
        }
        Ok(Vec::new())
    }

    fn record(&mut self, command: Command<usize>) -> std::result::Result<(), &'static str> {
        match command {
            Command::Copy {
                from,
                start,
                size,
                to,
                offset,
            } => {
                self.check_words(from, BufferUsage::COPY_SRC, start, size)?;
                self.check_words(to, BufferUsage::COPY_DST, offset, size)?;
                require(from != to, "CopyOverlap")?
            }
            Command::Clear {
                buffer,
                start,
                size,
            } => self.check_words(buffer, BufferUsage::COPY_DST, start, size)?,
            Command::Increment { buffer, offset } => {
                self.check(buffer, BufferUsage::STORAGE, 0, 4)?;
                require(
                    offset.is_multiple_of(256) && offset + 4 <= self.buffers[buffer].bytes.len(),
                    "DynamicOffset",
                )?
            }
        };
        match &mut self.frame {
            Some(frame) => frame.push(command),
            None => self.run(&command),
        }
        Ok(())
    }

    fn run(&mut self, command: &Command<usize>) {
        let (buffer, offset, data) = match *command {
            Command::Copy {
                from,
                start,
                size,
                to,
                offset,
            } => (
                to,
                offset,
                self.buffers[from].bytes[start..][..size].to_vec(),
            ),
            Command::Clear {
                buffer,
                start,
                size,
            } => (buffer, start, vec![0; size]),
            Command::Increment { buffer, offset } => {
                let word: u32 =
                    bytemuck::pod_read_unaligned(&self.buffers[buffer].bytes[offset..][..4]);
                (buffer, offset, word.wrapping_add(1).to_le_bytes().to_vec())
            }
        };
        self.buffers[buffer].bytes[offset..][..data.len()].copy_from_slice(&data);
    }
}

struct Real<'a> {
    rig: &'a Rig,
    pipeline: &'a ComputePipeline,
    slots: [Option<Buffer>; SLOTS],
    frame: Option<Frame>,
    late_reads: Vec<Readback<u8>>,
}

impl Real<'_> {
    fn call(&mut self, call: &Call) -> Result<Vec<u8>> {
        let buffer = |slot: usize| self.slots[slot].as_ref().unwrap();
        match *call {
            Call::Create {
                slot,
                size,
                usage,
                memory,
            } => {
                self.slots[slot] =
                    Some(
                        self.rig
                            .create_buffer_in("buffer", size as u64, usage, memory)?,
                    );
            }
            Call::Destroy(slot) => buffer(slot).destroy(),
            Call::Write {
                slot,
                offset,
                ref data,
            } => buffer(slot).write(offset as u64, data)?,
            Call::Read { slot, start } => return buffer(slot).read(start as u64..),
            Call::ReadLater(slot) => self.late_reads.push(buffer(slot).read_async(..)?),
            Call::Record(ref command) => match &mut self.frame {
                Some(frame) => record(self.rig, self.pipeline, frame, command.map(buffer))?,
                None => {
                    let mut encoder = self.rig.encoder();
                    record(self.rig, self.pipeline, &mut encoder, command.map(buffer))?;
                    encoder.submit()?;
                }
            },
            Call::BeginFrame => self.frame = Some(self.rig.begin_frame()?),
            Call::EndFrame => self.frame.take().map_or(Ok(()), Frame::end)?,
            Call::DropFrame => self.frame = None,
        }
        Ok(Vec::new())
    }
}

fn record(
    rig: &Rig,
    pipeline: &ComputePipeline,
    encoder: &mut Encoder,
    command: Command<&Buffer>,
) -> Result<()> {
    let bytes = |start: usize, size: usize| start as u64..(start + size) as u64;
    match command {
        Command::Copy {
            from,
            start,
            size,
            to,
            offset,
        } => encoder.copy_buffer(from.slice(bytes(start, size)), to, offset as u64),
        Command::Clear {
            buffer,
            start,
            size,
        } => encoder.clear_buffer(buffer.slice(bytes(start, size))),
        Command::Increment { buffer, offset } => {
            let group = rig.group_for(
                &pipeline.bind_group_layout(0)?,
                &[Resource::buffer(buffer.slice(..4))],
            )?;
            let mut pass = encoder.compute_pass("increment");
            pass.set_pipeline(pipeline)?;
            pass.set_bind_group(0, &group, &[offset as u32])?;
            pass.dispatch(1, 1, 1)
        }
    }
}

fn variant(error: Error) -> &'static str {
    match error {
        Error::Destroyed { .. } => "Destroyed",
        Error::MissingUsage { .. } => "MissingUsage",
        Error::OutOfBounds { .. } => "OutOfBounds",
        Error::Misaligned { .. } => "Misaligned",
        Error::Invalid {
            rule: Rule::EmptySize,
            ..
        } => "EmptySize",
        Error::Invalid {
            rule: Rule::CopyOverlap,
            ..
        } => "CopyOverlap",
        Error::DynamicOffset { .. } => "DynamicOffset",
        Error::DuringFrame { .. } => "DuringFrame",
        other => panic!("{other}"),
    }
}

fn random_calls_give_the_errors_and_contents_of_the_model(rig: &Rig) -> Result<()> {
    let pipeline = rig.compute_with(
        INCREMENT,
        &[&rig.layout(&[LayoutEntry::new(0, BindingKind::StorageBuffer).dynamic()])?],
    )?;
    let memories = [Memory::Device, Memory::Upload, Memory::Device];
    let opening = [0, 1, 2].map(|slot| Call::Create {
        slot,
        size: 275,
        usage: BufferUsage::all(),
        memory: memories[slot],
    });
    let closing = [
        Call::EndFrame,
        Call::ReadLater(0),
        Call::ReadLater(1),
        Call::ReadLater(2),
    ];
    let config = Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&prop::collection::vec(call(), 0..60), |calls| {
        let mut model = Model::default();
        let mut real = Real {
            rig,
            pipeline: &pipeline,
            slots: Default::default(),
            frame: None,
            late_reads: Vec::new(),
        };
        for call in opening.iter().chain(&calls).chain(&closing) {
            prop_assert_eq!(
                real.call(call).map_err(variant),
                model.call(call),
                "{:?}",
                call
            );
        }
        prop_assert_eq!(
            real.late_reads
                .into_iter()
                .map(Readback::wait)
                .collect::<Result<Vec<_>>>()?,
            model.late_reads
        );
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    Ok(())
}
