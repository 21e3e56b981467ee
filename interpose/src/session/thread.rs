//! Each thread's streams: one for its calls, and one more for each depth at which callbacks or
//! signal handlers make calls within those.

use super::recording::{self as session, STATE, Session, contain};
use super::thread_exit;
use crate::binding::Frame;
use crate::memory::{self, own_stack};
use collector::api::{Action, FUNCTIONS, Returns, Subject, Type};
use collector::record::{SignalGuard, StreamWriter, stack};
use collector::{cl, cpu};
use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::{Ordering, compiler_fence};

/// Whether a function only lists or describes platforms, devices or extensions. It never calls the
/// application back, so a call within it is a driver's own.
fn is_discovery(function: usize) -> bool {
    FUNCTIONS.get(function).is_some_and(|function| match function.action {
        Action::ListPlatforms | Action::ListDevices => true,
        Action::Query(subject) => matches!(subject, Subject::Platform | Subject::Device),
        _ => function.returns == Returns::Value(Type::EntryPoint),
    })
}

/// One depth of nesting.
struct Level {
    /// The address of the frame of the call in progress, or zero.
    frame: Cell<usize>,
    function: Cell<usize>,
    real: Cell<usize>,
    /// Its call is not recorded. The tracer still has its part in it.
    is_omitted: Cell<bool>,
    /// The tracer is making a call of its own.
    is_own: Cell<bool>,
    stream: UnsafeCell<Option<StreamWriter>>,
    deeper: Cell<Option<&'static Level>>,
}

struct Thread {
    /// The session that it has joined. After `fork` that is not the active one.
    session: Cell<Option<&'static Session>>,
    /// It is setting itself up, for which libc may use the application's allocator, and that may
    /// call OpenCL.
    preparing: Cell<bool>,
    /// It has made a call that callbacks may not make, so it is not one of the driver's.
    is_applications: Cell<bool>,
    top: Level,
}

thread_local! {
    // This has no destructor, so it stays usable in other destructors and in exit handlers.
    static THREAD: Thread = const {
        Thread { session: Cell::new(None), preparing: Cell::new(false), is_applications: Cell::new(false), top: Level::new() }
    };
}

#[inline(always)]
fn this_thread() -> &'static Thread {
    // SAFETY: the value lives as long as its thread, and the reference cannot leave the thread.
    THREAD.with(|thread| unsafe { &*std::ptr::from_ref(thread) })
}

/// A call whose entry may be recorded and whose exit is to come. It alone uses its level's stream.
#[derive(Clone, Copy)]
pub struct OpenCall {
    session: &'static Session,
    level: &'static Level,
}

/// Gives the session, and begins it if there is none.
pub type FindSession = fn() -> Option<&'static Session>;

/// Begins a call, unless it is not to be recorded.
///
/// # Safety
/// `frame` is writable, and lives until the call is closed. After that the call is not used.
#[inline(always)]
pub unsafe fn open_call(
    frame: *mut Frame,
    function: usize,
    real: usize,
    find_session: FindSession,
) -> Option<OpenCall> {
    let thread = this_thread();
    let call = (thread.outermost_call())
        .or_else(|| thread.find_level(frame.addr(), function, real, find_session))?;
    // SAFETY: the caller vouches for the frame.
    unsafe { call.occupy_level(frame, function, real) };
    Some(call)
}

/// Begins a call only if it is the usual kind: not the thread's first, not nested, from a known
/// module, and with nothing to do but record it.
///
/// # Safety
/// As for [`open_call`].
#[inline(always)]
pub unsafe fn open_plain_call(
    frame: *mut Frame,
    function: usize,
    real: usize,
    caller: usize,
) -> Option<OpenCall> {
    let call = this_thread().outermost_call()?;
    if !call.session.only_records() || !call.session.modules.knows(caller) {
        return None;
    }
    // SAFETY: the caller vouches for the frame.
    unsafe { call.occupy_level(frame, function, real) };
    Some(call)
}

