//! One checked launch, from its call to its verdict.

use super::chain::Chain;
use super::guards::Guards;
use super::hidden::Hidden;
use super::obstacle::Obstacle;
use super::programs::Program;
use super::sanitizer::{Sanitizer, WAITS_FOR_HOST};
use super::scratch::Lease;
use super::snapshot::Snapshot;
use super::variants::{self, Builder, Demand};
use super::writes::{is_allocation, root_of};
use crate::arguments::Args;
use crate::driver::Driver;
use crate::inspect::capture::capturer::Capturer;
use crate::inspect::device_memory::DeviceMemory;
use crate::inspect::objects::LaunchNumber;
use crate::inspect::private::{self, Owned};
use crate::inspect::references::References;
use collector::api::constants::*;
use collector::api::handles::{cl_command_queue, cl_event, cl_kernel};
use collector::api::{Query, Status};
use collector::format::capture::{Argument, CallKey, Launch, Shape};
use collector::format::verdict::{Coverage, Verdict};
use collector::rewriting::Decoded;
use collector::sanitizer::Check;
use std::sync::Arc;
use std::time::Instant;

const INVALID: &str = "its kernel, its queue or its sizes are not valid";

enum Method {
    Rewritten(Box<Hidden>),
    Guarded(Guards),
}

pub struct CheckedLaunch {
    call: CallKey,
    description: Box<Launch>,
    /// By region.
    memory: Vec<DeviceMemory>,
    /// It is launched in the place of the application's.
    kernel: Arc<Owned<cl_kernel>>,
    program: Arc<Program>,
    demand: Demand,
    coverage: Coverage,
    /// None once its results have been read.
    method: Option<Method>,
    lease: Lease,
    references: References,
    may_wait_for_host: bool,
    wants_snapshot: bool,
    snapshot: Option<Snapshot>,
}

fn demand(driver: &Driver, queue: cl_command_queue, launch: &Launch) -> Option<Demand> {
    let sizes = launch.arguments.iter().map(|it| if let Argument::Size(it) = it { *it } else { 0 });
    Some(Demand {
        device: driver.queue_device(queue)?,
        kernel: launch.name.clone(),
        group: launch.local.iter().copied().reduce(u64::saturating_mul),
        local_bytes: sizes.fold(0, u64::saturating_add),
    })
}

