//! `cltrace doctor`.

use crate::diagnosis::doctor::{Diagnosis, Finding, Level};
use anyhow::Result;
use machine::inventory::Limit;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use terminal::escape;

#[derive(clap::Args)]
pub struct Doctor {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    limit: Limit,
    /// Where the device files are
    #[arg(long, value_name = "DIR", default_value = "/dev")]
    dev: PathBuf,
    /// The application, which is looked at and not run
    #[arg(trailing_var_arg = true, value_name = "APP")]
    command: Vec<OsString>,
}

fn text(finding: &Finding) -> String {
    let level = match finding.severity {
        Level::Ok => "ok",
        Level::Warning => "warning",
        Level::Error => "error",
    };
    let remedy = finding
        .remedy
        .iter()
        .map(|remedy| format!("{:9}remedy: {}\n", "", escape::line(remedy.as_bytes())));
    format!("{level:9}{}\n{}", escape::line(finding.message.as_bytes()), remedy.collect::<String>())
}

impl Doctor {
    pub fn execute(self) -> Result<ExitCode> {
        let Diagnosis(findings) = Diagnosis::of(&self.command, self.limit, &self.dev)?;
        let text = match self.json {
            true => {
                serde_json::to_string_pretty(&serde_json::json!({"findings": findings}))? + "\n"
            }
            false => findings.iter().map(text).collect(),
        };
        let has_error = findings.iter().any(|finding| finding.severity == Level::Error);
        terminal::print_verdict(&text, has_error)
    }
}
