//! Decides the branches of `#if`. Where only the driver could, the search for headers reads each branch with
//! the macros as they were before the group, and afterwards a macro may have the meaning that any branch left.

use super::macros::Macro;
use super::tokens::{Token, UNKNOWN};
use super::{Preprocessor, Question, condition, predefined, tokens};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The deepest nesting of `#if`. It is far more than compilers allow for brackets or includes.
const MAX_NESTING: usize = 1000;

/// Branches of which any one may be taken.
#[derive(Default)]
pub struct Fork {
    /// What the branch at hand has changed, with the meanings from before.
    changed: FxHashMap<Rc<str>, Option<Rc<Macro>>>,
    /// What the finished branches have left of the macros that they changed.
    outcomes: FxHashMap<Rc<str>, Vec<Rc<Macro>>>,
    finished: usize,
    /// The macro of the first branch's `#ifdef` or `#ifndef`, and whether it is defined there.
    tested: Option<(Rc<str>, bool)>,
    /// What the branch at hand began with as that macro, and whether any branch has changed it.
    assumed: Option<Rc<Macro>>,
    has_changed_tested: bool,
}

/// An `#if` that has not ended.
#[derive(Default)]
pub struct Group {
    /// It has a [`Fork`].
    is_uncertain: bool,
    /// The branch at hand is being read.
    is_reading: bool,
    /// No later branch can be taken.
    is_decided: bool,
}

/// The macro that a condition only tests for, and whether it asks that it be defined.
fn tested<'a>(directive: &str, operand: &'a [Token]) -> Option<(&'a Rc<str>, bool)> {
    let (is_negated, test) = match operand.split_first()? {
        (name, _) if directive.ends_with("def") => {
            return Some((&name.text, !directive.ends_with("ndef")));
        }
        (not, rest) if not.is("!") => (true, rest),
        _ => (false, operand),
    };
    match test {
        [defined, name] if defined.is("defined") => Some((&name.text, !is_negated)),
        [defined, open, name, _] if defined.is("defined") && open.is("(") => {
            Some((&name.text, !is_negated))
        }
        _ => None,
    }
}

