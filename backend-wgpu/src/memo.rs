//! A small cache that only grows, so that it is read without a lock and lends its entries out.

use std::sync::OnceLock;

use isogfx_api::Result;

pub struct Memo<T>(OnceLock<Box<(T, Memo<T>)>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Memo<T> {
    /// The entry that `matches`, which `make` adds if there is none.
    pub fn get_or_make(
        &self,
        matches: impl Fn(&T) -> bool,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<&T> {
        let mut rest = self;
        while let Some((entry, next)) = rest.0.get().map(Box::as_ref) {
            if matches(entry) {
                return Ok(entry);
            }
            rest = next;
        }
        let mut new = Some(make()?);
        loop {
            let mut added = false;
            let (entry, next) = &**rest.0.get_or_init(|| {
                added = true;
                Box::new((new.take().expect("an entry is added once"), Self::default()))
            });
            // Another thread may have come first.
            if added || matches(entry) {
                return Ok(entry);
            }
            rest = next;
        }
    }

    /// The only entry, which `make` adds if there is none.
    pub fn once(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        self.get_or_make(|_| true, make)
    }

    pub fn first(&self) -> Option<&T> {
        self.0.get().map(|node| &node.0)
    }
}