/// Gives a stream to work of the tracer's own outside any call. None if nothing is being recorded.
pub fn with_own_call<T>(work: impl FnOnce(OpenCall) -> T) -> Option<T> {
    session::own()?;
    with_own_call_in(session::own, work)
}

/// The same for work that may be the first to be recorded. The work poses as `clFinish`, within which
/// the application may be called back, so that a signal handler's calls are recorded meanwhile.
pub fn with_own_call_in<T>(
    find_session: FindSession,
    work: impl FnOnce(OpenCall) -> T,
) -> Option<T> {
    let mut frame = Frame::default();
    // SAFETY: the frame lives until this function has closed the call.
    let call = unsafe { open_call(&raw mut frame, cl!(clFinish), 0, find_session) }?;
    let result = work(call);
    call.close();
    Some(result)
}

/// Whether this thread is within an OpenCL call.
pub fn is_in_call() -> bool {
    this_thread().top.is_in_use(cpu::stack_pointer())
}

/// Whether this thread is within a call that the tracer has made to the driver.
pub fn is_in_own_call() -> bool {
    this_thread().levels().any(|level| level.is_own.get())
}

impl OpenCall {
    pub fn session(self) -> &'static Session {
        self.session
    }

    /// # Safety
    /// `frame` is writable.
    #[inline(always)]
    unsafe fn occupy_level(self, frame: *mut Frame, function: usize, real: usize) {
        // SAFETY: the caller says that the frame is writable.
        unsafe { (*frame).mark = std::ptr::from_ref(self.level).addr() };
        compiler_fence(Ordering::SeqCst);
        self.level.frame.set(frame.addr());
        // From here a signal handler that calls OpenCL goes one level deeper.
        compiler_fence(Ordering::SeqCst);
        self.level.function.set(function);
        self.level.real.set(real);
    }

    /// Decides whether the call is left out of the trace.
    #[inline(always)]
    pub fn omit_if_due(self, function: usize) -> bool {
        self.level.is_omitted.set(self.session.omits(function));
        self.is_omitted()
    }

    #[inline(always)]
    pub fn is_omitted(self) -> bool {
        self.level.is_omitted.get()
    }

    /// False once recording has stopped, and in a child that was forked during the call.
    #[inline(always)]
    pub fn is_current(self) -> bool {
        std::ptr::eq(self.session, session::active())
    }

    /// Whether its exit is to be recorded. A call that was suspended with its coroutine may have
    /// been taken for one that `longjmp` left, and then its level is another's.
    #[inline(always)]
    pub fn is_open_in(self, frame: *mut Frame) -> bool {
        self.is_current() && self.level.frame.get() == frame.addr()
    }

    /// An `OpenCall` is not `Send`, so `write` cannot capture one and borrow the stream a second time.
    #[inline(always)]
    pub fn with_stream(self, write: impl FnOnce(&mut StreamWriter) + Send) {
        // SAFETY: while the level's frame is set, no other call on this thread takes the level.
        if let Some(stream) = unsafe { &mut *self.level.stream.get() } {
            write(stream);
        }
    }

    /// Makes a call of the tracer's own, which a layer or a shim below must not record.
    #[inline(always)]
    pub fn as_own_call<T>(self, function: usize, real: usize, call: impl FnOnce() -> T) -> T {
        let outer = (self.level.function.replace(function), self.level.real.replace(real));
        self.level.is_own.set(true);
        let result = call();
        self.level.is_own.set(false);
        self.level.function.set(outer.0);
        self.level.real.set(outer.1);
        result
    }

    /// For a call that callbacks may not make, which shows that the thread is not a driver's.
    pub fn mark_application_thread(self) {
        this_thread().is_applications.set(true);
    }

    /// A number that no other call in progress has.
    pub fn id(self) -> usize {
        std::ptr::from_ref(self.level).addr()
    }

    /// Whether the call with this [id](Self::id) is this one, or another of its thread's.
    pub fn shares_thread_with(self, id: usize) -> bool {
        this_thread().levels().any(|level| std::ptr::from_ref(level).addr() == id)
    }

    /// Whether it is made within another call of its thread.
    pub fn is_nested(self) -> bool {
        !std::ptr::eq(self.level, &this_thread().top)
    }

    pub fn may_be_in_callback(self) -> bool {
        !this_thread().is_applications.get() || self.is_nested()
    }

    #[inline(always)]
    pub fn close(self) {
        compiler_fence(Ordering::SeqCst);
        self.level.frame.set(0);
    }
}

