//! Checks the file of `--overrides` before the application starts.

use super::environment::Environment;
use anyhow::{Result, ensure};
use collector::options::{self, Settings};
use collector::{control, overrides};
use std::path::PathBuf;

/// Makes the setting absolute, for processes that start in other directories. Returns the files that it reads.
pub fn prepare(settings: &mut Settings, environment: &Environment) -> Result<Vec<PathBuf>> {
    let Some(path) = settings.get(&options::OVERRIDES).map(PathBuf::from) else {
        return Ok(Vec::new());
    };
    let captures =
        settings.get(&options::CAPTURE).is_some() || settings.is_on(&options::CAPTURE_ALL);
    ensure!(
        !captures && environment.get(control::VARIABLE).is_none(),
        "overrides cannot be combined with capturing, sanitizing or debugging, which work on the application's own kernels"
    );
    let entries = overrides::read(&path).map_err(anyhow::Error::msg)?;
    settings.set(&options::OVERRIDES, std::path::absolute(&path)?.into());
    Ok(entries.into_iter().filter_map(|it| it.source_file).chain([path]).collect())
}
