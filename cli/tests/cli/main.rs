//! Tests of the `isogfx` command, and of the project's own scripts through it.

mod amber;
mod command;
mod compare;
mod digests;
mod driver;
mod fuzz;
mod limits;
mod precision;
mod scripts;
mod spirv;
mod support;

use isogfx::Backend;
use libtest_mimic::{Arguments, Trial};

/// A trial for each of these functions of a module.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        vec![$({
            let name = concat!(module_path!(), "::", stringify!($test)).trim_start_matches("cli::");
            libtest_mimic::Trial::test(name, || {
                $test();
                Ok(())
            })
        }),*]
    };
}
use trials;

fn main() -> std::process::ExitCode {
    let mut trials: Vec<Trial> = [amber::trials(), command::trials(), digests::trials()]
        .into_iter()
        .flatten()
        .collect();
    trials.extend(scripts::trials());
    // On macOS, wgpu is built without Vulkan.
    let of_driver = driver::trials().into_iter();
    trials.extend(of_driver.map(|it| it.with_ignored_flag(cfg!(target_vendor = "apple"))));
    trials.extend(fuzz::trials());
    trials.extend(limits::trials());
    trials.extend(spirv::trials());
    trials.extend(precision::trials(Backend::Soft));
    let on_wgpu = compare::wgpu_trials()
        .into_iter()
        .chain(scripts::wgpu_trials())
        .chain(fuzz::wgpu_trials())
        .chain(precision::trials(Backend::Wgpu));
    trials.extend(isogfx::testing::needing_wgpu(on_wgpu));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
