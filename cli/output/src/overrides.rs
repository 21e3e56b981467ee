//! Says what became of the entries of `--overrides`.

use collector::format::metadata::{Override, OverrideUse};
use collector::read::ProcessStatus;
use model::Trace;
use terminal::units;

/// One line about an entry. `is_complete` says that the counts are final.
pub fn line(position: usize, entry: &Override, uses: &OverrideUse, is_complete: bool) -> String {
    let at_least = if is_complete { "" } else { "at least " };
    let (applied, reason) = (units::counted(uses.applied, "launch"), uses.reason.as_deref());
    let outcome = match (uses.applied, uses.passed_over) {
        (0, _) => format!("was never applied: {}", reason.unwrap_or("no such kernel was launched")),
        (_, 0) => format!("was applied to {at_least}{applied}"),
        (_, others) => format!(
            "was applied to {at_least}{applied}, and not to {}: {}",
            units::count(others),
            reason.unwrap_or_default()
        ),
    };
    format!("override {} (`{}`: {}) {outcome}", position + 1, entry.kernel, entry.change)
}

/// One for each entry, over all processes.
pub fn lines(trace: &Trace) -> Vec<String> {
    let mut all = Vec::<(usize, &Override, OverrideUse, bool)>::new();
    for recording in trace.processes.iter().map(|it| &it.recording) {
        for (position, (entry, uses)) in recording.overrides.iter().enumerate() {
            let known =
                all.iter().position(|it| (it.0, it.1) == (position, entry)).unwrap_or(all.len());
            all.extend(
                (known == all.len()).then(|| (position, entry, OverrideUse::default(), true)),
            );
            let (.., total, is_complete) = &mut all[known];
            total.applied = total.applied.saturating_add(uses.applied);
            total.passed_over = total.passed_over.saturating_add(uses.passed_over);
            total.reason = total.reason.take().or(uses.reason.clone());
            *is_complete &= recording.status == ProcessStatus::Exited;
        }
    }
    all.iter()
        .map(|(position, entry, uses, is_complete)| line(*position, entry, uses, *is_complete))
        .collect()
}
