//! The state that a process's calls build up: its reference counts, programs, devices and commands.

pub mod command;
pub mod hardware;
pub mod ledger;
pub mod pending;
pub mod places;
pub mod process_state;
pub mod programs;
pub mod ranges;
