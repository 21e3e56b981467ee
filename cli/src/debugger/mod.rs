//! Stops an application at its OpenCL calls. It learns of the application from its growing trace,
//! as any reader would, and asks the stopped thread only for what is in memory.

mod breakpoints;
mod channel;
mod console;
mod contents;
mod evaluation;
mod expression;
mod foreground;
mod gdb;
mod help;
mod save;
mod session;
pub mod stepper;
mod stop;
mod view;

pub use breakpoints::Breakpoint;
pub use channel::Channel;
pub use console::Console;
pub use foreground::SavedModes;
pub use session::Session;
