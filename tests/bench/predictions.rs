//! Holds `explain`'s predictions against real changes, and counts `diff`'s mistakes.
//! `docs/explain.md` and `docs/diff.md` have the methods.

// The tests' helpers build and run the programs.
#[allow(dead_code, unused_imports)]
#[path = "../e2e/support/mod.rs"]
mod support;

#[path = "../pairs.rs"]
mod pairs;

use clap::Parser;
use pairs::{pairs, trial};
use support::*;

/// The runs of each version from which the gate's samples are drawn, and the samples.
const RUNS: usize = 20;
const DRAWS: usize = 100;

/// Measure how far cltrace's predictions and verdicts can be trusted on a device
#[derive(Parser)]
struct Options {
    /// The driver, as OCL_ICD_VENDORS takes it [default: PoCL]
    #[arg(long)]
    icd: Option<String>,
    /// The kernel's iterations; a launch should take some milliseconds
    #[arg(long, default_value = "4")]
    iterations: String,
    /// The trials of each pair, whose medians count
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn median(all: impl Iterator<Item = f64>) -> Option<f64> {
    let mut all: Vec<_> = all.collect();
    all.sort_by(f64::total_cmp);
    all.get(all.len() / 2).map(|nanoseconds| nanoseconds / 1e6)
}

fn predictions(sandbox: &Sandbox, options: &Options) {
    println!(
        "{:32} {:>9} {:>9} {:>9} {:>7}",
        "change (ms)", "before", "predicted", "after", "error"
    );
    for (case, what_if) in pairs() {
        let run = |_| trial(sandbox, case, what_if.as_deref(), [&options.iterations, "30"]);
        let all: Vec<_> = (0..options.rounds).map(run).collect();
        let before = median(all.iter().map(|it| it.before)).unwrap();
        let after = median(all.iter().map(|it| it.after)).unwrap();
        match median(all.iter().filter_map(|it| it.predicted)) {
            Some(time) => {
                let error = 100.0 * (time / after - 1.0);
                println!("{case:32} {before:9.1} {time:9.1} {after:9.1} {error:+6.0}%");
            }
            None => println!("{case:32} {before:9.1} no advice {after:9.1}"),
        }
    }
}

fn gate(sandbox: &Sandbox, options: &Options) {
    let [mut same, mut slower] = [Vec::new(), Vec::new()];
    for run in 0..RUNS {
        for (version, names) in [("before", &mut same), ("after", &mut slower)] {
            let (name, program) = (format!("{version}{run}"), program("changes"));
            let args =
                ["run", "-o", &name, &program, "slowdown", version, &options.iterations, "1"];
            sandbox.cltrace(&args).ok();
            names.push(name);
        }
    }
    let mut random = fastrand::Rng::with_seed(1);
    for runs in [1, 3, 5, 10] {
        let mut counts = [[0; 2]; 2];
        for _ in 0..DRAWS {
            random.shuffle(&mut same);
            random.shuffle(&mut slower);
            for (new, counts) in [&same[runs..], &slower].into_iter().zip(&mut counts) {
                let flags = "diff --json --range work --fail-over 5 --fail-on kernel --old";
                let mut diff = sandbox.cltrace(&flags.split(' ').collect::<Vec<_>>());
                let outcome = diff.args(&same[..runs]).arg("--new").args(&new[..runs]).outcome();
                let told: serde_json::Value = serde_json::from_slice(&outcome.0.stdout).unwrap();
                counts[0] += usize::from(outcome.status() == 1);
                counts[1] += usize::from(told["inconclusive"] == true);
            }
        }
        let [[alarms, unsure], [found, hidden]] = counts;
        let missed = DRAWS - found - hidden;
        println!(
            "{runs:2} runs a side, of {DRAWS}: identical: {alarms} false alarms, {unsure} inconclusive; \
             10% slower: {missed} missed, {hidden} inconclusive"
        );
    }
}

fn main() {
    let options = Options::parse();
    let sandbox = match &options.icd {
        Some(icd) => Sandbox::on_pocl().with("OCL_ICD_VENDORS", icd),
        None => Sandbox::on_pocl(),
    };
    predictions(&sandbox, &options);
    println!("device: {}", sandbox.summary()["devices"][0]["name"]);
    gate(&sandbox, &options);
}
