//! Identifies a process's call sites cheaply, and resolves each to a source line only on demand.

use super::binary::{Binaries, Binary};
use super::{Frame, Location};
use collector::format::metadata::{Module, Symbol};
use collector::read;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// The most sites that are cached. Recursion can produce any number of distinct stacks.
const MAX_KNOWN: usize = 1 << 16;

enum Return {
    /// An address, as an offset if it lies in a module.
    Native(Option<Arc<Binary>>, u64),
    Python(Frame),
}

struct Addresses {
    /// The innermost first, which is always native.
    returns: Box<[Return]>,
    location: OnceLock<Box<Location>>,
}

/// Where a call was made. Two sites are equal if they have the same process and the same return addresses.
#[derive(Clone)]
pub struct Site(Arc<Addresses>);

impl Site {
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.0.returns.iter().filter_map(|it| match it {
            Return::Native(binary, offset) => Some(binary.as_ref()?.symbol(*offset)),
            Return::Python(_) => None,
        })
    }

    pub fn has_python_line(&self) -> bool {
        self.0.returns.iter().any(|it| matches!(it, Return::Python(_)))
    }

    /// A key that is equal for all sites of one source line, in any process.
    pub fn line(&self) -> (Option<&str>, u64) {
        let frame = self.location().frame();
        match frame.line {
            Some(line) => (frame.file.as_deref(), line.into()),
            None => (frame.module.as_deref(), frame.offset),
        }
    }

    /// The resolved location. The first call reads debug information.
    pub fn location(&self) -> &Location {
        self.0.location.get_or_init(|| {
            let (mut frames, mut binaries) = (Vec::new(), Vec::new());
            for it in &*self.0.returns {
                match it {
                    Return::Native(Some(binary), offset) => {
                        frames.extend(binary.frames(*offset));
                        binaries.resize(frames.len(), Some(binary));
                    }
                    Return::Native(None, offset) => {
                        frames.push(Frame { offset: *offset, ..Frame::default() })
                    }
                    Return::Python(frame) => frames.push(frame.clone()),
                }
                binaries.resize(frames.len(), None);
            }
            let is_whole = !matches!(self.0.returns[..], [_] | [_, Return::Python(_)]);
            Location::new(frames, is_whole, |own| binaries[own].map(|it| it.lack())).into()
        })
    }
}

/// As `app.c:12`.
impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.location().frame().short())
    }
}

impl PartialEq for Site {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Site {}

impl std::hash::Hash for Site {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

/// The call sites of one process.
pub struct Sites {
    /// In the order in which they were seen.
    modules: Vec<(Module, Arc<Binary>)>,
    python: FxHashMap<u64, Frame>,
    /// By the number of modules seen before the call, and its return addresses.
    known: Mutex<Known>,
}

/// The cache, and a reusable buffer for the key that is being looked up.
type Known = (FxHashMap<Vec<u64>, Site>, Vec<u64>);

impl Sites {
    /// The process began to record at `began`, in nanoseconds since 1970.
    pub fn new(recording: &read::Recording, began: u64, binaries: &Binaries) -> Self {
        let mut modules: Vec<_> = recording
            .modules
            .iter()
            .map(|module| (module.clone(), binaries.get(module, began)))
            .collect();
        modules.sort_by_key(|(module, _)| module.seen);
        let python = recording.python_frames.iter().map(|it| (it.id, it.into())).collect();
        Self { modules, python, known: Mutex::default() }
    }

    /// How many modules were loaded before a call. Usually that is all of them.
    #[inline]
    pub fn seen_by(&self, call: &read::Call) -> usize {
        let is_before = |(module, _): &(Module, _)| module.seen <= call.start;
        match self.modules.last().is_none_or(is_before) {
            true => self.modules.len(),
            false => self.modules.partition_point(is_before),
        }
    }

    pub fn of(&self, call: &read::Call) -> Site {
        let seen = self.seen_by(call);
        let (known, key) = &mut *self.known.lock();
        key.clear();
        key.extend([seen as u64, call.caller].iter().chain(&call.stack));
        if let Some(site) = known.get(&*key) {
            return site.clone();
        }
        let place = |&address: &u64| {
            let mut latest_first = self.modules[..seen].iter().rev();
            match latest_first.find(|(module, _)| (module.start..module.end).contains(&address)) {
                Some((module, binary)) => {
                    Return::Native(Some(binary.clone()), address.wrapping_sub(module.bias))
                }
                None => Return::Native(None, address),
            }
        };
        let outer = call.stack.iter().map(|it| {
            self.python.get(it).map_or_else(|| place(it), |it| Return::Python(it.clone()))
        });
        let returns = [place(&call.caller)].into_iter().chain(outer).collect();
        let site = Site(Arc::new(Addresses { returns, location: OnceLock::new() }));
        if known.len() >= MAX_KNOWN {
            known.clear();
        }
        known.insert(key.clone(), site.clone());
        site
    }
}
