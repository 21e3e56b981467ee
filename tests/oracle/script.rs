//! A program as interpreter.c runs it, and its text.
//!
//! Offsets and lengths count *grains*. A grain is one `uint` on a real driver. On the mock it is 4,096,
//! so that commands last far longer than calls.

use std::fmt;

/// In grains: every allocation, and every sub-buffer.
pub const WHOLE: usize = 1024;
pub const PART: usize = 512;

/// The memory that nothing writes. It is the first of every program.
pub const CONSTANTS: usize = 0;

#[derive(Clone, Copy, PartialEq)]
pub enum Memory {
    Host,
    Buffer,
    BufferOnHost,
    SubBuffer { parent: usize, at: usize },
    Svm,
}

impl Memory {
    pub fn length(self) -> usize {
        if matches!(self, Self::SubBuffer { .. }) { PART } else { WHOLE }
    }
}

#[derive(Clone, Copy)]
pub struct Place {
    pub memory: usize,
    pub at: usize,
}

/// The kernels of interpreter.c. All take the same arguments, whether they use them or not.
#[derive(Clone, Copy, PartialEq)]
pub enum Kernel {
    /// Reads `from`, and reads and writes `to`.
    Mix,
    /// Writes `to`, which it gets as a global offset.
    Put,
    /// Reads `from`, and adds to `to` atomically.
    Add,
    /// Writes floats to `to`: zero, π and NaN among them.
    Shade,
    /// Has a write under a condition that never holds.
    Idle,
    /// Writes to the null page.
    Fault,
}

impl Kernel {
    pub fn name(self) -> &'static str {
        ["mix_in", "put", "add", "shade", "idle", "fault"][self as usize]
    }
}

/// What a launch gets wrong if it was built with `-DSLIP`: it flips these bits of one element.
#[derive(Clone, Copy, Default)]
pub struct Slip {
    pub at: usize,
    pub bits: u32,
}

#[derive(Clone, Copy)]
pub enum Action {
    Launch {
        kernel: Kernel,
        from: Place,
        to: Place,
        slip: Slip,
    },
    /// A read, a write, or a copy of buffers or SVM, as the two memories demand.
    Copy {
        from: Place,
        to: Place,
    },
    Fill(Place),
    Map {
        place: Place,
        writes: bool,
    },
    /// The host uses the mapping of the step that this waits for, and then unmaps it.
    Unmap {
        place: Place,
        writes: bool,
    },
    Marker,
    Barrier,
    Finish,
    Wait,
    Poll,
    /// Has the next step run in the callback of the event that this waits for.
    Callback,
    NewUserEvent,
    SetUserEvent,
    /// The host prints a hash of its own memory, and may change it.
    Touch {
        place: Place,
        writes: bool,
    },
    BeginRange,
    EndRange,
    /// The process ends by this signal, or with a zero by `_exit`.
    Crash(i32),
    Nothing,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Actor {
    Thread(usize),
    /// The callback that the step of this index sets.
    Callback(usize),
}

#[derive(Clone)]
pub struct Step {
    pub action: Action,
    /// Steps of one site make their calls from one line, as the rounds of a loop do.
    pub site: usize,
    pub actor: Actor,
    /// Steps of other actors. This one begins when they have returned, by a semaphore.
    pub after: Vec<usize>,
    /// The host's own work before the call: in microseconds, and on the mock 16 times as long.
    pub pause: usize,
    pub queue: usize,
    pub length: usize,
    pub blocks: bool,
    /// The steps whose events it takes.
    pub waits: Vec<usize>,
}

impl Step {
    pub fn new(action: Action, site: usize, thread: usize) -> Self {
        Self {
            action,
            site,
            actor: Actor::Thread(thread),
            after: Vec::new(),
            pause: 0,
            queue: 0,
            length: 0,
            blocks: false,
            waits: Vec::new(),
        }
    }

    pub fn is_command(&self) -> bool {
        use Action::*;
        matches!(
            self.action,
            Launch { .. } | Copy { .. } | Fill(_) | Map { .. } | Unmap { .. } | Marker | Barrier
        )
    }

    pub fn calls_opencl(&self) -> bool {
        use Action::*;
        !matches!(self.action, Touch { .. } | BeginRange | EndRange | Crash(_) | Nothing)
    }

