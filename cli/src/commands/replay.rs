//! `cltrace replay`.

use crate::debugger::{Console, stepper};
use crate::model::Trace;
use crate::output::{self, Progress, escape, say};
use crate::replay::capture::Capture;
use crate::replay::compare::{self, Tolerance};
use crate::replay::job::{self, Job};
use crate::replay::launches;
use crate::replay::recipe::{self, Edits, Purpose, Recipe};
use crate::replay::report::Report;
use crate::replay::whole::{self, sanitize::Sanitized};
use anyhow::{Context, Result, bail, ensure};
use collector::format::capture::Side;
use collector::selector::Selector;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("simulated").args(["sanitize", "step"]).conflicts_with_all(["device", "repeat"])))]
pub struct Replay {
    /// A trace that was recorded with --capture or --capture-all. Replaying runs the code that is in it
    trace: PathBuf,
    /// Run all that --capture-all has recorded
    #[arg(long, conflicts_with_all = ["launch", "repeat", "source", "options", "local", "step", "print_source"])]
    all: bool,
    /// Only run and time it
    #[arg(long, requires = "all", conflicts_with = "sanitize")]
    no_compare: bool,
    /// Only these of its captured launches
    #[arg(long, value_name = "KERNEL[:N]")]
    launch: Option<Selector>,
    /// Part of a device's name, or PLATFORM.DEVICE by number [default: one like the captured]
    #[arg(long)]
    device: Option<String>,
    /// Time so many runs after the first [default: 10, or fewer within 3 seconds]
    #[arg(long, value_name = "N")]
    repeat: Option<u32>,
    /// Build this source instead
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// Build with these options instead; the captured headers are still found
    #[arg(long, allow_hyphen_values = true)]
    options: Option<OsString>,
    /// Use this local size instead, such as 64 or 16x16, or auto
    #[arg(long, visible_alias = "local-size", value_name = "SIZE", value_parser = local_size)]
    local: Option<::std::vec::Vec<u64>>,
    #[command(flatten)]
    tolerance: Tolerance,
    /// Look for accesses out of bounds, data races and uninitialised values, in Oclgrind
    #[arg(long)]
    sanitize: bool,
    /// Run only the first and the last work-group
    #[arg(long, requires = "sanitize")]
    quick: bool,
    /// Step through the kernel, in Oclgrind
    #[arg(long, conflicts_with = "json")]
    step: bool,
    /// Take the commands for --step from FILE, one a line
    #[arg(long, value_name = "FILE", requires = "step")]
    commands: Option<PathBuf>,
    /// Print the captured source, to edit for --source, and run nothing
    #[arg(long, conflicts_with_all = ["simulated", "json", "source"])]
    print_source: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn local_size(text: &str) -> Result<Vec<u64>> {
    let sides = text
        .split(['x', ','])
        .filter(|_| text != "auto")
        .map(|side| side.parse().ok().filter(|&side| side > 0));
    sides.collect::<Option<_>>().context("a local size is like 64 or 16x16, or auto")
}

impl Replay {
    fn replay_all(&self) -> Result<ExitCode> {
        let progress = Progress::new();
        if self.sanitize {
            let found = Sanitized::of(&self.trace, self.quick, &progress)?;
            drop(progress);
            let text =
                if self.json { serde_json::to_string_pretty(&found)? + "\n" } else { found.text() };
            let status = output::print_verdict(&text, !found.launches.is_empty())?;
            return Ok(if found.launches.is_empty() && !found.is_complete() {
                crate::BAD_INPUT.into()
            } else {
                status
            });
        }
        let request = whole::Request {
            path: &self.trace,
            device: self.device.as_deref(),
            against: None,
            tolerance: Some(self.tolerance).filter(|_| !self.no_compare),
            printed: if self.json { || std::io::stderr().into() } else { Stdio::inherit },
        };
        let verdict = request.run(&progress)?;
        drop(progress);
        verdict.print(false, self.json)
    }

    fn edits(&self) -> Result<Edits> {
        let read = |path: &PathBuf| {
            let text = collector::text_file::read(path)
                .with_context(|| format!("cannot read {path:?}"))?;
            ensure!(!text.trim_ascii().is_empty(), "{path:?} is empty");
            Ok((path.clone(), text))
        };
        Ok(Edits {
            source: self.source.as_ref().map(read).transpose()?,
            options: self.options.clone().map(OsString::into_vec),
        })
    }

