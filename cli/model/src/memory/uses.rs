//! Works out which memory a command reads and writes.

use super::regions::Memory;
use crate::items::kernel::KernelState;
use crate::{Argument, Call, Object};
use collector::api::constants::*;
use collector::api::{Arg, Placement, Region, Role, Type};
use kernel::access::Access;
use kernel::extent::Extent;
use std::fmt;

/// An address space. Uses in different spaces never overlap.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    /// The memory of an object that has no parent.
    Object(Object),
    /// An SVM or USM allocation, by its address.
    Shared(u64),
    Host,
}

impl Space {
    pub fn exists_in(self, memory: &Memory) -> bool {
        match self {
            Self::Object(object) => memory.get(object).is_some(),
            Self::Shared(address) => memory.allocation(address).is_some(),
            Self::Host => true,
        }
    }
}

/// One use of memory by a command.
#[derive(Clone, Copy)]
pub struct MemoryUse {
    pub space: Space,
    /// The object that the application named, which may be a sub-buffer or an image of the space's object.
    pub through: Option<Object>,
    pub extent: Extent,
    /// The command uses all of the extent. This is false for a kernel, which may use any part of it.
    pub is_exact: bool,
    pub access: Access,
    /// The flags of the memory.
    pub flags: u64,
    /// The host can change the memory without a call.
    pub is_host_writable: bool,
    /// The index of the kernel's argument.
    pub argument: Option<usize>,
}

impl fmt::Display for MemoryUse {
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

impl MemoryUse {
    pub fn verb(&self) -> &'static str {
        match self.access {
            Access::Writes => "writes",
            Access::Atomic => "atomically updates",
            Access::Unknown => "may write",
            Access::Reads | Access::Unused => "reads",
        }
    }
}

fn triple(call: &Call, array: Arg) -> Option<[u64; 3]> {
    let mut words = call.words(array);
    Some([words.next()?, words.next()?, words.next()?])
}

impl Memory {
    /// The use of all of an object, or of the `part` of it that is given.
    pub fn use_of_object(
        &self,
        object: Object,
        part: Option<Extent>,
        access: Access,
    ) -> Option<MemoryUse> {
        let found = self.get(object)?;
        let whole = match found.sides.filter(|_| object.kind == Type::Image) {
            Some(sides) => Extent::pixels([0; 3], sides),
            None => found.size.map_or(Extent::ALL, |size| Extent::line(0, size)),
        };
        let (mut root, mut extent, mut is_exact) = (object, part.unwrap_or(whole), part.is_some());
        while let Some((child, parent)) = self.get(root).and_then(|it| Some((it, it.parent?))) {
            // The layout of an image in its buffer is up to the driver, so assume the whole buffer.
            if root.kind != Type::Buffer && parent.kind == Type::Buffer {
                let size = self.get(parent).and_then(|it| it.size);
                (extent, is_exact) =
                    (size.map_or(Extent::ALL, |size| Extent::line(0, size)), false);
            }
            (root, extent) = (parent, extent.moved(child.origin));
        }
        Some(MemoryUse {
            space: Space::Object(root),
            through: Some(object),
            extent,
            is_exact,
            access,
            flags: found.flags,
            is_host_writable: found.flags & CL_MEM_USE_HOST_PTR != 0,
            argument: None,
        })
    }

    /// The use of the `part` that starts at an address, or else of all of its allocation.
    pub fn use_of_pointer(
        &self,
        address: u64,
        part: Option<Extent>,
        access: Access,
    ) -> Option<MemoryUse> {
        let found = self.allocation(address);
        let whole = || found.map(|it| Extent::line(it.start, it.bytes));
        Some(MemoryUse {
            space: found.map_or(Space::Host, |it| Space::Shared(it.start)),
            through: None,
            extent: part.map(|part| part.moved(address)).or_else(whole)?,
            is_exact: part.is_some(),
            access,
            flags: found.map_or(0, |it| it.flags),
            is_host_writable: found.is_none_or(|it| match it.placement {
                Placement::Svm => it.flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0,
                placement => placement != Placement::Device,
            }),
            argument: None,
        })
    }

