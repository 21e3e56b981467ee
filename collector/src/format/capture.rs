//! The description of a captured launch: its sizes, its arguments and the memory that it can reach.

use super::Ticks;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf as Bytes;

/// Names a call: its stream, and the time of its entry.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct CallKey {
    /// The time of its entry.
    pub entry: Ticks,
    /// Its stream.
    pub stream: u32,
}

/// One part of a captured launch, as older releases wrote it. This one writes
/// [notes](super::contents::Note).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// The call that enqueued it.
    pub call: CallKey,
    /// What it holds.
    pub body: Body,
}

/// The body of a [`Part`]. The order is part of the format, as in every enumeration here.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Body {
    /// The description, which comes before the other parts.
    Launch(Box<Launch>),
    /// Some of a region's bytes.
    Bytes {
        /// When they were read.
        side: Side,
        /// The region's position in the launch.
        region: u32,
        /// Where in it they begin.
        offset: u64,
        /// The bytes.
        bytes: Bytes,
    },
    /// The memory could not be read, for this reason.
    Unread(Side, String),
    /// The driver refused the launch, so it does not count.
    Refused,
}

/// Before the launch, or after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Side {
    Before,
    After,
}

/// A launch, without the contents of its memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// The kernel's handle.
    pub kernel: u64,
    /// Its name.
    pub name: String,
    /// Its number among the process's launches of kernels with this name, from 1.
    pub ordinal: u64,
    /// The device's name.
    pub device: String,
    /// The global offset; empty if none was given.
    pub offset: Vec<u64>,
    /// The global size.
    pub global: Vec<u64>,
    /// The local size; empty if none was given.
    pub local: Vec<u64>,
    /// The arguments.
    pub arguments: Vec<Argument>,
    /// The memory that it can reach.
    pub regions: Vec<Region>,
    /// Descriptions of what else it may reach, which is not captured.
    pub omissions: Vec<String>,
}

/// The value of a kernel's argument.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Argument {
    /// A number, a vector or a structure.
    Bytes(Bytes),
    /// This size and a null value: local memory, or a null buffer.
    Size(u64),
    /// A region, by its position, and an offset into it.
    Memory(u32, u64),
    /// Whether its coordinates are normalised, its addressing mode and its filter mode.
    Sampler([u32; 3]),
    /// The description of an argument that cannot be captured.
    Missing(String),
}

/// A buffer, an image or an SVM allocation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Region {
    /// Its handle, or its address.
    pub handle: u64,
    /// Its size in bytes. An image's pixels are stored without padding.
    pub size: u64,
    /// Its `cl_mem_flags`.
    pub flags: u64,
    /// The handle of the object that owns its memory, which may be its own.
    pub root: u64,
    /// What it is.
    pub shape: Shape,
}

/// Names a buffer, a sub-buffer, an image or an allocation. The order is part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Memory {
    /// By its handle.
    Object(u64),
    /// SVM or USM, by its first address.
    Allocation(u64),
}

impl Region {
    /// How notes refer to it.
    pub fn memory(&self) -> Memory {
        match self.shape {
            Shape::Shared => Memory::Allocation(self.handle),
            _ => Memory::Object(self.handle),
        }
    }
}

/// The kind of a [`Region`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// A buffer, with its offset in its root.
    Buffer(u64),
    /// An image.
    Image {
        /// Its `cl_mem_object_type`.
        ty: u32,
        /// Its channel order and its channel type.
        format: [u32; 2],
        /// The region that covers all of it.
        sides: [u64; 3],
    },
    /// An SVM allocation.
    Shared,
}

/// The files that a program's source includes, as they were when a build of it began.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Headers {
    /// The program's handle.
    pub program: u64,
    /// The working directory.
    pub directory: Bytes,
    /// Each one's absolute path, as the compiler would have spelt it, and its contents.
    pub files: Vec<(Bytes, Bytes)>,
    /// The operands of the `#include` lines that led to no file.
    pub unresolved: Vec<Bytes>,
}
