//! Treats memory as numbers: finds their type, and compares them.

pub(crate) mod casts;
pub mod compare;
pub mod element;
