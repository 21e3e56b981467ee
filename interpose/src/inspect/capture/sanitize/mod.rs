//! `cltrace sanitize`. A checked launch runs alone, as a captured one does, with a kernel of the tracer's own
//! in the place of the application's.
//!
//! - [`programs`] knows what each program was made from. [`variants`] has its kernels rewritten, over the
//!   [`channel`] to cltrace, and builds them.
//! - [`launch`] takes one launch from its call to its verdict. It gives a rewritten kernel its [`hidden`]
//!   arguments, or puts [`guards`] around the memory of one that cannot be rewritten. It keeps a [`snapshot`]
//!   of the inputs, in case the launch has a fault.
//! - [`shadows`] has the bytes that nothing has written, and [`writes`] follows the commands that change that.
//! - All of them enqueue their commands in a [`chain`], and take their buffers from [`scratch`].

mod chain;
mod channel;
mod guards;
mod hidden;
mod launch;
mod obstacle;
mod programs;
mod ranges;
mod sanitizer;
mod scratch;
mod shadows;
mod snapshot;
mod variants;
mod writes;

pub use chain::Chain;
pub use launch::CheckedLaunch;
pub use obstacle::Obstacle;
pub use sanitizer::Sanitizer;
