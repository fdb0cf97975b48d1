//! Tessellation and geometry shaders.

use std::{
    pin::Pin,
    task::{Context, Poll, Waker},
};

use isogfx::{BindingKind as Kind, *};

use crate::{bundles::TARGETS, drawing::pixels, support::*};

tests![
    geometry_shaders_run_once_for_each_primitive_of_each_topology[GEOMETRY, VERTEX_STORES],
    tessellation_shaders_run_once_for_each_vertex[TESSELLATION, VERTEX_STORES],
    primitives_keep_their_order[GEOMETRY, TESSELLATION],
    patches_of_any_levels_cover_the_target[TESSELLATION],
    attributes_of_every_format_reach_a_geometry_shader[GEOMETRY],
    staged_and_plain_draws_share_a_pass[GEOMETRY, OCCLUSION_QUERIES],
    indirect_arguments_past_a_buffer_draw_nothing[GEOMETRY],
    too_much_output_is_drawn_or_is_an_error[GEOMETRY, TESSELLATION],
    a_dropped_read_does_not_hide_a_lost_draw[GEOMETRY],
    offsets_last_through_a_pass_that_is_cut[GEOMETRY],
];

/// A vertex shader that hands on its vertex and its instance.
const IDS: &str = "layout(location = 0) out ivec2 ids;
    void main() { ids = ivec2(gl_VertexIndex, gl_InstanceIndex); }";

/// A fragment shader that writes four words from the stage before it.
const WORDS: &str = "layout(location = 0) flat in uvec4 value;
    layout(location = 0) out uvec4 words;
    void main() { words = value; }";

fn with_geometry(rig: &Rig, desc: RenderPipelineDesc, text: &str) -> Result<RenderPipelineDesc> {
    let geometry = Some((&rig.glsl(Stage::Geometry, text)?).into());
    Ok(RenderPipelineDesc { geometry, ..desc })
}

/// The same pipeline for patches of one vertex.
fn with_tessellation(
    rig: &Rig,
    desc: RenderPipelineDesc,
    [control, evaluation]: [&str; 2],
) -> Result<RenderPipelineDesc> {
    let tessellation = Some([
        (&rig.glsl(Stage::TessellationControl, control)?).into(),
        (&rig.glsl(Stage::TessellationEvaluation, evaluation)?).into(),
    ]);
    Ok(RenderPipelineDesc {
        tessellation,
        ..desc
    }
    .with_topology(Topology::PatchList(1)))
}

/// Another device, on which wgpu has so little scratch memory that it must cut most draws.
fn cramped(rig: &Rig) -> Result<Rig> {
    rig.open(DeviceOptions {
        features: rig.features(),
        limits: Limits {
            max_storage_binding_size: 1 << 20,
            ..Limits::DEFAULT
        },
        ..Default::default()
    })
}

