//! `isogfx driver` and `isogfx exec`. The Vulkan program is `isogfx` itself, on its `wgpu` back end.

use std::{
    env::consts::EXE_SUFFIX,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::{Finished, Folder, compute_script};

/// The arguments with which `isogfx` runs a correct shader through Vulkan, and one with a race.
const CLEAN: [&str; 4] = ["run", "--backend", "wgpu", "clean.amber"];
const RACY: [&str; 4] = ["run", "--backend", "wgpu", "racy.amber"];

pub fn trials() -> Vec<Trial> {
    let portable = crate::trials![
        driver_prints_only_the_path_of_a_manifest,
        another_library_in_the_cache_is_replaced,
        the_driver_needs_no_cache_folder,
        parallel_calls_of_driver_agree,
        a_wrong_call_of_exec_runs_nothing,
        a_program_that_never_opens_the_device_is_an_error,
        a_runner_accepts_a_program_that_never_opens_the_device,
        the_driver_is_the_only_device,
        findings_fail_a_program_only_under_check,
        a_known_finding_can_be_suppressed,
        exec_adds_up_the_lines_that_ran,
        an_outer_exec_hears_from_an_inner_one,
    ];
    #[cfg(unix)]
    let portable = portable.into_iter().chain(unix::trials()).collect();
    portable
}

/// The command alone in a folder, as cargo and pip install it, with a space and an accent in every path.
struct Installation {
    folder: Folder,
    command: PathBuf,
}

impl Installation {
    fn new(name: &str) -> Self {
        let clean = "RUN pipeline 1 1 1\nEXPECT result IDX 0 EQ 0 1 4 9";
        let folder = Folder::scratch(&format!("{name} é"))
            .with("clean.amber", compute_script("result[i] = i * i;", clean))
            .with(
                "racy.amber",
                compute_script("result[0] = i;", "RUN pipeline 1 1 1"),
            );
        for subfolder in ["bin", "tmp"] {
            fs::create_dir(folder.0.join(subfolder)).unwrap();
        }
        let built = env!("CARGO_BIN_EXE_isogfx");
        let command = folder.0.join("bin").join(format!("isogfx{EXE_SUFFIX}"));
        let linked =
            fs::hard_link(built, &command).or_else(|_| fs::copy(built, &command).map(drop));
        linked.unwrap_or_else(|error| panic!("{built}: {error}"));
        Self { folder, command }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.0.join(name)
    }

    fn isogfx(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.command);
        command
            .current_dir(&self.folder.0)
            .envs(["TMPDIR", "TMP"].map(|name| (name, self.path("tmp"))))
            .envs(["XDG_CACHE_HOME", "LOCALAPPDATA"].map(|name| (name, self.path("cache"))))
            .args(arguments);
        command
    }

    /// `isogfx exec OPTIONS -- isogfx ARGUMENTS`.
    fn exec(&self, options: &[&str], arguments: &[&str]) -> Command {
        let mut command = self.isogfx(&["exec"]);
        command.args(options).arg("--");
        command.arg(&self.command).args(arguments);
        command
    }

    fn count_files(&self, folder: &str) -> usize {
        fs::read_dir(self.path(folder)).unwrap().count()
    }

    /// The path of the manifest.
    #[track_caller]
    fn driver(&self) -> PathBuf {
        manifest(&mut self.isogfx(&["driver"]))
    }
}

/// Asserts that a command prints only the path of a manifest for a library, and gives the path.
#[track_caller]
fn manifest(command: &mut Command) -> PathBuf {
    let run = Finished::of(command);
    assert_eq!(run.assert_code(0).stderr, "");
    let path = PathBuf::from(run.stdout.strip_suffix('\n').unwrap());
    let library = library(&path);
    assert!(path.is_absolute() && library.is_absolute() && library.is_file());
    path
}

fn library(manifest: &Path) -> PathBuf {
    let manifest: Value = serde_json::from_slice(&fs::read(manifest).unwrap()).unwrap();
    manifest["ICD"]["library_path"].as_str().unwrap().into()
}

#[track_caller]
fn assert_says(run: &Finished, part: &str) {
    assert!(run.stderr.contains(part), "{run:#?}");
}

fn driver_prints_only_the_path_of_a_manifest() {
    let installed = Installation::new("manifest");
    let path = installed.driver();
    fs::write(&path, "damaged").unwrap();
    assert_eq!(installed.driver(), path);
    assert_eq!(installed.count_files("bin"), 1, "it may be read-only");

    let other = Installation::new("other-manifest");
    let mut sharing_the_cache = other.isogfx(&["driver"]);
    sharing_the_cache
        .envs(["XDG_CACHE_HOME", "LOCALAPPDATA"].map(|it| (it, installed.path("cache"))));
    assert_ne!(manifest(&mut sharing_the_cache), path);
}

