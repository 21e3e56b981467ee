//! Finds the setting that a misspelt name stands for.

use super::table::{CONFIG_VARIABLE, PREFIX, SETTINGS, Setting};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// A `CLTRACE_*` variable that is no setting.
#[derive(Debug, PartialEq, Eq)]
pub struct UnknownVariable {
    /// Its name.
    pub name: String,
    /// The setting whose name is so similar that this is probably a misspelling.
    pub meant: Option<String>,
}

impl std::fmt::Display for UnknownVariable {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "the variable {} is not a setting", self.name.escape_debug())?;
        self.meant.iter().try_for_each(|meant| write!(out, "; did you mean {meant}?"))
    }
}

/// Checks the name of an environment variable.
pub fn stray(variable: &OsStr) -> Option<UnknownVariable> {
    if !variable.as_bytes().starts_with(PREFIX.as_bytes()) {
        return None;
    }
    let name = variable.to_string_lossy().into_owned();
    let known = SETTINGS
        .iter()
        .map(Setting::variable)
        .chain([CONFIG_VARIABLE.into(), crate::control::VARIABLE.into()]);
    let meant = nearest(&name, known);
    (meant.as_ref() != Some(&name)).then_some(UnknownVariable { name, meant })
}

pub(super) fn nearest(name: &str, known: impl Iterator<Item = String>) -> Option<String> {
    let lower = name.to_lowercase();
    known
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
        .min()
        // An edit distance of three would make any two short names match.
        .filter(|(distance, candidate)| {
            *distance <= 3.min(candidate.trim_start_matches(PREFIX).len() / 3)
        })
        .map(|(_, candidate)| candidate)
}
