//! The prompt in a kernel. It moves through the record of one work-item, which the real device has made.

mod breakpoints;
mod inspection;
mod moves;
mod printing;
mod stores;

pub use printing::print;

use super::console::{Console, Vocabulary};
use super::foreground::{self, Foreground};
use super::help;
use crate::array_file;
use crate::launch::library;
use anyhow::{Context, Result, bail};
use breakpoints::Point;
use kernel::record::Usage;
use kernel::syntax::{Expression, Place};
use machine::choice::Device;
use moves::{Direction, Stride};
use replay::arrays::Format;
use replay::debug::watch::{Nth, WatchRequest};
use replay::debug::{Breakpoint, Debuggee, History, Host, Moment};
use replay::script::{Slice, Store};
use std::collections::BTreeMap;
use std::path::Path;

pub const HOST: Host = Host { prepare: |_| {}, library: library::path };

/// Where the prompt opens.
#[derive(Default)]
pub struct Start<'a> {
    pub work_item: Option<&'a str>,
    pub line: Option<&'a str>,
}

struct KernelPrompt<'a> {
    console: &'a mut Console,
    debuggee: Debuggee,
    history: History,
    /// The frame that `up` and `down` have chosen, counted from the innermost.
    frame: usize,
    points: BTreeMap<u32, Point>,
    /// All the breakpoints without a condition, as one. It is made when it is needed.
    plain_breakpoints: Option<Breakpoint>,
    /// How many breakpoints and watchpoints have been set.
    count: u32,
    /// The command before this one has set a breakpoint, and has gone to its first hit.
    has_just_hit: Option<u32>,
    /// The line after those that `list` has shown.
    listed: Option<Place>,
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

fn count(text: &str) -> Result<u64> {
    if text.is_empty() {
        Ok(1)
    } else {
        text.parse().with_context(|| format!("{text:?} is no count"))
    }
}

/// Gives the terminal to the interpreter, so that Ctrl-C ends the run and not the debugger.
fn lend_terminal(debuggee: &mut Debuggee, console: &Console) -> Option<Foreground> {
    console
        .is_interactive()
        .then(|| Foreground::lent_to(debuggee.session.runner().ok()?.process()))?
}

