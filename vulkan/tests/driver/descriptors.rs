//! Descriptor sets and their updates, push constants, and dispatches.

use ash::vk::{self, DescriptorType as Type};

use crate::harness::*;

/// Stores the first words of bindings 1 and 4 in binding 0.
const GATHER: &str = "
    @group(0) @binding(0) var<storage, read_write> out: array<u32>;
    @group(0) @binding(1) var<storage> first: u32;
    @group(0) @binding(4) var<storage> second: u32;
    @compute @workgroup_size(1) fn main() { out[0] = first; out[1] = second; }";

/// The bindings of [`GATHER`], out of order and with an empty one among them.
fn gather_bindings(gpu: &Gpu, ty: Type) -> Bindings {
    let [second, out, first, empty] = [4, 0, 1, 2].map(|index| binding(index, ty));
    gpu.bindings(&[second, out, empty.descriptor_count(0), first])
}

fn gather(gpu: &Gpu, bindings: Bindings, out: Buffer, offsets: &[u32]) -> Vec<u32> {
    let pipeline = gpu.compute(GATHER, bindings);
    gpu.run(|it| {
        gpu.bind(it, pipeline, bindings, offsets);
        unsafe { gpu.cmd_dispatch(it, 1, 1, 1) };
    });
    gpu.read(out)
}

#[test]
fn writes_copies_and_templates_run_on_into_later_bindings() {
    let (gpu, ty) = (Gpu::open(), Type::STORAGE_BUFFER);
    let out = gpu.buffer(&[0_u32; 2]);
    let [one, two, three] = [1_u32, 2, 3].map(|word| whole(gpu.buffer(&[word])));
    let (bindings, infos) = (gather_bindings(&gpu, ty), [whole(out), one, two]);
    unsafe { gpu.update_descriptor_sets(&[bindings.write(0, ty).buffer_info(&infos)], &[]) };
    assert_eq!(gather(&gpu, bindings, out, &[]), [1, 2]);

    let entry = vk::DescriptorUpdateTemplateEntry {
        dst_binding: 1,
        dst_array_element: 0,
        descriptor_count: 2,
        descriptor_type: ty,
        offset: size_of_val(&one),
        stride: 2 * size_of_val(&one),
    };
    let (entries, data) = ([entry], [two, three, two, one]);
    let info = vk::DescriptorUpdateTemplateCreateInfo::default()
        .descriptor_update_entries(&entries)
        .descriptor_set_layout(bindings.set_layout);
    unsafe {
        let template = gpu.create_descriptor_update_template(&info, None).unwrap();
        gpu.update_descriptor_set_with_template(bindings.set, template, data.as_ptr().cast());
        gpu.destroy_descriptor_update_template(template, None);
    }
    assert_eq!(gather(&gpu, bindings, out, &[]), [3, 1]);

    let copied = gather_bindings(&gpu, ty);
    let copy = vk::CopyDescriptorSet::default()
        .src_set(bindings.set)
        .dst_set(copied.set)
        .descriptor_count(3);
    unsafe { gpu.update_descriptor_sets(&[], &[copy]) };
    gpu.write(out, &[0_u32; 2]);
    assert_eq!(gather(&gpu, copied, out, &[]), [3, 1]);
}

#[test]
fn a_write_of_one_buffer_finds_its_binding_before_and_after_a_gap() {
    let (gpu, ty) = (Gpu::open(), Type::STORAGE_BUFFER);
    let bindings = gpu.bindings(&[0, 1, 4, 5, 6].map(|index| binding(index, ty)));
    let write = |binding, info| unsafe {
        gpu.update_descriptor_sets(&[bindings.write(binding, ty).buffer_info(&[info])], &[]);
    };
    let (out, other) = (gpu.buffer(&[0_u32; 2]), gpu.buffer(&[77_u32]));
    let words = whole(gpu.buffer(&Vec::from_iter(0..32_u32)));
    write(0, whole(out));
    write(1, words.offset(16));
    write(4, words.offset(32));
    assert_eq!(gather(&gpu, bindings, out, &[]), [4, 8]);

    write(1, words.offset(64));
    assert_eq!(gather(&gpu, bindings, out, &[]), [16, 8]);
    write(1, whole(other));
    assert_eq!(gather(&gpu, bindings, out, &[]), [77, 8]);
}

