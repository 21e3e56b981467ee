//! Puts a rewritten source together: types, variables and functions, in an order that compiles.

use super::{Pass, statements};
use crate::syntax::*;
use std::collections::BTreeSet;
use std::fmt::Write;

fn with_dependencies(program: &Program, mut pending: Vec<VariableId>) -> Vec<VariableId> {
    let (mut order, mut seen) = (Vec::new(), BTreeSet::new());
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            order.push(id);
            let values = program[id].initializer.iter().flat_map(Initializer::expressions);
            pending.extend(outside_functions(
                program,
                values.flat_map(|it| Node::Expression(it).expressions()),
            ));
        }
    }
    order.sort_unstable();
    order
}

fn outside_functions<'e>(
    program: &Program,
    all: impl Iterator<Item = &'e Expression>,
) -> Vec<VariableId> {
    let variable =
        |it: &Expression| if let ExpressionKind::Variable(id) = it.kind { Some(id) } else { None };
    all.filter_map(variable).filter(|&id| program[id].storage == Storage::Program).collect()
}

/// The variables outside functions that some functions use, in the order of their declarations.
pub fn program_variables(program: &Program, functions: &[FunctionId]) -> Vec<VariableId> {
    with_dependencies(
        program,
        outside_functions(program, functions.iter().flat_map(|&id| program[id].expressions())),
    )
}

fn record<'p>(pass: &mut impl Pass<'p>, id: RecordId) -> String {
    let (program, record) = (pass.program(), &pass.program()[id]);
    let mut text = format!("{} {{\n", program.record_name(id));
    for (index, field) in record.fields.iter().enumerate() {
        let is_natural = program.alignment_of(&field.ty) == Some(field.alignment);
        let attribute = if is_natural {
            String::new()
        } else {
            format!(" __attribute__((packed, aligned({})))", field.alignment)
        };
        _ = writeln!(
            text,
            "{}{attribute};",
            program.declare(&field.ty, &program.field_name(id, index))
        );
    }
    format!("{text}{}}} __attribute__((aligned({})));\n", pass.extra_fields(id), record.alignment)
}

fn types<'p>(pass: &mut impl Pass<'p>) -> String {
    let program = pass.program();
    let mut text: String = (0..program.records.len() as u32)
        .map(|id| program.record_name(RecordId(id)) + ";\n")
        .collect();
    for ty in &program.realigned_types {
        if let (Some(name), Some(alignment)) = (program.realigned_name(ty), ty.qualifiers.alignment)
        {
            _ = writeln!(
                text,
                "typedef {} __attribute__((aligned({alignment})));",
                program.declare(&ty.value(), &name)
            );
        }
    }
    text + &program.defined_records.iter().map(|&id| record(pass, id)).collect::<String>()
}

fn function<'p>(pass: &mut impl Pass<'p>, id: FunctionId, is_kernel: bool) -> String {
    let (program, function) = (pass.program(), &pass.program()[id]);
    let declare = |(position, &id): (usize, &VariableId)| match &program[id] {
        unnamed if unnamed.name.is_empty() => {
            program.declare(&unnamed.ty, &format!("__ct_unnamed{position}"))
        }
        named => program.declare(&named.ty, &named.name),
    };
    let mut parameters: Vec<_> = function.parameters.iter().enumerate().map(declare).collect();
    let mut rest =
        function.symbol.as_ref().map_or(";\n".into(), |symbol| format!(" __asm__({symbol});\n"));
    if !function.is_external() {
        pass.enter(id);
        let all = function.statements();
        let (pragmas, all) = all.split_at(
            all.iter().take_while(|it| matches!(it.kind, StatementKind::Pragma(_))).count(),
        );
        // A pragma for contraction must come first in its block.
        let own = pragmas.iter().map(|it| statements::statement(pass, it));
        let pragmas: String =
            function.contraction.iter().map(|it| format!("{it}\n")).chain(own).collect();
        let body: String = all.iter().map(|it| pass.statement(it)).collect();
        let epilogue = pass.epilogue(id);
        rest = format!(" {{\n{pragmas}{}{body}{epilogue}}}\n", pass.prologue(id));
        parameters.extend(pass.extra_parameters(id));
    }
    // OpenCL C 1.1 has no `static`, and without it `inline` would leave a function undefined. If a static function
    // always gets the same local array and is not inlined, PoCL gives it another copy of that array.
    let may_be_local =
        |ty: &Type| matches!(ty.space(), Some(AddressSpace::Local | AddressSpace::Generic));
    let takes_local =
        function.parameters.iter().any(|&id| program[id].ty.pointee().is_some_and(may_be_local));
    let linkage =
        match (is_kernel, function.is_external() || takes_local || program.dialect.version < 120) {
            (true, _) => "__kernel ",
            (_, true) => "",
            _ if function.is_inline => "static inline ",
            _ => "static ",
        };
    let attributes =
        function.attributes.iter().filter(|it| is_kernel || !it.contains("group_size"));
    let attributes: String = attributes.map(|it| format!("__attribute__(({it})) ")).collect();
    let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
    format!(
        "{linkage}{attributes}{}{rest}",
        program.declare(&function.result, &format!("{}({parameters})", function.name))
    )
}

/// The source of a program with this one kernel. A kernel that it calls becomes a plain function.
pub fn rewrite<'p>(
    pass: &mut (impl Pass<'p> + Send),
    kernel: FunctionId,
) -> Result<String, Unreadable> {
    let program = pass.program();
    let (mut roots, mut variables) = pass.also_needs();
    roots.push(kernel);
    let functions = program.reached(&roots)?;
    variables.extend(program_variables(program, &functions));
    let variables = with_dependencies(program, variables);
    let declared =
        functions.iter().flat_map(|&id| program[id].nodes()).filter_map(|node| match node {
            Node::Statement(Statement { kind: StatementKind::Declaration(id, _), .. }) => Some(id),
            _ => None,
        });
    let is_shared =
        |it: &&Variable| it.ty.space() == Some(AddressSpace::Global) && !it.ty.qualifiers.is_const;
    if let Some(it) = variables.iter().chain(declared).map(|&id| &program[id]).find(is_shared) {
        let reason = format!(
            "it uses `{}`, a global variable whose value only the original program has",
            it.name
        );
        return Err(program.unreadable(it.place, reason));
    }
    Ok(with_large_stack(|| {
        let functions: String =
            functions.iter().map(|&id| function(pass, id, id == kernel)).collect();
        let variables: String = variables
            .iter()
            .map(|&id| statements::declaration(pass, id, program[id].initializer.as_ref()))
            .collect();
        let extensions: String = program.extensions.iter().map(|it| format!("{it}\n")).collect();
        let types = types(pass);
        [extensions, pass.prelude(), types, variables, functions].concat()
    }))
}
