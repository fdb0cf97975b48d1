//! Device addresses on `soft`. Each shader runs from its GLSL and from glslang's SPIR-V, which must agree.

use isogfx::testing::{Slice, compute};
use isogfx::{Backend, Buffer, BufferUsage, Device, DeviceOptions, ShaderSource, Stage};
use libtest_mimic::Trial;

use super::{assemble, producers::glslang};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        lanes_follow_lists_through_many_buffers,
        references_convert_and_count_in_blocks,
        layouts_hold_behind_references,
        atomics_take_lanes_in_order_in_each_buffer,
        stray_addresses_reach_nothing_and_are_found,
        races_are_found_between_addresses,
        physical_pointers_advance_by_their_stride,
        addresses_need_their_feature_and_repeat,
    ]
}

fn open(check: bool) -> Device {
    let options = DeviceOptions {
        check,
        ..Backend::Soft.into()
    };
    isogfx::open(options.with_all_offered()).unwrap()
}

fn buffer(device: &Device, words: &[u32]) -> Buffer {
    let usage = BufferUsage::STORAGE | BufferUsage::COPY_SRC;
    device.create_buffer_with("words", words, usage).unwrap()
}

fn read(buffer: &Buffer) -> Vec<u32> {
    buffer.read(..).unwrap()
}

/// A shader of 64 invocations `i`, with the addresses `at`, in both languages. `body` is on line 12.
fn sources(declarations: &str, body: &str) -> [ShaderSource; 2] {
    let text = format!(
        "#version 460
        #extension GL_EXT_buffer_reference2 : require
        #extension GL_EXT_buffer_reference_uvec2 : require
        #extension GL_EXT_scalar_block_layout : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 64) in;
        layout(binding = 0) readonly buffer Addresses {{ uint64_t at[]; }};
        layout(buffer_reference, buffer_reference_align = 4) buffer Words {{ uint words[]; }};
        layout(buffer_reference, buffer_reference_align = 4) buffer Word {{ uint word; }};
        {}
        void main() {{ uint i = gl_GlobalInvocationID.x;
        {body}
        }}",
        declarations.replace('\n', " ")
    );
    let binary = glslang("comp", &text, " -g");
    [
        ShaderSource::glsl(Stage::Compute, text),
        ShaderSource::spirv(&binary),
    ]
}

fn run<'a>(
    device: &Device,
    source: &ShaderSource,
    groups: u32,
    buffers: impl IntoIterator<Item = &'a Buffer>,
) {
    let addresses = Vec::from_iter(buffers.into_iter().map(|it| it.address().unwrap()));
    compute(device, source, [groups, 1, 1], [Slice::input(&addresses)])
        .unwrap_or_else(|error| panic!("{error}"));
}

fn lanes_follow_lists_through_many_buffers() {
    let node = "layout(buffer_reference) buffer Node;
        layout(buffer_reference, std430) buffer Node { Node next; uint value; };
        uint sum(Node node) { uint total = 0; for (; uint64_t(node) != 0; node = node.next) total += node.value; return total; }";
    for source in sources(node, "Words(at[64]).words[i] = sum(Node(at[i]));") {
        let (device, mut buffers, mut next) = (open(false), Vec::new(), 0);
        for value in 1..=64 {
            buffers.push(buffer(&device, &[next as u32, (next >> 32) as u32, value]));
            next = buffers[buffers.len() - 1].address().unwrap();
        }
        buffers.push(buffer(&device, &[0; 64]));
        run(&device, &source, 1, &buffers);
        assert_eq!(
            read(&buffers[64]),
            Vec::from_iter((1..=64).map(|n| n * (n + 1) / 2))
        );
    }
}

fn references_convert_and_count_in_blocks() {
    let padded = "layout(buffer_reference) buffer Padded { uint word; };";
    let body = "Word first = Word(uvec2(Word(at[0])));
        Words out_ = Words(Word(at[1] + 24 * i));
        Word last = first + 255;
        last -= int(i);
        out_.words[0] = first[i].word;
        out_.words[1] = last.word;
        out_.words[2] = uint(last - first);
        out_.words[3] = (Padded(first) + i).word;
        out_.words[4] = Words(at[0] - 400).words[100 + i];
        out_.words[5] = Words(last).words[-int(i) - 1];";
    for source in sources(padded, body) {
        let device = open(true);
        let buffers = [Vec::from_iter(0..256), vec![0; 6 * 64]].map(|it| buffer(&device, &it));
        run(&device, &source, 1, &buffers);
        let expected = (0..64).flat_map(|i| [i, 255 - i, 255 - i, 4 * i, i, 254 - 2 * i]);
        assert_eq!(read(&buffers[1]), Vec::from_iter(expected));
        assert_eq!(device.take_findings(), []);
    }
}

fn layouts_hold_behind_references() {
    let blocks = "layout(buffer_reference, scalar, row_major) buffer Packed { vec3 v; mat2x3 m; };
        layout(buffer_reference, buffer_reference_align = 1) buffer Byte { uint8_t byte_; };";
    let body = "if (i == 0) { Packed(at[0]).v = vec3(1, 2, 3); Packed(at[0]).m = mat2x3(4, 6, 8, 5, 7, 9); }
        if (i < 7) Byte(at[1] + 1 + i).byte_ = uint8_t(i + 1);";
    for source in sources(blocks, body) {
        let device = open(false);
        let buffers = [&[0; 9][..], &[0; 2]].map(|it| buffer(&device, it));
        run(&device, &source, 1, &buffers);
        assert_eq!(
            read(&buffers[0]),
            Vec::from_iter((1..=9).map(|n| (n as f32).to_bits()))
        );
        assert_eq!(read(&buffers[1]), [0x0302_0100, 0x0706_0504]);
    }
}

