//! `cltrace dump`.

use crate::analysis::filter::Filter;
use crate::model::{Event, Trace};
use crate::output::json::{self, Record};
use crate::output::listing::{self, Limits};
use crate::output::{self, Progress};
use anyhow::Result;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Dump {
    /// Trace files
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    /// Print long strings and arrays whole, as --json always does
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    filter: Filter,
}

impl Dump {
    pub fn execute(self) -> Result<()> {
        let mut progress = Progress::new();
        let trace = Trace::open(&self.traces, &progress)?;
        self.filter.check(&trace)?;
        if std::io::stdout().is_terminal() || is_piped() {
            progress = Progress::hidden();
        }
        // A pager or `head` may end this command before its last lines.
        output::warn_of(&trace.losses);

        let mut out = output::results();
        let limits = if self.full { Limits::FULL } else { Limits::SHORT };
        for process in trace.processes.iter().filter(|p| self.filter.accepts_process(p.pid)) {
            self.print(&mut out, process, listing::process)?;
        }
        let losses = trace.replay(&progress, |event| match event {
            _ if !self.filter.accepts(event) => Ok(()),
            Event::Call(call) => self.print(&mut out, call, |call| listing::call(call, limits)),
            Event::Command(command) => {
                self.print(&mut out, command, |command| listing::command(command, limits))
            }
            Event::Allocation(_) | Event::Program(..) => Ok(()),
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
