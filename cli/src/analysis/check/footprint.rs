//! The memory that a command reads and writes.

use super::extent::Extent;
use super::mappings::Mappings;
use crate::model::{Access, Argument, Call, Kind, Object, ProcessState, Work};
use collector::api::constants::*;
use std::fmt;

/// Memory that no other overlaps.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    /// That of an object which has no parent.
    Object(Object),
    /// An SVM or USM allocation, by its address.
    Shared(u64),
    Host,
}

impl Space {
    pub fn exists_in(self, state: &ProcessState) -> bool {
        match self {
            Self::Object(object) => state.memory.get(object).is_some(),
            Self::Shared(address) => state.memory.allocation(address).is_some(),
            Self::Host => true,
        }
    }
}

/// One use of memory by a command.
#[derive(Clone, Copy)]
pub struct Touch {
    pub space: Space,
    /// The object that the application named, which may be a part of the space's.
    pub through: Option<Object>,
    pub extent: Extent,
    /// It uses all of the extent. A kernel may use any part.
    pub is_exact: bool,
    pub access: Access,
    /// The flags of the memory.
    pub flags: u64,
    /// The index of the kernel's argument.
    pub argument: Option<usize>,
}

impl fmt::Display for Touch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.through, self.space) {
            (Some(part), Space::Object(whole)) if part != whole => {
                write!(out, "{part} (a part of {whole})")
            }
            (_, Space::Object(object)) => write!(out, "{object}"),
            (_, Space::Shared(address)) => write!(out, "the shared memory at {address:#x}"),
            (_, Space::Host) => {
                write!(out, "the host's memory at {:#x}", self.extent.bounds().start)
            }
        }
    }
}

impl Touch {
    pub fn verb(&self) -> &'static str {
        match self.access {
            Access::Writes => "writes",
            Access::Unknown => "may write",
            Access::Reads | Access::Unused => "reads",
        }
    }

    /// All of an object, or the `part` of it that is given.
    pub fn object(
        state: &ProcessState,
        object: Object,
        part: Option<Extent>,
        access: Access,
    ) -> Option<Self> {
        let found = state.memory.get(object)?;
        let whole = match found.sides.filter(|_| object.kind == Kind::Image) {
            Some(sides) => Extent::pixels([0; 3], sides),
            None => found.size.map_or(Extent::ALL, |size| Extent::line(0, size)),
        };
        let (mut root, mut extent, mut is_exact) = (object, part.unwrap_or(whole), part.is_some());
        while let Some((child, parent)) =
            state.memory.get(root).and_then(|it| Some((it, it.parent?)))
        {
            // Where an image's pixels lie in a buffer is the driver's business.
            if root.kind != Kind::Buffer && parent.kind == Kind::Buffer {
                let size = state.memory.get(parent).and_then(|it| it.size);
                (extent, is_exact) =
                    (size.map_or(Extent::ALL, |size| Extent::line(0, size)), false);
            }
            (root, extent) = (parent, extent.moved(child.origin));
        }
        let (space, through) = (Space::Object(root), Some(object));
        Some(Self { space, through, extent, is_exact, access, flags: found.flags, argument: None })
    }

    /// The `part` that starts at an address, or else all of its allocation.
    pub fn pointer(
        state: &ProcessState,
        address: u64,
        part: Option<Extent>,
        access: Access,
    ) -> Option<Self> {
        let (space, whole, flags) = match state.memory.allocation(address) {
            Some((all, flags)) => (
                Space::Shared(all.start),
                Some(Extent::line(all.start, all.end - all.start)),
                flags,
            ),
            None => (Space::Host, None, 0),
        };
        let extent = part.map(|part| part.moved(address)).or(whole)?;
        Some(Self {
            space,
            through: None,
            extent,
            is_exact: part.is_some(),
            access,
            flags,
            argument: None,
        })
    }
}

fn triple(call: &Call, name: &str) -> Option<[u64; 3]> {
    let mut words = call.words(name);
    Some([words.next()?, words.next()?, words.next()?])
}

