//! Runs a launch under Oclgrind's detectors, and folds what they report by line.

use super::Simulation;
use crate::launch::faults::{Access, Examination, Fault, Place};
use crate::launch::report::Report;
use crate::numbers::element::Element;
use crate::script::{Slice, Step};
use anyhow::{Result, bail};
use collector::api::Type;
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

/// Oclgrind reports no more than this many in one run.
const MAX_REPORTS: &str = "200000";

/// Oclgrind numbers buffers and images from 1 as they are created, and puts each at its number times this.
const SPACING: u64 = 1 << 48;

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

impl Access {
    /// The one at an address, in the argument that is nearest.
    fn at(address: u64, slice: &Slice) -> Option<Self> {
        let created =
            slice.script.steps.iter().flat_map(Step::calls).filter_map(|call| call.result);
        let mut roots = created.filter(|&it| it.kind.is_memory() && slice.script.root(it).0 == it);
        let number = address.wrapping_add(SPACING / 2) / SPACING;
        let root =
            roots.nth(number.checked_sub(1)? as usize).filter(|it| it.kind == Type::Buffer)?;
        let parts = slice
            .parts_of(root)
            .map(|(region, origin, size)| (region, number * SPACING + origin, size));
        let (region, start, size) = parts.min_by_key(|&(_, start, size)| {
            start.saturating_sub(address).max(address.saturating_sub(start + size))
        })?;
        let &(index, offset) = region.arguments.first()?;
        let declared = slice.launch.kernel.parameters().get(index);
        let stride = declared.and_then(|it| Element::parse(&it.ty)).map(|it| it.stride() as u64);
        Some(Self {
            argument: slice.launch.argument_name(index),
            index: (address.wrapping_sub(start + offset) as i64)
                .div_euclid(stride.unwrap_or(1) as i64),
            size: size.saturating_sub(offset) / stride.unwrap_or(1),
            is_type_known: stride.is_some(),
        })
    }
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
            let found = simulation.listing.find(number);
            let (location, source) = found.map(|(place, text)| (place, text.trim().into())).unzip();
            places.push(Place {
                location,
                source,
                work_item: work_item.take(),
                callers: Vec::new(),
            });
        }
    }
    // The simulator's addresses mean nothing to the user.
    let message = match kind {
        "fatal" => lines.iter().skip(1).map(|line| line.trim()).take(1).collect(),
        _ => head.split(" address 0x").next()?.replace(" at ", " in ").trim().into(),
    };
    let address = head.split_once(" global memory address 0x").filter(|_| kind == "out-of-bounds");
    let address = address.and_then(|(_, digits)| u64::from_str_radix(digits.trim(), 16).ok());
    Some(Fault {
        kind,
        severity: "error",
        message,
        count: 1,
        places,
        access: None,
        help: None,
        address,
    })
}

impl Examination {
    fn add(&mut self, fault: Fault) {
        let lines =
            |it: &Fault| BTreeSet::from_iter(it.places.iter().map(|it| it.location.clone()));
        let is_same = |it: &&mut Fault| it.message == fault.message && lines(it) == lines(&fault);
        match self.faults.iter_mut().find(is_same) {
            Some(known) => known.count += 1,
            None => self.faults.push(fault),
        }
    }

    /// Returns why the run did not come to its end.
    fn run(
        &mut self,
        simulation: &Simulation,
        flags: &[&str],
        fills_fresh: bool,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<anyhow::Error>> {
        let log = simulation.scratch.path().join("log");
        let mut command = super::command(&[flags, &["--max-errors", MAX_REPORTS]].concat())?;
        command.stdout(Stdio::null()).stderr(std::fs::File::create(&log)?);
        let run = simulation.start(command, fills_fresh).and_then(|mut it| it.wait_for_end());
        let (mut message, mut fatal) = (Vec::<String>::new(), None);
        let lines = BufReader::new(std::fs::File::open(&log)?).split(b'\n').map_while(Result::ok);
        let lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
        for line in lines.chain(["the end".into()]) {
            let is_fatal = matches!(&message[..], [head] if head.starts_with("OCLGRIND FATAL"));
            if !line.is_empty() && !line.starts_with(char::is_whitespace) && !is_fatal {
                match parse(&std::mem::take(&mut message), simulation) {
                    Some(fault) if fault.kind == "fatal" => fatal = Some(fault.message),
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
        simulation.failure(run, fatal)
    }

    /// Finds the arguments that accesses went beyond. An atomic operation, or `+=`, counts once.
    fn name_accesses(&mut self, slice: &Slice) {
        let key = |it: &Fault| Some((it.address?, it.places.first()?.location.clone()));
        let is_write = |it: &&Fault| it.message.starts_with("Invalid write");
        let written: Vec<_> = self.faults.iter().filter(is_write).filter_map(key).collect();
        self.faults.retain(|it| is_write(&it) || key(it).is_none_or(|key| !written.contains(&key)));

        for fault in &mut self.faults {
            fault.access = fault.address.and_then(|address| Access::at(address, slice));
        }
    }

    /// The detector of uninitialised values knows fewer instructions than the simulator does, so it
    /// has a run of its own.
    pub fn of(simulation: &Simulation, is_quick: bool) -> Result<Self> {
        let (mut examination, quick) =
            (Self::default(), if is_quick { &["--quick"][..] } else { &[] });
        let failure =
            examination.run(simulation, &[quick, &["--data-races"]].concat(), true, |_| true)?;
        let has_invalid_read =
            examination.faults.iter().any(|it| it.message.starts_with("Invalid read"));
        examination.name_accesses(&simulation.slice);
        if let Some(error) = failure {
            if examination.faults.is_empty() {
                bail!(error);
            }
            examination.caveats.push(format!("the simulation ended early: {}", first_line(&error)));
            return Ok(examination);
        }

        if has_invalid_read {
            let why =
                "uninitialised values were not looked for: a read out of bounds gives such values";
            examination.caveats.push(why.into());
        } else {
            let flags = [quick, &["--uninitialized"]].concat();
            let failure =
                examination.run(simulation, &flags, false, |kind| kind == "uninitialised")?;
            examination.caveats.extend(failure.map(|error| {
                format!("the search for uninitialised values ended early: {}", first_line(&error))
            }));
        }
        let has = |kind| examination.faults.iter().any(|fault| fault.kind == kind);
        let caveats = [
            (is_quick, "only the first and the last work-group were run"),
            (
                has("uninitialised"),
                "Oclgrind also counts a structure's padding, and some reads of images, as uninitialised",
            ),
            (has("data-race"), "Oclgrind also counts a plain read before atomic_cmpxchg as a race"),
        ];
        examination.caveats.extend(caveats.into_iter().filter(|it| it.0).map(|it| it.1.into()));
        examination.caveats.dedup();
        Ok(examination)
    }
}

impl Simulation {
    /// Runs the launch under Oclgrind's detectors.
    pub fn report(&self, is_quick: bool) -> Result<Report> {
        let (mut report, examination) =
            (Report::new(&self.slice), Examination::of(self, is_quick)?);
        report.examination.caveats.extend(examination.caveats);
        (report.examination.faults, report.was_sanitized) = (examination.faults, true);
        Ok(report)
    }
}

fn first_line(error: &anyhow::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().into()
}
