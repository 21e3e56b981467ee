//! One way to run a captured launch.

use collector::overrides::ProgramChange;
use replay::script::{Binding, Launch};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Variant {
    /// The value of each `-D`, also of those that only the sizes use.
    pub defines: Vec<(String, String)>,
    /// The file that has the source in `program`.
    pub source_file: Option<PathBuf>,
    /// It is empty if all macros keep their captured values, and nothing else changes.
    pub program: ProgramChange,
    /// The offset, the global size and the local size.
    pub sizes: [Vec<u64>; 3],
    /// The bytes of the `local` arguments that differ from the captured ones, by their indices.
    pub local_arguments: BTreeMap<usize, u64>,
}

impl Variant {
    pub fn is_same_launch(&self, other: &Self) -> bool {
        (&self.program, &self.sizes, &self.local_arguments)
            == (&other.program, &other.sizes, &other.local_arguments)
    }

    pub fn arguments(&self, launch: &Launch) -> Vec<Binding> {
        let each = launch.arguments.iter().enumerate().map(|(index, captured)| {
            self.local_arguments.get(&index).map_or(captured.clone(), |&size| Binding::Size(size))
        });
        each.collect()
    }
}
