//! Parses what comes before the declarators of a declaration.

use super::attributes::Attributes;
use super::{Meaning, Parser, Result, is_name};
use crate::syntax::{AccessQualifier, AddressSpace, Qualifiers, Scalar, Type, TypeKind, builtins};

#[derive(Clone, Copy)]
enum Keyword {
    Typedef,
    Static,
    Extern,
    Inline,
    Kernel,
    Ignored,
    Const,
    Volatile,
    Restrict,
    Space(AddressSpace),
    Access(AccessQualifier),
    Pipe,
    Void,
    /// One of the words that make up an integer type of C.
    Integer,
    Record,
    Enum,
    Typeof,
}

fn keyword(text: &str) -> Option<Keyword> {
    use Keyword::*;
    Some(match text {
        "typedef" => Typedef,
        "static" => Static,
        "extern" => Extern,
        "inline" | "__inline" | "__inline__" => Inline,
        "kernel" | "__kernel" => Kernel,
        "auto" | "register" | "_Noreturn" => Ignored,
        "const" | "__const" | "__const__" => Const,
        "volatile" | "__volatile" | "__volatile__" => Volatile,
        "restrict" | "__restrict" | "__restrict__" => Restrict,
        "global" | "__global" => Space(AddressSpace::Global),
        "local" | "__local" => Space(AddressSpace::Local),
        "constant" | "__constant" => Space(AddressSpace::Constant),
        "private" | "__private" => Space(AddressSpace::Private),
        "generic" | "__generic" => Space(AddressSpace::Generic),
        "read_only" | "__read_only" => Access(AccessQualifier::ReadOnly),
        "write_only" | "__write_only" => Access(AccessQualifier::WriteOnly),
        "read_write" | "__read_write" => Access(AccessQualifier::ReadWrite),
        "pipe" => Pipe,
        "void" => Void,
        "char" | "short" | "int" | "long" | "signed" | "__signed__" | "unsigned" => Integer,
        "struct" | "union" => Record,
        "enum" => Enum,
        "__typeof__" | "__typeof" | "typeof" => Typeof,
        _ => return None,
    })
}

#[derive(Clone)]
pub struct Specifiers {
    pub ty: Type,
    pub is_typedef: bool,
    pub is_static: bool,
    pub is_inline: bool,
    pub is_kernel: bool,
    pub attributes: Attributes,
}

fn integer(words: &[&str]) -> Scalar {
    let size = match words.iter().filter(|it| **it == "long").count() {
        _ if words.contains(&"char") => 1,
        _ if words.contains(&"short") => 2,
        longs => 4 << longs.min(2),
    };
    Scalar::integer(size, words.contains(&"unsigned"))
}

