//! Defines macros, and expands them as C does.

use super::tokens::{self, Token, UNKNOWN};
use super::{Origins, Place};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Arguments are expanded by recursion, which ends here.
const MAX_DEPTH: usize = 100;

/// The most meanings that are kept of one macro, and the most ways in which one line is expanded.
const MAX_ALTERNATIVES: usize = 256;

#[derive(PartialEq, Eq)]
pub enum Macro {
    /// With its parameters, if it takes any, whether the last takes all the rest, and its body.
    Defined(Option<Vec<Rc<str>>>, bool, Vec<Token>),
    Undefined,
    /// `__LINE__`.
    Line,
    /// `__COUNTER__`.
    Counter,
    /// The driver has defined it, as something that is not known.
    Opaque,
    /// It is one of these, by a condition that only the driver can decide. None of them is `Either`.
    Either(Vec<Rc<Macro>>),
}

impl Macro {
    /// None if that is not known.
    pub fn is_defined(&self) -> Option<bool> {
        let Self::Either(all) = self else { return Some(*self != Self::Undefined) };
        let undefined = all.iter().filter(|it| ***it == Self::Undefined).count();
        (undefined == 0 || undefined == all.len()).then_some(undefined == 0)
    }

    pub fn alternatives(this: &Rc<Self>) -> &[Rc<Self>] {
        if let Self::Either(all) = &**this { all } else { std::slice::from_ref(this) }
    }

    /// One that may be any of these.
    pub fn any_of<'a>(all: impl Iterator<Item = &'a Rc<Self>>) -> Rc<Self> {
        let mut distinct = Vec::new();
        for one in all.flat_map(Self::alternatives) {
            let has_room = distinct.len() < MAX_ALTERNATIVES || **one == Self::Undefined;
            let one = if has_room { one.clone() } else { Self::Opaque.into() };
            if !distinct.contains(&one) {
                distinct.push(one);
            }
        }
        if let [one] = &distinct[..] { one.clone() } else { Self::Either(distinct).into() }
    }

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

/// Which of its alternatives a macro stands for in the expansion at hand.
struct Choice {
    name: Rc<str>,
    chosen: usize,
    count: usize,
}

#[derive(Default)]
pub struct Macros {
    pub known: FxHashMap<Rc<str>, Rc<Macro>>,
    /// The macros whose expansion is being read.
    active: Vec<Rc<str>>,
    /// How many more bytes may be read and expanded. A few lines can ask for more than memory holds.
    pub budget: usize,
    pub spent: usize,
    /// While a line is expanded in each possible way.
    choices: Option<Vec<Choice>>,
    /// The next value of `__COUNTER__`.
    counter: u64,
    pub origins: Origins,
}

fn size(tokens: &[Token]) -> usize {
    tokens.iter().map(|it| it.text.len()).sum()
}

impl Macros {
    /// None once the budget is used up.
    pub fn spend(&mut self, bytes: usize) -> Option<()> {
        let left = self.budget.checked_sub(bytes + 1 + self.active.len());
        (self.budget, self.spent) = (left.unwrap_or(0), self.spent + bytes + 1);
        left.map(drop)
    }

    pub fn spend_on(&mut self, tokens: &[Token]) -> Option<()> {
        self.spend(size(tokens))
    }

    fn meaning(&mut self, name: &Rc<str>) -> Option<Rc<Macro>> {
        let known = self.known.get(name)?;
        let (Macro::Either(all), Some(choices)) = (&**known, &mut self.choices) else {
            return Some(known.clone());
        };
        let made = choices.iter().find(|it| it.name == *name).map(|it| it.chosen);
        self.budget = self.budget.saturating_sub(choices.len());
        choices.extend(made.is_none().then(|| Choice {
            name: name.clone(),
            chosen: 0,
            count: all.len(),
        }));
        Some(all[made.unwrap_or(0)].clone())
    }

    fn next(&mut self, input: &mut Vec<Input>) -> Option<Token> {
        loop {
            match input.pop()? {
                Input::End => _ = self.active.pop(),
                Input::Token(token) => return Some(token),
            }
        }
    }

