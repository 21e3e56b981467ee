//! A loaded module's dynamic symbols and relocations. They are read from memory, because `dlsym`
//! and `dlopen` would clear the application's `dlerror` and run constructors out of turn.

use super::module::Module;
use collector::cpu::ADDRESS_RELOCATIONS;
use elf::abi;
use elf::dynamic::DynamicTable;
use elf::endian::NativeEndian;
use elf::file::Class::ELF64;
use elf::hash::{GnuHashTable, SysVHashTable};
use elf::relocation::RelaIterator;
use elf::string_table::StringTable;
use elf::symbol::SymbolTable;

/// What a module's dynamic section leads to.
pub struct Symbols {
    pub module: Module,
    dynamic: DynamicTable<'static, NativeEndian>,
}

/// A symbol that a module defines.
pub struct Definition {
    /// What a lookup yields.
    pub address: usize,
    /// Where the symbol table keeps that, less the module's bias.
    pub value_at: usize,
    pub is_function: bool,
}

/// A place where the dynamic linker has stored a symbol's address.
pub struct Import {
    pub slot: usize,
    symbol: usize,
}

impl Symbols {
    pub fn of(module: Module) -> Self {
        Self {
            module,
            dynamic: DynamicTable::new(NativeEndian, ELF64, module.contents(libc::PT_DYNAMIC)),
        }
    }

    fn values(&self, tag: i64) -> impl Iterator<Item = usize> {
        let entries = self.dynamic.iter().take_while(|entry| entry.d_tag != abi::DT_NULL);
        entries.filter(move |entry| entry.d_tag == tag).map(|entry| entry.d_val() as usize)
    }

    /// The memory from the table with this tag onwards.
    fn table(&self, tag: i64) -> &'static [u8] {
        // glibc adds the bias in place, unless the section is read-only.
        match self.values(tag).next() {
            Some(address) if address >= self.module.bias => self.module.memory_from(address),
            Some(offset) => self.module.memory_from(self.module.bias + offset),
            None => &[],
        }
    }

    fn symbol_table(&self) -> SymbolTable<'static, NativeEndian> {
        SymbolTable::new(NativeEndian, ELF64, self.table(abi::DT_SYMTAB))
    }

    fn strings(&self) -> StringTable<'static> {
        StringTable::new(self.table(abi::DT_STRTAB))
    }

    /// The names of the libraries that it needs.
    pub fn needed(&self) -> impl Iterator<Item = &[u8]> {
        let strings = self.strings();
        self.values(abi::DT_NEEDED).filter_map(move |offset| strings.get_raw(offset).ok())
    }

    /// Its definition of `name`.
    pub fn find(&self, name: &[u8]) -> Option<Definition> {
        let (symbols, strings) = (self.symbol_table(), self.strings());
        let found = match self.table(abi::DT_GNU_HASH) {
            // The CUDA toolkit's loader has only the older kind of hash table.
            [] => SysVHashTable::new(NativeEndian, ELF64, self.table(abi::DT_HASH))
                .and_then(|hash| hash.find(name, &symbols, &strings)),
            table => GnuHashTable::new(NativeEndian, ELF64, table)
                .and_then(|hash| hash.find(name, &symbols, &strings)),
        };
        let (index, symbol) = found.ok()??;
        let entry =
            self.table(abi::DT_SYMTAB).as_ptr().addr() + index * size_of::<libc::Elf64_Sym>();
        (!symbol.is_undefined() && symbol.st_value != 0).then(|| Definition {
            address: self.module.bias.wrapping_add(symbol.st_value as usize),
            value_at: entry + std::mem::offset_of!(libc::Elf64_Sym, st_value),
            is_function: symbol.st_symtype() == abi::STT_FUNC,
        })
    }

    /// Every place where it holds the address of a symbol.
    pub fn imports(&self) -> impl Iterator<Item = Import> {
        // Large libraries have many relative relocations, which come first and name no symbol.
        let relative = self.values(abi::DT_RELACOUNT).next().unwrap_or(0);
        [
            (abi::DT_RELA, abi::DT_RELASZ, relative * size_of::<elf::relocation::Elf64_Rela>()),
            (abi::DT_JMPREL, abi::DT_PLTRELSZ, 0),
        ]
        .into_iter()
        .filter_map(|(tag, size, skip)| self.table(tag).get(skip..self.values(size).next()?))
        .flat_map(|bytes| RelaIterator::new(NativeEndian, ELF64, bytes))
        .filter(|relocation| ADDRESS_RELOCATIONS.contains(&relocation.r_type))
        .map(|relocation| Import {
            slot: self.module.bias.wrapping_add(relocation.r_offset as usize),
            symbol: relocation.r_sym as usize,
        })
    }

    /// The name that an import asks for, and whether it may be absent.
    pub fn describe(&self, import: &Import) -> Option<(&[u8], bool)> {
        let symbol = self.symbol_table().get(import.symbol).ok()?;
        let name = self.strings().get_raw(symbol.st_name as usize).ok()?;
        Some((name, symbol.st_bind() == abi::STB_WEAK))
    }
}
