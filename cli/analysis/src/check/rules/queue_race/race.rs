//! Decides whether two uses of the same memory race and how certain that is, and writes the finding.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::uses::Use;
use kernel::access::{Access, AccessedExtent, Coverage};
use model::graph::{CommandOrder, Evidence};

/// Why a race is only "possible". The variants are in order of increasing doubt.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Doubt {
    BlockingWrite,
    Poll,
    Cancellation,
    BlockingFree,
    /// The commands use different bytes or only atomics, which is safe only on a single device.
    Devices,
    Part,
    Access,
}

#[derive(Clone)]
pub struct Race {
    /// The earlier use and the later use.
    pub uses: [Use; 2],
    pub doubt: Option<Doubt>,
}

/// None if the two do not conflict. Otherwise the reason for doubt, if there is one.
fn doubt_of(one: &AccessedExtent, other: &AccessedExtent) -> Option<Option<Doubt>> {
    let accesses = [one.access, other.access];
    (one.access.max(other.access) > Access::Reads && accesses != [Access::Atomic; 2])
        .then_some(())?;
    let overlaps = Some(one.extent.overlaps(other.extent)).filter(|&it| it != Some(false))?;
    let is_sure = match (one.coverage, other.coverage) {
        _ if accesses.contains(&Access::Unknown) => return Some(Some(Doubt::Access)),
        (Coverage::All, Coverage::All) => overlaps.is_some(),
        (Coverage::All, Coverage::Some) => one.extent.covers(other.extent),
        (Coverage::Some, Coverage::All) => other.extent.covers(one.extent),
        _ => false,
    };
    Some((!is_sure).then_some(Doubt::Part))
}

/// None if two uses with this order do not conflict. Otherwise the reason for doubt, if there is one.
pub fn conflict([earlier, later]: [&Use; 2], order: CommandOrder) -> Option<Option<Doubt>> {
    // A command that a query found complete has finished reading, and finished with host memory if it is
    // a transfer.
    let is_polled = order == CommandOrder::Weak(Evidence::Poll);
    let is_of_host = earlier.touch.through.is_none() && earlier.touch.is_host_writable;
    if is_polled && is_of_host && earlier.touch.argument.is_none() {
        return None;
    }
    let parts = earlier.parts().iter().filter(|it| !is_polled || it.access > Access::Reads);
    let doubts =
        parts.flat_map(|one| later.parts().iter().filter_map(|other| doubt_of(one, other)));
    let between_devices = || {
        let is_writer = |it: &Use| it.touch.argument.is_some() && it.touch.access > Access::Reads;
        (earlier.device != later.device
            && earlier.touch.through.is_some()
            && is_writer(earlier)
            && is_writer(later)
            && earlier.touch.extent.overlaps(later.touch.extent) != Some(false))
        .then_some(Some(Doubt::Devices))
    };
    Some(doubts.min().or_else(between_devices)?.max(doubt_of_order(order)))
}

fn doubt_of_order(order: CommandOrder) -> Option<Doubt> {
    match order {
        CommandOrder::Weak(Evidence::Poll) => Some(Doubt::Poll),
        CommandOrder::Weak(Evidence::BlockingWrite) => Some(Doubt::BlockingWrite),
        _ => None,
    }
}

impl Race {
    fn reason(&self, doubt: Doubt) -> String {
        let [earlier, later] = &self.uses;
        let argument = |is_it: fn(&Use) -> bool| {
            let it = [later, earlier].into_iter().find(|it| is_it(it))?;
            Some((it.command.title(), it.touch.argument?))
        };
        let unread = argument(|it| it.touch.argument.is_some() && !it.has_footprint());
        match (doubt, argument(|it| it.touch.access == Access::Unknown), unread) {
            (Doubt::BlockingWrite, ..) => "a blocking write is all that lies between them, and a driver may return from it as soon as it has copied the host's memory".into(),
            (Doubt::Poll, ..) => "the host only asked whether the earlier command had ended, and a query is no synchronization point: what that command wrote may not be visible yet".into(),
            (Doubt::Cancellation, ..) => "a user event was set to an error, so one of them may never run".into(),
            (Doubt::BlockingFree, ..) => "a blocking free between them waits for the kernels that may use that memory".into(),
            (Doubt::Devices, ..) => "they run on different devices, each of which may work on a copy of the whole object".into(),
            (Doubt::Access, Some((kernel, index)), _) => format!("whether {kernel} writes through its argument {index} is not known; if it only reads, declare that const"),
            (_, _, Some((kernel, index))) => format!("which part {kernel} uses through its argument {index} is not known: its source is not in the trace, or cannot be followed"),
            _ => "the trace does not show whether they use the same part of it: that depends on a condition, a loop or an index that cltrace cannot evaluate".into(),
        }
    }

    /// Reports the race. `order` is the order between its two commands.
    pub fn report(&self, order: CommandOrder, out: &mut Sink) {
        let [earlier, later] = &self.uses;
        let (first, second) = (&earlier.command, &later.command);
        let weakness = doubt_of_order(order);
        out.add(&second.site, second.id, (first.site.line(), self.doubt, weakness), || {
            let message = format!(
                "{} on {} {} {}, and {} on {} (enqueued at {}) {} {}, with no order between them",
                second.title(), second.queue, later.touch.verb(), later.touch,
                first.title(), first.queue, first.site, earlier.touch.verb(),
                if earlier.touch.through == later.touch.through { "it".into() } else { earlier.touch.to_string() },
            );
            let help = match first.queue == second.queue {
                true => "the queue is out of order: put the earlier command's event in this one's wait list, or a barrier between them".into(),
                false => format!("put the earlier command's event in this one's wait list, or wait for it first, with clWaitForEvents or with clFinish on {}", first.queue),
            };
            let diagnostic = Diagnostic::new(Severity::Error, message)
                .help(help)
                .possible_if(self.doubt.is_some())
                .note("the earlier command", Some(&first.site));
            let doubts = weakness.into_iter().chain(self.doubt.filter(|&it| Some(it) != weakness));
            doubts.fold(diagnostic, |diagnostic, doubt| diagnostic.note(self.reason(doubt), None))
        });
    }
}
