//! Makes the application's calls arrive here, however it reaches OpenCL. `docs/architecture.md`
//! explains how; `docs/guarantees.md` has the table of what each way of loading covers.

mod adopt;
mod constructor;
mod layer;
mod load_hook;
mod patch;
mod search;
mod spy;
