//! Finds the line of Python from which a call comes.
//!
//! The calling thread need not hold the GIL, and the tracer never takes it. A thread's frames change
//! only while that thread runs Python, so during a call the calling thread's frames can be read safely.

mod frames;
mod installed;
mod interpreter;
mod layout;
mod line_table;
mod memo;
mod origin;

pub use interpreter::find_among;

use crate::session::{OpenCall, Session, per_session};
use crate::sync::HandleMap;
use collector::api::{Action, Function, Returns, Role, Type};
use collector::format::metadata::{Metadata, PythonFrame};
use collector::record::SignalGuard;
use frames::{Frame, Reader, Text};
use interpreter::Interpreter;
use layout::Layout;
use line_table::Position;
use memo::{Inputs, Memo};
use origin::{Origin, Origins};
use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use twox_hash::XxHash3_64;

/// Whether a function's calls get a Python line: it creates, builds, enqueues or waits. Others are
/// too frequent.
pub const fn is_located(function: &Function) -> bool {
    matches!(function.returns, Returns::Value(ty) if !ty.is(Type::EntryPoint))
        || function.with_role(Role::Creates).is_some()
        || matches!(
            function.action,
            Action::Enqueue(..)
                | Action::RecordCommand
                | Action::Build(_)
                | Action::Finish
                | Action::WaitForEvents
        )
}

#[derive(Default)]
struct MemoCell(UnsafeCell<Memo>);

// SAFETY: a cell is used only by the one call in progress that has its id.
unsafe impl Sync for MemoCell {}

/// An interpreter whose frames can be read.
pub struct Python {
    interpreter: &'static Interpreter,
    layout: &'static Layout,
    origins: Origins,
    /// By id: whether the trace has that frame.
    written: HandleMap<AtomicBool>,
    /// The id of each instruction that has been seen, or zero. Hashing a line table is far cheaper
    /// than decoding it.
    ids: HandleMap<AtomicU64>,
    /// By [`OpenCall::id`].
    memos: HandleMap<MemoCell>,
}

per_session!(Python);

/// No part serves as the seed: for a short input, a change of the seed can undo one of the input.
fn hash<const N: usize>(parts: [u64; N]) -> u64 {
    XxHash3_64::oneshot(parts.map(u64::to_le_bytes).as_flattened())
}

impl Python {
    /// None if the process has no interpreter. For an unknown release, the error is the record for
    /// the trace.
    pub fn new() -> Option<Result<Self, Metadata>> {
        let interpreter = interpreter::found()?;
        Some(match Layout::of(interpreter) {
            Some(layout) => Ok(Self {
                interpreter,
                layout,
                origins: Origins::new(&crate::process::startup::get().argv),
                written: HandleMap::default(),
                ids: HandleMap::default(),
                memos: HandleMap::default(),
            }),
            None => Err(Metadata::UnknownPython(interpreter.minor)),
        })
    }

    /// Whether a return address lies in the interpreter's own code.
    pub fn has_code_at(&self, address: usize) -> bool {
        self.interpreter.span.contains(&address)
    }

    fn reader<'a>(&'a self, inputs: Option<&'a Inputs>) -> Reader<'a> {
        Reader { interpreter: self.interpreter, layout: self.layout, inputs }
    }

    pub fn runs_on_this_thread(&self) -> bool {
        self.reader(None).frames(self.interpreter.thread_state()).next().is_some()
    }

    /// The innermost frame of the user's own code, or else the innermost that has a file.
    #[inline(always)]
    pub fn own_frame(&self, call: OpenCall) -> Option<u64> {
        let thread_state = self.interpreter.thread_state()?;
        let cell = self.memos.get(call.id()).unwrap_or_else(|| self.memos.entry(call.id()));
        // SAFETY: no other call in progress has this id, not even one from a signal handler.
        let memo = unsafe { &mut *cell.0.get() };
        let find = |inputs: &Inputs| {
            let mut of_library = None;
            for frame in self.reader(Some(inputs)).frames(Some(thread_state)) {
                match self.origins.of(frame.file) {
                    Origin::User => return Some(self.id(call.session(), &frame)),
                    Origin::Library => of_library = of_library.or(Some(frame)),
                    Origin::Generated => {}
                }
            }
            Some(self.id(call.session(), &of_library?))
        };
        // SAFETY: the state is this thread's, and a `Reader` adds each word that it follows.
        unsafe { memo.get_or_find(thread_state, find) }
    }

    /// From the inside out.
    pub fn stack(&self, session: &Session) -> impl Iterator<Item = u64> {
        let frames = self.reader(None).frames(self.interpreter.thread_state());
        frames.map(move |frame| self.id(session, &frame))
    }

    /// It comes from the text, because a code object's address may later be another's.
    fn id(&self, session: &Session, frame: &Frame) -> u64 {
        let (function, position) = (frame.function(), frame.position());
        let names = hash([frame.file.hash(), function.map_or(0, Text::hash)]);
        let key = position.map_or(names, |Position { table, first_line, offset, .. }| {
            hash([names, XxHash3_64::oneshot(table), first_line as u64, offset as u64])
        }) as usize;
        if let Some(id @ 1..) = self.ids.get(key).map(|it| it.load(Ordering::Acquire)) {
            return id;
        }
        SignalGuard::begin().with_large_stack(|| {
            let line = position.and_then(Position::line);
            let id = hash([names, line.map_or(u64::MAX, u64::from)]) | PythonFrame::ID_BIT;
            let is_written = self.written.entry(id as usize);
            if !is_written.load(Ordering::Acquire) {
                let record = PythonFrame {
                    id,
                    file: frame.file.decode(),
                    function: function.map(Text::decode).unwrap_or_default(),
                    line,
                    is_library: self.origins.of(frame.file) != Origin::User,
                };
                session.write_metadata(vec![Metadata::PythonFrame(record)]);
                is_written.store(true, Ordering::Release);
            }
            self.ids.entry(key).store(id, Ordering::Release);
            id
        })
    }
}
