//! The result of one replay, in words and as JSON.

use super::faults::{Examination, Fault};
use crate::engine::Overrun;
use crate::numbers::compare::Comparison;
use crate::script::{Launch, Script, Slice, step_command_at};
use collector::format::verdict::{Coverage, Verdict};
use model::{Program, Site};
use serde::Serialize;
use terminal::{escape, units};

/// The names of the fields are keys of `replay --json`.
#[derive(Default, Serialize)]
pub struct Report {
    pub kernel: String,
    pub launch: u64,
    pub pid: u32,
    pub location: Option<String>,
    pub captured_device: String,
    pub captured_ns: Option<u64>,
    pub device: Option<String>,
    pub global_size: Vec<u64>,
    pub local_size: Option<Vec<u64>>,
    /// Sorted.
    pub times_ns: Vec<u64>,
    pub outputs: Vec<Comparison>,
    /// What the first run has left in each region.
    #[serde(skip)]
    pub replayed: Vec<Vec<u8>>,
    /// How the kernel failed to end.
    pub crash: Option<String>,
    pub overruns: Vec<Overrun>,
    /// Why the launch cannot be called equal, or its differences be blamed on it.
    pub not_judged: Vec<String>,
    #[serde(flatten)]
    pub examination: Examination,
    /// The command that steps into it.
    pub step_command: String,
    /// The same at the work-item and the line of the first fault that the checks have found.
    pub fault_step_command: Option<String>,
    #[serde(skip)]
    pub was_sanitized: bool,
}

fn output(output: &Comparison, is_judged: bool) -> String {
    let scalar = output.r#type.trim_end_matches(|c: char| c.is_ascii_digit());
    let numbers = format!("{} of {scalar}", units::count(output.count));
    let numbers =
        if output.is_type_known { numbers } else { format!("{numbers}, its type being unknown") };
    let Some(first) = &output.first else {
        return match output.close {
            _ if output.unwritten > 0 => format!(
                "{}: DIFFERS: {} of {numbers} are not written; the memory held their values already",
                output.memory,
                units::count(output.unwritten)
            ),
            0 if !is_judged => format!("{}: as captured ({numbers})", output.memory),
            0 => format!("{}: equal ({numbers})", output.memory),
            close => format!(
                "{}: equal within the tolerance ({} of {numbers} are off, by at most {:.3e})",
                output.memory,
                units::count(close),
                output.largest_difference
            ),
        };
    };
    format!(
        "{}: {}, first at element {}{}: captured {}, replayed {} ({} of {numbers} differ, by at most {:.3e})",
        output.memory,
        if output.is_in_doubt { "not the same" } else { "DIFFERS" },
        first.element,
        first.lane.map_or(String::new(), |lane| format!(", lane {lane}")),
        first.captured,
        first.replayed,
        units::count(output.differing),
        output.largest_difference,
    )
}

impl Report {
    /// `site` is the line that enqueued the launch.
    pub fn of_launch(script: &Script, launch: &Launch, site: Option<&Site>) -> Self {
        let [_, global_size, local] = launch.sizes.clone();
        Self {
            kernel: launch.name.to_string(),
            launch: launch.ordinal,
            pid: script.pid,
            step_command: script.step_command(launch),
            location: site.and_then(|it| it.location().frame().file_and_line()),
            captured_device: script.device.name.as_deref().unwrap_or_default().into(),
            global_size,
            local_size: Some(local).filter(|local| !local.is_empty()),
            ..Self::default()
        }
    }

    pub fn new(slice: &Slice) -> Self {
        let Slice { launch, circumstances, script, .. } = slice;
        let caveats = circumstances.omissions.iter().map(|it| format!("not captured: {it}"));
        Self {
            captured_ns: circumstances.recorded_ns,
            examination: Examination { faults: Vec::new(), caveats: caveats.collect() },
            ..Self::of_launch(script, launch, circumstances.site.as_ref())
        }
    }

