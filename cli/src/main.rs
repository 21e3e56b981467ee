//! The `cltrace` command: its subcommands, the launching of applications, SSH and the debugger's console.

mod array_file;
mod commands;
mod debugger;
mod diagnosis;
mod embed;
mod launch;
mod profiling;
mod remote;

use std::io::ErrorKind;
use std::process::ExitCode;

/// The readers make and drop several small objects for each command, where this is much quicker
/// than glibc's allocator. Drivers in a worker process keep glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    launch::signals::ignore_file_size_limit();
    commands::Cli::from_arguments().command.execute().unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        terminal::say(&format!("{error:#}"));
        ExitCode::from(terminal::BAD_INPUT)
    })
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        let direct = cause.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
        let in_json = || cause.downcast_ref::<serde_json::Error>()?.io_error_kind();
        direct.or_else(in_json) == Some(ErrorKind::BrokenPipe)
    })
}
