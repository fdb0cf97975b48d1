//! Batches that wait for a later one, as at a barrier across all workgroups.
//!
//! Such a batch is set aside, so that the next can start. Only the batch whose turn it is comes
//! here, so the order is the same with any number of threads.

use isogfx_lanes::{Host, Instant, Session, Stuck, TimedOut};

use super::memories::BatchMemories;

/// The most batches that wait at once. No further one starts until one of them ends.
const MAX_BATCHES: usize = 1024;
/// The most memory that waiting batches keep.
const MAX_BYTES: usize = 256 << 20;

/// The batches of one dispatch that wait, oldest first.
#[derive(Default)]
pub struct Parked(Vec<(Stuck, BatchMemories)>);

impl Parked {
    /// Sets a batch aside, and makes room for the next.
    pub fn add(
        &mut self,
        batch: (Stuck, BatchMemories),
        session: &mut Session<'_>,
        host: &mut Host<'_>,
    ) -> Result<(), TimedOut> {
        self.0.push(batch);
        self.run_while(Self::is_full, session, host)
    }

    /// Runs every batch to its end.
    pub fn finish(
        &mut self,
        session: &mut Session<'_>,
        host: &mut Host<'_>,
    ) -> Result<(), TimedOut> {
        self.run_while(|parked| !parked.0.is_empty(), session, host)
    }

    fn is_full(&self) -> bool {
        let bytes =
            |(stuck, memories): &(Stuck, BatchMemories)| stuck.bytes() + memories.shared_bytes();
        self.0.len() >= MAX_BATCHES || self.0.iter().map(bytes).sum::<usize>() >= MAX_BYTES
    }

    /// Gives the batches one turn after another. Some batch must end within each time limit.
    fn run_while(
        &mut self,
        must_go_on: impl Fn(&Self) -> bool,
        session: &mut Session<'_>,
        host: &mut Host<'_>,
    ) -> Result<(), TimedOut> {
        let mut last_end = Instant::now();
        while must_go_on(self) {
            for (stuck, mut memories) in std::mem::take(&mut self.0) {
                if last_end.elapsed() > host.time_limit || host.is_abandoned() {
                    return Err(stuck.timed_out());
                }
                let still_stuck = session.resume(stuck, &memories.bound(), host)?;
                match still_stuck {
                    Some(stuck) => self.0.push((stuck, memories)),
                    None => last_end = Instant::now(),
                }
            }
        }
        Ok(())
    }
}
