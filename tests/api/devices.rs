//! Devices, and what all objects share.

use std::process::{Command, ExitCode};

use isogfx::*;

use crate::support::*;

tests![
    a_device_tells_what_it_is_and_has_the_common_defaults,
    features_and_limits_are_asked_for_at_opening,
    the_environment_decides_for_auto,
    auto_takes_only_a_hardware_gpu,
    a_named_back_end_never_falls_back,
    objects_are_shared_between_threads,
    objects_tell_their_label_device_and_life,
    a_destroyed_object_is_a_distinct_error,
    work_recorded_before_a_destroy_still_runs,
    objects_of_different_devices_never_mix,
    a_refused_call_changes_nothing,
    new_memory_reads_as_zero,
    a_lost_device_is_an_error,
];

const CHILD_VARIABLE: &str = "ISOGFX_TEST_OPEN";

/// Where this process was started by [`open_in_child`], prints what opening a device gives.
pub fn run_as_child() -> Option<ExitCode> {
    match std::env::var(CHILD_VARIABLE)
        .ok()?
        .parse::<Backend>()
        .and_then(open)
    {
        Ok(device) => eprint!("{}", device.backend()),
        Err(error) => eprint!("{error}"),
    }
    Some(ExitCode::SUCCESS)
}

/// Opens a device in another process, since the environment belongs to all threads.
fn open_in_child(backend: Backend, environment: &[(&str, &str)]) -> String {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child
        .env_remove("ISOGFX_BACKEND")
        .env(CHILD_VARIABLE, backend.name())
        .envs(environment.iter().copied());
    // A driver or a validation layer may print too.
    let printed = String::from_utf8(child.output().unwrap().stderr).unwrap();
    printed.lines().last().unwrap_or_default().to_owned()
}

fn a_device_tells_what_it_is_and_has_the_common_defaults(rig: &Rig) -> Result<()> {
    assert!(
        adapters()
            .iter()
            .any(|adapter| adapter.name == rig.name() && adapter.backend == rig.backend())
    );
    assert_eq!(rig.features(), Features::empty());
    assert_eq!(*rig.limits(), Limits::DEFAULT);
    assert_eq!(rig.frames_in_flight(), 2);
    Ok(())
}

fn features_and_limits_are_asked_for_at_opening(rig: &Rig) -> Result<()> {
    let limits = Limits {
        max_storage_buffers: 9,
        ..Limits::DEFAULT
    };
    let asked = rig.open(DeviceOptions {
        features: Features::BINDING_ARRAYS,
        limits,
        ..Default::default()
    })?;
    assert_eq!(
        (asked.features(), *asked.limits()),
        (Features::BINDING_ARRAYS, limits)
    );

    let offered = adapters()
        .into_iter()
        .find(|adapter| adapter.backend == rig.backend())
        .unwrap();
    assert_eq!(
        *rig.open(DeviceOptions::default().with_all_offered())?
            .info(),
        offered
    );
    assert_eq!(adapters()[0].features, Features::all());

    let limits = Limits {
        max_texture_size: 1 << 20,
        ..Limits::DEFAULT
    };
    refused!(
        rig.open(DeviceOptions {
            limits,
            ..Default::default()
        }),
        LimitExceeded,
        "max_texture_size",
        "1048576"
    );
    let poor = DeviceInfo {
        features: Features::F16,
        ..offered
    };
    let wants = DeviceOptions {
        features: Features::F16 | Features::F64,
        ..Default::default()
    };
    refused!(wants.grant(&poor), FeatureUnavailable, "features: f64");
    Ok(())
}

fn the_environment_decides_for_auto(rig: &Rig) -> Result<()> {
    let name = rig.backend().name();
    assert_eq!(
        open_in_child(Backend::Auto, &[("ISOGFX_BACKEND", name)]),
        name
    );
    assert_eq!(
        open_in_child(rig.backend(), &[("ISOGFX_BACKEND", "compare")]),
        name
    );
    assert_eq!(
        open_in_child(Backend::Auto, &[("ISOGFX_BACKEND", "metal")]),
        "unknown back end `metal`; the valid ones are: auto, soft, wgpu, compare"
    );
    Ok(())
}

fn auto_takes_only_a_hardware_gpu(_: &Rig) -> Result<()> {
    let hardware = adapters().iter().any(|adapter| adapter.hardware);
    assert_eq!(
        open_in_child(Backend::Auto, &[]),
        if hardware { "wgpu" } else { "soft" }
    );
    assert_eq!(
        open_in_child(Backend::Auto, &[("WGPU_ADAPTER_NAME", "no such adapter")]),
        "soft"
    );
    Ok(())
}

