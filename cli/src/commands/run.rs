//! `cltrace run`.

use super::closing_summary;
use crate::launch::application::{self, Request};
use crate::remote::{self, Remote};
use anyhow::Result;
use collector::{cluster, options};
use output::listing;
use std::path::PathBuf;
use std::process::ExitCode;
use terminal::say;

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    remote: Remote,
    /// Run in this directory of the server [default: this one if it has it, or else the home]
    #[arg(long, value_name = "DIR", requires = "host")]
    remote_dir: Option<PathBuf>,
    #[command(flatten)]
    request: Request,
}

impl Run {
    pub fn execute(self) -> Result<ExitCode> {
        let application = self.request.resolve()?;
        let ended = if self.remote.is_wanted() {
            remote::run(&self.remote, self.remote_dir.as_deref(), application)?
        } else if cluster::rank().is_some()
            && !cluster::is_chosen(application.settings.get(&options::RANKS))
        {
            Err(application.exec_untraced())
        } else {
            match application.start(|_| {})? {
                Ok(started) => Ok(started.wait()?),
                Err(status) => Err(status),
            }
        };
        let (run, recording) = match ended {
            Ok(ended) => ended,
            Err(status) => return Ok(status.into()),
        };
        say(&listing::run(&run));
        closing_summary::report(&recording);
        Ok(application::exit_code(&run))
    }
}
