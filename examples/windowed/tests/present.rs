//! Presents to a real window, on each back end. Without a display the tests are ignored.

use std::{process::ExitCode, sync::Arc};

use isogfx::{Backend, ColorTarget, Format, PresentMode, Rule, SurfaceDesc, testing};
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

type Test = fn(Backend, Arc<Window>) -> Result<(), Failed>;

const TESTS: [(&str, Test); 2] = [
    (
        "resizing_and_minimising_just_work",
        resizing_and_minimising_just_work,
    ),
    (
        "a_surface_has_a_format_and_a_present_mode",
        a_surface_has_a_format_and_a_present_mode,
    ),
];

fn resizing_and_minimising_just_work(backend: Backend, window: Arc<Window>) -> Result<(), Failed> {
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

fn a_surface_has_a_format_and_a_present_mode(
    backend: Backend,
    window: Arc<Window>,
) -> Result<(), Failed> {
    use PresentMode::{Fifo, Immediate, Mailbox};
    let device = isogfx::open(backend)?;
    let surface = |format, present_mode| {
        device.create_surface_with(
            "window",
            window.clone(),
            SurfaceDesc {
                format,
                present_mode,
            },
        )
    };
    let refusal = surface(Format::R32Float, Fifo).unwrap_err();
    assert_eq!(refusal.rule(), Some(Rule::SurfaceFormat));
    for (format, mode, pixel) in [
        (Format::Bgra8UnormSrgb, Fifo, [0, 124, 255, 255]),
        (Format::Bgra8Unorm, Mailbox, [0, 51, 255, 255]),
        (Format::Rgba8UnormSrgb, Immediate, [255, 124, 0, 255]),
        (Format::Rgba8Unorm, Fifo, [255, 51, 0, 255]),
    ] {
        let surface = surface(format, mode)?;
        let size = window.inner_size();
        let target = surface.texture(size.width, size.height)?;
        let mut frame = device.begin_frame()?;
        frame
            .render_pass("orange", ColorTarget::clear(&target, [1.0, 0.2, 0.0, 1.0]))?
            .end();
        frame.present(&surface)?;
        assert_eq!((surface.format(), target.format()), (format, format));
        assert_eq!(target.read::<[u8; 4]>()?[0], pixel);
        // `soft` cannot wait for the display, and every GPU can.
        match backend {
            Backend::Soft => assert_eq!(surface.present_mode(), Immediate),
            _ => assert!(mode != Fifo || surface.present_mode() == Fifo),
        }
    }
    Ok(())
}

/// `new_window` gives `None` where there is no display.
fn run(new_window: impl Fn() -> Option<Arc<Window>>) -> ExitCode {
    let on = |backend: Backend| {
        TESTS.map(|(name, test)| {
            let window = new_window();
            let is_headless = window.is_none();
            let trial = Trial::test(format!("{backend}::{name}"), move || {
                test(backend, window.ok_or("there is no display")?)
            });
            if is_headless {
                trial.with_kind("needs a display").with_ignored_flag(true)
            } else {
                trial
            }
        })
    };
    let mut trials = Vec::from(on(Backend::Soft));
    match trials[0].has_ignored_flag() {
        true => trials.extend(on(Backend::Wgpu)),
        false => trials.extend(testing::needing_wgpu(on(Backend::Wgpu))),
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