impl CheckedLaunch {
    /// Makes the kernel that is to be launched, with all its arguments. `is_captured` says that the launch is
    /// captured in any case.
    pub fn new(
        sanitizer: &Sanitizer,
        capturer: &Capturer,
        (args, queue, number): (Args, cl_command_queue, &LaunchNumber),
        [is_held, is_captured]: [bool; 2],
    ) -> Result<Box<Self>, Obstacle> {
        let (driver, checks) = (capturer.driver, sanitizer.selection.checks);
        let original = capturer.objects.kernel(args).ok_or(INVALID)?;
        let (description, plan) = capturer.describe_launch(args, queue, number).ok_or(INVALID)?;
        // A kernel of the tracer's still has the arguments of its last launch.
        (original.arguments.len() == description.arguments.len()).then_some(()).ok_or(INVALID)?;
        let memory: Vec<_> =
            description.regions.iter().map(|it| plan.uses[&it.handle].memory.clone()).collect();
        let given = args.handle().ok_or(INVALID)?;
        let handle = driver.kernel_program(given).ok_or(INVALID)?;
        let program = sanitizer.programs.get(handle.raw());
        let program = program.ok_or("the creation of its program was not seen")?;
        let demand = demand(driver, queue, &description).ok_or(INVALID)?;
        let (context, code) = (program.own.scratch.context, || program.code(Some(demand.device)));
        let builder = Builder {
            driver,
            channel: &sanitizer.channel,
            context,
            checks,
            original: given,
            code: &code,
        };
        let chosen = program.own.variants.choose(&builder, &demand);

        let create =
            |program| private::create_kernel(driver, program, &demand.kernel).map(Arc::new);
        let kernel = match &chosen {
            // Execution information cannot be taken back, and may list memory that is freed later.
            Ok((variant, _)) if original.execution_info.is_empty() => variant.kernel.clone(),
            Ok((variant, _)) => create(variant.program.handle())?,
            // A held launch may come to run without its copies having been made.
            Err(reason) if is_held || !checks.has(Check::OutOfBounds) => {
                return Err(reason[..].into());
            }
            Err(_) => create(handle)?,
        };
        private::copy_arguments(driver, capturer.objects, queue, &original, kernel.handle())?;
        let (mut lease, mut pinned) = (Lease::new(program.own.scratch.clone()), memory.clone());
        let (coverage, method) = match chosen {
            Ok((variant, gap)) => {
                let coverage = Coverage::Checked(variant.checks);
                let mut hidden =
                    Hidden::new(driver, variant, (&description, &demand), context, is_held)?;
                hidden.bind(
                    driver,
                    (&sanitizer.shadows, &mut lease),
                    &description,
                    kernel.handle(),
                )?;
                hidden.gaps.extend(gap);
                (coverage, Method::Rewritten(Box::new(hidden)))
            }
            Err(reason) => {
                let guards =
                    Guards::new(driver, &mut lease, (&description, &memory), kernel.handle());
                let guards = guards.ok().filter(|it| !it.is_empty()).ok_or(&reason[..])?;
                pinned.retain(|_| !original.reaches_allocations);
                pinned.extend_from_slice(&guards.allocations);
                (Coverage::Guarded(reason), Method::Guarded(guards))
            }
        };
        // Another thread may free an allocation that is no argument. While a launch is held, the application
        // may release anything, and may enqueue the freeing of an allocation.
        pinned.retain(|it| is_held || it.shape == Shape::Shared);
        let may_be_freed =
            is_held && (original.reaches_allocations || !original.listed_pointers.is_empty());
        // SYCL lets every kernel reach every allocation, and without the source all of them would be copied.
        let is_unbounded = original.reaches_allocations && matches!(method, Method::Guarded(_));
        Ok(Box::new(Self {
            call: capturer.call,
            references: match is_held || !pinned.is_empty() {
                true => References::to(driver, queue, pinned.iter()),
                false => References::default(),
            },
            may_wait_for_host: plan.may_wait_for_host(),
            wants_snapshot: sanitizer.selection.captures
                && !is_captured
                && !may_be_freed
                && !is_unbounded,
            snapshot: None,
            method: Some(method),
            description,
            memory,
            kernel,
            program,
            demand,
            coverage,
            lease,
        }))
    }

    pub fn kernel(&self) -> cl_kernel {
        self.kernel.handle()
    }

    pub fn needs_event(&self) -> bool {
        self.may_wait_for_host
    }

    /// Comes just before the launch runs.
    pub fn prepare(&mut self, sanitizer: &Sanitizer, chain: &mut Chain) -> Result<(), Obstacle> {
        match &mut self.method {
            Some(Method::Rewritten(hidden)) => hidden.prepare(chain, &sanitizer.shadows)?,
            Some(Method::Guarded(guards)) => guards.prepare(chain)?,
            None => {}
        }
        if self.wants_snapshot {
            let memory: Vec<_> = self.memory.iter().map(|it| (it, self.may_write(it))).collect();
            let bytes: u64 = memory.iter().filter(|it| it.1).map(|it| it.0.size).sum();
            let all = chain
                .driver()
                .info::<u64>(Query::Device(self.demand.device), CL_DEVICE_GLOBAL_MEM_SIZE);
            // The application may need the device's memory later.
            if all.is_ok_and(|all| bytes > all / 4) {
                return Ok(());
            }
            let name = &self.description.name;
            self.snapshot =
                Snapshot::take(chain, (&sanitizer.budget, &mut self.lease), name, &memory)?;
        }
        Ok(())
    }

    fn may_write(&self, memory: &DeviceMemory) -> bool {
        let Some(Method::Rewritten(hidden)) = &self.method else {
            return memory.flags & CL_MEM_READ_ONLY == 0;
        };
        let (interface, Launch { arguments, regions, .. }) =
            (&hidden.variant().interface, &*self.description);
        let shares_root = |&index: &u32| matches!(arguments.get(index as usize), Some(&Argument::Memory(it, _)) if regions[it as usize].root == memory.root);
        interface.written.iter().any(shares_root)
            || (interface.follows_pointers && memory.shape == Shape::Shared)
    }

