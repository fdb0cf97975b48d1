//! Connects the bound groups to a stage's lane program.
//!
//! A pipeline has an [`Interface`] for each stage. At a draw, that gives the [`Key`] of what is
//! [`Bound`]. A program is built once for each key, against [`Resources`], which then bind its
//! memories at every draw without allocating.

mod binder;
mod group;
mod interface;

use std::sync::atomic::AtomicU32;

use isogfx_api::backend::MAX_GROUPS;
use isogfx_lanes::{Builder, Memories, Memory, Sharing, Value};
use isogfx_shader::ir::{Binding, ImageType};

pub use binder::{Binder, Gathered};
pub use group::BindGroup;
pub use interface::{Interface, Key};

use crate::sample::{Descriptor, Image, Property, Sampler};
use group::Slot;
use interface::{Element, State};

/// What a pass has set.
#[derive(Clone, Copy, Default)]
pub struct Bound<'a> {
    /// Each group, with its dynamic offsets.
    pub groups: [Option<(&'a BindGroup, &'a [u32])>; MAX_GROUPS],
    /// The push constants.
    pub push_constants: &'a [u32],
}

impl<'a> Bound<'a> {
    fn slot(&self, element: &Element) -> (&'a Slot, &'a [u32]) {
        static NOTHING: Slot = Slot::NOTHING;
        let found = self.groups[element.group as usize]
            .and_then(|(group, offsets)| Some((group.slots.get(element.slot as usize)?, offsets)));
        found.unwrap_or((&NOTHING, &[]))
    }

    fn words(&self, element: &Element) -> &'a [AtomicU32] {
        let (slot, offsets) = self.slot(element);
        slot.words(offsets)
    }
}

/// The memories through which one program reaches what is bound.
pub struct Resources {
    /// Sorted by element.
    declared: Vec<Declared>,
    descriptors: [Option<Memory>; MAX_GROUPS],
    push_constants: Memory,
}

struct Declared {
    element: Element,
    state: State,
    memory: Memory,
    descriptor: Descriptor,
}

impl Resources {
    /// Declares a memory for each resource of an interface.
    pub fn declare(b: &mut Builder, interface: &Interface, key: &Key) -> Self {
        let mut descriptors = [None; MAX_GROUPS];
        let declare = |(&element, &state): (&Element, &State)| {
            let of_group = *descriptors[element.group as usize]
                .get_or_insert_with(|| b.memory(Sharing::Constant));
            let memory = b.memory(if state.changes {
                Sharing::Device
            } else {
                Sharing::Constant
            });
            Declared {
                element,
                state,
                memory,
                descriptor: Descriptor {
                    memory: of_group,
                    slot: element.slot,
                },
            }
        };
        let declared = interface.used.iter().zip(&key.0).map(declare).collect();
        Self {
            declared,
            descriptors,
            push_constants: b.memory(Sharing::Constant),
        }
    }

    /// Binds them all. What is bound must have the key that they were declared with.
    pub fn bind<'a>(&self, bound: &Bound<'a>, memories: &mut Memories<'a>) {
        memories.bind(self.push_constants, bound.push_constants);
        for pair in self.descriptors.iter().zip(&bound.groups) {
            if let (Some(memory), Some((group, _))) = pair {
                memories.bind(*memory, bytemuck::cast_slice::<_, u32>(&group.descriptors));
            }
        }
        for declared in &self.declared {
            memories.bind(declared.memory, bound.words(&declared.element));
        }
    }

    /// Whether the pipeline may write any of them.
    pub fn any_changes(&self) -> bool {
        self.declared.iter().any(|declared| declared.state.changes)
    }

    /// The memory of the push constants.
    pub fn push_constants(&self) -> Memory {
        self.push_constants
    }

    /// The memory of a uniform or storage buffer.
    pub fn buffer(&self, binding: Binding, element: u32) -> Memory {
        self.find(binding, element).memory
    }

    /// The bytes that are bound of a uniform or storage buffer.
    pub fn buffer_size(&self, b: &mut Builder, binding: Binding, element: u32) -> Value {
        self.find(binding, element)
            .descriptor
            .get(b, Property::Width)
    }

    /// Whether the last word of a buffer's memory has bytes that are not bound.
    pub fn ends_inside_word(&self, binding: Binding, element: u32) -> bool {
        self.find(binding, element).state.ends_inside_word
    }

    /// A texture, storage image or texel buffer, which the shader declares as `ty`, unless none is bound.
    pub fn image(&self, binding: Binding, element: u32, ty: ImageType) -> Option<Image> {
        let &Declared {
            state,
            memory,
            descriptor,
            ..
        } = self.find(binding, element);
        Some(Image {
            ty,
            state: state.image?,
            descriptor,
            memory,
        })
    }

    /// A sampler, alone or with its texture. Where none is bound, it is a default one.
    pub fn sampler(&self, binding: Binding, element: u32) -> Sampler {
        let &Declared {
            state, descriptor, ..
        } = self.find(binding, element);
        Sampler {
            state: state.sampler.unwrap_or_default(),
            descriptor,
        }
    }

    fn find(&self, binding: Binding, element: u32) -> &Declared {
        let wanted = (binding.group, binding.binding, element);
        let place = |Declared { element: it, .. }: &Declared| (it.group, it.binding, it.element);
        &self.declared[self
            .declared
            .binary_search_by_key(&wanted, place)
            .expect("the shader uses it")]
    }
}
