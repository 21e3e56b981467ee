//! Takes sections and metadata out of the ELF files that drivers and compilers write.

use kernel::hardware::{Resources, code_object};
use object::LittleEndian;
use object::elf::{FileHeader64, NoteType};
use object::read::elf::{FileHeader, SectionHeader, SectionTable};

const NT_AMDGPU_METADATA: NoteType = NoteType(32);

fn sections(binary: &[u8]) -> Option<SectionTable<'_, FileHeader64<LittleEndian>>> {
    // Intel's runtime for CPUs leaves the header's version zero, which `FileHeader::parse` refuses.
    let (header, _) = object::pod::from_bytes::<FileHeader64<LittleEndian>>(binary).ok()?;
    binary.starts_with(b"\x7fELF\x02\x01").then(|| header.sections(LittleEndian, binary).ok())?
}

pub fn section<'a>(binary: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let (_, section) = sections(binary)?.section_by_name(LittleEndian, name.as_bytes())?;
    section.data(LittleEndian, binary).ok()
}

/// What a binary for one of AMD's or Intel's GPUs says of a kernel.
pub fn resources(binary: &[u8], kernel: &str) -> Option<Resources> {
    let notes = sections(binary)?.iter().filter_map(|it| it.notes(LittleEndian, binary).ok()?);
    let amd = (notes.flat_map(|notes| notes.map_while(Result::ok)))
        .filter(|it| it.n_type(LittleEndian) == NT_AMDGPU_METADATA)
        .filter_map(|note| code_object::amd(note.desc()));
    let intel = section(binary, ".ze_info").and_then(code_object::intel);
    amd.chain(intel).flatten().find(|(name, _)| name == kernel).map(|(_, resources)| resources)
}
