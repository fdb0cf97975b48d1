//! Large arrays of descriptors, and device addresses.

use ash::vk::{self, DescriptorType as Type};

use crate::harness::*;

const COUNT: u32 = 100_000;

/// Bindings of one buffer for results, and then of arrays of [`COUNT`] descriptors of these types.
fn arrays(gpu: &Gpu, out: Buffer, types: &[Type]) -> Bindings {
    let arrays = (1..)
        .zip(types)
        .map(|(at, &ty)| binding(at, ty).descriptor_count(COUNT));
    let first = binding(0, Type::STORAGE_BUFFER);
    let bindings = gpu.bindings(&Vec::from_iter([first].into_iter().chain(arrays)));
    let infos = [whole(out)];
    unsafe {
        gpu.update_descriptor_sets(
            &[bindings.write(0, first.descriptor_type).buffer_info(&infos)],
            &[],
        )
    };
    bindings
}

#[test]
fn each_lane_reaches_its_own_of_100_000_buffers_as_they_are_updated() {
    let (gpu, ty) = (Gpu::open(), Type::STORAGE_BUFFER);
    let (out, words) = (
        gpu.buffer(&[0_u32; 64]),
        gpu.buffer(&Vec::from_iter(0..4 * COUNT)),
    );
    let bindings = arrays(&gpu, out, &[ty]);
    let write = |first: u32, infos: &[_]| unsafe {
        let write = bindings
            .write(1, ty)
            .dst_array_element(first)
            .buffer_info(infos);
        gpu.update_descriptor_sets(&[write], &[]);
    };
    let part = |index: u32| whole(words).offset(16 * u64::from(index)).range(16);
    write(0, &Vec::from_iter((0..COUNT - 2000).map(part)));
    let wgsl = "enable wgpu_binding_array;
        struct Part { words: array<u32> }
        @group(0) @binding(0) var<storage, read_write> out: array<u32>;
        @group(0) @binding(1) var<storage> parts: binding_array<Part>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
            out[i] = parts[i * 1600].words[1] + parts[i * 1600].words[4] + arrayLength(&parts[i * 1600].words);
        }";
    let pipeline = gpu.compute(wgsl, bindings);
    let commands = [gpu.record(|it| {
        gpu.dispatch(it, pipeline, bindings);
        gpu.barrier(it);
    })];
    let run = || {
        gpu.wait(
            gpu.submit(&[vk::SubmitInfo::default().command_buffers(&commands)])
                .unwrap(),
        );
        gpu.read::<u32>(out)
    };
    // The last two are unwritten, and past the end.
    let mut expected = Vec::from_iter((0..62).map(|i| 4 * 1600 * i + 5).chain([0, 0]));
    assert_eq!(run(), expected);

    let kept = gpu.object_count();
    write(1600, &[whole(gpu.buffer(&[0_u32, 70]))]);
    write(62 * 1600, &[part(2)]);
    (expected[1], expected[62]) = (72, 13);
    assert_eq!(run(), expected);

    // A descriptor whose memory is gone has no words.
    gpu.destroy_all_but(kept);
    assert_eq!(run()[1], 2);
}

#[test]
fn one_array_holds_images_of_many_formats_and_another_their_samplers() {
    let gpu = Gpu::open();
    let out = gpu.buffer(&[9_f32; 12]);
    let bindings = arrays(&gpu, out, &[Type::SAMPLED_IMAGE, Type::SAMPLER]);
    let describe = |format| Image::describe(format, [2, 1]);
    let images = [
        gpu.image_of(describe(vk::Format::R32_SFLOAT), &[2_f32, 4.0]),
        gpu.image_of(describe(vk::Format::R8_UNORM), &[0_u8, 255]),
        gpu.image_of(describe(vk::Format::R16_SFLOAT), &[0x4800_u16, 0x4c00]),
        gpu.image_of(describe(vk::Format::R16_UNORM), &[u16::MAX, 0]),
        // This makes too many pairs for the shader to have code for each.
        gpu.image_of(describe(vk::Format::R32G32_SFLOAT), &[5_f32, 0.0, 7.0, 0.0]),
    ];
    let write = |binding, ty, element, info: vk::DescriptorImageInfo| unsafe {
        let infos = [info.image_layout(GENERAL)];
        let write = bindings.write(binding, ty).dst_array_element(element);
        gpu.update_descriptor_sets(&[write.image_info(&infos)], &[]);
    };
    for (element, filter) in [(0, vk::Filter::NEAREST), (COUNT - 1, vk::Filter::LINEAR)] {
        let info = vk::SamplerCreateInfo::default().mag_filter(filter);
        let sampler = gpu.own(
            unsafe { gpu.create_sampler(&info, None) },
            ash::Device::destroy_sampler,
        );
        write(
            2,
            Type::SAMPLER,
            element,
            vk::DescriptorImageInfo::default().sampler(sampler),
        );
    }
    let wgsl = "enable wgpu_binding_array;
        @group(0) @binding(0) var<storage, read_write> out: array<f32>;
        @group(0) @binding(1) var images: binding_array<texture_2d<f32>>;
        @group(0) @binding(2) var samplers: binding_array<sampler, 100000>;
        @compute @workgroup_size(12) fn main(@builtin(local_invocation_index) i: u32) {
            out[i] = textureSampleLevel(images[i / 2 * 20000], samplers[i % 2 * 99999], vec2(0.5), 0.0).r;
        }";
    let pipeline = gpu.compute(wgsl, bindings);
    let mut expected = [0.0; 12];
    for ((at, image), texels) in
        (0..)
            .zip(images)
            .zip([[4.0, 3.0], [1.0, 0.5], [16.0, 12.0], [0.0, 0.5], [7.0, 6.0]])
    {
        let info = vk::DescriptorImageInfo::default().image_view(image.view);
        write(1, Type::SAMPLED_IMAGE, at * 20_000, info);
        gpu.run(|it| gpu.dispatch(it, pipeline, bindings));
        expected[2 * at as usize..][..2].copy_from_slice(&texels);
        assert_eq!(gpu.read::<f32>(out), expected);
    }
}

