//! Windows, and descriptions of their surfaces.

use raw_window_handle::{HasDisplayHandle, HasWindowHandle};

use super::Format;

/// A window of any toolkit that has `raw-window-handle`'s traits, such as winit.
pub trait Window: HasWindowHandle + HasDisplayHandle + Send + Sync {}

impl<T: HasWindowHandle + HasDisplayHandle + Send + Sync> Window for T {}

/// How a surface shows its pictures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SurfaceDesc {
    /// The format of its texture: one of [`SurfaceDesc::FORMATS`]. A window takes the bytes as sRGB,
    /// so shaders write linear colours to an sRGB format, and encoded ones to the others.
    pub format: Format,
    /// When a picture is shown. A window that lacks this mode gets the nearest that it has.
    pub present_mode: PresentMode,
}

impl SurfaceDesc {
    /// `Bgra8UnormSrgb`, in step with the display.
    pub const DEFAULT: Self = Self {
        format: Format::Bgra8UnormSrgb,
        present_mode: PresentMode::Fifo,
    };

    /// The formats that every surface can have.
    pub const FORMATS: [Format; 4] = [
        Format::Bgra8UnormSrgb,
        Format::Bgra8Unorm,
        Format::Rgba8UnormSrgb,
        Format::Rgba8Unorm,
    ];
}

impl Default for SurfaceDesc {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// When a window shows a picture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum PresentMode {
    /// Each in turn, at a refresh of the display, which so paces the frames.
    #[default]
    Fifo,
    /// The newest at each refresh. Frames never wait for the display.
    Mailbox,
    /// At once, which may tear.
    Immediate,
}
