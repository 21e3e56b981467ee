//! What happens on each call: record the entry, call the real function, record the exit.

use super::{extension, plain, pool, stack};
use crate::arguments::{self, Args, ScratchOutputs};
use crate::binding::{Binding, Frame, Handler, Loader, call_untyped};
use crate::callbacks::{Registration, Setter};
use crate::device::{
    Devices, Hook, Interception, ask, binary_digests, headers, identify_devices, shortcut,
};
use crate::driver::Driver;
use crate::inspect::{Capture, InspectedCall, Inspector};
use crate::lifecycle;
use crate::python::{self, Python};
use crate::session::{self, OpenCall, contain, thread};
use crate::transfers::{Allocations, digest};
use collector::api::handles::cl_context;
use collector::api::{
    Action, Arg, BuildStep, COUNT, Encoding, FUNCTIONS, Returns, Role, Status, Type,
};
use collector::cl;
use std::sync::atomic::{Ordering, fence};

/// The handler of each function of the table.
pub static HANDLERS: [Handler; COUNT] = include!(concat!(env!("OUT_DIR"), "/handlers.rs"));

/// Points one of a loader's bindings at its real function.
///
/// # Safety
/// `address` is zero, or that of the function at this position in the table.
pub unsafe fn bind(loader: &'static Loader, function: usize, address: usize) {
    // SAFETY: the caller vouches for the address, and a thunk leads to the function that it stands for.
    unsafe { loader[function].set(HANDLERS[function], pool::skip_thunk(address), loader) };
}

/// Handles the function at position `F` in the table, which has `N` parameters.
///
/// A C++ exception or a cancellation may unwind from the real function through this frame, so it
/// holds nothing to drop, and catches nothing around that call.
unsafe extern "C-unwind" fn handle<const F: usize, const N: usize>(
    frame: *mut Frame,
    binding: &'static Binding,
) -> usize {
    let real = binding.real();
    if const { needs_only_recording(F) } && real != 0 {
        // SAFETY: the trampoline made the frame, for this function.
        if let Some(call) = unsafe { plain::enter::<F, N>(frame, real) } {
            let mut scratch = ScratchOutputs::default();
            // SAFETY: these are the application's arguments for this function, and `enter` opened
            // the call.
            unsafe {
                let result = call_untyped(real, scratch.lend::<F, N>(Frame::args(frame)));
                return plain::leave::<F, N>(call, frame, &mut scratch, result);
            }
        }
    }
    // SAFETY: the frame and the binding are the trampoline's, for this function.
    unsafe { handle_fully::<F, N>(frame, binding) }
}

/// Whether the tracer usually has no part in a function's calls but to record them, with default
/// settings.
const fn needs_only_recording(function: usize) -> bool {
    shortcut::may_exist(Hook::of(function))
        && Setter::of(function).is_none()
        && !gives_function(function)
        && function != cl!(clGetProgramInfo)
}

const fn gives_function(function: usize) -> bool {
    matches!(FUNCTIONS[function].returns, Returns::Value(ty) if ty.is(Type::EntryPoint))
}

/// # Safety
/// As for [`handle`].
#[inline(never)]
unsafe fn handle_fully<const F: usize, const N: usize>(
    frame: *mut Frame,
    binding: &'static Binding,
) -> usize {
    // SAFETY: the trampoline made the frame, for this function.
    let given = unsafe { Frame::args::<N>(frame) };
    // The load that led to the thunk was the application's, and orders nothing. See `patch::apply`.
    fence(Ordering::Acquire);
    let real = binding.real();
    let forward = |args: [usize; N]| match real {
        // SAFETY: these are the arguments of the call in progress.
        0 => refuse(unsafe { Args::new(F, &args) }),
        // SAFETY: these are the application's arguments, and the binding leads to this function.
        real => unsafe { call_untyped(real, args) },
    };
    // SAFETY: the frame lives until the handler returns, and `given` are the arguments in it.
    let result = unsafe {
        match enter::<F, N>(frame, real, &given) {
            Some(call) => record::<F, N>(call, frame, binding, given, forward),
            None => forward(Inspector::forwarded::<F, N>(given)),
        }
    };
    if const { matches!(FUNCTIONS[F].action, Action::SetUserEventStatus) }
        && real != 0
        && session::is_stopped()
        && let Some(inspector) = session::own().and_then(|it| it.get::<Inspector>())
    {
        // SAFETY: `real` is that very function.
        unsafe { inspector.capture.gates.open_all(real) };
    }
    result
}

