//! Describes GPU architectures and the resources that compiled kernels use, and computes occupancy.

mod architecture;
pub mod code_object;
mod gfx;
pub mod occupancy;
mod resources;

pub use architecture::{Amd, Architecture, Cores, Intel};
pub use gfx::Gfx;
pub use resources::Resources;
