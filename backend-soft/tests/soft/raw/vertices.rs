//! Vertex formats, byte offsets, fans and provoking vertices.

use isogfx_api::backend::{ExtraCommand, MAX_VERTEX_SLOTS};
use isogfx_api::{IndexFormat, Topology, VertexAttribute, VertexBufferLayout};

use super::*;

/// Draws each vertex as a point in a row of four pixels, coloured by an attribute in the last slot.
fn showing(format: Format, stride: u32, offset: u32) -> RenderPipelineDesc {
    let vertex = "layout(location = 0) in vec4 given;
        layout(location = 0) flat out vec4 passed;
        void main() {
            passed = given;
            gl_Position = vec4(gl_VertexIndex * 0.5 - 0.75, 0, 0, 1);
        }";
    let fragment = "layout(location = 0) flat in vec4 passed;
        layout(location = 0) out vec4 result;
        void main() { result = passed; }";
    let mut desc = pipeline(vertex, fragment, Format::Rgba32Float);
    desc.state.primitive.topology = Topology::PointList;
    desc.state.vertex_buffers = vec![VertexBufferLayout::default(); MAX_VERTEX_SLOTS - 1];
    desc.state.vertex_buffers.push(VertexBufferLayout {
        stride,
        attributes: vec![VertexAttribute {
            location: 0,
            format,
            offset,
        }],
        ..VertexBufferLayout::default()
    });
    desc
}

fn set_vertices(raw: &mut Raw, bytes: &[u8], offset: u64) -> Command {
    Command::SetVertexBuffer {
        slot: MAX_VERTEX_SLOTS as u32 - 1,
        range: raw.range(bytes, offset),
    }
}

#[test]
fn scaled_attributes_of_three_channels_lie_at_any_byte() {
    let (raw, bytes) = (&mut Raw::new(), Vec::from_iter(120..180u8));
    let byte = |at: usize| f32::from(bytes[at]);
    let short = |at: usize| f32::from(i16::from_le_bytes([bytes[at], bytes[at + 1]]));
    let formats: [(_, _, &dyn Fn(usize) -> f32); 2] = [
        (Format::Rgb8Uscaled, 1, &byte),
        (Format::Rgb16Sscaled, 2, &short),
    ];
    for (format, width, channel) in formats {
        for (stride, offset) in [(7, 0), (8, 1), (6, 2)] {
            // The second draw moves the buffer within its word, under the same pipeline.
            let commands = [
                set_vertices(raw, &bytes, 4),
                draw(0..2),
                set_vertices(raw, &bytes, 3),
                draw(2..4),
            ];
            let expected = [0, 1, 2, 3].map(|vertex| {
                let at = 4 - vertex / 2 + vertex * stride + offset;
                [
                    channel(at),
                    channel(at + width),
                    channel(at + 2 * width),
                    1.0,
                ]
            });
            let desc = showing(format, stride as u32, offset as u32);
            assert_eq!(
                raw.picture::<[f32; 4]>([4, 1], &desc, &commands),
                expected,
                "{format} {stride}"
            );
        }
    }
}

#[test]
fn packed_attributes_keep_their_signs_and_their_order() {
    let raw = &mut Raw::new();
    let word: u32 = 0b10 << 30 | 511 << 20 | 0x3ff << 10 | 0x200;
    for (format, expected) in [
        (Format::Rgb10a2Snorm, [-1.0, -1.0 / 511.0, 1.0, -1.0]),
        (Format::Bgr10a2Sscaled, [511.0, -1.0, -512.0, -2.0]),
        (Format::Bgr10a2Uscaled, [511.0, 1023.0, 512.0, 2.0]),
    ] {
        let commands = [set_vertices(raw, &word.to_le_bytes(), 0), draw(0..1)];
        assert_eq!(
            raw.picture::<[f32; 4]>([4, 1], &showing(format, 4, 0), &commands)[0],
            expected
        );
    }
}