/// Fails a call that has no real function, in the way that the function reports errors.
#[cold]
#[inline(never)]
fn refuse(args: Args) -> usize {
    let lists_platforms = args.function().action == Action::ListPlatforms;
    let status = match lists_platforms {
        true => Status::CL_PLATFORM_NOT_FOUND_KHR.code(),
        false => Status::CL_INVALID_OPERATION.code(),
    };
    for (position, param) in args.function().params.iter().enumerate() {
        let value = match param.kind.encoding {
            Encoding::ErrorCode => status,
            Encoding::Output(_) if lists_platforms => 0,
            _ => continue,
        };
        args.write_output(Arg(position), &value.to_ne_bytes());
    }
    if args.function().returns == Returns::Status { status as usize } else { 0 }
}

/// The rest of a call whose entry is recorded.
///
/// # Safety
/// [`enter`] opened the call with this frame, and `given` are its arguments.
#[inline(always)]
unsafe fn record<const F: usize, const N: usize>(
    call: OpenCall,
    frame: *mut Frame,
    binding: &'static Binding,
    given: [usize; N],
    forward: impl Fn([usize; N]) -> usize,
) -> usize {
    let mut scratch = ScratchOutputs::default();
    let mut passed = scratch.lend::<F, N>(given);
    if const {
        matches!(FUNCTIONS[F].action, Action::Build(BuildStep::Compile | BuildStep::CompileAndLink))
    } {
        // SAFETY: the caller says that these are the arguments.
        record_headers(call, binding, unsafe { Args::new(F, &given) });
    }
    let inspector = call.session().get::<Inspector>();
    // SAFETY: these are the arguments of this call.
    let inspected = inspector.and_then(|it| unsafe { it.before(call, binding, F, &mut passed) });
    // SAFETY: the setter is for this function, whose arguments these are.
    let callback =
        const { Setter::of(F) }.and_then(|it| unsafe { it.wrap(call, binding, &mut passed) });
    let hook = const { &Hook::of(F) }.as_ref();
    // SAFETY: it gets only this call's arguments and result, and stays here until `leave` has run.
    let mut device = hook.and_then(|hook| unsafe { Interception::new(hook, F, call, binding) });
    let mut result = match (&mut device, hook) {
        (None, _) => forward(passed),
        (Some(device), Some(Hook::Enqueue(enqueue))) => {
            // SAFETY: the frame lives until the handler returns.
            device.before_enqueue(enqueue, &mut passed, unsafe { (*frame).caller });
            forward(passed)
        }
        (Some(device), _) => device.before(&mut passed).unwrap_or_else(|| {
            let mut result = forward(passed);
            if device.must_repeat(&given, &mut passed, result) {
                result = forward(passed);
            }
            device.amend(&given, result);
            result
        }),
    };
    while let Some(inspected) = inspected.filter(|_| const { Inspector::may_substitute(F) }) {
        // SAFETY: this call's `before` made it.
        match unsafe { Inspector::settle(call, binding, inspected, (&given, &mut passed), result) }
        {
            Some(settled) => {
                result = settled;
                break;
            }
            None => result = forward(passed),
        }
    }
    if let Some(refused) = callback.filter(|_| result as i32 != 0) {
        // SAFETY: the driver has not taken the callback.
        unsafe { Registration::withdraw(refused, call) };
    }
    let result = match inspected {
        Some(inspected) if const { FUNCTIONS[F].with_role(Role::Blocking).is_some() } => {
            // SAFETY: this call's `before` made it.
            unsafe { Inspector::block(call, binding, inspected, &mut passed, result) }
        }
        _ => result,
    };
    if !call.is_open_in(frame) {
        return result;
    }
    // SAFETY: all of these belong to this call.
    unsafe { leave::<F, N>(call, binding, device.as_ref(), inspected, &given, &passed, result) }
        .unwrap_or(result)
}

/// Whether the tracer adds to the calls what it takes to build their programs again.
fn records_programs(call: OpenCall) -> bool {
    call.session().get::<Devices>().is_some() || call.session().get::<Inspector>().is_some()
}

