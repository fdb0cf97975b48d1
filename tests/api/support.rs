//! What the tests share.

use std::ops::Deref;

use isogfx::*;

pub struct Test {
    pub name: &'static str,
    pub features: Features,
    pub run: fn(&Rig) -> Result<()>,
}

/// Lists a module's tests, each with the features that its device needs.
macro_rules! tests {
    ($($name:ident $([$($feature:ident),+])?,)+) => {
        pub const TESTS: &[crate::support::Test] = &[$(crate::support::Test {
            name: concat!(module_path!(), "::", stringify!($name)),
            features: isogfx::Features::empty()$($(.union(isogfx::Features::$feature))+)?,
            run: $name,
        },)+];
    };
}

/// Asserts that a call gives this variant of error, with these facts in its message.
macro_rules! refused {
    ($call:expr, $variant:ident $(, $fact:expr)* $(,)?) => {{
        let error = $call.map(drop).expect_err(stringify!($call));
        assert!(matches!(error, isogfx::Error::$variant { .. }), "not {}: {error}", stringify!($variant));
        $(assert!(error.to_string().contains($fact), "{:?} is not in: {error}", $fact);)*
    }};
}

/// Asserts that a call breaks this [`Rule`], with these facts in the message.
macro_rules! breaks {
    ($call:expr, $rule:ident $(, $fact:expr)* $(,)?) => {{
        let error = $call.map(drop).expect_err(stringify!($call));
        assert_eq!(error.rule(), Some(isogfx::Rule::$rule), "{error}");
        $(assert!(error.to_string().contains($fact), "{:?} is not in: {error}", $fact);)*
    }};
}

pub const RGBA8: Format = Format::Rgba8Unorm;
pub const BLACK: [f64; 4] = [0.0; 4];
pub const WHITE: [f32; 4] = [1.0; 4];

/// A vertex shader whose three vertices cover the target, with `uv` from 0 to 1 over it.
pub const COVER: &str = "layout(location = 0) out vec2 uv;
    void main() {
        uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0;
        gl_Position = vec4(uv * 2.0 - 1.0, 0.0, 1.0);
    }";

/// A fragment shader that gives the colour in the push constants.
pub const PAINT: &str = "layout(push_constant) uniform Paint { vec4 paint; };
    layout(location = 0) out vec4 color;
    void main() { color = paint; }";

/// A device under test, with short ways to do what many tests do.
pub struct Rig(pub Device);

impl Deref for Rig {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.0
    }
}

impl Rig {
    /// Another device on the same back end.
    pub fn open(&self, options: DeviceOptions) -> Result<Self> {
        open(DeviceOptions {
            backend: self.backend(),
            ..options
        })
        .map(Self)
    }

    pub fn glsl(&self, stage: Stage, text: &str) -> Result<Shader> {
        self.create_glsl("test", stage, &format!("#version 450\n{text}"))
    }

    /// A buffer with every usage.
    pub fn buffer<T: bytemuck::NoUninit>(&self, label: &str, data: &[T]) -> Result<Buffer> {
        self.create_buffer_with(label, data, BufferUsage::all())
    }

    /// A 2D texture with every usage that its format allows.
    pub fn texture(
        &self,
        label: &str,
        [width, height]: [u32; 2],
        format: Format,
    ) -> Result<Texture> {
        self.create_texture(
            label,
            TextureDesc::d2(width, height, format, usages_of(format)),
        )
    }

    pub fn sampler(&self, desc: SamplerDesc) -> Result<Sampler> {
        self.create_sampler("sampler", desc)
    }

    pub fn layout(&self, entries: &[LayoutEntry]) -> Result<BindGroupLayout> {
        self.create_bind_group_layout("layout", entries)
    }

    /// A group with one resource, at binding 0.
    pub fn group_of(&self, kind: BindingKind, resource: Resource<'_>) -> Result<BindGroup> {
        self.create_bind_group(
            "group",
            &self.layout(&[LayoutEntry::new(0, kind)])?,
            &[(0, resource)],
        )
    }

    pub fn compute(&self, text: &str) -> Result<ComputePipeline> {
        self.compute_with(text, &[])
    }

    /// A compute pipeline with these layouts, or with derived ones if there are none.
    pub fn compute_with(
        &self,
        text: &str,
        layouts: &[&BindGroupLayout],
    ) -> Result<ComputePipeline> {
        let desc = ComputePipelineDesc::new(&self.glsl(Stage::Compute, text)?);
        self.create_compute_pipeline(
            "compute",
            &layouts
                .iter()
                .fold(desc, |desc, layout| desc.with_layout(layout)),
        )
    }

