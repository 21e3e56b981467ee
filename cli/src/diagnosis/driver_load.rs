//! Why a driver does not load into a process. Loaders drop such a driver without a word, and a second
//! `dlopen` in the application could run the driver's code there. So the dynamic linker is asked to link
//! the same files once more, as it does for `ldd`, which runs none of them.

use crate::launch::{elf_file, program};
use collector::cpu::LINKER;
use collector::format::ProcessId;
use collector::format::metadata::{Bytes, DriverFailure};
use collector::read::Recording;
use machine::icd;
use model::Trace;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// What decides the libraries that a driver gets in a process.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LinkContext {
    executable: PathBuf,
    directory: PathBuf,
    library_path: Option<OsString>,
    /// The libraries that are there before the driver, in the order in which they came.
    loaded: Vec<PathBuf>,
}

/// The dynamic linker's listing for some files: the libraries that it found, and its errors.
#[derive(Default)]
struct Listing {
    /// By the name that was asked for. None for one that is not found.
    libraries: BTreeMap<String, Option<PathBuf>>,
    errors: Vec<String>,
}

fn is_same(one: &Path, other: &Path) -> bool {
    one.canonicalize().ok() == other.canonicalize().ok()
}

/// The files that a value of `LD_PRELOAD` names.
fn preloads(value: Option<OsString>) -> Vec<PathBuf> {
    let value = value.unwrap_or_default();
    let names = value.as_bytes().split(|byte| b" :".contains(byte)).filter(|it| !it.is_empty());
    names.map(|it| OsStr::from_bytes(it).into()).collect()
}

impl Listing {
    fn parse(printed: &str, executable: &Path) -> Self {
        let (mut listing, prefix) = (Self::default(), format!("{}: ", executable.display()));
        for line in printed.lines().map(str::trim) {
            if let Some(name) = line.strip_suffix(" => not found") {
                listing.libraries.insert(name.into(), None);
                listing.errors.push(format!("{name}: cannot open shared object file"));
            } else if let Some((name, found)) = line.split_once(" => ") {
                let path = found.rsplit_once(" (0x").map_or(found, |(path, _)| path);
                listing.libraries.insert(name.into(), Some(path.into()));
            } else if let Some((_, cause)) = line.split_once("cannot be preloaded (") {
                listing.errors.push(cause.trim_end_matches("): ignored.").into());
            } else if ["undefined symbol: ", ": version `", "error while loading"]
                .iter()
                .any(|it| line.contains(it))
            {
                listing.errors.push(line.strip_prefix(&prefix).unwrap_or(line).replace('\t', " "));
            }
        }
        listing
    }
}

impl LinkContext {
    /// The context of `program` if it were started from here, with the libraries that it links to. None
    /// stands for a program with almost no libraries.
    pub fn of_program(program: Option<&Path>) -> Self {
        let executable = program.map_or_else(std::env::current_exe, std::path::absolute);
        let mut bare = Self {
            executable: executable.unwrap_or_default(),
            directory: ".".into(),
            library_path: std::env::var_os("LD_LIBRARY_PATH"),
            loaded: Vec::new(),
        };
        if program.is_some() {
            let preloaded = preloads(std::env::var_os("LD_PRELOAD"));
            let linked = bare.list(&preloaded).libraries.into_values().flatten();
            bare.loaded = preloaded.into_iter().chain(linked).collect();
        }
        bare
    }

    /// This context with the system's copy of each library that the driver bundles, as in a program
    /// that opens plugins.
    pub fn with_system_libraries(&self, driver: &Path) -> Self {
        let names: Vec<_> =
            self.list(&[driver.into()]).libraries.into_keys().map(PathBuf::from).collect();
        let others: Vec<_> = names.into_iter().filter(|name| name != driver).collect();
        Self {
            loaded: self.list(&others).libraries.into_values().flatten().collect(),
            ..self.clone()
        }
    }

    fn of_process(recording: &Recording) -> Self {
        let path = |bytes: &Bytes| PathBuf::from(OsStr::from_bytes(bytes));
        let executable = Some(path(&recording.process.exe)).filter(|it| program::is_dynamic(it));
        let preloaded = preloads(variable(recording, "LD_PRELOAD"));
        let mut modules: Vec<_> = recording.modules.iter().collect();
        // Restores the load order. Among modules seen together, Linux mapped each below the one before.
        modules.sort_by_cached_key(|module| {
            let is_preloaded = preloaded.iter().any(|it| is_same(it, &path(&module.path)));
            (!is_preloaded, module.seen, Reverse(module.start))
        });
        Self {
            executable: executable.unwrap_or_else(|| std::env::current_exe().unwrap_or_default()),
            directory: Some(path(&recording.process.cwd))
                .filter(|it| it.is_dir())
                .unwrap_or("/".into()),
            library_path: variable(recording, "LD_LIBRARY_PATH"),
            loaded: modules.iter().map(|module| path(&module.path)).collect(),
        }
    }

