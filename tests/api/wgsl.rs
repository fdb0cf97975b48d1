//! WGSL through the API.

mod constants;

use isogfx::*;

use crate::support::*;
use constants::expressions_have_one_value_whenever_they_are_evaluated;

tests![
    expressions_have_one_value_whenever_they_are_evaluated,
    wgsl_has_y_up,
    an_output_without_a_target_is_dropped,
    textures_and_samplers_are_bound_apart,
    entry_points_and_overrides_are_chosen_by_the_pipeline,
    views_and_draws_are_numbered[MULTIVIEW],
    a_binding_array_without_a_length_takes_that_of_the_layout[BINDING_ARRAYS],
    an_external_texture_is_one_rgba_plane,
    an_external_texture_is_nv12_in_its_colour_space,
];

fn wgsl_has_y_up(rig: &Rig) -> Result<()> {
    // Counter-clockwise in the picture, in the upper left quarter.
    let shader = rig.create_wgsl(
        "corner",
        "@vertex fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
            return vec4f(array(vec2f(-1, 1), vec2f(-1, 0.1), vec2f(-0.1, 1))[index], 0, 1);
        }
        @fragment fn paint(@builtin(front_facing) front: bool, @builtin(position) at: vec4f) -> @location(0) vec4f {
            return vec4f(f32(front && at.y < 4));
        }",
    )?;
    let desc = RenderPipelineDesc::new(&shader, &shader).with_primitive(PrimitiveState {
        cull: Cull::Back,
        ..Default::default()
    });
    let drawn = rig.picture(|pass| {
        pass.set_pipeline(&rig.pipeline(&desc.with_target(RGBA8))?)?;
        pass.draw(0..3, 0..1)
    })?;
    assert_eq!(drawn, picture_of(|x, y| x + y < 3));
    Ok(())
}

fn an_output_without_a_target_is_dropped(rig: &Rig) -> Result<()> {
    // Four times the second location is 0 in 32 bits.
    let shader = rig.create_wgsl(
        "far",
        "@vertex fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
            return vec4f(vec2f(vec2(index & 1, index >> 1)) * 4 - 1, 0, 1);
        }
        struct Colours { @location(0) near: vec4f, @location(1 << 30) far: vec4f }
        @fragment fn paint() -> Colours { return Colours(vec4f(1), vec4f(0)); }",
    )?;
    let desc = RenderPipelineDesc::new(&shader, &shader).with_target(RGBA8);
    let drawn = rig.picture(|pass| {
        pass.set_pipeline(&rig.pipeline(&desc)?)?;
        pass.draw(0..3, 0..1)
    })?;
    assert_eq!(drawn, picture_of(|_, _| true));
    Ok(())
}

