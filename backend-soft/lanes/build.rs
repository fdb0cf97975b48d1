//! Sets `cfg(native)` for the CPUs and systems that have a code generator.

fn main() {
    let [arch, vendor, system] = ["ARCH", "VENDOR", "OS"]
        .map(|name| std::env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default());
    // Apple's other systems kill a program that runs code of its own making.
    let allows_it = vendor != "apple" || system == "macos";
    println!("cargo::rustc-check-cfg=cfg(native)");
    if matches!(arch.as_str(), "x86_64" | "aarch64") && allows_it {
        println!("cargo::rustc-cfg=native");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
