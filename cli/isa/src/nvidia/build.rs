//! Has NVIDIA's driver build a launch's program with lines and with the report of `ptxas`.

use crate::sources::Sources;
use anyhow::{Result, ensure};
use kernel::hardware::Resources;
use replay::program::recipe::{Recipe, Source};
use replay::session::LaunchSession;

const VERBOSE: &str = "-cl-nv-verbose";

pub struct Build {
    pub ptx: String,
    pub log: String,
    pub sources: Sources,
    /// The options of the part with the kernel.
    options: String,
}

impl Build {
    pub fn new(session: &mut LaunchSession) -> Result<Self> {
        let (sources, mut recipe) = Sources::of(session)?;
        for unit in recipe.units.iter_mut().filter(|it| matches!(it.source, Source::Text(_))) {
            unit.options.push(b"-nv-line-info".into());
        }
        let recipe = recipe.with_options(VERBOSE);
        // A build that comes from the driver's cache has no log.
        let variables = [("CUDA_CACHE_DISABLE", "1".as_ref())];
        let mut own = session.sibling()?.with_environment(&variables, None);
        let mut kernel = own.build(&recipe)?;
        let binary = own.binary(kernel)?;
        let ptx = String::from_utf8_lossy(&binary).trim_end_matches('\0').to_owned();
        ensure!(ptx.contains(".entry"), "the driver's binary is not PTX");
        // `ptxas` reports nothing on a program that is linked, but does on that program's binary.
        if recipe.link_options.is_some() {
            kernel = own.build(&Recipe::of_binary(binary).with_options(VERBOSE))?;
        }
        let options = String::from_utf8_lossy(&recipe.units[0].options(true)).into();
        Ok(Self { ptx, log: own.build_log(kernel)?, sources, options })
    }

    /// The number that an option was given.
    fn option(&self, name: &str) -> Option<u32> {
        let (_, rest) = self.options.rsplit_once(name)?;
        rest.trim_start_matches(['=', ' ']).split(' ').next()?.parse().ok()
    }

    pub fn register_limit(&self) -> Option<u32> {
        self.option("-cl-nv-maxrregcount")
    }

    pub fn optimisation_level(&self) -> Option<u32> {
        self.option("-cl-nv-opt-level").or(self.options.contains("-cl-opt-disable").then_some(0))
    }

    pub fn registers(&self, kernel: &str) -> Option<u64> {
        resources(&self.log, kernel).registers
    }
}

/// The lines of a log of `ptxas` that are about one kernel.
fn lines_of<'a>(log: &'a str, kernel: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let heading = format!("Compiling entry function '{kernel}'");
    let mut lines = log.lines().skip_while(move |line| !line.contains(&heading));
    let first = lines.next();
    first.into_iter().chain(lines.take_while(|line| !line.contains("Compiling entry function")))
}

/// A kernel's figures in a log of `ptxas`.
pub fn resources(log: &str, kernel: &str) -> Resources {
    let mut resources = Resources::default();
    resources.read_log(log.as_bytes(), kernel);
    let before = |words: &str| {
        lines_of(log, kernel)
            .find_map(|line| line.split_once(words)?.0.rsplit(' ').next()?.parse().ok())
    };
    resources.private_memory = before(" bytes stack frame");
    resources.local_memory = resources.registers.map(|_| before(" bytes smem").unwrap_or(0));
    resources
}

/// A log without what `ptxas` says of other kernels, and without the warning that every kernel gets.
pub fn shortened_log(log: &str, kernel: &str) -> String {
    let general = log.lines().take_while(|line| !line.starts_with("ptxas"));
    let general = general.filter(|line| !line.contains("so overriding noinline"));
    general.chain(lines_of(log, kernel)).collect::<Vec<_>>().join("\n")
}
