//! Runs a command on a pseudo-terminal, types into it, and reads its screen.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

pub struct Terminal {
    pub child: Child,
    master: File,
    screen: vt100::Parser,
}

impl Terminal {
    pub fn start(mut command: Command, rows: u16, columns: u16) -> Self {
        let size = libc::winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: both descriptors are new, and after `fork` the closure makes only system calls.
        let (master, slave) = unsafe {
            let flags = libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC;
            let master = libc::posix_openpt(flags);
            assert!(
                libc::unlockpt(master) == 0 && libc::ioctl(master, libc::TIOCSWINSZ, &size) == 0
            );
            command.pre_exec(|| {
                libc::setsid();
                libc::ioctl(0, libc::TIOCSCTTY, 0);
                Ok(())
            });
            (
                File::from_raw_fd(master),
                File::from_raw_fd(libc::ioctl(master, libc::TIOCGPTPEER, flags)),
            )
        };
        let end = || slave.try_clone().unwrap();
        let child =
            command.env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        Self {
            child,
            master,
            screen: vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0),
        }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.master.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn screen(&self) -> String {
        self.screen.screen().contents()
    }

    #[track_caller]
    pub fn wait_until(&mut self, is_there: impl Fn(&str) -> bool) -> &mut Self {
        let began = Instant::now();
        while !is_there(&self.screen()) {
            assert!(began.elapsed() < Duration::from_secs(60), "it never came:\n{}", self.screen());
            let mut wanted =
                libc::pollfd { fd: self.master.as_raw_fd(), events: libc::POLLIN, revents: 0 };
            let mut bytes = [0; 4096];
            // SAFETY: this is one `pollfd`.
            if unsafe { libc::poll(&mut wanted, 1, 100) } > 0 {
                let count = self
                    .master
                    .read(&mut bytes)
                    .unwrap_or_else(|_| panic!("it ended:\n{}", self.screen()));
                self.screen.process(&bytes[..count]);
            }
        }
        self
    }

    /// Waits until the screen has `words`, and then ends with `last`.
    #[track_caller]
    pub fn shows(&mut self, words: &str, last: &str) -> &mut Self {
        self.wait_until(|screen| {
            screen.split_once(words).is_some_and(|(_, rest)| rest.trim_end().ends_with(last))
        })
    }

    /// Whether it is as a shell expects to find it.
    pub fn echoes(&self) -> bool {
        // SAFETY: zeroes are a valid `termios`, and the call fills it.
        unsafe {
            let mut modes: libc::termios = std::mem::zeroed();
            libc::tcgetattr(self.master.as_raw_fd(), &mut modes) == 0
                && modes.c_lflag & libc::ECHO != 0
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