#[test]
fn dynamic_offsets_go_by_binding_and_add_to_the_descriptors_own() {
    let (gpu, ty) = (Gpu::open(), Type::STORAGE_BUFFER_DYNAMIC);
    let (out, words) = (
        gpu.buffer(&[0_u32; 2]),
        gpu.buffer(&Vec::from_iter(0..32_u32)),
    );
    let infos = [
        whole(out),
        whole(words).range(4),
        whole(words).offset(16).range(4),
    ];
    let bindings = gather_bindings(&gpu, ty);
    unsafe { gpu.update_descriptor_sets(&[bindings.write(0, ty).buffer_info(&infos)], &[]) };
    assert_eq!(gather(&gpu, bindings, out, &[0, 48, 64]), [12, 20]);
}

#[test]
fn an_unused_descriptor_may_be_unwritten_or_outlive_its_memory() {
    let (gpu, ty) = (Gpu::open(), Type::STORAGE_BUFFER);
    let out = gpu.buffer(&[7_u32, 0]);
    let mut entries = [0, 1, 4, 5, 6].map(|index| binding(index, ty));
    entries[4] = binding(6, Type::COMBINED_IMAGE_SAMPLER).descriptor_count(100);
    let bindings = gpu.bindings(&entries);
    unsafe {
        let info = vk::MemoryAllocateInfo::default().allocation_size(1 << 20);
        let memory = gpu.allocate_memory(&info, None).unwrap();
        let stale = whole(out).buffer(gpu.buffer_in(memory, 0, 64));
        let input = whole(gpu.buffer(&[3_u32]));
        let infos = [whole(out), input, input, stale];
        gpu.update_descriptor_sets(&[bindings.write(0, ty).buffer_info(&infos)], &[]);
        gpu.free_memory(memory, None);
    }
    assert_eq!(gather(&gpu, bindings, out, &[]), [3, 3]);
}

#[test]
fn an_immutable_sampler_reads_a_swizzled_view_of_another_format() {
    let gpu = Gpu::open();
    let info = Image::describe(vk::Format::R32_UINT, [2, 1]);
    let image = gpu.image_of(
        info.flags(vk::ImageCreateFlags::MUTABLE_FORMAT),
        &[0xff_u32, 0xff00],
    );
    let swizzle = vk::ComponentMapping::default()
        .r(vk::ComponentSwizzle::G)
        .g(vk::ComponentSwizzle::R)
        .b(vk::ComponentSwizzle::ONE);
    let views = [vk::DescriptorImageInfo {
        sampler: vk::Handle::from_raw(0xbad),
        image_view: gpu.view(&image, vk::Format::R8G8B8A8_UNORM, swizzle),
        image_layout: GENERAL,
    }];
    let repeating = unsafe { gpu.create_sampler(&Default::default(), None) };
    let samplers = [gpu.own(repeating, ash::Device::destroy_sampler)];
    let bindings = gpu.bindings(&[
        binding(0, Type::STORAGE_BUFFER),
        binding(1, Type::SAMPLED_IMAGE),
        binding(2, Type::SAMPLER).immutable_samplers(&samplers),
    ]);
    let out = gpu.buffer(&[9.0_f32; 4]);
    let buffers = [whole(out)];
    let writes = [
        bindings
            .write(0, Type::STORAGE_BUFFER)
            .buffer_info(&buffers),
        bindings.write(1, Type::SAMPLED_IMAGE).image_info(&views),
    ];
    unsafe { gpu.update_descriptor_sets(&writes, &[]) };
    let sample = "
        @group(0) @binding(0) var<storage, read_write> out: vec4f;
        @group(0) @binding(1) var image: texture_2d<f32>;
        @group(0) @binding(2) var repeating: sampler;
        @compute @workgroup_size(1) fn main() { out = textureSampleLevel(image, repeating, vec2f(1.25), 0); }";
    let pipeline = gpu.compute(sample, bindings);
    gpu.run(|it| gpu.dispatch(it, pipeline, bindings));
    assert_eq!(gpu.read::<f32>(out), [0.0, 1.0, 1.0, 0.0]);
}

