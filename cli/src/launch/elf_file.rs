//! Looks into an ELF file, and reads only the parts that are asked for.

use object::elf::{DT_SONAME, PT_INTERP};
use object::read::elf::{Dyn, ElfFile64, FileHeader, ProgramHeader};
use object::{Endianness, FileKind, Object, ObjectSymbol, ReadCache};
use std::fs::File;
use std::path::Path;

type Elf<'a> = ElfFile64<'a, Endianness, &'a ReadCache<File>>;

fn open(path: &Path) -> Option<ReadCache<File>> {
    path.is_file().then(|| File::open(path))?.ok().map(ReadCache::new)
}

/// None unless it is a 64-bit ELF file.
fn ask<T>(path: &Path, question: impl FnOnce(&Elf) -> Option<T>) -> Option<T> {
    question(&Elf::parse(&open(path)?).ok()?)
}

pub fn is_32_bit(path: &Path) -> bool {
    open(path).is_some_and(|file| FileKind::parse(&file) == Ok(FileKind::Elf32))
}

pub fn is_for_another_processor(path: &Path) -> bool {
    let machine = ask(path, |elf| Some(elf.elf_header().e_machine(elf.endian())));
    is_32_bit(path) || machine.is_some_and(|it| it.0 != collector::cpu::ELF_MACHINE)
}

/// Whether it names a dynamic linker. None unless it is a 64-bit ELF file.
pub fn has_interpreter(path: &Path) -> Option<bool> {
    ask(path, |elf| {
        Some(elf.elf_program_headers().iter().any(|it| it.p_type(elf.endian()) == PT_INTERP))
    })
}

/// Whether it defines a dynamic symbol. None if it does not even use that.
pub fn defines(path: &Path, name: &str) -> Option<bool> {
    ask(path, |elf| Some(!elf.dynamic_symbols().find(|it| it.name() == Ok(name))?.is_undefined()))
}

pub fn uses_address_sanitizer(path: &Path) -> bool {
    defines(path, "__asan_init").is_some()
}

/// The name under which a library satisfies other libraries' needs.
pub fn soname(path: &Path) -> Option<String> {
    ask(path, |elf| {
        let (endian, sections) = (elf.endian(), elf.elf_section_table());
        let (entries, names) = sections.dynamic(endian, elf.data()).ok()??;
        let entry = entries.iter().find(|it| it.d_tag(endian) == DT_SONAME)?;
        let name = entry.string(endian, sections.strings(endian, elf.data(), names).ok()?).ok()?;
        Some(String::from_utf8_lossy(name).into())
    })
}