impl Parser<'_> {
    fn keyword_at(&self, distance: usize) -> Option<Keyword> {
        let text = self.ahead(distance);
        keyword(text).filter(|_| text != "pipe" || self.program.dialect.version >= 200)
    }

    fn type_named(&self, name: &str) -> Option<Type> {
        match self.meaning(name) {
            Some(Meaning::Type(ty)) => Some(ty.clone()),
            Some(_) => None,
            None => builtins::named_type(name, &self.program.dialect),
        }
    }

    /// A name that nothing declares can only be a vendor's type if another name follows it.
    fn is_vendors_type(&self, distance: usize) -> bool {
        let (name, next) = (self.ahead(distance), self.ahead(distance + 1));
        name.ends_with("_t") && self.meaning(name).is_none() && is_name(next)
    }

    /// Whether specifiers begin so many tokens from here.
    pub(super) fn begins_type(&self, distance: usize) -> bool {
        let text = self.ahead(distance);
        is_name(text)
            && (self.keyword_at(distance).is_some()
                || text.starts_with("__attribute")
                || self.type_named(text).is_some()
                || self.is_vendors_type(distance))
    }

    /// Takes one qualifier, if one comes next.
    pub(super) fn qualifier(&mut self, into: &mut Qualifiers) -> bool {
        match self.keyword_at(0) {
            Some(Keyword::Const) => into.is_const = true,
            Some(Keyword::Volatile) => into.is_volatile = true,
            Some(Keyword::Restrict) => into.is_restrict = true,
            Some(Keyword::Space(space)) => into.space = Some(space),
            _ => return false,
        }
        self.advance();
        true
    }

    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        let mut found = Specifiers {
            ty: TypeKind::Unknown.into(),
            is_typedef: false,
            is_static: false,
            is_inline: false,
            is_kernel: false,
            attributes: Attributes::default(),
        };
        let (start, mut base, mut words) = (self.at, None, Vec::new());
        let (mut qualifiers, mut access, mut is_pipe) = (Qualifiers::default(), None, false);
        loop {
            self.attributes(&mut found.attributes)?;
            if self.qualifier(&mut qualifiers) {
                continue;
            }
            let (text, keyword) = (self.peek(), self.keyword_at(0));
            if keyword.is_none() {
                if base.is_some() || !words.is_empty() {
                    break;
                }
                let named = self.type_named(text);
                if let Some(why) =
                    self.program.unreadable_names.get(text).filter(|_| named.is_none())
                {
                    return Err(why.clone());
                }
                base = named.or_else(|| {
                    self.is_vendors_type(0).then(|| TypeKind::Opaque(text.into()).into())
                });
                if base.is_none() {
                    break;
                }
            }
            self.advance();
            match keyword {
                Some(Keyword::Typedef) => found.is_typedef = true,
                Some(Keyword::Static) => found.is_static = true,
                Some(Keyword::Inline) => found.is_inline = true,
                Some(Keyword::Kernel) => found.is_kernel = true,
                Some(Keyword::Access(given)) => access = Some(given),
                Some(Keyword::Pipe) => is_pipe = true,
                Some(Keyword::Void) => base = Some(TypeKind::Void.into()),
                Some(Keyword::Integer) => words.push(text),
                Some(Keyword::Record) => base = Some(self.nested(|it| it.record(text == "union"))?),
                Some(Keyword::Enum) => base = Some(self.enumeration()?),
                Some(Keyword::Typeof) => base = Some(self.nested(Self::type_of_operand)?),
                _ => {}
            }
        }
        // As in C89, a declaration without a type is of an `int`.
        if self.at == start
            || (base.is_none()
                && words.is_empty()
                && (is_name(self.ahead(1)) || self.ahead(1) == "*"))
        {
            return Err(self.expected("a type"));
        }
        let mut ty = base.unwrap_or_else(|| integer(&words).into());
        if is_pipe {
            ty = TypeKind::Pipe(ty.into(), AccessQualifier::ReadOnly).into();
        }
        if let (TypeKind::Image(_, own) | TypeKind::Pipe(_, own), Some(given)) =
            (&mut ty.kind, access)
        {
            *own = given;
        }
        found.ty = ty.qualified(qualifiers);
        Ok(found)
    }

    /// The operand of `typeof` or `sizeof`: a type in parentheses, or an expression.
    pub(super) fn type_of_operand(&mut self) -> Result<Type> {
        let start = self.at;
        if self.peek() == "(" && self.begins_type(1) {
            self.advance();
            let ty = self.type_name()?;
            self.expect(")")?;
            if self.peek() != "{" {
                return Ok(ty);
            }
            self.at = start;
        }
        let is_typeof = self.tokens[start - 1].text.contains("typeof");
        let ty = if is_typeof { self.primary()? } else { self.unary()? }.ty;
        if ty.is_unknown() {
            return Err(
                self.error("the type of an expression that only the driver knows is needed")
            );
        }
        // Not every compiler gives a private variable an address space.
        let space = ty.space().filter(|&it| it != AddressSpace::Private || ty.is_array());
        Ok(Type { qualifiers: Qualifiers { space, ..ty.qualifiers }, ..ty })
    }
}
