//! Frames.

use std::ops::{Deref, DerefMut};

use crate::{Device, Encoder, Error, Result, Surface, backend::CommandList};

/// One turn of a frame loop. It dereferences to its [`Encoder`].
///
/// Dropping it without [`end`](Self::end) discards its passes; its buffer writes still land.
#[must_use = "nothing runs until it ends"]
#[derive(Debug)]
pub struct Frame {
    /// Safe code can swap the encoder for any other, so the frame knows its own device.
    device: Device,
    encoder: Encoder,
    number: u64,
    ended: bool,
}

impl Device {
    /// Begins the next frame, once the last one with the same slot is done.
    pub fn begin_frame(&self) -> Result<Frame> {
        self.check_alive()?;
        let encoder = self.encoder();
        let (number, slot_serial) = self.lock_queue().begin_frame()?;
        let frame = Frame {
            device: self.clone(),
            encoder,
            number,
            ended: false,
        };
        self.wait_for(slot_serial)?;
        Ok(frame)
    }
}

impl Frame {
    /// Its number, counted from 0.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Its slot, from 0 to one less than the frames in flight. No earlier frame with this slot is
    /// still running.
    pub fn slot(&self) -> usize {
        (self.number % u64::from(self.device.frames_in_flight())) as usize
    }

    /// Lands its writes and runs its passes. They need not be done on return.
    pub fn end(mut self) -> Result<()> {
        if self.encoder.device != self.device {
            return Err(Error::WrongDevice {
                object: self.encoder.name(),
            });
        }
        self.encoder.close_debug_groups();
        self.ended = true;
        let list = &mut self.encoder.recording.list;
        self.device.lock_queue().end_frame(self.number, list)
    }

    /// Ends it, and shows the surface's [`texture`](Surface::texture) in its window.
    pub fn present(self, surface: &Surface) -> Result<()> {
        let usable = surface.core().check(&self.device);
        self.end()?;
        usable?;
        surface.present()
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        if self.ended {
            return;
        }
        let ended = self
            .device
            .lock_queue()
            .end_frame(self.number, &mut CommandList::default());
        if let Err(error) = ended {
            log::error!("the writes of frame {} did not land: {error}", self.number);
        }
        self.device.queue().free_unowned();
    }
}

impl Deref for Frame {
    type Target = Encoder;

    fn deref(&self) -> &Encoder {
        &self.encoder
    }
}

impl DerefMut for Frame {
    fn deref_mut(&mut self) -> &mut Encoder {
        &mut self.encoder
    }
}
