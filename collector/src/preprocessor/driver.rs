//! Learns a driver's own macros from the driver.
//!
//! A *probe* is a source that defines an empty kernel for each condition that holds. The driver builds it with a
//! program's options, and the names of its kernels are the answers. Nothing has to run.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

const KERNEL_PREFIX: &str = "cltrace_probe_";

/// What only the driver's preprocessor knows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Question {
    /// Whether it defines a macro. The answer is 0 or 1.
    IsDefined(String),
    /// The value in an `#if` of a macro that it defines, or of a test such as `__has_builtin(x)`.
    Value(String),
}

/// The answers of one device's compiler under one set of options.
#[derive(Clone, Debug, Default)]
pub struct DriverMacros(BTreeMap<Question, i64>);

impl DriverMacros {
    /// None if it has not been asked.
    pub fn answer(&self, question: &Question) -> Option<i64> {
        self.0.get(question).copied()
    }

    /// Whether the driver is known to define a macro.
    pub fn defines(&self, name: &str) -> bool {
        self.answer(&Question::IsDefined(name.into())) == Some(1)
    }

    /// Takes answers that come from elsewhere, where there is no driver to ask.
    pub fn assume(&mut self, probe: &Probe, answer: impl Fn(&Question) -> i64) {
        self.0.extend(probe.0.iter().map(|question| (question.clone(), answer(question))));
    }

    /// Takes the answers from the names of a probe's kernels, as `CL_PROGRAM_KERNEL_NAMES` gives them.
    pub fn learn(&mut self, probe: &Probe, kernel_names: &str) {
        let mut values = vec![0_i64; probe.0.len()];
        for name in kernel_names.split(';') {
            let place = || -> Option<(usize, u32)> {
                let (question, bit) = name.trim().strip_prefix(KERNEL_PREFIX)?.split_once('_')?;
                Some((question.parse().ok()?, bit.parse().ok()?))
            };
            if let Some((question, bit @ ..64)) = place()
                && let Some(value) = values.get_mut(question)
            {
                *value |= 1 << bit;
            }
        }
        self.0.extend(probe.0.iter().cloned().zip(values));
    }
}

/// Questions that one build answers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probe(pub BTreeSet<Question>);

impl Probe {
    /// What the driver is to build. NVIDIA's refuses `-cl-kernel-arg-info` for a kernel without parameters.
    pub fn source(&self) -> String {
        let mut source = format!("__kernel void {KERNEL_PREFIX}(int unused) {{}}\n");
        for (number, question) in self.0.iter().enumerate() {
            let conditions = match question {
                Question::IsDefined(name) => vec![format!("defined({name})")],
                Question::Value(it) => {
                    (0..64).map(|bit| format!("(({it}) + 0 >> {bit}) & 1")).collect()
                }
            };
            for (bit, condition) in conditions.iter().enumerate() {
                let kernel =
                    format!("__kernel void {KERNEL_PREFIX}{number}_{bit}(int unused) {{}}");
                _ = writeln!(source, "#if {condition}\n{kernel}\n#endif");
            }
        }
        source
    }
}
