//! Why a query failed.

use super::cause::{Cause, describe};
use crate::check::rule::Step;
use collector::api::constants::*;
use collector::api::{FUNCTIONS, Role, Type};
use collector::cl;
use model::graph::EventSource;
use model::{Value, names};
use std::ops::RangeInclusive;

/// The questions that every driver has answered since OpenCL 1.0.
const UNIVERSAL: [(usize, RangeInclusive<u64>); 13] = [
    (cl!(clGetPlatformInfo), 0x0900..=0x0904),
    (cl!(clGetDeviceInfo), 0x1000..=0x1031),
    (cl!(clGetContextInfo), 0x1080..=0x1082),
    (cl!(clGetCommandQueueInfo), 0x1090..=0x1093),
    (cl!(clGetMemObjectInfo), 0x1100..=0x1106),
    (cl!(clGetImageInfo), 0x1110..=0x1116),
    (cl!(clGetSamplerInfo), 0x1150..=0x1154),
    (cl!(clGetProgramInfo), 0x1160..=0x1166),
    (cl!(clGetProgramBuildInfo), 0x1181..=0x1183),
    (cl!(clGetKernelInfo), 0x1190..=0x1194),
    (cl!(clGetKernelWorkGroupInfo), 0x11B0..=0x11B2),
    (cl!(clGetEventInfo), 0x11D0..=0x11D3),
    (cl!(clGetEventProfilingInfo), 0x1280..=0x1283),
];

/// With more room than this, a refusal is more likely the driver's own fault.
const AMPLE: u64 = 1 << 16;

fn bad_value(step: &Step, question: u64) -> Option<Cause> {
    const ASK: &str = "ask for the size first, with a null param_value";
    let call = step.call;
    let (name, ty) = names::key(question)?;
    let owner = UNIVERSAL.iter().find(|(_, all)| all.contains(&question)).map(|(owner, _)| *owner);
    if let Some(owner) =
        owner.filter(|owner| !call.is(*owner) && UNIVERSAL.iter().any(|it| call.is(it.0)))
    {
        return Some(Cause(
            format!("{name} is a question for {}", FUNCTIONS[owner].name),
            "ask that function",
        ));
    }
    let room = call.count(Type::Info).filter(|_| call.value(Type::Info) != Value::Null)?;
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
    let (event, graph) = (step.call.object(Type::Event)?, &step.state.graph);
    let signal = graph.signal(event)?;
    let Some(queue) = signal.queue() else {
        return Some(Cause(format!("{event} is a user event"), "only commands have times"));
    };
    if graph.queue(queue).is_some_and(|queue| queue.properties & CL_QUEUE_PROFILING_ENABLE == 0) {
        let cause = format!("{}, does not have CL_QUEUE_PROFILING_ENABLE", describe(step, queue));
        return Some(Cause(cause, "create the queue with that property"));
    }
    let EventSource::Command(command, _) = signal else { return None };
    (!graph.has_ended(command)).then(|| {
        Cause(
            format!("nothing had waited for {} (enqueued at {})", command.title(), command.site),
            "wait for the event first",
        )
    })
}

pub fn cause(step: &Step, error: &str) -> Option<Cause> {
    match (error, step.call.word(Role::Question)?) {
        ("INVALID_VALUE", question) => bad_value(step, question),
        ("PROFILING_INFO_NOT_AVAILABLE", _) => no_profile(step),
        _ => None,
    }
}
