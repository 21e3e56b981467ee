//! Learns what devices did, and what kernels need, with queries of the tracer's own. The
//! application sees none of it. `docs/device-timing.md` says what is asked, and when.

pub mod ask;
mod backlog;
mod binaries;
pub mod binary_digests;
mod busy;
mod enqueue;
mod events;
pub mod headers;
mod hook;
mod interception;
mod poll;
mod profiling;
mod programs;
mod queries;
mod queue;
mod releases;
mod sampling;
mod schedule;
pub mod shortcut;
mod state;
mod switch;
mod times;
mod vendor;

pub use hook::Hook;
pub use interception::Interception;
pub use queries::identify_devices;
pub use state::Devices;
