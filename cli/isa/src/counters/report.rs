//! Reads the figures that cltrace shows from `ncu`'s CSV.

use super::outputs::Agreement;
use crate::sources::{Location, Sources};
use anyhow::{Context, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;

const WARP: f64 = 32.0;

/// Each state of a warp: its name among the kernel's metrics, its column on the source page, and what the
/// warp waits for. `selected` is the state of a warp that runs.
const STALLS: [(&str, &str, &str); 17] = [
    ("long_scoreboard", "long_sb", "global or private memory"),
    ("short_scoreboard", "short_sb", "local memory or a special function"),
    ("lg_throttle", "lg", "room in the queue to global memory"),
    ("mio_throttle", "mio", "room in the queue to local memory"),
    ("tex_throttle", "tex", "room in the queue to the texture unit"),
    ("math_pipe_throttle", "math", "a busy arithmetic unit"),
    ("wait", "wait", "the result of arithmetic"),
    ("barrier", "barrier", "a barrier"),
    ("membar", "membar", "a memory fence"),
    ("not_selected", "not_selected", "their turn"),
    ("imc_miss", "imc", "the constant cache"),
    ("no_instruction", "no_inst", "the instruction cache"),
    ("branch_resolving", "branch_resolving", "a branch"),
    ("drain", "drain", "their last stores"),
    ("dispatch_stall", "dispatch", "the dispatcher"),
    ("sleeping", "sleep", "a sleep"),
    ("misc", "misc", "something else"),
];

/// A reason for which warps could not run. The names of the fields here and below are keys in JSON.
#[derive(Clone, Serialize)]
pub struct Stall {
    /// NVIDIA's name for it.
    pub reason: &'static str,
    pub waits_for: &'static str,
    /// Of the time that warps were resident, in the kernel or at the line.
    pub share: f64,
}

#[derive(Serialize)]
pub struct LineCounters {
    pub kernel_location: String,
    #[serde(skip)]
    pub source: String,
    /// Each counts once for a warp.
    pub instructions_executed: u64,
    pub active_lane_share: Option<f64>,
    pub global_sectors: u64,
    pub ideal_global_sectors: u64,
    pub private_sectors: u64,
    pub local_passes: u64,
    pub ideal_local_passes: u64,
    pub samples: u64,
    /// The line's share of all samples of the warps' positions.
    pub stall_share: f64,
    pub stalls: Vec<Stall>,
}

/// Shares are from 0 to 1.
#[derive(Serialize)]
pub struct Counters {
    #[serde(skip)]
    pub agreement: Agreement,
    /// With empty caches.
    pub time_ns: u64,
    pub dram_bytes_read: Option<u64>,
    pub dram_bytes_written: Option<u64>,
    /// Of the peak throughput.
    pub dram_share: Option<f64>,
    pub memory_share: Option<f64>,
    pub compute_share: Option<f64>,
    pub l1_hit_rate: Option<f64>,
    pub l2_hit_rate: Option<f64>,
    pub achieved_occupancy: Option<f64>,
    pub instructions_executed: Option<u64>,
    /// The largest first.
    pub stalls: Vec<Stall>,
    pub lines: Vec<LineCounters>,
    #[serde(skip)]
    pub report: Option<PathBuf>,
    pub notes: Vec<String>,
}

/// The cells of a row. `ncu` quotes every cell, and only a source line's can hold a quote.
fn cells(row: &str) -> Vec<&str> {
    let inner =
        row.trim_end().trim_end_matches(',').strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    inner.map_or(Vec::new(), |it| it.split("\",\"").collect())
}

fn number(cell: &str) -> Option<f64> {
    cell.replace(',', "").parse().ok().filter(|it: &f64| it.is_finite())
}

/// `amount` gets both names of a stall.
fn stalls(total: f64, amount: impl Fn(&str, &str) -> f64) -> Vec<Stall> {
    let all = STALLS.map(|(reason, column, waits_for)| Stall {
        reason,
        waits_for,
        share: amount(reason, column) / total,
    });
    let mut found: Vec<_> =
        all.into_iter().filter(|it| it.share > 0.0 && it.share.is_finite()).collect();
    found.sort_by(|one, other| other.share.total_cmp(&one.share));
    found
}

/// The sum of each column over the instructions of each line. Instructions of no known line are under None.
fn sums_by_line<'a>(
    page: &'a str,
    sources: &Sources,
) -> BTreeMap<Option<Location>, FxHashMap<&'a str, f64>> {
    let (mut sums, mut seen) = (BTreeMap::<_, FxHashMap<_, _>>::new(), FxHashSet::default());
    let (mut columns, mut file, mut location) = (Vec::new(), None, None);
    for row in page.lines().map(cells) {
        match row[..] {
            ["File Path" | "File Name", path] => file = sources.resolve(path),
            ["Line No", ..] => columns = row,
            // An instruction may be listed several times.
            ["", _, address, ..] if address.starts_with("0x") && seen.insert(address) => {
                let line = sums.entry(location.clone()).or_default();
                for (column, cell) in columns.iter().zip(&row).skip(4) {
                    *line.entry(*column).or_insert(0.0) += number(cell).unwrap_or(0.0);
                }
            }
            [line, ..] if !line.is_empty() => {
                location = line.parse().ok().and_then(|line| Location::new(file.as_ref(), line));
            }
            _ => {}
        }
    }
    sums
}

