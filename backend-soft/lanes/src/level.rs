//! Which instructions of the CPU a device uses.

/// A SIMD level, and whether to generate code for it. No result depends on it.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    /// The level for Rust code.
    pub simd: fearless_simd::Level,
    /// Whether programs become native code, where the level has a generator.
    pub native: bool,
    /// The name that selects it.
    pub name: &'static str,
}

impl Level {
    /// Every level that this CPU can run, slowest first.
    pub fn available() -> Vec<Self> {
        let best = fearless_simd::Level::new();
        let level = |name, simd, native| Self { simd, native, name };
        let mut levels = vec![level("scalar", fearless_simd::Level::baseline(), false)];
        #[cfg(target_arch = "x86_64")]
        {
            use fearless_simd::Level::{Avx2, Avx512, Sse4_2};
            levels.extend(
                best.as_sse4_2()
                    .map(|it| level("sse4.2", Sse4_2(it), false)),
            );
            if let Some(it) = best.as_avx2() {
                levels.push(level("avx2-interpreted", Avx2(it), false));
                levels.push(level("avx2", Avx2(it), true));
            }
            if let Some(it) = best.as_avx512() {
                levels.push(level("avx512-interpreted", Avx512(it), false));
                levels.push(level("avx512", Avx512(it), true));
            }
        }
        #[cfg(not(target_arch = "x86_64"))]
        levels.push(level("simd", best, false));
        if cfg!(all(native, target_arch = "aarch64")) {
            levels.push(level("neon", best, true));
        }
        levels
    }

    /// The fastest level of this CPU.
    pub fn best() -> Self {
        Self::available().pop().expect("there is always `scalar`")
    }

    /// The level with this name, or a message that lists those that this CPU has.
    pub fn named(name: &str) -> Result<Self, String> {
        let levels = Self::available();
        let found = levels
            .iter()
            .find(|level| level.name.eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| {
            let names: Vec<_> = levels.iter().map(|level| level.name).collect();
            format!(
                "this CPU has no SIMD level `{name}`; use one of {}",
                names.join(", ")
            )
        })
    }
}
