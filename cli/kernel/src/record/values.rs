//! Spells the calls that log a value or an address.

use super::log::Word;
use super::pass::{LOG, Recorder, TARGET, if_logging, word};
use super::{Access, ObjectId, Role, Site, ValueSite};
use crate::rewrite::Pass;
use crate::syntax::*;
use std::ops::Range;

/// Whether values of a type are logged from a copy. Others are logged from their memory.
pub(super) fn is_plain(ty: &Type) -> bool {
    ty.is_pointer() || ty.as_numbers().is_some_and(|it| it.0.size() <= 8)
}

fn space(memory: &Type) -> AddressSpace {
    memory.space().unwrap_or(AddressSpace::Private)
}

impl Recorder<'_> {
    /// The code of the address space, and the address as a number, for a pointer to some memory.
    pub fn address(&self, pointer: &str, memory: &Type) -> (u64, String) {
        let is_generic =
            self.program().dialect.has_generic_space && space(memory) != AddressSpace::Constant;
        let conversion = if is_generic { "(const volatile void *)" } else { "" };
        (self.outline.space_code(space(memory)), format!("(ulong)(size_t){conversion}({pointer})"))
    }

    pub fn locate(&mut self, site: Site, pointer: &str, memory: &Type) -> String {
        let (space, address) = self.address(pointer, memory);
        format!("__ct_d_locate({LOG}, {}, {space}, {address})", self.site(site))
    }

    /// Logs the address at which some bytes are read or written.
    pub fn access(
        &mut self,
        pointer: &str,
        memory: &Type,
        bytes: &[Range<u64>],
        is_write: bool,
    ) -> String {
        let bytes = bytes.first().map_or(0, |it| it.start)..bytes.last().map_or(0, |it| it.end);
        let may_be_foreign =
            matches!(space(memory), AddressSpace::Constant | AddressSpace::Generic);
        self.locate(
            Site::Address(Access { function: self.function, bytes, is_write, may_be_foreign }),
            pointer,
            memory,
        )
    }

    /// Statements that tell where an object is.
    pub fn register(&mut self, object: ObjectId, pointer: &str, memory: &Type) -> String {
        let (id, (code, address)) = (object.0, self.address(pointer, memory));
        let text = if_logging(&format!("__ct_d_register({LOG}, {id}, {code}, {address})")) + ";\n";
        let condition = match space(memory) {
            AddressSpace::Global if self.records() => String::new(),
            AddressSpace::Local if self.records() => {
                format!(" && __ct_d_shares_group({})", word(Word::Item))
            }
            _ => return text,
        };
        let [wanted, offset] = [Word::WrittenObject, Word::WrittenOffset].map(word);
        format!("{text}if ({wanted} == {id}{condition}) {TARGET} = {address} + {offset};\n")
    }

    fn value_site(&self, role: Role, ty: &Type, place: Place) -> Option<Site> {
        let size = self.program().size_of(ty).filter(|it| (1..1 << 32).contains(it))? as usize;
        Some(Site::Value(ValueSite {
            role,
            ty: ty.clone(),
            size,
            function: self.function,
            place,
            text: String::new(),
            operands: Vec::new(),
        }))
    }

    /// Logs the bytes at a pointer as a value of a type, which has the pointer's address space.
    pub fn bytes(&mut self, role: Role, pointer: &str, ty: &Type, place: Place) -> Option<String> {
        // The entries of a number hold a lane each, and those of an array eight bytes.
        let logged = if is_plain(ty) { ty.array(Some(1)) } else { ty.clone() };
        let (site, size) = (self.value_site(role, &logged, place)?, self.program().size_of(ty)?);
        let name = format!("__ct_d_bytes_{}", space(ty).name());
        let space = if space(ty) == AddressSpace::Generic {
            String::new()
        } else {
            format!("__{}", space(ty).name())
        };
        self.helpers.insert(format!("__ct_d_define_bytes({name}, {space})\n"));
        Some(format!(
            "{name}({LOG}, {}, (const volatile {space} uchar *)({pointer}), {size})",
            self.site(site)
        ))
    }

    /// Logs the value of `text`, which must be an lvalue unless its type [`is_plain`]. None for a type
    /// that has no bytes to show.
    pub fn value(&mut self, role: Role, text: &str, ty: &Type, place: Place) -> Option<String> {
        if !is_plain(ty) {
            return self.bytes(role, &format!("&({text})"), ty, place);
        }
        let site = self.value_site(role, &ty.value(), place)?;
        let Some((scalar, lanes)) = ty.as_numbers() else {
            return Some(self.locate(site, text, ty.pointee()?));
        };
        let (name, bits) =
            (self.program().declare(&ty.value(), ""), Scalar::integer(scalar.size(), true).name());
        let puts = (0..lanes).map(|lane| {
            let number = if lanes == 1 { "value".into() } else { format!("value.s{lane:x}") };
            let number = if scalar.is_floating() {
                format!("as_{bits}({number})")
            } else {
                format!("({bits}){number}")
            };
            format!("    __ct_d_put(log, site, {lane}, {number});\n")
        });
        self.helpers.insert(format!(
            "__attribute__((noinline)) uint __ct_d_put_{name}(__global ulong *log, uint site, {name} value) {{\n{}    return 0;\n}}\n",
            puts.collect::<String>()
        ));
        Some(format!("__ct_d_put_{name}({LOG}, {}, ({text}))", self.site(site)))
    }

    /// Logs all of a variable.
    pub fn variable(&mut self, id: VariableId) -> Option<String> {
        let variable = Some(&self.program()[id]).filter(|_| self.outline.is_recorded(id))?;
        self.value(
            Role::Variable { id, offset: 0, lanes: Vec::new() },
            &variable.name,
            &variable.ty,
            variable.place,
        )
    }

    /// An expression with the value of `text`. It logs that, or `again` if that computes the same.
    pub fn logged(
        &mut self,
        role: Role,
        text: &str,
        (ty, place): (&Type, Place),
        again: Option<String>,
    ) -> String {
        let copy = self.temporary(ty);
        let note = self.value(role, again.as_ref().unwrap_or(&copy), &ty.value(), place);
        format!("({copy} = ({text}), {}, {copy})", if_logging(note.as_deref().unwrap_or("0")))
    }

    pub fn returned(&mut self, value: &Expression) -> String {
        let result = &self.program()[self.function].result;
        let product = self.split_product(value, result);
        self.products.functions.extend(product.as_ref().map(|_| self.function));
        let text = self.expression(value);
        if is_plain(result) {
            self.logged(Role::Returned, &text, (result, value.place), product)
        } else {
            text
        }
    }
}
