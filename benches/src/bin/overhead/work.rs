//! The work that both programs do, with its shaders in GLSL and in WGSL.

use isogfx::Memory;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clock {
    Gpu,
    Cpu,
}

pub enum Work {
    Compute(Kernel),
    Render(Scene),
}

/// One dispatch from the buffer at binding 0 to one of the same size at binding 1.
pub struct Kernel {
    pub glsl: &'static str,
    pub wgsl: &'static str,
    /// Whether GLSL sees the buffers as `rgba8` texels.
    pub texels: bool,
    pub words: u32,
    pub workgroups: u32,
}

/// Blended, lit and textured triangles, each with a matrix of its own.
pub struct Scene {
    pub side: u32,
    pub draws: u32,
    /// The share of the target's side that each triangle covers.
    pub scale: f32,
    pub binding: Binding,
    /// Whether each draw has its own vertex buffer.
    pub own_vertices: bool,
    /// The number of textures, which the groups take in turn.
    pub textures: usize,
    /// Whether the draws come in another order than their objects were made in, as sorted ones do.
    pub reordered: bool,
    /// Whether each frame writes each matrix, one at a time.
    pub rewrites: bool,
    /// Where isogfx keeps the matrices.
    pub memory: Memory,
}

/// How each draw reaches its matrix.
#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    /// By a bind group of its own, which holds a range of one buffer.
    Ranges,
    /// By a bind group and a buffer of its own.
    Buffers,
    /// By a dynamic offset into the one group.
    Offsets,
}

const SMALL_DRAWS: Scene = Scene {
    side: 64,
    draws: 10_000,
    scale: 0.02,
    binding: Binding::Ranges,
    own_vertices: false,
    textures: 1,
    reordered: false,
    rewrites: false,
    memory: Memory::Device,
};

pub const ALL: &[(&str, Clock, Work)] = &[
    (
        "Compute: 16,384 bodies, in tiles",
        Clock::Gpu,
        Work::Compute(Kernel {
            glsl: include_str!("shaders/bodies.comp"),
            wgsl: include_str!("shaders/bodies.wgsl"),
            texels: false,
            words: 4 << 14,
            workgroups: (1 << 14) / 128,
        }),
    ),
    (
        "Texel buffers: 33 taps over 4M texels",
        Clock::Gpu,
        Work::Compute(Kernel {
            glsl: include_str!("shaders/smooth.comp"),
            wgsl: include_str!("shaders/smooth.wgsl"),
            texels: true,
            words: 1 << 22,
            workgroups: (1 << 22) / 128,
        }),
    ),
    (
        "Render: 16 lit layers of 2048x2048",
        Clock::Gpu,
        Work::Render(Scene {
            side: 2048,
            draws: 16,
            scale: 1.0,
            ..SMALL_DRAWS
        }),
    ),
    (
        "10,000 draws, each with its group",
        Clock::Cpu,
        Work::Render(SMALL_DRAWS),
    ),
    (
        "10,000 draws, each with its group, reordered",
        Clock::Cpu,
        Work::Render(Scene {
            reordered: true,
            ..SMALL_DRAWS
        }),
    ),
    (
        "10,000 draws, each with its group, over 100 textures",
        Clock::Cpu,
        Work::Render(Scene {
            textures: 100,
            ..SMALL_DRAWS
        }),
    ),
    (
        "10,000 draws, each with its group and buffers",
        Clock::Cpu,
        Work::Render(Scene {
            binding: Binding::Buffers,
            own_vertices: true,
            ..SMALL_DRAWS
        }),
    ),
    (
        "10,000 draws, each with its group and buffers, reordered",
        Clock::Cpu,
        Work::Render(Scene {
            binding: Binding::Buffers,
            own_vertices: true,
            reordered: true,
            ..SMALL_DRAWS
        }),
    ),
    (
        "10,000 draws, each with its dynamic offset",
        Clock::Cpu,
        Work::Render(Scene {
            binding: Binding::Offsets,
            ..SMALL_DRAWS
        }),
    ),
    (
        "1,000 draws, each with a 64-byte write",
        Clock::Cpu,
        Work::Render(Scene {
            draws: 1_000,
            rewrites: true,
            ..SMALL_DRAWS
        }),
    ),
    (
        "1,000 draws, each with a 64-byte write to upload memory",
        Clock::Cpu,
        Work::Render(Scene {
            draws: 1_000,
            rewrites: true,
            memory: Memory::Upload,
            ..SMALL_DRAWS
        }),
    ),
    (
        "1,000 draws, each with a 64-byte write to its own buffer",
        Clock::Cpu,
        Work::Render(Scene {
            draws: 1_000,
            rewrites: true,
            binding: Binding::Buffers,
            ..SMALL_DRAWS
        }),
    ),
    (
        "1,000 draws, each with a 64-byte write to its own buffer, and its own vertices",
        Clock::Cpu,
        Work::Render(Scene {
            draws: 1_000,
            rewrites: true,
            binding: Binding::Buffers,
            own_vertices: true,
            ..SMALL_DRAWS
        }),
    ),
];

