//! The sampler against Vulkan's formulas in `f64`.

use isogfx_api::AddressMode::{ClampToBorder, ClampToEdge, Mirror, Repeat};
use isogfx_api::Dimension::{Cube, CubeArray, D1, D2, D2Array, D3};
use isogfx_api::Filter::{Linear, Nearest};
use isogfx_api::{
    Aspect, BorderColor, BufferUsage, Compare, Device, DeviceOptions, Dimension, Format, Resource,
    SamplerDesc, Texture, TextureDesc, TextureUsage, TextureView, ViewDesc,
};

use crate::{dispatch, open};

/// Three weights are each rounded to 8 bits, and a fourth between levels.
const FILTER_ERROR: f64 = 4.0 / 512.0;

/// A number from 0 to 1 that depends only on the seeds.
fn noise(seeds: &[u32]) -> f64 {
    let mix = |state: u32, &seed: &u32| {
        let state = (state ^ seed).wrapping_mul(0x9e37_79b1);
        (state ^ state >> 15)
            .wrapping_mul(0x85eb_ca77)
            .rotate_left(13)
    };
    f64::from(seeds.iter().chain(&[7]).fold(1, mix)) / f64::from(u32::MAX)
}

/// The byte that every test texture has in a channel.
fn byte(level: u32, [x, y, z]: [u32; 3], channel: u32) -> u8 {
    (noise(&[level, x, y, z, channel]) * 255.0) as u8
}

/// A texture of noise with all its levels, in `rgba8unorm`, `rg32float` or `rgba32float`.
fn noisy_texture(device: &Device, dimension: Dimension, size: [u32; 3], format: Format) -> Texture {
    let desc = TextureDesc::new(dimension, size, format, TextureUsage::SAMPLED).with_all_levels();
    let texture = device.create_texture("noise", desc).unwrap();
    for level in 0..desc.levels {
        let ([width, height, depth], channels) =
            (desc.level_size(level), format.info().channels.len() as u32);
        let position = |index| {
            [
                index % width,
                index / width % height,
                index / width / height,
            ]
        };
        let bytes = (0..width * height * depth * channels)
            .map(|index| byte(level, position(index / channels), index % channels));
        let data: Vec<u8> = match format {
            Format::Rgba8Unorm => bytes.collect(),
            _ => bytes
                .flat_map(|byte| (f32::from(byte) / 255.0).to_le_bytes())
                .collect(),
        };
        texture.level(level).write(&data).unwrap();
    }
    texture
}

fn whole_view(texture: &Texture, levels: u32) -> TextureView {
    let desc = texture.desc();
    texture
        .view(ViewDesc {
            dimension: desc.dimension,
            levels: 0..levels,
            layers: 0..desc.layers(),
            aspect: Aspect::All,
        })
        .unwrap()
}

/// The value of a GLSL expression of the sampler `t`, a `vec4 p` and a `float lod`, for each input.
fn look_up(
    device: &Device,
    (view, ty): (&TextureView, &str),
    sampler: SamplerDesc,
    expression: &str,
    inputs: &[([f32; 4], f32)],
) -> Vec<[f32; 4]> {
    let text = format!(
        "#version 450
        layout(local_size_x = {}) in;
        layout(binding = 0) uniform {ty} t;
        layout(binding = 1) buffer Data {{ vec4 data[][2]; }};
        void main() {{
            vec4 p = data[gl_LocalInvocationIndex][0];
            float lod = data[gl_LocalInvocationIndex][1].x;
            data[gl_LocalInvocationIndex][0] = vec4({expression});
        }}",
        inputs.len()
    );
    let data: Vec<_> = inputs
        .iter()
        .map(|&(point, lod)| [point, [lod; 4]])
        .collect();
    let buffer = device
        .create_buffer_with("data", &data, BufferUsage::STORAGE | BufferUsage::COPY_SRC)
        .unwrap();
    let sampler = device.create_sampler("test", sampler).unwrap();
    dispatch(
        device,
        &text,
        &[Resource::Texture(view, &sampler), Resource::buffer(&buffer)],
        1,
    );
    buffer
        .read::<[[f32; 4]; 2]>(..)
        .unwrap()
        .into_iter()
        .map(|[result, _]| result)
        .collect()
}

