//! What `cltrace sanitize` adds to a run: the rewriter, and the faults that it shows as they occur.

use super::caches::{self, Overlay};
use super::environment::Environment;
use analysis::check::sanitized::KernelFault;
use anyhow::{Result, ensure};
use collector::format::verdict::{FaultKey, Verdict};
use collector::options::{self, Settings};
use collector::rewriting::Selection;
use model::{Live, Site, TraceItem};
use rewriter::Rewriter;
use rustc_hash::FxHashSet;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// The most faults that are shown during the run.
const MAX_SHOWN: usize = 50;

/// Shows each fault the first time that it occurs.
struct Display {
    trace: PathBuf,
    /// It is opened for the first fault.
    live: Option<Live>,
    shown: FxHashSet<FaultKey>,
}

impl Display {
    /// The line that enqueued a launch. None if the trace was read past that call for an earlier fault, as it
    /// may be for a launch that a user event held back.
    fn site(&mut self, pid: u32, verdict: &Verdict) -> Option<Site> {
        self.live =
            self.live.take().or_else(|| Live::open(std::slice::from_ref(&self.trace), &[]).ok());
        let (live, mut site) = (self.live.as_mut()?, None);
        let find = |item: TraceItem| {
            if let TraceItem::Call(call, _) = item
                && (call.process.pid, call.key()) == (pid, verdict.call)
            {
                site = Some(call.site());
            }
            Ok(())
        };
        live.advance(None, find).ok()?;
        let mut open = live.open_calls().map(|it| it.0);
        site.or_else(|| {
            Some(open.find(|it| (it.process.pid, it.key()) == (pid, verdict.call))?.site())
        })
    }

    fn show(&mut self, pid: u32, verdict: &Verdict) {
        let mut site = None;
        for fault in &verdict.faults {
            if self.shown.len() > MAX_SHOWN || !self.shown.insert(fault.key(&verdict.kernel)) {
                continue;
            }
            if self.shown.len() > MAX_SHOWN {
                return terminal::say(
                    "further faults are only recorded; `cltrace check` lists them all",
                );
            }
            let site = site.get_or_insert_with(|| self.site(pid, verdict));
            let text = output::findings::live(&KernelFault::of(verdict, fault), site.as_ref());
            // A closed stderr is no reason to fail.
            _ = anstream::stderr().write_all(text.as_bytes());
        }
    }
}

/// What must last until the application has ended.
pub struct Sanitizer {
    rewriter: Rewriter,
    _caches: Option<Overlay>,
}

/// Opens the rewriter, and gives the application what leads it there.
pub fn prepare(
    selection: &Selection,
    (argv, settings): (&[OsString], &Settings),
    environment: &mut Environment,
) -> Result<Sanitizer> {
    let rewriter = Rewriter::open(selection)?;
    let (name, value) = rewriter.variable();
    environment.variables.insert(name.into(), value.into());
    ensure!(
        settings.get(&options::KEEP_LAST).is_none(),
        "sanitize cannot have keep-last, which would drop the launches that have faults"
    );
    Ok(Sanitizer { rewriter, _caches: caches::bypass(argv, environment)? })
}

/// Comes once the application has started.
pub fn serve(Sanitizer { rewriter, .. }: &Sanitizer, trace: &Path) -> Result<()> {
    let display =
        Mutex::new(Display { trace: trace.into(), live: None, shown: FxHashSet::default() });
    rewriter.serve(move |pid, verdict| _ = display.lock().map(|mut it| it.show(pid, &verdict)))
}

/// Closes the rewriter once the application has ended. Returns what the user must be told.
pub fn close(sanitizer: Sanitizer) -> Vec<String> {
    let explain = |kernel: String| {
        format!(
            "a process ended while the driver was building `{kernel}` with checks; if that was a crash, the \
             driver's compiler is at fault and not the application, and --skip {kernel} avoids it"
        )
    };
    sanitizer.rewriter.unfinished_builds().into_iter().map(explain).collect()
}
