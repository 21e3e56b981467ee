//! Measures what tracing costs an application. `docs/performance.md` has the method.

mod calls;
mod launches;
mod loops;
mod programs;
mod race;
mod stage;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use stage::Stage;
use std::path::PathBuf;

/// Measure what cltrace costs an application
#[derive(Parser)]
struct Options {
    /// What to measure
    #[arg(long, value_delimiter = ',', default_value = "calls,idle-launches")]
    cases: Vec<Case>,
    /// Also measure Intel's opencl-intercept-layer, whose cliloader is at PATH
    #[arg(long, value_name = "PATH")]
    peer: Option<PathBuf>,
    /// Calls on each thread, and launches on the driver that does nothing
    #[arg(long, default_value_t = 1_000_000)]
    calls: u64,
    #[arg(long, value_delimiter = ',', default_value = "1,2")]
    threads: Vec<u64>,
    /// Launches on the default platform
    #[arg(long, default_value_t = 20_000)]
    launches: u64,
    /// Launches between two waits
    #[arg(long, value_delimiter = ',', default_value = "1,1000,20000")]
    batches: Vec<u64>,
    /// The real programs whose loops are timed
    #[arg(long, value_delimiter = ',', default_value = "openmm,pyopencl,clblast")]
    #[arg(value_parser = ["openmm", "pyopencl", "clblast"])]
    loops: Vec<String>,
    /// Time those loops with default settings only, and not with `--device-timing off` and `all`
    #[arg(long)]
    defaults_only: bool,
    /// Steps of each real program's loop
    #[arg(long, default_value_t = 4000, value_parser = clap::value_parser!(u64).range(1..))]
    steps: u64,
    /// Runs of each contestant, taken in turns
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The cltrace to measure
    #[arg(long, value_name = "PATH", default_value = env!("CARGO_BIN_EXE_cltrace"))]
    cltrace: PathBuf,
    /// The library to preload, in the place of that cltrace's own
    #[arg(long, value_name = "PATH")]
    library: Option<PathBuf>,
    /// A Python that has OpenCV, OpenMM and pyopencl
    #[arg(long, value_name = "PATH")]
    #[arg(default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/test-venv/bin/python"))]
    python: PathBuf,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Case {
    /// A storm of cheap calls
    Calls,
    /// Timed launches on a driver that does nothing
    IdleLaunches,
    /// Tiny launches on the default platform
    Launches,
    /// The launch-bound loops of OpenMM, pyopencl and CLBlast
    Loops,
    /// ffmpeg, OpenCV, pyopencl and clpeak, from start to end
    Programs,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let stage = Stage::new(&options)?;
    options.cases.iter().try_for_each(|case| match case {
        Case::Calls => calls::measure(&stage),
        Case::IdleLaunches => launches::on_idle_driver(&stage),
        Case::Launches => launches::on_default_platform(&stage),
        Case::Loops => loops::measure(&stage),
        Case::Programs => programs::measure(&stage),
    })
}