    /// The arguments after an opening parenthesis. After `most` of them, commas no longer separate.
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
        (place, depth): (Place, usize),
    ) -> Option<Vec<Token>> {
        let argument = |token: &Token| {
            let position = parameters.iter().position(|it| *it == token.text)?;
            Some((position, arguments.get(position).map_or(&[][..], Vec::as_slice)))
        };
        // Each level of nesting holds a copy of the arguments.
        let copied = arguments.iter().map(|it| size(it) + 1).sum::<usize>();
        self.spend(copied * (depth + 1) + parameters.len() * body.len() / 16)?;
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; parameters.len()];
        let (mut out, mut was_empty) = (Vec::<Token>::new(), false);
        for (at, token) in body.iter().enumerate() {
            let (before, after) = (at.checked_sub(1).map(|it| &body[it]), body.get(at + 1));
            let [is_pasted, is_quoted] =
                ["##", "#"].map(|it| before.is_some_and(|known| known.is(it)));
            let mut given = match argument(token) {
                None if token.is("##") || (token.is("#") && after.and_then(argument).is_some()) => {
                    continue;
                }
                None => vec![Token { place, ..token.clone() }],
                Some((_, raw)) if is_quoted => {
                    let text = tokens::spell(raw).replace('\\', "\\\\").replace('"', "\\\"");
                    vec![Token { place, ..Token::new(&format!("\"{text}\"")) }]
                }
                Some((_, raw)) if is_pasted || after.is_some_and(|it| it.is("##")) => raw.into(),
                Some((position, raw)) => match &mut expanded[position] {
                    Some(known) => known.clone(),
                    empty => empty.insert(self.expand_within(raw.into(), depth + 1)?).clone(),
                },
            };
            self.spend_on(&given)?;
            given.first_mut().into_iter().for_each(|first| first.is_spaced = token.is_spaced);
            let is_empty = given.is_empty();
            match out.last_mut().filter(|_| is_pasted && !was_empty) {
                // As in GNU C, `, ## __VA_ARGS__` loses its comma if there are none.
                Some(comma) if comma.is(",") => out.truncate(out.len() - usize::from(is_empty)),
                Some(left) if !is_empty => {
                    let text = format!("{}{}", left.text, given.remove(0).text);
                    (left.text, left.is_final) = (text.into(), false);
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
            let found = self.meaning(&token.text);
            token.is_final |= found.is_some() && self.active.contains(&token.text);
            let is_called = || {
                let next = input.iter().rev().find(|it| matches!(it, Input::Token(_)));
                matches!(next, Some(Input::Token(next)) if next.is("("))
            };
            let at = (token.place, depth);
            let mut expansion = match found.as_deref().filter(|_| !token.is_final) {
                Some(Macro::Defined(None, _, body)) => self.substitute((&[], body), &[], at)?,
                Some(Macro::Defined(Some(parameters), is_variadic, body)) if is_called() => {
                    self.next(&mut input);
                    let most = if *is_variadic { parameters.len() } else { usize::MAX };
                    let arguments = self.arguments(&mut input, most);
                    self.substitute((parameters, body), &arguments, at)?
                }
                Some(Macro::Line) => {
                    let line = self.origins.presumed(token.place).1;
                    vec![Token { text: line.to_string().into(), ..token.clone() }]
                }
                Some(Macro::Counter) => {
                    self.counter += 1;
                    vec![Token { text: (self.counter - 1).to_string().into(), ..token.clone() }]
                }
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

    /// Expands a line once for each combination of the meanings that its macros may have. If those
    /// are too many, the last expansion is [`UNKNOWN`].
    pub fn expand_each_way(&mut self, line: &[Token]) -> Option<Vec<Vec<Token>>> {
        let (mut all, mut choices) = (Vec::new(), Vec::new());
        while all.len() < MAX_ALTERNATIVES {
            self.spend_on(line)?;
            self.choices = Some(choices);
            let expanded = self.expand(line.into());
            choices = self.choices.take()?;
            all.push(expanded?);
            while choices.pop_if(|last| last.chosen + 1 == last.count).is_some() {}
            let Some(last) = choices.last_mut() else { return Some(all) };
            last.chosen += 1;
        }
        all.push(vec![Token::new(UNKNOWN)]);
        Some(all)
    }
}
