//! Rewrites barriers, and the branches and loops around them.

use super::branches::Join;
use super::builtins::Call;
use super::pass::{STATE, Sanitizer};
use super::runtime::DEPTH_SHIFT;
use super::sites::{Operation, key};
use crate::rewrite::expressions::{self, ASSIGNMENT};
use crate::rewrite::{Pass, statements};
use crate::syntax::*;
use collector::sanitizer::Check;

/// The expression for the end of a construct, where `before` has the split from its beginning.
fn meet(join: Join, before: &str) -> String {
    match join {
        Join::Whole => format!("__ct->split = {before}"),
        Join::Perhaps(depth) => format!("__ct_may_join(__ct, {before}, {depth})"),
    }
}

/// Whether a loop ends whatever its accesses give: it counts to a limit that is not in memory.
fn is_counted(repeated: &Loop) -> bool {
    let is_plain = |it: &Expression| {
        !matches!(
            it.kind,
            ExpressionKind::Index(..) | ExpressionKind::Dereference(_) | ExpressionKind::Call(..)
        )
    };
    let is_limit = |it: &Expression| {
        matches!(it.kind, ExpressionKind::Binary(operator, ..) if operator.is_comparison())
            && Node::Expression(it).expressions().all(is_plain)
    };
    repeated.step.as_ref().is_some_and(|it| Node::Expression(it).expressions().all(is_plain))
        && repeated.condition.as_ref().is_some_and(is_limit)
}

impl Sanitizer<'_> {
    fn variable(&mut self) -> String {
        let name = self.name();
        self.temporaries += &format!("uint {name} = 0;\n");
        name
    }

    /// A statement for where every work-item of the work-group must arrive.
    pub fn arrival(&mut self, call: &Expression) -> String {
        match self.branches.has_votes() {
            true => format!("__ct_arrive({STATE}, {}); ", self.site(call, Operation::Control)),
            false => String::new(),
        }
    }

    /// A barrier, or another function that the whole work-group calls.
    pub fn barrier(&mut self, call: Call, orders_memory: bool) -> Option<String> {
        let has_shadows = orders_memory && self.has_shadows();
        (has_shadows || self.branches.has_votes()).then_some(())?;
        let (mut before, mut arguments) =
            (self.arrival(call.whole), expressions::arguments(self, call.arguments));
        if has_shadows {
            before.extend(
                self.checks
                    .has(Check::DataRace)
                    .then(|| format!("__ct_pass_barrier(__ct, {}); ", arguments[0])),
            );
            // The shadows of local memory are in global memory.
            arguments[0] = format!("({}) | CLK_GLOBAL_MEM_FENCE", arguments[0]);
        }
        Some(format!("({{ {before}{}({}); }})", call.name, arguments.join(", ")))
    }

    pub fn voted(&mut self, condition: &Expression, of: &Statement) -> String {
        let text = expressions::operand(self, condition, ASSIGNMENT);
        if self.branches.switches.contains(&key(of)) {
            return format!("__ct->split = __ct->split ? __ct->split : __CT_IN_DOUBT, {text}");
        }
        let Some(&depth) = self.branches.votes.get(&key(of)) else { return text };
        // A split is never 0.
        let site = self.site(condition, Operation::Control) as u32 + 1;
        format!(
            "__ct_vote(__ct, {}u, !!({text}))",
            depth << DEPTH_SHIFT | site.min((1 << DEPTH_SHIFT) - 1)
        )
    }

    /// A statement, and after it the meeting of the work-items that split in it.
    pub fn joined(&mut self, statement: &Statement, text: String) -> String {
        let Some(&join) = self.branches.joins.get(&key(statement)) else { return text };
        let before = self.variable();
        format!("{before} = __ct->split;\n{text}{};\n", meet(join, &before))
    }

    pub fn repetition(&mut self, statement: &Statement, repeated: &Loop) -> String {
        let mut start: String = repeated.start.iter().map(|it| self.statement(it)).collect();
        let sites_before = self.sites.sites.len();
        let mut condition = repeated.condition.as_ref().map(|it| self.voted(it, statement));
        let mut step = repeated.step.as_ref().map(|it| self.expression(it));
        let mut body = statements::braced(self, &repeated.body);
        let has_accesses = self.checks_memory() && self.sites.sites.len() > sites_before;
        let is_endless = |it: &Expression| self.program.integer_value(it) != Some(0);
        let is_voted = self.branches.joins.contains_key(&key(statement));
        if has_accesses
            && !is_counted(repeated)
            && repeated.condition.as_ref().is_none_or(is_endless)
            && !is_voted
            && !self.branches.has_barrier(self.program, statement)
        {
            let skipped = self.variable();
            start += &format!("{skipped} = __ct->skipped;\n");
            condition = Some(format!(
                "({}) && __ct_may_loop(__ct, {skipped})",
                condition.as_deref().unwrap_or("1")
            ));
        }
        if let Some(&join) = self.branches.iteration_joins.get(&key(statement)) {
            let before = self.variable();
            body = format!("{{\n{before} = __ct->split;\n{body}}}\n");
            // A `continue` leads to the condition of a `do`, and else to the step.
            let next = if repeated.tests_last { &mut condition } else { &mut step };
            *next = Some(
                [meet(join, &before)].into_iter().chain(next.take()).collect::<Vec<_>>().join(", "),
            );
        }
        let text = statements::loop_with(repeated, condition, step, &body);
        if start.is_empty() { text } else { format!("{{\n{start}{text}}}\n") }
    }

    /// For the beginning of the function at hand.
    pub fn remember_split(&self) -> String {
        if self.branches.voting.contains(&self.function) {
            "uint __ct_split = __ct->split;\n"
        } else {
            ""
        }
        .into()
    }

    /// Statements before the function at hand returns.
    pub fn before_return(&self) -> String {
        let join = if self.branches.voting.contains(&self.function) {
            "__ct->split = __ct_split; "
        } else {
            ""
        };
        let slot = if self.function == self.kernel && self.has_local_shadows() {
            "__ct_leave_slot(__ct); "
        } else {
            ""
        };
        [join, slot].concat()
    }
}