    fn run(&self, capture: &Capture, edits: &Edits, report: &mut Report) -> Result<()> {
        capture.check()?;
        let directory = capture.directory.as_deref().context("its memory was not kept")?;
        let (recipe, _) = Recipe::of(capture, directory, edits, Purpose::Run)?;
        let job =
            Job { device: self.device.clone(), repeats: self.repeat, ..Job::new(capture, recipe) };
        let [program, args @ ..] = job.post(directory)?;
        // What the kernel prints must not get into the JSON.
        let printed = if self.json { std::io::stderr().into() } else { Stdio::inherit() };
        let status =
            Command::new(program).args(args).stdin(Stdio::null()).stdout(printed).status()?;
        let progress = job::Progress::after(directory, status)?;
        (report.device, report.times_ns) = (progress.device, progress.times);
        report.times_ns.sort_unstable();
        match (progress.error, capture.lack(Side::After)) {
            (Some(error), _) if progress.has_launched => report.crash = Some(error),
            (Some(error), _) => bail!(
                "{}{error}{}",
                report.device.iter().map(|it| format!("on {it}, ")).collect::<String>(),
                unresolved(capture)
            ),
            (None, Some(lack)) => {
                report.verdict.caveats.push(format!("there are no outputs to compare with: {lack}"))
            }
            (None, None) => {
                report.outputs =
                    compare::outputs(capture, directory, &progress.types, self.tolerance)?;
            }
        }
        Ok(())
    }

    /// Returns nothing where it has only shown something.
    fn replay(&self, capture: &mut Capture, edits: &Edits) -> Result<Option<Report>> {
        if let Some(local) = &self.local {
            let dimensions = capture.launch.global.len();
            ensure!(
                local.is_empty() || local.len() == dimensions,
                "--local needs as many numbers as its global size, {}",
                output::listing::sizes(&capture.launch.global)
            );
            capture.launch.local = local.clone();
        }
        let mut report = Report::new(capture, &self.trace);
        if self.print_source {
            let source = recipe::parts(capture)?[0]
                .code
                .source
                .as_ref()
                .context("the application did not give it as source")?;
            let is_shown = std::io::IsTerminal::is_terminal(&std::io::stdout());
            std::io::stdout().write_all(&if is_shown {
                escape::lines(source).into_bytes()
            } else {
                source.clone()
            })?;
        } else if self.step {
            let mut console = Console::new(self.commands.as_deref(), true)?;
            stepper::step(capture, edits, &mut console)?;
        } else if self.sanitize {
            return Report::sanitized(capture, &self.trace, edits, self.quick).map(Some);
        } else {
            return self.run(capture, edits, &mut report).map(|()| Some(report));
        }
        Ok(None)
    }

    pub fn execute(self) -> Result<ExitCode> {
        if self.all {
            return self.replay_all();
        }
        let (edits, scratch) =
            (self.edits()?, tempfile::Builder::new().prefix("cltrace-").tempdir()?);
        let progress = Progress::new();
        let trace = Trace::open(std::slice::from_ref(&self.trace), &[], &progress)?;
        let mut captures =
            launches::find(&self.trace, &trace, self.launch.as_ref(), scratch.path(), &progress)?;
        drop(progress);
        if captures.len() > 1 && (self.step || self.print_source) {
            say(&format!(
                "this is the first of {} captured launches; --launch chooses another",
                captures.len()
            ));
            captures.truncate(1);
        }
        let (mut reports, mut has_failed) = (Vec::new(), false);
        for capture in &mut captures {
            match self.replay(capture, &edits) {
                Ok(report) => reports.extend(report),
                Err(error) => {
                    has_failed = true;
                    format!("cannot replay {}: {error:#}", capture.title()).lines().for_each(say);
                }
            }
        }
        let text = match self.json {
            true => serde_json::to_string_pretty(&serde_json::json!({"launches": reports}))? + "\n",
            false => reports.iter().map(Report::text).collect::<Vec<_>>().join("\n"),
        };
        let status = output::print_verdict(&text, reports.iter().any(Report::has_fault))?;
        Ok(if has_failed { ExitCode::from(crate::BAD_INPUT) } else { status })
    }
}

/// The includes that led to no file when it was captured.
fn unresolved(capture: &Capture) -> String {
    let parts = recipe::parts(capture).unwrap_or_default();
    let operands =
        parts.iter().flat_map(|part| &part.headers).flat_map(|headers| &headers.unresolved);
    operands
        .map(|operand| {
            format!(
                "\nnot captured: no file was found for #include {}",
                String::from_utf8_lossy(operand)
            )
        })
        .collect()
}