impl KernelPrompt<'_> {
    fn say(&self, text: &str) {
        self.console.say(text);
    }

    fn say_notes(&mut self) {
        self.debuggee.take_notes().iter().for_each(|note| self.say(&format!("note: {note}")));
    }

    /// The chosen frame's index in the state.
    fn frame_index(&self) -> usize {
        self.history.state().frames.len().saturating_sub(self.frame + 1)
    }

    /// The debuggee, with the moment at which the chosen frame's statement began.
    fn moment(&mut self) -> (&mut Debuggee, Moment<'_>) {
        let moment = Moment::of(self.history.item(), self.history.state(), self.frame_index());
        (&mut self.debuggee, moment)
    }

    fn expression(&mut self, text: &str) -> Result<Expression> {
        let (debuggee, moment) = self.moment();
        debuggee.expression(text, moment.stop, Usage::Print)
    }

    fn item_name(&self) -> String {
        self.debuggee.grid.name(self.history.item())
    }

    /// Records a work-item, unless it is the current one, and goes to its start.
    fn switch_to(&mut self, item: u64) -> Result<()> {
        if item == self.history.item() {
            return self.history.seek(&mut self.debuggee, 0);
        }
        self.history = History::new(&mut self.debuggee, item)?;
        Ok(())
    }

    /// `LINE:EXPR [--nth N] [-o FILE]`.
    fn watch_all(&mut self, operands: &str) -> Result<()> {
        let flags = [" --nth ", " -o "].iter().filter_map(|it| operands.find(it)).min();
        let (request, flags) = operands.split_at(flags.unwrap_or(operands.len()));
        let (mut nth, mut file, flags) = (Nth::Number(1), None, shell_words::split(flags)?);
        for pair in flags.chunks(2) {
            match pair {
                [flag, number] if flag == "--nth" => {
                    nth = number.parse().map_err(anyhow::Error::msg)?
                }
                [flag, path] if flag == "-o" => {
                    file = Some(Format::required(path.as_ref()).map(|_| Path::new(path))?)
                }
                _ => bail!("usage: watch LINE:EXPR [--nth N] [-o FILE]"),
            }
        }
        let watch = self.debuggee.watch(&request.parse().map_err(anyhow::Error::msg)?, nth)?;
        self.say(&watch.lines().join("\n"));
        file.map_or(Ok(()), |path| {
            array_file::save(&watch.values, path).map(|lines| self.say(&lines.join("\n")))
        })
    }

    /// False for `quit`.
    fn execute(&mut self, line: &str) -> Result<bool> {
        let (word, operands) = split_word(line);
        let (usage, short, _) = help::find(help::IN_KERNEL, word)
            .with_context(|| format!("{word:?} is no command; `help` lists them"))?;
        let (has_just_hit, name) = (
            self.has_just_hit.take(),
            if word == *short { usage.split([' ', '|']).next().unwrap_or(word) } else { word },
        );
        match (name, operands) {
            ("quit", "") => return Ok(false),
            ("help", _) => self.say(&help::text(help::IN_KERNEL, Some(operands))),
            ("step", _) => self.step(Direction::Forward, Stride::Into, count(operands)?)?,
            ("next", _) => self.step(Direction::Forward, Stride::Over, count(operands)?)?,
            ("finish", "") => self.finish()?,
            ("reverse-step", _) => {
                self.step(Direction::Backward, Stride::Into, count(operands)?)?
            }
            ("reverse-next", _) => {
                self.step(Direction::Backward, Stride::Over, count(operands)?)?
            }
            ("continue", "") => match has_just_hit {
                Some(number) => self.announce_hit(number),
                None => self.resume(Direction::Forward)?,
            },
            ("reverse-continue", "") => self.resume(Direction::Backward)?,
            ("workitem", "") => self.info("")?,
            ("workitem", _) => {
                self.switch_to(self.debuggee.grid.index(operands)?)?;
                self.arrive(Some(format!("Switched to work-item: {}", self.item_name())));
            }
            ("break", _) => self.add_breakpoint(operands)?,
            ("watch", _) if operands.parse::<WatchRequest>().is_ok() => self.watch_all(operands)?,
            ("watch", _) if !operands.is_empty() => self.add_watchpoint(operands)?,
            ("delete", _) => self.delete(operands)?,
            ("writer", _) if !operands.is_empty() => self.go_to_writer(operands)?,
            ("print", _) if !operands.is_empty() => {
                let (debuggee, moment) = self.moment();
                let lines = print(debuggee, &moment, operands)?;
                self.say(&lines.join("\n"));
            }
            ("save", _) if !operands.is_empty() => self.save(operands)?,
            ("gmem" | "lmem" | "pmem", _) => self.dump(name, operands)?,
            ("info", _) => self.info(operands)?,
            ("backtrace", "") => self.backtrace(),
            ("up" | "down" | "frame", _) => self.choose_frame(name, operands)?,
            ("list", _) => self.list(operands)?,
            _ => bail!("usage: {usage}"),
        }
        Ok(true)
    }

    fn vocabulary(&self) -> Vocabulary {
        let (outline, stop) =
            (&self.debuggee.outline, self.history.state().frames[self.frame_index()].stop);
        let variables = outline.visible(stop).into_iter().map(|it| &outline.program()[it].name);
        let functions = outline.functions.iter().map(|&it| &outline.program()[it].name);
        let operands = variables
            .chain(functions)
            .map(ToString::to_string)
            .chain(["locals", "args", "break"].map(Into::into));
        Vocabulary { commands: help::names(help::IN_KERNEL), operands: operands.collect() }
    }
}

/// Returns at `quit`, or at the end of the input.
pub fn enter(
    slice: &Slice,
    store: &mut Store,
    device: &Device,
    console: &mut Console,
    start: Start,
) -> Result<()> {
    let host = if console.is_interactive() {
        Host { prepare: foreground::interruptible, ..HOST }
    } else {
        HOST
    };
    let mut debuggee = Debuggee::open(slice, store, device, host)?;
    let item = start.work_item.map_or(Ok(0), |it| debuggee.grid.index(it))?;
    let terminal = lend_terminal(&mut debuggee, console);
    if let Some(line) = start.line {
        let stop = debuggee.outline.stops_on(line)?.by_function[0][0];
        let named = debuggee.outline.places(line).ok().map(|it| it[0]);
        debuggee.record_also(false, Some(named.unwrap_or(debuggee.outline[stop].place)))?;
    }
    let history = History::new(&mut debuggee, item)?;
    let (title, name) = (slice.title(), debuggee.grid.name(item));
    console.say(&format!(
        "Entering {title} on {}, at work-item {name}; `quit` leaves it.",
        device.name.device
    ));
    slice.circumstances.omissions.iter().for_each(|it| console.say(&format!("Not captured: {it}")));
    let mut prompt = KernelPrompt {
        console,
        debuggee,
        history,
        frame: 0,
        points: BTreeMap::new(),
        plain_breakpoints: None,
        count: 0,
        has_just_hit: None,
        listed: None,
    };
    match start.line {
        Some(line) => prompt.open_at(line, start.work_item.is_some())?,
        None => prompt.arrive(None),
    }
    drop(terminal);
    while let Some(line) = {
        let vocabulary = prompt.vocabulary();
        prompt.console.read("(kernel) ", &vocabulary)
    } {
        let terminal = lend_terminal(&mut prompt.debuggee, prompt.console);
        let outcome = prompt.execute(&line);
        drop(terminal);
        prompt.say_notes();
        match outcome {
            Ok(true) => {}
            Ok(false) => break,
            Err(error) => prompt.say(&format!("error: {error:#}")),
        }
    }
    Ok(())
}
