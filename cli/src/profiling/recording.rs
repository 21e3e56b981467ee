//! Runs an application so that a typical launch of each kernel that matters is captured.
//!
//! Which those are is known only once the application has ended, so it runs twice. A single run has to
//! capture several launches of every kernel instead, which takes as much memory as they all have.

use crate::launch::application::{Application, Recording};
use crate::launch::rerun::Input;
use crate::launch::{caches, program, signals};
use anyhow::{Result, bail, ensure};
use collector::selector::Selector;
use collector::{cluster, kernel_name, options};
use model::Trace;
use output::listing;
use profile::typical::{self, KernelHistory};
use replay::scratch::Scratch;
use std::process::Stdio;
use terminal::{Progress, say, units};

/// The launches of each kernel that a single run captures.
const ORDINALS: [u64; 6] = [1, 2, 8, 64, 512, 4096];

/// After these, the user does not want more to happen. Ctrl-C only ends an application that would go on.
const FINAL_SIGNALS: [i32; 3] = [libc::SIGHUP, libc::SIGTERM, libc::SIGKILL];

/// The most kernels that an error message lists.
const MAX_LISTED: usize = 10;

pub struct Recorded {
    pub recording: Recording,
    /// The kernels of a run in which nothing was captured, if there was such a run.
    pub kernels: Option<Vec<KernelHistory>>,
}

pub struct Recorder<'a> {
    /// The kernels that the user has named.
    pub wanted: &'a [Selector],
    pub runs_once: bool,
    /// Where the application prints.
    pub printed: fn() -> Stdio,
}

/// The inner error is the status to exit with.
fn run(
    mut application: Application,
    [stdin, stdout]: [Stdio; 2],
    input: Option<&Input>,
) -> Result<Result<Recording, u8>> {
    let _caches = caches::bypass(&application.argv, &mut application.environment)?;
    let mut started = match application.start(|command| _ = command.stdin(stdin).stdout(stdout))? {
        Ok(started) => started,
        Err(status) => return Ok(Err(status)),
    };
    input.map(|it| it.feed(&mut started.child)).transpose()?;
    let (run, recording) = started.wait()?;
    // An interruption from here on leaves the profile unfinished, whatever the application's status was.
    signals::keep_status(terminal::BAD_INPUT);
    say(&listing::run(&run));
    Ok(match run.signal.filter(|it| FINAL_SIGNALS.contains(it)) {
        Some(signal) => Err(signals::shell_status(None, Some(signal))),
        None => Ok(recording),
    })
}

/// The kernels that are wanted, or that matter. It fails if there is none.
pub fn choose<'a>(all: &'a [KernelHistory], wanted: &[Selector]) -> Result<Vec<&'a KernelHistory>> {
    ensure!(!all.is_empty(), "the application launched no kernel");
    if let Some(unmatched) = wanted.iter().find(|own| !all.iter().any(|it| own.names(&it.name))) {
        let names: Vec<_> =
            all.iter().take(MAX_LISTED).map(|it| kernel_name::short(&it.name)).collect();
        bail!(
            "no kernel matches `{}`; those with the most time are {}",
            unmatched.kernel,
            names.join(", ")
        );
    }
    Ok(typical::choose(all, wanted))
}

impl Recorder<'_> {
    /// The value of `--capture` for a single run, if that will do.
    fn single_run(&self) -> Option<String> {
        let spread = |kernel: &str| ORDINALS.map(|ordinal| format!("{kernel}:{ordinal}")).join(",");
        let each = self.wanted.iter().map(|it| match it.ordinals {
            Some(_) => Some(it.to_string()),
            None => self.runs_once.then(|| spread(&it.kernel)),
        });
        match self.wanted {
            [] => self.runs_once.then(|| spread("*")),
            _ => Some(each.collect::<Option<Vec<_>>>()?.join(",")),
        }
    }

    /// The inner error is the status to exit with.
    pub fn record(&self, mut application: Application) -> Result<Result<Recorded, u8>> {
        let scratch = Scratch::new()?;
        let settings = &mut application.settings;
        let captures =
            settings.get(&options::CAPTURE).is_some() || settings.is_on(&options::CAPTURE_ALL);
        let single = self.single_run().filter(|_| !captures);
        if captures || single.is_some() {
            single.into_iter().for_each(|it| settings.set(&options::CAPTURE, it.into()));
            let ended = run(application, [Stdio::inherit(), (self.printed)()], None)?;
            return Ok(ended.map(|recording| Recorded { recording, kernels: None }));
        }

        let (mut first, input) = (application.clone(), Input::of_this_process(scratch.path())?);
        first
            .settings
            .set(&options::OUTPUT, cluster::escape(scratch.path().join("trace").as_os_str()));
        let timing = match run(first, [input.for_first_run(), (self.printed)()], Some(&input))? {
            Ok(recording) => recording,
            Err(status) => return Ok(Err(status)),
        };
        let progress = Progress::new();
        let trace = Trace::open(std::slice::from_ref(&timing.output.path), &[], &progress)?;
        ensure!(
            !trace.processes.is_empty(),
            "no OpenCL call was recorded: {}",
            program::explain_silence(timing.program.as_deref())
        );
        let kernels = typical::kernels(&trace, &progress)?.0;
        drop(progress);

        let (mut selectors, mut titles) = (Vec::new(), Vec::new());
        for kernel in choose(&kernels, self.wanted)? {
            let given = self
                .wanted
                .iter()
                .find(|it| it.names(&kernel.name))
                .and_then(|it| it.ordinals.as_ref());
            let ordinal =
                given.map(|it| *it.start()).or(kernel.typical(None).map(|it| it.1)).unwrap_or(1);
            selectors.push(format!("{}:{ordinal}", kernel.name));
            titles.push(format!(
                "launch {ordinal} of `{}` ({})",
                kernel_name::short(&kernel.name),
                units::percent(kernel.share)
            ));
        }
        say(&format!("running it again, without its output, to capture {}", titles.join(", ")));
        application.settings.set(&options::CAPTURE, selectors.join(",").into());
        let ended = run(application, [input.for_second_run()?, Stdio::null()], None)?;
        Ok(ended.map(|recording| Recorded { recording, kernels: Some(kernels) }))
    }
}
