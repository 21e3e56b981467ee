//! Finds the line of Python from which a call comes.
//!
//! The calling thread need not hold the GIL, and the tracer never takes it. A thread's frames change
//! only while that thread runs Python, so during a call its own are still, and can be read.

mod frames;
mod interpreter;
mod layout;
mod line_table;

pub use interpreter::find_among;

use crate::process::session::Session;
use crate::sync::HandleMap;
use collector::api::{Action, Function, Returns, Role, Type};
use collector::format::metadata::{Metadata, PythonFrame};
use collector::record::SignalGuard;
use frames::Frame;
use interpreter::Interpreter;
use layout::Layout;
use std::sync::atomic::{AtomicBool, Ordering};
use twox_hash::XxHash3_64;

/// Whether a function creates, builds, enqueues or waits. Other calls are too many to be worth it.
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

/// An interpreter whose frames can be read.
pub struct Python {
    interpreter: &'static Interpreter,
    layout: &'static Layout,
    /// The script came with `-c`, so that `<string>` is the user's.
    has_command: bool,
    /// By id: whether the trace has that frame.
    written: HandleMap<AtomicBool>,
}

/// Whether `-c` is among the interpreter's own options, which end at a script or a module.
fn runs_a_command(argv: &[std::ffi::OsString]) -> bool {
    let mut words = argv.iter().skip(1).map(|word| word.as_encoded_bytes());
    loop {
        match words.next() {
            Some(b"-W" | b"-X") => _ = words.next(),
            Some([b'-', b'W' | b'X' | b'-', ..]) => {}
            // Letters can share a dash, as in `-uc`.
            Some([b'-', letters @ ..]) => match letters.iter().find(|it| b"cm".contains(it)) {
                Some(&letter) => return letter == b'c',
                None => continue,
            },
            _ => return false,
        }
    }
}

impl Python {
    /// None if the process has no interpreter. An error is what the trace is to say of one.
    pub fn new() -> Option<Result<Self, Metadata>> {
        let interpreter = interpreter::found()?;
        let has_command = runs_a_command(&crate::process::startup::get().argv);
        Some(match Layout::of(interpreter) {
            Some(layout) => {
                Ok(Self { interpreter, layout, has_command, written: HandleMap::default() })
            }
            None => Err(Metadata::UnknownPython(interpreter.minor)),
        })
    }

    /// Whether a return address lies in the interpreter's own code.
    pub fn has_code_at(&self, address: usize) -> bool {
        self.interpreter.span.contains(&address)
    }

    pub fn runs_on_this_thread(&self) -> bool {
        frames::of_this_thread(self.interpreter, self.layout).next().is_some()
    }

    fn is_library(&self, file: &str) -> bool {
        match file.strip_prefix('<') {
            Some("string>") => !self.has_command,
            Some(name) => {
                !["stdin", "python-input", "ipython-input"].iter().any(|it| name.starts_with(it))
            }
            None => ["/lib/python3.", "/site-packages/", "/dist-packages/", "/lib64/python3."]
                .iter()
                .any(|it| file.contains(it)),
        }
    }

    /// The innermost frame of the user's own code, or else the innermost that has a file.
    pub fn own_frame(&self, session: &Session) -> Option<u64> {
        let all = || frames::of_this_thread(self.interpreter, self.layout);
        let own = all().find(|frame| !self.is_library(&frame.file));
        Some(self.id(session, &own.or_else(|| all().find(|frame| !frame.file.starts_with('<')))?))
    }

    /// From the inside out.
    pub fn stack(&self, session: &Session) -> impl Iterator<Item = u64> {
        frames::of_this_thread(self.interpreter, self.layout)
            .map(move |frame| self.id(session, &frame))
    }

    /// It comes from the text, because a code object's address may later be another's.
    fn id(&self, session: &Session, frame: &Frame) -> u64 {
        let (function, line) = (frame.function().unwrap_or_default(), frame.line());
        let hash = |seed, text: &str| XxHash3_64::oneshot_with_seed(seed, text.as_bytes());
        let id = hash(hash(line.unwrap_or(0).into(), &frame.file), &function) | PythonFrame::ID_BIT;
        if !self.written.get(id as usize).is_some_and(|it| it.load(Ordering::Acquire)) {
            SignalGuard::begin().with_large_stack(|| {
                let (file, is_library) = (frame.file.to_string(), self.is_library(&frame.file));
                let record = PythonFrame { id, file, function: function.into(), line, is_library };
                session.write_metadata(vec![Metadata::PythonFrame(record)]);
                self.written.entry(id as usize).store(true, Ordering::Release);
            });
        }
        id
    }
}
