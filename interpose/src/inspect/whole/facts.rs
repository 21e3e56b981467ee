//! Notes what goes into a command just before it runs, and what has come out once it has ended.

use super::super::reading;
use super::host_writes::Pieces;
use super::memory::{Capturer, gather};
use super::plan::{HostBytes, Operand, Plan, Use};
use super::store::{self, End, Need};
use super::turn::TIMEOUT;
use collector::api::constants::*;
use collector::format::contents::{Content, Fact};
use std::collections::BTreeSet;
use std::time::Duration;

/// How long a kernel that shares atomics with the host may run. Then capturing ends, because the
/// kernel may be waiting for the thread that is waiting for it.
const ATOMICS_TIMEOUT: Duration = Duration::from_secs(2);

impl Capturer<'_> {
    /// Notes what a call takes from the host for the memory whose root is `written`.
    pub fn note_sent(&self, place: HostBytes, written: Option<u64>) -> Result<Content, End> {
        let bytes = gather(place)?;
        let content = self.content(&bytes, &store::hashes(&bytes), Need::Input)?;
        self.find_pointers(&bytes, written);
        self.note(Fact::Sent(content.clone()));
        Ok(content)
    }

    /// Comes just before a command of `queue` runs, when the driver may still refuse it.
    pub fn note_inputs(&self, queue: usize, plan: &mut Plan) -> Result<(), End> {
        let mut examined = BTreeSet::new();
        loop {
            for operand in plan.uses.values().filter(|it| examined.insert(it.region.handle)) {
                if let Some(pieces) = self.shared_with_host(operand) {
                    self.note_host_writes(queue, &pieces, plan.unmapped_span(operand))?;
                }
            }
            // The host's writes may have been pointers.
            if !(plan.has_kernel && self.add_pointed_to(queue, plan)) {
                break;
            }
        }
        if plan.has_kernel {
            self.note_unreachable(queue, plan);
        }
        // The bytes of a mapping are gone once its unmap has run.
        if let Some(mapping) = &plan.unmaps {
            self.note_sent(mapping.bytes, plan.uses.values().next().map(|it| it.region.root))?;
        }
        Ok(())
    }

    fn await_command(&self, queue: usize, event: usize, plan: &Plan) -> Result<(), End> {
        if plan.may_wait_for_host() {
            reading::flush(self.driver, queue);
            // The driver may have to compile the kernel first.
            reading::await_status(self.driver, event, CL_RUNNING, TIMEOUT);
            reading::await_event(self.driver, event, ATOMICS_TIMEOUT)
                .ok_or("a kernel that may be waiting for the host, through SVM atomics")?;
        }
        self.finish(queue, event)
    }

    fn note_output(&self, queue: usize, operand: &Operand) -> Result<(), End> {
        let Operand { region, how, .. } = operand;
        let mut shared = self.shared_with_host(operand);
        if *how > Use::Writes {
            let bytes = self.read(queue, region, 0..region.size)?;
            let hashes = store::hashes(&bytes);
            shared.take_if(|pieces| pieces.root.handle == region.handle);
            let has_changed = self.remember(region, 0, &hashes) != hashes;
            if has_changed {
                self.find_pointers(&bytes, None);
            }
            if has_changed || *how == Use::Computes {
                let content = self.content(&bytes, &hashes, Need::Output)?;
                self.note(Fact::Output(store::name(region), content));
            }
        } else if shared.is_none() && !operand.span.is_empty() {
            self.whole.state(|state| state.hashes.remove(&region.handle));
        }
        shared.map_or(Ok(()), |pieces| self.accept(queue, &pieces))
    }

    /// From its first map on, the host has a pointer to an object's memory.
    fn note_map(&self, queue: usize, operand: &Operand) -> Result<(), End> {
        let is_new = self.shared_with_host(operand).is_none();
        let Some(root) = self.root(&operand.region).filter(|_| is_new) else { return Ok(()) };
        self.whole.state(|state| state.once_mapped.insert(root.handle));
        self.accept(queue, &Pieces::all(root))
    }

    /// Waits for a command that the driver has accepted. Only that shows its sizes to be real, so the
    /// source of a write is read now and not before.
    pub fn note_outputs(&self, queue: usize, event: Option<usize>, plan: &Plan) -> Result<(), End> {
        event.map(|event| self.await_command(queue, event, plan)).transpose()?;
        let written = || plan.uses.values().filter(|it| it.how > Use::Reads);
        let target = written().next().map(|it| it.region.root);
        plan.sent.map(|sent| self.note_sent(sent, target)).transpose()?;
        if let Some(received) = plan.received {
            let bytes = gather(received)?;
            self.note(Fact::Received(self.content(
                &bytes,
                &store::hashes(&bytes),
                Need::Output,
            )?));
        }
        written().try_for_each(|operand| self.note_output(queue, operand))?;
        plan.uses.values().filter(|_| plan.maps).try_for_each(|it| self.note_map(queue, it))?;
        let copied_pointers = target.filter(|_| !plan.has_kernel && self.points_to_host(plan));
        self.whole.state(|state| {
            state.pointing_to_host.extend(copied_pointers);
            // A held kernel that could have reached these allocations no longer can.
            for &freed in &plan.frees {
                state.held.commands().for_each(|held| _ = held.plan.uses.remove(&(freed as u64)));
            }
        });
        self.note(Fact::Complete);
        Ok(())
    }
}
