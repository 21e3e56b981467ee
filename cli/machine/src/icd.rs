//! Finds the registered drivers, by the rules that loaders use.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub const DIRECTORY: &str = "/etc/OpenCL/vendors";

/// A driver that is registered.
#[derive(Clone)]
pub struct Icd {
    /// The `.icd` file. None if an environment variable names the library directly.
    pub file: Option<PathBuf>,
    /// The name to pass to `dlopen`, or why the file gives none.
    pub library: Result<PathBuf, String>,
    /// The file has more than the name and a line feed, which loaders take for part of the name.
    pub is_untidy: bool,
}

impl Icd {
    pub fn library(path: PathBuf) -> Self {
        Self { file: None, library: Ok(path), is_untidy: false }
    }

    fn read(file: PathBuf) -> Self {
        let read = || match file.metadata()?.is_file() {
            true => Ok((std::fs::read(&file)?, collector::text_file::read(&file)?)),
            false => Err(std::io::Error::other("it is not a regular file")),
        };
        let (library, is_untidy) = match read() {
            Err(error) => (Err(error.to_string()), false),
            Ok((raw, text)) => {
                let name = collector::text_file::lines(&text)
                    .map(<[u8]>::trim_ascii)
                    .find(|line| !line.is_empty());
                let library =
                    name.map(|name| OsStr::from_bytes(name).into()).ok_or("it is empty".into());
                (library, name.is_some_and(|name| raw.strip_suffix(b"\n").unwrap_or(&raw) != name))
            }
        };
        Self { file: Some(file), library, is_untidy }
    }

    /// Its file, or else its library.
    pub fn name(&self) -> String {
        self.file
            .as_ref()
            .or(self.library.as_ref().ok())
            .map_or(String::new(), |it| it.display().to_string())
    }
}

/// Returns a description of where drivers were looked for, and the drivers found there.
pub fn find() -> (String, Vec<Icd>) {
    find_for(|name| std::env::var_os(name), Path::new(""))
}

/// Like [`find`], for a process that has these variables and this working directory.
pub fn find_for(
    environment: impl Fn(&str) -> Option<OsString>,
    directory: &Path,
) -> (String, Vec<Icd>) {
    // A value that is no existing path relative to `directory` is a name, which the loader looks up.
    let resolve =
        |name: PathBuf| Some(directory.join(&name)).filter(|it| it.exists()).unwrap_or(name);
    let variable =
        |name| environment(name).filter(|value| !value.is_empty()).map(|it| resolve(it.into()));
    let is_file = |path: &Path| path.extension().is_some_and(|extension| extension == "icd");
    let usual = variable("OPENCL_VENDOR_PATH").unwrap_or(DIRECTORY.into());
    let (chosen, origin) = variable("OCL_ICD_VENDORS")
        .map_or((usual.clone(), ""), |it| (it, ", which OCL_ICD_VENDORS names"));
    let mut all: Vec<_> = match chosen.read_dir() {
        Ok(entries) => entries
            .flatten()
            .map(|entry| entry.path())
            .filter(|it| is_file(it))
            .map(Icd::read)
            .collect(),
        Err(_) if is_file(&chosen) => {
            vec![Icd::read(if chosen.exists() { chosen.clone() } else { usual.join(&chosen) })]
        }
        Err(_) if origin.is_empty() => Vec::new(),
        Err(_) => vec![Icd::library(chosen.clone())],
    };
    all.sort_by_key(Icd::name);
    // Khronos's loader, and so CUDA's, also loads these.
    let named = variable("OCL_ICD_FILENAMES").unwrap_or_default();
    all.extend(
        std::env::split_paths(&named).filter(|path| path != Path::new("")).map(Icd::library),
    );
    (format!("{}{origin}", chosen.display()), all)
}
