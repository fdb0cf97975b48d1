//! Results that other back ends may give otherwise.

use isogfx_api::{BufferUsage, DeviceOptions, Resource, Stage};

use crate::{open, try_dispatch};

/// Runs `main` in two workgroups of `size` invocations, and gives what it leaves of `words`.
fn run(size: u32, declarations: &str, main: &str, words: &[u32]) -> Vec<u32> {
    let text = format!(
        "#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = {size}) in;
        layout(binding = 0) buffer Data {{ uint words[]; }};
        {declarations}
        void main() {{ if (gl_WorkGroupID.x == 1u) {{ {main} }} }}"
    );
    run_text(&text, words, [2, 1, 1])
}

/// What `count` workgroups of a shader leave of `words`.
fn run_text(text: &str, words: &[u32], count: [u32; 3]) -> Vec<u32> {
    let device = open(DeviceOptions::default());
    let usage = BufferUsage::STORAGE | BufferUsage::COPY_SRC;
    let buffer = device.create_buffer("data", size_of_val(words) as u64, usage);
    let buffer = buffer.unwrap();
    buffer.write(0, words).unwrap();
    let shader = device.create_glsl("test", Stage::Compute, text).unwrap();
    try_dispatch(&device, &shader, &[Resource::buffer(&buffer)], count).unwrap();
    buffer.read(..).unwrap()
}

#[test]
fn nested_multiply_adds_of_half_floats_are_rounded_once() {
    // Above 2048 a half float has only even integers, so adding 1 twice gives 2050 or nothing.
    for (sum, expected) in [
        ("float16_t sum = fma(one, one, fma(one, one, big));", 2050),
        ("float16_t sum = big + one * one + one * one;", 2050),
        ("float16_t sum = big + one + one;", 2048),
        ("float16_t sum = big + one * one; sum += one * one;", 2048),
        (
            "precise float16_t sum = fma(one, one, fma(one, one, big));",
            2048,
        ),
    ] {
        let main = format!(
            "float16_t one = float16_t(words[0]), big = float16_t(words[1]);
            {sum} words[0] = uint(float(sum));"
        );
        assert_eq!(run(1, "", &main, &[1, 2048])[0], expected, "{sum}");
    }
}

#[test]
fn equal_values_that_are_scaled_alike_are_no_distance_apart() {
    let main = "vec3 v = uintBitsToFloat(uvec3(words[0], words[1], words[2]));
        words[0] = floatBitsToUint(v.x * v.z - v.y * v.z);
        words[1] = floatBitsToUint(v.z * v.y - v.x * v.z);";
    let words = run(1, "", main, &[0.1, 0.1, 333.3].map(f32::to_bits));
    assert_eq!(words[..2], [0, 0]);
}

#[test]
fn no_index_leads_out_of_a_shared_array() {
    // The loop gives the larger workgroup a batch to itself.
    let main = "uint i = gl_LocalInvocationIndex, at = words[0];
        for (uint k = i; k < 4u; k += gl_WorkGroupSize.x) { before[k] = 1u; own[k] = 2u; after[k] = 3u; }
        barrier();
        if (i == 0u) own[at + 1u] = 7u;
        barrier();
        if (i != 0u) return;
        words[0] = own[at - 1u] + 10u * own[at] + 100u * own[at + 1u];
        words[1] = 0u;
        for (uint k = 0u; k < 4u; k++) words[1] += before[k] + after[k];";
    let arrays = "shared uint before[4], own[4], after[4];";
    for size in [4, 64] {
        for at in [0, 3, 4, 5, 1 << 22, 1 << 31, u32::MAX - 1, u32::MAX] {
            let has = |distance| u32::from(at.wrapping_add_signed(distance) < 4);
            let expected = [2 * has(-1) + 20 * has(0) + 700 * has(1), 16];
            assert_eq!(run(size, arrays, main, &[at, 0]), expected, "{size}, {at}");
        }
    }
}