#[test]
fn a_pool_has_room_again_once_it_is_reset() {
    let gpu = Gpu::open();
    let layouts = [gpu.bindings(&[]).set_layout; 2];
    unsafe {
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(3);
        let pool = gpu.create_descriptor_pool(&info, None);
        let pool = gpu.own(pool, ash::Device::destroy_descriptor_pool);
        let two = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool)
            .set_layouts(&layouts);
        let allocate = || gpu.allocate_descriptor_sets(&two).map(|sets| sets.len());
        assert_eq!(allocate(), Ok(2));
        assert_eq!(allocate(), Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY));
        gpu.reset_descriptor_pool(pool, Default::default()).unwrap();
        assert_eq!(allocate(), Ok(2));
    }
}

#[test]
fn dispatches_start_at_their_base_and_see_each_word_that_was_pushed() {
    let gpu = Gpu::open();
    let out = gpu.buffer(&[0_u32; 6]);
    let (bindings, arguments) = (gpu.storage(&[out]), gpu.buffer(&[9_u32, 1, 1, 1]));
    let store = "
        var<immediate> pushed: vec2u;
        @group(0) @binding(0) var<storage, read_write> out: array<u32>;
        @compute @workgroup_size(1)
        fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) count: vec3u) {
            out[id.x] = pushed.x + pushed.y + count.x;
        }";
    let pipeline = gpu.compute(store, bindings);
    gpu.run(|it| unsafe {
        gpu.push(it, bindings.layout, 0, &[100_u32, 10]);
        gpu.bind(it, pipeline, bindings, &[]);
        gpu.cmd_dispatch_base(it, 3, 0, 0, 2, 1, 1);
        gpu.push(it, bindings.layout, 1, &[20_u32]);
        gpu.cmd_dispatch_indirect(it, arguments.handle, 4);
    });
    assert_eq!(gpu.read::<u32>(out), [121, 0, 0, 112, 112, 0]);
}

/// naga writes no specialization constant, so one of its plain ones is made into one.
#[test]
fn a_specialization_constant_takes_its_bytes() {
    use spirv::{Decoration, Op};
    let gpu = Gpu::open();
    let out = gpu.buffer(&[0_u32]);
    let bindings = gpu.storage(&[out]);
    let mut words = spirv(
        "@group(0) @binding(0) var<storage, read_write> out: u32;
        @compute @workgroup_size(1) fn main() { out = 12345; }",
    );
    let opening = |op: Op| 4 << 16 | op as u32;
    let constant = words.iter().position(|&word| word == 12345).unwrap() - 3;
    words[constant] = opening(Op::SpecConstant);
    let decoration = [
        opening(Op::Decorate),
        words[constant + 2],
        Decoration::SpecId as u32,
        7,
    ];
    let first = words
        .iter()
        .position(|&word| word == decoration[0])
        .unwrap();
    words.splice(first..first, decoration);

    let entries = [vk::SpecializationMapEntry::default()
        .constant_id(7)
        .offset(1)
        .size(4)];
    let constants = vk::SpecializationInfo::default()
        .map_entries(&entries)
        .data(&[9, 1, 2, 0, 0]);
    let pipeline = gpu.try_compute(&words, bindings, &constants).unwrap();
    gpu.run(|it| gpu.dispatch(it, pipeline, bindings));
    assert_eq!(gpu.read::<u32>(out), [0x201]);
}