fn a_named_back_end_never_falls_back(_: &Rig) -> Result<()> {
    let hidden = ("WGPU_ADAPTER_NAME", "no such adapter");
    for outcome in [
        open_in_child(Backend::Wgpu, &[hidden]),
        open_in_child(Backend::Compare, &[hidden]),
        open_in_child(Backend::Auto, &[hidden, ("ISOGFX_BACKEND", "wgpu")]),
    ] {
        assert!(outcome.starts_with("no device can be opened"), "{outcome}");
    }
    Ok(())
}

fn objects_are_shared_between_threads(rig: &Rig) -> Result<()> {
    fn shareable<T: Send + Sync + Clone>() {}
    shareable::<(
        Device,
        Buffer,
        Texture,
        TextureView,
        Sampler,
        Shader,
        QuerySet,
        Surface,
    )>();
    shareable::<(
        BindGroupLayout,
        BindGroup,
        RenderPipeline,
        ComputePipeline,
        RenderBundle,
        Error,
    )>();

    let (pipeline, counter) = (rig.compute(INCREMENT)?, rig.buffer("counter", &[0_u32])?);
    std::thread::scope(|scope| {
        let work = || (0..25).try_for_each(|_| rig.run(&pipeline, &[Resource::buffer(&counter)]));
        [(); 4]
            .map(|()| scope.spawn(work))
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })?;
    assert_eq!(counter.read::<u32>(..)?, [100]);
    Ok(())
}

fn objects_tell_their_label_device_and_life(rig: &Rig) -> Result<()> {
    macro_rules! check {
        ($($object:expr => $label:literal,)+) => {$(
            let object = $object?;
            let clone = object.clone();
            assert_eq!((object.label(), object.device(), object.is_alive()), ($label, &rig.0, true));
            object.destroy();
            object.destroy();
            assert!(clone == object && !clone.is_alive());
        )+};
    }
    let pipeline = rig.pipeline(&rig.painter()?.with_target(RGBA8))?;
    check! {
        rig.buffer("données", &[0_u8]) => "données",
        rig.texture("texture", [1, 1], RGBA8) => "texture",
        rig.sampler(SamplerDesc::LINEAR) => "sampler",
        rig.glsl(Stage::Compute, INCREMENT) => "test",
        rig.layout(&[]) => "layout",
        rig.create_bind_group("group", &rig.layout(&[])?, &[]) => "group",
        rig.compute(INCREMENT) => "compute",
        rig.create_render_bundle("bundle", pipeline.target_formats(), |_| Ok(())) => "bundle",
        Ok::<_, Error>(pipeline) => "pipeline",
    }
    Ok(())
}

fn a_destroyed_object_is_a_distinct_error(rig: &Rig) -> Result<()> {
    let (buffer, texture) = (
        rig.buffer("old", &[0_u32])?,
        rig.texture("photo", [1, 1], RGBA8)?,
    );
    let (sampler, pipeline) = (rig.sampler(SamplerDesc::LINEAR)?, rig.compute(INCREMENT)?);
    let with_buffer = rig.group_of(BindingKind::StorageBuffer, Resource::buffer(&buffer))?;
    let with_texture = rig.group_of(BindingKind::SampledTexture, Resource::View(&texture))?;
    let with_sampler = rig.group_of(BindingKind::Sampler, Resource::Sampler(&sampler))?;
    buffer.destroy();
    texture.destroy();
    sampler.destroy();
    pipeline.destroy();

    refused!(buffer.write(0, &[1_u8]), Destroyed, "buffer \"old\"");
    refused!(buffer.read::<u8>(..), Destroyed, "old");
    refused!(texture.write(&[0_u32]), Destroyed, "texture \"photo\"");
    refused!(texture.level_view(0), Destroyed, "photo");
    refused!(
        rig.group_of(BindingKind::StorageBuffer, Resource::buffer(&buffer)),
        Destroyed,
        "old"
    );
    refused!(
        rig.encoder()
            .render_pass("pass", ColorTarget::load(&texture)),
        Destroyed,
        "photo"
    );
    rig.in_compute_pass(|pass| {
        refused!(pass.set_pipeline(&pipeline), Destroyed, "compute");
        refused!(pass.set_bind_group(0, &with_buffer, &[]), Destroyed, "old");
        refused!(
            pass.set_bind_group(0, &with_texture, &[]),
            Destroyed,
            "photo"
        );
        refused!(
            pass.set_bind_group(0, &with_sampler, &[]),
            Destroyed,
            "sampler"
        );
        Ok(())
    })
}