    /// Follows the driver's refusal of the launch. True if another variant is worth a try.
    pub fn reject(&self, driver: &Driver, original: cl_kernel, status: Status) -> bool {
        let is_too_large = matches!(self.coverage, Coverage::Checked(_))
            && variants::is_too_large(driver, &self.demand, [original, self.kernel()], status);
        if is_too_large {
            let reason = format!("the kernel with checks is too large for the launch: {status}");
            self.program.own.variants.reject(
                &self.demand,
                reason,
                status != CL_MEM_OBJECT_ALLOCATION_FAILURE,
            );
        }
        is_too_large
    }

    /// For a launch that the driver has refused.
    pub fn withdraw(self: Box<Self>, driver: &Driver) {
        self.references.release(driver);
    }

    /// Waits for the launch, and reads what it has found.
    fn results(
        &mut self,
        sanitizer: &Sanitizer,
        chain: &mut Chain,
        event: Option<cl_event>,
    ) -> Result<Decoded, Obstacle> {
        // Guard zones have copies to give back, whatever becomes of the wait.
        if let Some(event) = event.filter(|_| self.may_wait_for_host)
            && matches!(self.coverage, Coverage::Checked(_))
            && !chain.capturer.ends_by_itself(event)
        {
            sanitizer.waiting_kernels.with(|all| all.insert(self.description.name.clone()));
            return Err(WAITS_FOR_HOST.into());
        }
        match self.method.take() {
            Some(Method::Rewritten(hidden)) => {
                hidden.results(chain, &sanitizer.shadows, &sanitizer.channel)
            }
            Some(Method::Guarded(guards)) => {
                self.forget_shadows(sanitizer);
                Ok(Decoded { faults: guards.results(chain)?, gaps: Vec::new() })
            }
            None => Ok(Decoded::default()),
        }
    }

    fn forget_shadows(&self, sanitizer: &Sanitizer) {
        if sanitizer.selection.checks.has(Check::Uninitialised) {
            self.memory.iter().for_each(|it| sanitizer.shadows.forget(root_of(it).0));
            sanitizer.shadows.forget_all(is_allocation);
        }
    }

    fn record(
        self: Box<Self>,
        sanitizer: &Sanitizer,
        driver: &Driver,
        found: Decoded,
        is_captured: bool,
    ) {
        let Self { call, description, coverage, references, .. } = *self;
        let (kernel, launch, Decoded { faults, gaps }) =
            (description.name, description.ordinal, found);
        sanitizer
            .record(driver, Verdict { call, kernel, launch, coverage, gaps, faults, is_captured });
        references.release(driver);
    }

    /// For a launch that runs, but whose results cannot be read.
    pub fn abandon(mut self: Box<Self>, sanitizer: &Sanitizer, driver: &Driver, reason: String) {
        self.forget_shadows(sanitizer);
        // The kernel may go on using those buffers.
        self.lease.scratch.clear();
        self.coverage = Coverage::Unchecked(reason);
        self.record(sanitizer, driver, Decoded::default(), false);
    }

    /// Waits for the launch, and records its verdict. The chain begins after the launch, whose event is `event`
    /// if it has one. `is_captured` says that the launch is captured in any case.
    pub fn end(
        mut self: Box<Self>,
        sanitizer: &Sanitizer,
        chain: &mut Chain,
        event: Option<cl_event>,
        mut is_captured: bool,
    ) -> Result<(), Obstacle> {
        let (driver, began) = (chain.driver(), Instant::now());
        let found = match self.results(sanitizer, chain, event) {
            Ok(found) => found,
            Err(obstacle) => {
                self.abandon(sanitizer, driver, obstacle.reason.clone());
                return Err(obstacle);
            }
        };
        sanitizer.budget.add_launch(began.elapsed());
        let snapshot = self.snapshot.take();
        if let Some(is_certain) = found.faults.iter().map(|it| it.is_certain).max()
            && sanitizer.budget.claim(&self.description.name, is_certain, snapshot.is_some())
            && let Some(snapshot) = snapshot
        {
            is_captured = snapshot.capture(chain, self.description.clone(), &self.memory).is_ok();
        }
        self.record(sanitizer, driver, found, is_captured);
        Ok(())
    }
}
