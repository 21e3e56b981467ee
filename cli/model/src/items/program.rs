//! A program, with its code and its latest build.

use crate::caches::{self, Cache};
use crate::{Object, Site};
use collector::format::capture::Headers;
use collector::rewriting::Unit;
use kernel::declaration::Declarations;
use kernel::hardware::Resources;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, OnceLock};

/// What a program was made from. Each build of it shares this. Binaries whose [`Origin`] is known come
/// with its source or IL.
#[derive(Default)]
pub struct Code {
    pub source: Option<Vec<u8>>,
    pub il: Option<Vec<u8>>,
    pub binaries: Vec<Vec<u8>>,
    pub(crate) digest: OnceLock<u64>,
}

impl Code {
    /// A hash of the code, which is the same for a source and for the binaries that were built from it.
    pub fn digest(&self) -> u64 {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let binaries = (self.source.is_none() && self.il.is_none()).then_some(&self.binaries);
        *self.digest.get_or_init(|| hasher.hash_one((&self.source, &self.il, binaries)))
    }
}

/// The build in the same trace that a program's binaries came from. The program then has that build's
/// source, options, headers and units as its own.
#[derive(Clone)]
pub struct Origin {
    /// The options with which the application built the binaries themselves.
    pub binary_options: Option<Vec<u8>>,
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
    pub origin: Option<Origin>,
    /// Where it was made from binaries that have no origin.
    pub(crate) loaded_at: Option<Site>,
    /// The devices that its latest build listed, unless that is its first.
    pub(crate) rebuilt_for: Vec<Object>,
    /// What the binaries say about the kernels. It arrives after the first kernel exists, hence the mutex.
    pub(crate) metadata: Arc<Mutex<BinaryResources>>,
    /// The XXH3 of each binary that the application has taken from this build, which may come after its kernels.
    pub(crate) taken_binaries: Arc<Mutex<Vec<u64>>>,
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
            origin: None,
            loaded_at: None,
            rebuilt_for: Vec::new(),
            metadata: Arc::default(),
            taken_binaries: Arc::default(),
            extensions: None,
            declarations: Arc::default(),
        }
    }

    /// This new program of binaries, with all that is known of the build that they came from.
    pub(crate) fn led_back_to(self, origin: &Self) -> Self {
        let (source, il) = (origin.code.source.clone(), origin.code.il.clone());
        let code = Code { source, il, binaries: self.code.binaries.clone(), ..Code::default() };
        Self {
            options: origin.options.clone(),
            headers: origin.headers.clone(),
            embedded: origin.embedded.clone(),
            constants: origin.constants.clone(),
            units: origin.units.clone(),
            origin: Some(Origin { binary_options: None }),
            extensions: origin.extensions.clone(),
            declarations: origin.declarations.clone(),
            ..Self::new(self.object, code)
        }
    }

    /// The program as the application gave it.
    pub fn without_origin(&self) -> Self {
        let Some(origin) = &self.origin else { return self.clone() };
        let code = Code { binaries: self.code.binaries.clone(), ..Code::default() };
        let (builds, logs, options) =
            (self.builds, self.logs.clone(), origin.binary_options.clone());
        Self { builds, logs, options, ..Self::new(self.object, code) }
    }

    /// A program with the same headers, and another source and options.
    pub fn with_source(&self, source: Vec<u8>, options: Vec<u8>) -> Self {
        Self {
            builds: self.builds,
            options: Some(options),
            headers: self.headers.clone(),
            embedded: self.embedded.clone(),
            extensions: self.extensions.clone(),
            ..Self::new(self.object, Code { source: Some(source), ..Code::default() })
        }
    }

    pub fn has_only_binaries(&self) -> bool {
        !self.code.binaries.is_empty() && self.origin.is_none()
    }

    /// A clause that says why the trace lacks the source of the program or of one of its units, and how to
    /// get it. None if the trace has it all.
    pub fn why_no_source(&self) -> Option<String> {
        let made_from = match &*self.code {
            _ if !self.units.is_empty() => {
                return self.units.iter().find_map(|it| it.why_no_source());
            }
            Code { source: Some(_), .. } => return None,
            Code { il: Some(_), .. } => "IL".into(),
            Code { binaries, .. } if binaries.is_empty() => "the device's built-in kernels".into(),
            _ => {
                let cache = self.loaded_at.as_ref().and_then(Cache::of_site);
                format!("a binary{}", caches::advice(cache))
            }
        };
        Some(format!("the application made {} from {made_from}", self.object))
    }

    /// A program that a running application has built.
    pub fn of_unit(unit: &Unit) -> Self {
        let code =
            |source: &[u8]| Arc::new(Code { source: Some(source.into()), ..Code::default() });
        Self {
            code: code(&unit.source),
            options: Some(unit.options.to_vec()),
            headers: Some(Arc::new(unit.headers.clone())),
            embedded: unit
                .embedded
                .iter()
                .map(|[name, text]| (name.to_vec(), code(text)))
                .collect(),
            ..Self::of_source("", "")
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
