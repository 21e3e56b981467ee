//! Puts thunks in front of the functions that `clGetExtensionFunctionAddress` hands out.

use super::module;
use crate::capture::memory;
use crate::entry::binding::{self, Binding, Loader};
use crate::entry::invoke;
use crate::process::session::Session;
use collector::api::{self, FUNCTIONS};
use collector::record::Quiet;

const CL_PLATFORM_VERSION: usize = 0x0901;
const CL_PLATFORM_EXTENSIONS: usize = 0x0904;
const CL_DEVICE_EXTENSIONS_WITH_VERSION: usize = 0x1060;
const CL_DEVICE_TYPE_ALL: usize = 0xFFFF_FFFF;

/// The size of `cl_name_version`: a version, then a name.
const NAME_VERSION_SIZE: usize = 68;

/// The address to give the application instead of `address`, if the function can be traced.
/// `args` are those of the lookup: a name, with a platform before it or without.
#[cold]
pub fn wrap(session: &Session, lookup: &Binding, args: &[usize], address: usize) -> Option<usize> {
    if address == 0 || module::own_span().contains(&address) {
        return None;
    }
    let _quiet = Quiet::begin();
    let (&name, platform) = args.split_last()?;
    let (name, loader) = (memory::text(name)?, lookup.loader()?);
    identify(&name, loader, platform.first().copied())
        .and_then(|function| {
            binding::for_extension(function, address, loader).ok_or("too many are in use".into())
        })
        .map(Binding::thunk)
        .map_err(|why| {
            let name = String::from_utf8_lossy(&name);
            session.note_loss(format!("calls to {name} are forwarded but not recorded: {why}"));
        })
        .ok()
}

/// The entry of the table that has this platform's signature for the function.
fn identify(name: &[u8], loader: &Loader, platform: Option<usize>) -> Result<usize, String> {
    let first = api::position(name).ok_or("cltrace does not know the function")?;
    let origin = FUNCTIONS[first].origin;
    let (Some(extension), Some(_)) = (origin.extension, origin.revisions) else { return Ok(first) };
    let revisions = platform.and_then(|platform| revisions(loader, platform, extension));
    let revisions = revisions.filter(|revisions| !revisions.is_empty()).ok_or_else(|| {
        format!("its signature depends on the revision of {extension}, which is not stated")
    })?;
    let fits = |function: &api::Function| {
        let covers = |known: api::Revisions| revisions.iter().all(|&found| known.contains(found));
        function.name.as_bytes() == name && function.origin.revisions.is_some_and(covers)
    };
    FUNCTIONS.iter().position(fits).ok_or_else(|| {
        let revision = api::version_text(revisions[0]);
        format!("cltrace does not know its signature in revision {revision} of {extension}")
    })
}

/// The revision of an extension on each device of a platform that has it.
fn revisions(loader: &Loader, platform: usize, extension: &str) -> Option<Vec<u32>> {
    let real = |function: usize| Some(loader[function].real()).filter(|&real| real != 0);
    let platform_info = real(const { api::id("clGetPlatformInfo") })?;
    let device_info = real(const { api::id("clGetDeviceInfo") })?;
    let device_ids = real(const { api::id("clGetDeviceIDs") })?;

    let version = query(platform_info, platform, CL_PLATFORM_VERSION, 1)?;
    let extensions = query(platform_info, platform, CL_PLATFORM_EXTENSIONS, 1)?;
    if !matches!(version.strip_prefix(b"OpenCL "), Some([b'3'..=b'9', ..]))
        && !String::from_utf8_lossy(&extensions).contains("cl_khr_extended_versioning")
    {
        return None;
    }
    let mut found = Vec::new();
    for device in query(device_ids, platform, CL_DEVICE_TYPE_ALL, 8)?.as_chunks().0 {
        let device = usize::from_ne_bytes(*device);
        let list = query(device_info, device, CL_DEVICE_EXTENSIONS_WITH_VERSION, 1)?;
        found.extend(list.chunks_exact(NAME_VERSION_SIZE).find_map(|entry| {
            let (revision, name) = entry.split_first_chunk()?;
            let is_it = name.strip_prefix(extension.as_bytes())?.starts_with(b"\0");
            is_it.then_some(u32::from_ne_bytes(*revision))
        }));
    }
    Some(found)
}

/// Asks for the size of an answer and then for the answer, whose elements have `size` bytes.
fn query(function: usize, object: usize, question: usize, size: usize) -> Option<Vec<u8>> {
    let mut count = 0usize;
    // SAFETY: the three functions that come here share this shape, and the object is one that the
    // driver has just accepted or returned. The buffer has the length that is passed.
    unsafe {
        let status = invoke(function, [object, question, 0, 0, (&raw mut count) as usize]);
        let mut answer =
            vec![0; Some(count).filter(|&n| status as i32 == 0 && n < 1 << 20)? * size];
        let status = invoke(function, [object, question, count, answer.as_mut_ptr() as usize, 0]);
        (status as i32 == 0).then_some(answer)
    }
}
