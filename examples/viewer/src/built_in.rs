//! The scene that is shown when no file is given.

use std::f32::consts::{PI, TAU};

use isogfx::glam::{Mat4, Vec2, Vec3, Vec4, vec2, vec3};
use isogfx::{AddressMode, SamplerDesc};
use libm::{cosf, sinf};

use crate::scene::{Image, Map, Material, Mesh, Scene, Vertex};

const MAP_SIZE: u32 = 256;

impl Scene {
    /// A golden ring among spheres that go from polished to rough, on a tiled floor.
    pub fn built_in() -> Self {
        let mut scene = Self::default();
        let tiles = scene.tiles();
        let floor = surface(1, 4.0, |at| {
            (vec3(at.x - 0.5, 0.0, at.y - 0.5) * 7.0, Vec3::Y)
        });
        scene.add(floor, tiles, Mat4::IDENTITY);

        let ring = surface(64, 1.0, |at| {
            let outward = around(at.x);
            let normal = outward * cosf(at.y * TAU) + Vec3::Y * sinf(at.y * TAU);
            (outward + 0.3 * normal, normal)
        });
        let upright = Mat4::from_translation(1.3 * Vec3::Y) * Mat4::from_rotation_x(0.4 * PI);
        scene.add(
            ring,
            Material::plain(vec3(1.0, 0.72, 0.3), 1.0, 0.3),
            upright,
        );

        for index in 0..8 {
            let turn = index as f32 / 8.0;
            let sphere = surface(32, 1.0, |at| {
                let normal = around(at.x) * sinf(at.y * PI) - Vec3::Y * cosf(at.y * PI);
                (0.5 * normal, normal)
            });
            let color = 0.45 + 0.42 * vec3(0.0, 0.33, 0.67).map(|phase| cosf(TAU * (turn + phase)));
            let place = Mat4::from_translation(2.4 * around(turn) + 0.5 * Vec3::Y);
            scene.add(
                sphere,
                Material::plain(color, (index % 2) as f32, 0.2 + 0.7 * turn),
                place,
            );
        }
        scene
    }

    /// Glazed tiles with bevelled edges, in rough grout.
    fn tiles(&mut self) -> Material {
        let height =
            |at: Vec2| (0.5 - ((2.0 * at).fract_gl() - 0.5).abs().max_element()).min(0.05) / 0.05;
        let is_dark = |at: Vec2| (at.x < 0.5) == (at.y < 0.5);
        let mut tiles = Material::plain(Vec3::ONE, 0.0, 1.0);
        tiles.factors.normal_scale = 1.0;
        tiles.base_color = self.paint(|at| {
            let glaze = if is_dark(at) {
                vec3(0.3, 0.4, 0.5)
            } else {
                vec3(0.85, 0.82, 0.75)
            };
            Vec3::splat(0.25).lerp(glaze, height(at))
        });
        tiles.metallic_roughness = self.paint(|at| vec3(0.0, 0.9 - 0.55 * height(at), 0.0));
        tiles.normal = self.paint(|at| {
            let slope = |step: Vec2| height(at - step / 256.0) - height(at + step / 256.0);
            0.5 + 0.5 * vec3(slope(Vec2::X), -slope(Vec2::Y), 0.6).normalize()
        });
        tiles
    }

    fn paint(&mut self, color: impl Fn(Vec2) -> Vec3) -> Map {
        let texel = |index: u32| {
            let at = (vec2((index % MAP_SIZE) as f32, (index / MAP_SIZE) as f32) + 0.5)
                / MAP_SIZE as f32;
            color(at)
                .extend(1.0)
                .to_array()
                .map(|channel| (255.0 * channel).round() as u8)
        };
        self.images.push(Image {
            size: [MAP_SIZE; 2],
            texels: (0..MAP_SIZE * MAP_SIZE).map(texel).collect(),
        });
        Some((
            self.images.len() - 1,
            SamplerDesc::LINEAR.with_address(AddressMode::Repeat),
        ))
    }
}

/// A point of the unit circle on the floor.
fn around(turn: f32) -> Vec3 {
    vec3(cosf(turn * TAU), 0.0, sinf(turn * TAU))
}

/// A grid of `steps` by `steps` cells over the unit square. `point` gives a position and a normal.
fn surface(steps: u32, repeats: f32, point: impl Fn(Vec2) -> (Vec3, Vec3)) -> Mesh {
    let side = steps + 1;
    let vertex = |index: u32| {
        let at = vec2((index % side) as f32, (index / side) as f32) / steps as f32;
        let (position, normal) = point(at);
        Vertex {
            color: Vec4::ONE,
            position,
            normal,
            uvs: [at * repeats; _],
        }
    };
    let cell =
        |index: u32| [0, side, 1, 1, side, side + 1].map(|corner| index + index / steps + corner);
    Mesh {
        vertices: (0..side * side).map(vertex).collect(),
        indices: (0..steps * steps).flat_map(cell).collect(),
    }
}
