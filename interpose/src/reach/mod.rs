//! Makes the application's calls arrive here, however it reaches OpenCL. `docs/architecture.md`
//! tells the story; `docs/guarantees.md` has the table of what each way of loading covers.

mod adopt;
pub mod dispatch;
pub mod extension;
mod layer;
pub mod load_hook;
pub mod module;
mod patch;
mod search;
pub mod spy;
pub mod symbols;
