//! The parameters that a checked kernel has after the original's: the control block and the shadows.

use super::chain::Chain;
use super::channel::Channel;
use super::obstacle::Obstacle;
use super::scratch::{Buffer, Lease, LocalShadows};
use super::shadows::Shadows;
use super::variants::{Demand, Variant};
use super::writes::{is_allocation, root_of};
use crate::driver::Driver;
use crate::transfers::Allocations;
use collector::api::Query;
use collector::api::constants::*;
use collector::api::handles::{cl_context, cl_kernel, cl_mem};
use collector::control::Link;
use collector::format::capture::{Argument, Launch, Memory, Region, Shape};
use collector::rewriting::{Decoded, Request};
use collector::sanitizer::HiddenParameter;
use collector::sanitizer::control::{self, RESULT_BYTES, flag, gap};
use std::collections::BTreeMap;
use std::sync::Arc;

const NO_MEMORY: &str = "some memory had no shadows, because the device has no room for them";

/// The hidden arguments of one launch.
pub struct Hidden {
    variant: Arc<Variant>,
    launch: control::Launch,
    control: Buffer,
    /// The description of the launch, and whether the control block has yet to get it.
    description: (Vec<u8>, bool),
    local_shadows: Option<Arc<LocalShadows>>,
    /// The shadows of each root.
    written: BTreeMap<Memory, Arc<Buffer>>,
    /// The latest accesses to each root, with their size.
    accesses: BTreeMap<Memory, (cl_mem, u64)>,
    /// The roots that the kernel may write, each with whether it marks those writes in the shadows.
    outputs: Vec<(Memory, bool)>,
    pub gaps: Vec<String>,
}

/// The buffer or allocation that an argument points into.
fn region(launch: &Launch, index: u32) -> Option<&Region> {
    let Argument::Memory(region, _) = launch.arguments.get(index as usize)? else { return None };
    launch.regions.get(*region as usize).filter(|it| !matches!(it.shape, Shape::Image { .. }))
}

fn describe_argument(
    driver: &Driver,
    kernel: cl_kernel,
    launch: &Launch,
    index: u32,
) -> control::Argument {
    // A null pointer is set with the size of a handle.
    let is_local = || {
        let space =
            driver.info::<u32>(Query::KernelArg(kernel, index), CL_KERNEL_ARG_ADDRESS_QUALIFIER);
        space.ok().is_none_or(|it| it == CL_KERNEL_ARG_ADDRESS_LOCAL)
    };
    let none = control::Argument::default();
    match (&launch.arguments[index as usize], region(launch, index)) {
        (&Argument::Memory(_, before), Some(region)) => {
            let flags = if region.flags & CL_MEM_READ_ONLY != 0 { flag::READ_ONLY } else { 0 };
            control::Argument { before, size: region.size, flags, origin: root_of(region).1 }
        }
        (&Argument::Size(size), _) if size != 8 || is_local() => control::Argument { size, ..none },
        (Argument::Missing(_), _) => control::Argument { flags: flag::UNKNOWN, ..none },
        _ => none,
    }
}

fn describe(
    driver: &Driver,
    variant: &Variant,
    launch: &Launch,
    demand: &Demand,
    context: cl_context,
) -> control::Launch {
    let (interface, indices) = (&variant.interface, 0..launch.arguments.len() as u32);
    let arguments: Vec<_> =
        indices.map(|it| describe_argument(driver, variant.kernel.handle(), launch, it)).collect();
    let allocations =
        driver.call.session().get::<Allocations>().filter(|_| interface.follows_pointers);
    let allocations = allocations.map(|it| it.of_context(context.raw())).unwrap_or_default();
    let allocations = allocations.iter().map(|it| (it.start as u64, it.size as u64)).collect();
    if !interface.hidden.contains(&HiddenParameter::LocalShadows) {
        return control::Launch { arguments, allocations, slots: 0, local_bytes: 0 };
    }
    let local =
        arguments.iter().zip(&launch.arguments).filter(|it| matches!(it.1, Argument::Size(_)));
    let local_bytes =
        interface.local_bytes + local.map(|it| it.0.size.next_multiple_of(8)).sum::<u64>();
    let units: u32 =
        driver.info(Query::Device(demand.device), CL_DEVICE_MAX_COMPUTE_UNITS).unwrap_or(1);
    let slots = control::Launch::slots_for(units.into(), local_bytes);
    control::Launch { arguments, allocations, slots, local_bytes }
}

impl Hidden {
    /// A launch that a user event holds back gets a control block that is ready as it is, because the launch
    /// runs without [`Self::prepare`] if the checking ends meanwhile.
    pub fn new(
        driver: &Driver,
        variant: Arc<Variant>,
        (launch, demand): (&Launch, &Demand),
        context: cl_context,
        is_held: bool,
    ) -> Result<Self, Obstacle> {
        let described = describe(driver, &variant, launch, demand, context);
        let bytes = described.to_bytes();
        let has_room = |(it, _): &mut (Buffer, _)| it.size >= (RESULT_BYTES + bytes.len()) as u64;
        let (control, is_stale) =
            match variant.control.with(|it| it.take_if(|it| !is_held && has_room(it))) {
                Some((control, known)) => (control, known != bytes),
                None => (
                    Buffer::with(driver, context, &[&[0; RESULT_BYTES][..], &bytes].concat())?,
                    false,
                ),
            };
        let is_marked = |index| variant.interface.hidden.contains(&HiddenParameter::Written(index));
        let outputs = variant.interface.written.iter();
        let outputs =
            outputs.filter_map(|&it| Some((root_of(region(launch, it)?).0, is_marked(it))));
        Ok(Self {
            launch: described,
            control,
            description: (bytes, is_stale),
            local_shadows: None,
            written: BTreeMap::new(),
            accesses: BTreeMap::new(),
            outputs: outputs.collect(),
            gaps: variant.limits.clone(),
            variant,
        })
    }

