//! Finds out whether the file that is to hold a trace is one that the application uses.

use crate::format::header;
use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Whether a regular file starts as a trace of any version does.
pub fn is_trace(path: &Path) -> bool {
    let mut start = [0; header::MAGIC.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *header::MAGIC
}

/// Whether `path` leads to this file, by any link.
pub fn leads_to(path: &Path, file: &Metadata) -> bool {
    path.metadata().is_ok_and(|it| (it.dev(), it.ino()) == (file.dev(), file.ino()))
}

/// The paths that an argument may stand for: itself, and the value in `--in=FILE` or `@FILE`.
fn paths(argument: &[u8]) -> impl Iterator<Item = &Path> {
    let value = argument.iter().position(|&byte| byte == b'=').map(|at| &argument[at + 1..]);
    let all = [Some(argument), value, argument.strip_prefix(b"@")].into_iter().flatten();
    all.map(|path| OsStr::from_bytes(path).as_ref())
}

/// The path at which a file would be created, with the symbolic links in its directory resolved.
fn place(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

/// Why `output` cannot be the trace of an application that has this command line, and this process's
/// standard streams. Relative arguments start from `directory`.
pub fn conflict(output: &Path, argv: &[OsString], directory: &Path) -> Option<&'static str> {
    const NAMED: &str = "it is on the application's command line";
    // The first is looked for in `PATH`, unless it has a slash.
    let skipped = usize::from(argv.first().is_some_and(|name| !name.as_bytes().contains(&b'/')));
    let arguments = || argv[skipped..].iter().map(|argument| argument.as_bytes());
    let Ok(file) = output.metadata() else {
        // The application may be about to make it. A bare word is as likely to be no file at all.
        let could_be_made = output.extension().is_some_and(|extension| extension != "cltrace");
        let is_same = |path: &Path| {
            path.file_name() == output.file_name() && place(&directory.join(path)) == place(output)
        };
        return (could_be_made && arguments().flat_map(paths).any(is_same)).then_some(NAMED);
    };
    let is_same = |path: &Path| leads_to(&directory.join(path), &file);
    // One argument may be a whole script, as for `sh -c`. If it names a trace, that is taken to be
    // deliberate.
    let words = arguments().flat_map(|it| it.split(|byte| b" \t\n'\";&|<>(),".contains(byte)));
    let is_named_within =
        |word: &[u8]| paths(word).any(|it| it.file_name() == output.file_name() && is_same(it));
    if arguments().flat_map(paths).any(is_same)
        || (!is_trace(output) && { words }.any(is_named_within))
    {
        return Some(NAMED);
    }
    let is_stream = |descriptor| leads_to(format!("/proc/self/fd/{descriptor}").as_ref(), &file);
    (0..3).any(is_stream).then_some("it is the application's standard input, output or error")
}