/// Points from -1.6 to 2.4, and levels of detail from -1 to 4.
fn scattered(seed: u32) -> Vec<([f32; 4], f32)> {
    let point = |index| [0, 1, 2, 3].map(|axis| (noise(&[seed, index, axis]) * 4.0 - 1.6) as f32);
    (0..128)
        .map(|index| (point(index), (noise(&[seed, index]) * 5.0 - 1.0) as f32))
        .collect()
}

/// What a view of a noisy texture must give in its green channel.
struct Model {
    desc: TextureDesc,
    sampler: SamplerDesc,
    offset: [i32; 3],
}

impl Model {
    fn sample(&self, point: [f64; 4], lod: f64) -> f64 {
        let lod = lod.clamp(self.sampler.min_lod.into(), self.sampler.max_lod.into());
        let filter = if lod <= 0.0 {
            self.sampler.mag_filter
        } else {
            self.sampler.min_filter
        };
        let level = lod.clamp(0.0, f64::from(self.desc.levels - 1));
        let in_level = |level: f64| {
            self.taps(point, level as u32, filter == Linear)
                .iter()
                .map(|(weight, value)| weight * value)
                .sum::<f64>()
        };
        match self.sampler.mip_filter {
            Nearest => in_level(level.round()),
            Linear => {
                in_level(level.floor()) * (1.0 - level.fract())
                    + in_level(level.ceil()) * level.fract()
            }
        }
    }

    /// The weight and the value of each texel that is read, with x changing fastest.
    fn taps(&self, [x, y, z, w]: [f64; 4], level: u32, is_linear: bool) -> Vec<(f64, f64)> {
        let size = self.desc.level_size(level);
        let layer = |coordinate: f64, count: u32| {
            coordinate.round().clamp(0.0, f64::from(count - 1)) as i32
        };
        let (coordinates, layer) = match self.desc.dimension {
            D1 => (vec![x], 0),
            D2 => (vec![x, y], 0),
            D2Array => (vec![x, y], layer(z, size[2])),
            D3 => (vec![x, y, z], 0),
            _ => {
                let (face, on_face) = onto_cube([x, y, z]);
                (on_face.to_vec(), 6 * layer(w, size[2] / 6) + face)
            }
        };
        let mut taps = vec![(1.0, [0, 0, layer])];
        for (axis, coordinate) in coordinates.into_iter().enumerate() {
            let texels = coordinate * f64::from(size[axis]) + f64::from(self.offset[axis])
                - if is_linear { 0.5 } else { 0.0 };
            let (first, share) = (
                texels.floor() as i32,
                if is_linear {
                    texels - texels.floor()
                } else {
                    0.0
                },
            );
            let step = |(index, factor): (i32, f64)| {
                taps.iter()
                    .map(move |&(weight, mut position): &(f64, [i32; 3])| {
                        position[axis] = index;
                        (weight * factor, position)
                    })
            };
            taps = [(first, 1.0 - share), (first + 1, share)]
                .into_iter()
                .flat_map(step)
                .collect();
        }
        let values: Vec<_> = taps
            .iter()
            .map(|&(_, position)| self.texel(position, level))
            .collect();
        let corner = values.iter().flatten().sum::<f64>() / 3.0;
        taps.iter()
            .zip(&values)
            .map(|(&(weight, _), value)| (weight, value.unwrap_or(corner)))
            .collect()
    }

    /// `None` beyond the corner of a cube.
    fn texel(&self, mut position: [i32; 3], level: u32) -> Option<f64> {
        let size = self.desc.level_size(level).map(|side| side as i32);
        let axes = match self.desc.dimension {
            D1 => 1,
            D2 | D2Array => 2,
            D3 => 3,
            _ => {
                position = over_edge(position, size[0])?;
                0
            }
        };
        for ((index, side), mode) in position
            .iter_mut()
            .zip(size)
            .zip(self.sampler.address)
            .take(axes)
        {
            *index = match mode {
                ClampToBorder if !(0..side).contains(index) => return Some(1.0),
                ClampToEdge | ClampToBorder => (*index).clamp(0, side - 1),
                Repeat => index.rem_euclid(side),
                Mirror if index.div_euclid(side) % 2 == 0 => index.rem_euclid(side),
                Mirror => side - 1 - index.rem_euclid(side),
            };
        }
        Some(f64::from(byte(level, position.map(|index| index as u32), 1)) / 255.0)
    }
}

