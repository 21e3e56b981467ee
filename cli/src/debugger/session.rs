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
    takes_any: bool,
}

impl Session {
    /// Without a breakpoint, the first call stops.
    pub fn new(channel: Channel, console: Console, breakpoints: Vec<Breakpoint>) -> Self {
        let mut session = Self {
            channel,
            console,
            breakpoints: Breakpoints::default(),
            takes_any: breakpoints.is_empty(),
        };
        breakpoints.into_iter().for_each(|breakpoint| _ = session.breakpoints.add(breakpoint));
        session.post(session.takes_any);
        session
    }

    /// Tells the application which calls to bring here.
    fn post(&self, all: bool) {
        self.channel.board.set(|position| {
            (all && position != Board::FAILURES) || self.breakpoints.watches(position)
        });
    }

    /// Returns when the user has done with it. `pid` is the application's. `busy` is held while gdb
    /// has the terminal, which it keeps if the application ends.
    pub fn serve(mut self, trace: &Path, pid: u32, busy: &Mutex<()>) -> Result<()> {
        let mut view = View::open(trace)?;
        loop {
            let (mut link, arrival) = self.channel.next()?;
            let hit = self.breakpoints.hit(&arrival);
            if hit.is_some() || (self.takes_any && !arrival.has_failed) {
                // Every other thread now waits at its next call.
                self.post(true);
                let mut stop = Stop {
                    channel: &self.channel,
                    console: &mut self.console,
                    breakpoints: &mut self.breakpoints,
                    view: &mut view,
                    link: &mut link,
                    arrival: &arrival,
                    busy,
                };
                match stop.converse(hit.as_deref().unwrap_or("Stopped"))? {
                    Resume::Detach => return Ok(()),
                    // The stopped process may be a child of the application's.
                    Resume::Kill => {
                        for victim in [pid, arrival.pid] {
                            // SAFETY: the call takes only numbers.
                            unsafe { libc::kill(victim as libc::pid_t, libc::SIGKILL) };
                        }
                        return Ok(());
                    }
                    resume => self.takes_any = resume == Resume::Next,
                }
                self.post(self.takes_any);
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
