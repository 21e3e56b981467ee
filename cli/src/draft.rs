//! Files that are written beside their destination and then take its place.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use tempfile::NamedTempFile;

/// A new hidden file in the directory of `path`, which is absolute. Dropping it deletes it.
pub fn beside(path: &Path, mode: u32) -> std::io::Result<NamedTempFile> {
    let mut options = File::options();
    options.read(true).write(true).create_new(true).mode(mode);
    // Unlike `tempfile_in`, this keeps the draft's random name out of the error.
    let directory = path.parent().unwrap_or(path);
    tempfile::Builder::new().prefix(".cltrace-").make_in(directory, |name| options.open(name))
}
