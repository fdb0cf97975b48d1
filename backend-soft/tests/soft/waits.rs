//! Invocations that wait for others. Many of these shaders may hang on a GPU, so they are no scripts.

use std::time::Duration;

use isogfx_api::*;

use crate::{open, try_dispatch};

const WORDS: usize = 4096;
/// Sizes of workgroups that share a chunk, straddle chunks, share a batch, and fill one.
const SIZES: [u32; 6] = [1, 3, 24, 64, 128, 256];

/// A shader over zeros, with `body` on line 9.
fn glsl(size: u32, functions: &str, body: &str) -> String {
    format!(
        "#version 450
        #extension GL_KHR_shader_subgroup_arithmetic : enable
        layout(local_size_x = {size}) in;
        layout(binding = 0) coherent buffer Data {{ uint lock, ticket, count, hash, data[]; }};
        shared uint flag, tile[{size}];
        void note(uint who) {{ count += 1; hash = hash * 31 + who; }}
        {functions}
        void main() {{ uint group = gl_WorkGroupID.x, local = gl_LocalInvocationIndex, i = gl_GlobalInvocationID.x;
        {body}
        }}"
    )
}

fn try_run(options: DeviceOptions, text: &str, groups: u32) -> Result<Vec<u32>> {
    let device = open(options);
    let shader: Shader = match text.starts_with("#version") {
        true => device.create_glsl("test", Stage::Compute, text),
        false => device.create_wgsl("test", text),
    }
    .unwrap_or_else(|error| panic!("{error}"));
    let usage = BufferUsage::STORAGE | BufferUsage::COPY_SRC;
    let buffer = device.create_buffer("data", 4 * WORDS as u64, usage)?;
    try_dispatch(
        &device,
        &shader,
        &[Resource::buffer(&buffer)],
        [groups, 1, 1],
    )?;
    buffer.read(..)
}

/// The buffer's words, which must be the same on one thread, on several, and under the checker.
#[track_caller]
fn run(text: &str, groups: u32) -> Vec<u32> {
    let [one, several, checked] = [(1, false), (3, false), (2, true)].map(|(threads, check)| {
        let options = DeviceOptions {
            threads: Some(threads),
            check,
            ..DeviceOptions::default()
        };
        try_run(options, text, groups).unwrap_or_else(|error| panic!("{error}\n{text}"))
    });
    assert!(one == several && one == checked, "{text}");
    one
}

/// Enough workgroups for more than one batch.
fn groups_of(size: u32) -> u32 {
    256 / size + 3
}

const COUNT: usize = 2;
const HASH: usize = 3;
const DATA: usize = 4;

#[test]
fn each_workgroup_gets_the_lock() {
    let release = "memoryBarrierBuffer(); atomicExchange(lock, 0);";
    let ways = [
        format!(
            "if (local == 0) {{ while (atomicCompSwap(lock, 0, 1) != 0) {{}} note(group); {release} }}"
        ),
        format!(
            "if (local == 0) {{ do {{ while (lock != 0) {{}} }} while (atomicExchange(lock, 1) != 0); note(group); {release} }}"
        ),
        format!(
            "for (bool done = local != 0; !done;) if (atomicExchange(lock, 1) == 0) {{ note(group); {release} done = true; }}"
        ),
        format!(
            "if (local == 0) for (;;) if (atomicExchange(lock, 1) == 0) {{ note(group); {release} break; }}"
        ),
        format!(
            "if (local == 0) acquire(); barrier(); if (local == gl_WorkGroupSize.x - 1) note(group); barrier(); if (local == 0) {{ {release} }}"
        ),
    ];
    let acquire = "void acquire() { for (;;) if (atomicCompSwap(lock, 0, 1) == 0) return; }";
    for (size, body) in SIZES
        .into_iter()
        .flat_map(|size| ways.iter().map(move |way| (size, way)))
    {
        let groups = groups_of(size).min(40);
        assert_eq!(
            run(&glsl(size, acquire, body), groups)[COUNT],
            groups,
            "size {size}: {body}"
        );
    }
}

#[test]
fn a_lock_is_passed_on_though_its_spinners_count_their_tries() {
    let ways = [
        "for (uint tries = 0; atomicCompSwap(lock, 0, 1) != 0; tries++) if (tries == 1000000) return;",
        "while (atomicAdd(lock, 1) != 0) {}",
        "uint found[20]; do found[group] = atomicExchange(lock, 1); while (found[group] != 0);",
        "while (atomicExchange(lock, 1) != 0) atomicAdd(ticket, 1);",
    ];
    for way in ways {
        let body = format!("if (local == 0) {{ {way} note(group); atomicExchange(lock, 0); }}");
        assert_eq!(run(&glsl(4, "", &body), 4)[COUNT], 4, "{way}");
    }
}

