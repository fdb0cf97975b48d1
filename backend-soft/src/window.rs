//! Shows a texture in a window, through softbuffer.

use std::{num::NonZeroU32, sync::Arc};

use isogfx_api::{
    Error, PresentMode, Result, Window,
    backend::{self, Handle},
};
use parking_lot::Mutex;
use softbuffer::SoftBufferError;

use crate::execute::Executor;
use crate::texture::Texture;

pub(crate) struct Surface {
    window: softbuffer::Surface<Arc<dyn Window>, Arc<dyn Window>>,
    executor: Arc<Mutex<Executor>>,
}

fn unsupported(error: SoftBufferError) -> Error {
    Error::Unsupported {
        what: format!("this window: {error}"),
    }
}

impl Surface {
    pub(crate) fn new(window: Arc<dyn Window>, executor: Arc<Mutex<Executor>>) -> Result<Self> {
        let context = softbuffer::Context::new(window.clone()).map_err(unsupported)?;
        softbuffer::Surface::new(&context, window)
            .map(|window| Self { window, executor })
            .map_err(unsupported)
    }
}

impl backend::Surface for Surface {
    fn present_mode(&self) -> PresentMode {
        PresentMode::Immediate
    }

    fn present(&mut self, texture: &Handle, size: [u32; 2]) -> Result<()> {
        let [Some(width), Some(height)] = size.map(NonZeroU32::new) else {
            return Ok(());
        };
        self.window.resize(width, height).map_err(unsupported)?;
        let mut pixels = self.window.buffer_mut().map_err(unsupported)?;
        let texture = texture.get::<Texture>();
        let (region, bytes) = (
            texture.desc.level_region(0),
            bytemuck::cast_slice_mut(&mut pixels),
        );
        self.executor
            .lock()
            .transfers
            .read_texture(texture, &region, bytes, None);
        // softbuffer's pixel is a BGRA texel without its alpha.
        pixels
            .iter_mut()
            .for_each(|pixel| *pixel = u32::from_le(*pixel) & 0x00ff_ffff);
        pixels.present().map_err(unsupported)
    }
}
