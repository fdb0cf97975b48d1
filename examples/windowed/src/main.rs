//! Turns a triangle in a window: `cargo run -p isogfx-windowed`. `ISOGFX_BACKEND` chooses where it
//! is drawn.

use std::{error::Error, sync::Arc, time::Instant};

use isogfx::{Backend, ColorTarget, Device, RenderPipeline, RenderPipelineDesc, Surface};
use winit::{
    application::ApplicationHandler,
    event::WindowEvent,
    event_loop::{ActiveEventLoop, EventLoop},
    window::{Window, WindowId},
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SHADER: &str = "
struct View { angle: f32, aspect: f32 }
var<immediate> view: View;

struct Corner { @builtin(position) position: vec4f, @location(0) color: vec3f }

@vertex fn place(@builtin(vertex_index) index: u32) -> Corner {
    let angle = view.angle + radians(120.0) * f32(index);
    let position = 0.8 * vec2f(sin(angle) / view.aspect, cos(angle));
    return Corner(vec4f(position, 0, 1), vec3f(vec3(index) == vec3u(0, 1, 2)));
}

@fragment fn shade(corner: Corner) -> @location(0) vec4f { return vec4f(corner.color, 1); }";

struct Scene {
    window: Arc<Window>,
    device: Device,
    surface: Surface,
    pipeline: RenderPipeline,
    start: Instant,
}

impl Scene {
    fn new(event_loop: &ActiveEventLoop) -> Result<Self> {
        let device = isogfx::open(Backend::Auto)?;
        let title = format!("isogfx on {}", device.name());
        let window =
            Arc::new(event_loop.create_window(Window::default_attributes().with_title(title))?);
        let surface = device.create_surface("window", window.clone())?;
        let shader = device.create_wgsl("triangle.wgsl", SHADER)?;
        let desc = RenderPipelineDesc::new(&shader, &shader).with_target(Surface::FORMAT);
        let pipeline = device.create_render_pipeline("triangle", &desc)?;
        Ok(Self {
            window,
            device,
            surface,
            pipeline,
            start: Instant::now(),
        })
    }

    fn draw(&self) -> Result<()> {
        // Asking for the window's size in each frame is all that resizing and minimising take.
        let size = self.window.inner_size();
        let target = self.surface.texture(size.width, size.height)?;
        let [width, height] = target.size().map(|side| side as f32);

        let mut frame = self.device.begin_frame()?;
        let mut pass = frame.render_pass(
            "triangle",
            ColorTarget::clear(&target, [0.01, 0.01, 0.02, 1.0]),
        )?;
        pass.set_pipeline(&self.pipeline)?;
        pass.set_push_constants(0, &[self.start.elapsed().as_secs_f32(), width / height])?;
        pass.draw(0..3, 0..1)?;
        pass.end();
        self.window.pre_present_notify();
        frame.present(&self.surface)?;
        self.window.request_redraw();
        Ok(())
    }
}

/// The scene once there is a window, or the error that ended it.
struct App(Result<Option<Scene>>);

impl ApplicationHandler for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        self.0 = Scene::new(event_loop).map(Some);
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match (event, &self.0) {
            (WindowEvent::CloseRequested, _) => event_loop.exit(),
            (WindowEvent::RedrawRequested, Ok(Some(scene))) => {
                if let Err(error) = scene.draw() {
                    self.0 = Err(error);
                }
            }
            _ => {}
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if self.0.is_err() {
            event_loop.exit();
        }
    }
}

fn main() -> Result<()> {
    let mut app = App(Ok(None));
    EventLoop::new()?.run_app(&mut app)?;
    app.0.map(drop)
}
