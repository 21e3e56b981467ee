//! The prompt at a stopped call.

use super::breakpoints::Breakpoints;
use super::channel::Channel;
use super::console::{Console, Vocabulary};
use super::contents::{self, Memory};
use super::expression::Expression;
use super::save::SaveRequest;
use super::view::View;
use super::{evaluation, gdb, help, stepper};
use analysis::check::RuleSelection;
use analysis::check::finding::CheckReport;
use anyhow::{Context, Result, anyhow, bail, ensure};
use collector::api::{FUNCTIONS, Role};
use collector::control::{Arrival, Link, Request};
use machine::choice::Devices;
use model::Trace;
use output::findings;
use replay::numbers::element::Element;
use replay::script::Store;
use std::sync::Mutex;
use terminal::{Progress, units};

/// How a stop ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Resume {
    Continue,
    Next,
    Detach,
    Kill,
}

pub struct Stop<'a> {
    pub channel: &'a Channel,
    pub console: &'a mut Console,
    pub breakpoints: &'a mut Breakpoints,
    pub view: &'a mut View,
    pub link: &'a mut Link,
    pub arrival: &'a Arrival,
    pub busy: &'a Mutex<()>,
}

impl Stop<'_> {
    /// Takes commands until one lets the application go on. So does the end of the input.
    pub fn prompt(&mut self, reason: &str) -> Result<Resume> {
        let Arrival { pid, tid, launch, has_failed, .. } = self.arrival;
        self.view.advance(self.arrival)?;
        let scene = self.view.scene(self.arrival)?;
        let what = match launch {
            _ if *has_failed => ", after a call that failed; `check` may say why".into(),
            Some((name, ordinal)) => format!(", before launch {ordinal} of kernel `{name}`"),
            None => String::new(),
        };
        self.console
            .say(&format!("{reason} in thread {tid} of process {pid}{what}\n{}", scene.location()));
        let fixed =
            FUNCTIONS.iter().map(|function| function.name).chain(Element::NAMES).chain(["error"]);
        let mut operands: Vec<_> = scene.words().into_iter().chain(fixed.map(Into::into)).collect();
        operands.sort();
        operands.dedup();
        let vocabulary = Vocabulary { commands: help::names(help::AT_A_CALL), operands };

        while let Some(line) = self.console.read("(cltrace) ", &vocabulary) {
            match self.execute(&line) {
                Ok(Some(resume)) => return Ok(resume),
                Ok(None) => {}
                Err(error) => self.console.say(&format!("error: {error:#}")),
            }
        }
        Ok(Resume::Detach)
    }

    fn execute(&mut self, line: &str) -> Result<Option<Resume>> {
        // An expression is not made of a shell's words.
        if let Some(("print" | "p", text)) = line.split_once(char::is_whitespace) {
            return self.print(text.trim()).map(|text| self.console.say(&text)).map(|()| None);
        }
        let words = shell_words::split(line)?;
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        // gdb's users will type `info break`.
        let words = words.strip_prefix(&["info"]).unwrap_or(&words);
        let (first, operands) = words.split_first().context("`help` lists the commands")?;
        let first = if *first == "breakpoints" { "break" } else { first };
        let (usage, ..) = help::find(help::AT_A_CALL, first)
            .with_context(|| format!("{first:?} is no command; `help` lists them"))?;
        let text = match (usage.split(' ').next().unwrap_or(usage), operands) {
            ("continue", []) => return Ok(Some(Resume::Continue)),
            ("next", []) => return Ok(Some(Resume::Next)),
            ("detach", []) => return Ok(Some(Resume::Detach)),
            ("quit", []) => return Ok(Some(Resume::Kill)),
            ("step", []) => match self.step() {
                // The script's next commands are the kernel's, and its `quit` would kill the application.
                Err(error) if self.arrival.launch.is_some() && !self.console.is_interactive() => {
                    self.console.say(&format!(
                        "error: {error:#}\nSkipping to the `quit` that leaves the kernel."
                    ));
                    while self
                        .console
                        .read("(skipped) ", &Vocabulary::default())
                        .is_some_and(|it| it != "quit" && it != "q")
                    {}
                    return Ok(None);
                }
                stepped => stepped?,
            },
            ("gdb", _) => {
                let _busy = self.busy.lock();
                let caller = self.view.scene(self.arrival)?.call.caller();
                let is_interactive = self.console.is_interactive();
                match gdb::hand_over(
                    self.channel,
                    self.link,
                    self.arrival,
                    caller,
                    operands,
                    is_interactive,
                )? {
                    true => return Ok(Some(Resume::Continue)),
                    false => "gdb has ended, and the application is still stopped.".into(),
                }
            }
            ("break", [_, "if", ..]) => bail!(
                "a breakpoint takes no condition, so none was set; kernel:NAME:N stops at one launch"
            ),
            ("break", []) => {
                let mut lines = String::new();
                for (number, (it, hits)) in &self.breakpoints.all {
                    lines +=
                        &format!("Breakpoint {number}: {it}, {}\n", units::counted(*hits, "hit"));
                }
                if lines.is_empty() { "There are no breakpoints.".into() } else { lines }
            }
            ("break", [what]) => format!(
                "Breakpoint {}: {what}",
                self.breakpoints.add(what.parse().map_err(anyhow::Error::msg)?)
            ),
            ("delete", _) => self.delete(operands)?,
            ("help", [] | [_]) => help::text(help::AT_A_CALL, operands.first().copied()),
            ("check", []) => self.check()?,
            (name, _) => self.show(name, operands)?.with_context(|| format!("usage: {usage}"))?,
        };
        self.console.say(&text);
        Ok(None)
    }

    /// Opens the trace afresh, as it is now.
    fn open_trace(&self) -> Result<Trace> {
        Trace::open(std::slice::from_ref(&self.view.path), &[], &Progress::hidden())
    }

    fn check(&self) -> Result<String> {
        let trace = self.open_trace()?;
        let mut choice = RuleSelection::errors();
        // A wait may be stuck only because the debugger has stopped the application.
        choice.enabled.retain(|rule| rule.info.id != "stuck-wait");
        let report = CheckReport::of(&trace, choice, &Default::default(), &Progress::hidden())?;
        Ok(anstream::adapter::strip_str(&findings::full(&report, (&trace, "TRACE"), true))
            .to_string())
    }

    /// Memory and numbers are read from the application. All else is evaluated by the kernel's device.
    fn print(&mut self, text: &str) -> Result<String> {
        let (scene, words) =
            (self.view.scene(self.arrival)?, Vec::from_iter(text.split_whitespace()));
        let names = Expression::list(&words)
            .ok()
            .filter(|all| all.iter().all(|it| contents::is_readable(&scene, it.name)));
        let Some(names) = names else {
            let devices = Devices::list()?;
            return evaluation::print(
                &scene,
                self.channel,
                self.link,
                devices.choose(None, &scene.device())?,
                text,
            );
        };
        let print = |it: Expression| match contents::value(&scene, it.name) {
            Some(value) => Ok(value),
            None => Memory::find(&scene, self.channel, self.link, it.name)?.print(&it),
        };
        names.into_iter().map(print).collect()
    }

    /// None if the operands do not suit the command.
    fn show(&mut self, command: &str, operands: &[&str]) -> Result<Option<String>> {
        let scene = self.view.scene(self.arrival)?;
        Ok(Some(match (command, operands) {
            ("backtrace", []) => scene.backtrace(),
            ("call", []) => scene.arguments(),
            ("objects", [] | [_]) => scene.objects(operands.first().copied()),
            ("kernel", [] | [_]) => scene.kernel_arguments(operands.first().copied())?,
            ("save", [memory, file, layout @ ..]) => {
                let request = SaveRequest::parse(file, layout)?;
                let global_size: Vec<_> = scene.call.words(Role::GlobalSize).collect();
                Memory::find(&scene, self.channel, self.link, memory)?
                    .save(&request, &global_size)?
            }
            _ => return Ok(None),
        }))
    }

    fn delete(&mut self, numbers: &[&str]) -> Result<String> {
        let all = &mut self.breakpoints.all;
        let find = |word: &&str| {
            word.parse()
                .ok()
                .filter(|it| all.contains_key(it))
                .with_context(|| format!("there is no breakpoint {word}"))
        };
        let (numbers, before) =
            (numbers.iter().map(find).collect::<Result<Vec<u32>>>()?, all.len());
        all.retain(|number, _| !numbers.is_empty() && !numbers.contains(number));
        Ok(format!("Deleted {}.", units::counted((before - all.len()) as u64, "breakpoint")))
    }

    fn step(&mut self) -> Result<String> {
        ensure!(
            self.arrival.launch.is_some(),
            "this call is no launch; `break kernel:NAME` stops at one, and `next` at the next call"
        );
        ensure!(!self.arrival.has_failed, "this launch has failed");
        self.channel.ask::<()>(self.link, &Request::Capture)?.map_err(|problem| {
            anyhow!("its inputs cannot be read: {problem}; `cltrace run --capture` waits for them, and `cltrace replay --step` steps")
        })?;
        let launch = self.view.advance(self.arrival)?;
        let lost = "the trace does not have its inputs; the disk may be full";
        let launch = launch.context(lost)?;
        // The view forgets the frames that it has read, and so cannot fetch the launch's bytes.
        let trace = self.open_trace()?;
        let process = trace.processes.iter().rfind(|it| it.pid == launch.pid).context(lost)?;
        let slice = launch.slice(&self.view.path)?;
        let (devices, mut store) = (Devices::list()?, Store::new(&trace, process.index));
        let device = devices.choose(None, &self.view.scene(self.arrival)?.device())?;
        stepper::enter(&slice, &mut store, device, self.console, Default::default())?;
        Ok(format!("Back in the application, still before {}.", slice.title()))
    }
}
