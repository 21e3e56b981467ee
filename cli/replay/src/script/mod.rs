//! A recorded run, or one launch of it, as a list of calls that any device can take, with what each
//! launch is to leave in memory.
//!
//! `--capture-all` runs commands one at a time, so a script has one context and one in-order queue.
//! The application's queues, events and threads only decide the order of its steps.

mod data;
mod edits;
mod host_copy;
mod invocation;
pub(crate) mod kernels;
pub(crate) mod lifetimes;
pub(crate) mod memory;
mod relocation;
mod slice;
mod slicer;

pub use data::{Data, Store};
pub use edits::Edits;
pub use host_copy::HostCopy;
pub use invocation::{Invocation, Operand};
pub use memory::{Image, Memory};
pub use relocation::{HostAddresses, Relocation};
pub use slice::{CHANGES_NOTHING, Circumstances, Region, Slice};
pub use slicer::Slicer;

use crate::numbers::element::Element;
use crate::program::recipe::ProgramEdit;
use collector::api::{CommandKind, Type};
use model::{Identity, Kernel, Object, Program, Site, Trace};
use rustc_hash::FxHashMap;
use std::path::PathBuf;
use std::sync::Arc;

/// What one process did.
#[derive(Clone, Default)]
pub struct Script {
    /// Its trace, as the user named it, and the process's position in that.
    pub trace: PathBuf,
    pub process: usize,
    pub pid: u32,
    /// The device of its first launch.
    pub device: Identity,
    pub steps: Vec<Step>,
    pub memories: FxHashMap<Object, Memory>,
    /// Whether each one's coordinates are normalised, its addressing mode and its filter mode.
    pub samplers: FxHashMap<Object, [u32; 3]>,
    /// Where it ends before the run did, and why.
    pub gap: Option<(Origin, String)>,
    /// Those of command buffers too.
    pub kernels: FxHashMap<Object, Arc<Kernel>>,
    /// What the user has changed, by a program and the number of its build.
    pub edits: FxHashMap<(Object, u32), Arc<ProgramEdit>>,
    /// It is one launch, and earlier ones may have changed the variables of its program.
    pub lacks_earlier_launches: bool,
}

/// The application's call that a step stands for.
#[derive(Clone)]
pub struct Origin {
    /// As `dump` numbers it.
    pub call: u64,
    pub function: Arc<str>,
    pub site: Option<Site>,
}

#[derive(Clone)]
pub struct Step {
    pub origin: Origin,
    pub op: Op,
}

#[derive(Clone)]
pub enum Op {
    Call(Invocation),
    /// A fill with zeros, of new memory to which the application gave no contents.
    Clear(Invocation),
    Build(Arc<Program>),
    /// A build that the recording's driver refused.
    RefusedBuild(Arc<Program>),
    Checked(Box<Checked>),
}

/// A launch, a command buffer or a read, with what it gave in the recording.
#[derive(Clone, Default)]
pub struct Checked {
    pub calls: Vec<Invocation>,
    pub launch: Option<Launch>,
    pub outputs: Vec<Output>,
    pub recorded_ns: Option<u64>,
    /// Memory that it may use and the trace does not have, in words.
    pub may_reach: Option<String>,
}

#[derive(Clone)]
pub struct Launch {
    pub object: Object,
    pub kernel: Arc<Kernel>,
    pub name: Arc<str>,
    /// As `--launch` counts. Zero in a command buffer.
    pub ordinal: u64,
    pub arguments: Arc<[Binding]>,
    pub hints: Hints,
    /// The offset, the global size and the local size. One that was not given is empty.
    pub sizes: [Vec<u64>; 3],
}

/// Each question of `clSetKernelExecInfo`, with its value.
pub type Hints = Arc<Vec<(u64, Vec<u8>)>>;

/// The value of a kernel's argument.
#[derive(Clone, PartialEq)]
pub enum Binding {
    Bytes(Vec<u8>),
    /// This size and a null value: local memory, or a null buffer.
    Size(u64),
    Object(Object),
    /// An allocation, and an offset into it.
    Pointer(Object, u64),
}

#[derive(Clone)]
pub struct Output {
    pub memory: Object,
    /// It is what the call reads from that memory for the host, and not all of the memory.
    pub is_received: bool,
    pub data: Data,
    pub element: Option<Element>,
    /// The index of the first argument that leads to it.
    pub argument: Option<usize>,
    /// It held the result already, so a second run over other bytes must show that it is written.
    pub needs_poison: bool,
}

impl Script {
    /// The memory, and all that it lies in, each with where it begins in that.
    pub fn ancestors(&self, memory: Object) -> impl Iterator<Item = (Object, u64)> {
        std::iter::successors(Some((memory, 0u64)), |(inner, offset)| {
            let (outer, origin) = self.memories.get(inner)?.parent?;
            Some((outer, offset.saturating_add(origin)))
        })
    }

    pub fn root(&self, memory: Object) -> (Object, u64) {
        self.ancestors(memory).last().unwrap_or((memory, 0))
    }

