//! Looks into the application's memory, for [`capture`], which includes the checks of `sanitize`, and for the
//! debugger's [`stop`]s, and applies [`overrides`]. Unless one of those is switched on, none of this runs.
//!
//! [`inspector`] has the hooks around each call. The other modules serve all uses: they know the
//! application's [`objects`] and [`programs`], find its [`device_memory`], [`transfer`] that to the host, and make
//! [`private`] objects that stand in for the application's.

mod capture;
mod device_memory;
mod events;
mod inspector;
mod objects;
mod overrides;
mod padding;
mod private;
mod programs;
mod queues;
mod references;
mod stop;
mod transfer;

pub use capture::Capture;
pub use inspector::{InspectedCall, Inspector};
