//! Steps through a captured launch: passes commands to Oclgrind's debugger, and its answers back.

use super::console::{Console, Vocabulary};
use super::contents::DEFAULT_COUNT;
use super::expression::Expression;
use super::foreground::{self, Foreground};
use super::help;
use anyhow::{Context, Result, bail, ensure};
use replay::engine::Runner;
use replay::numbers::element::Element;
use replay::oclgrind::{self, Simulation};
use replay::program::recipe::Purpose;
use replay::script::{Slice, Store};
use std::collections::HashMap;
use std::io::{BufRead, BufReader, PipeReader, Write};
use std::process::Stdio;
use terminal::units;

/// Oclgrind shows no prompt on a pipe. Its error about this unknown command shows that it is ready for input.
const PROBE: &str = "cltrace-are-you-there";

/// The most elements of one expression. The command must fit into the pipe to Oclgrind.
const MAX_PRINTED: u64 = 1024;

struct Stepper {
    simulation: Simulation,
    runner: Runner,
    answers: BufReader<PipeReader>,
    is_running: bool,
    /// The message of Oclgrind's fatal error, if it has reported one.
    fatal: Option<String>,
    /// The parameters that are buffers, by name: their type and their length.
    arrays: HashMap<String, (Element, u64)>,
}

fn arrays(slice: &Slice) -> HashMap<String, (Element, u64)> {
    let each = slice.regions.iter().flat_map(|region| {
        region.arguments.iter().filter_map(|&(index, offset)| {
            let declared = slice.launch.kernel.parameters().get(index)?;
            let (element, size) = (Element::parse(&declared.ty)?, slice.memory(region).size);
            let length = size.saturating_sub(offset) / element.stride() as u64;
            Some((declared.name.clone(), (element, length)))
        })
    });
    each.collect()
}

impl Stepper {
    /// One of Oclgrind's lines, with the files' own names and numbers. None for filler.
    fn translate(&self, line: &str) -> Option<String> {
        let listing = &self.simulation.listing;
        match line.split_once('\t').and_then(|(number, _)| number.parse().ok()) {
            Some(number) if listing.is_main(number) => Some(
                listing.find(number).map_or(line.into(), |(_, text)| format!("{number}\t{text}")),
            ),
            Some(number) => listing.find(number).map(|(place, text)| format!("{place}\t{text}")),
            None if line == "Source line not available." => None,
            // With a source, Oclgrind shows an instruction only where that belongs to no line.
            None if line.starts_with("  %") && line.contains(" = alloca ") => {
                Some("It has not begun this function; `next` does.".into())
            }
            None => Some(self.simulation.translate(&line.replace(": Line ", " at line "))),
        }
    }

    /// Sends a command, and shows what comes until Oclgrind waits for the next one or ends.
    fn exchange(&mut self, command: &str, console: &Console) -> Result<()> {
        let _terminal = Foreground::lent_to(self.runner.process());
        let mut input = self.runner.process().stdin.as_ref().context("it has no input")?;
        // If Oclgrind has ended, the read below finds out.
        let _ = writeln!(input, "{command}\n{PROBE}");
        let (complaint, mut follows_fatal) = (format!("Unrecognized command '{PROBE}'\n"), false);
        loop {
            let mut line = Vec::new();
            if self.answers.read_until(b'\n', &mut line)? == 0 {
                return self.end(console);
            }
            let line = String::from_utf8_lossy(&line).replace("Delete all breakpoints? (y/n) ", "");
            let before_prompt = line.strip_suffix(&complaint);
            let text = before_prompt.unwrap_or(&line).trim_end_matches(['\r', '\n']);
            if std::mem::replace(&mut follows_fatal, text.starts_with("OCLGRIND FATAL ERROR")) {
                self.fatal = Some(text.trim().into());
            }
            self.translate(text).filter(|text| !text.is_empty()).inspect(|text| console.say(text));
            if before_prompt.is_some() {
                return Ok(());
            }
        }
    }

    fn end(&mut self, console: &Console) -> Result<()> {
        self.is_running = false;
        if let Some(error) =
            self.simulation.failure(self.runner.wait_for_end(), self.fatal.take())?
        {
            return Err(error);
        }
        console.say("The kernel has finished; `quit` leaves it.");
        Ok(())
    }

