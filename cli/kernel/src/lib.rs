//! Analyses a kernel without running it: its parameters and memory accesses from its OpenCL C source, and
//! its use of a GPU's resources from its binary.
#![allow(missing_docs)]

pub mod access;
pub mod count;
pub mod declaration;
pub mod extent;
pub mod hardware;
pub mod number_type;
pub mod readings;
pub mod record;
pub mod rewrite;
pub mod sanitize;
pub mod syntax;
pub mod words;
