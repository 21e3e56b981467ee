//! The debugger's pass. It makes a kernel write a log: all that one work-item does, or the value of a
//! user's expression at one statement.
//!
//! The [`Outline`] numbers the places where a work-item can stop, and the memory that pointers lead to.
//! It is the same for every [`Plan`], so a moment of a work-item has one name in all builds: a stop, and
//! how often the work-item has come there. The kernel gets one more argument, the buffer of [`log`].

mod lines;
pub mod log;
mod objects;
mod outline;
mod pass;
mod probes;
mod products;
mod results;
mod sites;
mod stores;
mod values;

pub use lines::LineStops;
pub use objects::{Object, ObjectId};
pub use outline::{Outline, Stop, StopId};
pub use probes::{Query, Usage};
pub use sites::{Access, Decoder, Event, Pointer, Role, Site, Value, ValueSite};

use crate::syntax::{Expression, Place, Unreadable};

/// What a rewritten kernel logs.
#[derive(Clone)]
pub enum Plan {
    /// One work-item's stops, calls and stores. It also marks the work-items that write a chosen byte.
    Record {
        /// Also the value of each operator, call and read.
        has_results: bool,
        /// Also the address of each read on this line.
        reads_on: Option<Place>,
    },
    /// Marks the work-items that meet a condition, and logs the visits at which the chosen one does.
    Condition(Vec<(StopId, Option<Expression>)>),
    /// Logs values at one visit of one work-item.
    Print(StopId, Vec<Query>),
    /// Stores a number or a vector for every work-item.
    Watch(StopId, Expression),
}

pub struct Instrumented {
    pub source: String,
    /// What the entries of its log refer to.
    pub sites: Vec<Site>,
}

/// What keeps a faulty kernel from crashing or from running for ever.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Restraints {
    /// A loop ends once it has turned so often in one call of its function.
    pub loop_limit: Option<u64>,
    /// The source is to be given bounds checks. So that their faults have places, `#line` then gives each
    /// statement the number of its stop as its file's name.
    pub checks_bounds: bool,
}

impl Outline {
    pub fn instrument(
        &self,
        plan: &Plan,
        restraints: Restraints,
    ) -> Result<Instrumented, Unreadable> {
        let mut pass = pass::Recorder::new(self, plan, restraints);
        let source = crate::rewrite::rewrite(&mut pass, self.kernel)?;
        Ok(Instrumented { source, sites: pass.sites })
    }
}
