//! The result of `tune`, for a terminal.

use super::{local_size, times_as_fast};
use crate::result::{LaunchResult, OtherLaunch, Tuning, VariantResult, Verdict, WholeRun};
use collector::kernel_name;
use std::collections::BTreeSet;
use terminal::table::{or_dash, table};
use terminal::{escape, units};

/// The most equal variants in the table besides the original, and the most that are listed of each other verdict.
const MAX_ROWS: usize = 8;
const MAX_FAILURES: usize = 2;

const VERDICTS: [(Verdict, &str, &str); 4] = [
    (Verdict::Equal, "equal", "equal"),
    (Verdict::Differs, "differs", "different"),
    (Verdict::Fault, "fault", "faulty"),
    (Verdict::Refused, "refused", "refused"),
];

fn lines(all: impl IntoIterator<Item = String>) -> String {
    all.into_iter().map(|line| escape::line(line.as_bytes()) + "\n").collect()
}

/// What sets a variant apart, as "TS=32, local size 32x8".
fn name(variant: &VariantResult, original: &VariantResult) -> String {
    let mut parts = Vec::from_iter(variant.source.clone());
    parts.extend(variant.defines.iter().map(|(name, value)| format!("{name}={value}")));
    parts.extend(Some(variant.options.clone()).filter(|it| !it.is_empty()));
    parts.extend(
        (variant.global_size != original.global_size)
            .then(|| format!("global size {}", units::sizes(&variant.global_size))),
    );
    parts.push(format!("local size {}", local_size(variant)));
    parts.join(", ")
}

fn ranking(variants: &[&VariantResult]) -> String {
    let equal = variants.iter().filter(|it| it.verdict == Verdict::Equal).enumerate();
    let shown: Vec<_> =
        equal.filter(|(rank, it)| *rank < MAX_ROWS || it.is_original).map(|it| *it.1).collect();
    let macros: BTreeSet<_> = shown.iter().flat_map(|it| it.defines.keys()).collect();
    let mut columns: Vec<(&str, Vec<String>)> = Vec::new();
    let mut add = |title, cell: &dyn Fn(&VariantResult) -> String| {
        let cells: Vec<_> = shown.iter().map(|it| cell(it)).collect();
        columns.extend(cells.iter().any(|it| *it != cells[0]).then_some((title, cells)));
    };
    add("source", &|it| it.source.clone().unwrap_or("captured".into()));
    macros.iter().for_each(|name| add(name, &|it| or_dash(it.defines.get(*name), String::clone)));
    add("options", &|it| it.options.clone());
    add("global size", &|it| units::sizes(&it.global_size));
    add("local size", &local_size);
    let header: Vec<_> =
        columns.iter().map(|it| it.0).chain(["median", "runs", "speed-up"]).collect();
    let rows = shown.iter().enumerate().map(|(row, variant)| {
        let speedup = variant.speedup.map(|it| format!("{:.2} to {:.2}", it.range[0], it.range[1]));
        let speedup =
            if variant.is_original { "original".into() } else { speedup.unwrap_or_default() };
        let numbers = [
            or_dash(variant.median_ns(), units::duration),
            variant.times_ns.len().to_string(),
            speedup,
        ];
        columns.iter().map(|it| it.1[row].clone()).chain(numbers).collect()
    });
    if shown.len() > 1 {
        table(columns.len(), &header.join("|"), rows) + "\n"
    } else {
        String::new()
    }
}

fn search(launch: &LaunchResult, variants: &[&VariantResult]) -> String {
    let counts = VERDICTS.iter().filter_map(|(verdict, _, word)| {
        let count =
            variants.iter().filter(|it| it.verdict == *verdict && !it.is_original).count() as u64;
        (count > 0).then(|| format!("{} {word}", units::count(count)))
    });
    let counts = counts.reduce(|all, one| format!("{all}, {one}")).unwrap_or("none".into());
    let (about, size) = (
        if launch.is_space_size_exact { "" } else { "about " },
        units::counted(launch.space_size, "variant"),
    );
    let ran = match launch.tried == launch.space_size && launch.is_space_size_exact {
        true => format!("the whole space of {size}"),
        false => format!("{} of {about}{size}", units::count(launch.tried)),
    };
    format!("ran {ran} in {}; besides the original: {counts}", units::duration(launch.search_ns))
}

fn other_launches(all: &[OtherLaunch]) -> Vec<String> {
    let alike = all
        .iter()
        .filter(|it| it.unconfirmed.is_none() && it.speedup.is_none())
        .map(|it| it.launch);
    let alike: Vec<_> = alike.collect::<BTreeSet<_>>().iter().map(u64::to_string).collect();
    let noun = if alike.len() == 1 { "launch" } else { "launches" };
    let mut found = Vec::from_iter(
        (!alike.is_empty()).then(|| format!("  it is also equal on {noun} {}", alike.join(", "))),
    );
    for OtherLaunch { launch, unconfirmed, speedup, is_overridden, .. } in all {
        found.extend(match (unconfirmed, speedup) {
            (Some(why), _) => Some(format!("  it is not confirmed on launch {launch}: {why}")),
            (_, Some(it)) if *is_overridden => Some(format!("  on launch {launch}, which has other sizes, it is equal and {}", times_as_fast(*it))),
            (_, Some(_)) => Some(format!("  on launch {launch}, which has other sizes, it is equal and no faster; tune that with --launch")),
            (None, None) => None,
        });
    }
    found
}

