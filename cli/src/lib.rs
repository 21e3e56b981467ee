//! `cltrace`: starts applications under the library, and reads the traces that it writes.
//!
//! Data flows one way: records → [`model`] → [`analysis`] → [`output`] and [`export`]. The binary,
//! the fuzz target and the benchmarks share this library. It is no interface for other programs.
#![allow(missing_docs)]

pub mod analysis;
mod commands;
mod debugger;
mod draft;
mod embed;
pub mod export;
mod launch;
mod machine;
pub mod model;
mod opencl;
pub mod output;
mod remote;
mod replay;
mod report;
mod temporary;
mod units;

use clap::Parser;
use std::io::ErrorKind;
use std::process::ExitCode;

/// The examples of the manual are compiled as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/architecture.md")]
struct Architecture;

/// The exit status for bad usage and unreadable input.
const BAD_INPUT: u8 = 2;

/// Runs the command line.
pub fn main() -> ExitCode {
    launch::signals::ignore_file_size_limit();
    commands::Cli::parse().command.execute().unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        output::say(&format!("{error:#}"));
        ExitCode::from(BAD_INPUT)
    })
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        let direct = cause.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
        let in_json = || cause.downcast_ref::<serde_json::Error>()?.io_error_kind();
        direct.or_else(in_json) == Some(ErrorKind::BrokenPipe)
    })
}
