//! Accesses that start inside a buffer and end outside it.

use isogfx_api::{BufferUsage, DeviceOptions, Resource};

use crate::{dispatch, open};

/// Runs `body` in one invocation for each element of `items`, and for a last one that is cut short.
/// Gives the buffer's words, each of which began as 9.
fn run(item: &str, [whole, words]: [usize; 2], body: &str) -> Vec<u32> {
    let text = format!(
        "#version 450
        #extension GL_EXT_scalar_block_layout : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_EXT_shader_atomic_int64 : require
        layout(local_size_x = {}) in;
        struct Mixed {{ uint8_t tag; uint count; uint16_t low, high; }};
        layout(binding = 0, scalar) buffer Data {{ {item} items[]; }};
        void main() {{ uint i = gl_LocalInvocationIndex; {body} }}",
        whole + 1
    );
    let device = open(DeviceOptions::default());
    let usage = BufferUsage::STORAGE | BufferUsage::COPY_SRC;
    let buffer = device
        .create_buffer("data", 4 * words as u64, usage)
        .unwrap();
    buffer.write(0, &vec![9u32; words]).unwrap();
    dispatch(&device, &text, &[Resource::buffer(&buffer)], 1);
    buffer.read(..).unwrap()
}

#[test]
fn a_store_that_reaches_past_the_end_writes_nothing() {
    // Each type, with how many of it fill how many words, and the words that the next one lacks one of.
    let cases = [
        ("uvec4", "uvec4(0)", 1, 4, 3),
        ("uint64_t", "0ul", 1, 2, 1),
        ("dvec4", "dvec4(0)", 1, 8, 7),
        ("mat3", "mat3(0)", 1, 9, 8),
        ("f16vec4", "f16vec4(0)", 1, 2, 1),
        ("u16vec3", "u16vec3(0)", 2, 3, 1),
        ("Mixed", "Mixed(uint8_t(0), 0u, 0us, 0us)", 1, 3, 2),
    ];
    for (item, zero, whole, filled, cut) in cases {
        let words = run(item, [whole, filled + cut], &format!("items[i] = {zero};"));
        assert_eq!(words, [vec![0; filled], vec![9; cut]].concat(), "{item}");
    }
    assert_eq!(
        run("u8vec3", [1, 1], "items[i] = u8vec3(i + 1);"),
        [0x0001_0101]
    );
}

#[test]
fn a_part_that_is_inside_can_be_stored_by_itself() {
    assert_eq!(run("uvec4", [1, 6], "items[i].y = 0;"), [9, 0, 9, 9, 9, 0]);
}

#[test]
fn a_load_gives_zero_for_each_word_past_the_end() {
    assert_eq!(
        run("uvec4", [1, 6], "if (i == 1) items[0] = items[i] + 1;")[..4],
        [10, 10, 1, 1]
    );
    assert_eq!(
        run("uint64_t", [1, 3], "if (i == 1) items[0] = items[i] + 1;"),
        [10, 0, 9]
    );
}

#[test]
fn an_atomic_that_reaches_past_the_end_does_nothing_and_gives_zero() {
    assert_eq!(
        run(
            "uint64_t",
            [1, 3],
            "if (i == 1) items[0] = atomicAdd(items[i], 1ul);"
        ),
        [0, 0, 9]
    );
}

#[test]
fn neighbours_of_any_index_are_zero_beyond_both_ends() {
    // Each type with how many of it fill eight words, and what 9 in each word makes of the first two.
    for (item, count, even, odd) in [("uint", 8, 9, 9), ("uint16_t", 16, 9, 0)] {
        for start in [0, 1, count - 1, count, u32::MAX, 1 << 22, 1 << 30, 1 << 31] {
            let body = format!(
                "uint at = i + {start}u, sum = items[at - 1u] + 100u * items[at + 1u];
                barrier();
                if (i == 0u) items[0] = {item}(sum);"
            );
            let item_at = |index: u32| [even, odd][index as usize % 2] * u32::from(index < count);
            let sum = item_at(start.wrapping_sub(1)) + 100 * item_at(start.wrapping_add(1));
            assert_eq!(run(item, [1, 8], &body)[0], sum, "{item} at {start}");
        }
    }
}