pub const CORNERS: [[f32; 2]; 3] = [[0.0, 0.0], [2.0, 0.0], [0.0, 2.0]];
pub const TEXTURE_SIDE: u32 = 256;
const MATRIX_STRIDE: u64 = 256;
pub const MATRIX_BYTES: u64 = 64;

/// Words that are noise as texels, and between 1 and 2 as floats.
pub fn noise(count: u32) -> Vec<u32> {
    (0..count)
        .map(|index| {
            0x3f80_0000
                | index
                    .wrapping_mul(0x9e37_79b1)
                    .rotate_left(13)
                    .wrapping_mul(0x85eb_ca77)
                    >> 9
        })
        .collect()
}

impl Scene {
    /// The number of buffers of matrices, and the size of each.
    pub fn buffers(&self) -> (usize, u64) {
        match self.binding {
            Binding::Buffers => (self.draws as usize, MATRIX_BYTES),
            _ => (1, u64::from(self.draws) * MATRIX_STRIDE),
        }
    }

    /// The buffer and the offset of each draw's matrix.
    fn places(&self) -> impl Iterator<Item = (usize, u64)> {
        (0..self.draws).map(|draw| match self.binding {
            Binding::Buffers => (draw as usize, 0),
            _ => (0, u64::from(draw) * MATRIX_STRIDE),
        })
    }

    /// The number of each draw's object, and the offset of its matrix.
    pub fn order(&self) -> Vec<(usize, u64)> {
        const PRIME: usize = 7919;
        let mut order: Vec<_> = self
            .places()
            .map(|(_, offset)| offset)
            .enumerate()
            .collect();
        if self.reordered {
            order.sort_by_key(|(object, _)| object * PRIME % self.draws as usize);
        }
        order
    }

    /// The place of the matrix that each bind group holds.
    pub fn groups(&self) -> impl Iterator<Item = (usize, u64)> {
        self.places().take(if self.binding == Binding::Offsets {
            1
        } else {
            usize::MAX
        })
    }

    /// The place and the value of each draw's matrix.
    pub fn matrices(&self) -> impl Iterator<Item = ((usize, u64), [[f32; 4]; 4])> {
        (0u32..).zip(self.places()).map(|(draw, place)| {
            let [x, y] =
                [draw % 31, draw % 29].map(|step| (step as f32 / 16.0 - 1.0) * (1.0 - self.scale));
            let columns = [
                [self.scale, 0.0, 0.0, 0.0],
                [0.0, self.scale, 0.0, 0.0],
                [0.0, 0.0, 1.0, 0.0],
                [x, y, 0.0, 1.0],
            ];
            (place, columns)
        })
    }
}
