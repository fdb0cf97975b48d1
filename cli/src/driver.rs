//! `isogfx driver`: finds the Vulkan driver, and describes it to the Vulkan loader.

use std::{
    env::{
        self,
        consts::{DLL_PREFIX, DLL_SUFFIX},
    },
    fs,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    io,
    path::{Path, PathBuf},
    process::ExitCode,
};

use serde_json::json;

use crate::{Result, console::print_line};

const MANIFEST_FILE: &str = "isogfx_icd.json";

/// The loader compares only the major and the minor version with what the driver says of itself.
const API_VERSION: &str = "1.3.0";

pub fn main() -> Result<ExitCode> {
    let driver = Driver::find()?;
    let manifest = driver.cache_manifest().or_else(|error| {
        log::info!("the manifest goes to a temporary folder, since the cache takes none: {error}");
        let folder = temporary_folder()?;
        let manifest = driver.write_manifest(folder.path())?;
        _ = folder.keep();
        Result::<_>::Ok(manifest)
    })?;
    print_line(listable(&manifest)?);
    Ok(ExitCode::SUCCESS)
}

/// The driver that is installed with this command.
pub struct Driver {
    pub library: PathBuf,
    manifest: String,
}

impl Driver {
    /// Looks beside the command itself, not beside a link to it.
    pub fn find() -> Result<Self> {
        let mut command = env::current_exe()?;
        if command.is_symlink() {
            command = command.canonicalize()?;
        }
        let file = format!("{DLL_PREFIX}isogfx_vulkan{DLL_SUFFIX}");
        let library = command.with_file_name(&file);
        if !library.is_file() {
            return Err(format!(
                "the Vulkan driver is missing: there is no {}\n\
                 In isogfx's source folder, `cargo build --release --workspace` builds the driver and the \
                 command into target/release. Run the command from there, or copy {file} beside this one.",
                library.display()
            )
            .into());
        }
        let manifest = json!({
            "file_format_version": "1.0.0",
            "ICD": { "library_path": unicode(&library)?, "api_version": API_VERSION },
        });
        Ok(Self {
            manifest: format!("{manifest:#}\n"),
            library,
        })
    }

    /// Writes the manifest into a folder, unless it is there. No reader sees a part of it.
    pub fn write_manifest(&self, folder: &Path) -> Result<PathBuf> {
        let path = folder.join(MANIFEST_FILE);
        let write = || -> io::Result<()> {
            fs::create_dir_all(folder)?;
            let draft = path.with_extension(std::process::id().to_string());
            fs::write(&draft, &self.manifest)?;
            fs::rename(draft, &path)
        };
        if !fs::read_to_string(&path).is_ok_and(|text| text == self.manifest) {
            write().map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
        Ok(path)
    }

    /// The command's own folder may be read-only, so each installation has one in the user's cache.
    fn cache_manifest(&self) -> Result<PathBuf> {
        let cache = cache_folder().ok_or("the user has no home folder")?;
        let installation = BuildHasherDefault::<DefaultHasher>::new().hash_one(&self.library);
        let folder = cache.join("isogfx").join(format!("{installation:016x}"));
        listable(&folder)?;
        self.write_manifest(&folder)
    }
}

fn cache_folder() -> Option<PathBuf> {
    let (variable, under_home) = match env::consts::OS {
        "windows" => ("LOCALAPPDATA", r"AppData\Local"),
        "macos" => ("XDG_CACHE_HOME", "Library/Caches"),
        _ => ("XDG_CACHE_HOME", ".cache"),
    };
    let named = env::var_os(variable).map(PathBuf::from);
    let usual = env::home_dir().map(|home| home.join(under_home));
    named.into_iter().chain(usual).find(|it| it.is_absolute())
}

/// A new folder, whose path holds in any working directory and in a list of paths.
pub fn temporary_folder() -> Result<tempfile::TempDir> {
    let create = || -> Result<_> {
        let parent = std::path::absolute(env::temp_dir())?;
        listable(&parent)?;
        Ok(tempfile::TempDir::with_prefix_in("isogfx-", parent)?)
    };
    let variable = if cfg!(windows) { "TMP" } else { "TMPDIR" };
    create().map_err(|error| {
        format!("cannot use the temporary folder: {error}; set {variable} to another").into()
    })
}

/// The text of a path that must be one item of a variable such as `VK_DRIVER_FILES`.
fn listable(path: &Path) -> Result<&str> {
    match env::split_paths(path).count() {
        1 => unicode(path),
        _ => Err(format!("{} reads as a list of paths", path.display()).into()),
    }
}

fn unicode(path: &Path) -> Result<&str> {
    let refusal = || format!("the path {} is not Unicode", path.display()).into();
    path.to_str().ok_or_else(refusal)
}
