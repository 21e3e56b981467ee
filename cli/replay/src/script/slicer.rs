//! Cuts single launches out of the script of a whole run.

use super::host_copy::HostCopy;
use super::relocation::HostAddresses;
use super::slice::{Circumstances, Region, Slice};
use super::{Binding, Launch, Script, Step, Store};
use anyhow::Result;
use collector::api::Type;
use collector::api::constants::*;
use model::{Object, Trace};
use rustc_hash::FxHashSet;

/// Goes through a script once, and follows what its memory holds.
pub struct Slicer<'a> {
    script: &'a Script,
    copy: HostCopy<'a>,
    host_addresses: HostAddresses,
    /// The builds of programs whose kernels have run.
    launched: FxHashSet<(Object, u32)>,
    steps: std::slice::Iter<'a, Step>,
}

impl<'a> Slicer<'a> {
    pub fn new(trace: &'a Trace, script: &'a Script) -> Self {
        Self {
            script,
            host_addresses: script.host_addresses(trace),
            launched: FxHashSet::default(),
            copy: HostCopy::new(script, Store::new(trace, script.process)),
            steps: script.steps.iter(),
        }
    }

    /// The memory that a launch can reach: that of its arguments, and with some hints all allocations.
    fn reach(&self, launch: &Launch) -> Vec<Object> {
        let indirect =
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL..=CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL;
        let mut hints = launch.hints.iter().map(|(question, _)| *question as u32);
        let follows_pointers =
            hints.any(|it| it == CL_KERNEL_EXEC_INFO_SVM_PTRS || indirect.contains(&it));
        let roots = if follows_pointers { self.copy.roots() } else { Vec::new() };
        let allocations = roots.into_iter().filter(|it| it.kind == Type::Allocation);
        let mut seen = FxHashSet::default();
        let all = launch.arguments.iter().filter_map(Binding::object).chain(allocations);
        all.filter(|it| !matches!(it.kind, Type::Sampler | Type::Pipe) && seen.insert(*it))
            .collect()
    }

    /// Follows a step. True if it is the first to run a kernel of its program.
    fn apply(&mut self, step: &Step) -> Result<bool> {
        self.copy.apply(&step.op)?;
        let programs = step.checked().into_iter().flat_map(|it| self.script.programs_of(it));
        Ok(programs.filter(|it| self.launched.insert((it.object, it.builds))).count() > 0)
    }

    fn cut(&mut self, step: &Step, launch: &Launch) -> Result<Slice> {
        let mut regions = Vec::new();
        for name in self.reach(launch) {
            let memory = &self.script.memories[&name];
            let mut region = Region::new(name, memory.placement.map(|_| memory.recorded), launch);
            (region.is_fresh, region.contents[0]) =
                (self.copy.is_fresh(name), self.copy.read(name)?);
            regions.push(region);
        }
        let is_first_of_program = self.apply(step)?;
        let outputs = (regions.iter_mut())
            .try_for_each(|region| self.copy.read(region.name).map(|it| region.contents[1] = it));
        let gap = self.script.gap.as_ref().filter(|(origin, _)| origin.call == step.origin.call);
        let unread = gap.map(|(_, why)| why.clone()).or(outputs.err().map(|it| it.to_string()));
        let is_pipe = |it: &Binding| it.object().is_some_and(|it| it.kind == Type::Pipe);
        let pipes = launch.arguments.iter().enumerate().filter(|(_, it)| is_pipe(it));
        let missing_arguments: Vec<_> =
            pipes.map(|(index, _)| format!("argument {index} is a pipe")).collect();
        let may_reach = Vec::from_iter(step.checked().and_then(|it| it.may_reach.clone()));
        let circumstances = Circumstances {
            site: step.origin.site.clone(),
            recorded_ns: step.checked().and_then(|it| it.recorded_ns),
            host_addresses: self.host_addresses.clone(),
            is_first_of_program,
            has_mipmaps: false,
            unread: [None, unread],
            omissions: [&may_reach[..], &missing_arguments].concat(),
            missing_arguments,
            may_reach,
        };
        Ok(Slice::new(self.script, launch.clone(), regions, circumstances))
    }

    /// The next launch that `is_wanted` picks.
    pub fn next(&mut self, is_wanted: impl Fn(&Launch) -> bool) -> Result<Option<Slice>> {
        while let Some(step) = self.steps.next() {
            match step.launch().filter(|launch| is_wanted(launch)) {
                Some(launch) => return self.cut(step, launch).map(Some),
                None => _ = self.apply(step)?,
            }
        }
        Ok(None)
    }
}
