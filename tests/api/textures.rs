//! Textures: their shapes, levels, views, writes and reads.

use isogfx::*;

use crate::support::*;

tests![
    every_shape_and_level_keeps_its_texels,
    every_shape_can_be_sampled,
    every_shape_can_be_a_storage_texture,
    descriptions_are_checked,
    writes_and_reads_are_checked,
    views_show_levels_and_layers,
    views_show_aspects,
    views_are_checked,
    mip_levels_are_generated_for_every_shape,
    srgb_mip_levels_are_averaged_in_linear_light,
];

const SHAPES: [(Dimension, [u32; 3]); 7] = [
    (Dimension::D1, [4, 1, 1]),
    (Dimension::D1Array, [4, 1, 3]),
    (Dimension::D2, [4, 4, 1]),
    (Dimension::D2Array, [4, 4, 3]),
    (Dimension::Cube, [4, 4, 6]),
    (Dimension::CubeArray, [4, 4, 12]),
    (Dimension::D3, [4, 4, 4]),
];

fn ramp(size: [u32; 3], from: u32) -> Vec<f32> {
    (from..from + size.iter().product::<u32>())
        .map(|value| value as f32)
        .collect()
}

/// A texture in which each texel is its index in its level, plus 1000 for each level before that.
pub fn numbered(rig: &Rig, dimension: Dimension, size: [u32; 3]) -> Result<Texture> {
    let desc =
        TextureDesc::new(dimension, size, Format::R32Float, TextureUsage::all()).with_all_levels();
    let texture = rig.create_texture("numbered", desc)?;
    (0..desc.levels).try_for_each(|level| {
        texture
            .level(level)
            .write(&ramp(desc.level_size(level), 1000 * level))
    })?;
    Ok(texture)
}

fn every_shape_and_level_keeps_its_texels(rig: &Rig) -> Result<()> {
    for (dimension, size) in SHAPES
        .into_iter()
        .chain([(Dimension::D3, [5, 3, 9]), (Dimension::D2, [67, 2, 1])])
    {
        let texture = numbered(rig, dimension, size)?;
        for level in 0..texture.desc().levels {
            let expected = ramp(texture.desc().level_size(level), 1000 * level);
            assert_eq!(
                texture.level(level).read::<f32>()?,
                expected,
                "{dimension}, level {level}"
            );
        }
    }
    let volume = numbered(rig, Dimension::D3, [4, 4, 4])?;
    volume
        .level(0)
        .rect(2, 1, 1, 2)
        .layer(3)
        .write(&[-1_f32, -2.0])?;
    assert_eq!(
        volume.level(0).rect(1, 1, 2, 2).layer(3).read::<f32>()?,
        [53.0, -1.0, 57.0, -2.0]
    );
    Ok(())
}

fn every_shape_can_be_sampled(rig: &Rig) -> Result<()> {
    // On the face -x, s is z and t is -y: this direction meets texel (2, 1).
    let lookups = [
        ("1D", "0.6", [2.0, 1001.0]),
        ("1DArray", "vec2(0.6, 2)", [10.0, 1005.0]),
        ("2D", "vec2(0.6, 0.3)", [6.0, 1001.0]),
        ("2DArray", "vec3(0.6, 0.3, 2)", [38.0, 1009.0]),
        ("Cube", "vec3(-1, 0.3, 0.2)", [22.0, 1005.0]),
        ("CubeArray", "vec4(-1, 0.3, 0.2, 1)", [118.0, 1029.0]),
        ("3D", "vec3(0.6, 0.3, 0.9)", [54.0, 1005.0]),
    ];
    let sampler = rig.sampler(SamplerDesc::NEAREST)?;
    for ((dimension, size), (suffix, at, expected)) in SHAPES.into_iter().zip(lookups) {
        let results = rig.evaluate(
            &format!("layout(binding = 0) uniform sampler{suffix} t;"),
            &[Resource::Texture(
                &*numbered(rig, dimension, size)?,
                &sampler,
            )],
            &[
                &format!("textureLod(t, {at}, 0)"),
                &format!("textureLod(t, {at}, 1)"),
            ],
        )?;
        assert_eq!(reds(results), expected, "{dimension}");
    }
    Ok(())
}

