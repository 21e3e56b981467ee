//! Defines macros, and expands them as C does.

use super::tokens::{self, Token, UNKNOWN};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Arguments are expanded by recursion, which ends here.
const MAX_DEPTH: usize = 100;

#[derive(PartialEq)]
pub enum Macro {
    /// With its parameters, if it takes any, whether the last takes all the rest, and its body.
    Defined(Option<Vec<Rc<str>>>, bool, Vec<Token>),
    Undefined,
    /// It was defined or undefined under a condition that only the driver can decide.
    Uncertain,
}

impl Macro {
    /// From what follows its name in a `#define`.
    pub fn of(rest: &[Token]) -> Self {
        let opens = rest.first().is_some_and(|it| it.is("(") && !it.is_spaced);
        let Some(close) = rest.iter().position(|it| it.is(")")).filter(|_| opens) else {
            return Self::Defined(None, false, rest.into());
        };
        let name = |part: &[Token]| match part.first()? {
            dots if dots.is("...") => Some("__VA_ARGS__".into()),
            name => Some(name.text.clone()),
        };
        let parameters = rest[1..close].split(|it| it.is(",")).filter_map(name).collect();
        Self::Defined(Some(parameters), rest[close - 1].is("..."), rest[close + 1..].into())
    }
}

/// What is still to be read. A macro may be expanded again once its `End` has been passed.
enum Input {
    Token(Token),
    End,
}

pub struct Macros {
    pub known: FxHashMap<Rc<str>, Rc<Macro>>,
    /// Those whose expansion is being read.
    active: Vec<Rc<str>>,
    /// How many more bytes expansions may give. A few lines can ask for more than memory holds.
    budget: usize,
}

impl Macros {
    pub fn new(budget: usize) -> Self {
        Self { known: FxHashMap::default(), active: Vec::new(), budget }
    }

    /// None once the budget is used up.
    pub fn spend(&mut self, tokens: &[Token]) -> Option<()> {
        let size = tokens.iter().map(|it| it.text.len()).sum::<usize>();
        self.budget = self.budget.checked_sub(size + 1 + self.active.len())?;
        Some(())
    }

    fn next(&mut self, input: &mut Vec<Input>) -> Option<Token> {
        loop {
            match input.pop()? {
                Input::End => _ = self.active.pop(),
                Input::Token(token) => return Some(token),
            }
        }
    }

    /// Those after an opening parenthesis. `most` is where commas stop parting them.
    fn arguments(&mut self, input: &mut Vec<Input>, most: usize) -> Vec<Vec<Token>> {
        let (mut all, mut last, mut depth) = (Vec::new(), Vec::new(), 0);
        while let Some(token) = self.next(input) {
            depth += i32::from(token.is("(")) - i32::from(token.is(")"));
            match depth {
                ..0 => break,
                0 if token.is(",") && all.len() + 1 < most => all.push(std::mem::take(&mut last)),
                _ => last.push(token),
            }
        }
        all.push(last);
        all
    }

    fn substitute(
        &mut self,
        (parameters, body): (&[Rc<str>], &[Token]),
        arguments: &[Vec<Token>],
        depth: usize,
    ) -> Option<Vec<Token>> {
        let argument = |token: &Token| {
            let position = parameters.iter().position(|it| *it == token.text)?;
            Some(arguments.get(position).cloned().unwrap_or_default())
        };
        let (mut out, mut was_empty) = (Vec::<Token>::new(), false);
        for (at, token) in body.iter().enumerate() {
            let (before, after) = (at.checked_sub(1).map(|it| &body[it]), body.get(at + 1));
            let [is_pasted, is_quoted] =
                ["##", "#"].map(|it| before.is_some_and(|known| known.is(it)));
            let mut given = match argument(token) {
                None if token.is("##") || (token.is("#") && after.and_then(argument).is_some()) => {
                    continue;
                }
                None => vec![token.clone()],
                Some(raw) if is_quoted => vec![Token::new(&format!("{:?}", tokens::spell(&raw)))],
                Some(raw) if is_pasted || after.is_some_and(|it| it.is("##")) => raw,
                Some(raw) => self.expand_within(raw, depth + 1)?,
            };
            self.spend(&given)?;
            given.first_mut().into_iter().for_each(|first| first.is_spaced = token.is_spaced);
            let is_empty = given.is_empty();
            match out.last_mut().filter(|_| is_pasted && !was_empty) {
                // As in GNU C, `, ## __VA_ARGS__` loses its comma if there are none.
                Some(comma) if comma.is(",") => out.truncate(out.len() - usize::from(is_empty)),
                Some(left) if !is_empty => {
                    let text = format!("{}{}", left.text, given.remove(0).text);
                    let text = if text.contains(UNKNOWN) { UNKNOWN } else { &text };
                    *left = Token { is_spaced: left.is_spaced, ..Token::new(text) };
                }
                _ => {}
            }
            was_empty = is_empty && (was_empty || !is_pasted);
            out.extend(given);
        }
        Some(out)
    }

    fn expand_within(&mut self, tokens: Vec<Token>, depth: usize) -> Option<Vec<Token>> {
        (depth < MAX_DEPTH).then_some(())?;
        let (mut input, mut out) =
            (Vec::from_iter(tokens.into_iter().rev().map(Input::Token)), Vec::new());
        while let Some(mut token) = self.next(&mut input) {
            let found = self.known.get(&token.text).cloned();
            token.is_final |= found.is_some() && self.active.contains(&token.text);
            let is_called = || {
                let next = input.iter().rev().find(|it| matches!(it, Input::Token(_)));
                matches!(next, Some(Input::Token(next)) if next.is("("))
            };
            let mut expansion = match found.as_deref().filter(|_| !token.is_final) {
                Some(Macro::Defined(None, _, body)) => self.substitute((&[], body), &[], depth)?,
                Some(Macro::Defined(Some(parameters), is_variadic, body)) if is_called() => {
                    self.next(&mut input);
                    let most = if *is_variadic { parameters.len() } else { usize::MAX };
                    let arguments = self.arguments(&mut input, most);
                    self.substitute((parameters, body), &arguments, depth)?
                }
                Some(Macro::Uncertain) => vec![Token::new(UNKNOWN)],
                _ => {
                    out.push(token);
                    continue;
                }
            };
            expansion.first_mut().into_iter().for_each(|first| first.is_spaced = token.is_spaced);
            self.active.push(token.text);
            input.push(Input::End);
            input.extend(expansion.into_iter().rev().map(Input::Token));
        }
        Some(out)
    }

    /// None once the budget is used up.
    pub fn expand(&mut self, tokens: Vec<Token>) -> Option<Vec<Token>> {
        self.expand_within(tokens, 0)
    }
}
