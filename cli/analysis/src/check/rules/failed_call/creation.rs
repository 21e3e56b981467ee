//! Why creating memory failed.

use super::cause::{Cause, describe};
use crate::check::rule::Step;
use collector::api::constants::*;
use collector::api::{Role, Status, Type};
use model::{Object, Value};

/// Flags of which at most one may be given.
const EXCLUSIVE: [u64; 4] = [
    CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY,
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
    CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
    CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS,
];

/// What each device of an object's context answers.
fn limits<'a>(
    step: &'a Step,
    object: Option<Object>,
    question: u32,
) -> impl Iterator<Item = u64> + 'a {
    let context = object.and_then(|object| step.state.ledger.get(object)?.context);
    let hardware = &step.state.hardware;
    let devices = context.into_iter().flat_map(|(_, handle)| hardware.devices_of(handle));
    devices.filter_map(move |&device| hardware.answers(device)?.number(question))
}

fn of_part(step: &Step, error: Status) -> Option<Cause> {
    let (parent, mut region) =
        (step.call.object(Role::Parent)?, step.call.words(Type::BufferRegion));
    let (origin, size, memory) = (region.next()?, region.next()?, step.state.memory.get(parent)?);
    let (cause, help) = match error {
        CL_MISALIGNED_SUB_BUFFER_OFFSET => {
            let bytes = limits(step, Some(parent), CL_DEVICE_MEM_BASE_ADDR_ALIGN).min()? / 8;
            (
                format!(
                    "origin {origin} is not a multiple of the device's alignment, {bytes} bytes"
                ),
                "CL_DEVICE_MEM_BASE_ADDR_ALIGN gives it, in bits",
            )
        }
        CL_INVALID_MEM_OBJECT => (
            format!("{parent} is itself a part of {}", memory.parent?),
            "make the sub-buffer from that one",
        ),
        _ if size == 0 => ("the region's size is 0".into(), "give it at least one byte"),
        _ if origin.saturating_add(size) > memory.size? => (
            format!("origin {origin} + size {size} is past the end of {}", describe(step, parent)),
            "a region counts bytes, and must stay within the buffer",
        ),
        _ => return None,
    };
    Some(Cause(cause, help))
}

pub fn cause(step: &Step, error: Status) -> Option<Cause> {
    let call = step.call;
    let ty = call
        .signature
        .result
        .filter(|ty| matches!(ty, Type::Buffer | Type::Image | Type::Allocation))?;
    let (flags, size) = (call.word(Type::MemFlags).unwrap_or(0), call.word(Role::Size));
    let clash = EXCLUSIVE.iter().map(|all| flags & all).find(|it| it.count_ones() > 1);
    let named = |flags| model::names::flags("mem_flags", flags).unwrap_or_default();
    let from_host = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
    let (cause, help) = match error {
        CL_INVALID_HOST_PTR if from_host != 0 => (
            format!("flags has {}, and host_ptr is NULL", named(from_host)),
            "pass the memory, or leave the flag out",
        ),
        CL_INVALID_HOST_PTR => (
            "host_ptr is given, and flags does not say what for".into(),
            "add CL_MEM_COPY_HOST_PTR or CL_MEM_USE_HOST_PTR, or pass NULL",
        ),
        CL_IMAGE_FORMAT_NOT_SUPPORTED | CL_INVALID_IMAGE_FORMAT_DESCRIPTOR => {
            let format = call.value(Type::ImageFormat);
            let [order, ty] = ["image_channel_order", "image_channel_data_type"]
                .map(|it| format.member(it).and_then(Value::name));
            (
                format!("the driver has no images of {} with {}", order?, ty?),
                "choose one that clGetSupportedImageFormats lists",
            )
        }
        CL_INVALID_OPERATION if ty == Type::Image => (
            "no device of the context has such images".into(),
            "look at CL_DEVICE_IMAGE_SUPPORT and clGetSupportedImageFormats",
        ),
        CL_INVALID_VALUE if clash.is_some() => {
            (format!("the flags {} exclude each other", named(clash?)), "keep one")
        }
        _ if call.signature.has(Type::BufferRegion) => return of_part(step, error),
        _ if size == Some(0) => ("size is 0".into(), "give it at least one byte"),
        _ => {
            let limit = limits(step, call.object(Type::Context), CL_DEVICE_MAX_MEM_ALLOC_SIZE)
                .max()
                .filter(|&limit| Some(limit) < size)?;
            (
                format!(
                    "size {} is more than the device's CL_DEVICE_MAX_MEM_ALLOC_SIZE, {limit} bytes",
                    size?
                ),
                "split it over several buffers",
            )
        }
    };
    Some(Cause(cause, help))
}