impl Level {
    const fn new() -> Self {
        Self {
            frame: Cell::new(0),
            function: Cell::new(0),
            real: Cell::new(0),
            is_omitted: Cell::new(false),
            is_own: Cell::new(false),
            stream: UnsafeCell::new(None),
            deeper: Cell::new(None),
        }
    }

    /// Whether its call is still in progress, as seen from a frame at `here`. An exception or a
    /// `longjmp` out of a callback ends a call without returning through the tracer. Then its frame gets overwritten, or
    /// the thread turns up above it on the stack. A level that is found so is freed.
    fn is_in_use(&self, here: usize) -> bool {
        let frame = self.frame.get();
        if frame == 0 {
            return false;
        }
        own_stack::extend_to(frame);
        let mark = memory::number(frame + std::mem::offset_of!(Frame, mark), 8);
        let is_left = mark != Some(std::ptr::from_ref(self).addr() as u64)
            || here == frame
            || (here > frame && own_stack::holds(frame, here - frame) && !is_on_signal_stack());
        if is_left {
            for level in std::iter::successors(Some(self), |level| level.deeper.get()) {
                level.is_own.set(false);
                level.frame.set(0);
            }
        }
        !is_left
    }

    /// Whether a call within this level's is no call of the application's: the same call, passed
    /// on by a shim or a layer, or one that a driver makes while it initialises.
    fn is_internal_call(&self, frame: usize, function: usize, real: usize) -> bool {
        let passed_on = function == self.function.get() && real != self.real.get();
        (passed_on || is_discovery(self.function.get())) && frame < self.frame.get()
    }

    fn has_stream(&self) -> bool {
        // SAFETY: this is asked only of a free level, whose stream nobody is using.
        unsafe { (*self.stream.get()).is_some() }
    }

    fn replace_stream(&self, stream: Option<StreamWriter>) -> Option<StreamWriter> {
        // SAFETY: signals are blocked, and the level's call is over or will never write again.
        unsafe { self.stream.get().replace(stream) }
    }
}

/// A handler's own stack may be an array on the thread's.
fn is_on_signal_stack() -> bool {
    let mut stack = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: the call only fills `stack`, and cannot fail.
    unsafe { libc::sigaltstack(std::ptr::null(), &mut stack) };
    stack.ss_flags & libc::SS_ONSTACK != 0
}

