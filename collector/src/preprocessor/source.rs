//! A source or a header, cut into lines once however often it is included.

use super::tokens::{self, Token};

pub struct Source {
    pub lines: Vec<Vec<Token>>,
    /// For the line that begins a branch, the line that ends it. So skipping a branch costs nothing.
    pub branch_ends: Vec<usize>,
}

/// The name of a line's directive, and what follows that.
pub fn directive(line: &[Token]) -> Option<(&str, &[Token])> {
    match line {
        [hash, name, operand @ ..] if hash.is("#") => Some((&name.text, operand)),
        [hash] if hash.is("#") => Some(("", &[])),
        _ => None,
    }
}

pub fn opens_group(directive: &str) -> bool {
    matches!(directive, "if" | "ifdef" | "ifndef")
}

pub fn ends_branch(directive: &str) -> bool {
    matches!(directive, "elif" | "elifdef" | "elifndef" | "else" | "endif")
}

impl Source {
    /// The names in the conditions of all its groups.
    pub fn tested_names(&self) -> impl Iterator<Item = &Token> {
        let directives = self.lines.iter().filter_map(|line| directive(line));
        let conditions = directives.filter(|(name, _)| opens_group(name) || ends_branch(name));
        conditions.flat_map(|(_, operand)| operand).filter(|it| it.is_name() && !it.is("defined"))
    }

    pub fn new(text: &[u8], file: u32, keeps_code: bool) -> Self {
        let lines = tokens::lines(text, file, keeps_code);
        let (mut branch_ends, mut open) = (vec![lines.len(); lines.len()], Vec::new());
        for (number, line) in lines.iter().enumerate() {
            let Some((name, _)) = directive(line) else { continue };
            if opens_group(name) {
                open.push(number);
            } else if ends_branch(name)
                && let Some(start) = open.pop()
            {
                branch_ends[start] = number;
                open.extend((name != "endif").then_some(number));
            }
        }
        Self { lines, branch_ends }
    }
}
