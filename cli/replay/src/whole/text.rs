//! A verdict in words. Its last line is the conclusion.

use super::verdict::{Difference, Place, Stop, Verdict};
use collector::kernel_name;
use terminal::table::{or_dash, table};
use terminal::{escape, units};

fn difference(it: &Difference) -> String {
    let Difference { place: Place { words, .. }, memory, numbers, .. } = it;
    let Some(element) = numbers.element else {
        return format!("{words}: {memory} has other bytes; the trace has only their hash");
    };
    let lane = numbers.lane.map_or(String::new(), |lane| format!(", lane {lane}"));
    let ulps = numbers
        .ulps
        .map_or(String::new(), |ulps| format!(", {} apart", units::counted(ulps, "ulp")));
    let [expected, got] =
        [&numbers.expected, &numbers.got].map(|it| it.to_string().replace('"', ""));
    let ty = numbers.r#type.as_deref().unwrap_or_default();
    let hint =
        if numbers.is_type_known { "" } else { "; its type is unknown, which --type can tell" };
    format!(
        "{words}: {memory}, element {element}{lane}: expected {expected}, got {got}{ulps} ({} of {} of {ty} differ{hint})",
        units::count(numbers.differing),
        units::count(numbers.count),
    )
}

fn step_into(place: &Place) -> Option<String> {
    place.step_command.as_ref().map(|command| format!("    to step into it: {command}"))
}

impl Verdict {
    fn details(&self) -> Vec<String> {
        let (found, mut lines) = (&self.findings, Vec::new());
        for it in &found.nondeterministic {
            lines.push(format!(
                "nondeterministic: {} differs from itself on {}; that was so in {} of it",
                it.first.words,
                it.device,
                units::counted(it.launches, "launch"),
            ));
            lines.extend(step_into(&it.first));
        }
        let is_at = |it: &Difference, other: &Option<Difference>| {
            other.as_ref().is_some_and(|other| other.place.call == it.place.call)
        };
        let (beyond, unmeasured) = (&found.first_beyond_tolerance, &found.first_unmeasured);
        let by_itself = "beyond the tolerance, from equal inputs";
        let has_grown = beyond.as_ref().is_some_and(|it| !it.from_equal_inputs);
        let inexact = found.first_difference.as_ref();
        for (title, it) in [
            ("first inexact", inexact.filter(|it| !is_at(it, beyond) && !is_at(it, unmeasured))),
            ("differs by an unknown amount", unmeasured.as_ref()),
            (if has_grown { "grown beyond the tolerance" } else { by_itself }, beyond.as_ref()),
            (by_itself, found.first_beyond_tolerance_by_itself.as_ref().filter(|_| has_grown)),
        ] {
            let Some(it) = it else { continue };
            lines.push(format!("{title}: {}", difference(it)));
            if found.nondeterministic.iter().any(|other| other.first.kernel == it.place.kernel) {
                lines.push(
                    "    that output was the same in every run, unlike others of this kernel"
                        .into(),
                );
            }
            lines.extend(
                it.why_no_line.iter().map(|why| format!("    the line cannot be told: {why}")),
            );
            match &it.line {
                Some(line) => {
                    lines.extend(line.lines().iter().map(|text| format!("    {text}")));
                    lines.push(format!("    to step into it: {}", line.step_command));
                }
                None => lines.extend(step_into(&it.place)),
            }
        }
        for it in &found.overruns {
            lines.push(format!(
                "out of bounds: {} {}, on {}",
                it.place.words, it.overrun, it.device
            ));
            lines.extend(step_into(&it.place));
        }
        for it in &found.refused_builds {
            let outcome = if it.cause.is_some() { "is refused again" } else { "builds" };
            lines.push(format!(
                "refused in the recording: {}: {} {outcome} on {}",
                it.place.words, it.program, it.device
            ));
        }
        for stop in self.crash.iter().chain(&self.failure) {
            lines.extend(stop.cause.lines().skip(1).map(String::from));
            lines.extend(step_into(&stop.place).map(|line| line.trim_start().into()));
        }
        lines
    }

