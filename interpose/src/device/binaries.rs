//! Records the part of a program's binaries in which AMD's or Intel's compiler describes the kernels.
//! The code stays out of the trace, and the description is decoded when the trace is read.

use super::vendor::Vendor;
use super::{ask, programs};
use crate::driver::Driver;
use collector::api::Query;
use collector::api::constants::*;
use collector::api::handles::*;
use collector::format::annotation::QueryResult;
use object::LittleEndian;
use object::elf::{FileHeader64, NoteType};
use object::read::elf::{FileHeader, SectionHeader};
use std::ptr::null_mut;

const NT_AMDGPU_METADATA: NoteType = NoteType(32);

/// The program must have a kernel. That rules out a new build, which could make a binary outgrow
/// its buffer between the two queries.
pub fn record(driver: &Driver, program: cl_program) -> Option<()> {
    let devices: Vec<_> = programs::builds(driver, program)
        .map(|(device, _, status)| (device, status == CL_BUILD_SUCCESS, Vendor::of(driver, device)))
        .collect();
    // Asked for the sizes, Intel's driver makes up a binary for a device without one, and keeps it.
    let is_harmless = devices.iter().all(|&(_, is_built, it)| is_built || it != Vendor::Intel);
    let wanted: Vec<_> = devices
        .iter()
        .map(|&(_, is_built, vendor)| is_built && matches!(vendor, Vendor::Amd | Vendor::Intel))
        .collect();
    if !is_harmless || !wanted.contains(&true) {
        return None;
    }
    for (binary, (device, ..)) in binaries(driver, program, &wanted)?.iter().zip(devices) {
        for (question, answer) in descriptions(binary).unwrap_or_default() {
            ask::record_answer(driver, Query::Build(program, device), question, answer);
        }
    }
    Some(())
}

/// One for each device of the program; empty for those that are not `wanted`.
fn binaries(driver: &Driver, program: cl_program, wanted: &[bool]) -> Option<Vec<Vec<u8>>> {
    let sizes = driver.info_bytes(Query::Program(program), CL_PROGRAM_BINARY_SIZES).ok()?;
    if sizes.len() != size_of::<usize>() * wanted.len() {
        return None;
    }
    let mut binaries = Vec::new();
    for (&size, &is_wanted) in sizes.as_chunks().0.iter().zip(wanted) {
        let (mut binary, size) =
            (Vec::new(), if is_wanted { usize::from_ne_bytes(size) } else { 0 });
        // Running out of memory must not end the application.
        binary.try_reserve_exact(size).ok()?;
        binary.resize(size, 0);
        binaries.push(binary);
    }
    let address = |it: &mut Vec<u8>| if it.is_empty() { null_mut() } else { it.as_mut_ptr() };
    let mut addresses: Vec<*mut u8> = binaries.iter_mut().map(address).collect();
    let list = addresses.as_mut_ptr().cast();
    // SAFETY: each address is null, which the driver skips, or has the room that it asked for.
    unsafe { driver.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizes.len(), list, null_mut()) }
        .ok()?;
    Some(binaries)
}

/// Each with the question under which the trace has it. A code object of AMD's that was linked from
/// several has a note for each.
fn descriptions(binary: &[u8]) -> Option<Vec<(u32, &[u8])>> {
    let header = FileHeader64::<LittleEndian>::parse(binary).ok()?;
    let sections = header.sections(header.endian().ok()?, binary).ok()?;
    let notes = sections.iter().filter_map(|it| it.notes(LittleEndian, binary).ok()?);
    let amd = (notes.flat_map(|notes| notes.map_while(Result::ok)))
        .filter(|it| {
            it.n_type(LittleEndian) == NT_AMDGPU_METADATA && it.name().starts_with(b"AMDGPU")
        })
        .map(|note| (QueryResult::AMD_METADATA, note.desc()));
    let intel = sections.section_by_name(LittleEndian, b".ze_info");
    let intel = intel.and_then(|(_, section)| section.data(LittleEndian, binary).ok());
    Some(amd.chain(intel.map(|text| (QueryResult::ZE_INFO, text))).collect())
}
