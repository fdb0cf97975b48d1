//! Tells the linker what a Vulkan driver needs.

fn main() {
    let target = std::env::var("CARGO_CFG_TARGET_OS").unwrap_or_default();
    if matches!(target.as_str(), "linux" | "freebsd") {
        // The loader unloads drivers, but the threads of the pool live on.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
        // The loader exports the same names, and the driver's own tables must not lead there.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-Bsymbolic");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
