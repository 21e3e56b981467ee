//! The recording of this process, and each thread's calls in progress. The layers that build on it
//! keep their own state with [`per_session`].

pub mod fork;
mod local;
mod recording;
pub mod thread;
mod thread_exit;

pub(crate) use local::{PerSession, Slot, per_session};
pub use recording::{Session, contain, get_or_begin, is_stopped, own};
pub use thread::{OpenCall, with_own_call};
