//! Puts thunks in front of the functions that `clGetExtensionFunctionAddress` hands out.

use super::module;
use crate::arguments::{Args, memory};
use crate::driver::{self, Driver, Subject, cl};
use crate::entry::binding::{self, Binding};
use crate::entry::unknown;
use crate::process::thread::OpenCall;
use collector::api::constants::*;
use collector::api::{self, FUNCTIONS, Role, Type};

/// The most devices of one platform that are asked for an extension's revision.
const MAX_DEVICES: usize = 64;

/// The size of `cl_name_version`: a version, then a name.
const NAME_VERSION_SIZE: usize = 68;

/// The address to give the application instead of `address`, if the function can be traced.
#[cold]
pub fn wrap(call: OpenCall, lookup: &Binding, args: Args, address: usize) -> Option<usize> {
    if address == 0 || module::own_span().contains(&address) {
        return None;
    }
    let (name, loader) = (memory::text(args.get(Role::Name)?)?, lookup.loader()?);
    let thunk = match identify(&name, &Driver::new(call, loader), args.get(Type::Platform)) {
        Some(function) => binding::for_extension(function, address, loader).map(Binding::thunk),
        None if !call.session().records(&String::from_utf8_lossy(&name)) => return None,
        None => unknown::thunk_for(&String::from_utf8_lossy(&name), address),
    };
    if thunk.is_none() {
        let name = String::from_utf8_lossy(&name);
        let reason = format!("calls to {name} are forwarded but not recorded: too many are in use");
        call.session().record_loss(reason);
    }
    thunk
}

/// The entry of the table that has this platform's signature for the function. A draft's signature
/// depends on its revision, so there is none for a revision that is new or is not stated.
fn identify(name: &[u8], driver: &Driver, platform: Option<usize>) -> Option<usize> {
    let first = api::position(name)?;
    let origin = FUNCTIONS[first].origin;
    let (Some(extension), Some(_)) = (origin.extension, origin.revisions) else {
        return Some(first);
    };
    let revisions = revisions(driver, platform?, extension).filter(|all| !all.is_empty())?;
    FUNCTIONS.iter().position(|function| {
        let covers = |known: api::Revisions| revisions.iter().all(|&found| known.contains(found));
        function.name.as_bytes() == name && function.origin.revisions.is_some_and(covers)
    })
}

/// The revision of an extension on each device of a platform that has it.
fn revisions(driver: &Driver, platform: usize, extension: &str) -> Option<Vec<u32>> {
    let about = |question| driver.text(Subject::Object(cl!(clGetPlatformInfo), platform), question);
    if about(CL_PLATFORM_VERSION).as_str() < "OpenCL 3"
        && !about(CL_PLATFORM_EXTENSIONS).contains("cl_khr_extended_versioning")
    {
        return None;
    }
    let (mut devices, mut found) = ([0u8; 8 * MAX_DEVICES], Vec::new());
    let args = [
        platform,
        CL_DEVICE_TYPE_ALL as usize,
        MAX_DEVICES,
        devices.as_mut_ptr().expose_provenance(),
        0,
    ];
    // SAFETY: the array has room for that many.
    unsafe { driver.invoke(cl!(clGetDeviceIDs), args) };
    for device in driver::handles(&devices).take_while(|&device| device != 0) {
        let list = driver.bytes(
            Subject::Object(cl!(clGetDeviceInfo), device),
            CL_DEVICE_EXTENSIONS_WITH_VERSION,
        )?;
        found.extend(list.chunks_exact(NAME_VERSION_SIZE).find_map(|entry| {
            let (revision, name) = entry.split_first_chunk()?;
            let is_it = name.strip_prefix(extension.as_bytes())?.starts_with(b"\0");
            is_it.then_some(u32::from_ne_bytes(*revision))
        }));
    }
    Some(found)
}
