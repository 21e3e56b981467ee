//! Plays a trace back in time order, keeping only what is alive in memory.

use super::merge::Merge;
use super::objects::Objects;
use super::{Call, Loss, Outcome, Trace, Watcher};
use anyhow::Result;
use collector::read::{Ending, Fate};

/// Something that happened.
pub enum Event<'a> {
    Call(&'a Call<'a>),
}

impl Trace {
    /// Shows every event to `observer`. Returns all that the trace lacks, with what came to light
    /// on the way.
    pub fn replay(
        &self,
        watcher: &dyn Watcher,
        mut observer: impl FnMut(Event) -> Result<()>,
    ) -> Result<Vec<Loss>> {
        let mut merge = Merge::new(self);
        let mut objects: Vec<Objects> =
            self.processes.iter().map(|process| Objects::new(&process.recording.table)).collect();
        let mut id = 0;
        while let Some(cursor) = merge.advance() {
            id += 1;
            let (process, raw, start) = (cursor.process, &cursor.call, cursor.start);
            let outcome = match (raw.ending, process.recording.fate) {
                (Ending::Returned(end), _) => Outcome::Returned(process.clock.time(end).max(start)),
                (Ending::Never, Fate::Running) => Outcome::InProgress,
                (Ending::Never, Fate::Exited | Fate::Vanished) => Outcome::NeverReturned,
                (Ending::Never, Fate::Unknown) | (Ending::Lost, _) => Outcome::Unknown,
            };
            let objects = &mut objects[process.index];
            objects.observe(raw, start, outcome.end());
            observer(Event::Call(&Call {
                id,
                process,
                tid: cursor.tid,
                thread_name: &cursor.calls.thread_name,
                signature: &process.recording.table[raw.function],
                start,
                outcome,
                raw,
                objects,
            }))?;
            if id % 4096 == 0 {
                watcher.progress("reading", merge.progress.0, merge.progress.1);
            }
        }
        Ok(self.losses.iter().cloned().chain(merge.losses).collect())
    }
}
