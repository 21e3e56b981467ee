//! The executables and libraries in this process's memory.

mod symbols;

pub use symbols::{Import, Symbols};

use crate::session::contain;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// An ELF object that stays loaded for `'a`.
#[derive(Clone, Copy)]
pub struct Module<'a> {
    /// What was added to the addresses in its file.
    pub bias: usize,
    /// How many objects the process had ever loaded when this was listed.
    pub loads: u64,
    name: &'a CStr,
    segments: &'a [libc::Elf64_Phdr],
}

/// Shows each module to `look`, in the order of loading, while none can be unloaded.
pub fn visit(mut look: impl FnMut(Module)) {
    visit_until(|module| {
        look(module);
        false
    });
}

/// The modules that `is_wanted` picks, in the order of loading.
///
/// # Safety
/// They stay loaded for `'a`.
pub unsafe fn matching<'a>(is_wanted: impl Fn(&Module) -> bool) -> Vec<Module<'a>> {
    let mut all = Vec::new();
    // SAFETY: only the lifetime changes, and the caller vouches for that.
    let extend = |module: Module| unsafe { std::mem::transmute::<Module<'_>, Module<'a>>(module) };
    visit(|module| all.extend(is_wanted(&module).then(|| extend(module))));
    all
}

/// Like [`visit`], until `look` returns true.
pub fn visit_until<F: FnMut(Module) -> bool>(mut look: F) {
    unsafe extern "C" fn each<F: FnMut(Module) -> bool>(
        info: *mut libc::dl_phdr_info,
        _: usize,
        look: *mut c_void,
    ) -> c_int {
        // SAFETY: the dynamic linker describes a loaded object, and `look` is the closure below.
        let (module, look) = unsafe {
            let info = &*info;
            let module = Module {
                bias: info.dlpi_addr as usize,
                loads: info.dlpi_adds,
                name: CStr::from_ptr(info.dlpi_name),
                segments: std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
            };
            (module, &mut *look.cast::<F>())
        };
        contain(|| Some(look(module))).unwrap_or(true).into()
    }
    // SAFETY: `look` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(each::<F>), (&raw mut look).cast()) };
}

impl<'a> Module<'a> {
    /// The path that it was loaded by; empty for the executable.
    pub fn path(&self) -> &Path {
        OsStr::from_bytes(self.name.to_bytes()).as_ref()
    }

    /// The last part of its path.
    pub fn file_name(&self) -> &[u8] {
        self.path().file_name().unwrap_or_default().as_bytes()
    }

    /// Whether it is this very library.
    pub fn is_self(&self) -> bool {
        self.span().contains(&own_span().start)
    }

    /// The segments of one type, each with its addresses.
    pub fn segments(&self, kind: u32) -> impl Iterator<Item = (Range<usize>, &libc::Elf64_Phdr)> {
        self.segments.iter().filter(move |segment| segment.p_type == kind).map(|segment| {
            let start = self.bias.wrapping_add(segment.p_vaddr as usize);
            (start..start + segment.p_memsz as usize, segment)
        })
    }

    /// The bytes of its first segment of this type; empty if it has none.
    pub fn contents(&self, kind: u32) -> &'a [u8] {
        let range = self.segments(kind).next().map(|(range, _)| range);
        range.and_then(|range| self.memory_from(range.start).get(..range.len())).unwrap_or_default()
    }

    /// From its lowest address to its highest.
    pub fn span(&self) -> Range<usize> {
        let loaded = self.segments(libc::PT_LOAD).map(|(range, _)| range);
        loaded.reduce(|all, one| all.start.min(one.start)..all.end.max(one.end)).unwrap_or(0..0)
    }

    /// Its memory from `address` to the end of that segment; empty if it has none there.
    pub fn memory_from(&self, address: usize) -> &'a [u8] {
        let mut loaded = self.segments(libc::PT_LOAD);
        match loaded.find(|(range, s)| range.contains(&address) && s.p_flags & libc::PF_R != 0) {
            // SAFETY: the segment is mapped and readable.
            Some((range, _)) => unsafe {
                std::slice::from_raw_parts(address as *const u8, range.end - address)
            },
            None => &[],
        }
    }
}

/// The addresses of this library's own code.
pub fn own_span() -> Range<usize> {
    unsafe extern "C" {
        static __ehdr_start: u8;
        static _etext: u8;
    }
    (&raw const __ehdr_start).addr()..(&raw const _etext).addr()
}
