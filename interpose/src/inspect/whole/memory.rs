//! Reads and clears the devices' memory, through queues of the tracer's own.

use super::super::reading::{self, Reading, Route, address};
use super::super::region;
use super::WholeRun;
use super::plan::{HostBytes, Plan, Use};
use super::store::{self, End, Need};
use super::turn::TIMEOUT;
use crate::arguments::Rows;
use crate::driver::{Driver, cl};
use collector::api::constants::*;
use collector::format::capture::{CallKey, Region, Shape};
use collector::format::contents::{Content, Fact, Hash, Memory, PIECE_SIZE};

const UNREADABLE: &str = "memory of the host's that cannot be read";
pub const ENDLESS: &str = "a command that had not ended after a minute";

/// One call's part in the capture.
pub struct Capturer<'a> {
    pub whole: &'a WholeRun,
    pub driver: &'a Driver,
    pub call: CallKey,
}

fn name(region: &Region) -> Memory {
    match region.shape {
        Shape::Shared => Memory::Allocation(region.handle),
        _ => Memory::Object(region.handle),
    }
}

fn gather((address, rows): HostBytes) -> Result<Vec<u8>, End> {
    let (mut bytes, mut fits) = (Vec::new(), true);
    let found = rows.visit(address, |row| {
        fits = fits && bytes.try_reserve(row.len()).is_ok();
        bytes.extend_from_slice(if fits { row } else { &[] });
    });
    found.filter(|()| fits).map(|()| bytes).ok_or(UNREADABLE.into())
}

