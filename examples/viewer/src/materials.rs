//! Puts materials on the device: a bind group each, with mipmapped textures.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use isogfx::{
    BindGroup, BindGroupLayout, BindingKind, BufferUsage, Device, Format, LayoutEntry, Resource,
    Result, SamplerDesc, Texture, TextureDesc, TextureUsage,
};

use crate::scene::{Image, MAPS, Scene};

/// Colours are stored as sRGB, and other numbers as they are.
const COLORS: Format = Format::Rgba8UnormSrgb;
const NUMBERS: Format = Format::Rgba8Unorm;

/// The layout of `shaders/material.glsl`.
pub fn layout(device: &Device) -> Result<BindGroupLayout> {
    let maps = (1..=MAPS as u32).map(|binding| LayoutEntry::new(binding, BindingKind::Texture));
    let entries: Vec<_> = maps
        .chain([LayoutEntry::new(0, BindingKind::UniformBuffer)])
        .collect();
    device.create_bind_group_layout("material", &entries)
}

/// One group for each of the scene's materials.
pub fn groups(device: &Device, layout: &BindGroupLayout, scene: &Scene) -> Result<Vec<BindGroup>> {
    let white = Image {
        size: [1, 1],
        texels: vec![[255; 4]],
    };
    let mut textures = HashMap::new();
    let mut groups = Vec::new();
    for material in &scene.materials {
        let maps = [
            (material.base_color, COLORS),
            (material.metallic_roughness, NUMBERS),
            (material.normal, NUMBERS),
            (material.occlusion, NUMBERS),
            (material.emissive, COLORS),
        ];
        let mut bound = Vec::new();
        for (map, format) in maps {
            let (image, sampler) = map.unzip();
            let texture = match textures.entry((image, format)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(upload(
                    device,
                    image.map_or(&white, |it| &scene.images[it]),
                    format,
                )?),
            };
            bound.push((
                texture.clone(),
                device.create_sampler("map", sampler.unwrap_or(SamplerDesc::NEAREST))?,
            ));
        }
        let factors =
            device.create_buffer_with("factors", &[material.factors], BufferUsage::UNIFORM)?;
        let maps = bound
            .iter()
            .map(|(texture, sampler)| Resource::Texture(texture, sampler));
        let entries: Vec<_> = (0..)
            .zip([Resource::buffer(&factors)].into_iter().chain(maps))
            .collect();
        groups.push(device.create_bind_group("material", layout, &entries)?);
    }
    Ok(groups)
}

fn upload(device: &Device, image: &Image, format: Format) -> Result<Texture> {
    let desc = TextureDesc::d2(image.size[0], image.size[1], format, TextureUsage::SAMPLED);
    let texture = device.create_texture_with("map", desc.with_all_levels(), &image.texels)?;
    let mut encoder = device.encoder();
    encoder.generate_mipmaps(&texture)?;
    encoder.submit()?;
    Ok(texture)
}
