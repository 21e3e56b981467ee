//! Puts a launch's counts into its profile, and says what they leave out.

use crate::demand::Facts;
use crate::lines;
use crate::report::{LaunchProfile, LineCounts, Operations, Sampling};
use terminal::units;

pub fn add_counts(profile: &mut LaunchProfile, facts: &Facts) {
    let (counts, lines) = (facts.counts, lines::of(facts));
    let total = |of: fn(&LineCounts) -> u64| lines.iter().map(of).fold(0, u64::saturating_add);
    profile.operations = Some(Operations {
        half: total(|it| it.operations.half),
        float: total(|it| it.operations.float),
        double: total(|it| it.operations.double),
        integer: total(|it| it.operations.integer),
    });
    (profile.bytes_read, profile.bytes_written) =
        (Some(total(|it| it.bytes_read)), Some(total(|it| it.bytes_written)));
    profile.footprint_bytes = Some(facts.footprint().round() as u64);
    profile.lines = lines;
    let (work_groups, counted_work_groups) = (counts.work_groups, counts.counted_groups);
    let is_exact = counted_work_groups == work_groups && counts.has_all_warps;
    profile.sampling = Some(Sampling { work_groups, counted_work_groups, is_exact });
    if counted_work_groups < work_groups {
        let [counted, all] = [counted_work_groups, work_groups].map(units::count);
        let memory = if counts.has_all_marks { "" } else { ", and the memory that it uses," };
        profile.notes.push(format!(
            "the counts{memory} are scaled up from a sample of {counted} of its {all} work-groups"
        ));
    } else if !is_exact {
        profile.notes.push(format!(
            "the counts of accesses and lanes are scaled up from a sample of its {}s",
            facts.target.warp()
        ));
    }
    if counts.has_strayed {
        profile.notes.push("it uses global memory that no argument points into, which the limit for memory leaves out".into());
    }
    profile.unexamined.extend(facts.counted.gaps.iter().cloned());
}
