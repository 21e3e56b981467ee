//! Records the files that a build includes, before it begins: generated headers get deleted.

use crate::arguments::Args;
use crate::driver::Driver;
use crate::memory;
use collector::api::Query;
use collector::api::Role;
use collector::api::constants::*;
use collector::api::handles::*;
use collector::format::annotation::Annotation;
use collector::format::capture::Headers;
use collector::format::metadata::bytes;
use collector::preprocessor::{self, Build, File, Files};
use collector::record::SignalGuard;
use collector::rewriting::Unit;
use std::collections::BTreeMap;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Drivers add the values of these variables to the options of every build.
const ADDED_OPTIONS: [&str; 4] = [
    "POCL_EXTRA_BUILD_FLAGS",
    "AMD_OCL_BUILD_OPTIONS",
    "AMD_OCL_BUILD_OPTIONS_APPEND",
    "OCLGRIND_BUILD_OPTIONS",
];

const GIVEN_UP: &[u8] = b"... (the search ended here, because the source grows without bound)";

/// The files that have been read, by their devices and inodes.
#[derive(Default)]
struct FileSystem(BTreeMap<(u64, u64), File>);

impl Files for FileSystem {
    fn open(&mut self, path: &Path) -> Option<File> {
        let status = path.metadata().ok().filter(|it| it.is_file())?;
        let id = (status.dev(), status.ino());
        if let Some(known) = self.0.get(&id) {
            return Some(known.clone());
        }
        let file = File { id, text: std::fs::read(path).ok()?.into() };
        self.0.insert(id, file.clone());
        Some(file)
    }
}

/// Each header that is given as a program, with its name.
fn embedded(
    args: Args,
    source: impl Fn(cl_program) -> Option<Vec<u8>>,
) -> Option<Vec<[Vec<u8>; 2]>> {
    let programs = args.array(Role::Headers)?;
    let names = memory::words(args.get(Role::HeaderNames)?, programs.len())?;
    // SAFETY: the application is passing these programs to the driver.
    let source = |program| source(unsafe { cl_program::from_raw(program) });
    let header = |(name, program)| Some([memory::text(name)?, source(program)?]);
    Some(names.into_iter().zip(programs).filter_map(header).collect())
}

fn search(program: cl_program, build: &Build) -> Headers {
    let found = preprocessor::included(build, &mut FileSystem::default());
    let files = found.files.iter().map(|(path, text)| (bytes(path), text.to_vec().into()));
    let given_up = (!found.is_complete).then(|| GIVEN_UP.to_vec());
    Headers {
        program: program.raw() as u64,
        directory: bytes(build.directory),
        files: files.collect(),
        unresolved: found.unresolved.into_iter().chain(given_up).map(Into::into).collect(),
    }
}

/// All that the driver's compiler is about to get from a call that builds or compiles.
pub fn unit(driver: &Driver, args: Args) -> Option<Unit> {
    let program = args.handle()?;
    let source_of = |program| {
        let mut text = driver.info_bytes(Query::Program(program), CL_PROGRAM_SOURCE).ok()?;
        text.pop_if(|last| *last == 0);
        Some(text)
    };
    let (source, embedded) = (source_of(program)?, embedded(args, source_of).unwrap_or_default());
    let added = ADDED_OPTIONS.into_iter().filter_map(std::env::var_os).map(OsStringExt::into_vec);
    let added_options = added.collect::<Vec<_>>().join(&b' ');
    let options = args.get(Role::Options).and_then(memory::text).unwrap_or_default();
    let build = Build {
        source: &source,
        options: &options,
        added_options: &added_options,
        directory: &std::env::current_dir().unwrap_or("/".into()),
        embedded: &embedded.iter().map(|[name, text]| (&name[..], &text[..])).collect::<Vec<_>>(),
        // A replay may be on another device.
        extensions: None,
    };
    // Includes and macros are followed by recursion.
    let headers = SignalGuard::begin().with_large_stack(|| search(program, &build));
    Some(Unit {
        source: source.into(),
        options: options.into(),
        added_options: added_options.into(),
        embedded: embedded.into_iter().map(|both| both.map(Into::into)).collect(),
        headers,
    })
}

/// Comes before the call, with the programs that the driver is about to get.
#[cold]
#[inline(never)]
pub fn record(driver: &Driver, args: Args) -> Option<()> {
    let headers = unit(driver, args)?.headers;
    let has_any = !headers.files.is_empty() || !headers.unresolved.is_empty();
    has_any.then(|| driver.annotate(&Annotation::Headers(headers)))
}
