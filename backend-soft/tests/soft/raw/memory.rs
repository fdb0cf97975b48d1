//! Mapped buffers, textures placed in them, and bindings that are missing, stale or of the wrong shape.

use isogfx_api::backend::{
    BufferRange, BufferTexels, Command, CommandList, ComputePass, ComputePipelineDesc, Device,
    ExtraTexture, GroupEntry, Handle, MAX_GROUPS, ObjectId, PipelineLayout, Pitch, Resource, Step,
    Swizzle, TextureRegion, ViewDesc,
};
use isogfx_api::{
    Aspect, BindingKind, BufferUsage, Dimension, Format, LayoutEntry, Region, TextureDesc,
    TextureUsage,
};
use isogfx_shader::ir::Stage;
use isogfx_shader::{Shader, ShaderSource, Specialization};

const WORDS: usize = 256;

/// A raw device with one mapped buffer.
struct Rig {
    device: Box<dyn Device>,
    memory: Handle,
}

impl Rig {
    fn new() -> Self {
        let device = super::open();
        let memory = device
            .create_buffer("memory", 4 * WORDS as u64, BufferUsage::all())
            .unwrap();
        Self { device, memory }
    }

    fn words(&mut self) -> &mut [u32] {
        let first = self.device.map_buffer(&self.memory).unwrap();
        assert!(first.addr().get().is_multiple_of(64));
        // SAFETY: the buffer has these words, and no call can run while `self` is borrowed.
        unsafe { std::slice::from_raw_parts_mut(first.cast().as_ptr(), WORDS) }
    }

    fn range(&self, offset: u64, size: u64) -> BufferRange {
        BufferRange {
            buffer: self.memory.clone(),
            offset,
            size,
        }
    }

    /// A texture of 4x2 words in a buffer, and its view.
    fn place(&self, buffer: &Handle, offset: u64) -> (Handle, Resource) {
        let format = Format::R32Uint;
        let desc = TextureDesc::d2(4, 2, format, TextureUsage::all());
        let texture = self
            .device
            .place_texture("placed", &desc, ExtraTexture::default(), buffer, offset)
            .unwrap();
        let whole = ViewDesc {
            dimension: Dimension::D2,
            levels: 0..1,
            layers: 0..1,
            aspect: Aspect::All,
            format,
            swizzle: Swizzle::IDENTITY,
        };
        let view = self.device.create_view(&texture, &whole).unwrap();
        (texture, Resource::View(view))
    }

    fn submit(&self, step: Step, mut list: CommandList) {
        list.steps.push(step);
        self.device.submit(1, &list).unwrap();
    }

    /// Runs a shader with `results` at the start of the buffer, in the last group. `entries` are group
    /// 0, with these dynamic offsets, and group 1 has the same layout but is never set.
    fn run(&self, text: &str, (entries, offsets): (&[GroupEntry], &[u32]), dispatch: Command) {
        let last = MAX_GROUPS - 1;
        let text = format!(
            "#version 450
            #extension GL_EXT_samplerless_texture_functions : require
            layout(set = {last}, binding = 0) buffer Results {{ uint results[]; }};
            {text}"
        );
        let shader = Shader::parse(&ShaderSource::glsl(Stage::Compute, &text))
            .unwrap_or_else(|it| panic!("{it}"));
        let results = [entry(
            0,
            BindingKind::StorageBuffer,
            Resource::Buffer(self.range(0, 64)),
        )];
        let layout_of = |group| {
            if group == last { &results } else { entries }
                .iter()
                .map(|it| it.layout)
                .collect()
        };
        let desc = ComputePipelineDesc {
            label: "test".into(),
            shader: shader
                .module(Stage::Compute, None, &Specialization::default())
                .unwrap_or_else(|it| panic!("{it}")),
            layout: PipelineLayout {
                groups: (0..MAX_GROUPS).map(layout_of).collect(),
                push_constant_size: 0,
            },
        };

        let mut list = CommandList::default();
        let [pipeline, first, second] = [0, 1, 2].map(ObjectId::new);
        list.objects
            .replace(pipeline, self.device.create_compute_pipeline(&desc).ok());
        list.objects
            .replace(first, self.device.create_bind_group("", entries).ok());
        list.objects
            .replace(second, self.device.create_bind_group("", &results).ok());
        list.offsets.extend(offsets);
        let set = |index, group, offsets| Command::SetBindGroup {
            index,
            group,
            offsets,
        };
        list.commands = vec![
            Command::SetPipeline(pipeline),
            set(0, first, 0..offsets.len()),
            set(last as u32, second, 0..0),
            dispatch,
        ];
        let pass = ComputePass {
            label: "test".into(),
            commands: 0..4,
        };
        self.submit(Step::Compute(pass), list);
    }
}

