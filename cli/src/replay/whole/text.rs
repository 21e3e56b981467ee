//! A verdict in words. Its last line is the conclusion.

use super::verdict::{Difference, Place, Verdict};
use crate::output::escape;
use crate::output::table::{or_dash, table};
use crate::units;
use collector::kernel_name;

fn difference(it: &Difference) -> String {
    let numbers = &it.numbers;
    let Some(element) = numbers.element else {
        return format!(
            "{}: {} has other bytes; the trace has only their hash",
            it.place.words, it.memory
        );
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
        "{}: {}, element {element}{lane}: expected {expected}, got {got}{ulps} ({} of {} of {ty} differ{hint})",
        it.place.words,
        it.memory,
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
                "nondeterministic: {} differs from itself on {}; differences in {} of it were passed over",
                it.first.words,
                it.device,
                units::counted(it.launches, "launch"),
            ));
            lines.extend(step_into(&it.first));
        }
        let is_first = |it: &Difference| {
            found
                .first_beyond_tolerance
                .as_ref()
                .is_some_and(|first| first.place.call == it.place.call)
        };
        let beyond = found.first_beyond_tolerance.as_ref().map(|it| match it.from_equal_inputs {
            true => ("beyond the tolerance, from equal inputs", it),
            false => ("grown beyond the tolerance", it),
        });
        let inexact = found
            .first_difference
            .as_ref()
            .filter(|it| !is_first(it))
            .map(|it| ("first inexact", it));
        let by_itself = found.first_beyond_tolerance_by_itself.as_ref().filter(|it| !is_first(it));
        for (title, it) in
            [inexact, beyond, by_itself.map(|it| ("beyond the tolerance, from equal inputs", it))]
                .into_iter()
                .flatten()
        {
            lines.push(format!("{title}: {}", difference(it)));
            lines.extend(step_into(&it.place));
        }
        for stop in self.crash.iter().chain(&self.failure) {
            lines.extend(stop.cause.lines().skip(1).map(String::from));
            lines.extend(step_into(&stop.place).map(|line| line.trim_start().into()));
        }
        lines
    }

    /// `is_exact` counts a difference within the tolerance.
    fn conclusion(&self, is_exact: bool) -> String {
        let found = &self.findings;
        let launches = units::counted(found.launches, "launch");
        let stop = [("CRASH", &self.crash), ("FAILURE", &self.failure)]
            .into_iter()
            .find_map(|(word, it)| Some((word, it.as_ref()?)));
        if let Some((word, stop)) = stop {
            let (cause, device) = (
                stop.cause.lines().next().unwrap_or_default(),
                stop.device.as_deref().unwrap_or_default(),
            );
            return format!("{word} in {}: {cause}, on {device}", stop.place.words);
        }
        match (&found.first_difference, &found.first_beyond_tolerance, &self.not_captured) {
            (_, Some(beyond), _) if beyond.from_equal_inputs && !is_exact => {
                format!("DIFFERS: first at {}", beyond.place.words)
            }
            (Some(first), Some(beyond), _) if first.place.call != beyond.place.call => {
                format!(
                    "DIFFERS: first at {}, and beyond the tolerance at {}",
                    first.place.words, beyond.place.words
                )
            }
            (Some(first), Some(_), _) => format!("DIFFERS: first at {}", first.place.words),
            (Some(first), None, _) if is_exact => {
                format!("DIFFERS: first at {}; all stay within the tolerance", first.place.words)
            }
            (_, _, Some(gap)) => format!(
                "INCOMPLETE: after {launches} the capture ends at {}: {}",
                gap.place.words, gap.cause
            ),
            _ if !self.was_compared => format!("ran {launches}, and compared nothing"),
            (Some(_), ..) => format!(
                "all equal within the tolerance: {launches}, of which {} are inexact",
                found.inexact_launches
            ),
            _ if found.nondeterministic.is_empty() => format!("all equal: {launches}"),
            _ => format!("all equal, apart from what is nondeterministic: {launches}"),
        }
    }

    pub fn text(&self, is_exact: bool) -> String {
        let recorded = self.recorded_device.as_deref().unwrap_or("an unknown device");
        let against = self.against.clone().unwrap_or(format!("the recording, on {recorded}"));
        let line = |line: String| escape::line(line.as_bytes()) + "\n";
        let times = self.kernels.iter().filter(|_| !is_exact).map(|it| {
            let ratio = it.replayed_ns.zip(it.recorded_ns.filter(|&ns| ns > 0));
            let ratio = or_dash(ratio, |(new, old)| format!("{:.2}", new as f64 / old as f64));
            let times = [it.recorded_ns, it.replayed_ns].map(|time| or_dash(time, units::duration));
            [kernel_name::short(&it.kernel).into(), units::count(it.count)]
                .into_iter()
                .chain(times)
                .chain([ratio])
                .collect()
        });
        line(format!("replayed on {}, against {against}", self.device))
            + &table(1, "kernel|launches|recorded|replayed|ratio", times)
            + "\n"
            + &self
                .details()
                .into_iter()
                .chain([self.conclusion(is_exact)])
                .map(line)
                .collect::<String>()
    }
}
