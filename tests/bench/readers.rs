//! Measures how the readers' time and memory grow with a trace. `docs/performance.md` has the method.

// The tests' helpers build the mock driver and the programs.
#[allow(dead_code, unused_imports)]
#[path = "../e2e/support/mod.rs"]
mod support;

use clap::Parser;
use support::*;

const READERS: &str = "summary,check,dump,dump --json,report -o page.html,diff t.cltrace,\
    convert -o - --to parquet,convert -o - --to perfetto,convert -o out.sqlite,\
    convert -o - --to csv,convert -o - --to chrome";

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

/// The nanoseconds of processor time that the finished children have had. A reader has one thread,
/// so this is its wall time without the waits for the disk and for other programs.
fn time_of_children() -> f64 {
    // SAFETY: zeroes are a valid `rusage`, which the call fills.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let nanoseconds = |time: libc::timeval| time.tv_sec as f64 * 1e9 + time.tv_usec as f64 * 1e3;
    nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime)
}

fn read(sandbox: &Sandbox, readers: &[String]) {
    let calls = number(&sandbox.summary()["calls"]);
    for reader in readers {
        let args: Vec<_> = reader.split(' ').chain([TRACE]).collect();
        let before = time_of_children();
        let memory = sandbox.cltrace(&args).peak_memory();
        row(reader, calls, time_of_children() - before, memory);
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
