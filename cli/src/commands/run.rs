//! `cltrace run`.

use super::closing_summary;
use crate::launch::after_run::{self, Job};
use crate::launch::application::{self, Application, Recording, Request};
use crate::launch::page::WantedPage;
use crate::remote::{self, RemoteLaunch};
use anyhow::Result;
use collector::rewriting::Selection;
use collector::{cluster, options};
use output::listing;
use std::process::ExitCode;
use terminal::say;

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    server: RemoteLaunch,
    #[command(flatten)]
    request: Request,
}

/// Returns whether the page was written.
fn write_page(wanted: &WantedPage, recording: &Recording) -> bool {
    let page = wanted.beside(&recording.output.shown);
    let job =
        Job::Report { trace: recording.output.shown.clone().into(), page: page.clone().into() };
    let written = after_run::run(&job);
    say(&match &written {
        Ok(_) => format!("page: {}", page.display()),
        Err(error) => format!("warning: there is no page: {error:#}"),
    });
    written.is_ok()
}

impl Run {
    pub fn execute(self) -> Result<ExitCode> {
        self.execute_with(None)
    }

    /// With a selection of checks, this is `sanitize`.
    pub fn execute_with(self, checks: Option<Selection>) -> Result<ExitCode> {
        let is_sanitized = checks.is_some();
        let mut application = Application { checks, ..self.request.resolve()? };
        let page = if is_sanitized { WantedPage::take_from(&mut application)? } else { None };
        let ended = if self.server.remote.is_wanted() {
            remote::run(&self.server, application)?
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
        let conclusion = closing_summary::report(&recording);
        terminal::warn_of(&recording.warnings);
        let lacks_page = page.is_some_and(|page| !write_page(&page, &recording));
        if is_sanitized {
            say(match &conclusion {
                Some(it) => it.last_line.as_deref().unwrap_or("no launch was checked"),
                None => {
                    "cltrace cannot tell which launches were checked, because it cannot read the trace"
                }
            });
        }
        Ok(match is_sanitized && run.status == Some(0) {
            true => {
                let conclusion = conclusion.filter(|it| it.has_errors || !lacks_page);
                conclusion.map_or(terminal::BAD_INPUT, |it| it.has_errors.into()).into()
            }
            false => application::exit_code(&run),
        })
    }
}
