//! `break`, `watch` and `delete`, and the reasons for which a move stops.

use super::moves::Direction;
use super::{KernelPrompt, split_word};
use anyhow::{Context, Result, bail};
use kernel::record::Object;
use kernel::syntax::Type;
use replay::debug::{Breakpoint, Debuggee, Span, State, Write};
use std::collections::BTreeMap;
use terminal::units;

pub enum Point {
    Break(Box<Breakpoint>),
    Watch(Watchpoint),
}

/// It stops wherever some bytes are written, even with the value that they had.
pub struct Watchpoint {
    text: String,
    ty: Type,
    spans: Vec<Span>,
}

/// A breakpoint that is met, or a write to what is watched.
pub struct Hit {
    /// Where a move backwards stops for it.
    pub position: u64,
    number: u32,
    write: Option<Write>,
}

impl Watchpoint {
    fn write<'s>(&self, debuggee: &Debuggee, state: &'s State) -> Option<&'s Write> {
        state
            .writes
            .iter()
            .rfind(|write| self.spans.iter().any(|it| debuggee.overlap(it, &write.span)))
    }
}

/// The last hit that a state shows before a position.
pub fn hit_before(
    points: &mut BTreeMap<u32, Point>,
    debuggee: &mut Debuggee,
    item: u64,
    state: &State,
    end: u64,
) -> Result<Option<Hit>> {
    let mut all = Vec::new();
    for (&number, point) in points.iter_mut().rev() {
        all.extend(match point {
            Point::Break(_) if state.position() >= end => None,
            Point::Break(it) => it.is_hit(debuggee, item, state)?.then(|| Hit {
                position: state.position(),
                number,
                write: None,
            }),
            Point::Watch(it) => it.write(debuggee, state).map(|it| Hit {
                position: it.position,
                number,
                write: Some(it.clone()),
            }),
        });
    }
    Ok(all.into_iter().filter(|it| it.position < end).max_by_key(|it| it.position))
}