/// What a pipeline with [`WORDS`] leaves in a square target of zeros.
fn words(
    rig: &Rig,
    desc: RenderPipelineDesc,
    side: u32,
    draw: impl FnOnce(&mut RenderPass<'_>) -> Result<()>,
) -> Result<Vec<[u32; 4]>> {
    let pipeline = rig.pipeline(&desc.with_target(Format::Rgba32Uint))?;
    let target = rig.texture("target", [side; 2], Format::Rgba32Uint)?;
    rig.in_render_pass(ColorTarget::clear(&target, BLACK), |pass| {
        pass.set_pipeline(&pipeline)?;
        draw(pass)
    })?;
    target.read()
}

/// What a pipeline leaves in a buffer of `size` words at binding 0.
fn log(
    rig: &Rig,
    pipeline: &RenderPipeline,
    size: usize,
    draw: impl FnOnce(&mut RenderPass<'_>) -> Result<()>,
) -> Result<Vec<u32>> {
    let log = rig.buffer("log", &vec![0_u32; size])?;
    let group = rig.group_for(&pipeline.bind_group_layout(0)?, &[Resource::buffer(&log)])?;
    rig.picture(|pass| {
        pass.set_pipeline(pipeline)?;
        pass.set_bind_group(0, &group, &[])?;
        draw(pass)
    })?;
    log.read(..)
}

/// The positions in a strip or list of `length` of each primitive's vertices, by Vulkan's tables.
fn primitives(topology: Topology, length: usize) -> Vec<Vec<usize>> {
    let (size, step) = topology.size_and_step();
    let (size, step) = (size as usize, step as usize);
    let count = (length + step).saturating_sub(size) / step;
    let vertices = |i: usize| match (topology, i % 2) {
        (Topology::TriangleStrip, odd) => vec![i, i + 1 + odd, i + 2 - odd],
        (Topology::TriangleStripAdjacency, odd) => {
            let previous = if i == 0 { 1 } else { 2 * i - 2 };
            let next = 2 * i + if i + 1 == count { 5 } else { 6 };
            match odd {
                0 => vec![2 * i, previous, 2 * i + 2, next, 2 * i + 4, 2 * i + 3],
                _ => vec![2 * i, 2 * i + 3, 2 * i + 4, next, 2 * i + 2, previous],
            }
        }
        _ => (i * step..i * step + size).collect(),
    };
    (0..count).map(vertices).collect()
}

fn geometry_shaders_run_once_for_each_primitive_of_each_topology(rig: &Rig) -> Result<()> {
    const COUNT: u32 = 3001;
    let rig = &cramped(rig)?;
    let restarts = |at: u32| at.wrapping_mul(2_654_435_761) >> 28 == 0 && at % 1000 < 400;
    let indices: Vec<u16> = (0..COUNT + 3)
        .map(|at| {
            if restarts(at) {
                !0
            } else {
                (at * 7 % 500) as u16
            }
        })
        .collect();
    let index_buffer = rig.buffer("indices", &indices)?;
    let arguments = rig.buffer("arguments", &[0, COUNT, 2, 2, 10, 5, COUNT, 2, 4, 5])?;
    for (topology, input) in [
        (Topology::PointList, "points"),
        (Topology::LineList, "lines"),
        (Topology::LineStrip, "lines"),
        (Topology::TriangleList, "triangles"),
        (Topology::TriangleStrip, "triangles"),
        (Topology::LineListAdjacency, "lines_adjacency"),
        (Topology::LineStripAdjacency, "lines_adjacency"),
        (Topology::TriangleListAdjacency, "triangles_adjacency"),
        (Topology::TriangleStripAdjacency, "triangles_adjacency"),
    ] {
        let geometry = format!(
            "layout({input}) in; layout(points, max_vertices = 256) out;
            layout(location = 0) in ivec2 ids[];
            layout(binding = 0) buffer Log {{ int entries[][2][6]; }};
            void main() {{
                for (int i = 0; i < ids.length(); i++)
                    atomicAdd(entries[gl_PrimitiveIDIn][ids[i].y - 5][i], ids[i].x);
            }}"
        );
        let desc = rig.shaders(IDS, "void main() {}")?.with_target(RGBA8);
        let pipeline = rig.pipeline(&with_geometry(
            rig,
            desc.with_topology(topology),
            &geometry,
        )?)?;
        let size = 12 * COUNT as usize;
        let expected = |vertices: Vec<u32>| {
            let strips = vertices.split(|&vertex| topology.is_strip() && vertex == 0xffff + 10);
            let entries = strips.flat_map(|strip| {
                primitives(topology, strip.len())
                    .into_iter()
                    .flat_map(move |corners| {
                        (0..12).map(move |i| corners.get(i % 6).map_or(0, |&at| strip[at]))
                    })
            });
            entries
                .chain(std::iter::repeat(0))
                .take(size)
                .collect::<Vec<_>>()
        };
        for (indexed, indirect) in [(false, false), (false, true), (true, false), (true, true)] {
            let logged = log(rig, &pipeline, size, |pass| {
                pass.set_index_buffer(index_buffer.slice(2..), IndexFormat::U16)?;
                match (indexed, indirect) {
                    (false, false) => pass.draw(4..4 + COUNT, 5..7),
                    (false, true) => pass.draw_indirect(&arguments, 24),
                    (true, false) => pass.draw_indexed(2..2 + COUNT, 10, 5..7),
                    (true, true) => pass.draw_indexed_indirect(&arguments, 4),
                }
            })?;
            let vertices = match indexed {
                true => indices[3..]
                    .iter()
                    .map(|&index| u32::from(index) + 10)
                    .collect(),
                false => (4..4 + COUNT).collect(),
            };
            assert!(
                logged == expected(vertices),
                "{topology:?}, indexed: {indexed}, indirect: {indirect}"
            );
        }
    }
    Ok(())
}

fn tessellation_shaders_run_once_for_each_vertex(rig: &Rig) -> Result<()> {
    let control = "layout(vertices = 5) out;
        layout(binding = 0) buffer Log { uint runs[][2]; };
        void main() {
            atomicAdd(runs[gl_PrimitiveID][0], 1u);
            float level = float(gl_PrimitiveID % 7);
            gl_TessLevelOuter = float[](level, level, level, level);
            gl_TessLevelInner = float[](level, level);
        }";
    let evaluation = "layout(quads) in;
        layout(binding = 0) buffer Log { uint runs[][2]; };
        void main() { atomicAdd(runs[gl_PrimitiveID][1], 1u); }";
    let desc = rig.shaders(IDS, "void main() {}")?.with_target(RGBA8);
    let pipeline = rig.pipeline(&with_tessellation(rig, desc, [control, evaluation])?)?;
    let logged = log(rig, &pipeline, 2 * 5000, |pass| pass.draw(0..5000, 0..3))?;
    let vertices = |level: u32| if level == 0 { 0 } else { (level + 1).pow(2) };
    let expected = (0..5000).flat_map(|patch| [3 * 5, 3 * vertices(patch % 7)]);
    assert!(logged.into_iter().eq(expected));
    Ok(())
}

/// Item `n` draws its number into pixels `n` and `n + 1`, so a pixel shows which of two came last.
fn primitives_keep_their_order(rig: &Rig) -> Result<()> {
    const SIDE: u32 = 192;
    let rig = &cramped(rig)?;
    let outputs = format!(
        "layout(location = 0) flat out uvec4 value;
        void mark(int item, int next) {{
            vec2 pixel = vec2((item + next) % {SIDE}, (item + next) / {SIDE}) + 0.5;
            gl_Position = vec4(pixel * 2.0 / {SIDE}.0 - 1.0, 0, 1);
            gl_PointSize = 1.0;
            value = uvec4(item);
        }}"
    );
    let amplify = format!(
        "layout(points, invocations = 3) in; layout(points, max_vertices = 200) out;
        layout(location = 0) in ivec2 ids[];
        {outputs}
        void main() {{
            int item = (ids[0].y * 4096 + ids[0].x) * 3 + gl_InvocationID;
            for (int i = 0; i < 2 + item % 5; i++) {{ mark(item, i % 2); EmitVertex(); }}
        }}"
    );
    let control = "layout(vertices = 1) out;
        layout(location = 0) in ivec2 ids[];
        layout(location = 0) patch out ivec2 own;
        void main() {
            own = ids[0];
            gl_TessLevelOuter[0] = 1.0;
            gl_TessLevelOuter[1] = float(1 + own.x % 3);
        }";
    let points = "layout(isolines, point_mode) in; layout(location = 0) patch in ivec2 own;";
    let evaluate = format!(
        "{points} {outputs} void main() {{ mark(own.y * 4096 + own.x, int(gl_TessCoord.x)); }}"
    );
    // Only a patch's first point is in view.
    let hand_on = format!(
        "{points} layout(location = 0) out ivec2 ids;
        void main() {{ ids = gl_TessCoord.x == 0.0 ? own : ivec2(0, 99); }}"
    );
    let plain = rig.shaders(IDS, WORDS)?.with_topology(Topology::PointList);
    let both = with_tessellation(rig, plain.clone(), [control, &hand_on])?;
    for (desc, instances) in [
        (with_geometry(rig, plain.clone(), &amplify)?, 3),
        (with_tessellation(rig, plain, [control, &evaluate])?, 9),
        (with_geometry(rig, both, &amplify)?, 3),
    ] {
        let drawn = words(rig, desc, SIDE, |pass| pass.draw(0..4096, 0..instances))?;
        assert!(drawn.iter().map(|pixel| pixel[0]).eq(0..SIDE * SIDE));
    }
    Ok(())
}

/// Each triangle shows its first vertex, so `compare` holds both back ends to one mesh.
fn patches_of_any_levels_cover_the_target(rig: &Rig) -> Result<()> {
    let control = "layout(vertices = 1) out;
        float level(uint number) {
            uint hash = (uint(gl_PrimitiveID) * 6u + number) * 2654435761u;
            hash = (hash ^ hash >> 15) * 2246822519u;
            return max(float(hash >> 24) / 16.0 - 3.0, 0.5);
        }
        void main() {
            gl_TessLevelOuter = float[](level(0u), level(1u), level(2u), level(3u));
            gl_TessLevelInner = float[](level(4u), level(5u));
        }";
    for (domain, spacing, winding, cull) in [
        ("triangles", "equal_spacing", "cw", Cull::Front),
        ("triangles", "fractional_even_spacing", "ccw", Cull::Back),
        ("triangles", "fractional_odd_spacing", "cw", Cull::Front),
        ("quads", "equal_spacing", "ccw", Cull::Back),
        ("quads", "fractional_even_spacing", "cw", Cull::Front),
        ("quads", "fractional_odd_spacing", "ccw", Cull::Back),
    ] {
        // Patches fill 4x4 squares, and then fill them again upside down.
        let evaluation = format!(
            "layout({domain}, {spacing}, {winding}) in;
            layout(location = 0) flat out uvec4 value;
            void main() {{
                vec2 inside = gl_PrimitiveID < 16 ? gl_TessCoord.xy : 1.0 - gl_TessCoord.xy;
                vec2 square = vec2(gl_PrimitiveID % 4, gl_PrimitiveID / 4 % 4);
                gl_Position = vec4((square * 0.5 - 1.0) + inside * 0.5, 0, 1);
                value = uvec4(floatBitsToUint(gl_TessCoord), 1);
            }}"
        );
        let desc = rig.shaders(IDS, WORDS)?.with_primitive(PrimitiveState {
            cull,
            ..Default::default()
        });
        let desc = with_tessellation(rig, desc, [control, &evaluation])?;
        let patches = if domain == "quads" { 16 } else { 32 };
        let drawn = words(rig, desc, 128, |pass| pass.draw(0..patches, 0..1))?;
        assert!(
            drawn.iter().all(|pixel| pixel[3] == 1),
            "{domain}, {spacing}"
        );
    }
    Ok(())
}

fn attributes_of_every_format_reach_a_geometry_shader(rig: &Rig) -> Result<()> {
    let geometry = "layout(points) in; layout(points, max_vertices = 1) out;
        layout(location = 0) flat in vec4 values[];
        layout(location = 0) flat out vec4 value;
        void main() {
            gl_Position = gl_in[0].gl_Position;
            gl_PointSize = 1.0;
            value = values[0];
            EmitVertex();
        }";
    let fragment = WORDS.replace("uvec4", "vec4");
    // No float among these bytes is a NaN or a denormal.
    let byte = |at: u32| (8 + at * 37 % 101 + at % 3 / 2 * 128) as u8;
    let buffer = rig.buffer("vertices", &Vec::from_iter((0..600).map(byte)))?;
    let target = rig.texture("target", [2, 16], Format::Rgba32Float)?;
    let mut formats = Format::ALL.to_vec();
    formats.retain(|format| format.supports(FormatCapabilities::VERTEX));
    for group in formats.chunks(16) {
        let input = |(location, format): (usize, &Format)| {
            let ty = match format.info().numeric {
                Numeric::Uint => "uvec4",
                Numeric::Sint => "ivec4",
                _ => "vec4",
            };
            let choice = format!("if (gl_InstanceIndex == {location}) value = vec4(a{location});");
            (
                format!("layout(location = {location}) in {ty} a{location};"),
                choice,
            )
        };
        let (inputs, choices): (String, String) = group.iter().enumerate().map(input).unzip();
        let vertex = format!(
            "{inputs} layout(location = 0) flat out vec4 value;
            void main() {{
                gl_Position = vec4(gl_VertexIndex - 0.5, (gl_InstanceIndex - 7.5) / 8.0, 0, 1);
                gl_PointSize = 1.0;
                {choices}
            }}"
        );
        let plain = (rig
            .shaders(&vertex, &fragment)?
            .with_target(target.format()))
        .with_topology(Topology::PointList)
        .with_vertex_buffer(VertexStep::Vertex, group);
        let draw = |desc| {
            rig.in_render_pass(ColorTarget::clear(&target, BLACK), |pass| {
                pass.set_pipeline(&rig.pipeline(desc)?)?;
                pass.set_vertex_buffer(0, buffer.slice(12..))?;
                pass.draw(0..2, 0..group.len() as u32)
            })?;
            target.read::<f32>()
        };
        let staged = with_geometry(rig, plain.clone(), geometry)?;
        let direct = draw(&plain)?;
        assert!(
            direct[..8 * group.len()]
                .chunks(4)
                .all(|value| value[0] != 0.0)
        );
        // A driver may round a normalized number either way.
        assert_near(&draw(&staged)?, &direct, 1e-6, group);
    }
    Ok(())
}

/// Two pipelines that light the pixel whose index is an attribute. The second has a geometry shader,
/// which adds a uniform with a dynamic offset and a push constant.
fn lighters(rig: &Rig) -> Result<([RenderPipeline; 2], BindGroup)> {
    let light = "void light(int pixel) {
            gl_Position = vec4((vec2(pixel % 8, pixel / 8) + 0.5) / 4.0 - 1.0, 0, 1);
            gl_PointSize = 1.0;
        }";
    let vertex = format!(
        "layout(location = 0) in int index; layout(location = 0) out int pixel; {light}
        void main() {{ light(pixel = index); }}"
    );
    let geometry = format!(
        "layout(points, invocations = 32) in; layout(points, max_vertices = 256) out;
        layout(location = 0) in int pixel[];
        layout(binding = 0) uniform U {{ int shift; }};
        layout(push_constant) uniform P {{ int more; }};
        {light} void main() {{ light(pixel[0] + shift + more); EmitVertex(); }}"
    );
    let fragment = "layout(location = 0) out vec4 color; void main() { color = vec4(1); }";
    let layout = rig.layout(&[LayoutEntry::new(0, Kind::UniformBuffer).dynamic()])?;
    let shifts = rig.buffer(
        "shifts",
        &Vec::from_iter((0..128).map(|word| word / 64 * 16)),
    )?;
    let plain = (rig.shaders(&vertex, fragment)?.with_target(RGBA8))
        .with_topology(Topology::PointList)
        .with_vertex_buffer(VertexStep::Vertex, &[Format::R32Sint]);
    let staged = with_geometry(rig, plain.clone().with_layout(&layout), &geometry)?;
    let group = rig.group_for(&layout, &[Resource::buffer(shifts.slice(..16))])?;
    Ok(([rig.pipeline(&plain)?, rig.pipeline(&staged)?], group))
}

fn staged_and_plain_draws_share_a_pass(rig: &Rig) -> Result<()> {
    for rig in [rig, &cramped(rig)?] {
        share_a_pass(rig)?;
    }
    Ok(())
}

fn share_a_pass(rig: &Rig) -> Result<()> {
    let ([plain, staged], group) = lighters(rig)?;
    let vertices = rig.buffer("vertices", &[0, 1, 2, 3, 100])?;
    let indices = rig.buffer("indices", &[3_u16, 2, 1, 0])?;
    let bundle = rig.create_render_bundle("bundle", &TARGETS, |draws| {
        draws.set_pipeline(&staged)?;
        draws.set_bind_group(0, &group, &[256])?;
        draws.set_push_constants(0, &[40])?;
        draws.set_vertex_buffer(0, &vertices)?;
        draws.draw(0..2, 0..1)
    })?;
    let queries = rig.create_query_set("queries", QueryKind::Occlusion, 2)?;
    let target = rig.texture("target", [8, 8], RGBA8)?;
    let desc = RenderPassDesc {
        occlusion_queries: Some(&queries),
        ..ColorTarget::clear(&target, BLACK).into()
    };
    rig.in_render_pass(desc, |pass| {
        pass.set_vertex_buffer(0, &vertices)?;
        pass.set_index_buffer(&indices, IndexFormat::U16)?;
        pass.set_pipeline(&staged)?;
        for (query, offset, vertex) in [(0, 0, 4), (1, 256, 1)] {
            pass.set_bind_group(0, &group, &[offset])?;
            pass.set_push_constants(0, &[8])?;
            pass.begin_occlusion_query(query)?;
            pass.draw(vertex..vertex + 1, 0..1)?;
            pass.end_occlusion_query()?;
        }
        pass.set_pipeline(&plain)?;
        pass.draw_indexed(0..1, 0, 0..1)?;
        pass.set_pipeline(&staged)?;
        pass.set_push_constants(0, &[16])?;
        pass.draw_indexed(1..3, 0, 0..4)?;
        pass.run_bundle(&bundle)
    })?;
    let lit = (0..)
        .zip(target.read::<[u8; 4]>()?)
        .filter(|(_, pixel)| pixel[0] > 0);
    assert_eq!(
        Vec::from_iter(lit.map(|(at, _)| at)),
        [3, 25, 33, 34, 56, 57]
    );
    let passed = queries.read()?;
    assert!(passed[0] == 0 && passed[1] > 0);
    Ok(())
}

fn indirect_arguments_past_a_buffer_draw_nothing(rig: &Rig) -> Result<()> {
    let ([_, staged], group) = lighters(rig)?;
    let draw = |arguments: &[u32]| {
        rig.picture(|pass| {
            pass.set_pipeline(&staged)?;
            pass.set_bind_group(0, &group, &[0])?;
            pass.set_push_constants(0, &[0])?;
            pass.set_vertex_buffer(0, &rig.buffer("vertices", &[5, 6, 7])?)?;
            pass.set_index_buffer(&rig.buffer("indices", &[2, 1 << 30])?, IndexFormat::U32)?;
            match arguments.len() {
                4 => pass.draw_indirect(&rig.buffer("arguments", arguments)?, 0),
                _ => pass.draw_indexed_indirect(&rig.buffer("arguments", arguments)?, 0),
            }
        })
    };
    assert_eq!(draw(&[2, 1, 1, 0])?, pixels(&[6, 7]));
    // A vertex past the buffer reads as zero.
    assert_eq!(draw(&[2, 1, 0, 0, 0])?, pixels(&[0, 7]));
    for wild in [
        &[3, 1, 1, 0][..],
        &[!0, !0, 2, 0],
        &[1, 0, 0, 0],
        &[0, 1, 0, 0],
        &[2, 1, 1, 0, 0],
    ] {
        assert_eq!(draw(wild)?, pixels(&[]), "{wild:?}");
    }
    Ok(())
}

fn too_much_output_is_drawn_or_is_an_error(rig: &Rig) -> Result<()> {
    let rig = &cramped(rig)?;
    let mark = "layout(location = 0) flat out uvec4 value;
        void mark(int id) { gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1.0; value = uvec4(id); }";
    let geometry = format!(
        "layout(points) in; layout(points, max_vertices = 256) out; {mark}
        void main() {{ for (int i = 0; i < 64; i++) {{ mark(gl_PrimitiveIDIn); EmitVertex(); }} }}"
    );
    let control = "layout(vertices = 1) out;
        void main() { gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = 8.0; }";
    let evaluation =
        format!("layout(isolines, point_mode) in; {mark} void main() {{ mark(gl_PrimitiveID); }}");
    let plain = rig.shaders(IDS, WORDS)?.with_topology(Topology::PointList);
    for desc in [
        with_geometry(rig, plain.clone(), &geometry)?,
        with_tessellation(rig, plain, [control, &evaluation])?,
    ] {
        assert_eq!(
            words(rig, desc.clone(), 1, |pass| pass.draw(0..1000, 0..1))?,
            [[999; 4]]
        );
        // An indirect draw cannot be cut.
        let last_of = |count: u32| {
            let arguments = rig.buffer("arguments", &[count, 1, 0, 0])?;
            words(rig, desc.clone(), 1, |pass| {
                pass.draw_indirect(&arguments, 0)
            })
        };
        if rig.backend() == Backend::Soft {
            assert_eq!(last_of(1000)?, [[999; 4]]);
        } else {
            refused!(
                last_of(1000),
                LimitExceeded,
                "`pass`",
                "max_storage_binding_size"
            );
        }
        // What counts is what the shaders make, and not the most that they could.
        assert_eq!(last_of(200)?, [[199; 4]]);
    }
    Ok(())
}

fn a_dropped_read_does_not_hide_a_lost_draw(rig: &Rig) -> Result<()> {
    // Only wgpu loses draws, and `compare` tells so at once.
    let loses = rig.backend() == Backend::Wgpu;
    let rig = &cramped(rig)?;
    let geometry = "layout(points) in; layout(points, max_vertices = 256) out;
        layout(location = 0) flat out uvec4 value;
        void main() {
            for (int i = 0; i < 64; i++) {
                gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1.0; value = uvec4(i); EmitVertex();
            }
        }";
    let plain = rig.shaders(IDS, WORDS)?.with_topology(Topology::PointList);
    let pipeline =
        rig.pipeline(&with_geometry(rig, plain, geometry)?.with_target(Format::Rgba32Uint))?;
    let target = rig.texture("target", [1, 1], Format::Rgba32Uint)?;
    let count = if loses { 1000_u32 } else { 1 };
    let arguments = rig.buffer("arguments", &[count, 1, 0, 0])?;
    for polled in [false, true] {
        rig.in_render_pass(ColorTarget::clear(&target, BLACK), |pass| {
            pass.set_pipeline(&pipeline)?;
            pass.draw_indirect(&arguments, 0)
        })?;
        let mut read = arguments.read_async::<u32>(..)?;
        let poll =
            polled.then(|| Pin::new(&mut read).poll(&mut Context::from_waker(Waker::noop())));
        drop(read);
        let outcome = match poll {
            Some(Poll::Ready(result)) => result.map(drop),
            _ => rig.wait(),
        };
        if loses {
            refused!(outcome, LimitExceeded, "lost a draw");
        } else {
            outcome?;
        }
    }
    Ok(())
}

fn offsets_last_through_a_pass_that_is_cut(rig: &Rig) -> Result<()> {
    for rig in [rig, &cramped(rig)?] {
        let (([plain, staged], group), (_, other)) = (lighters(rig)?, lighters(rig)?);
        let vertices = rig.buffer("vertices", &Vec::from_iter(0..16))?;
        let drawn = rig.picture(|pass| {
            pass.set_vertex_buffer(0, &vertices)?;
            let steps = [
                (&staged, &group, 0),
                (&staged, &group, 256),
                (&staged, &other, 0),
                (&plain, &other, 256),
            ];
            for (first, (pipeline, group, offset)) in (0..).step_by(3).zip(steps) {
                pass.set_pipeline(pipeline)?;
                pass.set_bind_group(0, group, &[offset])?;
                pass.draw(first..first + 3, 0..4)?;
            }
            pass.set_pipeline(&staged)?;
            pass.draw(12..15, 0..4)
        })?;
        assert_eq!(
            drawn,
            pixels(&[0, 1, 2, 19, 20, 21, 6, 7, 8, 9, 10, 11, 28, 29, 30])
        );
    }
    Ok(())
}
