//! `--capture` and `--capture-all`. A captured command runs alone, while the tracer reads its memory
//! before and after it. It has ended when its call returns, unless a user event holds it back.
//!
//! - [`scheduler`] decides when each command runs. It gives one call at a time the [`turn`], and puts
//!   [`gates`] before the commands that user events have [`held`] back.
//! - [`launch`] says what is recorded of a selected launch, and [`whole`] of each call of a whole run.
//! - Both write notes and pieces into the [`store`].
//! - [`sanitize`] launches kernels with checks, which also run alone. [`checking`] fits that into the schedule.
//!
//! If anything goes wrong, the trace gets a note and the application goes on.

mod capturer;
mod checking;
mod command;
mod gates;
mod held;
mod launch;
mod plan;
mod pointers;
mod sanitize;
mod scheduler;
mod store;
mod turn;
mod whole;

pub use capturer::Capturer;
pub use command::Command;
pub use sanitize::Sanitizer;
pub use scheduler::Capture;
pub use store::Failure;
