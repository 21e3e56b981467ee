//! The single steps of a run, for a caller that tries many variants and must keep each cheap.

use super::{KernelId, LaunchSession, Refused, Restore};
use crate::engine::{Overrun, Subject};
use crate::program::recipe::{ProgramEdit, Purpose, Recipe};
use crate::program::variables;
use crate::script::kernels::{self, Kernels};
use crate::script::{Binding, Data, Launch, Slice};
use anyhow::Result;
use collector::api::constants::*;
use model::Program;
use std::os::unix::net::UnixStream;

impl LaunchSession {
    /// The recipe of any program that has the launch's kernel. It is valid while this session lives.
    pub fn recipe_of(&mut self, program: &Program) -> Result<Recipe> {
        self.count += 1;
        let directory = self.scratch.path().join(self.count.to_string());
        let edit =
            ProgramEdit { kernel: Some(self.slice.launch.name.clone()), ..ProgramEdit::default() };
        let purpose = if self.checker.is_some() { Purpose::Check } else { Purpose::Run };
        Ok(Recipe::new(program, &edit, "".as_ref(), &directory, purpose)?.0)
    }

    /// Ends the interpreter, whose memory a kernel may have damaged. The next request starts another.
    pub fn stop(&mut self) {
        self.interpreter = None;
    }

    /// Shutting this socket down from another thread makes the request at hand fail at once.
    pub fn socket(&mut self) -> Result<UnixStream> {
        self.runner()?.socket()
    }

    /// Has a new interpreter build a kernel now, and not within its next launch.
    pub fn provide(&mut self, kernel: KernelId) -> Result<()> {
        self.load(kernel).map(drop)
    }

    /// Whether the captured program, from which `kernel` was built, has program-scope variables.
    pub fn has_variables(&mut self, kernel: KernelId) -> Result<bool> {
        let (build, question) =
            (Subject::Build(self.load(kernel)?), CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE);
        if !variables::may_be_in(self.slice.program()?) {
            return Ok(false);
        }
        let size = self.with(|it, _| it.runner.info(build, question))?;
        Ok(size.and_then(|it| model::number(&it)).is_some_and(|size| size > 0))
    }

    /// The driver's names for the types of a kernel's parameters.
    pub fn parameter_types(&mut self, kernel: KernelId) -> Result<Vec<String>> {
        self.load(kernel)?;
        self.with(|it, slice| it.runner.parameter_types_of(kernel.0, slice.launch.arguments.len()))
    }

    /// Gives these regions their inputs again, and the `others` bytes of their own, and waits for that. A new
    /// interpreter restores all.
    pub fn prepare(&mut self, restored: &[usize], others: &[(usize, Vec<u8>)]) -> Result<()> {
        let inputs = self.inputs.clone();
        self.with(|it, slice| {
            match it.has_inputs {
                true => it.runner.restore(restored.into())?,
                false => it.restore(slice, &inputs, Restore::All)?,
            }
            for (region, bytes) in others {
                it.runner.write(&slice.script, slice.regions[*region].name, bytes.clone())?;
            }
            it.runner.finish().map(drop)
        })
    }

    /// Runs a kernel on what the memory holds. If the driver refuses an argument or the launch, the error is
    /// [`Refused`] and the interpreter lives on.
    pub fn try_launch(
        &mut self,
        kernel: KernelId,
        arguments: &[Binding],
        sizes: &[Vec<u64>; 3],
    ) -> Result<Option<u64>> {
        self.load(kernel)?;
        let (object, arguments, sizes) = (kernel.0, arguments.into(), sizes.clone());
        let launch = Launch { object, arguments, sizes, ..self.slice.launch.clone() };
        self.with(|it, slice| {
            let mut calls = Kernels::default().bind(&launch, &slice.script.memories, true);
            calls.push(kernels::enqueue(&launch));
            it.runner.try_calls(calls)?.map_or(Ok(()), |why| Err(Refused(why)))?;
            it.runner.finish()
        })
    }

    /// The bytes of each of these regions, unless they are the expected ones.
    pub fn unexpected_outputs(
        &mut self,
        expected: &[(usize, &Data)],
    ) -> Result<Vec<Option<Vec<u8>>>> {
        self.with(|it, slice| {
            let each = expected.iter().map(|&(region, data)| (slice.regions[region].name, data));
            it.runner.read_unless(&slice.script, each)
        })
    }

    /// As [`Self::overruns`], for the zones of these regions.
    pub fn overruns_of(&mut self, regions: &[usize]) -> Result<Vec<Overrun>> {
        self.with(|it, slice| {
            let regions = regions.iter().map(|&it| slice.regions[it].clone()).collect();
            it.runner.overruns(&Slice { regions, ..slice.clone() })
        })
    }
}
