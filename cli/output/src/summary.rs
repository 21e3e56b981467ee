//! Formats the text output of `summary`, and the short form that `run` prints at its end.

use crate::listing;
use crate::place::SourceFiles;
use analysis::devices::DeviceTotals;
use analysis::endings;
use analysis::kernels::KernelTotals;
use analysis::ranks::RankTotals;
use analysis::summary::Summary;
use collector::kernel_name;
use model::{Object, Trace};
use terminal::table::{cut, or_dash, table};
use terminal::{escape, units};

/// The most unfinished calls, causes of waiting and contexts that the text names.
const FEW: usize = 5;

/// The most source lines, and variants of launches, that the text lists.
const MOST_LINES: usize = 12;

fn roughly(is_estimate: bool, figure: String) -> String {
    if is_estimate { format!("~{figure}") } else { figure }
}

/// An object, with its process if there are several.
fn object(summary: &Summary, pid: u32, object: Option<Object>) -> String {
    let name = object.map_or("unknown device".into(), |object| object.to_string());
    if summary.processes > 1 { format!("{name} of {pid}") } else { name }
}

fn device(summary: &Summary, row: &DeviceTotals) -> String {
    let mut line = object(summary, row.pid, row.device);
    line.extend(row.identity.name.iter().map(|name| format!(" ({name})")));
    let commands = units::counted(row.commands, "command");
    match row.busy_ns.zip(row.busy_share) {
        Some((busy, share)) => format!(
            "{line}: busy {} ({}) with {commands}",
            roughly(row.estimated, units::percent(share)),
            roughly(row.estimated, units::duration(busy)),
        ),
        None => format!("{line}: {commands}, not timed"),
    }
}

/// The opening lines, with the overall totals.
pub fn headlines(summary: &Summary) -> Vec<String> {
    let mut first = format!(
        "{} in {}, from {} of {}",
        units::counted(summary.calls, "OpenCL call"),
        units::duration(summary.wall_ns),
        units::counted(summary.threads as u64, "thread"),
        units::counted(summary.processes as u64, "process"),
    );
    if summary.failed > 0 {
        first += &format!("; {} failed", units::count(summary.failed));
    }
    first.extend(summary.window.iter().map(|window| format!(", in {window}")));
    let mut lines = vec![first];
    let unfinished = summary.unfinished.iter().take(FEW);
    lines.extend(unfinished.map(|call| {
        let after = call.duration_ns.map(|time| format!(", after {}", units::duration(time)));
        let (outcome, after) = (call.outcome, after.unwrap_or_default());
        format!("{outcome}: {} (call {}, thread {}){after}", call.function, call.id, call.tid)
    }));
    if summary.unfinished.len() > FEW {
        lines.push("more calls had not returned; `cltrace dump` shows them all".into());
    }
    if !summary.in_flight.is_empty() {
        let kernels = endings::in_words(summary.in_flight.iter().map(|it| &it.kernel));
        lines.push(format!("in flight at the end: {kernels}"));
    }
    let shown = if summary.ranks.len() > 1 { FEW } else { usize::MAX };
    lines.extend(summary.devices.iter().take(shown).map(|row| device(summary, row)));
    lines.extend((summary.devices.len() > shown).then(|| {
        format!("and {} more devices, which --json lists", summary.devices.len() - shown)
    }));
    lines.extend(summary.steady.iter().map(|it| {
        let busy =
            it.busy_share.map(|share| format!(", with the device busy {}", units::percent(share)));
        let whose = if summary.processes > 1 { format!(" of {}", it.pid) } else { String::new() };
        format!(
            "steady loop{whose}: {} in {}, {} in the median and {} at most{}",
            units::counted(it.steps, "step"),
            units::duration(it.total_ns),
            units::duration(it.median_step_ns),
            units::duration(it.slowest_step_ns),
            busy.unwrap_or_default()
        )
    }));
    let slowest = summary
        .ranks
        .iter()
        .find(|row| summary.ranks.len() > 1 && Some(row.rank) == summary.slowest_rank);
    lines.extend(slowest.map(|row| {
        format!(
            "the slowest of {} ranks is rank {}, on {}",
            summary.ranks.len(),
            row.rank,
            row.host
        )
    }));
    let waiting = &summary.waiting;
    if waiting.count > 0 {
        let causes = waiting.causes.iter().take(FEW).map(|cause| {
            format!(
                "{} for {}",
                units::duration(cause.total_ns),
                kernel_name::short(&cause.command)
            )
        });
        let rest = format!(
            "{} while none of the awaited commands was running",
            units::duration(waiting.unexplained_ns)
        );
        let parts: Vec<_> = causes.chain([rest]).collect();
        // A sample accounts for only a part of the waiting, so no causes are listed.
        let is_sampled = summary.devices.iter().any(|row| row.estimated);
        let causes = if is_sampled || waiting.causes.is_empty() {
            String::new()
        } else {
            format!(": {}", parts.join(", "))
        };
        let summed = if waiting.threads > 1 {
            format!(", summed over {} threads", waiting.threads)
        } else {
            String::new()
        };
        lines
            .push(format!("the host waited {}{summed}{causes}", units::duration(waiting.total_ns)));
    }
    if summary.builds > 0 {
        lines.push(format!(
            "{} took {}",
            units::counted(summary.builds, "build"),
            units::duration(summary.build_ns)
        ));
    }
    lines
}

