//! Memory that resources share, and transfers.

use ash::vk::{self, ImageAspectFlags as Aspects, ImageUsageFlags as Usage};

use crate::harness::*;

fn layers(level: u32) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers::default()
        .aspect_mask(Aspects::COLOR)
        .mip_level(level)
        .layer_count(1)
}

#[test]
fn buffers_that_alias_see_each_others_bytes_in_memory_that_starts_as_zeros() {
    let gpu = Gpu::open();
    let memory = gpu.memory(512);
    let (all, half) = (
        gpu.buffer_in(memory, 0, 512),
        gpu.buffer_in(memory, 256, 15),
    );
    let copy = vk::BufferCopy::default()
        .src_offset(259)
        .dst_offset(1)
        .size(3);
    gpu.run(|it| unsafe {
        gpu.cmd_update_buffer(it, half, 0, &[1, 2, 3, 4]);
        gpu.cmd_fill_buffer(it, half, 4, vk::WHOLE_SIZE, 0x0807_0605);
        gpu.barrier(it);
        gpu.cmd_copy_buffer(it, all, all, &[copy]);
    });
    let mut expected = [0_u8; 512];
    expected[1..4].copy_from_slice(&[4, 5, 6]);
    expected[256..268].copy_from_slice(&[1, 2, 3, 4, 5, 6, 7, 8, 5, 6, 7, 8]);
    gpu.map(memory, 512, |bytes: &mut [u8]| assert_eq!(bytes, expected));
}

#[test]
fn images_that_alias_have_the_same_texels() {
    let gpu = Gpu::open();
    let info = Image::describe(FLOAT, [2, 1]).flags(vk::ImageCreateFlags::ALIAS);
    let (first, memory) = gpu.image_and_memory(info);
    unsafe {
        let handle = gpu.own(gpu.create_image(&info, None), ash::Device::destroy_image);
        let color = gray(3.0).color;
        gpu.run(|it| {
            gpu.cmd_clear_color_image(it, first.handle, GENERAL, &color, &[first.range()])
        });
        gpu.bind_image_memory(handle, memory, 0).unwrap();
        assert_eq!(gpu.floats(&Image { handle, ..first }), [3.0; 2]);
    }
}

#[test]
fn the_host_finds_the_texels_of_a_linear_image_where_its_layout_says() {
    let gpu = Gpu::open();
    let info = Image::describe(FLOAT, [3, 2]).tiling(vk::ImageTiling::LINEAR);
    let (image, memory) = gpu.image_and_memory(info);
    let first = vk::ImageSubresource::default().aspect_mask(Aspects::COLOR);
    let layout = unsafe { gpu.get_image_subresource_layout(image.handle, first) };
    gpu.map(
        memory,
        layout.offset + layout.size,
        |floats: &mut [f32]| {
            for (x, y) in (0..3).flat_map(|x| [(x, 0), (x, 1)]) {
                floats[((layout.offset + y * layout.row_pitch) / 4 + x) as usize] =
                    (10 * y + x) as f32;
            }
        },
    );
    assert_eq!(gpu.floats(&image), [0.0, 1.0, 2.0, 10.0, 11.0, 12.0]);
}

#[test]
fn a_copy_from_a_buffer_skips_what_its_row_length_and_image_height_say() {
    let gpu = Gpu::open();
    let image = gpu.image(Image::describe(vk::Format::R8_UINT, [2, 2]).array_layers(2));
    let from = gpu.buffer(&Vec::from_iter(0..15_u8));
    let copy = image.whole_copy(Aspects::COLOR).buffer_offset(1);
    let copy = [copy.buffer_row_length(3).buffer_image_height(3)];
    gpu.run(|it| unsafe {
        gpu.cmd_copy_buffer_to_image(it, from.handle, image.handle, GENERAL, &copy)
    });
    assert_eq!(
        gpu.texels::<u8>(&image, Aspects::COLOR),
        [1, 2, 4, 5, 10, 11, 13, 14]
    );
}

