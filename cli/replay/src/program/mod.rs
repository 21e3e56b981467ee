//! Prepares a captured program for another compiler, on a machine that does not have its files.

mod aliases;
pub mod listing;
pub mod recipe;
pub mod variables;
