//! The bound resources as a lane program sees them.

use isogfx_lanes::{Builder, Memories, Memory, MemoryArray, Op, Sharing, Value};
use isogfx_shader::ir::{Binding, ImageType};

use super::bank::{Kind, MAX_ELEMENTS, Variety};
use super::bound::Bound;
use super::interface::{Element, Interface, Key, State};
use super::slot::Traits;
use crate::sample::{Descriptor, Image, Property, Sampler};

/// The memories through which one program reaches what is bound.
pub struct Resources {
    /// Sorted by name.
    declared: Vec<Declared>,
    arrays: Vec<DeclaredArray>,
    descriptions: Descriptions,
    push_constants: Memory,
}

struct Declared {
    element: Element,
    state: State,
    memory: Memory,
    descriptions: Memory,
}

struct DeclaredArray {
    first: Element,
    variety: Variety,
    changes: bool,
    elements: MemoryArray,
    descriptions: Memory,
}

/// The memory of the descriptions in each bank that is used, by group and array.
#[derive(Default)]
struct Descriptions(Vec<((u32, Option<u32>), Memory)>);

impl Descriptions {
    fn of(&mut self, b: &mut Builder, element: &Element) -> Memory {
        let bank = (element.group, element.location.array);
        let known = self.0.iter().find(|(known, _)| *known == bank);
        known.map(|&(_, memory)| memory).unwrap_or_else(|| {
            let memory = b.memory(Sharing::Constant);
            self.0.push((bank, memory));
            memory
        })
    }
}

/// A resource, or one for each lane, that an index into a binding may name.
#[derive(Clone, Copy)]
pub struct Candidate {
    /// The lanes whose index does name it.
    pub lanes: Value,
    /// Its words.
    pub memory: Memory,
    /// The array that they are an element of, and its index there, unless the shader names it alone.
    pub element: Option<(MemoryArray, Value)>,
    descriptor: Descriptor,
    traits: Traits,
}

impl Resources {
    /// Declares a memory for each resource of an interface.
    pub fn declare(b: &mut Builder, interface: &Interface, key: &Key) -> Self {
        let sharing = |changes| match changes {
            true => Sharing::Device,
            false => Sharing::Constant,
        };
        let mut descriptions = Descriptions::default();
        let declare = |(&element, &state): (&Element, &State)| Declared {
            element,
            state,
            descriptions: descriptions.of(b, &element),
            memory: b.memory(sharing(state.changes)),
        };
        let declared = interface.used.iter().zip(&key.used).map(declare).collect();
        let declare_array = |(&first, variety): (&Element, &Variety)| {
            let changes = interface.array_changes(&first);
            DeclaredArray {
                first,
                variety: variety.clone(),
                changes,
                descriptions: descriptions.of(b, &first),
                elements: b.memory_array(sharing(changes)),
            }
        };
        let arrays = interface.indexed.iter().zip(&key.indexed);
        Self {
            declared,
            arrays: arrays.map(declare_array).collect(),
            descriptions,
            push_constants: b.memory(Sharing::Constant),
        }
    }

