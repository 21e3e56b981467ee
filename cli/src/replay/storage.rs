//! A launch's memory, made anew on the device that replays it. What overlapped still does.

use super::capture;
use super::relocation::Relocation;
use crate::opencl::{Context, Handle, Source};
use anyhow::{Context as _, Result, bail, ensure};
use collector::api::constants::*;
use collector::format::capture::{Argument, Region, Shape};
use std::path::Path;

/// The flags that a kernel can notice.
const ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;

pub struct Storage<'a> {
    context: &'a Context<'a>,
    regions: &'a [Region],
    /// Each region's stand-in, and what that is: without SVM, a buffer stands in for an allocation.
    made: Vec<(Handle, Shape)>,
    /// What each region's bytes are moved through. NVIDIA's driver loses writes to sub-buffers that
    /// overlap, so for those it is their root, with the offset in that.
    doors: Vec<(Handle, Shape)>,
}

impl<'a> Storage<'a> {
    pub fn new(context: &'a Context, regions: &'a [Region]) -> Result<Self> {
        let (mut made, mut doors, mut roots) =
            (Vec::new(), Vec::new(), std::collections::HashMap::new());
        for region in regions {
            let (flags, size) = (region.flags & ACCESS, region.size);
            let kin = || {
                regions.iter().filter_map(|it| match it.shape {
                    Shape::Buffer(origin) if it.root == region.root => {
                        Some(origin..origin.saturating_add(it.size))
                    }
                    _ => None,
                })
            };
            made.push(match region.shape {
                Shape::Image { ty, format, sides } => {
                    (context.image(flags, ty, format, sides, size)?, region.shape)
                }
                Shape::Shared if context.shares_memory() => {
                    (context.shared(flags, size)?, Shape::Shared)
                }
                Shape::Buffer(origin) if kin().count() > 1 => {
                    let all = kin()
                        .reduce(|all, one| all.start.min(one.start)..all.end.max(one.end))
                        .unwrap_or(0..0);
                    let root = match roots.get(&region.root) {
                        Some(root) => *root,
                        None => *roots
                            .entry(region.root)
                            .or_insert(context.buffer(0, all.end - all.start)?),
                    };
                    doors.push((root, Shape::Buffer(origin - all.start)));
                    let is_whole = size == all.end - all.start;
                    (
                        if is_whole {
                            root
                        } else {
                            context.part(root, flags, origin - all.start, size)?
                        },
                        region.shape,
                    )
                }
                _ => (context.buffer(flags, size)?, Shape::Buffer(0)),
            });
            doors.extend(made.last().filter(|_| doors.len() < made.len()));
        }
        Ok(Self { context, regions, made, doors })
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

    /// Gives each region the contents that it had before the launch.
    pub fn restore(&self, directory: &Path, left_blank: &[bool]) -> Result<()> {
        let mut roots: Vec<(Handle, Vec<u8>)> = Vec::new();
        for (position, (&(made, shape), region)) in
            self.doors.iter().zip(self.regions).enumerate().filter(|(at, _)| !left_blank[*at])
        {
            let mut bytes = std::fs::read(capture::file(directory, position, "before"))?;
            ensure!(bytes.len() as u64 == region.size, "the capture is damaged");
            self.to_new_addresses(&mut bytes)?;
            match shape {
                // Oclgrind loses track of what is initialised when a buffer is written in parts.
                Shape::Buffer(offset)
                    if self.doors.iter().filter(|(other, _)| *other == made).count() > 1 =>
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

    pub fn save(&self, directory: &Path) -> Result<()> {
        let is_moved = self.context.shares_memory();
        let back: Relocation =
            self.moves().filter(|_| is_moved).map(|(old, new, size)| (new, old, size)).collect();
        for (position, (&(made, shape), region)) in self.doors.iter().zip(self.regions).enumerate()
        {
            let mut bytes = vec![0; region.size as usize];
            self.context.transfer(made, shape, &mut bytes, false)?;
            back.apply(&mut bytes);
            std::fs::write(capture::file(directory, position, "replayed"), bytes)?;
        }
        Ok(())
    }
}
