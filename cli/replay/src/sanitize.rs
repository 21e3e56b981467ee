//! Runs a launch under Oclgrind's detectors, and folds what they report by line.

use crate::capture::Capture;
use crate::element::Element;
use crate::job::{Progress, Task};
use crate::oclgrind::{self, Simulation};
use anyhow::{Result, bail};
use collector::format::capture::Argument;
use serde::Serialize;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

/// Oclgrind reports no more than this many in one run.
const MAX_REPORTS: &str = "200000";

/// Oclgrind's buffers lie twice as far apart.
const REACH: u64 = 1 << 47;

/// The start of each of Oclgrind's messages, with its kind.
const KINDS: [(&str, &str); 10] = [
    ("Invalid read of size", "out-of-bounds"),
    ("Invalid write of size", "out-of-bounds"),
    ("Index (", "out-of-bounds"),
    ("Read-write data race", "data-race"),
    ("Write-write data race", "data-race"),
    ("Uninitialized", "uninitialised"),
    ("Controlflow depends on uninit", "uninitialised"),
    ("Instruction depends on an uninit", "uninitialised"),
    ("Work-group divergence", "divergence"),
    ("OCLGRIND FATAL ERROR", "fatal"),
];

/// The reports of one kind from one line. The names of the fields are keys of `replay --json`.
#[derive(Serialize)]
pub struct Fault {
    pub kind: &'static str,
    pub message: String,
    pub count: u64,
    /// The first of each side: a race has two.
    pub places: Vec<Place>,
    /// The first that was out of bounds.
    pub access: Option<Access>,
    /// The simulator's, in global memory.
    #[serde(skip)]
    address: Option<u64>,
}

/// An element of an argument that has no such element.
#[derive(Serialize)]
pub struct Access {
    pub argument: String,
    pub index: i64,
    pub size: u64,
    /// Without a type, both count bytes.
    pub is_type_known: bool,
}

impl Access {
    /// The one at an address, in the argument that is nearest. `starts` are the regions' addresses.
    fn at(address: u64, starts: &[u64], capture: &Capture) -> Option<Self> {
        let regions = capture
            .launch
            .regions
            .iter()
            .zip(starts)
            .enumerate()
            .filter(|(_, (_, start))| **start != 0);
        let distance = |start: u64, size| {
            start.saturating_sub(address).max(address.saturating_sub(start + size))
        };
        let (position, (region, &start)) =
            regions.min_by_key(|(_, (it, start))| distance(**start, it.size))?;
        let index = capture
            .arguments_of(position)
            .next()
            .filter(|_| distance(start, region.size) < REACH)?;
        let Argument::Memory(_, offset) = capture.launch.arguments[index] else { return None };
        let declared = capture.kernel.as_ref().and_then(|kernel| kernel.parameters().get(index));
        let stride = declared.and_then(|it| Element::parse(&it.ty)).map(|it| it.stride() as u64);
        Some(Self {
            argument: declared.map_or(format!("argument {index}"), |it| it.name.clone()),
            index: (address.wrapping_sub(start + offset) as i64)
                .div_euclid(stride.unwrap_or(1) as i64),
            size: region.size.saturating_sub(offset) / stride.unwrap_or(1),
            is_type_known: stride.is_some(),
        })
    }
}

impl std::fmt::Display for Access {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { argument, index, size, .. } = self;
        match self.is_type_known {
            true => write!(out, "{argument}[{index}], of {size}"),
            false => write!(out, "byte {index} of {argument}, which has {size}"),
        }
    }
}

#[derive(Serialize)]
pub struct Place {
    pub location: Option<String>,
    pub source: Option<String>,
    pub work_item: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Verdict {
    pub faults: Vec<Fault>,
    /// What was not examined.
    pub caveats: Vec<String>,
}

/// One message: a line at the margin, and those below it that are indented.
fn parse(lines: &[String], simulation: &Simulation) -> Option<Fault> {
    let (head, rest) = lines.split_first()?;
    let kind =
        KINDS.iter().find(|(start, _)| head.starts_with(start)).map_or("other", |(_, kind)| kind);
    let (mut places, mut work_item) = (Vec::new(), None);
    for line in rest.iter().map(|line| line.trim()) {
        if let Some((_, id)) = line.split_once("Global(") {
            work_item = id.split(')').next().map(|id| format!("({id})"));
        } else if let Some(number) =
            line.strip_prefix("At line ").and_then(|it| it.split(' ').next()?.parse().ok())
        {
            let (location, source) = simulation
                .listing
                .find(number)
                .map(|(place, text)| (place, text.trim().into()))
                .unzip();
            places.push(Place { location, source, work_item: work_item.take() });
        }
    }
    // The simulator's addresses mean nothing to the user.
    let message = match kind {
        "fatal" => lines.iter().skip(1).map(|line| line.trim()).take(1).collect(),
        _ => head.split(" address 0x").next()?.replace(" at ", " in ").trim().into(),
    };
    let address = head.split_once(" global memory address 0x").filter(|_| kind == "out-of-bounds");
    let address = address.and_then(|(_, digits)| u64::from_str_radix(digits.trim(), 16).ok());
    Some(Fault { kind, message, count: 1, places, access: None, address })
}

impl Verdict {
    fn add(&mut self, fault: Fault) {
        let lines = |fault: &Fault| {
            fault
                .places
                .iter()
                .map(|place| place.location.clone())
                .collect::<std::collections::BTreeSet<_>>()
        };
        match self
            .faults
            .iter_mut()
            .find(|known| known.message == fault.message && lines(known) == lines(&fault))
        {
            Some(known) => known.count += 1,
            None => self.faults.push(fault),
        }
    }

