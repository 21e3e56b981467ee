//! The file of `run --overrides`. `tune` writes it, the library applies it, and `docs/tune.md` describes it.

mod change;
mod conditions;
mod file;
mod fingerprint;

pub use change::{ProgramChange, defined_in_options};
pub use conditions::{Conditions, LaunchShape, Mismatch};
pub use file::read;
pub use fingerprint::Fingerprint;

use crate::selector::Selector;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// One entry of the file: which launches it is for, and what they get.
#[derive(Clone, Debug)]
pub struct Override {
    /// A name or a glob, without launches' numbers.
    pub kernel: Selector,
    /// What else must hold of a launch.
    pub when: Conditions,
    /// The absolute path of the file that has the source in `program`.
    pub source_file: Option<PathBuf>,
    /// How the kernel's program is built instead.
    pub program: ProgramChange,
    /// The global size.
    pub global_size: Option<Vec<u64>>,
    /// The local size. An empty one leaves the choice to the driver.
    pub local_size: Option<Vec<u64>>,
    /// The bytes of `local` arguments, by their indices.
    pub local_arguments: BTreeMap<usize, u64>,
}

/// As `16x16`, or `auto` if there are none.
pub fn spell_sizes(sizes: &[u64]) -> String {
    sizes.iter().map(u64::to_string).reduce(|all, one| all + "x" + &one).unwrap_or("auto".into())
}

impl Override {
    /// What it changes, in words.
    pub fn describe(&self) -> String {
        let ProgramChange { options, add_options, defines, .. } = &self.program;
        let mut parts = Vec::new();
        parts.extend(self.source_file.iter().map(|it| format!("source {}", it.display())));
        parts.extend(options.iter().map(|it| format!("options {it:?}")));
        parts.extend(Some(add_options.clone()).filter(|it| !it.is_empty()));
        parts.extend(defines.iter().map(|(name, value)| format!("{name}={value}")));
        parts.extend(self.global_size.iter().map(|it| format!("global size {}", spell_sizes(it))));
        parts.extend(self.local_size.iter().map(|it| format!("local size {}", spell_sizes(it))));
        for (index, size) in &self.local_arguments {
            parts.push(format!("{size} bytes for argument {index}"));
        }
        parts.join(", ")
    }
}
