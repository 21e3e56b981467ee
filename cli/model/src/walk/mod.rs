//! Walks a trace: merges its streams by time, and turns their records into the items that readers see.

pub mod clock_fit;
pub mod item;
pub mod live;
pub mod merge;
pub mod numbering;
pub mod origins;
pub mod process_walker;
pub mod read_ahead;
pub mod shards;
pub mod skim;
pub mod tail;
pub mod walker;
