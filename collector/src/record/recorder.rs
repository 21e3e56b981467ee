//! One process's recording: its channel, and the life of its writer thread.

use super::channel::{Channel, Job, Mode};
use super::writer::Writer;
use super::{Clock, SignalGuard};
use crate::format::frame::{FrameInfo, Packer};
use crate::format::metadata::{Loss, Metadata, Omission, Process};
use crate::format::{ProcessId, signature};
use crate::options::Window;
use crate::spool::Chunk;
use parking_lot::{Mutex, MutexGuard};
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

/// The number of waiting jobs at which a thread compresses its own chunk.
const BEHIND: usize = 8;

/// Recording has ended for good. The reason has been given to `complain`.
#[derive(Debug)]
pub struct Stopped;

/// One process's recording. It is never dropped, because threads may record until the very end.
pub struct Recorder {
    /// The clock that stamps its records.
    pub clock: Clock,
    pub(super) channel: Channel,
    pub(super) next_stream: AtomicU32,
    origin: FrameInfo,
    is_flight_recorder: bool,
    complain: fn(&str),
    threads: Mutex<Threads>,
    /// Locked by the writer thread for as long as it runs.
    writer: Mutex<Writer>,
}

/// The threads that record, and the writer thread that serves them.
#[derive(Default)]
struct Threads {
    members: usize,
    writer: Option<libc::pthread_t>,
}

impl Recorder {
    /// Prepares to record a process, with further metadata records on it, into `path`. The first
    /// [`Self::join`] opens the file. `complain` gets each line for stderr, always on one of the
    /// application's threads.
    pub fn new(
        path: PathBuf,
        clock: Clock,
        (process, more): (Process, Vec<Metadata>),
        window: Window,
        complain: fn(&str),
    ) -> Self {
        let anchor = clock.anchor();
        let table = signature::current();
        let origin = FrameInfo {
            process: ProcessId::generate(),
            table: signature::checksum(&table),
            base: anchor.ticks,
            ..FrameInfo::default()
        };
        let mut opening =
            vec![Metadata::Process(process), Metadata::Signatures(table), Metadata::Anchor(anchor)];
        opening.extend(
            more.into_iter()
                .chain(window.start.map(|_| Metadata::Omission(Omission::Paused(anchor.ticks)))),
        );
        Self {
            clock,
            channel: Channel {
                mode: Mode { paused: window.start.is_some().into(), ..Mode::default() },
                ..Channel::default()
            },
            next_stream: AtomicU32::new(1),
            origin,
            is_flight_recorder: window.keep.is_some(),
            complain,
            threads: Mutex::default(),
            writer: Mutex::new(Writer::new(path, clock, origin, opening, window)),
        }
    }

    /// Counts the calling thread among those that record, and sees that the writer runs.
    pub fn join(&'static self) -> Result<(), Stopped> {
        let _signals = SignalGuard::begin();
        let mut threads = lock(&self.threads);
        if threads.writer.is_none() {
            threads.writer = Some(self.spawn()?);
            self.drain()?;
        }
        threads.members += 1;
        Ok(())
    }

    /// Undoes [`Self::join`].
    pub fn leave(&self) {
        let _signals = SignalGuard::begin();
        lock(&self.threads).members -= 1;
    }

    /// Ends the writer if no thread records. It would otherwise keep alive a process whose main
    /// thread has called `pthread_exit`.
    pub fn stop_writer_if_idle(&self) {
        let _signals = SignalGuard::begin();
        let mut threads = lock(&self.threads);
        if threads.members == 0
            && let Some(writer) = threads.writer.take()
        {
            self.channel.submit(Job::Stop);
            // SAFETY: the thread is joinable, and `take` gave it to this caller alone.
            unsafe { libc::pthread_join(writer, std::ptr::null_mut()) };
            self.pass_on_complaints();
        }
    }

    /// Writes metadata records, and returns once they are in the file. The caller has joined.
    pub fn write_metadata(&self, records: Vec<Metadata>) -> Result<(), Stopped> {
        let _signals = SignalGuard::begin();
        self.channel.submit(Job::Metadata(records));
        self.drain()
    }

    /// Has a metadata record written soon. The caller has joined.
    pub fn send_metadata(&self, record: Metadata) {
        let _signals = SignalGuard::begin();
        self.channel.submit(Job::Metadata(vec![record]));
    }

    /// Leaves the trace as one file, because the process is exiting. Threads may go on recording:
    /// from here on each record is written before its thread continues. `has_joined` says whether
    /// the calling thread has joined.
    pub fn close(&'static self, has_joined: bool, loss: Option<Loss>) -> Result<(), Stopped> {
        let _signals = SignalGuard::begin();
        self.channel.mode.closed.set();
        self.join()?;
        // This thread counts twice if it has made calls. The barrier takes milliseconds, and most
        // processes have no other thread that records by now.
        if lock(&self.threads).members > 1 + usize::from(has_joined) {
            self.channel.mode.closed.flush_other_threads();
        }
        self.drain()?;
        loss.into_iter()
            .for_each(|loss| self.channel.submit(Job::Metadata(vec![Metadata::Loss(loss)])));
        self.channel.submit(Job::Close);
        self.drain()
    }