#[test]
fn what_lies_past_a_buffer_or_in_none_is_zero() {
    let (raw, desc) = (&mut Raw::new(), showing(Format::R32Float, 4, 0));
    let reds =
        |picture: Vec<[f32; 4]>| Vec::from_iter(picture.iter().map(|texel| [texel[0], texel[3]]));
    assert_eq!(
        reds(raw.picture([4, 1], &desc, &[draw(0..4)])),
        [[0.0, 1.0]; 4]
    );

    let indices = Command::SetIndexBuffer {
        range: raw.range(bytemuck::cast_slice(&[9u16, 3, 1, 1]), 2),
        format: IndexFormat::U16,
    };
    let five = Command::DrawIndexed {
        indices: 0..5,
        base_vertex: 0,
        instances: 0..1,
    };
    let commands = [
        set_vertices(raw, bytemuck::cast_slice(&[5f32, 6.0]), 0),
        indices,
        five,
    ];
    assert_eq!(
        reds(raw.picture([4, 1], &desc, &commands)),
        [[5.0, 1.0], [6.0, 1.0], [0.0; 2], [0.0, 1.0]]
    );
}

#[test]
fn an_attribute_that_is_cut_off_is_all_zeros() {
    let (raw, bytes) = (&mut Raw::new(), Vec::from_iter(1..=15));
    for (format, stride, expected) in [
        (Format::Rg16Uscaled, 4, [2569.0, 0.0]),
        (Format::Rg8Uscaled, 7, [0.0, 0.0]),
        (Format::Rgb8Uscaled, 4, [9.0, 13.0]),
    ] {
        let mut desc = showing(format, stride, 0);
        desc.extra.whole_attributes = true;
        let commands = [set_vertices(raw, &bytes, 0), draw(0..4)];
        let picture = raw.picture::<[f32; 4]>([4, 1], &desc, &commands);
        assert_eq!([picture[2][0], picture[3][0]], expected, "{format}");
    }
}

/// Colours a primitive by its provoking vertex, plus 10 if it faces forwards. Vertices 0 to 3 are these corners.
fn numbering(corners: &str, topology: Topology) -> RenderPipelineDesc {
    let vertex = format!(
        "layout(location = 0) flat out uint number;
        void main() {{
            number = gl_VertexIndex + 100 * gl_DrawID;
            gl_Position = vec4(vec2[]({corners})[gl_VertexIndex], 0, 1);
        }}"
    );
    let fragment = "layout(location = 0) flat in uint number;
        layout(location = 0) out uint result;
        void main() { result = number + (gl_FrontFacing ? 10 : 0); }";
    let mut desc = pipeline(&vertex, fragment, Format::R32Uint);
    desc.state.primitive.topology = topology;
    desc
}

#[test]
fn either_end_of_a_primitive_provokes_and_the_facing_stays() {
    // Each is a counter-clockwise square, or a line along the middle row.
    const STRIP: &str = "vec2(-1, -1), vec2(-1, 1), vec2(1, -1), vec2(1, 1)";
    const FAN: &str = "vec2(-1, 1), vec2(1, 1), vec2(1, -1), vec2(-1, -1)";
    const LINES: &str = "vec2(-1, 0), vec2(0, 0), vec2(1, 0), vec2(1, 0)";
    const PASS_ON: &str = "layout(triangles) in;
        layout(triangle_strip, max_vertices = 3) out;
        layout(location = 0) flat in uint given[];
        layout(location = 0) flat out uint number;
        void main() {
            for (int i = 0; i < 3; i++) { gl_Position = gl_in[i].gl_Position; number = given[i]; EmitVertex(); }
        }";
    let raw = &mut Raw::new();
    for (corners, topology, fan, by_mode) in [
        (STRIP, Topology::TriangleStrip, false, [[10, 11], [12, 13]]),
        (FAN, Topology::TriangleStrip, true, [[12, 11], [13, 12]]),
        (LINES, Topology::LineStrip, false, [[10, 11], [11, 12]]),
    ] {
        for (last, expected) in [false, true].into_iter().zip(by_mode) {
            let mut desc = numbering(corners, topology);
            (desc.extra.fan, desc.extra.last_vertex_provokes) = (fan, last);
            assert_eq!(
                raw.picture::<u32>([2, 1], &desc, &[draw(0..4)]),
                expected,
                "{corners}"
            );
            if topology == Topology::TriangleStrip {
                desc.geometry = Some(module(Stage::Geometry, PASS_ON));
                assert_eq!(
                    raw.picture::<u32>([2, 1], &desc, &[draw(0..4)]),
                    expected,
                    "{corners}"
                );
            }
        }
    }
}

