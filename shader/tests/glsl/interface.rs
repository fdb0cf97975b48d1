//! Offsets in blocks, locations between stages, and lengths that are not written out.

use isogfx_shader::ir::{Global, Layout, Link, Module, Space, Stage, Type};
use isogfx_shader::{Shader, Specialization};

use crate::{compile, shader};

fn global<'m>(module: &'m Module, name: &str) -> &'m Global {
    module
        .globals
        .iter()
        .find(|global| global.name == name)
        .unwrap()
}

/// The byte offset of each scalar in a buffer block.
fn offsets(layout: &str, members: &str) -> Vec<u32> {
    fn walk(ty: &Type, layout: &Layout, start: u32, offsets: &mut Vec<u32>) {
        let Some(count) = ty.part_count() else {
            return offsets.push(start);
        };
        for index in 0..count {
            let (offset, part) = layout.part(index);
            walk(&ty.part(index), part, start + offset, offsets);
        }
    }
    let text = format!(
        "#extension GL_EXT_scalar_block_layout : require\n\
         #extension GL_EXT_shader_16bit_storage : require\n\
         struct Pair {{ vec2 a; float b; }}; struct Turn {{ mat2 a; }};\n\
         layout(binding = 0, {layout}) buffer Block {{ {members} }}; void main() {{}}"
    );
    let module = compile(&shader(Stage::Compute, &text)).unwrap();
    let Global {
        ty,
        space: Space::Storage(_, layout, _),
        ..
    } = global(&module, "Block")
    else {
        panic!("the block is no storage buffer");
    };
    let mut offsets = Vec::new();
    walk(ty, layout, 0, &mut offsets);
    offsets
}

#[test]
fn blocks_follow_their_packing() {
    let cases: [(&str, &str, &[u32]); 17] = [
        ("std430", "layout(offset = 4) vec2 a;", &[8, 12]),
        ("std140", "float a; vec3 b; bool c;", &[0, 16, 20, 24, 28]),
        ("scalar", "float a; vec3 b; bool c;", &[0, 4, 8, 12, 16]),
        ("std140", "float a[2]; float b;", &[0, 16, 32]),
        ("std430", "float a[2]; float b;", &[0, 4, 8]),
        ("std430", "vec3 a[2]; float b;", &[0, 4, 8, 16, 20, 24, 32]),
        ("std140", "float a; Pair b; float c;", &[0, 16, 20, 24, 32]),
        ("std430", "float a; Pair b; float c;", &[0, 8, 12, 16, 24]),
        ("scalar", "Pair a[2]; float b;", &[0, 4, 8, 12, 16, 20, 24]),
        ("std140", "mat2 a;", &[0, 4, 16, 20]),
        (
            "std430, row_major",
            "mat2x3 a; float b;",
            &[0, 8, 16, 4, 12, 20, 24],
        ),
        (
            "std430, row_major",
            "Turn a; layout(column_major) Turn b;",
            &[0, 8, 4, 12, 16, 20, 24, 28],
        ),
        ("std430", "float a; dvec3 b; float c;", &[0, 32, 40, 48, 56]),
        (
            "std430",
            "float16_t a; f16vec3 b; uint16_t c;",
            &[0, 8, 10, 12, 14],
        ),
        (
            "std430",
            "layout(offset = 12) float a; float b; layout(offset = 0) float c;",
            &[12, 16, 0],
        ),
        (
            "std430, align = 32",
            "float a; float b; layout(align = 4) float c;",
            &[0, 32, 36],
        ),
        ("std430", "layout(offset = 20, align = 16) float a;", &[32]),
    ];
    for (layout, members, expected) in cases {
        assert_eq!(offsets(layout, members), expected, "{layout}: {members}");
    }
}

#[test]
fn locations_run_through_arrays_structures_and_blocks() {
    let text = "struct Inner { dvec3 a; mat2 b; };\n\
                layout(location = 1) out Inner inner;\n\
                layout(location = 5) out Block { float first; vec2 second[2]; } blocks[2];\n\
                layout(location = 11) out Gaps { float a; layout(location = 20, component = 3) float b; float c; };\n\
                layout(location = 30) out Open { float open[]; float after; };\n\
                void main() { open[2] = 1; }";
    let module = compile(&shader(Stage::Vertex, text)).unwrap();
    let slots = |name| match &global(&module, name).space {
        Space::Output(varying) if let Link::Slots(slots) = &varying.link => slots
            .iter()
            .map(|slot| (slot.location, slot.component))
            .collect::<Vec<_>>(),
        other => panic!("{name} is {other:?}"),
    };
    assert_eq!(slots("inner"), [(1, 0), (3, 0), (4, 0)]);
    assert_eq!(slots("first"), [(5, 0), (8, 0)]);
    assert_eq!(slots("second"), [(6, 0), (7, 0), (9, 0), (10, 0)]);
    assert_eq!(
        [slots("a"), slots("b"), slots("c")],
        [[(11, 0)], [(20, 3)], [(21, 0)]]
    );
    assert_eq!(slots("after"), [(33, 0)]);
}

#[test]
fn uses_and_layouts_give_arrays_their_lengths() {
    let text = "layout(location = 0) in float given[];\n\
                layout(binding = 0) uniform sampler2D pictures[];\n\
                layout(binding = 1) uniform sampler2D grid[2][3];\n\
                layout(lines_adjacency) in; layout(points, max_vertices = 1) out;\n\
                void main() { gl_ClipDistance[2] = textureSize(pictures[4], 0).x; }";
    let module = compile(&shader(Stage::Geometry, text)).unwrap();
    let lengths = ["given", "gl_ClipDistance", "pictures", "grid"]
        .map(|name| global(&module, name).ty.part_count());
    assert_eq!(lengths, [4, 3, 5, 6].map(Some));
}

#[test]
fn specialization_changes_lengths_and_the_workgroup() {
    let text = "layout(constant_id = 3) const int ROWS = 2;\n\
                layout(local_size_x = 4, local_size_x_id = 7) in;\n\
                shared float tile[ROWS * gl_WorkGroupSize.x];\n\
                void main() { tile[7] = 1; }";
    let shader = Shader::parse(&shader(Stage::Compute, text)).unwrap();
    let sizes = |constants: Specialization| {
        let module = shader.module(Stage::Compute, None, &constants)?;
        Ok((
            module.modes.workgroup_size[0],
            global(&module, "tile").ty.part_count().unwrap(),
        ))
    };
    assert_eq!(sizes(Specialization::new()), Ok((4, 8)));
    assert_eq!(
        sizes(Specialization::new().with("ROWS", 1).with(7, 5)),
        Ok((5, 5))
    );
    let errors: isogfx_shader::Diagnostics = sizes(Specialization::new().with(3, 0)).unwrap_err();
    assert!(
        errors.to_string().contains("length must be positive"),
        "{errors}"
    );
}

#[test]
fn coherent_and_volatile_mark_their_variable() {
    let text = "layout(binding = 0) coherent buffer Whole { uint a; };
        layout(binding = 1) buffer Member { uint b; volatile uint c; };
        layout(binding = 2) restrict buffer Plain { uint d; };
        layout(binding = 3, r32ui) uniform coherent uimage2D image;
        shared volatile uint flag;
        shared uint sum;
        void main() {}";
    let module = compile(&shader(Stage::Compute, text)).unwrap();
    let coherent = module.globals.iter().filter(|global| global.coherent);
    let names: Vec<_> = coherent.map(|global| &global.name).collect();
    assert_eq!(names, ["Whole", "Member", "image", "flag"]);
}