fn work_recorded_before_a_destroy_still_runs(rig: &Rig) -> Result<()> {
    for memory in [Memory::Device, Memory::Upload] {
        let (source, copy) = (
            rig.create_buffer_in("source", 4, BufferUsage::COPY_SRC, memory)?,
            rig.buffer("copy", &[0_u32; 2])?,
        );
        let texture = rig.texture("texture", [1, 1], Format::R32Uint)?;
        let mut frame = rig.begin_frame()?;
        source.write(0, &[7_u32])?;
        texture.write(&[8_u32])?;
        frame.copy_buffer(&source, &copy, 0)?;
        frame.copy_texture_to_buffer(&texture, copy.slice(4..))?;
        source.destroy();
        texture.destroy();
        rig.wait()?;
        frame.end()?;
        assert_eq!(copy.read::<u32>(..)?, [7, 8]);
    }
    Ok(())
}

fn objects_of_different_devices_never_mix(rig: &Rig) -> Result<()> {
    let other = rig.open(DeviceOptions::default())?;
    let (buffer, texture) = (
        other.buffer("foreign", &[0_u32])?,
        other.texture("foreign", [1, 1], RGBA8)?,
    );
    let desc = ComputePipelineDesc::new(&other.glsl(Stage::Compute, INCREMENT)?);
    refused!(
        rig.group_of(BindingKind::StorageBuffer, Resource::buffer(&buffer)),
        WrongDevice,
        "foreign"
    );
    refused!(
        rig.create_bind_group("group", &other.layout(&[])?, &[]),
        WrongDevice,
        "layout"
    );
    refused!(
        rig.create_compute_pipeline("compute", &desc),
        WrongDevice,
        "shader"
    );
    refused!(rig.encoder().clear_buffer(&buffer), WrongDevice, "foreign");
    refused!(
        rig.encoder()
            .render_pass("pass", ColorTarget::load(&texture)),
        WrongDevice,
        "foreign"
    );
    rig.in_compute_pass(|pass| {
        refused!(
            pass.set_pipeline(&other.compute(INCREMENT)?),
            WrongDevice,
            "compute pipeline"
        );
        let group = other.group_of(BindingKind::StorageBuffer, Resource::buffer(&buffer))?;
        refused!(
            pass.set_bind_group(0, &group, &[]),
            WrongDevice,
            "bind group"
        );
        Ok(())
    })
}

fn a_refused_call_changes_nothing(rig: &Rig) -> Result<()> {
    let (counter, other) = (
        rig.buffer("counter", &[10_u32])?,
        rig.buffer("other", &[0_u32])?,
    );
    let [group, wrong] = [&counter, &other]
        .map(|buffer| rig.group_of(BindingKind::StorageBuffer, Resource::buffer(buffer)));
    refused!(counter.write(2, &[0xff_u8; 3]), OutOfBounds);
    rig.in_compute_pass(|pass| {
        dispatch(pass, &rig.compute(INCREMENT)?, &group?)?;
        breaks!(pass.set_bind_group(0, &wrong?, &[256]), DynamicOffsetCount);
        refused!(pass.dispatch(70_000, 1, 1), LimitExceeded);
        pass.dispatch(1, 1, 1)
    })?;
    assert_eq!(
        (counter.read::<u32>(..)?, other.read::<u32>(..)?),
        (vec![12], vec![0])
    );
    Ok(())
}

fn new_memory_reads_as_zero(rig: &Rig) -> Result<()> {
    for memory in [Memory::Device, Memory::Upload, Memory::Device] {
        let buffer = rig.create_buffer_in("buffer", 999, BufferUsage::COPY_SRC, memory)?;
        let texture = rig.texture("texture", [9, 7], RGBA8)?;
        assert_eq!(
            (buffer.read::<u8>(..)?, texture.read::<u32>()?),
            (vec![0; 999], vec![0; 63])
        );
        // The next turn may get this memory.
        buffer.write(0, &[0xff_u8; 999])?;
        texture.write(&[u32::MAX; 63])?;
        rig.wait()?;
    }
    let variables =
        "shared float common_value; float global; float local() { float value; return value; }";
    assert_eq!(
        rig.evaluate(variables, &[], &["common_value, global, local(), 1"])?,
        [[0.0, 0.0, 0.0, 1.0]]
    );
    Ok(())
}

fn a_lost_device_is_an_error(rig: &Rig) -> Result<()> {
    let lost = rig.open(DeviceOptions::default())?;
    let (buffer, frame) = (lost.buffer("buffer", &[0_u32])?, lost.begin_frame()?);
    lost.destroy();
    assert!(!lost.is_alive() && !buffer.is_alive());
    refused!(frame.end(), DeviceLost, "open a new one");
    refused!(buffer.write(0, &[1_u8]), DeviceLost);
    refused!(lost.buffer("buffer", &[0_u32]), DeviceLost);
    refused!(lost.begin_frame(), DeviceLost);
    assert_eq!(rig.buffer("buffer", &[3_u32])?.read::<u32>(..)?, [3]);
    Ok(())
}