    /// Returns why the run did not come to its end.
    fn run(
        &mut self,
        simulation: &Simulation,
        flags: &[&str],
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<anyhow::Error>> {
        let log = simulation.directory.join("log");
        let mut command = simulation.command(&[flags, &["--max-errors", MAX_REPORTS]].concat())?;
        command
            .env_remove("OCLGRIND_LOG")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(std::fs::File::create(&log)?);
        let mut progress =
            Progress::after(simulation.directory, oclgrind::spawn(&mut command)?.wait()?)?;
        let mut message: Vec<String> = Vec::new();
        let lines = std::fs::File::open(&log)
            .into_iter()
            .flat_map(|log| BufReader::new(log).split(b'\n'))
            .map_while(Result::ok);
        for line in
            lines.map(|line| String::from_utf8_lossy(&line).into_owned()).chain(["the end".into()])
        {
            let is_fatal = message.first().is_some_and(|head| head.starts_with("OCLGRIND FATAL"))
                && message.len() == 1;
            if !line.is_empty() && !line.starts_with(char::is_whitespace) && !is_fatal {
                match parse(&std::mem::take(&mut message), simulation) {
                    Some(fault) if fault.kind == "fatal" => progress.error = Some(fault.message),
                    Some(fault) if fault.message.starts_with("Oclgrind:") => self
                        .caveats
                        .push(format!("only the first {MAX_REPORTS} reports were counted")),
                    // The compiler writes here too.
                    Some(fault) if fault.kind == "other" && fault.places.is_empty() => {}
                    Some(fault) if wanted(fault.kind) => self.add(fault),
                    _ => {}
                }
            }
            message.extend(Some(line).filter(|line| !line.trim().is_empty()));
        }
        Ok(simulation.failure(&progress))
    }

    /// Finds the arguments that accesses went beyond. An atomic operation, or `+=`, counts once.
    fn name_accesses(&mut self, simulation: &mut Simulation, capture: &Capture) -> Result<()> {
        if self.faults.iter().all(|fault| fault.address.is_none()) {
            return Ok(());
        }
        let key = |it: &Fault| Some((it.address?, it.places.first()?.location.clone()));
        let is_write = |it: &&Fault| it.message.starts_with("Invalid write");
        let written: Vec<_> = self.faults.iter().filter(is_write).filter_map(key).collect();
        self.faults.retain(|it| is_write(&it) || key(it).is_none_or(|key| !written.contains(&key)));

        let task = std::mem::replace(&mut simulation.job.task, Task::TellAddresses);
        let mut command = simulation.command(&[])?;
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        simulation.job.task = task;
        let starts = Progress::after(simulation.directory, oclgrind::spawn(&mut command)?.wait()?)?
            .addresses;
        for fault in &mut self.faults {
            fault.access = fault.address.and_then(|address| Access::at(address, &starts, capture));
        }
        Ok(())
    }

    /// The detector of uninitialised values knows fewer instructions than the simulator does, so it
    /// has a run of its own.
    pub fn of(mut simulation: Simulation, capture: &Capture, is_quick: bool) -> Result<Self> {
        let (mut verdict, quick) = (Self::default(), if is_quick { &["--quick"][..] } else { &[] });
        let failure = verdict.run(&simulation, &[quick, &["--data-races"]].concat(), |_| true)?;
        let has_invalid_read =
            verdict.faults.iter().any(|it| it.message.starts_with("Invalid read"));
        verdict.name_accesses(&mut simulation, capture)?;
        if let Some(error) = failure {
            if verdict.faults.is_empty() {
                bail!(error);
            }
            verdict.caveats.push(format!("the simulation ended early: {}", first_line(&error)));
            return Ok(verdict);
        }
        simulation.job.left_blank.clone_from(&capture.is_fresh);
        if has_invalid_read {
            let why =
                "uninitialised values were not looked for: a read out of bounds gives such values";
            verdict.caveats.push(why.into());
        } else if let Some(error) =
            verdict.run(&simulation, &[quick, &["--uninitialized"]].concat(), |kind| {
                kind == "uninitialised"
            })?
        {
            verdict.caveats.push(format!(
                "the search for uninitialised values ended early: {}",
                first_line(&error)
            ));
        }
        verdict
            .caveats
            .extend(is_quick.then(|| "only the first and the last work-group were run".into()));
        let doubts = [
            (
                "uninitialised",
                "Oclgrind also counts a structure's padding, and some reads of images, as uninitialised",
            ),
            ("data-race", "Oclgrind also counts a plain read before atomic_cmpxchg as a race"),
        ];
        let doubts = doubts
            .into_iter()
            .filter(|(kind, _)| verdict.faults.iter().any(|fault| fault.kind == *kind));
        verdict.caveats.extend(doubts.map(|(_, doubt)| doubt.into()));
        verdict.caveats.dedup();
        Ok(verdict)
    }
}

fn first_line(error: &anyhow::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().into()
}
