//! The vocabulary of the table: what a parameter or a result can mean.
//!
//! The names are spelt like types, so that the table reads like the specification.
#![allow(non_upper_case_globals, non_snake_case)]

/// Another parameter of the same function, by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arg(pub usize);

/// How many elements a pointer leads to.
#[derive(Clone, Copy, Debug)]
pub enum Length {
    /// Exactly one, shown without brackets.
    One,
    /// A number that the specification fixes.
    Fixed(usize),
    /// As many as another parameter says.
    Of(Arg),
}

/// What the recorder copies for a parameter.
#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    /// The argument itself.
    Value,
    /// The elements it points to, before the call.
    Input(Length),
    /// A string that ends with NUL.
    Text,
    /// A property list, up to its final zero.
    Properties,
    /// An array of strings. One with no length, or with length zero, ends with NUL.
    Texts {
        /// The number of strings.
        count: Arg,
        /// The array of their lengths.
        lengths: Option<Arg>,
    },
    /// An array of pointers to blocks of memory.
    Blocks {
        /// The number of blocks.
        count: Arg,
        /// The array of their lengths. Without it each block is one element.
        lengths: Option<Arg>,
    },
    /// The elements it points to, after a call that succeeded.
    Output(Length),
    /// The elements it points to, after the call, whether it succeeded or not.
    Statuses(Arg),
    /// The part of an output array that a successful call filled.
    Filled {
        /// The number of elements that fit.
        capacity: Arg,
        /// The output through which the driver says how many there are.
        filled: Arg,
    },
    /// The `errcode_ret` through which the call reports its status.
    ErrorCode,
}

/// What a parameter means. `docs/format.md` lists the type names and roles.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    /// The type of the value, or of each element that it points to.
    pub ty: &'static str,
    /// The size of that type in bytes.
    pub size: usize,
    /// What is copied.
    pub encoding: Encoding,
    /// What the call does with it; empty for nothing of note.
    pub role: &'static str,
}

/// What a function returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    /// Nothing.
    Nothing,
    /// An error code.
    Status,
    /// A handle or an address of the named type.
    Value(&'static str),
}

macro_rules! types {
    ($($name:ident = $ty:literal, $size:literal;)*) => {
        $(pub const $name: Kind = Kind { ty: $ty, size: $size, encoding: Encoding::Value, role: "" };)*
    };
}

types! {
    Platform = "platform", 8;
    Device = "device", 8;
    Context = "context", 8;
    Queue = "queue", 8;
    Mem = "mem", 8;
    Buffer = "buffer", 8;
    Image = "image", 8;
    Pipe = "pipe", 8;
    Sampler = "sampler", 8;
    Program = "program", 8;
    Kernel = "kernel", 8;
    Event = "event", 8;
    Semaphore = "semaphore", 8;
    CommandBuffer = "command_buffer", 8;
    MutableCommand = "mutable_command", 8;
    Accelerator = "accelerator", 8;
    PerfCounter = "perf_counter", 8;
    ThreadTrace = "thread_trace", 8;

    Int = "int", 4;
    Uint = "uint", 4;
    Ulong = "ulong", 8;
    Size = "size", 8;
    Bool = "bool", 4;
    Pointer = "pointer", 8;
    Callback = "callback", 8;

    Enum = "enum", 4;
    GlEnum = "gl_enum", 4;
    LoaderQuery = "loader_query", 4;
    ErrorValue = "status", 4;
    ExecutionStatus = "execution_status", 4;
    Bits = "bits", 8;
    DeviceType = "device_type", 8;
    MemFlags = "mem_flags", 8;
    MapFlags = "map_flags", 8;
    MigrationFlags = "migration_flags", 8;
    QueueFlags = "queue_flags", 8;

    Byte = "byte", 1;
    Char = "char", 1;
    Info = "info", 1;
    KernelArg = "kernel_arg", 1;
    Property = "property", 8;
    Color = "color", 16;
    BufferRegion = "buffer_region", 16;
    ImageFormat = "image_format", 8;
    ImageDesc = "image_desc", 72;
    VaImageFormat = "va_image_format", 48;
    DispatchConfig = "dispatch_config", 72;
}

const fn encoded(kind: Kind, encoding: Encoding) -> Kind {
    Kind { encoding, ..kind }
}

const fn acting(kind: Kind, role: &'static str) -> Kind {
    Kind { role, ..kind }
}

pub const Text: Kind = encoded(Char, Encoding::Text);
pub const Properties: Kind = encoded(Property, Encoding::Properties);
pub const Triple: Kind = Fixed(Size, 3);
pub const Blocking: Kind = acting(Bool, "blocking");
pub const NewEvent: Kind = New(Out(Event));
pub const ErrorCode: Kind = encoded(ErrorValue, Encoding::ErrorCode);

pub const fn One(element: Kind) -> Kind {
    encoded(element, Encoding::Input(Length::One))
}

pub const fn Fixed(element: Kind, count: usize) -> Kind {
    encoded(element, Encoding::Input(Length::Fixed(count)))
}

pub const fn Array(element: Kind, count: Arg) -> Kind {
    encoded(element, Encoding::Input(Length::Of(count)))
}

pub const fn Bytes(size: Arg) -> Kind {
    Array(Byte, size)
}

pub const fn WaitList(count: Arg) -> Kind {
    acting(Array(Event, count), "waits")
}

pub const fn Texts(count: Arg) -> Kind {
    encoded(Char, Encoding::Texts { count, lengths: None })
}

pub const fn Sources(count: Arg, lengths: Arg) -> Kind {
    encoded(Char, Encoding::Texts { count, lengths: Some(lengths) })
}

pub const fn Binaries(count: Arg, lengths: Arg) -> Kind {
    encoded(Byte, Encoding::Blocks { count, lengths: Some(lengths) })
}

pub const fn Structs(element: Kind, count: Arg) -> Kind {
    encoded(element, Encoding::Blocks { count, lengths: None })
}

pub const fn Out(element: Kind) -> Kind {
    encoded(element, Encoding::Output(Length::One))
}

pub const fn OutArray(element: Kind, count: Arg) -> Kind {
    encoded(element, Encoding::Output(Length::Of(count)))
}

pub const fn Statuses(count: Arg) -> Kind {
    encoded(ErrorValue, Encoding::Statuses(count))
}

pub const fn Filled(element: Kind, capacity: Arg, filled: Arg) -> Kind {
    encoded(element, Encoding::Filled { capacity, filled })
}

pub const fn New(kind: Kind) -> Kind {
    acting(kind, "creates")
}

pub const fn Retains(kind: Kind) -> Kind {
    acting(kind, "retains")
}

pub const fn Releases(kind: Kind) -> Kind {
    acting(kind, "releases")
}

pub const fn Reads(kind: Kind) -> Kind {
    acting(kind, "reads")
}

pub const fn Writes(kind: Kind) -> Kind {
    acting(kind, "writes")
}

pub const Nothing: Returns = Returns::Nothing;
pub const Status: Returns = Returns::Status;
pub const Allocation: Returns = Returns::Value("allocation");
pub const Mapping: Returns = Returns::Value("mapping");
pub const EntryPoint: Returns = Returns::Value("entry_point");

pub const fn Created(kind: Kind) -> Returns {
    Returns::Value(kind.ty)
}
