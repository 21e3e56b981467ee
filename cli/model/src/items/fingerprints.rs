//! Identifies a recorded program as the library does when it applies overrides.

use crate::Program;
use collector::overrides::Fingerprint;
use twox_hash::XxHash3_64;

impl Program {
    /// That of its source, IL or parts, or else of its first binary. None for built-in kernels.
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        let options = self.options.as_deref().unwrap_or_default();
        if !self.units.is_empty() {
            let units: Option<Vec<_>> = self.units.iter().map(|it| it.fingerprint()).collect();
            return Some(Fingerprint::of_link(units?.into_iter(), options));
        }
        match (&self.code.source, &self.code.il) {
            (Some(source), _) => {
                let files = self.headers.iter().flat_map(|it| &it.files).map(|(_, text)| &text[..]);
                let embedded = self.embedded.iter().filter_map(|(_, code)| code.source.as_deref());
                Some(Fingerprint::of(source, options, files.chain(embedded).collect()))
            }
            (None, Some(il)) => {
                let constants = self
                    .constants
                    .iter()
                    .map(|(id, value)| [&id.to_le_bytes(), &value[..]].concat());
                let constants: Vec<_> = constants.collect();
                Some(Fingerprint::of(il, options, constants.iter().map(Vec::as_slice).collect()))
            }
            (None, None) => Some(Fingerprint(XxHash3_64::oneshot(self.code.binaries.first()?))),
        }
    }

    /// Those of the binaries that it was made from, and of those that the application took from it. A later run
    /// may load one of them from a cache.
    pub fn binary_fingerprints(&self) -> Vec<Fingerprint> {
        let given = self.code.binaries.iter().map(|it| XxHash3_64::oneshot(it));
        let mut all: Vec<_> =
            given.chain(self.taken_binaries.lock().iter().copied()).map(Fingerprint).collect();
        all.sort_unstable();
        all.dedup();
        all
    }
}