fn every_shape_can_be_a_storage_texture(rig: &Rig) -> Result<()> {
    let places = [
        ("1D", "1", 1),
        ("1DArray", "ivec2(1, 2)", 5),
        ("2D", "ivec2(0, 1)", 2),
        ("2DArray", "ivec3(0, 1, 2)", 10),
        ("Cube", "ivec3(0, 1, 5)", 22),
        ("CubeArray", "ivec3(0, 1, 7)", 30),
        ("3D", "ivec3(0, 1, 1)", 6),
    ];
    for ((dimension, size), (suffix, at, index)) in SHAPES.into_iter().zip(places) {
        let texture = numbered(rig, dimension, size)?;
        let pipeline = rig.compute(&format!(
            "layout(binding = 0, r32f) uniform image{suffix} t;
            void main() {{ imageStore(t, {at}, -imageLoad(t, {at})); }}"
        ))?;
        breaks!(
            rig.run(&pipeline, &[Resource::View(&texture)]),
            StorageLevels,
            "one level"
        );
        rig.run(&pipeline, &[Resource::View(&texture.level_view(1)?)])?;
        let mut expected = ramp(texture.desc().level_size(1), 1000);
        expected[index] *= -1.0;
        assert_eq!(texture.level(1).read::<f32>()?, expected, "{dimension}");
    }
    Ok(())
}

fn descriptions_are_checked(rig: &Rig) -> Result<()> {
    let (make, plain) = (
        |desc| rig.create_texture("sky", desc),
        TextureDesc::d2(4, 4, RGBA8, TextureUsage::SAMPLED),
    );
    breaks!(
        make(TextureDesc {
            size: [4, 0, 1],
            ..plain
        }),
        EmptySize,
        "sky",
        "4x0x1"
    );
    breaks!(
        make(TextureDesc {
            dimension: Dimension::Cube,
            ..plain
        }),
        ShapeSize,
        "six square layers"
    );
    breaks!(
        make(TextureDesc {
            dimension: Dimension::D1,
            ..plain
        }),
        ShapeSize,
        "height of 1"
    );
    breaks!(
        make(TextureDesc {
            usage: TextureUsage::empty(),
            ..plain
        }),
        EmptyUsage,
        "no usage"
    );
    breaks!(
        make(plain.with_levels(4)),
        LevelCount,
        "4 mip levels",
        "1 to 3"
    );
    breaks!(
        make(plain.with_samples(2)),
        SampleCount,
        "2 samples",
        "1 or 4"
    );
    breaks!(
        make(plain.with_samples(4)),
        MultisampledUsage,
        "render-target"
    );
    breaks!(
        make(TextureDesc {
            dimension: Dimension::D3,
            format: Format::Depth16Unorm,
            ..plain
        }),
        ShapeFormat,
        "3D",
        "depth16unorm"
    );
    refused!(
        make(TextureDesc {
            format: Format::Rgb32Float,
            ..plain
        }),
        FormatNotCapable,
        "rgb32float",
        "texture"
    );
    refused!(
        make(TextureDesc::d2(
            4,
            4,
            Format::Rgba8UnormSrgb,
            TextureUsage::STORAGE
        )),
        FormatNotCapable,
        "storage"
    );
    Ok(())
}

fn writes_and_reads_are_checked(rig: &Rig) -> Result<()> {
    let texture = rig.create_texture("sky", TextureDesc::d2(3, 2, RGBA8, TextureUsage::SAMPLED))?;
    breaks!(
        texture.write(&[0_u8; 23]),
        DataSize,
        "sky",
        "24 bytes",
        "has 23"
    );
    refused!(
        texture.level(1).write(&[0_u32]),
        OutOfBounds,
        "mip levels 1..2"
    );
    refused!(
        texture.level(0).layer(1).write(&[0_u32; 6]),
        OutOfBounds,
        "layers 1..2"
    );
    refused!(texture.read::<u8>(), MissingUsage, "copy-src");
    let depth = rig.texture("depth", [1, 1], Format::Depth24PlusStencil8)?;
    breaks!(depth.read::<u8>(), OneAspect, "choose an aspect");
    breaks!(
        depth.level(0).aspect(Aspect::Depth).read::<u8>(),
        OpaqueDepth,
        "use depth32float"
    );
    breaks!(
        rig.texture("depth", [1, 1], Format::Depth32Float)?
            .write(&[0_f32]),
        FloatDepthWrite,
        "cannot be filled"
    );
    Ok(())
}

fn views_show_levels_and_layers(rig: &Rig) -> Result<()> {
    let (texture, sampler) = (
        numbered(rig, Dimension::D2Array, [4, 4, 12])?,
        rig.sampler(SamplerDesc::NEAREST)?,
    );
    let view = |dimension, layers| {
        texture.view(ViewDesc {
            dimension,
            levels: 1..3,
            layers,
            aspect: Aspect::All,
        })
    };
    let (array, cube, layer) = (
        view(Dimension::D2Array, 3..5)?,
        view(Dimension::Cube, 2..8)?,
        texture.layer_view(1, 7)?,
    );
    assert_eq!((layer.size(), layer.texture()), ([2, 2], texture.clone()));
    let results = rig.evaluate(
        "layout(binding = 0) uniform sampler2DArray array;
        layout(binding = 1) uniform samplerCube cube;
        layout(binding = 2) uniform sampler2D layer;",
        &[&array, &cube, &layer].map(|view| Resource::Texture(view, &sampler)),
        &[
            "textureSize(array, 0), textureQueryLevels(array)",
            "texelFetch(array, ivec3(1, 0, 1), 0).x, textureLod(array, vec3(0, 0, 9), 9).x,
                textureLod(cube, vec3(0, 1, 0), 1).x, textureLod(layer, vec2(0), 1).x",
        ],
    )?;
    assert_eq!(
        results,
        [[2.0, 2.0, 2.0, 2.0], [1017.0, 2004.0, 2004.0, 1028.0]]
    );
    Ok(())
}