    fn list(&self, preloaded: &[PathBuf]) -> Listing {
        // `--preload` cannot take a path with a space, a colon or a `$`, so its directory gets a symlink.
        let (mut links, mut names) = (Vec::new(), Vec::new());
        for path in preloaded {
            let is_awkward = path.as_os_str().as_bytes().iter().any(|byte| b" :$".contains(byte));
            let link =
                |name: &Path| std::os::unix::fs::symlink(path.parent().unwrap_or(path), name);
            let link = is_awkward.then(|| tempfile::Builder::new().make(link).ok()).flatten();
            let linked =
                link.as_ref().zip(path.file_name()).map(|(link, name)| link.path().join(name));
            names.push(linked.unwrap_or(path.clone()).into_os_string());
            links.extend(link.zip(path.parent()));
        }
        let mut command = Command::new(LINKER);
        command.arg("--preload").arg(names.join(OsStr::new(":"))).arg(&self.executable);
        // As `dlopen` with `RTLD_LAZY` does, this misses functions that are only called later.
        command.env_clear().envs([("LD_TRACE_LOADED_OBJECTS", "1"), ("LD_WARN", "1")]);
        command.envs(self.library_path.iter().map(|value| ("LD_LIBRARY_PATH", value)));
        let Ok(output) = command.current_dir(&self.directory).stdin(Stdio::null()).output() else {
            return Listing::default();
        };
        let mut printed =
            String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        for (link, directory) in links {
            printed =
                printed.replace(&*link.path().to_string_lossy(), &directory.to_string_lossy());
        }
        Listing::parse(&printed, &self.executable)
    }

    fn has_loaded(&self, driver: &Path) -> bool {
        // A link such as `libx.so.2` leads to `libx.so.2.1`, which is how the kernel names it.
        let starts_alike = |loaded: &Path| {
            loaded
                .file_name()
                .is_some_and(|name| name.as_bytes().starts_with(driver.as_os_str().as_bytes()))
        };
        let file = self.directory.join(driver).canonicalize().ok();
        self.loaded.iter().any(|loaded| Some(loaded) == file.as_ref() || starts_alike(loaded))
    }

    /// None if the driver loads here.
    pub fn failure(&self, driver: &Path) -> Option<DriverFailure> {
        let alone = Self { executable: std::env::current_exe().ok()?, ..self.clone() }
            .list(&[driver.into()]);
        // The linker reuses the first library with the name that a driver needs, wherever it came from.
        let present: BTreeMap<_, _> = self
            .loaded
            .iter()
            .rev()
            .filter_map(|path| Some((elf_file::soname(path)?, path)))
            .collect();
        let mut preloaded = Vec::new();
        let inside = loop {
            let listing = self.list(&[&preloaded[..], &[driver.into()]].concat());
            let displaced = listing.libraries.iter().filter_map(|(name, found)| {
                present.get(name).filter(|had| !found.as_ref().is_some_and(|it| is_same(it, had)))
            });
            let more: Vec<_> =
                displaced.map(|&it| it.clone()).filter(|it| !preloaded.contains(it)).collect();
            if more.is_empty() {
                break listing;
            }
            preloaded.extend(more);
        };
        inside.errors.first()?;
        // Errors that also occur without the driver are not the driver's.
        let without = self.list(&preloaded).errors;
        let reason = inside.errors.into_iter().find(|error| !without.contains(error))?;

        let conflict = |(name, own): (&String, &Option<PathBuf>)| {
            let had =
                present.get(name).copied().or_else(|| inside.libraries.get(name)?.as_ref())?;
            let own = own.as_ref().filter(|own| !is_same(own, had))?;
            // Search paths are often like `$ORIGIN/..`.
            let own =
                self.directory.join(own.parent()?).canonicalize().ok()?.join(own.file_name()?);
            Some((had.display().to_string(), own.display().to_string()))
        };
        let mut conflicts: Vec<_> = alone
            .libraries
            .iter()
            .filter(|_| alone.errors.is_empty())
            .filter_map(conflict)
            .collect();
        if conflicts.iter().any(|(had, _)| reason.contains(had)) {
            conflicts.retain(|(had, _)| reason.contains(had));
        }
        let driver = driver.display().to_string();
        Some(DriverFailure { process: ProcessId::default(), driver, reason, conflicts })
    }
}

fn variable(recording: &Recording, name: &str) -> Option<OsString> {
    let (_, value) =
        recording.process.env.iter().find(|(known, _)| known[..] == *name.as_bytes())?;
    Some(OsStr::from_bytes(value).into())
}

/// Adds to `trace` the registered drivers that its processes could not load, and returns those. Only
/// processes of this boot and this processor are looked at: any other has other files.
pub fn complete(trace: &mut Trace) -> Vec<DriverFailure> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let is_eligible = |it: &&Recording| {
        !it.process.boot.is_empty()
            && it.process.boot == boot.trim()
            && !elf_file::is_for_another_processor(OsStr::from_bytes(&it.process.exe).as_ref())
            && !trace.driver_failures.iter().any(|known| known.process == it.id)
    };
    let (mut found, mut asked) = (Vec::new(), HashMap::new());
    for recording in trace.processes.iter().map(|process| &process.recording).filter(is_eligible) {
        let context = LinkContext::of_process(recording);
        let (_, icds) = icd::find_for(|name| variable(recording, name), &context.directory);
        for driver in
            icds.into_iter().flat_map(|icd| icd.library).filter(|it| !context.has_loaded(it))
        {
            let failure = asked
                .entry((context.clone(), driver.clone()))
                .or_insert_with(|| context.failure(&driver));
            found.extend(failure.clone().map(|it| DriverFailure { process: recording.id, ..it }));
        }
    }
    trace.driver_failures.extend(found.clone());
    found
}
