//! Values in buffers that no call can check. They do no harm, and the rest of the pass still runs.

use isogfx::*;

use crate::{
    compute::COUNT,
    drawing::{pixels, set_points},
    support::*,
};

tests![
    nan_infinite_and_huge_vertices_are_safe,
    a_huge_triangle_still_covers_the_target,
    indices_out_of_range_are_safe,
    empty_draws_draw_nothing,
    wild_indirect_draws_draw_nothing,
    wild_indirect_dispatches_run_nothing,
    accesses_out_of_range_read_zero_and_write_nothing,
];

/// Runs `wild` under a scissor that spares the last row, and checks that the last pixel can then be
/// drawn. What `wild` itself draws is up to the device.
fn check_contained(rig: &Rig, wild: impl FnOnce(&mut RenderPass<'_>) -> Result<()>) -> Result<()> {
    let drawn = rig.picture(|pass| {
        pass.set_scissor(Rect {
            x: 0,
            y: 0,
            width: 8,
            height: 7,
        })?;
        wild(pass)?;
        pass.set_scissor(Rect {
            x: 0,
            y: 0,
            width: 8,
            height: 8,
        })?;
        set_points(rig, pass, Topology::PointList)?;
        pass.draw(63..64, 0..1)
    })?;
    assert_eq!(drawn[7], ".......#");
    Ok(())
}

fn nan_infinite_and_huge_vertices_are_safe(rig: &Rig) -> Result<()> {
    let values = [
        f32::NAN,
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::MAX,
        -1e30,
        1e-40,
        0.0,
        -1.0,
    ];
    let mut vertices = Vec::new();
    for (index, (first, second)) in values
        .iter()
        .flat_map(|first| values.iter().map(move |second| (*first, *second)))
        .enumerate()
    {
        for component in 0..4 {
            let mut triangle = [
                [-0.5, -0.5, 0.5, 1.0],
                [0.5, -0.5, 0.5, 1.0],
                [0.0, 0.5, 0.5, 1.0],
            ];
            (triangle[0][component], triangle[1][(component + index) % 4]) = (first, second);
            vertices.extend(triangle);
        }
    }
    let vertex = "layout(location = 0) in vec4 position; void main() { gl_Position = position; gl_PointSize = 1.0; }";
    let desc = rig
        .shaders(vertex, PAINT)?
        .with_vertex_buffer(VertexStep::Vertex, &[Format::Rgba32Float])
        .with_target(RGBA8);
    check_contained(rig, |pass| {
        pass.set_vertex_buffer(0, &rig.buffer("wild", &vertices)?)?;
        pass.set_push_constants(0, &WHITE)?;
        [
            Topology::TriangleList,
            Topology::LineStrip,
            Topology::PointList,
        ]
        .into_iter()
        .try_for_each(|topology| {
            pass.set_pipeline(&rig.pipeline(&desc.clone().with_topology(topology))?)?;
            pass.draw(0..vertices.len() as u32, 0..1)
        })
    })
}

fn a_huge_triangle_still_covers_the_target(rig: &Rig) -> Result<()> {
    let pipeline = rig.pipeline(&rig.painter()?.with_target(RGBA8))?;
    let triangle = [[-1e5, -1e5, 0.0], [3e5, -1e5, 0.0], [-1e5, 3e5, 0.0]];
    assert_eq!(
        rig.picture(|pass| rig.paint(pass, &pipeline, &triangle, WHITE))?,
        picture_of(|_, _| true)
    );
    Ok(())
}

fn indices_out_of_range_are_safe(rig: &Rig) -> Result<()> {
    let indices = rig.buffer(
        "indices",
        &[0, 64, 7, 1 << 20, u32::MAX - 1, 0x8000_0000, u32::MAX, 1, 9],
    )?;
    check_contained(rig, |pass| {
        set_points(rig, pass, Topology::TriangleList)?;
        pass.set_index_buffer(&indices, IndexFormat::U32)?;
        [0, -5, i32::MAX, i32::MIN]
            .into_iter()
            .try_for_each(|base_vertex| pass.draw_indexed(0..9, base_vertex, 0..1))
    })
}

fn empty_draws_draw_nothing(rig: &Rig) -> Result<()> {
    let drawn = rig.picture(|pass| {
        set_points(rig, pass, Topology::TriangleStrip)?;
        pass.set_index_buffer(&rig.buffer("indices", &[0_u16, 7, 63])?, IndexFormat::U16)?;
        pass.draw(5..5, 0..1)?;
        pass.draw(0..64, 3..3)?;
        pass.draw(7..9, 0..1)?;
        pass.draw_indexed(3..3, 0, 0..1)
    })?;
    assert_eq!(drawn, pixels(&[]));
    Ok(())
}

fn wild_indirect_draws_draw_nothing(rig: &Rig) -> Result<()> {
    const MAX: u32 = u32::MAX;
    let arguments = [
        [65, 1, 0, 0, 0],
        [MAX; 5],
        [2, 1, MAX, 0, 0],
        [1, 1, 64, 0, 0],
        [0, MAX, 0, 0, 0],
        [4, 0, 0, 0, 0],
        [1, 1, 1, 0, 0],
    ];
    let buffer = rig.buffer("arguments", &arguments)?;
    let drawn = rig.picture(|pass| {
        set_points(rig, pass, Topology::PointList)?;
        pass.set_index_buffer(
            &rig.buffer("indices", &[10_u32, 11, 12, 13])?,
            IndexFormat::U32,
        )?;
        (0..arguments.len() as u64).try_for_each(|index| {
            pass.draw_indirect(&buffer, 20 * index)?;
            pass.draw_indexed_indirect(&buffer, 20 * index)
        })
    })?;
    assert_eq!(drawn, pixels(&[1, 11]));
    Ok(())
}

fn wild_indirect_dispatches_run_nothing(rig: &Rig) -> Result<()> {
    let limit = rig.limits().max_workgroups;
    let (counter, arguments) = (
        rig.buffer("counter", &[0_u32])?,
        rig.buffer(
            "arguments",
            &[[u32::MAX; 3], [1, limit + 1, 1], [limit, limit, 0]],
        )?,
    );
    rig.in_compute_pass(|pass| {
        dispatch(
            pass,
            &rig.compute(COUNT)?,
            &rig.group_of(BindingKind::StorageBuffer, Resource::buffer(&counter))?,
        )?;
        (0..3).try_for_each(|index| pass.dispatch_indirect(&arguments, 12 * index))
    })?;
    assert_eq!(counter.read::<u32>(..)?, [2]);
    Ok(())
}

fn accesses_out_of_range_read_zero_and_write_nothing(rig: &Rig) -> Result<()> {
    // Its byte address wraps around to 0 in 32 bits.
    let far = 1_u32 << 30;
    let (buffer, image) = (
        rig.buffer("buffer", &[2, far, 7, 7])?,
        rig.texture("image", [1, 1], Format::R32Uint)?,
    );
    image.write(&[5_u32])?;
    let pipeline = rig.compute(
        "layout(binding = 0) buffer B { uint words[]; };
        layout(binding = 1, r32ui) uniform uimage2D image;
        void main() {
            uint near = words[0], far = words[1];
            uint loaded = words[near] + words[far] + imageLoad(image, ivec2(0, -int(near))).x;
            words[0] = loaded;
            words[near] = words[far] = 9u;
            imageStore(image, ivec2(near, 0), uvec4(9));
        }",
    )?;
    rig.run(
        &pipeline,
        &[Resource::buffer(buffer.slice(..8)), Resource::View(&image)],
    )?;
    assert_eq!(
        (buffer.read::<u32>(..)?, image.read::<u32>()?),
        (vec![0, far, 7, 7], vec![5])
    );
    Ok(())
}