/// As after an upgrade, or a crash.
fn another_library_in_the_cache_is_replaced() {
    let installed = Installation::new("upgrade");
    let path = library(&installed.driver());
    let right = fs::read(&path).unwrap();
    let (last, shorter) = right.split_last().unwrap();
    for other in [[shorter, &[]], [shorter, &[!last]], [&right, &[0]]] {
        fs::write(&path, other.concat()).unwrap();
        installed.driver();
        assert!(fs::read(&path).unwrap() == right);
    }

    let written = || fs::metadata(&path).unwrap().modified().unwrap();
    let before = written();
    installed.driver();
    assert_eq!(written(), before, "the right one is left alone");
}

fn the_driver_needs_no_cache_folder() {
    let installed = Installation::new("no-cache");
    fs::write(installed.path("cache"), "a file in the folder's way").unwrap();
    Finished::of(&mut installed.exec(&[], &CLEAN)).assert_code(0);
    assert_eq!(installed.count_files("tmp"), 0);
    assert!(installed.driver().starts_with(installed.path("tmp")));
}

fn parallel_calls_of_driver_agree() {
    let installed = Installation::new("parallel");
    let paths = std::thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(|| installed.driver()))
            .map(|call| call.join().unwrap())
    });
    assert!(paths.iter().all(|path| *path == paths[0]), "{paths:?}");
    assert_eq!(fs::read_dir(paths[0].parent().unwrap()).unwrap().count(), 2);
}

fn a_wrong_call_of_exec_runs_nothing() {
    let installed = Installation::new("wrong-exec");
    for (arguments, part) in [
        (&["exec"][..], "<PROGRAM>"),
        (&["exec", "--threads", "0", "--", "program"], "--threads"),
        (&["exec", "--", "./absent"], "cannot run `./absent`"),
    ] {
        let run = Finished::of(&mut installed.isogfx(arguments));
        assert_says(run.assert_code(2), part);
    }
    assert_eq!(installed.count_files("tmp"), 0);

    fs::remove_dir(installed.path("tmp")).unwrap();
    let run = Finished::of(&mut installed.exec(&[], &CLEAN));
    assert_says(run.assert_code(2), "set TMP");
}

fn a_program_that_never_opens_the_device_is_an_error() {
    let installed = Installation::new("unopened");
    let on_soft = ["run", "--backend", "soft", "clean.amber"];
    for options in [&[][..], &["--check"]] {
        let run = Finished::of(&mut installed.exec(options, &on_soft));
        assert_says(run.assert_code(2), "never opened the Vulkan device");
        assert!(run.stdout.starts_with("pass"), "{run:#?}");
    }
}

fn a_runner_accepts_a_program_that_never_opens_the_device() {
    let installed = Installation::new("runner");
    fs::write(installed.path("wrong.comp"), "no shader").unwrap();
    let runner = ["--check", "--allow-unused"];
    let run = |arguments| Finished::of(&mut installed.exec(&runner, arguments));
    assert_eq!(run(&["--version"]).assert_code(0).stderr, "");
    run(&["check", "wrong.comp"]).assert_code(1);
    assert_says(run(&RACY).assert_code(1), "data-race");

    let mut around_it = installed.exec(&[], &["exec", "--allow-unused", "--"]);
    let run = Finished::of(around_it.arg(&installed.command).arg("--version"));
    assert_says(run.assert_code(2), "never opened the Vulkan device");
}

fn the_driver_is_the_only_device() {
    let installed = Installation::new("only");
    let mut command = installed.exec(&[], &CLEAN);
    command
        .env("VK_DRIVER_FILES", "another.json")
        .env("VK_LOADER_DRIVERS_SELECT", "another*")
        .env("VK_LOADER_DRIVERS_DISABLE", "*");
    assert_says(Finished::of(&mut command).assert_code(0), "isogfx");
    assert_eq!(installed.count_files("tmp"), 0);

    let listing = Finished::of(&mut installed.exec(&[], &["devices"])).stdout;
    let adapters: Vec<_> = listing
        .lines()
        .filter(|it| it.starts_with("wgpu"))
        .collect();
    assert!(
        matches!(adapters[..], [only] if only.contains("isogfx")),
        "{listing}"
    );
}

