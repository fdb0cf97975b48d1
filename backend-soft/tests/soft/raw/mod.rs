//! What the raw device does beyond the API. Expected values follow from
//! the Vulkan specification.

mod linear;
mod memory;
mod passes;
mod sampling;
mod state;
mod transfers;
mod vertices;
mod viewports;

use std::sync::Arc;

use bytemuck::Pod;
use isogfx_api::backend::{
    BufferRange, ColorAttachment, Command, CommandList, DepthStencilAttachment, Device, ExtraState,
    ExtraStep, ExtraTexture, GroupEntry, Handle, ObjectId, PipelineLayout, Pitch, RenderPass,
    RenderPipelineDesc, Resource, Step, Swizzle, TextureRegion, ViewDesc,
};
use isogfx_api::{
    Aspect, BindingKind, BufferUsage, DeviceOptions, Dimension, Format, LayoutEntry, Region,
    RenderState, Store, TextureDesc, TextureUsage,
};
use isogfx_shader::ir::{Module, Stage};
use isogfx_shader::{Shader, ShaderSource, Specialization};

/// Vertices 0 to 2 make a triangle over the whole viewport, at a depth of 0.5. It faces backwards.
const COVER: &str = "void main() {
    gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1 & 1) * 4.0 - 1.0, 0.5, 1.0);
}";
/// Writes 7 into a target of integers.
const SEVEN: &str = "layout(location = 0) out uint result; void main() { result = 7; }";
const TRIANGLE: Command = Command::Draw {
    vertices: 0..3,
    instances: 0..1,
};
/// The only binding of a pipeline.
const SOURCE: LayoutEntry = LayoutEntry::new(0, BindingKind::Texture);
/// The same, for a shader that stores texels.
const STORED: LayoutEntry = LayoutEntry::new(0, BindingKind::StorageTexture);

fn open() -> Box<dyn Device> {
    let options = DeviceOptions::default().with_all_offered();
    // SAFETY: the tests keep the rules of the back-end contract.
    unsafe { isogfx_backend_soft::open_raw(&options) }.unwrap()
}

/// A raw device, and the list that is being recorded for it.
struct Raw {
    device: Box<dyn Device>,
    list: CommandList,
    objects: u32,
}

/// A texture and its description.
struct Image {
    handle: Handle,
    desc: TextureDesc,
}

impl Image {
    /// A box of the first level.
    fn part(&self, origin: [u32; 3], size: [u32; 3]) -> TextureRegion {
        let region = Region {
            origin,
            size,
            ..self.desc.level_region(0)
        };
        TextureRegion {
            texture: self.handle.clone(),
            region,
        }
    }

    /// All of the first level.
    fn whole(&self) -> TextureRegion {
        self.part([0; 3], self.desc.size)
    }

    fn aspect(&self, aspect: Aspect) -> TextureRegion {
        let mut whole = self.whole();
        whole.region.aspect = aspect;
        whole
    }

    fn view_desc(&self) -> ViewDesc {
        ViewDesc {
            dimension: self.desc.dimension,
            levels: 0..self.desc.levels,
            layers: 0..self.desc.layers(),
            aspect: Aspect::All,
            format: self.desc.format,
            swizzle: Swizzle::IDENTITY,
        }
    }
}

impl Raw {
    fn new() -> Self {
        Self {
            device: open(),
            list: CommandList::default(),
            objects: 0,
        }
    }

    fn name(&mut self, handle: Handle) -> ObjectId {
        let id = ObjectId::new(self.objects);
        self.objects += 1;
        self.list.objects.replace(id, Some(handle));
        id
    }

    /// A new buffer with these bytes, from `offset` on.
    fn range(&mut self, bytes: &[u8], offset: u64) -> BufferRange<ObjectId> {
        let size = bytes.len() as u64;
        let buffer = self
            .device
            .create_buffer("", size, BufferUsage::all())
            .unwrap();
        self.device.write_buffer(&buffer, 0, bytes).unwrap();
        BufferRange {
            buffer: self.name(buffer),
            offset,
            size: size - offset,
        }
    }

    fn image(&self, desc: TextureDesc) -> Image {
        let handle = self.device.create_texture("", &desc).unwrap();
        Image { handle, desc }
    }

    /// A texture in a buffer of its own, and that buffer.
    fn placed(&self, desc: TextureDesc, extra: ExtraTexture) -> (Image, Handle) {
        let size = self.device.texture_layout(&desc, extra).unwrap().size;
        let buffer = self
            .device
            .create_buffer("", size, BufferUsage::all())
            .unwrap();
        let handle = self
            .device
            .place_texture("", &desc, extra, &buffer, 0)
            .unwrap();
        (Image { handle, desc }, buffer)
    }

    /// A texture whose first level has these texels.
    fn filled<T: Pod>(&self, desc: TextureDesc, texels: &[T]) -> Image {
        let image = self.image(desc);
        self.write(&image.whole(), texels);
        image
    }

