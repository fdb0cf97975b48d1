//! Shows a texture in a window, through wgpu's surface.

use std::sync::Arc;

use isogfx_api::backend::{self, Handle};
use isogfx_api::{Error, Format, PresentMode, Result, SurfaceDesc, Window};
use wgpu::CurrentSurfaceTexture as Acquired;
use wgpu::util::TextureBlitter;

use crate::convert;
use crate::gpu::Gpu;
use crate::resource::Texture;

const WHAT: &str = "a window";

pub struct Surface {
    gpu: Arc<Gpu>,
    window: Arc<dyn Window>,
    raw: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    /// Whether `raw` has `config`, and that still suits the window.
    configured: bool,
    present_mode: PresentMode,
    /// A window's textures can always be drawn into, but not always copied to.
    blitter: TextureBlitter,
}

fn unsupported(reason: impl std::fmt::Display) -> Error {
    Error::Unsupported {
        what: format!("this window: {reason}"),
    }
}

fn connect(gpu: &Gpu, window: &Arc<dyn Window>) -> Result<wgpu::Surface<'static>> {
    let instance = gpu.instance.as_ref().ok_or_else(|| {
        unsupported(
            "the device is another program's; export the texture, and let that program show it",
        )
    })?;
    instance.create_surface(window.clone()).map_err(unsupported)
}

/// The mode that is asked for, else the other that does not wait, else the one that every window has.
fn nearest_mode(wanted: PresentMode, offered: &[wgpu::PresentMode]) -> PresentMode {
    let choices: &[_] = match wanted {
        PresentMode::Fifo => &[],
        PresentMode::Mailbox => &[PresentMode::Mailbox, PresentMode::Immediate],
        PresentMode::Immediate => &[PresentMode::Immediate, PresentMode::Mailbox],
    };
    let found = choices
        .iter()
        .find(|&&mode| offered.contains(&convert::present_mode(mode)));
    found.copied().unwrap_or(PresentMode::Fifo)
}

/// A format of the window into which a draw copies the bytes of `format` unchanged.
fn matching_format(
    format: Format,
    offered: &[wgpu::TextureFormat],
) -> Result<Option<wgpu::TextureFormat>> {
    use wgpu::TextureFormat::{Bgra8Unorm, Rgba8Unorm};
    let is_srgb = convert::texture_format(format)?.has_srgb_suffix();
    let matches = |other: &wgpu::TextureFormat| {
        other.has_srgb_suffix() == is_srgb
            && matches!(other.remove_srgb_suffix(), Bgra8Unorm | Rgba8Unorm)
    };
    Ok(offered.iter().copied().find(matches))
}

impl Surface {
    pub fn new(gpu: Arc<Gpu>, window: Arc<dyn Window>, desc: &SurfaceDesc) -> Result<Self> {
        let raw = connect(&gpu, &window)?;
        let offered = raw.get_capabilities(&gpu.adapter);
        let format = matching_format(desc.format, &offered.formats)?;
        let present_mode = nearest_mode(desc.present_mode, &offered.present_modes);
        let (config, format) = raw
            .get_default_config(&gpu.adapter, 1, 1)
            .zip(format)
            .ok_or_else(|| {
                unsupported(format_args!(
                    "the adapter cannot show {} in it",
                    desc.format
                ))
            })?;
        let config = wgpu::SurfaceConfiguration {
            format,
            present_mode: convert::present_mode(present_mode),
            ..config
        };
        let blitter = gpu.checked(WHAT, || Ok(TextureBlitter::new(&gpu.device, format)))?;
        Ok(Self {
            gpu,
            window,
            raw,
            config,
            configured: false,
            present_mode,
            blitter,
        })
    }

    /// The window's next texture, or `None` if this picture has to be left out.
    fn acquire(&mut self) -> Result<Option<wgpu::SurfaceTexture>> {
        for _attempt in 0..2 {
            if !self.configured {
                self.gpu
                    .if_supported(WHAT, || self.raw.configure(&self.gpu.device, &self.config))?;
            }
            let acquired = self
                .gpu
                .checked(WHAT, || Ok(self.raw.get_current_texture()))?;
            self.configured = matches!(
                acquired,
                Acquired::Success(_) | Acquired::Timeout | Acquired::Occluded
            );
            match acquired {
                Acquired::Success(texture) | Acquired::Suboptimal(texture) => {
                    return Ok(Some(texture));
                }
                Acquired::Timeout | Acquired::Occluded | Acquired::Validation => break,
                Acquired::Outdated => {}
                Acquired::Lost => self.raw = connect(&self.gpu, &self.window)?,
            }
        }
        Ok(None)
    }
}

impl backend::Surface for Surface {
    fn present_mode(&self) -> PresentMode {
        self.present_mode
    }

    fn present(&mut self, texture: &Handle, [width, height]: [u32; 2]) -> Result<()> {
        self.configured &= (self.config.width, self.config.height) == (width, height);
        (self.config.width, self.config.height) = (width, height);
        let Some(target) = self.acquire()? else {
            return Ok(());
        };
        let gpu = &self.gpu;
        let commands = gpu.checked(WHAT, || {
            let [from, to] = [&texture.get::<Texture>().raw, &target.texture]
                .map(|texture| texture.create_view(&wgpu::TextureViewDescriptor::default()));
            let mut commands = gpu.encoder();
            self.blitter.copy(&gpu.device, &mut commands, &from, &to);
            Ok(commands)
        })?;
        gpu.submit(Some(commands))?;
        gpu.checked(WHAT, || {
            gpu.queue.present(target);
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use wgpu::{PresentMode as Mode, TextureFormat as Native};

    use super::*;

    #[test]
    fn a_missing_present_mode_gives_way_to_the_nearest() {
        let all = [Mode::Fifo, Mode::Immediate, Mode::Mailbox];
        assert_eq!(nearest_mode(PresentMode::Fifo, &all), PresentMode::Fifo);
        assert_eq!(
            nearest_mode(PresentMode::Mailbox, &all),
            PresentMode::Mailbox
        );
        assert_eq!(
            nearest_mode(PresentMode::Mailbox, &all[..2]),
            PresentMode::Immediate
        );
        assert_eq!(
            nearest_mode(PresentMode::Immediate, &all[..1]),
            PresentMode::Fifo
        );
    }

    #[test]
    fn a_window_encodes_only_what_the_texture_decodes() {
        let offered = [
            Native::Rgba16Float,
            Native::Bgra8UnormSrgb,
            Native::Bgra8Unorm,
        ];
        let chosen = |format| matching_format(format, &offered).unwrap();
        assert_eq!(chosen(Format::Rgba8Unorm), Some(Native::Bgra8Unorm));
        assert_eq!(chosen(Format::Rgba8UnormSrgb), Some(Native::Bgra8UnormSrgb));
    }
}
