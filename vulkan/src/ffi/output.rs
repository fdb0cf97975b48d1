//! Places that the application gives for results.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};

use ash::vk;

use super::{Owned, given};
use crate::error::{Result, ensure};

/// The place for one result.
pub type Out<'a, T> = &'a mut MaybeUninit<T>;

/// The places for as many results as the call asks for.
pub type Slots<'a, T> = &'a mut [MaybeUninit<T>];

/// The places for a list, unless only its length is asked for.
pub type Listing<'a, T> = Option<Slots<'a, T>>;

/// Hands a new object to the application.
pub fn give<T>(out: Out<'_, Owned<T>>, object: T) -> Result {
    out.write(Owned::new(object));
    Ok(())
}

/// A structure to fill in, with a valid chain of others. Its `pNext` must be left alone.
#[repr(transparent)]
pub struct Output<T>(T);

impl<T> Deref for Output<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Output<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: vk::TaggedStructure> Output<T> {
    /// The structure of this type in its `pNext` chain.
    pub fn next<U: vk::TaggedStructure>(&mut self) -> Option<&mut U> {
        // SAFETY: the chain is valid and the driver's to write, and the structure with that tag is a `U`.
        unsafe { given::find::<U>(std::ptr::from_ref(self).cast()).map(|mut found| found.as_mut()) }
    }
}

/// Answers a call that lists things: with their number, or with as many as fit.
pub fn list<T>(count: &mut u32, out: Listing<'_, T>, items: impl IntoIterator<Item = T>) -> Result {
    list_into(count, out, items, |place, item| _ = place.write(item))
}

/// As [`list`], where `fill` puts an item in its place.
pub fn list_into<P, T>(
    count: &mut u32,
    out: Option<&mut [P]>,
    items: impl IntoIterator<Item = T>,
    mut fill: impl FnMut(&mut P, T),
) -> Result {
    let mut items = items.into_iter().fuse();
    *count = match out {
        Some(places) => {
            let pairs = places.iter_mut().zip(&mut items);
            pairs.map(|(place, item)| fill(place, item)).count()
        }
        None => items.by_ref().count(),
    } as u32;
    ensure(items.next().is_none(), vk::Result::INCOMPLETE)
}

/// A string as a structure holds it, cut to fit.
pub fn text<const N: usize>(bytes: impl AsRef<[u8]>) -> [c_char; N] {
    let mut array = [0; N];
    for (place, &byte) in array[..N - 1].iter_mut().zip(bytes.as_ref()) {
        *place = byte as c_char;
    }
    array
}
