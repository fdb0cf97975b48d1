//! Bind group layouts, and how pipelines meet them.

use isogfx::{BindingKind as Kind, *};

use crate::support::*;

tests![
    a_layout_lists_its_entries_sorted_by_binding,
    visibility_defaults_to_the_stages_that_the_device_runs,
    optional_stages_count_with_their_features[GEOMETRY, TESSELLATION],
    a_binding_number_appears_once,
    only_plain_buffers_have_dynamic_offsets,
    an_empty_layout_skips_a_group_index,
    layouts_are_derived_from_shaders,
    a_binding_that_the_layout_lacks_changes_or_hides_is_named,
    destroying_a_layout_leaves_its_pipelines_and_groups,
];

fn a_layout_lists_its_entries_sorted_by_binding(rig: &Rig) -> Result<()> {
    let texture = LayoutEntry::new(7, Kind::Texture).visible_to(Stages::FRAGMENT);
    let buffer =
        LayoutEntry::new(2, Kind::UniformBuffer).visible_to(Stages::VERTEX | Stages::COMPUTE);
    assert_eq!(rig.layout(&[texture, buffer])?.entries(), [buffer, texture]);
    Ok(())
}

fn visibilities(rig: &Rig) -> Result<Vec<Stages>> {
    let named = Stages::VERTEX | Stages::GEOMETRY | Stages::TESSELLATION_CONTROL;
    let layout = rig.layout(&[
        LayoutEntry::new(0, Kind::Sampler),
        LayoutEntry::new(1, Kind::Sampler).visible_to(named),
    ])?;
    Ok(layout
        .entries()
        .iter()
        .map(|entry| entry.visibility)
        .collect())
}

fn visibility_defaults_to_the_stages_that_the_device_runs(rig: &Rig) -> Result<()> {
    assert_eq!(
        visibilities(rig)?,
        [
            Stages::VERTEX | Stages::FRAGMENT | Stages::COMPUTE,
            Stages::VERTEX
        ]
    );
    Ok(())
}

fn optional_stages_count_with_their_features(rig: &Rig) -> Result<()> {
    assert_eq!(
        visibilities(rig)?,
        [
            Stages::all(),
            Stages::VERTEX | Stages::GEOMETRY | Stages::TESSELLATION_CONTROL
        ]
    );
    let geometry = rig.open(DeviceOptions {
        features: Features::GEOMETRY,
        ..Default::default()
    })?;
    assert_eq!(
        visibilities(&geometry)?[1],
        Stages::VERTEX | Stages::GEOMETRY
    );
    Ok(())
}

fn a_binding_number_appears_once(rig: &Rig) -> Result<()> {
    let entries = [
        (3, Kind::Texture),
        (1, Kind::Sampler),
        (3, Kind::UniformBuffer),
    ]
    .map(|(at, kind)| LayoutEntry::new(at, kind));
    refused!(
        rig.layout(&entries),
        Entry,
        "layout",
        "binding 3",
        "more than once"
    );
    breaks!(
        rig.layout(&[LayoutEntry::new(u32::MAX, Kind::Sampler)]),
        BindingNumber,
        "4294967295",
        "too high"
    );
    Ok(())
}

fn only_plain_buffers_have_dynamic_offsets(rig: &Rig) -> Result<()> {
    for kind in [
        Kind::UniformBuffer,
        Kind::StorageBuffer,
        Kind::ReadOnlyStorageBuffer,
    ] {
        assert!(
            rig.layout(&[LayoutEntry::new(0, kind).dynamic()])?
                .entries()[0]
                .dynamic_offset
        );
    }
    breaks!(
        rig.layout(&[LayoutEntry::new(4, Kind::UniformTexelBuffer).dynamic()]),
        DynamicOffsetKind,
        "binding 4",
        "dynamic"
    );
    Ok(())
}

fn an_empty_layout_skips_a_group_index(rig: &Rig) -> Result<()> {
    let counter = rig.buffer("counter", &[0_u32])?;
    let (empty, layout) = (
        rig.layout(&[])?,
        rig.layout(&[LayoutEntry::new(0, Kind::StorageBuffer)])?,
    );
    let group = rig.group_for(&layout, &[Resource::buffer(&counter)])?;
    let text = INCREMENT.replace("binding = 0", "set = 2, binding = 0");
    let (given, derived) = (
        rig.compute_with(&text, &[&empty, &empty, &layout])?,
        rig.compute(&text)?,
    );
    assert_eq!(derived.bind_group_layout(1)?.entries(), []);
    rig.in_compute_pass(|pass| {
        pass.set_bind_group(2, &group, &[])?;
        pass.set_pipeline(&given)?;
        pass.dispatch(1, 1, 1)?;
        pass.set_bind_group(0, &rig.group_for(&empty, &[])?, &[])?;
        pass.set_bind_group(1, &group, &[])?;
        pass.set_pipeline(&derived)?;
        pass.dispatch(1, 1, 1)
    })?;
    assert_eq!(counter.read::<u32>(..)?, [2]);
    Ok(())
}

