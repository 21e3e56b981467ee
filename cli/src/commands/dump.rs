//! `cltrace dump`.

use super::inputs::Inputs;
use crate::analysis::filter::Filter;
use crate::model::{Event, Site};
use crate::output::json::{self, Record};
use crate::output::listing::{self, Limits};
use crate::output::{self, Progress, place};
use anyhow::Result;
use std::io::{IsTerminal, Write};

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
    #[command(flatten)]
    filter: Filter,
}

impl Dump {
    pub fn execute(self) -> Result<()> {
        let mut progress = Progress::new();
        let trace = self.inputs.open(&progress)?;
        self.filter.check(&trace)?;
        if std::io::stdout().is_terminal() || is_piped() {
            progress = Progress::hidden();
        }
        // A pager or `head` may end this command before its last lines.
        output::warn_of(&trace.losses);

        let mut out = output::results();
        let limits = if self.full { Limits::FULL } else { Limits::SHORT };
        for process in trace.processes.iter().filter(|p| self.filter.accepts_process(p.pid)) {
            self.print(&mut out, &**process, listing::process)?;
        }
        let losses = trace.replay(&progress, |event| match event {
            _ if !self.filter.accepts(event) => Ok(()),
            Event::Call(call, _) => self.print(&mut out, call, |call| {
                listing::call(call, limits) + &self.location(|| call.site())
            }),
            Event::Command(command) => {
                self.print(&mut out, command, |command| listing::command(command, limits))
            }
            Event::Allocation(_) | Event::Program(..) | Event::Capture(_) => Ok(()),
        })?;
        drop(progress);
        for loss in &losses {
            self.print(&mut out, loss, |loss| format!("lost: {}", listing::loss(loss)))?;
        }
        for run in &trace.runs {
            self.print(&mut out, run, listing::run)?;
        }
        out.flush()?;
        output::warn_of(&losses[trace.losses.len()..]);
        Ok(())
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
