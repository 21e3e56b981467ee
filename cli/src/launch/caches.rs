//! Makes an application build its programs from source, and not from the binaries in its cache. The cache itself
//! is neither read nor changed.

use super::environment::Environment;
use anyhow::{Context, Result};
use glob::Pattern;
use model::caches::{Bypass, CACHES};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

/// The applications that have no switch. Each has a folder of its name in `XDG_CACHE_HOME`, and keeps its
/// binaries in the entries of that folder which match the pattern.
const FOLDERS: [(&str, &str); 2] = [("hashcat", "kernels"), ("darktable", "cached_*kernels_for_*")];

/// Creates `copy` with a link to each entry of `original`, except those that match `hidden`.
fn link_all(original: &Path, copy: &Path, hidden: &str) -> io::Result<()> {
    let hidden = Pattern::new(hidden).expect("the patterns are valid");
    std::fs::create_dir(copy)?;
    let entries = std::fs::read_dir(original).into_iter().flatten().flatten();
    let mut kept = entries.filter(|it| !hidden.matches(&it.file_name().to_string_lossy()));
    kept.try_for_each(|it| std::os::unix::fs::symlink(it.path(), copy.join(it.file_name())))
}

/// A variable that the user has set stays as it is. `scratch` is a directory that lasts for the run.
pub fn bypass(argv: &[OsString], environment: &mut Environment, scratch: &Path) -> Result<()> {
    for cache in CACHES {
        if let Bypass::Variable(name, value) = cache.bypass {
            environment.variables.entry(name.into()).or_insert(value.into());
        }
    }
    let runs = |owner: &str| {
        let mut names = argv.iter().filter_map(|it| Path::new(it).file_name());
        names.any(|it| it.as_encoded_bytes().starts_with(owner.as_bytes()))
    };
    let home = || Some(Path::new(environment.get("HOME")?).join(".cache"));
    let caches = environment.get("XDG_CACHE_HOME").map(PathBuf::from).or_else(home);
    let Some(((owner, binaries), caches)) = FOLDERS.into_iter().find(|it| runs(it.0)).zip(caches)
    else {
        return Ok(());
    };
    let (caches, copy) = (std::path::absolute(caches)?, scratch.join("cache"));
    link_all(&caches, &copy, owner)
        .and_then(|()| link_all(&caches.join(owner), &copy.join(owner), binaries))
        .with_context(|| format!("cannot hide {owner}'s cache of programs"))?;
    environment.variables.insert("XDG_CACHE_HOME".into(), copy.into());
    Ok(())
}
