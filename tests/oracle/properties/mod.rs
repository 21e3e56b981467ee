//! The properties. Each takes a script, and returns how many facts it could hold cltrace to.

pub mod critical_path;
pub mod findings;
pub mod harmlessness;
pub mod replay;
pub mod sums;