    /// False in a forked child, which has neither the chunks nor the writer.
    pub fn began_here(&self) -> bool {
        self.origin.process.pid() == std::process::id()
    }

    /// Whether only the essential calls are to be recorded.
    #[inline(always)]
    pub fn is_paused(&self) -> bool {
        self.channel.mode.paused.load(Ordering::Relaxed)
    }

    /// Whether [`Self::close`] has begun.
    #[inline(always)]
    pub fn is_closed(&self) -> bool {
        self.channel.mode.closed.is_set()
    }

    /// Gives the writer a full chunk. If the writer is behind, the calling thread compresses the
    /// chunk first: it would soon have to wait otherwise, and so the work spreads over all cores.
    pub(super) fn hand_over(&self, chunk: Chunk) {
        let helps = !self.is_flight_recorder && self.channel.jobs.len() >= BEHIND;
        let Some((label, records)) = chunk.committed().filter(|_| helps) else {
            return self.channel.submit(Job::Chunk(chunk));
        };
        SignalGuard::begin().with_large_stack(|| {
            let mut packer = self.channel.packers.pop().unwrap_or_else(Packer::quick);
            packer.pack(label.frame_info(self.origin.process, self.origin.table), records);
            self.channel.submit(Job::Packed(chunk, packer));
        });
    }

    pub(super) fn drain(&self) -> Result<(), Stopped> {
        let drained = self.began_here().then(|| self.channel.drain()).flatten();
        self.pass_on_complaints();
        drained.ok_or(Stopped)
    }

    pub(super) fn pass_on_complaints(&self) {
        while let Some(complaint) = self.channel.complaints.pop() {
            (self.complain)(&complaint);
        }
    }

    fn give_up(&self, reason: &str) {
        self.channel.complaints.push(format!("{reason}; the program runs on untraced"));
        self.channel.break_off();
    }

    /// Starts the writer, which inherits the caller's mask: every signal blocked. `std::thread`
    /// would deadlock here when the first call comes from a library's constructor.
    fn spawn(&'static self) -> Result<libc::pthread_t, Stopped> {
        if self.channel.broken.load(Ordering::Acquire) {
            return Err(Stopped);
        }
        let mut thread = 0;
        let argument = std::ptr::from_ref(self).cast_mut().cast();
        // SAFETY: the attributes are set up before their use. `run_writer` expects this pointer,
        // which is valid for ever.
        let created = unsafe {
            let (mut attributes, mut size) = (std::mem::zeroed(), 0);
            libc::pthread_attr_init(&mut attributes);
            // The default follows `ulimit -s`, and the application may have lowered it.
            libc::pthread_attr_getstacksize(&attributes, &mut size);
            libc::pthread_attr_setstacksize(&mut attributes, size.max(super::stack::SIZE));
            let created = libc::pthread_create(&mut thread, &attributes, run_writer, argument);
            libc::pthread_attr_destroy(&mut attributes);
            created
        };
        match created {
            0 => Ok(thread),
            errno => {
                let error = std::io::Error::from_raw_os_error(errno);
                let reason = format!("cannot start the writer thread: {error}");
                lock(&self.writer).write_unrecorded(&reason);
                self.give_up(&reason);
                self.pass_on_complaints();
                Err(Stopped)
            }
        }
    }
}

extern "C" fn run_writer(recorder: *mut c_void) -> *mut c_void {
    // SAFETY: `spawn` passes a `&'static Recorder`.
    let recorder = unsafe { &*recorder.cast::<Recorder>() };
    // SAFETY: the name ends with NUL and has fewer than 16 bytes.
    unsafe { libc::prctl(libc::PR_SET_NAME, c"cltrace-writer".as_ptr()) };
    // SAFETY: the thread has just started.
    unsafe { crate::file::leave_descriptor_table() };
    match catch_unwind(AssertUnwindSafe(|| lock(&recorder.writer).serve(&recorder.channel))) {
        Ok(Ok(())) => {}
        Ok(Err(reason)) => recorder.give_up(&reason),
        Err(_) => recorder.give_up("the writer thread failed"),
    }
    std::ptr::null_mut()
}

/// Locks without parking: `parking_lot`'s table of parked threads does not survive `fork`.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    loop {
        match mutex.try_lock() {
            Some(guard) => return guard,
            None => std::thread::sleep(Duration::from_micros(50)),
        }
    }
}
