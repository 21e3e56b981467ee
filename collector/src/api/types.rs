//! The types of parameters and results. A trace stores their names, which `docs/format.md` lists.

use serde::{Deserialize, Serialize};

macro_rules! types {
    ($($(#[$doc:meta])* $name:ident = $text:literal, $size:literal;)*) => {
        /// The type of a value, or of each element that a pointer leads to.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(from = "String", into = "&'static str")]
        #[allow(missing_docs)]
        pub enum Type {
            $($(#[$doc])* $name,)*
        }

        impl Type {
            const ALL: &[Self] = &[$(Self::$name),*];

            /// Its name in a trace.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$name => $text,)* }
            }

            /// Its size in bytes.
            #[inline]
            pub const fn size(self) -> usize {
                match self { $(Self::$name => $size,)* }
            }
        }

        /// Declares each type's name as the kind of a parameter that is passed by value.
        macro_rules! by_value {
            () => { $(#[allow(dead_code)] pub const $name: Kind = Kind::of(Type::$name);)* };
        }
        pub(super) use by_value;
    };
}

types! {
    Platform = "platform", 8;
    Device = "device", 8;
    Context = "context", 8;
    Queue = "queue", 8;
    /// A memory object that may be any of the next three.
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
    /// A pointer that can only be to SVM or USM. A trace does not tell it from any other.
    SharedPointer = "pointer", 8;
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
    /// The answer to a query, whose type depends on the question.
    Info = "info", 1;
    KernelArg = "kernel_arg", 1;
    Property = "property", 8;
    Color = "color", 16;
    BufferRegion = "buffer_region", 16;
    ImageFormat = "image_format", 8;
    ImageDesc = "image_desc", 72;
    VaImageFormat = "va_image_format", 48;
    DispatchConfig = "dispatch_config", 72;

    /// The address of new SVM or USM.
    Allocation = "allocation", 8;
    /// The address of a mapped region.
    Mapping = "mapping", 8;
    /// The address of an extension's function.
    EntryPoint = "entry_point", 8;
    /// A type from a later release.
    Unknown = "unknown", 1;
}

impl Type {
    /// The number of types.
    pub const COUNT: usize = Self::ALL.len();

    /// How many types of objects there are. They come first.
    pub const OBJECTS: usize = Self::Int as usize;

    /// The type of this name.
    pub fn named(name: &str) -> Self {
        Self::ALL.iter().copied().find(|ty| ty.name() == name).unwrap_or(Self::Unknown)
    }

    /// The type of object that has this name.
    pub fn of_object(name: &str) -> Option<Self> {
        Self::ALL[..Self::OBJECTS].iter().copied().find(|ty| ty.name() == name)
    }

    /// `==`, for constants.
    pub const fn is(self, other: Self) -> bool {
        self as u8 == other as u8
    }

    /// Whether its values are handles.
    pub const fn is_object(self) -> bool {
        (self as usize) < Self::OBJECTS
    }

    /// Whether it is that of a memory object.
    pub const fn is_memory(self) -> bool {
        matches!(self, Self::Mem | Self::Buffer | Self::Image | Self::Pipe)
    }

    /// Whether its values are addresses of data.
    pub const fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer | Self::SharedPointer)
    }
}

impl From<String> for Type {
    fn from(name: String) -> Self {
        Self::named(&name)
    }
}

impl From<Type> for &'static str {
    fn from(ty: Type) -> Self {
        ty.name()
    }
}
