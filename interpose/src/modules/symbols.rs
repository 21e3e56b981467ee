//! A loaded module's dynamic symbols and relocations. They are read from memory, because `dlsym`
//! and `dlopen` would clear the application's `dlerror` and run constructors out of turn.

use super::Module;
use collector::cpu::ADDRESS_RELOCATIONS;
use object::elf::{self, Dyn64, DynamicTag, Rela64, Sym64};
use object::{Bytes, NativeEndian as Native, Pod, U32};

/// As many whole values as `bytes` hold.
fn array<T: Pod>(bytes: &[u8]) -> &[T] {
    Bytes(bytes).read_slice(bytes.len() / size_of::<T>()).unwrap_or_default()
}

/// What a module's dynamic section leads to.
pub struct Symbols<'a> {
    pub module: Module<'a>,
    dynamic: &'a [Dyn64<Native>],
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

impl<'a> Symbols<'a> {
    pub fn of(module: Module<'a>) -> Self {
        Self { module, dynamic: array(module.contents(libc::PT_DYNAMIC)) }
    }

    fn values(&self, tag: DynamicTag) -> impl Iterator<Item = usize> {
        let entries = self.dynamic.iter().take_while(|it| it.d_tag.get(Native) != elf::DT_NULL);
        entries
            .filter(move |it| it.d_tag.get(Native) == tag)
            .map(|it| it.d_val.get(Native) as usize)
    }

    /// The memory from the table with this tag onwards.
    fn table(&self, tag: DynamicTag) -> &'a [u8] {
        // glibc adds the bias in place, unless the section is read-only.
        match self.values(tag).next() {
            Some(address) if address >= self.module.bias => self.module.memory_from(address),
            Some(offset) => self.module.memory_from(self.module.bias + offset),
            None => &[],
        }
    }

    fn string(&self, offset: usize) -> Option<&'a [u8]> {
        Bytes(self.table(elf::DT_STRTAB)).read_string_at(offset).ok()
    }

    /// A symbol, with its name.
    fn symbol(&self, index: usize) -> Option<(&'a Sym64<Native>, &'a [u8])> {
        let symbol: &Sym64<_> = array(self.table(elf::DT_SYMTAB)).get(index)?;
        Some((symbol, self.string(symbol.st_name.get(Native) as usize)?))
    }

    /// The names of the libraries that it needs.
    pub fn needed(&self) -> impl Iterator<Item = &[u8]> {
        self.values(elf::DT_NEEDED).filter_map(|offset| self.string(offset))
    }

    /// Looks a name up in the hash table. `object` can do that only where there are section headers.
    fn look_up(&self, name: &[u8]) -> Option<&'a Sym64<Native>> {
        let named = |index| self.symbol(index).filter(|it| it.1 == name).map(|it| it.0);
        let gnu = self.table(elf::DT_GNU_HASH);
        let table: &[U32<Native>] =
            array(if gnu.is_empty() { self.table(elf::DT_HASH) } else { gnu });
        let word = |index: usize| Some(table.get(index)?.get(Native) as usize);
        let buckets = word(0)?;
        // The CUDA toolkit's loader has only the older kind: two counts, the buckets, and then the
        // next symbol of the chain for each symbol.
        if gnu.is_empty() {
            let first = word(2 + (elf::hash(name) as usize).checked_rem(buckets)?);
            let chain = std::iter::successors(first, |index| word(2 + buckets + index));
            return chain.take(word(1)?).take_while(|&index| index != 0).find_map(named);
        }
        // Four counts, a Bloom filter, the buckets, and then each symbol's hash from `base` on. The
        // lowest bit of a hash marks the end of its chain.
        let (hash, base, start) = (elf::gnu_hash(name) as usize, word(1)?, 4 + 2 * word(2)?);
        let first = word(start + hash.checked_rem(buckets)?).filter(|&index| index != 0);
        let hash_of = |index: usize| word(start + buckets + index.checked_sub(base)?);
        let chain = std::iter::successors(first, |&it| (hash_of(it)? & 1 == 0).then_some(it + 1));
        chain.filter(|&it| hash_of(it).is_some_and(|it| it | 1 == hash | 1)).find_map(named)
    }

    /// Its definition of `name`.
    pub fn find(&self, name: &[u8]) -> Option<Definition> {
        let symbol = self.look_up(name)?;
        let value = symbol.st_value.get(Native) as usize;
        (symbol.st_shndx.get(Native) != elf::SHN_UNDEF && value != 0).then(|| Definition {
            address: self.module.bias.wrapping_add(value),
            value_at: (&raw const symbol.st_value).addr(),
            is_function: symbol.st_type() == elf::STT_FUNC,
        })
    }

    /// Every place where it holds the address of a symbol.
    pub fn imports(&self) -> impl Iterator<Item = Import> {
        // Large libraries have many relative relocations, which come first and name no symbol.
        let relative = self.values(elf::DT_RELACOUNT).next().unwrap_or(0);
        [
            (elf::DT_RELA, elf::DT_RELASZ, relative * size_of::<Rela64<Native>>()),
            (elf::DT_JMPREL, elf::DT_PLTRELSZ, 0),
        ]
        .into_iter()
        .filter_map(|(tag, size, skip)| self.table(tag).get(skip..self.values(size).next()?))
        .flat_map(array::<Rela64<Native>>)
        .filter(|relocation| ADDRESS_RELOCATIONS.contains(&relocation.r_type(Native, false).0))
        .map(|relocation| Import {
            slot: self.module.bias.wrapping_add(relocation.r_offset.get(Native) as usize),
            symbol: relocation.r_sym(Native, false) as usize,
        })
    }

    /// The name that an import asks for, and whether it may be absent.
    pub fn describe(&self, import: &Import) -> Option<(&[u8], bool)> {
        let (symbol, name) = self.symbol(import.symbol)?;
        Some((name, symbol.st_bind() == elf::STB_WEAK))
    }
}
