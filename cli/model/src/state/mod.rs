//! The state that a process's calls build up: its objects, programs, devices and pending commands.

pub mod hardware;
pub mod ledger;
pub mod object_map;
pub mod objects;
pub mod pending;
pub mod places;
pub mod process_state;
pub mod programs;
pub mod pruned_map;
pub mod ranges;
