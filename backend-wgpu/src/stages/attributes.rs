//! Vertex fetch as GLSL, for a vertex shader that runs as a compute kernel.

use isogfx_api::{VertexAttribute, VertexBufferLayout, VertexStep};
use isogfx_shader::ir::Scalar;

use super::binding;
use crate::binding::INTERNAL_GROUP;

/// A block for each vertex buffer, and the function `fetch_attribute`.
pub fn glsl(layouts: &[VertexBufferLayout]) -> String {
    let (mut blocks, mut cases) = (String::new(), String::new());
    for (slot, layout) in (0..).zip(layouts) {
        let binding = binding::VERTICES + slot;
        blocks += &format!(
            "layout(set = {INTERNAL_GROUP}, binding = {binding}) readonly buffer Slot{slot} {{ uint slot{slot}[]; }};\n"
        );
        let element = match layout.step {
            VertexStep::Vertex => "in_VertexIndex",
            VertexStep::Instance => "in_InstanceIndex",
        };
        for attribute in &layout.attributes {
            cases += &format!(
                "case {}u: at = element_address({slot}u, {element}, {}u); return uvec4({});\n",
                attribute.location,
                layout.stride / 4,
                [0, 1, 2, 3]
                    .map(|index| channel(slot, attribute, index))
                    .join(", "),
            );
        }
    }
    format!(
        "{blocks}uvec4 fetch_attribute(uint location) {{
            uint at;
            switch (location) {{ {cases} default: return uvec4(0); }}
        }}\n"
    )
}

/// The bits of one component of an attribute whose element starts at the word `at`.
fn channel(slot: u32, attribute: &VertexAttribute, index: usize) -> String {
    let format = attribute.format.info();
    let Some(channel) = format.channels.get(index) else {
        return match (index, attribute.format.scalar()) {
            (3, Scalar::F32) => "floatBitsToUint(1.0)",
            (3, _) => "1u",
            _ => "0u",
        }
        .to_owned();
    };
    let bit = 8 * attribute.offset + u32::from(channel.shift);
    let (numeric, word, shift, bits) = (format.numeric, bit / 32, bit % 32, channel.bits);
    format!("decode_{numeric:?}(slot{slot}[at + {word}u], {shift}, {bits})")
}
