//! Jobs on the Rust API that are either very small or very large. Each checks its result.

use std::time::{Duration, Instant};

use isogfx::{
    BUFFER_OFFSET_ALIGNMENT, BindGroup, BindGroupLayout, Buffer, BufferUsage, ColorTarget,
    ComputePipeline, ComputePipelineDesc, Device, Format, RenderPipelineDesc, Resource, Stage,
    TextureDesc, TextureUsage,
};

use crate::Result;

/// How many bind groups the draws and dispatches go round.
const GROUPS: usize = 256;

/// A scenario is repeated for this long, and at least [`FEWEST_TURNS`] times.
const MEASURING_TIME: Duration = Duration::from_millis(250);
const FEWEST_TURNS: usize = 5;

/// A job, with its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scenario {
    /// Draws of one small triangle, each with another bind group than the last.
    Draws(u32),
    /// One draw of this many small triangles.
    Triangles(u32),
    /// A frame of this width and height: a clear, a shaded cover, and the read-back.
    Frame(u32, u32),
    /// The same with no read-back.
    Cover(u32, u32),
    /// Dispatches of one workgroup, each with another bind group than the last.
    Dispatches(u32),
    /// One dispatch of this many workgroups of 64.
    Workgroups(u32),
    /// A write of this many bytes, until they are in place.
    Upload(usize),
    /// A read of this many bytes.
    ReadBack(usize),
}

impl Scenario {
    /// Small and large uses of the API, by name.
    pub const CALLS: [(&str, Self); 8] = [
        ("10,000 draws, changing bind groups", Self::Draws(10_000)),
        (
            "10,000 dispatches of 64 invocations",
            Self::Dispatches(10_000),
        ),
        ("64x64 frame, read back", Self::Frame(64, 64)),
        ("4K frame, read back", Self::Frame(3840, 2160)),
        ("1 KB upload", Self::Upload(1000)),
        ("1 KB read-back", Self::ReadBack(1000)),
        ("100 MB upload", Self::Upload(100_000_000)),
        ("100 MB read-back", Self::ReadBack(100_000_000)),
    ];

    /// Jobs by name, each with one that is ten times as large.
    pub const GROWTH: [(&str, [Self; 2]); 4] = [
        (
            "100,000 triangles",
            [Self::Triangles(100_000), Self::Triangles(1_000_000)],
        ),
        (
            "1.2 million pixels",
            [Self::Cover(1500, 800), Self::Cover(4000, 3000)],
        ),
        (
            "1.2 million pixels, read back",
            [Self::Frame(1500, 800), Self::Frame(4000, 3000)],
        ),
        (
            "400,000 invocations",
            [Self::Workgroups(6250), Self::Workgroups(62_500)],
        ),
    ];

    /// The median time of the job, from its first call to its completion, once it is warm.
    pub fn time(self, device: &Device) -> Result<Duration> {
        match self {
            Self::Draws(draws) => render(device, Picture::scattered(draws, 1)),
            Self::Triangles(triangles) => render(device, Picture::scattered(1, triangles)),
            Self::Frame(width, height) => render(device, Picture::covered(width, height, true)),
            Self::Cover(width, height) => render(device, Picture::covered(width, height, false)),
            Self::Dispatches(dispatches) => compute(device, dispatches, 1),
            Self::Workgroups(workgroups) => compute(device, 1, workgroups),
            Self::Upload(size) => transfer(device, size, true),
            Self::ReadBack(size) => transfer(device, size, false),
        }
    }

    /// Compiles a compute shader of 200 lines and runs one workgroup of it, since a back end may
    /// put off compiling until then.
    pub fn compile_long_shader(device: &Device) -> Result<()> {
        let pipeline = compute_pipeline(device, &long_shader())?;
        let usage = BufferUsage::STORAGE | BufferUsage::COPY_SRC;
        let values = device.create_buffer("values", 64 * 16, usage)?;
        let groups = groups(device, &pipeline.bind_group_layout(0)?, &values, 1)?;
        dispatch(device, &pipeline, &groups, 1, 1)?;
        check(values.read::<f32>(..)?.iter().all(|&value| value > 0.0))
    }
}

fn check(is_right: bool) -> Result<()> {
    is_right
        .then_some(())
        .ok_or_else(|| "the result is wrong".into())
}

