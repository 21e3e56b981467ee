//! Measures what ten times as many of something cost. `docs/performance.md` has the method.

// The tests' helpers build the mock driver and the programs.
#[allow(dead_code, unused_imports)]
#[path = "../e2e/support/mod.rs"]
mod support;

use clap::Parser;
use std::process::{Command, Stdio};
use support::*;

/// A load of `programs/shapes.c`, or else [`FINDINGS`].
struct Shape {
    name: &'static str,
    /// The larger of its two sizes.
    count: u64,
    /// A variable that it is recorded with.
    variable: Option<(&'static str, &'static str)>,
    /// The readers that are measured. Without any, the recording is.
    readers: &'static [&'static str],
}

/// Calls that fail, each on a line of its own.
const FINDINGS: &str = "findings";

const LAZY: Option<(&str, &str)> = Some(("MOCK_FAULTS", "lazy"));
const SAMPLED: Option<(&str, &str)> = Some(("CLTRACE_DEVICE_TIMING", "sampled"));
const FILE_EACH: Option<(&str, &str)> = Some(("CLTRACE_OUTPUT", "%p.cltrace"));
const REPORT: &str = "report -o page.html";

const SHAPES: [Shape; 11] = [
    Shape { name: "threads", count: 1000, variable: None, readers: &[] },
    Shape { name: "queues", count: 100_000, variable: None, readers: &[] },
    Shape { name: "kernels", count: 100_000, variable: SAMPLED, readers: &[] },
    Shape { name: "pending-queues", count: 10_000, variable: LAZY, readers: &[] },
    Shape { name: "pending-commands", count: 10_000, variable: LAZY, readers: &[] },
    Shape { name: "names", count: 20_000, variable: None, readers: &["summary", "diff t.cltrace"] },
    Shape { name: "ranks", count: 10_000, variable: FILE_EACH, readers: &["summary", "check"] },
    Shape { name: "open-ranges", count: 50_000, variable: None, readers: &[REPORT] },
    Shape { name: FINDINGS, count: 20_000, variable: None, readers: &["check"] },
    Shape { name: "leaked-events", count: 1_000_000, variable: None, readers: &["check", REPORT] },
    Shape { name: "unawaited-events", count: 1_000_000, variable: None, readers: &[REPORT] },
];

/// Measure how cltrace's time and memory grow with ten times as many threads, queues, ranks and more
#[derive(Parser)]
struct Options {
    /// What to measure [default: all]
    #[arg(long, value_delimiter = ',', value_parser = SHAPES.map(|shape| shape.name))]
    shapes: Vec<String>,
    /// Divide every size by this
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=100))]
    shrink: u64,
    /// The cltrace to measure
    #[arg(long, value_name = "PATH", default_value = CLTRACE)]
    cltrace: std::path::PathBuf,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// Seconds of processor time, and MiB at the peak. None if the command failed.
type Cost = Option<(f64, f64)>;

/// `worst` is the highest exit status that is no failure.
#[allow(clippy::zombie_processes, reason = "`wait4` waits for it")]
fn cost(command: &mut Command, worst: i32) -> Cost {
    let (child, mut status) = (command.stdout(Stdio::null()).spawn().unwrap(), 0);
    // SAFETY: zeroes are a valid `rusage`, which the call fills.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        usage
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    (libc::WIFEXITED(status) && libc::WEXITSTATUS(status) <= worst).then(|| {
        (seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss as f64 / 1024.0)
    })
}

fn program_of(shape: &Shape, count: u64) -> String {
    if shape.name != FINDINGS {
        return compile("shapes", &["bench/programs/shapes.c"], &["-lOpenCL"]);
    }
    let calls = "clSetKernelArg(kernel, 0, 17, NULL);\n".repeat(count as usize);
    let header = text(repository("tests/programs/setup.h"));
    let source = format!("#include {header:?}\nint main(void) {{\nset_up(0);\n{calls}}}\n");
    compile_source(&format!("findings_{count}"), &source, &["-O0", "-lOpenCL"])
}

/// The cost of each reader, or else of the recording.
fn measure(cltrace: &str, shape: &Shape, count: u64) -> Vec<Cost> {
    let sandbox = Sandbox::on_mock().with_time_limit(0);
    let library = sandbox.command(&[cltrace, "lib-path"]).ok().stdout();
    let mut load = sandbox.recording(&[&program_of(shape, count), shape.name, &count.to_string()]);
    let recording = cost(load.env("LD_PRELOAD", library.trim_end()).envs(shape.variable), 0);
    if shape.readers.is_empty() {
        return vec![recording];
    }
    let traces = sandbox.files();
    let read = |reader: &&str| {
        let limited = ["sh", "-c", "ulimit -n 1024 && exec \"$@\"", "sh", cltrace];
        recording.and(cost(sandbox.command(&limited).args(reader.split(' ')).args(&traces), 1))
    };
    shape.readers.iter().map(read).collect()
}

fn main() {
    let options = Options::parse();
    let cltrace = text(options.cltrace.canonicalize().unwrap());
    let is_chosen = |shape: &&Shape| {
        options.shapes.is_empty() || options.shapes.iter().any(|it| it == shape.name)
    };
    println!("{:28}{:>9}{:>19}{:>19}{:>8}", "", "count", "s, MiB at a tenth", "s, MiB", "growth");
    for shape in SHAPES.iter().filter(is_chosen) {
        let count = shape.count / options.shrink;
        let [few, many] = [count / 10, count].map(|count| measure(&cltrace, shape, count));
        for (index, (few, many)) in few.into_iter().zip(many).enumerate() {
            let what = shape.readers.get(index).and_then(|it| it.split(' ').next());
            let title = format!("{}: {}", shape.name, what.unwrap_or("recording"));
            let [first, second] = [few, many].map(|cost| {
                cost.map_or("failed".into(), |(seconds, memory)| {
                    format!("{seconds:.2}{memory:7.0}")
                })
            });
            let growth = few.zip(many).map(|(few, many)| format!("{:.1}", many.0 / few.0));
            println!(
                "{title:28}{count:9}{first:>19}{second:>19}{:>8}",
                growth.unwrap_or("-".into())
            );
        }
    }
}
