//! Gives a kernel of the tracer's own the arguments of one of the application's.

use crate::driver::{Driver, cl};
use crate::inspect::objects::{Kernel, Objects, Value};
use collector::api::handles::{cl_command_queue, cl_kernel};
use collector::api::{Dispatch, FUNCTIONS, Status};

/// Calls a function that returns a status. An extension's is looked up on the queue's platform.
///
/// # Safety
/// The arguments are valid for the function.
unsafe fn call<const N: usize>(
    driver: &Driver,
    queue: cl_command_queue,
    function: usize,
    args: [usize; N],
) -> Result<(), Status> {
    // SAFETY: the caller vouches for the arguments.
    let code = unsafe {
        match FUNCTIONS[function].origin.extension {
            Some(_) => driver.extension(driver.queue_platform(queue)).0.dispatch(function, args),
            None => driver.0.dispatch(function, args),
        }
    }? as i32;
    if code == 0 { Ok(()) } else { Err(Status::from_code(code)) }
}

/// Repeats on `own` the calls that gave `original` its arguments and its execution information. `queue` is
/// the one that it is about to be launched in. An error is a sentence about the launch.
pub fn copy_arguments(
    driver: &Driver,
    objects: &Objects,
    queue: cl_command_queue,
    original: &Kernel,
    own: cl_kernel,
) -> Result<(), String> {
    let (own, set_argument) = (own.raw(), cl!(clSetKernelArg));
    for (&index, value) in &original.arguments {
        // The driver would read the released object.
        if original.object_arguments.contains(&index)
            && objects.type_of(value.as_handle()).is_none()
        {
            return Err(format!("argument {index} is an object that has been released"));
        }
        // SAFETY: the driver has accepted this call for the original, and a handle in it is still alive.
        let outcome = unsafe {
            match value {
                Value::Bytes(it) => {
                    let args = [own, index, it.len(), it.as_ptr().expose_provenance()];
                    call(driver, queue, set_argument, args)
                }
                Value::Size(size) => call(driver, queue, set_argument, [own, index, *size, 0]),
                Value::Pointer { address, setter } => {
                    call(driver, queue, *setter, [own, index, *address])
                }
            }
        };
        outcome.map_err(|status| format!("the driver refused argument {index} with {status}"))?;
    }
    for (&name, (setter, value)) in &original.execution_info {
        let args = [own, name as usize, value.len(), value.as_ptr().expose_provenance()];
        // SAFETY: the driver has accepted these bytes for the original, and only looks their pointers up.
        unsafe { call(driver, queue, *setter, args) }.map_err(|status| {
            format!("the driver refused its execution information with {status}")
        })?;
    }
    Ok(())
}
