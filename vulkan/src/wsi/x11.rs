//! X11 windows, from xcb or Xlib.
//!
//! Requests go through the application's own connection. Its libraries are loaded when the first
//! surface needs them, so the driver runs where they are not installed.

use std::ffi::c_void;
use std::fmt::Display;
use std::sync::{Arc, LazyLock};

use ash::vk;
use libloading::Library;
use parking_lot::Mutex;
use x11rb::connection::{Connection, RequestConnection};
use x11rb::errors::{ReplyError, ReplyOrIdError};
use x11rb::protocol::xproto::{
    self, ConnectionExt, CreateGCAux, ImageFormat, ImageOrder, Setup, VisualClass, Visualid,
};
use x11rb::xcb_ffi::{XCBConnection, load_libxcb};

use super::surface::{Surface, Window};
use crate::error::{Result, tell};
use crate::ffi::{Allocator, Out, Owned, Ref, entry_points, give};
use crate::instance::Instance;
use crate::physical_device::PhysicalDevice;

/// The bytes of a `PutImage` before its pixels, in the form for big requests.
const PUT_IMAGE_HEADER_BYTES: usize = 28;

/// The application's connection to a server.
#[derive(Clone, Copy)]
enum Server {
    Xcb(*mut vk::xcb_connection_t),
    Xlib(*mut vk::Display),
}

impl Server {
    /// # Safety
    ///
    /// The connection must be open whenever the result is used. It may be dropped later.
    unsafe fn borrow(self) -> Result<XCBConnection> {
        static XLIB_XCB: LazyLock<std::result::Result<Library, libloading::Error>> =
            // SAFETY: the library has no initializer, and Xlib is already in use.
            LazyLock::new(|| unsafe { Library::new("libX11-xcb.so.1") });
        type GetConnection = unsafe extern "C" fn(*mut vk::Display) -> *mut c_void;

        load_libxcb().map_err(unusable)?;
        let connection = match self {
            Self::Xcb(connection) => connection,
            // SAFETY: that is the function's type, and the caller vouches for the display.
            Self::Xlib(display) => unsafe {
                let library = XLIB_XCB.as_ref().map_err(unusable)?;
                let get = library.get::<GetConnection>(b"XGetXCBConnection");
                get.map_err(unusable)?(display)
            },
        };
        // SAFETY: the caller vouches for it, and `false` leaves its closing to the application.
        unsafe { XCBConnection::from_raw_xcb_connection(connection, false) }.map_err(unusable)
    }

    /// # Safety
    ///
    /// The connection must be open.
    unsafe fn supports(self, visual: Visualid) -> bool {
        // SAFETY: it is used only here.
        unsafe { self.borrow() }.is_ok_and(|it| depth_if_supported(it.setup(), visual).is_some())
    }

    /// # Safety
    ///
    /// The connection must be open whenever the surface is used.
    unsafe fn surface(self, id: xproto::Window) -> Result<Surface> {
        // SAFETY: the caller vouches for it.
        let connection = unsafe { self.borrow() }?;
        let window = X11Window::new(connection, id).map_err(unusable)?;
        Ok(Surface {
            window: Some(Arc::new(window)),
        })
    }
}

fn unusable(error: impl Display) -> vk::Result {
    tell(format_args!("cannot present to X11: {error}"));
    vk::Result::ERROR_INITIALIZATION_FAILED
}

/// The depth of a visual, if its pixels are `0xAARRGGBB` or `0x00RRGGBB`.
fn depth_if_supported(setup: &Setup, visual: Visualid) -> Option<u8> {
    let mut depths = setup.roots.iter().flat_map(|root| &root.allowed_depths);
    let (depth, visual) = depths.find_map(|depth| {
        let found = depth.visuals.iter().find(|it| it.visual_id == visual);
        Some((depth.depth, found?))
    })?;
    let format = setup.pixmap_formats.iter().find(|it| it.depth == depth)?;
    let is_supported = [VisualClass::TRUE_COLOR, VisualClass::DIRECT_COLOR].contains(&visual.class)
        && [visual.red_mask, visual.green_mask, visual.blue_mask] == [0xff_0000, 0xff00, 0xff]
        && format.bits_per_pixel == 32;
    is_supported.then_some(depth)
}

struct X11Window {
    connection: XCBConnection,
    id: xproto::Window,
    /// `None` unless its visual is supported.
    depth: Option<u8>,
    /// The id of a graphics context that lasts for one picture, so that none is left to free.
    context: Mutex<xproto::Gcontext>,
}

