//! `cltrace dump`.

use super::inputs::Inputs;
use analysis::filter::Filter;
use anyhow::Result;
use model::{Loss, Process, Site, Trace, TraceItem};
use output::batch::{Batch, RowIndex};
use output::json::Json;
use output::listing::{self, Limits, Listing};
use output::pipeline::{self, Batcher};
use output::place;
use output::schema::Record;
use rustc_hash::{FxHashMap, FxHashSet};
use std::io::IsTerminal;
use std::time::Duration;
use terminal::Progress;
use terminal::append::Append;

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

enum Line {
    Row(RowIndex),
    /// A line about a process, a loss or a run. These are rare, so they are encoded straight away.
    Encoded(Vec<u8>),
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
        terminal::warn_of(&trace.losses);
        let losses = self.print(|lines| {
            trace.processes.iter().try_for_each(|process| self.process(lines, process))?;
            let losses =
                trace.list(self.filter.range.until, &progress, |item| self.item(lines, item))?;
            self.end(lines, &trace, &losses).map(|()| losses)
        })?;
        drop(progress);
        terminal::warn_of(&losses[trace.losses.len()..]);
        Ok(())
    }

    fn follow(&self) -> Result<()> {
        let (mut live, mut known) = (self.inputs.follow()?, FxHashSet::default());
        self.filter.check(&live.trace)?;
        while !live.has_ended() {
            self.print(|lines| {
                live.advance(None, |item| {
                    if let TraceItem::Call(call, _) = item
                        && known.insert(call.process.recording.id)
                    {
                        self.process(lines, call.process)?;
                    }
                    self.item(lines, item)
                })
            })?;
            std::thread::sleep(Duration::from_millis(100));
        }
        let trace = self.print(|lines| {
            let trace = live.finish(|item| self.item(lines, item))?;
            self.end(lines, &trace, &trace.losses).map(|()| trace)
        })?;
        terminal::warn_of(&trace.losses);
        Ok(())
    }

    /// Prints the lines that `produce` adds.
    fn print<T>(&self, produce: impl FnOnce(&mut Batcher<Line>) -> Result<T>) -> Result<T> {
        let encode = |batch: &Batch<Line>, out: &mut Vec<u8>| self.encode(batch, out);
        pipeline::to_stream(&mut std::io::stdout(), produce, encode)
    }

    #[inline]
    fn item(&self, lines: &mut Batcher<Line>, item: TraceItem) -> Result<()> {
        let row = self.filter.accepts(item).then(|| lines.store(item)).flatten();
        row.map_or(Ok(()), |row| lines.push(Line::Row(row)))
    }

    fn process(&self, lines: &mut Batcher<Line>, process: &Process) -> Result<()> {
        let is_shown = self.filter.accepts_process(process.pid);
        if is_shown { lines.push(self.line(process, listing::process)) } else { Ok(()) }
    }

    fn end(&self, lines: &mut Batcher<Line>, trace: &Trace, losses: &[Loss]) -> Result<()> {
        for loss in losses {
            lines.push(self.line(loss, |loss| format!("lost: {loss}")))?;
        }
        trace.runs.iter().try_for_each(|run| lines.push(self.line(run, listing::run)))
    }

    fn line<T: Record>(&self, record: &T, as_text: impl FnOnce(&T) -> String) -> Line {
        let mut out = Vec::new();
        match self.json {
            true => Json::new(&mut out).record(record),
            false => _ = out.text(&as_text(record)),
        }
        Line::Encoded(out)
    }

    fn encode(&self, batch: &Batch<Line>, out: &mut Vec<u8>) {
        let limits = if self.full { Limits::FULL } else { Limits::SHORT };
        let mut locations = FxHashMap::default();
        for line in &batch.rows {
            let mut listing = Listing { out, limits };
            match line {
                Line::Encoded(line) => out.extend_from_slice(line),
                Line::Row(row) if self.json => Json::new(out).record(&batch.record(row)),
                Line::Row(RowIndex::Call(index)) => {
                    let call = batch.calls.get(*index);
                    listing.call(&call);
                    if self.locations {
                        let known = locations.entry(std::ptr::from_ref(call.site));
                        out.text(known.or_insert_with(|| location(&call.site.site)));
                    }
                }
                Line::Row(RowIndex::Command(index)) => listing.command(&batch.commands[*index]),
                Line::Row(RowIndex::Range(index)) => {
                    let (process, range) = &batch.ranges[*index];
                    listing.range(process.pid, range);
                }
            }
            out.push(b'\n');
        }
    }
}

fn location(site: &Site) -> String {
    let callers = place::callers(site.location()).map(|caller| format!("\n{:14}from {caller}", ""));
    format!(" at {}", place::frame(site.location().frame())) + &callers.collect::<String>()
}

/// Whatever reads the pipe is likely to draw on the same terminal as a progress bar would.
fn is_piped() -> bool {
    use std::os::unix::fs::FileTypeExt;
    std::fs::metadata("/dev/stdout").is_ok_and(|stdout| stdout.file_type().is_fifo())
}
