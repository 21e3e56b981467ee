//! Adds up the device time and the waiting time that each source line of the application caused.

use model::{Command, Frame, Site, Work};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The most kernels and command types that are named for one line.
const NAMED: usize = 8;

/// One line, in all processes.
#[derive(Serialize)]
pub struct LineTotals {
    pub location: Option<String>,
    pub module_offset: String,
    pub caller: Option<String>,
    pub commands: u64,
    /// The time of the commands that the line enqueued, including estimates for those outside the sample.
    pub device_ns: u64,
    pub estimated: bool,
    pub waits: u64,
    pub waiting_ns: u64,
    /// The kernels and command types that the line enqueued, the largest total first.
    pub names: Vec<Arc<str>>,
    #[serde(skip)]
    pub site: Site,
}

#[derive(Default)]
struct SiteTotals {
    /// By label: their count and their time.
    commands: FxHashMap<Arc<str>, (u64, u64)>,
    is_estimated: bool,
    waits: u64,
    waiting: u64,
}

#[derive(Default)]
pub struct Lines(FxHashMap<Site, SiteTotals>);

/// A note that recommends `--stacks`, if most commands and waits come from inside a library.
pub fn library_caveat(rows: &[LineTotals]) -> Option<String> {
    let is_inside = |row: &&LineTotals| {
        let location = row.site.location();
        let is_foreign = |frame: &Frame| frame.is_wrapper() || frame.is_installed();
        !location.is_whole && location.frame().python.is_none() && is_foreign(location.frame())
    };
    let weight = |row: &LineTotals| row.commands + row.waits;
    let inside: u64 = rows.iter().filter(is_inside).map(weight).sum();
    let (most, all) = (rows.iter().find(is_inside)?, rows.iter().map(weight).sum::<u64>());
    (2 * inside > all).then(|| {
        format!(
            "{} locations, such as {}, are inside a library; record with --stacks to see the lines of yours that lead to them",
            if inside == all { "the" } else { "most" },
            most.site
        )
    })
}

impl Lines {
    pub fn add_wait(&mut self, site: Site, duration: u64) {
        let tally = self.0.entry(site).or_default();
        (tally.waits, tally.waiting) = (tally.waits + 1, tally.waiting.saturating_add(duration));
    }

    pub fn add_command(&mut self, command: &Command) {
        if command.work != Work::Ordering {
            let tally = self.0.entry(command.site.clone()).or_default();
            let (count, time) = tally.commands.entry(command.label.clone()).or_default();
            (*count, *time) = (*count + 1, time.saturating_add(command.device_time().unwrap_or(0)));
            tally.is_estimated |= command.estimate.is_some();
        }
    }

    /// No two processes share a site, so there is nothing to add up.
    pub fn absorb(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The largest cost first. This reads debug information.
    pub fn rows(self) -> Vec<LineTotals> {
        let mut lines: BTreeMap<_, (LineTotals, BTreeMap<Arc<str>, u64>)> = BTreeMap::new();
        let mut sites: Vec<_> = self.0.iter().collect();
        sites.sort_by_key(|(site, _)| &site.location().module_and_offset);
        for (site, tally) in sites {
            let (row, names) = lines.entry(site.line()).or_insert_with(|| {
                let location = site.location();
                let row = LineTotals {
                    location: location.file_and_line.clone(),
                    module_offset: location.module_and_offset.clone(),
                    caller: location.frame().function.clone(),
                    commands: 0,
                    device_ns: 0,
                    estimated: false,
                    waits: 0,
                    waiting_ns: 0,
                    names: Vec::new(),
                    site: site.clone(),
                };
                (row, BTreeMap::new())
            });
            (row.waits, row.waiting_ns) =
                (row.waits + tally.waits, row.waiting_ns.saturating_add(tally.waiting));
            row.estimated |= tally.is_estimated;
            for (name, &(count, time)) in &tally.commands {
                let own = names.entry(name.clone()).or_default();
                (row.commands, row.device_ns, *own) = (
                    row.commands + count,
                    row.device_ns.saturating_add(time),
                    own.saturating_add(time),
                );
            }
        }
        let named = |(row, names): (LineTotals, BTreeMap<Arc<str>, u64>)| {
            let mut names: Vec<_> = names.into_iter().collect();
            names.sort_by_key(|(_, time)| std::cmp::Reverse(*time));
            LineTotals {
                names: names.into_iter().take(NAMED).map(|(name, _)| name).collect(),
                ..row
            }
        };
        let mut rows: Vec<_> = lines.into_values().map(named).collect();
        // Waiting time counts half, since it is mostly for commands that other lines enqueued.
        rows.sort_by_key(|row| {
            std::cmp::Reverse((row.device_ns.max(row.waiting_ns / 2), row.commands))
        });
        rows
    }
}
