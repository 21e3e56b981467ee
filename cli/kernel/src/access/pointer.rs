//! Follows a pointer through a function: its casts, its copies, and the functions that it is passed to.

use super::Access;
use super::functions::{ASSIGNMENTS, Function, FunctionBody, Functions, is_name};
use collector::preprocessor::tokens::UNKNOWN;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The longest chain of calls, and the most copies of one pointer, that are followed.
const MAX_CALLS: usize = 64;
const MAX_COPIES: usize = 256;

const UPDATES: [&str; 11] =
    ["add", "sub", "inc", "dec", "min", "max", "and", "or", "xor", "xchg", "exchange"];

/// One place at which a function uses the memory behind a pointer.
pub struct Dereference {
    pub at: usize,
    pub access: Access,
    /// Reaching this place implies the access. That is unknown through a copy or a called function.
    pub is_direct: bool,
    /// The tokens of `i`, if the access is exactly `pointer[i]`.
    pub index: Option<Range<usize>>,
    /// It may use only a part of that element.
    pub is_partial: bool,
}

/// An expression around the pointer's name, which is extended one operator at a time.
#[derive(Default)]
struct Expression {
    words: Range<usize>,
    /// If false, the expression denotes memory that the pointer points to.
    is_pointer: bool,
    index: Option<Range<usize>>,
    is_member: bool,
    /// It may be an array, which decays to an address.
    may_decay: bool,
    /// It may lie behind another pointer, which was read from the memory.
    may_be_elsewhere: bool,
}

enum PointerUse<'a> {
    Used(Access),
    CopiedTo(&'a str, usize),
    /// It is passed to this function, as the argument with this index.
    PassedTo(&'a str, usize),
}

/// How a built-in function accesses the pointer in an argument, and whether the access is unconditional.
fn built_in(function: &str, argument: usize) -> Option<(Access, bool)> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|it| function.starts_with(it));
    let atomic =
        ["atomic_fetch_", "atomic_", "atom_"].iter().find_map(|it| function.strip_prefix(it));
    Some(match (atomic.map(|it| it.trim_end_matches("_explicit")), argument) {
        (Some(name), 0) if UPDATES.contains(&name) || name == "store" => (Access::Atomic, true),
        (Some("load" | "cmpxchg" | "compare_exchange_strong" | "compare_exchange_weak"), 0) => {
            (Access::Atomic, false)
        }
        (_, 0) if starts(&["write_image"]) => (Access::Writes, true),
        (_, 0) if starts(&["read_image"]) => (Access::Reads, true),
        (_, 0) if starts(&["get_image_"]) || function == "prefetch" => (Access::Unused, true),
        (_, 1) if starts(&["vload"]) => (Access::Reads, true),
        (_, 2) if starts(&["vstore"]) => (Access::Writes, true),
        (_, 0) if starts(&["async_work_group_"]) => (Access::Writes, false),
        (_, 1) if starts(&["async_work_group_"]) => (Access::Reads, false),
        _ => return None,
    })
}

fn is_cast(body: &FunctionBody, close: usize) -> bool {
    let mut inside = body.words[body.partner(close) + 1..close].iter().rev();
    inside.find(|word| !matches!(**word, "const" | "restrict" | "volatile")) == Some(&"*")
}

fn is_keyword(word: &str) -> bool {
    matches!(word, "return" | "else" | "do")
}

