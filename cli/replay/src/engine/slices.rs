//! Runs the script of one launch in parts, so that variants and repeats share an interpreter.

use super::guard::Overrun;
use super::protocol::{Reply, Request};
use super::runner::{CONFUSED, Runner, Stopped};
use crate::program::recipe::Recipe;
use crate::script::{Op, Operand, Slice, Store};
use anyhow::{Result, bail};
use collector::api::{Role, Type};
use model::Object;
use std::ops::Range;

impl Runner {
    pub fn has_svm(&self) -> bool {
        self.capabilities.has_svm
    }

    /// Discards all that kernels and the driver print from now on.
    pub fn silence(&mut self) -> Result<()> {
        self.send(&Request::Silence)
    }

    /// Only a slice's writes of its inputs need bytes from the trace, and those are not among `steps`.
    fn begin_each(&mut self, slice: &Slice, mut steps: Range<usize>) -> Result<()> {
        steps.try_for_each(|position| self.begin(&slice.script, position, &mut Store::default()))
    }

    /// Creates the launch's memory, without contents, and its samplers.
    pub fn create_memory(&mut self, slice: &Slice) -> Result<()> {
        self.begin_each(slice, 0..slice.input_steps.start)
    }

    /// Builds the program, creates the kernel and sets its arguments. This replaces any earlier variant.
    /// Without a recipe the program is built as for a device.
    pub fn load_kernel(&mut self, slice: &Slice, recipe: Option<&Recipe>) -> Result<()> {
        let (program, build) = (slice.program()?, slice.input_steps.end);
        let own = || slice.recipe(self.scratch.path(), self.purpose).map(|it| it.0);
        let recipe = recipe.cloned().map_or_else(own, Ok)?;
        self.send(&Request::Step(build as u64))?;
        self.send(&Request::Build(program.object, recipe))?;
        self.begin_each(slice, build + 1..slice.script.steps.len() - 1)
    }

    /// The driver's names for the types of the loaded kernel's parameters.
    pub fn parameter_types(&mut self, slice: &Slice) -> Result<Vec<String>> {
        self.parameter_types_of(slice.launch.object, slice.launch.arguments.len())
    }

    pub(crate) fn parameter_types_of(
        &mut self,
        kernel: Object,
        count: usize,
    ) -> Result<Vec<String>> {
        match self.ask(&Request::ParameterTypes(kernel, count as u32))? {
            Reply::ParameterTypes(types) => Ok(types),
            _ => bail!(CONFUSED),
        }
    }

    /// Enqueues the loaded kernel, and does not wait for it.
    pub fn begin_launch(&mut self, slice: &Slice) -> Result<()> {
        let count = slice.script.steps.len();
        self.begin_each(slice, count - 1..count)
    }

    /// Sets the bytes that each region has at the start of every later [`Self::launch`].
    pub fn set_inputs(&mut self, slice: &Slice, inputs: &[Vec<u8>]) -> Result<()> {
        let writes = slice.regions.iter().zip(inputs);
        let writes =
            writes.map(|(it, bytes)| self.write_call(&slice.script, it.name, bytes.clone()));
        self.send(&Request::SetRestore(writes.collect::<Result<_>>()?))
    }

    /// Gives these regions their inputs again.
    pub(crate) fn restore(&mut self, regions: Vec<usize>) -> Result<()> {
        self.send(&Request::Restore(regions))
    }

    /// Runs the loaded kernel on the inputs. Returns its nanoseconds, if the driver tells them.
    pub fn launch(&mut self, slice: &Slice) -> Result<Option<u64>> {
        self.restore((0..slice.regions.len()).collect())?;
        self.begin_launch(slice)?;
        self.finish()
    }

    /// The bytes of each region, with the recorded addresses in them.
    pub fn read_regions(&mut self, slice: &Slice) -> Result<Vec<Vec<u8>>> {
        slice.regions.iter().try_for_each(|region| self.read(&slice.script, region.name))?;
        self.ask_for_report(&slice.script, vec![None; slice.regions.len()], &[])?;
        Ok(self.report()?.0.into_iter().map(Option::unwrap_or_default).collect())
    }

    /// The writes into guard zones. Among regions that overlap, the one that ends last is named.
    pub fn overruns(&mut self, slice: &Slice) -> Result<Vec<Overrun>> {
        let (script, mut roots) = (&slice.script, Vec::new());
        for (root, _) in slice.regions.iter().map(|region| script.root(region.name)) {
            roots.extend((!roots.contains(&root)).then_some(root));
        }
        let zones = self.guards.zones(&roots);
        self.ask_for_report(script, Vec::new(), &zones)?;
        let found = self.report()?.0;
        let overruns = self.mend(script, &zones, &found)?.into_iter().filter_map(|(root, byte)| {
            let (region, origin, size) =
                slice.parts_of(root).max_by_key(|it| (it.1 + it.2, it.1))?;
            Some(Overrun { memory: region.title.clone(), byte: byte - origin as i64, size })
        });
        Ok(overruns.collect())
    }
}

impl Stopped {
    /// Whether the slice's kernel had been enqueued.
    pub fn has_launched(&self, slice: &Slice) -> bool {
        self.step + 1 == slice.script.steps.len() && !self.is_refused_launch()
    }

    /// The cause, with the part of the slice that failed.
    pub fn explain(&self, slice: &Slice) -> String {
        let cause = &self.cause;
        let call = match slice.script.steps.get(self.step).map(|step| &step.op) {
            _ if self.has_crashed && self.has_launched(slice) => {
                return format!("{cause} while the kernel ran");
            }
            _ if self.has_crashed => return format!("{cause} before the launch"),
            Some(Op::Build(_)) => return format!("its program does not build: {cause}"),
            Some(Op::Call(call)) => call,
            _ => return cause.clone(),
        };
        match (call.result.map(|it| it.kind), call.operand(Role::Index)) {
            (Some(Type::Kernel), _) => {
                format!("its program has no kernel `{}`: {cause}", slice.launch.name)
            }
            (Some(_), _) => format!("its memory cannot be made: {cause}"),
            (_, Some(Operand::Word(index))) if self.function == Some(call.function) => {
                format!("argument {index} cannot be set: {cause}")
            }
            _ => cause.clone(),
        }
    }
}
