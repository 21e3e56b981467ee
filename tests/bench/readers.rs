//! Measures how the readers' time and memory grow with a trace. `docs/performance.md` has the method.

// The tests' helpers build the mock driver and the programs.
#[allow(dead_code, unused_imports)]
#[path = "../e2e/support/mod.rs"]
mod support;

use clap::Parser;
use support::*;

/// Measure cltrace's readers on traces of several sizes
#[derive(Parser)]
struct Options {
    /// The commands in each trace
    #[arg(long, value_delimiter = ',', default_value = "1000000,10000000")]
    commands: Vec<u64>,
    /// The readers, each with its flags
    #[arg(long, value_delimiter = ',', default_value = "summary,check")]
    readers: Vec<String>,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let (options, sandbox) = (Options::parse(), Sandbox::on_mock().without_time_limit());
    println!(
        "{:24}{:>12}{:>12}{:>10}{:>12}{:>8}",
        "", "commands", "calls", "seconds", "ns/call", "MiB"
    );
    for commands in options.commands {
        sandbox.preloaded(&[&program("many_commands"), &commands.to_string()]).ok();
        let calls = number(&sandbox.summary()["calls"]);
        for reader in &options.readers {
            let args: Vec<_> = reader.split(' ').chain([TRACE]).collect();
            let started = std::time::Instant::now();
            let memory = sandbox.cltrace(&args).peak_memory() as f64 / f64::from(1 << 20);
            let seconds = started.elapsed().as_secs_f64();
            let each = 1e9 * seconds / calls as f64;
            println!("{reader:24}{commands:12}{calls:12}{seconds:10.2}{each:12.0}{memory:8.1}");
        }
    }
}
