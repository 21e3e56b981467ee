//! Records a hash of each binary that the application takes from a program. By it, readers lead a program
//! that is made from that binary back to its source.

use super::ask;
use crate::arguments::Args;
use crate::driver::Driver;
use crate::memory;
use crate::transfers::Rows;
use collector::api::constants::*;
use collector::api::handles::cl_device_id;
use collector::api::{Query, Type};
use collector::format::annotation::QueryResult;
use std::hash::Hasher;
use twox_hash::XxHash3_64;

/// None for a binary that is empty or cannot be read.
pub fn of(address: usize, size: usize) -> Option<[u8; 16]> {
    let mut hasher = XxHash3_64::new();
    (size > 0 && address != 0).then_some(())?;
    Rows::line(0, size).visit(address, |bytes| hasher.write(bytes))?;
    Some(QueryResult::binary_digest(size, hasher.finish()))
}

/// The digest of each binary that a successful `clGetProgramInfo` has given, with its device.
pub fn taken(driver: &Driver, args: Args) -> Option<Vec<(cl_device_id, [u8; 16])>> {
    (args.question()? == CL_PROGRAM_BINARIES).then_some(())?;
    let (program, list) = (args.handle()?, args.non_null(Type::Info)?);
    // The application has had to ask this too, so the driver has the answer ready.
    let sizes = driver.info_bytes(Query::Program(program), CL_PROGRAM_BINARY_SIZES).ok()?;
    let sizes = sizes.as_chunks().0.iter().copied().map(usize::from_ne_bytes);
    let binaries = memory::words(list, sizes.len())?.into_iter().zip(sizes);
    let all = driver.program_devices(program).into_iter().zip(binaries);
    Some(all.filter_map(|(device, (address, size))| Some((device, of(address, size)?))).collect())
}

/// Comes after a `clGetProgramInfo` that succeeded.
#[cold]
#[inline(never)]
pub fn record(driver: &Driver, args: Args) -> Option<()> {
    for (device, digest) in taken(driver, args)? {
        let build = Query::Build(args.handle()?, device);
        ask::record_answer(driver, build, QueryResult::BINARY_DIGEST, &digest);
    }
    Some(())
}
