//! The viewer in a window.

use std::sync::Arc;

use isogfx::{Device, Surface};
use isogfx_viewer::{Orbit, Renderer, Result, Scene};
use winit::application::ApplicationHandler;
use winit::dpi::{PhysicalPosition, PhysicalSize};
use winit::event::{MouseScrollDelta, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

const RADIANS_PER_PIXEL: f32 = 0.006;

/// Returns when the window is closed.
pub fn show(device: Device, scene: &Scene, size: [u32; 2]) -> Result<()> {
    let mut viewer = Viewer {
        renderer: Renderer::new(&device, scene, Surface::FORMAT)?,
        device,
        size: size.into(),
        window: None,
        orbit: Orbit::default(),
        cursor: PhysicalPosition::default(),
        is_dragging: false,
        outcome: Ok(()),
    };
    EventLoop::new()?.run_app(&mut viewer)?;
    viewer.outcome
}

struct Viewer {
    device: Device,
    renderer: Renderer,
    size: PhysicalSize<u32>,
    window: Option<(Arc<Window>, Surface)>,
    orbit: Orbit,
    cursor: PhysicalPosition<f32>,
    is_dragging: bool,
    outcome: Result<()>,
}

impl Viewer {
    fn open(&mut self, event_loop: &ActiveEventLoop) -> Result<()> {
        let attributes = Window::default_attributes()
            .with_title(self.device.name())
            .with_inner_size(self.size);
        let window = Arc::new(event_loop.create_window(attributes)?);
        self.window = Some((
            window.clone(),
            self.device.create_surface("window", window)?,
        ));
        Ok(())
    }

    fn draw(&mut self) -> Result<()> {
        let Some((window, surface)) = &self.window else {
            return Ok(());
        };
        let target = surface.texture(window.inner_size().width, window.inner_size().height)?;
        let mut frame = self.device.begin_frame()?;
        self.renderer.draw(&mut frame, &target, self.orbit)?;
        Ok(frame.present(surface)?)
    }

    fn move_camera(&mut self, right: f32, down: f32, closer: f32) {
        self.orbit = Orbit {
            yaw: self.orbit.yaw - right * RADIANS_PER_PIXEL,
            pitch: (self.orbit.pitch + down * RADIANS_PER_PIXEL).clamp(-1.5, 1.5),
            distance: (self.orbit.distance * libm::powf(0.9, closer)).clamp(0.05, 20.0),
        };
        self.window
            .iter()
            .for_each(|(window, _)| window.request_redraw());
    }

    fn attempt(
        &mut self,
        event_loop: &ActiveEventLoop,
        step: impl FnOnce(&mut Self) -> Result<()>,
    ) {
        if let Err(error) = step(self) {
            self.outcome = Err(error);
            event_loop.exit();
        }
    }
}

impl ApplicationHandler for Viewer {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        self.attempt(event_loop, |it| it.open(event_loop));
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::CloseRequested => event_loop.exit(),
            WindowEvent::RedrawRequested => self.attempt(event_loop, Self::draw),
            WindowEvent::MouseInput { state, .. } => self.is_dragging = state.is_pressed(),
            WindowEvent::CursorMoved { position, .. } => {
                let before = std::mem::replace(&mut self.cursor, position.cast());
                if self.is_dragging {
                    self.move_camera(self.cursor.x - before.x, self.cursor.y - before.y, 0.0);
                }
            }
            WindowEvent::MouseWheel { delta, .. } => match delta {
                MouseScrollDelta::LineDelta(_, lines) => self.move_camera(0.0, 0.0, lines),
                MouseScrollDelta::PixelDelta(pixels) => {
                    self.move_camera(0.0, 0.0, pixels.y as f32 / 40.0)
                }
            },
            _ => {}
        }
    }
}
