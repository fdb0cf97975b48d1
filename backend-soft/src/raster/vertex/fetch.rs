//! Loads vertex attributes from their buffers.

use isogfx_api::backend::RenderPipelineDesc;
use isogfx_api::{VertexBufferLayout, VertexStep};
use isogfx_lanes::{Builder, Memory, Op, Sharing, Value};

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
    divisors: &'a [Option<u32>],
    misalignments: Misalignments,
    /// The memory of each vertex buffer.
    pub buffers: Vec<Memory>,
    /// The memory of the bytes in each, if an attribute must lie in its buffer as a whole.
    pub sizes: Option<Memory>,
}

impl<'a> Attributes<'a> {
    pub fn declare(
        b: &mut Builder,
        desc: &'a RenderPipelineDesc,
        misalignments: Misalignments,
    ) -> Self {
        let layouts = &desc.state.vertex_buffers;
        Self {
            layouts,
            divisors: &desc.extra.instance_divisors,
            misalignments,
            buffers: layouts
                .iter()
                .map(|_| b.memory(Sharing::Constant))
                .collect(),
            sizes: desc
                .extra
                .whole_attributes
                .then(|| b.memory(Sharing::Constant)),
        }
    }

    /// The components of the attribute at a location, if there is one.
    pub fn fetch(
        &self,
        b: &mut Builder,
        location: u32,
        [vertex, instance, first_instance]: [Value; 3],
    ) -> Option<[Value; 4]> {
        let (slot, layout, attribute) =
            self.layouts.iter().enumerate().find_map(|(slot, layout)| {
                let mut attributes = layout.attributes.iter();
                Some((slot, layout, attributes.find(|it| it.location == location)?))
            })?;
        let element = match (layout.step, self.divisors[slot]) {
            (VertexStep::Vertex, _) => vertex,
            (VertexStep::Instance, None) => instance,
            (VertexStep::Instance, Some(0)) => first_instance,
            (VertexStep::Instance, Some(divisor)) => {
                let (earlier, divisor) = (b.isub(instance, first_instance), b.uint(divisor));
                let steps = b.divide(earlier, divisor);
                b.iadd(first_instance, steps)
            }
        };
        let (stride, offset) = (
            layout.stride,
            attribute.offset + self.misalignments.of(slot),
        );
        // A wild index must stay out of range, and not wrap around into the buffer.
        let element = b.with(Op::UMin, element, (1u32 << 31).div_ceil(stride.max(1)));
        let (mut address, byte) = if stride.is_multiple_of(4) {
            let start = b.with(Op::IMul, element, stride / 4);
            (b.with(Op::IAdd, start, offset / 4), b.uint(offset % 4))
        } else {
            let start = b.with(Op::IMul, element, stride);
            let bytes = b.with(Op::IAdd, start, offset);
            (b.with(Op::ShrU, bytes, 2), b.with(Op::And, bytes, 3))
        };
        let codec = Codec::of(attribute.format);
        if let Some(sizes) = self.sizes {
            let (start, size) = (
                b.with(Op::IMul, element, stride),
                b.load_at(sizes, slot as u32),
            );
            let end = b.with(Op::IAdd, start, attribute.offset + codec.bytes());
            let fits = b.ule(end, size);
            address = b.guarded(address, fits);
        }
        let words = codec.load_unaligned(b, self.buffers[slot], address, byte);
        Some(codec.decode(b, &words))
    }
}
