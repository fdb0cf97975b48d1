//! Windows.
//!
//! A frame draws into an ordinary texture, which the back end then shows. So a window that is
//! resized, hidden or lost never invalidates what a frame has recorded.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::{
    Device, Format, ObjectName, PresentMode, Result, SurfaceDesc, Texture, TextureDesc,
    TextureUsage, Window, backend,
    error::ensure,
    object::{Core, object},
};

/// What a window shows.
#[derive(Clone)]
pub struct Surface {
    core: Arc<Core>,
    format: Format,
    state: Arc<Mutex<State>>,
}
object!(Surface, core);

struct State {
    connection: Box<dyn backend::Surface>,
    texture: Option<Texture>,
    minimized: bool,
}

impl Device {
    /// Connects to a window, with [`SurfaceDesc::DEFAULT`].
    ///
    /// # Panics
    ///
    /// On macOS, wgpu panics unless this is called on the main thread.
    pub fn create_surface(&self, label: &str, window: Arc<dyn Window>) -> Result<Surface> {
        self.create_surface_with(label, window, SurfaceDesc::DEFAULT)
    }

    /// As [`create_surface`](Self::create_surface), with a format and a present mode of one's own.
    pub fn create_surface_with(
        &self,
        label: &str,
        window: Arc<dyn Window>,
        desc: SurfaceDesc,
    ) -> Result<Surface> {
        let (name, format) = (ObjectName::new("surface", label), desc.format);
        ensure!(
            SurfaceDesc::FORMATS.contains(&format),
            name,
            SurfaceFormat,
            "a window cannot show {format}; use one of: {}",
            SurfaceDesc::FORMATS
                .map(|format| format.info().name)
                .join(", ")
        );
        let connection = self.call(|backend| backend.create_surface(window, &desc))?;
        Ok(Surface {
            core: Arc::new(Core::new(self, name)),
            format,
            state: Arc::new(Mutex::new(State {
                connection,
                texture: None,
                minimized: false,
            })),
        })
    }
}

impl Surface {
    /// The format of a surface that was not given another.
    pub const FORMAT: Format = SurfaceDesc::DEFAULT.format;

    /// The format of its texture.
    pub fn format(&self) -> Format {
        self.format
    }

    /// When its pictures are shown: as was asked if the window can do that, else the nearest mode.
    pub fn present_mode(&self) -> PresentMode {
        self.state.lock().connection.present_mode()
    }

    /// The texture to draw the next picture into, given the window's size in pixels. It is made
    /// anew when that changes. A minimised window, with a side of 0, has a tiny one that is not shown.
    pub fn texture(&self, width: u32, height: u32) -> Result<Texture> {
        self.core.check_alive()?;
        let mut state = self.state.lock();
        let [texture_width, texture_height] = [width.max(1), height.max(1)];
        let fits = |texture: &&Texture| {
            texture.is_alive() && texture.size() == [texture_width, texture_height]
        };
        let texture = match state.texture.as_ref().filter(fits) {
            Some(texture) => texture.clone(),
            None => {
                let usage = TextureUsage::all() - TextureUsage::STORAGE;
                let desc = TextureDesc::d2(texture_width, texture_height, self.format, usage);
                self.device().create_texture(self.label(), desc)?
            }
        };
        state.texture = Some(texture.clone());
        state.minimized = width == 0 || height == 0;
        Ok(texture)
    }

    pub(crate) fn present(&self) -> Result<()> {
        let state = &mut *self.state.lock();
        let Some(texture) = state.texture.as_ref().filter(|_| !state.minimized) else {
            return Ok(());
        };
        let _queue = self.device().lock_queue();
        texture.core().check_alive()?;
        self.device()
            .call(|_| state.connection.present(texture.handle(), texture.size()))
    }
}
