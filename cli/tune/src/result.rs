//! What `tune` has found, as plain data. The names of the fields are the keys of `tune --json`.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tuning {
    /// The best variant of the launch on which most time is saved. None if no launch was tuned.
    pub best: Option<VariantResult>,
    /// Those of all launches. For each launch the fastest comes first, and those that failed come last.
    pub variants: Vec<VariantResult>,
    pub launches: Vec<LaunchResult>,
    pub untuned: Vec<Untuned>,
    /// What `-o` writes.
    pub overrides: Vec<Entry>,
    /// None if nothing was gained, or on another device than the captured one.
    pub whole_run: Option<WholeRun>,
    pub was_interrupted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Its outputs are the original's, within the tolerance.
    Equal,
    Differs,
    /// It crashed, did not end, wrote out of bounds, or failed one of the sanitizer's checks.
    Fault,
    /// It does not build, or the driver does not take its sizes or arguments.
    Refused,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct VariantResult {
    /// Its launch's position in [`Tuning::launches`].
    pub launch_index: usize,
    pub kernel: String,
    pub defines: BTreeMap<String, String>,
    pub source: Option<String>,
    /// The options that it adds.
    pub options: String,
    /// None leaves the choice to the driver.
    pub local_size: Option<Vec<u64>>,
    pub global_size: Vec<u64>,
    /// The bytes of the `local` arguments that differ from the captured ones, by their names.
    pub local_arguments: BTreeMap<String, u64>,
    /// Sorted. Those of a finalist and of the original are from the rounds in which they took turns.
    pub times_ns: Vec<u64>,
    pub verdict: Verdict,
    /// Why the verdict is not `equal`.
    pub reason: Option<String>,
    pub is_original: bool,
    /// Only a finalist has one.
    pub speedup: Option<Speedup>,
}

/// How many times as fast a variant is as the original.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Speedup {
    /// The median over the rounds.
    pub ratio: f64,
    /// With 99% confidence.
    pub range: [f64; 2],
    pub rounds: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LaunchResult {
    pub kernel: String,
    /// As `--launch` counts.
    pub launch: u64,
    pub pid: u32,
    /// The application's line that enqueued it.
    pub location: Option<String>,
    pub device: String,
    pub original: VariantResult,
    /// It is the original unless `is_better`.
    pub best: VariantResult,
    pub is_better: bool,
    /// How many variants were run, and how many could have been.
    pub tried: u64,
    pub space_size: u64,
    pub is_space_size_exact: bool,
    pub search_ns: u64,
    /// The sanitizer's checks that the best variant passed.
    pub checks: Vec<String>,
    /// What the best variant does on the kernel's other captured launches.
    pub other_launches: Vec<OtherLaunch>,
    /// How to give the application the best variant for good.
    pub program_changes: Vec<String>,
    pub notes: Vec<String>,
    /// What was not examined.
    pub caveats: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OtherLaunch {
    pub launch: u64,
    pub pid: u32,
    /// None if the variant is equal there. Otherwise its sizes do not fit, or the launch cannot be judged.
    pub unconfirmed: Option<String>,
    /// None if it has the shape of a launch that was timed.
    pub speedup: Option<Speedup>,
    pub is_overridden: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Untuned {
    pub kernel: String,
    pub launch: u64,
    pub reason: String,
}

/// An entry of the file of overrides.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub launch_index: usize,
    pub kernel: String,
    pub device: String,
    /// The fingerprints of the program, and of the binaries that the application took from it.
    pub programs: Vec<String>,
    /// The application's offset, global size and local size.
    pub sizes: [Vec<u64>; 3],
    /// The index, the name and the value of each argument that must be as captured.
    pub arguments: Vec<(usize, String, i64)>,
    pub variant: VariantResult,
    /// The same as in `variant`, by their indices.
    pub local_arguments: BTreeMap<usize, u64>,
    /// Those of the variant's `defines` that its program uses.
    pub macros: BTreeMap<String, String>,
    /// The captured source and options, if the application may load a binary and the variant needs a build.
    #[serde(skip)]
    pub base: Option<(Vec<u8>, String)>,
}

/// What the overrides would do to the run that the trace has, by `explain`'s model.
#[derive(Clone, Serialize, Deserialize)]
pub struct WholeRun {
    /// Both leave out the tracer's own time.
    pub wall_ns: u64,
    pub predicted_ns: u64,
    pub kernels: Vec<Coverage>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Coverage {
    pub kernel: String,
    pub launches: u64,
    /// How many of those an entry is for.
    pub overridden: u64,
    /// The arguments whose other values keep further launches out.
    pub varying_arguments: Vec<String>,
}

impl VariantResult {
    pub fn median_ns(&self) -> Option<u64> {
        self.times_ns.get(self.times_ns.len() / 2).copied()
    }
}
