//! What a call means. The recorder and every reader match on these, and never on a name.

use serde::{Deserialize, Serialize};

/// A parameter of a function, by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arg(pub usize);

/// What a call does with a parameter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "&'static str")]
pub enum Role {
    /// Nothing that its type does not say.
    #[default]
    None,

    /// The objects that it receives are new.
    Creates,
    /// The object gains a reference.
    Retains,
    /// The object loses a reference, or the allocation is freed.
    Releases,
    /// The allocations are freed when the command runs, unless a callback is to do that.
    Frees,
    /// The object that the new one is a part or a copy of.
    Parent,

    /// The events that must end first.
    Waits,
    /// Whether the call waits for its own command.
    Blocking,
    /// The semaphores that the command waits for.
    AwaitsSemaphores,
    /// The semaphores that it signals.
    SignalsSemaphores,

    /// The command reads a [`Region`] of this memory.
    Reads,
    /// It writes one.
    Writes,
    /// It maps one.
    Maps,
    /// It ends a mapping of this memory.
    Unmaps,
    /// The address of the mapping that ends, if the memory is a buffer or an image.
    MappedAddress,
    /// It moves this memory to a device.
    Migrates,
    /// What a fill repeats.
    Pattern,

    /// The host's memory that a new object copies or uses, as its flags say.
    HostMemory,
    /// The bytes of new memory.
    Size,
    /// A side of a new image, in pixels.
    Width,
    /// See [`Self::Width`].
    Height,
    /// See [`Self::Width`].
    Depth,
    /// The bytes from one row of its [`Self::HostMemory`] to the next.
    RowPitch,
    /// The same for slices.
    SlicePitch,
    /// The bytes of a new pipe's packets.
    PacketSize,
    /// The number of packets that a new pipe holds.
    PacketCount,

    /// A program's source.
    Source,
    /// Its intermediate language.
    Il,
    /// Its binary for each device.
    Binaries,
    /// The options of a build.
    Options,
    /// The devices that a build is for.
    Devices,
    /// The programs that a compilation takes as headers.
    Headers,
    /// The names under which it includes them.
    HeaderNames,
    /// The programs that are linked.
    LinkInputs,
    /// The name of a kernel or of a function.
    Name,

    /// Which argument of a kernel, or which constant of a program, is set.
    Index,
    /// The value that the argument or the constant is set to.
    Value,
    /// A launch's `global_work_offset`.
    GlobalOffset,
    /// Its `global_work_size`.
    GlobalSize,
    /// Its `local_work_size`.
    LocalSize,
    /// Its number of work-groups, in the place of a global size.
    GroupCount,

    /// A query's `param_name`.
    Question,
}

impl Role {
    /// The number of roles. `Question` must stay the last.
    pub const COUNT: usize = Self::Question as usize + 1;

    /// The roles that a trace stores. For all others, readers look a function up in today's table.
    const STORED: [(Self, &str); 7] = [
        (Self::Creates, "creates"),
        (Self::Retains, "retains"),
        (Self::Releases, "releases"),
        (Self::Waits, "waits"),
        (Self::Blocking, "blocking"),
        (Self::Reads, "reads"),
        (Self::Writes, "writes"),
    ];

    /// `==`, for constants.
    pub const fn is(self, other: Self) -> bool {
        self as u8 == other as u8
    }

    /// Whether the parameter is memory that the command works on.
    pub const fn is_operand(self) -> bool {
        matches!(self, Self::Reads | Self::Writes | Self::Maps | Self::Migrates)
    }
}

impl From<String> for Role {
    fn from(name: String) -> Self {
        Self::STORED.iter().find(|stored| stored.1 == name).map_or(Self::None, |stored| stored.0)
    }
}

impl From<Role> for &'static str {
    fn from(role: Role) -> Self {
        Role::STORED.iter().find(|stored| stored.0 == role).map_or("", |stored| stored.1)
    }
}

