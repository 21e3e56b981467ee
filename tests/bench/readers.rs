//! Measures how the readers' time and memory grow with a trace. `docs/performance.md` has the method.

// The tests' helpers build the mock driver and the programs.
#[allow(dead_code, unused_imports)]
#[path = "../e2e/support/mod.rs"]
mod support;

use clap::Parser;
use support::*;

const READERS: &str = "summary,check,dump,dump --json,report -o page.html,diff t.cltrace,\
    convert -o out.pftrace,convert -o out.json,convert -o out.csv,convert -o out.parquet,\
    convert -o out.sqlite";

/// Measure cltrace's readers on traces of several sizes
#[derive(Parser)]
struct Options {
    /// Read storms of so many cheap calls [default: 10000000,100000000, without --commands]
    #[arg(long, value_delimiter = ',')]
    calls: Vec<u64>,
    /// Read traces of so many commands, made to be hard on `check`
    #[arg(long, value_delimiter = ',')]
    commands: Vec<u64>,
    /// The readers, each with its flags
    #[arg(long, value_delimiter = ',', default_value = READERS)]
    readers: Vec<String>,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn row(name: &str, calls: u64, nanoseconds: f64, memory: u64) {
    let (seconds, each) = (nanoseconds / 1e9, nanoseconds / calls as f64);
    let memory = memory as f64 / f64::from(1 << 20);
    println!("{name:26}{calls:12}{seconds:10.2}{each:10.0}{memory:8.1}");
}

fn read(sandbox: &Sandbox, readers: &[String]) {
    let calls = number(&sandbox.summary()["calls"]);
    for reader in readers {
        let args: Vec<_> = reader.split(' ').chain([TRACE]).collect();
        let started = std::time::Instant::now();
        let memory = sandbox.cltrace(&args).peak_memory();
        row(reader, calls, started.elapsed().as_nanos() as f64, memory);
        // An export of a large trace has many gigabytes.
        for name in sandbox.files().iter().filter(|&name| name != TRACE) {
            std::fs::remove_file(sandbox.path(name)).unwrap();
        }
    }
}

/// Returns the nanoseconds that the storm's loop took, and its peak memory.
fn storm(mut command: std::process::Command, calls: u64) -> (f64, u64) {
    let printed = command.args([&calls.to_string(), "1"]).ok().stdout();
    let lines: Vec<_> = printed.lines().collect();
    (lines[1].parse::<f64>().unwrap() * calls as f64, lines[2].parse::<u64>().unwrap() << 10)
}

fn main() {
    let mut options = Options::parse();
    if options.calls.is_empty() && options.commands.is_empty() {
        options.calls = vec![10_000_000, 100_000_000];
    }
    println!("{:26}{:>12}{:>10}{:>10}{:>8}", "", "calls", "seconds", "ns/call", "MiB");
    for calls in options.calls {
        let sandbox = Sandbox::on_pocl().without_time_limit();
        let argv = [compile("storm", &["bench/programs/storm.c"], &["-lOpenCL"])];
        // The first run fills the driver's cache of kernels.
        storm(sandbox.command(&argv), 1);
        let (_, untraced) = storm(sandbox.command(&argv), calls);
        let (time, traced) = storm(sandbox.preloaded(&[&argv[0]]), calls);
        row("recording; memory added", calls, time, traced.saturating_sub(untraced));
        read(&sandbox, &options.readers);
    }
    for commands in options.commands {
        let sandbox = Sandbox::on_mock().without_time_limit();
        sandbox.preloaded(&[&program("many_commands"), &commands.to_string()]).ok();
        read(&sandbox, &options.readers);
    }
}
