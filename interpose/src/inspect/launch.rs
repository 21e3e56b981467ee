//! Captures one launch. Its inputs are in the trace before it is enqueued, if they can be had by
//! then: the kernel may be the last thing that the process does.

use super::reading::{Reading, Route};
use super::tracked::Value;
use super::{InspectedCall, Inspector, pointers, region};
use crate::arguments::Args;
use crate::driver::{Driver, Subject, cl};
use collector::api::constants::*;
use collector::api::{Role, Type};
use collector::format::annotation::Annotation;
use collector::format::capture::{Argument, Body, CallKey, Launch, Part, Region, Side};
use collector::record::StreamWriter;
use std::time::Duration;

/// The most bytes of memory in one record.
const RECORD_SIZE: usize = 1 << 20;

/// How long a thread waits for reads. They go on by themselves after that.
pub fn timeout(inspector: &Inspector, driver: &Driver) -> Duration {
    let may_be_held = driver.call.may_be_in_callback()
        || inspector.tracked(|tracked| !tracked.unset_events.is_empty());
    Duration::from_secs(if may_be_held { 1 } else { 20 })
}

/// Parts have a stream of their own, so that no reader has to hold them to find a call's exit.
fn write(driver: &Driver, call: CallKey, bodies: impl IntoIterator<Item = Body>) {
    if let Ok(mut stream) = StreamWriter::open(&driver.call.session().recorder) {
        bodies.into_iter().for_each(|body| {
            stream.annotate(&Annotation::Capture(Part { call, body }), stream.now())
        });
        stream.close();
    }
}

fn sampler(driver: &Driver, handle: usize) -> Option<Argument> {
    let ask = |question| {
        driver
            .fixed(Subject::Object(cl!(clGetSamplerInfo), handle), question)
            .ok()
            .map(u32::from_ne_bytes)
    };
    Some(Argument::Sampler([
        ask(CL_SAMPLER_NORMALIZED_COORDS)?,
        ask(CL_SAMPLER_ADDRESSING_MODE)?,
        ask(CL_SAMPLER_FILTER_MODE)?,
    ]))
}

/// The position of a region, which is added if it is new.
fn place(regions: &mut Vec<Region>, region: Region) -> u32 {
    regions.iter().position(|known| known.handle == region.handle).unwrap_or_else(|| {
        regions.push(region);
        regions.len() - 1
    }) as u32
}

fn argument(
    inspector: &Inspector,
    driver: &Driver,
    value: Option<&Value>,
    regions: &mut Vec<Region>,
) -> Result<Argument, String> {
    Ok(match value.ok_or("not set")? {
        Value::Size(size) => Argument::Size(*size as u64),
        Value::Pointer(0) => Argument::Size(8),
        Value::Pointer(address) => {
            let region = region::of_pointer(driver, *address)?;
            let offset = *address as u64 - region.handle;
            Argument::Memory(place(regions, region), offset)
        }
        Value::Bytes(bytes) => {
            let handle = bytes[..].try_into().map_or(0, usize::from_ne_bytes);
            match region::of_handle(inspector, driver, handle) {
                Some(region) => Argument::Memory(place(regions, region?), 0),
                None if inspector.tracked(|tracked| tracked.is(handle, Type::Sampler)) => {
                    sampler(driver, handle).ok_or("a sampler that the driver does not describe")?
                }
                None => Argument::Bytes(bytes.clone().into()),
            }
        }
    })
}

fn describe(
    inspector: &Inspector,
    driver: &Driver,
    inspected: &InspectedCall,
    args: Args,
) -> Option<Launch> {
    let (handle, queue, (name, ordinal)) =
        (args.get(Type::Kernel)?, args.get(Type::Queue)?, inspected.launch.clone()?);
    let kernel = inspector.tracked(|tracked| {
        tracked.kernels.get(&handle).filter(|_| tracked.is(queue, Type::Queue)).cloned()
    })?;
    let sizes = |role, otherwise: &[u64]| match args.count(role) {
        Some(1..=3) => Some(args.array(role)?.into_iter().map(|size| size as u64).collect()),
        Some(_) => None,
        None => Some(otherwise.to_vec()),
    };
    let local = sizes(Role::LocalSize, &[1])?;
    let global = match &sizes(Role::GroupCount, &[])?[..] {
        [] => sizes(Role::GlobalSize, &[1])?,
        groups => groups.iter().zip(&local).map(|(n, size)| n.saturating_mul(*size)).collect(),
    };
    let device =
        driver.fixed(Subject::Object(cl!(clGetCommandQueueInfo), queue), CL_QUEUE_DEVICE).ok()?;
    let mut launch = Launch {
        kernel: handle as u64,
        name,
        ordinal,
        device: driver.text(
            Subject::Object(cl!(clGetDeviceInfo), usize::from_ne_bytes(device)),
            CL_DEVICE_NAME,
        ),
        offset: sizes(Role::GlobalOffset, &[])?,
        global,
        local,
        ..Launch::default()
    };
    let count = driver.fixed(Subject::Object(cl!(clGetKernelInfo), handle), CL_KERNEL_NUM_ARGS);
    let set = kernel.arguments.last_key_value().map_or(0, |(index, _)| index + 1);
    for index in 0..count.map_or(set, |count| u32::from_ne_bytes(count) as usize) {
        let argument =
            argument(inspector, driver, kernel.arguments.get(&index), &mut launch.regions);
        if let Ok(Argument::Bytes(bytes)) = &argument {
            launch.omissions.extend(pointers::beyond_argument(driver, index, bytes));
        }
        launch.arguments.push(argument.unwrap_or_else(Argument::Missing));
    }
    for found in region::indirect(driver, &kernel, queue) {
        match found {
            Ok(region) => _ = place(&mut launch.regions, region),
            Err(what) => launch.omissions.push(what),
        }
    }
    let on_device = driver
        .fixed(Subject::Object(cl!(clGetKernelInfo), handle), CL_KERNEL_PROGRAM)
        .ok()
        .map(|program| {
            Subject::Pair(
                cl!(clGetProgramBuildInfo),
                usize::from_ne_bytes(program),
                usize::from_ne_bytes(device),
            )
        });
    // Only OpenCL C 2.0 and later has such variables.
    let on_device = on_device.filter(|&build| {
        ["-cl-std=CL2", "-cl-std=CL3"]
            .iter()
            .any(|it| driver.text(build, CL_PROGRAM_BUILD_OPTIONS).contains(it))
    });
    launch
        .omissions
        .extend(on_device.map(|_| "the program's global variables, if it has any".into()));
    Some(launch)
}

