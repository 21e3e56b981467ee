//! Tells from a kernel's source whether it can notice how work-items are grouped.

use kernel::syntax::{AddressSpace, ExpressionKind, Function, Node, Program, StatementKind};

/// Compilers' own functions begin with two underscores, and may do anything.
fn concerns_groups(builtin: &str) -> bool {
    let prefixes = ["get_local", "get_group", "get_num_groups", "get_enqueued", "barrier", "__"];
    prefixes.iter().any(|it| builtin.starts_with(it))
        || builtin.contains("work_group")
        || builtin.contains("sub_group")
}

fn notices_groups(function: &Function) -> bool {
    let notices = |node| match node {
        Node::Statement(it) => matches!(it.kind, StatementKind::Assembly(_)),
        Node::Expression(it) => {
            it.ty.space() == Some(AddressSpace::Local)
                || it.ty.pointee().is_some_and(|it| it.space() == Some(AddressSpace::Local))
                || matches!(&it.kind, ExpressionKind::BuiltinCall(name, _) if concerns_groups(name))
        }
    };
    function.is_external()
        || function.required_work_group_size.is_some()
        || function.nodes().any(notices)
}

/// Whether the kernel, or anything that it calls, may depend on the local size. False is certain.
pub fn may_matter(program: &Program, kernel: &str) -> bool {
    let reached = program.kernel(kernel).and_then(|it| program.reached(&[it]));
    reached.ok().is_none_or(|all| all.into_iter().any(|it| notices_groups(&program[it])))
}
