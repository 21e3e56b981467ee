//! `cltrace dump`.

use super::inputs::Inputs;
use crate::analysis::filter::Filter;
use crate::model::{Loss, Site, Trace, TraceItem};
use crate::output::json::{self, Record};
use crate::output::listing::{self, Limits};
use crate::output::{self, Progress, place};
use anyhow::Result;
use std::collections::HashSet;
use std::io::{IsTerminal, Write};
use std::time::Duration;

#[derive(clap::Args)]
pub struct Dump {
    #[command(flatten)]
    inputs: Inputs,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    /// Print long strings and arrays whole, as --json always does
    #[arg(long)]
    full: bool,
    /// Print where in the application each call was made, as --json always does
    #[arg(short, long)]
    locations: bool,
    /// Go on as the trace grows, until its processes have ended
    #[arg(long)]
    follow: bool,
    #[command(flatten)]
    filter: Filter,
}

impl Dump {
    pub fn execute(self) -> Result<()> {
        if self.follow {
            return self.follow();
        }
        let mut progress = Progress::new();
        let trace = self.inputs.open(&progress)?;
        self.filter.check(&trace)?;
        if std::io::stdout().is_terminal() || is_piped() {
            progress = Progress::hidden();
        }
        // A pager or `head` may end this command before its last lines.
        output::warn_of(&trace.losses);

        let mut out = output::results();

        for process in trace.processes.iter().filter(|p| self.filter.accepts_process(p.pid)) {
            self.print(&mut out, &**process, listing::process)?;
        }
        let losses = trace.walk(&progress, |event| self.show(&mut out, event))?;
        drop(progress);
        self.end(&mut out, &trace, &losses)?;
        output::warn_of(&losses[trace.losses.len()..]);
        Ok(())
    }

    fn follow(&self) -> Result<()> {
        let (mut live, mut out, mut known) =
            (self.inputs.follow()?, output::results(), HashSet::new());
        self.filter.check(&live.trace)?;
        while !live.has_ended() {
            live.advance(None, |event| {
                if let TraceItem::Call(call, _) = event
                    && known.insert(call.process.recording.id)
                    && self.filter.accepts_process(call.process.pid)
                {
                    self.print(&mut out, call.process, listing::process)?;
                }
                self.show(&mut out, event)
            })?;
            out.flush()?;
            std::thread::sleep(Duration::from_millis(100));
        }
        let trace = live.finish(|event| self.show(&mut out, event))?;
        self.end(&mut out, &trace, &trace.losses)?;
        output::warn_of(&trace.losses);
        Ok(())
    }

    fn show(&self, out: &mut impl Write, event: TraceItem) -> Result<()> {
        let limits = if self.full { Limits::FULL } else { Limits::SHORT };
        match event {
            _ if !self.filter.accepts(event) => Ok(()),
            TraceItem::Call(call, _) => self.print(out, call, |call| {
                listing::call(call, limits) + &self.location(|| call.site())
            }),
            TraceItem::Command(command) => {
                self.print(out, command, |command| listing::command(command, limits))
            }
            TraceItem::Range(process, range) => {
                self.print(out, &(process, range), |_| listing::range(process, range))
            }
            TraceItem::Allocation(_)
            | TraceItem::Program(..)
            | TraceItem::Capture(_)
            | TraceItem::ProcessEnd(_) => Ok(()),
        }
    }

    fn end(&self, out: &mut impl Write, trace: &Trace, losses: &[Loss]) -> Result<()> {
        for loss in losses {
            self.print(out, loss, |loss| format!("lost: {}", listing::loss(loss)))?;
        }
        trace.runs.iter().try_for_each(|run| self.print(out, run, listing::run))?;
        Ok(out.flush()?)
    }

    fn location(&self, site: impl FnOnce() -> Site) -> String {
        let Some(site) = self.locations.then(site) else { return String::new() };
        let callers =
            place::callers(site.location()).map(|caller| format!("\n{:14}from {caller}", ""));
        format!(" at {}", place::frame(site.location().frame())) + &callers.collect::<String>()
    }

    fn print<T: Record>(
        &self,
        out: &mut impl Write,
        record: &T,
        as_text: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        if self.json {
            json::write_line(out, record)
        } else {
            Ok(writeln!(out, "{}", as_text(record))?)
        }
    }
}

/// Whatever reads the pipe is likely to draw on the same terminal as a progress bar would.
fn is_piped() -> bool {
    use std::os::unix::fs::FileTypeExt;
    std::fs::metadata("/dev/stdout").is_ok_and(|stdout| stdout.file_type().is_fifo())
}
