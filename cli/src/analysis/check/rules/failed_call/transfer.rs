//! Why a transfer, a fill, a map or an unmap failed.

use super::{Cause, describe};
use crate::analysis::check::footprint::{self, Touch};
use crate::analysis::check::process::Step;
use crate::model::{Access, Value};
use collector::api::constants::*;

const OPERANDS: [&str; 6] =
    ["buffer", "src_buffer", "dst_buffer", "image", "src_image", "dst_image"];

fn out_of_bounds(step: &Step, operand: &str) -> Option<Cause> {
    let (call, object) = (step.call, step.call.object(operand)?);
    let memory = step.state.memory.get(object)?;
    let side = operand.split_once('_').map_or(String::new(), |(side, _)| format!("{side}_"));
    if operand.ends_with("image") {
        let (origin, sides) = (format!("{side}origin"), memory.sides?);
        let mut axes = call.words(&origin).zip(call.words("region")).zip(sides).enumerate();
        let (axis, ((start, length), _)) =
            axes.find(|(_, ((start, length), side))| start.saturating_add(*length) > *side)?;
        let [width, height, depth] = sides;
        let cause = format!(
            "{origin}[{axis}] {start} + region[{axis}] {length} is past the edge of the {width}x{height}x{depth} {}",
            describe(step, object)
        );
        return Some(Cause(cause, "an image's origin and region count pixels, and not bytes"));
    }
    let end = footprint::part(call, step.state, operand)?.bounds().end;
    if end <= memory.size? {
        return None;
    }
    let what = match call.word("size") {
        Some(size) => {
            format!("{side}offset {} + size {size}", call.word(&format!("{side}offset"))?)
        }
        None => format!("the region ends at byte {end}, which"),
    };
    Some(Cause(
        format!("{what} is past the end of {}", describe(step, object)),
        "offsets and sizes count bytes, and must stay within the buffer",
    ))
}

fn bad_pattern(step: &Step) -> Option<Cause> {
    let call = step.call;
    let pattern = call.word("pattern_size")?;
    if !pattern.is_power_of_two() || pattern > 128 {
        return Some(Cause(
            format!("pattern_size is {pattern}"),
            "it is a power of two, up to 128",
        ));
    }
    let (name, value) = ["offset", "size"]
        .into_iter()
        .find_map(|name| Some((name, call.word(name).filter(|it| it % pattern != 0)?)))?;
    Some(Cause(
        format!("pattern_size {pattern} does not divide {name} {value}"),
        "fill whole patterns",
    ))
}

fn bad_value(step: &Step) -> Option<Cause> {
    let call = step.call;
    let is_null =
        |name: &&str| call.signature.position(name).is_some() && call.value(name) == Value::Null;
    if let Some(name) =
        ["ptr", "src_ptr", "dst_ptr", "svm_ptr", "pattern", "region"].into_iter().find(is_null)
    {
        return Some(Cause(format!("{name} is NULL"), "see whether its allocation failed"));
    }
    if call.word("size") == Some(0) {
        return Some(Cause("size is 0".into(), "skip a transfer that has no bytes"));
    }
    if let Some(axis) = call.words("region").position(|side| side == 0) {
        return Some(Cause(
            format!("region[{axis}] is 0"),
            "a dimension that is not used has a region of 1",
        ));
    }
    if let Some((object, address)) = call.object("memobj").zip(call.word("mapped_ptr")) {
        let cause = format!("{address:#x} is not a mapping of {}", describe(step, object));
        return step
            .shared
            .mappings
            .ended_by(call, step.state)
            .is_none()
            .then_some(Cause(cause, "pass the very pointer that the map returned, once"));
    }
    OPERANDS
        .into_iter()
        .find_map(|operand| out_of_bounds(step, operand))
        .or_else(|| bad_pattern(step))
}

fn forbidden(step: &Step) -> Option<Cause> {
    let call = step.call;
    let object = call.object("buffer").or_else(|| call.object("image"))?;
    let map = call.word("map_flags").unwrap_or(0);
    let (reads, writes) = (
        call.function().contains("Read") || map & CL_MAP_READ != 0,
        call.function().contains("Write") || map & !CL_MAP_READ != 0,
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
    let [from, to] = ["src_buffer", "dst_buffer"].map(|name| {
        Touch::object(
            step.state,
            step.call.object(name)?,
            footprint::part(step.call, step.state, name),
            Access::Reads,
        )
    });
    let (source, [from, to]) = (from?, [from?, to?].map(|touch| touch.extent.bounds()));
    Some(Cause(
        format!("bytes {from:?} and {to:?} of {source} overlap"),
        "copy through a second buffer",
    ))
}

pub fn cause(step: &Step, error: &str) -> Option<Cause> {
    match error {
        _ if !step.call.is_enqueue() => None,
        "INVALID_VALUE" => bad_value(step),
        "INVALID_OPERATION" => forbidden(step),
        "MEM_COPY_OVERLAP" => overlap(step),
        _ => None,
    }
}