/// The notes on how far the figures can be trusted.
pub fn caveats(summary: &Summary) -> Vec<String> {
    let mut lines = summary.caveats.clone();
    if !summary.losses.is_empty() {
        lines.push("the trace is incomplete, so these figures may be too low".into());
    }
    let untimed = summary.untimed.iter();
    lines.extend(untimed.map(|(reason, &count)| {
        format!("no times for {}: {reason}", units::counted(count, "command"))
    }));
    if summary.devices.iter().any(|row| row.estimated) {
        lines.push("~ marks an estimate from the sample".into());
    }
    let error = summary.devices.iter().filter_map(|row| row.clock_error_ns).max();
    lines.extend(error.map(|error| {
        format!("device times are placed among the calls to within {}", units::duration(error))
    }));
    lines
}

fn kernel_tables(summary: &Summary) -> String {
    let has_several = summary.kernels.iter().any(|row| row.device != summary.kernels[0].device);
    let name = |row: &KernelTotals| match row.device.as_ref().filter(|_| has_several) {
        Some(device) => format!("{} on {device}", row.readable_name),
        None => row.readable_name.clone(),
    };
    let times = summary.kernels.iter().map(|row| {
        let timed = |figure| {
            or_dash((row.timed > 0 || row.estimated).then_some(figure), |figure| {
                roughly(row.estimated, figure)
            })
        };
        let spread = [row.time.median_ns, row.time.p99_ns, row.time.max_ns]
            .map(|time| or_dash(time, units::duration));
        let totals = [timed(units::duration(row.time.total_ns)), timed(units::percent(row.share))];
        [name(row), units::count(row.count)].into_iter().chain(totals).chain(spread).collect()
    });
    let needs = summary.kernels.iter().filter_map(|row| {
        let shape = &row.shape;
        let occupancy = match (shape.occupancy, shape.occupancy_limit.or(shape.occupancy_unknown)?)
        {
            (Some(share), limit) => format!("{}, limited by {limit}", units::percent(share)),
            (None, reason) if shape.registers.is_some() || reason.contains("--") => {
                format!("unknown: {reason}")
            }
            (None, _) => "unknown".into(),
        };
        Some(vec![
            name(row),
            units::sizes(shape.global_size.as_ref()?),
            shape.local_size.as_deref().map_or("auto".into(), units::sizes),
            or_dash(shape.local_memory_bytes, units::bytes),
            or_dash(shape.private_memory_bytes, units::bytes),
            or_dash(shape.registers, |registers| match shape.scalar_registers {
                Some(scalar) => format!("{registers} + {scalar} scalar"),
                None => units::count(registers),
            }),
            or_dash(shape.spill_bytes, units::bytes),
            occupancy,
        ])
    });
    let variants = summary
        .kernels
        .iter()
        .flat_map(|row| row.variants.iter().take(FEW).map(move |it| (row, it)));
    let variants = variants.take(MOST_LINES).map(|(row, it)| {
        let labels = [
            name(row),
            or_dash(it.program, |it| it.to_string()),
            it.duration.unwrap_or_default().into(),
        ];
        let figures =
            [units::count(it.work_items), units::count(it.timed), units::duration(it.total_ns)];
        labels.into_iter().chain(figures).collect()
    });
    table(1, "kernel|count|total|share|median|p99|max", times)
        + &table(3, "launches that differ|program|duration|work-items|count|total", variants)
        + &table(
            1,
            "longest launch|global|local|local mem|private mem|registers|spills|occupancy",
            needs,
        )
}

fn memory_tables(summary: &Summary) -> String {
    let contexts = summary.contexts.iter().take(FEW).map(|row| {
        let devices: Vec<_> = row.devices.iter().map(Object::to_string).collect();
        let counts = [row.queues, row.programs, row.allocations, row.commands].map(units::count);
        let labels = [object(summary, row.pid, Some(row.context)), devices.join(", ")];
        labels.into_iter().chain(counts).chain([units::bytes(row.peak_memory_bytes)]).collect()
    });
    let mut text = String::new();
    if summary.peak_memory_bytes > 0 {
        text += &format!("\npeak device memory: {}\n", units::bytes(summary.peak_memory_bytes));
    }
    text += &table(2, "context|devices|queues|programs|allocations|commands|peak memory", contexts);
    if summary.contexts.len() > FEW {
        text += &format!("and {} more, which --json lists\n", summary.contexts.len() - FEW);
    }
    text
}

