//! Runs a captured launch without its application: on a device, or in Oclgrind.
//!
//! [`capture`] gathers a launch from a trace's events, [`recipe`] lays out its program, and a
//! [`job`] carries both to a [`worker`], which is a process of its own.

pub mod capture;
pub mod compare;
pub mod element;
pub mod job;
mod listing;
pub mod oclgrind;
pub mod recipe;
pub mod report;
pub mod sanitize;
mod storage;
pub mod worker;
