//! Makes `run` transparent: the application gets the signal state that `run` got, and its signals.

use libc::{c_int, sigset_t};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};

/// The signals whose handling cltrace or Rust's runtime changes for itself.
const CHANGED: [c_int; 3] = [libc::SIGPIPE, libc::SIGXFSZ, libc::SIGCHLD];

/// These keep their effect on `run`, so that a shell's job control sees the job stop.
const JOB_CONTROL: [c_int; 4] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU, libc::SIGCONT];

/// The signals with which users, timers and batch systems end a process.
pub const ENDING: [c_int; 7] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
];

/// What cltrace inherited.
#[derive(Clone, Copy)]
struct Inherited {
    mask: sigset_t,
    ignored: [bool; CHANGED.len()],
    closed: [bool; 3],
}

static INHERITED: OnceLock<Inherited> = OnceLock::new();

/// By the time of `main`, Rust has ignored `SIGPIPE` and opened any closed standard descriptor.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = remember;

extern "C" fn remember() {
    // SAFETY: the calls only read the process's state, into zeroed locals.
    let inherited = unsafe {
        let mut mask = std::mem::zeroed();
        libc::sigprocmask(libc::SIG_BLOCK, std::ptr::null(), &mut mask);
        let ignored = CHANGED.map(|signal| {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction == libc::SIG_IGN
        });
        Inherited { mask, ignored, closed: [0, 1, 2].map(|fd| libc::fcntl(fd, libc::F_GETFD) < 0) }
    };
    let _ = INHERITED.set(inherited);
}

/// Makes a write past `ulimit -f` an error that can be reported, instead of death.
pub fn ignore_file_size_limit() {
    // SAFETY: no handler is involved.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

fn awaited() -> sigset_t {
    // SAFETY: the set is a local, filled before use.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigfillset(&mut set);
        JOB_CONTROL.iter().for_each(|&signal| _ = libc::sigdelset(&mut set, signal));
        set
    }
}

/// Gives the application the signal state and the closed descriptors that cltrace inherited.
fn restore(command: &mut Command) -> &mut Command {
    let inherited = *INHERITED.get().expect("constructors run before main");
    // SAFETY: between `fork` and `exec` the closure makes only async-signal-safe calls.
    unsafe {
        command.pre_exec(move || {
            for (signal, ignored) in CHANGED.into_iter().zip(inherited.ignored) {
                libc::signal(signal, if ignored { libc::SIG_IGN } else { libc::SIG_DFL });
            }
            (0..)
                .zip(inherited.closed)
                .filter(|(_, closed)| *closed)
                .for_each(|(fd, _)| _ = libc::close(fd));
            libc::sigprocmask(libc::SIG_SETMASK, &inherited.mask, std::ptr::null_mut());
            Ok(())
        });
    }
    command
}

fn hold() {
    // SAFETY: no handler is involved, and the set is a local.
    unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_BLOCK, &awaited(), std::ptr::null_mut());
    }
}

/// Starts the application. Signals are held from here until [`wait`] passes them on.
pub fn spawn(command: &mut Command) -> io::Result<Child> {
    hold();
    restore(command).spawn()
}

pub fn exec(command: &mut Command) -> io::Error {
    restore(command).exec()
}

/// Gives the signals that are meant for a remote application to `pass_on`, on a thread of its own.
/// Call it before any other thread is started.
pub fn relay(pass_on: impl Fn(c_int) + Send + 'static) {
    hold();
    std::thread::spawn(move || {
        loop {
            // SAFETY: the set is a local.
            match unsafe { libc::sigwaitinfo(&awaited(), std::ptr::null_mut()) } {
                -1 | libc::SIGCHLD | libc::SIGPIPE | libc::SIGWINCH => {}
                signal => pass_on(signal),
            }
        }
    });
}

/// Lets signals act on this process again. The kernel tries its main thread first.
pub fn end_relay() {
    // SAFETY: the set is a local.
    unsafe { libc::sigprocmask(libc::SIG_UNBLOCK, &awaited(), std::ptr::null_mut()) };
}

static EXIT_STATUS: AtomicI32 = AtomicI32::new(0);
static REDIRECTED_TO: AtomicI32 = AtomicI32::new(0);

/// From here on, a signal that would end this process ends it with the application's status.
pub fn keep_status(status: u8) {
    extern "C" fn handle(signal: c_int) {
        // SAFETY: both calls are async-signal-safe, and take only numbers.
        unsafe {
            match REDIRECTED_TO.load(Ordering::Relaxed) {
                0 => libc::_exit(EXIT_STATUS.load(Ordering::Relaxed)),
                child => libc::kill(child, signal),
            }
        };
    }
    EXIT_STATUS.store(status.into(), Ordering::Relaxed);
    for signal in ENDING {
        // SAFETY: the handler is async-signal-safe.
        unsafe {
            if libc::signal(signal, handle as *const () as libc::sighandler_t) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

/// The exit status as a shell would report it.
pub fn shell_status(code: Option<i32>, signal: Option<i32>) -> u8 {
    signal.map_or(code.unwrap_or(0), |signal| 128 + signal) as u8
}

/// While it lives, the signals of [`keep_status`] go to a child instead.
pub struct Redirection;

impl Redirection {
    pub fn to(child: &Child) -> Self {
        REDIRECTED_TO.store(child.id() as i32, Ordering::Relaxed);
        Self
    }
}

impl Drop for Redirection {
    fn drop(&mut self) {
        REDIRECTED_TO.store(0, Ordering::Relaxed);
    }
}

/// A process whose signals go to the whole group, so that the application has them already.
static SIGNALS_THE_GROUP: AtomicI32 = AtomicI32::new(-1);

/// For a process whose parent sends signals to the whole group, as a terminal does.
pub fn parent_signals_the_group() {
    SIGNALS_THE_GROUP.store(std::os::unix::process::parent_id() as i32, Ordering::Relaxed);
}

/// Waits for the application to end, and passes on each signal that it has not got already.
pub fn wait(mut child: Child) -> io::Result<ExitStatus> {
    let (pid, awaited) = (child.id() as libc::pid_t, awaited());
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        // SAFETY: `sigwaitinfo` fills `info`, and the child has not been reaped, so `pid` is its own.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            let signal = libc::sigwaitinfo(&awaited, &mut info);
            let pass_on = match signal {
                -1 | libc::SIGCHLD => false,
                // A terminal sends these to the whole foreground group.
                libc::SIGINT | libc::SIGQUIT | libc::SIGWINCH
                    if info.si_code == libc::SI_KERNEL =>
                {
                    false
                }
                _ if info.si_pid() == SIGNALS_THE_GROUP.load(Ordering::Relaxed) => {
                    // A wrapper such as `timeout` makes a group of its own.
                    libc::getpgid(pid) != libc::getpgrp()
                }
                _ => info.si_pid() != pid,
            };
            if pass_on {
                libc::kill(pid, signal);
            }
        }
    };
    keep_status(shell_status(status.code(), status.signal()));
    // SAFETY: the calls take pending signals, which were meant for the application, and unblock.
    unsafe {
        while libc::sigtimedwait(&awaited, std::ptr::null_mut(), &std::mem::zeroed()) > 0 {}
        libc::sigprocmask(libc::SIG_UNBLOCK, &awaited, std::ptr::null_mut());
    }
    Ok(status)
}
