//! Finds the branches that decide whether a work-item reaches a barrier.
//!
//! A barrier that only some work-items reach cannot be seen at the barrier: on a CPU, they all follow the first. So
//! the work-group votes at each such branch whose condition may vary, where it is still whole. If the vote is split,
//! any barrier is a fault until the work-items meet again.

use super::sites::key;
use super::survey::{self, Survey};
use super::uniformity::Uniformity;
use crate::syntax::StatementKind as Kind;
use crate::syntax::builtins::Effect;
use crate::syntax::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// The deepest construct that the runtime can number.
const MAX_DEPTH: u32 = 2000;

/// The end of a construct in which the work-group may have split.
#[derive(Clone, Copy)]
pub enum Join {
    /// No jump leaves it, so all who entered it meet here.
    Whole,
    /// Some may have jumped out of the construct of this depth.
    Perhaps(u32),
}

#[derive(Default)]
pub struct Branches {
    /// For each statement whose condition is voted on, the depth of the construct at whose end a split is over. The
    /// function's is 0, and a loop's iteration is one deeper than the loop.
    pub votes: FxHashMap<usize, u32>,
    /// The `switch` statements whose work-items may take different ways to barriers.
    pub switches: FxHashSet<usize>,
    pub joins: FxHashMap<usize, Join>,
    /// By their loops.
    pub iteration_joins: FxHashMap<usize, Join>,
    /// The functions that have votes.
    pub voting: FxHashSet<FunctionId>,
    /// The functions that reach a barrier.
    pub synchronizing: FxHashSet<FunctionId>,
}

/// A `return`, a `break` or a `continue`.
#[derive(Clone, Copy)]
struct Jump {
    /// The depth of the construct that it ends.
    target: u32,
    /// It can skip a barrier or a vote.
    matters: bool,
}

/// What a statement holds.
#[derive(Default)]
struct Contents {
    /// Those that leave it.
    jumps: Vec<Jump>,
    has_votes: bool,
}

/// What is known of the constructs around a statement.
#[derive(Clone, Copy)]
struct Context {
    depth: u32,
    /// A barrier may come between here and the function's end.
    returning: Jump,
    breaking: Jump,
    continuing: Jump,
}

struct Search<'a> {
    program: &'a Program,
    uniformity: Uniformity<'a>,
    found: Branches,
    is_too_deep: bool,
}

fn waits(
    program: &Program,
    synchronizing: &FxHashSet<FunctionId>,
    expression: &Expression,
) -> bool {
    match (&expression.kind, survey::effect(program, expression)) {
        (ExpressionKind::BuiltinCall(name, _), Some(Effect::Memory(_))) => {
            name.starts_with("async_")
        }
        (_, Some(effect)) => matches!(effect, Effect::Barrier | Effect::WorkGroup),
        (ExpressionKind::Call(id, _), _) => synchronizing.contains(id),
        _ => false,
    }
}

fn has_jump(statement: &Statement, is_wanted: fn(&Kind) -> bool) -> bool {
    Node::Statement(statement).statements().any(|it| is_wanted(&it.kind))
}

fn ends_in_jump(statement: &Statement) -> bool {
    match &statement.kind {
        Kind::Block(all) => all.last().is_some_and(ends_in_jump),
        kind => matches!(kind, Kind::Return(_) | Kind::Break | Kind::Continue),
    }
}

