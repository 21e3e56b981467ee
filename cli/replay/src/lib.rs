//! Runs what was captured without its application: on a device, in Oclgrind, or as C.
//!
//! [`read`] turns a trace into a [`script`], the only form that is ever run. One launch is a slice of a
//! script, and an edit is a pass from script to script. The [`engine`] runs a script through an
//! interpreter in a worker process, and [`c`] writes it as a C program. [`launch`] judges the replay of
//! one launch, [`whole`] judges that of a run, and [`oclgrind`] runs the interpreter in the simulator.
//! A [`session`] builds and runs other versions of one launch's kernel.
#![allow(missing_docs)]

pub mod arrays;
pub mod c;
pub mod checks;
pub mod debug;
pub mod engine;
pub mod launch;
pub mod numbers;
pub mod oclgrind;
pub mod program;
pub mod read;
pub mod scratch;
pub mod script;
pub mod session;
pub mod whole;

/// Prints the result of a replay, and returns its exit status. A fault outweighs an incomplete judgement.
pub fn conclude(
    text: &str,
    has_fault: bool,
    is_incomplete: bool,
) -> anyhow::Result<std::process::ExitCode> {
    let status = terminal::print_verdict(text, has_fault)?;
    Ok(if is_incomplete && !has_fault { terminal::BAD_INPUT.into() } else { status })
}
