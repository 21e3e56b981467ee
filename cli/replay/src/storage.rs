//! A launch's memory, made anew on the device that replays it. What overlapped still does.

use crate::capture;
use crate::guard::{self, Guard};
use crate::relocation::Relocation;
use anyhow::{Context as _, Result, bail, ensure};
use collector::api::constants::*;
use collector::format::capture::{Argument, Region, Shape};
use machine::opencl::{Context, Handle, Source};
use std::collections::hash_map::{Entry, HashMap};
use std::path::Path;

/// The flags that a kernel can notice.
const ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;

/// The zone after a region has four times its size, within these bounds. A variant that has the wrong
/// idea of its share of the work writes that far.
const ZONE_AFTER: [u64; 2] = [64 << 10, 16 << 20];

pub struct Storage<'a> {
    context: &'a Context<'a>,
    regions: &'a [Region],
    /// Each region's stand-in, and what that is: without SVM, a buffer stands in for an allocation.
    made: Vec<(Handle, Shape)>,
    /// What each region's bytes are moved through. NVIDIA's driver loses writes to sub-buffers that
    /// overlap, so for those it is their root, with the offset in that.
    doors: Vec<(Handle, Shape)>,
    guarded: Vec<Guarded>,
}

/// Memory with its guard zones.
struct Guarded {
    /// The region that ends where it does.
    region: usize,
    memory: Handle,
    is_shared: bool,
    guard: Guard,
}

impl Guarded {
    fn transfer(&self, context: &Context, at: u64, bytes: &mut [u8], writes: bool) -> Result<()> {
        match self.is_shared {
            true => context.transfer(self.memory.plus(at), Shape::Shared, bytes, writes),
            false => context.transfer(self.memory, Shape::Buffer(at), bytes, writes),
        }
    }
}

impl<'a> Storage<'a> {
    pub fn new(context: &'a Context, regions: &'a [Region], is_guarded: bool) -> Result<Self> {
        let mut storage =
            Self { context, regions, made: Vec::new(), doors: Vec::new(), guarded: Vec::new() };
        let (limits, mut roots) = (is_guarded.then(|| context.size_limits()), HashMap::new());
        for (position, region) in regions.iter().enumerate() {
            let (flags, size) = (region.flags & ACCESS, region.size);
            let kin = || {
                regions.iter().enumerate().filter_map(|(position, it)| match it.shape {
                    Shape::Buffer(origin) if it.root == region.root => {
                        Some((origin.saturating_add(it.size), origin, position))
                    }
                    _ => None,
                })
            };
            let mut allocate = |region: usize, size: u64, before, is_shared| {
                let after = size.saturating_mul(4).clamp(ZONE_AFTER[0], ZONE_AFTER[1]);
                let guard = Guard { before, size, after, serial: region as u16 };
                // Only the limit on any buffer holds for one that kernels get a part of.
                let fits = limits.as_ref().is_some_and(|limits| guard.fits(&limits[..1]));
                let guard = if fits { guard } else { Guard { before: 0, after: 0, ..guard } };
                storage.allocate(region, is_shared, guard)
            };
            let (made, door) = match region.shape {
                Shape::Image { ty, format, sides } => {
                    let image = (context.image(flags, ty, format, sides, size)?, region.shape);
                    (image, image)
                }
                Shape::Shared if context.shares_memory() => {
                    let (memory, start) = allocate(position, size, guard::ZONE, true)?;
                    ((memory.plus(start), Shape::Shared), (memory.plus(start), Shape::Shared))
                }
                // An argument may be a sub-buffer of this one, which so cannot be one itself.
                Shape::Shared => {
                    let buffer = (allocate(position, size, 0, false)?.0, Shape::Buffer(0));
                    (buffer, buffer)
                }
                Shape::Buffer(origin) => {
                    let first = kin().map(|(_, start, _)| start).min().unwrap_or(origin);
                    let (end, _, last) = kin().max().unwrap_or((origin + size, origin, position));
                    if limits.is_none() && kin().count() == 1 {
                        let buffer = (context.buffer(flags, size)?, Shape::Buffer(0));
                        (buffer, buffer)
                    } else {
                        let (root, start) = match roots.entry(region.root) {
                            Entry::Occupied(known) => *known.get(),
                            Entry::Vacant(new) => {
                                *new.insert(allocate(last, end - first, guard::ZONE, false)?)
                            }
                        };
                        let offset = start + (origin - first);
                        let is_whole = start == 0 && size == end - first;
                        let part = if is_whole {
                            root
                        } else {
                            context.part(root, flags, offset, size)?
                        };
                        ((part, region.shape), (root, Shape::Buffer(offset)))
                    }
                }
            };
            storage.made.push(made);
            storage.doors.push(door);
        }
        Ok(storage)
    }

