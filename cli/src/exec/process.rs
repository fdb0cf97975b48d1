//! Runs a program so that, to whoever signals or waits for this process, the two are one.

use std::{
    fmt, io,
    process::{Command, ExitStatus},
};

/// How the program ended.
pub struct Ending {
    status: ExitStatus,
    was_interrupted: bool,
}

impl Ending {
    pub fn is_success(&self) -> bool {
        self.status.success()
    }

    /// Whether it died of a signal that this process got too, such as that of Ctrl+C.
    pub fn was_interrupted(&self) -> bool {
        self.was_interrupted
    }

    /// Ends this process in the same way.
    pub fn imitate(self) -> ! {
        std::process::exit(system::exit_code(self.status))
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.status.fmt(f)
    }
}

/// Runs a program to its end.
pub fn run(command: Command) -> io::Result<Ending> {
    system::run(command)
}

#[cfg(unix)]
mod system {
    use std::os::unix::process::ExitStatusExt;

    use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int, pid_t};
    use signal_hook::iterator::{SignalsInfo, exfiltrator::WithRawSiginfo};

    use super::*;

    const FORWARDED: [c_int; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

    pub fn run(mut command: Command) -> io::Result<Ending> {
        // A signal that is ignored, as under `nohup`, stays so in the program only if it has no handler.
        let forwarded = FORWARDED.into_iter().filter(|&signal| !is_ignored(signal));
        let mut signals = SignalsInfo::<WithRawSiginfo>::new(forwarded)?;
        #[cfg(target_os = "linux")]
        die_with_this_process(&mut command);
        let mut child = command.spawn()?;

        let (id, listening) = (child.id() as pid_t, signals.handle());
        let forwarder = std::thread::spawn(move || {
            let signals_seen = signals.forever().inspect(|info| forward(info, id));
            let mut received: Vec<_> = signals_seen.map(|info| info.si_signo).collect();
            received.extend(signals.pending().map(|info| info.si_signo));
            received
        });
        let status = child.wait()?;
        listening.close();
        let received = forwarder.join().unwrap_or_default();
        Ok(Ending {
            status,
            was_interrupted: status.signal().is_some_and(|it| received.contains(&it)),
        })
    }

    fn is_ignored(signal: c_int) -> bool {
        // SAFETY: zeros are a valid `sigaction`, and with no new action the call only reads.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction == libc::SIG_IGN
        }
    }

    fn forward(info: &libc::siginfo_t, program: pid_t) {
        // SAFETY: each forwarded signal has a sender, which is 0 for the kernel.
        let sender = unsafe { info.si_pid() };
        // The terminal sends these to the program too, and many programs quit harder at a second one.
        if sender != 0 || !matches!(info.si_signo, SIGINT | SIGQUIT) {
            // SAFETY: it takes no pointer.
            unsafe { libc::kill(program, info.si_signo) };
        }
    }

    /// `SIGKILL`, which ends a test that takes too long, cannot be forwarded.
    #[cfg(target_os = "linux")]
    fn die_with_this_process(command: &mut Command) {
        use std::os::unix::process::CommandExt;
        // SAFETY: the closure makes one system call, which is safe between `fork` and `exec`.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
                Ok(())
            })
        };
    }

    /// Dies of the program's signal, if it had one. The first process of a container cannot, and gives
    /// the code that a shell would.
    pub fn exit_code(status: ExitStatus) -> i32 {
        let Some(signal) = status.signal() else {
            return status.code().unwrap_or(1);
        };
        // A core dump of this process could replace the program's.
        let no_core = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: the pointer is valid, and no handler is needed any more.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &no_core);
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
        128 + signal
    }
}

#[cfg(not(unix))]
mod system {
    use std::sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    };

    use super::*;

    /// The console sends Ctrl+C to the program too, so this process only has to outlast it.
    pub fn run(mut command: Command) -> io::Result<Ending> {
        let was_interrupted = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register(signal_hook::consts::SIGINT, was_interrupted.clone())?;
        let status = command.status()?;
        Ok(Ending {
            status,
            was_interrupted: was_interrupted.load(Relaxed) && !status.success(),
        })
    }

    pub fn exit_code(status: ExitStatus) -> i32 {
        status.code().unwrap_or(1)
    }
}
