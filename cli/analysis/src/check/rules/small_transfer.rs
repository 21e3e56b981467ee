//! `small-transfer`: the host waits for many tiny transfers, each of which costs a round trip.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{FinalState, Rule, Step};
use crate::schedule::remedy::Remedy;
use collector::format::signature::Signature;
use kernel::extent::Extent;
use model::memory::Space;
use model::{Object, Site, Work};
use rustc_hash::FxHashMap;
use terminal::units;

/// Up to this many bytes, a transfer's time hardly depends on its size.
const SMALL: u64 = 4096;

/// Fewer transfers from one line cost too little to mention.
const MANY: u64 = 50;

/// A read after each launch is often needed. It is reported only if it has at most `VALUE` bytes, and
/// occurs at least `MANY_LONE` times.
const VALUE: u64 = 64;
const MANY_LONE: u64 = 100;

struct Transfer {
    site: Site,
    call: u64,
    work: Work,
    bytes: u64,
    device: Option<Object>,
    /// The part of the device's memory that it moves.
    memory: Option<(Space, Extent)>,
    /// The host's time in its call, and in the wait for it.
    took: u64,
}

/// The transfers of one line and direction.
struct SmallTransferTotals {
    first: Transfer,
    most_bytes: u64,
    /// The count and the nanoseconds of isolated transfers, and of transfers that directly followed another.
    lone: [u64; 2],
    following: [u64; 2],
}

#[derive(Default)]
struct ThreadTransfers {
    /// The thread's latest command, if that is a small non-blocking transfer which it may wait for next.
    unawaited: Option<Transfer>,
    /// The small transfer that the thread has waited for, if it has enqueued nothing else since.
    previous: Option<(Work, Option<(Space, Extent)>)>,
}

#[derive(Default)]
pub struct SmallTransfer {
    threads: FxHashMap<u32, ThreadTransfers>,
    tallies: FxHashMap<(Site, Work), SmallTransferTotals>,
}

impl Transfer {
    fn of(step: &Step) -> Option<Self> {
        let (call, command) = (step.call, step.enqueued?);
        matches!(command.work, Work::HostToDevice | Work::DeviceToHost | Work::Map).then_some(())?;
        Some(Self {
            bytes: step.state.memory.bytes(call).filter(|&bytes| bytes <= SMALL)?,
            site: command.site.clone(),
            call: call.id,
            work: command.work,
            device: step.state.place(call).device.map(|(device, _)| device),
            memory: step
                .uses
                .and_then(|all| all.iter().find(|it| it.space != Space::Host))
                .map(|it| (it.space, it.extent)),
            took: call.duration()?,
        })
    }
}

impl Rule for SmallTransfer {
    fn aggregates(&self) -> bool {
        true
    }

    fn wants(&self, function: &Signature) -> bool {
        function.command().is_some() || function.can_wait()
    }

    fn call(&mut self, step: &Step, _: &mut Sink) {
        let (call, transfer) = (step.call, Transfer::of(step));
        if step.enqueued.is_some_and(|it| matches!(it.work, Work::Unmap | Work::Ordering)) {
            return;
        }
        let thread = self.threads.entry(call.tid).or_default();
        let awaited = match (step.enqueued, thread.unawaited.take()) {
            (None, unawaited) => unawaited.filter(|_| call.waits()).map(|it| Transfer {
                took: it.took.saturating_add(call.duration().unwrap_or(0)),
                ..it
            }),
            (Some(_), unawaited) => {
                thread.previous.take_if(|_| transfer.is_none() || unawaited.is_some());
                if !call.waits() {
                    return thread.unawaited = transfer;
                }
                transfer
            }
        };
        let Some(transfer @ Transfer { work, bytes, memory, took, .. }) = awaited else { return };
        let previous = thread.previous.replace((work, memory));
        // A transfer that moves the same bytes back depends on the one before, so it cannot be merged.
        if memory.is_some() && previous.is_some_and(|it| it.0 != work && it.1 == memory) {
            return;
        }
        let follows = previous.is_some();
        let tally =
            self.tallies.entry((transfer.site.clone(), work)).or_insert(SmallTransferTotals {
                first: transfer,
                most_bytes: 0,
                lone: [0; 2],
                following: [0; 2],
            });
        tally.most_bytes = tally.most_bytes.max(bytes);
        let [count, time] = if follows { &mut tally.following } else { &mut tally.lone };
        (*count, *time) = (*count + 1, time.saturating_add(took));
    }

    fn finish(self: Box<Self>, ending: &FinalState, out: &mut Sink) {
        let mut tallies: Vec<_> = self.tallies.into_values().collect();
        tallies.sort_by_key(|tally| tally.first.call);
        for SmallTransferTotals { first, most_bytes, lone, following } in tallies {
            let trips = ending.costs.round_trip(first.device).unwrap_or(0).saturating_mul(lone[0]);
            let is_costly_check = first.work != Work::HostToDevice
                && most_bytes <= VALUE
                && lone[0] >= MANY_LONE
                && trips > ending.costs.kernel_time(first.device);
            let is_sure = following[0] >= MANY;
            if !is_sure && !is_costly_check {
                continue;
            }
            let say = || {
                let what = match first.work {
                    Work::HostToDevice => "writes",
                    Work::DeviceToHost => "reads",
                    _ => "maps",
                };
                let (how, help) = match is_sure {
                    true => (
                        "one after another",
                        "move the values with one transfer, and index them on the host; or pass CL_FALSE, and wait once for them all before anything else uses that memory",
                    ),
                    false => (
                        "between kernels that take less time than the round trip",
                        "collect the values in a buffer and read that now and then, or let a kernel take the decision that depends on them",
                    ),
                };
                let size = units::bytes(most_bytes);
                let message = format!("the host waits for many {what} of at most {size}, {how}");
                Diagnostic::new(Severity::Advice, message)
                    .help(help)
                    .possible_if(!is_sure)
                    .remedy(Remedy::MergeTransfers { most_bytes, is_sure })
            };
            let [count, time] = if is_sure { following } else { lone };
            out.add(&first.site, first.call, (first.work, is_sure), say)
                .times(count)
                .saves(Some(time));
        }
    }
}
