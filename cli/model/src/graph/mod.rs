//! The dependency graph: the order that the application imposed on its commands and waits. The order in
//! which the driver happened to run them is ignored.
//!
//! The graph keeps only what a later call can still depend on. [`Graph::edges`] gives the direct dependencies
//! of the current call. Each [`Node`] has all of its dependencies, direct or not, as a [`CommandSet`].

mod builder;
mod command_set;
mod ends;
mod host;
mod node;
mod progress;

pub use builder::{EventSource, Graph};
pub use command_set::CommandSet;
pub use host::CommandOrder;
pub use node::{Edge, EdgeKind, Node};
pub use progress::Evidence;
