//! A small cache that only grows, so that it is read without a lock and lends its entries out.

use std::sync::OnceLock;

use isogfx_api::Result;

#[repr(C)]
pub struct Memo<T> {
    /// Most have one entry, which is here so that reaching it costs no cache miss.
    first: OnceLock<T>,
    rest: OnceLock<Box<Memo<T>>>,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self {
            first: OnceLock::new(),
            rest: OnceLock::new(),
        }
    }
}

impl<T> Memo<T> {
    /// The entry that `matches`, which `make` adds if there is none.
    #[inline]
    pub fn get_or_make(
        &self,
        matches: impl Fn(&T) -> bool,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<&T> {
        match self.first.get() {
            Some(entry) if matches(entry) => Ok(entry),
            _ => self.search(matches, make),
        }
    }

    #[inline(never)]
    fn search(&self, matches: impl Fn(&T) -> bool, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        let mut node = self;
        while let Some(entry) = node.first.get() {
            if matches(entry) {
                return Ok(entry);
            }
            node = node.rest.get_or_init(Box::default);
        }
        let mut new = Some(make()?);
        loop {
            let entry = node
                .first
                .get_or_init(|| new.take().expect("an entry is added once"));
            // Another thread may have come first.
            if new.is_none() || matches(entry) {
                return Ok(entry);
            }
            node = node.rest.get_or_init(Box::default);
        }
    }

    /// The only entry, which `make` adds if there is none.
    pub fn once(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        self.get_or_make(|_| true, make)
    }

    pub fn first(&self) -> Option<&T> {
        self.first.get()
    }
}
