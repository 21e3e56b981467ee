//! Lists the process's modules as the kernel sees them. Asking the dynamic linker would take its
//! lock, which a forked child may have inherited locked.

use collector::format::Ticks;
use collector::format::metadata::Module;
use elf::abi::{PT_LOAD, PT_NOTE};
use elf::endian::NativeEndian;
use elf::file::{Class, FileHeader};
use elf::note::{Note, NoteIterator};
use elf::segment::SegmentTable;
use std::fs::{File, read_link};
use std::ops::Range;
use std::os::unix::fs::FileExt;

/// The most bytes of program headers, or of notes, that are looked at.
const MAX_READ: u64 = 4096;

/// One line of the listing.
pub struct Mapping<'a> {
    pub range: Range<u64>,
    pub inode: u64,
    is_code: bool,
    offset: u64,
    path: &'a [u8],
}

/// `/proc/self` would be empty once the main thread has ended. But qemu-user imitates only that, and
/// gives its own modules for the thread.
pub fn listing() -> Vec<u8> {
    let is_emulated = read_link("/proc/self/exe")
        .is_ok_and(|exe| read_link("/proc/thread-self/exe").is_ok_and(|threads| threads != exe));
    let path = if is_emulated { "/proc/self/maps" } else { "/proc/thread-self/maps" };
    std::fs::read(path).unwrap_or_default()
}

pub fn parse(listing: &[u8]) -> Vec<Mapping<'_>> {
    let mappings = listing.split(|&byte| byte == b'\n').filter_map(|line| {
        let number = |text, radix| u64::from_str_radix(str::from_utf8(text).ok()?, radix).ok();
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut ends = fields.next()?.split(|&byte| byte == b'-');
        Some(Mapping {
            range: number(ends.next()?, 16)?..number(ends.next()?, 16)?,
            is_code: fields.next()?.contains(&b'x'),
            offset: number(fields.next()?, 16)?,
            inode: number(fields.nth(1)?, 10)?,
            path: fields.next().unwrap_or_default().trim_ascii_start(),
        })
    });
    mappings.collect()
}

/// The path of the file that is mapped at an address.
pub fn file_at(address: u64) -> Option<Vec<u8>> {
    parse(&listing()).iter().find(|it| it.range.contains(&address)).map(|it| it.path.into())
}

/// The runs of mappings of one file that hold code.
pub fn modules<'a>(all: &'a [Mapping]) -> impl Iterator<Item = &'a [Mapping<'a>]> {
    let runs = all.chunk_by(|one, next| (one.inode, one.path) == (next.inode, next.path));
    runs.filter(|run| {
        run[0].inode != 0 && run[0].offset == 0 && run.iter().any(|part| part.is_code)
    })
}

pub fn describe<'a>(modules: impl Iterator<Item = &'a [Mapping<'a>]>, seen: Ticks) -> Vec<Module> {
    // Reading through this file cannot fault, even if a module is unloaded meanwhile.
    let memory = File::open("/proc/thread-self/mem").ok();
    let describe = |run: &[Mapping]| {
        let (start, end) = (run[0].range.start, run[run.len() - 1].range.end);
        let inspected = memory.as_ref().and_then(|memory| inspect(memory, start));
        let (bias, build_id) = inspected.unwrap_or((start, Vec::new()));
        Module {
            seen,
            path: run[0].path.to_vec().into(),
            build_id: build_id.into(),
            bias,
            start,
            end,
        }
    };
    modules.map(describe).collect()
}

/// The bias and the build id of the ELF object at `start`.
fn inspect(memory: &File, start: u64) -> Option<(u64, Vec<u8>)> {
    let read = |address: u64, length: u64| {
        let mut bytes = vec![0; length.min(MAX_READ) as usize];
        memory.read_exact_at(&mut bytes, address).ok().map(|()| bytes)
    };
    let first = read(start, 64)?;
    let (ident, tail) = first.split_at(elf::abi::EI_NIDENT);
    let header =
        FileHeader::<NativeEndian>::parse_tail(elf::file::parse_ident(ident).ok()?, tail).ok()?;
    let table = read(start.wrapping_add(header.e_phoff), u64::from(header.e_phnum) * 56)?;
    let segments = SegmentTable::new(NativeEndian, Class::ELF64, &table);
    let first = segments.iter().find(|s| s.p_type == PT_LOAD)?;
    let bias = start.wrapping_sub(first.p_vaddr.wrapping_sub(first.p_offset));
    let build_id = segments.iter().filter(|s| s.p_type == PT_NOTE).find_map(|segment| {
        let bytes = read(bias.wrapping_add(segment.p_vaddr), segment.p_memsz)?;
        let mut metadata =
            NoteIterator::new(NativeEndian, Class::ELF64, segment.p_align.max(4) as usize, &bytes);
        metadata.find_map(
            |note| if let Note::GnuBuildId(id) = note { Some(id.0.to_vec()) } else { None },
        )
    });
    Some((bias, build_id.unwrap_or_default()))
}
