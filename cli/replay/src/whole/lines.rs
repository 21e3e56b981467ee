//! Follows the differences that `bisect` has found down to an expression of the kernel.

use super::verdict::{Difference, Verdict};
use crate::debug::Host;
use crate::debug::divergence::{self, Divergence};
use crate::script::{Script, Slicer, Store};
use anyhow::{Context, Result, ensure};
use machine::choice::{Device, Devices};
use model::Trace;
use terminal::Progress;

pub struct LineSearch<'a> {
    pub trace: &'a Trace,
    pub script: &'a Script,
    pub host: Host,
    pub devices: &'a Devices,
    /// As `--device` and `--against` name them.
    pub device: Option<&'a str>,
    pub against: Option<&'a str>,
}

impl LineSearch<'_> {
    /// The reference, and the device under test. The recording's own device stands in for the recording.
    fn devices(&self) -> Result<[&Device; 2]> {
        let recorded = &self.script.device;
        let (reference, tested) = (
            self.devices.choose(self.against, recorded)?,
            self.devices.choose(self.device, recorded)?,
        );
        let is_recorded = recorded.name.as_deref().map(str::trim) == Some(&reference.name.device);
        ensure!(
            (is_recorded || self.against.is_some()) && !std::ptr::eq(reference, tested),
            "that takes two devices on this machine, which --device and --against name"
        );
        Ok([reference, tested])
    }

    fn find(&self, difference: &Difference, progress: &Progress) -> Result<Divergence> {
        let (devices, numbers, place) = (self.devices()?, &difference.numbers, &difference.place);
        let (arrays, index) = difference
            .arrays
            .as_ref()
            .zip(numbers.element)
            .context("the trace has only a hash of the output")?;
        let is_it = |it: &crate::script::Launch| {
            Some(&it.name) == place.kernel.as_ref() && Some(it.ordinal) == place.launch
        };
        let mut slice = Slicer::new(self.trace, self.script)
            .next(is_it)?
            .context("the launch is not in the run")?;
        for region in &mut slice.regions {
            if let Some((_, data)) = difference.inputs.iter().find(|it| it.0 == region.name) {
                region.contents[0] = data.clone();
            }
        }
        let region = slice
            .regions
            .iter()
            .position(|it| it.name == difference.object)
            .context("no argument leads to that memory")?;
        let element = arrays.got.element;
        let start = index as usize * element.stride() + numbers.lane.unwrap_or(0) * element.size;
        let mut store = Store::new(self.trace, self.script.process);
        divergence::find(
            (&slice, &mut store),
            devices,
            (region, start..start + element.size),
            self.host,
            progress,
        )
    }

    /// Adds a line, or the reason that there is none, to each launch that differs from equal inputs.
    pub fn complete(&self, verdict: &mut Verdict, progress: &Progress) {
        let (found, mut known) = (&mut verdict.findings, Vec::new());
        let all = [
            &mut found.first_difference,
            &mut found.first_unmeasured,
            &mut found.first_beyond_tolerance,
            &mut found.first_beyond_tolerance_by_itself,
        ];
        let is_open = |it: &&mut Difference| {
            it.from_equal_inputs
                && it.place.launch.is_some()
                && it.line.is_none()
                && it.why_no_line.is_none()
        };
        for difference in all.into_iter().flatten().filter(is_open) {
            let key = (
                difference.place.call,
                difference.object,
                difference.numbers.element,
                difference.numbers.lane,
            );
            let at = known.iter().position(|(own, _)| *own == key).unwrap_or_else(|| {
                known.push((key, self.find(difference, progress).map_err(|it| format!("{it:#}"))));
                known.len() - 1
            });
            (difference.line, difference.why_no_line) =
                (known[at].1.clone().ok(), known[at].1.clone().err());
        }
    }
}