/// A launch that is being captured.
pub struct Capture {
    call: CallKey,
    queue: usize,
    regions: Vec<Region>,
    /// The reads that have not ended, the earlier first.
    readings: Vec<(Side, Reading)>,
    /// A user event holds the launch back, and so its reads.
    pub is_held: bool,
    /// Why the memory could not be read.
    pub error: Option<String>,
}

impl Capture {
    pub fn begin(
        inspector: &Inspector,
        driver: &Driver,
        inspected: &InspectedCall,
        args: Args,
    ) -> Result<Self, String> {
        let invalid = "the launch's queue, kernel, sizes or wait list are invalid";
        let (launch, after) =
            describe(inspector, driver, inspected, args).zip(args.wait_list()).ok_or(invalid)?;
        let (queue, regions) = (args.get(Type::Queue).ok_or(invalid)?, launch.regions.clone());
        write(driver, inspected.key, [Body::Launch(Box::new(launch))]);
        let (call, is_held) = (inspected.key, inspected.held.is_some());
        let mut capture = Self { call, queue, regions, readings: Vec::new(), is_held, error: None };
        capture.read(driver, Side::Before, &after);
        if !is_held {
            capture.settle(driver, timeout(inspector, driver));
        }
        Ok(capture)
    }

    fn read(&mut self, driver: &Driver, side: Side, after: &[usize]) {
        let parts = self.regions.iter().map(|region| (region, 0..region.size));
        self.readings
            .push((side, Reading::begin(driver, Route { queue: self.queue, after }, parts)));
    }

    /// Writes the reads that end within `timeout`. True if none is left.
    pub fn settle(&mut self, driver: &Driver, timeout: Duration) -> bool {
        while !self.readings.is_empty() {
            let (side, reading) = self.readings.remove(0);
            match reading.finish(driver, timeout) {
                Err(reading) => {
                    self.readings.insert(0, (side, reading));
                    return false;
                }
                Ok(Err(reason)) => write(
                    driver,
                    self.call,
                    [Body::Unread(side, self.error.insert(reason).clone())],
                ),
                Ok(Ok(all)) => {
                    let bodies = (0..).zip(&all).flat_map(|(region, data)| {
                        let chunks = (0..).step_by(RECORD_SIZE).zip(data.chunks(RECORD_SIZE));
                        chunks.map(move |(offset, chunk)| Body::Bytes {
                            side,
                            region,
                            offset,
                            bytes: chunk.to_vec().into(),
                        })
                    });
                    write(driver, self.call, bodies);
                }
            }
        }
        true
    }

    /// The debugger wants only the inputs.
    pub fn leave_outputs(&self, driver: &Driver) {
        write(
            driver,
            self.call,
            [Body::Unread(Side::After, "`step` reads only the inputs".into())],
        );
    }

    pub fn is_settled(&self) -> bool {
        self.readings.is_empty()
    }

    /// The events of its latest reads, if those have not ended, each with a reference for the caller.
    pub fn events_to_follow(&self, driver: &Driver) -> Vec<usize> {
        let events = self.readings.last().map_or(Vec::new(), |(_, reading)| reading.events.clone());
        events.iter().for_each(|&event| driver.retain_event(event));
        events
    }

    /// `event` is the launch's. Without one the driver has refused it.
    pub fn finish(mut self, inspector: &Inspector, driver: &Driver, event: Option<usize>) {
        let Some(event) = event else { return write(driver, self.call, [Body::Refused]) };
        let was_ready = self.is_settled();
        self.read(driver, Side::After, &[event]);
        if !(was_ready && self.settle(driver, timeout(inspector, driver))) {
            let queue = self.queue;
            inspector.unfinished.add(driver, self, queue, event);
        }
    }
}
