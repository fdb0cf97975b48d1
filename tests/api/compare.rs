//! The `compare` device.
//!
//! These tests need differences that they control. So both sides are `soft`, and the second has so
//! low a limit that it leaves out an indirect dispatch that the first runs.

use isogfx::*;
use isogfx_backend_compare::CompareDevice;
use isogfx_compare::Tolerance;

use crate::support::*;

tests![
    a_difference_names_the_frame_the_pass_the_element_and_both_values,
    each_scalar_is_compared_as_its_declared_type,
    a_buffer_that_changes_its_type_within_a_pass_is_compared_as_each,
    a_differing_pixel_is_named,
    small_differences_do_not_pile_up,
    the_tolerance_can_be_changed,
    atomics_are_mentioned,
    an_unstable_dispatch_hides_no_fault_later_in_its_pass,
    reruns_leave_no_trace,
];

fn unequal_sides(tolerance: Tolerance) -> Result<Rig> {
    sides(tolerance, None)
}

/// The second side may also do otherwise what a GPU may.
fn sides(tolerance: Tolerance, variation: Option<Variation>) -> Result<Rig> {
    let options = DeviceOptions::default();
    let limited = DeviceOptions {
        limits: Limits {
            max_workgroups: 1,
            ..Limits::DEFAULT
        },
        ..options.clone()
    };
    // SAFETY: the `compare` device passes on the calls of the `Device` below.
    let (soft, other) = unsafe {
        (
            isogfx_backend_soft::open_raw(&options)?,
            isogfx_backend_soft::open_raw(&limited)?.sibling(variation)?,
        )
    };
    Device::from_backend(
        Box::new(CompareDevice::new(soft, other, tolerance)),
        &options,
    )
    .map(Rig)
}

/// Records a pass whose `statement` runs once, and only on the first side.
fn diverge(
    rig: &Rig,
    encoder: &mut Encoder,
    declaration: &str,
    statement: &str,
    resource: Resource<'_>,
) -> Result<()> {
    let pipeline = rig.compute(&format!(
        "{declaration} void main() {{ if (gl_WorkGroupID.x == 0u) {statement}; }}"
    ))?;
    let mut pass = encoder.compute_pass("simulate");
    pass.set_pipeline(&pipeline)?;
    pass.set_bind_group(
        0,
        &rig.group_for(&pipeline.bind_group_layout(0)?, &[resource])?,
        &[],
    )?;
    pass.dispatch_indirect(&rig.buffer("two workgroups", &[2_u32, 1, 1])?, 0)
}

const PARTICLES: &str = "struct Particle { vec3 position; uint age; };
    layout(binding = 0) buffer World { layout(row_major) mat2 spin; Particle particles[]; };";

fn world(rig: &Rig) -> Result<Buffer> {
    rig.buffer("world", &[1_f32; 16])
}

fn change(rig: &Rig, world: &Buffer, statement: &str) -> Result<()> {
    let mut encoder = rig.encoder();
    diverge(
        rig,
        &mut encoder,
        PARTICLES,
        statement,
        Resource::buffer(world),
    )?;
    encoder.submit()
}

fn a_difference_names_the_frame_the_pass_the_element_and_both_values(_: &Rig) -> Result<()> {
    let rig = unequal_sides(Tolerance::DEFAULT)?;
    let world = world(&rig)?;
    rig.begin_frame()?.end()?;
    let mut frame = rig.begin_frame()?;
    frame.clear_buffer(world.slice(..4))?;
    diverge(
        &rig,
        &mut frame,
        PARTICLES,
        "particles[2].position.y = 1.5",
        Resource::buffer(&world),
    )?;
    frame.clear_buffer(&world)?;
    assert_eq!(
        frame.end().unwrap_err().to_string(),
        "soft and wgpu differ after compute pass \"simulate\", step 1 of frame 1: buffer \"world\": \
         `World.particles[2].position[1]` (byte 52) is 1.5 on soft and 1.0 on wgpu"
    );
    assert_eq!(
        world.read::<f32>(52..56)?,
        [1.5],
        "the steps after the difference did not run"
    );
    Ok(())
}

fn each_scalar_is_compared_as_its_declared_type(_: &Rig) -> Result<()> {
    let rig = unequal_sides(Tolerance::DEFAULT)?;
    let world = world(&rig)?;
    change(&rig, &world, "particles[0].position.z += 1e-6")?;
    refused!(
        change(&rig, &world, "particles[0].age++"),
        BackendsDiffer,
        "`World.particles[0].age` (byte 28)"
    );
    refused!(
        change(&rig, &world, "spin[0][1] = 2.0"),
        BackendsDiffer,
        "`World.spin[0][1]` (byte 8)"
    );
    Ok(())
}

fn a_buffer_that_changes_its_type_within_a_pass_is_compared_as_each(_: &Rig) -> Result<()> {
    // Only the first side runs the second dispatch, whose range starts at `offset`.
    let run = |first: &str, second: &str, offset: u64| {
        let rig = unequal_sides(Tolerance::DEFAULT)?;
        let (scratch, mut encoder) = (rig.buffer("scratch", &[0_u32; 128])?, rig.encoder());
        let mut pass = encoder.compute_pass("reuse");
        for (groups, shader, offset) in [(1_u32, first, 0), (2, second, offset)] {
            let pipeline = rig.compute(&format!("layout(binding = 0) buffer Scratch {shader}"))?;
            pass.set_pipeline(&pipeline)?;
            let bound = [Resource::Buffer(scratch.slice(offset..))];
            pass.set_bind_group(
                0,
                &rig.group_for(&pipeline.bind_group_layout(0)?, &bound)?,
                &[],
            )?;
            pass.dispatch_indirect(&rig.buffer("workgroups", &[groups, 1, 1])?, 0)?;
        }
        pass.end();
        encoder.submit()
    };
    let floats = "{ float sums[]; }; void main() { sums[gl_WorkGroupID.x] = 1e-6; }";
    let words = "{ uint counts[]; }; void main() { counts[2u + gl_WorkGroupID.x] = 1u; }";
    let head = "{ uint total; }; void main() { total = 0u; }";
    for offset in [0, 256] {
        run(words, floats, offset)?;
        for first in [floats, head] {
            refused!(
                run(first, words, offset),
                BackendsDiffer,
                "at its dispatch 1",
                "`Scratch.counts[2]`"
            );
        }
    }
    Ok(())
}