    pub fn uses_queue(&self) -> bool {
        self.is_command() || matches!(self.action, Action::Finish)
    }
}

/// Each actor performs its own steps in this order. Performing all in this order is one possible run.
#[derive(Clone)]
pub struct Script {
    /// For each queue.
    pub is_out_of_order: Vec<bool>,
    pub memories: Vec<Memory>,
    pub steps: Vec<Step>,
}

impl Script {
    pub fn crashes(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.action, Action::Crash(_)))
    }

    /// Whether a step is a `clEnqueueWriteBuffer`.
    pub fn is_write(&self, step: &Step) -> bool {
        matches!(step.action, Action::Copy { from, to }
            if self.memories[from.memory] == Memory::Host && self.memories[to.memory] != Memory::Svm)
    }

    /// The commands of a step's queue that come before it, the latest first.
    pub fn earlier_in_queue(&self, index: usize) -> impl Iterator<Item = usize> {
        let queue = self.steps[index].queue;
        (0..index)
            .rev()
            .filter(move |&it| self.steps[it].is_command() && self.steps[it].queue == queue)
    }

    pub fn setter_of(&self, user_event: usize) -> Option<usize> {
        let sets =
            |it: &Step| matches!(it.action, Action::SetUserEvent) && it.waits == [user_event];
        self.steps.iter().position(sets)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}+{}", self.memory, self.at)
    }
}

impl fmt::Display for Action {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let side = |writes| if writes { "to" } else { "from" };
        match *self {
            Self::Launch { kernel, from, to, slip } => {
                write!(out, "launch kernel={} from={from} to={to}", kernel.name())?;
                if slip.bits == 0 { Ok(()) } else { write!(out, " slip={}+{}", slip.bits, slip.at) }
            }
            Self::Copy { from, to } => write!(out, "copy from={from} to={to}"),
            Self::Fill(to) => write!(out, "fill to={to}"),
            Self::Map { place, writes } => write!(out, "map {}={place}", side(writes)),
            Self::Unmap { place, writes } => write!(out, "unmap {}={place}", side(writes)),
            Self::Touch { place, writes } => write!(out, "touch {}={place}", side(writes)),
            Self::Crash(signal) => write!(out, "crash signal={signal}"),
            Self::Marker => write!(out, "marker"),
            Self::Barrier => write!(out, "barrier"),
            Self::Finish => write!(out, "finish"),
            Self::Wait => write!(out, "wait"),
            Self::Poll => write!(out, "poll"),
            Self::Callback => write!(out, "callback"),
            Self::NewUserEvent => write!(out, "new-user-event"),
            Self::SetUserEvent => write!(out, "set-user-event"),
            Self::BeginRange => write!(out, "begin-range"),
            Self::EndRange => write!(out, "end-range"),
            Self::Nothing => write!(out, "nothing"),
        }
    }
}

impl fmt::Display for Script {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (index, &is_out_of_order) in self.is_out_of_order.iter().enumerate() {
            let order = if is_out_of_order { "out-of-order" } else { "in-order" };
            writeln!(out, "queue {index} {order}")?;
        }
        for (index, memory) in self.memories.iter().enumerate() {
            let kind = match memory {
                Memory::Host => "host",
                Memory::Buffer => "buffer",
                Memory::BufferOnHost => "buffer-on-host",
                Memory::SubBuffer { parent, at } => &format!("sub-buffer of={parent}+{at}"),
                Memory::Svm => "svm",
            };
            writeln!(out, "memory {index} {kind} length={}", memory.length())?;
        }
        for (index, step) in self.steps.iter().enumerate() {
            write!(out, "step {index} {} site={}", step.action, step.site)?;
            if step.uses_queue() {
                write!(out, " queue={}", step.queue)?;
            }
            let thread = if let Actor::Thread(thread) = step.actor { thread } else { 0 };
            let numbers = [
                ("length", step.length),
                ("blocks", step.blocks.into()),
                ("thread", thread),
                ("pause", step.pause),
            ];
            for (key, number) in numbers.into_iter().filter(|(_, number)| *number > 0) {
                write!(out, " {key}={number}")?;
            }
            for (key, list) in [("waits", &step.waits), ("after", &step.after)] {
                let list: Vec<_> = list.iter().map(usize::to_string).collect();
                if !list.is_empty() {
                    write!(out, " {key}={}", list.join(","))?;
                }
            }
            writeln!(out)?;
        }
        Ok(())
    }
}