fn lines(page: &str, sources: &Sources) -> Vec<LineCounters> {
    let sums = sums_by_line(page, sources);
    let all_samples: f64 = sums.values().filter_map(|it| it.get("# Samples")).sum();
    let lines = sums.iter().filter_map(|(location, sums)| {
        let (location, sum) =
            (location.as_ref()?, |column: &str| sums.get(column).copied().unwrap_or(0.0));
        let (executed, samples) = (sum("Instructions Executed"), sum("# Samples"));
        let lanes = sum("Predicated-On Thread Instructions Executed");
        Some(LineCounters {
            kernel_location: location.to_string(),
            source: sources.text(location).into(),
            instructions_executed: executed as u64,
            active_lane_share: (executed > 0.0).then(|| lanes / executed / WARP),
            global_sectors: sum("L2 Theoretical Sectors Global") as u64,
            ideal_global_sectors: sum("L2 Theoretical Sectors Global Ideal") as u64,
            private_sectors: sum("L2 Theoretical Sectors Local") as u64,
            local_passes: sum("L1 Wavefronts Shared") as u64,
            ideal_local_passes: sum("L1 Wavefronts Shared Ideal") as u64,
            samples: samples as u64,
            stall_share: samples / all_samples.max(1.0),
            stalls: stalls(samples, |_, column| sum(&format!("stall_{column}"))),
        })
    });
    lines.filter(|it| it.instructions_executed > 0 || it.samples > 0).collect()
}

impl Counters {
    /// From the pages `raw` and `source`.
    pub(super) fn read(
        raw: &str,
        source: &str,
        sources: &Sources,
        agreement: Agreement,
    ) -> Result<Self> {
        // The names, the units, and then the values.
        let mut rows = raw.lines().map(cells).skip_while(|row| row.first() != Some(&"ID"));
        let (names, values) = rows.next().zip(rows.nth(1)).context("ncu's report has no kernel")?;
        let metrics: FxHashMap<_, _> = names
            .into_iter()
            .zip(values)
            .filter_map(|(name, cell)| Some((name, number(cell)?)))
            .collect();
        let count = |name| metrics.get(name).map(|&it| it as u64);
        // The parts of a rate are counted in different passes, so it can come out above 100%.
        let share = |name| metrics.get(name).map(|percent| (percent / 100.0).min(1.0));
        let stalled = |reason: &str| {
            let name = format!("smsp__average_warps_issue_stalled_{reason}_per_issue_active.ratio");
            metrics.get(name.as_str()).copied().unwrap_or(0.0)
        };
        let resident = STALLS.iter().map(|it| stalled(it.0)).sum::<f64>() + stalled("selected");
        Ok(Self {
            agreement,
            time_ns: count("gpu__time_duration.sum")
                .context("ncu's report has no time for the kernel")?,
            dram_bytes_read: count("dram__bytes_read.sum").or(count("dram__bytes_op_read.sum")),
            dram_bytes_written: count("dram__bytes_write.sum")
                .or(count("dram__bytes_op_write.sum")),
            dram_share: share("gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"),
            memory_share: share("gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"),
            compute_share: share("sm__throughput.avg.pct_of_peak_sustained_elapsed"),
            l1_hit_rate: share("l1tex__t_sector_hit_rate.pct"),
            l2_hit_rate: share("lts__t_sector_hit_rate.pct"),
            achieved_occupancy: share("sm__warps_active.avg.pct_of_peak_sustained_active"),
            instructions_executed: count("smsp__inst_executed.sum"),
            stalls: stalls(resident, |reason, _| stalled(reason)),
            lines: lines(source, sources),
            report: None,
            notes: Vec::new(),
        })
    }

    pub fn json(&self) -> Value {
        let mut object = serde_json::json!(self);
        object["outputs"] = self.agreement.key().into();
        object["report"] = self.report.as_ref().map(|it| it.to_string_lossy()).into();
        object
    }
}
