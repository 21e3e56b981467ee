//! `overlapping-host-memory`: objects that were created with `CL_MEM_USE_HOST_PTR` over the same bytes are
//! used together. A device may keep a copy of each, so a write to one need not reach the other.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{Rule, Step};
use collector::api::constants::CL_MEM_USE_HOST_PTR;
use collector::format::signature::Signature;
use kernel::access::Access;
use kernel::extent::Extent;
use model::graph::Node;
use model::memory::{MemoryUse, Space};
use model::{Object, Work};
use std::collections::VecDeque;
use std::sync::Arc;

/// The most objects whose latest write on a device is remembered.
const MAX_WRITTEN: usize = 64;

const HELP: &str = "create one buffer over the host's memory and use sub-buffers of it, or pass the same buffer twice";

/// A command's use of an object, with the host's memory that lies behind that part.
#[derive(Clone, Copy)]
struct Backed {
    object: Object,
    touch: MemoryUse,
    host: Extent,
}

impl Backed {
    fn of(step: &Step, touch: &MemoryUse) -> Option<Self> {
        let (Space::Object(object), memory) = (touch.space, &step.state.memory) else {
            return None;
        };
        let found = memory.get(object)?;
        // Buffers over SVM share their storage on the device too.
        let address = found.host_memory.filter(|&it| memory.allocation(it).is_none())?;
        let host = match found.sides {
            // Its rows may be padded, so only the first is sure to be its own.
            Some([width, ..]) => Extent::line(address, width.checked_mul(found.pixel?)?),
            None => touch.extent.moved(address),
        };
        Some(Self { object, touch: *touch, host })
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.object != other.object && self.host.overlaps(other.host) == Some(true)
    }

    fn writes(&self) -> bool {
        matches!(self.touch.access, Access::Writes | Access::Atomic)
    }
}

#[derive(Default)]
pub struct OverlappingHostMemory {
    /// What devices have written, and the host has neither mapped nor read since. The oldest first.
    written: VecDeque<(Backed, Arc<Node>)>,
    /// Those of the command at hand.
    backed: Vec<Backed>,
}

fn report(step: &Step, [one, other]: [&Backed; 2], earlier: Option<&Node>, out: &mut Sink) {
    let Some(command) = step.enqueued else { return };
    let is_sure = one.writes() && earlier.is_none();
    out.add(&command.site, command.id, (is_sure, earlier.is_some()), || {
        let (title, verb) = (command.title(), one.touch.verb());
        let message = match earlier {
            None => format!(
                "{title} {verb} {} and {} {}, which were created with CL_MEM_USE_HOST_PTR over the same host memory",
                one.touch, other.touch.verb(), other.touch,
            ),
            Some(earlier) => format!(
                "{title} reads {}, which has the same host memory as {}; what {} (enqueued at {}) wrote to that may still be on the device",
                other.touch, one.touch, earlier.title(), earlier.site,
            ),
        };
        let diagnostic = Diagnostic::new(Severity::Error, message).help(HELP).possible_if(!is_sure);
        [one, other].iter().fold(diagnostic, |diagnostic, Backed { object, .. }| {
            let created = step.state.ledger.get(*object).map(|it| &it.created);
            diagnostic.note(format!("{object} was created here"), created)
        })
    });
}

impl Rule for OverlappingHostMemory {
    fn wants(&self, function: &Signature) -> bool {
        function.command().is_some()
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        let uses =
            step.uses.unwrap_or_default().iter().filter(|it| it.flags & CL_MEM_USE_HOST_PTR != 0);
        self.backed.clear();
        self.backed.extend(uses.filter_map(|touch| Backed::of(step, touch)));
        let Some(command) = step.enqueued.filter(|_| !self.backed.is_empty()) else { return };
        if matches!(command.work, Work::Map | Work::Unmap | Work::DeviceToHost) {
            return self
                .written
                .retain(|(it, _)| self.backed.iter().all(|own| own.object != it.object));
        }
        let pairs =
            self.backed.iter().flat_map(|one| self.backed.iter().map(move |other| [one, other]));
        let clashes =
            pairs.filter(|[one, other]| one.touch.access > Access::Reads && one.overlaps(other));
        if let Some(pair) = clashes.min_by_key(|[one, _]| !one.writes()) {
            return report(step, pair, None, out);
        }
        // The host may have reused the memory of an object that is gone.
        let is_held =
            |it: &Backed| step.state.ledger.get(it.object).is_some_and(|it| it.references > 0);
        for own in &self.backed {
            let is_stale = |(it, _): &&(Backed, _)| it.overlaps(own) && is_held(it);
            if own.touch.access == Access::Reads
                && let Some((written, by)) = self.written.iter().find(is_stale)
            {
                report(step, [written, own], Some(by), out);
            }
            if own.touch.access > Access::Reads {
                self.written.retain(|(it, _)| it.object != own.object && !it.overlaps(own));
                self.written.drain(..self.written.len().saturating_sub(MAX_WRITTEN));
                let is_on_device = own.writes() && command.work != Work::HostToDevice;
                self.written.extend(is_on_device.then(|| (*own, command.clone())));
            }
        }
    }
}