#[test]
fn a_strip_restarts_only_if_it_is_told_to_and_direct_draws_have_an_index() {
    let raw = &mut Raw::new();
    let mut desc = numbering("vec2(-1, 0), vec2(0, 0), vec2(1, 0)", Topology::LineStrip);
    let commands = [
        Command::Extra(ExtraCommand::SetDrawIndex(3)),
        Command::SetIndexBuffer {
            range: raw.range(bytemuck::cast_slice(&[0xfffdu16, 0xfffe, 0xffff, 0]), 0),
            format: IndexFormat::U16,
        },
        Command::DrawIndexed {
            indices: 0..3,
            base_vertex: -0xfffd,
            instances: 0..1,
        },
    ];
    for (restart, expected) in [(true, [310, 0]), (false, [310, 311])] {
        desc.extra.primitive_restart = Some(restart);
        assert_eq!(raw.picture::<u32>([2, 1], &desc, &commands), expected);
    }
}

#[test]
fn indices_of_one_byte_start_anywhere_in_a_word_and_restart() {
    let (raw, mut desc) = (&mut Raw::new(), showing(Format::R32Float, 4, 0));
    desc.extra.primitive_restart = Some(true);
    let commands = [
        set_vertices(raw, bytemuck::cast_slice(&[5f32, 6.0, 7.0, 8.0]), 0),
        Command::SetIndexBuffer {
            range: raw.range(&[1, 1, 1, 2, 0xff, 0, 1], 3),
            format: IndexFormat::U16,
        },
        Command::Extra(ExtraCommand::UseByteIndices),
        Command::DrawIndexed {
            indices: 0..3,
            base_vertex: 0,
            instances: 0..1,
        },
    ];
    let picture = raw.picture::<[f32; 4]>([4, 1], &desc, &commands);
    assert_eq!(
        Vec::from_iter(picture.iter().map(|it| it[0])),
        [5.0, 0.0, 7.0, 0.0]
    );
}

#[test]
fn a_divisor_counts_instances_from_the_first_of_the_draw() {
    let (raw, mut desc) = (&mut Raw::new(), showing(Format::R8Unorm, 1, 0));
    let vertex = "layout(location = 0) in vec4 given;
        layout(location = 0) flat out vec4 passed;
        void main() {
            passed = round(given * 255.0);
            gl_Position = vec4((gl_InstanceIndex - 2) * 0.5 - 0.75, 0, 0, 1);
        }";
    desc.vertex = module(Stage::Vertex, vertex);
    desc.state.vertex_buffers[MAX_VERTEX_SLOTS - 1].step = isogfx_api::VertexStep::Instance;
    for (divisor, expected) in [(3, [2.0, 2.0, 2.0, 3.0]), (0, [2.0; 4])] {
        desc.extra.instance_divisors[MAX_VERTEX_SLOTS - 1] = Some(divisor);
        let commands = [
            set_vertices(raw, &[0, 1, 2, 3, 4, 5], 0),
            Command::Draw {
                vertices: 0..1,
                instances: 2..6,
            },
        ];
        let picture = raw.picture::<[f32; 4]>([4, 1], &desc, &commands);
        assert_eq!(Vec::from_iter(picture.iter().map(|it| it[0])), expected);
    }
}