    /// Binds them all. What is bound must have the key that they were declared with.
    pub fn bind<'a>(&self, bound: &Bound<'a>, memories: &mut Memories<'a>) {
        memories.bind(self.push_constants, bound.push_constants);
        for &((group, array), memory) in &self.descriptions.0 {
            if let Some(bank) = bound.bank(group, array) {
                memories.bind(memory, bytemuck::cast_slice::<_, u32>(&bank.descriptions));
            }
        }
        for Declared {
            element, memory, ..
        } in &self.declared
        {
            memories.bind(*memory, bound.words(element.group, element.location));
        }
        for DeclaredArray {
            first, elements, ..
        } in &self.arrays
        {
            if let Some(bank) = bound.bank(first.group, first.location.array) {
                memories.bind_array(*elements, bank);
            }
        }
    }

    /// Whether the pipeline may write any of them.
    pub fn any_changes(&self) -> bool {
        self.declared.iter().any(|declared| declared.state.changes)
            || self.arrays.iter().any(|array| array.changes)
    }

    /// The memory of the push constants.
    pub fn push_constants(&self) -> Memory {
        self.push_constants
    }

    /// All that `index` may name in a binding. No lane names more than one.
    pub fn candidates(&self, b: &mut Builder, binding: Binding, index: Value) -> Vec<Candidate> {
        let of_binding = |it: &Element| (it.group, it.binding) == (binding.group, binding.binding);
        let constant = b.constant(index);
        let named: Vec<_> = (self.declared.iter())
            .filter(|it| of_binding(&it.element))
            .filter(|it| constant.is_none_or(|index| index == it.element.element))
            .collect();
        match self.arrays.iter().find(|array| of_binding(&array.first)) {
            Some(array) if constant.is_none() || named.is_empty() => {
                let count = binding.count.filter(|&count| count > 0);
                array.candidates(b, index, count.unwrap_or(MAX_ELEMENTS))
            }
            _ => named.iter().map(|it| it.candidate(b, index)).collect(),
        }
    }
}

impl Declared {
    fn candidate(&self, b: &mut Builder, index: Value) -> Candidate {
        Candidate {
            lanes: b.with(Op::IEq, index, self.element.element),
            memory: self.memory,
            element: None,
            descriptor: Descriptor {
                memory: self.descriptions,
                start: b.uint(self.element.location.slot * Descriptor::WORDS as u32),
            },
            traits: self.state.traits,
        }
    }
}

impl DeclaredArray {
    /// One candidate for each kind. The shader declares `count` elements.
    fn candidates(&self, b: &mut Builder, index: Value, count: u32) -> Vec<Candidate> {
        let (count, nowhere) = (b.uint(count), b.uint(MAX_ELEMENTS));
        let is_inside = b.ult(index, count);
        let index = b.select(is_inside, index, nowhere);
        let any = Candidate {
            lanes: Value::ALL,
            memory: b.element(self.elements, index),
            element: Some((self.elements, index)),
            descriptor: Descriptor {
                memory: self.descriptions,
                start: b.with(Op::IMul, index, Descriptor::WORDS as u32),
            },
            traits: Traits {
                ends_inside_word: self.variety.ends_inside_word,
                ..Traits::default()
            },
        };
        if self.variety.kinds().is_empty() {
            return vec![any];
        }
        let number = any.descriptor.get(b, Property::Kind);
        let of_kind = |kind: &Kind| Candidate {
            lanes: b.with(Op::IEq, number, kind.number),
            traits: Traits {
                image: kind.image,
                sampler: kind.sampler,
                ..any.traits
            },
            ..any
        };
        self.variety.kinds().iter().map(of_kind).collect()
    }
}

impl Candidate {
    /// The bytes that are bound of a uniform or storage buffer.
    pub fn buffer_size(&self, b: &mut Builder) -> Value {
        self.descriptor.get(b, Property::Width)
    }

    /// Whether the last word of a buffer's memory may have bytes that are not bound.
    pub fn ends_inside_word(&self) -> bool {
        self.traits.ends_inside_word
    }

    /// Whether a texture, a storage image, a texel buffer or a sampler is bound.
    pub fn has_image_or_sampler(&self) -> bool {
        self.traits.image.is_some() || self.traits.sampler.is_some()
    }

    /// A texture, storage image or texel buffer, which the shader declares as `ty`, unless none is bound.
    pub fn image(&self, ty: ImageType) -> Option<Image> {
        Some(Image {
            ty,
            state: self.traits.image?,
            descriptor: self.descriptor,
            memory: self.memory,
        })
    }

    /// A sampler, alone or with its texture. Where none is bound, it is a default one.
    pub fn sampler(&self) -> Sampler {
        Sampler {
            state: self.traits.sampler.unwrap_or_default(),
            descriptor: self.descriptor,
        }
    }
}
