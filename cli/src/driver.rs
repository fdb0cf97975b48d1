//! `isogfx driver`: unpacks the Vulkan driver that the command holds, and describes it to the Vulkan
//! loader.

use std::{
    env::{
        self,
        consts::{DLL_PREFIX, DLL_SUFFIX},
    },
    fs::{self, File},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use libloading::Library;
use serde_json::json;
use tempfile::TempDir;

use crate::{Result, console::print_line};

static LIBRARY: Option<&[u8]> = isogfx_embed::shared_library!(isogfx_vulkan);

const MANIFEST_FILE: &str = "isogfx_icd.json";

/// The loader compares only the major and the minor version with what the driver says of itself.
const API_VERSION: &str = "1.3.0";

pub fn main() -> Result<ExitCode> {
    let driver = Driver::unpack()?;
    print_line(listable(&driver.manifest)?);
    _ = driver.temporary.map(TempDir::keep);
    Ok(ExitCode::SUCCESS)
}

/// The files of the driver.
pub struct Driver {
    pub library: PathBuf,
    pub manifest: PathBuf,
    /// Their folder, if that is to be removed.
    temporary: Option<TempDir>,
}

impl Driver {
    /// Puts the files into the user's cache, or else into a temporary folder.
    pub fn unpack() -> Result<Self> {
        let contents = LIBRARY.ok_or(
            "this isogfx holds no Vulkan driver, since its target links statically; \
             build it with RUSTFLAGS=-Ctarget-feature=-crt-static",
        )?;
        let cached = cache_folder().and_then(|folder| Self::unpack_into(&folder, contents));
        cached.or_else(|of_cache| {
            log::info!("the driver goes to a temporary folder, not to the cache: {of_cache}");
            let folder = temporary_folder()?;
            let driver = Self::unpack_into(folder.path(), contents).map_err(|of_temporary| {
                format!(
                    "the Vulkan driver has no folder: {of_cache}, and {of_temporary}; \
                     set {CACHE_VARIABLE} to one that can be written, and allows execution"
                )
            })?;
            Ok(Self {
                temporary: Some(folder),
                ..driver
            })
        })
    }

    fn unpack_into(folder: &Path, contents: &[u8]) -> Result<Self> {
        listable(folder)?;
        let library = folder.join(format!("{DLL_PREFIX}isogfx_vulkan{DLL_SUFFIX}"));
        update(&library, contents)?;
        // A folder may be mounted `noexec`, and a program would then only say that it has no device.
        // SAFETY: the driver may be opened and closed by any program.
        unsafe { Library::new(&library) }?;

        let manifest = folder.join(MANIFEST_FILE);
        let description = json!({
            "file_format_version": "1.0.0",
            "ICD": { "library_path": unicode(&library)?, "api_version": API_VERSION },
        });
        update(&manifest, format!("{description:#}\n").as_bytes())?;
        Ok(Self {
            library,
            manifest,
            temporary: None,
        })
    }
}

/// Writes a file, unless it has these contents. No reader sees a part of them, and a program that has
/// loaded the old file keeps it.
fn update(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        // Unlike the default, this lets other users read it, as those of a container image must.
        let mut draft = tempfile::Builder::new().make_in(folder, |it| File::create_new(it))?;
        draft.write_all(contents)?;
        Ok(draft.into_temp_path().persist(path)?)
    };
    let is_current = || holds(path, contents).unwrap_or(false);
    if !is_current()
        && let Err(error) = write()
        // Windows replaces no library that another `isogfx` has just written and loaded.
        && !is_current()
    {
        return Err(format!("cannot write {}: {error}", path.display()).into());
    }
    Ok(())
}

/// Compares in pieces, since fresh memory for the whole library would cost more than reading it.
fn holds(path: &Path, contents: &[u8]) -> io::Result<bool> {
    let (mut file, mut buffer) = (File::open(path)?, [0; 1 << 16]);
    for wanted in contents.chunks(buffer.len()) {
        let actual = &mut buffer[..wanted.len()];
        file.read_exact(actual)?;
        if actual != wanted {
            return Ok(false);
        }
    }
    Ok(file.read(&mut buffer)? == 0)
}

const CACHE_VARIABLE: &str = if cfg!(windows) {
    "LOCALAPPDATA"
} else {
    "XDG_CACHE_HOME"
};

/// Each installation has a folder of its own, in which an upgrade replaces the driver.
fn cache_folder() -> Result<PathBuf> {
    let under_home = match env::consts::OS {
        "windows" => r"AppData\Local",
        "macos" => "Library/Caches",
        _ => ".cache",
    };
    let named = env::var_os(CACHE_VARIABLE).map(PathBuf::from);
    let usual = env::home_dir().map(|home| home.join(under_home));
    let cache = named.into_iter().chain(usual).find(|it| it.is_absolute());
    let cache = cache.ok_or("the user has no home folder")?;
    let installation = BuildHasherDefault::<DefaultHasher>::new().hash_one(env::current_exe()?);
    Ok(cache.join("isogfx").join(format!("{installation:016x}")))
}

/// A new folder, whose path holds in any working directory and in a list of paths.
pub fn temporary_folder() -> Result<TempDir> {
    let create = || -> Result<_> {
        let parent = std::path::absolute(env::temp_dir())?;
        listable(&parent)?;
        Ok(TempDir::with_prefix_in("isogfx-", parent)?)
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