impl Expression {
    /// Extends the expression by one operator. Returns false if none applies.
    fn grow(&mut self, body: &FunctionBody, functions: &Functions, name: usize) -> bool {
        let Range { start, end } = self.words;
        let (before, after) = (body.before(start, 1), body.word(end));
        match (before, after) {
            (_, "[") => {
                let is_plain = self.is_pointer && self.words == (name..name + 1);
                if self.is_pointer {
                    self.index = is_plain.then(|| end + 1..body.partner(end));
                } else {
                    (self.is_member, self.may_be_elsewhere) = (true, !self.may_decay);
                }
                (self.is_pointer, self.words.end) = (false, body.skip(end));
            }
            (_, "." | "->") => {
                self.may_be_elsewhere |= after == "->" && !self.is_pointer;
                self.index.take_if(|_| self.is_pointer);
                self.may_decay = functions.is_array(body.word(end + 1));
                (self.is_pointer, self.is_member, self.words.end) = (false, true, end + 2);
            }
            (_, "++" | "--") if self.is_pointer => (self.index, self.words.end) = (None, end + 1),
            (_, "++" | "--") => return false,
            ("*", _) if self.is_pointer => (self.is_pointer, self.words.start) = (false, start - 1),
            ("&", _) if !self.is_pointer => {
                let is_unary = match body.before(start, 2) {
                    ")" => is_cast(body, start - 2),
                    word => matches!(word, "(" | "," | "="),
                };
                if !is_unary {
                    return false;
                }
                (self.is_pointer, self.words.start) = (true, start - 1);
            }
            (")", _) if self.is_pointer && is_cast(body, start - 1) => {
                (self.index, self.words.start) = (None, body.partner(start - 1));
            }
            (_, "+" | "-") if self.is_pointer => {
                let is_term = |word: &str| {
                    word.starts_with(|c: char| c.is_alphanumeric() || c == '_')
                        || matches!(word, "+" | "-" | "*" | "/" | "%" | "." | "->" | "(" | "[")
                };
                let mut rest = body.outermost(end..body.words.len());
                self.words.end = rest.find(|&at| !is_term(body.word(at))).unwrap_or(end + 1);
                self.index = None;
            }
            ("(", ")") if !is_name(body.before(start, 2)) || is_keyword(body.before(start, 2)) => {
                self.words = start - 1..end + 1;
            }
            _ => return false,
        }
        true
    }

    fn fate<'a>(&self, body: &FunctionBody<'a>, functions: &Functions) -> PointerUse<'a> {
        let Range { start, end } = self.words;
        let (before, after) = (body.before(start, 1), body.word(end));
        let (open, argument) = body.parent(start);
        let caller = if body.word(open) == "(" { body.before(open, 1) } else { "" };
        let is_compared =
            |word| matches!(word, "==" | "!=" | "<" | ">" | "<=" | ">=" | "&&" | "||");
        PointerUse::Used(match (before, after) {
            _ if before == "sizeof" || caller == "sizeof" => Access::Unused,
            ("#", _) | (_, "#") => Access::Unknown,
            _ if !self.is_pointer => {
                let is_assigned = ASSIGNMENTS.contains(&after) || matches!(before, "++" | "--");
                let may_be_address =
                    before == "&" && !body.before(start, 2).starts_with(char::is_alphanumeric);
                match () {
                    _ if is_assigned && self.may_be_elsewhere => Access::Unknown,
                    _ if is_assigned => Access::Writes,
                    _ if self.may_decay || functions.has_array_types || may_be_address => {
                        Access::Unknown
                    }
                    // This is a declaration that shadows the pointer.
                    _ if is_name(before) && !is_keyword(before) => Access::Unknown,
                    _ => Access::Reads,
                }
            }
            ("(" | ",", "," | ")") if matches!(caller, "if" | "while" | "for") => Access::Unused,
            ("(" | ",", "," | ")") if is_name(caller) => {
                return PointerUse::PassedTo(caller, argument);
            }
            ("=", ";" | ",") if is_name(body.before(start, 2)) => {
                let is_member = matches!(body.before(start, 3), "." | "->");
                let is_stored = body.before(start, 3) == "*"
                    && (!is_name(body.before(start, 4)) || is_keyword(body.before(start, 4)));
                let is_chained = body.before(start, 3) == "=";
                if !is_member && !is_stored && !is_chained {
                    return PointerUse::CopiedTo(body.before(start, 2), start - 2);
                }
                Access::Unknown
            }
            (";" | "{" | "}" | ")" | "else", "=" | "+=" | "-=" | ";") => Access::Unused,
            ("!", _) | (_, "?") => Access::Unused,
            _ if is_compared(before) || is_compared(after) => Access::Unused,
            _ => Access::Unknown,
        })
    }
}

