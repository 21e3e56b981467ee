//! The hidden command of every worker process.

use super::closing_summary;
use crate::launch::after_run;
use crate::remote::{self, agent};
use anyhow::Result;
use machine::probe;
use machine::worker::{Connection, Role};
use replay::engine::interpreter;
use replay::scratch;
use std::process::ExitCode;

pub fn execute(role: Role) -> Result<ExitCode> {
    // SAFETY: this is the first thing that the process does, and one arm calls it once.
    let parent = || unsafe { Connection::to_parent(role) };
    match role {
        Role::Probe => probe::serve(parent()?),
        Role::Interpreter => interpreter::serve(parent()?),
        Role::Cuda => isa::counters::serve(parent()?),
        Role::Janitor => scratch::serve(parent()?),
        Role::AfterRun => after_run::serve(parent()?, closing_summary::work)?,
        Role::RemoteAgent => agent::serve()?,
        Role::RemoteProfiler => return remote::profile::serve(parent()?),
    }
    Ok(ExitCode::SUCCESS)
}
