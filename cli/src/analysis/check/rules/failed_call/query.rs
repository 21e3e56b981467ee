//! Why a query failed.

use super::Cause;
use crate::analysis::check::order::Signal;
use crate::analysis::check::process::Step;
use crate::model::{self, Value, names};
use collector::api::constants::*;
use std::ops::RangeInclusive;

/// The questions that every driver has answered since OpenCL 1.0.
const UNIVERSAL: [(&str, RangeInclusive<u64>); 13] = [
    ("clGetPlatformInfo", 0x0900..=0x0904),
    ("clGetDeviceInfo", 0x1000..=0x1031),
    ("clGetContextInfo", 0x1080..=0x1082),
    ("clGetCommandQueueInfo", 0x1090..=0x1093),
    ("clGetMemObjectInfo", 0x1100..=0x1106),
    ("clGetImageInfo", 0x1110..=0x1116),
    ("clGetSamplerInfo", 0x1150..=0x1154),
    ("clGetProgramInfo", 0x1160..=0x1166),
    ("clGetProgramBuildInfo", 0x1181..=0x1183),
    ("clGetKernelInfo", 0x1190..=0x1194),
    ("clGetKernelWorkGroupInfo", 0x11B0..=0x11B2),
    ("clGetEventInfo", 0x11D0..=0x11D3),
    ("clGetEventProfilingInfo", 0x1280..=0x1283),
];

/// With more room than this, a refusal is more likely the driver's own fault.
const AMPLE: u64 = 1 << 16;

fn bad_value(step: &Step, question: u64) -> Option<Cause> {
    const ASK: &str = "ask for the size first, with a null param_value";
    let call = step.call;
    let (name, ty) = names::key(question)?;
    let owner = UNIVERSAL.iter().find(|(_, all)| all.contains(&question)).map(|(owner, _)| *owner);
    if let Some(owner) = owner.filter(|owner| {
        *owner != call.function() && UNIVERSAL.iter().any(|it| it.0 == call.function())
    }) {
        return Some(Cause(format!("{name} is a question for {owner}"), "ask that function"));
    }
    let room =
        call.word("param_value_size").filter(|_| call.value("param_value") != Value::Null)?;
    match model::size_of(ty) {
        Some(size) => (room < size as u64).then(|| {
            Cause(
                format!("param_value_size is {room}, and {name} has {size} bytes"),
                "give it a variable of the type that the specification names",
            )
        }),
        None => (owner.is_some() && room < AMPLE).then(|| {
            Cause(format!("param_value_size is {room}, which is too small for {name}"), ASK)
        }),
    }
}

fn no_profile(step: &Step) -> Option<Cause> {
    let (event, order) = (step.call.object("event")?, &step.shared.order);
    let Signal::Command(command) = order.signal(event)? else {
        return Some(Cause(format!("{event} is a user event"), "only commands have times"));
    };
    if order
        .queue(command.queue)
        .is_some_and(|queue| queue.properties & CL_QUEUE_PROFILING_ENABLE == 0)
    {
        let cause = format!(
            "{}, does not have CL_QUEUE_PROFILING_ENABLE",
            super::describe(step, command.queue)
        );
        return Some(Cause(cause, "create the queue with that property"));
    }
    (!command.has_ended()).then(|| {
        Cause(
            format!("nothing had waited for {} (enqueued at {})", command.title(), command.site),
            "wait for the event first",
        )
    })
}

pub fn cause(step: &Step, error: &str) -> Option<Cause> {
    match (error, step.call.word("param_name")?) {
        ("INVALID_VALUE", question) => bad_value(step, question),
        ("PROFILING_INFO_NOT_AVAILABLE", _) => no_profile(step),
        _ => None,
    }
}
