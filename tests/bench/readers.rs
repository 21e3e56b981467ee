//! Measures how the readers keep up with recording, and how they use many cores.
//! `docs/performance.md` has the method.

// The tests' helpers build the mock driver and the programs.
#[allow(dead_code, unused_imports)]
#[path = "../e2e/support/mod.rs"]
mod support;

use clap::{Parser, ValueEnum};
use std::process::Command;
use std::time::Instant;
use support::*;

const READERS: &str = "summary,check,explain,report -o page.html,dump,dump --json,\
    convert -o out.parquet,convert -o out.pftrace,convert -o out.csv,convert -o out.sqlite";

/// Measure cltrace's readers against the time that a trace took to record
#[derive(Parser)]
struct Options {
    /// What to measure
    #[arg(long, value_delimiter = ',', default_value = "calls,launches")]
    cases: Vec<Case>,
    /// The cheap calls of a trace
    #[arg(long, default_value_t = 4_000_000)]
    calls: u64,
    /// The commands of a trace
    #[arg(long, default_value_t = 500_000)]
    commands: u64,
    /// The readers, each with its flags
    #[arg(long, value_delimiter = ',', default_value = READERS)]
    readers: Vec<String>,
    /// Runs of the recording and of each reader
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The cltrace to measure
    #[arg(long, value_name = "PATH", default_value = CLTRACE)]
    cltrace: std::path::PathBuf,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Case {
    /// A storm of cheap calls
    Calls,
    /// Timed launches
    Launches,
    /// Commands that are made to be hard on `check`
    Tangled,
    /// Cheap calls of 8 threads, read on one core and on all
    Threads,
    /// Timed launches of 8 ranks, read on one core and on all
    Ranks,
}

struct Bench {
    options: Options,
    cltrace: String,
    sandbox: Sandbox,
}

impl Bench {
    /// The median seconds that `work` takes, and what it last gave. `tidy` comes before each round.
    fn time<T>(&self, tidy: impl Fn(&str) -> bool, work: impl Fn() -> T) -> (f64, T) {
        let round = |_| {
            let files = self.sandbox.files().into_iter().filter(|name| tidy(name));
            files.for_each(|name| std::fs::remove_file(self.sandbox.path(&name)).unwrap());
            let began = Instant::now();
            let result = work();
            (began.elapsed().as_secs_f64(), result)
        };
        let mut rounds: Vec<_> = (0..self.options.rounds).map(round).collect();
        rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
        rounds.swap_remove(rounds.len() / 2)
    }

    fn record(&self, argv: &[&str], ranks: u32) -> f64 {
        let library = self.sandbox.command(&[&*self.cltrace, "lib-path"]).ok().stdout();
        let rank = |rank: u32| {
            let mut command = self.sandbox.command(argv);
            command.env("CLTRACE_OUTPUT", format!("{rank}.cltrace"));
            command.envs((ranks > 1).then(|| ("PMI_RANK", rank.to_string())));
            command.env("LD_PRELOAD", library.trim_end()).stdout(std::process::Stdio::null());
            command.spawn().unwrap()
        };
        let all = || {
            let children: Vec<_> = (0..ranks).map(rank).collect();
            children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
        };
        self.time(|_| true, all).0
    }

    /// Its seconds and its peak memory. `prefix` is a command that runs it.
    fn read(&self, prefix: &[&str], reader: &str) -> (f64, u64) {
        let is_trace = |name: &str| name.ends_with(".cltrace");
        let traces: Vec<_> = self.sandbox.files().into_iter().filter(|it| is_trace(it)).collect();
        let command = || -> Command {
            let mut command = self.sandbox.command(&[prefix, &[self.cltrace.as_str()]].concat());
            command.args(reader.split(' ')).args(&traces);
            command
        };
        self.time(|name| !is_trace(name), || command().peak_memory())
    }

    fn against_recording(&self, title: &str, argv: &[&str]) {
        let recording = self.record(argv, 1);
        println!("\n{title}, recorded in {recording:.3} s");
        println!("{:26}{:>10}{:>14}{:>8}", "", "seconds", "÷ recording", "MiB");
        for reader in &self.options.readers {
            let (seconds, memory) = self.read(&[], reader);
            println!("{reader:26}{seconds:10.3}{:14.1}{:8}", seconds / recording, memory >> 20);
        }
    }

    fn against_one_core(&self, title: &str, argv: &[&str], ranks: u32) {
        self.record(argv, ranks);
        println!("\n{title}, on {} cores", std::thread::available_parallelism().unwrap());
        println!("{:26}{:>10}{:>10}{:>10}{:>8}", "", "s on one", "s on all", "faster", "MiB");
        for reader in &self.options.readers {
            let (one, _) = self.read(&["taskset", "--cpu-list", "0"], reader);
            let (all, memory) = self.read(&[], reader);
            println!("{reader:26}{one:10.3}{all:10.3}{:10.1}{:8}", one / all, memory >> 20);
        }
    }
}

fn main() {
    let options = Options::parse();
    let (calls, commands) = (options.calls, options.commands);
    let cltrace = text(options.cltrace.canonicalize().unwrap());
    let bench = Bench { options, cltrace, sandbox: Sandbox::on_mock().with_time_limit(0) };
    let [storm, launches] = ["storm", "launches"]
        .map(|name| compile(name, &[&format!("bench/programs/{name}.c")], &["-lOpenCL"]));
    for case in &bench.options.cases {
        match case {
            Case::Calls => bench
                .against_recording(&format!("{calls} calls"), &[&storm, &calls.to_string(), "1"]),
            Case::Launches => bench.against_recording(
                &format!("{commands} timed launches"),
                &[&launches, &commands.to_string(), "100"],
            ),
            Case::Tangled => bench.against_recording(
                &format!("{commands} tangled commands"),
                &[&program("many_commands"), &commands.to_string()],
            ),
            Case::Threads => bench.against_one_core(
                &format!("8 threads of {calls} calls"),
                &[&storm, &calls.to_string(), "8"],
                1,
            ),
            Case::Ranks => bench.against_one_core(
                &format!("8 ranks of {commands} timed launches"),
                &[&launches, &commands.to_string(), "100"],
                8,
            ),
        }
    }
}
