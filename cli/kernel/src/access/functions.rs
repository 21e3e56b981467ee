//! Finds and indexes the function definitions of a preprocessed program.

use collector::preprocessor::tokens::{Token, UNKNOWN};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;
use std::ops::Range;

pub const ASSIGNMENTS: [&str; 13] =
    ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"];

pub fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$')
}

/// A function's body with its braces, indexed.
pub struct FunctionBody<'a> {
    pub words: Vec<&'a str>,
    /// For a bracket, the position of its partner.
    partners: Vec<usize>,
    /// For each token: the innermost opening bracket around it, and the number of commas since that bracket.
    parents: Vec<(usize, usize)>,
    positions: FxHashMap<&'a str, Vec<usize>>,
}

impl<'a> FunctionBody<'a> {
    /// None if its brackets do not match.
    fn new(tokens: &'a [Token]) -> Option<Self> {
        let words: Vec<_> = tokens.iter().map(|it| &*it.text).collect();
        let (mut partners, mut parents) = (vec![0; words.len()], Vec::with_capacity(words.len()));
        let (mut open, mut positions) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for (at, &word) in words.iter().enumerate() {
            parents.push(open.last().copied().unwrap_or((0, 0)));
            match word {
                "(" | "[" | "{" => open.push((at, 0)),
                ")" | "]" | "}" => {
                    let (first, _) = open.pop()?;
                    matches!((words[first], word), ("(", ")") | ("[", "]") | ("{", "}"))
                        .then_some(())?;
                    (partners[first], partners[at]) = (at, first);
                }
                "," => open.last_mut()?.1 += 1,
                "." | "->" => {}
                _ if at > 0 && matches!(words[at - 1], "." | "->") => {}
                _ if is_name(word) || word == "#" || word == UNKNOWN => {
                    positions.entry(word).or_default().push(at)
                }
                _ => {}
            }
        }
        open.is_empty().then_some(Self { words, partners, parents, positions })
    }

    /// The token at a position, or an empty string beyond either end.
    pub fn word(&self, at: usize) -> &'a str {
        self.words.get(at).copied().unwrap_or("")
    }

    /// The token `places` positions before `at`.
    pub fn before(&self, at: usize, places: usize) -> &'a str {
        self.word(at.wrapping_sub(places))
    }

    pub fn partner(&self, bracket: usize) -> usize {
        self.partners[bracket]
    }

    /// The opening bracket around a token, and the index of the comma-separated item that the token is in.
    pub fn parent(&self, at: usize) -> (usize, usize) {
        self.parents[at]
    }

    /// The position after a word, or after the group that it opens.
    pub fn skip(&self, at: usize) -> usize {
        if matches!(self.word(at), "(" | "[" | "{") { self.partner(at) + 1 } else { at + 1 }
    }

    /// The positions in a range that lie outside its brackets.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let all = std::iter::successors(Some(range.start), |&at| Some(self.skip(at)));
        all.take_while(move |&at| at < range.end)
    }

    /// Splits a range at the separators that are outside brackets.
    pub fn split(&self, range: Range<usize>, separator: &str) -> Vec<Range<usize>> {
        let ends = self.outermost(range.clone()).filter(|&at| self.word(at) == separator);
        let mut start = range.start;
        ends.chain([range.end]).map(|end| std::mem::replace(&mut start, end + 1)..end).collect()
    }

    /// Where a name occurs in a range, other than as a member.
    pub fn find(&self, name: &str, range: Range<usize>) -> &[usize] {
        let all = self.positions.get(name).map_or(&[][..], Vec::as_slice);
        let first = all.partition_point(|&at| at < range.start);
        &all[first..all.partition_point(|&at| at < range.end).max(first)]
    }

    pub fn whole(&self) -> Range<usize> {
        0..self.words.len()
    }

    pub fn has(&self, name: &str) -> bool {
        self.positions.contains_key(name)
    }

    /// How often a variable is assigned to in a range, or has its address taken.
    pub fn changes(&self, name: &str, range: Range<usize>) -> usize {
        let is_changed = |&&at: &&usize| {
            let (mut start, mut end) = (at, at + 1);
            while (self.before(start, 1), self.word(end)) == ("(", ")") {
                (start, end) = (start - 1, end + 1);
            }
            let is_operand = |word: &str| word.starts_with(|c: char| c.is_alphanumeric());
            let is_followed = matches!(self.word(end), "[" | "->");
            let prefix = self.before(start, 1);
            let is_stored_through = prefix == "*"
                && matches!(self.before(start, 2), ";" | "{" | "}" | ")" | "else")
                && !matches!(self.word(end), "++" | "--");
            (ASSIGNMENTS.contains(&self.word(end)) && !is_stored_through)
                || (!is_followed && matches!(prefix, "++" | "--"))
                || (!is_followed && prefix == "&" && !is_operand(self.before(start, 2)))
        };
        self.find(name, range).iter().filter(is_changed).count()
    }
}

