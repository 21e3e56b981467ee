//! Gives each launch the calls that it needs. A program is built, a kernel created and an argument
//! set only when a launch first depends on it, so clones and unused programs cost nothing.

use super::{Binding, Hints, Invocation, Launch, Memory, Op, Operand, Origin, Script, Step};
use collector::cl;
use model::{Object, Program};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The arguments and the hints that the steps so far have given a kernel.
#[derive(Default)]
struct KernelState {
    arguments: Arc<[Binding]>,
    hints: Hints,
}

#[derive(Default)]
pub struct Kernels {
    /// The call that built each program last.
    pub builders: FxHashMap<Object, Origin>,
    /// Which of each program's builds the script has.
    builds: FxHashMap<Object, u32>,
    states: FxHashMap<Object, KernelState>,
}

fn set(kernel: Object, index: usize, value: &Binding, is_usm: bool) -> Invocation {
    let (size, value) = match value {
        Binding::Bytes(bytes) => (bytes.len() as u64, Operand::Block(bytes.clone())),
        Binding::Size(size) => (*size, Operand::NULL),
        Binding::Object(object) => (8, Operand::Handle(*object)),
        Binding::Pointer(allocation, offset) => {
            let function = match is_usm {
                true => cl!(clSetKernelArgMemPointerINTEL),
                false => cl!(clSetKernelArgSVMPointer),
            };
            let (index, value) =
                (Operand::Word(index as u64), Operand::Pointer(*allocation, *offset));
            return Invocation::new(function, [Operand::Object(kernel), index, value]);
        }
    };
    let [index, size] = [index as u64, size].map(Operand::Word);
    Invocation::new(cl!(clSetKernelArg), [Operand::Object(kernel), index, size, value])
}

pub fn enqueue(launch: &Launch) -> Invocation {
    let [offset, global, local] = launch.sizes.each_ref().map(|sizes| Operand::sizes(sizes));
    let (kernel, dimensions) = (Operand::Object(launch.object), launch.sizes[1].len() as u64);
    let (dimensions, null) = (Operand::Word(dimensions), || Operand::NULL);
    Invocation::new(
        cl!(clEnqueueNDRangeKernel),
        [Operand::Queue, kernel, dimensions, offset, global, local, null(), null(), Operand::Event],
    )
}

impl Kernels {
    fn build(&mut self, program: &Arc<Program>, origin: &Origin) -> Option<Step> {
        let is_new = self.builds.insert(program.object, program.builds) != Some(program.builds);
        let origin = self.builders.get(&program.object).unwrap_or(origin);
        is_new.then(|| Step { origin: origin.clone(), op: Op::Build(program.clone()) })
    }

    /// Adds the steps that create a launch's kernel, unless it exists.
    pub fn create(&mut self, launch: &Launch, origin: &Origin, script: &mut Script) {
        let program = launch.kernel.program.as_ref();
        let Some(program) = program.filter(|_| !self.states.contains_key(&launch.object)) else {
            return;
        };
        script.kernels.insert(launch.object, launch.kernel.clone());
        let steps = &mut script.steps;
        steps.extend(self.build(program, origin));
        let name = Operand::Block([launch.name.as_bytes(), b"\0"].concat());
        let call = Invocation::new(cl!(clCreateKernel), [Operand::Object(program.object), name]);
        steps.push(Step { origin: origin.clone(), op: Op::Call(call.creating(launch.object)) });
        self.states.insert(launch.object, KernelState::default());
    }

    /// The calls that set what has changed since the kernel's last launch, or else `all` of it.
    pub fn bind(
        &mut self,
        launch: &Launch,
        memories: &FxHashMap<Object, Memory>,
        all: bool,
    ) -> Vec<Invocation> {
        let now = KernelState { arguments: launch.arguments.clone(), hints: launch.hints.clone() };
        let before = self.states.insert(launch.object, now).filter(|_| !all).unwrap_or_default();
        let is_usm = |value: &Binding| {
            value.object().and_then(|it| memories.get(&it)).is_some_and(Memory::is_usm)
        };
        let arguments = (launch.arguments.iter().enumerate())
            .filter(|(index, value)| before.arguments.get(*index) != Some(value))
            .map(|(index, value)| set(launch.object, index, value, is_usm(value)));
        let hints = launch.hints.iter().filter(|hint| !before.hints.contains(hint));
        let hints = hints.map(|(question, value)| {
            let [question, size] = [*question, value.len() as u64].map(Operand::Word);
            let (kernel, value) = (Operand::Object(launch.object), Operand::Block(value.clone()));
            Invocation::new(cl!(clSetKernelExecInfo), [kernel, question, size, value])
        });
        arguments.chain(hints).collect()
    }
}