fn views_show_aspects(rig: &Rig) -> Result<()> {
    let sampler = rig.sampler(SamplerDesc::NEAREST)?;
    for format in [Format::Depth24PlusStencil8, Format::Depth32FloatStencil8] {
        let texture = rig.texture("both", [2, 1], format)?;
        rig.in_render_pass(DepthStencilTarget::clear(&texture, 0.75), |_| Ok(()))?;
        texture
            .level(0)
            .aspect(Aspect::Stencil)
            .write(&[3_u8, 200])?;
        let results = rig.evaluate(
            "layout(binding = 0) uniform sampler2D depth; layout(binding = 1) uniform usampler2D stencil;",
            &[Resource::Texture(&texture, &sampler), Resource::Texture(&texture.aspect_view(Aspect::Stencil)?, &sampler)],
            &["textureLod(depth, vec2(0), 0)", "texelFetch(stencil, ivec2(1, 0), 0)"],
        )?;
        assert_near(&reds(results), &[0.75, 200.0], 1e-6, format);
    }
    Ok(())
}

fn views_are_checked(rig: &Rig) -> Result<()> {
    let texture = numbered(rig, Dimension::D2Array, [4, 2, 6])?;
    let view = |dimension| {
        texture.view(ViewDesc {
            dimension,
            ..texture.view_desc().clone()
        })
    };
    refused!(
        texture.level_view(3),
        OutOfBounds,
        "numbered",
        "mip levels 3..4"
    );
    refused!(texture.layer_view(0, u32::MAX), OutOfBounds, "layers");
    breaks!(
        texture.aspect_view(Aspect::Depth),
        MissingAspect,
        "r32float",
        "Depth"
    );
    breaks!(view(Dimension::Cube), ShapeSize, "square", "4x2x6");
    let seven = numbered(rig, Dimension::D2Array, [1, 1, 7])?;
    let cube = ViewDesc {
        dimension: Dimension::Cube,
        layers: 0..6,
        ..seven.view_desc().clone()
    };
    breaks!(seven.view(cube), CubeViewLayers, "multiple of 6, not 7");
    breaks!(view(Dimension::D3), ViewShape, "3D view");
    breaks!(view(Dimension::D2), ShapeSize, "one layer");
    Ok(())
}

fn mip_levels_are_generated_for_every_shape(rig: &Rig) -> Result<()> {
    for (dimension, size) in SHAPES {
        let desc = TextureDesc::new(dimension, size, Format::R32Float, TextureUsage::COPY_SRC)
            .with_all_levels();
        let texels = ramp(size, 0);
        let (texture, mut encoder) = (
            rig.create_texture_with("mips", desc, &texels)?,
            rig.encoder(),
        );
        encoder.generate_mipmaps(&texture)?;
        encoder.submit()?;
        let layers = texels.chunks(texels.len() / desc.layers() as usize);
        let means: Vec<_> = layers
            .map(|layer| layer.iter().sum::<f32>() / layer.len() as f32)
            .collect();
        assert_near(&texture.level(2).read::<f32>()?, &means, 1e-3, dimension);
        if dimension == Dimension::D2 {
            assert_near(
                &texture.level(1).read::<f32>()?,
                &[2.5, 4.5, 10.5, 12.5],
                1e-3,
                "level 1",
            );
        }
    }
    refused!(
        rig.encoder()
            .generate_mipmaps(&rig.texture("ids", [2, 2], Format::R8Uint)?),
        FormatNotCapable,
        "ids",
        "filter"
    );
    Ok(())
}

fn srgb_mip_levels_are_averaged_in_linear_light(rig: &Rig) -> Result<()> {
    let desc =
        TextureDesc::d2(2, 1, Format::Rgba8UnormSrgb, TextureUsage::COPY_SRC).with_all_levels();
    let (texture, mut encoder) = (
        rig.create_texture_with("mips", desc, &[0, u32::MAX])?,
        rig.encoder(),
    );
    encoder.generate_mipmaps(&texture)?;
    encoder.submit()?;
    let texel = texture.level(1).read::<[u8; 4]>()?[0].map(f32::from);
    assert_near(&texel, &[187.5, 187.5, 187.5, 127.5], 1.0, "half of white");
    Ok(())
}
