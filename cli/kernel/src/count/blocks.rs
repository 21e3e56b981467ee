//! Splits functions into blocks, and gives each loop a key that counts its iterations.

use super::{Branch, Counting, SiteKind, operations};
use crate::rewrite::expressions::{ASSIGNMENT, operand};
use crate::rewrite::{Pass, statements};
use crate::syntax::{
    BinaryOperator, Expression, ExpressionKind, Initializer, Loop, Node, Place, Statement,
    StatementKind as Kind,
};

/// Whether a work-item may fail to go from the start of a statement to its end, or may arrive from elsewhere.
/// `takes` says whether something around the statement takes its `break`, and its `continue`.
fn has_jumps(node: Node, takes: [bool; 2]) -> bool {
    let Node::Statement(statement) = node else { return false };
    let takes = match statement.kind {
        Kind::Return(_) | Kind::Goto(_) | Kind::Label(_) => return true,
        Kind::Break => return !takes[0],
        Kind::Continue => return !takes[1],
        Kind::Loop(_) => [true; 2],
        Kind::Switch(..) => [true, takes[1]],
        _ => takes,
    };
    let mut has_any = false;
    node.for_each_child(&mut |child| has_any = has_any || has_jumps(child, takes));
    has_any
}

impl Counting<'_> {
    /// The call that counts a block.
    pub(super) fn note(&self, site: usize) -> String {
        format!("__ct_note(__ct, {site}, {}, 0)", self.key())
    }

    fn branch(&self, condition: Option<&Expression>, is_loop: bool) -> Branch {
        let condition = condition.map(|it| self.quote(it)).unwrap_or_default();
        Branch { from: self.block, condition, is_loop }
    }

    /// Begins a block. Returns the call that counts it.
    fn begin(&mut self, place: Place, branch: Option<Branch>) -> String {
        (self.block, self.pending) = (self.site(place, SiteKind::Block(branch)), None);
        self.note(self.block)
    }

    /// Prints code that not all work-items run, and then returns to the current block.
    fn apart(&mut self, print: impl FnOnce(&mut Self) -> String) -> String {
        let (block, first_site) = (self.block, self.counted.sites.len());
        let text = print(self);
        (self.block, self.pending) = (block, None);
        self.loaded.retain(|it| it.site < first_site);
        text
    }

    fn body(&mut self, place: Place, branch: &Branch, body: &Statement) -> String {
        self.apart(|it| {
            let note = it.begin(place, Some(branch.clone()));
            format!("{{\n{note};\n{}}}\n", it.statements(body))
        })
    }

    /// A body without its braces.
    fn statements(&mut self, body: &Statement) -> String {
        let all = if let Kind::Block(all) = &body.kind { all } else { std::slice::from_ref(body) };
        all.iter().map(|it| self.statement(it)).collect()
    }

    fn tested(&mut self, condition: &Expression) -> String {
        self.look_for_doubles(&[condition], None);
        self.expression(condition)
    }

    /// An `if` with all its `else if`, which get no braces: compilers limit the depth of those.
    fn branches(&mut self, first: &Statement) -> String {
        let (mut text, mut next, mut last) = (String::new(), first, None);
        let (block, mut first_site) = (self.block, None);
        while let Kind::If(test, yes, no) = &next.kind {
            let note = last.take().map(|(place, branch)| self.begin(place, Some(branch)) + ", ");
            self.work(next.place).statements += 1;
            text += &format!("if ({}({})) ", note.unwrap_or_default(), self.tested(test));
            first_site.get_or_insert(self.counted.sites.len());
            let branch = self.branch(Some(test), false);
            text += &self.body(next.place, &branch, yes);
            let Some(no) = no else { break };
            text += "else ";
            (last, next) = (Some((next.place, branch)), no);
        }
        text.extend(last.map(|(place, branch)| self.body(place, &branch, next)));
        self.block = block;
        self.loaded.retain(|it| Some(it.site) < first_site);
        text
    }

    /// The condition and the step count as a part of the body. Hints to unroll are dropped.
    fn repeated(&mut self, place: Place, it: &Loop) -> String {
        let start: String = it.start.iter().map(|it| self.statement(it)).collect();
        let (first_key, branch) = (self.inner_key(), self.branch(it.condition.as_ref(), true));
        let outer = self.unrolled.len();
        if let Some(ExpressionKind::Binary(_, counter, bound)) =
            it.condition.as_ref().map(|it| &it.kind)
            && let ExpressionKind::Variable(id) = counter.kind
            && operations::is_constant(self.program, bound)
        {
            self.unrolled.push(id);
        }
        self.depth += 1;
        self.loaded.clear();
        let text = self.apart(|pass| {
            let (note, key) = (pass.begin(place, Some(branch)), pass.key());
            let [condition, step] = [&it.condition, &it.step].map(|part| {
                let part = part.as_ref()?;
                pass.work(part.place).statements += 1;
                let text = pass.addressing(true, |pass| pass.tested(part));
                pass.loaded.clear();
                Some(text)
            });
            let condition = format!("{key}++, ({})", condition.as_deref().unwrap_or("1"));
            let body = format!("{{\n{note};\n{}}}\n", pass.statements(&it.body));
            let whole = match it.tests_last {
                true => format!("do {body}while ({condition});\n"),
                false => format!("for (; {condition}; {}) {body}", step.unwrap_or_default()),
            };
            format!("{{\n{start}uint {key} = {first_key};\n{whole}}}\n")
        });
        self.depth -= 1;
        self.unrolled.truncate(outer);
        text
    }

    fn switch(&mut self, place: Place, value: &Expression, body: &Statement) -> String {
        let (branch, value) = (self.branch(Some(value), false), self.tested(value));
        let outer = self.switch.replace((place, branch));
        let text = self.apart(|it| format!("switch ({value}) {{\n{}}}\n", it.statements(body)));
        self.switch = outer;
        text
    }

    /// A statement without statements in it.
    fn simple(&mut self, statement: &Statement) -> String {
        let (program, function) = (self.program, self.function);
        match &statement.kind {
            Kind::Expression(it) => {
                self.look_for_doubles(&[it], None);
                self.discards_result = matches!(it.kind, ExpressionKind::BuiltinCall(..));
            }
            Kind::Return(Some(it)) => self.look_for_doubles(&[it], Some(&program[function].result)),
            Kind::Declaration(id, Some(value)) => {
                self.look_for_doubles(&value.expressions(), Some(&program[*id].ty));
                self.forget_variable(*id);
                if let Initializer::Value(value) = value
                    && let Some(used) = self.used_fields(*id)
                    && let Some(text) = self.load(value, Some(used))
                {
                    return statements::declaration_with(self, *id, Some(text));
                }
            }
            Kind::Assembly(it) => self.assembly(statement.place, it),
            _ => {}
        }
        statements::statement(self, statement)
    }

    pub(super) fn counted_statement(&mut self, statement: &Statement) -> String {
        let place = statement.place;
        match statement.kind {
            Kind::Block(_) | Kind::Pragma(_) | Kind::Declaration(_, None) => {
                return statements::statement(self, statement);
            }
            Kind::Case(_) | Kind::Label(_) => {
                let of_switch =
                    self.switch.clone().filter(|_| matches!(statement.kind, Kind::Case(_)));
                self.pending = Some(of_switch.unwrap_or_else(|| (place, self.branch(None, false))));
                self.loaded.clear();
                return statements::statement(self, statement);
            }
            _ => {}
        }
        let note =
            self.pending.take().map(|(place, branch)| self.begin(place, Some(branch)) + ";\n");
        self.work(place).statements += u64::from(!matches!(statement.kind, Kind::If(..)));
        let (text, condition) = match &statement.kind {
            Kind::If(test, ..) => (self.branches(statement), Some(test)),
            Kind::Loop(it) => (self.repeated(place, it), it.condition.as_ref()),
            Kind::Switch(value, body) => (self.switch(place, value, body), Some(value)),
            _ => (self.simple(statement), None),
        };
        if has_jumps(Node::Statement(statement), [false; 2]) {
            self.pending = Some((place, self.branch(condition, false)));
        }
        note.unwrap_or_default() + &text
    }

    /// An operand that is evaluated only under a condition. It gets a block if it has work to count.
    fn arm(&mut self, place: Place, condition: &Expression, arm: &Expression) -> String {
        let has_work =
            Node::Expression(arm).expressions().any(|it| operations::is_work(self.program, it));
        self.apart(|it| {
            let note =
                has_work.then(|| it.begin(place, Some(it.branch(Some(condition), false))) + ", ");
            format!("({}{})", note.unwrap_or_default(), operand(it, arm, ASSIGNMENT))
        })
    }

    /// `&&`, `||` and `?:` on scalars. None for any other expression.
    pub(super) fn short_circuit(&mut self, expression: &Expression) -> Option<String> {
        let place = expression.place;
        match &expression.kind {
            ExpressionKind::Binary(
                operator @ (BinaryOperator::And | BinaryOperator::Or),
                left,
                right,
            ) if !expression.ty.is_vector() && !expression.ty.is_unknown() => {
                let first = operand(self, left, operator.precedence());
                Some(format!("{first} {} {}", operator.symbol(), self.arm(place, left, right)))
            }
            ExpressionKind::Conditional(test, yes, no)
                if !test.ty.is_vector() && !test.ty.is_unknown() =>
            {
                let first = operand(self, test, BinaryOperator::Or.precedence());
                Some(format!(
                    "{first} ? {} : {}",
                    self.arm(place, test, yes),
                    self.arm(place, test, no)
                ))
            }
            _ => None,
        }
    }
}
