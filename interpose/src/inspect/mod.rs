//! Looks into the application for `--capture`, `--capture-all` and the debugger. Without them, none of this
//! runs. With them, the tracer enqueues reads of its own, flushes, and waits for a time.

mod holds;
mod launch;
mod pointers;
mod reading;
mod region;
mod stop;
mod tracked;
mod unfinished;
mod waits;
mod whole;

use crate::arguments::{Args, Selector as _};
use crate::binding::Binding;
use crate::driver::{Driver, cl};
use crate::memory;
use crate::session::OpenCall;
use collector::api::{Action, CommandKind, Returns, Role, Type};
use collector::control::Board;
use collector::format::capture::CallKey;
use collector::options::{self, Settings};
use collector::record::{SignalGuard, lock};
use collector::selector::Selector;
use parking_lot::Mutex;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use stop::Debugger;
use tracked::Tracked;
use unfinished::Unfinished;
pub use whole::WholeRun;

const FREES: [usize; 3] = [cl!(clSVMFree), cl!(clMemFreeINTEL), cl!(clMemBlockingFreeINTEL)];

pub struct Inspector {
    wanted: Vec<Selector>,
    pub whole: Option<WholeRun>,
    debugger: Option<Debugger>,
    tracked: Mutex<Tracked>,
    unfinished: Unfinished,
    /// The application has enqueued a command since it last waited.
    is_busy: AtomicBool,
}

crate::session::per_session!(Inspector);

/// One call, from before the real function to after it.
pub struct InspectedCall {
    function: usize,
    key: CallKey,
    /// The kernel's name, and which of its launches this is.
    launch: Option<(String, u64)>,
    capture: Option<launch::Capture>,
    /// Under `--capture`, the place of a command that a user event holds back.
    held: Option<holds::Order>,
    command: Option<whole::Command>,
    /// The argument that made the call block, while the driver is told that it does not.
    blocking: Option<usize>,
    /// The call sets a user event that has a callback.
    sets_off_callback: bool,
    /// The application's wait list with events of the tracer's own, and how many of those it ends with.
    wait_list: (Vec<usize>, usize),
    /// Where the driver puts an event that the application did not ask for.
    event: usize,
}

/// The event that a successful call has made for its command.
fn new_event(args: Args) -> Option<usize> {
    let position = args.function().find(Type::Event, Role::Creates)?;
    Some(memory::written(args.words()[position], 8)? as usize)
}

impl Inspector {
    /// None if nothing is to be captured and there is no debugger.
    pub fn new(settings: &Settings, debugger: Option<PathBuf>) -> Option<Self> {
        let wanted =
            settings.get(&options::CAPTURE).and_then(|list| Selector::list(list.to_str()?).ok());
        let (wanted, debugger) = (wanted.unwrap_or_default(), debugger.and_then(Debugger::at));
        let whole = WholeRun::new(settings);
        (!wanted.is_empty() || debugger.is_some() || whole.is_some()).then(|| Self {
            // Any launch can be taken from a whole run.
            wanted: if whole.is_some() { Vec::new() } else { wanted },
            whole,
            debugger,
            tracked: Mutex::default(),
            unfinished: Unfinished::default(),
            is_busy: AtomicBool::new(false),
        })
    }

    /// Whether the tracer waits for commands that the application would have left running.
    pub fn captures(&self) -> bool {
        self.whole.is_some() || !self.wanted.is_empty()
    }

    /// `look` makes no call to a driver. A signal handler that calls OpenCL must not find the lock taken.
    fn tracked<T>(&self, look: impl FnOnce(&mut Tracked) -> T) -> T {
        let _signals = SignalGuard::begin();
        look(&mut lock(&self.tracked))
    }

    /// Demangling a name takes more stack than the application may have.
    fn wants(&self, name: &str, ordinal: u64) -> bool {
        let picks = || self.wanted.iter().any(|it| it.picks(name, ordinal));
        !self.wanted.is_empty() && SignalGuard::begin().with_large_stack(picks)
    }

