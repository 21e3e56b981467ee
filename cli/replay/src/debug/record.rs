//! The entries that one work-item logs. They are fetched a page at a time, each in a run of its own.

use super::runs::{Build, Log, Request};
use super::{Debuggee, WorkItems};
use anyhow::{Result, bail};
use kernel::record::log::{self, Entry};
use kernel::record::{ObjectId, Plan, Site};
use kernel::syntax::Place;
use std::ops::Range;
use std::sync::Arc;

/// The entries of the first page. Each page has twice as many as the one before, up to the second number.
const PAGE: [u64; 2] = [1 << 20, 1 << 23];

struct Page {
    entries: Range<u64>,
    /// Of all entries up to its end.
    hash: u64,
    has_more: bool,
}

pub(super) struct Record {
    pub item: u64,
    pub sites: Arc<[Site]>,
    pages: Vec<Page>,
    /// The index of the page that is in memory, and its entries.
    loaded: (usize, Vec<Entry>),
}

impl Debuggee {
    /// Has records hold more than stops and stores, as [`Plan::Record`] describes. It comes before the first.
    pub fn record_also(&mut self, has_results: bool, reads_on: Option<Place>) -> Result<()> {
        self.recording = Some(self.build(Plan::Record { has_results, reads_on })?);
        Ok(())
    }

    fn run_recording(&mut self, request: &Request) -> Result<(Log, Arc<[Site]>)> {
        let build = self.recording.take();
        let mut build: Build = build
            .map_or_else(|| self.build(Plan::Record { has_results: false, reads_on: None }), Ok)?;
        let log = self.run(&mut build, request);
        Ok((log?, self.recording.insert(build).sites.clone()))
    }

    /// The work-items that write a byte of an object, or a pixel. For local memory they are those of the
    /// work-group of `item`.
    pub fn writers(&mut self, object: ObjectId, offset: i64, item: u64) -> Result<WorkItems> {
        let request = Request {
            item: Some(item),
            written: Some((object, offset)),
            bits_per_item: 1,
            ..Request::default()
        };
        Ok(WorkItems(self.run_recording(&request)?.0.items))
    }
}

impl Record {
    pub fn new(debuggee: &mut Debuggee, item: u64) -> Result<Self> {
        let mut record =
            Self { item, sites: Arc::default(), pages: Vec::new(), loaded: (0, Vec::new()) };
        record.load(debuggee, 0)?;
        Ok(record)
    }

    /// Loads a known page, or the next.
    fn load(&mut self, debuggee: &mut Debuggee, page: usize) -> Result<()> {
        let (first, before) = page
            .checked_sub(1)
            .map_or((0, 0), |it| (self.pages[it].entries.end, self.pages[it].hash));
        let entries = first..first + (PAGE[0] << page.min(32)).min(PAGE[1]);
        let is_first = !debuggee.has_run;
        let (log, sites) = debuggee.run_recording(&Request {
            item: Some(self.item),
            entries,
            ..Request::default()
        })?;
        let is_whole = log::hash(before, &log.entries) == log.hash && !log.entries.is_empty();
        if !is_whole && page == 0 {
            if debuggee.start_checks("the kernel writes over the debugger's record")? {
                return self.load(debuggee, page);
            }
            bail!(
                "the kernel has written over the debugger's record; `cltrace replay --sanitize` finds such writes"
            );
        } else if !is_whole || self.pages.get(page).is_some_and(|it| it.hash != log.hash) {
            let name = debuggee.grid.name(self.item);
            bail!(
                "this part of the record needs another run, but two runs of work-item {name} disagree: the kernel is nondeterministic"
            );
        }
        if is_first {
            debuggee.check_outputs(&log)?;
        }
        let entries = first..first + log.entries.len() as u64;
        self.pages.extend((page == self.pages.len()).then_some(Page {
            entries,
            hash: log.hash,
            has_more: log.has_more,
        }));
        (self.loaded, self.sites) = ((page, log.entries), sites);
        Ok(())
    }

    /// Where the page after the loaded one begins.
    pub fn end_of_page(&self) -> u64 {
        self.pages[self.loaded.0].entries.end
    }

    /// None after the last. `number` is at most one past the entries that have been asked for.
    pub fn entry(&mut self, debuggee: &mut Debuggee, number: u64) -> Result<Option<Entry>> {
        if !self.pages[self.loaded.0].entries.contains(&number) {
            let page = self.pages.partition_point(|it| it.entries.end <= number);
            if page == self.pages.len() && !self.pages[page - 1].has_more {
                return Ok(None);
            }
            self.load(debuggee, page)?;
        }
        let (page, entries) = &self.loaded;
        Ok(entries.get((number - self.pages[*page].entries.start) as usize).copied())
    }
}
