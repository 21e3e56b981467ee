//! The path of a record: from a thread's chunk, through the channel, to the writer and the file.
//!
//! This code runs inside other people's programs, at any moment: in a library's constructor, in
//! an exit handler, after `fork`. So it uses no Rust thread-local with a destructor (registering
//! one takes the dynamic linker's lock) and never parks on a process-wide table.

mod barrier;
mod channel;
mod clock;
mod exit_flag;
mod guards;
mod live_objects;
mod notifier;
mod recorder;
mod retention;
mod ring;
pub mod stack;
mod stream_writer;
mod writer;

pub use clock::Clock;
pub use guards::{CancelGuard, SignalGuard};
pub use recorder::{Recorder, Stopped, lock};
pub use stream_writer::{Record, StreamWriter};