/// A compute shader that stores 1 at the address in its push constants.
#[rustfmt::skip]
fn store_one() -> Vec<u32> {
    use spirv::{AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, Op::*, StorageClass};
    let [main, given, void, function, uint, pointer, block, block_pointer, member_pointer, zero, one, label,
         member, address, bound] = std::array::from_fn(|id| id as u32 + 1);
    let pushed = StorageClass::PushConstant as u32;
    let code: &[(spirv::Op, &[u32])] = &[
        (spirv::Op::Capability, &[Capability::Shader as u32]),
        (spirv::Op::Capability, &[Capability::PhysicalStorageBufferAddresses as u32]),
        (MemoryModel, &[AddressingModel::PhysicalStorageBuffer64 as u32, 1]),
        (EntryPoint, &[ExecutionModel::GLCompute as u32, main, u32::from_le_bytes(*b"main"), 0]),
        (spirv::Op::ExecutionMode, &[main, ExecutionMode::LocalSize as u32, 1, 1, 1]),
        (MemberDecorate, &[block, 0, Decoration::Offset as u32, 0]),
        (TypeVoid, &[void]),
        (TypeFunction, &[function, void]),
        (TypeInt, &[uint, 32, 0]),
        (TypePointer, &[pointer, StorageClass::PhysicalStorageBuffer as u32, uint]),
        (TypeStruct, &[block, pointer]),
        (TypePointer, &[block_pointer, pushed, block]),
        (TypePointer, &[member_pointer, pushed, pointer]),
        (Constant, &[uint, zero, 0]),
        (Constant, &[uint, one, 1]),
        (Variable, &[block_pointer, given, pushed]),
        (Function, &[void, main, 0, function]),
        (Label, &[label]),
        (AccessChain, &[member_pointer, member, given, zero]),
        (Load, &[pointer, address, member]),
        (Store, &[address, one, 2, 4]),
        (Return, &[]),
        (FunctionEnd, &[]),
    ];
    assemble(code, bound)
}

#[test]
fn an_address_reaches_its_own_buffer_and_not_the_rest_of_the_memory() {
    let gpu = Gpu::open();
    let all = gpu.buffer(&[0_u32; 12]);
    let bindings = gpu.storage(&[all]);
    let pipeline = gpu
        .try_compute(&store_one(), bindings, &Default::default())
        .unwrap();
    let kept = gpu.object_count();
    let info = vk::BufferDeviceAddressInfo::default().buffer(gpu.buffer_in(all.memory, 16, 16));
    let address = unsafe { gpu.get_buffer_device_address(&info) };
    let store_at = |offsets: &[i64]| {
        gpu.run(|it| {
            for &offset in offsets {
                gpu.push(
                    it,
                    bindings.layout,
                    0,
                    &[address.wrapping_add_signed(offset)],
                );
                gpu.dispatch(it, pipeline, bindings);
            }
        });
        gpu.read::<u32>(all)
    };
    let expected = [0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0];
    assert_eq!(store_at(&[-4, 0, 12, 16, 1 << 32]), expected);
    gpu.destroy_all_but(kept);
    assert_eq!(store_at(&[4]), expected, "the buffer is destroyed");
}
