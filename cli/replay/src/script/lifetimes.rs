//! Releases each object of a script after its last use. The application's own releases would come
//! too early for a command that a user event held back.

use super::{Invocation, Op, Operand, Script, Step};
use collector::api::Type;
use collector::cl;
use model::Object;
use rustc_hash::FxHashSet;

fn release(object: Object) -> Option<Invocation> {
    let function = match object.kind {
        kind if kind.is_memory() => cl!(clReleaseMemObject),
        Type::Kernel => cl!(clReleaseKernel),
        Type::Program => cl!(clReleaseProgram),
        Type::Sampler => cl!(clReleaseSampler),
        _ => return None,
    };
    Some(Invocation::new(function, [Operand::Object(object)]))
}

fn uses(step: &Step) -> impl Iterator<Item = Object> {
    let of_calls = step
        .calls()
        .iter()
        .flat_map(|call| call.operands.iter().filter_map(Operand::object).chain(call.result));
    let arguments = step.launch().into_iter().flat_map(|launch| launch.arguments.iter());
    let outputs = step.checked().into_iter().flat_map(|checked| &checked.outputs);
    of_calls.chain(arguments.filter_map(|it| it.object())).chain(outputs.map(|it| it.memory))
}

pub fn add_releases(script: &mut Script) {
    let steps = std::mem::take(&mut script.steps);
    let (mut reversed, mut is_used_later) = (Vec::new(), FxHashSet::default());
    for step in steps.into_iter().rev() {
        let used =
            uses(&step).flat_map(|object| script.ancestors(object)).map(|(object, _)| object);
        let last = used.filter(|&object| is_used_later.insert(object)).filter_map(release);
        reversed.extend(last.map(|call| Step { origin: step.origin.clone(), op: Op::Call(call) }));
        // A program that is built again is another, under the same name.
        if let Op::Build(program) = &step.op {
            is_used_later.remove(&program.object);
        }
        reversed.push(step);
    }
    reversed.reverse();
    script.steps = reversed;
}
