//! One shared value for each key, for as long as someone holds it.

use std::{
    convert::Infallible,
    hash::Hash,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// Lets equal things share an address, so that they compare at once and stay in cache.
pub struct Interner<K, V>(Mutex<FxHashMap<K, Weak<V>>>);

impl<K, V> Default for Interner<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> Interner<K, V> {
    /// The value of `key`, which `make` gives if nobody holds one.
    pub fn get_or_make<E>(
        &self,
        key: K,
        make: impl FnOnce(&K) -> Result<V, E>,
    ) -> Result<Arc<V>, E> {
        let mut known = self.0.lock();
        if let Some(value) = known.get(&key).and_then(Weak::upgrade) {
            return Ok(value);
        }
        if known.len() == known.capacity() {
            known.retain(|_, value| value.strong_count() > 0);
            // With as much room again, sweeps stay rare however few entries each one frees.
            let held = known.len();
            known.reserve(held);
        }
        let value = Arc::new(make(&key)?);
        known.insert(key, Arc::downgrade(&value));
        Ok(value)
    }
}

impl<T: Clone + Eq + Hash> Interner<T, T> {
    /// The one shared value that equals `value`.
    pub(crate) fn share(&self, value: T) -> Arc<T> {
        let Ok(shared) = self.get_or_make(value, |value| Ok::<_, Infallible>(value.clone()));
        shared
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_shared_while_it_is_held_and_forgotten_afterwards() {
        let interner = Interner::default();
        let get = |key: u32, value: u32| interner.get_or_make(key, |_| Ok::<_, ()>(value)).unwrap();
        let held = get(0, 1);
        (1..1000).for_each(|key| drop(get(key, 2)));
        assert!(Arc::ptr_eq(&held, &get(0, 3)));
        assert_eq!(*get(999, 3), 3);
        assert!(interner.0.lock().len() < 10);
    }
}