/// Evaluates a WGSL `vec4f`. The resources are at the bindings from 0 on.
fn evaluate(
    rig: &Rig,
    declarations: &[&str],
    resources: &[Resource<'_>],
    expression: &str,
) -> Result<Vec<f32>> {
    let result = rig.buffer("result", &[0_f32; 4])?;
    let declarations = (0..).zip(
        declarations
            .iter()
            .chain(&["<storage, read_write> result: vec4f"]),
    );
    let declarations: Vec<_> = declarations
        .map(|(binding, text)| format!("@group(0) @binding({binding}) var {text};"))
        .collect();
    let text = format!(
        "{}\n@compute @workgroup_size(1) fn main() {{ result = {expression}; }}",
        declarations.join("\n")
    );
    let pipeline = rig.create_compute_pipeline(
        "evaluate",
        &ComputePipelineDesc::new(&rig.create_wgsl("test", &text)?),
    )?;
    rig.run(
        &pipeline,
        &[resources, &[Resource::buffer(&result)]].concat(),
    )?;
    result.read(..)
}

fn textures_and_samplers_are_bound_apart(rig: &Rig) -> Result<()> {
    let (ramp, depth) = (
        crate::textures::numbered(rig, Dimension::D2, [4, 1, 1])?,
        rig.texture("depth", [1, 1], Format::Depth16Unorm)?,
    );
    let (nearest, linear) = (
        rig.sampler(SamplerDesc::NEAREST)?,
        rig.sampler(SamplerDesc::LINEAR)?,
    );
    let shadow = rig.sampler(SamplerDesc::NEAREST.with_compare(Compare::Greater))?;
    let read = evaluate(
        rig,
        &["ramp: texture_2d<f32>", "depth: texture_depth_2d", "nearest: sampler", "smoothly: sampler", "shadow: sampler_comparison"],
        &[Resource::View(&ramp), Resource::View(&depth), Resource::Sampler(&nearest), Resource::Sampler(&linear), Resource::Sampler(&shadow)],
        "vec4f(textureSampleLevel(ramp, nearest, vec2f(0.5625), 0).x, textureSampleLevel(ramp, smoothly, vec2f(0.5625), 0).x,
            textureSampleCompareLevel(depth, shadow, vec2f(0), 0.5), textureLoad(ramp, vec2(1, 0), 1).x)",
    )?;
    assert_near(&read, &[2.0, 1.75, 1.0, 1001.0], 0.01, "lookups");
    Ok(())
}

fn entry_points_and_overrides_are_chosen_by_the_pipeline(rig: &Rig) -> Result<()> {
    let shader = rig.create_wgsl(
        "two",
        "@id(7) override step: u32 = 1;
        override factor: u32;
        @group(0) @binding(0) var<storage, read_write> number: u32;
        @compute @workgroup_size(1) fn add() { number += step; }
        @compute @workgroup_size(1) fn multiply() { number *= factor; }",
    )?;
    let (number, make) = (rig.buffer("number", &[1_u32])?, |stage: ShaderStage| {
        rig.create_compute_pipeline("chosen", &ComputePipelineDesc::new(stage))
    });
    refused!(make((&shader).into()), Shader, "several", "`multiply`");
    refused!(make(shader.entry_point("multiply")), Shader, "factor");
    for stage in [
        shader.entry_point("add"),
        shader.entry_point("multiply").with_constant("factor", 10),
        shader.entry_point("add").with_constant(7, 3),
    ] {
        rig.run(&make(stage)?, &[Resource::buffer(&number)])?;
    }
    assert_eq!(number.read::<u32>(..)?, [23]);
    Ok(())
}

fn views_and_draws_are_numbered(rig: &Rig) -> Result<()> {
    // Each draw makes a point in the column of its number.
    let shader = rig.create_wgsl(
        "numbers",
        "enable draw_index;
        struct Point { @builtin(position) at: vec4f, @location(0) @interpolate(flat) number: u32 }
        @vertex fn place(@builtin(view_index) view: u32, @builtin(draw_index) draw: u32) -> Point {
            return Point(vec4(f32(draw) - 0.5, 0, 0, 1), 1000 + 100 * draw + 10 * view);
        }
        @fragment fn paint(point: Point, @builtin(view_index) view: u32) -> @location(0) u32 {
            return point.number + view;
        }",
    )?;
    let format = Format::R32Uint;
    let desc = TextureDesc::new(Dimension::D2Array, [2, 1, 2], format, usages_of(format));
    let target = rig.create_texture("views", desc)?;
    let desc = RenderPipelineDesc::new(&shader, &shader).with_topology(Topology::PointList);
    let pipeline = rig.pipeline(&desc.with_target(format))?;
    let arguments = rig.buffer("arguments", &[[1_u32, 1, 0, 0]; 2])?;
    let targets = RenderPassDesc {
        multiview: true,
        ..ColorTarget::load(&target).into()
    };
    rig.in_render_pass(targets, |pass| {
        pass.set_pipeline(&pipeline)?;
        pass.multi_draw_indirect(&arguments, 0, 2)
    })?;
    assert_eq!(target.read::<u32>()?, [1000, 1100, 1011, 1111]);
    Ok(())
}

