//! Takes single launches out of a whole run, as `--capture` would have stored them.

use crate::capture::{self, Capture};
use crate::host_copy::HostCopy;
use crate::relocation::HostAddresses;
use crate::script::{Binding, Launch, Script, Step, Store};
use anyhow::Result;
use collector::api::Type;
use collector::api::constants::*;
use collector::format::capture::{self as format, Argument, Region, Shape, Side};
use model::{Object, Trace};
use rustc_hash::FxHashSet;
use std::path::Path;

/// Goes through a script once.
pub struct Extractor<'a> {
    script: &'a Script,
    copy: HostCopy<'a>,
    host_addresses: HostAddresses,
    /// The builds of programs whose kernels have run.
    launched: FxHashSet<(Object, u32)>,
    steps: std::slice::Iter<'a, Step>,
}

impl<'a> Extractor<'a> {
    pub fn new(trace: &'a Trace, script: &'a Script) -> Self {
        Self {
            script,
            host_addresses: script.host_addresses(trace),
            launched: FxHashSet::default(),
            copy: HostCopy::new(script, Store::new(trace, script.process)),
            steps: script.steps.iter(),
        }
    }

    fn region(&self, name: Object) -> (Region, [Option<Object>; 2]) {
        let owners = self.script.ancestors(name).take_while(|(it, _)| it.kind != Type::Allocation);
        let ((root, origin), memory) =
            (owners.last().unwrap_or((name, 0)), &self.script.memories[&name]);
        let shape = match memory.image {
            Some(image) => Shape::Image { ty: image.ty, format: image.format, sides: image.sides },
            None if memory.placement.is_some() => Shape::Shared,
            None => Shape::Buffer(origin),
        };
        let (handle, size, flags) = (memory.recorded, memory.size, memory.flags);
        (
            Region { handle, size, flags, root: self.script.memories[&root].recorded, shape },
            [Some(name), Some(root)],
        )
    }

    /// Its arguments, and the memory that it can reach.
    fn reach(&self, launch: &Launch) -> (Vec<Argument>, Vec<Object>) {
        let mut names = Vec::new();
        let mut place = |name: Object| {
            names.iter().position(|it| *it == name).unwrap_or_else(|| {
                names.push(name);
                names.len() - 1
            }) as u32
        };
        let arguments = launch.arguments.iter().map(|binding| match *binding {
            Binding::Bytes(ref bytes) => Argument::Bytes(bytes.clone().into()),
            Binding::Size(size) => Argument::Size(size),
            Binding::Object(it) if it.kind == Type::Sampler => {
                Argument::Sampler(self.script.samplers[&it])
            }
            Binding::Object(it) if it.kind == Type::Pipe => Argument::Missing("a pipe".into()),
            Binding::Object(it) => Argument::Memory(place(it), 0),
            Binding::Pointer(it, offset) => Argument::Memory(place(it), offset),
        });
        let arguments: Vec<_> = arguments.collect();
        let indirect =
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL..=CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL;
        let follows_pointers = |question: u32| {
            question == CL_KERNEL_EXEC_INFO_SVM_PTRS || indirect.contains(&question)
        };
        if launch.hints.iter().any(|(question, _)| follows_pointers(*question as u32)) {
            let allocations =
                self.copy.roots().into_iter().filter(|it| it.kind == Type::Allocation);
            allocations.for_each(|it| _ = place(it));
        }
        (arguments, names)
    }

    fn save(&mut self, names: &[Object], directory: &Path, side: Side) -> Result<()> {
        for (position, &name) in names.iter().enumerate() {
            let data = self.copy.read(name)?;
            capture::write(
                &capture::file(directory, position, capture::stage(side)),
                0,
                &self.copy.store.bytes(&data)?,
            )?;
        }
        Ok(())
    }

    /// Follows a step. True if it is the first to run a kernel of its program.
    fn apply(&mut self, step: &Step) -> Result<bool> {
        self.copy.apply(&step.op)?;
        let programs = step.checked().into_iter().flat_map(|it| self.script.programs_of(it));
        Ok(programs.filter(|it| self.launched.insert((it.object, it.builds))).count() > 0)
    }

    fn capture(&mut self, step: &Step, launch: &Launch, scratch: &Path) -> Result<Capture> {
        let (arguments, names) = self.reach(launch);
        let (regions, objects) = names.iter().map(|&name| self.region(name)).unzip();
        let [offset, global, local] = launch.sizes.clone();
        let described = format::Launch {
            name: launch.name.to_string(),
            ordinal: launch.ordinal,
            device: self.script.device.name.as_deref().unwrap_or_default().into(),
            offset,
            global,
            local,
            arguments,
            regions,
            omissions: step.checked().and_then(|it| it.may_reach.clone()).into_iter().collect(),
            ..Default::default()
        };
        let directory = tempfile::tempdir_in(scratch)?.keep();
        let is_fresh = names.iter().map(|&name| self.copy.is_fresh(name)).collect();
        self.save(&names, &directory, Side::Before)?;
        let is_first_of_program = self.apply(step)?;
        let is_last =
            self.script.gap.as_ref().filter(|(origin, _)| origin.call == step.origin.call);
        let after = self.save(&names, &directory, Side::After).err().map(|error| error.to_string());
        let mut capture = Capture {
            pid: self.script.pid,
            launch: described,
            kernel: Some(launch.kernel.clone()),
            site: step.origin.site.clone(),
            duration: step.checked().and_then(|it| it.recorded_ns),
            is_fresh,
            directory: Some(directory),
            is_first_of_program,
            host_addresses: self.host_addresses.clone(),
            names: objects,
            unread: [None, is_last.map(|it| it.1.clone()).or(after)],
            ..Capture::default()
        };
        capture.received = [capture.bytes(); 2];
        Ok(capture)
    }

    /// The next launch that `is_wanted` picks, with its memory in a new directory under `scratch`.
    pub fn next(
        &mut self,
        scratch: &Path,
        is_wanted: impl Fn(&Launch) -> bool,
    ) -> Result<Option<Capture>> {
        while let Some(step) = self.steps.next() {
            match step.launch().filter(|launch| is_wanted(launch)) {
                Some(launch) => return self.capture(step, launch, scratch).map(Some),
                None => _ = self.apply(step)?,
            }
        }
        Ok(None)
    }
}
