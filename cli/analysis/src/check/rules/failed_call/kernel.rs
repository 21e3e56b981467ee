//! Why making a kernel, setting an argument or launching failed.

use super::cause::{Cause, describe};
use crate::check::rule::Step;
use collector::api::constants::*;
use collector::api::{Action, Role, Status, Type};
use kernel::number_type;
use model::{Argument, Kernel, Value};

/// As "argument 2 (`int n`) of kernel `scale`".
fn parameter(kernel: &Kernel, index: usize) -> String {
    format!("{} of kernel `{}`", kernel.parameter_label(index), kernel.label())
}

fn count(kernel: &Kernel) -> Option<u64> {
    kernel.arg_count.or(Some(kernel.parameters().len() as u64).filter(|&count| count > 0))
}

fn creation(step: &Step, error: Status) -> Option<Cause> {
    let object = step.call.object(Type::Program)?;
    let program = step.state.programs.program(object)?;
    match error {
        CL_INVALID_PROGRAM_EXECUTABLE if program.builds == 0 => Some(Cause(
            format!("{}, has not been built", describe(step, object)),
            "call clBuildProgram first",
        )),
        CL_INVALID_PROGRAM_EXECUTABLE => Some(Cause(
            format!("no build of {}, has given an executable", describe(step, object)),
            "check the status of the build",
        )),
        CL_INVALID_KERNEL_NAME => {
            let name = String::from_utf8_lossy(step.call.bytes(Role::Name)?);
            let others: Vec<_> =
                program.kernel_names().into_iter().filter(|other| *other != name).take(8).collect();
            let known = if others.is_empty() {
                String::new()
            } else {
                format!("; its source has `{}`", others.join("`, `"))
            };
            Some(Cause(
                format!("{object} has no kernel `{name}`{known}"),
                "check the spelling, and any #if around the kernel",
            ))
        }
        _ => None,
    }
}

fn argument(step: &Step, kernel: &Kernel, error: Status) -> Option<Cause> {
    let call = step.call;
    let index = call.word(Role::Index)?;
    if let Some(count) = count(kernel).filter(|&count| index >= count) {
        let cause = format!(
            "arg_index is {index}, and kernel `{}` has {}",
            kernel.label(),
            terminal::units::counted(count, "argument")
        );
        return Some(Cause(cause, "arguments count from 0"));
    }
    let (name, size) = (parameter(kernel, index as usize), call.count(Role::Value)?);
    let ty = kernel.parameters().get(index as usize).map_or("", |declared| &declared.ty);
    let is_local = ty.contains("local ");
    let (cause, help) = match (error, call.value(Role::Value)) {
        (_, Value::Null) if is_local && size == 0 => {
            (format!("{name} is local memory, and arg_size is 0"), "give it at least one byte")
        }
        (_, value) if is_local && value != Value::Null => {
            (format!("{name} is local memory, and arg_value is not NULL"), "pass only its size")
        }
        (CL_INVALID_ARG_SIZE, _) => match number_type::size_of(ty)
            .or((ty.contains('*') || ty.ends_with("_t")).then_some(8))
        {
            Some(wanted) if wanted as u64 != size => (
                format!("arg_size is {size}, and {name} takes {wanted} bytes"),
                "pass the size of the parameter's type; for memory that is sizeof(cl_mem)",
            ),
            _ => (
                format!("{name} does not take {size} bytes"),
                "pass the size of the parameter's type",
            ),
        },
        (CL_INVALID_ARG_VALUE, Value::Null) => {
            (format!("arg_value is NULL for {name}"), "pass the address of the value")
        }
        (
            CL_INVALID_ARG_VALUE | CL_INVALID_MEM_OBJECT | CL_INVALID_SAMPLER,
            Value::Object(object),
        ) => (
            format!("{name} cannot be {}", describe(step, object)),
            "pass an object of the kind and access that the parameter has",
        ),
        (CL_INVALID_MEM_OBJECT | CL_INVALID_SAMPLER, _) => (
            format!("the value for {name} is no object's handle"),
            "pass the address of the handle",
        ),
        _ => return None,
    };
    Some(Cause(cause, help))
}

fn unset(kernel: &Kernel, arguments: &[Argument]) -> Option<Cause> {
    let count = count(kernel).unwrap_or(arguments.len() as u64).min(4096) as usize;
    let mut unset =
        (0..count).filter(|&index| matches!(arguments.get(index), None | Some(Argument::Unset)));
    let mut cause = format!("{} is not set", parameter(kernel, unset.next()?));
    let others: Vec<_> = unset.map(|index| index.to_string()).collect();
    if !others.is_empty() {
        cause += &format!(
            ", nor {} {}",
            if others.len() == 1 { "is argument" } else { "are arguments" },
            others.join(", ")
        );
    }
    Some(Cause(
        cause,
        "set every argument before the launch, and check the status of each clSetKernelArg",
    ))
}

