//! Makes the program of a variant.

use crate::variant::Variant;
use anyhow::{Context, Result};
use collector::build_options::tidy;
use collector::format::capture::Headers;
use collector::format::metadata::bytes;
use collector::preprocessor::{self, File, Files};
use model::Program;
use replay::program::recipe;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

/// The captured headers, and the files under one directory of this machine.
struct OwnFiles<'a> {
    captured: &'a mut dyn Files,
    directory: &'a Path,
}

impl Files for OwnFiles<'_> {
    fn open(&mut self, path: &Path) -> Option<File> {
        let own = || {
            let status = path
                .metadata()
                .ok()
                .filter(|it| it.is_file() && path.starts_with(self.directory))?;
            Some(File { id: (status.dev(), status.ino()), text: std::fs::read(path).ok()?.into() })
        };
        own().or_else(|| self.captured.open(path))
    }
}

/// Adds the headers that lie beside a user's source, as if they had been captured.
fn add_own_headers(program: &mut Program, file: &Path) -> Result<()> {
    let directory = &tidy(&std::path::absolute(file)?.with_file_name(""));
    program
        .options
        .get_or_insert_default()
        .extend([b" -I \"", directory.as_os_str().as_bytes(), b"\""].concat());
    let found = model::preprocessor::with_build(program, |build, captured| {
        let build = preprocessor::Build { extensions: None, ..build };
        preprocessor::included(&build, &mut OwnFiles { captured, directory })
    });
    let files = found.into_iter().flat_map(|it| it.files);
    let files = files.map(|(path, text)| (bytes(path), text.to_vec().into())).collect();
    let directory = program.headers.as_ref().map_or(bytes("/"), |it| it.directory.clone());
    program.headers = Some(Arc::new(Headers { directory, files, ..Headers::default() }));
    Ok(())
}

/// The part of a program that has a kernel, with a variant's changes.
pub fn changed_part(whole: &Program, kernel: &str, variant: &Variant) -> Result<Program> {
    let (part, change) = (recipe::parts(whole, Some(kernel))[0], &variant.program);
    if change.is_empty() {
        return Ok(part.clone());
    }
    let source = change.source.as_deref().or(part.code.source.as_deref()).with_context(|| {
        let why = part.why_no_source().unwrap_or_default();
        format!("-D and options need its source, and {why}")
    })?;
    let (source, options) = change.apply(source, part.options.as_deref().unwrap_or_default());
    let mut changed = part.with_source(source, options);
    variant.source_file.iter().try_for_each(|file| add_own_headers(&mut changed, file))?;
    Ok(changed)
}

/// The whole program of a variant, which may be linked from several parts.
pub fn changed(whole: &Program, kernel: &str, variant: &Variant) -> Result<Program> {
    let part = changed_part(whole, kernel, variant)?;
    let Some(position) = whole.units.iter().position(|it| it.object == part.object) else {
        return Ok(part);
    };
    let mut linked = whole.clone();
    (linked.units[position], linked.origin) = (Arc::new(part), None);
    Ok(linked)
}
