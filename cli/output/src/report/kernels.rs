//! The page of `profile`, `tune`, a watch or a difference. It is about single launches, and has no timeline.

use super::document;
use super::sources::source_text;
use crate::export::destination::Destination;
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use model::Program;
use serde::Serialize;
use serde_json::Value;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Whether a file's name asks for a page.
pub fn is_page(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| ["html", "htm"].iter().any(|own| it.eq_ignore_ascii_case(own)))
}

/// A program's source, or one of its headers.
#[derive(PartialEq, Serialize)]
pub struct KernelFile {
    name: String,
    pub(super) text: String,
}

impl KernelFile {
    pub fn new(name: String, text: &[u8]) -> Self {
        Self { name, text: source_text(text) }
    }

    /// All that the trace has of a program and of the units that it was linked from.
    pub fn all_of(program: &Program) -> Vec<Self> {
        let own = program.code.source.as_deref();
        let own = own.map(|text| Self::new(format!("program{}.cl", program.object.number), text));
        let name = |bytes: &[u8]| OsStr::from_bytes(bytes).to_string_lossy().into_owned();
        let headers = program.included_headers().into_iter().flat_map(|it| it.files);
        let headers = headers.map(|(path, text)| Self::new(name(&path), &text));
        let embedded = program.embedded.iter();
        let embedded =
            embedded.filter_map(|(path, code)| Some(Self::new(name(path), code.source.as_ref()?)));
        let units = program.units.iter().flat_map(|unit| Self::all_of(unit));
        own.into_iter().chain(headers).chain(embedded).chain(units).collect()
    }
}

#[derive(Serialize)]
pub struct Picture {
    name: String,
    /// What the colours mean.
    legend: String,
    /// In base64.
    png: String,
}

impl Picture {
    pub fn new(name: &str, legend: String, png: &[u8]) -> Self {
        Self { name: name.into(), legend, png: BASE64_STANDARD.encode(png) }
    }
}

/// One part of the page. Each `Value` is what the command prints with `--json`.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Part {
    /// What the command could not do.
    Failure {
        text: String,
    },
    /// What the command has printed.
    Text {
        text: String,
    },
    Profile {
        profile: Value,
        files: Vec<KernelFile>,
    },
    Tuning {
        tuning: Value,
    },
    /// Pictures that belong side by side.
    Pictures {
        title: String,
        pictures: Vec<Picture>,
    },
    /// A kernel's source, with a remark at one line. `source` is the text of that line.
    Line {
        kernel_location: String,
        source: String,
        remark: String,
        files: Vec<KernelFile>,
    },
}

#[derive(Serialize)]
pub struct KernelPage {
    title: String,
    release: &'static str,
    pub parts: Vec<Part>,
}

impl KernelPage {
    /// The title is the command and its trace.
    pub fn new(command: &str, trace: &Path) -> Self {
        let title = format!("cltrace {command} {}", trace.display());
        Self { title, release: env!("CARGO_PKG_VERSION"), parts: Vec::new() }
    }

    pub fn write(&self, to: &Destination) -> Result<()> {
        document::write(to.writer()?, &[self], &[])
    }

    /// Writes the page, and tells the user where it is.
    pub fn save(&self, path: &Path) -> Result<()> {
        Destination::fill(path, |to| self.write(to))?;
        terminal::say(&format!("page: {}", path.display()));
        Ok(())
    }
}