/// Remembers what each function does with each of its parameters.
pub struct PointerTracker<'a> {
    pub functions: &'a Functions<'a>,
    known: FxHashMap<(&'a str, usize), Access>,
    depth: usize,
}

impl<'a> PointerTracker<'a> {
    pub fn new(functions: &'a Functions<'a>) -> Self {
        Self { functions, known: FxHashMap::default(), depth: 0 }
    }

    /// What any definition of a function may do through a parameter.
    pub fn access(&mut self, function: &'a str, parameter: usize) -> Access {
        if let Some(&known) = self.known.get(&(function, parameter)) {
            return known;
        }
        if self.depth >= MAX_CALLS {
            return Access::Unknown;
        }
        self.known.insert((function, parameter), Access::Unknown);
        self.depth += 1;
        let each = self.functions.named(function).iter().map(|definition| {
            let all = self.dereferences(definition, parameter);
            all.map_or(Access::Unknown, |all| Access::of_all(all.iter().map(|it| it.access)))
        });
        let either = |one: Access, other: Access| match one.max(other) {
            most if one == other || most == Access::Reads => most,
            _ => Access::Unknown,
        };
        let access = each.reduce(either).unwrap_or(Access::Unknown);
        self.depth -= 1;
        self.known.insert((function, parameter), access);
        access
    }

    /// Each place where a function uses a parameter's memory. None if the function cannot be analysed.
    pub fn dereferences(
        &mut self,
        function: &'a Function<'a>,
        parameter: usize,
    ) -> Option<Vec<Dereference>> {
        let body = function.body().filter(|body| !body.has(UNKNOWN))?;
        let (mut names, mut found) = (vec![(*function.parameters.get(parameter)?, 0)], Vec::new());
        let mut next = 0;
        while let Some(&(name, definition)) = names.get(next) {
            // A copy may be assigned other pointers as well, and a branch of an `#if` may not be compiled.
            let is_doubtful = body.has("#") || (next > 0 && body.changes(name, body.whole()) > 1);
            for &at in body.find(name, body.whole()).iter().filter(|&&at| at != definition) {
                let is_declared = body.before(at, 1) == "*"
                    && is_name(body.before(at, 2))
                    && !is_keyword(body.before(at, 2))
                    && matches!(body.word(at + 1), "=" | ";" | ",");
                if is_declared {
                    continue;
                }
                let mut expression =
                    Expression { words: at..at + 1, is_pointer: true, ..Expression::default() };
                while expression.grow(body, self.functions, at) {}
                let mut index = expression.index.clone().filter(|_| next == 0);
                let (access, is_direct) = match expression.fate(body, self.functions) {
                    PointerUse::Used(access) => (access, true),
                    PointerUse::CopiedTo(copy, at) => {
                        names.extend(names.iter().all(|it| it.0 != copy).then_some((copy, at)));
                        (names.len() <= MAX_COPIES).then_some(())?;
                        continue;
                    }
                    PointerUse::PassedTo(callee, argument) => {
                        let known = built_in(callee, argument);
                        index.take_if(|_| !matches!(known, Some((Access::Atomic, _))));
                        known.unwrap_or_else(|| (self.access(callee, argument), false))
                    }
                };
                let access = if is_doubtful { access.min(Access::Unknown) } else { access };
                index.take_if(|_| access == Access::Unknown);
                let (is_direct, is_partial) = (is_direct && next == 0, expression.is_member);
                found.extend((access != Access::Unused).then_some(Dereference {
                    at,
                    access,
                    is_direct,
                    index,
                    is_partial,
                }));
            }
            next += 1;
        }
        Some(found)
    }
}