impl Preprocessor<'_> {
    /// The driver's answer, or 0 with a note that it is still to be asked. None if it cannot be asked.
    fn ask(&self, question: Question) -> Option<i64> {
        let answer = self.driver?.answer(&question);
        self.questions.borrow_mut().extend(answer.is_none().then_some(question));
        Some(answer.unwrap_or(0))
    }

    pub(super) fn is_defined(&self, name: &str) -> Option<bool> {
        match self.macros.known.get(name) {
            Some(known) => known.is_defined(),
            None if self.driver.is_some() => Some(self.ask(Question::IsDefined(name.into()))? != 0),
            None => predefined::is_drivers(self.build, name)
                .filter(|_| !self.has_gaps || name.starts_with("cl_")),
        }
    }

    fn meaning(&self, name: &str) -> Rc<Macro> {
        self.macros.known.get(name).cloned().unwrap_or_else(|| {
            Rc::new(match self.is_defined(name) {
                Some(true) => Macro::Opaque,
                Some(false) => Macro::Undefined,
                None => Macro::Either(vec![Macro::Opaque.into(), Macro::Undefined.into()]),
            })
        })
    }

    pub(super) fn define(&mut self, name: Rc<str>, meaning: Rc<Macro>) {
        let before = self.macros.known.insert(name.clone(), meaning);
        if let Some(fork) = self.forks.last_mut() {
            fork.changed.entry(name).or_insert(before);
        }
    }

    /// `test` is as [`tested`] gives it.
    pub(super) fn fork(&mut self, test: Option<(&Rc<str>, bool)>) -> Option<()> {
        let tested = test.map(|(name, is_defined)| (name.clone(), is_defined));
        self.forks.push(Fork { tested, ..Fork::default() });
        (self.forks.len() < MAX_NESTING).then_some(())
    }

    /// Within a branch the outcome of the test is known. That is what ends a guarded header's
    /// repeats, and a cycle of includes.
    fn begin_branch(&mut self) -> Option<()> {
        let fork = self.forks.last()?;
        let (name, in_first) = fork.tested.clone()?;
        let (is_defined, meaning) = (in_first == (fork.finished == 0), self.meaning(&name));
        let fits = |it: &&Rc<Macro>| it.is_defined() == Some(is_defined);
        let assumed = Macro::any_of(Macro::alternatives(&meaning).iter().filter(fits));
        self.define(name, assumed.clone());
        self.forks.last_mut()?.assumed = Some(assumed);
        Some(())
    }

    pub(super) fn end_branch(&mut self) -> Option<()> {
        let (fork, known) = (self.forks.last_mut()?, &mut self.macros.known);
        if let (Some((name, _)), Some(assumed)) = (&fork.tested, fork.assumed.take()) {
            fork.has_changed_tested |= known.get(name) != Some(&assumed);
        }
        let changed = std::mem::take(&mut fork.changed);
        let count = changed.len();
        for (name, before) in changed {
            let left = match before {
                Some(before) => known.insert(name.clone(), before),
                None => known.remove(&name),
            };
            fork.outcomes.entry(name).or_default().extend(left);
        }
        fork.finished += 1;
        self.macros.spend(count)
    }

    pub(super) fn join(&mut self) -> Option<()> {
        let mut fork = self.forks.pop()?;
        if let Some((name, _)) = fork.tested.filter(|_| !fork.has_changed_tested) {
            fork.outcomes.remove(&name);
        }
        for (name, mut all) in fork.outcomes {
            all.extend((all.len() < fork.finished).then(|| self.meaning(&name)));
            let joined = Macro::any_of(all.iter());
            self.macros.spend(all.len() * Macro::alternatives(&joined).len())?;
            self.define(name, joined);
        }
        Some(())
    }

    /// Replaces the names in an expanded condition by their values.
    fn with_values(&mut self, mut rest: &[Token]) -> Option<Vec<Token>> {
        let mut plain = Vec::new();
        while let Some(token) = rest.split_off_first() {
            let is_call = rest.first().is_some_and(|it| it.is("("));
            let mut depth = 0;
            let call = rest.iter().take_while(|it| {
                let is_inside = is_call && (depth > 0 || std::ptr::eq(*it, &rest[0]));
                depth += i32::from(it.is("(")) - i32::from(it.is(")"));
                is_inside
            });
            let value = match &*token.text {
                _ if !token.is_name() => {
                    plain.push(token.clone());
                    continue;
                }
                "true" => Some(1),
                // It came out of a macro.
                "defined" => {
                    let operand = rest.split_off(..if is_call { 3 } else { 1 })?;
                    self.is_defined(&operand[usize::from(is_call)].text).map(i64::from)
                }
                name => {
                    let operand = rest.split_off(..call.count())?;
                    match (self.is_defined(name), operand) {
                        (Some(true), [_, header @ .., _]) if name == "__has_include" => {
                            self.has_header(header).map(i64::from)
                        }
                        (Some(false), _) if self.driver.is_some() || !is_call => Some(0),
                        (Some(true), _) if token.is_final => Some(0),
                        _ => self.ask(Question::Value(name.to_owned() + &tokens::spell(operand))),
                    }
                }
            };
            plain.extend(value.filter(|&it| it < 0).map(|_| Token::new("-")));
            plain.push(Token::new(
                &value.map_or(UNKNOWN.into(), |it| it.unsigned_abs().to_string()),
            ));
        }
        Some(plain)
    }

    /// None if that is not known.
    fn holds(&mut self, line: &[Token]) -> Option<bool> {
        let (mut rest, mut plain) = (line, Vec::new());
        while let Some(token) = rest.split_off_first() {
            if !token.is("defined") {
                plain.push(token.clone());
                continue;
            }
            let in_parentheses = rest.first()?.is("(");
            let name = rest.get(usize::from(in_parentheses))?;
            rest = rest.get(if in_parentheses { 3 } else { 1 }..)?;
            plain.push(Token::new(
                self.is_defined(&name.text).map_or(UNKNOWN, |it| if it { "1" } else { "0" }),
            ));
        }
        let ways = self.macros.expand_each_way(&plain)?;
        let mut values = ways.into_iter().map(|it| condition::holds(&self.with_values(&it)?));
        let first = values.next()??;
        values.all(|it| it == Some(first)).then_some(first)
    }

    /// The outcome that the caller assumes for a condition. `test` is as [`tested`] gives it.
    fn assumed(&mut self, test: Option<(&Rc<str>, bool)>, operand: &[Token]) -> Option<bool> {
        let assume = self.assume.as_mut()?;
        let Some((name, wanted)) = test else { return Some(assume(&tokens::spell(operand))) };
        let is_defined = assume(name);
        self.define(name.clone(), if is_defined { Macro::Opaque } else { Macro::Undefined }.into());
        Some(is_defined == wanted)
    }

    /// Follows one directive of a group, and says whether the branch that it begins is to be read.
    /// `next` is the line after it.
    pub(super) fn branch(
        &mut self,
        group: &mut Group,
        (directive, operand): (&str, &[Token]),
        next: &[Token],
    ) -> Option<bool> {
        if group.is_uncertain && group.is_reading {
            self.end_branch()?;
        }
        let test = tested(directive, operand);
        let is_guard = |name: &Rc<str>| {
            let [_, define, same, value @ ..] = next else { return false };
            define.is("define")
                && same.text == *name
                && value.iter().all(|it| it.is("1"))
                && !self.macros.known.contains_key(name)
        };
        let holds = match (directive, test) {
            _ if group.is_decided => Some(false),
            ("else" | "endif", _) => Some(true),
            // Headers often take a reserved name for their guard.
            (_, Some((name, false))) if self.driver.is_none() && is_guard(name) => Some(true),
            (_, Some((name, wanted))) => self.is_defined(name).map(|it| it == wanted),
            _ => self.holds(operand),
        };
        let holds = holds.or_else(|| self.assumed(test, operand));
        if holds.is_none() {
            self.doubt(operand, || {
                format!("`#{directive} {}` cannot be decided", tokens::spell(operand))
            });
        }
        if holds.is_none() && !std::mem::replace(&mut group.is_uncertain, true) {
            self.fork(test)?;
        }
        group.is_reading = holds != Some(false);
        group.is_decided |= holds == Some(true);
        let is_uncertain = group.is_uncertain && group.is_reading;
        if is_uncertain {
            self.begin_branch();
        }
        if directive == "endif" && group.is_uncertain {
            // A group without `#else` ends with a branch that is empty.
            if is_uncertain {
                self.end_branch()?;
            }
            self.join()?;
        }
        Some(group.is_reading)
    }
}