impl X11Window {
    fn new(
        connection: XCBConnection,
        id: xproto::Window,
    ) -> std::result::Result<Self, ReplyOrIdError> {
        let attributes = connection.get_window_attributes(id)?.reply();
        let visual = attributes.ok().map(|attributes| attributes.visual);
        Ok(Self {
            depth: visual.and_then(|visual| depth_if_supported(connection.setup(), visual)),
            context: Mutex::new(connection.generate_id()?),
            connection,
            id,
        })
    }

    /// No error of these requests reaches the application's events, where Xlib would exit over it.
    fn put(&self, pixels: &[u32], width: u32, depth: u8) -> std::result::Result<(), ReplyError> {
        let (connection, context) = (&self.connection, self.context.lock());
        let no_events = CreateGCAux::new().graphics_exposures(0);
        connection
            .create_gc(*context, self.id, &no_events)?
            .ignore_error();
        let room = connection.maximum_request_bytes() - PUT_IMAGE_HEADER_BYTES;
        let rows = (room / size_of::<u32>() / width as usize).max(1);
        for (top, band) in (0..)
            .step_by(rows)
            .zip(pixels.chunks(rows * width as usize))
        {
            let (format, bytes) = (ImageFormat::Z_PIXMAP, bytemuck::cast_slice(band));
            let (width, height) = (width as u16, (band.len() / width as usize) as u16);
            let top = i16::try_from(top as usize).unwrap_or(i16::MAX);
            connection
                .put_image(
                    format, self.id, *context, width, height, 0, top, 0, depth, bytes,
                )?
                .ignore_error();
        }
        // The answer comes once the picture is in the window.
        connection.free_gc(*context)?.check()
    }
}

impl Window for X11Window {
    fn is_supported(&self) -> bool {
        self.depth.is_some()
    }

    fn size(&self) -> Result<vk::Extent2D> {
        let request = self.connection.get_geometry(self.id).map_err(lost)?;
        let geometry = request.reply().map_err(lost)?;
        Ok(vk::Extent2D {
            width: geometry.width.into(),
            height: geometry.height.into(),
        })
    }

    fn show(&self, pixels: &mut [u32], width: u32) -> Result {
        let depth = self.depth.ok_or(vk::Result::ERROR_SURFACE_LOST_KHR)?;
        let is_big_endian = self.connection.setup().image_byte_order == ImageOrder::MSB_FIRST;
        if is_big_endian != cfg!(target_endian = "big") {
            pixels.iter_mut().for_each(|it| *it = it.swap_bytes());
        }
        self.put(pixels, width, depth).map_err(lost)
    }
}

fn lost(error: impl Display) -> vk::Result {
    log::info!("an X11 window is lost: {error}");
    vk::Result::ERROR_SURFACE_LOST_KHR
}

entry_points!(
    #[extension(khr::xcb_surface)]
    fn vkCreateXcbSurfaceKHR(
        _instance: Ref<Instance>,
        info: &vk::XcbSurfaceCreateInfoKHR,
        _allocator: Allocator,
        out: Out<Owned<Surface>>,
    ) -> Result {
        // SAFETY: Vulkan has the application keep the connection open while it uses the surface.
        let surface = unsafe { Server::Xcb(info.connection).surface(info.window) };
        give(out, surface?)
    }

    #[extension(khr::xlib_surface)]
    fn vkCreateXlibSurfaceKHR(
        _instance: Ref<Instance>,
        info: &vk::XlibSurfaceCreateInfoKHR,
        _allocator: Allocator,
        out: Out<Owned<Surface>>,
    ) -> Result {
        // SAFETY: as for xcb. It also has it call `XInitThreads`, so the queue's thread may present.
        let surface = unsafe { Server::Xlib(info.dpy).surface(info.window as xproto::Window) };
        give(out, surface?)
    }

    #[extension(khr::xcb_surface)]
    fn vkGetPhysicalDeviceXcbPresentationSupportKHR(
        _physical_device: Ref<PhysicalDevice>,
        _family: u32,
        connection: *mut vk::xcb_connection_t,
        visual: vk::xcb_visualid_t,
    ) -> bool {
        // SAFETY: the application passes an open connection.
        unsafe { Server::Xcb(connection).supports(visual) }
    }

    #[extension(khr::xlib_surface)]
    fn vkGetPhysicalDeviceXlibPresentationSupportKHR(
        _physical_device: Ref<PhysicalDevice>,
        _family: u32,
        display: *mut vk::Display,
        visual: vk::VisualID,
    ) -> bool {
        // SAFETY: the application passes an open display.
        unsafe { Server::Xlib(display).supports(visual as Visualid) }
    }
);