fn sizes(step: &Step, kernel: &Kernel, arguments: &[Argument], error: Status) -> Option<Cause> {
    let (call, name) = (step.call, kernel.label());
    let device = step.state.place(call).device;
    let answers = device.and_then(|(_, handle)| step.state.hardware.answers(handle));
    let resources =
        device.and_then(|(device, _)| kernel.resources.get(&device)).copied().unwrap_or_default();
    let [global, local] =
        [Role::GlobalSize, Role::LocalSize].map(|it| call.words(it).collect::<Vec<_>>());
    let items = local.iter().fold(1, |all: u64, &size| all.saturating_mul(size));
    let limit = resources.max_group.or_else(|| answers?.number(CL_DEVICE_MAX_WORK_GROUP_SIZE));
    let side_limits =
        || answers.into_iter().flat_map(|it| it.numbers(CL_DEVICE_MAX_WORK_ITEM_SIZES));

    let (cause, help) = match error {
        CL_INVALID_WORK_DIMENSION => {
            (format!("work_dim is {}", call.count(Role::LocalSize)?), "it is from 1 to 3")
        }
        CL_INVALID_GLOBAL_WORK_SIZE if global.is_empty() => {
            ("global_work_size is NULL".into(), "give a size for each dimension")
        }
        CL_INVALID_GLOBAL_WORK_SIZE => (
            format!("global_work_size[{}] is 0", global.iter().position(|&size| size == 0)?),
            "skip a launch that has no work",
        ),
        CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE | CL_OUT_OF_RESOURCES => {
            let padded: Vec<_> = local.iter().copied().chain([1; 3]).take(3).collect();
            if let Some(required) =
                resources.required_group.filter(|it| local.is_empty() || it[..] != padded)
            {
                let given = if local.is_empty() { "NULL".into() } else { format!("{local:?}") };
                (
                    format!(
                        "local_work_size is {given}, and kernel `{name}` has reqd_work_group_size {required:?}"
                    ),
                    "pass that size",
                )
            } else if let Some(limit) = limit.filter(|&limit| items > limit) {
                (
                    format!(
                        "a work-group of {items} work-items is more than the {limit} that kernel `{name}` can have on this device"
                    ),
                    "keep it within CL_KERNEL_WORK_GROUP_SIZE",
                )
            } else if let Some((axis, (size, limit))) =
                local.iter().zip(side_limits()).enumerate().find(|(_, (size, limit))| *size > limit)
            {
                (
                    format!("local_work_size[{axis}] is {size}, and the device allows {limit}"),
                    "keep it within CL_DEVICE_MAX_WORK_ITEM_SIZES",
                )
            } else if error == CL_OUT_OF_RESOURCES {
                let given = arguments
                    .iter()
                    .map(|it| if let Argument::Local(bytes) = it { *bytes } else { 0 });
                let needed = given.fold(resources.local_memory.unwrap_or(0), u64::saturating_add);
                let limit =
                    answers?.number(CL_DEVICE_LOCAL_MEM_SIZE).filter(|&limit| needed > limit)?;
                (
                    format!(
                        "kernel `{name}` needs {needed} bytes of local memory, and the device has {limit}"
                    ),
                    "use smaller tiles or work-groups",
                )
            } else {
                let (axis, (local, global)) = local
                    .iter()
                    .zip(&global)
                    .enumerate()
                    .find(|(_, (local, global))| global.checked_rem(**local) != Some(0))?;
                (
                    format!(
                        "local size {local} does not divide global size {global}, in dimension {axis} of kernel `{name}`"
                    ),
                    "round the global size up and have the kernel skip the surplus, or pass NULL as the local size",
                )
            }
        }
        _ => return None,
    };
    Some(Cause(cause, help))
}

pub fn cause(step: &Step, error: Status) -> Option<Cause> {
    let call = step.call;
    if call.signature.creates() && call.signature.has(Type::Program) {
        return creation(step, error);
    }
    let state = step.state.programs.kernel_of(call)?;
    match error {
        _ if call.signature.action == Action::SetArgument => argument(step, &state.kernel, error),
        CL_INVALID_KERNEL_ARGS => unset(&state.kernel, &state.arguments),
        _ => sizes(step, &state.kernel, &state.arguments, error),
    }
}
