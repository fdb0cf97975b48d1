//! What routines keep from one call to the next.

use std::any::Any;

use super::Batch;

/// The notes of one batch, one of each type, and whether that batch has yet to use it. They go with a
/// batch that is set aside, and otherwise serve the next one, which saves their allocations.
#[derive(Default)]
pub(crate) struct Notes(Vec<(Box<dyn Any + Send>, bool)>);

impl Notes {
    /// Hands them to a new batch.
    pub fn pass_on(&mut self) {
        self.0.iter_mut().for_each(|(_, is_stale)| *is_stale = true);
    }
}

impl Batch<'_, '_> {
    /// Lends `work` the batch's note of a type, and tells it whether that is still as an earlier batch
    /// left it.
    pub fn with_notes<T: Any + Send + Default, R>(
        &mut self,
        work: impl FnOnce(&mut T, bool, &Self) -> R,
    ) -> R {
        let notes = &mut self.notes.0;
        let (mut note, is_stale) = match notes.iter().position(|(note, _)| note.is::<T>()) {
            Some(position) => notes.swap_remove(position),
            None => (Box::<T>::default() as _, true),
        };
        let result = work(
            note.downcast_mut().expect("it has that type"),
            is_stale,
            self,
        );
        self.notes.0.push((note, false));
        result
    }
}
