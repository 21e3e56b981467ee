//! `driver-not-loaded`: the dynamic linker refused a registered driver, and the loader went on without it.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{FinalState, Rule, Step};
use collector::api::Type;
use collector::format::metadata::DriverFailure;
use collector::format::signature::{Parameter, Signature};
use model::Site;
use std::path::Path;

pub const ID: &str = "driver-not-loaded";

#[derive(Default)]
pub struct DriverNotLoaded {
    /// The first call that looked for platforms or devices.
    first: Option<(Site, u64)>,
    has_failed: bool,
    has_context: bool,
}

pub fn remedy(failure: &DriverFailure) -> String {
    let advice = |(had, own): &(String, String)| {
        let directory = Path::new(own).parent().unwrap_or(own.as_ref()).display();
        format!(
            "{had} takes the place of the driver's own {own}: put {directory} first in LD_LIBRARY_PATH, or LD_PRELOAD that file"
        )
    };
    // There are several conflicts if the linker's message does not say which library is at fault.
    let all = failure.conflicts.iter().map(advice).reduce(|all, one| format!("{all}; {one}"));
    all.unwrap_or(
        "install what it lacks, or reinstall it; `cltrace doctor` tries each driver alone".into(),
    )
}

impl Rule for DriverNotLoaded {
    fn wants(&self, function: &Signature) -> bool {
        let lists = |param: &Parameter| {
            param.is_output() && matches!(param.ty, Type::Platform | Type::Device)
        };
        function.result == Some(Type::Context) || function.params.iter().any(lists)
    }

    fn call(&mut self, step: &Step, _: &mut Sink) {
        self.first.get_or_insert_with(|| (step.call.site(), step.call.id));
        self.has_failed |= step.call.failed();
        self.has_context |= step.call.created().is_some();
    }

    fn finish(self: Box<Self>, ending: &FinalState, out: &mut Sink) {
        let Some((site, call)) = &self.first else { return };
        let own =
            ending.driver_failures.iter().filter(|it| it.process == ending.process.recording.id);
        // Many machines have a driver that never loads. It matters only if the program found no device.
        for failure in
            own.filter(|it| !it.conflicts.is_empty() || (self.has_failed && !self.has_context))
        {
            out.add(site, *call, (&failure.driver, &failure.reason), || {
                let message = format!(
                    "the driver {} cannot be loaded into this process, so its platforms are missing: {}",
                    failure.driver, failure.reason
                );
                Diagnostic::new(Severity::Warning, message).help(remedy(failure))
            });
        }
    }
}
