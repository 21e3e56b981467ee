//! Describes a fault within a kernel, and how much of a sanitized run was checked.

use analysis::check::sanitized::{KernelFault, Sanitized, Shortfall};
use collector::kernel_name;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use terminal::{escape, units};

/// The most reasons, and the most kernels for one reason, that the last line lists.
const FEW: usize = 5;

/// As "launch 3 of `blur`, work-item (1, 2, 0)".
pub fn launch(found: &KernelFault) -> String {
    let item = found.fault.place.as_ref().map(|it| it.work_item);
    let item = item.map_or(String::new(), |[x, y, z]| format!(", work-item ({x}, {y}, {z})"));
    format!("launch {} of `{}`{item}", found.launch, kernel_name::short(&found.kernel))
}

/// The command that steps into the faulty line, or the flag that captures the launch for that. `trace` is the
/// name of the trace, as a shell takes it.
pub fn next_step(found: &KernelFault, trace: &str) -> String {
    let quoted = |text: &str| escape::command_line(&[text]);
    let launch = quoted(&format!("{}:{}", found.kernel, found.launch));
    match (found.is_captured, &found.fault.place) {
        (true, Some(place)) => {
            let ([x, y, z], line) = (place.work_item, quoted(&place.location));
            format!(
                "to step into it: cltrace replay {trace} --launch {launch} --step --work-item {x},{y},{z} --line {line}"
            )
        }
        (true, None) => format!("to run it again: cltrace replay {trace} --launch {launch}"),
        (false, _) => {
            format!("to capture this launch, add --capture {launch} to the command that ran it")
        }
    }
}

/// Each reason, with the kernels that it applies to.
fn by_reason<'a>(all: impl Iterator<Item = (&'a Shortfall, &'a u64)>) -> Option<String> {
    let mut groups = BTreeMap::<_, (BTreeSet<_>, u64)>::new();
    for ((kernel, reason, _), count) in all {
        let (kernels, launches) = groups.entry(reason).or_default();
        kernels.insert(kernel_name::short(kernel));
        *launches += count;
    }
    let more = |count: usize| count.checked_sub(FEW).filter(|&it| it > 0);
    let described = groups.iter().take(FEW).map(|(reason, (kernels, launches))| {
        let names =
            kernels.iter().take(FEW).map(|it| format!("`{it}`")).collect::<Vec<_>>().join(", ");
        let others = more(kernels.len()).map_or(String::new(), |it| format!(" and {it} more"));
        format!("{} of {names}{others} ({reason})", units::counted(*launches, "launch"))
    });
    let others = more(groups.len())
        .map(|it| format!("and for {it} more reasons, which `check --json` lists"));
    described.chain(others).reduce(|all, one| format!("{all}, {one}"))
}

/// How many launches were checked, for what, and which were not and why.
pub fn coverage(sanitized: &Sanitized) -> String {
    let unchecked =
        |is_guarded| by_reason(sanitized.unchecked.iter().filter(|it| it.0.2 == is_guarded));
    let all = sanitized.checked_launches + sanitized.unchecked.values().sum::<u64>();
    let checked = match all == sanitized.checked_launches {
        true => units::counted(all, "launch"),
        false => format!(
            "{} of {}",
            units::count(sanitized.checked_launches),
            units::counted(all, "launch")
        ),
    };
    let parts = [
        Some(format!("checked {checked} for {}", sanitized.checks)),
        by_reason(sanitized.gaps.iter()).map(|it| format!("only in part: {it}")),
        unchecked(true).map(|it| format!("not checked, apart from guard zones: {it}")),
        unchecked(false).map(|it| format!("not checked: {it}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

/// The value of `sanitized` in `check --json`.
pub fn json(sanitized: &Sanitized) -> Value {
    let unchecked = sanitized.unchecked.iter().map(|((kernel, reason, is_guarded), launches)| {
        json!({"kernel": kernel, "reason": reason, "launches": launches, "guard_zones": is_guarded})
    });
    let gaps = sanitized.gaps.iter();
    let gaps = gaps.map(|((kernel, reason, _), launches)| json!({"kernel": kernel, "reason": reason, "launches": launches}));
    json!({
        "checks": sanitized.checks.iter().map(|it| it.name()).collect::<Vec<_>>(),
        "checked_launches": sanitized.checked_launches,
        "unchecked": unchecked.collect::<Vec<_>>(),
        "gaps": gaps.collect::<Vec<_>>(),
    })
}

/// The keys that a finding within a kernel has besides those of every finding.
pub fn fault_json(found: &KernelFault) -> Value {
    let (fault, place) = (&found.fault, found.fault.place.as_ref());
    let callers = place.iter().flat_map(|it| &it.callers);
    let callers = callers
        .map(|(function, location)| json!({"function": function, "kernel_location": location}));
    json!({
        "kernel": found.kernel,
        "launch": found.launch,
        "kernel_location": place.map(|it| &it.location),
        "kernel_function": place.map(|it| &it.function),
        "kernel_source": place.map(|it| &it.source_line),
        "kernel_macro": place.and_then(|it| it.in_macro.as_ref()),
        "kernel_callers": callers.collect::<Vec<_>>(),
        "work_item": place.map(|it| it.work_item),
        "memory": fault.memory,
        "index": fault.index,
        "length": fault.length,
        "captured": found.is_captured,
    })
}
