//! Draws a scene: a shadow pass, then a multisampled one.

use isogfx::glam::camera::rh::{proj::vulkan, view::look_at_mat4};
use isogfx::glam::{Mat4, Vec3, Vec4, vec3};
use isogfx::*;

use crate::recorder::{DEPTH, Pass, Recorder, SAMPLES};
use crate::scene::Scene;

const SHADOW_SIZE: u32 = 1024;
const SKY: [f64; 4] = [0.3, 0.42, 0.6, 1.0];

/// Where the camera is, on a sphere around the scene.
#[derive(Clone, Copy, Debug)]
pub struct Orbit {
    /// Radians around the vertical.
    pub yaw: f32,
    /// Radians above the horizon.
    pub pitch: f32,
    /// In radii of the scene.
    pub distance: f32,
}

impl Default for Orbit {
    fn default() -> Self {
        Self {
            yaw: 0.5,
            pitch: 0.45,
            distance: 2.6,
        }
    }
}

/// The `View` block of the shaders.
#[derive(Clone, Copy, bytemuck::NoUninit)]
#[repr(C)]
struct View {
    to_screen: Mat4,
    to_shadow: Mat4,
    eye: Vec4,
    /// The way to the sun, and the size of a shadow texel in the world.
    sun: Vec4,
}

/// A scene on a device.
pub struct Renderer {
    device: Device,
    centre: Vec3,
    radius: f32,
    /// One region for each frame in flight.
    views: Buffer,
    shadow_map: Texture,
    shadow_pass: RenderBundle,
    /// One for each frame in flight, since each binds its own region of `views`.
    main_passes: Vec<RenderBundle>,
    /// The multisampled colour and depth, at the size last drawn.
    targets: Option<[Texture; 2]>,
}

impl Renderer {
    /// Uploads a scene, to be drawn into textures of this format.
    pub fn new(device: &Device, scene: &Scene, format: Format) -> Result<Self> {
        let (low, high) = scene.bounds();
        let (centre, radius) = (low.midpoint(high), (0.5 * low.distance(high)).max(1e-6));
        let mut recorder = Recorder::new(device, scene, format)?;

        let size = u64::from(device.frames_in_flight()) * BUFFER_OFFSET_ALIGNMENT;
        let views = device.create_buffer_in("views", size, BufferUsage::UNIFORM, Memory::Upload)?;
        let usage = TextureUsage::RENDER_TARGET | TextureUsage::SAMPLED;
        let shadow_map = device.create_texture(
            "shadow map",
            TextureDesc::d2(SHADOW_SIZE, SHADOW_SIZE, DEPTH, usage),
        )?;
        let comparing = device.create_sampler(
            "shadow",
            SamplerDesc::LINEAR.with_compare(Compare::LessEqual),
        )?;

        let mut main_passes = Vec::new();
        for start in (0..size).step_by(BUFFER_OFFSET_ALIGNMENT as usize) {
            let view = Resource::buffer(views.slice(start..start + BUFFER_OFFSET_ALIGNMENT));
            let entries = [(0, view), (1, Resource::Texture(&shadow_map, &comparing))];
            let group = device.create_bind_group("view", &recorder.view_layout, &entries)?;
            main_passes.push(recorder.bundle(Pass::Main(&group))?);
        }
        let shadow_pass = recorder.bundle(Pass::Shadow(to_shadow(centre, radius)))?;
        Ok(Self {
            device: device.clone(),
            centre,
            radius,
            views,
            shadow_map,
            shadow_pass,
            main_passes,
            targets: None,
        })
    }

    /// Records the picture into a frame.
    pub fn draw(&mut self, frame: &mut Frame, target: &Texture, orbit: Orbit) -> Result<()> {
        let [width, height] = target.size();
        let slot = frame.slot();
        let view = self.view(orbit, width as f32 / height as f32);
        self.views
            .write(slot as u64 * BUFFER_OFFSET_ALIGNMENT, &[view])?;

        let multisampled = |label, format| {
            let desc = TextureDesc::d2(width, height, format, TextureUsage::RENDER_TARGET);
            self.device
                .create_texture(label, desc.with_samples(SAMPLES))
        };
        let [color, depth] = match self
            .targets
            .take()
            .filter(|[old, _]| old.size() == target.size())
        {
            Some(targets) => self.targets.insert(targets),
            None => self.targets.insert([
                multisampled("color", target.format())?,
                multisampled("depth", DEPTH)?,
            ]),
        };

        let from_sun = RenderPassDesc::new([])
            .with_depth_stencil(DepthStencilTarget::clear(&self.shadow_map, 1.0));
        frame
            .render_pass("shadows", from_sun)?
            .run_bundle(&self.shadow_pass)?;
        let from_eye = RenderPassDesc::new([ColorTarget::clear(color, SKY).resolve_into(target)])
            .with_depth_stencil(DepthStencilTarget::clear(depth, 1.0));
        frame
            .render_pass("scene", from_eye)?
            .run_bundle(&self.main_passes[slot])
    }

    fn view(
        &self,
        Orbit {
            yaw,
            pitch,
            distance,
        }: Orbit,
        aspect: f32,
    ) -> View {
        let direction = vec3(
            libm::sinf(yaw) * libm::cosf(pitch),
            libm::sinf(pitch),
            libm::cosf(yaw) * libm::cosf(pitch),
        );
        let eye = self.centre + self.radius * distance * direction;
        let (near, far) = (
            self.radius * (distance - 1.0).max(0.01),
            self.radius * (distance + 1.0),
        );
        View {
            to_screen: vulkan::perspective(0.8, aspect, near, far)
                * look_at_mat4(eye, self.centre, Vec3::Y),
            to_shadow: to_shadow(self.centre, self.radius),
            eye: eye.extend(1.0),
            sun: to_sun().extend(2.0 * self.radius / SHADOW_SIZE as f32),
        }
    }
}

fn to_sun() -> Vec3 {
    vec3(-0.45, 0.75, 0.5).normalize()
}

fn to_shadow(centre: Vec3, radius: f32) -> Mat4 {
    let around_scene = vulkan::orthographic(-radius, radius, -radius, radius, 0.0, 2.0 * radius);
    around_scene * look_at_mat4(centre + radius * to_sun(), centre, Vec3::Y)
}
