//! Reads a source where there is no driver to ask about its macros: once for each way in which a driver
//! could decide the source's conditions.

use crate::syntax::{self, Dialect, Program, Scalar, builtins};
use collector::preprocessor::{self, Build, Files};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::collections::VecDeque;
use std::hash::BuildHasher;

/// No further reading is begun after this many, or once they have read and expanded this many bytes.
const MAX_READINGS: usize = 64;
const MAX_WORK: usize = 16 << 20;

/// How much of what a driver may have compiled the readings cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Completeness {
    /// Some branch of an `#if` is in none of them.
    Partial,
    /// They have each branch, but not each combination of branches, or they lack a header.
    EachBranch,
    Complete,
}

fn has_option(build: &Build, option: &str) -> bool {
    memchr::memmem::find(build.options, option.as_bytes()).is_some()
}

/// Whether every driver defines a macro, if they all agree.
fn is_standard(build: &Build, name: &str) -> Option<bool> {
    match (name, builtins::constant(name)) {
        ("__ENDIAN_LITTLE__", _) => Some(true),
        ("__FAST_RELAXED_MATH__", _) => Some(has_option(build, "-cl-fast-relaxed-math")),
        (_, None | Some((Scalar::Double | Scalar::Half, _))) => None,
        _ => (!["CLK_", "DBL_", "HALF_"].iter().any(|it| name.starts_with(it))).then_some(true),
    }
}

/// Gives `each` every distinct reading. Those that assume the fewest conditions to hold come first.
pub fn read(
    build: &Build,
    files: &mut (dyn Files + Send),
    mut each: impl FnMut(&Program) + Send,
) -> Completeness {
    let is_new = has_option(build, "-cl-std=") && !has_option(build, "-cl-std=CL1");
    let version = if is_new { 200 } else { 120 };
    let dialect = Dialect { version, has_generic_space: is_new, ..Dialect::default() };
    // Each plan has the outcomes of the first conditions. Later ones are assumed not to hold.
    let (mut plans, mut texts) = (VecDeque::from([Vec::new()]), FxHashSet::default());
    // For each condition, whether it has been read as false, and as true.
    let mut seen = FxHashMap::<String, [bool; 2]>::default();
    let (mut readings, mut work, mut is_whole) = (0, 0, true);
    syntax::with_large_stack(|| {
        while readings < MAX_READINGS
            && work < MAX_WORK
            && let Some(plan) = plans.pop_front()
        {
            let (mut taken, mut outcomes) = (Vec::new(), FxHashMap::default());
            let source = preprocessor::run(build, files, &mut |condition| {
                let choose = || {
                    let outcome = plan.get(taken.len()).copied();
                    if outcome.is_none() && plans.len() <= MAX_READINGS {
                        plans.push_back([&taken[..], &[true]].concat());
                    }
                    taken.push(outcome == Some(true));
                    seen.entry(condition.into()).or_default()[usize::from(outcome == Some(true))] =
                        true;
                    outcome == Some(true)
                };
                is_standard(build, condition)
                    .unwrap_or_else(|| *outcomes.entry(condition.to_owned()).or_insert_with(choose))
            });
            let Some(mut source) = source else { return Completeness::Partial };
            (readings, work) = (readings + 1, work + source.work);
            // The program was built, so its driver did not get to an `#error`.
            if source.has_error {
                continue;
            }
            is_whole &= source.doubt.take().is_none();
            let text: Vec<_> = source.tokens.iter().map(|it| &*it.text).collect();
            if texts.insert(FxBuildHasher.hash_one(text)) {
                Program::parse("", build, source, dialect).iter().for_each(&mut each);
            }
        }
        match () {
            _ if is_whole && plans.is_empty() => Completeness::Complete,
            _ if seen.values().all(|&it| it == [true; 2]) => Completeness::EachBranch,
            _ => Completeness::Partial,
        }
    })
}
