//! The client programs of `tests/clients`: other people's libraries, which reach a driver as their users do.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use isogfx_benches::{Result, own_path};
use serde_json::Value;

use crate::measured::Measured;

/// The programs, each without its `.py`.
pub const CLIENTS: [&str; 3] = ["pygfx_scenes", "browser", "llama"];

const LATER_TURNS: &str = "5";

/// Runs a program with no shader cache, and gives what it measured for each piece of its work.
pub fn measure(program: &str, mut command: Command) -> Result<Vec<Measured>> {
    let folder = tempfile::tempdir()?;
    let output = command
        .arg("-B")
        .arg(own_path("../tests/clients").join(format!("{program}.py")))
        .arg(folder.path())
        .arg(LATER_TURNS)
        .env("WGPU_BACKEND_TYPE", "Vulkan")
        .env("MESA_SHADER_CACHE_DISABLE", "true")
        .env("XDG_RUNTIME_DIR", folder.path())
        .output()?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        let last = errors.lines().last().unwrap_or_default();
        return Err(format!("it ended with {}: {last}", output.status).into());
    }
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter(|line| line.starts_with(r#"{"name""#))
        .map(|line| parse(line).ok_or_else(|| format!("it printed {line}").into()))
        .collect()
}

/// The Python that `tests/clients/set_up` has installed the libraries for.
pub fn python() -> Result<PathBuf> {
    let home = env::var_os("CLIENTS_HOME").unwrap_or_default();
    let python = Path::new(&home).join("py/bin/python");
    match python.is_file() {
        true => Ok(python),
        false => Err("set CLIENTS_HOME to a folder, and fill it with tests/clients/set_up".into()),
    }
}

/// A line of `tests/clients/record.py`.
fn parse(line: &str) -> Option<Measured> {
    let row: Value = serde_json::from_str(line).ok()?;
    let time = |key: &str| Duration::try_from_secs_f64(row[key].as_f64()? / 1e3).ok();
    Some(Measured {
        name: row["name"].as_str()?.into(),
        device: row["device"].as_str()?.into(),
        first_time: Some(time("first_ms")?),
        time: time("median_ms")?,
        peak_bytes: row["peak_bytes"].as_u64(),
    })
}
