//! The environment that the application gets: cltrace's own, `--env-file`, and what tracing needs.

use super::flags::SettingFlags;
use super::{elf_file, env_file};
use anyhow::{Context, Result, bail};
use collector::options::{self, CONFIG_VARIABLE, SETTINGS, Settings};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use terminal::say;

/// The kernel's limit on one argument or variable, with its NUL: `MAX_ARG_STRLEN`.
pub const MAX_STRING: usize = 128 << 10;

/// The application's environment.
#[derive(Clone)]
pub struct Environment {
    pub variables: BTreeMap<OsString, OsString>,
    /// The variables that `--env-file` gave.
    pub from_files: Vec<(OsString, OsString)>,
}

impl Environment {
    pub fn with_files(files: &[PathBuf]) -> Result<Self> {
        let mut from_files = Vec::new();
        for path in files {
            let read = || env_file::parse(&collector::text_file::read(path)?);
            from_files.extend(read().with_context(|| format!("environment file {path:?}"))?);
        }
        Ok(Self { variables: std::env::vars_os().chain(from_files.clone()).collect(), from_files })
    }

    /// A variable, unless it is empty.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.variables
            .get(OsStr::new(name))
            .map(OsString::as_os_str)
            .filter(|value| !value.is_empty())
    }

    pub fn config(&self) -> Option<PathBuf> {
        self.get(CONFIG_VARIABLE).map(Into::into)
    }

    /// Resolves the recording options. A misspelt variable is an error; one that is nothing like a
    /// setting may belong to the user's own scripts.
    pub fn settings(&self, flags: &SettingFlags, config: Option<&Path>) -> Result<Settings> {
        for stray in self.variables.keys().filter_map(|name| options::stray(name)) {
            match stray.meant {
                Some(_) => bail!("{stray}"),
                None => say(&format!("warning: {stray}")),
            }
        }
        let given = |setting: &options::Setting| {
            flags.0.get(setting).or(self.get(&setting.variable())).map(OsStr::to_owned)
        };
        Ok(Settings::resolve(given, config)?)
    }

    pub fn prepare_for_tracing(
        &mut self,
        library: &Path,
        settings: &Settings,
        config: Option<&Path>,
        program: Option<&Path>,
    ) -> Result<()> {
        // The user's own libraries keep their place in front.
        self.append("LD_PRELOAD", library.as_os_str());
        // The library sets this as a default too, but a program's own default options override that.
        if program.is_some_and(elf_file::uses_address_sanitizer) {
            self.append("ASAN_OPTIONS", "verify_asan_link_order=0".as_ref());
        }
        // A build that NVIDIA's driver finds in its cache has an empty log.
        if settings.is_on(&options::NV_VERBOSE) {
            self.variables.insert("CUDA_CACHE_DISABLE".into(), "1".into());
        }
        self.variables.remove(OsStr::new(CONFIG_VARIABLE));
        for setting in SETTINGS {
            let Some(value) = settings.get(setting) else { continue };
            let name = setting.variable();
            match config.filter(|_| name.len() + value.len() + 2 > MAX_STRING) {
                // The kernel would refuse so long a variable, so the library reads the file itself.
                Some(config) => self
                    .variables
                    .insert(CONFIG_VARIABLE.into(), std::path::absolute(config)?.into()),
                None => self.variables.insert(name.into(), value.into()),
            };
        }
        Ok(())
    }

    fn append(&mut self, name: &str, item: &OsStr) {
        let list = self.get(name).map_or(item.into(), |old| [old, item].join(OsStr::new(":")));
        self.variables.insert(name.into(), list);
    }
}
