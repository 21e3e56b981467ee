//! Keeps objects and allocations alive while the tracer needs them, whatever the application releases.

use super::device_memory::{DeviceMemory, Storage};
use super::events::OwnEvent;
use super::padding;
use crate::arguments::Args;
use crate::driver::{Driver, cl};
use crate::session::per_session;
use crate::sync::Locked;
use collector::api::Role;
use collector::api::handles::{cl_command_queue, cl_context, cl_event};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

pub const FREES: [usize; 3] = [cl!(clSVMFree), cl!(clMemFreeINTEL), cl!(clMemBlockingFreeINTEL)];

#[derive(Default)]
struct Pin {
    count: usize,
    /// The function and the context with which the application has freed the allocation meanwhile.
    deferred_free: Option<(usize, cl_context)>,
}

/// An allocation has no reference count, so the tracer counts its own uses, by address.
#[derive(Default)]
struct Pins(Locked<BTreeMap<usize, Pin>>);

per_session!(Pins);

fn pins(driver: &Driver) -> &'static Locked<BTreeMap<usize, Pin>> {
    &driver.call.session().get_or_insert_with(Pins::default).0
}

/// True if the call frees an allocation that the tracer is using. The caller must then keep the free
/// from the driver, because [`References::release`] makes it later.
pub fn defer_free(driver: &Driver, args: Args) -> bool {
    let defer = || {
        let (address, free) = (args.get(Role::Releases)?, (args.id(), args.handle()?));
        pins(driver).with(|pins| pins.get_mut(&address).map(|pin| pin.deferred_free = Some(free)))
    };
    FREES.contains(&args.id()) && defer().is_some()
}

fn unpin(driver: &Driver, address: usize, queue: cl_command_queue) -> Option<()> {
    let (function, context) = pins(driver).with(|pins| {
        let Entry::Occupied(mut pin) = pins.entry(address) else { return None };
        pin.get_mut().count -= 1;
        (pin.get().count == 0).then(|| pin.remove())?.deferred_free
    })?;
    let usm = driver.extension(driver.queue_platform(queue));
    let pointer =
        std::ptr::with_exposed_provenance_mut(padding::release(driver.call.session(), address));
    // SAFETY: the application has asked for this very call, and `queue` keeps the context alive.
    let freed = unsafe {
        match function {
            _ if function == cl!(clSVMFree) => driver.clSVMFree(context, pointer),
            _ if function == cl!(clMemFreeINTEL) => usm.clMemFreeINTEL(context, pointer),
            _ => usm.clMemBlockingFreeINTEL(context, pointer),
        }
    };
    freed.ok()
}

/// What the tracer holds for one command. Dropping it without [`Self::release`] leaks all of it.
#[derive(Default)]
pub struct References {
    /// A queue, with memory of its context.
    memory: Option<(cl_command_queue, Vec<Storage>)>,
    pub events: Vec<OwnEvent>,
}

impl References {
    pub fn to<'a>(
        driver: &Driver,
        queue: cl_command_queue,
        memory: impl Iterator<Item = &'a DeviceMemory>,
    ) -> Self {
        let memory: Vec<_> = memory.map(DeviceMemory::storage).collect();
        // SAFETY: the function takes only the queue.
        _ = unsafe { driver.clRetainCommandQueue(queue) };
        for storage in &memory {
            match *storage {
                // SAFETY: the function takes only the memory object.
                Storage::Object(object) => _ = unsafe { driver.clRetainMemObject(object) },
                Storage::Allocation(it) => {
                    pins(driver).with(|pins| pins.entry(it.start).or_default().count += 1)
                }
            }
        }
        Self { memory: Some((queue, memory)), events: Vec::new() }
    }

    pub fn add_event(&mut self, driver: &Driver, event: cl_event) {
        self.events.extend(OwnEvent::retain(driver, event));
    }

    pub fn release(self, driver: &Driver) {
        self.events.into_iter().for_each(|event| event.release(driver));
        let Some((queue, memory)) = self.memory else { return };
        for storage in memory {
            match storage {
                // SAFETY: `to` has retained the memory object.
                Storage::Object(object) => _ = unsafe { driver.clReleaseMemObject(object) },
                Storage::Allocation(it) => _ = unpin(driver, it.start, queue),
            }
        }
        // SAFETY: `to` has retained the queue.
        _ = unsafe { driver.clReleaseCommandQueue(queue) };
    }
}