fn a_differing_pixel_is_named(_: &Rig) -> Result<()> {
    let rig = unequal_sides(Tolerance::DEFAULT)?;
    let texture = rig.create_texture(
        "glow",
        TextureDesc::d2(8, 8, RGBA8, TextureUsage::STORAGE).with_levels(2),
    )?;
    let (image, mut encoder) = (
        "layout(binding = 0, rgba8) uniform image2D t;",
        rig.encoder(),
    );
    diverge(
        &rig,
        &mut encoder,
        image,
        "imageStore(t, ivec2(3, 1), vec4(0.2))",
        Resource::View(&texture.level_view(1)?),
    )?;
    refused!(
        encoder.submit(),
        BackendsDiffer,
        "texture \"glow\"",
        "level 1, pixel (3, 1) is 51 51 51 51 on soft and 0 0 0 0 on wgpu"
    );
    Ok(())
}

fn small_differences_do_not_pile_up(_: &Rig) -> Result<()> {
    let rig = unequal_sides(Tolerance::DEFAULT)?;
    let (world, mut encoder) = (world(&rig)?, rig.encoder());
    for _ in 0..16 {
        diverge(
            &rig,
            &mut encoder,
            PARTICLES,
            "spin[0][0] += 1.0 / 4096.0",
            Resource::buffer(&world),
        )?;
    }
    encoder.submit()?;
    assert_eq!(world.read::<f32>(..4)?, [1.0 + 1.0 / 256.0]);
    Ok(())
}

fn the_tolerance_can_be_changed(_: &Rig) -> Result<()> {
    let (exact, loose) = (
        unequal_sides(Tolerance::EXACT)?,
        unequal_sides(Tolerance {
            float: 0.5,
            ..Tolerance::DEFAULT
        })?,
    );
    refused!(
        change(&exact, &world(&exact)?, "spin[0][0] += 1e-6"),
        BackendsDiffer
    );
    change(&loose, &world(&loose)?, "spin[0][0] += 0.25")
}

fn atomics_are_mentioned(_: &Rig) -> Result<()> {
    let rig = unequal_sides(Tolerance::DEFAULT)?;
    refused!(
        change(
            &rig,
            &world(&rig)?,
            "particles[1].age = atomicAdd(particles[0].age, 1u)"
        ),
        BackendsDiffer,
        "atomics"
    );
    Ok(())
}

const HEAP: &str = "#extension GL_EXT_debug_printf : enable
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Heap { uint used, offset[64]; };";

/// Runs a bump allocator, whose offsets differ between the sides, and then `next` in the same pass.
fn allocate(next: &str) -> Result<(Rig, Buffer, Result<()>)> {
    let rig = sides(Tolerance::DEFAULT, Variation::all().nth(7))?;
    let heap = rig.buffer("heap", &[0_u32; 65])?;
    let mut encoder = rig.encoder();
    let mut pass = encoder.compute_pass("build");
    let allocate = "offset[i] = atomicAdd(used, 2u); if (i == 0u) debugPrintfEXT(\"once\")";
    for (statement, groups) in [(allocate, 1_u32), (next, 2)] {
        let pipeline = rig.compute(&format!(
            "{HEAP} void main() {{ uint i = gl_LocalInvocationIndex; if (gl_WorkGroupID.x == 0u) {{ {statement}; }} }}"
        ))?;
        pass.set_pipeline(&pipeline)?;
        let group = rig.group_for(&pipeline.bind_group_layout(0)?, &[Resource::buffer(&heap)])?;
        pass.set_bind_group(0, &group, &[])?;
        pass.dispatch_indirect(&rig.buffer("workgroups", &[groups, 1, 1])?, 0)?;
    }
    pass.end();
    let submitted = encoder.submit();
    Ok((rig, heap, submitted))
}

fn an_unstable_dispatch_hides_no_fault_later_in_its_pass(_: &Rig) -> Result<()> {
    refused!(
        allocate("if (i == 9u) offset[i]++")?.2,
        BackendsDiffer,
        "at its dispatch 1",
        "`Heap.offset[9]` (byte 40) is 19 on soft and 18 on wgpu"
    );
    Ok(())
}

fn reruns_leave_no_trace(_: &Rig) -> Result<()> {
    let (rig, heap, submitted) = allocate("offset[i] += 0u")?;
    submitted?;
    let [difference] = &rig.take_differences()[..] else {
        panic!("the offsets alone are unstable");
    };
    assert!(difference.is_unstable && difference.description.contains("`Heap.offset[0]`"));
    assert!(
        heap.read::<u32>(..)?
            .into_iter()
            .eq([128].into_iter().chain((0..128).step_by(2)))
    );
    assert_eq!(rig.take_printed(), ["once"]);
    Ok(())
}
