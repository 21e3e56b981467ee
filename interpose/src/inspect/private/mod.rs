//! Objects of the tracer's own that stand in for the application's: a program, a kernel that is launched in
//! the place of the application's, and buffers. The application never sees their handles.

mod kernel;
mod owned;
mod program;

pub use kernel::copy_arguments;
pub use owned::{Owned, release_dropped};
pub use program::{Part, build, create_kernel, first_error, link};
