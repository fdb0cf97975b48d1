//! Lets the checker find a missing barrier that the result does not show.

use isogfx::*;

const SHADER: &str = "#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Numbers { uint numbers[]; };
shared uint tile[8];
void main() {
  uint i = gl_LocalInvocationIndex;
  tile[i] = numbers[i];
#ifdef MENDED
  barrier();
#endif
  numbers[i] = tile[7 - i];
}";

/// Reverses eight numbers, and gives them with what the checker found.
pub fn run(is_mended: bool) -> Result<(Vec<u32>, Vec<Finding>)> {
    let device = open(DeviceOptions {
        backend: Backend::Soft,
        check: true,
        ..DeviceOptions::default()
    })?;
    let mut source = ShaderSource::glsl(Stage::Compute, SHADER).name("reverse.comp");
    if is_mended {
        source = source.define("MENDED", "");
    }
    let shader = device.create_shader(&source)?;
    let pipeline = device.create_compute_pipeline("reverse", &ComputePipelineDesc::new(&shader))?;
    let usage = BufferUsage::STORAGE | BufferUsage::COPY_SRC;
    let numbers = device.create_buffer_with("numbers", &[1_u32, 2, 3, 4, 5, 6, 7, 8], usage)?;
    let layout = pipeline.bind_group_layout(0)?;
    let group = device.create_bind_group("numbers", &layout, &[(0, Resource::buffer(&numbers))])?;

    let mut encoder = device.encoder();
    let mut pass = encoder.compute_pass("reverse");
    pass.set_pipeline(&pipeline)?;
    pass.set_bind_group(0, &group, &[])?;
    pass.dispatch(1, 1, 1)?;
    pass.end();
    encoder.submit()?;
    Ok((numbers.read(..)?, device.take_findings()))
}

fn main() -> Result<()> {
    for (title, is_mended) in [("without the barrier", false), ("with the barrier", true)] {
        let (numbers, findings) = run(is_mended)?;
        println!("{title}: {numbers:?}");
        for finding in findings {
            println!("  {finding}");
        }
    }
    Ok(())
}
