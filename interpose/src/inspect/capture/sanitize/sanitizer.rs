//! What the checks of one process share, and their part in the calls that launch nothing.

use super::channel::{Channel, GONE};
use super::programs::Programs;
use super::shadows::Shadows;
use super::snapshot::Budget;
use super::writes::Writes;
use crate::arguments::Args;
use crate::driver::Driver;
use crate::inspect::capture::capturer::Capturer;
use crate::inspect::objects::LaunchNumber;
use crate::inspect::private;
use crate::sync::Locked;
use collector::api::constants::*;
use collector::api::{Action, Type};
use collector::control::SOCKET;
use collector::format::annotation::Annotation;
use collector::format::verdict::{Coverage, Verdict};
use collector::record::SignalGuard;
use collector::rewriting::{Request, Selection};
use collector::sanitizer::Check;
use collector::selector::Selector;
use std::collections::BTreeSet;
use std::path::Path;

pub const WAITS_FOR_HOST: &str = "it may wait for the host, through SVM atomics";

pub struct Sanitizer {
    pub selection: Selection,
    /// What `--kernel` names, and what `--skip` does.
    selectors: [Vec<Selector>; 2],
    pub(super) channel: Channel,
    pub(super) programs: Programs,
    pub(super) shadows: Shadows,
    pub(super) budget: Budget,
    /// The kernels of which a launch has not ended by itself.
    pub(super) waiting_kernels: Locked<BTreeSet<String>>,
}

impl Sanitizer {
    /// None unless the directory is a rewriter's.
    pub fn at(directory: &Path) -> Option<Self> {
        let selection = Selection::read(directory)?;
        let parse = |list: &str| Selector::list(list).unwrap_or_default();
        let lists = selection.kernels.iter();
        let selectors = [
            lists.clone().filter(|it| !it.starts_with('!')).flat_map(|it| parse(it)).collect(),
            lists.filter_map(|it| it.strip_prefix('!')).flat_map(parse).collect(),
        ];
        Some(Self {
            selection,
            selectors,
            channel: Channel::new(directory.join(SOCKET)),
            programs: Programs::default(),
            shadows: Shadows::default(),
            budget: Budget::default(),
            waiting_kernels: Locked::default(),
        })
    }

    /// An error says why a launch is not to be checked.
    pub fn admit(
        &self,
        driver: &Driver,
        (name, ordinal): &LaunchNumber,
    ) -> Result<(), &'static str> {
        // Demangling a name takes more stack than the application may have.
        let is_in = |list: &[Selector]| {
            let matches = || list.iter().any(|it| it.matches(name, *ordinal));
            (!list.is_empty()).then(|| SignalGuard::begin().with_large_stack(matches))
        };
        let [selected, skipped] = &self.selectors;
        match () {
            _ if driver.call.is_omitted() => Err("its launches were not recorded"),
            _ if is_in(selected) == Some(false) => Err("--kernel does not select it"),
            _ if is_in(skipped) == Some(true) => Err("--skip names it"),
            _ if self.channel.is_gone() => Err(GONE),
            _ if self.waiting_kernels.with(|all| all.contains(name)) => Err(WAITS_FOR_HOST),
            _ => Ok(()),
        }
    }

    /// Puts a verdict into the trace, and has cltrace show its faults.
    pub(super) fn record(&self, driver: &Driver, verdict: Verdict) {
        let is_reported = !verdict.faults.is_empty() || self.selection.reports_every_launch;
        let report = is_reported.then(|| Request::Report(std::process::id(), verdict.clone()));
        driver.annotate(&Annotation::Verdict(Box::new(verdict)));
        report.inspect(|it| self.channel.tell(it));
    }

    /// Follows a launch that the driver has accepted, and that has no checks.
    pub fn pass(
        &self,
        capturer: &Capturer,
        args: Args,
        (kernel, launch): LaunchNumber,
        reason: String,
    ) {
        if self.selection.checks.has(Check::Uninitialised) {
            let writes = Writes { shadows: &self.shadows, capturer, args };
            writes.follow_unchecked_launch(capturer.objects.kernel(args).as_ref());
        }
        let (call, coverage) = (capturer.call, Coverage::Unchecked(reason));
        let (gaps, faults) = (Vec::new(), Vec::new());
        self.record(
            capturer.driver,
            Verdict { call, kernel, launch, coverage, gaps, faults, is_captured: false },
        );
    }

    /// Comes before the real function of every call.
    pub fn before(&self, driver: &Driver, args: Args) {
        self.programs.before(driver, args);
        // Some drivers count a context's programs and buffers among its references.
        if args.question() == Some(CL_CONTEXT_REFERENCE_COUNT) {
            self.programs.clear();
            self.shadows.forget_all(|_| true);
            private::release_dropped(driver.call);
        }
    }

    /// Comes after it. `result` is that of a successful call.
    pub fn after(&self, capturer: &Capturer, args: Args, result: Option<usize>) {
        self.programs.after(capturer.driver, &self.channel, args, result);
        let Some(result) = result else { return };
        if args.function().action == Action::RecordCommand && args.kind(Type::Kernel).is_some() {
            let name = capturer.objects.kernel(args).map(|it| it.name).unwrap_or_default();
            self.pass(capturer, args, (name, 0), "it is launched from a command buffer".into());
        } else if self.selection.checks.has(Check::Uninitialised) {
            Writes { shadows: &self.shadows, capturer, args }.follow(result);
        }
    }
}