fn verdict(launch: &LaunchResult) -> Vec<String> {
    let LaunchResult { best, original, .. } = launch;
    let [new, old] = [best, original].map(|it| or_dash(it.median_ns(), units::duration));
    let Some(speedup) = best.speedup.filter(|_| launch.is_better) else {
        return vec![format!("no better than the original, which takes {old}")];
    };
    let mut found = vec![
        format!("best: {}", name(best, original)),
        format!(
            "  {}: {new} against {old}, over {} in turns",
            times_as_fast(speedup),
            units::counted(speedup.rounds as u64, "round")
        ),
    ];
    found.extend(
        (!launch.checks.is_empty())
            .then(|| format!("  the sanitizer found no new fault: {}", launch.checks.join(", "))),
    );
    found.extend(other_launches(&launch.other_launches));
    found.push("to change the program itself:".into());
    found.extend(launch.program_changes.iter().map(|it| format!("  {it}")));
    found
}

fn of_launch(launch: &LaunchResult, variants: &[&VariantResult]) -> String {
    let (kernel, original) = (kernel_name::short(&launch.kernel), &launch.original);
    let (global, local) = (units::sizes(&original.global_size), local_size(original));
    let title = format!(
        "launch {} of kernel `{kernel}`, over {global} with local size {local}, on {}",
        launch.launch, launch.device
    );
    let mut failures = Vec::new();
    for (verdict, word, _) in &VERDICTS[1..] {
        let all: Vec<_> = variants.iter().filter(|it| it.verdict == *verdict).collect();
        let listed = all.iter().take(MAX_FAILURES);
        failures.extend(listed.map(|it| {
            format!("{word}: {}: {}", name(it, original), it.reason.as_deref().unwrap_or_default())
        }));
        let more = all.len().saturating_sub(MAX_FAILURES) as u64;
        failures.extend(
            (more > 0)
                .then(|| format!("{word}: and {} more, which --json lists", units::count(more))),
        );
    }
    let notes = launch.notes.iter().map(|it| format!("note: {it}"));
    lines([title, search(launch, variants)])
        + &ranking(variants)
        + &lines(failures.into_iter().chain(notes).chain(verdict(launch)))
}

fn whole_run(WholeRun { wall_ns, predicted_ns, kernels }: &WholeRun) -> Vec<String> {
    let saved = wall_ns.saturating_sub(*predicted_ns);
    let [old, new] = [*wall_ns, *predicted_ns].map(units::duration);
    let share = units::percent(saved as f64 / (*wall_ns).max(1) as f64);
    let mut found = vec![match new == old {
        true => format!("the whole run would still take about {old}"),
        false => format!("the whole run would take about {new} and not {old}, or {share} less"),
    }];
    for kernel in kernels.iter().filter(|it| it.overridden < it.launches) {
        let (name, count, all) = (
            kernel_name::short(&kernel.kernel),
            units::count(kernel.overridden),
            units::count(kernel.launches),
        );
        let advice = match &kernel.varying_arguments[..] {
            [] => "capture and tune one of each shape".into(),
            names => format!(
                "others differ in {}; capture those too, or give --any-value if that cannot matter",
                names.join(" and ")
            ),
        };
        found.push(format!(
            "  only {count} of the {all} launches of `{name}` are like a confirmed one: {advice}"
        ));
    }
    found
}

/// The last line, unless all was examined.
fn unexamined(tuning: &Tuning) -> Option<String> {
    let mut parts = Vec::new();
    for launch in &tuning.launches {
        let prefix = if tuning.launches.len() > 1 {
            format!("for `{}`, ", kernel_name::short(&launch.kernel))
        } else {
            String::new()
        };
        let left = launch.space_size.saturating_sub(launch.tried);
        let untried =
            (left > 0).then(|| format!("the search left out {}", units::counted(left, "variant")));
        parts.extend(untried.iter().chain(&launch.caveats).map(|it| format!("{prefix}{it}")));
    }
    let count = tuning.untuned.len() as u64;
    parts.extend(
        (count > 0).then(|| format!("{} could not be tuned", units::counted(count, "kernel"))),
    );
    let word = if count > 0 { "INCOMPLETE" } else { "not examined" };
    (!parts.is_empty()).then(|| format!("{word}: {}", parts.join("; ")))
}

/// `advice` says how to use the result.
pub fn of(tuning: &Tuning, advice: Option<String>) -> String {
    let each = tuning.launches.iter().enumerate().map(|(index, launch)| {
        of_launch(
            launch,
            &Vec::from_iter(tuning.variants.iter().filter(|it| it.launch_index == index)),
        )
    });
    let ending =
        tuning.whole_run.iter().flat_map(whole_run).chain(advice).chain(unexamined(tuning));
    each.chain(Some(lines(ending)).filter(|it| !it.is_empty())).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gain_that_is_too_small_to_show_is_not_given() {
        let told = |predicted_ns| {
            whole_run(&WholeRun { wall_ns: 623_400_000, predicted_ns, kernels: Vec::new() })
        };
        assert_eq!(told(623_100_000), ["the whole run would still take about 623 ms"]);
        let half = "the whole run would take about 312 ms and not 623 ms, or 50.0% less";
        assert_eq!(told(311_700_000), [half]);
    }
}
