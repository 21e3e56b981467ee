//! Feeds the front end for OpenCL C arbitrary sources: the readers' analyses, and the rewriter.

use collector::preprocessor::{Build, File, Files};
use kernel::declaration::Declarations;
use kernel::rewrite::{self, Unchanged};
use kernel::{readings, syntax};

/// Begins an input that is a source.
pub const MAGIC: &[u8] = b"//cl";

struct NoFiles;

impl Files for NoFiles {
    fn open(&mut self, _: &std::path::Path) -> Option<File> {
        None
    }
}

/// The rest of its first line holds the options.
pub fn read(source: &[u8]) {
    let options = source[MAGIC.len()..].split(|&byte| byte == b'\n').next().unwrap_or_default();
    let directory = "/".as_ref();
    let build =
        Build { source, options, added_options: b"", directory, embedded: &[], extensions: None };
    Declarations::of(&build, &mut NoFiles);
    readings::read(&build, &mut NoFiles, |program: &syntax::Program| {
        for kernel in program.kernels() {
            let _ = rewrite::rewrite(&mut Unchanged(program), kernel);
        }
    });
}
