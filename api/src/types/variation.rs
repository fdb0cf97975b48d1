//! The other ways in which a right device may do the same work.

/// One fixed set of the choices that Vulkan leaves to a device: how results are rounded, which mip
/// level is read, where vertices snap, and in which order atomics happen.
///
/// [`Device::varied`](crate::Device::varied) runs work that way. A value that then moves is
/// *unstable*, and may differ between two devices that are both right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variation(u32);

impl Variation {
    /// How many there are.
    pub const COUNT: u32 = 24;

    /// Every one, the most telling first.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self)
    }

    /// Its position in [`all`](Self::all).
    pub fn index(self) -> u32 {
        self.0
    }

    /// Whether it changes nothing but the order of atomics.
    pub fn only_reorders(self) -> bool {
        self.0 < 2
    }
}
