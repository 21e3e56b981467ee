//! Collects the programs and their builds for the report. Programs with the same code are listed once.

use super::kernels::KernelFile;
use analysis::variants;
use model::{Command, Program, TraceItem};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use terminal::escape;

/// The most bytes of sources, options and logs. Compressed, they take a fraction.
const BUDGET: usize = 6 << 20;
/// What an entry costs beyond its text.
const OVERHEAD: usize = 100;

#[derive(Serialize)]
struct ProgramSource {
    /// The first program object that had this code.
    program: String,
    pid: u32,
    kernels: Vec<String>,
    /// None for IL, binaries and linked programs.
    text: Option<String>,
    builds: Vec<Build>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Build {
    options: String,
    log: String,
}

#[derive(Default, Serialize)]
pub struct ProgramSources {
    programs: Vec<ProgramSource>,
    /// By kernel's name: the programs that have its code, each with its options and its own name.
    kernels: BTreeMap<Arc<str>, BTreeSet<(usize, String, String)>>,
    /// By kernel's name, and by the hash of a program's code and options.
    #[serde(skip)]
    launched: FxHashMap<(Arc<str>, u64), Arc<Program>>,
    /// Whether anything was left out because of the budget.
    is_cut: bool,
    #[serde(skip)]
    positions: FxHashMap<u64, usize>,
    #[serde(skip)]
    builds: FxHashSet<(usize, Build)>,
    #[serde(skip)]
    used: usize,
}

/// A source as the page shows it, with the lines that a compiler counts.
pub fn source_text(bytes: &[u8]) -> String {
    let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
    let lines = bytes.split(|&it| it == b'\n').map(|it| it.strip_suffix(b"\r").unwrap_or(it));
    escape::lines(&lines.collect::<Vec<_>>().join(&b'\n'))
}

/// A linked program has no code of its own, so its units tell it from another.
fn digest(program: &Program) -> u64 {
    let units = program.units.iter();
    units.fold(program.code.digest(), |all, unit| all.rotate_left(1) ^ unit.code.digest())
}

impl ProgramSources {
    fn afford(&mut self, bytes: usize) -> Option<()> {
        let after = self.used + bytes + OVERHEAD;
        self.is_cut |= after > BUDGET;
        (after <= BUDGET).then(|| self.used = after)
    }

    fn add_program(&mut self, pid: u32, program: &Program) -> Option<()> {
        let (code, digest) = (&program.code, digest(program));
        if !self.positions.contains_key(&digest) {
            self.afford(code.source.as_ref().map_or(0, Vec::len))?;
            self.positions.insert(digest, self.programs.len());
            self.programs.push(ProgramSource {
                program: program.object.to_string(),
                pid,
                kernels: program
                    .kernel_names()
                    .into_iter()
                    .map(|it| collector::kernel_name::short(it).into())
                    .collect(),
                text: code.source.as_deref().map(source_text),
                builds: Vec::new(),
            });
        }
        let logs = program.logs.values().map(|log| escape::lines(log.trim_ascii()));
        let build = Build {
            options: escape::line(program.options.as_deref().unwrap_or_default()),
            log: logs.filter(|log| !log.is_empty()).collect::<Vec<_>>().join("\n"),
        };
        let key = (self.positions[&digest], build);
        if program.builds > 0 && !self.builds.contains(&key) {
            self.afford(key.1.options.len() + key.1.log.len())?;
            let builds = &mut self.programs[key.0].builds;
            // A build is first delivered without its log, so replace that earlier entry.
            builds.retain(|old| old.options != key.1.options || !old.log.is_empty());
            builds.push(key.1.clone());
            self.builds.insert(key);
        }
        Some(())
    }

    fn add_launch(&mut self, command: &Command) -> Option<()> {
        let program = command.launch.as_ref()?.kernel.program.as_ref()?;
        let key = (command.label.clone(), variants::program_of(command)?.0);
        (!self.is_cut && !self.launched.contains_key(&key)).then_some(())?;
        self.launched.insert(key, program.clone());
        let mut units = program.units.iter();
        let program =
            units.find(|it| it.kernel_names().contains(&*command.label)).unwrap_or(program);
        self.add_program(command.process.pid, program);
        let options = escape::line(program.options.as_deref().unwrap_or_default());
        self.afford(options.len())?;
        let entry = (*self.positions.get(&digest(program))?, options, program.object.to_string());
        self.kernels.entry(command.label.clone()).or_default().insert(entry);
        Some(())
    }

    /// The sources and headers of these kernels, as far as a budget of their own allows.
    pub fn files_of<'a>(&self, kernels: BTreeSet<&'a str>) -> BTreeMap<&'a str, Vec<KernelFile>> {
        let mut launched = Vec::from_iter(self.launched.iter());
        launched.sort_by_key(|(key, program)| (program.object.number, *key));
        let (mut all, mut room) = (BTreeMap::<_, Vec<_>>::new(), BUDGET);
        for ((name, _), program) in launched {
            let Some(&name) = kernels.get(&**name) else { continue };
            for file in KernelFile::all_of(program) {
                let known = all.entry(name).or_default();
                if file.text.len() <= room && !known.contains(&file) {
                    room -= file.text.len();
                    known.push(file);
                }
            }
        }
        all
    }

    #[inline]
    pub fn add(&mut self, event: TraceItem) {
        match event {
            TraceItem::Program(process, program) => _ = self.add_program(process.pid, program),
            TraceItem::Command(command) => _ = self.add_launch(command),
            _ => {}
        }
    }
}
