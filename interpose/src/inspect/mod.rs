//! Looks into the application for `--capture` and for the debugger. Without either, none of this
//! runs. With them, the tracer enqueues reads of its own, flushes, and waits for a time.

mod headers;
mod launch;
mod reading;
mod region;
mod stop;
mod tracked;
mod unfinished;

use crate::arguments::memory;
use crate::driver::{Driver, cl};
use crate::entry::binding::Binding;
use crate::process::thread::OpenCall;
use collector::api::{Encoding, FUNCTIONS, Function, Returns};
use collector::api::{Role, Type};
use collector::control::Board;
use collector::format::capture::CallKey;
use collector::options::{self, Settings};
use collector::record::{SignalGuard, lock};
use collector::selector::Selector;
use parking_lot::Mutex;
use std::path::PathBuf;
use stop::Debugger;
use tracked::Tracked;
use unfinished::Unfinished;

pub struct Inspector {
    wanted: Vec<Selector>,
    debugger: Option<Debugger>,
    tracked: Mutex<Tracked>,
    unfinished: Unfinished,
}

/// One call, from before the real function to after it.
pub struct InspectedCall {
    function: usize,
    key: CallKey,
    /// The kernel's name, and which of its launches this is.
    launch: Option<(String, u64)>,
    capture: Option<launch::Capture>,
    /// The application's wait list with events of the tracer's own, and how many of those it ends with.
    wait_list: (Vec<usize>, usize),
    /// Where the driver puts an event that the application did not ask for.
    event: usize,
}

/// A call's arguments, by the names of its parameters.
#[derive(Clone, Copy)]
struct Args<'a>(&'static Function, &'a [usize]);

impl Args<'_> {
    fn position(self, name: &str) -> Option<usize> {
        self.0.params.iter().position(|param| param.name == name)
    }

    fn get(self, name: &str) -> Option<usize> {
        let position = self.position(name)?;
        let is_narrow = matches!(self.0.params[position].kind.encoding, Encoding::Value)
            && self.0.params[position].kind.ty.size() == 4;
        Some(if is_narrow { self.1[position] as u32 as usize } else { self.1[position] })
    }

    /// An array of words; empty for a null pointer.
    fn words(self, name: &str, count: usize) -> Option<Vec<usize>> {
        let address = self.get(name)?;
        memory::words(address, if address == 0 { 0 } else { count })
    }

    /// None if the call has no wait list, or an invalid one.
    fn wait_list(self) -> Option<Vec<usize>> {
        let count = self.get("num_events_in_wait_list")?;
        ((count == 0) == (self.get("event_wait_list")? == 0))
            .then(|| self.words("event_wait_list", count))?
    }

    fn succeeded(self, result: usize) -> bool {
        match (self.0.returns, self.get("errcode_ret")) {
            (Returns::Status, _) => result as i32 == 0,
            (_, Some(status)) => memory::number(status, 4) == Some(0),
            (Returns::Value(_), None) => result != 0,
            (Returns::Nothing, None) => true,
        }
    }
}

impl Inspector {
    /// None if nothing is to be captured and there is no debugger.
    pub fn new(settings: &Settings, debugger: Option<PathBuf>) -> Option<Self> {
        let wanted =
            settings.get(&options::CAPTURE).and_then(|list| Selector::list(list.to_str()?).ok());
        let (wanted, debugger) = (wanted.unwrap_or_default(), debugger.and_then(Debugger::at));
        (!wanted.is_empty() || debugger.is_some()).then(|| Self {
            wanted,
            debugger,
            tracked: Mutex::default(),
            unfinished: Unfinished::default(),
        })
    }

    /// `look` makes no call to a driver. A signal handler that calls OpenCL must not find the lock taken.
    fn tracked<T>(&self, look: impl FnOnce(&mut Tracked) -> T) -> T {
        let _signals = SignalGuard::begin();
        look(&mut lock(&self.tracked))
    }

