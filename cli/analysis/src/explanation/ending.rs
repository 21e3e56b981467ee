//! Describes how the last part of a process's time was spent, if the process left something unfinished.

use super::category::TimeCategory;
use crate::endings;
use crate::processes::ProcessSummary;
use model::graph::Node;
use model::{Site, readable};
use std::sync::Arc;
use terminal::units;

pub struct FinalStretch {
    /// These four fields go into a row of the critical path.
    pub kind: TimeCategory,
    pub name: Option<Arc<str>>,
    pub what: String,
    pub site: Option<Site>,
    /// The sentence for the verdict.
    pub sentence: String,
}

fn listed(kernels: &[Arc<Node>]) -> String {
    endings::in_words(kernels.iter().map(|it| &it.label))
}

impl FinalStretch {
    /// Attributes the time to the awaited kernels. The trace does not show which one was running.
    fn in_kernels(kernels: &[Arc<Node>], sentence: String) -> Self {
        let only = endings::only_kernel(kernels);
        let what = match only {
            Some(it) => format!("kernel {}, unfinished", readable(&it.label)),
            None => "one of the kernels in flight".into(),
        };
        let (name, site) = only.map(|it| (it.label.clone(), it.site.clone())).unzip();
        Self { kind: TimeCategory::Kernel, name, what, site, sentence }
    }

    /// `polls` is true if the process ended while it was polling an unfinished event.
    pub fn of(process: &ProcessSummary, is_running: bool, polls: bool) -> Option<Self> {
        let (ending, end) = (&process.ending, process.ending.end?);
        let Some(call) = ending.stuck_call() else {
            let when = if is_running { "The recording ends" } else { "The process ended" };
            let sentence = format!("{when} with {} in flight.", listed(&ending.kernels));
            let what = "host code, until the end".into();
            return Some(match polls {
                true => Self::in_kernels(&ending.kernels, sentence),
                false => Self { kind: TimeCategory::Host, name: None, what, site: None, sentence },
            });
        };
        let kernels = if call.waits { &call.kernels } else { &ending.kernels };
        let sentence = format!(
            "{} at {} {}: it {} lasted {}{}{}.",
            call.name,
            call.site,
            if is_running { "has not returned" } else { "never returned" },
            if is_running { "has" } else { "had" },
            if end.is_known { "" } else { "at least " },
            units::duration(end.time.since(call.start)),
            if kernels.is_empty() {
                String::new()
            } else {
                format!(", with {} in flight", listed(kernels))
            },
        );
        Some(match call.kernels.is_empty() {
            false => Self::in_kernels(&call.kernels, sentence),
            true => Self {
                kind: if call.builds { TimeCategory::Build } else { TimeCategory::Call },
                name: Some(call.name.clone()),
                what: format!("{}, unfinished", call.name),
                site: Some(call.site.clone()),
                sentence,
            },
        })
    }
}
