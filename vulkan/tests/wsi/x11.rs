//! Presents to real windows, through xcb and through Xlib, and reads them back from the server.

use std::ffi::{c_char, c_int, c_void};
use std::sync::LazyLock;

use ash::{khr, vk};
use libloading::Library;
use libtest_mimic::Trial;
use parking_lot::{Mutex, MutexGuard};
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{
    ConfigureWindowAux, ConnectionExt, CreateWindowAux, ImageFormat, WindowClass,
};
use x11rb::xcb_ffi::{XCBConnection, load_libxcb};

use crate::harness::{PATIENCE, entry};
use crate::rig::{Rig, describe, pattern, size};

const SIZE: vk::Extent2D = vk::Extent2D {
    width: 61,
    height: 47,
};

pub fn trials() -> Vec<Trial> {
    let tests = crate::named![
        the_window_shows_the_image_in_every_format,
        an_image_may_be_larger_than_one_request,
        a_resize_makes_the_swapchain_suboptimal,
        a_destroyed_window_loses_the_surface,
    ];
    let is_headless = load_libxcb().is_err() || XCBConnection::connect(None).is_err();
    let on = |(kind, through_xlib)| {
        tests.map(|(name, test)| {
            let test = move || test(Window::new(through_xlib));
            let trial = crate::trial(format!("{kind}::{name}"), test);
            match is_headless {
                true => trial.with_kind("needs a display").with_ignored_flag(true),
                false => trial,
            }
        })
    };
    [("xcb", false), ("xlib", true)]
        .into_iter()
        .flat_map(on)
        .collect()
}

/// A display of Xlib, which stays open.
fn open_display() -> *mut vk::Display {
    static XLIB: LazyLock<Library> = LazyLock::new(|| unsafe {
        let xlib = Library::new("libX11.so.6").unwrap();
        xlib.get::<unsafe extern "C" fn() -> c_int>(b"XInitThreads")
            .unwrap()();
        xlib
    });
    type Open = unsafe extern "C" fn(*const c_char) -> *mut c_void;
    unsafe { XLIB.get::<Open>(b"XOpenDisplay").unwrap()(std::ptr::null()) }
}

struct Window {
    rig: Rig,
    surface: vk::SurfaceKHR,
    connection: XCBConnection,
    id: u32,
    /// A window that another covers cannot be read back.
    _screen: MutexGuard<'static, ()>,
}

impl Window {
    fn new(through_xlib: bool) -> Self {
        static SCREEN: Mutex<()> = Mutex::new(());
        let _screen = SCREEN.lock();
        let (connection, screen) = XCBConnection::connect(None).unwrap();
        let screen = &connection.setup().roots[screen];
        let (id, visual) = (connection.generate_id().unwrap(), screen.root_visual);
        // No window manager may move it or put off a resize.
        let unmanaged = CreateWindowAux::new().override_redirect(1);
        let (width, height, class) = (
            SIZE.width as u16,
            SIZE.height as u16,
            WindowClass::INPUT_OUTPUT,
        );
        connection
            .create_window(
                0,
                id,
                screen.root,
                0,
                0,
                width,
                height,
                0,
                class,
                visual,
                &unmanaged,
            )
            .unwrap();
        connection.map_window(id).unwrap().check().unwrap();

        let rig = Rig::new(if through_xlib {
            khr::xlib_surface::NAME
        } else {
            khr::xcb_surface::NAME
        });
        let (surface, supported) = unsafe {
            let device = rig.gpu.physical;
            if through_xlib {
                let (xlib, display) = (
                    khr::xlib_surface::Instance::new(&entry(), &rig.gpu.instance),
                    open_display(),
                );
                let info = vk::XlibSurfaceCreateInfoKHR::default()
                    .dpy(display)
                    .window(id as _);
                let supports = |visual| {
                    xlib.get_physical_device_xlib_presentation_support(device, 0, display, visual)
                };
                (
                    xlib.create_xlib_surface(&info, None),
                    [visual as _, 0].map(supports),
                )
            } else {
                let (xcb, raw) = (
                    khr::xcb_surface::Instance::new(&entry(), &rig.gpu.instance),
                    connection.get_raw_xcb_connection(),
                );
                let info = vk::XcbSurfaceCreateInfoKHR::default()
                    .connection(raw)
                    .window(id);
                let supports = |visual| {
                    xcb.get_physical_device_xcb_presentation_support(device, 0, &mut *raw, visual)
                };
                (
                    xcb.create_xcb_surface(&info, None),
                    [visual, 0].map(supports),
                )
            }
        };
        assert_eq!(supported, [true, false]);
        let surface = surface.unwrap();
        assert!(rig.supports(surface));
        Self {
            rig,
            surface,
            connection,
            id,
            _screen,
        }
    }