#[test]
fn blits_shrink_a_level_into_the_next_and_mirror_it_into_another_format() {
    let gpu = Gpu::open();
    let texels = [1.0_f32, 3.0, 10.0, 30.0, 5.0, 7.0, 50.0, 70.0];
    let source = gpu.image_of(Image::describe(FLOAT, [4, 2]).mip_levels(2), &texels);
    let target = gpu.image(Image::describe(vk::Format::R32G32_SFLOAT, [2, 1]));
    let corners = |from, to, height| {
        [(from, 0, 0), (to, height, 1)].map(|(x, y, z)| vk::Offset3D { x, y, z })
    };
    let blit = |from_level, src_offsets, to_level, dst_offsets| vk::ImageBlit {
        src_subresource: layers(from_level),
        src_offsets,
        dst_subresource: layers(to_level),
        dst_offsets,
    };
    let shrink = blit(0, corners(0, 4, 2), 1, corners(0, 2, 1));
    let mirror = blit(1, corners(0, 2, 1), 0, corners(2, 0, 1));
    gpu.run(|it| unsafe {
        for (to, blit) in [(source.handle, shrink), (target.handle, mirror)] {
            gpu.cmd_blit_image(
                it,
                source.handle,
                GENERAL,
                to,
                GENERAL,
                &[blit],
                vk::Filter::LINEAR,
            );
            gpu.barrier(it);
        }
    });
    assert_eq!(
        gpu.texels::<[f32; 2]>(&target, Aspects::COLOR),
        [[40.0, 0.0], [4.0, 0.0]]
    );
}

#[test]
fn texels_become_compressed_blocks_and_texels_again() {
    let gpu = Gpu::open();
    let (plain, words) = (
        Image::describe(vk::Format::R32G32_UINT, [2, 1]),
        [1_u32, 2, 3, 4],
    );
    let (source, target) = (gpu.image_of(plain, &words), gpu.image(plain));
    let usage = plain.usage & !(Usage::COLOR_ATTACHMENT | Usage::INPUT_ATTACHMENT);
    let blocks = gpu.image(Image::describe(vk::Format::BC1_RGB_UNORM_BLOCK, [6, 3]).usage(usage));
    gpu.run(|it| unsafe {
        for (from, to) in [(source, blocks), (blocks, target)] {
            let copy = vk::ImageCopy::default()
                .src_subresource(layers(0))
                .dst_subresource(layers(0))
                .extent(from.info.extent);
            gpu.cmd_copy_image(it, from.handle, GENERAL, to.handle, GENERAL, &[copy]);
            gpu.barrier(it);
        }
    });
    assert_eq!(
        gpu.texels::<[u32; 2]>(&target, Aspects::COLOR)
            .as_flattened(),
        words
    );
}

#[test]
fn a_clear_of_depth_leaves_stencil_and_other_layers_alone() {
    let gpu = Gpu::open();
    let image = gpu.image(Image::describe(vk::Format::D32_SFLOAT_S8_UINT, [1, 1]).array_layers(2));
    let later_depth = image
        .range()
        .base_array_layer(1)
        .aspect_mask(Aspects::DEPTH);
    gpu.run(|it| unsafe {
        for (depth, stencil, range) in [(0.25, 3, image.range()), (0.5, 4, later_depth)] {
            let value = vk::ClearDepthStencilValue { depth, stencil };
            gpu.cmd_clear_depth_stencil_image(it, image.handle, GENERAL, &value, &[range]);
            gpu.barrier(it);
        }
    });
    assert_eq!(gpu.texels::<f32>(&image, Aspects::DEPTH), [0.25, 0.5]);
    assert_eq!(gpu.texels::<u8>(&image, Aspects::STENCIL), [3, 3]);
}

#[test]
fn the_copies_of_vulkan_1_3_take_all_the_layers_that_remain() {
    let gpu = Gpu::open();
    let image = gpu.image(Image::describe(FLOAT, [1, 1]).array_layers(3));
    let from = gpu.buffer(&[1.0_f32, 2.0, 3.0]);
    let layers = vk::ImageSubresourceLayers::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .base_array_layer(1)
        .layer_count(vk::REMAINING_ARRAY_LAYERS);
    let regions = [vk::BufferImageCopy2::default()
        .buffer_offset(4)
        .image_subresource(layers)
        .image_extent(image.info.extent)];
    let info = vk::CopyBufferToImageInfo2::default()
        .src_buffer(from.handle)
        .dst_image(image.handle)
        .dst_image_layout(GENERAL)
        .regions(&regions);
    gpu.run(|it| unsafe { gpu.cmd_copy_buffer_to_image2(it, &info) });
    assert_eq!(gpu.floats(&image), [0.0, 2.0, 3.0]);
}
