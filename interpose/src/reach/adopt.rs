//! Puts thunks in front of a loader, by changing what its symbols resolve to. The dynamic linker
//! still decides who gets which loader, so every search path and scope works as it does untraced.

use super::patch::{self, Patch};
use crate::binding::Loader;
use crate::entry::{self, pool};
use crate::modules::{Import, Symbols};
use crate::process::log;
use collector::api::{self, FUNCTIONS};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;

/// A module that defines this function offers the OpenCL API.
pub const LOADER_SYMBOL: &[u8] = FUNCTIONS[collector::cl!(clGetPlatformIDs)].name.as_bytes();

/// A loader whose symbols now lead to thunks.
pub struct Adopted<'a> {
    symbols: &'a Symbols<'a>,
    bindings: &'static Loader,
}

/// Whether a module offers the OpenCL API.
pub fn offers_opencl(symbols: &Symbols) -> bool {
    symbols.find(LOADER_SYMBOL).is_some_and(|found| found.is_function)
}

/// From now on, every lookup of an OpenCL function in this module yields a thunk.
pub fn adopt<'a>(symbols: &'a Symbols) -> io::Result<Option<Adopted<'a>>> {
    let module = &symbols.module;
    let is_unchanged = |address| module.span().contains(&address);
    if !symbols.find(LOADER_SYMBOL).is_some_and(|found| is_unchanged(found.address)) {
        return Ok(None);
    }
    let key = BuildHasherDefault::<DefaultHasher>::default().hash_one(module.path());
    let bindings = pool::for_loader(key).ok_or(io::Error::other("too many loaders"))?;
    let mut patches = Vec::new();
    for (id, (function, binding)) in FUNCTIONS.iter().zip(bindings).enumerate() {
        // A symbol does not say which revision of its extension it has.
        let found = symbols.find(function.name.as_bytes());
        let found = found.filter(|found| found.is_function && function.origin.revisions.is_none());
        // SAFETY: the loader exports the address under this function's name.
        unsafe { entry::bind(bindings, id, found.as_ref().map_or(0, |found| found.address)) };
        let value = pool::thunk(binding).wrapping_sub(module.bias);
        patches.extend(found.map(|found| Patch { at: found.value_at, value }));
    }
    // SAFETY: the places are in the module's symbol table.
    unsafe { patch::apply(module, patches)? };
    log::write(format_args!("tracing the loader {:?}", module.path()));
    Ok(Some(Adopted { symbols, bindings }))
}

/// Corrects the addresses that a module was given before the loaders were adopted. One that leads
/// into `scope[0]`, which is this library, gets what the rest of `scope` would have given it.
pub fn rebind(symbols: &Symbols, loaders: &[Adopted], scope: &[Symbols]) -> io::Result<()> {
    let is_itself = |other: &Symbols| other.module.bias == symbols.module.bias;
    let spans: Vec<_> = loaders.iter().map(|loader| loader.symbols.module.span()).collect();
    let ours = scope.first().map_or(0..0, |own| own.module.span());
    let correct = |import: Import| {
        let held = symbols.module.memory_from(import.slot).first_chunk()?;
        let held = usize::from_ne_bytes(*held);
        let loader = spans.iter().position(|span| span.contains(&held)).map(|at| &loaders[at]);
        if loader.is_none() && !ours.contains(&held) {
            return None;
        }
        let (name, may_be_absent) = symbols.describe(&import)?;
        let function = api::position(name)?;
        let value = match loader {
            // A loader's calls to itself are not the application's.
            Some(loader) if is_itself(loader.symbols) => return None,
            Some(loader) if loader.bindings[function].real() != held => return None,
            Some(loader) => pool::thunk(&loader.bindings[function]),
            None if scope[0].find(name)?.address != held => return None,
            None => match scope[1..].iter().find_map(|next| next.find(name)) {
                Some(next) => next.address,
                None => may_be_absent.then_some(0)?,
            },
        };
        Some(Patch { at: import.slot, value })
    };
    // SAFETY: the places are targets of the module's relocations.
    unsafe { patch::apply(&symbols.module, symbols.imports().filter_map(correct).collect()) }
}

/// Takes this library's OpenCL exports out of every later lookup, so that a plugin gets its own
/// loader, and a program that probes for OpenCL finds it only if it is there.
pub fn hide_exports(own: &Symbols) -> io::Result<()> {
    let exports = FUNCTIONS.iter().filter_map(|function| own.find(function.name.as_bytes()));
    // The dynamic linker passes over a symbol whose value is zero.
    let patches = exports.map(|export| Patch { at: export.value_at, value: 0 }).collect();
    // SAFETY: the places are in the library's symbol table.
    unsafe { patch::apply(&own.module, patches) }
}
