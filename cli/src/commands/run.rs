//! `cltrace run`.

use super::epilogue;
use crate::launch::application::{self, Request};
use crate::output::{listing, say};
use anyhow::Result;
use std::process::{ExitCode, Stdio};

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    request: Request,
}

impl Run {
    pub fn execute(self) -> Result<ExitCode> {
        let (run, recording) = match self.request.resolve()?.start(Stdio::inherit())? {
            Ok(started) => started.wait()?,
            Err(status) => return Ok(status),
        };
        say(&listing::run(&run));
        epilogue::report(&recording).unwrap_or_else(|error| say(&format!("{error:#}")));
        Ok(application::exit_code(&run))
    }
}
