//! Remembers which build each binary came from that the application took from the driver, so that a program
//! which it later makes from that binary has a source.

use crate::Program;
use collector::format::annotation::QueryResult;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use twox_hash::XxHash3_64;

/// The builds, by the length and the hash of their binaries.
#[derive(Default)]
pub struct Origins(FxHashMap<Vec<u8>, Arc<Program>>);

impl Origins {
    /// `digest` is the answer under [`QueryResult::BINARY_DIGEST`].
    pub(crate) fn add(&mut self, digest: &[u8], program: &Arc<Program>) {
        if !program.has_only_binaries() {
            self.0.insert(digest.into(), program.clone());
        }
    }

    pub(crate) fn merge(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// The one build that gave all of these binaries.
    pub(crate) fn of(&self, binaries: &[Vec<u8>]) -> Option<&Arc<Program>> {
        let mut all = binaries.iter().map(|binary| {
            self.0.get(&QueryResult::binary_digest(binary.len(), XxHash3_64::oneshot(binary))[..])
        });
        let first = all.next()??;
        let is_same = |other: &Arc<Program>| {
            (other.code.digest(), &other.options) == (first.code.digest(), &first.options)
        };
        all.all(|other| other.is_some_and(is_same)).then_some(first)
    }
}

/// A program may be made from a binary that another process has built.
pub(crate) trait OtherProcesses {
    /// The builds of all processes. None if there is only one, or if the trace still grows.
    fn origins(&self) -> Option<&Origins>;
}
