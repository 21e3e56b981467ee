//! `cltrace profile`.

mod recording;

use crate::launch::application::Request;
use crate::launch::page::WantedPage;
use anyhow::{Result, bail, ensure};
use collector::options::{OUTPUT, SETTINGS};
use collector::selector::Selector;
use machine::choice::Devices;
use model::Trace;
use output::report::kernels::{KernelFile, KernelPage, Part, is_page};
use profile::report::LaunchProfile;
use profile::typical::{self, KernelHistory};
use profile::{Profiler, Target};
use recording::{Recorded, Recorder};
use replay::engine::Zones;
use replay::read::{self, Launches};
use replay::script::{Slice, Store};
use replay::session::LaunchSession;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use terminal::{Progress, say, units};

/// The arguments that only an application's run has a use for.
fn recording_arguments() -> impl Iterator<Item = &'static str> {
    let settings = SETTINGS.iter().map(|it| it.name).filter(|&name| name != OUTPUT.name);
    settings.chain(["command", "args_file", "env_file", "config", "once"])
}

#[derive(clap::Args)]
struct Options {
    /// Only these kernels [default: all that a trace has captured, or those of an application that take most time]
    #[arg(long, value_name = "GLOB", value_parser = Selector::list)]
    kernel: Vec<::std::vec::Vec<Selector>>,
    /// Only this launch
    #[arg(long, value_name = "KERNEL[:N]", conflicts_with = "kernel")]
    launch: Option<Selector>,
    /// P.D as `info` prints it, or a part of a device's, vendor's or platform's name [default: one like the captured]
    #[arg(long)]
    device: Option<String>,
    /// Count with the warps, sectors and banks of this GPU, such as sm_90, gfx1100 or xe2. It gives no times
    #[arg(long = "as", value_name = "GPU")]
    gpu: Option<Target>,
    /// Show every line, limit and change
    #[arg(long)]
    all: bool,
    /// Show the machine code beside the source
    #[arg(long)]
    machine_code: bool,
    /// Add NVIDIA's hardware counters, from Nsight Compute's ncu, and keep its report beside the trace
    #[arg(long)]
    counters: bool,
    /// Measure the device's peaks again
    #[arg(long, conflicts_with = "gpu")]
    measure_peaks: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
#[command(
    override_usage = "cltrace profile [OPTIONS] TRACE\n       cltrace profile [OPTIONS] -- APP [ARGS]...",
    mut_arg(OUTPUT.name, |it| it.help("NAME.html for a page, with an application's trace beside it; any other name is the trace's [env: CLTRACE_OUTPUT]")),
    mut_arg("command", |it| it.trailing_var_arg(false).last(true).required_unless_present("trace"))
)]
pub struct Profile {
    /// A trace that was recorded with --capture or --capture-all. Profiling runs the code that is in it
    #[arg(conflicts_with_all = recording_arguments())]
    trace: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    /// Run the application once and not twice, and capture several launches of every kernel
    #[arg(long)]
    once: bool,
    #[command(flatten, next_help_heading = "Recording")]
    request: Request,
}

/// As `app.blur.3.ncu-rep`, for launch 3 of `blur` in `app.cltrace`.
fn report_path(slice: &Slice) -> PathBuf {
    let kernel = collector::kernel_name::short(&slice.launch.name).to_string();
    let kernel = collector::options::trace_stem(kernel.as_ref());
    slice.script.trace.with_extension(format!("{kernel}.{}.ncu-rep", slice.launch.ordinal))
}

/// The profiles so far.
struct Profiles<'a> {
    options: &'a Options,
    devices: Devices,
    /// The application's kernels, for their shares of its time.
    kernels: &'a [KernelHistory],
    launches: Vec<LaunchProfile>,
    /// The launches that could not be run at all.
    failures: u64,
    page: Option<(&'a Path, KernelPage)>,
}

