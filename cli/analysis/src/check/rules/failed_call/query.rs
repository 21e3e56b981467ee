//! Why a query failed.

use super::cause::{Cause, describe};
use crate::check::rule::Step;
use collector::api::constants::*;
use collector::api::{FUNCTIONS, Role, Status, Type};
use collector::cl;
use model::graph::EventSource;
use model::{Value, names};
use std::ops::RangeInclusive;

/// The questions that every driver has answered since OpenCL 1.0.
const UNIVERSAL: [(usize, RangeInclusive<u32>); 13] = [
    (cl!(clGetPlatformInfo), CL_PLATFORM_PROFILE..=CL_PLATFORM_EXTENSIONS),
    (cl!(clGetDeviceInfo), CL_DEVICE_TYPE..=CL_DEVICE_PLATFORM),
    (cl!(clGetContextInfo), CL_CONTEXT_REFERENCE_COUNT..=CL_CONTEXT_PROPERTIES),
    (cl!(clGetCommandQueueInfo), CL_QUEUE_CONTEXT..=CL_QUEUE_PROPERTIES),
    (cl!(clGetMemObjectInfo), CL_MEM_TYPE..=CL_MEM_CONTEXT),
    (cl!(clGetImageInfo), CL_IMAGE_FORMAT..=CL_IMAGE_DEPTH),
    (cl!(clGetSamplerInfo), CL_SAMPLER_REFERENCE_COUNT..=CL_SAMPLER_FILTER_MODE),
    (cl!(clGetProgramInfo), CL_PROGRAM_REFERENCE_COUNT..=CL_PROGRAM_BINARIES),
    (cl!(clGetProgramBuildInfo), CL_PROGRAM_BUILD_STATUS..=CL_PROGRAM_BUILD_LOG),
    (cl!(clGetKernelInfo), CL_KERNEL_FUNCTION_NAME..=CL_KERNEL_PROGRAM),
    (cl!(clGetKernelWorkGroupInfo), CL_KERNEL_WORK_GROUP_SIZE..=CL_KERNEL_LOCAL_MEM_SIZE),
    (cl!(clGetEventInfo), CL_EVENT_COMMAND_QUEUE..=CL_EVENT_COMMAND_EXECUTION_STATUS),
    (cl!(clGetEventProfilingInfo), CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_END),
];

/// With more room than this, a refusal is more likely the driver's own fault.
const AMPLE: u64 = 1 << 16;

fn bad_value(step: &Step, question: u64) -> Option<Cause> {
    const ASK: &str = "ask for the size first, with a null param_value";
    let call = step.call;
    let (name, ty) = names::key(question)?;
    let owner = UNIVERSAL
        .iter()
        .find(|(_, all)| u32::try_from(question).is_ok_and(|it| all.contains(&it)))
        .map(|(owner, _)| *owner);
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

pub fn cause(step: &Step, error: Status) -> Option<Cause> {
    match (error, step.call.word(Role::Question)?) {
        (CL_INVALID_VALUE, question) => bad_value(step, question),
        (CL_PROFILING_INFO_NOT_AVAILABLE, _) => no_profile(step),
        _ => None,
    }
}
