//! Recognises the files that an installer has put outside `site-packages`. Each file is asked about
//! once, and each directory is listed once.

use crate::sync::HandleMap;
use once_cell::race::OnceBox;
use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use twox_hash::XxHash3_64;

/// A directory with more entries than this holds data, and listing it all would delay the application.
const MAX_ENTRIES: usize = 20_000;

/// A launcher has about ten lines, and setuptools' has thirty.
const MAX_LAUNCHER_BYTES: u64 = 8192;

/// Where the length and the name are in an entry of `getdents64`.
const ENTRY_LENGTH: usize = std::mem::offset_of!(libc::dirent64, d_reclen);
const ENTRY_NAME: usize = std::mem::offset_of!(libc::dirent64, d_name);

/// By the hash of a directory's path: the sorted hashes of the modules that are installed in it.
#[derive(Default)]
pub struct Installed(HandleMap<OnceBox<Vec<u64>>>);

fn hash(path: &Path) -> u64 {
    XxHash3_64::oneshot(path.as_os_str().as_bytes())
}

/// The `*.dist-info` entries of a directory. `read_dir` would call the application's `malloc`.
fn distributions(directory: &Path) -> Option<Vec<PathBuf>> {
    let directory = Path::new(".").join(directory);
    let opened =
        File::options().read(true).custom_flags(libc::O_DIRECTORY).open(&directory).ok()?;
    let (mut found, mut buffer, mut entries) = (Vec::new(), vec![0u8; 16 << 10], 0);
    while entries < MAX_ENTRIES {
        // SAFETY: the kernel writes no more than the buffer's length into it.
        let filled = unsafe {
            libc::syscall(
                libc::SYS_getdents64,
                opened.as_raw_fd(),
                buffer.as_mut_ptr(),
                buffer.len(),
            )
        };
        let Ok(filled @ 1..) = usize::try_from(filled) else { break };
        let mut rest = &buffer[..filled];
        while !rest.is_empty() {
            let name = CStr::from_bytes_until_nul(rest.get(ENTRY_NAME..)?).ok()?.to_bytes();
            if name.ends_with(b".dist-info") {
                found.push(directory.join(OsStr::from_bytes(name)));
            }
            let length = u16::from_ne_bytes(*rest[ENTRY_LENGTH..].first_chunk()?);
            (rest, entries) = (rest.get(usize::from(length)..)?, entries + 1);
        }
    }
    Some(found)
}

/// Each row of a distribution's `RECORD` is CSV: a path from the directory, a hash and a size.
fn modules(directory: &Path) -> Vec<u64> {
    let mut all = Vec::new();
    for distribution in distributions(directory).unwrap_or_default() {
        let record = Some(distribution.join("RECORD")).filter(|it| it.is_file());
        let rows = record.and_then(|it| fs::read_to_string(it).ok()).unwrap_or_default();
        let paths =
            rows.lines().filter_map(|row| Some(row.rsplitn(3, ',').nth(2)?.trim_matches('"')));
        all.extend(paths.filter(|it| it.ends_with(".py")).map(|it| hash(Path::new(it))));
    }
    all.sort_unstable();
    all
}

/// Whether it is the script that pip, uv, conda or setuptools writes for a package's command. Each of
/// them takes `.exe` off the program's name, on any system, and exits with the entry point's result.
fn is_launcher(file: &Path) -> bool {
    let is_small = |it: fs::Metadata| it.is_file() && it.len() <= MAX_LAUNCHER_BYTES;
    fs::metadata(file).is_ok_and(is_small)
        && fs::read_to_string(file).is_ok_and(|text| {
            ["sys.argv[0] = ", ".exe", "sys.exit("].iter().all(|it| text.contains(it))
        })
}

impl Installed {
    /// Whether it is a launcher, or belongs to a distribution in a directory above it, as after
    /// `pip install --target`. The user's own files in that directory do not.
    pub fn has(&self, file: &Path) -> bool {
        let is_listed = |directory: &Path| {
            let listed = self.0.entry(hash(directory) as usize);
            let listed = listed.get_or_init(|| Box::new(modules(directory)));
            file.strip_prefix(directory).is_ok_and(|it| listed.binary_search(&hash(it)).is_ok())
        };
        is_launcher(file) || file.ancestors().skip(1).any(is_listed)
    }
}
