//! A program, with its code and its latest build.

use crate::Object;
use collector::format::capture::Headers;
use kernel::declaration::Declarations;
use kernel::hardware::Resources;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, OnceLock};

/// What a program was made from. Each build of it shares this.
#[derive(Default)]
pub struct Code {
    pub source: Option<Vec<u8>>,
    pub il: Option<Vec<u8>>,
    pub binaries: Vec<Vec<u8>>,
    pub(crate) digest: OnceLock<u64>,
}

impl Code {
    /// A hash of the code.
    pub fn digest(&self) -> u64 {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        *self.digest.get_or_init(|| hasher.hash_one((&self.source, &self.il, &self.binaries)))
    }
}

/// A program, as of its latest build.
#[derive(Clone)]
pub struct Program {
    pub object: Object,
    pub code: Arc<Code>,
    /// How often it has been built, compiled or linked.
    pub builds: u32,
    pub options: Option<Vec<u8>>,
    /// By device.
    pub logs: BTreeMap<Object, Arc<[u8]>>,
    /// The files that it included, if they were recorded.
    pub headers: Option<Arc<Headers>>,
    /// The headers that were given as programs, each with its name.
    pub embedded: Vec<(Vec<u8>, Arc<Code>)>,
    /// The specialisation constants, by their ids.
    pub constants: BTreeMap<u32, Vec<u8>>,
    /// The compiled programs that it was linked from.
    pub units: Vec<Arc<Program>>,
    /// What the binaries say about the kernels. It arrives after the first kernel exists, hence the mutex.
    pub(crate) metadata: Arc<Mutex<BinaryResources>>,
    /// The extensions of its devices, if they all have the same.
    pub(crate) extensions: Option<Arc<str>>,
    pub(crate) declarations: Arc<OnceLock<Declarations>>,
}

impl Program {
    pub(crate) fn new(object: Object, code: Code) -> Self {
        Self {
            object,
            code: Arc::new(code),
            builds: 0,
            options: None,
            logs: BTreeMap::new(),
            headers: None,
            embedded: Vec::new(),
            constants: BTreeMap::new(),
            units: Vec::new(),
            metadata: Arc::default(),
            extensions: None,
            declarations: Arc::default(),
        }
    }

    /// A program that does not come from a trace.
    pub fn of_source(source: &str, options: &str) -> Self {
        let object = Object { kind: collector::api::Type::Program, number: 1 };
        let code = Code { source: Some(source.into()), ..Code::default() };
        Self { options: Some(options.into()), ..Self::new(object, code) }
    }
}

/// What a build's binaries say of its kernels, by device and by name.
type BinaryResources = BTreeMap<Object, FxHashMap<String, Resources>>;
