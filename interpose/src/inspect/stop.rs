//! Holds a thread at a call for the debugger, and does there what the debugger asks.

use super::launch::{self, Capture};
use super::reading::{Reading, Route};
use super::{InspectedCall, Inspector, region};
use crate::arguments::Args;
use crate::driver::{self, Driver, Subject, cl};
use collector::api::Type;
use collector::api::constants::*;
use collector::control::{Arrival, Board, Contents, Link, MAX_READ, Request, SOCKET};
use collector::format::capture::{Region, Shape};
use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const HELD: &str = "the commands before it have not run, and may be waiting for a user event";

thread_local! {
    /// A callback or a signal handler on a stopped thread must not wait for that thread's turn.
    static IS_STOPPED: Cell<bool> = const { Cell::new(false) };
}

pub struct Debugger {
    pub board: Board,
    socket: PathBuf,
    is_gone: AtomicBool,
}

/// A queue of the tracer's own on a context's first device, for the caller to release.
fn own_queue(driver: &Driver, context: usize) -> Option<usize> {
    let devices =
        driver.bytes(Subject::Object(cl!(clGetContextInfo), context), CL_CONTEXT_DEVICES)?;
    // SAFETY: the driver has named both handles.
    unsafe {
        driver.create(cl!(clCreateCommandQueue), [context, driver::handles(&devices).next()?, 0, 0])
    }
    .ok()
}

fn context_of(driver: &Driver, region: &Region) -> Option<usize> {
    let handle = region.handle as usize;
    match region.shape {
        Shape::Shared => Some(
            driver.call.session().get::<crate::transfers::Allocations>()?.holding(handle)?.context,
        ),
        _ => driver
            .fixed(Subject::Object(cl!(clGetMemObjectInfo), handle), CL_MEM_CONTEXT)
            .ok()
            .map(usize::from_ne_bytes),
    }
}

fn read(
    inspector: &Inspector,
    driver: &Driver,
    args: Args,
    [handle, queue]: [usize; 2],
    [first, most]: [u64; 2],
) -> Result<Contents, String> {
    let found = region::of_handle(inspector, driver, handle)
        .unwrap_or_else(|| region::of_pointer(driver, handle));
    let region = found.map_err(|what| format!("it is {what}"))?;
    let start = first.saturating_add(handle as u64 - region.handle).min(region.size);
    let wanted = start..start.saturating_add(most.min(MAX_READ)).min(region.size);
    if wanted.is_empty() {
        return Ok(Contents { region, bytes: Default::default() });
    }
    let range =
        if matches!(region.shape, Shape::Image { .. }) { 0..region.size } else { wanted.clone() };
    let own = (queue == 0).then(|| own_queue(driver, context_of(driver, &region)?));
    let queue = own.unwrap_or(Some(queue)).ok_or("the driver gives no queue to read it with")?;
    let after =
        args.wait_list().filter(|_| args.by_value(Type::Queue) == Some(queue)).unwrap_or_default();
    let reading = Reading::begin(
        driver,
        Route { queue, after: &after },
        [(&region, range.clone())].into_iter(),
    );
    let data = reading.finish(driver, launch::timeout(inspector, driver));
    if own.is_some() {
        // SAFETY: the function takes only the queue.
        unsafe { driver.invoke(cl!(clReleaseCommandQueue), [queue]) };
    }
    let data = data.map_err(|_| HELD)??.remove(0);
    let bytes = data[(wanted.start - range.start) as usize..(wanted.end - range.start) as usize]
        .to_vec()
        .into();
    Ok(Contents { region, bytes })
}

/// Whether a debugger is attached to this thread.
fn is_traced() -> bool {
    let status = std::fs::read_to_string("/proc/thread-self/status").unwrap_or_default();
    status
        .lines()
        .find_map(|line| line.strip_prefix("TracerPid:"))
        .is_some_and(|pid| pid.trim() != "0")
}

/// True if gdb has let this thread run, and false if our own debugger has spoken again. One look
/// may fall between gdb's attaching and its stopping the thread, so it takes two in a row.
fn yields(link: &Link) -> bool {
    let mut looks = 0;
    while looks < 2 && !link.has_news(20) {
        looks = if is_traced() { looks + 1 } else { 0 };
    }
    looks == 2
}

impl Debugger {
    pub fn at(directory: PathBuf) -> Option<Self> {
        Some(Self {
            board: Board::open(&directory, false).ok()?,
            socket: directory.join(SOCKET),
            is_gone: AtomicBool::new(false),
        })
    }

    /// Returns when the debugger says so, or is gone.
    pub fn stop(
        &self,
        inspector: &Inspector,
        driver: &Driver,
        inspected: &InspectedCall,
        args: Args,
        has_failed: bool,
    ) {
        if self.is_gone.load(Relaxed) || IS_STOPPED.replace(true) {
            return;
        }
        let outcome = self.serve(inspector, driver, inspected, args, has_failed);
        let is_dead = |error: io::Error| {
            matches!(
                error.kind(),
                ErrorKind::ConnectionRefused | ErrorKind::NotFound | ErrorKind::PermissionDenied
            )
        };
        self.is_gone.fetch_or(outcome.is_err_and(is_dead), Relaxed);
        IS_STOPPED.set(false);
    }

    fn serve(
        &self,
        inspector: &Inspector,
        driver: &Driver,
        inspected: &InspectedCall,
        args: Args,
        has_failed: bool,
    ) -> io::Result<()> {
        let mut link = loop {
            match UnixStream::connect(&self.socket) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                connected => break Link::new(connected?)?,
            }
        };
        // SAFETY: the call has no arguments.
        let tid = unsafe { libc::syscall(libc::SYS_gettid) } as u32;
        let (call, function, launch) =
            (inspected.key, inspected.function, inspected.launch.clone());
        let may_be_in_callback =
            driver.call.may_be_in_callback() && inspector.tracked(|it| it.has_callbacks);
        link.send(&Arrival {
            pid: std::process::id(),
            tid,
            call,
            function,
            has_failed,
            launch,
            may_be_in_callback,
        })?;
        loop {
            match link.receive()? {
                Request::Resume => return Ok(()),
                Request::Capture => {
                    let capture = Capture::begin(inspector, driver, inspected, args)
                        .inspect(|it| it.leave_outputs(driver));
                    link.send(&capture.and_then(|it| {
                        if it.is_settled() {
                            it.error.clone().map_or(Ok(()), Err)
                        } else {
                            Err(HELD.into())
                        }
                    }))?
                }
                Request::Read { handle, queue, range } => link.send(&read(
                    inspector,
                    driver,
                    args,
                    [handle as usize, queue as usize],
                    range,
                ))?,
                Request::Yield { debugger } => {
                    // SAFETY: the call takes only numbers. Without Yama it fails, and is not needed.
                    unsafe {
                        libc::prctl(libc::PR_SET_PTRACER, libc::c_ulong::from(debugger), 0, 0, 0)
                    };
                    link.send(&())?;
                    if yields(&link) {
                        return Ok(());
                    }
                }
            }
        }
    }
}
