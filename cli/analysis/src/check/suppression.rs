//! Parses suppressions, and removes the findings that they match.

use super::finding::{CheckReport, Finding};
use super::rules;
use anyhow::{Context, Result, bail, ensure};
use collector::text_file;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
enum SuppressedLocation {
    /// The end of a source file's path, and a line number unless the whole file is meant.
    Source(PathBuf, Option<u32>),
    /// For code without lines: the end of a module's path, and an offset.
    Module(PathBuf, u64),
}

/// `RULE:FILE:LINE`, `RULE:FILE` or `RULE:MODULE+0xOFFSET`.
#[derive(Clone, Debug)]
pub struct Suppression {
    rule: &'static str,
    place: SuppressedLocation,
    text: String,
}

fn path(text: &str) -> PathBuf {
    Path::new(text.trim()).components().filter(|it| *it != Component::CurDir).collect()
}

impl FromStr for SuppressedLocation {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some((module, offset)) = text.rsplit_once("+0x")
            && let Ok(offset) = u64::from_str_radix(offset, 16)
        {
            return Ok(Self::Module(path(module), offset));
        }
        let (file, line) = match text.rsplit_once(':') {
            None => (text, None),
            Some((file, line)) => {
                let number = line.trim().parse().ok().filter(|&number| number > 0);
                (
                    file,
                    Some(number.with_context(|| format!("{line:?} is not the number of a line"))?),
                )
            }
        };
        ensure!(path(file).file_name().is_some(), "it names no file; write RULE:FILE:LINE");
        Ok(Self::Source(path(file), line))
    }
}

impl FromStr for Suppression {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((name, place)) = text.split_once(':') else { bail!("write RULE:FILE:LINE") };
        let mut known = rules::ALL.iter().map(|rule| rule.info.id);
        let Some(rule) = known.find(|id| id.eq_ignore_ascii_case(name.trim())) else {
            bail!("there is no rule {:?}; `cltrace check --help` lists them", name.trim())
        };
        Ok(Self { rule, place: place.trim().parse()?, text: text.trim().into() })
    }
}

impl Suppression {
    /// Reads one suppression from each line. `#` starts a comment at a line's start or after a blank.
    pub fn read(file: &Path) -> Result<Vec<Self>> {
        let bytes = text_file::read(file).with_context(|| format!("cannot read {file:?}"))?;
        let mut all = Vec::new();
        for (line, number) in text_file::lines(&bytes).zip(1..) {
            let line = String::from_utf8_lossy(line);
            let starts_comment = |&(at, _): &(usize, _)| {
                line[..at].chars().next_back().is_none_or(char::is_whitespace)
            };
            let end = line.match_indices('#').find(starts_comment).map_or(line.len(), |it| it.0);
            let entry = line[..end].trim();
            if !entry.is_empty() {
                all.push(
                    entry.parse().with_context(|| format!("{file:?}, line {number}: {entry:?}"))?,
                );
            }
        }
        Ok(all)
    }

    fn matches(&self, finding: &Finding) -> bool {
        let frame = finding.site.location().frame();
        let ends = |whole: &Option<String>, end: &Path| {
            whole.as_ref().is_some_and(|it| path(it).ends_with(end))
        };
        self.rule == finding.rule.id
            && match &self.place {
                SuppressedLocation::Source(file, line) => {
                    let in_kernel = finding.diagnostic.in_kernel.as_ref();
                    let in_kernel =
                        in_kernel.and_then(|it| it.fault.place.as_ref()?.location.rsplit_once(':'));
                    let in_kernel =
                        in_kernel.map(|(file, line)| (Some(file.into()), line.parse().ok()));
                    let mut places =
                        in_kernel.into_iter().chain([(frame.file.clone(), frame.line)]);
                    places.any(|(its, number)| {
                        ends(&its, file) && line.is_none_or(|line| number == Some(line))
                    })
                }
                SuppressedLocation::Module(module, offset) => {
                    frame.offset == *offset
                        && (ends(&frame.module, module)
                            || frame.short() == format!("{}+{offset:#x}", module.display()))
                }
            }
    }
}

impl CheckReport {
    pub fn suppress(&mut self, entries: &[Suppression]) {
        let unused =
            entries.iter().filter(|entry| !self.findings.iter().any(|it| entry.matches(it)));
        self.unused_suppressions = unused.map(|entry| entry.text.clone()).collect();
        let is_named = |finding: &mut Finding| entries.iter().any(|entry| entry.matches(finding));
        self.suppressed = self.findings.extract_if(.., is_named).count() as u64;
    }
}
