//! The invariant, for each kind of owner.

use super::*;

/// An object, and a way to see whether the back end's part of it is still kept.
fn object(
    registry: &Arc<Registry>,
    label: &str,
    parts: &[&Registration],
) -> (Registration, Weak<()>) {
    let kept = Arc::new(());
    let (probe, handle) = (Arc::downgrade(&kept), Handle::new(kept));
    let contents = Contents {
        handle: Some(handle.clone()),
        storage: parts.is_empty().then(|| Storage::Texture(handle)),
        parts: parts.iter().map(|part| part.id()).collect(),
    };
    (
        registry.register(&ObjectName::new("object", label), contents),
        probe,
    )
}

fn recording(registry: &Registry) -> Tracker {
    let mut tracker = Tracker::default();
    registry.open(&mut tracker);
    tracker
}

#[test]
fn a_dropped_object_waits_for_exactly_the_recordings_that_used_it() {
    let registry = Arc::default();
    let mut recordings: Vec<_> = (0..100).map(|_| recording(&registry)).collect();
    // The ids of these outgrow the trackers.
    let others: Vec<_> = (0..2 * PAGE)
        .map(|_| object(&registry, "other", &[]))
        .collect();
    let (used, probe) = object(&registry, "used", &[]);
    for user in [3, 99] {
        registry.track(&mut recordings[user], others[1].0.id());
        registry.track(&mut recordings[user], used.id());
        assert_eq!(recordings[user].ids(), [others[1].0.id(), used.id()]);
    }
    drop(used);
    registry.close(&recordings[99]);
    assert_eq!(probe.strong_count(), 1);
    registry.close(&recordings[3]);
    assert_eq!(probe.strong_count(), 0);
}

#[test]
fn a_destruction_reaches_holders_whose_handles_are_gone() {
    let registry = Arc::default();
    let (buffer, probe) = object(&registry, "buffer", &[]);
    let (group, _) = object(&registry, "group", &[&buffer, &buffer]);
    let (bundle, _) = object(&registry, "bundle", &[&group]);
    let mut user = recording(&registry);
    let id = registry.track(&mut user, bundle.id());
    drop(group);
    assert_eq!(registry.check_usable([id]), Ok(()));
    buffer.destroy();
    assert!(!bundle.is_usable() && !bundle.is_destroyed() && buffer.is_destroyed());
    drop((buffer, bundle));
    let object = ObjectName::new("object", "buffer");
    assert_eq!(
        registry.check_usable([id]),
        Err(Error::Destroyed { object })
    );
    registry.close(&user);
    assert_eq!(registry.take_unowned().len(), 1);
    assert_eq!(probe.strong_count(), 0);
    assert!(registry.state.lock().slots.iter().all(Option::is_none));
}

#[test]
fn destroyed_memory_waits_for_the_recordings_that_were_open() {
    let registry = Arc::default();
    let (buffer, _) = object(&registry, "buffer", &[]);
    let [first, second] = [(); 2].map(|()| recording(&registry));
    buffer.destroy();
    let _latecomer = recording(&registry);
    buffer.destroy();
    registry.close(&second);
    assert!(registry.take_unowned().is_empty());
    registry.close(&first);
    assert_eq!(registry.take_unowned().len(), 1);
    let (group, _) = object(&registry, "group", &[&buffer]);
    assert!(!group.is_usable());
}
