//! Resolves return addresses in an executable or a library to functions and source lines.

use super::Frame;
use super::debug_file::{self, BinaryId, DebugInfo};
use collector::format::metadata::{self, Module, Symbol};
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, UNIX_EPOCH};

/// The binaries of all processes. Each is opened at most once.
#[derive(Default)]
pub struct Binaries {
    directories: Arc<[PathBuf]>,
    known: Mutex<FxHashMap<BinaryId, Arc<Binary>>>,
    carried: Arc<Carried>,
}

/// The symbols that are stored in traces, by the module's path and build id, and the offset.
type Carried = Mutex<FxHashMap<(PathBuf, Vec<u8>, u64), Symbol>>;

impl Binaries {
    /// `directories` are further places to look for binaries and their debug files.
    pub fn new(directories: &[PathBuf]) -> Self {
        Self { directories: directories.into(), ..Self::default() }
    }

    pub fn learn(&self, symbols: Vec<Symbol>) {
        let keyed = |it: Symbol| {
            ((OsStr::from_bytes(&it.path).into(), it.build_id.to_vec(), it.offset), it)
        };
        self.carried.lock().extend(symbols.into_iter().map(keyed));
    }

    pub(super) fn get(&self, module: &Module, began: u64) -> Arc<Binary> {
        let wanted = BinaryId {
            path: OsStr::from_bytes(&module.path).into(),
            build_id: module.build_id.to_vec(),
            older_than: module
                .build_id
                .is_empty()
                .then(|| UNIX_EPOCH + Duration::from_nanos(began)),
        };
        let (directories, carried) = (self.directories.clone(), self.carried.clone());
        let binary = || {
            Arc::new(Binary {
                wanted: wanted.clone(),
                directories,
                carried,
                found: OnceLock::new(),
            })
        };
        self.known.lock().entry(wanted.clone()).or_insert_with(binary).clone()
    }
}

pub struct Binary {
    wanted: BinaryId,
    directories: Arc<[PathBuf]>,
    carried: Arc<Carried>,
    found: OnceLock<Mutex<DebugInfo>>,
}

impl Binary {
    fn found(&self) -> MutexGuard<'_, DebugInfo> {
        self.found.get_or_init(|| debug_file::find(&self.wanted, &self.directories).into()).lock()
    }

    /// The frames for the return address `offset`, including inlined ones, the innermost first. Never empty.
    pub fn frames(&self, offset: u64) -> Vec<Frame> {
        let module = Some(self.wanted.path.to_string_lossy().into_owned());
        let bare = Frame { module, offset, ..Frame::default() };
        let (carried, key) =
            (self.carried.lock(), (self.wanted.path.clone(), self.wanted.build_id.clone(), offset));
        let carried =
            carried.get(&key).into_iter().flat_map(|symbol| symbol.frames.iter().cloned());
        let carried: Vec<_> = carried
            .map(|(function, file, line)| Frame { function, file, line, ..bare.clone() })
            .collect();
        // Where the trace has no line, this machine may have the debug file.
        if carried.iter().any(|frame| frame.line.is_some())
            || (!carried.is_empty() && self.found().lines.is_none())
        {
            return carried;
        }
        // The instruction after a call may belong to the next line, or to another function.
        let (found, call) = (self.found(), offset.wrapping_sub(1));
        let mut frames = Vec::new();
        if let Some(Ok(mut inlined)) = found.lines.as_ref().map(|lines| lines.find_frames(call)) {
            while let Ok(Some(frame)) = inlined.next() {
                let place = frame.location.filter(|place| place.line.is_some_and(|line| line > 0));
                frames.push(Frame {
                    function: frame.function.and_then(|name| Some(name.demangle().ok()?.into())),
                    file: place.as_ref().and_then(|place| place.file).map(Into::into),
                    line: place.and_then(|place| place.line),
                    ..bare.clone()
                });
            }
        }
        if frames.is_empty() {
            frames.push(bare);
        }
        if let Some(outermost) = frames.last_mut().filter(|frame| frame.function.is_none()) {
            let name = found.function_at(call);
            outermost.function =
                name.map(|name| addr2line::demangle_auto(name.into(), None).into());
        }
        frames
    }

    /// [`Self::frames`], in the form that a trace stores.
    pub fn symbol(&self, offset: u64) -> Symbol {
        let frames =
            self.frames(offset).into_iter().map(|it| (it.function, it.file, it.line)).collect();
        Symbol {
            path: metadata::bytes(&self.wanted.path),
            build_id: self.wanted.build_id.clone().into(),
            offset,
            frames,
        }
    }

    /// A message on why this binary gives no source line, and what to do about it.
    pub fn lack(&self) -> String {
        let path = self.wanted.path.display();
        match &self.found().problem {
            Some(problem) => format!("{path} {problem}; name its directory with --debug-dir"),
            None => format!("{path} has no line information here; build it with -g"),
        }
    }
}
