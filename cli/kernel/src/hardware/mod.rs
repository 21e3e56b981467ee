//! How GPUs are built, and what a compiled kernel needs of one.

mod architecture;
pub mod code_object;
mod gfx;
pub mod occupancy;
mod resources;

pub use architecture::{Amd, Architecture, Cores, Intel};
pub use gfx::Gfx;
pub use resources::Resources;
