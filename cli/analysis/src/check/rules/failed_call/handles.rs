//! Why a call refused one of its objects.

use super::cause::{Cause, describe};
use crate::check::rule::Step;
use collector::api::constants::*;
use collector::api::{Arg, Region, Role, Status, Type};
use collector::format::signature::{Layout, Parameter};
use model::{Argument, Object, Value};

fn inputs<'a>(step: &Step<'a>) -> impl Iterator<Item = (Arg, &'a Parameter)> {
    step.call.params().filter(|(_, param)| param.names_objects())
}

fn fits(object: Object, param: &Parameter) -> bool {
    match param.region {
        Region::Pixels { .. } if object.kind == Type::Buffer => false,
        _ => object.kind == param.ty || (param.ty == Type::Mem && object.kind.is_memory()),
    }
}

fn bad_handle(step: &Step, ty: Type) -> Option<Cause> {
    inputs(step).filter(|(_, param)| param.ty == ty).find_map(|(position, param)| {
        let (values, name) = match step.call.value(position) {
            Value::List(values) => (values, format!("an element of {}", param.name)),
            Value::Null if param.layout == Layout::Array => return None,
            value => (vec![value], param.name.clone()),
        };
        values.into_iter().find_map(|value| match value {
            Value::Null => Some(Cause(
                format!("{name} is NULL"),
                "see whether the call that should have made it failed",
            )),
            Value::Address(address) if !step.call.process.is_partial() => Some(Cause(
                format!("{name} is {address:#x}, which no call returned"),
                "see that it is initialised, and is the handle and not its address",
            )),
            Value::Object(object) if !fits(object, param) => Some(Cause(
                format!("{name} is {}", describe(step, object)),
                "pass an object of the right kind",
            )),
            _ => None,
        })
    })
}

fn mixed_contexts(step: &Step) -> Option<Cause> {
    let state = step.state.programs.kernel_of(step.call);
    let arguments =
        state.iter().flat_map(|state| state.arguments.iter()).filter_map(
            |argument| match argument {
                Argument::Object(object) => Some(*object),
                _ => None,
            },
        );
    let objects = inputs(step)
        .flat_map(|(position, _)| step.call.objects(position).flatten())
        .chain(arguments);
    let mut placed =
        objects.filter_map(|object| Some((object, step.state.ledger.get(object)?.context?.0)));
    let (first, context) = placed.next()?;
    let (other, its) = placed.find(|(_, its)| *its != context)?;
    let cause = format!("{}, belongs to {its}, and {first} to {context}", describe(step, other));
    Some(Cause(cause, "create them in one context, or copy the data through the host"))
}

fn bad_wait_list(step: &Step) -> Option<Cause> {
    let call = step.call;
    let cause = match (call.count(Role::Waits)?, call.value(Role::Waits)) {
        (count @ 1.., Value::Null) => {
            format!("num_events_in_wait_list is {count}, and event_wait_list is NULL")
        }
        (0, Value::List(_)) => {
            "num_events_in_wait_list is 0, and event_wait_list is not NULL".into()
        }
        _ => return None,
    };
    Some(Cause(cause, "pass NULL for an empty list, and only for that"))
}

pub fn cause(step: &Step, error: Status) -> Option<Cause> {
    match error {
        CL_INVALID_CONTEXT => bad_handle(step, Type::Context).or_else(|| mixed_contexts(step)),
        CL_INVALID_EVENT_WAIT_LIST => bad_wait_list(step).or_else(|| bad_handle(step, Type::Event)),
        CL_INVALID_COMMAND_QUEUE => bad_handle(step, Type::Queue),
        CL_INVALID_MEM_OBJECT => bad_handle(step, Type::Mem),
        CL_INVALID_VALUE
            if step.call.count(Role::Waits) == Some(0)
                && !step.call.signature.has(Role::Creates) =>
        {
            Some(Cause("num_events is 0".into(), "do not wait for an empty list"))
        }
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => Some(Cause(
            "a command that it waited for failed, or a user event was set to an error".into(),
            "mend that one first",
        )),
        CL_INVALID_PLATFORM => bad_handle(step, Type::Platform),
        CL_INVALID_DEVICE => bad_handle(step, Type::Device),
        CL_INVALID_SAMPLER => bad_handle(step, Type::Sampler),
        CL_INVALID_PROGRAM => bad_handle(step, Type::Program),
        CL_INVALID_KERNEL => bad_handle(step, Type::Kernel),
        CL_INVALID_EVENT => bad_handle(step, Type::Event),
        _ => None,
    }
}