fn layouts_are_derived_from_shaders(rig: &Rig) -> Result<()> {
    let pipeline = rig.compute(
        "layout(binding = 0) uniform U { vec4 u; };
        layout(binding = 1) buffer S { vec4 s; };
        layout(binding = 2) readonly buffer R { vec4 r; };
        layout(binding = 3) uniform sampler2D combined;
        layout(binding = 4, rgba8) uniform image2D image;
        layout(binding = 5) uniform samplerBuffer texels;
        layout(binding = 6, r32f) uniform imageBuffer stored;
        layout(binding = 7) uniform texture2D alone;
        layout(binding = 8) uniform sampler apart;
        layout(binding = 9) uniform sampler2D unused;
        void main() {
            s = u + r + textureLod(combined, vec2(0), 0) + imageLoad(image, ivec2(0)) + texelFetch(texels, 0)
                + imageLoad(stored, 0) + textureLod(sampler2D(alone, apart), vec2(0), 0);
        }",
    )?;
    let kinds = [
        Kind::UniformBuffer,
        Kind::StorageBuffer,
        Kind::ReadOnlyStorageBuffer,
        Kind::Texture,
        Kind::StorageTexture,
        Kind::UniformTexelBuffer,
        Kind::StorageTexelBuffer,
        Kind::SampledTexture,
        Kind::Sampler,
    ];
    let written: Vec<_> = (0..)
        .zip(kinds)
        .map(|(binding, kind)| LayoutEntry::new(binding, kind))
        .collect();
    assert_eq!(
        pipeline.bind_group_layout(0)?.entries(),
        rig.layout(&written)?.entries()
    );
    refused!(pipeline.bind_group_layout(1), OutOfBounds, "bind groups");
    breaks!(
        rig.compute(&INCREMENT.replace("binding", "set = 4, binding")),
        GroupIndex,
        "group 4",
        "0 to 3"
    );
    Ok(())
}

fn a_binding_that_the_layout_lacks_changes_or_hides_is_named(rig: &Rig) -> Result<()> {
    let with = |entry| rig.compute_with(INCREMENT, &[&rig.layout(&[entry])?]);
    let place = "`Counter` (group 0, binding 0)";
    breaks!(
        with(LayoutEntry::new(1, Kind::StorageBuffer)),
        BindingMissing,
        place,
        "not in the layout"
    );
    breaks!(
        with(LayoutEntry::new(0, Kind::UniformBuffer)),
        BindingKind,
        place,
        "`storage buffer`",
        "`uniform buffer`"
    );
    breaks!(
        with(LayoutEntry::new(0, Kind::ReadOnlyStorageBuffer)),
        BindingKind,
        place,
        "read-only"
    );
    let hidden = LayoutEntry::new(0, Kind::StorageBuffer).visible_to(Stages::FRAGMENT);
    breaks!(
        with(hidden),
        BindingVisibility,
        place,
        "hidden from the compute shader"
    );
    Ok(())
}

fn destroying_a_layout_leaves_its_pipelines_and_groups(rig: &Rig) -> Result<()> {
    let (counter, layout) = (
        rig.buffer("counter", &[0_u32])?,
        rig.layout(&[LayoutEntry::new(0, Kind::StorageBuffer)])?,
    );
    let (pipeline, group) = (
        rig.compute_with(INCREMENT, &[&layout])?,
        rig.group_for(&layout, &[Resource::buffer(&counter)])?,
    );
    layout.destroy();
    refused!(
        rig.group_for(&layout, &[Resource::buffer(&counter)]),
        Destroyed,
        "layout"
    );
    refused!(rig.compute_with(INCREMENT, &[&layout]), Destroyed, "layout");
    rig.in_compute_pass(|pass| dispatch(pass, &pipeline, &group))?;
    rig.run(&pipeline, &[Resource::buffer(&counter)])?;
    assert_eq!(counter.read::<u32>(..)?, [2]);
    Ok(())
}