#[test]
fn inline_uniform_blocks_are_written_and_copied_by_the_byte_between_uses() {
    const INLINE: vk::DescriptorType = vk::DescriptorType::INLINE_UNIFORM_BLOCK;
    const SHOW: &str = "
        @group(0) @binding(0) var<storage, read_write> out: vec4u;
        @group(0) @binding(1) var<uniform> first: u32;
        @group(0) @binding(2) var<uniform> second: vec3u;
        @compute @workgroup_size(1) fn main() { out = vec4u(first, second); }";
    let gpu = Gpu::open();
    let (out, storage) = (gpu.buffer(&[0_u32; 4]), vk::DescriptorType::STORAGE_BUFFER);
    let blocks = [(1, 4), (2, 12)].map(|(at, size)| binding(at, INLINE).descriptor_count(size));
    let bindings = gpu.bindings(&[binding(0, storage), blocks[0], blocks[1]]);
    let pipeline = gpu.compute(SHOW, bindings);
    let shown = |writes: &[_], copies: &[_]| {
        unsafe { gpu.update_descriptor_sets(writes, copies) };
        gpu.run(|it| gpu.dispatch(it, pipeline, bindings));
        gpu.read::<u32>(out)
    };
    // It runs on into the second block.
    let bytes = bytemuck::cast_slice(&[1_u32, 2, 3, 4]);
    let mut block = vk::WriteDescriptorSetInlineUniformBlock::default().data(bytes);
    let both = bindings
        .write(1, INLINE)
        .descriptor_count(16)
        .push_next(&mut block);
    let target = [whole(out)];
    assert_eq!(
        shown(
            &[bindings.write(0, storage).buffer_info(&target), both],
            &[]
        ),
        [1, 2, 3, 4]
    );
    let copy = vk::CopyDescriptorSet::default()
        .src_set(bindings.set)
        .src_binding(1)
        .dst_set(bindings.set)
        .dst_binding(2)
        .dst_array_element(8)
        .descriptor_count(4);
    assert_eq!(shown(&[], &[copy]), [1, 2, 3, 1]);
}

#[test]
fn a_push_keeps_the_descriptors_that_it_leaves_out_and_changes_no_earlier_dispatch() {
    const ADD: &str = "
        @group(0) @binding(0) var<storage, read_write> sum: u32;
        @group(0) @binding(1) var<storage> term: u32;
        @compute @workgroup_size(1) fn main() { sum += term; }";
    let gpu = Gpu::open_with(&[], &[ash::khr::push_descriptor::NAME]);
    let pushes = ash::khr::push_descriptor::Device::new(&gpu.instance, &gpu);
    let (point, storage) = (
        vk::PipelineBindPoint::COMPUTE,
        vk::DescriptorType::STORAGE_BUFFER,
    );
    let [sum, ten, hundred] = [1_u32, 10, 100].map(|value| gpu.buffer(&[value]));
    let entries = [0, 1].map(|at| binding(at, storage));
    let bindings = gpu.layouts(
        &entries,
        vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR,
    );
    let pipeline = gpu.compute(ADD, bindings);
    let runs = [vk::DescriptorUpdateTemplateEntry::default()
        .dst_binding(1)
        .descriptor_count(1)
        .descriptor_type(storage)];
    let info = vk::DescriptorUpdateTemplateCreateInfo::default()
        .template_type(vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR)
        .descriptor_update_entries(&runs)
        .pipeline_bind_point(point)
        .pipeline_layout(bindings.layout);
    let template = unsafe { gpu.create_descriptor_update_template(&info, None) };
    let template = gpu.own(template, ash::Device::destroy_descriptor_update_template);
    gpu.run(|it| unsafe {
        let (first, second) = ([sum, ten].map(whole), [whole(hundred)]);
        let write = bindings.write(0, storage).buffer_info(&first);
        gpu.cmd_bind_pipeline(it, point, pipeline);
        pushes.cmd_push_descriptor_set(it, point, bindings.layout, 0, &[write]);
        gpu.cmd_dispatch(it, 1, 1, 1);
        gpu.barrier(it);
        pushes.cmd_push_descriptor_set_with_template(
            it,
            template,
            bindings.layout,
            0,
            second.as_ptr().cast(),
        );
        gpu.cmd_dispatch(it, 1, 1, 1);
    });
    assert_eq!(gpu.read::<u32>(sum), [111]);
}
