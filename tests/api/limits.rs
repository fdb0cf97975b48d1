//! Just within and just past each limit.

use isogfx::{BindingKind as Kind, *};

use crate::support::*;

tests![
    resource_sizes_have_limits,
    bound_ranges_have_limits,
    the_resources_of_a_stage_have_limits,
    layouts_have_limits[BINDING_ARRAYS],
    workgroups_have_limits,
    vertices_and_varyings_have_limits,
    the_bytes_of_colour_targets_have_a_limit,
];

/// Checks that `make` accepts `most`, and names `limit` when it refuses one more.
#[track_caller]
fn check<T>(limit: &str, most: u32, make: impl Fn(u32) -> Result<T>) -> Result<()> {
    refused!(make(most + 1), LimitExceeded, &format!("`{limit}`"));
    make(most).map(drop)
}

fn resource_sizes_have_limits(rig: &Rig) -> Result<()> {
    let texture = |dimension, size| {
        rig.create_texture(
            "large",
            TextureDesc::new(dimension, size, RGBA8, TextureUsage::SAMPLED),
        )
    };
    check("max_texture_size", 8192, |side| {
        texture(Dimension::D2, [1, side, 1])
    })?;
    check("max_texture_size_3d", 2048, |side| {
        texture(Dimension::D3, [1, 1, side])
    })?;
    check("max_texture_layers", 256, |layers| {
        texture(Dimension::D2Array, [1, 1, layers])
    })?;
    refused!(
        texture(Dimension::D3, [2048; 3]),
        LimitExceeded,
        "max_texture_bytes",
        "34359738368"
    );
    refused!(
        texture(Dimension::D2Array, [u32::MAX; 3]),
        LimitExceeded,
        "large"
    );
    for size in [(256 << 20) + 1, u64::MAX] {
        refused!(
            rig.create_buffer_in("large", size, BufferUsage::VERTEX, Memory::Upload),
            LimitExceeded,
            "max_buffer_size",
            "268435456"
        );
    }
    Ok(())
}

fn bound_ranges_have_limits(rig: &Rig) -> Result<()> {
    let limits = Limits {
        max_storage_binding_size: 1 << 17,
        ..Limits::DEFAULT
    };
    let rig = rig.open(DeviceOptions {
        limits,
        ..Default::default()
    })?;
    let buffer = rig.create_buffer("large", 1 << 18, BufferUsage::all())?;
    let bind =
        |kind, size: u32| rig.group_of(kind, Resource::buffer(buffer.slice(..u64::from(size))));
    check("max_uniform_binding_size", 1 << 16, |size| {
        bind(Kind::UniformBuffer, size)
    })?;
    check("max_storage_binding_size", 1 << 17, |size| {
        bind(Kind::StorageBuffer, size)
    })
}

fn the_resources_of_a_stage_have_limits(rig: &Rig) -> Result<()> {
    let (buffer, texture) = (
        rig.buffer("ones", &[1_f32; 4])?,
        rig.texture("one", [1, 1], Format::R32Float)?,
    );
    let sampler = rig.sampler(SamplerDesc::NEAREST)?;
    texture.write(&[1_f32])?;
    // The results take one of the storage buffers.
    for (limit, most, declaration, read, resource) in [
        (
            "max_uniform_buffers",
            12,
            ") uniform B# { float x#; };",
            "x#",
            Resource::buffer(&buffer),
        ),
        (
            "max_storage_buffers",
            7,
            ") uniform samplerBuffer x#;",
            "texelFetch(x#, 0).x",
            Resource::texel_buffer(&buffer, Format::R32Float),
        ),
        (
            "max_sampled_textures",
            16,
            ") uniform sampler2D x#;",
            "textureLod(x#, vec2(0), 0).x",
            Resource::Texture(&texture, &sampler),
        ),
        (
            "max_storage_textures",
            4,
            ", r32f) uniform image2D x#;",
            "imageLoad(x#, ivec2(0)).x",
            Resource::View(&texture),
        ),
    ] {
        check(limit, most, |count| {
            let each = |text: &str| {
                (0..count)
                    .map(|index| text.replace('#', &index.to_string()))
                    .collect::<Vec<_>>()
            };
            let declarations = each(&format!("layout(binding = #{declaration}")).join("\n");
            let sum = rig.evaluate(
                &declarations,
                &vec![resource.clone(); count as usize],
                &[&each(read).join(" + ")],
            )?;
            assert_eq!(reds(sum), [count as f32]);
            Ok(())
        })?;
    }
    Ok(())
}