impl Capturer<'_> {
    pub fn note(&self, fact: Fact) {
        self.whole.with_store(|store| store.note(self.call, fact));
    }

    fn content(&self, bytes: &[u8], hashes: &[Hash], need: Need) -> Result<Content, End> {
        self.whole.with_store(|store| store.content(bytes, hashes, need)).unwrap_or(Err(End::Limit))
    }

    pub fn host_content(&self, place: HostBytes, need: Need) -> Result<Content, End> {
        let bytes = gather(place)?;
        self.content(&bytes, &store::hashes(&bytes), need)
    }

    /// A queue of the tracer's own, which no command of the application's can hold up.
    fn own_queue(&self, context: usize, device: usize) -> Result<usize, End> {
        if let Some(queue) = self.whole.state(|state| state.queues.get(&(context, device)).copied())
        {
            return Ok(queue);
        }
        // SAFETY: the driver has given both handles, or has just accepted them.
        let queue =
            unsafe { self.driver.create(cl!(clCreateCommandQueue), [context, device, 0, 0]) };
        let queue = queue.map_err(|_| "memory for which the driver gives the tracer no queue")?;
        self.whole.state(|state| state.queues.insert((context, device), queue));
        Ok(queue)
    }

    fn read(&self, queue: usize, region: &Region) -> Result<Vec<u8>, End> {
        let (driver, handle) = (self.driver, region.handle as usize);
        if region.shape == Shape::Shared
            && region::allocation(driver, handle).is_some_and(|it| it.is_host_readable())
        {
            return gather((handle, Rows::line(0, region.size as usize)));
        }
        let ask = |question| driver.word(cl!(clGetCommandQueueInfo), queue, question).unwrap_or(0);
        let queue = self.own_queue(ask(CL_QUEUE_CONTEXT), ask(CL_QUEUE_DEVICE))?;
        let parts = [(region, 0..region.size)].into_iter();
        let reading = Reading::begin(driver, Route { queue, after: &[] }, parts);
        let read = reading.finish(driver, TIMEOUT).map_err(|_| ENDLESS)?;
        Ok(read.map_err(|why| format!("memory that could not be read: {why}"))?.remove(0))
    }

    /// The memory around a region, if the host can change that without any command.
    fn shared_with_host(&self, region: &Region) -> Option<Region> {
        if region.shape == Shape::Shared {
            let allocation = region::allocation(self.driver, region.handle as usize)?;
            return allocation.is_host_writable().then(|| region.clone());
        }
        let is_root = region.root == region.handle;
        let root = if is_root {
            region.clone()
        } else {
            region::object(self.driver, region.root as usize)?
        };
        (root.flags & CL_MEM_USE_HOST_PTR != 0).then_some(root)
    }

    /// Keeps the hashes of memory as it is now, and returns those that it had.
    fn remember(&self, region: &Region, hashes: Vec<Hash>) -> Vec<Hash> {
        self.whole.state(|state| state.hashes.insert(region.handle, hashes)).unwrap_or_default()
    }

    fn note_host_writes(&self, queue: usize, region: &Region) -> Result<(), End> {
        let bytes = self.read(queue, region)?;
        let hashes = store::hashes(&bytes);
        let known = self.remember(region, hashes.clone());
        let is_image = matches!(region.shape, Shape::Image { .. });
        let is_changed =
            |at: usize| if is_image { known != hashes } else { known.get(at) != hashes.get(at) };
        let positions: Vec<_> = (0..hashes.len()).filter(|&at| is_changed(at)).collect();
        for run in positions.chunk_by(|one, next| one + 1 == *next) {
            let (first, end) = (run[0], run[0] + run.len());
            let part = &bytes[first * PIECE_SIZE..bytes.len().min(end * PIECE_SIZE)];
            let content = self.content(part, &hashes[first..end], Need::Input)?;
            self.note(Fact::HostWrite(name(region), (first * PIECE_SIZE) as u64, content));
        }
        Ok(())
    }

    /// Comes just before a command of `queue` runs. At an unmap, the host's writes are what it sends.
    pub fn note_inputs(&self, queue: usize, plan: &Plan, is_unmap: bool) -> Result<(), End> {
        for (region, _) in plan.uses.values().filter(|_| !is_unmap) {
            self.shared_with_host(region)
                .map(|it| self.note_host_writes(queue, &it))
                .transpose()?;
        }
        if let Some(sent) = plan.sent {
            self.note(Fact::Sent(self.host_content(sent, Need::Input)?));
        }
        Ok(())
    }

    /// Comes once it has ended.
    pub fn note_outputs(&self, queue: usize, plan: &Plan) -> Result<(), End> {
        if let Some(received) = plan.received {
            self.note(Fact::Received(self.host_content(received, Need::Output)?));
        }
        for (region, how) in plan.uses.values().filter(|(_, how)| *how > Use::Reads) {
            let mut shared = self.shared_with_host(region);
            if *how == Use::Writes {
                self.whole.state(|state| state.hashes.remove(&region.handle));
            } else {
                let bytes = self.read(queue, region)?;
                let hashes = store::hashes(&bytes);
                shared.take_if(|it| it.handle == region.handle);
                if self.remember(region, hashes.clone()) != hashes || *how == Use::Computes {
                    self.note(Fact::Output(
                        name(region),
                        self.content(&bytes, &hashes, Need::Output)?,
                    ));
                }
            }
            if let Some(root) = shared {
                self.remember(&root, store::hashes(&self.read(queue, &root)?));
            }
        }
        self.note(Fact::Complete);
        Ok(())
    }

    /// Comes when the host has given memory its first contents.
    pub fn note_contents(&self, handle: usize, place: HostBytes) -> Result<(), End> {
        let content = self.host_content(place, Need::Input)?;
        let hashes = content.pieces.iter().map(|piece| piece.hash).collect();
        self.whole.state(|state| state.hashes.insert(handle as u64, hashes));
        self.note(Fact::Sent(content));
        Ok(())
    }

    /// Fills new memory with zeros. What it held could be anything of the application's, and would
    /// differ in a replay.
    pub fn clear(&self, region: &Region, context: usize, device: usize) -> Result<(), End> {
        let (driver, queue) = (self.driver, self.own_queue(context, device)?);
        let (handle, size) = (region.handle as usize, region.size as usize);
        let (zeros, mut event) = ([0usize; 16], 0usize);
        let (zero, place) = (address(&zeros), (&raw mut event).expose_provenance());
        // An allocation's address must be a multiple of the pattern's size too.
        let pattern = 1 << (size | handle).trailing_zeros().min(4);
        let by_pointer = [queue, handle, zero, pattern, size, 0, 0, place];
        // SAFETY: the driver has just made the memory, and the arrays outlive the calls.
        let status = unsafe {
            match region.shape {
                Shape::Buffer(_) => driver.invoke(
                    cl!(clEnqueueFillBuffer),
                    [queue, handle, zero, pattern, 0, size, 0, 0, place],
                ),
                Shape::Image { sides, .. } => driver.invoke(
                    cl!(clEnqueueFillImage),
                    [queue, handle, zero, zero, address(&sides), 0, 0, place],
                ),
                Shape::Shared
                    if region::allocation(driver, handle).is_some_and(|it| it.is_usm()) =>
                {
                    driver.invoke_extension(queue, cl!(clEnqueueMemFillINTEL), by_pointer)
                }
                Shape::Shared => driver.invoke(cl!(clEnqueueSVMMemFill), by_pointer),
            }
        };
        if status != CL_SUCCESS {
            return Err(
                format!("new memory that the driver refused to fill, with error {status}").into()
            );
        }
        let ended = self.finish(queue, event);
        driver.release_event(event);
        let piece = vec![0; PIECE_SIZE];
        let mut hashes = store::hashes(&piece).repeat(size / PIECE_SIZE);
        hashes.extend(store::hashes(&piece[..size % PIECE_SIZE]));
        self.remember(region, hashes);
        ended
    }

    /// Waits for a command.
    pub fn finish(&self, queue: usize, event: usize) -> Result<(), End> {
        // SAFETY: the function takes only the queue.
        unsafe { self.driver.invoke(cl!(clFlush), [queue]) };
        match reading::await_event(self.driver, event, TIMEOUT).ok_or(ENDLESS)? {
            CL_COMPLETE => Ok(()),
            error => Err(format!("what follows a command that failed, with error {error}").into()),
        }
    }
}
