//! The lock that says a trace is being recorded. `cltrace run` and each recording process share it,
//! and whoever would replace the file needs it alone.

use std::fs::File;
use std::os::fd::AsRawFd;

/// Takes the lock together with others, until `file` is closed. False if someone has it alone.
pub fn share(file: &File) -> bool {
    take(file, libc::F_RDLCK)
}

/// Takes the lock alone. False if anyone else has it.
pub fn exclude(file: &File) -> bool {
    take(file, libc::F_WRLCK)
}

/// On a file system without locks, nobody is found to have it.
fn take(file: &File, kind: libc::c_int) -> bool {
    // SMB enforces locks, so this one is on a byte that no trace reaches.
    let byte = libc::flock {
        l_type: kind as _,
        l_whence: libc::SEEK_SET as _,
        l_start: 1 << 62,
        l_len: 1,
        l_pid: 0,
    };
    // SAFETY: the call only reads `byte`, and does not wait.
    let status = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &byte) };
    status == 0 || std::io::Error::last_os_error().raw_os_error() != Some(libc::EAGAIN)
}
