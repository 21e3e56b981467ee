//! Parses `__attribute__((...))`.

use super::{Parser, Result};
use std::sync::Arc;

/// What `aligned` means without an operand: clang takes 16 bytes on every device.
const DEFAULT_ALIGNMENT: u32 = 16;

#[derive(Clone, Default)]
pub struct Attributes {
    pub is_packed: bool,
    pub alignment: Option<u32>,
    pub components: Option<u8>,
    pub required_work_group_size: Option<[u64; 3]>,
    /// Those that a function or a loop is printed with.
    pub kept: Vec<Arc<str>>,
}

impl Parser<'_> {
    pub(super) fn is_at_attribute(&self) -> bool {
        matches!(self.peek(), "__attribute__" | "__attribute")
    }

    /// Adds any that come next.
    pub(super) fn attributes(&mut self, into: &mut Attributes) -> Result<()> {
        while self.is_at_attribute() {
            self.advance();
            self.expect("(")?;
            self.expect("(")?;
            while !self.takes(")") {
                if !self.takes(",") {
                    self.attribute(into)?;
                }
            }
            self.expect(")")?;
        }
        Ok(())
    }

    fn counts(&mut self) -> Result<Vec<u64>> {
        let mut all = Vec::new();
        while self.takes(if all.is_empty() { "(" } else { "," }) {
            all.push(self.count()?);
            if self.takes(")") {
                break;
            }
        }
        Ok(all)
    }

    fn attribute(&mut self, into: &mut Attributes) -> Result<()> {
        let name = self.name()?.trim_matches('_');
        match name {
            "packed" => into.is_packed = true,
            "aligned" => {
                let given = self
                    .counts()?
                    .first()
                    .map_or(Some(DEFAULT_ALIGNMENT), |&it| it.try_into().ok());
                let given = given
                    .filter(|it| it.is_power_of_two())
                    .ok_or_else(|| self.error("the alignment is no power of two"))?;
                into.alignment = into.alignment.max(Some(given));
            }
            "ext_vector_type" => match self.counts()?[..] {
                [count @ (2..=4 | 8 | 16)] => into.components = Some(count as u8),
                _ => return Err(self.error("OpenCL C has no vector of this size")),
            },
            "reqd_work_group_size"
            | "work_group_size_hint"
            | "intel_reqd_sub_group_size"
            | "opencl_unroll_hint" => {
                let counts = self.counts()?;
                if name == "reqd_work_group_size" {
                    into.required_work_group_size = counts[..].try_into().ok();
                }
                let operands = counts.iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
                into.kept.push(if counts.is_empty() {
                    name.into()
                } else {
                    format!("{name}({operands})").into()
                });
            }
            "address_space" | "vector_size" | "mode" | "cleanup" | "alias" | "enable_if" => {
                return Err(self.error(format!("the attribute `{name}` is not supported")));
            }
            _ => {
                let from = self.at;
                if self.peek() == "(" {
                    self.skip_brackets();
                }
                // A rewritten function has effects that the original has not, and no typedefs.
                if !matches!(
                    name,
                    "const" | "pure" | "vec_type_hint" | "nonnull" | "gnu_inline" | "weak"
                ) {
                    let operands = self.tokens[from..self.at].iter().map(|it| it.text);
                    into.kept.push(
                        [name].into_iter().chain(operands).collect::<Vec<_>>().join(" ").into(),
                    );
                }
            }
        }
        Ok(())
    }
}