#[test]
fn tickets_are_served_in_order() {
    let body = "if (local == 0) { uint mine = atomicAdd(ticket, 1); while (lock != mine) {} note(mine); lock = mine + 1; }";
    for size in SIZES {
        let groups = groups_of(size);
        let hash = (0..groups).fold(0u32, |hash, who| hash.wrapping_mul(31).wrapping_add(who));
        assert_eq!(
            run(&glsl(size, "", body), groups)[..DATA],
            [groups, groups, groups, hash]
        );
    }
}

#[test]
fn every_invocation_gets_the_lock_on_each_turn_of_a_loop() {
    let body = "uint own[20]; for (uint k = 0; k < 20; k++) own[(k + i) % 20] = k;
        for (uint turn = 0; turn < 2 + data[0]; turn++) {
            while (atomicCompSwap(lock, 0, 1) != 0) {}
            count += own[(turn + 1 + i) % 20];
            atomicExchange(lock, 0);
            barrier();
        }";
    assert_eq!(run(&glsl(12, "", body), 3)[COUNT], 36 * (1 + 2));
}

/// The lanes that skip the branch must not run its loop, which only the holder's stores end.
#[test]
fn the_rest_of_a_branch_runs_only_for_the_lanes_in_it() {
    let body = "if (local == 0) {
            if (group != 9) { while (atomicExchange(lock, 1) != 0) {} }
            uint goal = data[0] + 3; while (data[0] < goal) data[0]++;
            atomicExchange(lock, 0);
        }";
    assert_eq!(run(&glsl(8, "", body), 5)[DATA], 15);
}

#[test]
fn a_scan_looks_back_at_earlier_workgroups() {
    let chained = "if (local == 0) { uint sum = 0;
        if (group > 0) do sum = READ(data[group - 1]); while (sum == 0);
        data[group] = sum + group + 1; }";
    let with_barriers = "uint sum = 0;
        while (group > 0 && sum == 0) { if (local == 0) flag = READ(data[group - 1]); barrier(); sum = flag; barrier(); }
        if (local == 0) data[group] = sum + group + 1;";
    // Only every other workgroup publishes its own term, with bit 31 set, before it looks back.
    let decoupled = "if (local == 0) { uint sum = 0;
        if (group % 2 == 1) data[group] = 1u << 31 | group + 1;
        for (uint at = group; at > 0;) {
            uint found = READ(data[at - 1]);
            if (found != 0) { sum += found << 1 >> 1; if (found >> 31 == 0) break; at--; }
        }
        data[group] = sum + group + 1; }";
    for read in [
        "#define READ(word) word",
        "#define READ(word) atomicOr(word, 0)",
    ] {
        for (size, body) in [3, 64]
            .into_iter()
            .flat_map(|size| [chained, with_barriers, decoupled].map(|it| (size, it)))
        {
            let groups = groups_of(size);
            let sums: Vec<_> = (1..=groups).map(|count| count * (count + 1) / 2).collect();
            assert_eq!(
                run(&glsl(size, read, body), groups)[DATA..][..sums.len()],
                sums,
                "{read}: {body}"
            );
        }
    }
}

#[test]
fn a_subgroup_waits_for_another() {
    for wait in ["while (flag == 0) {}", "while (atomicAdd(flag, 0) == 0) {}"] {
        let body = format!(
            "if (gl_SubgroupID == 0) {{ {wait} tile[local] = subgroupAdd(tile[63]); }}
            else if (local == 63) {{ tile[63] = group + 1; memoryBarrierShared(); atomicExchange(flag, 1); }}
            barrier();
            if (local == 40) data[group] = tile[5];"
        );
        assert_eq!(
            run(&glsl(64, "", &body), 5)[DATA..][..5],
            [16, 32, 48, 64, 80]
        );
    }
}

#[test]
fn workgroups_meet_at_a_barrier_across_the_dispatch() {
    let meet = "void meet(uint times) { barrier();
        if (gl_LocalInvocationIndex == 0) { atomicAdd(ticket, 1); while (atomicAdd(ticket, 0) < times * gl_NumWorkGroups.x) {} }
        barrier(); }";
    let body = "uint own[20], other = gl_NumWorkGroups.x - 1 - group;
        own[i % 20] = group; tile[local] = group; if (local == 0) data[group] = group;
        meet(1);
        uint sum = data[other] + own[i % 20] + tile[0];
        meet(2);
        if (local == 1) data[group] = sum;";
    for size in [24, 256] {
        let groups = 3 * groups_of(size);
        let sums: Vec<_> = (0..groups).map(|group| groups - 1 + group).collect();
        assert_eq!(
            run(&glsl(size, meet, body), groups)[DATA..][..sums.len()],
            sums
        );
    }
}

