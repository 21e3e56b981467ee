//! Turns the recorded creation of memory or of a sampler into a script's.

use super::translate::{DAMAGED, Translator};
use crate::script::{Image, Invocation, Memory, Operand};
use anyhow::{Context, Result, ensure};
use collector::api::constants::*;
use collector::api::{Action, Placement, Role, Type};
use collector::cl;
use model::memory::MemObject;
use model::{Call, Object, Value};

/// A replay reads and writes all memory from the host, whatever the application promised.
const KEPT_FLAGS: u64 =
    CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY | CL_MEM_ALLOC_HOST_PTR;

fn image(call: &Call, described: &MemObject) -> Option<Image> {
    let (format, _) = call.bytes(Type::ImageFormat)?.as_chunks();
    let description: Vec<_> = call.words(Type::ImageDesc).collect();
    let by_function =
        if call.signature.has(Role::Depth) { CL_MEM_OBJECT_IMAGE3D } else { CL_MEM_OBJECT_IMAGE2D };
    Some(Image {
        ty: description.first().map_or(by_function, |&ty| ty as u32),
        format: [*format.first()?, *format.get(1)?].map(u32::from_le_bytes),
        sides: described.sides?,
        pixel: described.pixel?,
        row_pitch: described.parent.and(description.get(5).copied()).unwrap_or(0),
    })
}

impl Translator<'_> {
    pub fn allocation(&self, name: Object, placement: Placement) -> Result<(Memory, Invocation)> {
        let call = self.call;
        // The replay moves all bytes with commands, so only atomics need a fine grain.
        let flags = call.word(Type::MemFlags).unwrap_or(CL_MEM_READ_WRITE);
        let flags = if flags & CL_MEM_SVM_ATOMICS == 0 { flags & KEPT_FLAGS } else { flags };
        let memory = Memory {
            recorded: call.returned().context(DAMAGED)?,
            size: call.word(Role::Size).context(DAMAGED)?,
            flags,
            placement: Some(placement),
            ..Memory::default()
        };
        let has_alignment = !call.is(cl!(clSVMAllocWithPropertiesKHR));
        let alignment = call.word(Type::Uint).filter(|_| has_alignment).unwrap_or(0);
        let create = memory.create(name, Operand::NULL, alignment);
        Ok((memory, create))
    }

    /// A buffer, an image or a pipe.
    pub fn object(&self, name: Object) -> Result<(Memory, Invocation)> {
        let call = self.call;
        let foreign = "cltrace cannot create such memory anew";
        let described = MemObject::of(call).context(foreign)?;
        let mut memory = Memory {
            recorded: call.returned().context(DAMAGED)?,
            size: described.size.context(foreign)?,
            flags: described.flags & KEPT_FLAGS,
            ..Memory::default()
        };
        if name.kind == Type::Pipe {
            let sizes = [Role::PacketSize, Role::PacketCount].map(|it| call.word(it).unwrap_or(0));
            let operands =
                [Operand::Context, Operand::NULL].into_iter().chain(sizes.map(Operand::Word));
            return Ok((memory, Invocation::new(cl!(clCreatePipe), operands).creating(name)));
        }
        if name.kind == Type::Image {
            ensure!(!is_mipmapped(call), "only the first level of a mipmapped image is captured");
            memory.image = Some(image(call, &described).context(foreign)?);
        }
        let address = call.word(Role::HostMemory).unwrap_or(0);
        let (mut host, uses) = (Operand::NULL, described.flags & CL_MEM_USE_HOST_PTR != 0);
        if described.parent.is_some() {
            memory.parent = Some((self.memory(described.parent)?.0, described.origin));
        } else if let Some((allocation, offset)) =
            self.pointer(address).filter(|_| uses || self.sent.is_none())
        {
            let room = self.script.memories[&allocation].size - offset;
            ensure!(memory.size <= room, "it goes beyond the end of its allocation");
            memory.flags |= if uses { CL_MEM_USE_HOST_PTR } else { CL_MEM_COPY_HOST_PTR };
            memory.parent = uses.then_some((allocation, offset));
            host = Operand::Pointer(allocation, offset);
        } else if address != 0 {
            let sent = self.sent.clone().context("the bytes that it copied were not captured")?;
            ensure!(sent.size() == memory.size, DAMAGED);
            memory.flags |= CL_MEM_COPY_HOST_PTR;
            host = Operand::Sent(sent);
        }
        let create = memory.create(name, host, 0);
        Ok((memory, create))
    }
}

/// Whether a call creates an image of several levels.
pub fn is_mipmapped(call: &Call) -> bool {
    matches!(call.value(Type::ImageDesc).member("num_mip_levels"), Some(Value::Uint(2..)))
}

/// Whether a call creates a buffer, an image, a pipe or an allocation.
pub fn creates_memory(call: &Call) -> bool {
    matches!(call.signature.action, Action::Allocate(_))
        || call.signature.result.is_some_and(Type::is_memory)
}

/// Whether a new sampler's coordinates are normalised, its addressing mode and its filter mode.
pub fn sampler(call: &Call) -> [u32; 3] {
    let mut properties = [1, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST];
    let given = call.params().filter(|(_, param)| matches!(param.ty, Type::Bool | Type::Enum));
    for (property, (position, _)) in properties.iter_mut().zip(given) {
        *property = call.word(position).unwrap_or(0) as u32;
    }
    for &[key, value] in call.words(Type::Property).collect::<Vec<_>>().as_chunks().0 {
        let index = key.wrapping_sub(CL_SAMPLER_NORMALIZED_COORDS.into()) as usize;
        properties.get_mut(index).into_iter().for_each(|property| *property = value as u32);
    }
    properties
}
