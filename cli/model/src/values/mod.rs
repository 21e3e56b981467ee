//! Decodes recorded bytes into the values of arguments, results and queries, and handles into objects.

pub mod answers;
pub mod decode;
pub mod object;
pub mod object_map;
pub mod objects;
pub mod readable;
pub mod scalar;
pub mod value;
pub mod value_buffer;