    /// May change the arguments, to ones that point into the visit. [`Self::after`] frees that.
    #[cold]
    #[inline(never)]
    pub fn before(
        &self,
        call: OpenCall,
        binding: &Binding,
        function: usize,
        passed: &mut [usize],
    ) -> Option<*mut InspectedCall> {
        crate::contain(|| {
            let (driver, args) =
                (Driver::new(call, binding.loader()?), Args(&FUNCTIONS[function], passed));
            let mut key = CallKey::default();
            call.with_stream(|stream| (key.stream, key.entry) = stream.position());
            let launches =
                function == cl!(clEnqueueNDRangeKernel) || function == cl!(clEnqueueTask);
            let launch = launches
                .then(|| self.tracked(|tracked| tracked.count_launch(args.get("kernel")?)))
                .flatten();
            let mut visit = Box::new(InspectedCall {
                function,
                key,
                launch,
                capture: None,
                wait_list: (Vec::new(), 0),
                event: 0,
            });

            if let Some(debugger) = self.debugger.as_ref().filter(|it| it.board.wants(function)) {
                debugger.stop(self, &driver, &visit, args, false);
            }
            if function == cl!(clBuildProgram) || function == cl!(clCompileProgram) {
                headers::record(self, &driver, args);
            } else if function == cl!(clFinish)
                || function == cl!(clWaitForEvents)
                || args.0.returns == Returns::Value(Type::Queue)
            {
                call.note_that_thread_waits();
            } else if function == cl!(clSVMFree)
                && self.tracked(|tracked| tracked.defer_free(passed[0], passed[1]))
            {
                // Freeing a null pointer does nothing.
                passed[1] = 0;
                return Some(Box::into_raw(visit));
            }
            let mut extra = self.unfinished.events_to_follow(self, &driver, args);
            if visit
                .launch
                .as_ref()
                .is_some_and(|(name, n)| self.wanted.iter().any(|it| it.picks(name, *n)))
            {
                visit.capture = launch::Capture::begin(self, &driver, &visit, args).ok();
                extra.extend(
                    visit.capture.iter().flat_map(|capture| capture.events_to_follow(&driver)),
                );
            }
            let (own, event) = (args.wait_list(), args.0.find(Type::Event, Role::Creates));
            if let Some((own, list)) =
                own.zip(args.position("event_wait_list")).filter(|_| !extra.is_empty())
            {
                visit.wait_list = ([&own[..], &extra].concat(), extra.len());
                (passed[list - 1], passed[list]) =
                    (visit.wait_list.0.len(), visit.wait_list.0.as_ptr().expose_provenance());
            }
            let wants_event = visit.capture.is_some();
            let visit = Box::into_raw(visit);
            if let Some(event) = event.filter(|&at| wants_event && passed[at] == 0) {
                // SAFETY: the box was made just now.
                passed[event] = unsafe { &raw mut (*visit).event }.expose_provenance();
            }
            Some(visit)
        })
    }

    /// Follows the call up, once its exit is recorded.
    ///
    /// # Safety
    /// `visit` is what [`Self::before`] gave for this call.
    #[cold]
    #[inline(never)]
    pub unsafe fn after(
        &self,
        call: OpenCall,
        binding: &Binding,
        visit: *mut InspectedCall,
        passed: &[usize],
        result: usize,
    ) -> Option<()> {
        // SAFETY: as the caller promises.
        let args = Args(&FUNCTIONS[unsafe { (*visit).function }], passed);
        let (driver, succeeded) = (Driver::new(call, binding.loader()?), args.succeeded(result));
        let place = args.0.find(Type::Event, Role::Creates).filter(|_| succeeded);
        let event = place.and_then(|position| memory::written(passed[position], 8));
        // SAFETY: as above, and the driver has done with the arguments.
        let mut visit = unsafe { Box::from_raw(visit) };
        let (list, own) = &visit.wait_list;
        list[list.len() - own..].iter().for_each(|&event| driver.release_event(event));
        if let Some(capture) = visit.capture.take() {
            capture.finish(self, &driver, event.map(|event| event as usize));
        }
        if visit.event != 0 && succeeded {
            driver.release_event(visit.event);
        }
        self.unfinished.settle(self, &driver);
        if succeeded {
            tracked::write_metadata(self, &driver, args, result);
            return Some(());
        }
        visit
            .launch
            .iter()
            .for_each(|(name, _)| self.tracked(|tracked| tracked.uncount_launch(name)));
        // A null from this says only that there is no such function.
        let debugger = self
            .debugger
            .as_ref()
            .filter(|_| args.0.returns != Returns::Value(Type::EntryPoint))?;
        debugger
            .board
            .wants(Board::FAILURES)
            .then(|| debugger.stop(self, &driver, &visit, args, true))
    }
}
