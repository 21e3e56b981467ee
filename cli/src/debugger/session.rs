//! Lets the application run, and decides which of the threads that arrive are to stop.

use super::breakpoints::{Breakpoint, Breakpoints};
use super::channel::Channel;
use super::console::Console;
use super::stop::{Resume, Stop};
use super::view::View;
use anyhow::Result;
use collector::control::{Board, Request};
use std::path::Path;
use std::sync::Mutex;

pub struct Session {
    channel: Channel,
    console: Console,
    breakpoints: Breakpoints,
    /// The next call stops, whatever it is.
    stops_at_next_call: bool,
}

impl Session {
    /// Without a breakpoint, the first call stops.
    pub fn new(channel: Channel, console: Console, breakpoints: Vec<Breakpoint>) -> Self {
        let mut session = Self {
            channel,
            console,
            breakpoints: Breakpoints::default(),
            stops_at_next_call: breakpoints.is_empty(),
        };
        breakpoints.into_iter().for_each(|breakpoint| _ = session.breakpoints.add(breakpoint));
        session.update_board(session.stops_at_next_call);
        session
    }

    /// Tells the library at which calls to contact the debugger: `all`, or those with breakpoints.
    fn update_board(&self, all: bool) {
        self.channel.board.set(|position| {
            (all && position != Board::FAILURES) || self.breakpoints.watches(position)
        });
    }

    /// Returns when the user detaches or quits. `pid` is the application's. `busy` is held while gdb
    /// has the terminal, which it keeps if the application ends.
    pub fn serve(mut self, trace: &Path, pid: u32, busy: &Mutex<()>) -> Result<()> {
        let mut view = View::open(trace)?;
        loop {
            let (mut link, arrival) = self.channel.next()?;
            let hit = self.breakpoints.hit(&arrival);
            if hit.is_some() || (self.stops_at_next_call && !arrival.has_failed) {
                // Every other thread now waits at its next call.
                self.update_board(true);
                let mut stop = Stop {
                    channel: &self.channel,
                    console: &mut self.console,
                    breakpoints: &mut self.breakpoints,
                    view: &mut view,
                    link: &mut link,
                    arrival: &arrival,
                    busy,
                };
                match stop.prompt(hit.as_deref().unwrap_or("Stopped"))? {
                    Resume::Detach => return Ok(()),
                    // The stopped process may be a child of the application's.
                    Resume::Kill => {
                        for victim in [pid, arrival.pid] {
                            // SAFETY: the call takes only numbers.
                            unsafe { libc::kill(victim as libc::pid_t, libc::SIGKILL) };
                        }
                        return Ok(());
                    }
                    resume => self.stops_at_next_call = resume == Resume::Next,
                }
                self.update_board(self.stops_at_next_call);
            }
            let _ = link.send(&Request::Resume);
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.channel.board.set(|_| false);
    }
}