/// For each face of a cube, the directions of s, of t and outward.
const FACES: [[[f64; 3]; 3]; 6] = [
    [[0.0, 0.0, -1.0], [0.0, -1.0, 0.0], [1.0, 0.0, 0.0]],
    [[0.0, 0.0, 1.0], [0.0, -1.0, 0.0], [-1.0, 0.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, 1.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, 0.0, -1.0], [0.0, -1.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, 1.0]],
    [[-1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, -1.0]],
];

fn onto_cube(direction: [f64; 3]) -> (i32, [f64; 2]) {
    let along = |axis: [f64; 3]| axis.iter().zip(direction).map(|(a, b)| a * b).sum::<f64>();
    let (face, [s, t, outward]) = (0..)
        .zip(FACES.map(|axes| axes.map(along)))
        .max_by(|a, b| a.1[2].total_cmp(&b.1[2]))
        .unwrap();
    (
        face,
        [s, t].map(|coordinate| 0.5 * coordinate / outward + 0.5),
    )
}

fn over_edge([x, y, layer]: [i32; 3], side: i32) -> Option<[i32; 3]> {
    if [x, y].iter().all(|index| !(0..side).contains(index)) {
        return None;
    }
    let [s, t] =
        [x, y].map(|index| (f64::from(2 * index + 1) / f64::from(side) - 1.0).clamp(-1.001, 1.001));
    let [along_s, along_t, outward] = FACES[layer as usize % 6];
    let (face, on_face) =
        onto_cube([0, 1, 2].map(|axis| s * along_s[axis] + t * along_t[axis] + outward[axis]));
    let [x, y] = on_face.map(|coordinate| (coordinate * f64::from(side)) as i32);
    Some([x, y, layer / 6 * 6 + face])
}

/// Each shape, with its size, its GLSL type, its coordinates, and an offset if it takes one.
const SHAPES: [(Dimension, [u32; 3], &str, &str, &str); 6] = [
    (D1, [11, 1, 1], "sampler1D", "p.x", "-7"),
    (D2, [13, 6, 1], "sampler2D", "p.xy", "ivec2(-7, 5)"),
    (
        D2Array,
        [8, 9, 3],
        "sampler2DArray",
        "p.xyz",
        "ivec2(-7, 5)",
    ),
    (D3, [5, 9, 6], "sampler3D", "p.xyz", "ivec3(-7, 5, 1)"),
    (Cube, [6, 6, 6], "samplerCube", "p.xyz", ""),
    (CubeArray, [8, 8, 12], "samplerCubeArray", "p", ""),
];

/// Each address mode on each axis, with each combination of filters.
fn samplers() -> impl Iterator<Item = (u32, SamplerDesc)> {
    (0..32).map(|number: u32| {
        let [mag_filter, min_filter, mip_filter] = [2, 3, 4].map(|bit| {
            if number >> bit & 1 == 1 {
                Linear
            } else {
                Nearest
            }
        });
        let address = [0, 1, 2]
            .map(|axis| [ClampToEdge, Repeat, Mirror, ClampToBorder][(number as usize + axis) % 4]);
        let (min_lod, max_lod) = if number % 5 == 4 {
            (0.7, 1.8)
        } else {
            (0.0, 32.0)
        };
        (
            number,
            SamplerDesc {
                mag_filter,
                min_filter,
                mip_filter,
                address,
                min_lod,
                max_lod,
                border: BorderColor::OpaqueWhite,
                ..SamplerDesc::NEAREST
            },
        )
    })
}

