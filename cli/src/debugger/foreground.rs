//! Shares the terminal with the debugger's helpers, so that Ctrl-C reaches one of them and not the
//! stopped application.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

/// Makes a helper start in a process group of its own, and end when the debugger does. With
/// `takes_terminal` that group becomes the foreground before the helper runs.
pub fn prepare(command: &mut Command, takes_terminal: Option<&Foreground>) {
    let terminal = takes_terminal.map(|it| it.0.as_raw_fd());
    // SAFETY: between `fork` and `exec` the closure makes only async-signal-safe calls.
    unsafe {
        command.process_group(0).pre_exec(move || {
            terminal.inspect(|&terminal| set_foreground(terminal, libc::getpid()));
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            // gdb sets a handler of its own.
            libc::signal(libc::SIGINT, libc::SIG_IGN);
            libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
            Ok(())
        })
    };
}

/// Makes a helper start in a process group of its own. Ctrl-C ends it while it has the terminal.
pub fn interruptible(command: &mut Command) {
    prepare(command, None);
    // SAFETY: `signal` is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) };
}

fn set_foreground(terminal: i32, group: libc::pid_t) {
    // SAFETY: the sets are locals. A process in the background that does this is sent SIGTTOU,
    // unless it blocks that.
    unsafe {
        let (mut ttou, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigaddset(&mut ttou, libc::SIGTTOU);
        libc::pthread_sigmask(libc::SIG_BLOCK, &ttou, &mut before);
        libc::tcsetpgrp(terminal, group);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
    }
}

/// The terminal, while this process is in its foreground. Dropping this takes it back.
pub struct Foreground(File);

impl Foreground {
    pub fn ours() -> Option<Self> {
        let terminal = File::open("/dev/tty").ok()?;
        // SAFETY: the calls only read the process's state.
        unsafe { libc::tcgetpgrp(terminal.as_raw_fd()) == libc::getpgrp() }.then(|| Self(terminal))
    }

    pub fn lent_to(helper: &Child) -> Option<Self> {
        Self::ours().inspect(|it| set_foreground(it.0.as_raw_fd(), helper.id() as libc::pid_t))
    }
}

impl Drop for Foreground {
    fn drop(&mut self) {
        // SAFETY: the call has no arguments.
        set_foreground(self.0.as_raw_fd(), unsafe { libc::getpgrp() });
    }
}

/// The application may end while the prompt has the terminal in raw mode. Dropping this undoes that.
pub struct SavedModes(Foreground, libc::termios);

impl SavedModes {
    pub fn now() -> Option<Self> {
        let terminal = Foreground::ours()?;
        // SAFETY: zeroes are a valid `termios`, and the call fills it.
        unsafe {
            let mut modes = std::mem::zeroed();
            (libc::tcgetattr(terminal.0.as_raw_fd(), &mut modes) == 0)
                .then(|| Self(terminal, modes))
        }
    }
}

impl Drop for SavedModes {
    fn drop(&mut self) {
        // SAFETY: these are the modes that `now` read.
        unsafe {
            set_foreground(self.0.0.as_raw_fd(), libc::getpgrp());
            libc::tcsetattr(self.0.0.as_raw_fd(), libc::TCSANOW, &self.1);
        }
    }
}
