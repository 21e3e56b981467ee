//! Serves the library's requests for checked kernels, and decodes what those find. The front end and the
//! checking pass thus stay out of the application's process.
#![allow(missing_docs)]

mod faults;
mod programs;
mod service;

pub use service::Rewriter;