/// The part of a buffer, an image or the memory behind a pointer that a command works on, by the
/// parameters that give it. A pitch of zero means no padding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Region {
    /// All of it, or a part that the arguments do not tell.
    #[default]
    Whole,
    /// Bytes in a row.
    Range { offset: Option<Arg>, size: Arg },
    /// A rectangle in up to three dimensions, whose width is in bytes.
    Rect { origin: Arg, region: Arg, pitches: [Arg; 2] },
    /// A rectangle of an image, in pixels.
    Pixels { origin: Arg, region: Arg },
    /// The bytes that hold a `region` of the pixels of `image`.
    Rows { image: Arg, region: Arg, offset: Option<Arg>, pitches: Option<[Arg; 2]> },
    /// For an array of pointers: an array of sizes, in which zero stands for a whole allocation.
    Sizes(Arg),
}

/// What a function does, where the roles of its parameters do not say it all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Action {
    /// Nothing more.
    #[default]
    None,
    /// It enqueues a command, with the name of its `cl_command_type` if it has one.
    Enqueue(CommandKind, Option<&'static str>),
    /// It adds a command to a command buffer.
    RecordCommand,
    /// It waits for all commands of a queue.
    Finish,
    /// It waits for events.
    WaitForEvents,
    /// It submits a queue's commands.
    Flush,
    /// It creates an event that holds commands back until the host sets it.
    CreateUserEvent,
    /// It sets such an event.
    SetUserEventStatus,
    /// It has a callback run when an event reaches a status.
    SetEventCallback,
    /// It switches a queue's properties on or off.
    SetQueueProperty,
    /// It creates a queue that profiles in any case.
    CreateProfilingQueue,
    /// It allocates memory that is reached through a pointer.
    Allocate(Placement),
    /// It runs the compiler.
    Build(BuildStep),
    /// It sets a program's specialization constant.
    SetConstant,
    /// It sets a kernel's argument.
    SetArgument,
    /// It tells a kernel about other memory that it uses.
    SetExecutionInfo,
    /// It is a query about this subject.
    Query(Subject),
    /// It lists platforms.
    ListPlatforms,
    /// It lists a platform's devices.
    ListDevices,
    /// It reads a device's or the host's timer, which drivers need not have.
    ReadTimer,
    /// It tears a driver down.
    UnloadPlatform,
}

/// What a command does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandKind {
    /// It runs a kernel over a range, or with one work-item if it has no sizes.
    Launch,
    /// It runs code whose use of memory is unknown: a native kernel, or a command buffer.
    Execute,
    /// It copies from what it reads to what it writes. A side that it does not name is the device.
    Transfer,
    /// It fills memory with a pattern.
    Fill,
    /// It maps memory.
    Map,
    /// It ends a mapping.
    Unmap,
    /// It moves memory to a device, or to the host.
    Migrate,
    /// It ends once its wait list has completed, or without a wait list once all earlier commands have.
    Marker,
    /// The same, and all later commands wait for it.
    Barrier,
    /// It waits for a semaphore, or signals one.
    Semaphore,
    /// Anything else, which may touch any memory.
    Other,
}

/// What the host can rely on once a call has returned, for the commands that it waits for or asks
/// about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guarantee {
    /// They are complete, and all later commands see what they wrote: a synchronization point.
    Completion,
    /// The host may reuse the memory that a blocking write was given. Since OpenCL 2.2 the write is
    /// complete as well, but drivers still return as soon as they have copied the data.
    HostMemoryFree,
    /// The answer may say that they have ended. That is no synchronization point.
    Status,
    /// They will be complete when the callback runs, which leaves no call in a trace.
    Callback,
    /// The commands that use the memory which the call frees have ended.
    UsersEnded,
}

/// Where an allocation lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// SVM. It is fine-grained if its flags say so, or if it has none.
    Svm,
    /// USM in the host's memory.
    Host,
    /// USM that only a device can use.
    Device,
    /// USM that migrates between them.
    Shared,
}

/// Which steps of the compiler a call runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum BuildStep {
    Compile,
    Link,
    CompileAndLink,
}

/// What a query is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Subject {
    Platform,
    Device,
    Context,
    Queue,
    Build,
    Kernel,
    Event,
    /// An event's times, which it has only once it has ended.
    Profiling,
}
