//! Shows a texture in a window, through wgpu's surface.

use std::sync::Arc;

use isogfx_api::backend::{self, Handle};
use isogfx_api::{Error, PresentMode, Result, Window};
use wgpu::CurrentSurfaceTexture as Acquired;
use wgpu::util::TextureBlitter;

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
    /// A window's textures can always be drawn into, but not always copied to.
    blitter: TextureBlitter,
}

fn unsupported(reason: impl std::fmt::Display) -> Error {
    Error::Unsupported {
        what: format!("this window: {reason}"),
    }
}

impl Surface {
    pub fn new(gpu: Arc<Gpu>, window: Arc<dyn Window>) -> Result<Self> {
        let raw = gpu
            .instance
            .create_surface(window.clone())
            .map_err(unsupported)?;
        let formats = raw.get_capabilities(&gpu.adapter).formats;
        let format = formats
            .into_iter()
            .find(wgpu::TextureFormat::has_srgb_suffix);
        let (config, format) = raw
            .get_default_config(&gpu.adapter, 1, 1)
            .zip(format)
            .ok_or_else(|| unsupported("the adapter cannot show sRGB pictures in it"))?;
        let config = wgpu::SurfaceConfiguration {
            format,
            present_mode: wgpu::PresentMode::Fifo,
            ..config
        };
        let blitter = gpu.checked(WHAT, || Ok(TextureBlitter::new(&gpu.device, format)))?;
        Ok(Self {
            gpu,
            window,
            raw,
            config,
            configured: false,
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
                Acquired::Lost => {
                    self.raw = self
                        .gpu
                        .instance
                        .create_surface(self.window.clone())
                        .map_err(unsupported)?
                }
            }
        }
        Ok(None)
    }
}

impl backend::Surface for Surface {
    fn present_mode(&self) -> PresentMode {
        PresentMode::Fifo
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