/// The median time of `turn` after a first run, and the number of runs in all.
fn median_time(turn: &mut dyn FnMut() -> Result<()>) -> Result<(Duration, u32)> {
    turn()?;
    let (began, mut times) = (Instant::now(), Vec::new());
    while times.len() < FEWEST_TURNS || began.elapsed() < MEASURING_TIME {
        let started = Instant::now();
        turn()?;
        times.push(started.elapsed());
    }
    times.sort();
    Ok((times[times.len() / 2], times.len() as u32 + 1))
}

/// One bind group for each of `count` equal parts of a buffer.
fn groups(
    device: &Device,
    layout: &BindGroupLayout,
    buffer: &Buffer,
    count: usize,
) -> Result<Vec<BindGroup>> {
    let size = buffer.size() / count as u64;
    let group = |index| {
        let part = Resource::buffer(buffer.slice(index * size..(index + 1) * size));
        device.create_bind_group("part", layout, &[(0, part)])
    };
    Ok((0..count as u64)
        .map(group)
        .collect::<isogfx::Result<_>>()?)
}

struct Picture {
    size: [u32; 2],
    draws: u32,
    triangles: u32,
    /// The length of a triangle's short sides, where the picture is 2 across.
    side: f32,
    reads_back: bool,
}

impl Picture {
    fn scattered(draws: u32, triangles: u32) -> Self {
        Self {
            size: [512, 512],
            draws,
            triangles,
            side: 0.03,
            reads_back: false,
        }
    }

    fn covered(width: u32, height: u32, reads_back: bool) -> Self {
        Self {
            size: [width, height],
            draws: 1,
            triangles: 1,
            side: 4.0,
            reads_back,
        }
    }
}

/// The first triangle of the first draw has its corner on the picture's first pixel.
const SCATTER: &str = "#version 450
layout(binding = 0) uniform Draw { float seed, side; };
layout(location = 0) out vec2 at;
void main() {
  float triangle = seed + float(gl_VertexIndex / 3);
  int corner = gl_VertexIndex % 3;
  at = 2.0 * fract(triangle * vec2(0.7548777, 0.5698403)) + side * vec2(corner & 1, corner >> 1);
  gl_Position = vec4(at - 1.0, 0, 1);
}";

const SHADE: &str = "#version 450
layout(location = 0) in vec2 at;
layout(location = 0) out vec4 colour;
void main() {
  vec3 normal = normalize(vec3(at - 1.0, 1));
  colour = vec4(vec3(0.9, 0.6, 0.3) * max(dot(normal, vec3(0.48, 0.6, 0.64)), 0.1), 1);
}";

fn render(device: &Device, picture: Picture) -> Result<Duration> {
    let usage = TextureUsage::RENDER_TARGET | TextureUsage::COPY_SRC;
    let [width, height] = picture.size;
    let target = device.create_texture(
        "target",
        TextureDesc::d2(width, height, Format::Rgba8Unorm, usage),
    )?;
    let vertex = device.create_glsl("scatter", Stage::Vertex, SCATTER)?;
    let fragment = device.create_glsl("shade", Stage::Fragment, SHADE)?;
    let desc = RenderPipelineDesc::new(&vertex, &fragment).with_target(Format::Rgba8Unorm);
    let pipeline = device.create_render_pipeline("scatter", &desc)?;

    let mut blocks = vec![[0.0; BUFFER_OFFSET_ALIGNMENT as usize / 4]; GROUPS];
    for (index, block) in blocks.iter_mut().enumerate() {
        block[..2].copy_from_slice(&[index as f32, picture.side]);
    }
    let uniforms = device.create_buffer_with("draws", &blocks, BufferUsage::UNIFORM)?;
    let groups = groups(device, &pipeline.bind_group_layout(0)?, &uniforms, GROUPS)?;

    let (time, _) = median_time(&mut || {
        let mut encoder = device.encoder();
        let mut pass = encoder.render_pass("scatter", ColorTarget::clear(&target, [0.0; 4]))?;
        pass.set_pipeline(&pipeline)?;
        for group in groups.iter().cycle().take(picture.draws as usize) {
            pass.set_bind_group(0, group, &[])?;
            pass.draw(0..3 * picture.triangles, 0..1)?;
        }
        pass.end();
        encoder.submit()?;
        match picture.reads_back {
            true => check(
                target
                    .read::<[u8; 4]>()?
                    .last()
                    .is_some_and(|pixel| pixel[3] == 255),
            ),
            false => Ok(device.wait()?),
        }
    })?;
    check(target.read::<[u8; 4]>()?[0][3] == 255)?;
    Ok(time)
}