    /// Records one compute pass and submits it.
    pub fn in_compute_pass(
        &self,
        record: impl FnOnce(&mut ComputePass<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut encoder = self.encoder();
        record(&mut encoder.compute_pass("pass"))?;
        encoder.submit()
    }

    /// Records one render pass and submits it.
    pub fn in_render_pass<'a>(
        &self,
        targets: impl Into<RenderPassDesc<'a>>,
        record: impl FnOnce(&mut RenderPass<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut encoder = self.encoder();
        record(&mut encoder.render_pass("pass", targets)?)?;
        encoder.submit()
    }

    /// Runs one workgroup, with these resources at the bindings from 0 on.
    pub fn run(&self, pipeline: &ComputePipeline, resources: &[Resource<'_>]) -> Result<()> {
        let group = self.group_for(&pipeline.bind_group_layout(0)?, resources)?;
        self.in_compute_pass(|pass| dispatch(pass, pipeline, &group))
    }

    /// A group with these resources at the bindings from 0 on.
    pub fn group_for(
        &self,
        layout: &BindGroupLayout,
        resources: &[Resource<'_>],
    ) -> Result<BindGroup> {
        self.create_bind_group(
            "group",
            layout,
            &(0..).zip(resources.iter().cloned()).collect::<Vec<_>>(),
        )
    }

    /// Evaluates GLSL expressions, each as a `vec4`. The resources are at the bindings from 0 on.
    pub fn evaluate(
        &self,
        declarations: &str,
        resources: &[Resource<'_>],
        expressions: &[&str],
    ) -> Result<Vec<[f32; 4]>> {
        let results = self.buffer("results", &vec![[0_f32; 4]; expressions.len()])?;
        let stores = expressions
            .iter()
            .enumerate()
            .map(|(index, value)| format!("results[{index}] = vec4({value});"));
        let (stores, binding) = (stores.collect::<Vec<_>>().join("\n"), resources.len());
        let pipeline = self.compute(&format!(
            "{declarations}
            layout(binding = {binding}) buffer Results {{ vec4 results[]; }};
            void main() {{ {stores} }}"
        ))?;
        self.run(
            &pipeline,
            &[resources, &[Resource::buffer(&results)]].concat(),
        )?;
        results.read(..)
    }

    /// A pipeline of two GLSL shaders, with no target yet.
    pub fn shaders(&self, vertex: &str, fragment: &str) -> Result<RenderPipelineDesc> {
        Ok(RenderPipelineDesc::new(
            &self.glsl(Stage::Vertex, vertex)?,
            &self.glsl(Stage::Fragment, fragment)?,
        ))
    }

    /// A pipeline that paints vertices of three floats, with no target yet. They are x and y in
    /// pixels of an 8x8 target, and depth.
    pub fn painter(&self) -> Result<RenderPipelineDesc> {
        let vertex = "layout(location = 0) in vec3 position;
            void main() { gl_Position = vec4(position.xy / 4.0 - 1.0, position.z, 1.0); gl_PointSize = 1.0; }";
        Ok(self
            .shaders(vertex, PAINT)?
            .with_vertex_buffer(VertexStep::Vertex, &[Format::Rgb32Float]))
    }

    pub fn pipeline(&self, desc: &RenderPipelineDesc) -> Result<RenderPipeline> {
        self.create_render_pipeline("pipeline", desc)
    }

    /// Draws all of `vertices` in one colour, with a pipeline made from [`painter`](Self::painter).
    pub fn paint(
        &self,
        pass: &mut Draws<'_>,
        pipeline: &RenderPipeline,
        vertices: &[[f32; 3]],
        color: [f32; 4],
    ) -> Result<()> {
        pass.set_pipeline(pipeline)?;
        pass.set_vertex_buffer(0, &self.buffer("vertices", vertices)?)?;
        pass.set_push_constants(0, &color)?;
        pass.draw(0..vertices.len() as u32, 0..1)
    }

    /// Draws into a black 8x8 target, and gives its rows with `#` wherever there is any red.
    pub fn picture(
        &self,
        record: impl FnOnce(&mut RenderPass<'_>) -> Result<()>,
    ) -> Result<Vec<String>> {
        let target = self.texture("target", [8, 8], RGBA8)?;
        self.in_render_pass(ColorTarget::clear(&target, BLACK), record)?;
        let mark = |pixel: &[u8; 4]| if pixel[0] > 0 { '#' } else { '.' };
        Ok(target
            .read()?
            .chunks(8)
            .map(|row| row.iter().map(mark).collect())
            .collect())
    }

    /// Runs a fragment shader over all of `target`, with these resources at the bindings from 0 on.
    pub fn cover(
        &self,
        target: &TextureView,
        fragment: &str,
        resources: &[Resource<'_>],
    ) -> Result<()> {
        let pipeline =
            self.pipeline(&self.shaders(COVER, fragment)?.with_target(target.format()))?;
        self.in_render_pass(ColorTarget::load(target), |pass| {
            pass.set_pipeline(&pipeline)?;
            if !resources.is_empty() {
                pass.set_bind_group(
                    0,
                    &self.group_for(&pipeline.bind_group_layout(0)?, resources)?,
                    &[],
                )?;
            }
            pass.draw(0..3, 0..1)
        })
    }
}

pub fn usages_of(format: Format) -> TextureUsage {
    let mut usage = TextureUsage::all();
    usage.set(
        TextureUsage::STORAGE,
        format.supports(FormatCapabilities::STORAGE),
    );
    usage.set(
        TextureUsage::RENDER_TARGET,
        format.supports(FormatCapabilities::RENDER),
    );
    usage
}

pub fn dispatch(
    pass: &mut ComputePass<'_>,
    pipeline: &ComputePipeline,
    group: &BindGroup,
) -> Result<()> {
    pass.set_pipeline(pipeline)?;
    pass.set_bind_group(0, group, &[])?;
    pass.dispatch(1, 1, 1)
}

/// Two triangles that wind clockwise in the picture, for [`Rig::paint`].
pub fn rectangle([left, top]: [f32; 2], [right, bottom]: [f32; 2], depth: f32) -> [[f32; 3]; 6] {
    [
        [left, top],
        [right, top],
        [left, bottom],
        [right, top],
        [right, bottom],
        [left, bottom],
    ]
    .map(|[x, y]| [x, y, depth])
}

pub fn everything(depth: f32) -> [[f32; 3]; 6] {
    rectangle([0.0; 2], [8.0; 2], depth)
}

/// What [`Rig::picture`] gives if just these pixels are drawn.
pub fn picture_of(drawn: impl Fn(u32, u32) -> bool) -> Vec<String> {
    (0..8)
        .map(|y| {
            (0..8)
                .map(|x| if drawn(x, y) { '#' } else { '.' })
                .collect()
        })
        .collect()
}

#[track_caller]
pub fn assert_near(actual: &[f32], expected: &[f32], margin: f32, what: impl std::fmt::Debug) {
    let near = actual.len() == expected.len()
        && actual
            .iter()
            .zip(expected)
            .all(|(a, b)| (a - b).abs() <= margin);
    assert!(near, "{what:?}: got {actual:?}, but expected {expected:?}");
}

/// The first component of each result.
pub fn reds(results: Vec<[f32; 4]>) -> Vec<f32> {
    results.iter().map(|result| result[0]).collect()
}

pub const COMPARES: [Compare; 8] = [
    Compare::Never,
    Compare::Less,
    Compare::Equal,
    Compare::LessEqual,
    Compare::Greater,
    Compare::NotEqual,
    Compare::GreaterEqual,
    Compare::Always,
];

/// Whether a new value that is below, equal to and above the stored one passes.
pub fn outcomes(compare: Compare) -> [bool; 3] {
    match compare {
        Compare::Never => [false, false, false],
        Compare::Less => [true, false, false],
        Compare::Equal => [false, true, false],
        Compare::LessEqual => [true, true, false],
        Compare::Greater => [false, false, true],
        Compare::NotEqual => [true, false, true],
        Compare::GreaterEqual => [false, true, true],
        Compare::Always => [true, true, true],
    }
}

/// A shader that copies the word at binding 0, a uniform buffer, to binding 1.
pub const COPY_WORD: &str = "layout(binding = 0) uniform From { uint word; };
    layout(binding = 1) buffer To { uint copied; };
    void main() { copied = word; }";

/// A shader that adds 1 to the word at binding 0.
pub const INCREMENT: &str =
    "layout(binding = 0) buffer Counter { uint count; }; void main() { count++; }";
