//! Structures that the application passes in.

use std::ffi::{CStr, c_char, c_void};
use std::ops::Deref;
use std::ptr::NonNull;

use ash::vk;

use super::{Object, Ref};

/// A structure from the application. Its chain is valid, and so is each pointer and handle in it that
/// Vulkan does not call ignored. [`fields`] declares the ways to follow them.
#[repr(transparent)]
pub struct Given<T>(T);

impl<T> Deref for Given<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: vk::TaggedStructure> Given<T> {
    /// The structure of this type in its `pNext` chain.
    pub fn next<U: vk::TaggedStructure>(&self) -> Option<&Given<U>> {
        // SAFETY: the chain is valid, and the structure with that tag is a `U`.
        unsafe { find::<U>(std::ptr::from_ref(self).cast()).map(|found| found.cast().as_ref()) }
    }
}

/// The structure of type `U` among those that follow `first`.
///
/// # Safety
///
/// `first` must start a valid chain.
pub(super) unsafe fn find<U: vk::TaggedStructure>(
    first: *const vk::BaseInStructure<'_>,
) -> Option<NonNull<U>> {
    // SAFETY: each link of a chain starts with a tag and a pointer to the next, or null.
    unsafe {
        let mut link = (*first).p_next;
        while !link.is_null() && (*link).s_type != U::STRUCTURE_TYPE {
            link = (*link).p_next;
        }
        NonNull::new(link.cast_mut().cast())
    }
}

/// A string from the application.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(NonNull<c_char>);

impl Text {
    pub fn get(&self) -> &CStr {
        // SAFETY: the application's strings end with a zero, and last for the call.
        unsafe { CStr::from_ptr(self.0.as_ptr()) }
    }
}

/// A type that stands for the valid values of a C type.
///
/// # Safety
///
/// It must have the layout of `Raw`.
pub unsafe trait Mirror: Sized {
    type Raw;

    /// # Safety
    ///
    /// The value must be valid in Vulkan's sense.
    #[inline(always)]
    unsafe fn from_raw(raw: &Self::Raw) -> Self {
        // SAFETY: the layouts agree, and the caller vouches for the value.
        unsafe { std::mem::transmute_copy(raw) }
    }
}

macro_rules! mirrors {
    ($([$($generics:tt)*] $mirror:ty = $raw:ty;)*) => {$(
        // SAFETY: it is that type, a transparent wrapper of it, or a pointer in place of a pointer.
        unsafe impl<$($generics)*> Mirror for $mirror {
            type Raw = $raw;
        }
    )*};
}

mirrors! {
    [] u8 = c_void;
    [] u32 = u32;
    [] u64 = u64;
    [] Text = *const c_char;
    [] Option<Text> = *const c_char;
    [T] Given<T> = T;
    [T: Object] Ref<T> = T::Handle;
    [T: Object] Option<Ref<T>> = T::Handle;
    [T: Mirror] &T = *const T::Raw;
    [T: Mirror] Option<&T> = *const T::Raw;
}

/// An array from the application. A null pointer gives an empty one.
///
/// # Safety
///
/// Unless `first` is null, it must lead to `count` valid values that last for `'a`.
#[inline(always)]
pub unsafe fn slice<'a, T: Mirror>(first: *const T::Raw, count: usize) -> &'a [T] {
    if first.is_null() || count == 0 {
        return &[];
    }
    // SAFETY: the layouts agree, and the caller vouches for the rest.
    unsafe { std::slice::from_raw_parts(first.cast(), count) }
}

/// Gives [`Given`] structures a method for each pointer, array or handle in them.
///
/// A row restates the specification: an array names its count, and what may be null is an `Option`. What
/// may be garbage is `unsafe`, and its callers must know that Vulkan does not ignore it.
macro_rules! fields {
    ($($structure:ty { $($($name:ident)+: $ty:ty = $field:ident $([$count:ident])?;)* })*) => {$(
        #[allow(mismatched_lifetime_syntaxes, reason = "every lifetime is that of the structure")]
        impl $crate::ffi::Given<$structure> {
            $($crate::ffi::fields!(@method [$($name)+] $ty, $field $(, $count)?);)*
        }
    )*};
    (@method [unsafe $name:ident] $ty:ty, $($place:ident),+) => {
        #[inline(always)]
        unsafe fn $name(&self) -> $ty {
            // SAFETY: the structure is valid, and the caller knows that this field is not ignored.
            unsafe { $crate::ffi::fields!(@read self, $($place),+) }
        }
    };
    (@method [$name:ident] $ty:ty, $($place:ident),+) => {
        #[inline(always)]
        fn $name(&self) -> $ty {
            // SAFETY: the structure is valid, and this field is never ignored.
            unsafe { $crate::ffi::fields!(@read self, $($place),+) }
        }
    };
    (@read $given:ident, $field:ident) => {
        $crate::ffi::Mirror::from_raw(&$given.$field)
    };
    (@read $given:ident, $field:ident, $count:ident) => {
        $crate::ffi::slice($given.$field, $given.$count as usize)
    };
}
pub(crate) use fields;
