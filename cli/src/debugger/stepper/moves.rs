//! `step`, `next`, `finish` and `continue`, forwards and backwards.

use super::KernelPrompt;
use super::breakpoints::{self, Point};
use anyhow::{Result, ensure};
use replay::debug::{Breakpoint, State};

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Backward,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stride {
    Into,
    Over,
}

impl KernelPrompt<'_> {
    /// Shows where a move has ended.
    pub fn arrive(&mut self, reason: Option<String>) {
        (self.frame, self.listed) = (0, None);
        self.say_notes();
        reason.inspect(|it| self.say(it));
        self.show_line();
    }

    /// Goes forwards until `is_there`, a breakpoint, a watchpoint or a fault. False at the end of the record.
    fn forward(&mut self, is_there: impl Fn(&State) -> bool) -> Result<(bool, Option<String>)> {
        while self.history.advance(&mut self.debuggee)? {
            let reason = self.reason_to_stop()?;
            if reason.is_some() || is_there(self.history.state()) {
                return Ok((true, reason));
            }
        }
        Ok((false, None))
    }

    /// The same backwards. False at the start of the record.
    fn backward(&mut self, is_there: impl Fn(&State) -> bool) -> Result<(bool, Option<String>)> {
        let (item, points, origin) =
            (self.history.item(), &mut self.points, self.history.state().position());
        let mut latest = None;
        let has_moved = self.history.go_back(&mut self.debuggee, |debuggee, state| {
            let hit = breakpoints::hit_before(points, debuggee, item, state, origin)?;
            let position = hit.as_ref().map(|it| it.position);
            latest = latest.take().into_iter().chain(hit).max_by_key(|it| it.position);
            Ok(position.max(Some(state.position()).filter(|&it| it < origin && is_there(state))))
        })?;
        let hit =
            latest.filter(|it| it.position == self.history.state().position() || it.position == 0);
        Ok((has_moved, hit.map(|it| self.describe_hit(&it))))
    }

    fn end_of_record(&self, direction: Direction) -> String {
        match (direction, self.history.state().was_cut) {
            (Direction::Backward, _) => format!("Work-item {} is at its start.", self.item_name()),
            (_, true) => format!(
                "The record of work-item {} ends here, where a loop was cut off.",
                self.item_name()
            ),
            (_, false) => format!("Work-item {} has finished.", self.item_name()),
        }
    }

    pub fn step(&mut self, direction: Direction, stride: Stride, count: u64) -> Result<()> {
        let (mut reason, depth_before) = (None, self.history.state().frames.len());
        let function_before = self.history.state().frame().function;
        for _ in 0..count {
            let depth = if stride == Stride::Into { usize::MAX } else { self.frame_index() + 1 };
            let is_there = |state: &State| state.begins_line && state.frames.len() <= depth;
            let (has_moved, found) = match direction {
                Direction::Forward => self.forward(is_there)?,
                Direction::Backward => self.backward(is_there)?,
            };
            (reason, self.frame) =
                (found.or_else(|| (!has_moved).then(|| self.end_of_record(direction))), 0);
            if reason.is_some() {
                break;
            }
        }
        let state = self.history.state();
        let is_elsewhere =
            (state.frames.len(), state.frame().function) != (depth_before, function_before);
        self.arrive(
            reason.or_else(|| is_elsewhere.then(|| self.describe_frame(state.frames.len() - 1))),
        );
        Ok(())
    }

    /// Runs the chosen frame to its end.
    pub fn finish(&mut self) -> Result<()> {
        let depth = self.frame_index();
        ensure!(depth > 0, "this is the kernel itself; `continue` runs it to its end");
        let call = self.history.state().frames[depth];
        // Another call from the same statement has a frame of the same depth.
        let (has_moved, reason) =
            self.forward(|it| it.frames.get(depth).is_none_or(|it| it.entered != call.entered))?;
        let state = self.history.state();
        let returned = state.returned.iter().find_map(|(site, value)| {
            let site = self.history.site(*site).filter(|it| it.function == call.function)?;
            Some(format!(
                "\nValue returned: {}",
                self.debuggee.show(&site.ty, &value.clone().into())
            ))
        });
        let back = || self.describe_frame(state.frames.len() - 1) + &returned.unwrap_or_default();
        self.arrive(reason.or_else(|| {
            Some(if has_moved { back() } else { self.end_of_record(Direction::Forward) })
        }));
        Ok(())
    }

    /// The nearest other work-item in a direction that comes to a breakpoint.
    fn next_item(&mut self, direction: Direction, from: u64) -> Result<Option<u64>> {
        let mut nearest = Vec::new();
        if self.plain_breakpoints.is_none() {
            let all = self
                .points
                .values()
                .filter_map(|it| if let Point::Break(it) = it { Some(&**it) } else { None });
            self.plain_breakpoints = Breakpoint::union(all);
        }
        let all = self
            .points
            .values_mut()
            .filter_map(|it| if let Point::Break(it) = it { Some(&mut **it) } else { None });
        for breakpoint in all.filter(|it| it.condition.is_some()).chain(&mut self.plain_breakpoints)
        {
            let mut all = breakpoint.work_items(&mut self.debuggee)?.iter();
            nearest.extend(if direction == Direction::Forward {
                all.find(|&it| it > from)
            } else {
                all.rfind(|&it| it < from)
            });
        }
        Ok(if direction == Direction::Forward {
            nearest.into_iter().min()
        } else {
            nearest.into_iter().max()
        })
    }

    /// Goes to the first reason to stop in a work-item, or to the last. Returns it.
    pub fn search(&mut self, item: u64, direction: Direction) -> Result<Option<String>> {
        self.switch_to(item)?;
        if direction == Direction::Forward {
            return self
                .reason_to_stop()?
                .map_or_else(|| Ok(self.forward(|_| false)?.1), |it| Ok(Some(it)));
        }
        while self.history.advance(&mut self.debuggee)? {}
        match self.breakpoint_here()? {
            Some(number) => Ok(Some(self.describe_breakpoint(number))),
            None => Ok(self.backward(|_| false)?.1),
        }
    }

    /// `continue` goes on with the next work-item that comes to a breakpoint, as if they ran in order.
    pub fn resume(&mut self, direction: Direction) -> Result<()> {
        let mut reason = match direction {
            Direction::Forward => self.forward(|_| false)?.1,
            Direction::Backward => self.backward(|_| false)?.1,
        };
        let item = self.history.item();
        if reason.is_none()
            && let Some(next) = self.next_item(direction, item)?
        {
            let disagreement = || {
                format!(
                    "Work-item {} came to a breakpoint in one run, and not in the next: the runs disagree.",
                    self.debuggee.grid.name(next)
                )
            };
            let disagreement = disagreement();
            reason = self.search(next, direction)?.or(Some(disagreement));
        }
        if reason.is_some() || direction == Direction::Backward || self.history.state().was_cut {
            self.arrive(reason.or_else(|| Some(self.end_of_record(direction))));
            return Ok(());
        }
        (self.frame, self.listed) = (0, None);
        let printed = String::from_utf8_lossy(&self.debuggee.printed()?).into_owned();
        if !printed.is_empty() {
            self.say(&printed);
        }
        self.say("The kernel has finished; `quit` leaves it.");
        if self.next_item(Direction::Backward, item)?.is_some() {
            self.say(
                "Earlier work-items come to a breakpoint; `reverse-continue` goes back to them.",
            );
        }
        Ok(())
    }
}
