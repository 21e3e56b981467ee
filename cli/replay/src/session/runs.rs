//! Runs a session's kernels, and reads what they left in the launch's memory.

use super::{Interpreter, KernelId, LaunchSession};
use crate::engine::Overrun;
use crate::script::kernels::{self, Kernels};
use crate::script::{Binding, Launch, Slice};
use anyhow::Result;
use collector::format::capture::Side;
use std::time::{Duration, Instant};

/// Which regions get their inputs again before a run. The first run restores all.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Restore {
    #[default]
    All,
    /// Those that the captured launch changed. That suffices for a kernel which gives the same results.
    Changed,
    Nothing,
}

#[derive(Clone, Copy, Default)]
pub struct Run<'a> {
    /// Arguments that follow the launch's own.
    pub extra: &'a [Binding],
    /// The offset, the global size and the local size, in place of the captured ones.
    pub sizes: Option<&'a [Vec<u64>; 3]>,
    pub restore: Restore,
}

impl Interpreter {
    fn provide_memory(&mut self, slice: &Slice) -> Result<()> {
        if !std::mem::replace(&mut self.has_memory, true) {
            self.runner.create_memory(slice)?;
            self.runner.enter_step(slice.script.steps.len())?;
        }
        Ok(())
    }

    pub(super) fn restore(
        &mut self,
        slice: &Slice,
        inputs: &[Vec<u8>],
        restore: Restore,
    ) -> Result<()> {
        self.provide_memory(slice)?;
        if !self.has_inputs {
            self.runner.set_inputs(slice, inputs)?;
        }
        let is_first = !std::mem::replace(&mut self.has_inputs, true);
        let regions = (0..slice.regions.len()).filter(|&region| match restore {
            _ if is_first => true,
            Restore::All => true,
            Restore::Changed => {
                slice.lack(Side::After).is_some() || slice.regions[region].is_changed()
            }
            Restore::Nothing => false,
        });
        self.runner.restore(regions.collect())
    }
}

impl LaunchSession {
    fn launch(&mut self, launch: &Launch) -> Result<Option<u64>> {
        let objects = launch.arguments.iter().filter_map(Binding::object);
        let buffers: Vec<_> = objects.filter_map(|it| self.buffers.get(&it).copied()).collect();
        self.with(|it, slice| {
            buffers.into_iter().try_for_each(|buffer| it.provide_buffer(buffer))?;
            let bindings = Kernels::default().bind(launch, &slice.script.memories, true);
            bindings.into_iter().try_for_each(|call| it.runner.post(call))?;
            it.runner.enter_step(slice.script.steps.len() - 1)?;
            it.runner.post(kernels::enqueue(launch))?;
            let time = it.runner.finish()?;
            it.runner.enter_step(slice.script.steps.len()).map(|()| time)
        })
    }

    /// Runs a kernel with the launch's arguments. Returns its nanoseconds, if the driver tells them.
    pub fn run(&mut self, kernel: KernelId, run: &Run) -> Result<Option<u64>> {
        self.load(kernel)?;
        let inputs = self.inputs.clone();
        self.with(|it, slice| it.restore(slice, &inputs, run.restore))?;
        let captured = &self.slice.launch;
        self.launch(&Launch {
            object: kernel.0,
            arguments: captured.arguments.iter().chain(run.extra).cloned().collect(),
            sizes: run.sizes.unwrap_or(&captured.sizes).clone(),
            ..captured.clone()
        })
    }

    /// Runs a kernel that has nothing to do with the launch.
    pub fn run_own(
        &mut self,
        kernel: KernelId,
        arguments: &[Binding],
        sizes: &[Vec<u64>; 3],
    ) -> Result<Option<u64>> {
        self.load(kernel)?;
        self.launch(&Launch {
            object: kernel.0,
            arguments: arguments.into(),
            hints: Default::default(),
            sizes: sizes.clone(),
            ..self.slice.launch.clone()
        })
    }

    /// The sorted nanoseconds of up to `repeats` runs, and of at least one. A run before those pays for cold
    /// caches, and for a compiler that waits until the first launch.
    pub fn time(
        &mut self,
        kernel: KernelId,
        run: &Run,
        repeats: u32,
        budget: Duration,
    ) -> Result<Vec<u64>> {
        self.run(kernel, run)?;
        let (began, mut times) = (Instant::now(), Vec::new());
        for _ in (0..repeats.max(1)).take_while(|&done| done == 0 || began.elapsed() < budget) {
            times.extend(self.run(kernel, run)?);
        }
        times.sort_unstable();
        Ok(times)
    }

    /// The bytes of each region, as the latest run left them.
    pub fn outputs(&mut self) -> Result<Vec<Vec<u8>>> {
        let inputs = self.inputs.clone();
        self.with(|it, slice| {
            if !it.has_memory {
                it.restore(slice, &inputs, Restore::All)?;
            }
            it.runner.read_regions(slice)
        })
    }

    /// The writes into guard zones since the last call.
    pub fn overruns(&mut self) -> Result<Vec<Overrun>> {
        self.with(|it, slice| it.runner.overruns(slice))
    }
}
