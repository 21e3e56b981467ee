//! What the built-in functions do with memory, and with other work-items.

use super::{VectorMove, atomic_operation, is_among};
use crate::syntax::{Expression, Type, TypeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Read,
    Write,
    /// It reads and then writes, as `+=` does.
    Update,
    AtomicRead,
    AtomicWrite,
    AtomicUpdate,
}

impl Mode {
    pub fn reads(self) -> bool {
        !matches!(self, Self::Write | Self::AtomicWrite)
    }

    pub fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::AtomicRead)
    }

    pub fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicRead | Self::AtomicWrite | Self::AtomicUpdate)
    }
}

/// How many of a pointer's elements a function uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Fixed(u64),
    /// The whole work-group copies them. These are the indices of the arguments for their number, and for the
    /// distance between them if they are apart.
    Copied {
        count: usize,
        stride: Option<usize>,
    },
}

/// The use of one pointer among a call's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryUse {
    /// The index of that argument.
    pub pointer: usize,
    /// The index of an argument that is added to it, and the elements that one unit of that stands for.
    pub offset: Option<(usize, u64)>,
    pub count: Count,
    /// The address must be a multiple of so many elements.
    pub alignment: u64,
    pub mode: Mode,
}

/// A read or a write of the image that is a call's first argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageUse {
    /// The index of the argument with the coordinates.
    pub coordinates: usize,
    pub has_sampler: bool,
    /// It names a level of a mipmap, or a sample.
    pub has_level: bool,
    pub is_write: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It uses no memory.
    None,
    Memory(Vec<MemoryUse>),
    Image(ImageUse),
    /// A barrier of the work-group. The first argument has its flags.
    Barrier,
    /// Every work-item of the work-group must call it, as `work_group_reduce_add`.
    WorkGroup,
    /// It exchanges values within a sub-group, or is its barrier.
    SubGroup,
    Fence,
    /// It gets a pointer, and what it does with that is not known.
    Unknown,
}

/// What a call of a function that the program does not define does.
pub fn effect(name: &str, arguments: &[Expression]) -> Effect {
    let one = |pointer, mode| MemoryUse {
        pointer,
        offset: None,
        count: Count::Fixed(1),
        alignment: 1,
        mode,
    };
    let last = arguments.len().saturating_sub(1);
    let uses = if let Some(moved) = VectorMove::of(name) {
        let components = u64::from(moved.components);
        let step = if moved.is_aligned { components.next_power_of_two() } else { components };
        vec![MemoryUse {
            offset: Some((last.saturating_sub(1), step)),
            count: Count::Fixed(components),
            alignment: if moved.is_aligned { step } else { 1 },
            ..one(last, if moved.is_store { Mode::Write } else { Mode::Read })
        }]
    } else if let Some(operation) = atomic_operation(name) {
        match operation {
            "init" => vec![one(0, Mode::Write)],
            "load" => vec![one(0, Mode::AtomicRead)],
            "store" | "flag_clear" => vec![one(0, Mode::AtomicWrite)],
            "compare_exchange_strong" | "compare_exchange_weak" => {
                vec![one(0, Mode::AtomicUpdate), one(1, Mode::Update)]
            }
            _ => vec![one(0, Mode::AtomicUpdate)],
        }
    } else if is_among(name, "fract frexp lgamma_r modf remquo sincos") {
        vec![one(last, Mode::Write)]
    } else if is_among(name, "async_work_group_copy async_work_group_strided_copy")
        && arguments.len() >= 4
    {
        let copied = |pointer: usize, mode| {
            let space = arguments[pointer].ty.pointee().and_then(Type::space);
            let is_apart =
                name.contains("strided") && space != Some(crate::syntax::AddressSpace::Local);
            MemoryUse {
                count: Count::Copied { count: 2, stride: is_apart.then_some(3) },
                ..one(pointer, mode)
            }
        };
        vec![copied(1, Mode::Read), copied(0, Mode::Write)]
    } else {
        return without_elements(name, arguments);
    };
    let has_pointer =
        |it: &MemoryUse| arguments.get(it.pointer).is_some_and(|it| it.ty.pointee().is_some());
    if uses.iter().all(has_pointer) { Effect::Memory(uses) } else { Effect::Unknown }
}

fn without_elements(name: &str, arguments: &[Expression]) -> Effect {
    let is_write = name.starts_with("write_image");
    match (name, arguments) {
        ("barrier" | "work_group_barrier", [_, ..]) => Effect::Barrier,
        ("mem_fence" | "read_mem_fence" | "write_mem_fence" | "atomic_work_item_fence", _) => {
            Effect::Fence
        }
        ("printf" | "prefetch" | "to_global" | "to_local" | "to_private" | "get_fence", _) => {
            Effect::None
        }
        _ if name.starts_with("work_group_") || name == "wait_group_events" => Effect::WorkGroup,
        (_, [image, second, rest @ ..])
            if matches!(image.ty.kind, TypeKind::Image(..))
                && (is_write || name.starts_with("read_image")) =>
        {
            // A sampler may be given as a constant, so only its position tells it from coordinates.
            let is_multisample =
                matches!(&image.ty.kind, TypeKind::Image(name, _) if name.contains("msaa"));
            let has_sampler =
                !is_write && !is_multisample && !rest.is_empty() && !second.ty.is_vector();
            let has_level = rest.len() > usize::from(is_write || has_sampler);
            Effect::Image(ImageUse {
                coordinates: 1 + usize::from(has_sampler),
                has_sampler,
                has_level,
                is_write,
            })
        }
        _ if arguments.iter().any(|it| it.ty.pointee().is_some()) => Effect::Unknown,
        _ if name.contains("sub_group_") && !name.starts_with("get_") => Effect::SubGroup,
        _ => Effect::None,
    }
}
