//! `cltrace profile`.

use crate::launch::application::Request;
use crate::launch::page::WantedPage;
use crate::profiling::files::Files;
use crate::profiling::{self, Options};
use crate::remote::{self, RemoteLaunch};
use anyhow::{Result, ensure};
use collector::options::{OUTPUT, SETTINGS};
use output::report::kernels::is_page;
use std::path::PathBuf;
use std::process::ExitCode;

/// The arguments that only an application's run has a use for.
fn recording_arguments() -> impl Iterator<Item = &'static str> {
    let settings = SETTINGS.iter().map(|it| it.name).filter(|&name| name != OUTPUT.name);
    settings.chain(["command", "args_file", "env_file", "config", "once", "remote_dir"])
}

#[derive(clap::Args)]
#[command(
    override_usage = "cltrace profile [OPTIONS] TRACE\n       cltrace profile [OPTIONS] -- APP [ARGS]...",
    mut_arg(OUTPUT.name, |it| it.help("NAME.html for a page, with an application's trace beside it; any other name is the trace's [env: CLTRACE_OUTPUT]")),
    mut_arg("command", |it| it.trailing_var_arg(false).last(true).required_unless_present("trace"))
)]
pub struct Profile {
    /// A trace that was recorded with --capture or --capture-all. Profiling runs the code that is in it
    #[arg(conflicts_with_all = recording_arguments())]
    trace: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    /// Run the application once and not twice, and capture several launches of every kernel
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    server: RemoteLaunch,
    #[command(flatten, next_help_heading = "Recording")]
    request: Request,
}

impl Profile {
    pub fn execute(self) -> Result<ExitCode> {
        let Self { trace, options, once, server, request } = self;
        if let Some(trace) = trace {
            let page = request.output();
            ensure!(
                page.as_deref().is_none_or(is_page),
                "with a trace, -o names a page, and must end in .html"
            );
            let files = Files { trace, page, on_server: None };
            return match server.remote.is_wanted() {
                true => remote::profile::of_trace(&server.remote, options, &files),
                false => profiling::of_trace(&options, &files),
            };
        }
        let mut application = request.resolve()?;
        let page = WantedPage::take_from(&mut application)?;
        if server.remote.is_wanted() {
            return remote::profile::of_application(&server, options, application, once, page);
        }
        profiling::of_application(&options, application, once, |recording| {
            let trace = recording.output.shown.clone();
            recording.output.announce()?;
            Ok(Files { page: page.map(|it| it.beside(&trace)), trace, on_server: None })
        })
    }
}