impl Profiles<'_> {
    fn profile(
        &self,
        trace: &Trace,
        slice: &Slice,
        device: &machine::choice::Device,
    ) -> Result<LaunchProfile> {
        let mut store = Store::new(trace, slice.script.process);
        let mut session = LaunchSession::open(slice, &mut store, device, Zones::None)?;
        let profiler = Profiler {
            session: &mut session,
            modelled: self.options.gpu.as_ref(),
            forgets_peaks: self.options.measure_peaks && self.launches.is_empty(),
            lists_instructions: self.options.machine_code,
            keeps_instructions: self.page.is_some(),
            counters: self.options.counters.then(|| report_path(slice)),
            progress: &Progress::new(),
        };
        let kernel = self.kernels.iter().find(|it| it.name == slice.launch.name);
        Ok(LaunchProfile {
            kernel_time_share: kernel.map(|it| it.share),
            kernel_launches: kernel.map(|it| it.launches),
            ..profiler.run()?
        })
    }

    /// Text is printed at once, since the next launch may take a while.
    fn add(&mut self, trace: &Trace, slice: &Slice) -> Result<()> {
        let device = self.devices.choose(self.options.device.as_deref(), &slice.script.device)?;
        match self.profile(trace, slice, device) {
            Ok(profile) => {
                if !self.options.json {
                    let gap = if self.launches.is_empty() { "" } else { "\n\n" };
                    terminal::print_verdict(
                        &(gap.to_owned() + &profile.text(self.options.all)),
                        false,
                    )?;
                }
                if let Some((_, page)) = &mut self.page {
                    let files = slice.program().map(KernelFile::all_of).unwrap_or_default();
                    page.parts
                        .push(Part::Profile { profile: serde_json::to_value(&profile)?, files });
                }
                self.launches.push(profile);
            }
            Err(error) => self.fail(&format!("cannot profile {}: {error:#}", slice.title())),
        }
        Ok(())
    }

    fn fail(&mut self, message: &str) {
        self.failures += 1;
        message.lines().for_each(say);
        if let Some((_, page)) = &mut self.page {
            page.parts.push(Part::Failure { text: message.into() });
        }
    }

    /// Adds the most typical launch of a kernel that the trace has. `captured` is none for a whole run.
    fn add_typical(
        &mut self,
        path: &Path,
        trace: &Trace,
        kernel: &KernelHistory,
        captured: Option<&Launches>,
    ) -> Result<()> {
        let Some(launches @ Launches::Captured(all, _)) = captured else {
            let (pid, ordinal) = kernel.typical(None).map_or((None, 1), |it| (Some(it.0), it.1));
            let selector =
                format!("{}:{ordinal}", kernel.name).parse().map_err(anyhow::Error::msg)?;
            let mut launches = Launches::find(path, trace, Some(&selector), &Progress::new())?;
            launches.keep_processes(|it| pid.is_none_or(|pid| pid == it));
            return launches.slices(trace).take(1).try_for_each(|slice| self.add(trace, &slice?));
        };
        let own = all.iter().filter(|it| it.description.name == *kernel.name);
        let own: Vec<_> = own.map(|it| (it.pid, it.description.ordinal)).collect();
        let typical = kernel.typical(Some(&own));
        for slice in launches.slices(trace) {
            let slice = slice?;
            if slice.launch.name == kernel.name
                && typical == Some((slice.script.pid, slice.launch.ordinal))
            {
                return self.add(trace, &slice);
            }
        }
        let name = collector::kernel_name::short(&kernel.name);
        self.fail(&format!("the launch of `{name}` did not come in the second run; try --once"));
        Ok(())
    }

    fn conclude(self) -> Result<ExitCode> {
        let partial = self.launches.iter().filter(|it| !it.unexamined.is_empty()).count() as u64;
        let (incomplete, count) =
            (partial + self.failures, self.launches.len() as u64 + self.failures);
        let text = match self.options.json {
            true => {
                serde_json::to_string_pretty(&serde_json::json!({"launches": self.launches}))?
                    + "\n"
            }
            false if incomplete == 0 || count == 1 => String::new(),
            false => format!(
                "\nINCOMPLETE: {incomplete} of {} could not be examined in full\n",
                units::counted(count, "launch")
            ),
        };
        let saved = self.page.map_or(Ok(()), |(path, page)| page.save(path));
        let status = replay::conclude(&text, false, incomplete > 0)?;
        saved.map(|()| status)
    }
}