fn findings_fail_a_program_only_under_check() {
    let installed = Installation::new("exec-check");
    let run = |options, arguments| Finished::of(&mut installed.exec(options, arguments));
    assert!(!run(&[], &RACY).assert_code(0).stderr.contains("finding"));
    assert_says(run(&["--check"], &CLEAN).assert_code(0), "0 findings");
    let racy = run(&["--check"], &RACY);
    assert_says(racy.assert_code(1), "data-race");
    assert_says(&racy, "1 finding in");
    assert!(racy.stdout.starts_with("pass"), "{racy:#?}");

    let by_variable = Finished::of(installed.exec(&[], &RACY).env("ISOGFX_CHECK", "1"));
    assert_says(by_variable.assert_code(1), "data-race");
}

fn a_known_finding_can_be_suppressed() {
    let installed = Installation::new("exec-suppress");
    let run = |rule| Finished::of(&mut installed.exec(&["--check", "--suppress", rule], &RACY));
    assert_says(run("data-race").assert_code(0), "0 findings");
    assert_says(run("data-race:another.wgsl").assert_code(1), "(OpStore)");
    assert_says(run("race").assert_code(2), "the kinds are");
}

fn exec_adds_up_the_lines_that_ran() {
    let installed = Installation::new("exec-coverage");
    Finished::of(&mut installed.exec(&["--coverage", "lcov.info"], &CLEAN)).assert_code(0);
    let lcov = installed.folder.read("lcov.info");
    assert!(
        lcov.lines()
            .any(|line| line.starts_with("DA:") && line.ends_with(",4")),
        "{lcov}"
    );
    let mut sources = lcov.lines().filter_map(|line| line.strip_prefix("SF:"));
    assert!(sources.all(|source| Path::new(source).is_file()), "{lcov}");
}

fn an_outer_exec_hears_from_an_inner_one() {
    let installed = Installation::new("nested");
    let inner = ["exec", "--", installed.command.to_str().unwrap()];
    Finished::of(installed.exec(&[], &inner).args(CLEAN)).assert_code(0);
    let run = Finished::of(installed.exec(&["--check"], &inner).args(RACY));
    assert_eq!(run.assert_code(1).stderr.matches("data-race").count(), 2);
}

#[cfg(unix)]
mod unix {
    use std::{
        ffi::OsStr,
        io::{BufRead, BufReader, Read},
        os::unix::{ffi::OsStrExt, process::ExitStatusExt},
        process::{Child, ChildStdout, Stdio},
    };

    use super::*;

    /// A line of shell that opens the device.
    const OPEN: &str = "bin/isogfx run --backend wgpu clean.amber >/dev/null 2>&1";

    pub fn trials() -> Vec<Trial> {
        let mut trials = crate::trials![
            exec_exits_as_the_program_does,
            arguments_and_options_reach_the_program,
            a_finding_of_several_children_is_printed_once,
            signals_reach_the_program,
            an_ignored_signal_stays_ignored,
        ];
        if cfg!(target_os = "linux") {
            trials.extend(crate::trials![
                the_driver_stands_in_for_a_missing_loader,
                the_stand_in_has_the_symbols_of_later_versions,
                an_installed_loader_is_left_in_place,
                killing_exec_kills_the_program,
            ]);
        }
        trials
    }

    impl Installation {
        fn shell(&self, options: &[&str], script: &str) -> Command {
            let mut command = self.isogfx(&["exec"]);
            command.args(options).args(["--", "sh", "-c", script]);
            command
        }
    }

    /// Starts a command, and waits for the first line that it prints.
    fn start(mut command: Command) -> (Child, BufReader<ChildStdout>) {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        assert_ne!(output.read_line(&mut String::new()).unwrap(), 0);
        (child, output)
    }

    fn send(signal: i32, child: &Child) {
        // SAFETY: it takes no pointer.
        assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
    }

    fn exec_exits_as_the_program_does() {
        let installed = Installation::new("status");
        for options in [&[][..], &["--check"]] {
            Finished::of(&mut installed.shell(options, &format!("{OPEN}; exit 7"))).assert_code(7);
        }
        let killed = installed
            .shell(&[], &format!("{OPEN}; kill -KILL $$"))
            .status();
        assert_eq!(killed.unwrap().signal(), Some(libc::SIGKILL));
        let unopened = Finished::of(&mut installed.shell(&[], "exit 7"));
        assert_says(unopened.assert_code(2), "exit status: 7");
        assert_eq!(installed.count_files("tmp"), 0);
    }

    fn arguments_and_options_reach_the_program() {
        let installed = Installation::new("arguments");
        let script = r#"printf '%s|' "$ISOGFX_THREADS" "$WGPU_BACKEND" "$WGPU_BACKEND_TYPE" "$@""#;
        let mut command = installed.shell(&["--threads", "7"], script);
        command.args(["sh", "--check", "--", "", "a é"]);
        command.arg(OsStr::from_bytes(b"\xff"));
        command.env("ISOGFX_THREADS", "1").env("WGPU_BACKEND", "gl");
        let printed = command.env_remove("WGPU_BACKEND_TYPE").output().unwrap();
        assert_eq!(printed.stdout, b"7|gl|Vulkan|--check|--||a \xc3\xa9|\xff|");
    }

