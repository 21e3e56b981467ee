//! Collects the programs and their builds for the report. Programs with the same code are listed once.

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
    /// By kernel's name: the programs that its launches came from, each with its options.
    kernels: BTreeMap<Arc<str>, BTreeSet<(usize, String)>>,
    #[serde(skip)]
    launched: FxHashSet<(Arc<str>, u64)>,
    /// Whether anything was left out because of the budget.
    is_cut: bool,
    #[serde(skip)]
    positions: FxHashMap<u64, usize>,
    #[serde(skip)]
    builds: FxHashSet<(usize, Build)>,
    #[serde(skip)]
    used: usize,
}

impl ProgramSources {
    fn afford(&mut self, bytes: usize) -> Option<()> {
        let after = self.used + bytes + OVERHEAD;
        self.is_cut |= after > BUDGET;
        (after <= BUDGET).then(|| self.used = after)
    }

    fn add_program(&mut self, pid: u32, program: &Program) -> Option<()> {
        let code = &program.code;
        if !self.positions.contains_key(&code.digest()) {
            self.afford(code.source.as_ref().map_or(0, Vec::len))?;
            self.positions.insert(code.digest(), self.programs.len());
            self.programs.push(ProgramSource {
                program: program.object.to_string(),
                pid,
                kernels: program
                    .kernel_names()
                    .into_iter()
                    .map(|it| collector::kernel_name::short(it).into())
                    .collect(),
                text: code.source.as_deref().map(escape::lines),
                builds: Vec::new(),
            });
        }
        let logs = program.logs.values().map(|log| escape::lines(log.trim_ascii()));
        let build = Build {
            options: escape::line(program.options.as_deref().unwrap_or_default()),
            log: logs.filter(|log| !log.is_empty()).collect::<Vec<_>>().join("\n"),
        };
        let key = (self.positions[&code.digest()], build);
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
        (!self.is_cut
            && self.launched.insert((command.label.clone(), variants::program_of(command)?.0)))
        .then_some(())?;
        self.add_program(command.process.pid, program);
        let options = escape::line(program.options.as_deref().unwrap_or_default());
        self.afford(options.len())?;
        let position = *self.positions.get(&program.code.digest())?;
        self.kernels.entry(command.label.clone()).or_default().insert((position, options));
        Some(())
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
