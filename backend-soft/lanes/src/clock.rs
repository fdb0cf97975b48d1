//! The clock behind time limits.

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
pub use std::time::Instant;

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
pub use counted::Instant;

/// Bare WebAssembly has no clock, and asking JavaScript for one would tie users to one binding generator.
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
mod counted {
    use std::ops::Sub;
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    use std::time::Duration;

    /// A time that advances by a millisecond at each look, which is about what a loop takes between two.
    #[derive(Clone, Copy, Debug)]
    pub struct Instant(Duration);

    impl Instant {
        /// Looks at the clock.
        pub fn now() -> Self {
            static LOOKS: AtomicU64 = AtomicU64::new(0);
            Self(Duration::from_millis(LOOKS.fetch_add(1, Relaxed)))
        }

        /// The time since this one.
        pub fn elapsed(&self) -> Duration {
            Self::now() - *self
        }
    }

    impl Sub for Instant {
        type Output = Duration;

        fn sub(self, earlier: Self) -> Duration {
            self.0.saturating_sub(earlier.0)
        }
    }

    impl Sub<Duration> for Instant {
        type Output = Self;

        fn sub(self, time: Duration) -> Self {
            Self(self.0.saturating_sub(time))
        }
    }
}