#[test]
fn every_shape_filter_and_address_mode_follows_the_formulas() {
    let device = open(DeviceOptions::default());
    for (dimension, size, ty, coordinates, offset_text) in SHAPES {
        let textures = [Format::Rgba8Unorm, Format::Rg32Float, Format::Rgba32Float]
            .map(|format| noisy_texture(&device, dimension, size, format));
        for (number, sampler) in samplers() {
            let texture = &textures[number as usize % 3];
            let variants = [
                (texture.desc().levels, number % 2 == 0),
                (1, number % 2 == 1),
            ];
            for (levels, is_offset) in variants {
                let (expression, offset) = match is_offset && !offset_text.is_empty() {
                    true => (
                        format!("textureLodOffset(t, {coordinates}, lod, {offset_text})"),
                        [-7, 5, 1],
                    ),
                    false => (format!("textureLod(t, {coordinates}, lod)"), [0; 3]),
                };
                let (model, inputs) = (
                    Model {
                        desc: texture.desc().with_levels(levels),
                        sampler,
                        offset,
                    },
                    scattered(number),
                );
                let results = look_up(
                    &device,
                    (&whole_view(texture, levels), ty),
                    sampler,
                    &expression,
                    &inputs,
                );
                for (&(point, lod), result) in inputs.iter().zip(results) {
                    let wanted = model.sample(point.map(f64::from), lod.into());
                    let error = (f64::from(result[1]) - wanted).abs();
                    assert!(
                        error <= FILTER_ERROR,
                        "{expression} of {ty} at {point:?}, {lod}: {result:?}, not {wanted}; {sampler:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_gather_takes_the_bilinear_footprint_even_over_edges() {
    let device = open(DeviceOptions::default());
    for (dimension, size, ty, coordinates, _) in SHAPES
        .into_iter()
        .filter(|shape| !matches!(shape.0, D1 | D3))
    {
        let texture = noisy_texture(&device, dimension, size, Format::Rgba8Unorm);
        for (number, sampler) in samplers().take(4) {
            let (model, inputs) = (
                Model {
                    desc: *texture.desc(),
                    sampler,
                    offset: [0; 3],
                },
                scattered(number),
            );
            let results = look_up(
                &device,
                (&whole_view(&texture, 2), ty),
                sampler,
                &format!("textureGather(t, {coordinates}, 1)"),
                &inputs,
            );
            for (&(point, _), result) in inputs.iter().zip(results) {
                let taps = model.taps(point.map(f64::from), 0, true);
                // Rounding a weight up to one moves the footprint.
                let is_clear =
                    taps[0].0 + taps[2].0 > 1.0 / 256.0 && taps[0].0 + taps[1].0 > 1.0 / 256.0;
                let agrees = [2, 3, 1, 0]
                    .iter()
                    .zip(result)
                    .all(|(&tap, value)| (taps[tap].1 - f64::from(value)).abs() < 1e-6);
                assert!(
                    agrees || !is_clear,
                    "{ty} at {point:?}: {result:?}, not {taps:?}; {sampler:?}"
                );
            }
        }
    }
}

#[test]
fn gradients_choose_the_level_by_their_longer_side() {
    let device = open(DeviceOptions::default());
    let flat = "textureGrad(t, p.xy, vec2(0.6 / 32, 0.8 / 16) * exp2(lod), vec2(0.01, 0))";
    let cube = "textureGrad(t, vec3(0.2, 0.1, 4), vec3(0), vec3(exp2(lod) * 8 / 16, 0, 0))";
    for (dimension, size, ty, expression) in [
        (D2, [32, 16, 1], "sampler2D", flat),
        (Cube, [16, 16, 6], "samplerCube", cube),
    ] {
        let texture = noisy_texture(&device, dimension, size, Format::Rgba8Unorm);
        let (model, inputs) = (
            Model {
                desc: *texture.desc(),
                sampler: SamplerDesc::LINEAR,
                offset: [0; 3],
            },
            scattered(0),
        );
        let results = look_up(
            &device,
            (&whole_view(&texture, model.desc.levels), ty),
            model.sampler,
            expression,
            &inputs,
        );
        for (&(point, lod), result) in inputs.iter().zip(results) {
            let point = if dimension == Cube {
                [0.2, 0.1, 4.0, 0.0]
            } else {
                point.map(f64::from)
            };
            assert!(
                (f64::from(result[1]) - model.sample(point, lod.into())).abs() <= FILTER_ERROR,
                "{ty} at {lod}"
            );
        }
    }
}

#[test]
fn anisotropy_averages_a_finer_level_along_the_longer_side() {
    let device = open(DeviceOptions::default());
    let texture = noisy_texture(&device, D2, [32, 32, 1], Format::Rgba8Unorm);
    let (view, inputs) = (whole_view(&texture, 6), scattered(0));
    let model = Model {
        desc: *texture.desc(),
        sampler: SamplerDesc::LINEAR.with_address(Repeat),
        offset: [0; 3],
    };
    for (anisotropy, count, lod) in [(16, 8, 0.0), (4, 4, 1.0)] {
        let expression = "textureGrad(t, p.xy, vec2(1.0 / 32, 0), vec2(0, 8.0 / 32))";
        let results = look_up(
            &device,
            (&view, "sampler2D"),
            SamplerDesc {
                anisotropy,
                ..model.sampler
            },
            expression,
            &inputs,
        );
        for (&([x, y, ..], _), result) in inputs.iter().zip(results) {
            let along =
                |step| f64::from(y) + ((f64::from(step) + 0.5) / f64::from(count) - 0.5) / 4.0;
            let sum: f64 = (0..count)
                .map(|step| model.sample([x.into(), along(step), 0.0, 0.0], lod))
                .sum();
            assert!(
                (f64::from(result[1]) - sum / f64::from(count)).abs() <= FILTER_ERROR,
                "{anisotropy}x at {x}, {y}"
            );
        }
    }
}

#[test]
fn a_view_starts_at_its_own_level_and_layer() {
    let device = open(DeviceOptions::default());
    let texture = noisy_texture(&device, D2Array, [20, 12, 4], Format::Rg32Float);
    let view = texture
        .view(ViewDesc {
            dimension: D2Array,
            levels: 1..4,
            layers: 2..4,
            aspect: Aspect::All,
        })
        .unwrap();
    let expression =
        "texelFetch(t, ivec3(p), int(lod)).g, textureSize(t, int(lod)).xz, textureQueryLevels(t)";
    let inputs = [
        ([4.0, 2.0, 1.0, 0.0], 1.0),
        ([5.0, 0.0, 0.0, 0.0], 1.0),
        ([0.0, 0.0, 2.0, 0.0], 0.0),
        ([0.0; 4], 3.0),
    ];
    let results = look_up(
        &device,
        (&view, "sampler2DArray"),
        SamplerDesc::NEAREST,
        expression,
        &inputs,
    );
    assert_eq!(
        results[0],
        [f32::from(byte(2, [4, 2, 3], 1)) / 255.0, 5.0, 2.0, 3.0]
    );
    assert_eq!(
        [results[1][0], results[2][0], results[3][0]],
        [0.0; 3],
        "out of range"
    );
}

fn row_of<T: bytemuck::NoUninit>(device: &Device, format: Format, texels: &[T]) -> TextureView {
    let desc = TextureDesc::d2(texels.len() as u32, 1, format, TextureUsage::SAMPLED);
    whole_view(&device.create_texture_with("row", desc, texels).unwrap(), 1)
}

#[test]
fn shadow_samplers_blend_the_outcomes_of_their_tests() {
    let device = open(DeviceOptions::default());
    let view = row_of(&device, Format::Depth16Unorm, &[0x3333_u16, 0xffff]);
    let inputs = [0.1, 0.2, 0.5, 7.0].map(|reference| ([0.375, 0.5, reference, 0.0], 0.0));
    for (compare, wanted) in [
        (Compare::Less, [1.0, 0.25, 0.25, 0.0]),
        (Compare::LessEqual, [1.0, 1.0, 0.25, 0.25]),
        (Compare::Equal, [0.0, 0.75, 0.0, 0.25]),
        (Compare::NotEqual, [1.0, 0.25, 1.0, 0.75]),
        (Compare::GreaterEqual, [0.0, 0.75, 0.75, 1.0]),
        (Compare::Greater, [0.0, 0.0, 0.75, 0.75]),
    ] {
        let results = look_up(
            &device,
            (&view, "sampler2DShadow"),
            SamplerDesc::LINEAR.with_compare(compare),
            "textureLod(t, p.xyz, 0)",
            &inputs,
        );
        assert_eq!(results, wanted.map(|share| [share; 4]), "{compare:?}");
    }
}

#[test]
fn an_infinite_texel_spreads_only_where_it_has_weight() {
    let device = open(DeviceOptions::default());
    let view = row_of(&device, Format::R32Float, &[0.1, 0.1, f32::INFINITY, 3.0]);
    let inputs = [0.21, 0.375, 0.5, 0.7, 1.0].map(|x| ([x, 0.5, 0.0, 0.0], 0.0));
    let results = look_up(
        &device,
        (&view, "sampler2D"),
        SamplerDesc::LINEAR,
        "textureLod(t, p.xy, 0).r",
        &inputs,
    );
    assert_eq!(
        results,
        [0.1, 0.1, f32::INFINITY, f32::INFINITY, 3.0].map(|red| [red; 4])
    );
}

#[test]
fn wild_coordinates_read_the_texture_or_its_border() {
    let device = open(DeviceOptions::default());
    let view = row_of(&device, Format::R8Unorm, &[255_u8; 3]);
    let inputs = [f32::NAN, f32::INFINITY, -1e30, 3e9, -1e-30].map(|wild| ([wild; 4], wild));
    for (_, sampler) in samplers().take(8) {
        let results = look_up(
            &device,
            (&view, "sampler2D"),
            sampler,
            "textureLod(t, p.xy, lod).r",
            &inputs,
        );
        assert_eq!(results, [[1.0; 4]; 5], "{sampler:?}");
    }
}

#[test]
fn compressed_blocks_are_decoded_and_read_back_unchanged() {
    let device = open(DeviceOptions::default());
    let usage = TextureUsage::SAMPLED | TextureUsage::COPY_SRC;
    // Each block has two ends, and its first row of texels takes the four first choices in order.
    let blocks: [(Format, [u8; 8], [f32; 4]); 2] = [
        (
            Format::Bc1RgbaUnorm,
            [0x00, 0xf8, 0x1f, 0x00, 0b1110_0100, 0, 0, 0],
            [1.0, 0.0, 2.0 / 3.0, 1.0 / 3.0],
        ),
        (
            Format::Bc4RSnorm,
            [0x7f, 0x81, 0b1000_1000, 0b0110, 0, 0, 0, 0],
            [1.0, -1.0, 5.0 / 7.0, 3.0 / 7.0],
        ),
    ];
    for (format, block, wanted) in blocks {
        let texture = device
            .create_texture(
                "blocks",
                TextureDesc::d2(8, 8, format, usage).with_levels(3),
            )
            .unwrap();
        texture.level(0).rect(4, 4, 4, 4).write(&block).unwrap();
        texture.level(2).write(&block).unwrap();
        assert_eq!(
            texture.level(0).read::<[u8; 8]>().unwrap(),
            [[0; 8], [0; 8], [0; 8], block]
        );
        let inputs = [
            (4.0, 4.0, 0.0),
            (5.0, 4.0, 0.0),
            (6.0, 4.0, 0.0),
            (7.0, 4.0, 0.0),
            (0.0, 0.0, 2.0),
            (1.0, 0.0, 2.0),
        ];
        let inputs = inputs.map(|(x, y, level)| ([x, y, 0.0, 0.0], level));
        let results = look_up(
            &device,
            (&whole_view(&texture, 3), "sampler2D"),
            SamplerDesc::NEAREST,
            "texelFetch(t, ivec2(p), int(lod))",
            &inputs,
        );
        for (result, wanted) in results.iter().zip(wanted.iter().cycle()) {
            assert!((result[0] - wanted).abs() < 1e-4, "{format}: {results:?}");
        }
    }
}