#[test]
fn a_workgroup_waits_for_the_next() {
    let body = "if (local == 0) { if (group + 1 < gl_NumWorkGroups.x) while (data[group + 1] == 0) {} note(group); data[group] = 1; }";
    let hash = (0..9)
        .rev()
        .fold(0u32, |hash, who| hash.wrapping_mul(31).wrapping_add(who));
    assert_eq!(run(&glsl(128, "", body), 9)[HASH], hash);
}

#[test]
fn a_lock_works_in_wgsl() {
    let text = "struct Data { lock: atomic<u32>, ticket: atomic<u32>, count: u32 }
        @group(0) @binding(0) var<storage, read_write> data: Data;
        @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) local: u32) {
            if local != 0 { return; }
            let mine = atomicAdd(&data.ticket, 1u);
            loop { if atomicLoad(&data.lock) == mine { break; } }
            data.count += mine;
            atomicStore(&data.lock, mine + 1);
        }";
    assert_eq!(run(text, 40)[..3], [40, 40, 39 * 20]);
}

/// Each fragment but those of the last instance takes its pixel's lock. The instances are pairs of
/// triangles, so with several samples the pixels of the diagonal get two fragments from each.
#[test]
fn fragments_get_their_pixels_lock_and_reach_the_target_in_order() -> Result<()> {
    let vertex = "#version 450
        layout(location = 0) flat out uint instance;
        void main() {
            instance = gl_InstanceIndex;
            gl_Position = vec4(2 * (ivec2(0x32, 0x2c) >> gl_VertexIndex & 1) - 1, 0, 1);
        }";
    for (samples, slope) in [(1, "1"), (1, "dFdx(gl_FragCoord.x)"), (4, "1")] {
        let fragment = format!(
            "#version 450
            layout(location = 0) flat in uint instance;
            layout(location = 0) out vec4 color;
            layout(binding = 0) coherent buffer Data {{ uint count[16], lock[16]; }};
            void main() {{
                uint pixel = uint(gl_FragCoord.y) * 4 + uint(gl_FragCoord.x);
                if (instance != 5) {{
                    while (atomicExchange(lock[pixel], 1) != 0) {{}}
                    count[pixel] += 1;
                    atomicExchange(lock[pixel], 0);
                }}
                color = vec4({slope} * instance / 255.0);
            }}"
        );
        let (device, format) = (open(DeviceOptions::default()), Format::Rgba8Unorm);
        let desc = RenderPipelineDesc::new(
            &device.create_glsl("vertex", Stage::Vertex, vertex)?,
            &device.create_glsl("fragment", Stage::Fragment, &fragment)?,
        );
        let pipeline = device
            .create_render_pipeline("test", &desc.with_target(format).with_samples(samples))?;
        let data =
            device.create_buffer("data", 128, BufferUsage::STORAGE | BufferUsage::COPY_SRC)?;
        let group = device.create_bind_group(
            "test",
            &pipeline.bind_group_layout(0)?,
            &[(0, Resource::buffer(&data))],
        )?;
        let desc = |usage| TextureDesc::d2(4, 4, format, TextureUsage::RENDER_TARGET | usage);
        let picture = device.create_texture("picture", desc(TextureUsage::COPY_SRC))?;
        let sampled =
            device.create_texture("samples", desc(TextureUsage::empty()).with_samples(4))?;
        let target = match samples {
            1 => ColorTarget::clear(&picture, [0.0; 4]),
            _ => ColorTarget::clear(&sampled, [0.0; 4]).resolve_into(&picture),
        };

        let mut encoder = device.encoder();
        let mut pass = encoder.render_pass("test", target)?;
        pass.set_pipeline(&pipeline)?;
        pass.set_bind_group(0, &group, &[])?;
        pass.draw(0..6, 0..6)?;
        pass.end();
        encoder.submit()?;
        let is_split = |pixel: usize| samples > 1 && pixel % 4 + pixel / 4 == 3;
        let counts: Vec<u32> = (0..16)
            .map(|pixel| if is_split(pixel) { 10 } else { 5 })
            .collect();
        assert_eq!(data.read::<u32>(..64)?, counts);
        assert_eq!(picture.read::<u8>()?, [5; 64]);
    }
    Ok(())
}

#[test]
fn a_wait_that_nothing_ends_is_named() {
    let waits = [
        "while (atomicAdd(lock, 0) == 0) {}",
        "if (local == 0) while (flag == 0) {} count = 1;",
        "if (group == 0) while (lock == 0) {}",
    ];
    for (threads, body) in [1, 3]
        .into_iter()
        .flat_map(|threads| waits.map(|it| (threads, it)))
    {
        let options = DeviceOptions {
            threads: Some(threads),
            shader_time_limit: Duration::from_millis(100),
            ..DeviceOptions::default()
        };
        match try_run(options, &glsl(64, "", body), 12) {
            Err(Error::ShaderTimeout { at, .. }) => assert_eq!(at.line, 9),
            other => panic!("{body} gave {other:?}"),
        }
    }
}
