//! The two uses of a texture that one pass may not combine. Uses conflict only where they share a
//! mip level of a layer, so a pass may read one level and write the next. A read-only aspect of a
//! target conflicts with nothing.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::{Aspect, Error, ObjectName, Result, ViewDesc};

/// Some levels of some layers of a texture.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Subresources {
    texture: u64,
    levels: Range<u32>,
    layers: Range<u32>,
    aspect: Aspect,
}

impl Subresources {
    pub fn new(texture: u64, view: &ViewDesc) -> Self {
        Self {
            texture,
            levels: view.levels.clone(),
            layers: view.layers.clone(),
            aspect: view.aspect,
        }
    }

    pub fn with_aspect(self, aspect: Aspect) -> Self {
        Self { aspect, ..self }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.texture == other.texture
            && overlap(&self.levels, &other.levels)
            && overlap(&self.layers, &other.layers)
            && (self.aspect == other.aspect || [self.aspect, other.aspect].contains(&Aspect::All))
    }
}

pub(crate) fn overlap(a: &Range<u32>, b: &Range<u32>) -> bool {
    a.start < b.end && b.start < a.end
}

/// A view in a bind group.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct TextureUse {
    pub name: ObjectName,
    pub part: Subresources,
    pub storage: bool,
}

bitflags::bitflags! {
    /// What a pipeline may write that some passes forbid.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Outputs: u8 {
        const DEPTH = 1;
        const STENCIL = 1 << 1;
        const LAYER = 1 << 2;
    }
}

/// What a pass or a bundle has used so far, and what it may not.
#[derive(Default)]
pub(crate) struct Hazards {
    pub targets: Vec<Subresources>,
    /// What its pipelines may not write, and what they do.
    pub forbidden: Outputs,
    pub outputs: Outputs,
    /// The bound views, each with the name of its texture.
    sampled: FxHashMap<Subresources, ObjectName>,
    storage: FxHashMap<Subresources, ObjectName>,
}

impl Hazards {
    pub fn clear(&mut self) {
        self.targets.clear();
        (self.forbidden, self.outputs) = Default::default();
        self.sampled.clear();
        self.storage.clear();
    }

    /// Each use so far, the oldest texture's first.
    pub fn uses(&self) -> Vec<TextureUse> {
        let mut uses = Vec::new();
        for (views, storage) in [(&self.sampled, false), (&self.storage, true)] {
            uses.extend(views.iter().map(|(part, name)| TextureUse {
                name: name.clone(),
                part: part.clone(),
                storage,
            }));
        }
        uses.sort_by_key(|used| used.part.texture);
        uses
    }

    /// Adds all the uses, or none if one of them conflicts.
    pub fn add(&mut self, pass: &ObjectName, uses: &[TextureUse]) -> Result<()> {
        let any_storage = uses.iter().any(|new| new.storage);
        for new in uses {
            let (same, opposite) = if new.storage {
                (&self.storage, &self.sampled)
            } else {
                (&self.sampled, &self.storage)
            };
            if same.contains_key(&new.part) {
                continue;
            }
            if self.targets.iter().any(|target| target.overlaps(&new.part)) {
                return Err(Error::TargetIsBound {
                    pass: pass.clone(),
                    texture: new.name.clone(),
                });
            }
            let mut beside = uses
                .iter()
                .filter(|other| other.storage != new.storage)
                .map(|other| &other.part);
            if opposite.keys().any(|part| part.overlaps(&new.part))
                || (any_storage && beside.any(|part| part.overlaps(&new.part)))
            {
                return Err(Error::SampledAndStorage {
                    pass: pass.clone(),
                    texture: new.name.clone(),
                });
            }
        }
        for new in uses {
            let set = if new.storage {
                &mut self.storage
            } else {
                &mut self.sampled
            };
            set.entry(new.part.clone())
                .or_insert_with(|| new.name.clone());
        }
        Ok(())
    }
}
