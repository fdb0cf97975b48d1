//! isogfx inside a program that already uses wgpu.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use isogfx::{
    sharing::{self, wgpu},
    *,
};
use wgpu::{BufferUsages as Usages, TextureUsages, util::DeviceExt};

use crate::support::*;

tests! {
    a_dispatch_updates_an_imported_buffer,
    a_draw_lands_in_an_imported_texture,
    exported_objects_outlive_their_handles,
    a_default_device_gives_lower_limits_and_the_descriptor_gives_all,
    the_owner_keeps_its_error_handler,
    objects_of_another_device_are_refused,
    unusable_objects_are_refused,
    a_write_needs_the_usage_that_wgpu_wants,
    mip_generation_needs_the_usages_that_it_draws_with,
    a_device_that_its_owner_destroys_is_lost,
    only_the_wgpu_back_end_shares,
}

/// The program that owns the wgpu device.
struct Host {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

fn adapter() -> wgpu::Adapter {
    static INSTANCE: std::sync::LazyLock<wgpu::Instance> = std::sync::LazyLock::new(|| {
        let flags = wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL;
        wgpu::Instance::new(wgpu::InstanceDescriptor {
            flags,
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        })
    });
    pollster::block_on(INSTANCE.request_adapter(&Default::default())).unwrap()
}

impl Host {
    fn new() -> Self {
        let (device, queue) =
            pollster::block_on(adapter().request_device(&Default::default())).unwrap();
        Self { device, queue }
    }

    fn open(&self) -> Result<Rig> {
        sharing::open(&self.device, &self.queue, &DeviceOptions::default()).map(Rig)
    }

    fn buffer(&self, words: &[u32], usage: Usages) -> wgpu::Buffer {
        let contents = bytemuck::cast_slice(words);
        self.device
            .create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: None,
                contents,
                usage,
            })
    }

    /// A texture of one texel.
    fn texture(&self, dimension: wgpu::TextureDimension, usage: TextureUsages) -> wgpu::Texture {
        self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d::default(),
            mip_level_count: 1,
            sample_count: 1,
            dimension,
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage,
            view_formats: &[wgpu::TextureFormat::Rgba8UnormSrgb],
            texture_binding_view_dimension: None,
        })
    }

    /// The word that `copy` puts into a buffer, read with wgpu alone.
    fn read(&self, copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer)) -> u32 {
        let staging = self.buffer(&[0], Usages::MAP_READ | Usages::COPY_DST);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        copy(&mut encoder, &staging);
        self.queue.submit([encoder.finish()]);
        staging.map_async(wgpu::MapMode::Read, .., |result| result.unwrap());
        self.device
            .poll(wgpu::PollType::wait_indefinitely())
            .unwrap();
        bytemuck::pod_read_unaligned(&staging.get_mapped_range(..).unwrap())
    }

    fn first_word(&self, source: &wgpu::Buffer) -> u32 {
        self.read(|encoder, staging| encoder.copy_buffer_to_buffer(source, 0, staging, 0, 4))
    }

    fn first_texel(&self, source: &wgpu::Texture) -> [u8; 4] {
        let word = self.read(|encoder, buffer| {
            let target = wgpu::TexelCopyBufferInfo {
                buffer,
                layout: Default::default(),
            };
            encoder.copy_texture_to_buffer(
                source.as_image_copy(),
                target,
                wgpu::Extent3d::default(),
            );
        });
        word.to_le_bytes()
    }
}

const D2: wgpu::TextureDimension = wgpu::TextureDimension::D2;

fn a_dispatch_updates_an_imported_buffer(_: &Rig) -> Result<()> {
    let host = Host::new();
    let (rig, raw) = (
        host.open()?,
        host.buffer(&[0], Usages::STORAGE | Usages::COPY_SRC | Usages::COPY_DST),
    );
    let buffer = sharing::import_buffer(&rig, "counter", &raw)?;
    assert_eq!(buffer.size(), 4);
    host.queue
        .write_buffer(&raw, 0, bytemuck::bytes_of(&41_u32));
    rig.run(&rig.compute(INCREMENT)?, &[Resource::buffer(&buffer)])?;
    assert_eq!(buffer.read::<u32>(..)?, [42]);
    buffer.destroy();
    rig.wait()?;
    assert_eq!(host.first_word(&raw), 42);
    Ok(())
}