/// The part of one operand that a transfer covers. The other parameters of `src_buffer` begin with
/// `src_` as well, and so on.
pub fn part(call: &Call, state: &ProcessState, operand: &str) -> Option<Extent> {
    let names: [&str; 4] = match operand {
        "src_buffer" | "src_image" => {
            ["src_offset", "src_origin", "src_row_pitch", "src_slice_pitch"]
        }
        "dst_buffer" | "dst_image" => {
            ["dst_offset", "dst_origin", "dst_row_pitch", "dst_slice_pitch"]
        }
        "buffer" => ["offset", "buffer_origin", "buffer_row_pitch", "buffer_slice_pitch"],
        "image" => ["", "origin", "", ""],
        _ => ["", "host_origin", "host_row_pitch", "host_slice_pitch"],
    };
    let Some(region) = triple(call, "region") else {
        return Some(Extent::line(call.word(names[0]).unwrap_or(0), call.word("size")?));
    };
    match triple(call, names[1]) {
        Some(origin) if operand.ends_with("image") => Some(Extent::pixels(origin, region)),
        Some(origin) => {
            Some(Extent::block(origin, region, [call.word(names[2])?, call.word(names[3])?]))
        }
        // The other side of an image's transfer has its pixels in a row, unless a pitch is given.
        None => {
            let image =
                ["image", "src_image", "dst_image"].into_iter().find_map(|it| call.object(it))?;
            let width = region[0].checked_mul(state.memory.get(image)?.pixel?)?;
            let pitch = [["row_pitch", "input_row_pitch"], ["slice_pitch", "input_slice_pitch"]]
                .map(|names| names.into_iter().find_map(|name| call.word(name)).unwrap_or(0));
            Some(Extent::block(
                [call.word(names[0]).unwrap_or(0), 0, 0],
                [width, region[1], region[2]],
                pitch,
            ))
        }
    }
}

fn operand(call: &Call, state: &ProcessState, name: &str, access: Access) -> Option<Touch> {
    match name.ends_with("ptr") {
        true => Touch::pointer(state, call.word(name)?, part(call, state, name), access),
        false => Touch::object(state, call.object(name)?, part(call, state, name), access),
    }
}

fn of_launch(call: &Call, state: &ProcessState, touches: &mut Vec<Touch>) -> Option<()> {
    let kernel = state.programs.kernel(call.object("kernel")?)?;
    for (index, argument) in kernel.arguments.iter().enumerate() {
        let touch = match *argument {
            Argument::Object(object) if object.kind != Kind::Pipe => {
                Touch::object(state, object, None, Access::Unknown)
            }
            Argument::Pointer(address) => Touch::pointer(state, address, None, Access::Unknown),
            _ => None,
        };
        let Some(touch) = touch else { continue };
        let access = match kernel.kernel.access(index) {
            Access::Unused => continue,
            Access::Unknown if touch.flags & CL_MEM_READ_ONLY != 0 => Access::Reads,
            Access::Unknown if touch.flags & CL_MEM_WRITE_ONLY != 0 => Access::Writes,
            access => access,
        };
        touches.push(Touch { access, argument: Some(index), ..touch });
    }
    Some(())
}

/// Puts a command's touches into `touches`. False if it may touch memory besides.
pub fn of(
    call: &Call,
    state: &ProcessState,
    work: Work,
    mappings: &Mappings,
    touches: &mut Vec<Touch>,
) -> bool {
    touches.clear();
    match work {
        Work::Compute => return of_launch(call, state, touches).is_some(),
        Work::Other => return false,
        Work::Map => {
            let flags = call.word("map_flags").or_else(|| call.word("flags")).unwrap_or(0);
            let writes = flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION) != 0;
            let access = if writes { Access::Writes } else { Access::Reads };
            touches.extend(
                ["buffer", "image", "svm_ptr"]
                    .into_iter()
                    .find_map(|name| operand(call, state, name, access)),
            );
        }
        Work::Unmap => {
            let touch = mappings.ended_by(call, state).map(|mapping| mapping.touch);
            touches.extend(touch.filter(|touch| touch.access == Access::Writes));
        }
        // It may throw the contents away.
        Work::Migrate => {
            return call
                .word("flags")
                .is_some_and(|flags| flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED == 0);
        }
        _ => {
            touches.extend(call.signature.params.iter().filter_map(|param| match &param.role[..] {
                "reads" => operand(call, state, &param.name, Access::Reads),
                "writes" => operand(call, state, &param.name, Access::Writes),
                _ => None,
            }))
        }
    }
    true
}