    /// May change the arguments, to ones that point into what it returns. [`Self::after`] frees that.
    #[cold]
    #[inline(never)]
    pub fn before(
        &self,
        call: OpenCall,
        binding: &Binding,
        function: usize,
        passed: &mut [usize],
    ) -> Option<*mut InspectedCall> {
        crate::session::contain(|| {
            let driver = Driver::new(call, binding.loader()?);
            // SAFETY: the handler passes the arguments of the call in progress.
            let args = unsafe { Args::new(function, passed) };
            let mut key = CallKey::default();
            call.with_stream(|stream| (key.stream, key.entry) = stream.position());
            let launches = args.function().command() == Some(CommandKind::Launch);
            let launch = launches
                .then(|| self.tracked(|tracked| tracked.count_launch(args.get(Type::Kernel)?)))
                .flatten();
            let mut inspected = Box::new(InspectedCall {
                function,
                key,
                launch,
                capture: None,
                held: None,
                command: None,
                blocking: None,
                sets_off_callback: waits::sets_off_callback(call, args),
                wait_list: (Vec::new(), 0),
                event: 0,
            });

            if let Some(debugger) = self.debugger.as_ref().filter(|it| it.board.wants(function)) {
                debugger.stop(self, &driver, &inspected, args, false);
            }
            match (args.function().action, args.function().returns) {
                (Action::Finish | Action::WaitForEvents, _) | (_, Returns::Value(Type::Queue)) => {
                    call.mark_application_thread()
                }
                (Action::SetUserEventStatus, _) => {
                    self.unfinished.set_user_event(args.get(Type::Event)?)
                }
                _ if FREES.contains(&function) => {
                    let (context, address) = (args.get(Type::Context)?, args.get(Role::Releases)?);
                    if self.tracked(|tracked| tracked.defer_free((function, context), address)) {
                        // Freeing a null pointer does nothing.
                        passed[Role::Releases.position(function)?] = 0;
                    }
                    return Some(Box::into_raw(inspected));
                }
                _ => {}
            }
            let mut extra =
                self.unfinished.events_to_follow(self, &driver, args).unwrap_or_default();
            inspected.held = self.unfinished.held(self, &driver, args);
            if let Some(whole) = &self.whole {
                inspected.command = whole.before(self, &driver, key, args);
                extra.extend(inspected.command.as_ref().and_then(|it| it.gate(&driver)));
            }
            if inspected.launch.as_ref().is_some_and(|(name, ordinal)| self.wants(name, *ordinal)) {
                inspected.capture = launch::Capture::begin(self, &driver, &inspected, args).ok();
                extra.extend(
                    inspected.capture.iter().flat_map(|capture| capture.events_to_follow(&driver)),
                );
            }
            let event = args.function().find(Type::Event, Role::Creates);
            if !extra.is_empty()
                && let Some(own) = args.wait_list()
            {
                let list = Role::Waits.position(function)?;
                let count = args.kind(Role::Waits)?.encoding.count()?;
                inspected.wait_list = ([&own[..], &extra].concat(), extra.len());
                passed[count.0] = inspected.wait_list.0.len();
                passed[list] = inspected.wait_list.0.as_ptr().expose_provenance();
            }
            if inspected.command.as_ref().is_some_and(|it| it.tracer_waits) {
                let position = Role::Blocking.position(function)?;
                inspected.blocking = Some(std::mem::take(&mut passed[position]));
            }
            let wants_event = inspected.capture.is_some() || inspected.command.is_some();
            let inspected = Box::into_raw(inspected);
            if let Some(event) = event
                .filter(|&at| wants_event && passed[at] == 0 && function != cl!(clEnqueueMarker))
            {
                // SAFETY: the box was made just now.
                passed[event] = unsafe { &raw mut (*inspected).event }.expose_provenance();
            }
            Some(inspected)
        })
    }

    /// Follows the call up, once its exit is recorded.
    ///
    /// # Safety
    /// `inspected` is what [`Self::before`] gave for this call.
    #[cold]
    #[inline(never)]
    pub unsafe fn after(
        &self,
        call: OpenCall,
        binding: &Binding,
        inspected: *mut InspectedCall,
        passed: &[usize],
        result: usize,
    ) -> Option<()> {
        // SAFETY: as the caller promises.
        let args = unsafe { Args::new((*inspected).function, passed) };
        let (driver, succeeded) = (Driver::new(call, binding.loader()?), args.succeeded(result));
        let event = succeeded.then(|| new_event(args)).flatten();
        // SAFETY: as above, and the driver has done with the arguments.
        let mut inspected = unsafe { Box::from_raw(inspected) };
        let (list, own) = &inspected.wait_list;
        list[list.len() - own..].iter().for_each(|&event| driver.release_event(event));
        if let Some(capture) = inspected.capture.take() {
            capture.finish(self, &driver, event);
        }
        if succeeded && !self.wanted.is_empty() {
            self.unfinished.follow(args, result, event, inspected.held.as_ref());
        }
        if let Some(whole) = &self.whole {
            let outcome = succeeded.then_some((result, event));
            whole.after(self, &driver, (inspected.key, args), inspected.command.take(), outcome);
        }
        if inspected.event != 0 && succeeded {
            driver.release_event(inspected.event);
        }
        self.unfinished.settle(self, &driver);
        succeeded.then(|| tracked::update(self, &driver, args, result));
        self.catch_up(call, args, &inspected);
        if succeeded {
            return Some(());
        }
        inspected
            .launch
            .iter()
            .for_each(|(name, _)| self.tracked(|tracked| tracked.uncount_launch(name)));
        // A null from this says only that there is no such function.
        let debugger = self
            .debugger
            .as_ref()
            .filter(|_| args.function().returns != Returns::Value(Type::EntryPoint))?;
        debugger
            .board
            .wants(Board::FAILURES)
            .then(|| debugger.stop(self, &driver, &inspected, args, true))
    }
}
