//! Makes an application build its programs from source, and not from the binaries in its cache. The cache itself
//! is neither read nor changed.

use super::environment::Environment;
use anyhow::{Context, Result};
use glob::Pattern;
use model::caches::{Bypass, CACHES};
use std::ffi::OsString;
use std::fs::DirEntry;
use std::io;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// An application that has no switch. It has a folder in `XDG_CACHE_HOME`.
struct Folder {
    name: &'static str,
    programs: &'static [&'static str],
    /// Matches the entries of the folder that hold binaries.
    binaries: &'static str,
}

const FOLDERS: [Folder; 2] = [
    Folder { name: "hashcat", programs: &["hashcat", "hashcat.bin"], binaries: "kernels" },
    Folder {
        name: "darktable",
        programs: &["darktable", "darktable-cli", "darktable-cltest", "darktable-generate-cache"],
        binaries: "cached_*kernels_for_*",
    },
];

/// Stands in for the user's caches during a run, with links to all but the binaries. It lies among those caches,
/// and once it is dropped, whatever else the application has put into it is moved there.
pub struct Overlay {
    copy: TempDir,
    original: PathBuf,
    folder: &'static Folder,
}

/// The entries of a directory, except those that match `hidden`.
fn entries(directory: &Path, hidden: &str) -> impl Iterator<Item = DirEntry> + use<> {
    let hidden = Pattern::new(hidden).expect("the patterns are valid");
    let all = std::fs::read_dir(directory).into_iter().flatten().flatten();
    all.filter(move |it| !hidden.matches(&it.file_name().to_string_lossy()))
}

impl Overlay {
    fn new(original: PathBuf, folder: &'static Folder) -> io::Result<Self> {
        std::fs::create_dir_all(&original)?;
        let copy = tempfile::Builder::new().prefix("cltrace-overlay-").tempdir_in(&original)?;
        let overlay = Self { copy, original, folder };
        for (original, copy, hidden) in overlay.levels() {
            std::fs::create_dir_all(&copy)?;
            for entry in entries(&original, hidden).filter(|it| it.path() != copy) {
                std::os::unix::fs::symlink(entry.path(), copy.join(entry.file_name()))?;
            }
        }
        Ok(overlay)
    }

    /// Each real directory, with its stand-in and the entries that are not linked.
    fn levels(&self) -> [(PathBuf, PathBuf, &'static str); 2] {
        let (original, copy, Folder { name, binaries, .. }) =
            (&self.original, self.copy.path(), self.folder);
        [(original.clone(), copy.into(), name), (original.join(name), copy.join(name), binaries)]
    }
}

impl Drop for Overlay {
    fn drop(&mut self) {
        for (original, copy, hidden) in self.levels() {
            for new in entries(&copy, hidden).filter(|it| !it.path().is_symlink()) {
                let moved = std::fs::create_dir_all(&original)
                    .and_then(|()| std::fs::rename(new.path(), original.join(new.file_name())));
                if let Err(error) = moved {
                    terminal::say(&format!(
                        "warning: cannot move {:?} into {original:?}: {error}",
                        new.path()
                    ));
                    self.copy.disable_cleanup(true);
                }
            }
        }
    }
}

/// A variable that the user has set stays as it is. The result must be kept until the application has ended.
pub fn bypass(argv: &[OsString], environment: &mut Environment) -> Result<Option<Overlay>> {
    for cache in CACHES {
        if let Bypass::Variable(name, value) = cache.bypass {
            environment.variables.entry(name.into()).or_insert(value.into());
        }
    }
    // The program may come after a wrapper, such as `timeout`.
    let names: Vec<_> = argv.iter().filter_map(|it| Path::new(it).file_name()?.to_str()).collect();
    let folder = FOLDERS.iter().find(|it| it.programs.iter().any(|name| names.contains(name)));
    let home = || Some(Path::new(environment.get("HOME")?).join(".cache"));
    let caches = environment.get("XDG_CACHE_HOME").map(PathBuf::from).or_else(home);
    let Some((folder, caches)) = folder.zip(caches) else { return Ok(None) };
    let overlay = std::path::absolute(caches).and_then(|it| Overlay::new(it, folder));
    let overlay = overlay.with_context(|| {
        format!("cannot hide {}'s cache of programs; set XDG_CACHE_HOME", folder.name)
    })?;
    environment.variables.insert("XDG_CACHE_HOME".into(), overlay.copy.path().into());
    Ok(Some(overlay))
}
