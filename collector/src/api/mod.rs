//! The one table of OpenCL functions, from which the library's exports, the recorder, the decoder,
//! the typed calls and the meaning of a call are all derived.

#[macro_use]
mod calls;
pub mod constants;
mod function;
pub mod handles;
mod kinds;
mod meaning;
pub mod properties;
mod query;
mod status;
mod table;
mod types;

pub use calls::{Dispatch, OpenCl, cl_image_desc};
pub use function::{
    Encoding, Function, Kind, Length, Origin, Param, Returns, Revisions, version, version_text,
};
pub use meaning::{
    Action, Arg, BuildStep, CommandKind, Guarantee, Placement, Region, Role, Subject,
};
pub use query::{Plain, Query};
pub use status::Status;
pub use table::{COUNT, FUNCTIONS};
pub use types::Type;

/// The most parameters that any function has.
pub const MAX_PARAMS: usize = 16;

/// The position of a function in the table, for code that is about that one function. A misspelling
/// fails the build.
#[macro_export]
macro_rules! cl {
    ($name:ident) => {{
        const ID: usize = $crate::api::id(stringify!($name));
        ID
    }};
}

/// The position in [`FUNCTIONS`] of the first function of this name.
pub const fn position(name: &[u8]) -> Option<usize> {
    let mut index = 0;
    while index < COUNT {
        if same(FUNCTIONS[index].name.as_bytes(), name) {
            return Some(index);
        }
        index += 1;
    }
    None
}

/// What [`cl`] expands to.
pub const fn id(name: &str) -> usize {
    position(name.as_bytes()).expect("no such function in the table")
}

/// Compares bytes where `==` is not available: at compile time.
pub const fn same(left: &[u8], right: &[u8]) -> bool {
    if left.len() != right.len() {
        return false;
    }
    let mut index = 0;
    while index < left.len() && left[index] == right[index] {
        index += 1;
    }
    index == left.len()
}
