//! Serves three dispatches with one bind group, by moving it through its buffers.

use isogfx::*;

const SHADER: &str = "
@group(0) @binding(0) var<uniform> percent: f32;
@group(0) @binding(1) var<storage, read_write> price: f32;

@compute @workgroup_size(1)
fn discount() { price = 39.50 * (1.0 - percent / 100.0); }";

const STEP: u64 = BUFFER_OFFSET_ALIGNMENT;

/// Gives the discounted prices, and on a second line the error that a bad offset gets.
pub fn run(device: &Device) -> Result<String> {
    let layout = device.create_bind_group_layout(
        "discount",
        &[
            LayoutEntry::new(0, BindingKind::UniformBuffer).dynamic(),
            LayoutEntry::new(1, BindingKind::StorageBuffer).dynamic(),
        ],
    )?;
    let shader = device.create_wgsl("discount.wgsl", SHADER)?;
    let desc = ComputePipelineDesc::new(&shader).with_layout(&layout);
    let pipeline = device.create_compute_pipeline("discount", &desc)?;

    let percents = device.create_buffer("percents", 3 * STEP, BufferUsage::UNIFORM)?;
    for (index, percent) in (0..).zip([10_f32, 20.0, 30.0]) {
        percents.write(index * STEP, &[percent])?;
    }
    let prices = device.create_buffer(
        "prices",
        3 * STEP,
        BufferUsage::STORAGE | BufferUsage::COPY_SRC,
    )?;
    let results =
        device.create_buffer("results", 12, BufferUsage::COPY_DST | BufferUsage::COPY_SRC)?;
    let entries = [
        (0, Resource::buffer(percents.slice(..4))),
        (1, Resource::buffer(prices.slice(..4))),
    ];
    let group = device.create_bind_group("discount", &layout, &entries)?;

    let mut frame = device.begin_frame()?;
    let mut pass = frame.compute_pass("discount");
    pass.set_pipeline(&pipeline)?;
    for offset in [0, 256, 512] {
        pass.set_bind_group(0, &group, &[offset, offset])?;
        pass.dispatch(1, 1, 1)?;
    }
    // A call that is refused changes nothing, and the pass goes on.
    let refusal = pass
        .set_bind_group(0, &group, &[100, 0])
        .expect_err("100 is no multiple of 256");
    pass.end();
    for index in 0..3 {
        frame.copy_buffer(
            prices.slice(index * STEP..index * STEP + 4),
            &results,
            index * 4,
        )?;
    }
    let reading = results.read_async::<f32>(..)?;
    frame.end()?;

    // A frame loop would go on, and ask `reading.is_ready()` in each later frame.
    let prices = pollster::block_on(reading)?;
    let prices: Vec<_> = prices.iter().map(|price| format!("{price:.2}")).collect();
    Ok(format!("{}\n{refusal}", prices.join(", ")))
}

fn main() -> Result<()> {
    println!("{}", run(&open(Backend::Auto)?)?);
    Ok(())
}
