//! Makes the driver the only one that a program finds, through the Vulkan loader or in its place.

use std::{env, io, path::Path, process::Command};

use libloading::Library;

use crate::{Result, driver::Driver};

/// The loader's variables that name the drivers. Loaders before 1.3.207 know only the second.
const DRIVER_LISTS: [&str; 2] = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"];

/// The loader's variables that could add another driver, or hide this one.
const DRIVER_FILTERS: [&str; 6] = [
    "VK_ADD_DRIVER_FILES",
    "VK_LOADER_DRIVERS_SELECT",
    "VK_LOADER_DRIVERS_DISABLE",
    "VK_LOADER_DRIVER_ID_FILTER",
    "VK_LOADER_DEVICE_ID_FILTER",
    "VK_LOADER_VENDOR_ID_FILTER",
];

/// The variable that lists the folders of libraries, and the names under which programs open the loader.
const SEARCH: (&str, &[&str]) = if cfg!(windows) {
    ("PATH", &["vulkan-1.dll"])
} else if cfg!(target_vendor = "apple") {
    (
        "DYLD_LIBRARY_PATH",
        &["libvulkan.1.dylib", "libvulkan.dylib"],
    )
} else {
    ("LD_LIBRARY_PATH", &["libvulkan.so.1", "libvulkan.so"])
};

/// Sets the environment of `command`, and puts the stand-in, if one is needed, into `folder`.
///
/// The stand-in has no layers, so it never hides a loader that is installed. The manifest is set even
/// beside it, since a program may bring a loader of its own.
pub fn offer_only(driver: &Driver, folder: &Path, command: &mut Command) -> Result<()> {
    command.envs(DRIVER_LISTS.map(|name| (name, &driver.manifest)));
    for name in DRIVER_FILTERS {
        command.env_remove(name);
    }
    if is_installed() {
        return Ok(());
    }
    log::info!("there is no Vulkan loader, so the driver stands in for it");
    let (variable, names) = SEARCH;
    for name in names {
        let stand_in = folder.join(name);
        link(&driver.library, &stand_in)
            .map_err(|error| format!("cannot write {}: {error}", stand_in.display()))?;
    }
    // An empty item would stand for the working directory.
    let others = env::var_os(variable).filter(|list| !list.is_empty());
    let others = others.iter().flat_map(env::split_paths);
    let folders = [folder.to_owned()].into_iter().chain(others);
    command.env(variable, env::join_paths(folders)?);
    Ok(())
}

/// Whether a program finds a loader. The stand-in of an outer `exec` is a driver, and does not count.
fn is_installed() -> bool {
    // SAFETY: the loader may be opened and closed by any program, and no symbol of it is used.
    unsafe {
        Library::new(SEARCH.1[0]).is_ok_and(|library| {
            let has = |name: &[u8]| library.get::<unsafe extern "system" fn()>(name).is_ok();
            has(b"vkGetInstanceProcAddr") && !has(b"vk_icdGetInstanceProcAddr")
        })
    }
}

#[cfg(unix)]
fn link(file: &Path, name: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(file, name)
}

/// On Windows, a symbolic link takes a privilege.
#[cfg(not(unix))]
fn link(file: &Path, name: &Path) -> io::Result<()> {
    std::fs::hard_link(file, name).or_else(|_| std::fs::copy(file, name).map(drop))
}