fn layouts_have_limits(rig: &Rig) -> Result<()> {
    let dynamic = |kind, count| {
        let entries: Vec<_> = (0..count)
            .map(|binding| LayoutEntry::new(binding, kind).dynamic())
            .collect();
        rig.compute_with("void main() {}", &[&rig.layout(&entries)?])
    };
    check("max_dynamic_uniform_buffers", 8, |count| {
        dynamic(Kind::UniformBuffer, count)
    })?;
    check("max_dynamic_storage_buffers", 4, |count| {
        dynamic(Kind::StorageBuffer, count)
    })?;
    check("max_binding_array_size", 128, |count| {
        rig.layout(&[LayoutEntry::new(0, Kind::Texture).array(count)])
    })?;
    breaks!(
        rig.compute_with("void main() {}", &[&rig.layout(&[])?; 5]),
        GroupIndex,
        "5 bind groups"
    );
    check("max_push_constant_size", 32, |words| {
        rig.compute(&format!(
            "layout(push_constant) uniform P {{ uint p[{words}]; }}; {}",
            INCREMENT.replace("++", " = p[1]")
        ))
    })
}

fn workgroups_have_limits(rig: &Rig) -> Result<()> {
    let sized = |axis: &str, size| {
        rig.compute(&format!(
            "layout(local_size_{axis} = {size}) in; void main() {{}}"
        ))
    };
    check("max_workgroup_invocations", 256, |size| sized("y", size))?;
    check("max_workgroup_size_z", 64, |size| {
        let shader = rig.create_wgsl(
            "deep",
            &format!("@compute @workgroup_size(1, 1, {size}) fn main() {{}}"),
        )?;
        rig.create_compute_pipeline("deep", &ComputePipelineDesc::new(&shader))
    })?;
    check("max_shared_memory", 4096, |words| {
        rig.compute(&format!(
            "shared uint s[{words}]; {}",
            INCREMENT.replace("++", " = s[count]")
        ))
    })?;
    let pipeline = sized("x", 1)?;
    check("max_workgroups", 65535, |count| {
        rig.in_compute_pass(|pass| {
            pass.set_pipeline(&pipeline)
                .and_then(|()| pass.dispatch(1, count, 1))
        })
    })
}

fn vertices_and_varyings_have_limits(rig: &Rig) -> Result<()> {
    let plain = rig.shaders(COVER, PAINT)?.with_target(RGBA8);
    let attributes = |count: u32| {
        plain
            .clone()
            .with_vertex_buffer(VertexStep::Vertex, &vec![Format::R32Float; count as usize])
    };
    check("max_vertex_attributes", 16, |count| {
        rig.pipeline(&attributes(count))
    })?;
    check("max_vertex_stride", 512, |words| {
        let mut desc = attributes(1);
        desc.state.vertex_buffers[0].stride = 4 * words;
        rig.pipeline(&desc)
    })?;
    check("max_varying_locations", 16, |count| {
        let vertex = format!(
            "layout(location = 0) out vec4 v[{count}]; void main() {{ v[gl_VertexIndex] = gl_Position = vec4(1); }}"
        );
        let fragment = format!(
            "layout(location = 0) in vec4 v[{count}]; layout(location = 0) out vec4 c; void main() {{ c = v[int(v[0].x)]; }}"
        );
        let pipeline = rig.pipeline(&rig.shaders(&vertex, &fragment)?.with_target(RGBA8))?;
        rig.picture(|pass| {
            pass.set_pipeline(&pipeline)
                .and_then(|()| pass.draw(0..3, 0..1))
        })
    })
}

fn the_bytes_of_colour_targets_have_a_limit(rig: &Rig) -> Result<()> {
    use Format::{R8Unorm, R32Float, Rgb10a2Unorm, Rgba8Uint, Rgba16Float, Rgba32Float};
    const LIMIT: &str = "max_color_bytes_per_sample";
    let begin = |rig: &Rig, formats: &[Format]| {
        let textures = formats
            .iter()
            .map(|&format| rig.texture("target", [1, 1], format));
        let textures = textures.collect::<Result<Vec<_>>>()?;
        let mut desc = RenderPassDesc::default();
        for (color, texture) in desc.colors.iter_mut().zip(&textures) {
            *color = Some(ColorTarget::load(texture));
        }
        rig.in_render_pass(desc, |_| Ok(()))
    };
    for (format, most) in [
        (RGBA8, 4),
        (Rgb10a2Unorm, 4),
        (Rgba16Float, 4),
        (Rgba32Float, 2),
    ] {
        check(LIMIT, most, |count| {
            begin(rig, &vec![format; count as usize])
        })?;
    }
    begin(rig, &[Rgba8Uint; 8])?;
    // The same 30 bytes fit in one order, and with the padding of another do not.
    begin(rig, &[Rgba32Float, RGBA8, R32Float, R8Unorm, R8Unorm])?;
    refused!(
        begin(rig, &[R8Unorm, R32Float, RGBA8, Rgba32Float, R8Unorm]),
        LimitExceeded,
        LIMIT,
        "33"
    );
    let shaders = rig.shaders(COVER, PAINT)?;
    check(LIMIT, 4, |count| {
        rig.pipeline(&(0..count).fold(shaders.clone(), |desc, _| desc.with_target(RGBA8)))
    })?;
    let roomy = rig.open(DeviceOptions::default().with_all_offered())?;
    let most = roomy.limits().max_color_bytes_per_sample / 16;
    begin(&roomy, &vec![Rgba32Float; most as usize])
}
