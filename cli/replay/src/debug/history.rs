//! Moves through the record of one work-item, forwards and backwards.

use super::record::Record;
use super::{Debuggee, State};
use anyhow::{Result, ensure};
use kernel::record::{Site, ValueSite};

pub struct History {
    record: Record,
    /// The state at the start of each page that has been reached. Going back is going forwards from one.
    checkpoints: Vec<State>,
    state: State,
}

impl History {
    /// Records a work-item, and stops it at the kernel's start.
    pub fn new(debuggee: &mut Debuggee, item: u64) -> Result<Self> {
        let record = Record::new(debuggee, item)?;
        let mut history =
            Self { record, checkpoints: vec![State::default()], state: State::default() };
        ensure!(history.advance_within(debuggee, u64::MAX)?, "the work-item has not run");
        Ok(history)
    }

    pub fn item(&self) -> u64 {
        self.record.item
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// The site of a value that the state has.
    pub fn site(&self, index: usize) -> Option<&ValueSite> {
        if let Site::Value(site) = self.record.sites.get(index)? { Some(site) } else { None }
    }

    /// Takes entries up to the next stop, but no more than `limit` in all.
    fn advance_within(&mut self, debuggee: &mut Debuggee, limit: u64) -> Result<bool> {
        while self.state.taken < limit && !self.state.was_cut {
            let taken = self.state.taken;
            if taken == self.record.end_of_page()
                && self.checkpoints.last().is_some_and(|it| it.taken < taken)
            {
                self.checkpoints.push(self.state.clone());
            }
            let Some(entry) = self.record.entry(debuggee, taken)? else { break };
            if self.state.take(entry, &self.record.sites, &debuggee.outline) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Goes to the next stop. False at the end of the record.
    pub fn advance(&mut self, debuggee: &mut Debuggee) -> Result<bool> {
        let position = self.state.position();
        self.advance_within(debuggee, u64::MAX)
            .or_else(|error| self.seek(debuggee, position).and(Err(error)))
    }

    /// Goes to the first stop at or after a position that it has been at.
    pub fn seek(&mut self, debuggee: &mut Debuggee, position: u64) -> Result<()> {
        let page = self.checkpoints.partition_point(|it| it.taken < position).saturating_sub(1);
        self.state = self.checkpoints[page].clone();
        while self.advance_within(debuggee, u64::MAX)? && self.state.taken < position {}
        Ok(())
    }

    /// Shows `find` the stops up to the current one, and goes to the last earlier position that it returns.
    /// Without any it goes to the start, and returns false.
    pub fn go_back(
        &mut self,
        debuggee: &mut Debuggee,
        mut find: impl FnMut(&mut Debuggee, &State) -> Result<Option<u64>>,
    ) -> Result<bool> {
        let (origin, mut found) = (self.state.position(), None);
        let mut search = || {
            let mut end = origin;
            for page in (0..self.checkpoints.partition_point(|it| it.taken < origin)).rev() {
                self.state = self.checkpoints[page].clone();
                while self.advance_within(debuggee, end)? {
                    found = found.max(find(debuggee, &self.state)?.filter(|&it| it < origin));
                }
                if found.is_some() {
                    break;
                }
                end = self.checkpoints[page].taken;
            }
            Ok(())
        };
        match search() {
            Ok(()) => self.seek(debuggee, found.unwrap_or(0)).map(|()| found.is_some()),
            Err(error) => self.seek(debuggee, origin).and(Err(error)),
        }
    }
}
