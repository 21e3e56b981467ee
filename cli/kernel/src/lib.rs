//! What can be known of a kernel without running it: its parameters and the memory that it uses, from
//! its OpenCL C, and what it needs of a GPU, from its binary.
#![allow(missing_docs)]

pub mod access;
pub mod declaration;
pub mod extent;
pub mod hardware;
pub mod words;
