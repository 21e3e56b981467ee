//! The first bytes of a trace file.

/// The format version that this release writes, and the newest that it reads.
pub const VERSION: u32 = 1;

/// The length of the header.
pub const LENGTH: usize = 12;

/// Marks a trace file. The first byte keeps tools from taking it for text.
pub const MAGIC: &[u8; 8] = b"\x89CLTRACE";

/// The header that this release writes.
pub fn bytes() -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes()].concat()
}

/// Why some bytes are not the start of a trace that this release reads.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// There are no bytes.
    #[error("the file is empty, so it is not a cltrace trace")]
    Empty,
    /// The magic number is missing.
    #[error("not a cltrace trace")]
    Foreign,
    /// A later release wrote it.
    #[error(
        "the trace has format version {0}, newer than the {VERSION} that this cltrace reads; \
         upgrade cltrace"
    )]
    Newer(u32),
}

/// Checks the start of a file.
pub fn check(start: &[u8]) -> Result<(), Refusal> {
    if start.is_empty() {
        return Err(Refusal::Empty);
    }
    let version = start.strip_prefix(MAGIC).and_then(<[u8]>::first_chunk);
    match version.map(|bytes| u32::from_le_bytes(*bytes)) {
        None | Some(0) => Err(Refusal::Foreign),
        Some(1..=VERSION) => Ok(()),
        Some(newer) => Err(Refusal::Newer(newer)),
    }
}
