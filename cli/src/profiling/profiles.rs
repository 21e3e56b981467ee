//! Profiles one launch after another, and gives the results as text, as JSON and as a page.

use super::files::Files;
use super::options::Options;
use anyhow::Result;
use machine::choice::Devices;
use model::Trace;
use output::report::kernels::{KernelFile, KernelPage, Part};
use profile::Profiler;
use profile::report::LaunchProfile;
use profile::typical::KernelHistory;
use replay::engine::Zones;
use replay::read::Launches;
use replay::script::{Slice, Store};
use replay::session::LaunchSession;
use std::process::ExitCode;
use terminal::{Progress, say, units};

/// The profiles so far.
pub struct Profiles<'a> {
    options: &'a Options,
    files: &'a Files,
    devices: Devices,
    /// The application's kernels, for their shares of its time.
    kernels: &'a [KernelHistory],
    launches: Vec<LaunchProfile>,
    /// The launches that could not be run at all.
    failures: u64,
    page: Option<KernelPage>,
}

impl<'a> Profiles<'a> {
    pub fn new(
        options: &'a Options,
        files: &'a Files,
        kernels: &'a [KernelHistory],
    ) -> Result<Self> {
        let page = files.page.as_ref().map(|_| KernelPage::new("profile", &files.trace));
        let devices = Devices::list()?;
        Ok(Self { options, files, devices, kernels, launches: Vec::new(), failures: 0, page })
    }

    pub fn is_empty(&self) -> bool {
        self.failures == 0 && self.launches.is_empty()
    }

    fn profile(
        &self,
        trace: &Trace,
        slice: &Slice,
        device: &machine::choice::Device,
    ) -> Result<LaunchProfile> {
        let mut store = Store::new(trace, slice.script.process);
        let mut session = LaunchSession::open(slice, &mut store, device, Zones::None)?;
        let modelled = self.options.modelled()?;
        let profiler = Profiler {
            session: &mut session,
            modelled: modelled.as_ref(),
            forgets_peaks: self.options.measure_peaks && self.launches.is_empty(),
            lists_instructions: self.options.machine_code,
            keeps_instructions: self.page.is_some(),
            counters: self.options.counters.then(|| self.files.counters(slice)),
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
    pub fn add(&mut self, trace: &Trace, slice: &Slice) -> Result<()> {
        let device = self.devices.choose(self.options.device.as_deref(), &slice.script.device)?;
        // No progress bar shows from there.
        if self.files.on_server.is_some() {
            say(&format!("profiling {} on {}", slice.title(), device.name.device));
        }
        match self.profile(trace, slice, device) {
            Ok(profile) => {
                if !self.options.json {
                    let gap = if self.launches.is_empty() { "" } else { "\n\n" };
                    terminal::print_verdict(
                        &(gap.to_owned() + &profile.text(self.options.all)),
                        false,
                    )?;
                }
                if let Some(page) = &mut self.page {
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
        if let Some(page) = &mut self.page {
            page.parts.push(Part::Failure { text: message.into() });
        }
    }

    /// Adds the most typical launch of a kernel that the trace has. `captured` is none for a whole run.
    pub fn add_typical(
        &mut self,
        trace: &Trace,
        kernel: &KernelHistory,
        captured: Option<&Launches>,
    ) -> Result<()> {
        let Some(launches @ Launches::Captured(all, _)) = captured else {
            let (pid, ordinal) = kernel.typical(None).map_or((None, 1), |it| (Some(it.0), it.1));
            let selector =
                format!("{}:{ordinal}", kernel.name).parse().map_err(anyhow::Error::msg)?;
            let mut launches =
                Launches::find(&self.files.trace, trace, Some(&selector), &Progress::new())?;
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

    pub fn conclude(self) -> Result<ExitCode> {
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
        let saved = self.page.map_or(Ok(()), |page| self.files.save(&page));
        let status = replay::conclude(&text, false, incomplete > 0)?;
        saved.map(|()| status)
    }
}
