//! A recorded run as a list of calls that any device can take, with what each launch is to leave in
//! memory. One back end calls a driver with it, and another writes it as C.
//!
//! `--capture-all` runs commands one at a time, so a script has one context and one in-order queue.
//! The application's queues, events and threads only decide the order of its steps.

mod builder;
mod commands;
mod creation;
mod data;
mod invocation;
mod kernels;
mod lifetimes;
mod memory;
mod order;
mod single;
mod translate;

pub use builder::read;
pub use creation::is_mipmapped;
pub use data::{Data, Store};
pub use invocation::{Invocation, Operand};
pub use memory::{Image, Memory};
pub use single::of_capture;

use crate::element::Element;
use crate::relocation::HostAddresses;
use collector::api::CommandKind;
use model::{Identity, Kernel, Object, Program, Site, Trace};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// What one process did.
#[derive(Default)]
pub struct Script {
    /// The process's position in its trace.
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

pub struct Step {
    pub origin: Origin,
    pub op: Op,
}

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
#[derive(Default)]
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

    pub fn host_addresses(&self, trace: &Trace) -> HostAddresses {
        let allocations = self.memories.values().filter(|it| it.placement.is_some());
        let mut allocations: Vec<_> = allocations.map(|it| (it.recorded, it.size)).collect();
        // Where addresses were reused, the largest allocation stays.
        allocations.sort_unstable_by_key(|&(start, size)| (size, start));
        HostAddresses::of(&trace.processes[self.process], allocations.into_iter())
    }

    /// Whether the application launched nothing after a step.
    pub fn is_after_last_launch(&self, position: usize) -> bool {
        let mut later = self.steps[position..].iter().flat_map(Step::calls);
        self.gap.is_none() && !later.any(|it| it.entry().command() == Some(CommandKind::Launch))
    }

    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.steps.iter().filter_map(Step::launch)
    }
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
        match self.argument.map(|index| (index, launch.and_then(|it| it.parameter(index)))) {
            Some((_, Some(parameter))) => format!("{} ({parameter})", self.memory),
            Some((index, None)) => format!("{} (argument {index})", self.memory),
            None => self.memory.to_string(),
        }
    }
}

impl Binding {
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

    pub fn parameter(&self, index: usize) -> Option<&str> {
        Some(&self.kernel.parameters().get(index)?.name[..]).filter(|name| !name.is_empty())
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
