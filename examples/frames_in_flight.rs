//! Rewrites a uniform buffer in each frame, while earlier frames may still be reading it.
//!
//! One upload buffer has a 256-byte region, and a bind group, for each frame slot.

use isogfx::*;

const FRAMES: usize = 6;

const SHADER: &str = "#version 450
layout(binding = 0) uniform Frame { uint number; float seconds; };
layout(binding = 1) buffer Heights { float heights[]; };
void main() { heights[number] = 100.0 - 5.0 * seconds * seconds; }";

/// Gives the height of a falling stone in each frame.
pub fn run(device: &Device) -> Result<Vec<f32>> {
    let shader = device.create_glsl("fall.comp", Stage::Compute, SHADER)?;
    let pipeline = device.create_compute_pipeline("fall", &ComputePipelineDesc::new(&shader))?;
    let usage = BufferUsage::STORAGE | BufferUsage::COPY_SRC;
    let heights = device.create_buffer_with("heights", &[0_f32; FRAMES], usage)?;

    let size = BUFFER_OFFSET_ALIGNMENT * u64::from(device.frames_in_flight());
    let uniforms = device.create_buffer_in("frame", size, BufferUsage::UNIFORM, Memory::Upload)?;
    let mut slots = Vec::new();
    for offset in (0..size).step_by(BUFFER_OFFSET_ALIGNMENT as usize) {
        let region = uniforms.slice(offset..offset + BUFFER_OFFSET_ALIGNMENT);
        let entries = [
            (0, Resource::buffer(region)),
            (1, Resource::buffer(&heights)),
        ];
        let group = device.create_bind_group("slot", &pipeline.bind_group_layout(0)?, &entries)?;
        slots.push((offset, group));
    }

    for number in 0..FRAMES as u32 {
        // This waits until the last frame that used this slot is done.
        let mut frame = device.begin_frame()?;
        let (offset, group) = &slots[frame.slot()];
        uniforms.write(*offset, &[number])?;
        uniforms.write(offset + 4, &[number as f32 / 2.0])?;

        let mut pass = frame.compute_pass("fall");
        pass.set_pipeline(&pipeline)?;
        pass.set_bind_group(0, group, &[])?;
        pass.dispatch(1, 1, 1)?;
        pass.end();
        frame.end()?;
    }
    heights.read(..)
}

fn main() -> Result<()> {
    for (number, height) in run(&open(Backend::Auto)?)?.iter().enumerate() {
        println!("frame {number}: {height:.2} m");
    }
    Ok(())
}