fn a_draw_lands_in_an_imported_texture(_: &Rig) -> Result<()> {
    let host = Host::new();
    let (rig, raw) = (
        host.open()?,
        host.texture(
            D2,
            TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
        ),
    );
    let texture = sharing::import_texture(&rig, "picture", &raw)?;
    let usage = TextureUsage::RENDER_TARGET | TextureUsage::COPY_SRC | TextureUsage::FORMAT_VIEWS;
    assert_eq!(*texture.desc(), TextureDesc::d2(1, 1, RGBA8, usage));
    let fragment =
        "layout(location = 0) out vec4 color; void main() { color = vec4(1, 0, 0.2, 1); }";
    let pipeline = rig.pipeline(&rig.shaders(COVER, fragment)?.with_target(RGBA8))?;
    let mut encoder = rig.encoder();
    let mut pass = encoder.render_pass("draw", ColorTarget::clear(&texture, BLACK))?;
    pass.set_pipeline(&pipeline)?;
    pass.draw(0..3, 0..1)?;
    pass.end();
    encoder.submit()?;
    texture.destroy();
    rig.wait()?;
    assert_eq!(host.first_texel(&raw), [255, 0, 51, 255]);
    Ok(())
}

fn exported_objects_outlive_their_handles(rig: &Rig) -> Result<()> {
    let (device, queue) = sharing::export_device(rig)?;
    let host = Host { device, queue };
    let buffer = rig.buffer("word", &[7_u32])?;
    let texture = rig.create_texture_with(
        "texel",
        TextureDesc::d2(1, 1, RGBA8, TextureUsage::SAMPLED),
        &[1_u8, 2, 3, 4],
    )?;
    let (raw_buffer, raw_texture) = (
        sharing::export_buffer(&buffer)?,
        sharing::export_texture(&texture)?,
    );
    host.queue
        .write_buffer(&raw_buffer, 0, bytemuck::bytes_of(&8_u32));
    assert_eq!(buffer.read::<u32>(..)?, [8]);
    buffer.destroy();
    texture.destroy();
    rig.wait()?;
    assert_eq!(
        (host.first_word(&raw_buffer), host.first_texel(&raw_texture)),
        (8, [1, 2, 3, 4])
    );
    refused!(sharing::export_buffer(&buffer), Destroyed, "word");
    refused!(sharing::export_texture(&texture), Destroyed, "texel");
    refused!(
        sharing::export_buffer(&rig.create_buffer("small", 16, BufferUsage::UNIFORM)?),
        Unsupported,
        "copy-src"
    );
    Ok(())
}

fn a_default_device_gives_lower_limits_and_the_descriptor_gives_all(_: &Rig) -> Result<()> {
    let host = Host::new();
    assert_eq!(host.open()?.limits().max_push_constant_size, 0);
    let options = DeviceOptions {
        features: Features::GEOMETRY,
        ..DeviceOptions::default()
    };
    refused!(
        sharing::open(&host.device, &host.queue, &options),
        FeatureUnavailable,
        "geometry"
    );
    let adapter = adapter();
    let descriptor = sharing::device_descriptor(&adapter, &options)?;
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    let device = sharing::open(&device, &queue, &options)?;
    assert_eq!(
        (device.features(), *device.limits()),
        (Features::GEOMETRY, Limits::DEFAULT)
    );
    Ok(())
}

fn the_owner_keeps_its_error_handler(_: &Rig) -> Result<()> {
    let (host, errors) = (Host::new(), Arc::new(AtomicU32::new(0)));
    let counter = Arc::clone(&errors);
    host.device.on_uncaptured_error(Arc::new(move |_| {
        _ = counter.fetch_add(1, Ordering::Relaxed)
    }));
    let (rig, raw) = (host.open()?, host.buffer(&[0], Usages::COPY_SRC));
    let buffer = sharing::import_buffer(&rig, "gone", &raw)?;
    raw.destroy();
    assert!(
        buffer
            .read::<u32>(..)
            .unwrap_err()
            .to_string()
            .contains("destroyed")
    );
    assert_eq!(errors.load(Ordering::Relaxed), 0);
    host.queue.write_buffer(&raw, 0, &[0; 4]);
    assert_eq!(errors.load(Ordering::Relaxed), 1);
    assert_eq!(rig.buffer("next", &[5_u32])?.read::<u32>(..)?, [5]);
    Ok(())
}