    /// The object through which some memory is read and written, and the part of it that the memory is.
    /// For a sub-buffer that is its parent: NVIDIA's driver loses writes to sub-buffers that overlap.
    pub fn owner(&self, name: Object) -> (Object, [[u64; 3]; 2]) {
        let memory = &self.memories[&name];
        match memory.parent {
            Some((parent, origin)) if [name.kind, parent.kind] == [Type::Buffer; 2] => {
                (parent, [[origin, 0, 0], [memory.size, 1, 1]])
            }
            _ => (name, memory.whole()),
        }
    }

    /// A blocking read of all of some memory if `host` is room, and else a write.
    pub fn transfer(&self, name: Object, host: Operand) -> Invocation {
        let (owner, part) = self.owner(name);
        self.memories[&owner].transfer(owner, part, host)
    }

    /// The roots of the memory that a step may write.
    pub fn written_by(&self, step: &Checked) -> Vec<Object> {
        let changed = step.outputs.iter().filter(|output| !output.is_received);
        let mut roots: Vec<_> = changed.map(|output| self.root(output.memory).0).collect();
        roots.sort_unstable();
        roots.dedup();
        roots
    }

    /// Those whose kernels a step runs.
    pub fn programs_of(&self, step: &Checked) -> impl Iterator<Item = &Program> {
        let objects = step.calls.iter().flat_map(|call| &call.operands).filter_map(Operand::object);
        objects.filter_map(|it| self.kernels.get(&it)?.program.as_deref())
    }

    /// The recorded addresses of all its allocations. Where addresses were reused, the largest stays.
    pub fn allocations(&self) -> impl Iterator<Item = (u64, u64)> {
        let allocations = self.memories.values().filter(|it| it.placement.is_some());
        let mut allocations: Vec<_> = allocations.map(|it| (it.recorded, it.size)).collect();
        allocations.sort_unstable_by_key(|&(start, size)| (size, start));
        allocations.into_iter()
    }

    pub fn host_addresses(&self, trace: &Trace) -> HostAddresses {
        HostAddresses::of(&trace.processes[self.process], self.allocations())
    }

    /// Whether the application launched nothing after a step.
    pub fn is_after_last_launch(&self, position: usize) -> bool {
        let mut later = self.steps[position..].iter().flat_map(Step::calls);
        self.gap.is_none() && !later.any(|it| it.entry().command() == Some(CommandKind::Launch))
    }

    /// The command that steps into a launch.
    pub fn step_command(&self, launch: &Launch) -> String {
        let (trace, title) = (self.trace.to_string_lossy(), launch.title());
        shell_words::join(["cltrace", "replay", &trace, "--launch", &title, "--step"])
    }

    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.steps.iter().filter_map(Step::launch)
    }
}

/// A [`Script::step_command`] that opens at a work-item and a line.
pub fn step_command_at(command: &str, [x, y, z]: [u64; 3], location: &str) -> String {
    format!("{command} --work-item {x},{y},{z} --line {}", shell_words::quote(location))
}

impl Origin {
    /// As "call 12, clFinish, at app.c:30".
    pub fn describe(&self) -> String {
        let place = self.site.as_ref().map_or(String::new(), |site| format!(", at {site}"));
        format!("call {}, {}{place}", self.call, self.function)
    }

    pub fn location(&self) -> Option<String> {
        self.site.as_ref()?.location().file_and_line.clone()
    }
}

impl Output {
    /// As "buffer#2 (out)".
    pub fn name(&self, launch: Option<&Launch>) -> String {
        match self.argument.zip(launch) {
            Some((index, launch)) => format!("{} ({})", self.memory, launch.argument_name(index)),
            None => self.memory.to_string(),
        }
    }
}

impl Binding {
    pub fn bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    pub fn object(&self) -> Option<Object> {
        match *self {
            Self::Object(object) | Self::Pointer(object, _) => Some(object),
            _ => None,
        }
    }
}

impl Launch {
    /// As `--launch` takes it.
    pub fn title(&self) -> String {
        format!("{}:{}", collector::kernel_name::short(&self.name), self.ordinal)
    }

    /// The name of a parameter, or else "argument 2".
    pub fn argument_name(&self, index: usize) -> String {
        let declared = self.kernel.parameters().get(index).filter(|it| !it.name.is_empty());
        declared.map_or(format!("argument {index}"), |it| it.name.clone())
    }
}

impl Step {
    pub fn checked(&self) -> Option<&Checked> {
        if let Op::Checked(checked) = &self.op { Some(checked) } else { None }
    }

    pub fn launch(&self) -> Option<&Launch> {
        self.checked()?.launch.as_ref()
    }

    pub fn calls(&self) -> &[Invocation] {
        match &self.op {
            Op::Call(call) | Op::Clear(call) => std::slice::from_ref(call),
            Op::Build(_) | Op::RefusedBuild(_) => &[],
            Op::Checked(checked) => &checked.calls,
        }
    }
}