#[test]
fn a_signed_division_is_the_same_behind_the_guard_of_wgsl() {
    let main = "int a = int(words[0]), b = int(words[1]);
        int guarded = mix(b, 1, bool(int(b == 0) | int(a == int(0x80000000)) & int(b == -1)));
        words[0] = uint(a / guarded); words[1] = uint(a % guarded);";
    for (a, b, expected) in [
        (7, 2, [3, 1]),
        (-7, 0, [-7, 0]),
        (i32::MIN, -1, [i32::MIN, 0]),
    ] {
        let words = run(1, "", main, &[a, b].map(i32::cast_unsigned));
        assert_eq!(words, expected.map(i32::cast_unsigned), "{a} / {b}");
    }
}

#[test]
fn every_invocation_runs_once_whichever_axis_goes_along_memory() {
    // Odd numbers of workgroups, so that a batch which had room for pairs of them would show.
    let count = [3, 5, 7];
    let sizes = [
        [16, 16, 1],
        [4, 4, 1],
        [1, 1, 1],
        [1, 64, 1],
        [3, 9, 2],
        [2, 1, 24],
        [2, 8, 8],
    ];
    for (size @ [x, y, z], along_z) in sizes.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let [width, height, depth] = [0, 1, 2].map(|axis| size[axis] * count[axis]);
        let [y_step, z_step] = if along_z { [depth, 1] } else { [1, height] };
        let text = format!(
            "#version 450
            layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;
            layout(binding = 0) buffer Data {{ uint words[]; }};
            void main() {{
                uvec3 id = gl_GlobalInvocationID;
                words[id.x * {height} * {depth} + id.y * {y_step} + id.z * {z_step}] += 1 + id.x + 100 * id.y + 100000 * id.z;
            }}"
        );
        let mut wanted = vec![0; (2 * width * height * depth) as usize];
        for number in 0..width * height * depth {
            let id = [
                number % width,
                number / width % height,
                number / width / height,
            ];
            let position = id[0] * height * depth + id[1] * y_step + id[2] * z_step;
            wanted[position as usize] = 1 + id[0] + 100 * id[1] + 100000 * id[2];
        }
        assert!(
            run_text(&text, &vec![0; wanted.len()], count) == wanted,
            "{size:?}"
        );
    }
}

#[test]
fn rows_that_compete_for_the_cache_are_all_summed() {
    // The first two lengths make the batch run in strips, unless workgroups of 12 rule that out.
    for (size, length) in [1, 4, 12, 40, 64]
        .into_iter()
        .flat_map(|it| [512, 1024, 500].map(|n| (it, n)))
    {
        let text = format!(
            "#version 450
            layout(local_size_x = {size}) in;
            layout(binding = 0) buffer Data {{ uint words[]; }};
            void main() {{
                uint row = gl_GlobalInvocationID.x, length = words.length() / (gl_NumWorkGroups.x * {size} + 1);
                for (uint k = 1; k < length; k++) words[row * length + k] += words[row * length + k - 1] + row + 1;
            }}"
        );
        let rows = 7 * size;
        let wanted: Vec<u32> = (1..=rows)
            .chain([0])
            .flat_map(|step| (0..length).map(move |k| k * step))
            .collect();
        let found = run_text(&text, &vec![0; wanted.len()], [7, 1, 1]);
        assert!(found == wanted, "{size} rows of {length}");
    }
}

#[test]
fn a_loop_over_such_rows_sees_the_flag_that_a_later_invocation_sets() {
    let main = "uint i = gl_LocalInvocationID.x;
        for (uint k = 0; words[0] == 0; k++) {
            words[512 * (i + 1) + k] += 1;
            if (i == 63 && k == 100) words[0] = 1;
        }";
    let words = run(64, "", main, &[0; 65 * 512]);
    assert_eq!(words.iter().sum::<u32>(), 1 + 64 * 101);
}
