//! Builds a session's kernels, and tells what the driver made of them.

use super::{Interpreter, LaunchSession, device};
use crate::engine::{Stopped, Subject};
use crate::program::recipe::{self, Purpose, Recipe};
use crate::script::{Edits, Invocation, Operand};
use anyhow::{Context, Result};
use collector::api::Type;
use collector::api::constants::*;
use collector::cl;
use kernel::hardware::Resources;
use model::{Object, Program};
use std::sync::Arc;

const RESOURCE_QUERIES: [u32; 5] = [
    CL_KERNEL_WORK_GROUP_SIZE,
    CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
    CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
    CL_KERNEL_LOCAL_MEM_SIZE,
    CL_KERNEL_PRIVATE_MEM_SIZE,
];

/// A kernel that a session has built.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct KernelId(pub(super) Object);

/// The error of a build that gave no kernel. It has the build log.
#[derive(Debug)]
pub struct Refused(pub String);

impl std::fmt::Display for Refused {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Refused {}

/// All that a new interpreter needs to build a kernel again.
pub(super) struct Definition {
    program: Object,
    recipe: Recipe,
    name: String,
}

impl Interpreter {
    /// Builds a kernel, unless it exists.
    fn provide_kernel(&mut self, kernel: Object, definition: &Definition) -> Result<()> {
        if self.objects.contains(&kernel) {
            return Ok(());
        }
        let Definition { program, recipe, name } = definition;
        if let Some(log) = self.runner.build(Some(*program), recipe)? {
            return Err(Refused(log).into());
        }
        let operands = [Operand::Object(*program), Operand::Block([name, "\0"].concat().into())];
        self.runner.post(Invocation::new(cl!(clCreateKernel), operands).creating(kernel))?;
        self.runner.finish()?;
        self.objects.insert(kernel);
        Ok(())
    }
}

impl LaunchSession {
    /// The program that has the launch's kernel. Of a linked program it is the part with the kernel.
    pub fn program(&self) -> Result<&Program> {
        Ok(recipe::parts(self.slice.program()?, Some(&self.slice.launch.name))[0])
    }

    /// The captured program with the source and the options of `edits`. It is valid while this session lives.
    pub fn recipe(&mut self, edits: &Edits) -> Result<Recipe> {
        self.count += 1;
        let directory = self.scratch.path().join(self.count.to_string());
        let purpose = if self.checker.is_some() { Purpose::Check } else { Purpose::Run };
        Ok(self.slice.edited(edits)?.recipe(&directory, purpose)?.0)
    }

    /// Builds a program, and creates the launch's kernel from it. A failure is [`Refused`].
    pub fn build(&mut self, recipe: &Recipe) -> Result<KernelId> {
        self.build_named(recipe, &self.slice.launch.name.clone())
    }

    pub fn build_named(&mut self, recipe: &Recipe, name: &str) -> Result<KernelId> {
        let (kernel, program) = (self.new_object(Type::Kernel), self.new_object(Type::Program));
        let definition = Definition { program, recipe: recipe.clone(), name: name.into() };
        self.with(|it, _| it.provide_kernel(kernel, &definition)).map_err(|error| {
            match error.downcast_ref::<Stopped>() {
                Some(it) if it.has_crashed => Refused(format!("{it} in the compiler")).into(),
                Some(it) if it.function == Some(cl!(clCreateKernel)) => {
                    Refused(format!("the program has no kernel `{name}`: {it}")).into()
                }
                _ => error,
            }
        })?;
        self.kernels.insert(KernelId(kernel), Arc::new(definition));
        Ok(KernelId(kernel))
    }

    /// The unchanged kernel. It is built once.
    pub fn original(&mut self) -> Result<KernelId> {
        if let Some(kernel) = self.original {
            return Ok(kernel);
        }
        let recipe = self.recipe(&Edits::default())?;
        let kernel = self.build(&recipe).context("its program does not build")?;
        Ok(*self.original.insert(kernel))
    }

    /// Has the interpreter build a kernel if it lacks it. Returns the kernel's program.
    pub(super) fn load(&mut self, kernel: KernelId) -> Result<Object> {
        let definition = self.kernels.get(&kernel).context("the kernel was released")?.clone();
        self.with(|it, _| it.provide_kernel(kernel.0, &definition))?;
        Ok(definition.program)
    }

    pub fn release(&mut self, kernel: KernelId) -> Result<()> {
        self.original.take_if(|it| *it == kernel);
        let Some(definition) = self.kernels.remove(&kernel) else { return Ok(()) };
        if !self.interpreter.as_mut().is_some_and(|it| it.objects.remove(&kernel.0)) {
            return Ok(());
        }
        let releases =
            [(cl!(clReleaseKernel), kernel.0), (cl!(clReleaseProgram), definition.program)]
                .map(|(function, object)| Invocation::new(function, [Operand::Object(object)]));
        self.with(|it, _| releases.into_iter().try_for_each(|call| it.runner.post(call)))
    }

    pub fn binary(&mut self, kernel: KernelId) -> Result<Vec<u8>> {
        let program = self.load(kernel)?;
        let binary = self.with(|it, _| it.runner.binary(program))?;
        binary.filter(|it| !it.is_empty()).context("the driver gives no binary")
    }

    pub fn build_log(&mut self, kernel: KernelId) -> Result<String> {
        let build = Subject::Build(self.load(kernel)?);
        self.with(|it, _| it.runner.info(build, CL_PROGRAM_BUILD_LOG)).map(device::text)
    }

    /// The names of all kernels in a kernel's program, with semicolons between them.
    pub(super) fn kernel_names(&mut self, kernel: KernelId) -> Result<String> {
        let program = Subject::Program(self.load(kernel)?);
        self.with(|it, _| it.runner.info(program, CL_PROGRAM_KERNEL_NAMES)).map(device::text)
    }

    /// What the driver's queries tell. After a run the local memory includes that of the arguments.
    pub fn resources(&mut self, kernel: KernelId) -> Result<Resources> {
        self.load(kernel)?;
        let mut resources = Resources::default();
        for question in RESOURCE_QUERIES {
            let ask = |it: &mut Interpreter, _: &_| {
                it.runner.info(Subject::WorkGroup(kernel.0), question)
            };
            if let Some(answer) = self.with(ask)? {
                resources.learn(question, &answer);
            }
        }
        Ok(resources)
    }
}
