//! The buffers that the checks need. Launches run one at a time, so those of a context share them.

use super::chain::Chain;
use super::obstacle::Obstacle;
use crate::driver::Driver;
use crate::inspect::private::Owned;
use crate::sync::Locked;
use collector::api::Status;
use collector::api::constants::*;
use collector::api::handles::{cl_context, cl_mem};
use collector::sanitizer::control;
use std::ptr::null_mut;
use std::sync::Arc;

/// A buffer of the tracer's own.
pub struct Buffer {
    object: Owned<cl_mem>,
    pub size: u64,
}

impl Buffer {
    /// Its contents are undefined.
    pub fn new(driver: &Driver, context: cl_context, size: u64) -> Result<Self, Status> {
        // SAFETY: there is no host pointer, and the buffer is new.
        let object = unsafe {
            Owned::new(driver, driver.clCreateBuffer(context, 0, size as usize, null_mut())?)
        };
        Ok(Self { object, size })
    }

    pub fn with(driver: &Driver, context: cl_context, bytes: &[u8]) -> Result<Self, Status> {
        let (size, from) = (bytes.len(), bytes.as_ptr().cast_mut().cast());
        // SAFETY: the driver only copies these bytes, during the call, and the buffer is new.
        let object = unsafe {
            Owned::new(driver, driver.clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, from)?)
        };
        Ok(Self { object, size: size as u64 })
    }

    pub fn handle(&self) -> cl_mem {
        self.object.handle()
    }
}

/// The shadows of local memory.
pub struct LocalShadows {
    pub buffer: Buffer,
    /// The number of slots and the bytes of local memory that it was last cleared for.
    layout: Locked<Option<[u64; 2]>>,
}

impl LocalShadows {
    /// Comes just before the launch runs.
    pub fn prepare(&self, chain: &mut Chain, launch: &control::Launch) -> Result<(), Obstacle> {
        let layout = Some([launch.slots, launch.local_bytes]);
        if self.layout.with(Option::take) != layout {
            chain.fill(self.buffer.handle(), 0..launch.local_shadow_bytes(), 0)?;
        }
        self.layout.with(|own| *own = layout);
        Ok(())
    }
}

/// The shared buffers of one context. Its programs keep it alive.
pub struct Scratch {
    pub context: cl_context,
    /// The smallest first.
    buffers: Locked<Vec<Arc<Buffer>>>,
    local_shadows: Locked<Option<Arc<LocalShadows>>>,
}

impl Scratch {
    pub fn new(context: cl_context) -> Self {
        Self { context, buffers: Locked::default(), local_shadows: Locked::default() }
    }

    /// Gives up all buffers.
    pub fn clear(&self) {
        self.buffers.with(Vec::clear);
        self.local_shadows.with(Option::take);
    }

    pub fn local_shadows(&self, driver: &Driver, size: u64) -> Result<Arc<LocalShadows>, Status> {
        if let Some(it) =
            self.local_shadows.with(|it| it.clone().filter(|it| it.buffer.size >= size))
        {
            return Ok(it);
        }
        let buffer = Buffer::new(driver, self.context, size)?;
        let shadows = Arc::new(LocalShadows { buffer, layout: Locked::default() });
        self.local_shadows.with(|it| *it = Some(shadows.clone()));
        Ok(shadows)
    }
}

/// The scratch buffers of one launch.
pub struct Lease {
    pub scratch: Arc<Scratch>,
    taken: Vec<Arc<Buffer>>,
}

impl Lease {
    pub fn new(scratch: Arc<Scratch>) -> Self {
        Self { scratch, taken: Vec::new() }
    }

    /// A buffer of at least this size that the launch does not have yet. A new one replaces the largest
    /// that is too small, so that the context never has more buffers than one launch needs.
    pub fn take(&mut self, driver: &Driver, size: u64) -> Result<cl_mem, Status> {
        let is_free = |it: &Arc<Buffer>| !self.taken.iter().any(|taken| Arc::ptr_eq(taken, it));
        let found = self.scratch.buffers.with(|all| {
            let found = all.iter().find(|it| it.size >= size && is_free(it)).cloned();
            let replaced = all.iter().rposition(is_free).filter(|_| found.is_none());
            replaced.map(|position| all.remove(position));
            found
        });
        let buffer = match found {
            Some(found) => found,
            None => {
                let new = Arc::new(Buffer::new(driver, self.scratch.context, size)?);
                self.scratch.buffers.with(|all| {
                    all.insert(all.partition_point(|it| it.size < size), new.clone());
                });
                new
            }
        };
        let handle = buffer.handle();
        self.taken.push(buffer);
        Ok(handle)
    }
}
