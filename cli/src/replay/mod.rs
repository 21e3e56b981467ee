//! Runs what was captured without its application: on a device, in Oclgrind, or as C.
//!
//! For one launch, [`capture`] gathers it from a trace, [`recipe`] lays out its program, and a [`job`]
//! carries both to a [`worker`], which is a process of its own. A whole run becomes a [`script`], which
//! [`whole`] runs on devices and [`c`] writes out.

mod aliases;
pub mod c;
pub mod capture;
pub mod compare;
pub mod element;
mod extract;
mod host_copy;
pub mod job;
pub mod launches;
mod listing;
pub mod oclgrind;
pub mod recipe;
mod relocation;
pub mod report;
pub mod sanitize;
pub mod script;
mod storage;
pub mod whole;
pub mod worker;
