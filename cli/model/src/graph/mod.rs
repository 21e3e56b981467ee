//! The dependency graph: the order that the application has put its commands and waits in. What the
//! driver happened to do on this run plays no part.
//!
//! It keeps only what a later call can still depend on. [`Graph::edges`] gives the direct
//! dependencies of the call at hand, and each [`Node`] has all of its own, direct or not, as a
//! [`CommandSet`].

mod builder;
mod command_set;
mod ends;
mod host;
mod node;
mod progress;

pub use builder::{Graph, Signal};
pub use command_set::CommandSet;
pub use host::Order;
pub use node::{Edge, EdgeKind, Node};
pub use progress::{Evidence, UserEvent};