fn atomics_take_lanes_in_order_in_each_buffer() {
    const COUNT: u32 = 64 * 600;
    let tickets = "Words(at[3]).words[i] = atomicAdd(Word(at[i % 3]).word, 1);";
    let sums = "atomicAdd(Word(at[i / 100 % 3]).word, 1);";
    for (tickets, sums) in sources("", tickets).into_iter().zip(sources("", sums)) {
        let device = open(false);
        let buffers = [1, 1, 1, COUNT].map(|count| buffer(&device, &vec![0; count as usize]));
        run(&device, &tickets, COUNT / 64, &buffers);
        assert_eq!(read(&buffers[3]), Vec::from_iter((0..COUNT).map(|i| i / 3)));
        run(&device, &sums, COUNT / 64, &buffers);
        assert!(buffers[..3].iter().all(|it| read(it) == [2 * COUNT / 3]));
    }
}

fn stray_addresses_reach_nothing_and_are_found() {
    let body = "Words own = Words(at[0]), out_ = Words(at[1]); uint64_t wild = 0x9e3779b97f4a7c15ul * (i + 1) & ~3ul;
        own.words[2 + (i << 24)] = 1;
        own.words[-1 - int(i)] = 1;
        Word(wild).word = 1;
        out_.words[i] += Word(at[0] ^ uint64_t(own)).word;
        atomicAdd(Word(at[2]).word, 1);";
    for source in sources("", body) {
        for check in [false, true] {
            let device = open(check);
            let buffers = [&[7; 2][..], &[7; 64], &[7]].map(|it| buffer(&device, it));
            let addresses = buffers.each_ref().map(|it| it.address().unwrap());
            let [own, out, gone] = buffers;
            drop(gone);
            compute(&device, &source, [1; 3], [Slice::input(&addresses)]).unwrap();
            assert!([own, out].iter().flat_map(read).all(|word| word == 7));
            let found = Vec::from_iter(device.take_findings().iter().map(ToString::to_string));
            let expected = [
                (13, "it takes 12 bytes of a buffer of 8"),
                (14, "before the start of its buffer"),
                (15, "is in no buffer"),
                (16, "the address is null"),
                (17, "in one that was destroyed"),
            ];
            assert_eq!(
                found.len(),
                if check { expected.len() } else { 0 },
                "{found:#?}"
            );
            for (finding, (line, text)) in found.iter().zip(expected) {
                let start = format!(":{line}: out-of-bounds");
                assert!(
                    finding.contains(&start) && finding.contains(text),
                    "{finding}"
                );
            }
        }
    }
}

fn races_are_found_between_addresses() {
    for source in sources("", "Word(at[i % 3] + 4 * (i / 6)).word = i;") {
        let device = open(true);
        run(
            &device,
            &source,
            1,
            &[(); 3].map(|()| buffer(&device, &[0; 16])),
        );
        let found = Vec::from_iter(device.take_findings().iter().map(ToString::to_string));
        assert!(
            matches!(&found[..], [race] if race.contains(":12: data-race: `Word.word`")),
            "{found:?}"
        );
    }
}

fn physical_pointers_advance_by_their_stride() {
    let text = r#"OpCapability Shader
        OpCapability Int64
        OpCapability PhysicalStorageBufferAddresses
        OpMemoryModel PhysicalStorageBuffer64 GLSL450
        OpEntryPoint GLCompute %main "main" %given
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %pointer ArrayStride 8
        OpMemberDecorate %Given 0 Offset 0
        OpDecorate %given Binding 0
        %void = OpTypeVoid
        %action = OpTypeFunction %void
        %int = OpTypeInt 32 1
        %pointer = OpTypePointer PhysicalStorageBuffer %int
        %Given = OpTypeStruct %pointer
        %GivenPointer = OpTypePointer StorageBuffer %Given
        %PointerPointer = OpTypePointer StorageBuffer %pointer
        %given = OpVariable %GivenPointer StorageBuffer
        %zero = OpConstant %int 0
        %three = OpConstant %int 3
        %back = OpConstant %int -1
        %main = OpFunction %void None %action
        %start = OpLabel
        %place = OpAccessChain %PointerPointer %given %zero
        %first = OpLoad %pointer %place
        %fourth = OpPtrAccessChain %pointer %first %three
        %third = OpPtrAccessChain %pointer %fourth %back
        %distance = OpPtrDiff %int %third %first
        OpStore %fourth %three Aligned 4
        OpStore %third %distance Aligned 4
        OpReturn
        OpFunctionEnd"#;
    let device = open(false);
    let words = buffer(&device, &[0; 7]);
    run(&device, &ShaderSource::spirv(assemble(text)), 1, [&words]);
    assert_eq!(read(&words), [0, 0, 0, 0, 2, 0, 3]);
}

fn addresses_need_their_feature_and_repeat() {
    let plain = isogfx::open(Backend::Soft).unwrap();
    let refusal = buffer(&plain, &[0]).address().unwrap_err().to_string();
    assert!(refusal.contains("buffer-addresses"), "{refusal}");
    for source in sources("", "Word(at[0]).word = 1;") {
        let refusal = compute(&plain, &source, [1; 3], [])
            .unwrap_err()
            .to_string();
        assert!(refusal.contains("buffer-addresses"), "{refusal}");
    }
    let [first, second] = [open(false), open(false)]
        .map(|device| [1, 900, 2].map(|count| buffer(&device, &vec![0; count]).address().unwrap()));
    assert_eq!(first, second);
    assert!(first.is_sorted_by(|a, b| a < b), "{first:x?}");
}
