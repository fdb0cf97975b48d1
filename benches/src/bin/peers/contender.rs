//! The renderers that are measured, and where their drivers are found.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use isogfx_benches::Result;

/// A Vulkan driver that renders on the CPU.
pub struct Peer {
    pub name: &'static str,
    /// How the name of its ICD manifest starts.
    manifest: &'static str,
    /// The variable that sets its number of threads, if there is one.
    threads_variable: Option<&'static str>,
}

pub const LAVAPIPE: Peer = Peer {
    name: "lavapipe",
    manifest: "lvp_icd",
    threads_variable: Some("LP_NUM_THREADS"),
};

pub const SWIFTSHADER: Peer = Peer {
    name: "SwiftShader",
    manifest: "vk_swiftshader_icd",
    threads_variable: None,
};

const USUAL_FOLDERS: [&str; 6] = [
    "/usr/local/share/vulkan/icd.d",
    "/usr/share/vulkan/icd.d",
    "/usr/lib/chromium",
    "/usr/lib/chromium-browser",
    "/usr/lib64/chromium-browser",
    "/opt/google/chrome",
];

impl Peer {
    /// The peer with the `given` manifest, or else with the first that is found.
    pub fn find(&self, given: Option<&Path>) -> Result<Option<Contender>> {
        let manifest = match given {
            Some(path) => Some(
                path.canonicalize()
                    .map_err(|error| format!("{}: {error}", path.display()))?,
            ),
            None => known_manifests().into_iter().find(|path| {
                path.file_name()
                    .is_some_and(|name| name.to_string_lossy().starts_with(self.manifest))
            }),
        };
        Ok(manifest.map(|manifest| Contender {
            name: self.name,
            manifest,
            threads_variable: self.threads_variable,
            is_direct: false,
        }))
    }
}

fn known_manifests() -> Vec<PathBuf> {
    let named = env::var_os("VK_DRIVER_FILES").unwrap_or_default();
    let conda =
        env::var_os("CONDA_PREFIX").map(|prefix| Path::new(&prefix).join("share/vulkan/icd.d"));
    let folders = conda.into_iter().chain(USUAL_FOLDERS.map(PathBuf::from));
    let files = folders
        .flat_map(std::fs::read_dir)
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    // Distributions keep a manifest for each architecture side by side.
    let is_native = |path: &PathBuf| {
        let architecture = path.with_extension("").extension().map(ToOwned::to_owned);
        architecture.is_none_or(|name| name == env::consts::ARCH)
    };
    env::split_paths(&named)
        .chain(files.filter(is_native))
        .collect()
}

/// isogfx's driver, or a peer that was found.
pub struct Contender {
    pub name: &'static str,
    manifest: PathBuf,
    pub threads_variable: Option<&'static str>,
    /// Whether this package's own jobs open `soft`, and not the `wgpu` back end on the driver.
    is_direct: bool,
}

impl Contender {
    /// The driver that was built beside this program.
    pub fn isogfx(is_direct: bool) -> Result<Self> {
        const BUILD: &str = "`cargo build --release --workspace` builds the command and the driver";
        let command = env::current_exe()?.with_file_name("isogfx");
        let output = (Command::new(&command).arg("driver").output())
            .map_err(|error| format!("{}: {error}; {BUILD}", command.display()))?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        Ok(Self {
            name: "isogfx",
            manifest: String::from_utf8(output.stdout)?.trim_end().into(),
            threads_variable: Some("ISOGFX_THREADS"),
            is_direct,
        })
    }

    /// A command whose process opens this contender, and nothing else, as its default device.
    pub fn command(&self, program: PathBuf, threads: Option<usize>) -> Command {
        let mut command = Command::new(program);
        command
            .env(
                "ISOGFX_BACKEND",
                if self.is_direct { "soft" } else { "wgpu" },
            )
            .env("WGPU_BACKEND", "vulkan")
            .env("WGPU_VALIDATION", "0")
            .env("VK_DRIVER_FILES", &self.manifest)
            .env("VK_ICD_FILENAMES", &self.manifest)
            .env("VK_LOADER_LAYERS_DISABLE", "~all~")
            .env_remove("WGPU_ADAPTER_NAME");
        if let (Some(variable), Some(threads)) = (self.threads_variable, threads) {
            command.env(variable, threads.to_string());
        }
        command
    }
}
