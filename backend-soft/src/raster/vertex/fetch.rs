//! Loads vertex attributes from their buffers.

use isogfx_api::{Numeric, VertexBufferLayout, VertexStep};
use isogfx_shader::Reflection;
use isogfx_shader::ir::Module;

use crate::lane::{Builder, Memory, Op, Sharing, Value};
use crate::texel::Codec;

/// For each vertex buffer, two bits that tell at which byte of a word it starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Misalignments(u32);

impl Misalignments {
    /// These, with the buffer in `slot` starting at `offset`.
    #[inline]
    pub fn with(self, slot: u32, offset: u64) -> Self {
        Self(self.0 & !(3 << (2 * slot)) | (offset as u32 % 4) << (2 * slot))
    }

    fn of(self, slot: usize) -> u32 {
        self.0 >> (2 * slot) & 3
    }
}

/// The attributes of a vertex program.
pub struct Attributes<'a> {
    layouts: &'a [VertexBufferLayout],
    misalignments: Misalignments,
    /// The memory of each vertex buffer.
    pub buffers: Vec<Memory>,
    /// The locations at which the shader reads floats.
    float_locations: Vec<u32>,
}

impl<'a> Attributes<'a> {
    pub fn declare(
        b: &mut Builder,
        module: &Module,
        layouts: &'a [VertexBufferLayout],
        misalignments: Misalignments,
    ) -> Self {
        let inputs = Reflection::of(module).inputs.into_iter();
        let floats = inputs.filter(|input| !input.scalar.is_integer());
        Self {
            layouts,
            misalignments,
            buffers: layouts
                .iter()
                .map(|_| b.memory(Sharing::Constant))
                .collect(),
            float_locations: floats.map(|input| input.slot.location).collect(),
        }
    }

    /// The components of the attribute at a location, if there is one.
    pub fn fetch(
        &self,
        b: &mut Builder,
        location: u32,
        [vertex, instance]: [Value; 2],
    ) -> Option<[Value; 4]> {
        let (slot, layout, attribute) =
            self.layouts.iter().enumerate().find_map(|(slot, layout)| {
                let mut attributes = layout.attributes.iter();
                Some((slot, layout, attributes.find(|it| it.location == location)?))
            })?;
        let element = match layout.step {
            VertexStep::Vertex => vertex,
            VertexStep::Instance => instance,
        };
        let (stride, offset) = (
            layout.stride,
            attribute.offset + self.misalignments.of(slot),
        );
        // A wild index must stay out of range, and not wrap around into the buffer.
        let element = b.with(Op::UMin, element, (1u32 << 31).div_ceil(stride.max(1)));
        let (address, byte) = if stride.is_multiple_of(4) {
            let start = b.with(Op::IMul, element, stride / 4);
            (b.with(Op::IAdd, start, offset / 4), b.uint(offset % 4))
        } else {
            let start = b.with(Op::IMul, element, stride);
            let bytes = b.with(Op::IAdd, start, offset);
            (b.with(Op::ShrU, bytes, 2), b.with(Op::And, bytes, 3))
        };
        let codec = Codec::of(attribute.format);
        let components = codec.load_unaligned(b, self.buffers[slot], address, byte);
        let is_scaled = self.float_locations.contains(&location);
        Some(components.map(|component| match codec.numeric() {
            Numeric::Uint if is_scaled => b.utof(component),
            Numeric::Sint if is_scaled => b.itof(component),
            _ => component,
        }))
    }
}