const ONCE: Command = Command::Dispatch([1; 3]);

fn entry(binding: u32, kind: BindingKind, resource: Resource) -> GroupEntry {
    GroupEntry {
        layout: LayoutEntry::new(binding, kind),
        resources: vec![resource],
    }
}

#[test]
fn only_linear_textures_pack_their_texels() {
    let rig = Rig::new();
    let layout = |format, samples, is_linear| {
        let desc = TextureDesc::d2(8, 4, format, TextureUsage::all()).with_samples(samples);
        let extra = ExtraTexture {
            is_linear,
            ..ExtraTexture::default()
        };
        let layout = rig.device.texture_layout(&desc, extra).unwrap();
        (layout.size, layout.levels)
    };
    // Any other ends with a spare row and a spare cache line.
    let spare = 32 + 64;
    assert_eq!(layout(Format::Rgba16Float, 1, true), (256, vec![0]));
    assert_eq!(layout(Format::Rgba8Unorm, 4, false), (512 + spare, vec![]));
    assert_eq!(layout(Format::R8Unorm, 1, false), (128 + spare, vec![]));
    assert_eq!(layout(Format::R8Unorm, 1, true), (32, vec![0]));
    assert_eq!(
        layout(Format::Depth24PlusStencil8, 1, false),
        (256 + spare, vec![])
    );
    let huge = TextureDesc::new(
        Dimension::D3,
        [2048; 3],
        Format::R32Uint,
        TextureUsage::all(),
    );
    assert_eq!(
        rig.device.texture_layout(&huge, ExtraTexture::default()),
        None
    );
}

#[test]
fn a_placed_texture_shares_its_bytes_with_the_host_and_with_buffers() {
    let mut rig = Rig::new();
    rig.words()[32..40].copy_from_slice(&[1, 2, 3, 4, 5, 6, 7, 8]);
    let (texture, view) = rig.place(&rig.memory, 128);
    let entries = [
        entry(0, BindingKind::StorageTexture, view),
        entry(
            1,
            BindingKind::ReadOnlyStorageBuffer,
            Resource::Buffer(rig.range(132, 28)),
        ),
    ];
    let text = "layout(binding = 0, r32ui) uniform uimage2D image;
        layout(binding = 1) readonly buffer Alias { uint alias[]; };
        void main() {
            results[0] = alias[0];
            imageStore(image, ivec2(1, 0), 10 * imageLoad(image, ivec2(2, 1)));
            results[1] = alias[0];
        }";
    rig.run(text, (&entries, &[]), ONCE);

    let region = Region {
        level: 0,
        origin: [0; 3],
        size: [3, 1, 1],
        aspect: Aspect::All,
    };
    let to = BufferTexels {
        buffer: rig.memory.clone(),
        offset: 8,
        pitch: Pitch::packed(Format::R32Uint, region.size),
    };
    rig.submit(
        Step::CopyTextureToBuffer {
            from: TextureRegion {
                texture: texture.clone(),
                region,
            },
            to,
        },
        CommandList::default(),
    );
    rig.device.release_texture(&texture);
    assert_eq!(rig.words()[..6], [2, 70, 1, 70, 3, 0]);
    assert_eq!(rig.words()[33], 70);
}

#[test]
fn any_bytes_are_copied_within_one_buffer() {
    let mut rig = Rig::new();
    rig.words()[..3].copy_from_slice(&[0x0403_0201, 0x0807_0605, !0]);
    let step = Step::CopyBuffer {
        from: rig.range(1, 4),
        to: rig.memory.clone(),
        to_offset: 5,
    };
    rig.submit(step, CommandList::default());
    assert_eq!(rig.words()[..3], [0x0403_0201, 0x0403_0205, 0xffff_ff05]);
}

