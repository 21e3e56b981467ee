//! Prints statements. Every body gets braces, so a pass may put several statements in the place of one.

use super::expressions::{ASSIGNMENT, enclosed};
use super::{Pass, Unchanged};
use crate::syntax::StatementKind as Kind;
use crate::syntax::{AddressSpace, Assembly, Initializer, Loop, Statement, Storage, VariableId};

/// The pass's text for a body, in braces. If the body is a block, the pass sees only the statements in it.
pub fn braced<'p>(pass: &mut impl Pass<'p>, body: &Statement) -> String {
    let all = if let Kind::Block(all) = &body.kind { all } else { std::slice::from_ref(body) };
    format!("{{\n{}}}\n", all.iter().map(|it| pass.statement(it)).collect::<String>())
}

/// An `if` with all its `else if`. Those are not put in braces, since compilers limit the depth of braces.
fn branches<'p>(pass: &mut impl Pass<'p>, first: &Statement) -> String {
    let (mut text, mut next) = (String::new(), first);
    while let Kind::If(test, yes, no) = &next.kind {
        text += &format!("if ({}) {}", pass.condition(test, next), braced(pass, yes));
        let Some(no) = no else { return text };
        text += "else ";
        next = no;
    }
    text + &braced(pass, next)
}

/// A variable's declaration, with the text of its initializer.
pub fn declaration_with<'p>(
    pass: &impl Pass<'p>,
    id: VariableId,
    initializer: Option<String>,
) -> String {
    let variable = &pass.program()[id];
    format!(
        "{}{}{}{};\n",
        if variable.storage == Storage::Static { "static " } else { "" },
        pass.program().declare(&variable.ty, &variable.name),
        variable.alignment.map(|it| format!(" __attribute__((aligned({it})))")).unwrap_or_default(),
        initializer.map(|it| format!(" = {it}")).unwrap_or_default()
    )
}

/// A variable's declaration. The pass sees its initializer only if that is evaluated when the kernel runs.
pub fn declaration<'p>(
    pass: &mut impl Pass<'p>,
    id: VariableId,
    initializer: Option<&Initializer>,
) -> String {
    let (program, variable) = (pass.program(), &pass.program()[id]);
    let is_evaluated = variable.storage == Storage::Block
        && variable.ty.space() == Some(AddressSpace::Private)
        && variable.constant.is_none()
        && program.describe(&variable.ty.value()) != "sampler_t";
    let text = initializer.map(|it| match is_evaluated {
        true => pass.initializer(it, &variable.ty),
        false => Unchanged(program).initializer(it, &variable.ty),
    });
    declaration_with(pass, id, text)
}

/// A loop without its start, from the texts of its parts. The body has braces.
pub fn loop_with(
    repeated: &Loop,
    condition: Option<String>,
    step: Option<String>,
    body: &str,
) -> String {
    let hints: String = repeated.hints.iter().map(|it| format!("\n{it}\n")).collect();
    let (condition, step) = (condition.unwrap_or_default(), step.unwrap_or_default());
    match repeated.tests_last {
        true => format!("{hints}do {body}while ({condition});\n"),
        false => format!("{hints}for (; {condition}; {step}) {body}"),
    }
}

fn assembly<'p>(pass: &mut impl Pass<'p>, it: &Assembly) -> String {
    let head = format!("__asm__ {}({}", if it.is_volatile { "volatile " } else { "" }, it.template);
    if it.is_basic {
        return head + ");\n";
    }
    let outputs: Vec<_> = it
        .outputs
        .iter()
        .map(|(constraint, it)| format!("{constraint}({})", pass.target(it)))
        .collect();
    let inputs = it.inputs.iter().map(|(constraint, it)| {
        let text = if constraint.contains("m\"") { pass.target(it) } else { pass.expression(it) };
        format!("{constraint}({})", enclosed(text, it, ASSIGNMENT))
    });
    let inputs = inputs.collect::<Vec<_>>().join(", ");
    format!("{head} : {} : {inputs} : {});\n", outputs.join(", "), it.clobbers.join(", "))
}

/// The default of [`Pass::statement`].
pub fn statement<'p>(pass: &mut impl Pass<'p>, statement: &Statement) -> String {
    match &statement.kind {
        Kind::Expression(it) => pass.expression(it) + ";\n",
        Kind::Declaration(id, initializer) => declaration(pass, *id, initializer.as_ref()),
        Kind::Block(_) => braced(pass, statement),
        Kind::If(..) => branches(pass, statement),
        Kind::Loop(it) => {
            let start: String = it.start.iter().map(|it| pass.statement(it)).collect();
            let condition = it.condition.as_ref().map(|it| pass.condition(it, statement));
            let step = it.step.as_ref().map(|it| pass.expression(it));
            let text = loop_with(it, condition, step, &braced(pass, &it.body));
            if start.is_empty() { text } else { format!("{{\n{start}{text}}}\n") }
        }
        Kind::Switch(value, body) => {
            format!("switch ({}) {}", pass.condition(value, statement), braced(pass, body))
        }
        Kind::Case(Some(value)) => {
            format!("case {}:;\n", Unchanged(pass.program()).expression(value))
        }
        Kind::Case(None) => "default:;\n".into(),
        Kind::Label(name) => format!("{name}:;\n"),
        Kind::Goto(name) => format!("goto {name};\n"),
        Kind::Break => "break;\n".into(),
        Kind::Continue => "continue;\n".into(),
        Kind::Return(None) => "return;\n".into(),
        Kind::Return(Some(value)) => format!("return {};\n", pass.expression(value)),
        Kind::Assembly(it) => assembly(pass, it),
        Kind::Pragma(line) => format!("\n{line}\n"),
    }
}
