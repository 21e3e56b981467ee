//! Decodes recorded bytes into the values of arguments, results and queries.

pub mod answers;
pub mod decode;
pub mod object;
pub mod readable;
pub mod scalar;
pub mod value;
pub mod value_buffer;