#[test]
fn what_is_missing_or_stale_reads_as_zero() {
    let mut rig = Rig::new();
    rig.words().fill(9);
    let freed = rig
        .device
        .create_buffer("freed", 64, BufferUsage::all())
        .unwrap();
    rig.device.write_buffer(&freed, 0, &[7; 64]).unwrap();
    let mut entries = [
        entry(
            0,
            BindingKind::StorageBuffer,
            Resource::Buffer(rig.range(64, 8)),
        ),
        entry(1, BindingKind::Texture, Resource::Nothing),
        entry(2, BindingKind::StorageTexture, Resource::Nothing),
        entry(3, BindingKind::SampledTexture, rig.place(&freed, 0).1),
    ];
    entries[0].layout.count = Some(3);
    rig.device.release_buffer(&freed);
    let text = "layout(binding = 0) buffer Array { uint words[]; } array[3];
        layout(binding = 1) uniform sampler2D combined;
        layout(binding = 2, r32ui) uniform uimage2D image;
        layout(binding = 3) uniform utexture2D stale;
        layout(set = 1, binding = 0) buffer Unset { uint words[]; } unset[3];
        void main() {
            array[2].words[0] = unset[0].words[0] = 5;
            imageStore(image, ivec2(0), uvec4(5));
            results[0] = array[0].words[1] + array[0].words.length();
            results[1] = array[2].words[1] + array[2].words.length();
            results[2] = uint(textureLod(combined, vec2(0), 0).a) + textureSize(combined, 0).x;
            results[3] = imageAtomicAdd(image, ivec2(0), 1) + imageLoad(image, ivec2(0)).x;
            results[4] = texelFetch(stale, ivec2(0), 0).x;
            results[5] = unset[0].words[1] + unset[0].words.length();
        }";
    rig.run(text, (&entries, &[]), ONCE);
    assert_eq!(rig.words()[..7], [11, 0, 0, 0, 0, 0, 9]);
}

#[test]
fn a_resource_of_the_wrong_shape_gives_no_bytes_but_its_own() {
    let mut rig = Rig::new();
    rig.words().fill(9);
    rig.words()[32..40].fill(0);
    let entries = [0, 1, 2]
        .map(|binding| entry(binding, BindingKind::Texture, rig.place(&rig.memory, 128).1));
    let text = "layout(binding = 0) uniform samplerCubeArrayShadow shadow;
        layout(binding = 1) uniform usampler3D volume;
        layout(binding = 2) uniform usampler2DMSArray samples;
        void main() {
            results[0] = uint(textureGather(shadow, vec4(0, 0, -1, 3), 0.5).x);
            results[1] = textureLod(volume, vec3(0.9), 2).x;
            results[2] = texelFetch(samples, ivec3(3, 1, 2), 3).x;
        }";
    rig.run(text, (&entries, &[]), ONCE);
    // The comparison may go either way.
    assert!(matches!(rig.words()[..3], [0 | 1, 0, 0]));
}

#[test]
fn a_range_is_cut_off_at_the_end_of_its_buffer() {
    let mut rig = Rig::new();
    rig.words()[WORDS - 1] = 7;
    let mut moved = entry(
        0,
        BindingKind::UniformBuffer,
        Resource::Buffer(rig.range(0, 16)),
    );
    moved.layout.dynamic_offset = true;
    let text = "layout(binding = 0) uniform Moved { uvec4 words; };
        void main() { results[0] = words.y; results[1] = words.z; }";
    for (offset, expected) in [(4 * WORDS as u32 - 8, [7, 0]), (!3, [0, 0])] {
        rig.run(text, (std::slice::from_ref(&moved), &[offset]), ONCE);
        assert_eq!(rig.words()[..2], expected);
    }
}

#[test]
fn workgroup_ids_start_at_the_base() {
    let mut rig = Rig::new();
    let text = "void main() {
        uvec3 id = gl_WorkGroupID;
        results[(id.y - 2) * gl_NumWorkGroups.x + id.x - 1] = 100 * id.z + 10 * id.y + gl_GlobalInvocationID.x;
    }";
    rig.run(
        text,
        (&[], &[]),
        Command::DispatchFrom {
            base: [1, 2, 3],
            count: [2, 2, 1],
        },
    );
    assert_eq!(rig.words()[..5], [321, 322, 331, 332, 0]);
}
