//! Follows the calls that make memory, command buffers and user events.

use super::super::{Inspector, region};
use super::WholeRun;
use super::memory::Capturer;
use super::plan::{Plan, Use};
use super::store::End;
use crate::arguments::{Args, Rows};
use crate::driver::{self, Subject, cl};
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
        self.state(|state| state.hashes.remove(&region.handle));
        if let Some(address) = args.non_null(Role::HostMemory) {
            let rows = Rows::of_new_object(
                driver,
                args,
                result,
                CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR,
            );
            let is_own = region::allocation(driver, address).is_none_or(|it| it.is_host_writable());
            return rows
                .filter(|_| is_own)
                .map_or(Ok(()), |rows| capturer.note_contents(result, (address, rows)));
        }
        let Some(context) = args.get(Type::Context).filter(|_| region.root == region.handle) else {
            return Ok(());
        };
        if args.kind(Role::Size).is_none() && args.kind(Type::ImageFormat).is_none() {
            return Err(format!("the memory of {}", args.function().name).into());
        }
        let devices =
            driver.bytes(Subject::Object(cl!(clGetContextInfo), context), CL_CONTEXT_DEVICES);
        let device =
            args.non_null(Type::Device).or(driver::handles(&devices.unwrap_or_default()).next());
        capturer.clear(&region, context, device.unwrap_or(0))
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
            (Action::CreateUserEvent, _) => _ = self.state(|state| state.held.unset.insert(result)),
            (Action::SetUserEventStatus, _) => self.set_user_event(capturer.driver, args)?,
            (Action::Allocate(_), _) | (_, Returns::Value(Type::Buffer | Type::Image)) => {
                self.create_memory(capturer, args, result)?
            }
            (Action::RecordCommand, _) => {
                let (queue, mut all) = batch().unwrap_or_default();
                let more = Plan::of(inspector, capturer.driver, args, queue)?;
                // What a copy writes may have come from a kernel of the same buffer.
                for (region, how) in more.uses.into_values() {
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
