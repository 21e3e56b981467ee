//! What the compiler has made of the source: `accidental-double`, `private-spill` and `not-vectorised`.

use super::{Change, Effect, Evidence};
use crate::limits::Prices;
use crate::peaks::Benchmark;
use crate::report::Note;
use kernel::count::{Line, Number, Work};
use std::collections::BTreeMap;
use terminal::units;

/// A private array that is no larger may be kept in registers even if its index varies.
const SMALL_ARRAY: u64 = 32;

/// A CPU that is nearer to a limit than this would gain little from vectors.
const FAR_FROM_LIMIT: f64 = 0.4;

/// A measured gain that is less may be noise.
const LEAST_MEASURED: f64 = 0.08;

/// The work that was executed, with its line and the lanes that ran it. That with the most lanes is first.
fn executed<'a>(evidence: &'a Evidence) -> Vec<(&'a Line, &'a Work, f64)> {
    let facts = &evidence.facts;
    let all = facts
        .counted
        .work
        .iter()
        .map(|(&(block, line), work)| (&facts.counted.lines[line], work, facts.lanes(block)));
    let mut all: Vec<_> = all.filter(|it| it.2 > 0.0).collect();
    all.sort_by(|a, b| b.2.total_cmp(&a.2));
    all
}

fn add_line(lines: &mut Vec<(Line, String)>, line: &Line, message: String) {
    if lines.iter().all(|it| it.0.place != line.place) {
        lines.push((line.clone(), message));
    }
}

pub fn doubles(evidence: &Evidence, prices: &mut Prices) -> Vec<Change> {
    let (mut lines, mut operations, mut example) = (Vec::new(), 0.0, None);
    for (line, work, lanes) in executed(evidence) {
        let Some(constant) = work.widening_constants.first() else { continue };
        operations += lanes * work.widened_operations as f64;
        example.get_or_insert(constant);
        add_line(
            &mut lines,
            line,
            format!("`{constant}` is a double, so this line computes with doubles"),
        );
    }
    let Some(example) = example.filter(|_| evidence.compiled.has_doubles != Some(false)) else {
        return Vec::new();
    };
    let effect = match evidence.gain_with_floats {
        Some(gain) if gain < LEAST_MEASURED => return Vec::new(),
        Some(gain) => Effect::Measured(gain),
        // The conversions take as long again.
        None => Effect::Rough(
            (2.0 * operations * prices.of(&Benchmark::Instruction(Number::Double)) / evidence.ns)
                .min(0.9),
        ),
    };
    let single = match example.starts_with("M_") {
        true => format!("{example}_F"),
        false if example.starts_with(char::is_alphabetic) => format!("(float){example}"),
        false => format!("{example}f"),
    };
    let option = if evidence.facts.counted.wants_doubles {
        ""
    } else {
        ", or build with -cl-single-precision-constant"
    };
    let help = format!(
        "write the constants as floats, like `{single}`{option}; results may change in their last digits"
    );
    vec![Change::new("accidental-double", lines, help, effect)]
}

pub fn spills(evidence: &Evidence, prices: &mut Prices) -> Vec<Change> {
    let resources = &evidence.compiled.resources;
    let (stack, spills) = (resources.private_memory, resources.spills.unwrap_or(0));
    let mut arrays = BTreeMap::<&str, (Vec<(Line, String)>, f64)>::new();
    for (line, work, lanes) in executed(evidence) {
        for (name, &(bytes, varies)) in &work.private_arrays {
            let verb = match stack {
                Some(stack) if stack >= bytes + spills && (varies || bytes > 8 * SMALL_ARRAY) => {
                    "is"
                }
                None if varies && bytes > SMALL_ARRAY => "is likely to be",
                _ => continue,
            };
            let (lines, requests) = arrays.entry(name).or_default();
            // If the index varies, each lane may go to a sector of its own.
            *requests += lanes / if varies { 1.0 } else { f64::from(evidence.facts.target.lanes) };
            let size = units::bytes(bytes);
            add_line(
                lines,
                line,
                format!(
                    "the private array `{name}` ({size}) has an index that is not constant, so it {verb} in memory and not in registers"
                ),
            );
        }
    }
    let mut changes = Vec::new();
    for (name, (lines, requests)) in arrays {
        let share = (requests * prices.of(&Benchmark::CachePass) / evidence.ns).min(0.5);
        let help = format!(
            "index `{name}` only with constants, or with the counters of loops that are unrolled; or keep it in local memory"
        );
        let change = Change::new("private-spill", lines, help, Effect::Rough(share));
        changes.push(Change { memory: Some(name.into()), is_possible: stack.is_none(), ..change });
    }
    if spills > 0 {
        let at = evidence.compiled.spill_locations.first();
        let line = evidence.facts.counted.lines.iter().find(|it| Some(&it.location) == at).cloned();
        let message = format!(
            "it needs more registers than it has, and spills {} to memory",
            units::bytes(spills)
        );
        let help = "keep fewer values alive at once: unroll less, give each work-item less to do, or use a smaller work-group".into();
        let lines = vec![(line.unwrap_or_else(|| evidence.kernel_line()), message)];
        changes.push(Change::new(
            "private-spill",
            lines,
            help,
            Effect::Rough((spills as f64 / 1000.0).min(0.5)),
        ));
    }
    changes
}

pub fn not_vectorised(evidence: &Evidence, _: &mut Prices) -> Vec<Change> {
    let is_compute = evidence.loads.first().is_some_and(|it| it.resource.bound() == "compute");
    let is_slow = evidence.share_of_limit.is_some_and(|it| it < FAR_FROM_LIMIT);
    if evidence.compiled.vectorised != Some(false) || !is_compute || !is_slow {
        return Vec::new();
    }
    let lines = vec![(
        evidence.kernel_line(),
        "the compiler has not vectorised it, so each instruction works on one number".into(),
    )];
    let help =
        "let each work-item compute several results with a vector type, such as `float8`".into();
    let notes = evidence.compiled.obstacles.iter().take(2);
    let notes = notes
        .map(|(location, reason)| Note { message: reason.clone(), location: location.clone() })
        .collect();
    vec![Change { notes, ..Change::new("not-vectorised", lines, help, Effect::Rough(0.5)) }]
}