    /// `LINE` or `FILE:LINE`, as Oclgrind numbers it.
    fn line(&self, operand: &str) -> Result<usize> {
        let listing = &self.simulation.listing;
        let number = match operand.rsplit_once(':') {
            Some((file, line)) => line.parse().ok().and_then(|line| listing.number(file, line)),
            None => operand.parse().ok().filter(|&line| line > 0 && listing.is_main(line)),
        };
        number.with_context(|| {
            format!("the program has no line {operand}; give LINE, or FILE:LINE for a header")
        })
    }

    /// Oclgrind takes one element at a time, and shows a pointer as its address.
    fn print_operands(&self, it: &Expression) -> Result<String> {
        let known = self.arrays.get(it.name);
        let own = known.map(|(element, _)| *element);
        ensure!(
            it.element.is_none_or(|element| Some(element) == own),
            "in a kernel, {} has only its own type",
            it.name
        );
        let (first, length) =
            (it.first.unwrap_or(0), known.map_or(u64::MAX, |(_, length)| *length));
        if known.is_none() && it.first.is_none() {
            return Ok(it.name.into());
        }
        ensure!(first < length, "{} has only {}", it.name, units::counted(length, "element"));
        let end =
            first.saturating_add(it.count.unwrap_or(DEFAULT_COUNT).min(MAX_PRINTED)).min(length);
        Ok((first..end).map(|index| format!("{}[{index}]", it.name)).collect::<Vec<_>>().join(" "))
    }

    /// Checks a command of the user's, and translates it for Oclgrind.
    fn oclgrind_command(&self, line: &str) -> Result<String> {
        ensure!(self.is_running, "the kernel has finished; `quit` leaves it");
        Ok(match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["break" | "b", "if", ..]
            | ["break" | "b", _, _, ..]
            | ["condition" | "tbreak" | "watch", ..] => bail!(
                "Oclgrind has no conditional breakpoints, and would stop every time, so none was set; use `break LINE`, and `workitem` to choose a work-item"
            ),
            [verb @ ("break" | "b" | "list" | "l"), operand] if operand != "-" => {
                format!("{verb} {}", self.line(operand)?)
            }
            ["print" | "p", ref words @ ..] if !words.is_empty() => {
                let each = Expression::list(words)?.into_iter().map(|it| self.print_operands(&it));
                format!("print {}", each.collect::<Result<Vec<_>>>()?.join(" "))
            }
            ["delete" | "d"] => "delete\ny".into(),
            ["workitem" | "wi", _, _, _, _, ..] => {
                bail!("a work-item has at most three coordinates")
            }
            _ => line.into(),
        })
    }
}

/// Returns at `quit`, or at the end of the input.
pub fn step(slice: &Slice, store: &mut Store, console: &mut Console) -> Result<()> {
    let simulation = Simulation::new(slice, store, Purpose::Step)?;
    let (answers, written) = std::io::pipe()?;
    let mut command = oclgrind::command(&["--interactive"])?;
    command.stdin(Stdio::piped()).stdout(written.try_clone()?).stderr(written);
    foreground::prepare(&mut command, None);
    let runner = simulation.start(command, true).map_err(|error| simulation.explain(error))?;
    let (answers, arrays) = (BufReader::new(answers), arrays(slice));
    let mut stepper =
        Stepper { simulation, runner, answers, is_running: true, fatal: None, arrays };

    console.say(&format!(
        "Entering {} in Oclgrind, at its first work-item; `quit` leaves it.",
        slice.title()
    ));
    for omission in &slice.circumstances.omissions {
        console.say(&format!("Not captured: {omission}"));
    }
    stepper.exchange("", console)?;
    let parameters = slice.launch.kernel.parameters().iter().map(|it| it.name.clone());
    let vocabulary =
        Vocabulary { commands: help::names(help::IN_KERNEL), operands: parameters.collect() };
    while let Some(line) = console.read("(kernel) ", &vocabulary) {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["quit" | "q"] => break,
            ["help" | "h", ref topic @ ..] => {
                console.say(&help::text(help::IN_KERNEL, topic.first().copied()))
            }
            _ => match stepper.oclgrind_command(&line) {
                Ok(command) => stepper.exchange(&command, console).unwrap_or_else(|error| {
                    console.say(&format!("error: {error:#}\n`quit` leaves the kernel."))
                }),
                Err(error) => console.say(&format!("error: {error:#}")),
            },
        }
    }
    Ok(())
}