    fn a_finding_of_several_children_is_printed_once() {
        let installed = Installation::new("children");
        // The children meet the race in different workgroups.
        let body = "if (gl_WorkGroupID.x + 1 == gl_NumWorkGroups.x) result[0] = i;";
        for groups in [1, 2] {
            let script = compute_script(body, &format!("RUN pipeline {groups} 1 1"));
            fs::write(installed.path(&format!("{groups}.amber")), script).unwrap();
        }
        let child = "../bin/isogfx run --backend wgpu";
        let script = format!("cd bin; {child} ../1.amber & {child} ../2.amber; wait; exit 7");
        let mut command = installed.shell(&["--check"], &script);
        let run = Finished::of(command.env("TMPDIR", "tmp"));
        assert_eq!(run.assert_code(1).stderr.matches("data-race").count(), 1);
        assert_eq!(run.stdout.matches("pass").count(), 2);
    }

    fn signals_reach_the_program() {
        let installed = Installation::new("signals");
        let script = format!("{OPEN}; trap 'exit 9' TERM; echo ready; while sleep 0.1; do :; done");
        let (mut handling, _output) = start(installed.shell(&[], &script));
        send(libc::SIGTERM, &handling);
        assert_eq!(handling.wait().unwrap().code(), Some(9));

        // An interruption is no error, even before the device is open.
        let (mut dying, _output) = start(installed.shell(&[], "echo ready; exec sleep 600"));
        send(libc::SIGTERM, &dying);
        assert_eq!(dying.wait().unwrap().signal(), Some(libc::SIGTERM));
        assert_eq!(installed.count_files("tmp"), 0);
    }

    fn an_ignored_signal_stays_ignored() {
        let installed = Installation::new("nohup");
        let script = "trap '' HUP; exec bin/isogfx exec -- sh -c 'kill -HUP $$; echo alive'";
        let mut shell = Command::new("sh");
        shell.current_dir(&installed.folder.0).args(["-c", script]);
        assert_eq!(Finished::of(&mut shell).stdout, "alive\n");
    }

    fn killing_exec_kills_the_program() {
        let installed = Installation::new("killed");
        let (mut exec, mut output) = start(installed.shell(&[], "echo ready; read _; echo alive"));
        let input = exec.stdin.take();
        exec.kill().unwrap();
        exec.wait().unwrap();
        drop(input);
        let mut rest = String::new();
        output.read_to_string(&mut rest).unwrap();
        assert_eq!(rest, "");
    }

    fn the_driver_stands_in_for_a_missing_loader() {
        let installed = Installation::new("no-loader");
        // A file that does not load hides the system's loader.
        fs::write(installed.path("libvulkan.so.1"), "not a library").unwrap();
        let mut command = installed.shell(&[], &format!("{OPEN} && echo \"$LD_LIBRARY_PATH\""));
        let run = Finished::of(command.env("LD_LIBRARY_PATH", &installed.folder.0));
        let kept = format!(":{}\n", installed.folder.0.display());
        assert!(run.assert_code(0).stdout.ends_with(&kept), "{run:#?}");
    }

    /// A program that is linked to one does not start without it.
    fn the_stand_in_has_the_symbols_of_later_versions() {
        let installed = Installation::new("symbols");
        // SAFETY: the driver may be opened by any program.
        let library = unsafe { libloading::Library::new(library(&installed.driver())) }.unwrap();
        for name in [
            "vkCmdDraw",
            "vkQueueSubmit2",
            "vkMapMemory2",
            "vkCreateWaylandSurfaceKHR",
        ] {
            // SAFETY: it is not called.
            let symbol = unsafe { library.get::<unsafe extern "C" fn()>(name.as_bytes()) };
            assert!(symbol.is_ok(), "{name}");
        }
    }

    /// Layers work only through the loader. Whether there is one shows in a run without `exec`.
    fn an_installed_loader_is_left_in_place() {
        let installed = Installation::new("loader");
        let manifest = installed.driver();
        let goes_through_a_loader = |mut command: Command| {
            command.env("VK_DRIVER_FILES", &manifest);
            let run = Finished::of(command.env("VK_LOADER_DEBUG", "all"));
            run.code == Some(0) && run.stderr.contains("isogfx_icd.json")
        };
        assert_eq!(
            goes_through_a_loader(installed.exec(&[], &CLEAN)),
            goes_through_a_loader(installed.isogfx(&CLEAN))
        );
    }
}
