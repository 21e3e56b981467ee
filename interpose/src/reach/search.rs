//! Lists where the dynamic linker looks for a library, in its order. `dlopen` cannot be asked to
//! go on past its first find, which for a spy is the spy itself.

use collector::cpu;
use std::ffi::{CStr, OsStr, c_char, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub const LOADER_NAMES: [&str; 2] = ["libOpenCL.so.1", "libOpenCL.so"];

/// The directories that distributions build into the dynamic linker. They come after its cache.
const SYSTEM_DIRECTORIES: [&str; 6] = [
    cpu::LIBRARY_DIRECTORIES[0],
    cpu::LIBRARY_DIRECTORIES[1],
    "/lib64",
    "/usr/lib64",
    "/lib",
    "/usr/lib",
];

/// The paths at which the module that holds `caller` would look for `name`.
pub fn places(name: &Path, caller: usize) -> Vec<PathBuf> {
    let mut directories = search_path(caller).unwrap_or_default();
    for system in SYSTEM_DIRECTORIES {
        if let Some(last) = directories.iter().rposition(|directory| directory == Path::new(system))
        {
            directories.remove(last);
        }
    }
    let cache = std::fs::read("/etc/ld.so.cache").unwrap_or_default();
    (directories.iter().map(|directory| directory.join(name)))
        .chain(cached(&cache, name.as_os_str().as_bytes()).unwrap_or_default())
        .chain(SYSTEM_DIRECTORIES.map(|directory| Path::new(directory).join(name)))
        .collect()
}

/// Whether `LD_LIBRARY_PATH` offers the file `library` under a loader's name.
pub fn library_path_leads_to(library: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let Some(list) = std::env::var_os("LD_LIBRARY_PATH") else { return false };
    std::env::split_paths(&list)
        .flat_map(|directory| LOADER_NAMES.map(|name| directory.join(name)))
        .filter_map(|path| identity(&path))
        .any(|found| Some(found) == identity(library))
}

/// `Dl_serinfo`, without its array of `Dl_serpath`.
#[repr(C)]
#[derive(Clone, Copy)]
struct SearchInfo {
    size: usize,
    count: c_uint,
}

/// `DT_RPATH`, `LD_LIBRARY_PATH`, `DT_RUNPATH` and the system's directories, as one list.
fn search_path(caller: usize) -> Option<Vec<PathBuf>> {
    const RTLD_DL_LINKMAP: libc::c_int = 2;
    // SAFETY: this follows dlinfo(3): the first request gives the size of the buffer that the
    // second fills with a header and `count` pairs of a string and flags, all 16 bytes long.
    unsafe {
        let mut map: *mut c_void = std::ptr::null_mut();
        libc::dladdr1(caller as *const c_void, &mut std::mem::zeroed(), &mut map, RTLD_DL_LINKMAP);
        if map.is_null() {
            map = libc::dlopen(std::ptr::null(), libc::RTLD_LAZY);
        }
        let mut header = SearchInfo { size: 0, count: 0 };
        if libc::dlinfo(map, libc::RTLD_DI_SERINFOSIZE, (&raw mut header).cast()) != 0 {
            return None;
        }
        let mut buffer = vec![header; header.size / size_of::<SearchInfo>() + 1];
        if libc::dlinfo(map, libc::RTLD_DI_SERINFO, buffer.as_mut_ptr().cast()) != 0 {
            return None;
        }
        let directory = |index| CStr::from_ptr(*buffer.as_ptr().add(index).cast::<*const c_char>());
        let directories = (1..=header.count as usize).map(directory);
        Some(directories.map(|name| OsStr::from_bytes(name.to_bytes()).into()).collect())
    }
}

/// The entries for `name` in `ld.so.cache`, which is how a toolkit's loader comes to shadow the
/// distribution's. After a 48-byte header, each 24-byte entry starts with flags and the offsets of
/// a name and a path.
fn cached(cache: &[u8], name: &[u8]) -> Option<Vec<PathBuf>> {
    const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
    let cache = &cache[cache.windows(MAGIC.len()).position(|bytes| bytes == MAGIC)?..];
    let word = |at: usize| Some(u32::from_ne_bytes(*cache.get(at..)?.first_chunk()?) as usize);
    let text = |at: usize| CStr::from_bytes_until_nul(cache.get(word(at)?..)?).ok();
    let entries = (48..cache.len()).step_by(24).take(word(MAGIC.len())?);
    let found = entries.filter_map(|entry| {
        let is_it =
            word(entry)? == cpu::CACHE_FLAGS.0 as usize && text(entry + 4)?.to_bytes() == name;
        is_it.then_some(OsStr::from_bytes(text(entry + 8)?.to_bytes()).into())
    });
    Some(found.collect())
}