impl Search<'_> {
    fn has_barrier(&self, statement: &Statement) -> bool {
        self.found.has_barrier(self.program, statement)
    }

    /// Whether work-items must stay together in a loop or a `switch`.
    fn is_synchronized(&self, statement: &Statement, context: Context) -> bool {
        self.has_barrier(statement)
            || (context.returning.matters
                && has_jump(statement, |it| matches!(it, Kind::Return(_))))
    }

    fn block(
        &mut self,
        all: &[Statement],
        mut context: Context,
        is_loop_synchronized: bool,
    ) -> Contents {
        let mut contents = Contents::default();
        for statement in all.iter().rev() {
            let inner = self.statement(statement, context, is_loop_synchronized);
            let has_barrier = self.has_barrier(statement);
            context.returning.matters |= has_barrier;
            context.continuing.matters |= is_loop_synchronized
                && (has_barrier || inner.has_votes || inner.jumps.iter().any(|it| it.matters));
            contents.has_votes |= inner.has_votes;
            contents.jumps.extend(inner.jumps);
        }
        contents
    }

    fn join(contents: &Contents, depth: u32) -> Option<Join> {
        contents.has_votes.then_some(if contents.jumps.is_empty() {
            Join::Whole
        } else {
            Join::Perhaps(depth)
        })
    }

    fn statement(
        &mut self,
        statement: &Statement,
        outer: Context,
        is_loop_synchronized: bool,
    ) -> Contents {
        let (depth, address) = (outer.depth + 1, key(statement));
        let (mut context, jump) =
            (Context { depth, ..outer }, |it| Contents { jumps: vec![it], has_votes: false });
        let mut contents = match &statement.kind {
            Kind::Return(_) => return jump(outer.returning),
            Kind::Break => return jump(outer.breaking),
            Kind::Continue => return jump(outer.continuing),
            Kind::Block(all) => return self.block(all, outer, is_loop_synchronized),
            Kind::If(test, yes, no) => {
                let arms = [Some(yes), no.as_ref()].into_iter().flatten();
                let (mut contents, mut sure_target) = (Contents::default(), None);
                for arm in arms {
                    let inner = self.statement(arm, context, is_loop_synchronized);
                    sure_target = sure_target.or(inner
                        .jumps
                        .first()
                        .filter(|_| ends_in_jump(arm))
                        .map(|it| it.target));
                    contents.has_votes |= inner.has_votes;
                    contents.jumps.extend(inner.jumps);
                }
                let decides = contents.has_votes
                    || contents.jumps.iter().any(|it| it.matters)
                    || self.has_barrier(statement);
                if decides && self.uniformity.varies(test) {
                    // If one arm always jumps and nothing else does, the split lasts until that jump's target.
                    self.found.votes.insert(
                        address,
                        sure_target.filter(|_| contents.jumps.len() == 1).unwrap_or(depth),
                    );
                    contents.has_votes = true;
                }
                contents
            }
            Kind::Switch(value, body) => {
                let matters = self.is_synchronized(statement, outer);
                (context.breaking, context.returning.matters) =
                    (Jump { target: depth, matters }, outer.returning.matters || matters);
                let mut contents = self.statement(body, context, is_loop_synchronized);
                let decides =
                    matters || contents.has_votes || contents.jumps.iter().any(|it| it.matters);
                if decides && self.uniformity.varies(value) {
                    contents.has_votes = self.found.switches.insert(address);
                }
                contents
            }
            Kind::Loop(it) => {
                let matters = self.is_synchronized(statement, outer);
                context.depth += 1;
                context.returning.matters |= matters;
                context.breaking = Jump { target: depth, matters };
                context.continuing = Jump { target: depth + 1, matters: false };
                let mut contents = self.statement(&it.body, context, matters);
                contents.jumps.retain(|it| it.target <= depth);
                self.found
                    .iteration_joins
                    .extend(Self::join(&contents, depth + 1).map(|it| (address, it)));
                if matters && it.condition.as_ref().is_some_and(|it| self.uniformity.varies(it)) {
                    self.found.votes.insert(address, depth);
                    contents.has_votes = true;
                }
                contents
            }
            _ => return Contents::default(),
        };
        contents.jumps.retain(|it| it.target < depth);
        self.is_too_deep |= contents.has_votes && depth > MAX_DEPTH;
        self.found.joins.extend(Self::join(&contents, depth).map(|it| (address, it)));
        contents
    }
}

impl Branches {
    /// An error says why the barriers cannot be checked.
    pub fn of(
        program: &Program,
        functions: &[FunctionId],
        survey: &Survey,
    ) -> Result<Self, String> {
        let mut found = Self::without_votes(program, functions);
        if found.synchronizing.is_empty() {
            return Ok(found);
        }
        let uniformity = Uniformity::of(program, functions, survey);
        let mut search = Search { program, uniformity, found, is_too_deep: false };
        for id in functions
            .iter()
            .filter(|id| search.found.synchronizing.contains(id))
            .copied()
            .collect::<Vec<_>>()
        {
            let (function, nowhere) = (&program[id], Jump { target: 0, matters: false });
            if function.statements().iter().any(|it| has_jump(it, |it| matches!(it, Kind::Goto(_))))
            {
                return Err(format!(
                    "{} has a `goto` ({})",
                    function.name,
                    program.location(function.place)
                ));
            }
            let is_selected = |it: &&Expression| {
                let waits = |operand: &Expression| {
                    Node::Expression(operand)
                        .expressions()
                        .any(|it| waits(program, &search.found.synchronizing, it))
                };
                match &it.kind {
                    ExpressionKind::Conditional(test, yes, no) => {
                        (waits(yes) || waits(no)) && search.uniformity.varies(test)
                    }
                    ExpressionKind::Binary(operator, test, right) if operator.is_logical() => {
                        waits(right) && search.uniformity.varies(test)
                    }
                    ExpressionKind::Statements(_) => waits(it),
                    _ => false,
                }
            };
            if let Some(expression) = function.expressions().find(is_selected) {
                return Err(format!(
                    "an expression decides whether one is reached ({})",
                    program.location(expression.place)
                ));
            }
            let context =
                Context { depth: 0, returning: nowhere, breaking: nowhere, continuing: nowhere };
            if search.block(function.statements(), context, false).has_votes {
                search.found.voting.insert(id);
            }
        }
        found = search.found;
        if search.is_too_deep {
            Err(format!("more than {MAX_DEPTH} branches are nested"))
        } else {
            Ok(found)
        }
    }

    pub fn without_votes(program: &Program, functions: &[FunctionId]) -> Self {
        let mut synchronizing = FxHashSet::default();
        for &id in functions {
            if program[id].expressions().any(|it| waits(program, &synchronizing, it)) {
                synchronizing.insert(id);
            }
        }
        Self { synchronizing, ..Self::default() }
    }

    pub fn has_votes(&self) -> bool {
        !self.voting.is_empty()
    }

    pub fn has_barrier(&self, program: &Program, statement: &Statement) -> bool {
        !self.synchronizing.is_empty()
            && Node::Statement(statement)
                .expressions()
                .any(|it| waits(program, &self.synchronizing, it))
    }
}
