//! The memory layout of one element of a buffer or one texel of an image.

use isogfx_api::{Format, Numeric};

use crate::Field;

/// The layout of one element of a buffer or one texel of an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    /// The Vulkan format with this layout, if there is one.
    pub format: Option<String>,
    /// Bytes from one element to the next.
    pub size: usize,
    /// What its offset in a struct is a multiple of.
    pub alignment: usize,
    /// The numbers that a script gives for one element. A packed format has just one.
    pub values: Vec<Field>,
    /// Red, green, blue and alpha.
    pub colour: [Option<Field>; 4],
}

impl Element {
    /// One number of so many bytes.
    pub fn scalar(numeric: Numeric, size: usize) -> Self {
        Self {
            size,
            alignment: size,
            values: vec![Field::channel(0, 8 * size, numeric, false)],
            ..Self::empty_struct()
        }
    }

    /// A texel of the API's format with this name.
    pub fn of_api_format(name: &str) -> Option<Self> {
        Some(Self {
            format: Some(name.to_owned()),
            ..api_format(name)?.into()
        })
    }

    /// The API's format, if the element was named after one.
    pub fn api_format(&self) -> Option<Format> {
        api_format(self.format.as_deref()?)
    }

    /// A struct that has no members yet.
    pub fn empty_struct() -> Self {
        Self {
            format: None,
            size: 0,
            alignment: 1,
            values: Vec::new(),
            colour: [None; 4],
        }
    }

    /// Adds a member to a struct, at byte `offset`.
    pub fn append(&mut self, member: &Self, offset: usize) {
        self.values.extend(member.values.iter().map(|field| Field {
            first_bit: field.first_bit + 8 * offset,
            ..*field
        }));
        self.size = offset + member.size;
        self.alignment = self.alignment.max(member.alignment);
    }

    /// The end of the last value, which is before any padding.
    pub fn unpadded_size(&self) -> usize {
        self.values.last().map_or(0, |field| field.bytes().end)
    }

    /// The stored components of one element, as text.
    pub fn show(&self, element: &[u8]) -> String {
        let shown = self
            .components()
            .into_iter()
            .map(|field| field.show(field.load(element)));
        shown.collect::<Vec<_>>().join(" ")
    }

    /// The colour channels in the order red, green, blue, alpha; or else the plain values.
    pub fn components(&self) -> Vec<Field> {
        match self.colour[0] {
            Some(_) => self.colour.iter().flatten().copied().collect(),
            None => self.values.clone(),
        }
    }
}

/// The format with this name of WebGPU's. One with stencil must go by Vulkan's.
fn api_format(name: &str) -> Option<Format> {
    let mut formats = Format::ALL.iter().copied();
    formats.find(|format| format.info().name == name && !format.info().stencil)
}

/// A texel of a format. Depth with stencil gives the depth alone, and a format whose channels
/// are no plain fields gives its bytes.
impl From<Format> for Element {
    fn from(format: Format) -> Self {
        let info = format.info();
        let mut element = Self::empty_struct();
        element.size = (info.block_bytes - u32::from(info.depth && info.stencil)) as usize;
        if format.is_compressed() || info.numeric == Numeric::SharedExponent {
            let byte = |index| Field::channel(8 * index, 8, Numeric::Uint, false);
            element.values = (0..element.size).map(byte).collect();
            return element;
        }
        for (index, channel) in info.channels.iter().enumerate() {
            let field = Field::channel(
                channel.shift.into(),
                channel.bits.into(),
                info.numeric,
                index == 3,
            );
            element.colour[index] = format.is_color().then_some(field);
            element.values.push(field);
        }
        element
    }
}
