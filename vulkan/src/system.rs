//! What the driver needs of the operating system, and `std` lacks.

#[cfg(windows)]
use windows_sys::Win32::System::{LibraryLoader, SystemInformation};

/// Bytes of memory in the machine, or 0 if the system does not tell.
#[cfg(unix)]
pub fn memory_size() -> u64 {
    // SAFETY: `sysconf` takes any name.
    let count = |name| u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(0);
    count(libc::_SC_PHYS_PAGES) * count(libc::_SC_PAGESIZE)
}

/// Bytes of memory in the machine, or 0 if the system does not tell.
#[cfg(windows)]
pub fn memory_size() -> u64 {
    let mut status = SystemInformation::MEMORYSTATUSEX::default();
    status.dwLength = size_of_val(&status) as u32;
    // SAFETY: the structure is as long as it says.
    unsafe { SystemInformation::GlobalMemoryStatusEx(&mut status) };
    status.ullTotalPhys
}

/// Keeps this library in the process for good. The loader unloads drivers, but the threads of the pool
/// live on. On Linux `build.rs` has the linker see to it.
pub fn stay_loaded() {
    #[cfg(windows)]
    // SAFETY: with this flag the name is any address in the library.
    unsafe {
        LibraryLoader::GetModuleHandleExW(
            LibraryLoader::GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS
                | LibraryLoader::GET_MODULE_HANDLE_EX_FLAG_PIN,
            stay_loaded as *const _,
            &mut std::ptr::null_mut(),
        );
    }
    #[cfg(target_vendor = "apple")]
    // SAFETY: zeros are a valid `Dl_info`, and `dladdr` gives the path of a library that is loaded.
    unsafe {
        let mut library: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(stay_loaded as *const _, &mut library) != 0 {
            libc::dlopen(
                library.dli_fname,
                libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE,
            );
        }
    }
}