fn objects_of_another_device_are_refused(rig: &Rig) -> Result<()> {
    let host = Host::new();
    refused!(
        sharing::import_buffer(rig, "foreign", &host.buffer(&[0], Usages::STORAGE)),
        WrongDevice,
        "foreign"
    );
    refused!(
        sharing::import_texture(
            rig,
            "foreign",
            &host.texture(D2, TextureUsages::TEXTURE_BINDING)
        ),
        WrongDevice,
        "foreign"
    );
    let (_, other_queue) = sharing::export_device(rig)?;
    refused!(
        sharing::open(&host.device, &other_queue, &DeviceOptions::default()),
        NoDevice,
        "another device"
    );
    Ok(())
}

fn unusable_objects_are_refused(_: &Rig) -> Result<()> {
    let host = Host::new();
    let rig = host.open()?;
    let (buffer, texture) = (
        host.buffer(&[0], Usages::STORAGE),
        host.texture(D2, TextureUsages::TEXTURE_BINDING),
    );
    buffer.destroy();
    texture.destroy();
    refused!(
        sharing::import_buffer(&rig, "dead", &buffer),
        Destroyed,
        "dead"
    );
    refused!(
        sharing::import_texture(&rig, "dead", &texture),
        Destroyed,
        "dead"
    );
    let descriptor = wgpu::BufferDescriptor {
        label: None,
        size: 4,
        usage: Usages::STORAGE,
        mapped_at_creation: true,
    };
    refused!(
        sharing::import_buffer(&rig, "open", &host.device.create_buffer(&descriptor)),
        Unsupported,
        "unmap"
    );
    refused!(
        sharing::import_buffer(&rig, "odd", &host.buffer(&[0; 5], Usages::UNIFORM)),
        Unsupported,
        "20",
        "16"
    );
    let row = host.texture(wgpu::TextureDimension::D1, TextureUsages::TEXTURE_BINDING);
    refused!(
        sharing::import_texture(&rig, "row", &row),
        Unsupported,
        "1D"
    );
    Ok(())
}

fn a_write_needs_the_usage_that_wgpu_wants(_: &Rig) -> Result<()> {
    let host = Host::new();
    let rig = host.open()?;
    let import = |usage| sharing::import_buffer(&rig, "words", &host.buffer(&[0; 64], usage));
    refused!(
        import(Usages::VERTEX)?.write(0, &[1_u32]),
        Unsupported,
        "COPY_DST"
    );
    let buffer = import(Usages::COPY_SRC | Usages::COPY_DST)?;
    refused!(buffer.write(1, &[1_u8]), Unsupported, "STORAGE");
    // So many writes to one of isogfx's own buffers would be made by a shader.
    let frame = rig.begin_frame()?;
    (0..32).try_for_each(|at| buffer.write(8 * at, &[1_u32]))?;
    frame.end()?;
    assert_eq!(buffer.read::<u32>(..)?, [1, 0].repeat(32));
    Ok(())
}

fn mip_generation_needs_the_usages_that_it_draws_with(_: &Rig) -> Result<()> {
    let host = Host::new();
    let rig = host.open()?;
    let import = |usage| {
        let raw = host.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d {
                width: 2,
                ..Default::default()
            },
            mip_level_count: 2,
            sample_count: 1,
            dimension: D2,
            format: wgpu::TextureFormat::R8Unorm,
            usage: usage | TextureUsages::COPY_SRC | TextureUsages::COPY_DST,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        sharing::import_texture(&rig, "picture", &raw)
    };
    let mut encoder = rig.encoder();
    refused!(
        encoder.generate_mipmaps(&import(TextureUsages::TEXTURE_BINDING)?),
        MissingUsage,
        "render-target"
    );
    let texture = import(TextureUsages::TEXTURE_BINDING | TextureUsages::RENDER_ATTACHMENT)?;
    texture.write(&[90_u8; 2])?;
    encoder.generate_mipmaps(&texture)?;
    encoder.submit()?;
    assert_eq!(texture.level(1).read::<u8>()?, [90]);
    Ok(())
}

fn a_device_that_its_owner_destroys_is_lost(_: &Rig) -> Result<()> {
    let host = Host::new();
    let rig = host.open()?;
    host.device.destroy();
    refused!(rig.buffer("late", &[0_u32]), DeviceLost);
    refused!(host.open(), DeviceLost);
    Ok(())
}

fn only_the_wgpu_back_end_shares(_: &Rig) -> Result<()> {
    let (host, soft) = (Host::new(), Rig(open(Backend::Soft)?));
    refused!(
        sharing::export_buffer(&soft.buffer("word", &[0_u32])?),
        Unsupported,
        "soft"
    );
    refused!(
        sharing::import_buffer(&soft, "word", &host.buffer(&[0], Usages::STORAGE)),
        Unsupported,
        "soft"
    );
    Ok(())
}
