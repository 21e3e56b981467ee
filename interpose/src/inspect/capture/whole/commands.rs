//! Notes what goes into a command just before it runs, and what has come out once it has ended.

use super::history::WholeRun;
use super::host_writes::Pieces;
use crate::arguments::Args;
use crate::inspect::capture::capturer::gather;
use crate::inspect::capture::plan::{self, HostBytes, Mapping, Operand, Plan, Use};
use crate::inspect::capture::store::{self, Failure, Need};
use collector::api::handles::cl_command_queue;
use collector::api::{Returns, Role, Type};
use collector::format::contents::{Content, Fact};
use std::collections::BTreeSet;

/// The memory and the address of the mapping that a call ends.
fn unmapped(args: Args) -> Option<(usize, usize)> {
    let memory = args.get(Role::Unmaps)?;
    Some((memory, args.get(Role::MappedAddress).unwrap_or(memory)))
}

impl WholeRun<'_> {
    /// The plan of the command buffer that a call names.
    pub fn command_buffer_plan(&self, args: Args) -> Option<Plan> {
        let buffer = args.get(Type::CommandBuffer)?;
        self.history.with(|history| history.command_buffers.get(&buffer).cloned())
    }

    /// The plan of the command that a call enqueues.
    pub fn plan(&self, args: Args, queue: cl_command_queue) -> Result<Plan, Failure> {
        if !plan::is_replayable(args) {
            return Err(format!("what {} does", args.function().name).into());
        }
        let recorded = self.command_buffer_plan(args);
        let mut plan =
            recorded.map_or_else(|| Plan::of(self.objects, self.driver, args, queue), Ok)?;
        let latest = |key| self.history.with(|history| history.mappings.get(&key)?.last().cloned());
        unmapped(args).and_then(latest).into_iter().for_each(|mapping| plan.end_mapping(mapping));
        Ok(plan)
    }

    /// Follows a map or an unmap that the driver has accepted.
    pub fn follow_mapping(&self, args: Args, result: usize) {
        if let Some(memory) = args.get(Role::Maps) {
            let address = if args.function().returns == Returns::Status { memory } else { result };
            if let Some(mapping) = Mapping::of(self.driver, args, address) {
                self.history
                    .with(|it| it.mappings.entry((memory, address)).or_default().push(mapping));
            }
        } else if let Some(key) = unmapped(args) {
            let is_last = |_: &_, all: &mut Vec<Mapping>| all.pop().is_none() || all.is_empty();
            self.history.with(|it| it.mappings.extract_if(key..=key, is_last).for_each(drop));
        }
    }

    /// Notes the bytes that a call takes from the host. `written` is the root of the memory that gets them.
    pub fn note_sent(&self, place: HostBytes, written: Option<u64>) -> Result<Content, Failure> {
        let bytes = gather(place)?;
        let content = self.content(&bytes, Need::Input)?;
        self.find_pointers(&bytes, written);
        self.note(Fact::Sent(content.clone()));
        Ok(content)
    }

    /// Comes just before a command of `queue` runs, when the driver may still refuse it.
    pub fn note_inputs(&self, queue: cl_command_queue, plan: &mut Plan) -> Result<(), Failure> {
        let mut examined = BTreeSet::new();
        loop {
            for operand in plan.uses.values().filter(|it| examined.insert(it.memory.handle)) {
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
            self.note_sent(mapping.bytes, plan.uses.values().next().map(|it| it.memory.root))?;
        }
        Ok(())
    }

    fn note_output(&self, queue: cl_command_queue, operand: &Operand) -> Result<(), Failure> {
        let Operand { memory, how, .. } = operand;
        let mut shared = self.shared_with_host(operand);
        if *how > Use::Writes {
            let bytes = self.read(queue, memory, 0..memory.size)?;
            let hashes = store::hashes(&bytes);
            shared.take_if(|pieces| pieces.root.handle == memory.handle);
            let has_changed = self.remember(memory, 0, &hashes) != hashes;
            if has_changed {
                self.find_pointers(&bytes, None);
            }
            if has_changed || *how == Use::Computes {
                let content = self.store.content(&bytes, &hashes, Need::Output)?;
                self.note(Fact::Output(memory.memory(), content));
            }
        } else if shared.is_none() && !operand.span.is_empty() {
            self.history.with(|history| history.hashes.remove(&memory.handle));
        }
        shared.map_or(Ok(()), |pieces| self.remember_current(queue, &pieces))
    }

    /// From its first map on, the host has a pointer to an object's memory.
    fn note_map(&self, queue: cl_command_queue, operand: &Operand) -> Result<(), Failure> {
        let is_new = self.shared_with_host(operand).is_none();
        let Some(root) = operand.memory.owner(self.driver).filter(|_| is_new) else {
            return Ok(());
        };
        self.history.with(|history| history.once_mapped.insert(root.handle));
        self.remember_current(queue, &Pieces::all(root))
    }

    /// Comes once a command has ended. The source of a write is read only now, because only the driver's
    /// acceptance of the call shows that its sizes are valid.
    pub fn note_outputs(&self, queue: cl_command_queue, plan: &Plan) -> Result<(), Failure> {
        let written = || plan.uses.values().filter(|it| it.how > Use::Reads);
        let target = written().next().map(|it| it.memory.root);
        plan.sent.map(|sent| self.note_sent(sent, target)).transpose()?;
        if let Some(received) = plan.received {
            self.note(Fact::Received(self.content(&gather(received)?, Need::Output)?));
        }
        written().try_for_each(|operand| self.note_output(queue, operand))?;
        plan.uses.values().filter(|_| plan.maps).try_for_each(|it| self.note_map(queue, it))?;
        let copied_pointers = target.filter(|_| !plan.has_kernel && self.points_to_host(plan));
        self.history.with(|history| history.pointing_to_host.extend(copied_pointers));
        Ok(())
    }

    /// Follows a command that the driver has refused. A replay leaves its call out, and with it the host's
    /// writes that were noted there, so a later command must note them again.
    pub fn forget_host_writes(&self, plan: &Plan) {
        self.history.with(|history| {
            plan.uses.values().for_each(|it| _ = history.hashes.remove(&it.memory.root))
        });
    }
}
