//! The two uses of a texture that one pass may not combine.

use isogfx::{BindingKind as Kind, *};

use crate::{bundles::TARGETS, support::*};

tests![
    a_pass_cannot_bind_what_it_draws_into,
    a_pass_cannot_bind_a_texture_for_sampling_and_for_storage,
    both_hazards_are_found_through_a_bundle,
    a_refused_group_leaves_no_use_behind,
    other_levels_of_the_same_texture_are_no_hazard,
];

fn sampled(rig: &Rig, view: &TextureView) -> Result<BindGroup> {
    rig.group_of(Kind::SampledTexture, Resource::View(view))
}

fn storage(rig: &Rig, view: &TextureView) -> Result<BindGroup> {
    rig.group_of(Kind::StorageTexture, Resource::View(view))
}

fn a_pass_cannot_bind_what_it_draws_into(rig: &Rig) -> Result<()> {
    let make = |label, format| {
        rig.create_texture(
            label,
            TextureDesc::d2(
                1,
                1,
                format,
                TextureUsage::SAMPLED | TextureUsage::RENDER_TARGET,
            )
            .with_samples(4),
        )
    };
    let (scene, depth, resolved) = (
        make("scene", RGBA8)?,
        make("depth", Format::Depth16Unorm)?,
        rig.texture("resolved", [1, 1], RGBA8)?,
    );
    let targets = RenderPassDesc::new([ColorTarget::load(&scene).resolve_into(&resolved)]);
    rig.in_render_pass(
        targets.with_depth_stencil(DepthStencilTarget::load(&depth)),
        |pass| {
            for texture in [&scene, &depth, &resolved] {
                refused!(
                    pass.set_bind_group(0, &sampled(rig, texture)?, &[]),
                    TargetIsBound,
                    texture.label(),
                    "later pass"
                );
            }
            refused!(
                pass.set_bind_group(0, &storage(rig, &resolved)?, &[]),
                TargetIsBound,
                "resolved"
            );
            Ok(())
        },
    )
}

fn a_pass_cannot_bind_a_texture_for_sampling_and_for_storage(rig: &Rig) -> Result<()> {
    let texture = rig.texture("heights", [1, 1], RGBA8)?;
    let groups = [sampled(rig, &texture)?, storage(rig, &texture)?];
    for first in [0, 1] {
        rig.in_compute_pass(|pass| {
            pass.set_bind_group(0, &groups[first], &[])?;
            pass.set_bind_group(1, &groups[first], &[])?;
            refused!(
                pass.set_bind_group(0, &groups[1 - first], &[]),
                SampledAndStorage,
                "heights",
                "two passes"
            );
            Ok(())
        })?;
    }
    let layout = rig.layout(&[
        LayoutEntry::new(0, Kind::SampledTexture),
        LayoutEntry::new(1, Kind::StorageTexture),
    ])?;
    let both = rig.group_for(
        &layout,
        &[Resource::View(&texture), Resource::View(&texture)],
    )?;
    refused!(
        rig.picture(|pass| pass.set_bind_group(0, &both, &[])),
        SampledAndStorage,
        "heights"
    );
    Ok(())
}

fn both_hazards_are_found_through_a_bundle(rig: &Rig) -> Result<()> {
    let texture = rig.texture("mirror", [8, 8], RGBA8)?;
    let (reads, stores) = (sampled(rig, &texture)?, storage(rig, &texture)?);
    let bundle = rig.create_render_bundle("bundle", &TARGETS, |draws| {
        draws.set_bind_group(0, &reads, &[])?;
        refused!(
            draws.set_bind_group(1, &stores, &[]),
            SampledAndStorage,
            "render bundle",
            "mirror"
        );
        Ok(())
    })?;
    refused!(
        rig.in_render_pass(ColorTarget::load(&texture), |pass| pass.run_bundle(&bundle)),
        TargetIsBound,
        "mirror"
    );
    let before = rig.picture(|pass| {
        pass.set_bind_group(0, &stores, &[])
            .and_then(|()| pass.run_bundle(&bundle))
    });
    refused!(before, SampledAndStorage, "mirror");
    let after = rig.picture(|pass| {
        pass.run_bundle(&bundle)
            .and_then(|()| pass.set_bind_group(0, &stores, &[]))
    });
    refused!(after, SampledAndStorage, "mirror");
    Ok(())
}

fn a_refused_group_leaves_no_use_behind(rig: &Rig) -> Result<()> {
    let (target, other) = (
        rig.texture("target", [1, 1], RGBA8)?,
        rig.texture("other", [1, 1], RGBA8)?,
    );
    let layout =
        rig.layout(&[0, 1].map(|binding| LayoutEntry::new(binding, Kind::SampledTexture)))?;
    let group = rig.group_for(&layout, &[Resource::View(&other), Resource::View(&target)])?;
    rig.in_render_pass(ColorTarget::load(&target), |pass| {
        refused!(pass.set_bind_group(0, &group, &[]), TargetIsBound);
        pass.set_bind_group(0, &storage(rig, &other)?, &[])
    })
}

fn other_levels_of_the_same_texture_are_no_hazard(rig: &Rig) -> Result<()> {
    let texture = crate::textures::numbered(rig, Dimension::D2, [4, 1, 1])?;
    let (levels, sampler) = (
        [
            texture.level_view(0)?,
            texture.level_view(1)?,
            texture.level_view(2)?,
        ],
        rig.sampler(SamplerDesc::NEAREST)?,
    );
    let finer = "layout(binding = 0) uniform sampler2D finer;";
    let draw = "layout(location = 0) out vec4 color; void main() { color = texelFetch(finer, ivec2(3, 0), 0); }";
    rig.cover(
        &levels[1],
        &format!("{finer} {draw}"),
        &[Resource::Texture(&levels[0], &sampler)],
    )?;
    let store = "layout(binding = 1, r32f) uniform image2D coarser;
        void main() { imageStore(coarser, ivec2(0), 2.0 * texelFetch(finer, ivec2(1, 0), 0)); }";
    rig.run(
        &rig.compute(&format!("{finer} {store}"))?,
        &[
            Resource::Texture(&levels[1], &sampler),
            Resource::View(&levels[2]),
        ],
    )?;
    assert_eq!(texture.level(2).read::<f32>()?, [6.0]);
    Ok(())
}
