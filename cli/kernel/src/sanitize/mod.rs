//! Rewrites a kernel so that it checks itself, and reads the faults that it has found.
//!
//! Each pointer has *bounds* beside it, which name the object that it came from. An access outside them is
//! reported and skipped, and a read then gives zero. The kernel goes on, because a return would strand a barrier.

mod accesses;
mod arithmetic;
mod branches;
mod builtins;
mod divergence;
mod entry;
mod messages;
mod pass;
mod pointers;
mod results;
mod room;
mod runtime;
mod sites;
mod survey;
#[cfg(test)]
mod tests;
mod uniformity;

pub use results::{Fault, Results};

use crate::syntax::{Program, Unreadable, with_large_stack};
use collector::sanitizer::{Checks, Interface};

pub struct CheckedKernel {
    /// A program with this one kernel.
    pub source: String,
    pub interface: Interface,
    /// Those that it makes.
    pub checks: Checks,
    /// What was asked for and is not checked, with the reasons.
    pub limits: Vec<String>,
    sites: sites::Sites,
}

pub fn rewrite(
    program: &Program,
    kernel: &str,
    checks: Checks,
) -> Result<CheckedKernel, Unreadable> {
    let kernel = program.kernel(kernel)?;
    let functions = program.reached(&[kernel])?;
    with_large_stack(|| {
        let mut pass = pass::Sanitizer::new(program, &functions, checks);
        let mut source = crate::rewrite::rewrite(&mut pass, kernel)?;
        // Only the rewriting shows whether every write can be followed.
        if let Some(fewer) = pass.without_unsound_checks() {
            pass = fewer;
            source = crate::rewrite::rewrite(&mut pass, kernel)?;
        }
        Ok(CheckedKernel {
            source,
            interface: pass.interface(),
            checks: pass.checks,
            limits: pass.limits,
            sites: pass.sites,
        })
    })
}
