//! Gives the driver other arguments than the application's, and takes them back.

use super::{InspectedCall, Inspector};
use crate::arguments::{Args, Selector as _};
use crate::binding::Binding;
use crate::driver::{Driver, cl};
use crate::inspect::{padding, references};
use crate::session::{OpenCall, contain};
use collector::api::handles::cl_event;
use collector::api::{Action, CommandKind, FUNCTIONS, Role, Status, Type};

impl InspectedCall {
    /// The arguments that the capture needs to change, each with its position.
    pub(super) fn replacements(&mut self, args: Args) -> Option<Vec<(usize, usize)>> {
        let (command, mut all) = (self.command.as_ref()?, Vec::new());
        if let Some((gate, waits)) = command.gate.zip(args.wait_list()) {
            self.wait_list = [&waits[..], &[gate]].concat();
            all.push((args.kind(Role::Waits)?.encoding.count()?.0, self.wait_list.len()));
            let list = self.wait_list.as_ptr().expose_provenance();
            all.push((Role::Waits.position(self.function)?, list));
        }
        if command.tracer_blocks {
            self.blocking = args.get(Role::Blocking);
            all.push((Role::Blocking.position(self.function)?, 0));
        }
        // Without an event, `clEnqueueMarker` has to fail.
        if command.needs_event() && self.function != cl!(clEnqueueMarker) {
            let absent = args.function().find(Type::Event, Role::Creates);
            let absent = absent.filter(|&at| args.words()[at] == 0);
            all.extend(absent.map(|at| (at, (&raw mut self.own_event).expose_provenance())));
        }
        Some(all)
    }

    /// Gives the driver another argument, until [`Inspector::settle`].
    pub(super) fn substitute(&mut self, passed: &mut [usize], position: usize, word: usize) {
        self.originals.push((position, std::mem::replace(&mut passed[position], word)));
    }

    /// Puts the checked kernel, if the launch has one, in the place of the application's.
    pub(super) fn substitute_kernel(&mut self, passed: &mut [usize]) -> Option<()> {
        let kernel = self.command.as_ref()?.check.as_ref()?.kernel();
        self.substitute(passed, Type::Kernel.position(self.function)?, kernel.raw());
        Some(())
    }

    pub(super) fn release_own_event(&mut self, driver: &Driver) {
        if self.own_event != cl_event::default() {
            // SAFETY: the driver has created the event for the tracer, and `take` forgets it.
            _ = unsafe { driver.clReleaseEvent(std::mem::take(&mut self.own_event)) };
        }
    }
}

impl Inspector {
    /// Whether a function's calls may get substitutes for their arguments, or for their results.
    pub const fn may_substitute(function: usize) -> bool {
        matches!(
            FUNCTIONS[function].action,
            Action::Enqueue(CommandKind::Launch, _) | Action::Allocate(_)
        ) || FUNCTIONS[function].find(Type::SharedPointer, Role::Releases).is_some()
            || function == cl!(clGetMemAllocInfoINTEL)
    }

    /// For a call that is only forwarded, as all are once recording has stopped. A free must still get the address
    /// that the driver gave.
    #[inline(always)]
    pub fn forwarded<const F: usize, const N: usize>(mut args: [usize; N]) -> [usize; N] {
        if let Some(position) = const { FUNCTIONS[F].find(Type::SharedPointer, Role::Releases) }
            && references::FREES.contains(&F)
            && let Some(session) = crate::session::own()
        {
            args[position] = padding::release(session, args[position]);
        }
        args
    }

    /// Follows the driver's refusal of a checked launch: tries a smaller variant, or else none.
    fn replace_check(
        &self,
        driver: &Driver,
        args: Args,
        inspected: &mut InspectedCall,
        status: Status,
    ) -> Option<()> {
        let command = inspected.command.as_deref_mut()?;
        let check = command.check.take()?;
        let has_another = check.reject(driver, args.handle()?, status);
        check.withdraw(driver);
        let capturer = self.capture.capturer(driver, &self.objects, inspected.key);
        inspected.unchecked = match has_another {
            true => self
                .capture
                .check(&capturer, (args, inspected.launch.as_ref()?), Some(command))
                .err(),
            false => Some(format!("the driver refused the launch with checks, with {status}")),
        };
        Some(())
    }

    /// Comes right after the real function, if that [may have substitutes](Self::may_substitute), and takes them
    /// back. Returns the call's result. None says that the driver has refused a substitute, and that the call is
    /// to be made again with `passed`. So an invalid call fails as the application made it.
    ///
    /// # Safety
    /// `inspected` and `passed` are as [`Self::before`] or this function left them for this call, and `given`
    /// are the application's arguments.
    #[cold]
    #[inline(never)]
    pub unsafe fn settle(
        call: OpenCall,
        binding: &Binding,
        inspected: *mut InspectedCall,
        (given, passed): (&[usize], &mut [usize]),
        result: usize,
    ) -> Option<usize> {
        // SAFETY: `before` has leaked the box, and the driver has done with the arguments.
        let inspected = unsafe { &mut *inspected };
        let function = inspected.function;
        // SAFETY: the caller vouches for both sets of arguments.
        let (args, succeeded) =
            unsafe { (Args::new(function, given), Args::new(function, passed).succeeded(result)) };
        let is_refused =
            !succeeded && !inspected.originals.is_empty() && !references::FREES.contains(&function);
        inspected.originals.drain(..).for_each(|(position, word)| passed[position] = word);
        let (padding, mut own_result) = (inspected.padding.take(), result);
        contain(|| {
            let driver = Driver::new(call, binding.loader().filter(|_| call.is_current())?);
            if is_refused {
                let status = Status::from_code(result as i32);
                inspected.replacement.iter_mut().for_each(|it| it.refusal = Some(status));
                call.session().get::<Self>()?.replace_check(&driver, args, inspected, status)?;
                inspected.substitute_kernel(passed)?;
            } else if succeeded && matches!(args.function().action, Action::Allocate(_)) {
                own_result = padding::add(&driver, result, padding);
            } else if succeeded && function == cl!(clGetMemAllocInfoINTEL) {
                padding::hide(&driver, args)?;
            }
            Some(())
        });
        (!is_refused).then_some(own_result)
    }
}
