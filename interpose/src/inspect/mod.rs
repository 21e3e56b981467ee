//! Looks into the application's memory, for [`capture`] and for the debugger's [`stop`]s. Unless one
//! of those is switched on, none of this runs.
//!
//! [`inspector`] has the hooks around each call. The other modules serve both uses: they know the
//! application's [`objects`], find its [`device_memory`], and [`transfer`] that to the host.

mod capture;
mod device_memory;
mod events;
mod inspector;
mod objects;
mod queues;
mod references;
mod stop;
mod transfer;

pub use capture::Capture;
pub use inspector::{InspectedCall, Inspector};
