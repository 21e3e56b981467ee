//! Formats the text of `profile`, which fits on one screen for each launch.

use crate::limits::Resource;
use crate::report::{Finding, LaunchProfile, Limit, LineCounts};
use terminal::table::{cut, or_dash, table};
use terminal::{escape, units};

const MOST_LIMITS: usize = 4;
const MOST_LINES: usize = 10;
const MOST_CHANGES: usize = 3;
const SOURCE_WIDTH: usize = 60;

/// A line with less of the kernel's weight is left out.
const LEAST_WEIGHT: f64 = 0.005;

/// Three digits, with a letter for the thousands.
fn short(count: f64) -> String {
    let thousands = ((count / 0.9995).max(1.0).log10() as usize / 3).min(6);
    let scaled = count / 1000f64.powi(thousands as i32);
    let decimals =
        if thousands == 0 { 0 } else { usize::from(scaled < 99.95) + usize::from(scaled < 9.995) };
    format!("{scaled:.decimals$}{}", ["", "k", "M", "G", "T", "P", "E"][thousands])
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

fn source(text: &str) -> String {
    cut(text.replace('\t', " ").trim(), SOURCE_WIDTH)
}

fn head(it: &LaunchProfile) -> Vec<String> {
    let name = collector::kernel_name::short(&it.kernel);
    let local = it
        .local_size
        .as_ref()
        .map_or(String::new(), |it| format!(" in groups of {}", units::sizes(it)));
    let mut first = format!(
        "Launch {} of kernel `{name}`, {} work-items{local}",
        it.launch,
        units::sizes(&it.global_size)
    );
    first += &match (it.time_ns, &it.target) {
        (Some(time), _) => format!(", takes {} on {}.", units::duration(time), it.device),
        (None, Some(target)) => format!(", counted as {} on {}.", target.name, it.device),
        (None, None) => ".".into(),
    };
    let share = it.kernel_time_share.zip(it.kernel_launches).map(|(share, launches)| {
        format!(
            "The kernel has {} of the time in kernels, in {}.",
            percent(share),
            units::counted(launches, "launch")
        )
    });
    let totals = it.operations.map(|operations| {
        let all = [("half", operations.half), ("float", operations.float), ("double", operations.double), ("integer", operations.integer)];
        let all: Vec<_> = all.iter().filter(|it| it.1 > 0).map(|it| format!("{} {}", short(it.1 as f64), it.0)).collect();
        let [read, written, footprint] = [it.bytes_read, it.bytes_written, it.footprint_bytes].map(|it| or_dash(it, units::bytes));
        let all = if all.is_empty() { "no".into() } else { all.join(" and ") };
        format!("It does {all} operations, and reads {read} and writes {written} within {footprint} of memory.")
    });
    [Some(first), share, totals, Some(it.verdict.clone())].into_iter().flatten().collect()
}

fn limit(it: &Limit) -> Vec<String> {
    let (amount, peak) = match it.resource {
        Resource::Memory => (units::bytes(it.amount), format!("{}B/s", short(it.peak_per_second))),
        _ => (
            format!("{} {}", short(it.amount as f64), it.unit),
            format!("{}/s", short(it.peak_per_second)),
        ),
    };
    vec![
        it.resource.words()[0].into(),
        amount,
        peak,
        units::duration(it.time_ns),
        percent(it.share),
    ]
}

/// A count, and how many times the fewest possible it is.
fn with_excess(count: u64, ideal: u64) -> String {
    match count as f64 / ideal.max(1) as f64 {
        _ if count == 0 => String::new(),
        ..1.05 => short(count as f64),
        excess => format!("{} ({excess:.1}x)", short(count as f64)),
    }
}

fn lines(profile: &LaunchProfile, shows_all: bool) -> String {
    let mut shown: Vec<_> = profile.lines.iter().enumerate().collect();
    if !shows_all && shown.len() > MOST_LINES {
        shown.sort_by(|a, b| b.1.weight.total_cmp(&a.1.weight));
        shown.truncate(MOST_LINES);
        shown.retain(|it| it.1.weight >= LEAST_WEIGHT);
        shown.sort_by_key(|it| it.0);
    }
    let is_cpu = profile.target.as_ref().is_some_and(|it| it.is_cpu());
    type Cell = fn(&LineCounts) -> String;
    let columns: [(&str, Cell); 6] = [
        ("executions", |it| short(it.executions as f64)),
        ("lanes", |it| it.active_lane_share.map(percent).unwrap_or_default()),
        (if is_cpu { "cache lines" } else { "sectors" }, |it| {
            with_excess(it.global_sectors, it.ideal_global_sectors)
        }),
        ("bank passes", |it| {
            with_excess(it.local_passes.unwrap_or(0), it.ideal_local_passes.unwrap_or(0))
        }),
        ("atomics on one address", |it| match it.atomics {
            0 => String::new(),
            all => format!("{} of {}", short(it.atomics_on_one_address as f64), short(all as f64)),
        }),
        ("barriers", |it| with_excess(it.barriers, it.barriers)),
    ];
    let columns: Vec<_> =
        columns.iter().filter(|(_, cell)| shown.iter().any(|it| !cell(it.1).is_empty())).collect();
    let header = columns.iter().fold("line|source".to_owned(), |header, it| header + "|" + it.0);
    let rows = shown.iter().map(|(_, line)| {
        [line.kernel_location.clone(), source(&line.source)]
            .into_iter()
            .chain(columns.iter().map(|it| it.1(line)))
            .collect()
    });
    let left_out = profile.lines.len() - shown.len();
    let rest = (left_out > 0).then(|| {
        format!(
            "and {} with less work, which --all shows\n",
            units::counted(left_out as u64, "line")
        )
    });
    table(2, &header, rows) + &rest.unwrap_or_default()
}

/// `findings` are those of one change.
fn change(findings: &[Finding], time_ns: Option<u64>) -> Vec<String> {
    let first = &findings[0];
    let saving = first.saving_ns.zip(time_ns).map(|(saving, time)| {
        let how = if first.saving_is_measured { "a measured" } else { "about" };
        format!(
            "saves {how} {} ({}): ",
            units::duration(saving),
            percent(saving as f64 / time as f64)
        )
    });
    let mut lines = vec![
        format!(
            "{}. {}{} [{}]",
            first.change,
            saving.unwrap_or_default(),
            first.message,
            first.rule
        ),
        format!(
            "   at {}: {}",
            first.kernel_location,
            cut(first.source.replace('\t', " ").trim(), 80)
        ),
    ];
    let others: Vec<_> = findings[1..].iter().map(|it| &it.kernel_location[..]).collect();
    lines
        .extend((!others.is_empty()).then(|| format!("   and at {}", cut(&others.join(", "), 90))));
    lines.extend(first.notes.iter().map(|note| format!("   {}", note.message)));
    lines.push(format!("   {}", first.help));
    lines
}

fn escaped(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| escape::line(line.as_bytes()) + "\n").collect()
}

