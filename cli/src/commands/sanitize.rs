//! `cltrace sanitize`.

use super::run::Run;
use anyhow::Result;
use collector::rewriting::Selection;
use collector::sanitizer::Checks;
use collector::selector::Selector;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(mut_arg("output", |it| it.help("Write the trace to FILE, as `run` does. NAME.html is a page, with NAME.cltrace beside it [env: CLTRACE_OUTPUT]")))]
pub struct Sanitize {
    /// Also check for uninitialised, data-race, nan or undefined-arithmetic, or for all. A list that names one
    /// of the default checks replaces them [default: out-of-bounds,misaligned,read-only,divergence]
    #[arg(long, value_name = "LIST")]
    checks: Vec<Checks>,
    /// Check only these kernels: names or globs with commas between them, each perhaps with :N-M for its launches
    #[arg(long, value_name = "GLOB", value_parser = kernels)]
    kernel: Vec<String>,
    /// Do not check these kernels
    #[arg(long, value_name = "GLOB", value_parser = kernels)]
    skip: Vec<String>,
    /// Do not capture the first faulty launch, which saves a copy of each launch's outputs
    #[arg(long)]
    no_capture: bool,
    #[command(flatten)]
    run: Run,
}

fn kernels(list: &str) -> Result<String, String> {
    match Selector::list(list)?.is_empty() {
        true => Err("it names no kernel".into()),
        false if list.contains('!') && !list.contains("[!") => {
            Err("--skip leaves kernels out".into())
        }
        false => Ok(list.into()),
    }
}

/// The checks that `--checks` asks for. Whoever looks for NaNs still wants to hear of an overrun.
pub fn chosen(lists: &[Checks]) -> Checks {
    let named = lists.iter().flat_map(|list| list.iter()).fold(Checks::NONE, Checks::with);
    match named.iter().any(|check| Checks::DEFAULT.has(check)) {
        true => named,
        false => named.iter().fold(Checks::DEFAULT, Checks::with),
    }
}

impl Sanitize {
    pub fn execute(self) -> Result<ExitCode> {
        self.run.execute_with(Some(Selection {
            checks: chosen(&self.checks),
            kernels: self
                .kernel
                .into_iter()
                .chain(self.skip.iter().map(|it| format!("!{it}")))
                .collect(),
            captures: !self.no_capture,
            reports_every_launch: false,
        }))
    }
}
