//! Runs what was captured without its application: on a device, in Oclgrind, or as C.
//!
//! For one launch, [`capture`] gathers it from a trace, [`recipe`] lays out its program, and a [`job`]
//! carries both to a [`worker`], which is a process of its own; [`single`] judges the result. A whole run becomes
//! a [`script`], which [`whole`] runs on devices and [`c`] writes out.
#![allow(missing_docs)]

mod aliases;
pub mod c;
pub mod capture;
mod casts;
pub mod compare;
mod device_builds;
pub mod element;
mod extract;
mod gatherer;
mod guard;
mod host_copy;
pub mod job;
pub mod launches;
mod listing;
pub mod oclgrind;
mod poison;
pub mod recipe;
mod relocation;
pub mod report;
pub mod sanitize;
pub mod scratch;
pub mod script;
pub mod single;
mod storage;
mod variables;
pub mod whole;
pub mod worker;