impl Options {
    fn wanted(&self) -> Vec<Selector> {
        self.kernel.iter().flatten().chain(&self.launch).cloned().collect()
    }

    /// `timed` are the kernels of an earlier run, if there was one. With `is_own` the captures are ours, and
    /// only the typical ones among them are profiled.
    fn profile(
        &self,
        path: &Path,
        timed: Option<Vec<KernelHistory>>,
        is_own: bool,
        page: Option<&Path>,
    ) -> Result<ExitCode> {
        let (progress, wanted) = (Progress::new(), self.wanted());
        let trace = Trace::open(&[path.into()], &[], &progress)?;
        let (kernels, has_captures) = typical::kernels(&trace, &progress)?;
        let is_whole = read::is_whole(&trace);
        if !has_captures && !is_whole {
            ensure!(
                timed.is_none(),
                "the second run had other launches than the first; try --once"
            );
            recording::choose(&kernels, &wanted)?;
            ensure!(!is_own, "the application had no such launch");
            bail!(
                "{path:?} has no captured launch; `cltrace profile -- APP` captures and profiles those that matter"
            );
        }
        let has_ordinals = wanted.iter().any(|it| it.ordinals.is_some());
        let takes_typical = (is_own || is_whole) && !has_ordinals;
        let only = if let [only] = &wanted[..] { Some(only) } else { None };
        let launches = (!is_whole || !takes_typical)
            .then(|| Launches::find(path, &trace, only, &progress))
            .transpose()?;
        drop(progress);

        let shares = timed.as_deref().unwrap_or(&kernels);
        let mut profiles = Profiles {
            options: self,
            devices: Devices::list()?,
            kernels: shares,
            launches: Vec::new(),
            failures: 0,
            page: page.map(|it| (it, KernelPage::new("profile", path))),
        };
        if takes_typical {
            for chosen in recording::choose(shares, &wanted)? {
                let kernel = kernels.iter().find(|it| it.name == chosen.name).unwrap_or(chosen);
                profiles.add_typical(path, &trace, kernel, launches.as_ref())?;
            }
            return profiles.conclude();
        }
        for slice in launches.iter().flat_map(|it| it.slices(&trace)) {
            let slice = slice?;
            if wanted.is_empty()
                || wanted.iter().any(|it| it.matches(&slice.launch.name, slice.launch.ordinal))
            {
                profiles.add(&trace, &slice)?;
            }
        }
        ensure!(
            profiles.failures > 0 || !profiles.launches.is_empty(),
            "{path:?} has no captured launch of those kernels"
        );
        profiles.conclude()
    }
}

impl Profile {
    pub fn execute(self) -> Result<ExitCode> {
        let options = &self.options;
        if let Some(path) = &self.trace {
            let page = self.request.output();
            ensure!(
                page.as_deref().is_none_or(is_page),
                "with a trace, -o names a page, and must end in .html"
            );
            return options.profile(path, None, false, page.as_deref());
        }
        let mut application = self.request.resolve()?;
        let page = WantedPage::take_from(&mut application)?;
        let is_own = application.settings.get(&collector::options::CAPTURE).is_none();
        // What the application prints must not get into the JSON.
        let printed =
            if options.json { || std::io::stderr().into() } else { Stdio::inherit as fn() -> _ };
        let recorder = Recorder { wanted: &options.wanted(), runs_once: self.once, printed };
        let Recorded { recording, kernels } = match recorder.record(application)? {
            Ok(recorded) => recorded,
            Err(status) => return Ok(status.into()),
        };
        let output = &recording.output;
        say(&format!(
            "trace: {} ({})",
            output.shown.display(),
            units::bytes(output.file.metadata()?.len())
        ));
        let page = page.map(|it| it.beside(&recording));
        options.profile(&output.shown, kernels, is_own, page.as_deref())
    }
}
