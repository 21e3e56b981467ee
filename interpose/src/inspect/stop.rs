//! Stops a thread at a call for the debugger, and serves the debugger's requests there.

use super::capture::{Capture, Capturer, Failure};
use super::device_memory::{DeviceMemory, Storage};
use super::objects::Objects;
use super::queues::OwnQueues;
use super::transfer;
use crate::arguments::Args;
use crate::driver::Driver;
use collector::api::handles::{cl_command_queue, cl_context};
use collector::control::{Arrival, Board, Contents, Link, MAX_READ, Request, SOCKET};
use std::cell::Cell;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

const HELD: &str = "the commands before it have not run, and may be waiting for a user event";

thread_local! {
    /// A callback or a signal handler on a stopped thread does not stop too: it would wait for itself.
    static IS_STOPPED: Cell<bool> = const { Cell::new(false) };
}

pub struct Debugger {
    pub board: Board,
    socket: PathBuf,
    is_gone: AtomicBool,
}

/// A call at which a thread stops.
pub struct Stop<'a> {
    pub driver: &'a Driver,
    pub objects: &'a Objects,
    pub capture: &'a Capture,
    pub args: Args<'a>,
    pub arrival: Arrival,
}

/// Whether gdb or another `ptrace` debugger is attached to this thread.
fn is_traced() -> bool {
    let status = std::fs::read_to_string("/proc/thread-self/status").unwrap_or_default();
    status
        .lines()
        .find_map(|line| line.strip_prefix("TracerPid:"))
        .is_some_and(|pid| pid.trim() != "0")
}

/// True if gdb has let this thread run, and false if cltrace has sent another request. One check may
/// fall between gdb attaching and stopping the thread, so it takes two in a row.
fn is_resumed_by_gdb(link: &Link) -> bool {
    let mut checks = 0;
    while checks < 2 && !link.has_news(20) {
        checks = if is_traced() { checks + 1 } else { 0 };
    }
    checks == 2
}

impl Stop<'_> {
    /// How long a request waits for commands. It is short if they may be waiting for this thread.
    fn timeout(&self) -> Duration {
        let may_be_held =
            self.driver.call.may_be_in_callback() || self.objects.has_unset_user_events();
        Duration::from_secs(if may_be_held { 1 } else { 20 })
    }

    fn capture_inputs(&self, queues: &OwnQueues) -> Result<(), String> {
        let Self { driver, objects, args, .. } = *self;
        let (store, call, timeout) = (&self.capture.store, self.arrival.call, self.timeout());
        let capturer = Capturer { driver, objects, store, queues, call, timeout };
        let launch = self.arrival.launch.as_ref().ok_or("this call is no launch")?;
        capturer.capture_inputs(args, launch).map_err(|failure| match failure {
            Failure::TimedOut(_) => HELD.into(),
            failure => failure.reason(),
        })
    }

    /// Serves [`Request::Read`].
    fn read(
        &self,
        queues: &OwnQueues,
        [word, queue]: [usize; 2],
        [first, most]: [u64; 2],
    ) -> Result<Contents, String> {
        let Self { driver, objects, args, .. } = *self;
        let found = DeviceMemory::of_word(objects, driver, word)
            .unwrap_or_else(|| DeviceMemory::of_pointer(driver, word));
        let memory = found.map_err(|what| format!("it is {what}"))?;
        let start = first.saturating_add(word as u64 - memory.handle).min(memory.size);
        let wanted = start..start.saturating_add(most.min(MAX_READ)).min(memory.size);
        let region = (*memory).clone();
        if wanted.is_empty() {
            return Ok(Contents { region, bytes: Default::default() });
        }
        let queue = match (queue, memory.storage()) {
            // SAFETY: the debugger names only a queue to which the application has a reference.
            (1.., _) => Some(unsafe { cl_command_queue::from_raw(queue) }),
            (0, Storage::Object(it)) => {
                driver.mem_context(it).and_then(|context| queues.get(driver, context, None))
            }
            (0, Storage::Allocation(it)) => {
                // SAFETY: an allocation can be used only while its context is alive.
                queues.get(driver, unsafe { cl_context::from_raw(it.context) }, None)
            }
        };
        let queue = queue.ok_or("the driver gives no queue to read it with")?;
        let waits = args.wait_list().filter(|_| args.handle() == Some(queue)).unwrap_or_default();
        let bytes = transfer::read(driver, (queue, &waits), &memory, wanted, self.timeout())?;
        Ok(Contents { region, bytes: bytes.ok_or(HELD)?.into() })
    }

    fn serve(&self, mut link: Link, queues: &OwnQueues) -> io::Result<()> {
        link.send(&self.arrival)?;
        loop {
            match link.receive()? {
                Request::Resume => return Ok(()),
                Request::Capture => link.send(&self.capture_inputs(queues))?,
                Request::Read { handle, queue, range } => {
                    link.send(&self.read(queues, [handle as usize, queue as usize], range))?
                }
                Request::Yield { debugger } => {
                    // SAFETY: the call takes only numbers. Without Yama it fails, and is not needed.
                    unsafe {
                        libc::prctl(libc::PR_SET_PTRACER, libc::c_ulong::from(debugger), 0, 0, 0)
                    };
                    link.send(&())?;
                    if is_resumed_by_gdb(&link) {
                        return Ok(());
                    }
                }
            }
        }
    }
}

impl Debugger {
    pub fn at(directory: PathBuf) -> Option<Self> {
        Some(Self {
            board: Board::open(&directory, false).ok()?,
            socket: directory.join(SOCKET),
            is_gone: AtomicBool::new(false),
        })
    }

    /// Returns when the debugger resumes the thread, or is gone.
    pub fn stop(&self, stop: &Stop) {
        if self.is_gone.load(Relaxed) || IS_STOPPED.replace(true) {
            return;
        }
        let queues = OwnQueues::default();
        let outcome = Link::connect(&self.socket).and_then(|link| stop.serve(link, &queues));
        // SAFETY: only the requests have used the queues.
        unsafe { queues.release(stop.driver, None) };
        self.is_gone.fetch_or(outcome.is_err_and(|error| Link::is_gone(&error)), Relaxed);
        IS_STOPPED.set(false);
    }
}