impl KernelPrompt<'_> {
    pub fn breakpoint_here(&mut self) -> Result<Option<u32>> {
        for (&number, point) in &mut self.points {
            if let Point::Break(it) = point
                && it.is_hit(&mut self.debuggee, self.history.item(), self.history.state())?
            {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    /// Why a move forwards stops at the current state, if it does.
    pub fn reason_to_stop(&mut self) -> Result<Option<String>> {
        let mut reasons = Vec::from_iter(self.fault());
        for (&number, point) in &self.points {
            if let Point::Watch(it) = point
                && let Some(write) = it.write(&self.debuggee, self.history.state())
            {
                reasons.push(self.describe_write(number, write, Direction::Forward));
            }
        }
        reasons.extend(self.breakpoint_here()?.map(|it| self.describe_breakpoint(it)));
        Ok((!reasons.is_empty()).then(|| reasons.join("\n")))
    }

    pub fn describe_breakpoint(&self, number: u32) -> String {
        let outline = &self.debuggee.outline;
        let line = outline.line_name(outline[self.history.state().frame().stop].place);
        format!("Breakpoint {number} hit at {line} by work-item {}", self.item_name())
    }

    /// The value that a write has stored.
    pub fn written(&self, write: &Write) -> Option<(&Type, String)> {
        let (site, value) = write.value.as_ref()?;
        let ty = &self.history.site(*site)?.ty;
        Some((ty, self.debuggee.show(ty, &value.clone().into())))
    }

    fn describe_write(&self, number: u32, write: &Write, direction: Direction) -> String {
        let Some(Point::Watch(Watchpoint { text, ty, .. })) = self.points.get(&number) else {
            return String::new();
        };
        let line = self.debuggee.outline.line_name(write.place);
        let what = match (self.written(write), direction) {
            (None, _) => format!("{text} is declared after {line}, without a value"),
            (Some((own, value)), Direction::Forward) if own.kind == ty.kind => {
                format!("{line} has set {text} to {value}")
            }
            (Some((own, value)), Direction::Backward) if own.kind == ty.kind => {
                format!("{line} sets {text} to {value}")
            }
            (Some((_, value)), Direction::Forward) => {
                format!("{line} has changed {text}, by writing {value}")
            }
            (Some((_, value)), Direction::Backward) => {
                format!("{line} changes {text}, by writing {value}")
            }
        };
        format!("Watchpoint {number}: {what}")
    }

    pub fn describe_hit(&self, hit: &Hit) -> String {
        match &hit.write {
            Some(write) => self.describe_write(hit.number, write, Direction::Backward),
            None => self.describe_breakpoint(hit.number),
        }
    }

    pub fn announce_hit(&mut self, number: u32) {
        self.arrive(Some(self.describe_breakpoint(number)));
    }

    pub fn list_points(&self) {
        let lines = self.points.iter().map(|(number, point)| self.describe_point(*number, point));
        let lines: Vec<_> = lines.collect();
        self.say(&if lines.is_empty() {
            "There are no breakpoints.".into()
        } else {
            lines.join("\n")
        });
    }

    fn describe_point(&self, number: u32, point: &Point) -> String {
        match point {
            Point::Watch(it) => format!("Watchpoint {number}: {}", it.text),
            Point::Break(it) => {
                let (outline, condition) =
                    (&self.debuggee.outline, it.condition.as_ref().map(|it| format!(" if {it}")));
                format!(
                    "Breakpoint {number} at {}{}",
                    outline.line_name(outline[it.stop()].place),
                    condition.unwrap_or_default()
                )
            }
        }
    }

    fn add(&mut self, point: Point) -> (u32, String) {
        (self.count, self.plain_breakpoints) = (self.count + 1, None);
        let text = self.describe_point(self.count, &point);
        self.points.insert(self.count, point);
        (self.count, text)
    }

    /// Goes to a work-item's first hit of a breakpoint, past all others. False if it has none.
    fn go_to_first_hit(&mut self, breakpoint: &mut Breakpoint, item: u64) -> Result<bool> {
        self.switch_to(item)?;
        while !breakpoint.is_hit(&mut self.debuggee, item, self.history.state())? {
            if !self.history.advance(&mut self.debuggee)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `[LINE] [if CONDITION]`. Without a line it is the current one.
    pub fn add_breakpoint(&mut self, operands: &str) -> Result<()> {
        let condition_in = |text: &str| {
            let rest = text
                .strip_prefix("if")
                .filter(|it| it.is_empty() || it.starts_with([' ', '\t', '(']));
            rest.map(|it| it.trim().to_owned())
        };
        let (line, rest) =
            if condition_in(operands).is_some() { ("", operands) } else { split_word(operands) };
        let condition = condition_in(rest);
        if !rest.is_empty() && condition.as_ref().is_none_or(String::is_empty) {
            bail!("usage: break [[FILE:]LINE|FUNCTION] [if CONDITION]");
        }
        let (outline, stop) =
            (&self.debuggee.outline, self.history.state().frames[self.frame_index()].stop);
        let line = if line.is_empty() {
            outline.program().location(outline[stop].place)
        } else {
            line.into()
        };
        let mut breakpoint =
            Box::new(Breakpoint::new(&mut self.debuggee, &line, condition.as_deref())?);
        if condition.is_none() {
            let (_, text) = self.add(Point::Break(breakpoint));
            self.say_notes();
            self.say(&text);
            return Ok(());
        }
        let all = units::counted(self.debuggee.grid.count, "work-item");
        let met = breakpoint.work_items(&mut self.debuggee)?;
        let (count, first) = (units::count(met.count()), met.iter().next());
        let has_hit = first.map(|it| self.go_to_first_hit(&mut breakpoint, it)).transpose()?;
        let (number, text) = self.add(Point::Break(breakpoint));
        self.say(&format!("{text}: met by {count} of {all}"));
        match has_hit {
            Some(true) => {
                self.has_just_hit = Some(number);
                self.announce_hit(number)
            }
            Some(false) => self.arrive(Some(format!(
                "Work-item {} met it in one run, and not in the next: the runs disagree.",
                self.item_name()
            ))),
            None => {}
        }
        Ok(())
    }

    /// Goes to where a work-item first runs a line, or faults on it. Without `is_chosen`, that is the first
    /// work-item which runs it.
    pub fn open_at(&mut self, line: &str, is_chosen: bool) -> Result<()> {
        let mut breakpoint = Breakpoint::new(&mut self.debuggee, line, None)?;
        let mut item = self.history.item();
        if !is_chosen {
            item = breakpoint.work_items(&mut self.debuggee)?.iter().next().unwrap_or(item);
        }
        self.switch_to(item)?;
        let place = self.debuggee.outline[breakpoint.stop()].place;
        let reason = match self.go_to_fault_on(place)? {
            None if !self.go_to_first_hit(&mut breakpoint, item)? => {
                self.switch_to(item)?;
                Some(format!("Work-item {} does not come to line {line}.", self.item_name()))
            }
            None if !is_chosen => {
                Some(format!("Work-item {} is the first to come to line {line}.", self.item_name()))
            }
            fault => fault,
        };
        self.arrive(reason);
        Ok(())
    }

    pub fn add_watchpoint(&mut self, text: &str) -> Result<()> {
        let expression = self.expression(text)?;
        let (debuggee, moment) = self.moment();
        let spans = debuggee.spans(&expression, &moment)?;
        let is_own = |span: &Span| matches!(span.object, Object::Variable(id) if debuggee.outline.is_recorded(id));
        let hint = if spans.iter().all(is_own) {
            ""
        } else {
            "\nOnly this work-item's writes count; `writer` finds those of others."
        };
        let (_, line) =
            self.add(Point::Watch(Watchpoint { text: text.into(), ty: expression.ty, spans }));
        self.say(&(line + hint));
        Ok(())
    }

    pub fn delete(&mut self, operands: &str) -> Result<()> {
        let find = |word: &str| {
            word.parse()
                .ok()
                .filter(|it| self.points.contains_key(it))
                .with_context(|| format!("there is no breakpoint {word}"))
        };
        let (numbers, before) = (
            operands.split_whitespace().map(find).collect::<Result<Vec<u32>>>()?,
            self.points.len(),
        );
        self.plain_breakpoints = None;
        self.points.retain(|number, _| !numbers.is_empty() && !numbers.contains(number));
        self.say(&format!(
            "Deleted {}.",
            units::counted((before - self.points.len()) as u64, "breakpoint")
        ));
        Ok(())
    }
}
