//! Reconstructs what happened in a trace: processes, objects, calls and commands, on one time axis. Every
//! reader starts from here.
#![allow(missing_docs)]

pub mod caches;
mod caveats;
mod clocks;
pub mod graph;
mod items;
pub mod memory;
pub mod names;
mod process;
mod pruned_map;
mod state;
mod symbols;
mod trace;
mod values;
mod walk;

pub use caveats::Host;
pub use clocks::time::Time;
pub use items::call::{Call, Outcome};
pub use items::call_buffer::{CallBuffer, CallSites, ProcessIds, StoredCall};
pub use items::contents::Contents;
pub use items::kernel::{Argument, Kernel, Launch};
pub use items::preprocessor;
pub use items::program::{Origin, Program};
pub use items::work::Work;
pub use process::Process;
pub use pruned_map::PrunedMap;
pub use state::command::{Command, DeviceKey, Untimed};
pub use state::hardware::{Device, Identity, Platform, Version};
pub use state::ledger;
pub use state::process_state::ProcessState;
pub use state::ranges::Range;
pub use symbols::{Frame, Location, Site, file_name};
pub use trace::{Loss, Trace};
pub use values::answers::Answers;
pub use values::decode::{number, size_of};
pub use values::object::Object;
pub use values::readable::readable;
pub use values::value::{Fields, FieldsOf, ListOf, Value, ValueVisitor, Visit};
pub use walk::item::{Allocation, CaptureRecord, Captured, TraceItem, Visitor};
pub use walk::live::Live;
pub use walk::shards::Shard;
pub use walk::skim::SkimmedCalls;
pub use walk::walker::Detail;
