//! Records the calls of functions that the table lacks: their name, times and place.

use super::{pool, stack};
use crate::binding::Frame;
use crate::session::{OpenCall, Session, contain, per_session, thread};
use crate::{lifecycle, memory};
use collector::api::COUNT;
use collector::format::metadata::{FunctionName, Metadata};
use collector::format::record::Tag;
use collector::format::signature::UNKNOWN_FUNCTIONS;
use collector::record::{SignalGuard, lock};
use once_cell::race::OnceBox;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicU8, Ordering};

/// The most addresses of unknown functions that one process can have traced.
pub const POOL_SIZE: usize = 4096;

/// How many words of its caller's stack an unknown function gets.
pub const MAX_STACK_WORDS: usize = 64;

/// What a thunk stands for.
struct Binding {
    name: String,
    real: usize,
}

static POOL: [OnceBox<Binding>; POOL_SIZE] = [const { OnceBox::new() }; _];

/// The address that stands for a function. The same function always gets the same one.
pub fn thunk_for(name: &str, real: usize) -> Option<usize> {
    let is_it = |slot: &OnceBox<Binding>| {
        let binding = slot.get_or_init(|| Box::new(Binding { name: name.into(), real }));
        binding.real == real && binding.name == name
    };
    POOL.iter().position(is_it).map(|index| pool::thunk_at(pool::POOL_SIZE + index))
}

/// Gives each function that is called one of the table's spare positions.
struct Positions {
    names: Mutex<Vec<&'static str>>,
    /// For each binding, its place in `names` plus one, or zero.
    of_binding: [AtomicU8; POOL_SIZE],
}

impl Default for Positions {
    fn default() -> Self {
        Self { names: Mutex::default(), of_binding: [const { AtomicU8::new(0) }; _] }
    }
}

per_session!(Positions);

/// The function's position in the trace's table. None if there is no room.
fn position(session: &'static Session, index: usize, name: &'static str) -> Option<usize> {
    const NO_ROOM: usize = UNKNOWN_FUNCTIONS + 1;
    let make =
        || SignalGuard::begin().with_large_stack(|| session.get_or_insert_with(Positions::default));
    let positions = session.get::<Positions>().unwrap_or_else(make);
    let known = &positions.of_binding[index];
    if known.load(Ordering::Acquire) == 0 {
        let _signals = SignalGuard::begin();
        let mut names = lock(&positions.names);
        let place = names.iter().position(|known| *known == name).unwrap_or(names.len());
        if place == UNKNOWN_FUNCTIONS {
            session.record_loss(format!(
                "calls to {name} are forwarded but not recorded: \
                 {UNKNOWN_FUNCTIONS} other functions that cltrace does not know have been called"
            ));
        } else if place == names.len() {
            names.push(name);
            let position = (COUNT + place) as u32;
            session.write_metadata(vec![Metadata::FunctionName(FunctionName {
                position,
                name: name.into(),
            })]);
        }
        known.store(place as u8 + 1, Ordering::Release);
    }
    let place = usize::from(known.load(Ordering::Acquire));
    (place != NO_ROOM).then_some(COUNT + place - 1)
}

/// What the trampoline keeps from [`enter`] to [`leave`].
#[repr(C)]
pub struct State {
    pub real: usize,
    /// With the function's position.
    call: Option<(OpenCall, usize)>,
}

/// Records an entry. Returns how many words of the caller's stack to pass on: nothing says how many
/// are arguments, so that is as many as any function could have and the stack has.
///
/// # Safety
/// The trampoline passes its frame, room for the state, and the index that its thunk gave.
pub unsafe extern "C" fn enter(frame: *mut Frame, state: *mut State, index: usize) -> usize {
    let Some(binding) = POOL[index].get() else { unreachable!("a thunk is bound before its use") };
    let call = contain(|| {
        // SAFETY: the frame is the trampoline's.
        let caller = unsafe { (*frame).caller };
        // Its position may not be settled yet. This number only has to be its own.
        // SAFETY: the trampoline keeps the frame until `leave` has closed the call.
        let call =
            unsafe { thread::open_call(frame, COUNT + index, binding.real, lifecycle::session) }?;
        let session = call.session();
        let position =
            (!session.recorder.is_paused()).then(|| position(session, index, &binding.name));
        let Some(position) = position.flatten() else {
            call.close();
            return None;
        };
        session.ensure_module(caller);
        if session.records_stacks {
            stack::record(call, caller);
        }
        call.with_stream(|stream| {
            let mut record = stream.begin(Tag::Entry(position));
            record.uint(caller as u64);
            let now = record.now();
            record.commit(now);
        });
        Some((call, position))
    });
    // SAFETY: the trampoline has made room for the state.
    unsafe { state.write(State { real: binding.real, call }) };
    let arguments = frame.wrapping_add(1).addr();
    let within_page = arguments.next_multiple_of(memory::PAGE) - arguments;
    match memory::is_readable(arguments, 8 * MAX_STACK_WORDS) {
        true => MAX_STACK_WORDS,
        false => within_page / 8,
    }
}

/// Records an exit.
///
/// # Safety
/// Both are what [`enter`] had.
pub unsafe extern "C" fn leave(frame: *mut Frame, state: *const State) {
    contain(|| {
        // SAFETY: `enter` has written the state.
        let (call, position) = unsafe { (*state).call }.filter(|it| it.0.is_open_in(frame))?;
        call.with_stream(|stream| {
            let now = stream.now();
            stream.begin(Tag::Exit(position)).commit(now);
        });
        call.close();
        Some(())
    });
}
