//! Finds a `libcltrace.so` that belongs to this binary and that `LD_PRELOAD` can name.

use anyhow::{Result, anyhow, ensure};
use std::ffi::{CStr, CString};
use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

const NAME: &str = "libcltrace.so";
const EMBEDDED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libcltrace.so"));

/// An installed copy of the same build, or else the embedded one, unpacked.
pub fn path() -> Result<PathBuf> {
    if let Some(installed) = installed() {
        return Ok(installed);
    }
    let variable =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let temporary = [variable("TMPDIR"), Some("/tmp".into()), Some("/var/tmp".into())];
    let temporary =
        temporary.into_iter().flatten().map(|root| root.join(format!("cltrace-{}", user())));
    let mut problems = Vec::new();
    for directory in cache.map(|cache| cache.join("cltrace")).into_iter().chain(temporary) {
        match unpack(&directory) {
            Ok(library) => return Ok(library),
            Err(error) => problems.push(format!("{directory:?}: {error}")),
        }
    }
    Err(anyhow!("cannot unpack {NAME} ({}); set XDG_CACHE_HOME", problems.join("; ")))
}

/// A build leaves it beside the binary, and a package in `lib` beside `bin`.
fn installed() -> Option<PathBuf> {
    let binary = std::env::current_exe().ok()?;
    let directory = binary.parent()?;
    [directory.join(NAME), directory.with_file_name("lib").join(NAME)].into_iter().find(|path| {
        is_nameable(path)
            && fs::read(path).is_ok_and(|bytes| build_of(&bytes) == build_of(EMBEDDED))
    })
}

/// `LD_PRELOAD` splits at spaces and colons and expands `$`, with no way to quote them.
fn is_nameable(path: &Path) -> bool {
    !path.as_os_str().as_bytes().iter().any(|byte| b" :$\n".contains(byte))
}

fn build_of(library: &[u8]) -> Option<&CStr> {
    CStr::from_bytes_until_nul(&library[memchr::memmem::find(library, b"cltrace-build:")?..]).ok()
}

fn unpack(root: &Path) -> Result<PathBuf> {
    ensure!(is_nameable(root), "LD_PRELOAD cannot name a path with a space, a colon or a $");
    let directory = root.join(format!("{:08x}-{}", crc32fast::hash(EMBEDDED), EMBEDDED.len()));
    for level in [root, &directory] {
        DirBuilder::new().recursive(true).mode(0o700).create(level)?;
        // Whoever can write here can run code in the traced application.
        let (link, target) = (level.symlink_metadata()?, level.metadata()?);
        let is_private =
            link.uid() == user() && target.uid() == user() && target.mode() & 0o022 == 0;
        ensure!(is_private, "other users can write to it");
    }
    ensure!(allows_execution(&directory), "it is mounted noexec");
    let library = directory.join(NAME);
    if !fs::read(&library).is_ok_and(|bytes| bytes == EMBEDDED) {
        let mut draft = output::draft::Draft::new(library.clone(), 0o700)?;
        draft.file.write_all(EMBEDDED)?;
        draft.persist()?;
    }
    Ok(library)
}

fn user() -> u32 {
    // SAFETY: the call has no arguments.
    unsafe { libc::geteuid() }
}

fn allows_execution(directory: &Path) -> bool {
    let path = CString::new(directory.as_os_str().as_bytes()).unwrap_or_default();
    // SAFETY: zeroes are a valid `statvfs`, and the path ends with NUL.
    unsafe {
        let mut mount = std::mem::zeroed();
        libc::statvfs(path.as_ptr(), &mut mount) != 0 || mount.f_flag & libc::ST_NOEXEC == 0
    }
}
