//! Why a transfer, a fill, a map or an unmap failed.

use super::cause::{Cause, describe};
use crate::check::rule::Step;
use collector::api::constants::*;
use collector::api::{Arg, Region, Role, Status, Type};
use collector::format::signature::Parameter;
use kernel::access::Access;
use model::Value;

fn name<'a>(step: &Step<'a>, param: Arg) -> &'a str {
    &step.call.signature.params[param.0].name
}

fn past_the_edge(step: &Step, operand: Arg, [origin, region]: [Arg; 2]) -> Option<Cause> {
    let (call, object) = (step.call, step.call.object(operand)?);
    let sides @ [width, height, depth] = step.state.memory.get(object)?.sides?;
    let mut axes = call.words(origin).zip(call.words(region)).zip(sides).enumerate();
    let (axis, ((start, length), _)) =
        axes.find(|(_, ((start, length), side))| start.saturating_add(*length) > *side)?;
    let cause = format!(
        "{}[{axis}] {start} + region[{axis}] {length} is past the edge of the {width}x{height}x{depth} {}",
        name(step, origin),
        describe(step, object)
    );
    Some(Cause(cause, "an image's origin and region count pixels, and not bytes"))
}

fn past_the_allocation(step: &Step, operand: Arg, size: u64) -> Option<Cause> {
    let address = step.call.word(operand)?;
    let found = step.state.memory.allocation(address)?;
    let offset = Some(address - found.start).filter(|it| it.saturating_add(size) > found.bytes)?;
    let within = if offset == 0 { String::new() } else { format!(", {offset} bytes in,") };
    let cause = format!(
        "size {size} from {}{within} is past the end of the shared memory at {:#x}, {} bytes, created at {}",
        name(step, operand),
        found.start,
        found.bytes,
        found.created
    );
    Some(Cause(cause, "sizes count bytes, and must stay within the allocation"))
}

fn out_of_bounds(step: &Step, (operand, param): (Arg, &Parameter)) -> Option<Cause> {
    let (call, memory) = (step.call, &step.state.memory);
    if let Region::Pixels { origin, region } = param.region {
        return past_the_edge(step, operand, [origin, region]);
    }
    let end = memory.extent(call, operand)?.bounds().end;
    if param.ty.is_pointer() {
        return past_the_allocation(step, operand, end);
    }
    let object = call.object(operand)?;
    let what = match param.region {
        _ if end <= memory.get(object)?.size? => return None,
        Region::Range { offset: Some(offset), size } => {
            format!("{} {} + size {}", name(step, offset), call.word(offset)?, call.word(size)?)
        }
        _ => format!("the region ends at byte {end}, which"),
    };
    Some(Cause(
        format!("{what} is past the end of {}", describe(step, object)),
        "offsets and sizes count bytes, and must stay within the buffer",
    ))
}

fn bad_pattern(step: &Step) -> Option<Cause> {
    let call = step.call;
    let pattern = call.count(Role::Pattern)?;
    if !pattern.is_power_of_two() || pattern > 128 {
        return Some(Cause(
            format!("pattern_size is {pattern}"),
            "it is a power of two, up to 128",
        ));
    }
    let Region::Range { offset, size } = call.signature.param(Role::Writes)?.region else {
        return None;
    };
    let undivided = |at| Some((name(step, at), call.word(at).filter(|it| it % pattern != 0)?));
    let (name, value) = offset.into_iter().chain([size]).find_map(undivided)?;
    Some(Cause(
        format!("pattern_size {pattern} does not divide {name} {value}"),
        "fill whole patterns",
    ))
}

