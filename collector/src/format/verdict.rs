//! What `cltrace sanitize` records of each launch: how it was checked, and the faults that it had.

use super::capture::CallKey;
use crate::sanitizer::{Check, Checks};
use serde::{Deserialize, Serialize};

/// The outcome of one launch. It is recorded once the launch has ended, or at once if it is not checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// The call that enqueued the launch.
    pub call: CallKey,
    /// The kernel's name.
    pub kernel: String,
    /// Its number among the process's launches of kernels with this name, from 1. Zero for a launch that
    /// is recorded in a command buffer.
    pub launch: u64,
    /// How it was checked.
    pub coverage: Coverage,
    /// What was not examined although the launch was checked.
    pub gaps: Vec<String>,
    /// In the order in which they occurred.
    pub faults: Vec<Fault>,
    /// The trace has the launch's inputs.
    pub is_captured: bool,
}

/// How a launch was checked. The order is part of the format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Coverage {
    /// A rewritten kernel made these checks.
    Checked(Checks),
    /// The application's kernel ran between guard zones. The text says why it was not rewritten.
    Guarded(String),
    /// Nothing was checked, for this reason.
    Unchecked(String),
}

/// The faults of one kind at one place in a kernel, described by the first of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    /// Its kind.
    pub check: Check,
    /// False if a correct program may do this.
    pub is_certain: bool,
    /// What happened.
    pub message: String,
    /// How to fix it.
    pub remedy: Option<String>,
    /// None for a fault that a guard zone has shown.
    pub place: Option<KernelPlace>,
    /// The name of the memory in the source.
    pub memory: Option<String>,
    /// The element that was accessed.
    pub index: Option<i64>,
    /// How many elements the memory has.
    pub length: Option<u64>,
    /// How often it occurred in the launch.
    pub count: u64,
}

/// Where in a kernel a fault occurred.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelPlace {
    /// `FILE:LINE`.
    pub location: String,
    /// The text of that line.
    pub source_line: String,
    /// The function that has the line.
    pub function: String,
    /// The macro whose expansion has the operation.
    pub in_macro: Option<String>,
    /// Each calling function with the `FILE:LINE` of its call, the innermost first.
    pub callers: Vec<(String, String)>,
    /// The global id.
    pub work_item: [u64; 3],
}

/// Equal for the faults that are reported as one finding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FaultKey {
    kernel: String,
    check: Check,
    is_certain: bool,
    memory: Option<String>,
    /// The function, the line's number and its text. The file is left out, because an application that
    /// builds one source many times gives it another name each time.
    line: Option<[String; 3]>,
}

impl Fault {
    /// `kernel` is the name of the kernel that had the fault.
    pub fn key(&self, kernel: &str) -> FaultKey {
        let line = self.place.as_ref().map(|it| {
            let number = it.location.rsplit(':').next().unwrap_or_default();
            [it.function.clone(), number.into(), it.source_line.clone()]
        });
        let Self { check, is_certain, .. } = *self;
        FaultKey { kernel: kernel.into(), check, is_certain, memory: self.memory.clone(), line }
    }
}