    /// Returns the memory with its zones, and where the part between them begins.
    fn allocate(&mut self, region: usize, is_shared: bool, guard: Guard) -> Result<(Handle, u64)> {
        let memory = match is_shared {
            true => self.context.shared(CL_MEM_READ_WRITE, guard.total())?,
            false => self.context.buffer(0, guard.total())?,
        };
        let guarded = Guarded { region, memory, is_shared, guard };
        for (offset, mut bytes) in guard.zones() {
            guarded.transfer(self.context, offset, &mut bytes, true)?;
        }
        self.guarded.push(guarded);
        Ok((memory, guard.before))
    }

    /// The regions whose zones have changed, each with the first such byte.
    pub fn overruns(&self) -> Result<Vec<(usize, i64)>> {
        let mut all = Vec::new();
        for it in &self.guarded {
            for (offset, expected) in it.guard.zones() {
                let mut found = vec![0; expected.len()];
                it.transfer(self.context, offset, &mut found, false)?;
                let start = (it.guard.size - self.regions[it.region].size) as i64;
                let byte = it.guard.changed(offset, [&expected, &found]);
                all.extend(byte.map(|byte| (it.region, byte - start)));
            }
        }
        Ok(all)
    }

    /// Each SVM allocation's captured address, its new one, and its size.
    fn moves(&self) -> impl Iterator<Item = (u64, u64, u64)> {
        let pairs =
            self.regions.iter().zip(&self.made).filter(|(region, _)| region.shape == Shape::Shared);
        pairs.map(|(region, (made, _))| (region.handle, made.word(), region.size))
    }

    fn to_new_addresses(&self, bytes: &mut [u8]) -> Result<()> {
        let has_pointers = self.moves().collect::<Relocation>().apply(bytes);
        ensure!(
            !has_pointers || self.context.shares_memory(),
            "its data holds pointers to shared memory, and the device has no SVM"
        );
        Ok(())
    }

    pub fn bind(&self, kernel: Handle, index: usize, argument: &Argument) -> Result<()> {
        let set =
            |handle: Handle| self.context.set(kernel, index, 0, Some(&handle.word().to_le_bytes()));
        match *argument {
            Argument::Bytes(ref bytes) => {
                let mut bytes = bytes.to_vec();
                self.to_new_addresses(&mut bytes)?;
                self.context.set(kernel, index, 0, Some(&bytes))
            }
            Argument::Size(size) => self.context.set(kernel, index, size as usize, None),
            Argument::Sampler(properties) => set(self.context.sampler(properties)?),
            Argument::Memory(region, offset) => {
                match *self.made.get(region as usize).context("it names no region")? {
                    (made, Shape::Shared) => {
                        self.context.set_pointer(kernel, index, made.word().wrapping_add(offset))
                    }
                    (made, _) if offset == 0 => set(made),
                    (made, _) => set(self.context.part(
                        made,
                        0,
                        offset,
                        self.regions[region as usize].size.saturating_sub(offset),
                    )?),
                }
            }
            Argument::Missing(ref what) => bail!("it is {what}"),
        }
    }

