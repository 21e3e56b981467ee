//! Records the part of a program's binaries in which AMD's or Intel's compiler describes the kernels.
//! The code stays out of the trace, and the description is decoded when the trace is read.

use super::programs;
use super::vendor::Vendor;
use crate::driver::{self, Driver, Subject, cl};
use collector::api::constants::*;
use collector::format::annotation::{Annotation, QueryResult};
use elf::ElfBytes;
use elf::endian::LittleEndian;
use elf::note::Note;

const NT_AMDGPU_METADATA: u64 = 32;

/// The program must have a kernel. That rules out a new build, which could make a binary outgrow
/// its buffer between the two queries.
pub fn record(driver: &Driver, program: usize) -> Option<()> {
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
        let Ok(file) = ElfBytes::<LittleEndian>::minimal_parse(binary) else { continue };
        let metadata = amd_notes(&file).map(|note| (QueryResult::AMD_METADATA, note));
        for (question, answer) in
            metadata.chain(ze_info(&file).map(|text| (QueryResult::ZE_INFO, text)))
        {
            let (object, detail, answer) = (program as u64, device as u64, answer.to_vec().into());
            driver.annotate(&Annotation::QueryResult(QueryResult {
                object,
                detail,
                question,
                answer,
            }));
        }
    }
    Some(())
}

/// One for each device of the program; empty for those that are not `wanted`.
fn binaries(driver: &Driver, program: usize, wanted: &[bool]) -> Option<Vec<Vec<u8>>> {
    let subject = Subject::Object(cl!(clGetProgramInfo), program);
    let sizes = driver.bytes(subject, CL_PROGRAM_BINARY_SIZES)?;
    if sizes.len() != size_of::<usize>() * wanted.len() {
        return None;
    }
    let mut binaries = Vec::new();
    for (size, &is_wanted) in driver::handles(&sizes).zip(wanted) {
        let (mut binary, size) = (Vec::new(), if is_wanted { size } else { 0 });
        // Running out of memory must not end the application.
        binary.try_reserve_exact(size).ok()?;
        binary.resize(size, 0);
        binaries.push(binary);
    }
    let address =
        |it: &mut Vec<u8>| if it.is_empty() { 0 } else { it.as_mut_ptr().expose_provenance() };
    let mut addresses: Vec<usize> = binaries.iter_mut().map(address).collect();
    let list = addresses.as_mut_ptr().expose_provenance();
    let args = [program, CL_PROGRAM_BINARIES as usize, sizes.len(), list, 0];
    // SAFETY: each address is null, which the driver skips, or has the room that it asked for.
    (unsafe { driver.invoke(cl!(clGetProgramInfo), args) } == CL_SUCCESS).then_some(binaries)
}

/// A code object that was linked from several has a note for each.
fn amd_notes<'a>(file: &ElfBytes<'a, LittleEndian>) -> impl Iterator<Item = &'a [u8]> {
    let sections = file.section_headers().into_iter().flatten();
    let metadata =
        sections.filter_map(|section| file.section_data_as_notes(&section).ok()).flatten();
    metadata.filter_map(|note| match note {
        Note::Unknown(note) if note.n_type == NT_AMDGPU_METADATA => {
            note.name.starts_with(b"AMDGPU").then_some(note.desc)
        }
        _ => None,
    })
}

fn ze_info<'a>(file: &ElfBytes<'a, LittleEndian>) -> Option<&'a [u8]> {
    Some(file.section_data(&file.section_header_by_name(".ze_info").ok()??).ok()?.0)
}
