//! Where the application is to stop.

use collector::api::{CommandKind, FUNCTIONS};
use collector::control::{Arrival, Board};
use collector::selector::Selector;
use glob::Pattern;
use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone)]
pub enum Breakpoint {
    Function(Pattern),
    Kernel(Selector),
    Error,
}

impl std::str::FromStr for Breakpoint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(selector) = text.strip_prefix("kernel:") {
            return selector.parse().map(Self::Kernel);
        }
        match Pattern::new(text)
            .ok()
            .filter(|it| FUNCTIONS.iter().any(|function| it.matches(function.name)))
        {
            _ if text == "error" => Ok(Self::Error),
            Some(pattern) => Ok(Self::Function(pattern)),
            None => Err(format!(
                "{text:?} matches no OpenCL function; a breakpoint is a function or a glob, kernel:NAME[:N], or error"
            )),
        }
    }
}

impl fmt::Display for Breakpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function(pattern) => write!(out, "{pattern}"),
            Self::Kernel(selector) => write!(out, "kernel:{selector}"),
            Self::Error => write!(out, "error"),
        }
    }
}

impl Breakpoint {
    /// Whether it needs the flag at this position of the board to be set.
    fn watches(&self, position: usize) -> bool {
        match (self, FUNCTIONS.get(position)) {
            (Self::Function(pattern), Some(function)) => pattern.matches(function.name),
            (Self::Kernel(_), Some(function)) => function.command() == Some(CommandKind::Launch),
            (breakpoint, _) => matches!(breakpoint, Self::Error) && position == Board::FAILURES,
        }
    }

    fn is_hit(&self, arrival: &Arrival) -> bool {
        match self {
            Self::Error => arrival.has_failed,
            _ if arrival.has_failed => false,
            Self::Function(_) => self.watches(arrival.function),
            Self::Kernel(selector) => {
                arrival.launch.as_ref().is_some_and(|(name, n)| selector.matches(name, *n))
            }
        }
    }
}

#[derive(Default)]
pub struct Breakpoints {
    /// By number, each with how often it was hit.
    pub all: BTreeMap<u32, (Breakpoint, u64)>,
    added: u32,
}

impl Breakpoints {
    pub fn add(&mut self, breakpoint: Breakpoint) -> u32 {
        self.added += 1;
        self.all.insert(self.added, (breakpoint, 0));
        self.added
    }

    pub fn watches(&self, position: usize) -> bool {
        self.all.values().any(|(breakpoint, _)| breakpoint.watches(position))
    }

    /// Counts the hits. Returns a description of the first breakpoint that was hit.
    pub fn hit(&mut self, arrival: &Arrival) -> Option<String> {
        let hit = self.all.iter_mut().filter(|(_, (breakpoint, _))| breakpoint.is_hit(arrival));
        let described = hit.map(|(number, (breakpoint, count))| {
            *count += 1;
            format!("Breakpoint {number} ({breakpoint})")
        });
        described.reduce(|first, _| first)
    }
}
