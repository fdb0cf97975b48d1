//! Whole passes, against models that take one sample at a time.

#![allow(clippy::disallowed_methods, reason = "the checks have a margin")]

mod geometry;
mod layers;
mod ordering;
mod precision;
mod solids;

use isogfx_api::{
    Buffer, BufferUsage, Device, DeviceOptions, Format, RenderPipelineDesc, Stage, Texture,
    TextureDesc, TextureUsage, VertexStep,
};
use isogfx_lanes::Level;

use crate::engine::Engine;
use crate::parallel::Pool;

/// Several tiles, and no whole number of tiles, blocks or quads.
const SIZE: [usize; 2] = [139, 71];

fn device(level: Level, threads: usize) -> Device {
    let options = DeviceOptions::default().with_all_offered();
    let engine = Engine {
        checker: Default::default(),
        variation: None,
        pool: Pool::shared(Some(threads)),
        level,
        time_limit: options.shader_time_limit,
    };
    Device::from_backend(crate::device::open_on(engine, &options).unwrap(), &options).unwrap()
}

fn target(device: &Device, format: Format, samples: u32) -> Texture {
    let readable = if samples == 1 && format.is_color() {
        TextureUsage::COPY_SRC
    } else {
        TextureUsage::empty()
    };
    let desc = TextureDesc::d2(
        SIZE[0] as u32,
        SIZE[1] as u32,
        format,
        TextureUsage::RENDER_TARGET | readable,
    );
    device
        .create_texture("target", desc.with_samples(samples))
        .unwrap()
}

/// A position, and a value for the fragment shader.
type Vertex = [[f32; 4]; 2];

fn vertex_buffer(device: &Device, vertices: &[Vertex]) -> Buffer {
    device
        .create_buffer_with("vertices", vertices, BufferUsage::VERTEX)
        .unwrap()
}

/// A pipeline for [`Vertex`]. Its fragment shader sees `value` with a qualifier, and sets `color`.
fn pipeline(device: &Device, qualifier: &str, fragment: &str) -> RenderPipelineDesc {
    let vertex = "#version 450
        layout(location = 0) in vec4 position;
        layout(location = 1) in vec4 given;
        layout(location = 0) out vec4 value;
        void main() { gl_Position = position; gl_PointSize = given.w; value = given; }";
    let fragment = format!(
        "#version 450
        #extension GL_KHR_shader_subgroup_basic : enable
        layout(location = 0) {qualifier} in vec4 value;
        layout(location = 0) out vec4 color;
        {fragment}"
    );
    let vertex = device
        .create_glsl("test.vert", Stage::Vertex, vertex)
        .unwrap();
    let fragment = device
        .create_glsl("test.frag", Stage::Fragment, &fragment)
        .unwrap();
    RenderPipelineDesc::new(&vertex, &fragment)
        .with_vertex_buffer(VertexStep::Vertex, &[Format::Rgba32Float; 2])
}

/// The clip-space position of a point that is given in pixels.
fn at_pixel(x: f32, y: f32, z: f32) -> [f32; 4] {
    [
        2.0 * x / SIZE[0] as f32 - 1.0,
        2.0 * y / SIZE[1] as f32 - 1.0,
        z,
        1.0,
    ]
}

/// Twice the area of a triangle: positive if it winds clockwise on the screen.
pub fn cross(a: [i32; 2], b: [i32; 2], c: [i32; 2]) -> i64 {
    i64::from(b[0] - a[0]) * i64::from(c[1] - a[1])
        - i64::from(c[0] - a[0]) * i64::from(b[1] - a[1])
}

/// The top-left rule, by edge functions on sub-pixels.
pub fn contains([a, b, c]: [[i32; 2]; 3], point: [i32; 2]) -> bool {
    let [a, b, c] = if cross(a, b, c) > 0 {
        [a, b, c]
    } else {
        [a, c, b]
    };
    [(a, b), (b, c), (c, a)].iter().all(|&(from, to)| {
        let top_or_left = to[1] < from[1] || (to[1] == from[1] && to[0] > from[0]);
        cross(from, to, point) + i64::from(top_or_left) > 0
    })
}

/// Numbers that are the same on every run.
pub struct Random(pub u64);

impl Random {
    /// One from `-reach` up to `reach`.
    pub fn within(&mut self, reach: i32) -> i32 {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) as i32 % (2 * reach + 1) - reach
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.within(1 << 20).unsigned_abs() as usize % choices.len()]
    }
}