    fn resize(&self, to: vk::Extent2D) {
        let change = ConfigureWindowAux::new().width(to.width).height(to.height);
        let request = self.connection.configure_window(self.id, &change);
        request.unwrap().check().unwrap();
    }

    /// Asserts that the top left `part` is that of the pattern of an image of `size`.
    #[track_caller]
    fn assert_shows(&self, size: vk::Extent2D, part: vk::Extent2D, is_red_first: bool) {
        self.rig.wait_idle();
        let (width, height) = (part.width as u16, part.height as u16);
        let request =
            self.connection
                .get_image(ImageFormat::Z_PIXMAP, self.id, 0, 0, width, height, !0);
        let shown = request.unwrap().reply().unwrap().data;
        let shown = shown
            .as_chunks()
            .0
            .iter()
            .map(|&[blue, green, red, _]| match is_red_first {
                true => [red, green, blue],
                false => [blue, green, red],
            });
        let image = pattern(size);
        let rows = image.chunks(size.width as usize).take(height.into());
        let drawn = rows.flat_map(|row| &row[..width.into()]);
        assert!(shown.eq(drawn.map(|&[color @ .., _]| color)));
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        unsafe { self.rig.surfaces.destroy_surface(self.surface, None) };
        // The server must be rid of it before the next test has the screen.
        _ = self
            .connection
            .destroy_window(self.id)
            .map(|request| request.check());
    }
}

fn the_window_shows_the_image_in_every_format(window: Window) {
    let rig = &window.rig;
    for format in rig.formats(window.surface) {
        let info = describe(window.surface, SIZE).image_format(format);
        let swapchain = rig.swapchain(info).unwrap();
        assert_eq!(swapchain.present(swapchain.draw()), Ok(false));
        window.assert_shows(SIZE, SIZE, format!("{format:?}").starts_with('R'));
    }
}

/// A request holds up to 16 MB, which are 256 of these rows. The screen shows only a corner.
fn an_image_may_be_larger_than_one_request(window: Window) {
    let wide = size(16_000, 300);
    window.resize(wide);
    let swapchain = window
        .rig
        .swapchain(describe(window.surface, wide))
        .unwrap();
    assert_eq!(swapchain.present(swapchain.draw()), Ok(false));
    window.assert_shows(wide, size(64, 300), false);
}

fn a_resize_makes_the_swapchain_suboptimal(window: Window) {
    let rig = &window.rig;
    let mut swapchain = rig.swapchain(describe(window.surface, SIZE)).unwrap();
    for new in [size(200, 90), size(33, 71), size(1, 1)] {
        let (old, index) = (swapchain.size, swapchain.draw());
        window.resize(new);
        assert_eq!(swapchain.present(index), Ok(true));
        let common = size(old.width.min(new.width), old.height.min(new.height));
        window.assert_shows(old, common, false);
        assert!(matches!(swapchain.acquire(PATIENCE), Ok((_, true))));

        let it = rig.capabilities(window.surface).unwrap();
        assert_eq!(
            [it.current_extent, it.min_image_extent, it.max_image_extent],
            [new; 3]
        );
        let info = describe(window.surface, new).old_swapchain(swapchain.handle);
        swapchain = rig.swapchain(info).unwrap();
        assert_eq!(swapchain.present(swapchain.draw()), Ok(false));
        window.assert_shows(new, new, false);
    }
}

fn a_destroyed_window_loses_the_surface(window: Window) {
    const LOST: vk::Result = vk::Result::ERROR_SURFACE_LOST_KHR;
    let (rig, connection) = (&window.rig, &window.connection);
    let swapchain = rig.swapchain(describe(window.surface, SIZE)).unwrap();
    let (swapchains, indices) = ([swapchain.handle], [swapchain.draw()]);
    connection
        .destroy_window(window.id)
        .unwrap()
        .check()
        .unwrap();

    let mut results = [vk::Result::SUCCESS];
    let info = vk::PresentInfoKHR::default()
        .swapchains(&swapchains)
        .image_indices(&indices)
        .results(&mut results);
    assert_eq!(rig.present(&info), Err(LOST));
    assert_eq!(results, [LOST]);
    assert_eq!(swapchain.acquire(PATIENCE), Err(LOST));
    assert_eq!(rig.capabilities(window.surface).err(), Some(LOST));
    let info = describe(window.surface, SIZE).old_swapchain(swapchain.handle);
    assert_eq!(rig.swapchain(info).err(), Some(LOST));
    rig.wait_idle();
    let error = connection.poll_for_event().unwrap();
    assert!(error.is_none(), "the application got {error:?}");
}
