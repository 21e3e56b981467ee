//! Follows the calls that make memory, command buffers and user events.

use super::super::{Inspector, region};
use super::WholeRun;
use super::host_writes::Pieces;
use super::memory::Capturer;
use super::plan::{Operand, Plan, Use};
use super::store::End;
use crate::arguments::Args;
use crate::driver::{self, Subject, cl};
use crate::transfers::Rows;
use collector::api::constants::*;
use collector::api::{Action, Returns, Role, Type};

impl WholeRun {
    fn create_memory(&self, capturer: &Capturer, args: Args, result: usize) -> Result<(), End> {
        let driver = capturer.driver;
        let region = match args.function().action {
            Action::Allocate(_) => region::of_pointer(driver, result)?,
            _ => {
                region::object(driver, result).ok_or("memory that the driver does not describe")?
            }
        };
        self.state(|state| state.forget_memory(region.handle));
        let Some(context) = args.get(Type::Context).filter(|_| region.root == region.handle) else {
            return Ok(());
        };
        let device = || {
            let subject = Subject::Object(cl!(clGetContextInfo), context);
            let devices = driver.bytes(subject, CL_CONTEXT_DEVICES).unwrap_or_default();
            args.non_null(Type::Device).or(driver::handles(&devices).next()).unwrap_or(0)
        };
        if let Some(address) = args.non_null(Role::HostMemory) {
            let takes = CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR;
            // SAFETY: the call has just returned this object.
            let object = unsafe { collector::api::handles::cl_mem::from_raw(result) };
            let Some(rows) = Rows::of_new_object(driver, args, object, takes) else {
                return Ok(());
            };
            let allocation = region::allocation(driver, address);
            // A replay makes the object from its own copy of the allocation.
            if let Some(it) = allocation.filter(|it| it.is_host_writable() || !it.is_usm()) {
                let pieces = Pieces::all(region::of_allocation(it));
                capturer.note_host_writes(capturer.own_queue(context, device())?, &pieces, 0..0)?;
            }
            if allocation.is_none_or(|it| it.is_host_writable()) {
                let content = capturer.note_sent((address, rows), Some(region.handle))?;
                let hashes: Vec<_> = content.pieces.iter().map(|piece| piece.hash).collect();
                capturer.remember(&region, 0, &hashes);
            }
            return Ok(());
        }
        if args.kind(Role::Size).is_none() && args.kind(Type::ImageFormat).is_none() {
            return Err(format!("the memory of {}", args.function().name).into());
        }
        capturer.clear(&region, context, device())
    }

    /// Follows a call that has succeeded and enqueues nothing.
    pub(super) fn follow(
        &self,
        inspector: &Inspector,
        capturer: &Capturer,
        args: Args,
        result: usize,
    ) -> Result<(), End> {
        let batch =
            || self.state(|state| state.batches.get(&args.get(Type::CommandBuffer)?).cloned());
        match (args.function().action, args.function().returns) {
            (Action::CreateUserEvent, _) => self.state(|state| {
                state.forget_event(result);
                state.held.add_user_event(result);
            }),
            (Action::SetUserEventStatus, _) => self.set_user_event(capturer.driver, args)?,
            (Action::Allocate(_), _) | (_, Returns::Value(Type::Buffer | Type::Image)) => {
                self.create_memory(capturer, args, result)?
            }
            (Action::RecordCommand, _) => {
                let (queue, mut all) = batch().unwrap_or_default();
                let more = Plan::of(inspector, capturer.driver, args, queue)?;
                // What a copy writes may have come from a kernel of the same buffer.
                all.has_kernel |= more.has_kernel;
                all.may_reach = all.may_reach.or(more.may_reach);
                for Operand { region, how, .. } in more.uses.into_values() {
                    all.add(region, if how == Use::Writes { Use::Computes } else { how });
                }
                self.state(|it| {
                    it.batches.extend(args.get(Type::CommandBuffer).zip(Some((queue, all))))
                });
            }
            (_, Returns::Value(Type::CommandBuffer)) => {
                let queue = args.array(Type::Queue).and_then(|queues| queues.first().copied());
                let made = (queue.unwrap_or(0), batch().unwrap_or_default().1);
                self.state(|state| state.batches.insert(result, made));
            }
            _ => {}
        }
        Ok(())
    }
}
