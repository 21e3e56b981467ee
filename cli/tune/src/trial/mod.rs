//! Runs variants of one launch, and judges them against what the original kernel does on the same device.

mod bench;
mod cases;
mod reference;

pub use bench::{Bench, Depth, Failure, Trial, Turns};
pub use reference::Reference;