    /// Takes what the checks have found in the launch, whose program is `program`.
    pub fn add_verdict(&mut self, verdict: &Verdict, program: Option<&Program>) {
        let explained =
            |why: &String| program.and_then(Program::why_no_source).unwrap_or(why.clone());
        self.not_judged.extend(match &verdict.coverage {
            Coverage::Checked(_) => None,
            Coverage::Guarded(why) => {
                Some(format!("only guard zones were checked: {}", explained(why)))
            }
            Coverage::Unchecked(why) => Some(explained(why)),
        });
        let place = verdict.faults.iter().find_map(|it| it.place.as_ref());
        let command =
            place.map(|it| step_command_at(&self.step_command, it.work_item, &it.location));
        self.fault_step_command = self.fault_step_command.take().or(command);
        self.examination.faults.extend(verdict.faults.iter().map(Fault::from));
        self.examination
            .caveats
            .extend(verdict.gaps.iter().map(|it| format!("not examined: {it}")));
    }

    /// The last line of a launch that was checked or simulated.
    fn tally(&self) -> String {
        let Examination { faults, caveats } = &self.examination;
        let errors = faults.iter().filter(|it| it.is_error()).count();
        let warnings = Some(faults.len() - errors).filter(|&it| it > 0);
        let warnings = warnings
            .map_or(String::new(), |it| format!(", {}", units::counted(it as u64, "warning")));
        let has_gaps = caveats.iter().any(|it| it.starts_with("not examined"));
        let gaps = if has_gaps { "; the notes say what was not examined" } else { "" };
        format!("{}{warnings}{gaps}", units::counted(errors as u64, "fault"))
    }

    pub fn has_fault(&self) -> bool {
        let differs = |it: &Comparison| it.unwritten > 0 || (it.differing > 0 && !it.is_in_doubt);
        self.crash.is_some()
            || self.examination.faults.iter().any(Fault::is_error)
            || !self.overruns.is_empty()
            || self.outputs.iter().any(differs)
    }

    pub fn text(&self) -> String {
        let groups =
            self.local_size.as_ref().map(|it| format!(" in groups of {}", units::sizes(it)));
        let took =
            self.captured_ns.map(|time| format!(", where it took {}", units::duration(time)));
        let [groups, took] = [groups, took].map(Option::unwrap_or_default);
        let (launch, kernel) = (self.launch, collector::kernel_name::short(&self.kernel));
        let device = self.device.as_deref().unwrap_or("Oclgrind");
        let mut lines = vec![
            format!(
                "launch {launch} of kernel `{kernel}`, captured on {}{took}",
                self.captured_device
            ),
            format!("replayed on {device}, over {}{groups}", units::sizes(&self.global_size)),
        ];
        if let [least, .., most] | [least @ most] = &self.times_ns[..] {
            let [least, median, most] =
                [*least, self.times_ns[self.times_ns.len() / 2], *most].map(units::duration);
            let runs = units::counted(self.times_ns.len() as u64, "run");
            lines.push(format!("time: median {median}, from {least} to {most}, over {runs}"));
        }
        let next = if self.was_sanitized { "--simulate" } else { "--sanitize" };
        lines.extend(self.crash.iter().map(|crash| format!("error: {crash}; {next} may show why")));
        // An input that nothing changed is no news.
        let is_news = |it: &&Comparison| {
            it.was_written
                || it.differing + it.close + it.unwritten > 0
                || !self.outputs.iter().any(|it| it.was_written)
        };
        let is_judged = self.not_judged.is_empty() && !self.has_fault();
        lines.extend(self.outputs.iter().filter(is_news).map(|it| output(it, is_judged)));
        lines.extend(self.overruns.iter().map(|overrun| format!("FAULT: the kernel {overrun}")));
        lines.extend(self.examination.faults.iter().flat_map(Fault::lines));
        lines.extend(self.examination.caveats.iter().map(|caveat| format!("note: {caveat}")));
        let command = self.fault_step_command.as_ref().unwrap_or(&self.step_command);
        lines.extend(self.has_fault().then(|| format!("to step into it: {command}")));
        lines.extend(self.was_sanitized.then(|| self.tally()));
        if !self.not_judged.is_empty() {
            let word = if self.has_fault() { "not judged" } else { "INCOMPLETE" };
            lines.push(format!("{word}: {}", self.not_judged.join("; ")));
        }
        lines.iter().map(|line| escape::line(line.as_bytes()) + "\n").collect()
    }
}
