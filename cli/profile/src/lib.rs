//! Says what bounds a captured launch, and which changes to its source would gain most.
//!
//! The [`Profiler`] times the unchanged kernel, and has `counting` run a version that the counting pass has
//! rewritten. The counts are a `demand` on each part of the device, and the device's `peaks` turn that into
//! `limits`. Each of the `findings` says what the counts would be after its change, and so gets a gain.
#![allow(missing_docs)]

mod advice;
mod compiled;
mod counting;
mod demand;
mod findings;
mod limits;
mod lines;
mod local_size;
mod peaks;
mod profiler;
pub mod report;
mod target;
mod text;
mod totals;
pub mod typical;
mod verdict;

pub use limits::Resource;
pub use profiler::Profiler;
pub use target::{Family, Target};
