//! The lock that marks a trace as being recorded. `cltrace run` and each recording process take it
//! shared, and a process that wants to replace the file takes it exclusively.

use std::fs::File;
use std::os::fd::AsRawFd;

/// Takes a shared lock until `file` is closed. False if someone holds an exclusive one.
pub fn share(file: &File) -> bool {
    take(file, libc::F_RDLCK)
}

/// Takes an exclusive lock. False if anyone else holds the lock.
pub fn exclude(file: &File) -> bool {
    take(file, libc::F_WRLCK)
}

/// On a file system without locks, this always succeeds.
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
