//! Keeps `#pragma` and `_Pragma` as one token each, for a source that is to be built again.

use super::tokens::{self, Token};
use super::{Place, Preprocessor};

impl Preprocessor<'_> {
    /// None once the budget is used up.
    pub(super) fn pragma(&mut self, operand: &[Token], place: Place) -> Option<()> {
        let Some((first, rest)) = operand.split_first().filter(|_| self.reads_code) else {
            return Some(());
        };
        if first.is("push_macro") || first.is("pop_macro") {
            self.doubt(operand, || format!("`#pragma {}` is not supported", first.text));
        }
        // Compilers expand macros in the operands of the pragmas of loops, and not in OpenCL's own.
        let is_literal = first.is("OPENCL") || first.is("STDC");
        let rest = if is_literal { rest.into() } else { self.macros.expand(rest.into())? };
        let text = format!("#pragma {} {}", first.text, tokens::spell(&rest));
        self.tokens.push(Token { place, ..Token::new(text.trim_end()) });
        Some(())
    }

    /// Adds expanded code to the result.
    pub(super) fn append(&mut self, code: Vec<Token>) -> Option<()> {
        let mut rest = code.into_iter();
        while let Some(token) = rest.next() {
            match rest.as_slice() {
                [_, literal, _, ..] if token.is("_Pragma") => {
                    let text = literal.text.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
                    let text = text.unwrap_or_default().replace("\\\"", "\"").replace("\\\\", "\\");
                    let operand = tokens::lines(text.as_bytes(), 0, true).concat();
                    self.pragma(&operand, token.place)?;
                    rest.nth(2);
                }
                _ => self.tokens.push(token),
            }
        }
        Some(())
    }
}
