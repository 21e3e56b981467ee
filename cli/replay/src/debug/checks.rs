//! Runs a kernel that crashes, or that writes over its log, under the bounds checks of `sanitize`. Those are
//! added to the source that the debugger's pass has written.

use super::Debuggee;
use crate::arrays::statistics::coordinates;
use crate::checks::Checker;
use anyhow::Result;
use collector::sanitizer::{Check, Checks};
use kernel::record::StopId;
use std::sync::Arc;

impl Debuggee {
    /// `why` is what the kernel has done. False if it has the checks already.
    pub(super) fn start_checks(&mut self, why: &str) -> Result<bool> {
        if self.checker.is_some() {
            return Ok(false);
        }
        let checks = Checks::NONE.with(Check::OutOfBounds).with(Check::Misaligned);
        let checker = Arc::new(Checker::start(&(self.host.library)()?, checks)?);
        self.session.check_with(checker.clone());
        (self.checker, self.restraints.checks_bounds, self.has_run) = (Some(checker), true, false);
        self.printed.set_len(0)?;
        self.note(format!("{why}, so it runs with bounds checks, which skip a bad write and make a bad read give zero"));
        Ok(true)
    }

    /// Takes the faults of the latest run, and notes the first one if `is_news`.
    pub(super) fn take_faults(&mut self, is_news: bool) {
        let verdicts = self.checker.iter().flat_map(|it| it.take_verdicts());
        let first = verdicts.flat_map(|it| it.faults).find_map(|fault| {
            let place = fault.place?;
            let stop = StopId(place.location.split(':').next()?.parse().ok()?);
            let line =
                self.outline.line_name(self.outline.stops().find(|it| it.0 == stop)?.1.place);
            Some(format!(
                "the first bad access is at {line}, in work-item {}",
                coordinates(&place.work_item)
            ))
        });
        first.filter(|_| is_news).into_iter().for_each(|it| self.note(it));
    }
}
