//! Which output of a fragment shader goes to which colour attachment. Only dynamic rendering can choose.

use ash::vk;
use isogfx_api::MAX_COLOR_TARGETS;

use crate::ffi::{Given, fields};

/// The location of each colour attachment, unless nothing is written to it.
#[derive(Clone, Copy)]
pub struct Locations([Option<u8>; MAX_COLOR_TARGETS]);

impl Default for Locations {
    fn default() -> Self {
        Self(std::array::from_fn(|color| Some(color as u8)))
    }
}

impl Locations {
    pub fn new(info: &Given<vk::RenderingAttachmentLocationInfoKHR>) -> Self {
        let given = info.locations();
        if given.is_empty() {
            return Self::default();
        }
        let location = |color| given.get(color).filter(|&&it| it != vk::ATTACHMENT_UNUSED);
        Self(std::array::from_fn(|color| {
            location(color).map(|&it: &u32| it as u8)
        }))
    }

    pub fn of(self, color: usize) -> Option<usize> {
        self.0[color].map(usize::from)
    }

    /// The colour attachment at each location. Those that have none fill the free ones, since they are
    /// still cleared and resolved.
    pub fn colors(self) -> [usize; MAX_COLOR_TARGETS] {
        let all = 0..MAX_COLOR_TARGETS;
        let mut spare = all.clone().filter(|&color| self.of(color).is_none());
        std::array::from_fn(|location| {
            let found = all.clone().find(|&color| self.of(color) == Some(location));
            found
                .or_else(|| spare.next())
                .expect("no two have one location")
        })
    }
}

fields! {
    vk::RenderingAttachmentLocationInfoKHR<'_> {
        locations: &[u32] = p_color_attachment_locations[color_attachment_count];
    }
}
