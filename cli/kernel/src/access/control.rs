//! Works out which work-items reach each statement of a kernel, and its integer variables' values there.

use super::functions::{FunctionBody, is_name};
use super::polynomial::{Parser, Polynomial, Symbol, is_integer_type};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The deepest nesting of statements that is analysed.
const MAX_DEPTH: usize = 64;
const MAX_GUARDS: usize = 16;

const JUMPS: [&str; 3] = ["return", "break", "continue"];

/// The condition `less < more`, or `less <= more`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guard {
    pub less: Polynomial,
    pub more: Polynomial,
    pub is_strict: bool,
}

/// The conditions under which a statement is reached.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PathCondition {
    /// Only work-items that satisfy all of these reach the statement.
    pub guards: Vec<Guard>,
    /// Whether every work-item that satisfies them is certain to reach it.
    pub is_taken: bool,
}

pub struct ControlFlow<'a> {
    body: &'a FunctionBody<'a>,
    /// Each variable's values, with the range of tokens in which each holds, sorted by start.
    variables: FxHashMap<&'a str, Vec<(Range<usize>, Polynomial)>>,
    /// The statements in order. Each has the position of the first token that a short circuit may skip.
    statements: Vec<(Range<usize>, usize, PathCondition)>,
}

impl<'a> ControlFlow<'a> {
    /// `integers` are the kernel's integer parameters, with their indices.
    pub fn of(
        body: &'a FunctionBody<'a>,
        integers: impl Iterator<Item = (usize, &'a str)>,
    ) -> Option<Self> {
        (!body.has("goto") && !body.has("#")).then_some(())?;
        let mut control = Self { body, variables: FxHashMap::default(), statements: Vec::new() };
        for (index, name) in integers.filter(|(_, name)| body.changes(name, body.whole()) == 0) {
            let value = Polynomial::symbol(Symbol::Argument(index));
            control.variables.insert(name, vec![(body.whole(), value)]);
        }
        control.statement(0, &mut PathCondition { guards: Vec::new(), is_taken: true }, 0)?;
        Some(control)
    }

    pub fn value(&self, words: Range<usize>) -> Option<Polynomial> {
        let variable = |at: usize| {
            let all = self.variables.get(self.body.word(at))?;
            let (scope, value) = all[..all.partition_point(|it| it.0.start <= at)].last()?;
            scope.contains(&at).then(|| value.clone())
        };
        Parser { body: self.body, variable: &variable }.parse(words)
    }

    pub fn path_to(&self, at: usize) -> PathCondition {
        let before = &self.statements[..self.statements.partition_point(|it| it.0.start <= at)];
        match before.last().filter(|(words, ..)| words.contains(&at)) {
            Some((_, optional, path)) => {
                PathCondition { is_taken: path.is_taken && at < *optional, ..path.clone() }
            }
            None => PathCondition::default(),
        }
    }

    fn record(&mut self, words: Range<usize>, path: &PathCondition) {
        // These also catch a control statement after a `_Pragma` or a label, which is not parsed further.
        let skips = |&at: &usize| {
            let word = self.body.word(at);
            matches!(word, "?" | "&&" | "||" | "if" | "else" | "for" | "while" | "switch")
        };
        let optional = words.clone().find(skips).unwrap_or(words.end);
        self.statements.push((words, optional, path.clone()));
    }

    /// Narrows a path to the work-items for which a condition has this outcome.
    fn assume(
        &self,
        mut words: Range<usize>,
        outcome: bool,
        path: &mut PathCondition,
        depth: usize,
    ) {
        let body = self.body;
        while body.word(words.start) == "(" && body.skip(words.start) == words.end {
            words = words.start + 1..words.end - 1;
        }
        let has = |word| body.outermost(words.clone()).any(|at| body.word(at) == word);
        if has("?") || has(",") || has("=") || (outcome && has("||")) || depth > MAX_DEPTH {
            path.is_taken = false;
            return;
        }
        let parts = body.split(words.clone(), if outcome { "&&" } else { "||" });
        if parts.len() > 1 {
            return parts.into_iter().for_each(|part| self.assume(part, outcome, path, depth + 1));
        }
        let guards = || {
            let is_comparison =
                |&at: &usize| matches!(body.word(at), "<" | "<=" | ">" | ">=" | "==" | "!=");
            let at = body.outermost(words.clone()).find(is_comparison)?;
            let (left, right) = (self.value(words.start..at)?, self.value(at + 1..words.end)?);
            let guard = |less: &Polynomial, more: &Polynomial, is_strict| Guard {
                less: less.clone(),
                more: more.clone(),
                is_strict,
            };
            Some(match (body.word(at), outcome) {
                ("<", true) | (">=", false) => vec![guard(&left, &right, true)],
                ("<=", true) | (">", false) => vec![guard(&left, &right, false)],
                (">", true) | ("<=", false) => vec![guard(&right, &left, true)],
                (">=", true) | ("<", false) => vec![guard(&right, &left, false)],
                ("==", true) | ("!=", false) => {
                    vec![guard(&left, &right, false), guard(&right, &left, false)]
                }
                _ => return None,
            })
        };
        match guards().filter(|_| path.guards.len() < MAX_GUARDS) {
            Some(guards) => path.guards.extend(guards),
            None => path.is_taken = false,
        }
    }

    /// Records the definition `name = value`, which holds within `scope`.
    fn define(&mut self, words: Range<usize>, scope: Range<usize>, is_counter: bool) -> Option<()> {
        let name = self.body.word(words.start);
        (is_name(name) && self.body.word(words.start + 1) == "=").then_some(())?;
        let mut value = self.value(words.start + 2..words.end)?;
        value.is_first_pass |= is_counter;
        self.variables.entry(name).or_default().push((scope, value));
        Some(())
    }

    /// The declarators of a statement that declares integers.
    fn declarators(&self, words: Range<usize>) -> Option<Vec<Range<usize>>> {
        let body = self.body;
        let name = words.clone().find(|&at| !is_name(body.word(at + 1)))?;
        is_integer_type(&body.words[words.start..name]).then(|| body.split(name..words.end, ","))
    }

    /// The position after the statement that starts here.
    fn end_of(&self, at: usize, depth: usize) -> Option<usize> {
        let body = self.body;
        (depth < MAX_DEPTH).then_some(())?;
        match body.word(at) {
            "{" => Some(body.skip(at)),
            "if" => {
                let end = self.end_of(body.skip(at + 1), depth + 1)?;
                if body.word(end) == "else" { self.end_of(end + 1, depth + 1) } else { Some(end) }
            }
            "for" | "while" | "switch" => self.end_of(body.skip(at + 1), depth + 1),
            "do" => self.end_of(self.end_of(at + 1, depth + 1)?, depth + 1),
            _ => {
                let is_end = |&at: &usize| matches!(body.word(at), ";" | "}" | ")" | "]");
                let end = body.outermost(at..body.words.len()).find(is_end)?;
                (body.word(end) == ";").then_some(end + 1)
            }
        }
    }

    fn has_any(&self, names: &[&str], words: Range<usize>) -> bool {
        names.iter().any(|name| !self.body.find(name, words.clone()).is_empty())
    }

    /// Analyses one statement, and updates `path` for the next. Returns the next one's position.
    fn statement(&mut self, at: usize, path: &mut PathCondition, depth: usize) -> Option<usize> {
        let (body, end) = (self.body, self.end_of(at, depth)?);
        let head = || (body.word(at + 1) == "(").then(|| at + 2..body.partner(at + 1));
        match body.word(at) {
            "{" => {
                let mut next = at + 1;
                while next < end - 1 {
                    next = self.statement(next, path, depth + 1)?;
                }
            }
            "if" => {
                let condition = head()?;
                self.record(condition.clone(), path);
                let [mut yes, mut no] = [path.clone(), path.clone()];
                self.assume(condition.clone(), true, &mut yes, 0);
                self.assume(condition.clone(), false, &mut no, 0);
                let middle = self.statement(condition.end + 1, &mut yes, depth + 1)?;
                if middle < end {
                    self.statement(middle + 1, &mut no, depth + 1)?;
                }
                match body.words[condition.end + 1..middle] {
                    [jump, ";"] | ["{", jump, ";", "}"] if JUMPS.contains(&jump) => *path = no,
                    _ => path.is_taken &= !self.has_any(&JUMPS, at..end),
                }
            }
            "for" => {
                let head = head()?;
                let [first, condition, _] = body.split(head.clone(), ";").try_into().ok()?;
                let mut inner = path.clone();
                let counters = self.declarators(first.clone());
                for counter in counters.unwrap_or_else(|| body.split(first, ",")) {
                    // A counter keeps its initial value during the first pass, unless the body changes it.
                    let name = body.word(counter.start);
                    let changes = |words| body.changes(name, words);
                    if changes(counter.end..condition.end) + changes(head.end..end) == 0 {
                        self.define(counter, condition.start..end, true);
                    }
                }
                self.assume(condition, true, &mut inner, 0);
                self.statement(head.end + 1, &mut inner, depth + 1)?;
                path.is_taken &= !self.has_any(&["return"], at..end);
            }
            "while" | "do" | "switch" => {
                self.record(at..end, &PathCondition { is_taken: false, ..path.clone() });
                path.is_taken &= !self.has_any(&["return", "continue"], at..end);
            }
            _ => {
                self.record(at..end, path);
                path.is_taken &= !self.has_any(&JUMPS, at..end);
                let block_end = body.partner(body.parent(at).0);
                for declarator in self.declarators(at..end - 1).unwrap_or_default() {
                    let scope = declarator.end..block_end;
                    if body.changes(body.word(declarator.start), scope.clone()) == 0 {
                        self.define(declarator, scope, false);
                    }
                }
            }
        }
        Some(end)
    }
}
