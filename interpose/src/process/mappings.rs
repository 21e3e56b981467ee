//! Lists the process's modules as the kernel sees them. Asking the dynamic linker would take its
//! lock, which a forked child may have inherited locked.

use collector::format::Ticks;
use collector::format::metadata::Module;
use object::NativeEndian as Native;
use object::elf::{self, FileHeader64, ProgramHeader64};
use object::read::elf::{FileHeader, NoteIterator};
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

/// The addresses of the main heap.
pub fn heap(all: &[Mapping]) -> Option<Range<usize>> {
    let heap = all.iter().find(|it| it.path == b"[heap]")?;
    Some(heap.range.start as usize..heap.range.end as usize)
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
    let header = FileHeader64::<Native>::parse(&first[..]).ok()?;
    let length = u64::from(header.e_phnum(Native)) * size_of::<ProgramHeader64<Native>>() as u64;
    let table = read(start.wrapping_add(header.e_phoff(Native)), length)?;
    let count = table.len() / size_of::<ProgramHeader64<Native>>();
    let (segments, _) = object::slice_from_bytes::<ProgramHeader64<Native>>(&table, count).ok()?;
    let of_type = |ty| segments.iter().filter(move |segment| segment.p_type.get(Native) == ty);
    let first = of_type(elf::PT_LOAD).next()?;
    let bias =
        start.wrapping_sub(first.p_vaddr.get(Native).wrapping_sub(first.p_offset.get(Native)));
    let build_id = of_type(elf::PT_NOTE).find_map(|segment| {
        let bytes =
            read(bias.wrapping_add(segment.p_vaddr.get(Native)), segment.p_memsz.get(Native))?;
        let notes =
            NoteIterator::<FileHeader64<Native>>::new(Native, segment.p_align.get(Native), &bytes);
        let mut notes = notes.ok()?.map_while(Result::ok);
        let id = notes
            .find(|it| it.name() == elf::ELF_NOTE_GNU && it.n_type(Native) == elf::NT_GNU_BUILD_ID);
        Some(id?.desc().to_vec())
    });
    Some((bias, build_id.unwrap_or_default()))
}
