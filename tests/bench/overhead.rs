//! Measures the time that tracing adds to a call. `docs/performance.md` has the method.

use anyhow::{Context, Result, ensure};
use clap::Parser;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Measure the time that cltrace adds to clSetKernelArg
#[derive(Parser)]
struct Options {
    /// Also measure Intel's opencl-intercept-layer, whose cliloader is at PATH
    #[arg(long, value_name = "PATH")]
    peer: Option<PathBuf>,
    /// Calls on each thread
    #[arg(long, default_value_t = 2_000_000)]
    calls: u32,
    #[arg(long, default_value_t = 1)]
    threads: u32,
    /// Runs of each contestant, taken in turns
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The cltrace to measure
    #[arg(long, value_name = "PATH", default_value = env!("CARGO_BIN_EXE_cltrace"))]
    cltrace: PathBuf,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// One way to run the storm.
struct Contestant {
    name: &'static str,
    command: Command,
    /// Nanoseconds a call, for each round.
    times: Vec<f64>,
    /// The most bytes that a round wrote.
    written: u64,
}

impl Contestant {
    /// Returns the device's name.
    fn run(&mut self, output: &Path) -> Result<String> {
        std::fs::create_dir(output)?;
        let outcome =
            self.command.output().with_context(|| format!("cannot start {}", self.name))?;
        let complaint = String::from_utf8_lossy(&outcome.stderr);
        ensure!(outcome.status.success(), "{} failed: {complaint}", self.name);
        let printed = String::from_utf8(outcome.stdout)?;
        let (device, time) =
            printed.trim_end().rsplit_once('\n').context("the storm printed no time")?;
        self.times.push(time.parse()?);
        self.times.sort_by(f64::total_cmp);
        let sizes = output.read_dir()?.map(|entry| Ok(entry?.metadata()?.len()));
        self.written = self.written.max(sizes.sum::<Result<u64>>()?);
        std::fs::remove_dir_all(output)?;
        Ok(device.into())
    }

    fn median(&self) -> f64 {
        self.times[self.times.len() / 2]
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let scratch = tempfile::tempdir()?;
    let [source, storm, output] =
        ["storm.c", "storm", "output"].map(|name| scratch.path().join(name));
    std::fs::write(&source, include_str!("storm.c"))?;
    let built = Command::new("cc")
        .arg(&source)
        .args(["-O2", "-pthread", "-lOpenCL", "-o"])
        .arg(&storm)
        .status()?;
    ensure!(built.success(), "cannot compile the storm");

    let contestant = |name, wrapper: Option<&mut Command>, extra: &[&str]| {
        let mut command =
            Command::new(wrapper.as_ref().map_or(storm.as_os_str(), |w| w.get_program()));
        if let Some(wrapper) = wrapper {
            command.args(wrapper.get_args()).arg(&storm);
        }
        command.args([options.calls, options.threads].map(|number| number.to_string())).args(extra);
        Contestant { name, command, times: Vec::new(), written: 0 }
    };
    let mut all = vec![
        contestant("untraced", None, &[]),
        contestant("floor", None, &["floor"]),
        contestant(
            "cltrace",
            Some(Command::new(&options.cltrace).args(["run", "-o"]).arg(output.join("t"))),
            &[],
        ),
    ];
    all.extend(options.peer.iter().map(|peer| {
        contestant(
            "cliloader -ccl",
            Some(Command::new(peer).args(["-q", "-ccl", "--dump-dir"]).arg(&output)),
            &[],
        )
    }));
    let mut device = String::new();
    for _ in 0..options.rounds {
        for contestant in &mut all {
            device = contestant.run(&output)?;
        }
    }

    let calls = f64::from(options.calls) * f64::from(options.threads);
    let added = |index: usize| all[index].median() - all[0].median();
    println!(
        "{device}: {} x {} calls, median of {} rounds",
        options.threads, options.calls, options.rounds
    );
    println!(
        "{:16}{:>10}{:>20}{:>10}{:>12}",
        "", "ns/call", "least..most", "ns added", "bytes/call"
    );
    for (index, one) in all.iter().enumerate() {
        let spread = format!("{:.1}..{:.1}", one.times[0], one.times[one.times.len() - 1]);
        let bytes = one.written as f64 / calls;
        println!(
            "{:16}{:10.1}{spread:>20}{:10.1}{bytes:12.1}",
            one.name,
            one.median(),
            added(index)
        );
    }
    println!("cltrace adds {:.1} times the floor", added(2) / added(1));
    if let Some(peer) = all.get(3) {
        ensure!(
            peer.written as f64 > calls,
            "the peer recorded nothing, so its time means nothing"
        );
        println!("cltrace adds 1/{:.1} of what the peer adds", added(3) / added(2));
    }
    Ok(())
}