    fn write<T: Pod>(&self, to: &TextureRegion, texels: &[T]) {
        let bytes = bytemuck::cast_slice(texels);
        let pitch = Pitch {
            bytes_per_row: bytes.len() as u64 / u64::from(to.region.size[1] * to.region.size[2]),
            rows_per_image: to.region.size[1],
        };
        self.device
            .write_texture(&to.texture, &to.region, bytes, pitch)
            .unwrap();
    }

    /// A `T` for each texel of a box.
    fn read<T: Pod>(&self, from: &TextureRegion) -> Vec<T> {
        let mut texels = vec![T::zeroed(); from.region.size.iter().product::<u32>() as usize];
        let bytes = bytemuck::cast_slice_mut(&mut texels);
        self.device
            .read_texture(&from.texture, &from.region, bytes)
            .unwrap();
        texels
    }

    fn view(&self, image: &Image, desc: &ViewDesc) -> Handle {
        self.device.create_view(&image.handle, desc).unwrap()
    }

    fn color(&self, image: &Image) -> Option<ColorAttachment> {
        Some(ColorAttachment {
            view: self.view(image, &image.view_desc()),
            slice: None,
            clear: None,
            resolve: None,
            discard: false,
        })
    }

    fn tested(&self, image: &Image, clear_depth: Option<f32>) -> Option<DepthStencilAttachment> {
        Some(DepthStencilAttachment {
            view: self.view(image, &image.view_desc()),
            clear_depth,
            clear_stencil: None,
            depth_store: Store::Keep,
            stencil_store: Store::Keep,
        })
    }

    /// A pass that draws into all of a texture.
    fn pass(&self, target: &Image) -> RenderPass {
        let mut colors = [const { None }; _];
        colors[0] = self.color(target);
        RenderPass {
            label: "test".into(),
            size: [target.desc.size[0], target.desc.size[1]],
            area: None,
            samples: target.desc.samples,
            layers: 1,
            view_mask: 0,
            colors,
            depth_stencil: None,
            occlusion_queries: None,
            commands: 0..0,
        }
    }

    fn set_pipeline(&mut self, desc: &RenderPipelineDesc) -> Command {
        Command::SetPipeline(self.name(self.device.create_render_pipeline(desc).unwrap()))
    }

    fn set_source(&mut self, resource: Resource) -> Command {
        let entry = GroupEntry {
            layout: if matches!(resource, Resource::View(_)) {
                STORED
            } else {
                SOURCE
            },
            resources: vec![resource],
        };
        Command::SetBindGroup {
            index: 0,
            group: self.name(self.device.create_bind_group("", &[entry]).unwrap()),
            offsets: 0..0,
        }
    }

    fn run(&mut self, step: Step) {
        self.list.steps = vec![step];
        self.device.submit(1, &self.list).unwrap();
    }

    fn run_extra(&mut self, step: ExtraStep) {
        self.run(Step::Extra(step));
    }

    /// Runs a pass that sets a pipeline and goes on with `commands`.
    fn draw(&mut self, pass: RenderPass, pipeline: &RenderPipelineDesc, commands: &[Command]) {
        self.list.commands = [&[self.set_pipeline(pipeline)], commands].concat();
        self.run(Step::Render(RenderPass {
            commands: 0..self.list.commands.len(),
            ..pass
        }));
    }

    /// What such a pass leaves in a new target of the pipeline's first format.
    fn picture<T: Pod>(
        &mut self,
        size: [u32; 2],
        pipeline: &RenderPipelineDesc,
        commands: &[Command],
    ) -> Vec<T> {
        let target = self.image(flat(size, pipeline.state.targets[0].unwrap().format));
        self.draw(self.pass(&target), pipeline, commands);
        self.read(&target.whole())
    }
}

fn flat([width, height]: [u32; 2], format: Format) -> TextureDesc {
    TextureDesc::d2(width, height, format, TextureUsage::all())
}

fn shaped(dimension: Dimension, size: [u32; 3], format: Format) -> TextureDesc {
    TextureDesc::new(dimension, size, format, TextureUsage::all())
}

fn module(stage: Stage, text: &str) -> Arc<Module> {
    let source = ShaderSource::glsl(stage, format!("#version 460\n{text}"));
    let shader = Shader::parse(&source).unwrap_or_else(|error| panic!("{error}"));
    shader.module(stage, None, &Specialization::new()).unwrap()
}

fn pipeline(vertex: &str, fragment: &str, format: Format) -> RenderPipelineDesc {
    RenderPipelineDesc {
        label: "test".into(),
        vertex: module(Stage::Vertex, vertex),
        tessellation: None,
        geometry: None,
        fragment: Some(module(Stage::Fragment, fragment)),
        layout: PipelineLayout {
            groups: vec![[SOURCE].into()],
            push_constant_size: 0,
        },
        state: RenderState {
            targets: vec![Some(format.into())],
            ..RenderState::default()
        },
        extra: ExtraState::default(),
    }
}

fn draw(vertices: std::ops::Range<u32>) -> Command {
    Command::Draw {
        vertices,
        instances: 0..1,
    }
}
