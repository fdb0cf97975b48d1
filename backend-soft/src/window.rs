//! Shows a texture in a window, through softbuffer.

use std::{num::NonZeroU32, sync::Arc};

use isogfx_api::{
    Error, Format, PresentMode, Result, Window,
    backend::{self, Handle},
};
use parking_lot::Mutex;
use softbuffer::SoftBufferError;

use crate::execute::Executor;
use crate::texture::Texture;

pub(crate) struct Surface {
    window: softbuffer::Surface<Arc<dyn Window>, Arc<dyn Window>>,
    /// Whether a texel starts with red, where the pixels of softbuffer start with blue.
    red_first: bool,
    executor: Arc<Mutex<Executor>>,
}

fn unsupported(error: SoftBufferError) -> Error {
    Error::Unsupported {
        what: format!("this window: {error}"),
    }
}

impl Surface {
    pub(crate) fn new(
        window: Arc<dyn Window>,
        format: Format,
        executor: Arc<Mutex<Executor>>,
    ) -> Result<Self> {
        let red_first = matches!(format, Format::Rgba8Unorm | Format::Rgba8UnormSrgb);
        let context = softbuffer::Context::new(window.clone()).map_err(unsupported)?;
        softbuffer::Surface::new(&context, window)
            .map(|window| Self {
                window,
                red_first,
                executor,
            })
            .map_err(unsupported)
    }
}

impl backend::Surface for Surface {
    /// softbuffer hands a picture over at once, and cannot wait for the display.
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
        self.executor.lock().transfers.read_texture(
            texture,
            &region,
            bytes,
            texture.packed(&region),
        );
        pixels
            .iter_mut()
            .for_each(|pixel| *pixel = window_pixel(*pixel, self.red_first));
        pixels.present().map_err(unsupported)
    }
}

/// The pixel of softbuffer, `0x00RRGGBB`, for the bytes of a texel.
fn window_pixel(texel: u32, red_first: bool) -> u32 {
    match red_first {
        true => u32::from_be(texel) >> 8,
        false => u32::from_le(texel) & 0x00ff_ffff,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_channel_orders_show_the_same_color() {
        let (rgba, bgra) = ([0x11, 0x22, 0x33, 0x44], [0x33, 0x22, 0x11, 0x44]);
        assert_eq!(window_pixel(u32::from_ne_bytes(rgba), true), 0x0011_2233);
        assert_eq!(window_pixel(u32::from_ne_bytes(bgra), false), 0x0011_2233);
    }
}
