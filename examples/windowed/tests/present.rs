//! Presents to a real window, on each back end. Without a display the tests are ignored.

use std::{process::ExitCode, sync::Arc};

use isogfx::{Backend, ColorTarget, testing};
use libtest_mimic::{Arguments, Failed, Trial};
use winit::{
    application::ApplicationHandler,
    dpi::PhysicalSize,
    event::WindowEvent,
    event_loop::{ActiveEventLoop, EventLoop},
    window::{Window, WindowId},
};

/// A minimised window has a size of zero.
const SIZES: [[u32; 2]; 4] = [[64, 48], [200, 90], [0, 0], [33, 71]];

fn resizing_and_minimising_just_work(
    backend: Backend,
    window: Option<Arc<Window>>,
) -> Result<(), Failed> {
    let window = window.ok_or("there is no display")?;
    let device = isogfx::open(backend)?;
    let surface = device.create_surface("window", window.clone())?;
    for size in SIZES {
        let shown = size.map(|side| side.max(1));
        _ = window.request_inner_size(PhysicalSize::<u32>::from(shown));
        for _ in 0..=device.frames_in_flight() {
            let target = surface.texture(size[0], size[1])?;
            let mut frame = device.begin_frame()?;
            frame
                .render_pass("green", ColorTarget::clear(&target, [0.0, 1.0, 0.0, 1.0]))?
                .end();
            frame.present(&surface)?;
            assert_eq!(target.size(), shown);
            assert!(
                target
                    .read::<[u8; 4]>()?
                    .iter()
                    .all(|&pixel| pixel == [0, 255, 0, 255])
            );
        }
    }
    Ok(())
}

/// `new_window` gives `None` where there is no display.
fn run(new_window: impl Fn() -> Option<Arc<Window>>) -> ExitCode {
    let trial = |backend: Backend| {
        let window = new_window();
        let (name, is_headless) = (
            format!("{backend}::resizing_and_minimising_just_work"),
            window.is_none(),
        );
        let trial = Trial::test(name, move || {
            resizing_and_minimising_just_work(backend, window)
        });
        if is_headless {
            trial.with_kind("needs a display").with_ignored_flag(true)
        } else {
            trial
        }
    };
    let mut trials = vec![trial(Backend::Soft)];
    match trials[0].has_ignored_flag() {
        true => trials.push(trial(Backend::Wgpu)),
        false => trials.extend(testing::needing_wgpu([trial(Backend::Wgpu)])),
    }
    // Some platforms let only the main thread touch a window.
    let arguments = Arguments {
        test_threads: Some(1),
        ..Arguments::from_args()
    };
    libtest_mimic::run(&arguments, trials).exit_code()
}

struct Tests(ExitCode);

impl ApplicationHandler for Tests {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        self.0 = run(|| {
            Some(Arc::new(
                event_loop
                    .create_window(Window::default_attributes())
                    .unwrap(),
            ))
        });
        event_loop.exit();
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, _: WindowEvent) {}
}

fn main() -> ExitCode {
    let Ok(event_loop) = EventLoop::new() else {
        return run(|| None);
    };
    let mut tests = Tests(ExitCode::FAILURE);
    event_loop.run_app(&mut tests).unwrap();
    tests.0
}
