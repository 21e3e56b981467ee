//! The values of the options, from wherever they were given.

use super::config;
use super::table::{SETTINGS, SWITCH, Setting};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// Why the settings cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The configuration file is missing or malformed.
    #[error("configuration file {path:?}: {problem}")]
    Config {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// An option has a value that makes no sense.
    #[error("{name}: {problem}")]
    Value {
        /// The option.
        name: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// An option has a value that is none of its choices.
    #[error("{} cannot be {value:?}; it is one of {}", setting.name, setting.choices.join(", "))]
    Choice {
        /// The option.
        setting: &'static Setting,
        /// The value.
        value: OsString,
    },
}

/// The values that were given for the options.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings(BTreeMap<&'static str, OsString>);

impl Settings {
    /// Resolves every option. `given` yields what a flag or a variable says of one; an empty
    /// value counts as none.
    pub fn resolve(
        given: impl Fn(&Setting) -> Option<OsString>,
        config: Option<&Path>,
    ) -> Result<Self, Error> {
        let mut settings = Self::default();
        if let Some(path) = config {
            let values = config::read(path)
                .map_err(|problem| Error::Config { path: path.into(), problem })?;
            values.into_iter().for_each(|(setting, value)| settings.set(setting, value.into()));
        }
        for setting in SETTINGS {
            if let Some(value) = given(setting).filter(|value| !value.is_empty()) {
                settings.set(setting, value);
            }
            let is_allowed = |value: &&OsStr| {
                setting.choices.is_empty() || setting.choices.iter().any(|choice| *value == *choice)
            };
            if let Some(value) = settings.get(setting).filter(|value| !is_allowed(value)) {
                return Err(Error::Choice { setting, value: value.into() });
            }
            let checked =
                settings.get(setting).map(|value| (setting.check)(&value.to_string_lossy()));
            checked.transpose().map_err(|problem| Error::Value { name: setting.name, problem })?;
        }
        Ok(settings)
    }

    /// The value of an option.
    pub fn get(&self, setting: &Setting) -> Option<&OsStr> {
        self.0.get(setting.name).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// The value of an option that has choices.
    pub fn choice(&self, setting: &Setting) -> &str {
        self.get(setting).and_then(OsStr::to_str).unwrap_or(setting.choices[0])
    }

    /// Whether a switch is on.
    pub fn is_on(&self, setting: &Setting) -> bool {
        self.choice(setting) == "on"
    }

    /// Replaces the value of an option.
    pub fn set(&mut self, setting: &Setting, value: OsString) {
        let choice = value.to_str().filter(|_| !setting.choices.is_empty());
        let choice = choice.map(|text| text.trim().to_ascii_lowercase());
        let value = match choice.as_deref() {
            Some("1" | "true" | "yes") if setting.choices == SWITCH => "on".into(),
            Some("0" | "false" | "no") if setting.choices == SWITCH => "off".into(),
            Some(choice) if setting.choices.contains(&choice) => choice.into(),
            _ => value,
        };
        self.0.insert(setting.name, value);
    }
}