pub struct Function<'a> {
    /// The parameters' names. Empty if they depend on a driver's macros.
    pub parameters: Vec<&'a str>,
    tokens: &'a [Token],
    body: OnceCell<Option<FunctionBody<'a>>>,
}

impl<'a> Function<'a> {
    pub fn body(&self) -> Option<&FunctionBody<'a>> {
        self.body.get_or_init(|| FunctionBody::new(self.tokens)).as_ref()
    }
}

#[derive(Default)]
pub struct Functions<'a> {
    /// A name has several definitions if it is overloaded, or in the branches of an `#if`.
    definitions: FxHashMap<&'a str, Vec<Function<'a>>>,
    /// The members that some structure or union declares as arrays.
    arrays: FxHashSet<&'a str>,
    /// Whether any typedef names an array type, in which case any value may be an array.
    pub has_array_types: bool,
}

fn parameter_names(list: &[Token]) -> Vec<&str> {
    if list.iter().any(|it| it.is("#") || it.is("(")) {
        return Vec::new();
    }
    let names = list.split(|it| it.is(",")).map(|parameter| {
        let declarator = parameter.split(|it| it.is("[")).next().unwrap_or_default();
        declarator.last().map_or("", |name| &*name.text)
    });
    names.collect()
}

impl<'a> Functions<'a> {
    pub fn of(all: &'a [Token]) -> Self {
        let mut found = Self::default();
        // Each open bracket, with whether it is a structure's or a union's.
        let (mut open, mut list) = (Vec::<(usize, bool)>::new(), 0..0);
        let (mut in_typedef, mut is_balanced) = (false, true);
        let before =
            |at: usize, places| all.get(at.wrapping_sub(places)).map_or("", |it| &*it.text);
        for (at, token) in all.iter().enumerate() {
            let in_record = open.last().is_some_and(|&(_, is_record)| is_record);
            match &*token.text {
                "typedef" => in_typedef = true,
                ";" if !in_record => in_typedef = false,
                "[" if in_record => _ = found.arrays.insert(before(at, 1)),
                "[" => found.has_array_types |= in_typedef,
                "(" | "{" => {
                    let is_tag = |places| matches!(before(at, places), "struct" | "union");
                    open.push((at, token.is("{") && (is_tag(1) || is_tag(2))));
                }
                ")" | "}" => match open.pop() {
                    None => is_balanced = false,
                    Some(_) if !open.is_empty() => {}
                    Some((first, _)) if token.is(")") => list = first + 1..at,
                    Some((first, _)) if first == list.end + 1 => {
                        let function = Function {
                            parameters: parameter_names(&all[list.clone()]),
                            tokens: &all[first..=at],
                            body: OnceCell::new(),
                        };
                        found.definitions.entry(before(list.start, 2)).or_default().push(function);
                    }
                    Some(_) => {}
                },
                _ => {}
            }
        }
        // Unbalanced brackets in the branches of an `#if` may have cut short a body that contains it.
        if !is_balanced || !open.is_empty() {
            let is_whole = |function: &Function| !function.tokens.iter().any(|it| it.is("#"));
            found.definitions.retain(|_, all| all.iter().all(is_whole));
        }
        found
    }

    pub fn named(&self, name: &str) -> &[Function<'a>] {
        self.definitions.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn is_array(&self, member: &str) -> bool {
        self.arrays.contains(member)
    }
}