    /// The use of the object or the pointer in one parameter.
    pub fn use_of_operand(&self, call: &Call, operand: Arg, access: Access) -> Option<MemoryUse> {
        let part = self.extent(call, operand);
        match call.signature.param(operand)?.ty.is_pointer() {
            true => self.use_of_pointer(call.word(operand)?, part, access),
            false => self.use_of_object(call.object(operand)?, part, access),
        }
    }

    /// The part of an operand that its command works on, relative to the operand's start.
    pub fn extent(&self, call: &Call, operand: Arg) -> Option<Extent> {
        let or_zero = |number: Option<Arg>| number.map_or(Some(0), |it| call.word(it));
        Some(match call.signature.param(operand)?.region {
            Region::Whole | Region::Sizes(_) => return None,
            Region::Range { offset, size } => Extent::line(or_zero(offset)?, call.word(size)?),
            Region::Rect { origin, region, pitches: [row, slice] } => {
                let pitches = [call.word(row)?, call.word(slice)?];
                Extent::block(triple(call, origin)?, triple(call, region)?, pitches)
            }
            Region::Pixels { origin, region } => {
                Extent::pixels(triple(call, origin)?, triple(call, region)?)
            }
            Region::Rows { image, region, offset, pitches } => {
                let [width, height, depth] = triple(call, region)?;
                let width = width.checked_mul(self.get(call.object(image)?)?.pixel?)?;
                let pitch = |axis: usize| or_zero(pitches.map(|pitches| pitches[axis]));
                let (origin, pitches) = ([or_zero(offset)?, 0, 0], [pitch(0)?, pitch(1)?]);
                Extent::block(origin, [width, height, depth], pitches)
            }
        })
    }

    /// The bytes that a command's operands cover, if they are known.
    pub fn bytes(&self, call: &Call) -> Option<u64> {
        let (operand, param) = call.signature.operands().next()?;
        let product = |region, unit| call.words(region).try_fold(unit, u64::checked_mul);
        let pixel = |image| self.get(call.object(image)?)?.pixel;
        let add = |sum: Option<u64>, size: Option<u64>| sum?.checked_add(size?);
        match param.region {
            Region::Range { size, .. } => call.word(size),
            Region::Rect { region, .. } => product(region, 1),
            Region::Pixels { region, .. } => product(region, pixel(operand)?),
            Region::Rows { image, region, .. } => product(region, pixel(image)?),
            Region::Whole => call.objects(operand).map(|it| self.get(it?)?.size).reduce(add)?,
            // A size of zero stands for a whole allocation.
            Region::Sizes(sizes) => {
                call.words(sizes).map(|it| (it > 0).then_some(it)).reduce(add)?
            }
        }
    }

    /// What a transfer, a fill or a map does with its operands.
    pub fn uses_of_operands(&self, call: &Call) -> impl Iterator<Item = MemoryUse> {
        call.signature.operands().filter_map(|(operand, param)| {
            const WRITING: u64 = CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION;
            let is_empty =
                |region| matches!(region, Region::Range { size, .. } if call.word(size) == Some(0));
            let access = match param.role {
                _ if is_empty(param.region) => return None,
                Role::Maps if call.word(Type::MapFlags)? & WRITING != 0 => Access::Writes,
                Role::Reads | Role::Maps => Access::Reads,
                Role::Writes => Access::Writes,
                _ => return None,
            };
            self.use_of_operand(call, operand, access)
        })
    }

    /// What a launch does with its kernel's arguments.
    pub fn uses_of_launch(&self, state: &KernelState) -> impl Iterator<Item = MemoryUse> {
        state.arguments.iter().enumerate().filter_map(|(index, argument)| {
            let found = match *argument {
                Argument::Object(object) if object.kind != Type::Pipe => {
                    self.use_of_object(object, None, Access::Unknown)?
                }
                Argument::Pointer(address) => {
                    self.use_of_pointer(address, None, Access::Unknown)?
                }
                _ => return None,
            };
            let access = match state.kernel.access(index) {
                Access::Unused => return None,
                Access::Unknown if found.flags & CL_MEM_READ_ONLY != 0 => Access::Reads,
                Access::Unknown if found.flags & CL_MEM_WRITE_ONLY != 0 => Access::Writes,
                access => access,
            };
            Some(MemoryUse { access, argument: Some(index), ..found })
        })
    }
}
