//! Looks into an ELF file.

use elf::ElfStream;
use elf::endian::AnyEndian;
use std::fs::File;
use std::path::Path;

pub fn open(path: &Path) -> Option<ElfStream<AnyEndian, File>> {
    ElfStream::open_stream(path.is_file().then(|| File::open(path))?.ok()?).ok()
}

pub fn uses_address_sanitizer(path: &Path) -> bool {
    dynamic_symbol(path, "__asan_init").is_some()
}

pub fn dynamic_symbol(path: &Path, wanted: &str) -> Option<elf::symbol::Symbol> {
    let mut elf = open(path)?;
    let (symbols, names) = elf.dynamic_symbol_table().ok()??;
    symbols
        .iter()
        .find(|symbol| names.get(symbol.st_name as usize).is_ok_and(|name| name == wanted))
}