const COUNT_UP: &str = "#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Counts { uint counts[]; };
void main() { counts[gl_GlobalInvocationID.x] += 1u; }";

fn compute_pipeline(device: &Device, source: &str) -> Result<ComputePipeline> {
    let shader = device.create_glsl("kernel", Stage::Compute, source)?;
    Ok(device.create_compute_pipeline("kernel", &ComputePipelineDesc::new(&shader))?)
}

fn dispatch(
    device: &Device,
    pipeline: &ComputePipeline,
    groups: &[BindGroup],
    dispatches: u32,
    workgroups: u32,
) -> Result<()> {
    let mut encoder = device.encoder();
    let mut pass = encoder.compute_pass("kernel");
    pass.set_pipeline(pipeline)?;
    for group in groups.iter().cycle().take(dispatches as usize) {
        pass.set_bind_group(0, group, &[])?;
        pass.dispatch(workgroups, 1, 1)?;
    }
    pass.end();
    encoder.submit()?;
    Ok(device.wait()?)
}

fn compute(device: &Device, dispatches: u32, workgroups: u32) -> Result<Duration> {
    let pipeline = compute_pipeline(device, COUNT_UP)?;
    let parts = GROUPS.min(dispatches as usize);
    let size = parts as u64 * u64::from(workgroups) * 64 * 4;
    let counts =
        device.create_buffer("counts", size, BufferUsage::STORAGE | BufferUsage::COPY_SRC)?;
    let groups = groups(device, &pipeline.bind_group_layout(0)?, &counts, parts)?;
    let (time, turns) =
        median_time(&mut || dispatch(device, &pipeline, &groups, dispatches, workgroups))?;
    let total: u64 = counts.read::<u32>(..)?.into_iter().map(u64::from).sum();
    check(total == u64::from(turns) * u64::from(dispatches) * u64::from(workgroups) * 64)?;
    Ok(time)
}

fn transfer(device: &Device, size: usize, is_upload: bool) -> Result<Duration> {
    let data = [1_u8, 2, 3, 4, 5].repeat(size / 5);
    let buffer =
        device.create_buffer_with("data", &data, BufferUsage::STORAGE | BufferUsage::COPY_SRC)?;
    let (time, _) = median_time(&mut || {
        if !is_upload {
            return check(buffer.read::<u8>(..)?.last() == data.last());
        }
        buffer.write(0, &data)?;
        // A back end may keep a write in a staging buffer until the next submission.
        device.encoder().submit()?;
        Ok(device.wait()?)
    })?;
    check(buffer.read::<u8>(..)? == data)?;
    Ok(time)
}

/// 200 lines: 19 functions of 10 lines, each with other constants, that call one another.
fn long_shader() -> String {
    let mut text = String::from(
        "#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { vec4 values[]; };
vec3 layer0(vec3 p) {
  return p;
}
",
    );
    for layer in 1..20 {
        let (below, scale) = (layer - 1, 1.0 + f64::from(layer) / 7.0);
        text += &format!(
            "vec3 layer{layer}(vec3 p) {{
  vec3 q = layer{below}(p.yzx * {scale:.4});
  vec3 n = normalize(q + vec3(0.3, {scale:.4}, 0.1));
  float light = max(dot(n, vec3(0.48, 0.6, 0.64)), 0.0);
  if (light > 0.{layer}) {{
    q = mix(q, cross(n, p), smoothstep(0.0, {scale:.4}, light));
  }}
  q += fract(p * {layer}.5) * clamp(length(q), 0.25, 2.0);
  return q / (1.0 + abs(q));
}}
"
        );
    }
    text + "void main() {
  vec3 p = vec3(gl_GlobalInvocationID) * 0.01;
  values[gl_GlobalInvocationID.x] = vec4(layer19(p) + 2.0, 1);
}
"
}