impl LaunchProfile {
    /// Without `shows_all` it has only the lines and the changes that matter most.
    pub fn text(&self, shows_all: bool) -> String {
        let most = |usual: usize| if shows_all { usize::MAX } else { usual };
        let limits = self.limits.iter().take(most(MOST_LIMITS)).map(limit);
        let changes: Vec<_> =
            self.findings.chunk_by(|one, next| one.change == next.change).collect();
        let mut tail: Vec<_> = changes
            .iter()
            .take(most(MOST_CHANGES))
            .flat_map(|it| change(it, self.time_ns))
            .collect();
        let left_out = changes.len().saturating_sub(most(MOST_CHANGES)) as u64;
        tail.extend((left_out > 0).then(|| {
            format!("and {}, which --all shows", units::counted(left_out, "smaller change"))
        }));
        if changes.is_empty() && !self.at_limit && self.bound_by.is_some_and(|it| it != "launch") {
            tail.push("None of cltrace's rules finds a change that would gain much.".into());
        }
        for note in &self.notes {
            tail.extend(format!("note: {note}").lines().take(most(1)).map(String::from));
        }
        for unexamined in &self.unexamined {
            tail.extend(
                format!("not examined: {unexamined}")
                    .lines()
                    .take(most(MOST_LINES))
                    .map(String::from),
            );
        }
        let gap = (!tail.is_empty()).then(String::new);
        let mut limits = table(1, "limit|needs|device's peak|time at peak|share", limits);
        let shows = |empty: &u64| {
            self.limits.iter().take(most(MOST_LIMITS)).any(|it| *empty > it.time_ns / 10)
        };
        limits.extend(self.empty_launch_ns.filter(shows).map(|empty| {
            format!(
                "each time includes the {} that an empty launch takes\n",
                units::duration(empty)
            )
        }));
        let sections = self
            .machine_code
            .iter()
            .chain(&self.counters)
            .map(|it| format!("\n{}\n", it.text.trim_matches('\n')));
        let (head, sections) = (escaped(head(self)), sections.collect::<String>());
        head + &limits + &lines(self, shows_all) + &sections + &escaped(gap.into_iter().chain(tail))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn counts_have_three_digits() {
        let shown = [0.0, 999.0, 1000.0, 999_600.0, 12_345_678.0].map(super::short);
        assert_eq!(shown, ["0", "999", "1.00k", "1.00M", "12.3M"]);
    }
}
