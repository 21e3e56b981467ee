//! Puts thunks in front of the functions that `clGetExtensionFunctionAddress` hands out.

use super::{pool, unknown};
use crate::arguments::Args;
use crate::binding::Handler;
use crate::driver::Driver;
use crate::{memory, modules};
use collector::api::constants::*;
use collector::api::handles::{cl_device_id, cl_platform_id};
use collector::api::{self, FUNCTIONS, Query, Role};

/// The most devices of one platform that are asked for an extension's revision.
const MAX_DEVICES: usize = 64;

/// The size of `cl_name_version`: a version, then a name.
const NAME_VERSION_SIZE: usize = 68;

/// The address to give the application instead of `address`, if the function can be traced.
///
/// # Safety
/// The lookup with these arguments has returned `address`, and `handlers` follow the table.
#[cold]
pub unsafe fn wrap(
    driver: &Driver,
    args: Args,
    address: usize,
    handlers: &[Handler],
) -> Option<usize> {
    if address == 0 || modules::own_span().contains(&address) {
        return None;
    }
    let (name, call) = (memory::text(args.get(Role::Name)?)?, driver.call);
    let thunk = match identify(&name, driver, args.handle()) {
        Some(function) => {
            // SAFETY: the driver has given the address for this function's name.
            let binding =
                unsafe { pool::for_extension(handlers[function], address, driver.loader) };
            binding.map(pool::thunk)
        }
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
fn identify(name: &[u8], driver: &Driver, platform: Option<cl_platform_id>) -> Option<usize> {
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
fn revisions(driver: &Driver, platform: cl_platform_id, extension: &str) -> Option<Vec<u32>> {
    let about = |question| driver.info_text(Query::Platform(platform), question);
    if about(CL_PLATFORM_VERSION).as_str() < "OpenCL 3"
        && !about(CL_PLATFORM_EXTENSIONS).contains("cl_khr_extended_versioning")
    {
        return None;
    }
    let (mut devices, mut found) = ([cl_device_id::default(); MAX_DEVICES], Vec::new());
    let (room, list) = (MAX_DEVICES as u32, devices.as_mut_ptr());
    // SAFETY: the array has room for that many.
    let _ = unsafe {
        driver.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, list, std::ptr::null_mut())
    };
    for device in devices.into_iter().take_while(|device| device.raw() != 0) {
        let list =
            driver.info_bytes(Query::Device(device), CL_DEVICE_EXTENSIONS_WITH_VERSION).ok()?;
        found.extend(list.chunks_exact(NAME_VERSION_SIZE).find_map(|entry| {
            let (revision, name) = entry.split_first_chunk()?;
            let is_it = name.strip_prefix(extension.as_bytes())?.starts_with(b"\0");
            is_it.then_some(u32::from_ne_bytes(*revision))
        }));
    }
    Some(found)
}