    /// Each buffer's address, as a kernel sees it. Zero for other memory.
    pub fn addresses(&self) -> Result<Vec<u64>> {
        let source = b"kernel void at(global char *p, global ulong *out) { *out = (ulong)p; }";
        let (context, program) =
            (self.context, self.context.program(&Source::Text(source.into()))?);
        context.build(program, b"", false)?;
        let (kernel, out) = (context.kernel(program, "at")?, context.buffer(0, 8)?);
        let address = |&(made, shape): &(Handle, Shape)| {
            let mut bytes = [0; 8];
            if let Shape::Buffer(_) = shape {
                for (index, handle) in [made, out].into_iter().enumerate() {
                    context.set(kernel, index, 0, Some(&handle.word().to_le_bytes()))?;
                }
                context.launch(kernel, [&[], &[1], &[]])?;
                context.transfer(out, Shape::Buffer(0), &mut bytes, false)?;
            }
            Ok(u64::from_le_bytes(bytes))
        };
        self.made.iter().map(address).collect()
    }

    /// Lets the kernel follow pointers into all of the shared memory.
    pub fn allow(&self, kernel: Handle) -> Result<()> {
        let shared: Vec<_> = self
            .made
            .iter()
            .filter(|(_, shape)| *shape == Shape::Shared)
            .map(|(made, _)| *made)
            .collect();
        if shared.is_empty() { Ok(()) } else { self.context.allow(kernel, &shared) }
    }

    /// Gives each region the contents of some stage.
    pub fn restore(&self, directory: &Path, stage: &str, left_blank: &[bool]) -> Result<()> {
        let mut roots: Vec<(Handle, Vec<u8>)> = Vec::new();
        for (position, (&(made, shape), region)) in
            self.doors.iter().zip(self.regions).enumerate().filter(|(at, _)| !left_blank[*at])
        {
            let mut bytes = std::fs::read(capture::file(directory, position, stage))?;
            ensure!(bytes.len() as u64 == region.size, "the capture is damaged");
            self.to_new_addresses(&mut bytes)?;
            match shape {
                // Oclgrind loses track of what is initialised when a buffer is written in parts.
                Shape::Buffer(offset)
                    if self.guarded.iter().any(|it| it.memory == made && it.guard.before == 0)
                        && self.doors.iter().filter(|(other, _)| *other == made).count() > 1 =>
                {
                    let position =
                        roots.iter().position(|(root, _)| *root == made).unwrap_or(roots.len());
                    roots.resize(roots.len().max(position + 1), (made, Vec::new()));
                    let (whole, part) =
                        (&mut roots[position].1, offset as usize..offset as usize + bytes.len());
                    whole.resize(whole.len().max(part.end), 0);
                    whole[part].copy_from_slice(&bytes);
                }
                _ => self.context.transfer(made, shape, &mut bytes, true)?,
            }
        }
        roots.iter_mut().try_for_each(|(root, bytes)| {
            self.context.transfer(*root, Shape::Buffer(0), bytes, true)
        })
    }

    /// A region's bytes, with the captured addresses in them.
    pub fn read(&self, region: usize) -> Result<Vec<u8>> {
        let is_moved = self.context.shares_memory();
        let back: Relocation =
            self.moves().filter(|_| is_moved).map(|(old, new, size)| (new, old, size)).collect();
        let ((door, shape), mut bytes) =
            (self.doors[region], vec![0; self.regions[region].size as usize]);
        self.context.transfer(door, shape, &mut bytes, false)?;
        back.apply(&mut bytes);
        Ok(bytes)
    }

    pub fn save(&self, directory: &Path, stage: &str) -> Result<()> {
        (0..self.regions.len()).try_for_each(|region| {
            capture::write(&capture::file(directory, region, stage), 0, &self.read(region)?)
        })
    }
}
