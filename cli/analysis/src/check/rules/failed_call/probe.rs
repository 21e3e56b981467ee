//! Tells the failures that only ask what a driver can do from those that are faults.

use super::query;
use crate::check::rule::Step;
use collector::api::constants::*;
use collector::api::{Action, Arg, Role, Status, Type};
use collector::cl;
use model::memory::MemObject;
use model::{Call, Object};

/// So many different attempts may await a retry. Further failures count at once.
pub const MAX_HELD: usize = 4096;

/// What a call tries to get.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Attempt {
    Device,
    /// The function's position, the object and `param_name`.
    Answer(usize, Option<Object>, u64),
    /// With what a retry has in common with it: an image's size, or the call site of a buffer.
    Object(Option<Type>, [u64; 3]),
}

impl Attempt {
    pub fn of(call: &Call) -> Self {
        match (call.signature.action, call.word(Role::Question)) {
            _ if call.signature.has(Type::DeviceType) => Self::Device,
            (Action::ListPlatforms, _) if call.failed() => Self::Device,
            (_, Some(question)) => {
                Self::Answer(call.function_index(), call.object(Arg(0)), question)
            }
            _ => {
                let ty = call.signature.result.filter(|ty| ty.is_object());
                let detail = match ty {
                    Some(Type::Buffer) => Some([call.caller(); 3]),
                    _ => MemObject::of(call).and_then(|it| it.sides),
                };
                Self::Object(ty, detail.unwrap_or_default())
            }
        }
    }
}

pub enum Verdict {
    Harmless,
    /// It is a probe if the same attempt succeeds later.
    UnlessRetried,
    Fault,
}

pub fn judge(step: &Step) -> Verdict {
    let call = step.call;
    let error = Status::from_code(call.status().unwrap_or(0));
    let names_no_platform = call.word(Type::Platform) == Some(0)
        || (call.is(cl!(clCreateContextFromType)) && call.bytes(Type::Property).is_none());
    match (Attempt::of(call), error) {
        (
            Attempt::Device,
            CL_DEVICE_NOT_FOUND | CL_DEVICE_NOT_AVAILABLE | CL_PLATFORM_NOT_FOUND_KHR,
        ) => Verdict::UnlessRetried,
        // A type of device that the platform's version does not know.
        (Attempt::Device, CL_INVALID_DEVICE_TYPE) => Verdict::UnlessRetried,
        // What a null platform means is left to the loader.
        (Attempt::Device, CL_INVALID_PLATFORM) if names_no_platform => Verdict::UnlessRetried,
        (_, CL_INVALID_PLATFORM) if names_no_platform => Verdict::Harmless,
        (Attempt::Answer(..), CL_INVALID_VALUE) if query::cause(step, error).is_some() => {
            Verdict::UnlessRetried
        }
        (
            Attempt::Answer(..),
            CL_INVALID_VALUE | CL_INVALID_OPERATION | CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
        ) => Verdict::Harmless,
        (_, CL_INVALID_OPERATION) if call.signature.action == Action::ReadTimer => {
            Verdict::Harmless
        }
        // A device without images says this, and PoCL says it of a format that it lacks.
        (Attempt::Object(Some(Type::Image), _), CL_INVALID_OPERATION) => Verdict::UnlessRetried,
        (
            Attempt::Object(Some(_), _),
            CL_INVALID_QUEUE_PROPERTIES
            | CL_IMAGE_FORMAT_NOT_SUPPORTED
            | CL_INVALID_BINARY
            | CL_MEM_OBJECT_ALLOCATION_FAILURE,
        ) => Verdict::UnlessRetried,
        (_, CL_INVALID_BUFFER_SIZE) if call.word(Role::Size) > Some(0) => Verdict::UnlessRetried,
        _ => Verdict::Fault,
    }
}
