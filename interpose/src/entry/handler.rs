//! What happens on each call: record the entry, call the real function, record the exit.

use super::binding::Binding;
use super::{Frame, invoke, plain};
use crate::arguments::{self, Args, ScratchOutputs, digest, stack};
use crate::callbacks::{Registration, Setter};
use crate::device::{Hook, Interception, ask, headers, identify_devices, shortcut};
use crate::driver::Driver;
use crate::inspect::{InspectedCall, Inspector, WholeRun};
use crate::process::allocations::Allocations;
use crate::process::thread::{self, OpenCall};
use crate::python;
use crate::reach::{extension, spy};
use collector::api::{Action, BuildStep, COUNT, FUNCTIONS, Returns, Role, Type};
use std::sync::atomic::{Ordering, fence};

type Handler = unsafe extern "C-unwind" fn(*mut Frame, &'static Binding) -> usize;

/// The handler of each function of the table.
pub static HANDLERS: [Handler; COUNT] = include!(concat!(env!("OUT_DIR"), "/handlers.rs"));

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
            // SAFETY: as above. These are the application's arguments, for this very function.
            unsafe {
                let result = invoke(real, scratch.lend::<F, N>(Frame::args(frame)));
                return plain::leave::<F, N>(call, frame, &mut scratch, result);
            }
        }
    }
    // SAFETY: the caller's promises are passed on.
    unsafe { handle_fully::<F, N>(frame, binding) }
}

/// Whether the tracer usually has no part in a function's calls but to record them, with default settings.
const fn needs_only_recording(function: usize) -> bool {
    shortcut::may_exist(Hook::of(function))
        && Setter::of(function).is_none()
        && !gives_function(function)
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
    let real = match binding.real() {
        // SAFETY: as above.
        0 => spy::resolve(F, unsafe { (*frame).caller }),
        real => real,
    };
    let forward = |args: [usize; N]| match real {
        // SAFETY: these are the application's arguments.
        0 => unsafe { spy::refuse(F, &args) },
        // SAFETY: as above, and the binding leads to this very function.
        real => unsafe { invoke(real, args) },
    };
    let result = match enter::<F, N>(frame, real, &given) {
        Some(call) => record::<F, N>(call, frame, binding, given, forward),
        None => forward(given),
    };
    if const { matches!(FUNCTIONS[F].action, Action::SetUserEventStatus) } {
        WholeRun::open_gates_if_stopped(real);
    }
    result
}

/// The rest of a call whose entry is recorded.
#[inline(always)]
fn record<const F: usize, const N: usize>(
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
        record_headers(call, binding, Args { id: F, words: &given });
    }
    let inspected =
        call.session().inspector.as_ref().and_then(|it| it.before(call, binding, F, &mut passed));
    let callback = const { Setter::of(F) }.and_then(|it| it.wrap(call, binding, &mut passed));
    let hook = const { &Hook::of(F) }.as_ref();
    let mut device = hook.and_then(|hook| Interception::new(hook, F, call, binding));
    let result = match (&mut device, hook) {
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
    leave::<F, N>(call, binding, device.as_ref(), inspected, &given, &passed, result)
        .unwrap_or(result)
}

/// Arguments get their types from them, and a replay needs them.
#[inline(never)]
fn record_headers(call: OpenCall, binding: &Binding, args: Args) {
    let session = call.session();
    if (session.devices.is_some() || session.inspector.is_some()) && !call.is_omitted() {
        crate::contain(|| headers::record(&Driver::new(call, binding.loader()?), args));
    }
}

#[inline(never)]
fn enter<const F: usize, const N: usize>(
    frame: *mut Frame,
    real: usize,
    args: &[usize; N],
) -> Option<OpenCall> {
    crate::contain(|| {
        // SAFETY: the frame lives until the handler returns.
        let caller = unsafe { (*frame).caller };
        let call = thread::open_call(frame, F, real)?;
        if const { WholeRun::takes_turns(F) } {
            WholeRun::of(call).inspect(|whole| whole.take_turn(call));
        }
        if call.omit_if_due(F) {
            return Some(call);
        }
        call.session().ensure_module(caller);
        if call.session().records_stacks {
            stack::record(call, caller);
        } else if const { python::is_located(&FUNCTIONS[F]) } && call.session().python.is_some() {
            stack::record_python_line(call);
        }
        call.with_stream(|stream| arguments::entry::<F, N>(stream, caller, args));
        Some(call)
    })
}

/// Returns what the application gets instead of `result`, if anything.
#[inline(never)]
fn leave<const F: usize, const N: usize>(
    call: OpenCall,
    binding: &'static Binding,
    device: Option<&Interception>,
    inspected: Option<*mut InspectedCall>,
    given: &[usize; N],
    passed: &[usize; N],
    result: usize,
) -> Option<usize> {
    crate::contain(|| {
        if !call.is_omitted() {
            call.with_stream(|stream| arguments::exit::<F, N>(stream, given, passed, result));
        }
        let args = Args { id: F, words: passed };
        let driver = || Some(Driver::new(call, binding.loader()?));
        if const { digest::applies_to(&FUNCTIONS[F]) }
            && call.session().hashes_transfers
            && !call.is_omitted()
            && args.succeeded(result)
        {
            driver().and_then(|driver| digest::record(&driver, args, result));
        }
        if const { Allocations::are_changed_by(&FUNCTIONS[F]) }
            && let Some(allocations) = &call.session().allocations
            && args.succeeded(result)
        {
            let is_cpu = |device| driver().is_some_and(|driver| ask::is_cpu(&driver, device));
            allocations.update(Args { id: F, words: given }, result, is_cpu);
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
            driver().inspect(|driver| identify_devices(driver, result));
        }
        if let Some((inspector, inspected)) =
            inspected.and_then(|inspected| Some((call.session().inspector.as_ref()?, inspected)))
        {
            // SAFETY: this call's `before` made it.
            unsafe { inspector.after(call, binding, inspected, passed, result) };
        }
        if const { WholeRun::takes_turns(F) } {
            WholeRun::of(call).inspect(|whole| whole.end_turn(call));
        }
        let replacement = match const { gives_function(F) } {
            true => extension::wrap(call, binding, args, result),
            false => None,
        };
        call.close();
        replacement
    })
}