/// Readers take the types of kernel arguments from a build's headers, and a replay compiles them.
#[inline(never)]
fn record_headers(call: OpenCall, binding: &Binding, args: Args) {
    if records_programs(call) && !call.is_omitted() {
        contain(|| headers::record(&Driver::new(call, binding.loader()?), args));
    }
}

/// # Safety
/// The frame lives until the call is closed.
#[inline(never)]
unsafe fn enter<const F: usize, const N: usize>(
    frame: *mut Frame,
    real: usize,
    args: &[usize; N],
) -> Option<OpenCall> {
    contain(|| {
        // SAFETY: the caller vouches for the frame.
        let (caller, call) =
            unsafe { ((*frame).caller, thread::open_call(frame, F, real, lifecycle::session)?) };
        if const { Capture::takes_turns(F) } {
            call.session().get::<Inspector>().inspect(|it| it.capture.before_entry(call));
        }
        if call.omit_if_due(F) {
            return Some(call);
        }
        call.session().ensure_module(caller);
        if call.session().records_stacks {
            stack::record(call, caller);
        } else if const { python::is_located(&FUNCTIONS[F]) }
            && call.session().get::<Python>().is_some()
        {
            stack::record_python_line(call);
        }
        call.with_stream(|stream| arguments::entry::<F, N>(stream, caller, args));
        Some(call)
    })
}

/// Returns what the application gets instead of `result`, if anything.
///
/// # Safety
/// The arguments all belong to this call of the function `F`.
#[inline(never)]
unsafe fn leave<const F: usize, const N: usize>(
    call: OpenCall,
    binding: &'static Binding,
    device: Option<&Interception>,
    inspected: Option<*mut InspectedCall>,
    given: &[usize; N],
    passed: &[usize; N],
    result: usize,
) -> Option<usize> {
    contain(|| {
        if !call.is_omitted() {
            call.with_stream(|stream| arguments::exit::<F, N>(stream, given, passed, result));
        }
        // SAFETY: the caller says that these are the arguments, and the call is not closed yet.
        let [original, args] = [given, passed].map(|words| unsafe { Args::new(F, words) });
        let driver = || Some(Driver::new(call, binding.loader()?));
        if const { digest::applies_to(&FUNCTIONS[F]) }
            && call.session().hashes_transfers
            && !call.is_omitted()
            && args.succeeded(result)
        {
            // SAFETY: this is the call's result.
            driver().and_then(|driver| unsafe { digest::record(&driver, args, result) });
        }
        if const { F == cl!(clGetProgramInfo) } && args.succeeded(result) && records_programs(call)
        {
            driver().and_then(|driver| binary_digests::record(&driver, original));
        }
        if const { Allocations::are_changed_by(&FUNCTIONS[F]) }
            && let Some(allocations) = call.session().get::<Allocations>()
            && args.succeeded(result)
        {
            let is_cpu = |device| driver().is_some_and(|driver| ask::is_cpu(&driver, device));
            allocations.update(original, result, is_cpu);
        }
        match (const { &Hook::of(F) }, device) {
            (Some(Hook::Enqueue(enqueue)), Some(device)) => {
                device.after_enqueue(enqueue, passed, args.succeeded(result))
            }
            (Some(_), Some(device)) => _ = device.after(given, passed, result),
            _ => {}
        }
        if const { matches!(Hook::of(F), Some(Hook::CreateContext)) }
            && device.is_none()
            && args.succeeded(result)
        {
            // SAFETY: the call has just returned this context.
            let context = unsafe { cl_context::from_raw(result) };
            driver().inspect(|driver| identify_devices(driver, context));
        }
        if let Some((inspector, inspected)) =
            inspected.and_then(|inspected| Some((call.session().get::<Inspector>()?, inspected)))
        {
            // SAFETY: this call's `before` made it.
            unsafe { inspector.after(call, binding, inspected, passed, result) };
        }
        if const { Capture::takes_turns(F) } {
            call.session().get::<Inspector>().inspect(|it| it.capture.turn.end(call));
        }
        let replacement = match const { gives_function(F) } {
            true => driver().and_then(|driver| {
                // SAFETY: this is the lookup's result.
                unsafe { extension::wrap(&driver, args, result, &HANDLERS) }
            }),
            false => None,
        };
        call.close();
        replacement
    })
}