impl Thread {
    fn levels(&'static self) -> impl Iterator<Item = &'static Level> {
        std::iter::successors(Some(&self.top), |level| level.deeper.get())
    }

    /// None unless the thread has joined the active session, and is in no call.
    #[inline(always)]
    fn outermost_call(&'static self) -> Option<OpenCall> {
        let session = self.session.get()?;
        (std::ptr::eq(session, session::active()) && self.top.frame.get() == 0)
            .then_some(OpenCall { session, level: &self.top })
    }

    /// The first call of a thread, a nested call, or any call once recording has stopped.
    #[cold]
    #[inline(never)]
    fn find_level(
        &'static self,
        frame: usize,
        function: usize,
        real: usize,
        find_session: FindSession,
    ) -> Option<OpenCall> {
        if session::is_stopped() || self.preparing.get() {
            return None;
        }
        let joined = self.session.get().filter(|&session| std::ptr::eq(session, session::active()));
        let session = joined.or_else(|| self.prepare(|| self.join(find_session()?)))?;
        let mut level = &self.top;
        while level.is_in_use(frame) {
            if level.deeper.get().is_none() {
                level.deeper.set(self.prepare(|| Some(&*Box::leak(Box::new(Level::new())))));
            }
            let deeper = level.deeper.get()?;
            if !deeper.is_in_use(frame) && level.is_internal_call(frame, function, real) {
                return None;
            }
            level = deeper;
        }
        if !level.has_stream() {
            self.prepare(|| {
                Some(level.replace_stream(Some(StreamWriter::open(&session.recorder).ok()?)))
            })?;
        }
        Some(OpenCall { session, level })
    }

    /// Runs a step of setting up. If it fails, recording is over.
    fn prepare<T>(&self, step: impl FnOnce() -> Option<T>) -> Option<T> {
        let signals = SignalGuard::begin();
        self.preparing.set(true);
        let done = signals.with_large_stack(step);
        self.preparing.set(false);
        done.or_else(|| {
            session::stop();
            None
        })
    }

    fn join(&'static self, session: &'static Session) -> Option<&'static Session> {
        // A signal handler may have got here first.
        if self.session.get().is_some_and(|joined| std::ptr::eq(joined, session)) {
            return Some(session);
        }
        // In a forked child the streams are the parent's, and their chunks are not even mapped.
        self.take_streams().for_each(drop);
        if thread_exit::watch(on_exit).is_none() {
            crate::process::stderr::complain(
                "no thread-specific key is left; the program runs on untraced",
            );
            return None;
        }
        session.recorder.join().ok()?;
        self.session.set(Some(session));
        self.top.replace_stream(Some(StreamWriter::open(&session.recorder).ok()?));
        Some(session)
    }

    fn take_streams(&'static self) -> impl Iterator<Item = StreamWriter> {
        self.levels().filter_map(|level| {
            level.frame.set(0);
            level.replace_stream(None)
        })
    }
}

pub fn has_joined(session: &Session) -> bool {
    this_thread().session.get().is_some_and(|joined| std::ptr::eq(joined, session))
}

/// Hands this thread's streams to the writer, because the thread is ending.
fn leave(session: &Session) {
    let thread = this_thread();
    if !thread.session.take().is_some_and(|joined| std::ptr::eq(joined, session)) {
        return;
    }
    thread.take_streams().for_each(StreamWriter::close);
    let mut deeper = thread.top.deeper.take();
    while let Some(level) = deeper {
        deeper = level.deeper.take();
        // SAFETY: it came from `Box::leak`, and no call of this thread is in progress.
        drop(unsafe { Box::from_raw(std::ptr::from_ref(level).cast_mut()) });
    }
    session.recorder.leave();
}

/// In a child that a signal handler forked, lets the records that it interrupted run to their end.
/// A level that looks idle may have been chosen for a call already.
pub(super) fn orphan_open_records() {
    for level in this_thread().levels() {
        // SAFETY: whatever was using the stream is suspended.
        unsafe { &*level.stream.get() }.iter().for_each(StreamWriter::orphan);
    }
}

/// While the main thread lives the writer can stay, and so keep its files open through `setuid`,
/// `chroot` or a rename.
pub fn watch_main_thread() {
    if stack::is_main_thread() && thread_exit::watch(on_exit).is_some() {
        STATE.main_thread_lives.store(true, Ordering::SeqCst);
    }
}

extern "C" fn on_exit(_: *mut std::ffi::c_void) {
    let _signals = SignalGuard::begin();
    contain(|| {
        if stack::is_main_thread() {
            STATE.main_thread_lives.store(false, Ordering::SeqCst);
        }
        let session = session::own()?;
        leave(session);
        if !STATE.main_thread_lives.load(Ordering::SeqCst) {
            session.recorder.stop_writer_if_idle();
        }
        Some(())
    });
}