fn a_binding_array_without_a_length_takes_that_of_the_layout(rig: &Rig) -> Result<()> {
    let shader = rig.create_wgsl(
        "cells",
        "enable wgpu_binding_array;
        struct Cell { value: u32 }
        @group(0) @binding(0) var<storage, read_write> cells: binding_array<Cell>;
        @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) index: u32) {
            cells[index].value = 10 + index;
        }",
    )?;
    let layout = rig.layout(&[LayoutEntry::new(0, BindingKind::StorageBuffer).array(3)])?;
    let desc = ComputePipelineDesc::new(&shader).with_layout(&layout);
    let cells = [(); 3].map(|()| rig.buffer("cell", &[0_u32]).unwrap());
    rig.run(
        &rig.create_compute_pipeline("cells", &desc)?,
        &[Resource::Array(
            cells.iter().map(Resource::buffer).collect(),
        )],
    )?;
    assert_eq!(
        cells.map(|cell| cell.read::<u32>(..).unwrap()[0]),
        [10, 11, 12]
    );
    Ok(())
}

fn an_external_texture_is_one_rgba_plane(rig: &Rig) -> Result<()> {
    let (plane, sampler) = (
        rig.texture("frame", [2, 1], RGBA8)?,
        rig.sampler(SamplerDesc::LINEAR.with_address(AddressMode::Repeat))?,
    );
    plane.write(&[0_u8, 0, 0, 255, 51, 102, 153, 204])?;
    let lookup = "textureSampleBaseClampToEdge(frame, filtering, vec2f(1, 0.5)) + vec4f(vec2f(textureDimensions(frame)), 0, 0)";
    let read = evaluate(
        rig,
        &["frame: texture_external", "filtering: sampler"],
        &[Resource::View(&plane), Resource::Sampler(&sampler)],
        lookup,
    )?;
    assert_near(&read, &[2.2, 1.4, 0.6, 0.8], 0.005, "clamped to the edge");
    let wrong = rig.texture("ids", [2, 1], Format::R32Uint)?;
    breaks!(
        rig.group_of(BindingKind::ExternalTexture, Resource::View(&wrong)),
        ExternalPlane,
        "ids",
        "rgba8unorm"
    );
    Ok(())
}

fn an_external_texture_is_nv12_in_its_colour_space(rig: &Rig) -> Result<()> {
    let (luma, chroma) = (
        rig.texture("luma", [4, 2], Format::R8Unorm)?,
        rig.texture("chroma", [2, 1], Format::Rg8Unorm)?,
    );
    let space = |matrix, full_range| ColorSpace { matrix, full_range };
    // The codes of colour bars.
    for (color_space, [y, cb, cr], color) in [
        (ColorSpace::BT709, [63, 102, 240], [1.0, 0.0, 0.0, 1.0]),
        (ColorSpace::BT709, [173, 42, 26], [0.0, 1.0, 0.0, 1.0]),
        (
            space(YuvMatrix::Bt601, false),
            [41, 240, 110],
            [0.0, 0.0, 1.0, 1.0],
        ),
        (
            space(YuvMatrix::Bt601, true),
            [150, 44, 21],
            [0.0, 1.0, 0.0, 1.0],
        ),
        (
            space(YuvMatrix::Bt2020, false),
            [74, 97, 240],
            [1.0, 0.0, 0.0, 1.0],
        ),
    ] {
        luma.write::<u8>(&[0, 0, 0, 0, 0, 0, 0, y])?;
        chroma.write::<u8>(&[128, 128, cb, cr])?;
        let planes = Resource::Nv12 {
            luma: &luma,
            chroma: &chroma,
            color_space,
        };
        assert_near(
            &evaluate(
                rig,
                &["frame: texture_external"],
                &[planes],
                "textureLoad(frame, vec2(3, 1))",
            )?,
            &color,
            0.01,
            color_space,
        );
    }
    Ok(())
}
