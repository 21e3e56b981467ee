//! Follows the calls that create memory, and those that build command buffers.

use super::history::WholeRun;
use super::host_writes::Pieces;
use crate::arguments::Args;
use crate::inspect::capture::capturer::NO_QUEUE;
use crate::inspect::capture::plan::{Operand, Plan, Use};
use crate::inspect::capture::store::{self, Failure};
use crate::inspect::device_memory::{self, DeviceMemory, Storage};
use crate::inspect::transfer;
use crate::transfers::Rows;
use collector::api::constants::*;
use collector::api::handles::{cl_command_queue, cl_device_id, cl_mem};
use collector::api::{Action, Returns, Role, Type};
use collector::format::contents::PIECE_SIZE;

impl WholeRun<'_> {
    /// Fills new memory with zeros. It could hold any earlier data, which would differ in a replay.
    fn clear(&self, queue: cl_command_queue, memory: &DeviceMemory) -> Result<(), Failure> {
        let event = transfer::clear(self.driver, queue, memory).map_err(|status| {
            format!("new memory that the driver refused to fill, with error {}", status.code())
        })?;
        let ended = self.wait_for(event.handle());
        event.release(self.driver);
        let (piece, size) = (vec![0; PIECE_SIZE], memory.size as usize);
        let mut hashes = store::hashes(&piece).repeat(size / PIECE_SIZE);
        hashes.extend(store::hashes(&piece[..size % PIECE_SIZE]));
        self.remember(memory, 0, &hashes);
        ended
    }

    /// Gives new memory known contents: those of its `host_ptr`, or zeros.
    fn create_memory(&self, args: Args, memory: &DeviceMemory) -> Result<(), Failure> {
        let driver = self.driver;
        self.history.with(|history| history.forget_memory(memory.handle));
        let Some(context) = args.handle().filter(|_| memory.root == memory.handle) else {
            return Ok(());
        };
        let device = args.handle::<cl_device_id>().filter(|it| it.raw() != 0);
        let queue = || self.queues.get(driver, context, device).ok_or(NO_QUEUE);
        let (Some(address), Storage::Object(object)) =
            (args.non_null(Role::HostMemory), memory.storage())
        else {
            if args.kind(Role::Size).is_none() && args.kind(Type::ImageFormat).is_none() {
                return Err(format!("the memory of {}", args.function().name).into());
            }
            return self.clear(queue()?, memory);
        };
        let flags = CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR;
        let Some(rows) = Rows::of_new_object(driver, args, object, flags) else { return Ok(()) };
        let allocation = device_memory::allocation(driver, address);
        // A replay creates the object from its own copy of the allocation.
        if let Some(it) = allocation.filter(|it| it.is_host_writable() || !it.is_usm()) {
            self.note_host_writes(queue()?, &Pieces::all(DeviceMemory::of_allocation(it)), 0..0)?;
        }
        if allocation.is_none_or(|it| it.is_host_writable()) {
            let content = self.note_sent((address, rows), Some(memory.handle))?;
            let hashes: Vec<_> = content.pieces.iter().map(|piece| piece.hash).collect();
            self.remember(memory, 0, &hashes);
        }
        Ok(())
    }

    /// Adds a recorded command to the plan of its command buffer.
    fn record_command(&self, args: Args) -> Result<(), Failure> {
        let queue = self.objects.queue(args).unwrap_or_default();
        let more = Plan::of(self.objects, self.driver, args, queue)?;
        self.history.with(|history| {
            let buffer = args.get(Type::CommandBuffer).unwrap_or(0);
            let all = history.command_buffers.entry(buffer).or_default();
            all.has_kernel |= more.has_kernel;
            all.may_reach = all.may_reach.take().or(more.may_reach);
            // What a copy writes may have come from a kernel of the same command buffer.
            for Operand { memory, how, .. } in more.uses.into_values() {
                all.add(memory, if how == Use::Writes { Use::Computes } else { how });
            }
        });
        Ok(())
    }

    /// Follows a successful call that enqueues nothing.
    pub fn follow(&self, args: Args, result: usize) -> Result<(), Failure> {
        match (args.function().action, args.function().returns) {
            (Action::Allocate(_), _) => {
                self.create_memory(args, &DeviceMemory::of_pointer(self.driver, result)?)
            }
            (_, Returns::Value(Type::Buffer | Type::Image)) => {
                // SAFETY: the call has just created the object.
                let memory =
                    DeviceMemory::of_object(self.driver, unsafe { cl_mem::from_raw(result) });
                self.create_memory(args, &memory.ok_or("memory that the driver does not describe")?)
            }
            (Action::RecordCommand, _) => self.record_command(args),
            (_, Returns::Value(Type::CommandBuffer)) => {
                let original = self.command_buffer_plan(args).unwrap_or_default();
                self.history.with(|history| history.command_buffers.insert(result, original));
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