    /// What could not be judged. `is_exact` counts a difference within the tolerance.
    pub fn doubts(&self, is_exact: bool) -> Vec<String> {
        let (found, mut all) = (&self.findings, Vec::new());
        let unmeasured =
            found.first_unmeasured.iter().filter(|_| found.first_beyond_tolerance.is_none());
        all.extend(unmeasured.map(|it| {
            let why = match it.numbers.element {
                Some(_) => format!(", since the type of {} is unknown; give --type", it.memory),
                None => String::new(),
            };
            format!("how far {} differs cannot be told{why}", it.place.words)
        }));
        let varying =
            found.nondeterministic.iter().filter(|it| is_exact || !it.is_within_tolerance);
        let launches = varying.map(|it| it.launches).sum();
        all.extend((launches > 0).then(|| {
            let count = units::counted(launches, "nondeterministic launch");
            format!("{count} cannot be judged")
        }));
        let ended = found.refused_builds.iter().filter(|it| it.is_last && it.cause.is_none());
        all.extend(ended.take(1).map(|it| {
            format!(
                "{} builds here, but the recording launched nothing after it was refused",
                it.program
            )
        }));
        all.extend(found.not_captured.iter().map(|gap| {
            format!("nothing can be judged from {} on: {}", gap.place.words, gap.cause)
        }));
        if all.is_empty() && self.was_compared && found.compared_outputs == 0 {
            all.push("the run has no output to compare".into());
        }
        all
    }

    /// What is wrong for certain.
    pub fn fault(&self, is_exact: bool) -> Option<String> {
        let found = &self.findings;
        for (word, stop) in [("CRASH", &self.crash), ("FAILURE", &self.failure)] {
            let Some(Stop { place, device, cause }) = stop else { continue };
            let [cause, device] =
                [cause.lines().next(), device.as_deref()].map(Option::unwrap_or_default);
            return Some(format!("{word} in {}: {cause}, on {device}", place.words));
        }
        let differs = match (&found.first_difference, &found.first_beyond_tolerance) {
            (_, Some(beyond)) if beyond.from_equal_inputs && !is_exact => {
                Some(beyond.place.words.clone())
            }
            (Some(first), Some(beyond)) if first.place.call != beyond.place.call => Some(format!(
                "{}, and beyond the tolerance at {}",
                first.place.words, beyond.place.words
            )),
            (Some(first), None) if is_exact && self.doubts(false).is_empty() => {
                Some(format!("{}; all stay within the tolerance", first.place.words))
            }
            (Some(first), beyond) if is_exact || beyond.is_some() => {
                Some(first.place.words.clone())
            }
            _ => None,
        };
        match (differs, found.overruns.first()) {
            (Some(differs), Some(it)) => {
                Some(format!("DIFFERS: first at {differs}; {} {}", it.place.words, it.overrun))
            }
            (Some(differs), None) => Some(format!("DIFFERS: first at {differs}")),
            (None, it) => it.map(|it| format!("FAULT: {} {}", it.place.words, it.overrun)),
        }
    }

    pub fn conclusion(&self, is_exact: bool) -> String {
        let (found, doubts) = (&self.findings, self.doubts(is_exact).join("; "));
        let launches = units::counted(found.launches, "launch");
        let refusals = match found.refused_builds.len() as u64 {
            0 => String::new(),
            count => format!("; the recording also has {}", units::counted(count, "refused build")),
        };
        match self.fault(is_exact) {
            Some(fault) if doubts.is_empty() || self.crash.is_some() || self.failure.is_some() => {
                fault
            }
            Some(fault) => format!("{fault}; {doubts}"),
            None if !doubts.is_empty() => format!("INCOMPLETE: ran {launches}, but {doubts}"),
            None if !self.was_compared => format!("ran {launches}, and compared nothing"),
            None if found.first_difference.is_none() && found.nondeterministic.is_empty() => {
                format!("all equal: {launches}{refusals}")
            }
            None => {
                let varying: u64 = found.nondeterministic.iter().map(|it| it.launches).sum();
                let inexact = units::count(found.launches.min(found.inexact_launches + varying));
                format!(
                    "all equal within the tolerance: {launches}, of which {inexact} are inexact{refusals}"
                )
            }
        }
    }

    pub fn text(&self, is_exact: bool) -> String {
        let recorded = self.recorded_device.as_deref().unwrap_or("an unknown device");
        let against = self.against.clone().unwrap_or(format!("the recording, on {recorded}"));
        let line = |line: String| escape::line(line.as_bytes()) + "\n";
        let times = self.kernels.iter().filter(|_| !is_exact).map(|it| {
            let ratio = |recorded| format!("{:.2}", it.replayed_ns as f64 / recorded as f64);
            let ratio = or_dash(it.recorded_ns.filter(|&ns| ns > 0), ratio);
            let [old, new] =
                [it.recorded_ns, Some(it.replayed_ns)].map(|it| or_dash(it, units::duration));
            vec![kernel_name::short(&it.kernel).into(), units::count(it.count), old, new, ratio]
        });
        let details = self.details().into_iter().chain([self.conclusion(is_exact)]).map(line);
        line(format!("replayed on {}, against {against}", self.device))
            + &table(1, "kernel|launches|recorded|replayed|ratio", times)
            + "\n"
            + &details.collect::<String>()
    }
}
