//! Tells the CPU, after the fact, that the stages of a pass ran out of scratch memory.

use std::collections::VecDeque;
use std::sync::Arc;

use isogfx_api::backend::PendingRead;
use isogfx_api::{Error, Result};
use parking_lot::Mutex;

use super::Scratch;
use crate::gpu::Gpu;
use crate::resource::Buffer;
use crate::transfer::{BufferRead, Readback};

/// The submissions that may have overflowed, in order. The next wait or read reports each.
#[derive(Default)]
pub struct Overflows {
    watched: VecDeque<Watched>,
    /// The first error that is known, but not yet reported.
    found: Option<Error>,
}

struct Watched {
    serial: u64,
    /// For each pass, the words that it needed when it ran out, or zero.
    needs: Readback,
    passes: Vec<String>,
    limit: u64,
}

impl Overflows {
    /// Watches the submission that was just made, unless it was sure to fit.
    pub fn watch(&mut self, gpu: &Gpu, scratch: &mut Scratch, serial: u64) -> Result<()> {
        if scratch.at_risk.is_empty() {
            return Ok(());
        }
        // A program that never waits must not pile these up.
        while let Some(done) = self.watched.pop_front_if(|it| it.needs.is_ready(gpu)) {
            self.found = self.found.take().or(done.check(gpu).err());
        }
        let (passes, allocators): (Vec<_>, Vec<_>) = scratch.at_risk.drain(..).unzip();
        let needs = Readback::start(gpu, 4 * allocators.len() as u64, |encoder, staging| {
            for (offset, allocator) in (0..).step_by(4).zip(&allocators) {
                encoder.copy_buffer_to_buffer(
                    allocator.get::<Buffer>().raw(),
                    0,
                    staging,
                    offset,
                    4,
                );
            }
            Ok(())
        })?;
        self.watched.push_back(Watched {
            serial,
            needs,
            passes,
            limit: scratch.limit,
        });
        Ok(())
    }

    /// Takes out those up to a submission.
    pub fn take_through(&mut self, serial: u64) -> Self {
        let count = self.watched.partition_point(|it| it.serial <= serial);
        Self {
            watched: self.watched.drain(..count).collect(),
            found: self.found.take(),
        }
    }

    /// Waits for them, and gives the first overflow.
    pub fn check(self, gpu: &Gpu) -> Result<()> {
        self.found.map_or(Ok(()), Err)?;
        self.watched.into_iter().try_for_each(|it| it.check(gpu))
    }

    /// A read that reports, when it finishes, those so far that are still unreported. They stay in
    /// `all` until then, since the read may be dropped.
    pub fn before(all: &Arc<Mutex<Self>>, read: BufferRead) -> Box<dyn PendingRead> {
        let serial = all.lock().watched.back().map_or(0, |last| last.serial);
        Box::new(CheckedRead {
            read,
            overflows: Arc::clone(all),
            serial,
        })
    }
}

struct CheckedRead {
    read: BufferRead,
    overflows: Arc<Mutex<Overflows>>,
    /// The last watched submission before the read.
    serial: u64,
}

impl PendingRead for CheckedRead {
    fn is_ready(&self) -> bool {
        self.read.is_ready()
    }

    fn wait(&self) {
        self.read.wait();
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        let earlier = self.overflows.lock().take_through(self.serial);
        earlier.check(&self.read.gpu)?;
        Box::new(self.read).finish()
    }
}

impl Watched {
    fn check(self, gpu: &Gpu) -> Result<()> {
        let needs: Vec<u32> = self.needs.finish(gpu, bytemuck::pod_collect_to_vec)?;
        let Some((pass, words)) = self.passes.iter().zip(needs).find(|(_, words)| *words > 0)
        else {
            return Ok(());
        };
        Err(Error::LimitExceeded {
            what: format!(
                "render pass `{pass}` lost a draw; split that draw, or raise the limit. \
                 The bytes that its tessellation and geometry stages make"
            ),
            limit: "max_storage_binding_size",
            value: 4 * u64::from(words),
            most: self.limit,
        })
    }
}