    pub fn variant(&self) -> &Variant {
        &self.variant
    }

    /// None turns the check off for the argument.
    fn shadow_of(
        &mut self,
        driver: &Driver,
        shadows: &Shadows,
        context: cl_context,
        root: Memory,
    ) -> Option<cl_mem> {
        // The kernel's writes are not all marked, so it would take its own results for unwritten bytes.
        if self.outputs.contains(&(root, false)) {
            return None;
        }
        let buffer = shadows.buffer(driver, context, root).unwrap_or_else(|_| {
            shadows.forget(root);
            self.gaps.push(NO_MEMORY.into());
            None
        });
        Some(self.written.entry(root).or_insert(buffer?).handle())
    }

    /// None turns the check off for the argument. Memory that the launch only reads has no races.
    fn accesses_of(
        &mut self,
        driver: &Driver,
        lease: &mut Lease,
        launch: &Launch,
        root: Memory,
    ) -> Option<cl_mem> {
        self.outputs.iter().find(|it| it.0 == root)?;
        if !self.accesses.contains_key(&root) {
            let parts = launch.regions.iter().filter(|it| root_of(it).0 == root);
            let size = parts.map(|it| root_of(it).1 + it.size).max()?.div_ceil(4) * 8;
            let buffer = lease.take(driver, size).inspect_err(|_| self.gaps.push(NO_MEMORY.into()));
            self.accesses.insert(root, (buffer.ok()?, size));
        }
        Some(self.accesses[&root].0)
    }

    /// Sets the hidden arguments of `kernel`, which is one of the variant's program.
    pub fn bind(
        &mut self,
        driver: &Driver,
        (shadows, lease): (&Shadows, &mut Lease),
        launch: &Launch,
        kernel: cl_kernel,
    ) -> Result<(), Obstacle> {
        let (variant, context) = (self.variant.clone(), lease.scratch.context);
        // It may write any allocation, through pointers that have no shadows.
        variant.interface.follows_pointers.then(|| shadows.forget_all(is_allocation));
        for (index, parameter) in (launch.arguments.len() as u32..).zip(&variant.interface.hidden) {
            let root = |argument| region(launch, argument).map(|it| root_of(it).0);
            let buffer = match *parameter {
                HiddenParameter::Control => Some(self.control.handle()),
                HiddenParameter::LocalShadows => {
                    let shared =
                        lease.scratch.local_shadows(driver, self.launch.local_shadow_bytes())?;
                    Some(self.local_shadows.insert(shared).buffer.handle())
                }
                HiddenParameter::Written(argument) => {
                    root(argument).and_then(|it| self.shadow_of(driver, shadows, context, it))
                }
                HiddenParameter::Accesses(argument) => {
                    root(argument).and_then(|it| self.accesses_of(driver, lease, launch, it))
                }
            };
            let buffer = buffer.unwrap_or_default();
            // SAFETY: the value is a buffer's handle or null, which the driver copies during the call.
            unsafe { driver.clSetKernelArg(kernel, index, 8, (&raw const buffer).cast()) }?;
        }
        Ok(())
    }

    /// Comes just before the launch runs.
    pub fn prepare(&mut self, chain: &mut Chain, shadows: &Shadows) -> Result<(), Obstacle> {
        if std::mem::take(&mut self.description.1) {
            chain.write(self.control.handle(), RESULT_BYTES, self.description.0.clone())?;
        }
        self.local_shadows.iter().try_for_each(|it| it.prepare(chain, &self.launch))?;
        for (&root, buffer) in &self.written {
            shadows.prepare(chain, root, buffer).inspect_err(|_| shadows.forget(root))?;
        }
        self.accesses.values().try_for_each(|&(buffer, size)| chain.fill(buffer, 0..size, 0))
    }

    /// Waits for the launch, and reads what it has found.
    pub fn results(
        self,
        chain: &mut Chain,
        shadows: &Shadows,
        channel: &Channel,
    ) -> Result<Decoded, Obstacle> {
        let (control, variant) = (self.control.handle(), &self.variant);
        let first = chain.read(control, 0, 8)?.try_into().map_or(0, u64::from_le_bytes);
        let has_unmarked_writes = (first >> 32) as u32 & gap::UNKNOWN_POINTER != 0;
        for &(root, _) in
            self.outputs.iter().filter(|(_, is_marked)| has_unmarked_writes || !is_marked)
        {
            shadows.forget(root);
        }
        let mut decoded = Decoded::default();
        if first != 0 {
            let results = chain.read(control, 0, RESULT_BYTES)?;
            decoded = channel
                .exchange(&Request::Decode(variant.number, results.into()), Link::receive)?;
            chain.fill(control, 0..RESULT_BYTES as u64, 0)?;
            chain.wait()?;
        }
        decoded.gaps.extend(self.gaps);
        variant.control.with(|it| *it = Some((self.control, self.description.0)));
        Ok(decoded)
    }
}
