//! Shows a glTF scene in a window, or saves a picture of it.

mod window;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use isogfx::{Backend, Device, Format, TextureDesc, TextureUsage};
use isogfx_viewer::{Orbit, Renderer, Result, Scene};

/// Shows a glTF scene. In the window, drag to turn it and scroll to come closer.
#[derive(Parser)]
struct Arguments {
    /// A .glb or .gltf file; without one, a built-in scene
    file: Option<PathBuf>,
    /// soft, wgpu, compare or auto
    #[arg(long, default_value_t = Backend::Auto)]
    backend: Backend,
    /// Saves a PNG instead of opening a window
    #[arg(long, value_name = "PNG")]
    out: Option<PathBuf>,
    /// The picture's width and height
    #[arg(long, num_args = 2, default_values_t = [1280, 720], value_names = ["WIDTH", "HEIGHT"])]
    size: Vec<u32>,
    /// With --out, draws this many more frames and prints their mean time
    #[arg(long, value_name = "FRAMES", default_value_t = 0, requires = "out")]
    time: u32,
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("viewer: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(
    Arguments {
        file,
        backend,
        out,
        size,
        time,
    }: Arguments,
) -> Result<()> {
    let scene = file.map_or_else(|| Ok(Scene::built_in()), |file| Scene::load(&file))?;
    let (device, size) = (isogfx::open(backend)?, [size[0], size[1]]);
    match out {
        Some(path) => save(&device, &scene, size, time, &path),
        None => window::show(device, &scene, size),
    }
}

fn save(
    device: &Device,
    scene: &Scene,
    [width, height]: [u32; 2],
    timed_frames: u32,
    path: &Path,
) -> Result<()> {
    let usage = TextureUsage::RENDER_TARGET | TextureUsage::COPY_SRC;
    let target = device.create_texture(
        "picture",
        TextureDesc::d2(width, height, Format::Rgba8UnormSrgb, usage),
    )?;
    let mut renderer = Renderer::new(device, scene, target.format())?;
    let mut draw = |frames| {
        for _ in 0..frames {
            let mut frame = device.begin_frame()?;
            renderer.draw(&mut frame, &target, Orbit::default())?;
            frame.end()?;
        }
        device.wait()
    };
    draw(1)?;
    if timed_frames > 0 {
        let start = Instant::now();
        draw(timed_frames)?;
        println!(
            "{:.2?} a frame on {}",
            start.elapsed() / timed_frames,
            device.name()
        );
    }

    Ok(isogfx::save_png(&target, path)?)
}
