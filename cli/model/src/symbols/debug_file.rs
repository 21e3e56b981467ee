//! Finds the file with a binary's debug information, in the places where gdb would look. A file from
//! another build is never used, because it would give plausible but wrong lines.

use memmap2::Mmap;
use object::{Object, ObjectSymbol, SymbolKind};
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const SYSTEM_DIRECTORY: &str = "/usr/lib/debug";

/// The binary that a process had loaded.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct BinaryId {
    pub path: PathBuf,
    pub build_id: Vec<u8>,
    /// Without a build id, a file is accepted only if it was last modified before this time.
    pub older_than: Option<SystemTime>,
}

/// The debug information and symbols that were found for a binary.
#[derive(Default)]
pub struct DebugInfo {
    pub lines: Option<addr2line::Loader>,
    /// From the symbol tables, by address.
    functions: Vec<(Range<u64>, String)>,
    /// Why no file could be used.
    pub problem: Option<String>,
}

impl DebugInfo {
    pub fn function_at(&self, address: u64) -> Option<&str> {
        let before = self.functions.partition_point(|(code, _)| code.start <= address);
        let (code, name) = self.functions[..before].last()?;
        code.contains(&address).then_some(name)
    }

    fn take(&mut self, path: &Path, file: &object::File, roots: &[PathBuf]) {
        let symbols = file.symbols().chain(file.dynamic_symbols());
        self.functions.extend(symbols.filter_map(|symbol| {
            let code = symbol.address()..symbol.address().checked_add(symbol.size())?;
            let is_function = symbol.kind() == SymbolKind::Text && !code.is_empty();
            is_function.then(|| Some((code, symbol.name().ok()?.to_owned())))?
        }));
        self.functions.sort_by_key(|(code, _)| code.start);
        if file.has_debug_symbols() {
            self.lines = addr2line::Loader::new_with_sup(path, supplement(path, file, roots)).ok();
        }
    }
}

/// A trace may name anything, so only regular files are opened.
fn map(path: &Path) -> Option<Mmap> {
    if !path.is_file() {
        return None;
    }
    // SAFETY: linkers and package managers replace a binary; they do not shorten it in place.
    unsafe { Mmap::map(&std::fs::File::open(path).ok()?) }.ok()
}

fn build_id<'a>(file: &object::File<'a>) -> &'a [u8] {
    file.build_id().ok().flatten().unwrap_or_default()
}

fn by_build_id(id: &[u8], roots: &[PathBuf]) -> Vec<PathBuf> {
    let id = hex::encode(id);
    let Some((first, rest)) = id.split_at_checked(2) else { return Vec::new() };
    roots.iter().map(|root| root.join(format!(".build-id/{first}/{rest}.debug"))).collect()
}

/// The file into which `dwz` moved what several debug files share.
fn supplement(path: &Path, file: &object::File, roots: &[PathBuf]) -> Option<PathBuf> {
    let (name, id) = file.gnu_debugaltlink().ok()??;
    let named = path.canonicalize().ok()?.with_file_name("").join(OsStr::from_bytes(name));
    let is_it = |bytes: Mmap| object::File::parse(&*bytes).is_ok_and(|file| build_id(&file) == id);
    [named].into_iter().chain(by_build_id(id, roots)).find(|path| map(path).is_some_and(is_it))
}

/// Where `.gnu_debuglink` leads, with the checksum that the file there must have.
fn linked(
    path: &Path,
    file: &object::File,
    roots: &[PathBuf],
) -> Option<Vec<(PathBuf, Option<u32>)>> {
    let (name, checksum) = file.gnu_debuglink().ok()??;
    let beside = path.parent()?;
    let within = beside.strip_prefix("/").unwrap_or(beside);
    let rooted = roots.iter().flat_map(|root| [root.join(within), root.clone()]);
    let directories = [beside.into(), beside.join(".debug")].into_iter().chain(rooted);
    Some(directories.map(|it| (it.join(OsStr::from_bytes(name)), Some(checksum))).collect())
}

pub fn find(wanted: &BinaryId, directories: &[PathBuf]) -> DebugInfo {
    let roots = [directories, &[SYSTEM_DIRECTORY.into()]].concat();
    let name = wanted.path.file_name().unwrap_or_default();
    let moved = directories.iter().flat_map(|directory| {
        [directory.join(name), directory.join(name).with_added_extension("debug")]
    });
    let candidates = [wanted.path.clone()].into_iter().chain(moved);
    let mut candidates: std::collections::VecDeque<_> =
        candidates.chain(by_build_id(&wanted.build_id, &roots)).map(|path| (path, None)).collect();

    let mut found =
        DebugInfo { problem: Some("is not on this machine".into()), ..DebugInfo::default() };
    while let Some((path, checksum)) = candidates.pop_front().filter(|_| found.lines.is_none()) {
        let Some(bytes) = map(&path) else { continue };
        let Ok(file) = object::File::parse(&*bytes) else { continue };
        let is_same = match (wanted.older_than, checksum) {
            _ if build_id(&file) != wanted.build_id => false,
            (None, _) => true,
            (_, Some(checksum)) => crc32fast::hash(&bytes) == checksum,
            (Some(time), None) => {
                path == wanted.path
                    && path.metadata().and_then(|it| it.modified()).is_ok_and(|it| it <= time)
            }
        };
        if is_same {
            found.problem = None;
            found.take(&path, &file, &roots);
            candidates.extend(
                linked(&path, &file, &roots).filter(|_| checksum.is_none()).unwrap_or_default(),
            );
        } else if path == wanted.path {
            found.problem = Some("is now another build than the one that was traced".into());
        }
    }
    found
}
