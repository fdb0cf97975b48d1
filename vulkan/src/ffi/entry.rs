//! Entry points: one declaration gives the function, its export and its row for `GetProcAddr`.

use std::ffi::{CStr, c_void};

use ash::vk;

use super::{Level, Mut, Object, Owned, Ref, Text};
use crate::error::{Result, UNREPORTED_FAULTS};

/// The application's allocation callbacks, which a driver need not use.
pub type Allocator = *const c_void;

/// A command that can be looked up by name.
pub struct EntryPoint {
    pub name: &'static str,
    pub level: Level,
    /// The extension that it belongs to, unless it is core.
    pub extension: Option<&'static CStr>,
    /// The suffix that it had before it became core, and the extension that gives it that name.
    pub alias: Option<(&'static str, &'static CStr)>,
    pub function: unsafe extern "system" fn(),
}

/// The type of a command's first parameter, which tells its level.
pub trait Receiver {
    const LEVEL: Level = Level::Global;
}

impl<T: Object> Receiver for Ref<T> {
    const LEVEL: Level = T::LEVEL;
}

impl<T: Object> Receiver for Mut<T> {
    const LEVEL: Level = T::LEVEL;
}

impl<T: Object> Receiver for Owned<T> {
    const LEVEL: Level = T::LEVEL;
}

impl<T: Receiver> Receiver for Option<T> {
    const LEVEL: Level = T::LEVEL;
}

impl<T> Receiver for &T {}
impl<T> Receiver for &mut T {}
impl Receiver for Text {}

/// What the body of an entry point gives.
pub trait Outcome: Sized {
    /// What the application gets.
    type Raw;

    /// Converts it. The error stands for a panic.
    fn into_raw(caught: Result<Self>) -> Self::Raw;
}

impl Outcome for () {
    type Raw = ();

    #[inline(always)]
    fn into_raw(caught: Result<Self>) {
        caught.unwrap_or_else(|_| UNREPORTED_FAULTS.add());
    }
}

impl Outcome for Result {
    type Raw = vk::Result;

    #[inline(always)]
    fn into_raw(caught: Result<Self>) -> vk::Result {
        caught.flatten().err().unwrap_or(vk::Result::SUCCESS)
    }
}

impl Outcome for bool {
    type Raw = vk::Bool32;

    fn into_raw(caught: Result<Self>) -> vk::Bool32 {
        (caught == Ok(true)).into()
    }
}

impl Outcome for u64 {
    type Raw = Self;

    fn into_raw(caught: Result<Self>) -> Self {
        caught.unwrap_or(0)
    }
}

impl Outcome for vk::PFN_vkVoidFunction {
    type Raw = Self;

    fn into_raw(caught: Result<Self>) -> Self {
        caught.unwrap_or(None)
    }
}

/// A parameter that C passes as a pointer, with its length elsewhere.
pub trait Array {
    /// # Safety
    ///
    /// Unless `first` is null, it must lead to `count()` valid elements that last for the call.
    unsafe fn from_raw(first: *mut c_void, count: impl FnOnce() -> usize) -> Self;
}

impl<T> Array for Option<&mut [T]> {
    #[inline(always)]
    unsafe fn from_raw(first: *mut c_void, count: impl FnOnce() -> usize) -> Self {
        (!first.is_null()).then(|| match count() {
            0 => &mut [][..],
            // SAFETY: the caller vouches for it.
            count => unsafe { std::slice::from_raw_parts_mut(first.cast(), count) },
        })
    }
}

impl<T> Array for &mut [T] {
    #[inline(always)]
    unsafe fn from_raw(first: *mut c_void, count: impl FnOnce() -> usize) -> Self {
        // SAFETY: the caller vouches for it.
        unsafe { Option::<Self>::from_raw(first, count) }.unwrap_or_default()
    }
}

impl<T> Array for &[T] {
    #[inline(always)]
    unsafe fn from_raw(first: *mut c_void, count: impl FnOnce() -> usize) -> Self {
        // SAFETY: the caller vouches for it, and a `Given<T>` is a `T`.
        unsafe {
            let given = super::slice::<super::Given<T>>(first.cast(), count());
            std::slice::from_raw_parts(given.as_ptr().cast(), given.len())
        }
    }
}

/// Declares entry points, and lists them in the module's `ENTRY_POINTS`.
///
/// Each has the parameters of the C function, in types of the same layout. `#[len(count)]` makes a
/// slice of a pointer. `#[extension(khr::swapchain)]` marks a command that is not core, and
/// `#[alias(KHR, khr::maintenance1)]` one that an extension has too, with that suffix.
macro_rules! entry_points {
    ($(
        $(#[doc = $doc:literal])*
        $(#[extension($vendor:ident::$extension:ident)])?
        $(#[alias($suffix:ident, $alias_vendor:ident::$alias:ident)])?
        fn $name:ident($($(#[len($count:expr)])? $parameter:ident: $ty:ty),+ $(,)?)
            $(-> $outcome:ty)? $body:block
    )*) => {
        $(
            $(#[doc = $doc])*
            #[unsafe(no_mangle)]
            #[allow(unused_mut, unused_parens, clippy::too_many_arguments)]
            unsafe extern "system" fn $name(
                $($parameter: $crate::ffi::raw_type!($ty $(, $count)?)),+
            ) -> <($($outcome)?) as $crate::ffi::Outcome>::Raw {
                let body = move || -> ($($outcome)?) {
                    $(
                        $(
                            // SAFETY: the application passes an array of that length, or null.
                            let $parameter: $ty = unsafe {
                                $crate::ffi::Array::from_raw($parameter, || $count as usize)
                            };
                        )?
                        let mut $parameter = $parameter;
                    )+
                    $body
                };
                $crate::ffi::Outcome::into_raw($crate::error::catch(stringify!($name), body))
            }
        )*

        pub static ENTRY_POINTS: &[$crate::ffi::EntryPoint] = &[$($crate::ffi::EntryPoint {
            name: stringify!($name),
            level: <$crate::ffi::first_type!($($ty),+) as $crate::ffi::Receiver>::LEVEL,
            extension: [$(ash::$vendor::$extension::NAME)?].first().copied(),
            alias: [$((stringify!($suffix), ash::$alias_vendor::$alias::NAME))?].first().copied(),
            // SAFETY: the application casts it back to the command's own type.
            function: unsafe {
                std::mem::transmute::<*const (), unsafe extern "system" fn()>($name as *const ())
            },
        }),*];
    };
}
pub(crate) use entry_points;

macro_rules! raw_type {
    ($ty:ty) => { $ty };
    ($ty:ty, $count:expr) => { *mut std::ffi::c_void };
}
pub(crate) use raw_type;

macro_rules! first_type {
    ($first:ty $(, $rest:ty)*) => {
        $first
    };
}
pub(crate) use first_type;
