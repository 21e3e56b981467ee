//! The file of overrides, as `collector::overrides` reads it.

use super::times_as_fast;
use crate::result::{Entry, Tuning};
use anyhow::{Context, Result};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use terminal::{escape, units};

const HEADER: &str = "\
# For `cltrace run --overrides FILE`. A launch gets the first entry whose `when` it meets.
# Those conditions are what `cltrace tune` has confirmed. Delete one to widen an entry at your own risk.
";

pub struct OverridesFile {
    pub text: String,
    /// The captured sources that it names, which must be written beside it.
    pub sources: Vec<(PathBuf, Vec<u8>)>,
}

/// TOML's strings and arrays are spelt as JSON's, except that a string may not hold DEL.
fn value(value: &(impl serde::Serialize + ?Sized)) -> Result<String> {
    Ok(serde_json::to_string(value)?.replace('\x7f', "\\u007f"))
}

fn sizes(sizes: &[u64]) -> String {
    if sizes.is_empty() { "\"auto\"".into() } else { format!("{sizes:?}") }
}

impl OverridesFile {
    /// The name under which the file is to find an entry's source.
    fn source(&mut self, entry: &Entry, path: &Path) -> Result<Option<PathBuf>> {
        let directory = std::path::absolute(path)?.with_file_name("");
        if let Some(own) = &entry.variant.source {
            let own = std::path::absolute(own)?;
            return Ok(Some(own.strip_prefix(&directory).unwrap_or(&own).into()));
        }
        let Some((text, _)) = &entry.base else { return Ok(None) };
        let stem = path.file_stem().context("it is no file's name")?.to_string_lossy();
        let name = PathBuf::from(format!("{stem}.{}.cl", entry.programs[0]));
        let file = (directory.join(&name), text.clone());
        self.sources.extend((!self.sources.contains(&file)).then_some(file));
        Ok(Some(name))
    }

    fn add(&mut self, entry: &Entry, tuning: &Tuning, path: &Path) -> Result<()> {
        let (source, launch, variant) =
            (self.source(entry, path)?, &tuning.launches[entry.launch_index], &entry.variant);
        let (out, [offset, global, local]) = (&mut self.text, &entry.sizes);
        writeln!(out)?;
        if let Some(speedup) = variant.speedup {
            let time = variant.median_ns().zip(launch.original.median_ns());
            let time = time.map(|(new, old)| {
                format!(": {} against {}", units::duration(new), units::duration(old))
            });
            writeln!(out, "# {}{}", times_as_fast(speedup), time.unwrap_or_default())?;
        }
        writeln!(
            out,
            "[[override]]\nkernel = {}\nwhen.device = {}",
            value(&entry.kernel)?,
            value(&entry.device)?
        )?;
        writeln!(out, "when.program = {}", value(&entry.programs)?)?;
        if offset.iter().any(|&it| it != 0) {
            writeln!(out, "when.global_offset = {offset:?}")?;
        }
        writeln!(out, "when.global_size = {global:?}\nwhen.local_size = {}", sizes(local))?;
        for (index, name, number) in &entry.arguments {
            writeln!(
                out,
                "when.arguments.{index} = {number}  # {}",
                escape::line(name.as_bytes())
            )?;
        }
        let texts = [
            ("source", source.as_ref().map(value).transpose()?),
            ("options", entry.base.as_ref().map(|it| value(&it.1)).transpose()?),
            (
                "add_options",
                Some(&variant.options).filter(|it| !it.is_empty()).map(value).transpose()?,
            ),
        ];
        for (key, text) in texts {
            text.map_or(Ok(()), |text| writeln!(out, "{key} = {text}"))?;
        }
        for (name, text) in &entry.macros {
            writeln!(out, "defines.{name} = {}", value(text)?)?;
        }
        let own_local = variant.local_size.as_deref().unwrap_or_default();
        for (key, new, old) in
            [("global_size", &variant.global_size[..], global), ("local_size", own_local, local)]
        {
            (new != old).then(|| writeln!(out, "{key} = {}", sizes(new))).transpose()?;
        }
        for (index, size) in &entry.local_arguments {
            writeln!(out, "local_arguments.{index} = {size}")?;
        }
        Ok(())
    }

    /// `path` is where it is to be. Without a gain it has no entry.
    pub fn of(tuning: &Tuning, path: &Path) -> Result<Self> {
        let mut file = Self { text: HEADER.into(), sources: Vec::new() };
        tuning.overrides.iter().try_for_each(|entry| file.add(entry, tuning, path))?;
        Ok(file)
    }
}