/// The minimum, the median and the maximum of each measure, each with its rank.
fn rank_table(summary: &Summary) -> String {
    type Measure = fn(&RankTotals) -> u64;
    let measures: [(&str, Measure); 3] = [
        ("wall time", |it| it.wall_ns),
        ("device time", |it| it.device_ns),
        ("host waited", |it| it.waiting_ns),
    ];
    let rows = measures.into_iter().filter(|_| summary.ranks.len() > 1).map(|(name, measure)| {
        let mut all: Vec<_> = summary.ranks.iter().map(|row| (measure(row), row.rank)).collect();
        all.sort_unstable();
        let spread = [0, all.len() / 2, all.len() - 1]
            .map(|at| format!("{} (rank {})", units::duration(all[at].0), all[at].1));
        [name.into()].into_iter().chain(spread).collect()
    });
    table(1, "between ranks|least|median|most", rows)
}

fn range_table(summary: &Summary) -> String {
    let mut rows: Vec<_> = summary.ranges.iter().collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.device_ns));
    let rows = rows.into_iter().map(|row| {
        let times = [Some(row.time.total_ns), row.time.median_ns, row.time.max_ns];
        [row.range.to_string(), units::count(row.count)]
            .into_iter()
            .chain(times.map(|it| or_dash(it, units::duration)))
            .chain([roughly(row.estimated, units::duration(row.device_ns))])
            .collect()
    });
    table(1, "range|count|total|median|max|on devices", rows)
}

fn line_table(summary: &Summary, trace: &Trace) -> String {
    let mut sources = SourceFiles::of(trace);
    let rows = summary.lines.iter().take(MOST_LINES).map(|row| {
        let names = row.names.first().map(|first| {
            kernel_name::short(first) + if row.names.len() > 1 { ", …" } else { "" }
        });
        let what = sources
            .line(row.site.location().frame())
            .or(names.map(Into::into))
            .unwrap_or("a wait".into());
        let [device, waiting] = [(row.commands, row.device_ns), (row.waits, row.waiting_ns)]
            .map(|(count, time)| or_dash((count > 0).then_some(time), units::duration));
        vec![
            row.site.to_string(),
            cut(&what, 56),
            units::count(row.commands),
            roughly(row.estimated, device),
            waiting,
        ]
    });
    let more = summary.lines.len().checked_sub(MOST_LINES).filter(|&more| more > 0);
    table(2, "line||commands|on devices|waiting", rows)
        + &more.map_or(String::new(), |more| format!("and {more} more, which --json lists\n"))
}

fn driver_table(summary: &Summary) -> String {
    let rows = summary.drivers.iter().map(|it| {
        let cells = [&it.name, &it.vendor, &it.platform, &it.driver_version, &it.opencl_version];
        cells.map(|cell| or_dash(cell.as_deref(), str::to_owned)).into()
    });
    table(5, "device|vendor|platform|driver|version", rows)
}

pub fn full(summary: &Summary, trace: &Trace) -> String {
    let lines = headlines(summary).into_iter().chain(caveats(summary));
    let transfers = summary.transfers.iter().map(|row| {
        vec![
            row.direction.into(),
            units::count(row.count),
            units::bytes(row.bytes),
            or_dash((row.timed > 0 || row.estimated).then_some(row.total_ns), |it| {
                roughly(row.estimated, units::duration(it))
            }),
            or_dash(row.gb_per_s, |rate| format!("{rate:.2}")),
        ]
    });
    let gaps = summary.idle_gaps.iter().map(|gap| {
        let device = object(summary, gap.pid, gap.device);
        vec![
            device,
            kernel_name::short(&gap.after).into(),
            kernel_name::short(&gap.before).into(),
            listing::time(gap.start_ns),
            units::duration(gap.duration_ns),
        ]
    });
    let functions = summary.functions.iter().map(|row| {
        let failed = if row.failed == 0 { String::new() } else { units::count(row.failed) };
        let spread = [row.time.median_ns, row.time.p99_ns, row.time.max_ns]
            .map(|time| or_dash(time, units::duration));
        let totals = [units::duration(row.time.total_ns), units::percent(row.share)];
        [row.function.clone(), units::count(row.count), failed]
            .into_iter()
            .chain(totals)
            .chain(spread)
            .collect()
    });
    lines.map(|line| escape::line(line.as_bytes()) + "\n").collect::<String>()
        + &driver_table(summary)
        + &rank_table(summary)
        + &line_table(summary, trace)
        + &range_table(summary)
        + &kernel_tables(summary)
        + &table(1, "transfer|count|bytes|total|GB/s", transfers)
        + &table(3, "longest idle|after|before|at|for", gaps)
        + &memory_tables(summary)
        + &table(1, "function|count|failed|total|share|median|p99|max", functions)
}
