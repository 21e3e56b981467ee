//! Shows the hardware counters in a terminal.

use super::report::{Counters, LineCounters};
use crate::text::source_line;
use terminal::table::{cut, or_dash, table};
use terminal::{escape, units};

/// The most reasons for stalls that are named, and the least share of one.
const STALLS: usize = 4;
const LEAST_STALL: f64 = 0.03;

/// The most lines in the table. They are those with the most samples.
const LINES: usize = 12;

const SOURCE_WIDTH: usize = 40;

/// A count, with its multiple of the fewest possible if that is noticeable.
fn against_ideal(count: u64, ideal: u64) -> String {
    match count as f64 / ideal.max(1) as f64 {
        _ if count == 0 => "-".into(),
        factor if factor >= 1.05 && ideal > 0 => format!("{} ({factor:.1}x)", units::count(count)),
        _ => units::count(count),
    }
}

fn row(line: &LineCounters) -> Vec<String> {
    vec![
        line.kernel_location.clone(),
        cut(&source_line(&line.source), SOURCE_WIDTH),
        or_dash(line.stalls.first(), |it| it.waits_for.into()),
        or_dash((line.samples > 0).then_some(line.stall_share), units::percent),
        against_ideal(line.global_sectors, line.ideal_global_sectors),
        against_ideal(line.local_passes, line.ideal_local_passes),
        or_dash(line.active_lane_share, units::percent),
    ]
}

impl Counters {
    fn table(&self) -> String {
        let mut chosen: Vec<_> = self.lines.iter().enumerate().collect();
        chosen
            .sort_by_key(|(_, line)| std::cmp::Reverse((line.samples, line.instructions_executed)));
        chosen.truncate(LINES);
        chosen.sort_by_key(|&(position, _)| position);
        let header = "line|source|warps wait most for|samples|sectors|local passes|lanes";
        let mut text = table(3, header, chosen.iter().map(|(_, line)| row(line)));
        if let Some(rest @ 1..) = self.lines.len().checked_sub(LINES) {
            text += &format!(
                "and {} with fewer samples; --json has all\n",
                units::counted(rest as u64, "line")
            );
        }
        text
    }

    pub fn text(&self) -> String {
        let (share, bytes) = (|it| or_dash(it, units::percent), |it| or_dash(it, units::bytes));
        let stalls = self.stalls.iter().filter(|it| it.share >= LEAST_STALL).take(STALLS);
        let stalls: Vec<_> =
            stalls.map(|it| format!("{} ({})", it.waits_for, units::percent(it.share))).collect();
        let mut lines = vec![
            format!("Hardware counters, from the kernel's PTX under CUDA; {}", self.agreement),
            format!(
                "  {} with empty caches; of their peaks, the multiprocessors reach {} and the memory system {}",
                units::duration(self.time_ns),
                share(self.compute_share),
                share(self.memory_share)
            ),
            format!(
                "  DRAM: {} read, {} written, {} of its peak; hits: {} in L1, {} in L2; achieved occupancy {}",
                bytes(self.dram_bytes_read),
                bytes(self.dram_bytes_written),
                share(self.dram_share),
                share(self.l1_hit_rate),
                share(self.l2_hit_rate),
                share(self.achieved_occupancy)
            ),
        ];
        lines.extend(
            (!stalls.is_empty()).then(|| format!("  warps wait for {}", stalls.join(", "))),
        );
        lines.extend(self.notes.iter().map(|note| format!("  note: {note}")));
        lines.extend(
            self.report
                .iter()
                .map(|it| format!("  Nsight Compute's report, with the source: {}", it.display())),
        );
        lines
            .iter()
            .map(|line| escape::line(line.as_bytes()) + "\n")
            .chain([self.table()])
            .collect()
    }
}