fn bad_value(step: &Step) -> Option<Cause> {
    let call = step.call;
    let (size, region) = match call.signature.operands().next().map(|(_, param)| param.region) {
        Some(Region::Range { size, .. }) => (Some(size), None),
        Some(
            Region::Rect { region, .. }
            | Region::Pixels { region, .. }
            | Region::Rows { region, .. },
        ) => (None, Some(region)),
        _ => (None, None),
    };
    let is_needed = |(_, param): &(Arg, &Parameter)| {
        param.role == Role::Pattern
            || (param.ty.is_pointer() && (param.role.is_operand() || param.role == Role::Unmaps))
    };
    let mut needed = call.params().filter(is_needed).map(|(at, _)| at).chain(region);
    if let Some(null) = needed.find(|&at| call.value(at) == Value::Null) {
        return Some(Cause(
            format!("{} is NULL", name(step, null)),
            "see whether its allocation failed",
        ));
    }
    if size.and_then(|size| call.word(size)) == Some(0) {
        return Some(Cause("size is 0".into(), "skip a transfer that has no bytes"));
    }
    if let Some(axis) = region.and_then(|region| call.words(region).position(|side| side == 0)) {
        return Some(Cause(
            format!("region[{axis}] is 0"),
            "a dimension that is not used has a region of 1",
        ));
    }
    if let Some((object, address)) = call.object(Role::Unmaps).zip(call.word(Role::MappedAddress)) {
        let cause = format!("{address:#x} is not a mapping of {}", describe(step, object));
        let mapping = step.state.mappings.ended_by(call, &step.state.memory);
        return mapping
            .is_none()
            .then_some(Cause(cause, "pass the very pointer that the map returned, once"));
    }
    call.signature
        .operands()
        .find_map(|operand| out_of_bounds(step, operand))
        .or_else(|| bad_pattern(step))
}

/// An object's flags may keep the host from reading or writing it.
fn forbidden(step: &Step) -> Option<Cause> {
    let call = step.call;
    let (at, param) = call.signature.operands().find(|(_, param)| param.ty == Type::Mem)?;
    let (object, map) = (call.object(at)?, call.word(Type::MapFlags).unwrap_or(0));
    let with_the_host = call.signature.operands().any(|(_, param)| param.ty.is_pointer());
    let (reads, writes) = (
        (with_the_host && param.role == Role::Reads) || map & CL_MAP_READ != 0,
        (with_the_host && param.role == Role::Writes) || map & !CL_MAP_READ != 0,
    );
    let bans = [
        (CL_MEM_HOST_NO_ACCESS, reads || writes, "CL_MEM_HOST_NO_ACCESS"),
        (CL_MEM_HOST_READ_ONLY, writes, "CL_MEM_HOST_READ_ONLY"),
        (CL_MEM_HOST_WRITE_ONLY, reads, "CL_MEM_HOST_WRITE_ONLY"),
    ];
    let flags = step.state.memory.get(object)?.flags;
    let (.., name) = bans.into_iter().find(|(flag, applies, _)| flags & flag != 0 && *applies)?;
    Some(Cause(format!("{}, has {name}", describe(step, object)), "create it without that flag"))
}

fn overlap(step: &Step) -> Option<Cause> {
    let mut sides = step.state.memory.uses_of_operands(step.call);
    let (first, second) = (sides.next()?, sides.next()?);
    let [source, target] =
        if first.access == Access::Reads { [first, second] } else { [second, first] };
    let [from, to] = [source, target].map(|side| side.extent.bounds());
    let cause = match source.through {
        Some(object) if object.kind == Type::Image => {
            format!("the two regions of {source} overlap")
        }
        Some(_) => format!("bytes {from:?} and {to:?} of {source} overlap"),
        None => format!("the addresses {from:#x?} and {to:#x?} overlap"),
    };
    Some(Cause(cause, "copy through a second buffer"))
}

pub fn cause(step: &Step, error: Status) -> Option<Cause> {
    match error {
        _ if !step.call.is_enqueue() => None,
        CL_INVALID_VALUE => bad_value(step),
        CL_INVALID_OPERATION => forbidden(step),
        CL_MEM_COPY_OVERLAP => overlap(step),
        _ => None,
    }
}
